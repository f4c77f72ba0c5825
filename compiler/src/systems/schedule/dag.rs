//! What is scheduled: nodes, each one pass or one merged group, in a topological order.

use crate::declare::rows::NONE;
use crate::systems::hazards::{Edge, Uses};
use crate::systems::order::{predecessors, stable_order};
use crate::systems::tables::{Buckets, List, filled};
use crate::systems::timeline::Burden;
use crate::{PassId, Queue, Span};
use bumpalo::Bump;

#[derive(Clone, Copy)]
pub(crate) struct Node {
    /// Rows of [`Dag::members`].
    pub members: Span,
    /// Rows of [`Dag::holds`].
    pub holds: Span,
    pub burden: Burden,
    pub lowest: Queue,
    pub pinned: Option<Queue>,
}

/// A node needs a transient track in memory.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hold {
    pub track: u32,
    pub node: u32,
}

pub(crate) struct Dag<'a> {
    pub nodes: &'a [Node],
    pub members: &'a [PassId],
    /// Between nodes, sorted by `to`.
    pub edges: &'a [Edge],
    /// Each node's first edge, and then the end.
    pub firsts: &'a [u32],
    /// Sorted by node, with no pair twice.
    pub holds: &'a [Hold],
    /// The estimated size of each track.
    pub bytes: &'a [u64],
}

impl<'a> Dag<'a> {
    /// A node for each pass.
    pub fn of_passes(uses: Uses, order: &'a [PassId], edges: &'a [Edge], firsts: &'a [u32], scratch: &'a Bump) -> Self {
        let groups = (0..order.len()).map(|rank| Span::new(rank, rank + 1));
        Self::new(uses, order, groups, (edges, firsts), scratch)
    }

    /// A node for each group of this graph's nodes that have one leader.
    pub fn merged(&self, uses: Uses, leaders: &[u32], scratch: &'a Bump) -> Self {
        let ranks = self.nodes.len();
        let between =
            self.edges.iter().map(|edge| Edge { from: leaders[edge.from as usize], to: leaders[edge.to as usize] });
        let before = predecessors(ranks, between.filter(|edge| edge.from != edge.to), scratch);
        let firsts = (0..ranks as u32).filter(|&rank| leaders[rank as usize] == rank);
        let order = stable_order(firsts, &before, scratch).expect("merging makes no cycle");
        let node_of = filled(scratch, ranks, NONE);
        let (mut edges, firsts) =
            (List::with_capacity_in(before.items.len(), scratch), filled(scratch, order.len() + 1, 0));
        for (to, &leader) in (0..).zip(&order) {
            node_of[leader as usize] = to;
            let distinct = before.of(leader as usize).chunk_by(|a, b| a == b);
            edges.extend(distinct.map(|from| Edge { from: node_of[from[0] as usize], to }));
            firsts[to as usize + 1] = edges.len() as u32;
        }
        let pairs = leaders.iter().zip(self.members).map(|(&leader, pass)| (node_of[leader as usize], pass.0));
        let groups = Buckets::new(order.len(), pairs, scratch);
        let members = scratch.alloc_slice_fill_iter(groups.items.iter().copied().map(PassId));
        Self::new(
            uses,
            members,
            (0..order.len()).map(|node| groups.span(node)),
            (edges.into_bump_slice(), firsts),
            scratch,
        )
    }

    fn new(
        uses: Uses,
        members: &'a [PassId],
        groups: impl ExactSizeIterator<Item = Span>,
        (edges, firsts): (&'a [Edge], &'a [u32]),
        scratch: &'a Bump,
    ) -> Self {
        let bytes = scratch.alloc_slice_fill_iter(uses.tracks.iter().map(|track| track.bytes));
        let holder = filled(scratch, bytes.len(), NONE);
        let (holds, mut held) = (filled(scratch, uses.touches.len() + 1, Hold::default()), 0);
        let nodes = scratch.alloc_slice_fill_iter(groups.enumerate().map(|(node, group)| {
            let (start, node) = (held, node as u32);
            let first = &uses.work[members[group.start as usize].index()];
            let (mut cost_us, mut busy_us) = (0.0, 0.0);
            for work in members[group.rows()].iter().map(|pass| &uses.work[pass.index()]) {
                (cost_us, busy_us) = (cost_us + work.cost_us, busy_us + work.cost_us * work.share);
                for touch in &uses.touches[work.uses.rows()] {
                    holds[held] = Hold { track: touch.track, node };
                    let new = std::mem::replace(&mut holder[touch.track as usize], node) != node;
                    held += usize::from(new & (bytes[touch.track as usize] != 0));
                }
            }
            let share = if group.len() > 1 && cost_us > 0.0 { busy_us / cost_us } else { first.share };
            let burden = Burden { cost_us, share, alone: first.raster };
            Node { members: group, holds: Span::new(start, held), burden, lowest: first.lowest, pinned: first.pinned }
        }));
        Self { nodes, members, edges, firsts, holds: &holds[..held], bytes }
    }

    #[inline]
    pub fn before(&self, node: usize) -> impl Iterator<Item = usize> + Clone + use<'a> {
        self.edges[self.firsts[node] as usize..self.firsts[node + 1] as usize].iter().map(|edge| edge.from as usize)
    }

    /// The first level that follows all of a node's predecessors.
    #[inline]
    pub fn earliest(&self, node: usize, levels: &[u32]) -> u32 {
        self.before(node).fold(0, |earliest, from| earliest.max(levels[from] + 1))
    }

    /// The transient tracks that a node needs.
    #[inline]
    pub fn held_by(&self, node: usize) -> impl Iterator<Item = usize> + Clone + use<'a> {
        self.holds[self.nodes[node].holds.rows()].iter().map(|hold| hold.track as usize)
    }

    pub fn successors<'b>(&self, scratch: &'b Bump) -> Buckets<'b> {
        Buckets::new(self.nodes.len(), self.edges.iter().map(|edge| (edge.from, edge.to)), scratch)
    }

    /// The nodes that hold each track.
    pub fn holders<'b>(&self, scratch: &'b Bump) -> Buckets<'b> {
        Buckets::new(self.bytes.len(), self.holds.iter().map(|hold| (hold.track, hold.node)), scratch)
    }
}
