//! Levels for one queue: as few as the memory goal allows.

use super::dag::Dag;
use super::profile::{Profile, Sequence, depth};
use super::{Brief, anneal, bounded, slack};
use crate::systems::dice::Dice;
use crate::systems::hazards::Uses;
use crate::systems::lists::{Buckets, filled, keyed};
use crate::{Effort, Goal, Options, Unmerged};
use bumpalo::Bump;

pub(crate) struct Levels<'b> {
    pub of_node: &'b [u32],
    /// At least the most estimated bytes alive at once.
    pub peak: u64,
}

/// The most estimated bytes that may be alive at once. `budget` stands in for that of [`Goal::Budget`].
pub(crate) fn memory_cap(passes: &Dag, goal: Goal, budget: u64, scratch: &Bump) -> u64 {
    match goal {
        Goal::Balanced => {
            let peak = Sequence::declared(passes, scratch).profile.peak;
            peak + (peak / 10).max(16 << 20)
        }
        Goal::Speed => u64::MAX,
        Goal::Memory => 0,
        Goal::Budget(_) => budget,
    }
}

/// Schedules the merged groups, unless they miss the memory cap by more than the passes alone do.
pub(crate) fn merged_or_not<'b>(
    brief: &Brief,
    passes: Dag<'b>,
    uses: Uses,
    leaders: &[u32],
    refusals: &mut [Unmerged],
    scratch: &'b Bump,
    temporary: &Bump,
) -> (Dag<'b>, Levels<'b>) {
    let choose = |dag: &Dag| {
        let Levels { of_node, peak } = choose(brief, dag, temporary);
        Levels { of_node: scratch.alloc_slice_copy(of_node), peak }
    };
    if leaders.is_empty() {
        let levels = choose(&passes);
        return (passes, levels);
    }
    let groups = passes.merged(uses, leaders, scratch);
    let levels = choose(&groups);
    if levels.peak <= brief.cap {
        return (groups, levels);
    }
    let passes = passes.with_holds(uses, scratch);
    let apart = choose(&passes);
    if apart.peak >= levels.peak {
        return (groups, levels);
    }
    let followers = passes.members.iter().zip(leaders).zip(0..).filter(|&((_, &leader), rank)| leader != rank);
    followers.for_each(|((pass, _), _)| refusals[pass.index()] = Unmerged::Memory);
    (passes, apart)
}

/// The fewest levels that fit the cap, or else those with the lowest peak.
fn choose<'b>(brief: &Brief, dag: &Dag<'b>, scratch: &'b Bump) -> Levels<'b> {
    let Brief { options, cap, .. } = *brief;
    let measured = |of_node: &'b [u32]| Levels { of_node, peak: Profile::new(dag, of_node, scratch).peak };
    if let Some(seed) = options.shuffle {
        return Levels { of_node: shuffled(dag, options, seed, scratch), peak: 0 };
    }
    if brief.keeps_order() {
        let sequence = Sequence::declared(dag, scratch);
        let cap = cap.max(sequence.profile.peak);
        return measured(bounded::cut(dag, &sequence, cap, !options.full_barriers, scratch));
    }
    let thorough = options.effort == Effort::Thorough;
    let levels = slack::latest_levels(dag, scratch);
    let mut profile = slack::pull_up(dag, levels, scratch);
    if thorough && options.goal != Goal::Memory {
        anneal::lower_peak(dag, levels, profile.live.len(), scratch);
        profile = Profile::new(dag, levels, scratch);
    }
    if profile.peak <= cap {
        if options.goal == Goal::Balanced {
            slack::split_peaks(dag, brief.device.barrier_us, levels, &profile, scratch);
        }
        return Levels { of_node: levels, peak: profile.peak };
    }
    let by_level = bounded::level_by_level(dag, levels, &profile, cap, scratch);
    if by_level.profile.peak <= cap {
        return measured(bounded::cut(dag, &by_level, cap, true, scratch));
    }
    let lower = |a: Sequence<'b>, b: Sequence<'b>| if b.profile.peak < a.profile.peak { b } else { a };
    let mut sequence = Sequence::declared(dag, scratch);
    if sequence.profile.peak > cap {
        sequence = lower(lower(sequence, by_level), bounded::depth_first(dag, scratch));
    }
    if sequence.profile.peak > cap && thorough {
        // Room between the nodes lets them pass each other.
        (0..).zip(sequence.nodes).for_each(|(position, &node)| levels[node as usize] = 2 * position + 1);
        anneal::lower_peak(dag, levels, 2 * levels.len() + 1, scratch);
        sequence =
            lower(sequence, bounded::level_by_level(dag, levels, &Profile::new(dag, levels, scratch), 0, scratch));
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
        let by_level = Buckets::new(depth(levels), keyed(levels), scratch);
        (0..).zip(&*by_level.items).for_each(|(level, &node)| levels[node as usize] = level);
    }
    levels
}
