//! Schedules under a memory cap. Each starts from a sequence that fits the cap, and so can never get stuck.

use super::dag::Dag;
use super::profile::{Profile, Sequence};
use crate::systems::lists::{Buckets, List, filled, keyed};
use crate::systems::order::{predecessors, stable_order};
use bumpalo::Bump;
use std::cmp::Reverse;

/// The nodes level by level. In a level that is fuller than `cap`, those that take the least new memory come first.
pub(crate) fn level_by_level<'b>(
    dag: &Dag,
    levels: &[u32],
    profile: &Profile,
    cap: u64,
    scratch: &'b Bump,
) -> Sequence<'b> {
    let mut nodes = Buckets::new(profile.live.len(), keyed(levels), scratch);
    let mut keyed = List::new_in(scratch);
    for level in (0..nodes.keys()).filter(|&level| profile.live[level] > cap) {
        let nodes = nodes.of_mut(level);
        keyed.extend(nodes.iter().map(|&node| (super::slack::growth(dag, node as usize, level as u32, profile), node)));
        keyed.sort_unstable();
        nodes.iter_mut().zip(keyed.drain(..)).for_each(|(to, (_, node))| *to = node);
    }
    Sequence::new(dag, nodes.items, scratch)
}

/// Depth first, starting with the input whose peak most exceeds its result. That is the best order for a tree.
pub(crate) fn depth_first<'b>(dag: &Dag, scratch: &'b Bump) -> Sequence<'b> {
    let count = dag.nodes.len();
    let mut before = predecessors(count, dag.edges, scratch);
    let (results, peaks) = (filled(scratch, count, 0u64), filled(scratch, count, 0u64));
    let (born, is_input) = (filled(scratch, dag.bytes.len(), false), filled(scratch, count, false));
    for node in 0..count {
        let new = dag.held_by(node).filter(|&track| !std::mem::replace(&mut born[track], true));
        results[node] = new.map(|track| dag.bytes[track]).sum();
        let inputs = before.of_mut(node);
        inputs.sort_unstable_by_key(|&from| (Reverse(peaks[from as usize] - results[from as usize]), from));
        let (mut held, mut peak) = (0u64, 0);
        for from in inputs.chunk_by(|a, b| a == b).map(|same| same[0] as usize) {
            peak = peak.max(held.saturating_add(peaks[from]));
            held += results[from];
            is_input[from] = true;
        }
        peaks[node] = peak.max(held + results[node]);
    }
    let sinks = (0..count as u32).filter(|&node| !is_input[node as usize]);
    let before = |node: u32| before.of(node as usize).iter().copied();
    let nodes = stable_order(count, sinks, before, |_| {}, scratch).expect("the graph has no cycle");
    Sequence::new(dag, nodes.into_bump_slice(), scratch)
}

/// Cuts a sequence into as few levels as fit `cap`, keeping its order. Unless they `may_share`, each node gets
/// a level of its own.
pub(crate) fn cut<'b>(dag: &Dag, sequence: &Sequence, cap: u64, may_share: bool, scratch: &'b Bump) -> &'b mut [u32] {
    let (levels, born) = (filled(scratch, dag.nodes.len(), 0), filled(scratch, dag.nodes.len(), 0u64));
    for (life, bytes) in sequence.profile.lives.iter().zip(dag.bytes).filter(|(life, _)| !life.is_never()) {
        born[life.first as usize] += bytes;
    }
    let (mut level, mut live) = (0, 0);
    for (at, &node) in sequence.nodes.iter().enumerate() {
        live += born[at];
        let fits = live <= cap.max(sequence.profile.live[at]) && dag.earliest(node as usize, levels) <= level;
        if at > 0 && !(fits && may_share) {
            (level, live) = (level + 1, sequence.profile.live[at]);
        }
        levels[node as usize] = level;
    }
    levels
}

/// Bytes to add from a position of the sequence on, and the most that any position then has.
struct Outlook<'b> {
    /// A segment tree of sums and greatest prefix sums.
    nodes: &'b mut [(i64, i64)],
    /// The leaf that changed last. Its ancestors are yet to be refreshed, and the next change shares most of them.
    stale: usize,
}

impl<'b> Outlook<'b> {
    fn new(live: &[u64], scratch: &'b Bump) -> Self {
        let leaves = (live.len() + 1).next_power_of_two();
        let mut outlook = Self { nodes: filled(scratch, 2 * leaves, (0, 0)), stale: leaves };
        let mut before = 0;
        for (leaf, &bytes) in outlook.nodes[leaves..].iter_mut().zip(live.iter().chain(&[0])) {
            let step = bytes as i64 - std::mem::replace(&mut before, bytes as i64);
            *leaf = (step, step);
        }
        (1..leaves).rev().for_each(|node| outlook.refresh(node));
        outlook
    }

    #[inline]
    fn refresh(&mut self, node: usize) {
        let (left, right) = (self.nodes[2 * node], self.nodes[2 * node + 1]);
        self.nodes[node] = (left.0 + right.0, left.1.max(left.0 + right.1));
    }

    #[inline]
    fn add_from(&mut self, position: u32, bytes: i64) {
        let leaf = self.nodes.len() / 2 + position as usize;
        let step = self.nodes[leaf].0 + bytes;
        self.refresh_apart_from(leaf);
        (self.nodes[leaf], self.stale) = ((step, step), leaf);
    }

