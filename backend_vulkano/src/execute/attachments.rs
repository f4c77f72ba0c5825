//! A plan's attachments as Vulkan's structs, built once so that beginning a render pass is a single call.

use crate::Result;
use crate::device::Context;
use crate::frame::Payload;
use crate::memory::{Object, ViewKey};
use crate::pipeline::LEAST_COLORS;
use ash::vk;
use framewright::{
    Access, Attachment, Declared, Format, FormatKind, InstanceId, LoadOp, Plan, RenderPass, Slot, Span, StoreOp,
    Subresources, Use, UseId,
};
use vulkano::image::ImageUsage;
use vulkano::image::view::ImageViewType;

type Info = vk::RenderingAttachmentInfo<'static>;

/// An attachment that needs a view of an instance.
#[derive(Clone, Copy)]
pub(super) struct ViewBlank {
    pub instance: InstanceId,
    key: ViewKey,
    row: u32,
    resolves: bool,
}

/// One render pass, as rows of the attachments.
pub(super) struct Rendering {
    colors: Span,
    depth: Option<u32>,
    stencil: Option<u32>,
    /// With the size of its image.
    rate: Option<(u32, [u32; 2])>,
    /// The operation that ends it.
    pub end_op: u32,
}

#[derive(Default)]
pub(super) struct Attachments {
    /// By render pass.
    pub renderings: Vec<Rendering>,
    infos: Vec<Info>,
    /// The rows that are cleared, each with the use that says to what.
    clears: Vec<(u32, UseId, Format)>,
}

impl Attachments {
    pub fn with_room_for(plan: &Plan) -> Self {
        let (renderings, infos) = (plan.render_passes.len(), plan.attachments.len());
        Self { renderings: Vec::with_capacity(renderings), infos: Vec::with_capacity(infos), clears: Vec::new() }
    }

    /// Adds the plan's next render pass. Each view that it needs goes to `blank`, to be filled in later.
    pub fn push(&mut self, declared: &Declared<'_>, plan: &Plan, pass: &RenderPass, mut blank: impl FnMut(ViewBlank)) {
        let (attachments, first) = (plan.attachments_of(pass), self.infos.len());
        let colors = attachments.iter().filter(|it| matches!(it.slot, Slot::Color(_))).count().max(LEAST_COLORS);
        let colors = Span::new(first, first + colors);
        let mut rendering = Rendering { colors, depth: None, stencil: None, rate: None, end_op: 0 };
        self.infos.resize(colors.rows().end, Info::default());
        for attachment in attachments {
            let used = declared.use_in(attachment.pass, attachment.first_use);
            let Some((key, size)) = view_of(declared, &used) else { continue };
            let next = self.infos.len() as u32;
            let row = match attachment.slot {
                Slot::Color(slot) => colors.start + u32::from(slot),
                Slot::Depth => *rendering.depth.insert(next),
                Slot::Stencil => *rendering.stencil.insert(next),
                Slot::ShadingRate => rendering.rate.insert((next, size)).0,
            };
            self.infos.extend((row == next).then(Info::default));
            self.infos[row as usize] = describe(plan, attachment, key.format);
            blank(ViewBlank { instance: plan.bindings[used.id.index()].instance, key, row, resolves: false });
            if let Some(id) = attachment.resolve
                && let Some((key, _)) = view_of(declared, &declared.use_in(declared.pass_of(id), id))
            {
                blank(ViewBlank { instance: plan.bindings[id.index()].instance, key, row, resolves: true });
            }
            if attachment.load == LoadOp::Clear {
                self.clears.push((row, used.id, key.format));
            }
        }
        self.renderings.push(rendering);
    }

    pub fn fill(&mut self, context: &Context, blank: &ViewBlank, object: &Object) -> Result<()> {
        let info = &mut self.infos[blank.row as usize];
        let view = if blank.resolves { &mut info.resolve_image_view } else { &mut info.image_view };
        *view = object.view_handle(context, &blank.key)?;
        Ok(())
    }

    pub fn set_clear_values(&mut self, payload: &Payload) {
        for &(row, used, format) in &self.clears {
            self.infos[row as usize].clear_value = payload.clear_value(used, format);
        }
    }

    #[inline]
    pub fn colors(&self, rendering: &Rendering) -> &[Info] {
        &self.infos[rendering.colors.rows()]
    }

    #[inline]
    pub fn depth_and_stencil(&self, rendering: &Rendering) -> [Option<&Info>; 2] {
        [rendering.depth, rendering.stencil].map(|row| row.map(|row| &self.infos[row as usize]))
    }

    /// With the size of its image.
    #[inline]
    pub fn shading_rate(&self, rendering: &Rendering) -> Option<(&Info, [u32; 2])> {
        rendering.rate.map(|(row, size)| (&self.infos[row as usize], size))
    }
}

/// The view that a use is attached through, and its size.
fn view_of(declared: &Declared<'_>, used: &Use) -> Option<(ViewKey, [u32; 2])> {
    let (image, range) = (declared.resource(used.resource).desc.image()?, used.range.image()?);
    let [width, height, slices] = image.mip_size(range.mips.start);
    // Depth and stencil share one view.
    let (aspects, layers) =
        (image.format.aspects(), if image.volume { Span { start: 0, end: slices } } else { range.layers });
    let usage = match used.access {
        // vulkano has no name for this usage, and a view with none of its own has all of its image's.
        Access::ShadingRate => ImageUsage::empty(),
        _ => ImageUsage::COLOR_ATTACHMENT | ImageUsage::DEPTH_STENCIL_ATTACHMENT | ImageUsage::INPUT_ATTACHMENT,
    };
    let kind = if layers.len() == 1 { ImageViewType::Dim2d } else { ImageViewType::Dim2dArray };
    let (range, format) = (Subresources { aspects, layers, ..range }, used.view_format(image.format));
    Some((ViewKey { range, kind, format, usage }, [width, height]))
}

/// All but the views and the clear value.
fn describe(plan: &Plan, attachment: &Attachment, format: Format) -> Info {
    let resolve_layout = attachment.resolve.map(|id| plan.bindings[id.index()].layout);
    Info {
        image_layout: vk::ImageLayout::from_raw(attachment.layout.to_vulkan()),
        resolve_image_layout: vk::ImageLayout::from_raw(resolve_layout.unwrap_or_default().to_vulkan()),
        resolve_mode: match (attachment.resolve, format.kind()) {
            (None, _) => vk::ResolveModeFlags::NONE,
            (_, FormatKind::Float) => vk::ResolveModeFlags::AVERAGE,
            _ => vk::ResolveModeFlags::SAMPLE_ZERO,
        },
        load_op: match attachment.load {
            LoadOp::Load => vk::AttachmentLoadOp::LOAD,
            LoadOp::Clear => vk::AttachmentLoadOp::CLEAR,
            LoadOp::Discard => vk::AttachmentLoadOp::DONT_CARE,
        },
        store_op: match attachment.store {
            StoreOp::Store => vk::AttachmentStoreOp::STORE,
            StoreOp::Discard => vk::AttachmentStoreOp::DONT_CARE,
            StoreOp::None => vk::AttachmentStoreOp::NONE,
        },
        ..Default::default()
    }
}
