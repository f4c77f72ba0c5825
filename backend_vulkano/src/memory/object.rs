//! One physical image, buffer or acceleration structure, with the views that have been asked of it.

use super::vulkano_format;
use crate::device::{Context, Count};
use crate::error::ensure;
use crate::{Error, Result};
use ahash::AHashMap;
use ash::vk;
use framewright::{Access, AccessSet, Aspects, Desc, Format, ImageDesc, Physical, Subresources};
use parking_lot::RwLock;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use vulkano::VulkanObject;
use vulkano::acceleration_structure::AccelerationStructure;
use vulkano::buffer::Subbuffer;
use vulkano::image::view::{ImageView, ImageViewCreateInfo, ImageViewType};
use vulkano::image::{Image, ImageCreateFlags, ImageSubresourceRange, ImageType, ImageUsage};

pub(crate) enum Storage {
    Image(Arc<Image>),
    Buffer(Subbuffer<[u8]>),
    Structure(Arc<AccelerationStructure>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ViewKey {
    pub range: Subresources,
    pub kind: ImageViewType,
    pub format: Format,
    /// A view in another format may not support all of its image's usage, so each is made for one.
    pub usage: ImageUsage,
}

pub(crate) struct Object {
    pub desc: Desc,
    pub storage: Storage,
    /// Whether the engine may hold its vulkano object, so that it must never be recycled.
    pub handed_out: AtomicBool,
    /// Usage that it was made with and that vulkano does not know.
    extra_usage: u32,
    views: RwLock<AHashMap<ViewKey, (Arc<ImageView>, Count)>>,
    /// The first few of those again, to find with no lock and no pointer to follow. Most images have no more.
    first_views: [OnceLock<(ViewKey, vk::ImageView)>; 3],
    _count: Count,
}

impl Object {
    pub fn new(storage: Storage, extra_usage: u32, count: Count) -> Result<Arc<Self>> {
        let desc = match &storage {
            Storage::Buffer(buffer) => Desc::Buffer(buffer.size()),
            Storage::Structure(structure) => Desc::AccelerationStructure(structure.size()),
            Storage::Image(image) => Desc::Image(ImageDesc {
                format: Format::from_raw(vk::Format::from(image.format()).as_raw() as u32)
                    .ok_or_else(|| Error::invalid("the image's format is unknown"))?,
                size: image.extent(),
                volume: image.image_type() == ImageType::Dim3d,
                mips: image.mip_levels(),
                layers: image.array_layers(),
                samples: image.samples().into(),
            }),
        };
        Ok(Arc::new(Self {
            desc,
            storage,
            extra_usage,
            handed_out: AtomicBool::new(false),
            views: RwLock::default(),
            first_views: Default::default(),
            _count: count,
        }))
    }

    pub fn image(&self) -> Option<&Arc<Image>> {
        match &self.storage {
            Storage::Image(image) => Some(image),
            _ => None,
        }
    }

    /// The buffer, or the one that holds the acceleration structure.
    pub fn bytes(&self) -> Option<&Subbuffer<[u8]>> {
        match &self.storage {
            Storage::Image(_) => None,
            Storage::Buffer(buffer) => Some(buffer),
            Storage::Structure(structure) => Some(structure.buffer()),
        }
    }

    pub fn structure(&self) -> Option<&Arc<AccelerationStructure>> {
        match &self.storage {
            Storage::Structure(structure) => Some(structure),
            _ => None,
        }
    }

    pub fn image_handle(&self) -> vk::Image {
        self.image().map_or(vk::Image::null(), |image| image.handle())
    }

    pub fn is_concurrent(&self) -> bool {
        self.image().is_some_and(|image| image.sharing().is_concurrent())
            || self.bytes().is_some_and(|bytes| bytes.buffer().sharing().is_concurrent())
    }

    /// Its `VkImageUsageFlags` or `VkBufferUsageFlags`.
    fn vulkan_usage(&self) -> u32 {
        self.extra_usage
            | self.image().map_or(0, |image| vk::ImageUsageFlags::from(image.usage()).as_raw())
            | self.bytes().map_or(0, |bytes| vk::BufferUsageFlags::from(bytes.buffer().usage()).as_raw())
    }

    /// The likely accesses of its kind that it was made for.
    pub fn accesses(&self) -> AccessSet {
        use Access::*;
        let likely: &[_] = match self.desc {
            Desc::Image(image) if image.format.aspects() == Aspects::COLOR => {
                &[Sampled, StorageRead, CopySrc, CopyDst, Color]
            }
            Desc::Image(_) => &[Sampled, CopySrc, CopyDst, Depth],
            Desc::Buffer(_) => &[StorageRead, Uniform, Vertex, Index, Indirect, AccelInput, CopySrc, CopyDst],
            Desc::AccelerationStructure(_) => &[AccelRead],
        };
        likely.iter().copied().filter(|&access| self.is_made_for(access)).collect()
    }

    pub fn is_made_for(&self, access: Access) -> bool {
        let alone = Physical { desc: self.desc, usage: AccessSet::of(&[access]), ..Physical::default() };
        alone.vulkan_usage() & !self.vulkan_usage() == 0
    }

    /// Checks that it was made for all that a plan does with it.
    pub fn ensure_suits(&self, needed: &Physical) -> Result<()> {
        ensure!(self.desc == needed.desc, "it is declared as {:?}, but was made as {:?}", needed.desc, self.desc);
        ensure!(
            needed.vulkan_usage() & !self.vulkan_usage() == 0,
            "it was not made for {:?}; list all of its usage where it is created",
            needed.usage.iter().filter(|&access| !self.is_made_for(access)).map(Access::name).collect::<Vec<_>>()
        );
        let flags = ImageCreateFlags::from(vk::ImageCreateFlags::from_raw(needed.flags.bits().into()));
        let missing = self.image().map_or(ImageCreateFlags::empty(), |image| flags - image.flags());
        ensure!(missing.is_empty(), "its views need the create flags {missing:?}, which it was made without");
        Ok(())
    }

    /// A view, which is made the first time. It lives as long as the object.
    pub fn view(&self, context: &Context, key: &ViewKey) -> Result<Arc<ImageView>> {
        self.with_view(context, key, Arc::clone)
    }

    /// The handle of that view.
    #[inline]
    pub fn view_handle(&self, context: &Context, key: &ViewKey) -> Result<vk::ImageView> {
        match self.first_views.iter().map_while(OnceLock::get).find(|(its, _)| its == key) {
            Some(&(_, handle)) => Ok(handle),
            None => self.with_view(context, key, |view| view.handle()),
        }
    }

    #[inline(never)]
    fn with_view<T>(&self, context: &Context, key: &ViewKey, get: fn(&Arc<ImageView>) -> T) -> Result<T> {
        if let Some((view, _)) = self.views.read().get(key) {
            return Ok(get(view));
        }
        let (made, mut views) = (self.make_view(context, key)?, self.views.write());
        let first = self.first_views.get(views.len());
        let (view, _) = views.entry(*key).or_insert_with(|| {
            if let Some(first) = first {
                first.get_or_init(|| (*key, made.0.handle()));
            }
            made
        });
        Ok(get(view))
    }

    #[cold]
    fn make_view(&self, context: &Context, key: &ViewKey) -> Result<(Arc<ImageView>, Count)> {
        let image = self.image().ok_or_else(|| Error::invalid("only an image has views"))?;
        let info = ImageViewCreateInfo {
            view_type: key.kind,
            format: vulkano_format(key.format)?,
            subresource_range: ImageSubresourceRange {
                aspects: subresource_range(key.range).aspect_mask.into(),
                mip_levels: key.range.mips.start..key.range.mips.end,
                array_layers: key.range.layers.start..key.range.layers.end,
            },
            usage: key.usage & image.usage(),
            ..Default::default()
        };
        let count = context.count()?;
        Ok((ImageView::new(image.clone(), info)?, count))
    }
}

pub(crate) fn subresource_range(range: Subresources) -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange {
        aspect_mask: vk::ImageAspectFlags::from_raw(range.aspects.bits().into()),
        base_mip_level: range.mips.start,
        level_count: range.mips.len() as u32,
        base_array_layer: range.layers.start,
        layer_count: range.layers.len() as u32,
    }
}

/// The aspects and layers of `range`, in one mip.
pub(crate) fn layers_of(range: Subresources, mip_level: u32) -> vk::ImageSubresourceLayers {
    let vk::ImageSubresourceRange { aspect_mask, base_array_layer, layer_count, .. } = subresource_range(range);
    vk::ImageSubresourceLayers { aspect_mask, mip_level, base_array_layer, layer_count }
}
