//! The vocabulary of synchronization2: stages, accesses and layouts.

use std::ops::{BitOr, BitOrAssign};

/// Packs the flags that plans use, each given with its bit's position in Vulkan, into 32 bits.
macro_rules! vulkan_flags {
    ($(#[$doc:meta])* $name:ident, $prefix:literal { $($flag:ident = $bit:literal,)* }) => {
        bitflags::bitflags! {
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct $name: u32 {
                $(
                    #[doc = concat!("`", $prefix, stringify!($flag), "_BIT`")]
                    const $flag = 1 << ($name::VULKAN_BITS & ((1 << $bit) - 1)).count_ones();
                )*
            }
        }

        impl $name {
            const VULKAN_BITS: u64 = $(1 << $bit)|*;

            /// The same flags with Vulkan's bits.
            pub const fn to_vulkan(self) -> u64 {
                $((self.contains(Self::$flag) as u64) << $bit)|*
            }
        }
    };
}

vulkan_flags! {
    /// Pipeline stages.
    Stages, "VK_PIPELINE_STAGE_2_" {
        DRAW_INDIRECT = 1,
        VERTEX_SHADER = 3,
        TESSELLATION_CONTROL_SHADER = 4,
        TESSELLATION_EVALUATION_SHADER = 5,
        GEOMETRY_SHADER = 6,
        FRAGMENT_SHADER = 7,
        EARLY_FRAGMENT_TESTS = 8,
        LATE_FRAGMENT_TESTS = 9,
        COLOR_ATTACHMENT_OUTPUT = 10,
        COMPUTE_SHADER = 11,
        HOST = 14,
        ALL_COMMANDS = 16,
        TASK_SHADER = 19,
        MESH_SHADER = 20,
        RAY_TRACING_SHADER = 21,
        FRAGMENT_SHADING_RATE_ATTACHMENT = 22,
        ACCELERATION_STRUCTURE_BUILD = 25,
        COPY = 32,
        BLIT = 34,
        CLEAR = 35,
        INDEX_INPUT = 36,
        VERTEX_ATTRIBUTE_INPUT = 37,
    }
}

vulkan_flags! {
    /// Kinds of memory access.
    Accesses, "VK_ACCESS_2_" {
        INDIRECT_COMMAND_READ = 0,
        INDEX_READ = 1,
        VERTEX_ATTRIBUTE_READ = 2,
        UNIFORM_READ = 3,
        INPUT_ATTACHMENT_READ = 4,
        SHADER_READ = 5,
        COLOR_ATTACHMENT_READ = 7,
        COLOR_ATTACHMENT_WRITE = 8,
        DEPTH_STENCIL_ATTACHMENT_READ = 9,
        DEPTH_STENCIL_ATTACHMENT_WRITE = 10,
        TRANSFER_READ = 11,
        TRANSFER_WRITE = 12,
        HOST_READ = 13,
        HOST_WRITE = 14,
        MEMORY_READ = 15,
        MEMORY_WRITE = 16,
        ACCELERATION_STRUCTURE_READ = 21,
        ACCELERATION_STRUCTURE_WRITE = 22,
        FRAGMENT_SHADING_RATE_ATTACHMENT_READ = 23,
        SHADER_SAMPLED_READ = 32,
        SHADER_STORAGE_READ = 33,
        SHADER_STORAGE_WRITE = 34,
    }
}

/// One side of a dependency.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Scope {
    /// The stages.
    pub stages: Stages,
    /// The accesses in those stages.
    pub accesses: Accesses,
}

impl Scope {
    /// No stage and no access.
    pub const NONE: Self = Self::new(Stages::empty(), Accesses::empty());

    /// These accesses in these stages.
    #[inline]
    pub const fn new(stages: Stages, accesses: Accesses) -> Self {
        Self { stages, accesses }
    }

    /// Whether no stage is named.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.stages.is_empty()
    }

    /// Whether every flag of `other` is named here.
    #[inline]
    pub const fn contains(self, other: Self) -> bool {
        self.stages.contains(other.stages) & self.accesses.contains(other.accesses)
    }
}

impl BitOr for Scope {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self::new(self.stages | other.stages, self.accesses | other.accesses)
    }
}

impl BitOrAssign for Scope {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

/// An image layout. Buffers are always `Undefined`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Layout {
    /// No contents.
    #[default]
    Undefined,
    /// Storage uses, the host, and uses of one pass that share no other layout.
    General,
    /// A colour attachment, or a colour resolve target.
    ColorAttachment,
    /// A depth and stencil attachment or resolve target.
    DepthStencilAttachment,
    /// A depth or stencil image that is tested or sampled.
    DepthStencilReadOnly,
    /// Depth is read while stencil is written.
    DepthReadOnlyStencilAttachment,
    /// Stencil is read while depth is written.
    DepthAttachmentStencilReadOnly,
    /// A colour image that is sampled.
    ShaderReadOnly,
    /// The source of a copy or blit.
    TransferSrc,
    /// The target of a copy, blit or clear.
    TransferDst,
    /// Presentation.
    Present,
    /// A shading rate attachment.
    ShadingRate,
    /// An attachment that its own render pass reads as an input.
    LocalRead,
}

impl Layout {
    /// The `VkImageLayout` value.
    pub const fn to_vulkan(self) -> i32 {
        match self {
            Self::Undefined => 0,
            Self::General => 1,
            Self::ColorAttachment => 2,
            Self::DepthStencilAttachment => 3,
            Self::DepthStencilReadOnly => 4,
            Self::ShaderReadOnly => 5,
            Self::TransferSrc => 6,
            Self::TransferDst => 7,
            Self::Present => 1_000_001_002,
            Self::DepthReadOnlyStencilAttachment => 1_000_117_000,
            Self::DepthAttachmentStencilReadOnly => 1_000_117_001,
            Self::ShadingRate => 1_000_164_003,
            Self::LocalRead => 1_000_232_000,
        }
    }
}
