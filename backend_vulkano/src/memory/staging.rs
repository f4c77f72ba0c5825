//! Host-visible memory for one frame's uploads, inline data and readbacks.

use crate::device::{Context, Count};
use crate::{Error, Result};
use ash::vk;
use std::ptr::NonNull;
use std::sync::Arc;
use vulkano::VulkanObject;
use vulkano::buffer::{Buffer, BufferCreateInfo, BufferUsage, Subbuffer};
use vulkano::memory::MemoryPropertyFlags;
use vulkano::memory::allocator::{AllocationCreateInfo, MemoryTypeFilter};

const CHUNK_BYTES: u64 = 256 << 10;
/// A chunk that so many frames in a row have not needed is freed.
const IDLE_FRAMES: u32 = 32;

struct Chunk {
    buffer: Subbuffer<[u8]>,
    _count: Count,
}

/// Some bytes of a chunk. The chunk is not used again while this lives.
#[derive(Clone)]
pub(crate) struct Staged {
    chunk: Arc<Chunk>,
    pub offset: u64,
    pub len: u64,
}

impl Staged {
    pub fn buffer(&self) -> vk::Buffer {
        self.chunk.buffer.buffer().handle()
    }

    fn start(&self) -> NonNull<u8> {
        let mapped = self.chunk.buffer.mapped_slice().expect("staging memory is mapped");
        // SAFETY: the offset lies in the chunk.
        unsafe { mapped.cast::<u8>().add(self.offset as usize) }
    }

    /// # Safety
    /// The GPU's writes to these bytes must be done, and visible to the host.
    pub unsafe fn read(&self) -> &[u8] {
        // SAFETY: the bytes are mapped and coherent, and nothing else is given them while `self` lives.
        unsafe { std::slice::from_raw_parts(self.start().as_ptr(), self.len as usize) }
    }
}

struct Slot {
    chunk: Arc<Chunk>,
    used: u64,
    idle: u32,
}

#[derive(Default)]
pub(crate) struct Staging {
    slots: Vec<Slot>,
    current: usize,
}

impl Staging {
    /// Makes all memory available again, once the GPU is done with it.
    pub fn reset(&mut self) {
        self.current = 0;
        self.slots.retain_mut(|slot| {
            slot.idle = if slot.used == 0 { slot.idle + 1 } else { 0 };
            // Unlike a count, this orders another thread's last read of the chunk before our writes.
            let held = Arc::get_mut(&mut slot.chunk).is_none();
            slot.used = if held { slot.chunk.buffer.size() } else { 0 };
            slot.idle < IDLE_FRAMES
        });
    }

    pub fn reserve(&mut self, context: &Context, len: u64, alignment: u64) -> Result<Staged> {
        let fits = |slot: &Slot| slot.used.next_multiple_of(alignment).saturating_add(len) <= slot.chunk.buffer.size();
        if !self.slots.get(self.current).is_some_and(fits) {
            self.current = self.slots.iter().position(fits).unwrap_or(self.slots.len());
            if self.current == self.slots.len() {
                let chunk = chunk(context, len.max(1).next_multiple_of(CHUNK_BYTES))?;
                self.slots.push(Slot { chunk, used: 0, idle: 0 });
            }
        }
        let slot = &mut self.slots[self.current];
        let offset = slot.used.next_multiple_of(alignment);
        slot.used = offset + len;
        Ok(Staged { chunk: slot.chunk.clone(), offset, len })
    }

    pub fn write(&mut self, context: &Context, bytes: &[u8], alignment: u64) -> Result<Staged> {
        let staged = self.reserve(context, bytes.len() as u64, alignment)?;
        // SAFETY: the range is mapped, and was just reserved, so neither the GPU nor `bytes` uses it.
        unsafe { staged.start().as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(staged)
    }

    pub fn zeros(&mut self, context: &Context, len: u64, alignment: u64) -> Result<Staged> {
        let staged = self.reserve(context, len, alignment)?;
        // SAFETY: the range is mapped, and was just reserved.
        unsafe { staged.start().write_bytes(0, len as usize) };
        Ok(staged)
    }
}

fn chunk(context: &Context, bytes: u64) -> Result<Arc<Chunk>> {
    let count = context.count()?;
    let usage = BufferUsage::TRANSFER_SRC
        | BufferUsage::TRANSFER_DST
        | BufferUsage::UNIFORM_BUFFER
        | BufferUsage::STORAGE_BUFFER
        | BufferUsage::VERTEX_BUFFER
        | BufferUsage::INDEX_BUFFER
        | BufferUsage::INDIRECT_BUFFER;
    let info = BufferCreateInfo { usage, sharing: context.sharing(true), ..Default::default() };
    let memory_type_filter = MemoryTypeFilter {
        required_flags: MemoryPropertyFlags::HOST_VISIBLE | MemoryPropertyFlags::HOST_COHERENT,
        preferred_flags: MemoryPropertyFlags::HOST_CACHED,
        not_preferred_flags: MemoryPropertyFlags::DEVICE_LOCAL,
    };
    let allocation = AllocationCreateInfo { memory_type_filter, ..Default::default() };
    let buffer = Buffer::new_slice(context.allocator.clone(), info, allocation, bytes).map_err(Error::from)?;
    Ok(Arc::new(Chunk { buffer, _count: count }))
}
