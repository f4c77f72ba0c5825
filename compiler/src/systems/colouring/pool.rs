//! The packing problem: items with sizes and lives, to be given offsets.

use crate::systems::clocks::Clock;
use crate::systems::schedule::Life;
use crate::systems::tables::{List, filled};
use crate::{Plan, Requirements};
use bumpalo::Bump;

/// Something to place.
#[derive(Clone, Copy)]
pub(super) struct Item {
    /// On the line of time that its pool is packed along.
    pub life: Life,
    /// A row of the pool's sizes.
    pub size: u32,
    pub instance: u32,
}

/// What the items of one size take.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Size {
    pub bytes: u64,
    pub alignment: u64,
}

/// When an item is dead and when it is born, on every queue: exact where an [`Item`]'s life is cautious.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub ends: Clock,
    pub known: Clock,
}

/// Items that may share memory, in one space of offsets that is cut into heaps.
pub(super) struct Pool<'a> {
    pub items: &'a [Item],
    /// The largest first.
    pub sizes: &'a [Size],
    /// For each item. Empty if their lives are exact.
    pub bounds: &'a [Bounds],
    /// Every offset is a multiple of this. Packing from 0 keeps it by itself, since every size is one too.
    pub grain: u64,
    /// No item may straddle a multiple of this.
    pub heap_bytes: u64,
    /// One more than the last point of any life.
    pub length: usize,
}

impl Pool<'_> {
    #[inline]
    pub fn size(&self, item: usize) -> Size {
        self.sizes[self.items[item].size as usize]
    }

    pub fn height(&self, offsets: &[u64]) -> u64 {
        offsets.iter().enumerate().map(|(row, offset)| offset + self.size(row).bytes).max().unwrap_or(0)
    }

    /// The first offset from `start` on that suits a size.
    #[inline]
    pub fn fit(&self, Size { bytes, alignment }: Size, start: u64) -> u64 {
        let aligned = if alignment == 1 { start } else { start.next_multiple_of(alignment) };
        if aligned + bytes <= self.heap_bytes {
            return aligned;
        }
        let base = start - start % self.heap_bytes;
        let inner = (start - base).next_multiple_of(alignment);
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

/// The distinct sizes that a memory type's physicals are packed with, and each physical's row of them. Buffers beside
/// images get whole pages, and alignments that every size keeps anyway give way to the pool's grain, given last.
pub(super) fn sizes<'b>(
    needs: &[Requirements],
    memory_type: u32,
    plan: &Plan,
    scratch: &'b Bump,
) -> (&'b [Size], &'b [Option<u32>], u64) {
    let of_type = || {
        let rows = needs.iter().zip(&plan.physicals).enumerate();
        rows.filter(|(_, (need, _))| need.size != 0 && need.memory_type == memory_type && !need.dedicated)
    };
    let has_images = of_type().any(|(_, (_, physical))| physical.desc.image().is_some());
    let page = if has_images { plan.device.buffer_image_granularity } else { 1 };
    let mut padded = List::with_capacity_in(needs.len(), scratch);
    padded.extend(of_type().map(|(row, (&Requirements { size: bytes, alignment, .. }, physical))| {
        match physical.desc.image() {
            None if page > 1 => (Size { bytes: bytes.next_multiple_of(page), alignment: alignment.max(page) }, row),
            _ => (Size { bytes, alignment }, row),
        }
    }));
    let widest = padded.iter().map(|(size, _)| size.alignment).max().unwrap_or(1);
    let mut grain = 1;
    if plan.device.max_heap_bytes.is_multiple_of(widest) && padded.iter().all(|(size, _)| size.bytes % widest == 0) {
        grain = widest;
        padded.iter_mut().for_each(|(size, _)| size.alignment = 1);
    }
    padded.sort_unstable_by_key(|&(size, _)| std::cmp::Reverse(size));
    let (mut sizes, rows) = (List::with_capacity_in(padded.len(), scratch), filled(scratch, needs.len(), None));
    for same in padded.chunk_by(|a, b| a.0 == b.0) {
        same.iter().for_each(|&(_, row)| rows[row] = Some(sizes.len() as u32));
        sizes.push(same[0].0);
    }
    (sizes.into_bump_slice(), rows, grain)
}
