//! The bytes that are alive at each level of a schedule. O(holds + levels).

use super::dag::Dag;
use crate::systems::lists::filled;
use bumpalo::Bump;

/// A closed interval of levels or waves. It is empty at first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Life {
    pub first: u32,
    pub last: u32,
}

impl Life {
    pub const NEVER: Self = Self { first: u32::MAX, last: 0 };

    #[inline]
    pub fn with(self, at: u32) -> Self {
        Self { first: self.first.min(at), last: self.last.max(at) }
    }

    #[inline]
    pub fn meets(self, other: Self) -> bool {
        (self.first <= other.last) & (other.first <= self.last)
    }

    /// The blocks of time, each 2 to the power `shift` long, that it reaches into.
    #[inline]
    pub fn blocks(self, shift: u32) -> std::ops::Range<u32> {
        self.first >> shift..(self.last >> shift) + 1
    }

    #[inline]
    pub fn is_never(self) -> bool {
        self.first == u32::MAX
    }
}

/// The sum of the sizes alive at each of `len` points.
pub(crate) fn live_bytes(len: usize, lives: impl Iterator<Item = (Life, u64)>, scratch: &Bump) -> &mut [u64] {
    let live = filled(scratch, len + 1, 0u64);
    for (life, bytes) in lives.filter(|(life, _)| !life.is_never()) {
        live[life.first as usize] = live[life.first as usize].wrapping_add(bytes);
        live[life.last as usize + 1] = live[life.last as usize + 1].wrapping_sub(bytes);
    }
    let mut total = 0u64;
    for live in &mut *live {
        total = total.wrapping_add(*live);
        *live = total;
    }
    &mut live[..len]
}

pub(crate) struct Profile<'b> {
    pub lives: &'b [Life],
    pub live: &'b mut [u64],
    pub peak: u64,
}

impl<'b> Profile<'b> {
    pub fn new(dag: &Dag, levels: &[u32], scratch: &'b Bump) -> Self {
        let lives = filled(scratch, dag.bytes.len(), Life::NEVER);
        for hold in dag.holds {
            lives[hold.track as usize] = lives[hold.track as usize].with(levels[hold.node as usize]);
        }
        Self::of_lives(dag, lives, depth(levels), scratch)
    }

    pub fn of_lives(dag: &Dag, lives: &'b [Life], depth: usize, scratch: &'b Bump) -> Self {
        let live = live_bytes(depth, lives.iter().copied().zip(dag.bytes.iter().copied()), scratch);
        Self { peak: live.iter().copied().max().unwrap_or(0), lives, live }
    }
}

/// One more than the last level.
pub(crate) fn depth(levels: &[u32]) -> usize {
    levels.iter().copied().max().map_or(0, |last| last as usize + 1)
}

/// An order in which nodes can run one at a time.
pub(crate) struct Sequence<'b> {
    pub nodes: &'b [u32],
    /// By position in `nodes`.
    pub profile: Profile<'b>,
}

impl<'b> Sequence<'b> {
    pub fn new(dag: &Dag, nodes: &'b [u32], scratch: &'b Bump) -> Self {
        let positions = filled(scratch, nodes.len(), 0);
        (0..).zip(nodes).for_each(|(position, &node)| positions[node as usize] = position);
        Self { nodes, profile: Profile::new(dag, positions, scratch) }
    }

    /// The nodes in their own order, which is the declared one unless merging moved some.
    pub fn declared(dag: &Dag<'b>, scratch: &'b Bump) -> Self {
        let nodes = scratch.alloc_slice_fill_iter(0..dag.nodes.len() as u32);
        Self { nodes, profile: Profile::of_lives(dag, dag.lives, nodes.len(), scratch) }
    }
}
