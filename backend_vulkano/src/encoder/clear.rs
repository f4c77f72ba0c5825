//! Clear values, and clearing outside render passes.

use super::{Bind, Encoder};
use crate::Result;
use crate::error::ensure;
use crate::memory::subresource_range;
use ash::vk;
use framewright::{Access, AccessSet, Aspects, Format, FormatKind};

/// What a clear writes. Numbers are converted to suit the format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ClearValue {
    /// A colour. Depth takes the first number; a buffer takes that number's bits.
    Float([f32; 4]),
    /// An unsigned colour. Each word of a buffer takes the first number.
    Uint([u32; 4]),
    /// A signed colour.
    Int([i32; 4]),
    /// Depth, from 0 to 1, and stencil.
    DepthStencil(f32, u32),
}

impl From<[f32; 4]> for ClearValue {
    fn from(color: [f32; 4]) -> Self {
        Self::Float(color)
    }
}

impl From<f32> for ClearValue {
    fn from(value: f32) -> Self {
        Self::Float([value; 4])
    }
}

impl From<u32> for ClearValue {
    fn from(value: u32) -> Self {
        Self::Uint([value; 4])
    }
}

impl ClearValue {
    /// What an attachment is cleared to if the pass does not say.
    pub(crate) fn default_for(format: Format) -> Self {
        Self::from(if format.aspects() == Aspects::COLOR { 0.0 } else { 1.0 })
    }

    pub(crate) fn to_vulkan(self, format: Format) -> vk::ClearValue {
        let (numbers, stencil) = match self {
            Self::Float(color) => (color.map(f64::from), 0),
            Self::Uint(color) => (color.map(f64::from), color[0]),
            Self::Int(color) => (color.map(f64::from), 0),
            Self::DepthStencil(depth, stencil) => ([depth.into(); 4], stencil),
        };
        let color = match format.kind() {
            FormatKind::Uint => vk::ClearColorValue { uint32: numbers.map(|number| number as u32) },
            FormatKind::Sint => vk::ClearColorValue { int32: numbers.map(|number| number as i32) },
            FormatKind::Float | FormatKind::Encoded => vk::ClearColorValue { float32: numbers.map(|it| it as f32) },
            _ => {
                let depth = if numbers[0] > 0.0 { numbers[0].min(1.0) as f32 } else { 0.0 };
                return vk::ClearValue { depth_stencil: vk::ClearDepthStencilValue { depth, stencil } };
            }
        };
        vk::ClearValue { color }
    }

    fn word(self) -> u32 {
        match self {
            Self::Float([number, ..]) | Self::DepthStencil(number, _) => number.to_bits(),
            Self::Uint([word, ..]) => word,
            Self::Int([number, ..]) => number as u32,
        }
    }

    /// Clears part of an image.
    ///
    /// # Safety
    /// The image must be ready for a clear in `layout`, on a queue that can make one. It must not be compressed.
    pub(crate) unsafe fn record(
        self,
        vk: &ash::Device,
        commands: vk::CommandBuffer,
        (image, layout, format): (vk::Image, vk::ImageLayout, Format),
        range: framewright::Subresources,
    ) {
        let (value, range) = (self.to_vulkan(format), [subresource_range(range)]);
        // SAFETY: the value's field is the one for the format, and the caller vouches for the image.
        unsafe {
            match format.aspects() {
                Aspects::COLOR => vk.cmd_clear_color_image(commands, image, layout, &value.color, &range),
                _ => vk.cmd_clear_depth_stencil_image(commands, image, layout, &value.depth_stencil, &range),
            }
        }
    }
}

impl Encoder<'_> {
    /// Sets every texel of an image, or every word of a buffer, that is declared as `clear`.
    pub fn clear<'b>(&mut self, target: impl Into<Bind<'b>>, value: impl Into<ClearValue>) {
        self.attempt(|pass| pass.clear_to(target.into(), value.into()));
    }

    fn clear_to(&mut self, target: Bind<'_>, value: ClearValue) -> Result<()> {
        let found = self.find(target, AccessSet::of(&[Access::Clear]))?;
        if let Some(image) = found.image() {
            let target = (image.object.image_handle(), image.layout(), image.desc.format);
            // SAFETY: the plan has made the image ready for the clear that the pass declared.
            unsafe { value.record(self.vk(), self.handle, target, image.range) };
        } else {
            let bytes = self.declared_bytes(&found)?;
            ensure!((bytes.offset | bytes.len).is_multiple_of(4), "a buffer is cleared in whole words of 4 bytes");
            // SAFETY: the plan has made the range ready for the clear that the pass declared.
            unsafe { self.vk().cmd_fill_buffer(self.handle, bytes.buffer, bytes.offset, bytes.len, value.word()) };
        }
        Ok(())
    }
}
