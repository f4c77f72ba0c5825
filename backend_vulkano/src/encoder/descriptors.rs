//! Turning what a callback binds into descriptors, and writing them.

use super::Encoder;
use super::bind::{Bind, Source};
use crate::device::{Context, Owned};
use crate::error::ensure;
use crate::pipeline::{Built, Descriptor, InputAttachment};
use crate::{Error, Result};
use ash::vk::{self, DescriptorType as Type};
use framewright::{Access, AccessSet, Aspects, Slot};
use std::sync::Arc;
use vulkano::VulkanObject;
use vulkano::buffer::BufferUsage;
use vulkano::device::DeviceOwned;
use vulkano::image::ImageUsage;

const STORAGE_WRITES: AccessSet = AccessSet::of(&[Access::StorageWrite, Access::StorageReadWrite]);
const SAMPLED: AccessSet = AccessSet::of(&[Access::Sampled]);
const POOL_SETS: u32 = 256;
const POOL_DESCRIPTORS: usize = 1024;

/// One element of one binding.
#[derive(Clone, Copy, Default)]
pub(super) struct Item {
    binding: u32,
    element: u32,
    kind: Type,
    image: vk::DescriptorImageInfo,
    buffer: vk::DescriptorBufferInfo,
    structure: vk::AccelerationStructureKHR,
    /// The whole set, if the binding is a table of textures.
    table: vk::DescriptorSet,
    pub input: Option<InputAttachment>,
}

impl PartialEq for Item {
    fn eq(&self, other: &Self) -> bool {
        let key = |&Self { binding, element, kind, image, buffer, structure, table, input }: &Self| {
            let image = (image.image_view, image.image_layout, image.sampler);
            (image, (buffer.buffer, buffer.offset, buffer.range), structure, table, binding, element, kind, input)
        };
        key(self) == key(other)
    }
}

