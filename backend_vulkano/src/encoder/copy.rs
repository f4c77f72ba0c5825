//! Copies and blits, and staging for those to and from the host.

use super::Encoder;
use super::bind::{Bind, Source};
use super::resolve::{Bytes, FoundImage};
use crate::error::ensure;
use crate::execute::global_barrier;
use crate::frame::ReadbackSlot;
use crate::memory::{format_features, layers_of};
use crate::{Filter, Result};
use ash::vk;
use framewright::{
    Access, AccessSet, Accesses, Aspects, Dependency, Format, ImageDesc, Queue, Scope, Span, Stages, Subresources,
};
use std::sync::Arc;
use vulkano::buffer::BufferUsage;
use vulkano::format::FormatFeatures;

const FROM: AccessSet = AccessSet::of(&[Access::CopySrc]);
const TO: AccessSet = AccessSet::of(&[Access::CopyDst]);

/// One aspect of one mip, as it lies in a buffer.
pub(crate) struct Region {
    subresource: vk::ImageSubresourceLayers,
    extent: vk::Extent3D,
    block_bytes: u64,
    pub len: u64,
}

impl Region {
    /// An offset that suits every queue.
    pub fn alignment(&self) -> u64 {
        self.block_bytes * 4
    }

    pub fn at(&self, buffer_offset: u64) -> [vk::BufferImageCopy; 1] {
        let (image_subresource, image_extent) = (self.subresource, self.extent);
        [vk::BufferImageCopy { buffer_offset, image_subresource, image_extent, ..Default::default() }]
    }
}

/// The regions of part of an image, in the order in which they are packed.
pub(crate) fn regions(image: &ImageDesc, range: Subresources) -> impl Iterator<Item = Region> {
    range.aspects.iter().flat_map(move |aspects| {
        let format = match (aspects, image.format) {
            (Aspects::STENCIL, _) => Format::S8_UINT,
            (_, Format::D16_UNORM_S8_UINT) => Format::D16_UNORM,
            (_, Format::D32_SFLOAT_S8_UINT) => Format::D32_SFLOAT,
            (_, format) => format,
        };
        (range.mips.start..range.mips.end).map(move |mip| {
            let part = Subresources { aspects, mips: Span { start: mip, end: mip + 1 }, ..range };
            let (len, block_bytes) = (ImageDesc { format, ..*image }.bytes_of(part), format.block_bytes().into());
            Region { subresource: layers_of(part, mip), extent: extent(image.mip_size(mip)), block_bytes, len }
        })
    })
}

fn extent([width, height, depth]: [u32; 3]) -> vk::Extent3D {
    vk::Extent3D { width, height, depth }
}

/// Part of one axis of a blit.
#[derive(Clone, Copy)]
struct Stretch {
    from: [u32; 2],
    to: [u32; 2],
    is_edge: bool,
}

/// A linear filter clamps to the image and not to the part in use, so where it `may_overreach` and enlarges, the last
/// texel is scaled apart.
fn stretches(from: u32, to: u32, may_overreach: bool) -> impl Iterator<Item = Stretch> + Clone {
    let inner = from - u32::from(may_overreach && to >= from);
    let scaled = (f64::from(inner) * f64::from(to) / f64::from(from)).round() as u32;
    let parts = [
        Stretch { from: [0, inner], to: [0, scaled], is_edge: false },
        Stretch { from: [inner, from], to: [scaled, to], is_edge: true },
    ];
    parts.into_iter().filter(|part| part.to[0] < part.to[1])
}

fn packed_len(image: &FoundImage<'_>) -> Result<u64> {
    ensure!(image.desc.samples == 1, "a multisampled image cannot be copied to or from a buffer; resolve it first");
    Ok(regions(image.desc, image.range).map(|region| region.len).sum())
}

/// Pairs the mips of two parts that have as many aspects, mips and layers.
fn pairs(
    from: &FoundImage<'_>,
    to: &FoundImage<'_>,
) -> Result<impl Iterator<Item = (u32, vk::ImageSubresourceLayers, vk::ImageSubresourceLayers)> + use<>> {
    let (a, b) = (from.range, to.range);
    let shape = |range: Subresources| (range.aspects, range.mips.len(), range.layers.len());
    ensure!(shape(a) == shape(b), "it goes from {} to {}, which differ in shape", from.used.range, to.used.range);
    let same_texels = a.aspects == Aspects::COLOR || from.desc.format == to.desc.format;
    ensure!(same_texels, "depth and stencil cannot go from {} to {}", from.desc.format, to.desc.format);
    Ok((0..a.mips.len() as u32)
        .map(move |nth| (nth, layers_of(a, a.mips.start + nth), layers_of(b, b.mips.start + nth))))
}

