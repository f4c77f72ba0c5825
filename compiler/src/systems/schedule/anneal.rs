//! Thorough scheduling for memory: simulated annealing over each node's level, with the number of levels fixed.

use super::dag::Dag;
use super::profile::{self, Life, Profile};
use super::slack;
use crate::systems::dice::Dice;
use crate::systems::lists::{Buckets, List, filled};
use bumpalo::Bump;

/// The holders and levels looked at in one round: this many for each node, up to a bound.
const STEPS_FOR_EACH: usize = 40_000;
const ROUNDS: usize = 4;
const MOST_STEPS: usize = 60_000_000;
/// In units of the cost of one level at the first peak.
const FIRST_HEAT: f32 = 0.5;
const LAST_HEAT: f32 = 0.002;
/// The nodes that one move may push along.
const MOST_PUSHED: usize = 24;

struct Annealer<'a, 'b> {
    dag: &'a Dag<'a>,
    holders: Buckets<'b>,
    levels: &'b mut [u32],
    lives: &'b mut [Life],
    live: &'b mut [u64],
    /// The bytes that a move adds from each level that it crosses on.
    changes: List<'b, i64>,
    per_byte: f32,
    steps: usize,
}

/// Moves nodes within `depth` levels to lower the peak. Small frames are searched from both ends, since whole chains
/// may have to change sides.
pub(super) fn lower_peak(dag: &Dag, best: &mut [u32], depth: usize, scratch: &Bump) {
    let (earliest, latest) = (filled(scratch, best.len(), 0), slack::latest_levels(dag, scratch));
    (0..best.len()).for_each(|node| earliest[node] = dag.earliest(node, earliest));
    let spare = (depth - profile::depth(latest)) as u32;
    latest.iter_mut().for_each(|level| *level += spare);
    let rounds = (MOST_STEPS / (STEPS_FOR_EACH * best.len()).max(1)).clamp(1, ROUNDS);
    for round in 0..rounds {
        let start = scratch.alloc_slice_copy(if round % 2 == 0 { &*best } else { earliest });
        anneal(dag, start, (earliest, latest), best, Dice(round as u64), scratch);
    }
}

/// Searches from `levels` on, with each node between its bounds, and keeps in `best` what has a lower peak.
fn anneal(
    dag: &Dag,
    levels: &mut [u32],
    (earliest, latest): (&[u32], &[u32]),
    best: &mut [u32],
    mut dice: Dice,
    scratch: &Bump,
) {
    let (mut peak, depth) = (Profile::new(dag, best, scratch).peak, profile::depth(latest));
    if peak == 0 {
        return;
    }
    let Profile { lives, live, .. } = Profile::of_lives(dag, Profile::new(dag, levels, scratch).lives, depth, scratch);
    let (successors, changes) = (dag.successors(scratch), List::new_in(scratch));
    let per_byte = (peak as f32).recip();
    let mut it = Annealer {
        dag,
        holders: dag.holders(scratch),
        levels,
        lives: scratch.alloc_slice_copy(lives),
        live,
        changes,
        per_byte,
        steps: 0,
    };
    let (mut pending, mut undo) = (List::new_in(scratch), List::new_in(scratch));
    let budget = (STEPS_FOR_EACH * best.len()).min(MOST_STEPS);
    while it.steps < budget {
        let heat = FIRST_HEAT * (LAST_HEAT / FIRST_HEAT).powf(it.steps as f32 / budget as f32);
        for node in 0..best.len() {
            it.steps += 4;
            let (now, reach) = (it.levels[node], 1 << dice.below(depth.ilog2() as usize + 1));
            let (low, high) = (earliest[node].max(now.saturating_sub(reach)), latest[node].min(now + reach));
            let level = low + dice.below((high + 1 - low) as usize) as u32;
            // The node pushes along those that it would otherwise pass.
            pending.extend((level != now && it.steps < budget).then_some((node, level)));
            let mut added = 0.0;
            while let Some((node, to)) = pending.pop() {
                if it.levels[node] == to || (it.levels[node] < to) != (now < level) {
                    continue;
                }
                undo.push((node, it.levels[node]));
                added += it.shift(node, to);
                it.steps += successors.of(node).len() + dag.before(node).count();
                if undo.len() > MOST_PUSHED {
                    pending.clear();
                    added = f32::INFINITY;
                } else if now < level {
                    pending.extend(successors.of(node).iter().map(|&later| (later as usize, to + 1)));
                } else {
                    pending.extend(dag.before(node).map(|earlier| (earlier, to - 1)));
                }
            }
            if added >= -heat * dice.unit().ln() {
                undo.iter().rev().for_each(|&(node, level)| _ = it.shift(node, level));
            }
            undo.clear();
        }
        let reached = it.live.iter().copied().max().unwrap_or(0);
        if reached < peak {
            peak = reached;
            best.copy_from_slice(it.levels);
        }
    }
}

impl Annealer<'_, '_> {
    /// Moves a node. Gives what that adds to the sum of the levels' costs, which grow so steeply that the peak
    /// dominates.
    fn shift(&mut self, node: usize, level: u32) -> f32 {
        let (low, high) = (level.min(self.levels[node]), level.max(self.levels[node]));
        self.changes.clear();
        self.changes.resize((high - low) as usize + 2, 0);
        self.levels[node] = level;
        for track in self.dag.held_by(node) {
            let new =
                self.holders.of(track).iter().map(|&holder| self.levels[holder as usize]).fold(Life::NEVER, Life::with);
            self.steps += self.holders.of(track).len();
            let old = std::mem::replace(&mut self.lives[track], new);
            for (life, bytes) in [(old, -(self.dag.bytes[track] as i64)), (new, self.dag.bytes[track] as i64)] {
                self.changes[(life.first.max(low) - low) as usize] += bytes;
                self.changes[(life.last.min(high) + 1 - low) as usize] -= bytes;
            }
        }
        self.steps += self.changes.len();
        let cost = |bytes: i64| (bytes as f32 * self.per_byte).powi(8);
        let (mut so_far, mut added) = (0, 0.0);
        for (change, live) in self.changes.iter().zip(&mut self.live[low as usize..=high as usize]) {
            so_far += change;
            added += cost(*live as i64 + so_far) - cost(*live as i64);
            *live = live.wrapping_add_signed(so_far);
        }
        added
    }
}