    /// Refreshes the stale nodes that are not above `leaf`.
    #[inline]
    fn refresh_apart_from(&mut self, leaf: usize) {
        let (mut node, mut other) = (self.stale / 2, leaf / 2);
        while node != other {
            self.refresh(node);
            (node, other) = (node / 2, other / 2);
        }
    }

    fn peak(&mut self) -> u64 {
        self.refresh_apart_from(0);
        self.nodes[1].1 as u64
    }
}

/// The ready nodes that are tried in vain before a level is closed.
const MOST_REFUSALS: usize = 8;
/// Nodes further ahead than this leave a third of the cap free: memory that is always full packs badly.
const NEAR: u32 = 32;

/// List scheduling by position in `sequence`. A node runs ahead of its position only if the rest of the sequence still
/// fits `cap`. O((nodes + holds) log nodes).
pub(crate) fn run_ahead<'b>(dag: &Dag, sequence: &Sequence, cap: u64, scratch: &'b Bump) -> &'b mut [u32] {
    let (count, cap) = (dag.nodes.len(), cap.max(sequence.profile.peak));
    let successors = dag.successors(scratch);
    let (waiting, holders) = (filled(scratch, count, 0u32), filled(scratch, dag.bytes.len(), 0u32));
    dag.edges.iter().for_each(|edge| waiting[edge.to as usize] += 1);
    dag.holds.iter().for_each(|hold| holders[hold.track as usize] += 1);
    let (positions, unborn) = (filled(scratch, count, 0), scratch.alloc_slice_copy(dag.bytes));
    (0..).zip(sequence.nodes).for_each(|(position, &node)| positions[node as usize] = position);
    let mut ready = MinHeap(List::with_capacity_in(count, scratch));
    ready.0.extend((0..count as u32).filter(|&position| waiting[sequence.nodes[position as usize] as usize] == 0));

    let levels = filled(scratch, count, u32::MAX);
    let mut outlook = Outlook::new(sequence.profile.live, scratch);
    let (mut changes, mut next) = (List::<(u32, i64)>::new_in(scratch), List::new_in(scratch));
    // Those refused in this level and in the last, in order. They are mostly refused again, and stay out of the heap.
    let (mut refused, mut retried) = (List::new_in(scratch), List::<u32>::new_in(scratch));
    // The first position that has not run, and the bytes alive between levels.
    let (mut front, mut live) = (0, 0);
    for level in 0.. {
        let mut during = live;
        while refused.len() < MOST_REFUSALS {
            let is_retry = retried.last().is_some_and(|last| ready.0.first().is_none_or(|least| last < least));
            let Some(position) = (if is_retry { retried.pop() } else { ready.pop() }) else { break };
            let node = sequence.nodes[position as usize] as usize;
            let takes: u64 = dag.held_by(node).map(|track| unborn[track]).sum();
            if during + takes > if position - front > NEAR { cap / 3 * 2 } else { cap } {
                refused.push(position);
                continue;
            }
            let mut frees = 0;
            changes.clear();
            for track in dag.held_by(node) {
                let (life, bytes) = (sequence.profile.lives[track], dag.bytes[track]);
                if unborn[track] != 0 {
                    changes.push((life.first, -(bytes as i64)));
                }
                if holders[track] == 1 {
                    frees += bytes;
                    changes.push((life.last + 1, bytes as i64));
                }
            }
            changes.push((front, takes as i64 - frees as i64));
            changes.iter().for_each(|&(from, bytes)| outlook.add_from(from, bytes));
            if position != front && outlook.peak() > cap {
                changes.iter().rev().for_each(|&(from, bytes)| outlook.add_from(from, -bytes));
                refused.push(position);
                continue;
            }
            (levels[node], during, live) = (level, during + takes, live + takes - frees);
            for track in dag.held_by(node) {
                (unborn[track], holders[track]) = (0, holders[track] - 1);
            }
            for &to in successors.of(node) {
                waiting[to as usize] -= 1;
                next.extend((waiting[to as usize] == 0).then_some(positions[to as usize]));
            }
            while sequence.nodes.get(front as usize).is_some_and(|&node| levels[node as usize] != u32::MAX) {
                front += 1;
            }
        }
        if front as usize == count {
            break;
        }
        next.drain(..).chain(retried.drain(..)).for_each(|position| ready.push(position));
        retried.extend(refused.drain(..).rev());
    }
    levels
}

/// The standard library's heap cannot live in an arena.
struct MinHeap<'b>(List<'b, u32>);

impl MinHeap<'_> {
    fn push(&mut self, value: u32) {
        let mut at = self.0.len();
        self.0.push(value);
        while at > 0 && self.0[(at - 1) / 2] > value {
            self.0.swap(at, (at - 1) / 2);
            at = (at - 1) / 2;
        }
    }

    fn pop(&mut self) -> Option<u32> {
        let least = (!self.0.is_empty()).then(|| self.0.swap_remove(0))?;
        let mut at = 0;
        while let Some(child) = (2 * at + 1..self.0.len().min(2 * at + 3)).min_by_key(|&child| self.0[child]) {
            if self.0[at] < self.0[child] {
                break;
            }
            self.0.swap(at, child);
            at = child;
        }
        Some(least)
    }
}
