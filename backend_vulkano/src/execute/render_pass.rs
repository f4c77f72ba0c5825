//! Beginning render passes, and moving from one merged pass to the next inside them.

use super::Run;
use super::barriers::global_barrier;
use super::program::PassOp;
use crate::error::ensure;
use crate::memory::ViewKey;
use crate::pipeline::{LEAST_COLORS, MAX_COLORS};
use crate::{ClearValue, Encoder, Result};
use ash::vk;
use framewright::{
    Access, Aspects, Declared, Format, FormatKind, InstanceId, Layout, LoadOp, PassId, Plan, RenderPass, Slot, Span,
    StoreOp, Subresources, Use, UseId,
};
use vulkano::VulkanObject;
use vulkano::image::ImageUsage;
use vulkano::image::view::ImageViewType;

struct View {
    instance: InstanceId,
    key: ViewKey,
    layout: vk::ImageLayout,
}

struct Attachment {
    slot: Slot,
    view: View,
    resolve: Option<View>,
    first_use: UseId,
    /// All but the views and the clear value.
    info: vk::RenderingAttachmentInfo<'static>,
}

/// What can be known of a render pass before its frame.
pub(super) struct Rendering {
    attachments: Vec<Attachment>,
    colors: usize,
    /// The operation that ends it.
    pub end_op: u32,
}

fn view(declared: &Declared<'_>, plan: &Plan, used: &Use, layout: Layout) -> Option<View> {
    let (image, range) = (declared.resource(used.resource).desc.image().copied()?, used.range.image()?);
    let slices = Span { start: 0, end: image.mip_size(range.mips.start)[2] };
    // Depth and stencil share one view.
    let (aspects, layers) = (image.format.aspects(), if image.volume { slices } else { range.layers });
    let usage = match used.access {
        // vulkano has no name for this usage, and a view with none of its own has all of its image's.
        Access::ShadingRate => ImageUsage::empty(),
        _ => ImageUsage::COLOR_ATTACHMENT | ImageUsage::DEPTH_STENCIL_ATTACHMENT | ImageUsage::INPUT_ATTACHMENT,
    };
    let kind = if layers.len() == 1 { ImageViewType::Dim2d } else { ImageViewType::Dim2dArray };
    let key = ViewKey {
        range: Subresources { aspects, layers, ..range },
        kind,
        format: used.view_format(image.format),
        usage,
    };
    Some(View {
        instance: plan.bindings[used.id.index()].instance,
        key,
        layout: vk::ImageLayout::from_raw(layout.to_vulkan()),
    })
}

impl Rendering {
    pub fn new(declared: &Declared<'_>, plan: &Plan, render_pass: &RenderPass) -> Self {
        let attachments = plan.attachments_of(render_pass).iter().filter_map(|attachment| {
            let resolve = attachment.resolve.and_then(|id| {
                view(declared, plan, &declared.use_in(declared.pass_of(id), id), plan.bindings[id.index()].layout)
            });
            let view =
                view(declared, plan, &declared.use_in(attachment.pass, attachment.first_use), attachment.layout)?;
            let info = vk::RenderingAttachmentInfo {
                image_layout: view.layout,
                resolve_image_layout: resolve.as_ref().map_or(vk::ImageLayout::UNDEFINED, |view| view.layout),
                resolve_mode: match (&resolve, view.key.format.kind()) {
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
            };
            Some(Attachment { slot: attachment.slot, view, resolve, first_use: attachment.first_use, info })
        });
        let attachments: Vec<_> = attachments.collect();
        let colors = attachments.iter().filter(|attachment| matches!(attachment.slot, Slot::Color(_))).count();
        Self { attachments, colors: colors.max(LEAST_COLORS), end_op: 0 }
    }
}

impl Run<'_> {
    /// See [`Encoder::extent`].
    pub(crate) fn extent_of_pass(&self, declared: &Declared<'_>, pass: PassId) -> [u32; 2] {
        let (mut attached, mut written) = (None::<[u32; 2]>, None);
        for used in declared.uses(pass) {
            if matches!(used.access, Access::Color | Access::Depth | Access::DepthRead) {
                attached = self.used_extent(declared, &used).map(|extent| least(extent, attached));
            } else if written.is_none() && used.access.writes() {
                written = self.used_extent(declared, &used);
            }
        }
        let area = self.payload.areas.get(pass.index()).map(|area| area.map(|side| side.max(1)));
        least(area.or(attached).or(written).unwrap_or([1, 1]), attached)
    }

