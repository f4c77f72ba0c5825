//! What the compiler knows of the device that it plans for.

use crate::ids::named_enum;
use crate::{Physical, ShaderStages};

named_enum! {
    /// A queue, by its role. Each can do the work of those after it.
    #[derive(Default)]
    Queue {
        /// Does everything.
        #[default]
        Graphics = "graphics",
        /// Dispatches, traces, builds, copies and clears colour.
        Compute = "compute",
        /// Copies colour images and buffers, and fills buffers.
        Transfer = "transfer",
    }
}

impl Queue {
    /// The queue's position in [`Queue::ALL`], and in arrays with an entry for each.
    #[inline]
    pub const fn index(self) -> usize {
        self as usize
    }
}

/// A description of a device. Start from a preset and change its fields.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Device {
    /// The family of each [`Queue`] that the device has. It always has graphics. Queues may share a family.
    pub families: [Option<u32>; 3],
    /// The cost of one barrier call.
    pub barrier_us: f32,
    /// The time from a signal on one queue to the start of work on another.
    pub handoff_us: f32,
    /// The least that a pass without a cost hint is estimated to take.
    pub launch_us: f32,
    /// The speed at which a pass without a cost hint is estimated to touch memory.
    pub bytes_per_us: f32,
    /// Output texels (or 16-byte pieces of a buffer) at which a pass without a share hint fills the device.
    pub full_texels: f32,
    /// A resource's estimated size is its tightly packed bytes, rounded up to this power of two.
    pub alignment: u64,
    /// Buffers and images in one heap stay on separate pages of this size, a power of two.
    pub buffer_image_granularity: u64,
    /// The largest heap.
    pub max_heap_bytes: u64,
    /// Whether passes can read their own pixel inside a render pass, and remap their colour locations.
    pub local_read: bool,
    /// Whether attachments can live in tile memory alone.
    pub memoryless: bool,
    /// The colour attachments of one render pass.
    pub max_color_attachments: u32,
    /// The shader stages that are on. A use's default stages and an import's state are limited to these.
    pub shader_stages: ShaderStages,
    /// Whether shaders outside ray tracing pipelines can trace.
    pub ray_query: bool,
    /// Whether the transfer queue can copy any region of an image: its granularity is one texel.
    pub transfer_copies_images: bool,
}

impl Device {
    /// The names that [`Device::preset`] knows.
    pub const PRESETS: [&str; 3] = ["desktop", "single-queue", "tiler"];

    /// Graphics, compute and transfer queues, each in its own family, and every shader stage.
    pub fn desktop() -> Self {
        Self {
            families: [Some(0), Some(1), Some(2)],
            barrier_us: 2.3,
            handoff_us: 8.0,
            launch_us: 1.0,
            bytes_per_us: 400_000.0,
            full_texels: 262_144.0,
            alignment: 1024,
            buffer_image_granularity: 1,
            max_heap_bytes: 1 << 63,
            local_read: true,
            memoryless: false,
            max_color_attachments: 8,
            shader_stages: ShaderStages::all(),
            ray_query: true,
            transfer_copies_images: true,
        }
    }

    /// The same with a graphics queue alone.
    pub fn single_queue() -> Self {
        Self { families: [Some(0), None, None], ..Self::desktop() }
    }

    /// One queue, and attachments that can live in tile memory alone.
    pub fn tiler() -> Self {
        Self { memoryless: true, ..Self::single_queue() }
    }

    /// The preset with this name.
    pub fn preset(name: &str) -> Option<Self> {
        let row = Self::PRESETS.iter().position(|preset| *preset == name)?;
        Some([Self::desktop, Self::single_queue, Self::tiler][row]())
    }

    /// Whether the device has this queue.
    #[inline]
    pub fn has(&self, queue: Queue) -> bool {
        self.families[queue.index()].is_some()
    }

    /// `queue` if the device has it, or else the nearest that can do its work.
    #[inline]
    pub fn stand_in(&self, queue: Queue) -> Queue {
        match queue {
            Queue::Transfer if self.has(queue) => queue,
            Queue::Transfer | Queue::Compute if self.has(Queue::Compute) => Queue::Compute,
            _ => Queue::Graphics,
        }
    }
}

impl Default for Device {
    fn default() -> Self {
        Self::desktop()
    }
}

/// The memory that a resource needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Requirements {
    /// Bytes.
    pub size: u64,
    /// What its offset must be a multiple of: a power of two.
    pub alignment: u64,
    /// The memory type chosen for it. Only resources of one type share a heap.
    pub memory_type: u32,
    /// Whether it must have an allocation of its own.
    pub dedicated: bool,
}

/// Tells the compiler a real device's memory requirements. Each description is asked for once, and cached.
pub trait MemoryOracle: Send {
    /// What a transient resource needs, or why the device cannot make it.
    fn requirements(&mut self, resource: &Physical) -> Result<Requirements, String>;
}
