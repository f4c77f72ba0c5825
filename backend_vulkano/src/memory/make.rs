//! Making physical resources from the plan's descriptions.

use super::{Object, Storage};
use crate::device::{BLOCK_BYTES, Context};
use crate::error::ensure;
use crate::{Error, Result};
use ash::vk;
use framewright::{Access, AccessSet, CreateFlags, Desc, Format, ImageDesc, Physical, Requirements};
use std::sync::Arc;
use vulkano::acceleration_structure::{AccelerationStructure, AccelerationStructureCreateInfo};
use vulkano::buffer::sys::RawBuffer;
use vulkano::buffer::{BufferCreateInfo, BufferUsage, Subbuffer};
use vulkano::format::FormatFeatures;
use vulkano::image::sys::RawImage;
use vulkano::image::{ImageCreateInfo, ImageType, ImageUsage};
use vulkano::memory::allocator::{AllocationType, DeviceLayout, MemoryAllocator};
use vulkano::memory::{
    DedicatedAllocation, DeviceMemory, MemoryAllocateFlags, MemoryAllocateInfo, MemoryPropertyFlags,
    MemoryRequirements, ResourceMemory,
};
use vulkano::sync::Sharing;

/// Enough for the address of any acceleration structure, scratch buffer or shader table.
const ADDRESS_ALIGNMENT: u64 = 256;
/// vulkano has no name for this usage.
pub(crate) const SHADING_RATE_USAGE: u32 = vk::ImageUsageFlags::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR.as_raw();

pub(crate) fn vulkano_format(format: Format) -> Result<vulkano::format::Format> {
    let known = vk::Format::from_raw(format.raw() as i32).try_into();
    known.map_err(|()| Error::invalid(format_args!("vulkano does not know the format {format}")))
}

/// vulkano's own cache allocates on every lookup with some drivers.
pub(crate) fn format_features(context: &Context, format: Format) -> Result<FormatFeatures> {
    if let Some(&known) = context.format_features.read().get(&format) {
        return Ok(known);
    }
    let features = context.device.physical_device().format_properties(vulkano_format(format)?)?.optimal_tiling_features;
    context.format_features.write().insert(format, features);
    Ok(features)
}

/// `physical` as it is made to outlive a frame. It can be copied, and suits its passes whether they merge or not.
pub(crate) fn lasting(mut physical: Physical) -> Physical {
    physical.usage = physical.usage.with(Access::CopySrc).with(Access::CopyDst);
    let Some(image) = physical.desc.image() else { return physical };
    let drawn = physical.usage.intersects(AccessSet::of(&[Access::Color, Access::Depth, Access::DepthRead]));
    if physical.usage.contains(Access::Input) || drawn && physical.usage.contains(Access::Sampled) {
        physical.usage = physical.usage.with(Access::Sampled).with(Access::Input);
    }
    if image.layers >= 6 && image.size[0] == image.size[1] && image.samples == 1 {
        physical.flags |= CreateFlags::CUBE_COMPATIBLE;
    }
    if image.volume && drawn {
        physical.flags |= CreateFlags::ARRAY_2D_COMPATIBLE;
    }
    physical
}

pub(crate) fn allocate(
    context: &Context,
    bytes: u64,
    memory_type: u32,
    dedicated: Option<DedicatedAllocation<'_>>,
) -> Result<Arc<DeviceMemory>> {
    let addressed = context.device.enabled_features().buffer_device_address;
    let info = MemoryAllocateInfo {
        allocation_size: bytes,
        memory_type_index: memory_type,
        dedicated_allocation: dedicated,
        flags: if addressed { MemoryAllocateFlags::DEVICE_ADDRESS } else { MemoryAllocateFlags::empty() },
        ..Default::default()
    };
    Ok(Arc::new(DeviceMemory::allocate(context.device.clone(), info)?))
}

#[expect(clippy::large_enum_variant, reason = "it lives on the stack for one call")]
enum Raw {
    Image(RawImage),
    Buffer(RawBuffer),
}

/// A resource that has no memory yet.
pub(crate) struct Unbound {
    raw: Raw,
    physical: Physical,
}

