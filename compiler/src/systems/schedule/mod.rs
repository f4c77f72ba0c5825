//! Scheduling: puts nodes in waves on queues, as fast as the memory goal allows.
//!
//! First come levels for one queue, which settle memory. Then other queues are tried on top of those.

mod bounded;
mod dag;
mod draft;
mod profile;
mod queues;
mod slack;

pub(crate) use dag::Dag;
pub(crate) use draft::{Choice, Draft};
pub(crate) use profile::{Life, live_bytes};

use super::tables::{Dice, filled};
use crate::{Device, Goal, Options, Queue};
use bumpalo::Bump;
use profile::{Profile, Sequence};

/// Levels for one queue.
pub(crate) struct Levels<'b> {
    pub of_node: &'b [u32],
    pub peak: u64,
}

/// The most estimated bytes that may be alive at once. `budget` stands in for that of [`Goal::Budget`].
pub(crate) fn memory_cap(passes: &Dag, options: &Options, budget: u64, scratch: &Bump) -> u64 {
    match options.goal {
        Goal::Balanced => {
            let peak = Sequence::declared(passes, scratch).profile.peak;
            peak + (peak / 10).max(16 << 20)
        }
        Goal::Speed => u64::MAX,
        Goal::Memory => 0,
        Goal::Budget(_) => budget,
    }
}

/// The fewest levels that fit `cap`, or else those with the lowest peak.
pub(crate) fn choose_levels<'b>(
    dag: &Dag,
    device: &Device,
    options: &Options,
    cap: u64,
    scratch: &'b Bump,
) -> Levels<'b> {
    let measured = |of_node: &'b [u32]| Levels { of_node, peak: Profile::new(dag, of_node, scratch).peak };
    if let Some(seed) = options.shuffle {
        return Levels { of_node: shuffled(dag, options, seed, scratch), peak: 0 };
    }
    if options.keep_order || options.full_barriers {
        let sequence = Sequence::declared(dag, scratch);
        return measured(bounded::cut(
            dag,
            &sequence,
            cap.max(sequence.profile.peak),
            |_, _| !options.full_barriers,
            scratch,
        ));
    }
    let levels = slack::latest_levels(dag, scratch);
    let profile = slack::pull_up(dag, levels, scratch);
    if profile.peak <= cap {
        if options.goal == Goal::Balanced {
            slack::split_peaks(dag, device.barrier_us, levels, &profile, scratch);
        }
        return Levels { of_node: levels, peak: profile.peak };
    }
    let by_level = bounded::level_by_level(dag, levels, &profile, scratch);
    if by_level.profile.peak <= cap {
        return measured(bounded::cut(dag, &by_level, cap, |_, _| true, scratch));
    }
    let mut sequence = Sequence::declared(dag, scratch);
    if sequence.profile.peak > cap {
        let others = [by_level, bounded::depth_first(dag, scratch)];
        sequence = others
            .into_iter()
            .fold(sequence, |best, other| if other.profile.peak < best.profile.peak { other } else { best });
    }
    measured(bounded::run_ahead(dag, &sequence, cap, scratch))
}

/// A random legal order.
fn shuffled<'b>(dag: &Dag, options: &Options, seed: u64, scratch: &'b Bump) -> &'b [u32] {
    let (mut dice, levels) = (Dice(seed), filled(scratch, dag.nodes.len(), 0));
    for node in 0..levels.len() {
        let after_last = if options.keep_order && node > 0 { levels[node - 1] + 1 } else { 0 };
        levels[node] = dag.earliest(node, levels).max(after_last) + dice.below(4) as u32;
    }
    if options.full_barriers {
        let by_level = super::tables::Buckets::new(profile::depth(levels), levels.iter().copied().zip(0..), scratch);
        (0..).zip(&*by_level.items).for_each(|(level, &node)| levels[node as usize] = level);
    }
    levels
}

/// Another queue must be predicted to save this much of the frame, since the model is not exact.
const MEASURED_GAIN: f32 = 0.02;
/// The same where costs are estimated from bytes, which is far less exact.
const ESTIMATED_GAIN: f32 = 0.1;

