//! What is scheduled: nodes, each one pass or one merged group, in a topological order.

use super::profile::Life;
use crate::declare::rows::NONE;
use crate::systems::hazards::{Edge, Uses};
use crate::systems::lists::{Buckets, fill_gaps, filled, keyed};
use crate::systems::order::stable_order;
use crate::systems::tables::{Touch, Work};
use crate::systems::timeline::Burden;
use crate::{PassId, Queue, Span};
use bumpalo::Bump;

#[derive(Clone, Copy)]
pub(crate) struct Node {
    /// Rows of [`Dag::members`].
    pub members: Span,
    pub burden: Burden,
    pub lowest: Queue,
    pub pinned: Option<Queue>,
}

impl Node {
    #[inline]
    fn of_pass(work: &Work, rank: usize) -> Self {
        let burden = Burden { cost_us: work.cost_us, share: work.share, alone: work.is_raster() };
        Self { members: Span::new(rank, rank + 1), burden, lowest: work.lowest, pinned: work.pinned }
    }
}

/// A node needs a transient track in memory.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hold {
    pub track: u32,
    pub node: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct Dag<'a> {
    pub nodes: &'a [Node],
    pub members: &'a [PassId],
    /// Each live pass's node.
    node_of: &'a [u32],
    /// Between nodes, sorted by `to`.
    pub edges: &'a [Edge],
    /// Each node's first edge, and then the end.
    pub firsts: &'a [u32],
    /// Sorted by node, with no pair twice.
    pub holds: &'a [Hold],
    /// Each node's first hold, and then the end.
    pub first_holds: &'a [u32],
    /// The first and the last node that use each track.
    pub lives: &'a [Life],
    /// The estimated size of each track.
    pub bytes: &'a [u64],
}

impl<'a> Dag<'a> {
    /// A node for each pass, as yet with no holds.
    pub fn of_passes(uses: Uses, order: &'a [PassId], edges: &'a [Edge], firsts: &'a [u32], scratch: &'a Bump) -> Self {
        let node_of = filled(scratch, uses.work.len(), NONE);
        let nodes = scratch.alloc_slice_fill_iter(order.iter().enumerate().map(|(rank, pass)| {
            node_of[pass.index()] = rank as u32;
            Node::of_pass(&uses.work[pass.index()], rank)
        }));
        let bytes = scratch.alloc_slice_fill_iter(uses.tracks.iter().map(|track| track.bytes));
        Self { nodes, node_of, members: order, edges, firsts, holds: &[], first_holds: &[], lives: &[], bytes }
    }

    /// A node for each group of this graph's nodes that have one leader.
    pub fn merged(&self, uses: Uses, leaders: &[u32], scratch: &'a Bump) -> Self {
        let count = self.nodes.len();
        let groups = Buckets::new(count, keyed(leaders), scratch);
        let before = self.between(&groups, leaders, scratch);
        let firsts = keyed(leaders).filter(|(leader, rank)| leader == rank).map(|(leader, _)| leader);
        let others = |leader: u32| before.of(leader as usize).iter().copied();
        let order =
            stable_order(count, firsts, others, <[u32]>::sort_unstable, scratch).expect("merging makes no cycle");

        let (node_of, of_leader) = (filled(scratch, uses.work.len(), NONE), filled(scratch, count, NONE));
        let (nodes, members) = (filled(scratch, order.len(), self.nodes[0]), filled(scratch, count, PassId(0)));
        let (edges, firsts) =
            (filled(scratch, before.items.len(), Edge { from: NONE, to: 0 }), filled(scratch, order.len() + 1, 0));
        let (mut placed, mut linked) = (0, 0);
        for (row, (node, &leader)) in nodes.iter_mut().zip(&*order).enumerate() {
            let (to, group) = (row as u32, groups.of(leader as usize));
            (*node, of_leader[leader as usize]) = (self.nodes[leader as usize], to);
            node.members = Span::new(placed, placed + group.len());
            for &rank in group {
                let pass = self.members[rank as usize];
                (members[placed], node_of[pass.index()], placed) = (pass, to, placed + 1);
            }
            if group.len() > 1 {
                let burdens = group.iter().map(|&rank| self.nodes[rank as usize].burden);
                node.burden = Burden::in_sequence(burdens).unwrap_or(node.burden);
            }
            for &other in before.of(leader as usize) {
                (edges[linked], linked) = (Edge { from: of_leader[other as usize], to }, linked + 1);
            }
            firsts[row + 1] = linked as u32;
        }
        Self { nodes, members, edges, firsts, node_of, ..*self }.with_holds(uses, scratch)
    }

