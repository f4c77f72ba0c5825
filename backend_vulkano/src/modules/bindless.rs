//! A table of textures that shaders index freely.
//!
//! Entries rest ready to be sampled, and cost a frame nothing. A frame names only those that it writes, and a pass
//! declares the whole table with [`SampleTable::sample_table`]. In a shader the table is binding 0 of a set of its own:
//! an array of 2D textures with no fixed size.
//!
//! ```
//! use framewright_vulkano::bindless::{SampleTable, TextureTable};
//! use framewright_vulkano::prelude::*;
//!
//! let renderer = Gpu::headless()?.renderer()?;
//! let (table, desc) = (TextureTable::new(&renderer, 1000)?, ImageDesc::new(Format::R8G8B8A8_UNORM, [1, 1]));
//! let brick = table.insert(renderer.image_asset("brick", desc, &[200, 80, 60, 255])?)?;
//! let monitor = table.insert_target(&renderer, "monitor", desc, AccessSet::of(&[Access::Color]))?;
//!
//! let mut frame = renderer.begin_frame();
//! let textures = frame.table(&table, &[monitor])?;
//! frame.raster("television").clear_color(textures.written()[0], [0.0, 1.0, 0.0, 1.0]);
//! frame.compute("shade").sample_table(&textures).side_effect().run(move |pass| {
//!     // With a pipeline: `pass.bind_set(1, [&textures]).push(&[brick, monitor])`.
//! });
//! frame.submit()?;
//! # Ok::<(), framewright_vulkano::Error>(())
//! ```

use crate::device::{Context, Owned};
use crate::error::ensure;
use crate::{Error, External, Frame, Renderer, Result};
use ash::vk;
use framewright::{Access, AccessSet, DeclarePass, Image, ImageDesc};
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use vulkano::VulkanObject;
use vulkano::device::DeviceOwned;
use vulkano::image::view::{ImageView, ImageViewType};
use vulkano::image::{ImageUsage, SampleCount};

/// The most entries of a table. Every device with descriptor indexing allows several such tables in one pipeline.
pub const MAX_ENTRIES: u32 = 1 << 16;

/// The layout of a table's set, which pipelines repeat.
pub(crate) fn set_layout(context: &Arc<Context>) -> Result<Owned<vk::DescriptorSetLayout>> {
    let on = context.device.enabled_features();
    let binds_late =
        on.descriptor_binding_sampled_image_update_after_bind && on.descriptor_binding_update_unused_while_pending;
    let is_sparse = on.descriptor_binding_partially_bound && on.descriptor_binding_variable_descriptor_count;
    if !(on.runtime_descriptor_array && binds_late && is_sparse) {
        return Err(Error::Unavailable(
            "a table of textures needs descriptor indexing, which the device has off".into(),
        ));
    }
    use vk::DescriptorBindingFlags as Flags;
    let late = Flags::UPDATE_AFTER_BIND | Flags::UPDATE_UNUSED_WHILE_PENDING;
    let flags = [late | Flags::PARTIALLY_BOUND | Flags::VARIABLE_DESCRIPTOR_COUNT];
    let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
    let binding = vk::DescriptorSetLayoutBinding::default().descriptor_type(vk::DescriptorType::SAMPLED_IMAGE);
    let bindings = [binding.descriptor_count(MAX_ENTRIES).stage_flags(vk::ShaderStageFlags::ALL)];
    let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings).push_next(&mut flags);
    let info = info.flags(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL);
    // SAFETY: the features that the flags need are on.
    context
        .own(|vk| unsafe { vk.create_descriptor_set_layout(&info, None) }, ash::Device::destroy_descriptor_set_layout)
}

struct Entry {
    _view: Arc<ImageView>,
    /// The image, if frames may write it.
    target: Option<External>,
    is_removed: bool,
}

/// The frames that were declared between two removals, and what was removed after them.
#[derive(Default)]
struct Epoch {
    frames: Arc<()>,
    removed: Vec<u32>,
}

