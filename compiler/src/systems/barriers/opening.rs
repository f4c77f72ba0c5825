//! Whether a frame's first births on a queue need a barrier against the frame before.
//!
//! An image needs its transition anyway. Buffers need no call if the frame's own later barriers or waits already put
//! the last users of their bytes before them.

use crate::systems::lower::rules::{DEPTH_TESTS, pipeline_stages, source_on};
use crate::{Instance, Memory, PassKind, Plan, Queue, Scope, Stages, Wave};

/// Bounds on the search, past which the barrier stays.
const MOST_BORN: usize = 64;
const LAST_WAVES: usize = 32;
const MOST_TRANSITIONS: usize = 64;

/// The last use of an instance, if that is on the queue in question.
pub(super) struct LastUse {
    pub wave: usize,
    pub scope: Scope,
}

/// `born` gives the instances that wave `row` uses, in the scope `dst`. Waves before `settled` are known by another
/// queue to have ended, and so by the next frame. If all last users are ordered, gives the scope of those that
/// barriers order.
pub(super) fn ordered_already(
    plan: &Plan,
    (row, dst): (usize, Scope),
    born: impl Iterator<Item = usize> + Clone,
    settled: usize,
    last_use: impl Fn(usize) -> Option<LastUse>,
) -> Option<Scope> {
    let queue = plan.waves[row].queue;
    let shares =
        |row: usize| born.clone().any(|born| born == row || overlap(&plan.instances[born], &plan.instances[row]));
    if born.clone().count() > MOST_BORN {
        return None;
    }
    let mut unsettled = (0..plan.instances.len())
        .rev()
        .filter(|&row| shares(row))
        .filter_map(last_use)
        .filter(|last| last.wave >= settled);
    unsettled.try_fold(Scope::NONE, |all, last| is_fenced(plan, queue, &last, dst).then_some(all | last.scope))
}

/// Names the first births in the queue's last barrier call, which orders them already. Bytes that were written and
/// then not read need the earlier write made visible to them too.
pub(super) fn name_in_last_barrier(plan: &mut Plan, queue: Queue, fenced: Scope, born: Scope) {
    let last = plan.waves.iter_mut().rev().find(|wave| wave.queue == queue && !wave.before.is_empty());
    if let Some(wave) = last.filter(|_| !fenced.is_empty()) {
        wave.before.global.src |= source_on(queue, fenced.into()).into();
        wave.before.global.dst |= born;
    }
}

fn overlap(a: &Instance, b: &Instance) -> bool {
    match (a.memory, b.memory) {
        (Memory::Placed { heap, offset, bytes }, Memory::Placed { heap: other, offset: start, bytes: size }) => {
            heap == other && offset < start + size && start < offset + bytes
        }
        _ => false,
    }
}

/// Whether one of the queue's last barriers puts a use before `dst`.
fn is_fenced(plan: &Plan, queue: Queue, last: &LastUse, dst: Scope) -> bool {
    let on_queue = |wave: &&Wave| wave.queue == queue && !wave.before.is_empty();
    let mut reached = Stages::empty();
    let later = &plan.waves[last.wave + 1..];
    let skipped = later.len().saturating_sub(LAST_WAVES);
    for wave in later[skipped..].iter().filter(on_queue) {
        let global = wave.before.global;
        if global.src.contains(last.scope) && global.dst.contains(dst) {
            return true;
        }
        let transitions = plan.transitions_of(&wave.before).iter().take(MOST_TRANSITIONS).map(|it| (it.src, it.dst));
        let follows = |src: Stages| with_earlier(src).contains(last.scope.stages) || src.intersects(reached);
        reached = transitions
            .chain([(global.src, global.dst)])
            .filter(|(src, _)| follows(src.stages))
            .fold(reached, |all, (_, dst)| all | dst.stages);
    }
    last.scope.accesses.is_empty() && reached.contains(dst.stages)
}

/// A source's stages, and some that are logically earlier.
fn with_earlier(mut stages: Stages) -> Stages {
    if stages.contains(Stages::COLOR_ATTACHMENT_OUTPUT) {
        stages |= DEPTH_TESTS;
    }
    if stages.intersects(Stages::LATE_FRAGMENT_TESTS | Stages::FRAGMENT_SHADER) {
        stages |= pipeline_stages(PassKind::Raster.shader_stages());
    }
    if stages.contains(Stages::VERTEX_SHADER) {
        stages |= Stages::VERTEX_ATTRIBUTE_INPUT | Stages::INDEX_INPUT | Stages::DRAW_INDIRECT;
    }
    stages
}
