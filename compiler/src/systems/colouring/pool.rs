//! The packing problem: items with sizes and lives, to be given offsets.

use crate::systems::clocks::Clock;
use crate::systems::lists::{List, filled};
use crate::systems::schedule::{Life, live_bytes};
use crate::{Plan, Requirements};
use bumpalo::Bump;

/// Something to place.
#[derive(Clone, Copy)]
pub(super) struct Item {
    /// On the line of time that its pool is packed along.
    pub life: Life,
    /// A row of the plan's physicals, and of the pool's sizes.
    pub physical: u32,
    pub instance: u32,
}

/// What the items of one physical take.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Size {
    pub bytes: u64,
    /// A power of two.
    pub alignment: u64,
}

/// When an item is dead and when it is born, on every queue: exact where an [`Item`]'s life is cautious.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub ends: Clock,
    pub known: Clock,
}

/// Items that may share memory, in one space of offsets that is cut into heaps.
#[derive(Clone, Copy)]
pub(super) struct Pool<'a> {
    pub items: &'a [Item],
    /// For each physical. Those of other pools take no bytes.
    pub sizes: &'a [Size],
    /// For each item. Empty if their lives are exact.
    pub bounds: &'a [Bounds],
    /// No item may straddle a multiple of this.
    pub heap_bytes: u64,
    /// One more than the last point of any life.
    pub length: usize,
    /// The bytes that are alive at each point.
    pub live: &'a [u64],
}

/// The lowest packing so far.
pub(super) struct Packing<'b> {
    pub offsets: &'b mut [u64],
    pub height: u64,
    /// The height at which no more is tried.
    pub enough: u64,
}

impl Packing<'_> {
    pub fn is_enough(&self) -> bool {
        self.height <= self.enough
    }
}

pub(super) fn highest(bytes: &[u64]) -> u64 {
    bytes.iter().fold(0, |most, &bytes| most.max(bytes))
}

impl<'a> Pool<'a> {
    /// A pool of other items, with the same sizes and heaps.
    pub fn of(self, items: &'a [Item], length: usize, scratch: &'a Bump) -> Self {
        let pool = Self { items, length, ..self };
        Self { live: pool.live_of(0..items.len(), scratch), ..pool }
    }

    #[inline]
    pub fn size(&self, item: usize) -> Size {
        self.sizes[self.items[item].physical as usize]
    }

    pub fn height(&self, offsets: &[u64]) -> u64 {
        offsets.iter().enumerate().map(|(row, offset)| offset + self.size(row).bytes).max().unwrap_or(0)
    }

    /// The bytes of some items that are alive at each point.
    pub fn live_of<'b>(&self, rows: impl Iterator<Item = usize>, scratch: &'b Bump) -> &'b mut [u64] {
        live_bytes(self.length, rows.map(|row| (self.items[row].life, self.size(row).bytes)), scratch)
    }

    /// The distinct sizes, the largest first, and each physical's row of them.
    pub fn ranks<'b>(&self, scratch: &'b Bump) -> (&'b [Size], &'b [u32]) {
        let order = scratch.alloc_slice_fill_with(self.sizes.len(), |physical| (self.sizes[physical], physical));
        order.sort_unstable_by_key(|&(size, _)| std::cmp::Reverse(size));
        let (mut distinct, ranks) = (List::with_capacity_in(order.len(), scratch), filled(scratch, order.len(), 0));
        for same in order.chunk_by(|a, b| a.0 == b.0) {
            same.iter().for_each(|&(_, physical)| ranks[physical] = distinct.len() as u32);
            distinct.push(same[0].0);
        }
        (distinct.into_bump_slice(), ranks)
    }

    /// The first offset from `start` on that suits a size.
    #[inline]
    pub fn fit(&self, Size { bytes, alignment }: Size, start: u64) -> u64 {
        let align = |offset: u64| (offset + alignment - 1) & !(alignment - 1);
        let aligned = align(start);
        if aligned + bytes <= self.heap_bytes {
            return aligned;
        }
        let base = start - start % self.heap_bytes;
        let inner = align(start - base);
        if inner + bytes <= self.heap_bytes { base + inner } else { base + self.heap_bytes }
    }

    /// Blocks of time that are 2 to this power long hold about one life. Where lives are not exact, there is one block.
    pub fn block_shift(&self) -> u32 {
        let total: usize = self.items.iter().map(|item| (item.life.last - item.life.first) as usize + 1).sum();
        if self.items.len() <= 64 || !self.bounds.is_empty() { 31 } else { (total / self.items.len()).ilog2() + 1 }
    }

    /// Whether two items can be alive at once.
    #[inline]
    pub fn meet(&self, a: usize, b: usize) -> bool {
        if self.bounds.is_empty() {
            return self.items[a].life.meets(self.items[b].life);
        }
        let before = |a: &Bounds, b: &Bounds| (0..3).all(|queue| a.ends[queue] <= b.known[queue]);
        !before(&self.bounds[a], &self.bounds[b]) && !before(&self.bounds[b], &self.bounds[a])
    }
}

/// The sizes that a memory type's physicals are packed with. Buffers beside images get whole pages.
pub(super) fn sizes<'b>(needs: &[Requirements], memory_type: u32, plan: &Plan, scratch: &'b Bump) -> &'b [Size] {
    let of_type = |need: &Requirements| need.size != 0 && need.memory_type == memory_type && !need.dedicated;
    let sizes = scratch.alloc_slice_fill_iter(needs.iter().map(|need| match of_type(need) {
        true => Size { bytes: need.size, alignment: need.alignment },
        false => Size { bytes: 0, alignment: 1 },
    }));
    let (page, is_image) =
        (plan.device.buffer_image_granularity, |row: usize| plan.physicals[row].desc.image().is_some());
    if page > 1 && (0..sizes.len()).any(|row| sizes[row].bytes != 0 && is_image(row)) {
        for (_, size) in sizes.iter_mut().enumerate().filter(|(row, size)| size.bytes != 0 && !is_image(*row)) {
            *size = Size { bytes: size.bytes.next_multiple_of(page), alignment: size.alignment.max(page) };
        }
    }
    sizes
}