#[derive(Default)]
struct Entries {
    slots: Vec<Option<Entry>>,
    free: Vec<u32>,
    epochs: VecDeque<Epoch>,
}

impl Entries {
    /// Frees what no frame can still index.
    fn reclaim(&mut self) {
        while self.epochs.front().is_some_and(|oldest| Arc::strong_count(&oldest.frames) == 1) {
            for index in self.epochs.pop_front().unwrap_or_default().removed {
                self.slots[index as usize] = None;
                self.free.push(index);
            }
        }
    }

    fn get(&mut self, index: u32) -> Result<&mut Entry> {
        let entry = self.slots.get_mut(index as usize).and_then(Option::as_mut).filter(|entry| !entry.is_removed);
        entry.ok_or_else(|| Error::invalid(format_args!("the table has no entry {index}")))
    }
}

struct Table {
    context: Arc<Context>,
    set: vk::DescriptorSet,
    capacity: u32,
    entries: Mutex<Entries>,
    _pool: Owned<vk::DescriptorPool>,
    _layout: Owned<vk::DescriptorSetLayout>,
}

/// Textures by index. It may change while frames are in flight.
pub struct TextureTable(Arc<Table>);

impl TextureTable {
    /// An empty table with room for `capacity` textures, up to [`MAX_ENTRIES`].
    pub fn new(renderer: &Renderer, capacity: u32) -> Result<Self> {
        ensure!((1..=MAX_ENTRIES).contains(&capacity), "a table holds 1 to {MAX_ENTRIES} textures, not {capacity}");
        let context = renderer.shared.context.clone();
        let layout = set_layout(&context)?;
        let sizes = [vk::DescriptorPoolSize { ty: vk::DescriptorType::SAMPLED_IMAGE, descriptor_count: capacity }];
        let info = vk::DescriptorPoolCreateInfo::default().flags(vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND);
        let info = info.max_sets(1).pool_sizes(&sizes);
        // SAFETY: the features are on.
        let create = |vk: &ash::Device| unsafe { vk.create_descriptor_pool(&info, None) };
        let pool = context.own(create, ash::Device::destroy_descriptor_pool)?;
        let (layouts, counts) = ([layout.handle], [capacity]);
        let mut counts = vk::DescriptorSetVariableDescriptorCountAllocateInfo::default().descriptor_counts(&counts);
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool.handle).set_layouts(&layouts);
        // SAFETY: the pool is new, and made for this set.
        let set = unsafe { context.vk.allocate_descriptor_sets(&info.push_next(&mut counts)) }?[0];
        Ok(Self(Arc::new(Table { context, set, capacity, entries: Mutex::default(), _pool: pool, _layout: layout })))
    }

    /// Adds a read-only asset, such as one from [`Renderer::image_asset`], and returns its index.
    pub fn insert(&self, asset: Arc<ImageView>) -> Result<u32> {
        self.add(asset, None)
    }

    /// Adds a new image of zeros that frames may write with `usage`, and returns its index.
    #[track_caller]
    pub fn insert_target(&self, renderer: &Renderer, name: &str, desc: ImageDesc, usage: AccessSet) -> Result<u32> {
        let target = renderer.create(name, desc, usage.with(Access::Sampled))?;
        // Any frame leaves it ready to be sampled.
        let mut frame = renderer.begin_graph();
        let image = frame.import(&target);
        frame.compute("settle").sample(image).side_effect();
        frame.submit()?;
        let view = ImageView::new_default(target.image().ok_or(Error::NotSubmitted)?)?;
        self.add(view, Some(target))
    }

    fn add(&self, view: Arc<ImageView>, target: Option<External>) -> Result<u32> {
        let Table { context, set, capacity, entries, .. } = &*self.0;
        let (image, has_one_aspect) = (view.image(), view.subresource_range().aspects.count() == 1);
        let is_plain =
            view.view_type() == ImageViewType::Dim2d && image.samples() == SampleCount::Sample1 && has_one_aspect;
        ensure!(is_plain && view.usage().contains(ImageUsage::SAMPLED), "a table holds 2D views that can be sampled");
        let is_shared = image.sharing().is_concurrent() || !context.has_several_families();
        ensure!(*view.device() == context.device && is_shared, "a table's textures are shared by its device's queues");
        let mut entries = entries.lock();
        entries.reclaim();
        if entries.free.is_empty() {
            let next = entries.slots.len() as u32;
            ensure!(next < *capacity, "the table is full: it has room for {capacity} textures");
            entries.slots.push(None);
            entries.free.push(next);
        }
        let index = entries.free.pop().unwrap_or_default();
        let image = vk::DescriptorImageInfo::default().image_view(view.handle());
        let images = [image.image_layout(vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL)];
        let write = vk::WriteDescriptorSet::default().dst_set(*set).dst_array_element(index).image_info(&images);
        // SAFETY: no frame uses the element, the lock excludes other writers, and the entry keeps the view alive.
        unsafe { context.vk.update_descriptor_sets(&[write.descriptor_type(vk::DescriptorType::SAMPLED_IMAGE)], &[]) };
        entries.slots[index as usize] = Some(Entry { _view: view, target, is_removed: false });
        Ok(index)
    }

    /// Takes a texture out. Frames that are declared already may still index it; its index is reused after them.
    pub fn remove(&self, index: u32) -> Result<()> {
        let mut entries = self.0.entries.lock();
        entries.get(index)?.is_removed = true;
        let mut latest = entries.epochs.pop_back().unwrap_or_default();
        latest.removed.push(index);
        entries.epochs.push_back(latest);
        entries.reclaim();
        Ok(())
    }
}