impl Encoder<'_> {
    pub(super) fn resolve_binding(
        &mut self,
        descriptor: &Descriptor,
        bind: Option<&Bind<'_>>,
        items: &mut Vec<Item>,
    ) -> Result<()> {
        let elements = bind.map_or(&[][..], |bind| match bind.source {
            Source::Array(elements) => elements,
            _ => std::slice::from_ref(bind),
        });
        let Descriptor { set, binding, kind, count, .. } = *descriptor;
        let mut resolve = || {
            if let (0, Some(Source::Table(table))) = (count, bind.map(|bind| bind.source)) {
                table.written().iter().try_for_each(|&image| self.find(image.into(), SAMPLED).map(drop))?;
                items.push(Item { table: table.0.set(self.run.context)?, ..Item::default() });
                self.keep_asset(&table.0, &self.run.context.device, true)?;
                return Ok(());
            }
            ensure!(elements.len() == count as usize, "it takes {count} items, and is given {}", elements.len());
            for (&bind, element) in elements.iter().zip(0..) {
                let mut item = Item { binding, element, kind, ..Item::default() };
                self.resolve_item(descriptor, bind, &mut item)?;
                items.push(item);
            }
            Ok(())
        };
        resolve().map_err(|error| match error {
            Error::Invalid(cause) => Error::invalid(format_args!("binding {binding} of set {set} ({kind:?}): {cause}")),
            other => other,
        })
    }

    fn resolve_item(&mut self, descriptor: &Descriptor, bind: Bind<'_>, item: &mut Item) -> Result<()> {
        let properties = self.run.context.properties();
        let storage = if descriptor.written { STORAGE_WRITES } else { STORAGE_WRITES.with(Access::StorageRead) };
        if matches!(descriptor.kind, Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER) {
            let sampler = bind.sampler.ok_or_else(|| Error::invalid("it needs a sampler"))?;
            item.image.sampler = self.recorder.pipelines.sampler(self.run.pipelines, sampler)?;
        }
        let (wanted, usage, alignment, limit) = match descriptor.kind {
            Type::SAMPLER => return Ok(()),
            Type::SAMPLED_IMAGE | Type::COMBINED_IMAGE_SAMPLER => {
                return self.resolve_image(descriptor, bind, AccessSet::of(&[Access::Sampled, Access::Input]), item);
            }
            Type::STORAGE_IMAGE => return self.resolve_image(descriptor, bind, storage, item),
            Type::ACCELERATION_STRUCTURE_KHR => return self.resolve_structure(bind, item),
            Type::UNIFORM_BUFFER => (
                AccessSet::of(&[Access::Uniform]),
                BufferUsage::UNIFORM_BUFFER,
                properties.min_uniform_buffer_offset_alignment,
                properties.max_uniform_buffer_range,
            ),
            Type::STORAGE_BUFFER => (
                storage,
                if descriptor.written { BufferUsage::empty() } else { BufferUsage::STORAGE_BUFFER },
                properties.min_storage_buffer_offset_alignment,
                properties.max_storage_buffer_range,
            ),
            Type::INPUT_ATTACHMENT => {
                return Err(Error::invalid("read an input with a texel fetch, so that it works unmerged too"));
            }
            _ => return Err(Error::invalid("texel buffers can be bound with raw commands alone")),
        };
        let bytes = self.find_bytes(bind, wanted, usage, alignment.as_devicesize())?;
        ensure!(bytes.len <= limit.into(), "it is given {} bytes, and the device's limit is {limit}", bytes.len);
        item.buffer = vk::DescriptorBufferInfo { buffer: bytes.buffer, offset: bytes.offset, range: bytes.len };
        Ok(())
    }

    fn resolve_image(
        &mut self,
        descriptor: &Descriptor,
        bind: Bind<'_>,
        wanted: AccessSet,
        item: &mut Item,
    ) -> Result<()> {
        if let (Source::View(view), true) = (bind.source, wanted.contains(Access::Sampled)) {
            ensure!(view.usage().contains(ImageUsage::SAMPLED), "the engine's image was not made to be sampled");
            ensure!(descriptor.view == Some(view.view_type()), "the engine's view is a {:?}", view.view_type());
            self.keep_asset(view, view.device(), view.image().sharing().is_concurrent())?;
            (item.image.image_view, item.image.image_layout) =
                (view.handle(), vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL);
            return Ok(());
        }
        let image = self.find_image(bind, wanted)?;
        let multisampled = image.desc.samples > 1;
        ensure!(multisampled == descriptor.multisampled, "the shader and the image differ in multisampling");
        let slot = image.binding.slot.filter(|_| image.used.access == Access::Input);
        let key = image.view_key(descriptor.view.filter(|_| slot.is_none()));
        item.image.image_view = image.object.view_handle(self.run.context, &key)?;
        item.image.image_layout = image.layout();
        if let Some(slot) = slot {
            let slot = if key.range.aspects == Aspects::STENCIL { Slot::Stencil } else { slot };
            item.input = Some(InputAttachment { set: descriptor.set, binding: descriptor.binding, slot });
            item.kind = Type::INPUT_ATTACHMENT;
        }
        Ok(())
    }

    fn resolve_structure(&mut self, bind: Bind<'_>, item: &mut Item) -> Result<()> {
        item.structure = if let Source::Structure(asset) = bind.source {
            self.keep_asset(asset, asset.device(), asset.buffer().buffer().sharing().is_concurrent())?;
            asset.handle()
        } else {
            let found = self.find(bind, AccessSet::of(&[Access::AccelRead]))?;
            found.object.structure().ok_or_else(|| self.is_not(&found, "an acceleration structure"))?.handle()
        };
        Ok(())
    }
}

/// Pushes descriptors where the device can, and else allocates sets from pools that are reset with the frame.
#[derive(Default)]
pub(crate) struct Writer {
    writes: Vec<vk::WriteDescriptorSet<'static>>,
    structures: Vec<vk::WriteDescriptorSetAccelerationStructureKHR<'static>>,
    pools: Vec<Owned<vk::DescriptorPool>>,
    /// The pools that have been allocated from.
    used: usize,
}

impl Writer {
    pub fn reset(&mut self) -> Result<()> {
        for pool in &self.pools[..std::mem::take(&mut self.used)] {
            // SAFETY: the GPU is done with the frame that used its sets.
            unsafe { pool.vk().reset_descriptor_pool(pool.handle, vk::DescriptorPoolResetFlags::empty()) }?;
        }
        Ok(())
    }

