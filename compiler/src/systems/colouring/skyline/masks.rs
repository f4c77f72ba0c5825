//! The skyline of a pool so small that a word has a bit for each item. A level rises from 0, and the items that it cuts
//! keep out those that they meet.

use super::{most_urgent, owner};
use crate::systems::colouring::pool::Pool;
use crate::systems::lists::filled;
use bumpalo::Bump;

pub(crate) const MOST_ITEMS: usize = u64::BITS as usize;

/// For each item, a bit for each that it meets.
pub(super) fn meetings<'b>(pool: &Pool, scratch: &'b Bump) -> &'b [u64] {
    let count = pool.items.len();
    if !pool.bounds.is_empty() {
        return scratch.alloc_slice_fill_with(count, |a| (0..count).map(|b| u64::from(pool.meet(a, b)) << b).sum());
    }
    // At each point, the items that are born by then, and those that are dead before it.
    let points = filled(scratch, pool.length + 1, [0u64; 2]);
    for (row, item) in pool.items.iter().enumerate() {
        points[item.life.first as usize][0] |= 1 << row;
        points[item.life.last as usize + 1][1] |= 1 << row;
    }
    points.iter_mut().fold([0; 2], |[born, dead], point| {
        *point = [point[0] | born, point[1] | dead];
        *point
    });
    let meets = pool.items.iter().map(|item| points[item.life.last as usize][0] & !points[item.life.first as usize][1]);
    scratch.alloc_slice_fill_iter(meets)
}

/// Fills `offsets`, and gives the height.
#[inline(never)]
pub(super) fn pack(pool: &Pool, meets: &[u64], urgencies: &[[u64; 64]], offsets: &mut [u64]) -> u64 {
    // The items that the level cuts, the highest first: its top, and what it and all higher ones keep out.
    let (mut cut, mut count) = ([(u64::MAX, 0u64); MOST_ITEMS + 1], 0);
    let (mut waiting, mut level) = (u64::MAX >> (MOST_ITEMS - meets.len()), 0);
    while waiting != 0 {
        while cut[count].0 == level || waiting & !cut[count].1 == 0 {
            (level, count) = (cut[count].0, count - 1);
        }
        let row = owner(most_urgent(&urgencies[0], waiting & !cut[count].1, |_| true));
        let (size, meets, mut at) = (pool.size(row), meets[row], count);
        (offsets[row], waiting, count) = (pool.fit(size, level), waiting ^ 1 << row, count + 1);
        let top = offsets[row] + size.bytes;
        while cut[at].0 < top {
            (cut[at + 1], at) = ((cut[at].0, cut[at].1 | meets), at - 1);
        }
        cut[at + 1] = (top, cut[at].1 | meets);
    }
    cut[1].0
}
