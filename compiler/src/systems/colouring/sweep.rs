//! Packs in one sweep through time. A small item takes the place of one of its size that has just died; any other takes the
//! hole that it fits best. O(items), since the holes that one item looks at are bounded.

use super::pool::{Pool, Size};
use crate::declare::rows::NONE;
use crate::systems::tables::{Buckets, List, filled};
use bumpalo::Bump;
use std::hint::select_unpredictable;

/// The holes that one item looks at, and the frees that are inserted one by one.
const MANY_HOLES: usize = 128;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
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

/// Fills `offsets`, and gives the height.
#[inline(never)]
pub(super) fn pack(pool: &Pool, offsets: &mut [u64], scratch: &Bump) -> u64 {
    let items = pool.items;
    let by_size = Buckets::new(pool.sizes.len(), items.iter().map(|item| item.size).zip(0..), scratch);
    let births =
        Buckets::new(pool.length, by_size.items.iter().map(|&row| (items[row as usize].life.first, row)), scratch);
    // The items that die at each time, and those of each size that have just died, as linked lists.
    let (dying, just_died, links) = (
        filled(scratch, pool.length + 1, NONE),
        filled(scratch, pool.sizes.len(), NONE),
        filled(scratch, items.len() + 1, NONE),
    );
    let (mut space, mut height) = (Space { holes: List::with_capacity_in(64, scratch), top: 0, cursor: 0 }, 0);
    let first_small = pool.sizes.partition_point(|size| size.bytes > pool.sizes[0].bytes / 5) as u32;
    let (mut dead, mut unplaced) = (List::new_in(scratch), List::new_in(scratch));
    for time in (0..pool.length).filter(|_| !items.is_empty()) {
        let mut row = dying[time];
        while let Some(item) = items.get(row as usize) {
            dead.push(item.size);
            row =
                std::mem::replace(&mut links[row as usize], std::mem::replace(&mut just_died[item.size as usize], row));
        }
        for &row in births.of(time) {
            let (item, just_died) = (&items[row as usize], &mut just_died[items[row as usize].size as usize]);
            match offsets.get(*just_died as usize).filter(|_| item.size >= first_small) {
                Some(&offset) => (offsets[row as usize], *just_died) = (offset, links[*just_died as usize]),
                None => unplaced.push(row),
            }
            links[row as usize] = std::mem::replace(&mut dying[item.life.last as usize + 1], row);
        }
        let one_by_one = dead.len() <= MANY_HOLES;
        for &size in &dead {
            let mut row = std::mem::replace(&mut just_died[size as usize], NONE);
            while let Some(&start) = offsets.get(row as usize) {
                let hole = Hole { start, end: start + pool.sizes[size as usize].bytes };
                if one_by_one {
                    space.insert(hole)
                } else {
                    space.holes.push(hole)
                }
                row = links[row as usize];
            }
        }
        space.tidy(one_by_one);
        unplaced.iter().for_each(|&row| offsets[row as usize] = space.take(pool, pool.size(row as usize)));
        height = height.max(space.top);
        dead.clear();
        unplaced.clear();
    }
    height
}

impl Space<'_> {
    #[inline]
    fn take(&mut self, pool: &Pool, size: Size) -> u64 {
        self.cursor = self.cursor.min(self.holes.len().saturating_sub(MANY_HOLES));
        let seen = &self.holes[self.cursor..self.holes.len().min(self.cursor + MANY_HOLES)];
        // A hole that is too small wraps round to a huge spare size.
        let closer = |best: (u64, usize), next: (u64, usize)| select_unpredictable(next.0 < best.0, next, best);
        let (spare, best) = if size.alignment == 1 && self.top <= pool.heap_bytes {
            seen.iter()
                .map(|hole| (hole.end - hole.start).wrapping_sub(size.bytes))
                .zip(self.cursor..)
                .fold((u64::MAX, 0), closer)
        } else {
            seen.iter()
                .map(|hole| hole.end.wrapping_sub(pool.fit(size, hole.start) + size.bytes))
                .zip(self.cursor..)
                .fold((u64::MAX, 0), closer)
        };
        if spare >= 1 << 63 {
            self.cursor = if self.cursor + MANY_HOLES < self.holes.len() { self.cursor + MANY_HOLES } else { 0 };
            let start = pool.fit(size, self.top);
            if start > self.top {
                self.holes.push(Hole { start: self.top, end: start });
            }
            self.top = start + size.bytes;
            return start;
        }
        let hole = self.holes[best];
        let start = pool.fit(size, hole.start);
        self.holes[best].start = start + size.bytes;
        if spare == 0 {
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
