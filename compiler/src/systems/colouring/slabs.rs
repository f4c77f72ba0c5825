//! Sets slots aside for the small sizes that are alive all through a long plan. An item that finds a slot of its size
//! free costs a few operations on bits, and cuts up no hole. O(items).

use super::pool::{Pool, Size};
use crate::declare::rows::NONE;
use crate::systems::lists::filled;
use bumpalo::Bump;

/// A bit for each slot.
type Slots = u128;

/// Places what it can from offset 0 up. Gives the rows that are left, and the offset at which the slots end, if
/// there are any.
#[inline(never)]
pub(super) fn pack<'b>(
    pool: &Pool,
    (sizes, ranks): (&[Size], &[u32]),
    offsets: &mut [u64],
    scratch: &'b Bump,
) -> Option<(&'b [u32], u64)> {
    let (items, lived) = (pool.items, filled(scratch, sizes.len(), 0));
    // The items that are born at each time, as linked lists.
    let (born, links) = (filled(scratch, pool.length, NONE), filled(scratch, items.len(), NONE));
    for ((row, item), link) in (0..).zip(items).zip(&mut *links) {
        lived[ranks[item.physical as usize] as usize] += (item.life.last - item.life.first) as usize + 1;
        *link = std::mem::replace(&mut born[item.life.first as usize], row);
    }
    // An item that finds no slot reads the last of `starts`, and is placed again later.
    let (of_size, starts) = (filled::<Slots>(scratch, sizes.len(), 0), filled(scratch, Slots::BITS as usize + 1, 0));
    let (mut count, mut end) = (0, 0);
    for (rank, &size) in sizes.iter().enumerate().rev() {
        // A slot that is empty at the peak is wasted, so the smaller a size, the more it gets for each that is alive.
        let halves = match sizes[0].bytes / size.bytes.max(1) {
            ..7 => 0,
            7..28 => 2,
            _ => 3,
        };
        for _ in 0..(lived[rank] * halves / 2 / pool.length).min(Slots::BITS as usize - count) {
            starts[count] = pool.fit(size, end);
            (of_size[rank], end, count) = (of_size[rank] | 1 << count, starts[count] + size.bytes, count + 1);
        }
    }
    if count == 0 {
        return None;
    }
    let rest = filled(scratch, items.len(), 0);
    let of_physical = scratch.alloc_slice_fill_iter(ranks.iter().map(|&rank| of_size[rank as usize]));
    let (freed, mut free, mut left) = (filled::<Slots>(scratch, pool.length, 0), Slots::MAX, 0);
    for (time, mut row) in born.iter().copied().enumerate() {
        while let Some(item) = items.get(row as usize) {
            let open = free & of_physical[item.physical as usize];
            let slot = open & open.wrapping_neg();
            free ^= slot;
            freed[item.life.last as usize] |= slot;
            (offsets[row as usize], rest[left]) = (starts[open.trailing_zeros() as usize], row);
            (left, row) = (left + usize::from(open == 0), links[row as usize]);
        }
        free |= freed[time];
    }
    Some((&rest[..left], end))
}
