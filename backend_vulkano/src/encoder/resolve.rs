//! From what a callback names to the declared use, and on to the physical resource.

use super::Encoder;
use super::bind::{Bind, Source};
use crate::error::ensure;
use crate::execute::Run;
use crate::memory::{Object, ViewKey};
use crate::{Error, Result};
use ash::vk;
use framewright::{
    Access, AccessSet, Aspects, Binding, ImageDesc, Part, Queue, Range, ResourceId, Selection, Span, Subresources, Use,
    UseId, kind,
};
use std::sync::Arc;
use vulkano::VulkanObject;
use vulkano::buffer::{BufferUsage, Subbuffer};
use vulkano::device::{Device, DeviceOwned};
use vulkano::image::ImageUsage;
use vulkano::image::view::ImageViewType;

pub(super) const ANY: AccessSet = AccessSet::of(&Access::ALL);

/// A declared use, narrowed to what was asked for.
pub(super) struct Found<'r> {
    pub used: Use,
    pub binding: Binding,
    pub object: &'r Object,
}

pub(super) struct FoundImage<'r> {
    pub used: Use,
    pub binding: Binding,
    pub object: &'r Object,
    pub desc: &'r ImageDesc,
    pub range: Subresources,
}

#[derive(Clone, Copy)]
pub(super) struct Bytes {
    pub buffer: vk::Buffer,
    pub offset: u64,
    pub len: u64,
}

impl<'r> Found<'r> {
    pub fn image(&self) -> Option<FoundImage<'r>> {
        let Self { used, binding, object } = *self;
        Some(FoundImage { used, binding, object, desc: object.desc.image()?, range: used.range.image()? })
    }

    /// The whole buffer, and the range that is used of it.
    pub fn bytes(&self) -> Option<(&'r Subbuffer<[u8]>, std::ops::Range<u64>)> {
        match self.used.range {
            Range::Bytes { start, end } => Some((self.object.bytes()?, start..end)),
            Range::Image(_) => None,
        }
    }
}

impl FoundImage<'_> {
    pub fn layout(&self) -> vk::ImageLayout {
        vk::ImageLayout::from_raw(self.binding.layout.to_vulkan())
    }

    /// The part in use of the range's `nth` mip.
    pub fn extent(&self, run: &Run<'_>, nth: u32) -> [u32; 3] {
        run.payload.extent(self.used.resource, self.desc, self.range.mips.start + nth)
    }

    /// The view for a shader, of the type that it asks for or else of the plainest. It has depth, not stencil, of both.
    pub fn view_key(&self, asked: Option<ImageViewType>) -> ViewKey {
        let kind = asked.unwrap_or(match (self.used.selection.cube, self.range.layers.len()) {
            _ if self.desc.volume => ImageViewType::Dim3d,
            (true, 6) => ImageViewType::Cube,
            (true, _) => ImageViewType::CubeArray,
            (false, 1) => ImageViewType::Dim2d,
            (false, _) => ImageViewType::Dim2dArray,
        });
        let usage = match self.used.access {
            Access::Input if self.binding.slot.is_some() => ImageUsage::INPUT_ATTACHMENT,
            Access::Sampled | Access::Input => ImageUsage::SAMPLED,
            Access::StorageRead | Access::StorageWrite | Access::StorageReadWrite => ImageUsage::STORAGE,
            _ => self.object.image().map_or(ImageUsage::empty(), |image| image.usage()),
        };
        let aspects = if self.range.aspects.contains(Aspects::DEPTH) { Aspects::DEPTH } else { self.range.aspects };
        let format = self.used.view_format(self.desc.format);
        ViewKey { range: Subresources { aspects, ..self.range }, kind, format, usage }
    }
}

/// `used` with only the part that is `asked` for, if that lies within it.
fn narrowed(used: Use, asked: &Selection) -> Option<Use> {
    if *asked == used.selection || *asked == Selection::default() {
        return Some(used);
    }
    let span = |[start, count]: [u32; 2]| Span { start, end: start.saturating_add(count) };
    let range = match (used.range, asked.bytes) {
        (Range::Image(whole), _) => Range::Image(Subresources {
            aspects: asked.aspect.unwrap_or(whole.aspects),
            mips: asked.mips.map_or(whole.mips, span),
            layers: asked.layers.map_or(whole.layers, span),
        }),
        (_, Some([start, size])) => Range::Bytes { start, end: start.saturating_add(size) },
        (whole, None) => whole,
    };
    let same_view =
        (used.selection.cube || !asked.cube) && asked.format.is_none_or(|it| used.selection.format == Some(it));
    (same_view && used.range.intersection(range) == Some(range)).then_some(Use { range, ..used })
}

impl<'r> Encoder<'r> {
    fn id_of(&self, part: &Part<kind::Any>) -> Result<ResourceId> {
        self.run.graph.resolve(part.resource).ok_or_else(|| {
            let pass = self.declared.named_pass(self.pass);
            framewright::Error::StaleHandle { at: pass.source, pass: Some(pass) }.into()
        })
    }

    pub(crate) fn nth_use(&self, nth: usize) -> Result<Use> {
        let uses = self.declared.use_ids(self.pass);
        ensure!(nth < uses.len(), "it asks for use {nth}, but declared {}", uses.len());
        Ok(self.declared.use_in(self.pass, UseId(uses.start + nth as u32)))
    }

    #[cold]
    fn undeclared(&self, resource: ResourceId, wanted: AccessSet, asked: &Selection) -> Error {
        let names: Vec<_> = wanted.iter().map(|access| format!("`{access}`")).collect();
        let how = if wanted == ANY { "in any way".into() } else { format!("as {}", names.join(" or ")) };
        let part = if *asked == Selection::default() { "" } else { ", in the part or view that it asks for" };
        let (pass, resource) = (self.declared.named_pass(self.pass), self.declared.named_resource(resource));
        Error::Undeclared { pass, resource, wanted: format!("{how}{part}").into() }
    }