impl Unbound {
    pub fn new(context: &Context, physical: &Physical) -> Result<Self> {
        let raw = match physical.desc {
            Desc::Image(image) => Raw::Image(raw_image(context, physical, &image)?),
            Desc::Buffer(size) | Desc::AccelerationStructure(size) => {
                let usage = BufferUsage::from(vk::BufferUsageFlags::from_raw(physical.vulkan_usage()));
                ensure!(size > 0 && !usage.is_empty(), "it has no size or no usage");
                let sharing = context.sharing(physical.sharing.is_concurrent());
                let info = BufferCreateInfo { size, usage, sharing, ..Default::default() };
                Raw::Buffer(RawBuffer::new(context.device.clone(), info)?)
            }
        };
        Ok(Self { raw, physical: *physical })
    }

    fn needs(&self) -> MemoryRequirements {
        match &self.raw {
            Raw::Image(image) => image.memory_requirements()[0],
            Raw::Buffer(buffer) => {
                let needs = *buffer.memory_requirements();
                let addressed = buffer.usage().intersects(BufferUsage::SHADER_DEVICE_ADDRESS);
                let alignment = needs.layout.alignment().as_devicesize().max(ADDRESS_ALIGNMENT);
                let wider = DeviceLayout::from_size_alignment(needs.layout.size(), alignment).filter(|_| addressed);
                MemoryRequirements { layout: wider.unwrap_or(needs.layout), ..needs }
            }
        }
    }

    fn dedication(&self) -> DedicatedAllocation<'_> {
        match &self.raw {
            Raw::Image(image) => DedicatedAllocation::Image(image),
            Raw::Buffer(buffer) => DedicatedAllocation::Buffer(buffer),
        }
    }

    pub fn requirements(&self, context: &Context) -> Result<Requirements> {
        let needs = self.needs();
        let mut wanted = MemoryPropertyFlags::DEVICE_LOCAL;
        if self.physical.memoryless {
            wanted |= MemoryPropertyFlags::LAZILY_ALLOCATED;
        }
        let types = context.device.physical_device().memory_properties().memory_types.iter().zip(0..);
        // Vulkan lists the types with fewer properties first.
        let (_, memory_type) = (types.filter(|(_, index)| needs.memory_type_bits >> index & 1 != 0))
            .min_by_key(|(kind, _)| (wanted - kind.property_flags).count())
            .ok_or_else(|| Error::invalid("no memory type suits it"))?;
        let (size, alignment) = (needs.layout.size(), needs.layout.alignment().as_devicesize());
        Ok(Requirements { size, alignment, memory_type, dedicated: needs.requires_dedicated_allocation })
    }

    /// Binds it to part of a heap.
    ///
    /// # Safety
    /// Its uses must be synchronised with those of whatever else is bound to these bytes.
    pub unsafe fn placed(
        self,
        context: &Context,
        heap: &Arc<DeviceMemory>,
        offset: u64,
        name: &str,
    ) -> Result<Arc<Object>> {
        let size = self.needs().layout.size();
        ensure!(offset.saturating_add(size) <= heap.allocation_size(), "it does not fit in its heap");
        // SAFETY: the caller synchronises the aliases.
        self.bind(context, unsafe { ResourceMemory::from_device_memory_unchecked(heap.clone(), offset, size) }, name)
    }

    /// Binds it to an allocation of its own.
    pub fn dedicated(self, context: &Context, name: &str) -> Result<Arc<Object>> {
        let needs = self.requirements(context)?;
        let memory = allocate(context, needs.size, needs.memory_type, Some(self.dedication()))?;
        // SAFETY: nothing else is bound to the new memory.
        self.bind(context, unsafe { ResourceMemory::new_dedicated_unchecked(memory) }, name)
    }

    /// Binds it to memory from the allocator.
    pub fn allocated(self, context: &Context, name: &str) -> Result<Arc<Object>> {
        let needs = self.requirements(context)?;
        if needs.dedicated || needs.size > BLOCK_BYTES / 4 {
            return self.dedicated(context, name);
        }
        let kind = if matches!(self.raw, Raw::Image(_)) { AllocationType::NonLinear } else { AllocationType::Linear };
        let allocation = context.allocator.allocate_from_type(needs.memory_type, self.needs().layout, kind, false)?;
        // SAFETY: the allocation is new, and from this allocator.
        self.bind(context, unsafe { ResourceMemory::from_allocation(context.allocator.clone(), allocation) }, name)
    }

    fn bind(self, context: &Context, memory: ResourceMemory, name: &str) -> Result<Arc<Object>> {
        let count = context.count()?;
        let storage = match self.raw {
            Raw::Image(image) => {
                context.name(&image, name)?;
                Storage::Image(Arc::new(image.bind_memory([memory]).map_err(|(error, ..)| error)?))
            }
            Raw::Buffer(buffer) => {
                context.name(&buffer, name)?;
                let bytes = Subbuffer::new(Arc::new(buffer.bind_memory(memory).map_err(|(error, ..)| error)?));
                if let Desc::Buffer(_) = self.physical.desc {
                    Storage::Buffer(bytes)
                } else {
                    let info = AccelerationStructureCreateInfo::new(bytes);
                    // SAFETY: the buffer is reached through the structure alone.
                    Storage::Structure(unsafe { AccelerationStructure::new(context.device.clone(), info) }?)
                }
            }
        };
        Object::new(storage, SHADING_RATE_USAGE * u32::from(self.physical.usage.contains(Access::ShadingRate)), count)
    }
}

