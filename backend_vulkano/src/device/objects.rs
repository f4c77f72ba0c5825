//! Counting Vulkan objects, and owning those that are made through ash.

use super::Context;
use crate::Result;
use ash::prelude::VkResult;
use ash::vk;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use vulkano::VulkanObject;
use vulkano::device::DeviceOwned;

#[derive(Default)]
pub(crate) struct Counters {
    pub made: AtomicU64,
    pub alive: AtomicU64,
    /// The pipelines that were made while a frame was recorded.
    pub pipeline_stalls: AtomicU64,
}

/// Counts as one object for as long as it lives.
pub(crate) struct Count(Arc<Counters>);

impl Drop for Count {
    fn drop(&mut self) {
        self.0.alive.fetch_sub(1, Ordering::Relaxed);
    }
}

type Destroy<H> = unsafe fn(&ash::Device, H, Option<&vk::AllocationCallbacks<'_>>);

/// A raw handle that is destroyed on drop. Whoever records with it keeps it until the GPU is done.
pub(crate) struct Owned<H: Copy> {
    pub handle: H,
    destroy: Destroy<H>,
    context: Arc<Context>,
    _count: Count,
}

impl<H: Copy> Owned<H> {
    pub fn vk(&self) -> &ash::Device {
        &self.context.vk
    }
}

impl<H: Copy> Drop for Owned<H> {
    fn drop(&mut self) {
        // SAFETY: the handle is ours alone, and no pending work uses it.
        unsafe { (self.destroy)(&self.context.vk, self.handle, None) }
    }
}

impl Context {
    /// Comes before making any object.
    pub fn count(&self) -> Result<Count> {
        self.allocation_fault()?;
        self.counters.made.fetch_add(1, Ordering::Relaxed);
        self.counters.alive.fetch_add(1, Ordering::Relaxed);
        Ok(Count(self.counters.clone()))
    }

    pub fn own<H: Copy>(
        self: &Arc<Self>,
        create: impl FnOnce(&ash::Device) -> VkResult<H>,
        destroy: Destroy<H>,
    ) -> Result<Owned<H>> {
        let count = self.count()?;
        Ok(Owned { handle: create(&self.vk)?, destroy, context: self.clone(), _count: count })
    }

    /// Gives a new object the name that debuggers show.
    pub fn name(&self, object: &(impl VulkanObject + DeviceOwned), name: &str) -> Result<()> {
        if self.labels {
            self.device.set_debug_utils_object_name(object, Some(&name.replace('\0', " ")))?;
        }
        Ok(())
    }
}
