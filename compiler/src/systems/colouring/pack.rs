//! Chooses the packers for a pool. Each runs only while the heap is well above its lower bound.

use super::pool::{Packing, Pool, highest};
use super::skyline::{self, Part, VERY_FEW};
use super::{FEW, first_fit, search, slabs, sweep};
use crate::systems::lists::filled;
use crate::{Effort, Goal, Options};
use bumpalo::Bump;

/// Offsets for a pool that needs at least `floor` bytes.
pub(super) fn pack<'b>(pool: &Pool, floor: u64, options: &Options, scratch: &'b Bump) -> &'b mut [u64] {
    let count = pool.items.len();
    let offsets = filled(scratch, count, 0);
    if !options.alias {
        let mut end = 0;
        for (item, offset) in offsets.iter_mut().enumerate() {
            *offset = pool.fit(pool.size(item), end);
            end = *offset + pool.size(item).bytes;
        }
        return offsets;
    }
    // The larger the pool, the more a further try costs beside the rest of the compile.
    let thorough = options.effort == Effort::Thorough;
    let (spare_thousandths, tries) = match count {
        _ if thorough => (if options.goal == Goal::Memory { 0 } else { 4 }, 8),
        ..=128 => (5, 4),
        129..=FEW => (45, 4),
        _ => (115, 6),
    };
    let mut best = Packing { offsets, height: u64::MAX, enough: floor + floor / 1000 * spare_thousandths };
    let all = || Part { rows: scratch.alloc_slice_fill_iter(0..count as u32), base: 0, live: pool.live };
    if count > VERY_FEW {
        let ranks = pool.ranks(scratch);
        let above_slabs = if count > FEW { slabs::pack(pool, ranks, best.offsets, scratch) } else { None };
        let (rows, base) = above_slabs.unwrap_or_else(|| (all().rows, 0));
        best.height = sweep::pack(pool, rows, base, ranks.1, best.offsets, scratch);
        // Where the slabs took most items and left room, it is cheaper to pack only the others again.
        if !best.is_enough() && rows.len() < count / 2 {
            let live = pool.live_of(rows.iter().map(|&row| row as usize), scratch);
            if base + highest(live) < best.enough {
                skyline::lower(pool, Part { rows, base, live }, 1, &mut best, scratch);
            }
        }
    }
    if best.is_enough() {
        return best.offsets;
    }
    // Only the skyline of very few items knows which of them meet across queues.
    let cautious = count > VERY_FEW && !pool.bounds.is_empty();
    let finished = skyline::lower(pool, all(), if cautious { 1 } else { tries }, &mut best, scratch).is_some();
    let by_size_too = thorough || cautious || !finished;
    if !best.is_enough() && (by_size_too || count > FEW) {
        let mut packer = first_fit::Packer::new(pool, best.offsets, best.height, scratch);
        if finished {
            packer.turn_over(scratch);
        }
        if by_size_too {
            packer.try_orders(if thorough { tries } else { 2 }, best.enough, scratch);
        }
        if thorough {
            search::squeeze(pool, &mut packer, best.enough, scratch);
        }
    }
    best.offsets
}