fn raw_image(context: &Context, physical: &Physical, image: &ImageDesc) -> Result<RawImage> {
    let empty = image.size.contains(&0) || image.mips == 0 || image.layers == 0;
    ensure!(!empty && physical.vulkan_usage() != 0, "it has no size or no usage");
    let is_withheld =
        |&(format, usage): &(Format, AccessSet)| format == image.format && usage.intersects(physical.usage);
    ensure!(
        !context.without_formats.iter().any(is_withheld),
        "{} is not supported for {:?}",
        image.format,
        physical.usage
    );
    let info = ImageCreateInfo {
        flags: vk::ImageCreateFlags::from_raw(physical.flags.bits().into()).into(),
        image_type: if image.volume { ImageType::Dim3d } else { ImageType::Dim2d },
        format: vulkano_format(image.format)?,
        extent: image.size,
        array_layers: image.layers,
        mip_levels: image.mips,
        samples: image.samples.try_into().map_err(|()| Error::invalid("its samples are not a power of two"))?,
        usage: vk::ImageUsageFlags::from_raw(physical.vulkan_usage()).into(),
        sharing: context.sharing(physical.sharing.is_concurrent()),
        ..Default::default()
    };
    let made = match physical.usage.contains(Access::ShadingRate) {
        true => shading_rate_image(context, info),
        false => RawImage::new(context.device.clone(), info).map_err(Error::from),
    };
    made.map_err(|error| match error {
        Error::Invalid(cause) => {
            let (format, usage) = (image.format, physical.usage);
            Error::invalid(format_args!("{format} of this shape is not supported for {usage:?}: {cause}"))
        }
        other => other,
    })
}

/// Makes the image through ash, with the usage that vulkano lacks. It can be sampled too, or vulkano would refuse it
/// any view.
fn shading_rate_image(context: &Context, info: ImageCreateInfo) -> Result<RawImage> {
    let (device, info) = (&context.device, ImageCreateInfo { usage: info.usage | ImageUsage::SAMPLED, ..info });
    ensure!(device.enabled_features().attachment_fragment_shading_rate, "`attachment_fragment_shading_rate` is off");
    ensure!(info.format == vulkano::format::Format::R8_UINT, "only R8_UINT is sure to hold shading rates");
    // vulkano checks all the rest.
    RawImage::new(device.clone(), info.clone())?;
    let mut raw = vk::ImageCreateInfo::default()
        .flags(info.flags.into())
        .image_type(info.image_type.into())
        .format(info.format.into())
        .extent(vk::Extent3D { width: info.extent[0], height: info.extent[1], depth: info.extent[2] })
        .mip_levels(info.mip_levels)
        .array_layers(info.array_layers)
        .samples(info.samples.into())
        .usage(vk::ImageUsageFlags::from(info.usage) | vk::ImageUsageFlags::from_raw(SHADING_RATE_USAGE));
    if let Sharing::Concurrent(families) = &info.sharing {
        raw = raw.sharing_mode(vk::SharingMode::CONCURRENT).queue_family_indices(families);
    }
    // SAFETY: the feature is on and the format suits it. `info` describes the image, but for that usage.
    unsafe { Ok(RawImage::from_handle(device.clone(), context.vk.create_image(&raw, None)?, info.clone())?) }
}
