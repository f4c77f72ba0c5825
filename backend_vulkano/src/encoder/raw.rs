//! The raw command buffer, and the vulkano objects behind declared uses.

use super::resolve::ANY;
use super::{Bind, Encoder};
use crate::Result;
use ash::vk;
use framewright::{PassKind, Subresources};
use std::sync::Arc;
use vulkano::acceleration_structure::AccelerationStructure;
use vulkano::buffer::Subbuffer;
use vulkano::command_buffer::RecordingCommandBuffer;
use vulkano::image::Image;
use vulkano::image::view::ImageView;

/// The physical image behind a declared use. It is the pass's only while the pass runs.
#[derive(Clone, Debug)]
pub struct RawImage {
    /// The image.
    pub image: Arc<Image>,
    /// Its layout during the pass.
    pub layout: vk::ImageLayout,
    /// The part that the pass may use.
    pub range: Subresources,
}

impl Encoder<'_> {
    /// The command buffer, for what the encoder cannot record. The chosen pipeline and its sets are bound first, and
    /// so are a raster pass's viewport and scissor.
    ///
    /// # Safety
    /// The commands must be valid, and touch the graph's resources only as the pass declared. They must leave layouts
    /// and the render pass as they find them. Give [`keep`](Self::keep) whatever else they use.
    pub unsafe fn raw(&mut self) -> &mut RecordingCommandBuffer {
        let kind = self.kind();
        if self.recorder.state.pipeline().is_some() {
            self.attempt(|pass| pass.flush(kind).map(drop));
        } else if kind == PassKind::Raster {
            self.flush_viewport();
        }
        self.recorder.state.forget();
        self.commands
    }

    /// Keeps an object alive until the GPU is done with this frame.
    pub fn keep(&mut self, object: Arc<impl Send + Sync + 'static>) {
        self.recorder.keep.push(object);
    }

    /// The image behind a declared use.
    pub fn image<'b>(&self, image: impl Into<Bind<'b>>) -> Result<RawImage> {
        let raw = self.find(image.into(), ANY).and_then(|found| {
            let (part, image) =
                found.image().zip(found.object.image()).ok_or_else(|| self.is_not(&found, "an image"))?;
            Ok(RawImage { image: image.clone(), layout: part.layout(), range: part.range })
        });
        raw.map_err(|error| self.in_this_pass(error))
    }

    /// A view of a declared use: 2D for one layer, an array for more, or the cube or 3D image that it is.
    pub fn view<'b>(&self, image: impl Into<Bind<'b>>) -> Result<Arc<ImageView>> {
        let image = self.any_image(image.into());
        let view = image.and_then(|image| image.object.view(self.run.context, &image.view_key(None)));
        view.map_err(|error| self.in_this_pass(error))
    }

    /// The bytes of a declared use.
    pub fn buffer<'b>(&self, buffer: impl Into<Bind<'b>>) -> Result<Subbuffer<[u8]>> {
        let bytes = self
            .find(buffer.into(), ANY)
            .and_then(|found| found.bytes().ok_or_else(|| self.is_not(&found, "a buffer")));
        bytes.map(|(whole, range)| whole.clone().slice(range)).map_err(|error| self.in_this_pass(error))
    }

    /// The acceleration structure behind a declared use. Those that the graph makes are of the generic type.
    pub fn acceleration_structure<'b>(&self, structure: impl Into<Bind<'b>>) -> Result<Arc<AccelerationStructure>> {
        let structure = self.find(structure.into(), ANY).and_then(|found| {
            found.object.structure().cloned().ok_or_else(|| self.is_not(&found, "an acceleration structure"))
        });
        structure.map_err(|error| self.in_this_pass(error))
    }
}