impl Encoder<'_> {
    /// Copies all of `from` to `to`. Each is an image or a buffer, and `from` may be [`Bind::bytes`] or an asset buffer.
    ///
    /// Two images must be alike in size. Texels lie in a buffer as in a [`Readback`](crate::Readback). A buffer may
    /// be longer than what is copied to or from it.
    pub fn copy<'b>(&mut self, from: impl Into<Bind<'b>>, to: impl Into<Bind<'b>>) {
        self.attempt(|pass| pass.copy_any(from.into(), to.into()));
    }

    fn copy_any(&mut self, from: Bind<'_>, to: Bind<'_>) -> Result<()> {
        let target = self.find(to, TO)?;
        let source = match from.source {
            Source::Part(_) | Source::Nth(..) => self.find(from, FROM)?.image(),
            _ => None,
        };
        match (source, target.image(), from.source) {
            (Some(from), Some(to), _) => self.copy_images(&from, &to),
            (Some(from), None, _) => self.copy_packed(&from, self.declared_bytes(&target)?, false),
            (None, Some(to), Source::Bytes(bytes)) => self.upload_image(bytes, &to),
            (None, None, Source::Bytes([])) => Ok(()),
            (None, image, _) => {
                let from = self.find_bytes(from, FROM, BufferUsage::TRANSFER_SRC, 1)?;
                match image {
                    Some(to) => self.copy_packed(&to, from, true),
                    None => self.copy_bytes(from, self.declared_bytes(&target)?),
                }
            }
        }
    }

    fn copy_bytes(&self, from: Bytes, to: Bytes) -> Result<()> {
        ensure!(from.len <= to.len, "it copies {} bytes to {}", from.len, to.len);
        let region = vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size: from.len };
        // SAFETY: both ranges are ready for the copy, and long enough.
        unsafe { self.vk().cmd_copy_buffer(self.handle, from.buffer, to.buffer, &[region]) };
        Ok(())
    }

    fn copy_images(&self, from: &FoundImage<'_>, to: &FoundImage<'_>) -> Result<()> {
        let texels = |image: &FoundImage<'_>| {
            let ImageDesc { format, samples, .. } = *image.desc;
            (image.desc.mip_size(image.range.mips.start), format.block_bytes(), format.block_extent(), samples)
        };
        ensure!(texels(from) == texels(to), "it copies between images that differ in size, texels or samples");
        let (source, target) = (from.object.image_handle(), to.object.image_handle());
        for (_, src_subresource, dst_subresource) in pairs(from, to)? {
            let extent = extent(from.desc.mip_size(src_subresource.mip_level));
            let region = [vk::ImageCopy { src_subresource, dst_subresource, extent, ..Default::default() }];
            // SAFETY: both parts are ready for the copy, and alike.
            unsafe { self.vk().cmd_copy_image(self.handle, source, from.layout(), target, to.layout(), &region) };
        }
        Ok(())
    }

    fn copy_packed(&self, image: &FoundImage<'_>, bytes: Bytes, to_image: bool) -> Result<()> {
        let (len, mut offset) = (packed_len(image)?, bytes.offset);
        ensure!(len <= bytes.len, "the image takes {len} bytes, and the buffer has {}", bytes.len);
        let by_words = self.queue == Queue::Transfer || image.range.aspects != Aspects::COLOR;
        for region in regions(image.desc, image.range) {
            let is_aligned = offset.is_multiple_of(region.block_bytes) && (!by_words || offset.is_multiple_of(4));
            ensure!(is_aligned, "a mip would start at byte {offset} of the buffer, which is not aligned for it");
            self.copy_region(image, &region, bytes.buffer, offset, to_image);
            offset += region.len;
        }
        Ok(())
    }

    fn copy_region(&self, image: &FoundImage<'_>, region: &Region, buffer: vk::Buffer, offset: u64, to_image: bool) {
        let (handle, layout, region) = (image.object.image_handle(), image.layout(), region.at(offset));
        // SAFETY: both are ready for the copy, and the region is aligned and lies in the buffer.
        unsafe {
            match to_image {
                true => self.vk().cmd_copy_buffer_to_image(self.handle, buffer, handle, layout, &region),
                false => self.vk().cmd_copy_image_to_buffer(self.handle, handle, layout, buffer, &region),
            }
        }
    }

    fn upload_image(&mut self, mut bytes: &[u8], to: &FoundImage<'_>) -> Result<()> {
        let len = packed_len(to)?;
        ensure!(bytes.len() as u64 == len, "the image takes {len} bytes, and is given {}", bytes.len());
        for region in regions(to.desc, to.range) {
            let texels = bytes.split_off(..region.len as usize).unwrap_or_default();
            let staged = self.recorder.staging.write(self.run.context, texels, region.alignment())?;
            self.copy_region(to, &region, staged.buffer(), staged.offset, true);
        }
        Ok(())
    }

    pub(crate) fn read_back<'b>(&mut self, from: impl Into<Bind<'b>>, slot: &Arc<ReadbackSlot>) {
        self.attempt(|pass| {
            let (found, context, mut pieces) = (pass.find(from.into(), FROM)?, pass.run.context, Vec::new());
            if let Some(image) = found.image() {
                packed_len(&image)?;
                for region in regions(image.desc, image.range) {
                    let staged = pass.recorder.staging.reserve(context, region.len, region.alignment())?;
                    pass.copy_region(&image, &region, staged.buffer(), staged.offset, false);
                    pieces.push(staged);
                }
            } else {
                let from = pass.declared_bytes(&found)?;
                let staged = pass.recorder.staging.reserve(context, from.len, 4)?;
                pass.copy_bytes(from, Bytes { buffer: staged.buffer(), offset: staged.offset, len: staged.len })?;
                pieces.push(staged);
            }
            let (src, dst) =
                (Scope::new(Stages::COPY, Accesses::TRANSFER_WRITE), Scope::new(Stages::HOST, Accesses::HOST_READ));
            global_barrier(pass.vk(), pass.handle, Dependency { src, dst }, vk::DependencyFlags::empty());
            pass.recorder.readbacks.push((slot.clone(), pieces));
            Ok(())
        });
    }

    /// Scales the part in use of one image onto that of another, mip by mip, converting its format.
    pub fn blit<'b>(&mut self, from: impl Into<Bind<'b>>, to: impl Into<Bind<'b>>, filter: Filter) {
        self.attempt(|pass| {
            let from = pass.find_image(from.into(), AccessSet::of(&[Access::BlitSrc]))?;
            let to = pass.find_image(to.into(), AccessSet::of(&[Access::BlitDst]))?;
            pass.ensure_blits(from.desc.format, to.desc.format, filter)?;
            let (source, target) = (from.object.image_handle(), to.object.image_handle());
            for (nth, src_subresource, dst_subresource) in pairs(&from, &to)? {
                let (used, scaled) = (from.extent(pass.run, nth), to.extent(pass.run, nth));
                let whole = from.desc.mip_size(from.range.mips.start + nth);
                let [across, down] = [0, 1].map(|axis| {
                    stretches(used[axis], scaled[axis], filter == Filter::Linear && used[axis] < whole[axis])
                });
                for (x, y) in across.flat_map(|x| down.clone().map(move |y| (x, y))) {
                    let corners = |x: [u32; 2], y: [u32; 2], depth: u32| {
                        [0, 1].map(|end| vk::Offset3D { x: x[end] as i32, y: y[end] as i32, z: [0, depth as i32][end] })
                    };
                    let (src_offsets, dst_offsets) = (corners(x.from, y.from, used[2]), corners(x.to, y.to, scaled[2]));
                    let region = [vk::ImageBlit { src_subresource, src_offsets, dst_subresource, dst_offsets }];
                    let filter = if x.is_edge || y.is_edge { Filter::Nearest } else { filter }.into();
                    // SAFETY: both parts are ready for the blit, and their formats support it.
                    unsafe {
                        pass.vk().cmd_blit_image(
                            pass.handle,
                            source,
                            from.layout(),
                            target,
                            to.layout(),
                            &region,
                            filter,
                        )
                    };
                }
            }
            Ok(())
        });
    }

    fn ensure_blits(&self, from: Format, to: Format, filter: Filter) -> Result<()> {
        use framewright::FormatKind::{Encoded, Float};
        let (source, target) = (format_features(self.run.context, from)?, format_features(self.run.context, to)?);
        let converts = from.kind() == to.kind() || (from.kind(), to.kind()) == (Encoded, Float);
        let blits = source.intersects(FormatFeatures::BLIT_SRC) && target.intersects(FormatFeatures::BLIT_DST);
        ensure!(converts && blits, "the device cannot blit from {from} to {to}");
        let blends = source.intersects(FormatFeatures::SAMPLED_IMAGE_FILTER_LINEAR) && from.aspects() == Aspects::COLOR;
        ensure!(filter == Filter::Nearest || filter == Filter::Linear && blends, "{from} has no {filter:?} filter");
        Ok(())
    }
}