    /// The use that was declared just so, or else the one that holds the part.
    fn use_of(&self, part: &Part<kind::Any>, wanted: AccessSet) -> Result<Use> {
        let id = self.id_of(part)?;
        let (mut found, mut ambiguous, writer) = (None::<Use>, false, part.written_by.map(|pass| pass.id()));
        for used in self.declared.uses(self.pass) {
            let suits = used.resource == id && wanted.contains(used.access) && used.previous == part.previous;
            if !suits || writer.is_some() && writer != used.written_by {
                continue;
            }
            if used.selection == part.selection && used.written_by == writer {
                return Ok(used);
            }
            if let Some(used) = narrowed(used, &part.selection) {
                let first = found.get_or_insert(used);
                ambiguous |= (first.range, first.written_by) != (used.range, used.written_by);
            }
        }
        ensure!(!ambiguous, "it uses several parts of {}, so it must name one", self.declared.named_resource(id));
        found.ok_or_else(|| self.undeclared(id, wanted, &part.selection))
    }

    pub(super) fn resource_of(&self, bind: Bind<'_>) -> Result<ResourceId> {
        let Source::Part(part) = bind.source else { return Ok(self.find(bind, ANY)?.used.resource) };
        let id = self.id_of(&part)?;
        let is_declared = self.declared.uses(self.pass).any(|used| used.resource == id);
        if is_declared { Ok(id) } else { Err(self.undeclared(id, ANY, &Selection::default())) }
    }

    /// The use that `bind` stands for, which must be one of the `wanted` accesses.
    pub(super) fn find(&self, bind: Bind<'_>, wanted: AccessSet) -> Result<Found<'r>> {
        let used = match bind.source {
            Source::Part(part) => self.use_of(&part, wanted)?,
            Source::Nth(nth, asked) => {
                let used = self.nth_use(nth)?;
                let suiting = narrowed(used, &asked).filter(|used| wanted.contains(used.access));
                suiting.ok_or_else(|| self.undeclared(used.resource, wanted, &asked))?
            }
            _ => return Err(Error::invalid(format_args!("a resource declared as one of {wanted:?} is needed here"))),
        };
        let binding = self.run.plan.bindings[used.id.index()];
        Ok(Found { used, binding, object: self.run.object(binding.instance) })
    }

    #[cold]
    pub(super) fn is_not(&self, found: &Found<'_>, kind: &str) -> Error {
        Error::invalid(format_args!("{} is not {kind}", self.declared.named_resource(found.used.resource)))
    }

    pub(super) fn find_image(&self, bind: Bind<'_>, wanted: AccessSet) -> Result<FoundImage<'r>> {
        let found = self.find(bind, wanted)?;
        found.image().ok_or_else(|| self.is_not(&found, "an image"))
    }

    pub(super) fn any_image(&self, bind: Bind<'_>) -> Result<FoundImage<'r>> {
        self.find_image(bind, ANY)
    }

    pub(super) fn declared_bytes(&self, found: &Found<'_>) -> Result<Bytes> {
        let (whole, range) = found.bytes().ok_or_else(|| self.is_not(found, "a buffer"))?;
        Ok(Bytes {
            buffer: whole.buffer().handle(),
            offset: whole.offset() + range.start,
            len: range.end - range.start,
        })
    }

    /// A declared buffer; or, if `usage` is not empty, an asset made for that or inline bytes.
    pub(super) fn find_bytes(
        &mut self,
        bind: Bind<'_>,
        wanted: AccessSet,
        usage: BufferUsage,
        alignment: u64,
    ) -> Result<Bytes> {
        let bytes = match bind.source {
            Source::Bytes(bytes) if !usage.is_empty() => {
                ensure!(!bytes.is_empty(), "it gives no bytes where a buffer is needed");
                let staged = self.recorder.staging.write(self.run.context, bytes, alignment)?;
                Bytes { buffer: staged.buffer(), offset: staged.offset, len: staged.len }
            }
            Source::Buffer(asset) if !usage.is_empty() => {
                let buffer = asset.buffer();
                ensure!(buffer.usage().contains(usage), "it uses a buffer of the engine's that lacks {usage:?}");
                self.keep_asset(buffer, buffer.device(), buffer.sharing().is_concurrent())?;
                Bytes { buffer: buffer.handle(), offset: asset.offset(), len: asset.size() }
            }
            _ => self.declared_bytes(&self.find(bind, wanted)?)?,
        };
        let offset = bytes.offset;
        ensure!(offset.is_multiple_of(alignment), "it uses a buffer from byte {offset}, not a multiple of {alignment}");
        Ok(bytes)
    }

    pub(crate) fn keep_asset<T: Send + Sync + 'static>(
        &mut self,
        asset: &Arc<T>,
        device: &Arc<Device>,
        concurrent: bool,
    ) -> Result<()> {
        let context = self.run.context;
        ensure!(*device == context.device, "it uses an asset of another device");
        ensure!(
            concurrent || context.family(self.queue) == context.family(Queue::Graphics),
            "it runs on the {} queue, and uses an asset with exclusive sharing; share that concurrently, or pin the \
             pass to the graphics queue",
            self.queue
        );
        // Draws mostly repeat their assets, and counting a reference that other threads count too is slow.
        let is_it = |kept: &Arc<dyn Send + Sync>| std::ptr::addr_eq(Arc::as_ptr(kept), Arc::as_ptr(asset));
        if !self.recorder.keep.iter().rev().take(8).any(is_it) {
            self.recorder.keep.push(asset.clone());
        }
        Ok(())
    }
}