/// A way to run the levels, and what it must achieve to be kept.
pub(crate) struct Candidate<'b> {
    pub draft: Draft<'b>,
    /// The predicted time that it must beat.
    pub within_us: f32,
    /// Whether it must be dropped if it misses the memory cap.
    pub bounded: bool,
}

/// Drafts to try, the best first. The last can always be kept. `hinted` is the part of the work whose cost is given.
pub(crate) fn choose_queues<'b>(
    dag: &Dag,
    device: &Device,
    options: &Options,
    levels: &[u32],
    hinted: f32,
    scratch: &'b Bump,
) -> [Option<Candidate<'b>>; 3] {
    let draft = |choice| Draft::new(dag, choice, options.keep_order, scratch);
    let sure = |draft, bounded| Some(Candidate { draft, within_us: f32::INFINITY, bounded });
    let may_spread = options.async_queues && device.families[1..] != [None; 2];
    if !may_spread {
        return [None, None, sure(draft(Choice::one_queue(levels)), false)];
    }
    if let Some(seed) = options.shuffle {
        let mut dice = Dice(!seed);
        let queues = scratch.alloc_slice_fill_iter(dag.nodes.iter().map(|node| {
            node.pinned.unwrap_or_else(|| device.stand_in(Queue::ALL[dice.below(node.lowest.index() + 1)]))
        }));
        return [None, None, sure(draft(Choice { levels, queues, lockstep: false }), false)];
    }
    let tails = std::cell::LazyCell::new(|| queues::tails(dag, device, scratch));
    let spread = |free| {
        let rules = queues::Rules { free, keep_order: options.keep_order || options.full_barriers };
        let (levels, queues) = queues::spread(dag, device, levels, &tails, rules, scratch);
        draft(Choice { levels, queues, lockstep: false })
    };
    let (mut plain, in_step) = if dag.nodes.iter().any(|node| node.pinned.is_some_and(|queue| queue != Queue::Graphics))
    {
        let queues = scratch.alloc_slice_fill_iter(dag.nodes.iter().map(|node| node.pinned.unwrap_or_default()));
        (spread(false), sure(draft(Choice { levels, queues, lockstep: true }), false))
    } else {
        (draft(Choice::one_queue(levels)), None)
    };
    let mut faster = None;
    if !options.keep_order && !options.full_barriers && dag.nodes.iter().any(|node| !node.burden.alone) {
        let least_gain = ESTIMATED_GAIN + (MEASURED_GAIN - ESTIMATED_GAIN) * hinted;
        // A wave that follows another only for its side effect may need no barrier.
        let within_us = plain.predict(dag, device, scratch) * (1.0 - least_gain) - device.barrier_us;
        // List scheduling seldom reaches half of what the bounds leave open.
        let hope_us = within_us * (1.0 - 1.5 * ESTIMATED_GAIN * (1.0 - hinted));
        if queues::least_busy_time(dag) < hope_us && tails.iter().all(|&tail| tail < hope_us) {
            let mut draft = spread(true);
            if !draft.clocks.is_empty() && draft.predict(dag, device, scratch) < within_us {
                faster = Some(Candidate { draft, within_us, bounded: true });
            }
        }
    }
    [faster, sure(plain, in_step.is_some()), in_step]
}

/// Schedules the merged groups, unless they miss the memory cap by more than the passes alone do.
pub(crate) fn merged_or_not<'b>(
    passes: Dag<'b>,
    uses: super::hazards::Uses,
    leaders: &[u32],
    (device, options): (&Device, &Options),
    cap: u64,
    refusals: &mut [crate::Unmerged],
    scratch: &'b Bump,
) -> (Dag<'b>, Levels<'b>) {
    if leaders.is_empty() {
        let levels = choose_levels(&passes, device, options, cap, scratch);
        return (passes, levels);
    }
    let groups = passes.merged(uses, leaders, scratch);
    let levels = choose_levels(&groups, device, options, cap, scratch);
    if levels.peak > cap {
        let apart = choose_levels(&passes, device, options, cap, scratch);
        if apart.peak < levels.peak {
            for (pass, _) in
                passes.members.iter().zip(leaders.iter().zip(0..)).filter(|(_, (leader, rank))| *leader != rank)
            {
                refusals[pass.index()] = crate::Unmerged::Memory;
            }
            return (passes, apart);
        }
    }
    (groups, levels)
}
