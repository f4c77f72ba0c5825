//! Packs items in a given order, each at the lowest offset clear of those that it meets.
//!
//! Time is cut into blocks about one life long, so an item is compared only with its neighbours in time.

use super::pool::Pool;
use crate::systems::lists::filled;
use crate::systems::schedule::{Life, live_bytes};
use bumpalo::Bump;
use std::cmp::Reverse;

/// An order is given up after this many comparisons for each item.
const MOST_STEPS: usize = 4096;

#[derive(Clone, Copy)]
struct Placed {
    start: u64,
    end: u64,
    item: u32,
}

pub(super) struct Packer<'a, 'b> {
    pool: &'a Pool<'a>,
    /// The lowest packing so far, and its height.
    pub best: &'a mut [u64],
    pub height: u64,
    offsets: &'b mut [u64],
    /// A block is 2 to this power long.
    block_shift: u32,
    /// Where each block's rows of `placed` begin.
    firsts: &'b [u32],
    /// Each block's placed items by offset, and how many there are.
    placed: &'b mut [Placed],
    counts: &'b mut [u32],
    steps: usize,
}

impl<'a, 'b> Packer<'a, 'b> {
    pub fn new(pool: &'a Pool, best: &'a mut [u64], height: u64, scratch: &'b Bump) -> Self {
        let items = pool.items;
        let block_shift = pool.block_shift();
        let (blocks, mut total) = ((pool.length >> block_shift) + 1, 0);
        let in_blocks = items
            .iter()
            .map(|item| (Life { first: item.life.first >> block_shift, last: item.life.last >> block_shift }, 1));
        let firsts = scratch.alloc_slice_fill_iter(live_bytes(blocks, in_blocks, scratch).iter().map(|&count| {
            total += count as u32;
            total - count as u32
        }));
        let (placed, counts) =
            (filled(scratch, total as usize, Placed { start: 0, end: 0, item: 0 }), filled(scratch, blocks, 0));
        let offsets = filled(scratch, items.len(), 0);
        Self { pool, best, height, offsets, block_shift, firsts, placed, counts, steps: 0 }
    }

    /// Packs the best packing again from its top down, which fills the gaps that it has.
    pub fn turn_over(&mut self, scratch: &Bump) {
        let order = scratch.alloc_slice_fill_iter(0..self.best.len() as u32);
        order.sort_unstable_by_key(|&row| (Reverse(self.best[row as usize] + self.pool.size(row as usize).bytes), row));
        self.pack(order);
    }

    /// Packs the largest first, and then again with those that came out too high moved to the front.
    pub fn try_orders(&mut self, tries: usize, enough: u64, scratch: &Bump) {
        let items = self.pool.items;
        let (order, moved) = (scratch.alloc_slice_fill_iter(0..items.len() as u32), filled(scratch, items.len(), 0u8));
        for _ in 0..tries {
            if self.height <= enough {
                return;
            }
            order.sort_unstable_by_key(|&row| {
                (Reverse((moved[row as usize], self.pool.size(row as usize))), items[row as usize].life.first, row)
            });
            if !self.pack(order) {
                return;
            }
            for (row, moved) in moved.iter_mut().enumerate() {
                *moved += u8::from(self.offsets[row] + self.pool.size(row).bytes > enough);
            }
        }
    }

    /// Keeps the packing if it is the lowest so far. Tells whether it came to an end.
    pub fn pack(&mut self, order: &[u32]) -> bool {
        self.counts.fill(0);
        self.finish(order)
    }

    /// As [`Self::pack`], around the items that are placed already.
    pub fn finish(&mut self, order: &[u32]) -> bool {
        self.steps = 0;
        for &item in order {
            let start = self.lowest(item, 0);
            if self.steps > MOST_STEPS * self.offsets.len() {
                return false;
            }
            self.place(item, start);
        }
        let height = self.pool.height(self.offsets);
        if height < self.height {
            self.height = height;
            self.best.copy_from_slice(self.offsets);
        }
        true
    }

    /// Places an item at `start` if it is clear there.
    pub fn try_at(&mut self, item: u32, start: u64) -> bool {
        let clear = self.steps <= MOST_STEPS * self.offsets.len() && self.lowest(item, start) == start;
        if clear {
            self.place(item, start);
        }
        clear
    }

    /// The first offset from `start` on at which an item is clear.
    #[inline]
    fn lowest(&mut self, item: u32, start: u64) -> u64 {
        let (size, blocks) =
            (self.pool.size(item as usize), self.pool.items[item as usize].life.blocks(self.block_shift));
        let (mut start, mut clear) = (self.pool.fit(size, start), 0);
        for block in blocks.clone().cycle() {
            let (before, first) = (start, self.firsts[block as usize] as usize);
            let placed = &self.placed[first..first + self.counts[block as usize] as usize];
            self.steps += placed.len();
            for other in placed {
                if other.start >= start + size.bytes {
                    break;
                }
                if other.end > start && self.pool.meet(item as usize, other.item as usize) {
                    start = self.pool.fit(size, other.end);
                }
            }
            clear = if start == before { clear + 1 } else { 1 };
            if clear == blocks.len() {
                break;
            }
        }
        start
    }

    fn place(&mut self, item: u32, start: u64) {
        self.offsets[item as usize] = start;
        for block in self.pool.items[item as usize].life.blocks(self.block_shift) {
            let (first, count) = (self.firsts[block as usize] as usize, self.counts[block as usize] as usize);
            self.counts[block as usize] += 1;
            let placed = &mut self.placed[first..=first + count];
            let at = placed[..count].partition_point(|other| other.start <= start);
            placed.copy_within(at..count, at + 1);
            placed[at] = Placed { start, end: start + self.pool.size(item as usize).bytes, item };
        }
    }
}
