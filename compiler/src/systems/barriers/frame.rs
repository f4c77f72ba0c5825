//! The waves without passes that open and close a frame: added for the sweep, and dropped again if they stay empty.

use super::state::Stamp;
use crate::systems::clocks::settle_waits;
use crate::systems::lists::filled;
use crate::{Barrier, Plan, Queue, Span, Transition, Wave, WaveId};
use bumpalo::Bump;

/// Closing takes two rounds, since an ownership transfer cannot name the host.
pub(super) const ROUNDS: usize = 2;

/// Adds an opening wave and the closing waves for each of the first `queues` queues, and gives the rows between.
pub(super) fn surround(plan: &mut Plan, queues: usize) -> Span {
    let (body, steps) = (Span::new(queues, queues + plan.waves.len()), plan.steps.len());
    let empty = |at: usize| {
        Queue::ALL[..queues].iter().map(move |&queue| Wave { queue, steps: Span::new(at, at), ..Wave::default() })
    };
    if queues > 1 {
        plan.waves.iter_mut().flat_map(|wave| wave.waits.iter_mut().flatten()).for_each(|wait| wait.0 += body.start);
    }
    plan.waves.extend((0..ROUNDS).flat_map(|_| empty(steps)).chain(empty(0)));
    plan.waves.rotate_right(queues);
    body
}

/// Attaches the transitions after waves, and removes the added waves that do nothing.
pub(super) fn tidy(plan: &mut Plan, body: Span, afterwards: &mut [(Stamp, Transition)], scratch: &Bump) {
    let order = scratch.alloc_slice_fill_iter(afterwards.iter().enumerate().map(|(row, (wave, _))| (*wave, row)));
    order.sort_unstable();
    for of_wave in order.chunk_by(|a, b| a.0 == b.0) {
        let start = plan.transitions.len();
        plan.transitions.extend(of_wave.iter().map(|&(_, row)| afterwards[row].1));
        plan.waves[of_wave[0].0 as usize - 1].after.transitions = Span::new(start, plan.transitions.len());
    }
    let several = body.start > 1;
    if several {
        settle_waits(&mut plan.waves, scratch);
    }
    let is_idle = |wave: &Wave| {
        wave.steps.is_empty()
            && wave.before.is_empty()
            && wave.after.is_empty()
            && !wave.signals
            && wave.waits == [None; 3]
    };
    for row in body.end as usize..plan.waves.len() {
        let (earlier, [closing, ..]) = plan.waves.split_at_mut(row) else { break };
        let last = earlier.iter_mut().rev().find(|wave| wave.queue == closing.queue && !is_idle(wave));
        if let Some(last) = last.filter(|last| last.after.is_empty() && closing.waits == [None; 3] && !closing.signals)
        {
            last.after = std::mem::take(&mut closing.before);
        }
    }
    if !several {
        plan.waves.retain(|wave| !is_idle(wave));
        return;
    }
    let (rows, mut kept) = (filled(scratch, plan.waves.len(), WaveId(0)), 0);
    for (wave, row) in plan.waves.iter().zip(&mut *rows) {
        *row = WaveId(kept);
        kept += u32::from(!is_idle(wave));
    }
    plan.waves.retain(|wave| !is_idle(wave));
    plan.waves.iter_mut().flat_map(|wave| wave.waits.iter_mut().flatten()).for_each(|wait| *wait = rows[wait.index()]);
    for instance in &mut plan.instances {
        let moved = |wave: WaveId| rows[wave.index() + body.start as usize].min(WaveId(kept.saturating_sub(1)));
        (instance.first, instance.last) = (moved(instance.first), moved(instance.last));
    }
}

/// Puts a barrier over all commands and all memory before every wave that has passes.
pub(super) fn add_full_barriers(plan: &mut Plan) {
    use crate::{Accesses, Dependency, Scope, Stages};
    let all = Scope::new(Stages::ALL_COMMANDS, Accesses::MEMORY_READ | Accesses::MEMORY_WRITE);
    for wave in plan.waves.iter_mut().filter(|wave| !wave.steps.is_empty()) {
        let host = wave.before.global.dst;
        wave.before = Barrier {
            global: Dependency {
                src: all,
                dst: all
                    | Scope::new(
                        host.stages & Stages::HOST,
                        host.accesses & (Accesses::HOST_READ | Accesses::HOST_WRITE),
                    ),
            },
            ..wave.before
        };
    }
}

/// Without ray queries, a scope that names a structure read may name no shader but ray tracing's
/// (VUID-VkMemoryBarrier2-dstAccessMask-06256). A union of scopes may do so, and then says `MEMORY_READ`.
pub(super) fn spare_ray_queries(plan: &mut Plan) {
    use crate::{Access, AccessSet, Accesses, ShaderStages};
    const OF_BUILDS: AccessSet = AccessSet::of(&[Access::AccelRead, Access::AccelBuild, Access::AccelScratch]);
    if !plan.physicals.iter().any(|physical| physical.usage.intersects(OF_BUILDS)) {
        return;
    }
    let others = crate::systems::lower::rules::pipeline_stages(!ShaderStages::RAY_TRACING);
    let globals = plan.waves.iter_mut().flat_map(|wave| [&mut wave.before.global.dst, &mut wave.after.global.dst]);
    for scope in globals.chain(plan.transitions.iter_mut().map(|transition| &mut transition.dst)) {
        if scope.accesses.contains(Accesses::ACCELERATION_STRUCTURE_READ) && scope.stages.intersects(others) {
            scope.accesses = (scope.accesses - Accesses::ACCELERATION_STRUCTURE_READ) | Accesses::MEMORY_READ;
        }
    }
}
