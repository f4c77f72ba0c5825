//! Brings the few items that stand too high down under a ceiling, by ejecting smaller ones that then find gaps.

use super::pool::Pool;
use crate::systems::tables::{Buckets, List, filled};
use bumpalo::Bump;

/// The neighbours that may be looked at for each item of the pool.
const STEPS_FOR_EACH: usize = 48;
/// The offset of an item that has no place.
const NOWHERE: u64 = u64::MAX;

/// Lowers `offsets` if it can, and gives the new height.
pub(super) fn lower(pool: &Pool, offsets: &mut [u64], height: u64, ceiling: u64, scratch: &Bump) -> u64 {
    let (items, shift) = (pool.items, pool.block_shift());
    let in_blocks = (0..).zip(items).flat_map(|(row, item)| item.life.blocks(shift).map(move |block| (block, row)));
    let blocks = Buckets::new((pool.length >> shift) + 1, in_blocks, scratch);
    let (trial, seen_by) = (scratch.alloc_slice_copy(offsets), filled(scratch, items.len(), 0));
    let mut homeless =
        List::from_iter_in((0..items.len()).filter(|&row| trial[row] + pool.size(row).bytes > ceiling), scratch);
    homeless.iter().for_each(|&row| trial[row] = NOWHERE);
    homeless.sort_unstable_by_key(|&row| (std::cmp::Reverse(items[row].size), row));
    let (mut around, mut steps, mut top) = (List::<(u64, u64, usize)>::new_in(scratch), 0, ceiling);
    while let Some(row) = homeless.pop() {
        let (life, size) = (items[row].life, pool.size(row));
        steps += 1;
        let mark = steps;
        around.clear();
        for other in life.blocks(shift).flat_map(|block| blocks.of(block as usize)).map(|&other| other as usize) {
            steps += 1;
            if items[other].life.meets(life)
                && trial[other] != NOWHERE
                && std::mem::replace(&mut seen_by[other], mark) != mark
            {
                around.push((trial[other], trial[other] + pool.size(other).bytes, other));
            }
        }
        around.sort_unstable();
        // An ejected item is smaller than the one that takes its place, so the chain ends.
        let (mut best, mut clear, mut first) = ((u64::MAX, 0), 0, 0);
        for edge in std::iter::once(0).chain(around.iter().map(|&(_, end, _)| end)) {
            if edge < clear || best.0 == 0 || steps > STEPS_FOR_EACH * items.len() {
                continue;
            }
            clear = edge + 1;
            let start = pool.fit(size, edge);
            first += around[first..].iter().take_while(|other| other.1 <= start).count();
            let within =
                around[first..].iter().take_while(|other| other.0 < start + size.bytes).inspect(|_| steps += 1);
            let ejected = within.filter(|other| other.1 > start).map(|&(start, end, _)| end - start);
            let mut ejected = ejected.map(|bytes| (bytes < size.bytes).then_some(bytes));
            let cost = ejected.try_fold(0, |sum, bytes| Some(sum + bytes?));
            if let Some(cost) = cost.filter(|_| start + size.bytes <= top) {
                best = best.min((cost, start));
            }
        }
        if steps > STEPS_FOR_EACH * items.len() {
            return height;
        }
        let start = if best.0 == u64::MAX {
            pool.fit(size, around.iter().map(|other| other.1).max().unwrap_or(0))
        } else {
            best.1
        };
        (trial[row], top) = (start, top.max(start + size.bytes));
        for &(.., other) in around.iter().filter(|other| other.0 < start + size.bytes && other.1 > start) {
            trial[other] = NOWHERE;
            homeless.push(other);
        }
    }
    if top >= height {
        return height;
    }
    offsets.copy_from_slice(trial);
    top
}
