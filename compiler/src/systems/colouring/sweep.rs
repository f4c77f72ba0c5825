//! Packs in one sweep through time. Of the items born together, the largest and then the longest-lived goes first, into
//! the hole that it fits best. O(items), since the holes that one item looks at are bounded.

use super::pool::{Item, Pool, Size};
use crate::declare::rows::NONE;
use crate::systems::lists::{Buckets, List, filled};
use bumpalo::Bump;
use std::hint::select_unpredictable;

/// The holes that one item looks at, and the frees that are inserted one by one.
const MANY_HOLES: usize = 128;
/// Lives of this many points or more count as equally long.
const LENGTHS: u32 = 8;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Hole {
    start: u64,
    end: u64,
}

struct Space<'b> {
    /// In order, with none touching another or `top`.
    holes: List<'b, Hole>,
    /// Everything from here on is free.
    top: u64,
    /// Where the search goes on, when there are too many holes to look at all.
    cursor: usize,
}

/// Places `rows` from `base` up, and gives the height. `ranks` numbers the physicals by size, the largest first.
#[inline(never)]
pub(super) fn pack(pool: &Pool, rows: &[u32], base: u64, ranks: &[u32], offsets: &mut [u64], scratch: &Bump) -> u64 {
    let items = pool.items;
    let turn = |&row: &u32| {
        let Item { life, physical, .. } = items[row as usize];
        (ranks[physical as usize] * LENGTHS + (LENGTHS - 1).saturating_sub(life.last - life.first), row)
    };
    let in_turn = Buckets::new(ranks.len() * LENGTHS as usize, rows.iter().map(turn), scratch);
    let births =
        Buckets::new(pool.length, in_turn.items.iter().map(|&row| (items[row as usize].life.first, row)), scratch);
    // What each item leaves free, in a linked list for each time.
    let (dying, leaves) =
        (filled(scratch, pool.length + 1, NONE), filled(scratch, rows.len(), (Hole::default(), NONE)));
    let (mut space, mut height) = (Space { holes: List::with_capacity_in(64, scratch), top: base, cursor: 0 }, base);
    for time in 0..pool.length {
        let (mut next, mut count) = (dying[time], 0);
        while let Some(&(hole, link)) = leaves.get(next as usize) {
            (next, count) = (link, count + 1);
            if count <= MANY_HOLES { space.insert(hole) } else { space.holes.push(hole) }
        }
        space.tidy(count <= MANY_HOLES);
        for (at, &row) in (births.span(time).start..).zip(births.of(time)) {
            let size = pool.size(row as usize);
            let start = space.take(pool, size);
            let link = std::mem::replace(&mut dying[items[row as usize].life.last as usize + 1], at);
            (offsets[row as usize], leaves[at as usize]) = (start, (Hole { start, end: start + size.bytes }, link));
        }
        height = height.max(space.top);
    }
    height
}

/// The hole with the least to spare for an item that would end at `end_in` it.
#[inline]
fn tightest(holes: &[Hole], end_in: impl Fn(&Hole) -> u64) -> Option<usize> {
    // A hole that is too small wraps round to a huge spare size.
    let spares = holes.iter().map(|hole| hole.end.wrapping_sub(end_in(hole))).zip(0..);
    let (spare, at) = spares.fold((u64::MAX, 0), |best, next| select_unpredictable(next.0 < best.0, next, best));
    (spare < 1 << 63).then_some(at)
}

impl Space<'_> {
    /// The hole that a size fits best, among those from `first` on that one item looks at.
    #[inline(always)]
    fn best_hole(&self, pool: &Pool, size: Size, first: usize) -> Option<usize> {
        let seen = &self.holes[first..self.holes.len().min(first + MANY_HOLES)];
        let mut at = tightest(seen, |hole| hole.start + size.bytes)?;
        // Most holes begin where any item may.
        if pool.fit(size, seen[at].start) != seen[at].start {
            at = tightest(seen, |hole| pool.fit(size, hole.start) + size.bytes)?;
        }
        Some(first + at)
    }

    #[inline]
    fn take(&mut self, pool: &Pool, size: Size) -> u64 {
        let highest = self.holes.len().saturating_sub(MANY_HOLES);
        let first = self.cursor.min(highest);
        let mut best = self.best_hole(pool, size, first);
        if best.is_none() && highest > 0 {
            self.cursor = if first < highest { first + MANY_HOLES } else { 0 };
            // What had to go on top left its holes there, so a crowd of small holes cannot make the top climb for ever.
            best = self.best_hole(pool, size, highest);
        }
        let Some(best) = best else {
            let start = pool.fit(size, self.top);
            if start > self.top {
                self.holes.push(Hole { start: self.top, end: start });
            }
            self.top = start + size.bytes;
            return start;
        };
        let hole = self.holes[best];
        let start = pool.fit(size, hole.start);
        self.holes[best].start = start + size.bytes;
        if start + size.bytes == hole.end {
            self.holes.remove(best);
        }
        if start > hole.start {
            self.holes.insert(best, Hole { start: hole.start, end: start });
        }
        start
    }

    #[inline]
    fn tidy(&mut self, sorted: bool) {
        if !sorted {
            self.holes.sort_unstable();
            self.holes.dedup_by(|next, hole| {
                let touches = hole.end == next.start;
                hole.end = if touches { next.end } else { hole.end };
                touches
            });
        }
        if let Some(&Hole { start, .. }) = self.holes.last().filter(|hole| hole.end == self.top) {
            self.top = start;
            self.holes.pop();
        }
    }

    #[inline]
    fn insert(&mut self, hole: Hole) {
        let at = self.holes.partition_point(|other| other.start < hole.start);
        let after_one = at > 0 && self.holes[at - 1].end == hole.start;
        match (after_one, self.holes.get(at).is_some_and(|next| next.start == hole.end)) {
            (true, true) => self.holes[at - 1].end = self.holes.remove(at).end,
            (true, false) => self.holes[at - 1].end = hole.end,
            (false, true) => self.holes[at].start = hole.start,
            (false, false) => self.holes.insert(at, hole),
        }
    }
}