    pub(super) fn write(
        &mut self,
        context: &Arc<Context>,
        commands: vk::CommandBuffer,
        built: &Built,
        index: u32,
        items: &[Item],
    ) -> Result<()> {
        let (point, layout) = (built.bind_point, built.layout.handle);
        // SAFETY: the set has the layout's own, and lives until the frame is done.
        let bind = |set| unsafe { context.vk.cmd_bind_descriptor_sets(commands, point, layout, index, &[set], &[]) };
        if let Some(item) = items.first().filter(|item| item.table != vk::DescriptorSet::null()) {
            bind(item.table);
            return Ok(());
        }
        let set = match built.pushes && index == 0 {
            true => vk::DescriptorSet::null(),
            false => self.allocate(context, built.set_layouts[index as usize].handle, items.len())?,
        };
        self.writes.clear();
        self.structures.clear();
        // The writes point into this, so it must not move.
        self.structures.reserve(items.len());
        for item in items {
            let mut write = vk::WriteDescriptorSet {
                dst_set: set,
                dst_binding: item.binding,
                dst_array_element: item.element,
                descriptor_count: 1,
                descriptor_type: item.kind,
                p_image_info: &item.image,
                p_buffer_info: &item.buffer,
                ..Default::default()
            };
            if item.kind == Type::ACCELERATION_STRUCTURE_KHR {
                write.p_next = self.structures.as_ptr_range().end.cast();
                self.structures.push(vk::WriteDescriptorSetAccelerationStructureKHR {
                    acceleration_structure_count: 1,
                    p_acceleration_structures: &item.structure,
                    ..Default::default()
                });
            }
            self.writes.push(write);
        }
        let writes = &self.writes;
        // SAFETY: each write suits the layout, and what it names lives until the frame is done.
        unsafe {
            if set == vk::DescriptorSet::null() {
                let push = context.device.fns().khr_push_descriptor.cmd_push_descriptor_set_khr;
                push(commands, point, layout, 0, writes.len() as u32, writes.as_ptr());
            } else {
                context.vk.update_descriptor_sets(writes, &[]);
                bind(set);
            }
        }
        Ok(())
    }

    fn allocate(
        &mut self,
        context: &Arc<Context>,
        layout: vk::DescriptorSetLayout,
        descriptors: usize,
    ) -> Result<vk::DescriptorSet> {
        let layouts = [layout];
        for row in self.used.saturating_sub(1).. {
            let is_new = row == self.pools.len();
            if is_new {
                self.pools.push(pool(context, descriptors.max(POOL_DESCRIPTORS) as u32)?);
            }
            self.used = row + 1;
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(self.pools[row].handle);
            let (allocate, mut set) = (context.vk.fp_v1_0().allocate_descriptor_sets, vk::DescriptorSet::null());
            // SAFETY: only this thread uses the pool.
            match unsafe { allocate(context.vk.handle(), &info.set_layouts(&layouts), &mut set) } {
                vk::Result::ERROR_OUT_OF_POOL_MEMORY | vk::Result::ERROR_FRAGMENTED_POOL if !is_new => {}
                result => return Ok(result.result_with_success(set)?),
            }
        }
        Err(Error::OutOfMemory)
    }
}

fn pool(context: &Arc<Context>, descriptor_count: u32) -> Result<Owned<vk::DescriptorPool>> {
    let images = [Type::SAMPLER, Type::COMBINED_IMAGE_SAMPLER, Type::SAMPLED_IMAGE, Type::STORAGE_IMAGE];
    let others = [Type::INPUT_ATTACHMENT, Type::UNIFORM_BUFFER, Type::STORAGE_BUFFER];
    let structures =
        context.device.enabled_features().acceleration_structure.then_some(Type::ACCELERATION_STRUCTURE_KHR);
    let kinds = images.into_iter().chain(others).chain(structures);
    let sizes: Vec<_> = kinds.map(|ty| vk::DescriptorPoolSize { ty, descriptor_count }).collect();
    let info = vk::DescriptorPoolCreateInfo::default().max_sets(POOL_SETS).pool_sizes(&sizes);
    // SAFETY: the device has all these kinds.
    context.own(|vk| unsafe { vk.create_descriptor_pool(&info, None) }, ash::Device::destroy_descriptor_pool)
}
