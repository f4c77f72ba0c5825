//! Keeps placements from an earlier plan, so that a small edit remakes few images.
//!
//! An image is made for one description at one offset, so any instance may take over a like one's place.

use super::first_fit::Packer;
use super::pool::Pool;
use crate::systems::lists::{Buckets, List};
use crate::{Instance, Memory, Physical, Plan};
use bumpalo::Bump;
use std::cmp::Reverse;

/// The places of like instances that one item tries, to each side of its own in the order of declaration.
const REACH: usize = 8;

/// Replaces `offsets` with ones that keep as much of `earlier` as they can, unless these need over 6% more room.
pub(super) fn keep(pool: &Pool, offsets: &mut [u64], memory_type: u32, plan: &Plan, earlier: &Plan, scratch: &Bump) {
    let Some(heap) = earlier.heaps.iter().position(|heap| heap.memory_type == memory_type && !heap.dedicated) else {
        return;
    };
    let places = places_by_physical(plan, earlier, heap, scratch);
    let height = pool.height(offsets);
    let allowed = height + height / 16;
    // Where all sizes are whole units, packing afresh gives offsets that are, whatever less the device asks for.
    let unit = Some(plan.device.alignment).filter(|unit| pool.sizes.iter().all(|size| size.bytes % unit == 0));
    let is_whole = |offset: u64| unit.is_none_or(|unit| (offset % pool.heap_bytes).is_multiple_of(unit));
    let mut packer = Packer::new(pool, offsets, allowed + 1, scratch);
    let (mut near, mut rest) = (List::with_capacity_in(2 * REACH, scratch), List::new_in(scratch));
    for &row in largest_first(pool, scratch) {
        let new = &plan.instances[pool.items[row as usize].instance as usize];
        let like = places[new.physical as usize];
        let at = like.partition_point(|place| place.resource < new.resource.0);
        let bytes = pool.size(row as usize).bytes;
        let mut takes =
            |offset: u64| offset.saturating_add(bytes) <= allowed && is_whole(offset) && packer.try_at(row, offset);
        let same = like.get(at).filter(|place| place.distance(new) == 0);
        if same.is_some_and(|place| takes(place.offset)) {
            continue;
        }
        near.clear();
        near.extend(
            like[at.saturating_sub(REACH)..like.len().min(at + REACH)]
                .iter()
                .map(|place| (place.distance(new), place.offset)),
        );
        let mut nearest =
            std::iter::from_fn(|| (0..near.len()).min_by_key(|&at| near[at]).map(|at| near.swap_remove(at).1));
        if !nearest.any(takes) {
            rest.push(row);
        }
    }
    packer.finish(&rest);
}

/// Where and when an instance of the earlier plan lay.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    resource: u32,
    first: u32,
    last: u32,
    offset: u64,
}

impl Place {
    #[inline]
    fn distance(&self, new: &Instance) -> u32 {
        let in_time = self.first.abs_diff(new.first.0).saturating_add(self.last.abs_diff(new.last.0));
        self.resource.abs_diff(new.resource.0).saturating_add(in_time)
    }
}

/// For each of the plan's physicals, the places that its like had in `heap`, in the order of declaration.
fn places_by_physical<'b>(plan: &Plan, earlier: &Plan, heap: usize, scratch: &'b Bump) -> &'b [&'b [Place]] {
    // The hash only pairs equal descriptions. A collision would offer a place, which is checked like any other.
    let kind = |physical: &Physical| ahash::RandomState::with_seeds(0, 0, 0, 0).hash_one(physical);
    let kinds =
        scratch.alloc_slice_fill_iter(earlier.physicals.iter().map(kind).enumerate().map(|(row, kind)| (kind, row)));
    kinds.sort_unstable();
    let in_heap = (0..).zip(&earlier.instances).filter(|(_, old)| {
        matches!(old.memory, Memory::Placed { heap: its, .. } if its as usize == heap)
            && (old.physical as usize) < kinds.len()
    });
    let rows = Buckets::new(kinds.len(), in_heap.map(|(row, old)| (old.physical, row)), scratch);
    scratch.alloc_slice_fill_iter(plan.physicals.iter().map(|physical| {
        let found = kinds.binary_search_by_key(&kind(physical), |&(kind, _)| kind);
        let places =
            scratch.alloc_slice_fill_iter(found.map_or(&[][..], |at| rows.of(kinds[at].1)).iter().map(|&row| {
                let old = &earlier.instances[row as usize];
                let offset = if let Memory::Placed { offset, .. } = old.memory { offset } else { 0 };
                Place { resource: old.resource.0, first: old.first.0, last: old.last.0, offset }
            }));
        places.sort_unstable();
        &*places
    }))
}

/// The rows of the pool's items. Those of one size keep their order.
fn largest_first<'b>(pool: &Pool, scratch: &'b Bump) -> &'b [u32] {
    let mut sizes = List::from_iter_in(pool.sizes.iter().copied().map(Reverse), scratch);
    sizes.sort_unstable();
    let ranks = scratch.alloc_slice_fill_iter(
        pool.sizes.iter().map(|&size| sizes.partition_point(|&other| other < Reverse(size)) as u32),
    );
    let ranked = pool.items.iter().enumerate().map(|(row, item)| (ranks[item.physical as usize], row as u32));
    Buckets::new(sizes.len(), ranked, scratch).items
}