    /// The least area that holds those of all its passes, and all that is in use of what they clear.
    fn render_area(&self, declared: &Declared<'_>, render_pass: &RenderPass) -> [u32; 2] {
        let has_attachments = render_pass.extent != [0, 0];
        if has_attachments && self.payload.extents.is_empty() {
            return render_pass.extent;
        }
        let of_attachments = self.plan.attachments_of(render_pass).iter().filter(|it| it.slot != Slot::ShadingRate);
        let of_attachments =
            of_attachments.filter_map(|it| self.used_extent(declared, &declared.use_in(it.pass, it.first_use)));
        let of_passes =
            self.plan.steps[render_pass.steps.rows()].iter().map(|step| self.extent_of_pass(declared, step.pass));
        let area = of_attachments.chain(of_passes).fold([1, 1], |a, b| [a[0].max(b[0]), a[1].max(b[1])]);
        least(area, has_attachments.then_some(render_pass.extent))
    }

    fn used_extent(&self, declared: &Declared<'_>, used: &Use) -> Option<[u32; 2]> {
        let (image, range) = (declared.resource(used.resource).desc.image()?, used.range.image()?);
        let [width, height, _] = self.payload.extent(used.resource, image, range.mips.start);
        Some([width, height])
    }

    fn clear_value(&self, used: UseId, format: Format) -> vk::ClearValue {
        self.payload
            .clear_values
            .get(used.index())
            .copied()
            .unwrap_or(ClearValue::default_for(format))
            .to_vulkan(format)
    }

    #[inline]
    fn view(&self, view: &View) -> Result<vk::ImageView> {
        self.object(view.instance).view(self.context, &view.key, |view| view.handle())
    }
}

fn least(size: [u32; 2], limit: Option<[u32; 2]>) -> [u32; 2] {
    limit.map_or(size, |limit| [size[0].min(limit[0]), size[1].min(limit[1])])
}

fn rect([width, height]: [u32; 2]) -> vk::Rect2D {
    vk::Extent2D { width, height }.into()
}

