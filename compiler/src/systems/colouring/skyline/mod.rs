//! Packs from the bottom up: the lowest room that is left takes the most urgent item that fits there.
//!
//! An item is the more urgent the more is alive at some point of its life, so what meets at a peak is stacked without a
//! gap. Among equals, the large and long-lived go first. Those that come out too high are more urgent in the next try.

mod masks;
mod valleys;

pub(super) use masks::MOST_ITEMS as VERY_FEW;

use super::pool::{Packing, Pool, highest};
use crate::systems::lists::filled;
use bumpalo::Bump;

/// What an item gains by coming out too high. It counts as if about a fifth more were alive.
const GAIN: u64 = 1 << 53;

/// Some of a pool's items, to be placed above the others.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub rows: &'a [u32],
    pub base: u64,
    /// Their bytes that are alive at each point.
    pub live: &'a [u64],
}

/// Keeps each lower packing, until one is low enough. Gives nothing if too much is alive at once to finish.
/// The part of a pool of very few items must be all of it, in order.
pub(super) fn lower(pool: &Pool, part: Part, tries: usize, best: &mut Packing, scratch: &Bump) -> Option<()> {
    if pool.items.len() <= VERY_FEW {
        let meets = masks::meetings(pool, scratch);
        try_often(pool, part, tries, best, scratch, |urgencies, offsets| {
            Some(masks::pack(pool, meets, urgencies, offsets))
        })
    } else {
        let mut valleys = valleys::Valleys::new(pool, part, scratch)?;
        let part = Part { rows: valleys.rows, ..part };
        try_often(pool, part, tries, best, scratch, |urgencies, offsets| valleys.pack(urgencies, offsets))
    }
}

/// `pack` gets an urgency and fills an offset for each of the part's rows, and gives the height.
fn try_often(
    pool: &Pool,
    Part { rows, live, .. }: Part,
    tries: usize,
    best: &mut Packing,
    scratch: &Bump,
    mut pack: impl FnMut(&[[u64; 64]], &mut [u64]) -> Option<u64>,
) -> Option<()> {
    let (urgencies, offsets) = (filled(scratch, rows.len().div_ceil(64), [0; 64]), filled(scratch, rows.len(), 0));
    for ((at, &row), urgency) in (0..).zip(rows).zip(urgencies.as_flattened_mut()) {
        let life = pool.items[row as usize].life;
        let points = &live[life.first as usize..life.last as usize + 1];
        let [most, bytes, length] =
            [highest(points), pool.size(row as usize).bytes, points.len() as u64].map(|it| it as i64 as f32);
        // Positive floats order as their bits do. The lowest bits name the item within its word.
        *urgency = u64::from(most.to_bits()) << 32 | u64::from((bytes * length * length).to_bits() & !63) | !at & 63;
    }
    for _ in 0..tries {
        let height = pack(urgencies, offsets)?;
        if height < best.height {
            best.height = height;
            rows.iter().zip(&*offsets).for_each(|(&row, &offset)| best.offsets[row as usize] = offset);
        }
        if best.is_enough() {
            break;
        }
        for ((&row, &offset), urgency) in rows.iter().zip(&*offsets).zip(urgencies.as_flattened_mut()) {
            *urgency += if offset + pool.size(row as usize).bytes > best.enough { GAIN } else { 0 };
        }
    }
    Some(())
}

/// The greatest urgency of the items in a word that have a bit in `bits` and pass a test, or else 0.
#[inline]
fn most_urgent(urgencies: &[u64; 64], mut bits: u64, test: impl Fn(usize) -> bool) -> u64 {
    let mut most = 0;
    while bits != 0 {
        let at = bits.trailing_zeros() as usize;
        (most, bits) = (most.max(std::hint::select_unpredictable(test(at), urgencies[at], 0)), bits & (bits - 1));
    }
    most
}

/// The place in its word of the item that has an urgency.
#[inline]
fn owner(urgency: u64) -> usize {
    !urgency as usize % 64
}
