//! Packs items in a given order, each at the lowest offset clear of those that it meets.
//!
//! Time is cut into blocks about one life long, so an item is compared only with its neighbours in time.

use super::pool::Pool;
use crate::systems::schedule::{Life, live_bytes};
use crate::systems::tables::{List, filled};
use bumpalo::Bump;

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
    mean_life: u32,
    /// Where each block's rows of `placed` begin.
    firsts: &'b [u32],
    /// Each block's placed items by offset,  and how many there are.
    placed: &'b mut [Placed],
    counts: &'b mut [u32],
}

fn blocks_of(life: Life, shift: u32) -> std::ops::Range<u32> {
    life.first >> shift..(life.last >> shift) + 1
}

impl<'a, 'b> Packer<'a, 'b> {
    pub fn new(pool: &'a Pool, best: &'a mut [u64], height: u64, scratch: &'b Bump) -> Self {
        let items = pool.items;
        let mean_life =
            items.iter().map(|item| (item.life.last - item.life.first) as usize + 1).sum::<usize>() / items.len();
        let block_shift = if items.len() <= 64 || !pool.bounds.is_empty() { 31 } else { mean_life.ilog2() + 1 };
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
        Self { pool, best, height, offsets, block_shift, mean_life: mean_life as u32, firsts, placed, counts }
    }

    /// Packs again only what lives near the times at which the best packing is above `enough`, largest first.
    pub fn repair(&mut self, enough: u64, scratch: &Bump) {
        let (items, length) = (self.pool.items, self.pool.length);
        // Tells whether a life meets any of `lives`.
        let any_of = |lives: &mut dyn Iterator<Item = Life>| {
            let (marked, mut so_far) = (live_bytes(length, lives.map(|life| (life, 1)), scratch), 0);
            let before = scratch.alloc_slice_fill_with(length + 1, |time| {
                so_far += u32::from(time > 0 && marked[time - 1] != 0);
                so_far
            });
            move |life: Life| before[life.last as usize + 1] != before[life.first as usize]
        };
        let (mut loose, mut fixed) = (List::new_in(scratch), List::new_in(scratch));
        for margin in [1, 2, 4].map(|lives| lives * self.mean_life) {
            if self.height <= enough {
                break;
            }
            let high = (0..items.len())
                .filter(|&row| self.best[row] + self.pool.size(row).bytes > enough)
                .map(|row| items[row].life);
            let around = |Life { first, .. }| Life {
                first: first.saturating_sub(margin),
                last: first.saturating_add(margin / 2).min(length as u32 - 1),
            };
            let is_loose = any_of(&mut high.map(around));
            loose.clear();
            loose.extend((0..items.len() as u32).filter(|&row| is_loose(items[row as usize].life)));
            let is_near = any_of(&mut loose.iter().map(|&row| items[row as usize].life));
            fixed.clear();
            fixed.extend(
                (0..items.len() as u32)
                    .filter(|&row| is_near(items[row as usize].life) && !is_loose(items[row as usize].life)),
            );
            loose.sort_unstable_by_key(|&row| (items[row as usize].size, items[row as usize].life.first, row));
            self.pack(&fixed, &loose);
        }
    }

    /// Packs the largest first, and then again with those that came out too high moved to the front.
    pub fn try_orders(&mut self, tries: usize, enough: u64, scratch: &Bump) {
        let items = self.pool.items;
        let (order, moved) = (scratch.alloc_slice_fill_iter(0..items.len() as u32), filled(scratch, items.len(), 0u8));
        for _ in 0..tries {
            order.sort_unstable_by_key(|&row| {
                (!moved[row as usize], items[row as usize].size, items[row as usize].life.first, row)
            });
            if self.height <= enough || !self.pack(&[], order) {
                return;
            }
            for (row, moved) in moved.iter_mut().enumerate() {
                *moved += u8::from(self.offsets[row] + self.pool.size(row).bytes > enough);
            }
        }
    }

    /// Packs `order` around `fixed`, which stay where they are, as do the items that meet none of `order`. Keeps the
    /// packing unless it is higher than the best, and tells whether it came to an end.
    pub fn pack(&mut self, fixed: &[u32], order: &[u32]) -> bool {
        self.counts.fill(0);
        self.offsets.copy_from_slice(self.best);
        fixed.iter().for_each(|&item| self.place(item, self.best[item as usize]));
        let mut steps = 0;
        for &item in order {
            let (size, blocks) =
                (self.pool.size(item as usize), blocks_of(self.pool.items[item as usize].life, self.block_shift));
            let (mut start, mut clear) = (0, 0);
            for block in blocks.clone().cycle() {
                let (before, first) = (start, self.firsts[block as usize] as usize);
                for other in &self.placed[first..first + self.counts[block as usize] as usize] {
                    steps += 1;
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
            if steps > MOST_STEPS * order.len() {
                return false;
            }
            self.place(item, start);
        }
        let height =
            self.offsets.iter().enumerate().map(|(row, offset)| offset + self.pool.size(row).bytes).max().unwrap_or(0);
        if height <= self.height {
            self.height = height;
            self.best.copy_from_slice(self.offsets);
        }
        true
    }

    fn place(&mut self, item: u32, start: u64) {
        self.offsets[item as usize] = start;
        for block in blocks_of(self.pool.items[item as usize].life, self.block_shift) {
            let (first, count) = (self.firsts[block as usize] as usize, self.counts[block as usize] as usize);
            self.counts[block as usize] += 1;
            let placed = &mut self.placed[first..=first + count];
            let at = placed[..count].partition_point(|other| other.start <= start);
            placed.copy_within(at..count, at + 1);
            placed[at] = Placed { start, end: start + self.pool.size(item as usize).bytes, item };
        }
    }
}