impl Encoder<'_> {
    pub(super) fn begin_rendering(&mut self, index: u32, flags: vk::RenderingFlags) -> Result<()> {
        let run = self.run;
        let (rendering, render_pass) =
            (&run.program.renderings[index as usize], &run.plan.render_passes[index as usize]);
        let mut colors = [vk::RenderingAttachmentInfo::default(); MAX_COLORS];
        let (mut depth, mut stencil, mut rate) = (None, None, None);
        for attachment in &rendering.attachments {
            let mut info = attachment.info.image_view(run.view(&attachment.view)?);
            if let Some(resolve) = &attachment.resolve {
                info.resolve_image_view = run.view(resolve)?;
            }
            if info.load_op == vk::AttachmentLoadOp::CLEAR {
                info.clear_value = run.clear_value(attachment.first_use, attachment.view.key.format);
            }
            match attachment.slot {
                Slot::Color(slot) => colors[usize::from(slot)] = info,
                Slot::Depth => depth = Some(info),
                Slot::Stencil => stencil = Some(info),
                Slot::ShadingRate => rate = Some(self.shading_rate(&attachment.view, info.image_view, render_pass)?),
            }
        }
        ensure!(
            depth.zip(stencil).is_none_or(|(depth, stencil)| depth.resolve_mode == stencil.resolve_mode)
                || run.context.properties().independent_resolve_none == Some(true),
            "its render pass has both depth and stencil attached and resolves only one, which this device cannot do; \
             resolve both"
        );
        let mut info = vk::RenderingInfo::default()
            .flags(flags)
            .render_area(rect(run.render_area(self.declared, render_pass)))
            .layer_count(render_pass.layers.max(1))
            .view_mask(render_pass.view_mask)
            .color_attachments(&colors[..rendering.colors]);
        info.p_depth_attachment = depth.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
        info.p_stencil_attachment = stencil.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
        if let Some(rate) = &mut rate {
            info = info.push_next(rate);
        }
        ensure!(
            info.view_mask == 0 || run.context.device.enabled_features().multiview,
            "the device has `multiview` off"
        );
        self.recorder.remapping = None;
        // SAFETY: the plan has put the attachments in these layouts, and checked that they go together.
        unsafe { run.context.vk.cmd_begin_rendering(self.handle, &info) };
        Ok(())
    }

    /// Each texel of the image covers the smallest block of pixels with which the image covers the attachments.
    fn shading_rate(
        &self,
        view: &View,
        handle: vk::ImageView,
        render_pass: &RenderPass,
    ) -> Result<vk::RenderingFragmentShadingRateAttachmentInfoKHR<'static>> {
        let properties = self.run.context.properties();
        let smallest = properties.min_fragment_shading_rate_attachment_texel_size.unwrap_or([1, 1]);
        let largest = properties.max_fragment_shading_rate_attachment_texel_size.unwrap_or([1, 1]);
        let size =
            self.run.object(view.instance).desc.image().map_or([1; 3], |it| it.mip_size(view.key.range.mips.start));
        let [width, height] =
            [0, 1].map(|i| render_pass.extent[i].div_ceil(size[i]).next_power_of_two().max(smallest[i]));
        ensure!(
            width <= largest[0] && height <= largest[1],
            "a texel of its shading rate may cover {largest:?} at most"
        );
        let info =
            vk::RenderingFragmentShadingRateAttachmentInfoKHR::default().image_view(handle).image_layout(view.layout);
        Ok(info.shading_rate_attachment_texel_size(vk::Extent2D { width, height }))
    }

    /// Gives the colour slots the locations that a pass draws to.
    #[inline]
    pub(super) fn remap(&mut self, pass: PassOp) {
        let wanted = self.run.program.remappings[pass.target as usize];
        if self.recorder.remapping != wanted {
            self.recorder.remapping = wanted;
            let locations = wanted.unwrap_or(std::array::from_fn(|slot| slot as u32));
            let count = self.run.program.targets[pass.target as usize].color_count();
            let info =
                vk::RenderingAttachmentLocationInfoKHR::default().color_attachment_locations(&locations[..count]);
            let fns = &self.run.context.device.fns().khr_dynamic_rendering_local_read;
            // SAFETY: plans remap only where the device has local read, and there is a location for each slot.
            unsafe { (fns.cmd_set_rendering_attachment_locations_khr)(self.handle, &info) };
        }
    }

    /// Does for a merged pass what a barrier and load ops would do for one on its own.
    pub(super) fn continue_rendering(&mut self, pass: PassOp) {
        let (run, step) = (self.run, &self.run.plan.steps[pass.step as usize]);
        let Some(render_pass) = step.render_pass.map(|index| &run.plan.render_passes[index as usize]) else { return };
        // The validation layer ignores remapped locations, so it may take any such draw for a write to an input.
        let is_input = |used: framewright::Use| {
            used.access == framewright::Access::Input && run.plan.bindings[used.id.index()].slot.is_some()
        };
        let is_read = |it: &framewright::Attachment| it.layout == framewright::Layout::LocalRead;
        let is_remapped = run.program.remappings[pass.target as usize].is_some();
        if step.local_barrier
            || self.declared.uses(pass.pass).any(is_input)
            || is_remapped && run.plan.attachments_of(render_pass).iter().any(is_read)
        {
            global_barrier(&run.context.vk, self.handle, Plan::LOCAL_READ, vk::DependencyFlags::BY_REGION);
        }
        for id in self.declared.use_ids(pass.pass).rows().filter(|&id| run.plan.bindings[id].clears) {
            let used = self.declared.use_in(pass.pass, UseId(id as u32));
            let format = self.declared.resource(used.resource).desc.image().map(|image| used.view_format(image.format));
            let (Some(format), Some(extent)) = (format, run.used_extent(self.declared, &used)) else { continue };
            let aspects = used.range.image().map_or(Aspects::empty(), |range| range.aspects);
            let attachment = vk::ClearAttachment {
                aspect_mask: vk::ImageAspectFlags::from_raw(aspects.bits().into()),
                color_attachment: if let Some(Slot::Color(slot)) = run.plan.bindings[id].slot {
                    slot.into()
                } else {
                    0
                },
                clear_value: run.clear_value(used.id, format),
            };
            let layer_count = if render_pass.view_mask == 0 { render_pass.layers.max(1) } else { 1 };
            let area =
                vk::ClearRect { rect: rect(least(extent, Some(render_pass.extent))), base_array_layer: 0, layer_count };
            // SAFETY: it is an attachment of the render pass, and the area lies in the render area.
            unsafe { run.context.vk.cmd_clear_attachments(self.handle, &[attachment], &[area]) };
        }
    }
}