/// A table in one frame. Passes declare it with [`SampleTable::sample_table`], and bind a reference to it.
#[derive(Clone)]
pub struct FrameTable(pub(crate) Arc<InFrame>);

pub(crate) struct InFrame {
    pub written: Vec<Image>,
    table: Arc<Table>,
    _epoch: Arc<()>,
}

impl InFrame {
    pub fn set(&self, context: &Arc<Context>) -> Result<vk::DescriptorSet> {
        ensure!(context.device == self.table.context.device, "the table belongs to another device");
        Ok(self.table.set)
    }
}

impl fmt::Debug for FrameTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a table of up to {} textures", self.0.table.capacity)
    }
}

impl Frame<'_> {
    /// Brings in a table, once in a frame, with the indices of the targets in it that this frame writes.
    #[track_caller]
    pub fn table(&mut self, table: &TextureTable, written: &[u32]) -> Result<FrameTable> {
        let mut entries = table.0.entries.lock();
        entries.reclaim();
        let mut images = Vec::new();
        for &index in written {
            let is_asset = || Error::invalid(format_args!("entry {index} of the table is a read-only asset"));
            images.push(self.import(entries.get(index)?.target.as_ref().ok_or_else(is_asset)?));
        }
        let epoch = match entries.epochs.back().is_some_and(|latest| latest.removed.is_empty()) {
            true => entries.epochs.pop_back().unwrap_or_default(),
            false => Epoch::default(),
        };
        let in_frame = InFrame { written: images, table: table.0.clone(), _epoch: epoch.frames.clone() };
        entries.epochs.push_back(epoch);
        Ok(FrameTable(Arc::new(in_frame)))
    }
}

impl FrameTable {
    /// The targets that the frame writes, in the order in which they were named.
    pub fn written(&self) -> &[Image] {
        &self.0.written
    }
}

/// Declaring a whole table.
pub trait SampleTable<'g>: DeclarePass<'g> {
    /// Lets the pass sample any texture of the table. It adds one use for each that the frame writes.
    #[track_caller]
    fn sample_table(mut self, table: &FrameTable) -> Self {
        for &image in table.written() {
            self = self.sample(image);
        }
        self
    }
}

impl<'g, P: DeclarePass<'g>> SampleTable<'g> for P {}
