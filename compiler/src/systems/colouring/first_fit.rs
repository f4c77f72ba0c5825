//! Packs items in a given order, each at the lowest offset clear of those that it meets.
//!
//! Time is cut into blocks about one life long, so an item is compared only with its neighbours in time.

use super::pool::Pool;
use crate::systems::schedule::Life;
use crate::systems::tables::{Buckets, filled};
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
    blocks: Buckets<'b>,
    /// Each block's placed items by offset, in its span of `blocks`, and how many there are.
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
        let in_blocks = items.iter().flat_map(|item| blocks_of(item.life, block_shift)).zip(std::iter::repeat(0));
        let blocks = Buckets::new((pool.length >> block_shift) + 1, in_blocks, scratch);
        let (placed, counts) = (
            filled(scratch, blocks.items.len(), Placed { start: 0, end: 0, item: 0 }),
            filled(scratch, blocks.keys(), 0),
        );
        Self { pool, best, height, offsets: filled(scratch, items.len(), 0), block_shift, blocks, placed, counts }
    }

    /// Packs the largest first, and then again with those that came out too high moved to the front.
    pub fn try_orders(&mut self, tries: usize, enough: u64, scratch: &Bump) {
        let items = self.pool.items;
        let (order, moved) = (scratch.alloc_slice_fill_iter(0..items.len() as u32), filled(scratch, items.len(), 0u8));
        for _ in 0..tries {
            order.sort_unstable_by_key(|&row| {
                (!moved[row as usize], items[row as usize].size, items[row as usize].life.first, row)
            });
            if !self.pack(order) || self.height <= enough {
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
        let (mut height, mut steps) = (0, 0);
        for &item in order {
            let (size, blocks) =
                (self.pool.size(item as usize), blocks_of(self.pool.items[item as usize].life, self.block_shift));
            let (mut start, mut clear) = (0, 0);
            for block in blocks.clone().cycle() {
                let (before, first) = (start, self.blocks.span(block as usize).start as usize);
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
            for block in blocks {
                self.counts[block as usize] += 1;
                let first = self.blocks.span(block as usize).start as usize;
                let placed = &mut self.placed[first..first + self.counts[block as usize] as usize];
                let last = placed.len() - 1;
                let at = placed[..last].partition_point(|other| other.start <= start);
                placed.copy_within(at..last, at + 1);
                placed[at] = Placed { start, end: start + size.bytes, item };
            }
            self.offsets[item as usize] = start;
            height = height.max(start + size.bytes);
        }
        if height < self.height {
            self.height = height;
            self.best.copy_from_slice(self.offsets);
        }
        true
    }
}
