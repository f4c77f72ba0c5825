//! Sets of passes, which are joined in constant time, and the edges that put a pass after all of one.

use super::{Edge, Uses};
use crate::declare::rows::NONE;
use crate::store::{Growing, Rows};
use crate::systems::lists::{List, filled};
use bumpalo::Bump;

/// A set of ranks: none, one, or a row of the unions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Set(pub u32);

impl Set {
    pub const EMPTY: Self = Self(NONE);
    pub const UNION: u32 = 1 << 31;

    #[inline]
    pub fn is_union(self) -> bool {
        (Self::UNION..NONE).contains(&self.0)
    }
}

impl Default for Set {
    fn default() -> Self {
        Self::EMPTY
    }
}

/// Who has been ordered after all of a union.
#[derive(Clone, Copy)]
struct Followers {
    first: u32,
    last: u32,
    count: u32,
    /// The union's members, up to a crowd.
    size: u32,
}

/// Once this many passes follow a set of this many, the rest follow the first of them. That may cost one wave, and
/// saves an edge for every pair.
const CROWD: u32 = 64;
/// A union of up to this many is followed member by member, however many follow it.
const FEW: u32 = 32;

pub(super) struct Sets<'b, 'r, 'c> {
    /// Whether to take no shortcut for crowds, though that may take quadratic time.
    pub exact: bool,
    /// The first `union_count` are in use.
    pub unions: &'b mut [[Set; 2]],
    pub union_count: usize,
    followers: List<'b, Followers>,
    stack: List<'b, Set>,
    /// For each rank, the last that [`Self::edge`] put after it.
    followed_by: &'b mut [u32],
    pub edges: &'r mut Rows<'c, Edge>,
    scratch: &'b Bump,
}

impl<'b, 'r, 'c> Sets<'b, 'r, 'c> {
    /// Empties `edges`.
    pub fn new(uses: Uses, exact: bool, edges: &'r mut Rows<'c, Edge>, scratch: &'b Bump) -> Self {
        edges.clear();
        Self {
            exact,
            unions: filled(scratch, uses.touches.len() / 2 + 16, [Set::EMPTY, Set(0)]),
            union_count: 0,
            followers: List::new_in(scratch),
            stack: List::with_capacity_in(32, scratch),
            followed_by: filled(scratch, uses.work.len(), NONE),
            edges,
            scratch,
        }
    }

    /// Leaves room for one more union.
    #[inline]
    pub(super) fn make_room(&mut self) {
        if self.union_count == self.unions.len() {
            let more = filled(self.scratch, 2 * self.union_count, [Set::EMPTY; 2]);
            more[..self.union_count].copy_from_slice(self.unions);
            self.unions = more;
        }
    }

    #[inline]
    pub(super) fn union(&mut self, a: Set, b: Set) -> Set {
        if a == b || b == Set::EMPTY {
            return a;
        }
        if a == Set::EMPTY {
            return b;
        }
        self.make_room();
        self.unions[self.union_count] = [a, b];
        self.union_count += 1;
        Set((self.union_count as u32 - 1) | Set::UNION)
    }

    /// Orders `rank` after each of `set`.
    #[inline(always)]
    pub(super) fn follow(&mut self, set: Set, rank: u32) -> Result<(), Growing> {
        if set.0 < Set::UNION {
            self.edge(set.0, rank)
        } else if set == Set::EMPTY {
            Ok(())
        } else {
            self.follow_union(set, rank)
        }
    }

    #[inline(always)]
    fn edge(&mut self, from: u32, to: u32) -> Result<(), Growing> {
        if from != to && std::mem::replace(&mut self.followed_by[from as usize], to) != to {
            self.edges.push(Edge { from, to })?;
        }
        Ok(())
    }

    #[inline(never)]
    fn follow_union(&mut self, set: Set, rank: u32) -> Result<(), Growing> {
        // Most are a few readers, each added to those before it, and need no care for crowds.
        let mut rest = set;
        let is_known = self.followers.get((set.0 ^ Set::UNION) as usize).is_some_and(|followers| followers.count > 0);
        for _ in 0..if is_known { 0 } else { FEW } {
            let [earlier, last] = self.unions[(rest.0 ^ Set::UNION) as usize];
            if last.is_union() {
                break;
            }
            self.edge(last.0, rank)?;
            if !earlier.is_union() {
                return self.edge(earlier.0, rank);
            }
            rest = earlier;
        }

        for parts in &self.unions[self.followers.len()..self.union_count] {
            let size = parts.map(|set| self.followers.get((set.0 ^ Set::UNION) as usize).map_or(1, |part| part.size));
            self.followers.push(Followers { first: NONE, last: NONE, count: 0, size: (size[0] + size[1]).min(CROWD) });
        }
        self.stack.push(set);
        while let Some(set) = self.stack.pop() {
            let row = (set.0 ^ Set::UNION) as usize;
            let Some(followers) = self.followers.get_mut(row) else {
                self.edge(set.0, rank)?;
                continue;
            };
            if std::mem::replace(&mut followers.last, rank) == rank {
                continue;
            }
            followers.first = if followers.count == 0 { rank } else { followers.first };
            followers.count += 1;
            if followers.count > CROWD && followers.size == CROWD && !self.exact && followers.first != rank {
                self.stack.push(Set(followers.first));
            } else {
                self.stack.extend(self.unions[row]);
            }
        }
        Ok(())
    }
}
