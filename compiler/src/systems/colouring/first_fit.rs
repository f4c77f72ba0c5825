//! Packs items in a given order, each at the lowest offset clear of those that it meets. O(items²) for each order.

use super::Pool;
use crate::systems::tables::{List, filled};
use bumpalo::Bump;

struct Packer<'a, 'b> {
    pool: &'a Pool<'a>,
    /// The start, end and row of each placed item, by start.
    placed: List<'b, (u64, u64, u32)>,
    offsets: &'b mut [u64],
}

impl Packer<'_, '_> {
    /// Gives the height.
    fn pack(&mut self, order: &[u32]) -> u64 {
        self.placed.clear();
        let mut height = 0;
        for &row in order {
            let item = &self.pool.items[row as usize];
            let mut offset = 0;
            for &(start, end, other) in &self.placed {
                if start >= offset + item.bytes {
                    break;
                }
                if (end > offset) & self.pool.meet(row as usize, other as usize) {
                    offset = self.pool.fit(item, end);
                }
            }
            let at = self.placed.partition_point(|&(start, ..)| start <= offset);
            self.placed.insert(at, (offset, offset + item.bytes, row));
            self.offsets[row as usize] = offset;
            height = height.max(offset + item.bytes);
        }
        height
    }
}

/// Replaces `offsets`, of this `height`, with lower ones if it finds any. `floor` is a lower bound.
pub(super) fn improve(pool: &Pool, offsets: &mut [u64], mut height: u64, floor: u64, _thorough: bool, scratch: &Bump) {
    let items = pool.items;
    let mut packer =
        Packer { pool, placed: List::with_capacity_in(items.len(), scratch), offsets: filled(scratch, items.len(), 0) };
    let order = scratch.alloc_slice_fill_iter(0..items.len() as u32);
    order.sort_unstable_by_key(|&row| (!items[row as usize].bytes, items[row as usize].life.first, row));
    for _ in 0..6 {
        if height <= floor + floor / 200 {
            break;
        }
        let reached = packer.pack(order);
        if reached < height {
            height = reached;
            offsets.copy_from_slice(packer.offsets);
        }
        let top = order
            .iter()
            .position(|&row| packer.offsets[row as usize] + items[row as usize].bytes == reached)
            .unwrap_or(0);
        order[..=top].rotate_right(1);
    }
}
