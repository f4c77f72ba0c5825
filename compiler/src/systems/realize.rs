//! Makes a whole plan of one candidate schedule, unless it misses what it was chosen for.

use super::cells::Cells;
use super::colouring::{Placing, Sizes};
use super::hazards::Uses;
use super::instances::{self, Instances, Physicals};
use super::lower::Special;
use super::schedule::{Candidate, Dag, Draft};
use super::tables::{Stop, Touch, Track};
use super::{Arena, Job, barriers, lifetimes, steps};
use crate::stopwatch::{Stopwatch, System};
use crate::{Error, Goal, Memory, Plan};
use bumpalo::Bump;

/// What is known before a schedule is chosen.
pub(super) struct Known<'a> {
    pub job: &'a Job<'a>,
    pub steps: steps::Sources<'a>,
    pub special: &'a Special<'a>,
    /// The uses whose tracks may be renamed ones.
    pub renamed: &'a [u32],
    pub cells: &'a Cells<'a>,
    pub dag: &'a Dag<'a>,
}

/// The caches that these systems use.
pub(super) struct Reused<'a> {
    pub physicals: &'a mut Physicals,
    pub sizes: &'a mut Sizes,
    pub temporary: &'a mut Arena,
}

/// Runs the systems that follow scheduling. Tells whether the plan is kept.
pub(super) fn realize(
    known: &Known,
    candidate: &Candidate,
    touches: &mut [Touch],
    caches: Reused,
    plan: &mut Plan,
    watch: &mut Stopwatch,
    scratch: &Bump,
) -> Result<bool, Stop> {
    let Known { job, special, cells, dag, .. } = *known;
    let steps::Sources { declared, shapes, tracks, work, .. } = known.steps;

    watch.begin(System::Scheduling);
    plan.clear_schedule();
    let draft = Draft::new(dag, candidate.choice, job.options.keep_order, &mut plan.waves, scratch);
    let clocks = draft.clocks;
    if !clocks.is_empty() {
        draft.predict(dag, job.device, &mut plan.waves, caches.temporary.fresh());
    }
    let wave_of = steps::lay_out(&known.steps, dag, &draft, touches, plan, caches.temporary.fresh());

    watch.begin(System::Lifetimes);
    let mut lifetimes = lifetimes::measure(plan, wave_of, !clocks.is_empty(), tracks.len(), touches, scratch);
    lifetimes::undo_renaming(tracks, known.renamed, &mut lifetimes, touches, plan, scratch);
    let (lifetimes, touches) = (&lifetimes, &*touches);
    let from = instances::Sources { declared, shapes, tracks, touches, special, lifetimes };
    let instances = &instances::make_instances(&from, caches.physicals, plan, scratch);

    watch.begin(System::Colouring);
    let temporary = caches.temporary.fresh();
    let placing = Placing::new(&from, caches.sizes, instances, clocks, plan, temporary)?;
    placing.colour(job.earlier, plan, temporary);
    let missed_budget = match job.options.goal {
        Goal::Budget(budget) => (plan.stats.heap_bytes > budget).then_some(budget),
        _ => None,
    };
    match (candidate.cap, missed_budget) {
        (Some(cap), _) if missed_budget.is_some() || !fits(plan, cap, candidate, tracks, instances) => {
            return Ok(false);
        }
        (None, Some(budget)) if job.last_try => {
            let name =
                |(row, bytes): (u32, u64)| (declared.named_resource(plan.instances[row as usize].resource), bytes);
            let mut alive: Vec<_> = placing.alive_at_peak().map(name).collect();
            alive.sort_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));
            return Err(Error::OverBudget { budget, reached: plan.stats.heap_bytes, alive }.into());
        }
        _ => {}
    }

    watch.begin(System::Barriers);
    let uses = Uses { cells, tracks, work, touches };
    barriers::derive(
        &barriers::Sources { declared, shapes, outside: &special.outside, uses, lifetimes, instances, clocks },
        plan,
        caches.temporary.fresh(),
    );
    instances::bind(touches, instances, plan);
    plan.count_calls();
    plan.predict_in(caches.temporary.fresh());
    Ok(candidate.within_us.is_none_or(|within_us| plan.stats.predicted_us < within_us))
}

/// Whether a plan over several queues keeps to `cap`, which is in estimated bytes. One chosen for its speed is held to
/// its heaps, and one that follows from pins only to its live bytes.
fn fits(plan: &Plan, cap: u64, candidate: &Candidate, tracks: &[Track], instances: &Instances) -> bool {
    let placed =
        plan.instances.iter().zip(instances.tracks).filter(|(it, _)| matches!(it.memory, Memory::Placed { .. }));
    let estimated: u64 = placed.map(|(_, &track)| tracks[track as usize].bytes).sum();
    let by_heaps = candidate.within_us.is_some() && plan.options.alias;
    let bytes = if by_heaps { plan.stats.heap_bytes } else { plan.stats.peak_live_bytes };
    u128::from(bytes) * u128::from(estimated) <= u128::from(cap) * u128::from(plan.stats.unaliased_bytes)
}
