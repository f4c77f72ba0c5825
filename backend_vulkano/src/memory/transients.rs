//! The transient heaps, and the resources placed in them. All plans and all frames in flight share both.
//!
//! A resource is kept by its description and place, so plans that agree on those use the same image and views.

use super::{Keep, Key, Object, Slab, Unbound, allocate};
use crate::Result;
use crate::device::{Context, Count};
use ahash::{AHashMap, AHashSet};
use framewright::Physical;
use std::sync::Arc;
use vulkano::memory::DeviceMemory;

/// A plan's `nth` shared heap of a memory type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct HeapId {
    pub memory_type: u32,
    pub nth: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Heap(HeapId, u64),
    /// In an allocation of its own, as a plan's nth such resource.
    Alone(u32),
}

#[derive(Default)]
pub(crate) struct Transients {
    /// Every resource that the frame being recorded can name. Outside ones join for that long.
    pub objects: Slab<Arc<Object>>,
    /// Changes when a heap is replaced, which makes the keys of its resources stale.
    pub epoch: u64,
    heaps: AHashMap<HeapId, (Arc<DeviceMemory>, Count)>,
    placed: AHashMap<(Physical, Place), Key>,
}

impl Transients {
    pub fn heap_bytes(&self) -> u64 {
        self.heaps.values().map(|(memory, _)| memory.allocation_size()).sum()
    }

    /// Makes a heap at least this large.
    pub fn reserve(&mut self, context: &Context, heap: HeapId, bytes: u64, garbage: &mut Keep) -> Result<()> {
        if self.heaps.get(&heap).is_none_or(|(memory, _)| memory.allocation_size() < bytes) {
            self.free(heap, garbage);
            let count = context.count()?;
            self.heaps.insert(heap, (allocate(context, bytes, heap.memory_type, None)?, count));
        }
        Ok(())
    }

    /// The resource with this description and place, whose heap must be reserved.
    pub fn get(&mut self, context: &Context, physical: &Physical, place: Place, name: &str) -> Result<Key> {
        if let Some(&key) = self.placed.get(&(*physical, place)) {
            return Ok(key);
        }
        let unbound = Unbound::new(context, physical)?;
        let object = match place {
            // SAFETY: a plan orders its own aliases, and a full barrier parts it from any other plan.
            Place::Heap(heap, offset) => unsafe { unbound.placed(context, &self.heaps[&heap].0, offset, name) },
            Place::Alone(_) => unbound.dedicated(context, name),
        };
        let key = self.objects.insert(object?);
        self.placed.insert((*physical, place), key);
        Ok(key)
    }

    /// Lets go of the resources that are not `wanted`, and of heaps of which under three quarters is `needed`.
    pub fn trim(&mut self, wanted: &AHashSet<Key>, needed: impl Fn(HeapId) -> u64, garbage: &mut Keep) {
        self.evict(|_, key| !wanted.contains(&key), garbage);
        let slack = self.heaps.iter().filter(|&(&heap, (memory, _))| needed(heap) < memory.allocation_size() / 4 * 3);
        for heap in slack.map(|(&heap, _)| heap).collect::<Vec<_>>() {
            self.free(heap, garbage);
        }
    }

    fn free(&mut self, heap: HeapId, garbage: &mut Keep) {
        if self.heaps.remove(&heap).is_some() {
            self.epoch += 1;
            self.evict(|place, _| matches!(place, Place::Heap(its, _) if its == heap), garbage);
        }
    }

    fn evict(&mut self, goes: impl Fn(Place, Key) -> bool, garbage: &mut Keep) {
        for (_, key) in self.placed.extract_if(|&(_, place), &mut key| goes(place, key)) {
            garbage.extend(self.objects.remove(key).map(|object| object as _));
        }
    }
}
