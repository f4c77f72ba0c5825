//! A command pool for one thread, one queue and one frame in flight, reset all at once.

use crate::Result;
use crate::device::{Context, Count};
use framewright::Queue;
use parking_lot::Mutex;
use std::sync::Arc;
use vulkano::command_buffer::CommandBufferLevel;
use vulkano::command_buffer::allocator::{AllocationHandle, CommandBufferAlloc, CommandBufferAllocator};
use vulkano::command_buffer::pool::{
    CommandBufferAllocateInfo, CommandPool, CommandPoolAlloc, CommandPoolCreateFlags, CommandPoolCreateInfo,
    CommandPoolResetFlags,
};
use vulkano::device::{Device, DeviceOwned};
use vulkano::{Validated, VulkanError};

#[derive(Default)]
struct Buffers {
    fresh: Vec<CommandPoolAlloc>,
    recorded: Vec<CommandPoolAlloc>,
}

pub(super) struct Commands {
    pool: Arc<CommandPool>,
    buffers: Mutex<Buffers>,
    _count: Count,
}

// SAFETY: a pool may move between threads. Only its recorder reaches it, and one thread has that at a time.
unsafe impl Send for Commands {}
// SAFETY: as above.
unsafe impl Sync for Commands {}

impl Commands {
    #[expect(clippy::arc_with_non_send_sync, reason = "vulkano's allocator trait asks for the pool in an `Arc`")]
    pub fn new(context: &Context, queue: Queue) -> Result<Arc<Self>> {
        let (flags, queue_family_index) = (CommandPoolCreateFlags::TRANSIENT, context.family(queue));
        let count = context.count()?;
        let pool = CommandPool::new(
            context.device.clone(),
            CommandPoolCreateInfo { flags, queue_family_index, ..Default::default() },
        )?;
        Ok(Arc::new(Self { pool: Arc::new(pool), buffers: Mutex::default(), _count: count }))
    }

    /// # Safety
    /// The GPU must be done with all of its command buffers.
    pub unsafe fn reset(&self) -> Result<()> {
        let Buffers { fresh, recorded } = &mut *self.buffers.lock();
        if !recorded.is_empty() {
            // SAFETY: passed on to the caller.
            unsafe { self.pool.reset(CommandPoolResetFlags::empty()) }?;
            fresh.extend(recorded.drain(..).rev());
        }
        Ok(())
    }
}

// SAFETY: the pool is this device's.
unsafe impl DeviceOwned for Commands {
    fn device(&self) -> &Arc<Device> {
        self.pool.device()
    }
}

// SAFETY: a command buffer is handed out in its initial state, and not again until the pool is reset.
unsafe impl CommandBufferAllocator for Commands {
    fn allocate(&self, _: u32, level: CommandBufferLevel) -> Result<CommandBufferAlloc, Validated<VulkanError>> {
        let fresh = &mut self.buffers.lock().fresh;
        if fresh.is_empty() {
            let info = CommandBufferAllocateInfo { level, command_buffer_count: 1, ..Default::default() };
            fresh.extend(self.pool.allocate_command_buffers(info)?);
        }
        let inner = fresh.pop().ok_or(VulkanError::OutOfHostMemory)?;
        Ok(CommandBufferAlloc { inner, pool: self.pool.clone(), handle: AllocationHandle::null() })
    }

    unsafe fn deallocate(&self, allocation: CommandBufferAlloc) {
        self.buffers.lock().recorded.push(allocation.inner);
    }
}
