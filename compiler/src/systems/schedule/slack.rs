//! The fewest levels, with each node that has slack where its resources live shortest. O(edges + holds).

use super::dag::Dag;
use super::profile::{Life, Profile, depth};
use crate::systems::lists::{List, filled};
use bumpalo::Bump;
use std::cmp::Reverse;
use std::hint::select_unpredictable;

/// A node with very many resources stops moving after this many steps.
const MOST_MOVES: usize = 8;

/// Each node as late as the critical path allows.
pub(crate) fn latest_levels<'b>(dag: &Dag, scratch: &'b Bump) -> &'b mut [u32] {
    let heights = filled(scratch, dag.nodes.len(), 0u32);
    for edge in dag.edges.iter().rev() {
        heights[edge.from as usize] = heights[edge.from as usize].max(heights[edge.to as usize] + 1);
    }
    let top = heights.iter().copied().max().unwrap_or(0);
    heights.iter_mut().for_each(|height| *height = top - *height);
    heights
}

/// Moves each node up for as long as that frees more bytes than it takes.
pub(crate) fn pull_up<'b>(dag: &Dag, levels: &mut [u32], scratch: &'b Bump) -> Profile<'b> {
    // For each hold, the levels of the later nodes that hold its track.
    let (later, lives) = (filled(scratch, dag.holds.len(), Life::NEVER), filled(scratch, dag.bytes.len(), Life::NEVER));
    for (hold, later) in dag.holds.iter().zip(&mut *later).rev() {
        *later = lives[hold.track as usize];
        lives[hold.track as usize] = later.with(levels[hold.node as usize]);
    }
    lives.fill(Life::NEVER);
    for node in 0..dag.nodes.len() {
        let (earliest, mut level) = (dag.earliest(node, levels), levels[node]);
        let (holds, later) = (&dag.holds[dag.holds_of(node)], &later[dag.holds_of(node)]);
        for _ in 0..MOST_MOVES {
            if level <= earliest {
                break;
            }
            // Bytes gained by one step up, and the next level at which that changes.
            let (mut gain, mut turn) = (0i64, earliest);
            for (hold, later) in holds.iter().zip(later) {
                let (life, bytes) = (lives[hold.track as usize], dag.bytes[hold.track as usize] as i64);
                let (first, last) = (life.first.min(later.first), life.last.max(later.last));
                gain += bytes * (i64::from(last < level) - i64::from(first >= level));
                turn =
                    turn.max(select_unpredictable(last < level, last, select_unpredictable(first < level, first, 0)));
            }
            if gain < 0 {
                break;
            }
            level = turn;
        }
        levels[node] = level;
        holds.iter().for_each(|hold| lives[hold.track as usize] = lives[hold.track as usize].with(level));
    }
    Profile::of_lives(dag, lives, depth(levels), scratch)
}

/// Frames with fewer levels than this are not split to save memory: each barrier call counts there.
const LONG_FRAME: usize = 128;
/// Times that differ by less than this part of the frame count as equal, and then less memory wins.
const EQUAL_TIME: f32 = 0.001;

/// Splits the few fullest levels of a long frame in two, so that what one half frees serves the other. O(nodes +
/// levels), and O(n log n) in the holds of those levels.
pub(crate) fn split_peaks(dag: &Dag, barrier_us: f32, levels: &mut [u32], profile: &Profile, scratch: &Bump) {
    let busy_us = || dag.nodes.iter().map(|node| node.burden.cost_us * node.burden.share).sum::<f32>();
    if profile.live.len() < LONG_FRAME {
        return;
    }
    let spare = (profile.live.len() / 17).min((busy_us() * EQUAL_TIME / barrier_us) as usize);
    let mut peak = *scratch.alloc_slice_copy(profile.live).select_nth_unstable_by_key(spare, |&live| Reverse(live)).1;
    if peak > profile.peak - profile.peak / 32 {
        return;
    }
    let in_full_levels = (0..levels.len()).filter(|&node| profile.live[levels[node] as usize] > peak);
    let mut nodes = List::from_iter_in(
        in_full_levels.map(|node| (levels[node], growth(dag, node, levels[node], profile), node)),
        scratch,
    );
    nodes.sort_unstable();
    let (second, ends_in) = (filled(scratch, levels.len(), false), filled(scratch, dag.bytes.len(), usize::MAX));
    for nodes in nodes.chunk_by(|a, b| a.0 == b.0) {
        let level = nodes[0].0;
        // The bytes that are born with each node and that die with it, were they to run in this order.
        let changes = filled(scratch, nodes.len(), (0, 0));
        for (at, &(.., node)) in nodes.iter().enumerate() {
            for track in dag.held_by(node) {
                let (life, bytes) = (profile.lives[track], dag.bytes[track]);
                let earlier = (life.last == level)
                    .then(|| std::mem::replace(&mut ends_in[track], at))
                    .filter(|&at| at != usize::MAX);
                changes[at].0 += if life.first == level && earlier.is_none() { bytes } else { 0 };
                changes[at].1 += if life.last == level { bytes } else { 0 };
                earlier.into_iter().for_each(|earlier| changes[earlier].1 -= bytes);
            }
        }
        let (mut unborn, mut dead) = (changes.iter().map(|change| change.0).sum::<u64>(), 0);
        let saved = changes.iter().zip(1..).map(|(&(born, dies), first_half)| {
            (unborn, dead) = (unborn - born, dead + dies);
            (unborn.min(dead), first_half)
        });
        let first_half = saved.max().map_or(0, |(_, first_half)| first_half);
        nodes[first_half..].iter().for_each(|&(.., node)| second[node] = true);
        peak = peak.max(
            profile.live[level as usize]
                - changes[..first_half]
                    .iter()
                    .map(|change| change.1)
                    .sum::<u64>()
                    .min(changes[first_half..].iter().map(|change| change.0).sum()),
        );
    }
    // Only the levels above the new peak need their split.
    for (level, &second) in levels.iter_mut().zip(&*second) {
        *level = 2 * *level + u32::from(second && profile.live[*level as usize] > peak);
    }
}

/// The bytes that a node's level takes for it, less those that it frees.
pub(crate) fn growth(dag: &Dag, node: usize, level: u32, profile: &Profile) -> i64 {
    let change = |track: usize| {
        let life = profile.lives[track];
        dag.bytes[track] as i64 * (i64::from(life.first == level) - i64::from(life.last == level))
    };
    dag.held_by(node).map(change).sum()
}
