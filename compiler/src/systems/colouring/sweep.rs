//! Packs in one sweep through time, each item into the hole that it fits best. O(items log items).

use super::Pool;
use crate::systems::tables::{Buckets, List};
use bumpalo::Bump;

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
pub(super) fn pack(pool: &Pool, offsets: &mut [u64], scratch: &Bump) -> u64 {
    let items = pool.items;
    let mut births = Buckets::new(pool.length, items.iter().map(|item| item.life.first).zip(0..), scratch);
    let deaths = Buckets::new(pool.length, items.iter().map(|item| item.life.last).zip(0..), scratch);
    let (mut space, mut height) = (Space { holes: List::with_capacity_in(64, scratch), top: 0, cursor: 0 }, 0);
    for time in 0..pool.length {
        let born = births.of_mut(time);
        born.sort_unstable_by_key(|&row| (!items[row as usize].bytes, row));
        for &row in &*born {
            offsets[row as usize] = space.take(pool, row as usize);
        }
        height = height.max(space.top);
        let freed = deaths
            .of(time)
            .iter()
            .map(|&row| Hole { start: offsets[row as usize], end: offsets[row as usize] + items[row as usize].bytes });
        space.free(freed);
    }
    height
}

impl Space<'_> {
    #[inline]
    fn take(&mut self, pool: &Pool, row: usize) -> u64 {
        let item = &pool.items[row];
        if self.cursor + MANY_HOLES > self.holes.len() {
            self.cursor = self.holes.len().saturating_sub(MANY_HOLES);
        }
        let (mut best, mut least) = (usize::MAX, u64::MAX);
        for (at, hole) in self.holes.iter().enumerate().skip(self.cursor).take(MANY_HOLES) {
            let spare = hole.end.wrapping_sub(pool.fit(item, hole.start) + item.bytes);
            (best, least) = if spare < least { (at, spare) } else { (best, least) };
        }
        if least >= 1 << 63 {
            self.cursor = if self.cursor + MANY_HOLES < self.holes.len() { self.cursor + MANY_HOLES } else { 0 };
            let start = pool.fit(item, self.top);
            self.holes.extend((start > self.top).then_some(Hole { start: self.top, end: start }));
            self.top = start + item.bytes;
            return start;
        }
        let hole = self.holes[best];
        let start = pool.fit(item, hole.start);
        self.holes[best].start = start + item.bytes;
        if least == 0 {
            self.holes.remove(best);
        }
        if start > hole.start {
            self.holes.insert(best, Hole { start: hole.start, end: start });
        }
        start
    }

    #[inline]
    fn free(&mut self, freed: impl ExactSizeIterator<Item = Hole>) {
        if freed.len() > MANY_HOLES {
            self.holes.extend(freed);
            self.holes.sort_unstable();
            self.holes.dedup_by(|next, hole| {
                let touches = hole.end == next.start;
                hole.end = if touches { next.end } else { hole.end };
                touches
            });
        } else {
            freed.for_each(|hole| self.insert(hole));
        }
        if self.holes.last().is_some_and(|hole| hole.end == self.top) {
            self.top = self.holes.pop().map_or(self.top, |hole| hole.start);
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
