//! The skyline of a pool of any size, as flat ledges. Its first valley takes an item that fits inside, or else is given
//! up to the height of its lower side.
//!
//! Time is counted in births: the items are in order of birth, and a life is the span of those born during it.

use super::{Part, most_urgent, owner};
use crate::systems::colouring::pool::Pool;
use crate::systems::lists::{Buckets, filled};
use bumpalo::Bump;

/// A valley is searched this many words of items past the first that fits.
const REACH: usize = 16;
/// Packing is given up where an item lives more points than this on average, or needs more words searched.
const MOST_POINTS: usize = 1024;
const MOST_WORDS: usize = 32;

#[derive(Clone, Copy)]
struct Ledge {
    height: u64,
    from: u32,
    until: u32,
}

pub(super) struct Valleys<'a> {
    pool: &'a Pool<'a>,
    base: u64,
    /// In order of birth, which the other tables keep.
    pub rows: &'a [u32],
    froms: &'a [u32],
    untils: &'a [[u32; 64]],
    /// A bit for each item that has no place yet.
    waiting: &'a mut [u64],
    /// Two stacks, each on a wall: the ledges to the left of the current one, and from the back those to its right.
    ledges: &'a mut [Ledge],
}

impl<'a> Valleys<'a> {
    pub fn new(pool: &'a Pool, Part { rows, base, .. }: Part, scratch: &'a Bump) -> Option<Self> {
        let (life, words) = (|row: u32| pool.items[row as usize].life, rows.len().div_ceil(64));
        let born = Buckets::new(pool.length, rows.iter().map(|&row| (life(row).first, row)), scratch);
        let (froms, untils, mut points) = (filled(scratch, rows.len(), 0), filled(scratch, words, [0; 64]), 0);
        for ((&row, from), until) in born.items.iter().zip(&mut *froms).zip(untils.as_flattened_mut()) {
            let (first, last) = (life(row).first as usize, life(row).last as usize);
            (*from, *until, points) = (born.span(first).start, born.span(last).end, points + last - first);
        }
        let waiting = filled(scratch, words, 0);
        let ledges = filled(scratch, rows.len() + 2, Ledge { height: u64::MAX, from: 0, until: 0 });
        (points <= MOST_POINTS * rows.len()).then_some(Self {
            pool,
            base,
            rows: born.items,
            froms,
            untils,
            waiting,
            ledges,
        })
    }

    /// Fills `offsets`, and gives the height.
    #[inline(never)]
    pub fn pack(&mut self, urgencies: &[[u64; 64]], offsets: &mut [u64]) -> Option<u64> {
        self.waiting.fill(!0);
        let (mut left, mut right) = (0, self.ledges.len() - 1);
        let mut here = Ledge { height: self.base, from: 0, until: self.rows.len() as u32 };
        let (mut height, mut unplaced, mut words) = (self.base, self.rows.len(), MOST_WORDS * self.rows.len());
        while unplaced > 0 {
            // The ledges on the left fall towards this one, so the first valley is here or on the right.
            while self.ledges[right].height <= here.height {
                if self.ledges[right].height == here.height {
                    here.until = self.ledges[right].until;
                } else {
                    left += 1;
                    self.ledges[left] = std::mem::replace(&mut here, self.ledges[right]);
                }
                right += 1;
            }
            let (found, searched) = self.search(urgencies, here);
            words = words.checked_sub(searched)?;
            if let Some(at) = found {
                let size = self.pool.size(self.rows[at] as usize);
                offsets[at] = self.pool.fit(size, here.height);
                let top = Ledge {
                    height: offsets[at] + size.bytes,
                    from: self.froms[at],
                    until: self.untils[at / 64][at % 64],
                };
                self.waiting[at / 64] ^= 1 << (at % 64);
                (height, unplaced) = (height.max(top.height), unplaced - 1);
                if top.until < here.until {
                    right -= 1;
                    self.ledges[right] = Ledge { from: top.until, ..here };
                }
                if top.from > here.from {
                    right -= 1;
                    (self.ledges[right], here.until) = (top, top.from);
                } else {
                    here = top;
                }
            } else {
                here.height = self.ledges[left].height.min(self.ledges[right].height);
            }
            if self.ledges[left].height == here.height {
                (here.from, left) = (self.ledges[left].from, left - 1);
            } else if self.ledges[left].height < here.height {
                right -= 1;
                (self.ledges[right], here, left) = (here, self.ledges[left], left - 1);
            }
        }
        Some(height)
    }

    /// The most urgent waiting item that fits inside a valley, and the number of words that were searched.
    #[inline]
    fn search(&self, urgencies: &[[u64; 64]], valley: Ledge) -> (Option<usize>, usize) {
        let (first, last) = (valley.from as usize / 64, (valley.until as usize - 1) / 64);
        let (mut word, mut stop, mut inside, mut best) = (first, last, !0 << (valley.from % 64), (0, 0));
        while word <= stop {
            inside &= if word == last { !0 >> (valley.until.wrapping_neg() % 64) } else { !0 };
            let untils = &self.untils[word];
            let urgency = most_urgent(&urgencies[word], self.waiting[word] & inside, |at| untils[at] <= valley.until);
            // Of two equals in different words, the earlier stays.
            if urgency > best.0 {
                (best, stop) = ((urgency | 63, word * 64 + owner(urgency)), stop.min(word + REACH));
            }
            (word, inside) = (word + 1, !0);
        }
        ((best.0 != 0).then_some(best.1), word - first)
    }
}
