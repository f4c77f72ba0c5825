//! Making and adopting resources that outlive a frame.

use super::Renderer;
use crate::error::ensure;
use crate::memory::{Object, SHADING_RATE_USAGE, Storage, Unbound, lasting};
use crate::outside::{Fixed, Rest, Tracked};
use crate::{Error, External, History, Persistent, Result};
use framewright::{
    Access, AccessSet, BufferDesc, Desc, Describe, ImageDesc, Import, Physical, Queue, Sharing, State, kind,
};
use std::sync::Arc;
use vulkano::acceleration_structure::AccelerationStructure;
use vulkano::buffer::Subbuffer;
use vulkano::device::{Device, DeviceOwned};
use vulkano::image::Image;
use vulkano::image::view::ImageView;

impl Renderer {
    /// Whether the device can make such a resource for all of `usage`.
    pub fn supports(&self, desc: &Desc, usage: AccessSet) -> bool {
        self.shared.formats.supports(self.context(), *desc, usage)
    }

    /// Makes a resource for frames to import. It starts as zeros, all queues share it, and it can always be copied.
    #[track_caller]
    pub fn create<D: Describe>(&self, name: &str, desc: D, usage: AccessSet) -> Result<External<D::Kind>> {
        self.make(name, Physical { desc: desc.describe(), usage, sharing: Sharing::Lasting, ..Physical::default() })
    }

    /// As [`create`](Self::create), with create flags and sharing of the caller's choice.
    #[track_caller]
    pub fn create_physical(&self, name: &str, physical: Physical) -> Result<External<kind::Any>> {
        self.make(name, Physical { memoryless: false, ..physical })
    }

    #[track_caller]
    fn make<K>(&self, name: &str, physical: Physical) -> Result<External<K>> {
        let (context, physical) = (self.context(), lasting(physical));
        let object = Unbound::new(context, &physical).and_then(|unbound| unbound.allocated(context, name));
        let object = object.map_err(|error| match error {
            Error::Invalid(cause) => Error::invalid(format_args!("`{name}` cannot be made: {cause}")),
            other => other,
        })?;
        Ok(self.external(name, physical, Tracked { object, rest: Rest::unused(true) }))
    }

    #[track_caller]
    fn external<K>(&self, name: &str, physical: Physical, tracked: Tracked) -> External<K> {
        let cell = self.shared.cell(name, AccessSet::EMPTY, Some(Fixed::new(physical)));
        cell.state.lock().copies[0] = Some(tracked);
        External::new(cell, physical.desc)
    }

    /// Lets frames import an image of the engine's, whose last use was `state` on the graphics queue.
    ///
    /// With concurrent sharing, it must be shared among the families of all the renderer's queues.
    #[track_caller]
    pub fn adopt_image(&self, name: &str, image: Arc<Image>, state: State) -> Result<External<kind::Image>> {
        self.adopt(name, &image.device().clone(), Storage::Image(image), state)
    }

    /// As [`adopt_image`](Self::adopt_image), for a buffer.
    #[track_caller]
    pub fn adopt_buffer(&self, name: &str, buffer: Subbuffer<[u8]>, state: State) -> Result<External<kind::Buffer>> {
        self.adopt(name, &buffer.device().clone(), Storage::Buffer(buffer), state)
    }

    /// As [`adopt_image`](Self::adopt_image), for an acceleration structure.
    #[track_caller]
    pub fn adopt_acceleration_structure(
        &self,
        name: &str,
        structure: Arc<AccelerationStructure>,
        state: State,
    ) -> Result<External<kind::AccelerationStructure>> {
        self.adopt(name, &structure.device().clone(), Storage::Structure(structure), state)
    }

    #[track_caller]
    fn adopt<K>(&self, name: &str, device: &Arc<Device>, storage: Storage, state: State) -> Result<External<K>> {
        ensure!(device == self.device(), "`{name}` belongs to another device");
        let object = Object::new(
            storage,
            SHADING_RATE_USAGE * u32::from(state == Access::ShadingRate.into()),
            self.context().count()?,
        )?;
        let sharing = if object.is_concurrent() { Sharing::Lasting } else { Sharing::ImportedExclusive };
        let physical = Physical { desc: object.desc, usage: object.accesses(), sharing, ..Physical::default() };
        let external = self.external(name, physical, Tracked { object, rest: Rest::default() });
        external.set_state(state, Queue::Graphics);
        Ok(external)
    }

    /// A history that is made for `usage`; or, if that is empty, for what its first frame declares.
    #[track_caller]
    pub fn history(&self, name: &str, usage: AccessSet) -> History {
        History(self.shared.cell(name, usage, None))
    }

    /// A persistent resource that is made for `usage`; or, if that is empty, for what its first frame declares.
    #[track_caller]
    pub fn persistent(&self, name: &str, usage: AccessSet) -> Persistent {
        Persistent(self.shared.cell(name, usage, None))
    }

    /// A read-only buffer of `bytes`, which any later pass may use as `usage` without declaring it.
    pub fn buffer_asset(&self, name: &str, bytes: &[u8], usage: AccessSet) -> Result<Subbuffer<[u8]>> {
        let asset = self.create(name, BufferDesc(bytes.len() as u64), usage)?;
        self.fill_asset(&asset, bytes, Access::CopySrc)?;
        asset.buffer().ok_or(Error::NotSubmitted)
    }

    /// A read-only image that any later pass may sample without declaring it. `bytes` holds all its mips and layers,
    /// laid out as in a [`Readback`](crate::Readback).
    pub fn image_asset(&self, name: &str, desc: ImageDesc, bytes: &[u8]) -> Result<Arc<ImageView>> {
        ensure!(desc.format.aspects() == framewright::Aspects::COLOR, "`{name}` cannot be an asset: it is not colour");
        let asset = self.create(name, desc, AccessSet::of(&[Access::Sampled]))?;
        self.fill_asset(&asset, bytes, Access::Sampled)?;
        Ok(ImageView::new_default(asset.image().ok_or(Error::NotSubmitted)?)?)
    }

    /// A frame that uses the asset has another plan than this, and so starts with a barrier over everything.
    fn fill_asset<K: kind::Data>(&self, asset: &External<K>, bytes: &[u8], next: Access) -> Result<()> {
        asset.set_state(State::Undefined, Queue::Graphics);
        let mut graph = self.begin_graph();
        graph.set_options(framewright::Options::default().with(|options| options.async_queues = false));
        let handle = graph.import_with(asset, Import::new(State::Undefined).to(next));
        graph.upload(handle, bytes);
        graph.submit()
    }
}