    /// For each leader, those of the groups that its group follows, each once.
    #[inline(never)]
    fn between(&self, groups: &Buckets, leaders: &[u32], scratch: &'a Bump) -> Buckets<'a> {
        let (starts, seen_by) = (filled(scratch, leaders.len() + 1, 0), filled(scratch, leaders.len(), NONE));
        let (others, mut found) = (filled(scratch, self.edges.len(), NONE), 0);
        for &rank in &*groups.items {
            let leader = leaders[rank as usize];
            seen_by[leader as usize] = leader;
            for other in self.before(rank as usize).map(|earlier| leaders[earlier]) {
                if std::mem::replace(&mut seen_by[other as usize], leader) != leader {
                    (others[found], found) = (other, found + 1);
                }
            }
            starts[leader as usize + 1] = found as u32;
        }
        fill_gaps(starts);
        Buckets::of_parts(starts, &mut others[..found])
    }

    /// The same with its holds and lives.
    pub fn with_holds(self, uses: Uses, scratch: &'a Bump) -> Self {
        let lives = filled(scratch, self.bytes.len(), Life { first: NONE, last: NONE });
        let holds = filled(scratch, uses.touches.len(), Hold { track: NONE, node: 0 });
        let (first_holds, mut held) = (filled(scratch, self.nodes.len() + 1, 0), 0);
        for passes in self.members.chunk_by(|a, b| a.0 + 1 == b.0) {
            held = self.hold(uses.of_run(passes), lives, &mut first_holds[1..], holds, held);
        }
        fill_gaps(first_holds);
        Self { holds: &holds[..held], first_holds, lives, ..self }
    }

    #[inline(never)]
    fn hold(
        &self,
        touches: &[Touch],
        lives: &mut [Life],
        ends: &mut [u32],
        holds: &mut [Hold],
        mut held: usize,
    ) -> usize {
        let bytes = &self.bytes[..lives.len()];
        for touch in touches.iter().filter(|touch| bytes[touch.track as usize] != 0) {
            let (life, node) = (&mut lives[touch.track as usize], self.node_of[touch.pass.index()]);
            if life.last != node {
                *life = Life { first: life.first.min(node), last: node };
                holds[held] = Hold { track: touch.track, node };
                held += 1;
                ends[node as usize] = held as u32;
            }
        }
        held
    }

    /// The same with its lives alone, which costs half as much.
    pub fn with_lives(self, uses: Uses, scratch: &'a Bump) -> Self {
        let lives = filled(scratch, self.bytes.len(), Life::NEVER);
        for passes in self.members.chunk_by(|a, b| a.0 + 1 == b.0) {
            let to_node = self.node_of[passes[0].index()].wrapping_sub(passes[0].0);
            for touch in uses.of_run(passes) {
                let (life, node) = (&mut lives[touch.track as usize], touch.pass.0.wrapping_add(to_node));
                *life = Life { first: life.first.min(node), last: node };
            }
        }
        Self { lives, ..self }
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

    /// A node's rows of the holds.
    #[inline]
    pub fn holds_of(&self, node: usize) -> std::ops::Range<usize> {
        self.first_holds[node] as usize..self.first_holds[node + 1] as usize
    }

    /// The transient tracks that a node needs.
    #[inline]
    pub fn held_by(&self, node: usize) -> impl Iterator<Item = usize> + Clone + use<'a> {
        self.holds[self.holds_of(node)].iter().map(|hold| hold.track as usize)
    }

    pub fn successors<'b>(&self, scratch: &'b Bump) -> Buckets<'b> {
        Buckets::new(self.nodes.len(), self.edges.iter().map(|edge| (edge.from, edge.to)), scratch)
    }

    /// The nodes that hold each track.
    pub fn holders<'b>(&self, scratch: &'b Bump) -> Buckets<'b> {
        Buckets::new(self.bytes.len(), self.holds.iter().map(|hold| (hold.track, hold.node)), scratch)
    }
}
