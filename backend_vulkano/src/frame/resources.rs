//! Declaring a frame's resources.

use super::{Attached, Frame, Scoped, Storage};
use crate::formats::{Choice, Formats};
use crate::memory::lasting;
use crate::outside::{Cell, Fixed};
use crate::{External, History, Outside, Persistent, Result, View, Window};
use framewright::{
    AccelerationStructure, AccelerationStructureDesc, Access, AccessSet, Buffer, BufferDesc, Desc, Describe, Format,
    Handle, Image, ImageDesc, Import, Name, Ownership, Physical, ResourceId, Sharing, State,
};
use std::marker::PhantomData;
use std::sync::Arc;
use vulkano::sync::semaphore::Semaphore;

/// A description whose kind is known.
struct Typed<K>(Desc, PhantomData<K>);

impl<K> Describe for Typed<K> {
    type Kind = K;

    fn describe(self) -> Desc {
        self.0
    }
}

impl Frame<'_> {
    /// Declares an image that lives for this frame.
    #[inline]
    #[track_caller]
    pub fn image(&mut self, name: impl Name, desc: ImageDesc) -> Image {
        self.transient(name, desc)
    }

    /// Declares an image for this frame in one of `formats`, which is [chosen](crate::formats) when its uses are known.
    #[track_caller]
    pub fn image_of(&mut self, name: impl Name, formats: Formats, desc: impl FnOnce(Format) -> ImageDesc) -> Image {
        let format = formats.0.first().copied().unwrap_or(Format::R8_UNORM);
        let image = self.image(name, desc(format));
        if let Some(resource) = self.graph().resolve(image) {
            self.lease.formats.push(Choice { resource, formats, usage: AccessSet::EMPTY, format });
        }
        image
    }

    /// Declares an image for this frame with the view's largest size, of which the view's present size is used.
    #[track_caller]
    pub fn view_image(&mut self, name: impl Name, format: Format, view: View) -> Image {
        let image = self.image(name, ImageDesc::new(format, view.max_size()));
        self.set_extent(image, view.size());
        image
    }

    /// Declares a buffer that lives for this frame.
    #[inline]
    #[track_caller]
    pub fn buffer(&mut self, name: impl Name, bytes: u64) -> Buffer {
        self.transient(name, BufferDesc(bytes))
    }

    /// Declares an acceleration structure that lives for this frame.
    #[track_caller]
    pub fn acceleration_structure(&mut self, name: impl Name, bytes: u64) -> AccelerationStructure {
        self.transient(name, AccelerationStructureDesc(bytes))
    }

    /// Declares a resource of any kind that lives for this frame.
    #[inline]
    #[track_caller]
    pub fn transient<D: Describe>(&mut self, name: impl Name, desc: D) -> Handle<D::Kind> {
        let Storage { graph, prefix, .. } = &mut *self.lease;
        graph.resource(Scoped(prefix, name), desc, Ownership::Transient, AccessSet::EMPTY)
    }

    /// Brings in a resource with its contents. It leaves the frame as it came. Import each once in a frame.
    #[track_caller]
    pub fn import<K>(&mut self, external: &External<K>) -> Handle<K> {
        let (state, queue) = external.cell.home();
        self.import_with(external, Import::new(state).queues(queue, queue))
    }

    /// Brings in a resource, and leaves it as `import` says. If it is not in the state `import.from`, it is brought
    /// there first; [`External::set_state`] reports what the engine did to it. Its sharing is taken from the resource.
    #[track_caller]
    pub fn import_with<K>(&mut self, external: &External<K>, import: Import) -> Handle<K> {
        let concurrent = external.cell.fixed.is_some_and(|fixed| fixed.physical.sharing.is_concurrent());
        self.outside(&external.cell, external.desc, Ownership::Import(Import { concurrent, ..import }))
    }

    /// Declares a resource that this frame makes and later ones may import. `usage` is what those may do with it.
    #[track_caller]
    pub fn export<D: Describe>(
        &mut self,
        name: &str,
        desc: D,
        usage: AccessSet,
    ) -> (Handle<D::Kind>, External<D::Kind>) {
        let physical =
            lasting(Physical { desc: desc.describe(), usage, sharing: Sharing::Lasting, ..Physical::default() });
        let cell = self.lease.shared.cell(name, AccessSet::EMPTY, Some(Fixed::new(physical)));
        (self.outside(&cell, physical.desc, Ownership::Export), External::new(cell, physical.desc))
    }

    /// Declares this frame's copy of a history. [`previous`](framewright::Select::previous) reads the last frame's,
    /// and [`Encoder::has_history`](crate::Encoder::has_history) says whether there is one.
    #[track_caller]
    pub fn history<D: Describe>(&mut self, history: &History, desc: D) -> Handle<D::Kind> {
        self.outside(&history.0, desc.describe(), Ownership::History)
    }

    /// Brings in a persistent resource.
    #[track_caller]
    pub fn persistent<D: Describe>(&mut self, persistent: &Persistent, desc: D) -> Handle<D::Kind> {
        self.outside(&persistent.0, desc.describe(), Ownership::Persistent)
    }

    #[track_caller]
    fn outside<K>(&mut self, cell: &Arc<Cell>, desc: Desc, ownership: Ownership) -> Handle<K> {
        let usage = match desc {
            _ if cell.usage == AccessSet::EMPTY => cell.usage,
            Desc::AccelerationStructure(_) => cell.usage,
            _ => cell.usage.with(Access::CopySrc).with(Access::CopyDst),
        };
        let Storage { graph, payload, .. } = &mut *self.lease;
        payload.attached.set(graph.counts().1, cell.into());
        graph.resource(&cell.name, Typed(desc, PhantomData), ownership, usage)
    }

    /// The image that submitting this frame shows in `window`, or none while that is minimised. It has no contents.
    #[track_caller]
    pub fn window(&mut self, window: &Window) -> Result<Option<Image>> {
        let Some(chain) = window.chain()? else { return Ok(None) };
        let Storage { graph, payload, prefix, .. } = &mut *self.lease;
        let shown = Import::new(State::Undefined).to(State::Present);
        let image: Image = graph.import(Scoped(prefix, "window"), Typed(chain.desc(), PhantomData), shown);
        payload.attached.set(image.id().index(), Attached::Window(chain));
        Ok(Some(image))
    }

    /// Says what stands behind a resource that was declared through [`graph_mut`](Self::graph_mut) to outlive the
    /// frame. An export with nothing behind it is made and dropped. An id that the graph lacks is ignored.
    pub fn attach(&mut self, resource: ResourceId, outside: &impl Outside) {
        if resource.index() < self.graph().counts().1 {
            self.lease.payload.attached.set(resource.index(), outside.cell().0.into());
        }
    }

    /// Makes the passes that use an imported resource wait for `semaphore`. A binary semaphore ignores `value`.
    ///
    /// # Safety
    /// The wait must be valid for `vkQueueSubmit2` each time that the frame is submitted, and must end.
    pub unsafe fn wait_for<K>(&mut self, import: Handle<K>, semaphore: Arc<Semaphore>, value: u64) {
        self.lease.payload.waits.push((import.id(), semaphore, value));
    }

    /// Uses only the top left `size` of an image in this frame: render areas, viewports and blits follow it.
    pub fn set_extent(&mut self, image: Image, size: [u32; 2]) {
        if let Some(id) = self.graph().resolve(image) {
            self.lease.payload.extents.set(id.index(), size);
        }
    }

    /// An image's shape and the part of it that is in use, if it is of this frame.
    pub(crate) fn shape_of(&self, image: Image) -> Option<(ImageDesc, [u32; 2])> {
        let desc = *self.desc(image)?.image()?;
        let [width, height, _] = self.lease.payload.extent(image.id(), &desc, 0);
        Some((desc, [width, height]))
    }

    /// A resource's kind and shape, if it is of this frame.
    pub fn desc<K>(&self, resource: Handle<K>) -> Option<Desc> {
        Some(self.graph().declared().resource(self.graph().resolve(resource)?).desc)
    }
}
