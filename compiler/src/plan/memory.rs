//! The physical resources of a plan, and where they live.

use crate::{Access, AccessSet, Desc, InstanceId, Layout, Queue, ResourceId, Scope, Stages, WaveId};
use bitflags::bitflags;

bitflags! {
    /// Flags that an image is made with, with the bits of `VkImageCreateFlags`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct CreateFlags: u16 {
        /// A use views it as another format.
        const MUTABLE_FORMAT = 0x8;
        /// A use views it as a cube.
        const CUBE_COMPATIBLE = 0x10;
        /// A 3D image whose slices are drawn to as layers.
        const ARRAY_2D_COMPATIBLE = 0x20;
        /// Its usage need only suit the formats that it is viewed as.
        const EXTENDED_USAGE = 0x100;
    }
}

/// How queue families share a resource, and why.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Sharing {
    /// Exclusive: one family uses it.
    #[default]
    OneFamily,
    /// Exclusive, and handed from family to family: an image that one family reads keeps its compression that way.
    HandedOver,
    /// Exclusive: it is an import that was made so.
    ImportedExclusive,
    /// Concurrent: several families read the image, and may do so at once.
    SeveralReaders,
    /// Concurrent: several families use it, and sharing costs a buffer nothing.
    SharedBuffer,
    /// Concurrent: it outlives the frame, so it must suit any later plan, or it is an import that was made so.
    Lasting,
}

impl Sharing {
    /// Whether all of the device's queue families share it without ownership transfers.
    #[inline]
    pub const fn is_concurrent(self) -> bool {
        matches!(self, Self::SeveralReaders | Self::SharedBuffer | Self::Lasting)
    }
}

/// All that it takes to make a resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Physical {
    /// Its kind and shape.
    pub desc: Desc,
    /// What it is made for. An `input` that is not read inside a render pass counts as `sampled`.
    pub usage: AccessSet,
    /// An image's create flags.
    pub flags: CreateFlags,
    /// How queue families share it. Never concurrent on a device with one family.
    pub sharing: Sharing,
    /// Whether it is an attachment that lives in tile memory alone.
    pub memoryless: bool,
}

impl Physical {
    /// Its `VkImageUsageFlags`, or the `VkBufferUsageFlags` of a buffer or of an acceleration structure's storage.
    pub fn vulkan_usage(&self) -> u32 {
        const TRANSIENT_ATTACHMENT: u32 = 0x40;
        const DEVICE_ADDRESS: u32 = 0x2_0000;
        let image = self.desc.image();
        let bits = |access| match (access, image) {
            (Access::CopySrc | Access::BlitSrc, _) => 0x1,
            (Access::CopyDst | Access::BlitDst | Access::Clear, _) => 0x2,
            // Depth is sampled in a layout that only an attachment may have.
            (Access::Sampled, Some(image)) if image.format.aspects() != crate::Aspects::COLOR => 0x4 | 0x20,
            (Access::Sampled, _) => 0x4,
            (Access::StorageRead | Access::StorageWrite | Access::StorageReadWrite, Some(_)) => 0x8,
            (Access::StorageRead | Access::StorageWrite | Access::StorageReadWrite, None) => 0x20,
            (Access::Resolve, Some(image)) if image.format.aspects() != crate::Aspects::COLOR => 0x20,
            (Access::Color | Access::Resolve | Access::Uniform, _) => 0x10,
            (Access::Depth | Access::DepthRead, _) => 0x20,
            (Access::Index, _) => 0x40,
            (Access::Input | Access::Vertex, _) => 0x80,
            (Access::ShadingRate | Access::Indirect, _) => 0x100,
            (Access::ShaderTable, _) => 0x400 | DEVICE_ADDRESS,
            (Access::AccelInput, _) => 0x8_0000 | DEVICE_ADDRESS,
            (Access::AccelScratch, _) => 0x20 | DEVICE_ADDRESS,
            (Access::AccelRead | Access::AccelBuild, _) => 0x10_0000 | DEVICE_ADDRESS,
        };
        self.usage.iter().map(bits).fold(if self.memoryless { TRANSIENT_ATTACHMENT } else { 0 }, |all, one| all | one)
    }
}

/// Why a resource has this instance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// It is the resource: its only instance, a transient's first, or the copy of a history that this frame writes.
    #[default]
    Main,
    /// It is the copy of a history resource that the last frame left.
    Previous,
    /// A later version of a transient, apart because a pinned read needs two versions at once.
    PinnedVersion,
    /// A later version of a transient, apart so that it need not wait for the last one's readers or keep its memory.
    FreeVersion,
}

/// Where an instance's bytes are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Memory {
    /// In a transient heap.
    Placed {
        /// A row of [`Plan::heaps`](crate::Plan::heaps).
        heap: u32,
        /// Its first byte.
        offset: u64,
        /// Its size.
        bytes: u64,
    },
    /// In tile memory alone.
    Memoryless,
    /// In memory of its own that outlives the frame. It has a row in [`Plan::boundaries`](crate::Plan::boundaries).
    #[default]
    Outside,
}

/// One physical image, buffer or acceleration structure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Instance {
    /// The resource that it stands for.
    pub resource: ResourceId,
    /// Why the resource has it.
    pub role: Role,
    /// A row of [`Plan::physicals`](crate::Plan::physicals): how to make it.
    pub physical: u32,
    /// Where its bytes are.
    pub memory: Memory,
    /// The first wave that uses it.
    pub first: WaveId,
    /// The last wave that uses it. Only semaphores order waves of different queues.
    pub last: WaveId,
}

/// One allocation that transients share. Frames in flight share it too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Heap {
    /// Its size.
    pub bytes: u64,
    /// Its memory type.
    pub memory_type: u32,
    /// Whether it is the dedicated allocation of its one instance.
    pub dedicated: bool,
}

/// The state of all of an outside instance between frames.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resting {
    /// Its layout. An image that enters as `Undefined` has no contents.
    pub layout: Layout,
    /// On entry, the last uses that the plan synchronises with. On exit, the scope that a later barrier must name as
    /// its source: the last uses, or the destination of the closing barrier.
    pub scope: Scope,
    /// The queue of those uses, which owns an exclusive resource.
    pub queue: Queue,
}

/// How an instance that outlives the frame enters and leaves it.
///
/// The same plan may run again at once on a history (with its copies swapped), a persistent resource, an export, or
/// an import that has no `to` and stays on one queue. In any other case, whoever runs the plan makes `entry` true.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Boundary {
    /// The instance.
    pub instance: InstanceId,
    /// Whether the plan starts from its contents. If not, `entry` asks for nothing, and the first use waits only for
    /// this plan's own uses in the frame before and for `first_stages`.
    pub has_contents: bool,
    /// What the plan assumes.
    pub entry: Resting,
    /// What the plan leaves.
    pub exit: Resting,
    /// The stages at which a semaphore that guards it must be waited for, on each queue that uses it.
    pub first_stages: Stages,
    /// A bit for each queue that uses it, by [`Queue::index`].
    pub queues: u8,
}
