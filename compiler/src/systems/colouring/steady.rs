//! Keeps placements from an earlier plan, so that a small edit remakes few images.
//!
//! An image is made for one description at one offset, so any instance may take over a like one's place.

use super::first_fit::Packer;
use super::pool::Pool;
use crate::systems::tables::List;
use crate::{Memory, Physical, Plan};
use bumpalo::Bump;

/// The places of like instances that one item tries, to each side of its own in the order of declaration.
const REACH: usize = 8;

/// Replaces `offsets` with ones that keep as much of `earlier` as they can, unless these need over 6% more room.
pub(super) fn keep(pool: &Pool, offsets: &mut [u64], memory_type: u32, plan: &Plan, earlier: &Plan, scratch: &Bump) {
    let Some(heap) = earlier.heaps.iter().position(|heap| heap.memory_type == memory_type && !heap.dedicated) else {
        return;
    };
    // The hash only pairs equal descriptions. A collision would offer a place, which is checked like any other.
    let kind = |physical: &Physical| ahash::RandomState::with_seeds(0, 0, 0, 0).hash_one(physical);
    let [old_kinds, new_kinds] =
        [earlier, plan].map(|plan| &*scratch.alloc_slice_fill_iter(plan.physicals.iter().map(kind)));
    let places = earlier.instances.iter().filter_map(|instance| match instance.memory {
        Memory::Placed { heap: its, offset, .. } if its as usize == heap => Some((
            *old_kinds.get(instance.physical as usize)?,
            instance.resource.0,
            instance.first.0,
            instance.last.0,
            offset,
        )),
        _ => None,
    });
    let mut places = List::from_iter_in(places, scratch);
    places.sort_unstable();

    let order = scratch.alloc_slice_fill_iter(0..pool.items.len() as u32);
    order.sort_unstable_by_key(|&row| (std::cmp::Reverse(pool.size(row as usize)), row));
    let height = pool.height(offsets);
    let allowed = height + height / 16;
    let mut near = List::new_in(scratch);
    let mut packer = Packer::new(pool, offsets, allowed + 1, scratch);
    let mut rest = List::new_in(scratch);
    for &row in &*order {
        let new = &plan.instances[pool.items[row as usize].instance as usize];
        let own = (new_kinds[new.physical as usize], new.resource.0);
        let at = places.partition_point(|place| (place.0, place.1) < own);
        let like =
            places[at.saturating_sub(REACH)..places.len().min(at + REACH)].iter().filter(|place| place.0 == own.0);
        near.clear();
        near.extend(like.map(|&(_, resource, first, last, offset)| {
            (
                resource
                    .abs_diff(own.1)
                    .saturating_add(first.abs_diff(new.first.0))
                    .saturating_add(last.abs_diff(new.last.0)),
                offset,
            )
        }));
        near.sort_unstable();
        let bytes = pool.size(row as usize).bytes;
        if !near.iter().any(|&(_, offset)| offset.saturating_add(bytes) <= allowed && packer.try_at(row, offset)) {
            rest.push(row);
        }
    }
    packer.finish(&rest);
}
