//! Beginning render passes, and moving from one merged pass to the next inside them.

use super::Run;
use super::barriers::global_barrier;
use super::program::PassOp;
use crate::error::ensure;
use crate::{Encoder, Result};
use ash::vk;
use framewright::{Access, Aspects, Declared, PassId, Plan, RenderPass, Slot, Use, UseId};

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
    #[inline]
    fn render_area(&self, declared: &Declared<'_>, render_pass: &RenderPass) -> Result<[u32; 2]> {
        let has_attachments = render_pass.extent != [0, 0];
        if has_attachments && self.payload.extents.is_empty() {
            return Ok(render_pass.extent);
        }
        let of_attachments = self.plan.attachments_of(render_pass).iter().filter(|it| it.slot != Slot::ShadingRate);
        let of_attachments =
            of_attachments.filter_map(|it| self.used_extent(declared, &declared.use_in(it.pass, it.first_use)));
        let of_passes =
            self.plan.steps[render_pass.steps.rows()].iter().map(|step| self.extent_of_pass(declared, step.pass));
        let area = of_attachments.chain(of_passes).fold([1, 1], |a, b| [a[0].max(b[0]), a[1].max(b[1])]);
        let properties = self.context.properties();
        let limit = [properties.max_framebuffer_width, properties.max_framebuffer_height];
        let area = least(area, has_attachments.then_some(render_pass.extent));
        ensure!(least(area, Some(limit)) == area, "its area is {area:?}, past the device's limit of {limit:?}");
        Ok(area)
    }

    fn used_extent(&self, declared: &Declared<'_>, used: &Use) -> Option<[u32; 2]> {
        let (image, range) = (declared.resource(used.resource).desc.image()?, used.range.image()?);
        let [width, height, _] = self.payload.extent(used.resource, image, range.mips.start);
        Some([width, height])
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
        let (attachments, render_pass) = (&run.program.attachments, &run.plan.render_passes[index as usize]);
        let rendering = &attachments.renderings[index as usize];
        let [depth, stencil] = attachments.depth_and_stencil(rendering);
        ensure!(
            depth.zip(stencil).is_none_or(|(depth, stencil)| depth.resolve_mode == stencil.resolve_mode)
                || run.context.properties().independent_resolve_none == Some(true),
            "its render pass has both depth and stencil attached and resolves only one, which this device cannot do; \
             resolve both"
        );
        let mut info = vk::RenderingInfo::default()
            .flags(flags)
            .render_area(rect(run.render_area(self.declared, render_pass)?))
            .layer_count(render_pass.layers.max(1))
            .view_mask(render_pass.view_mask)
            .color_attachments(attachments.colors(rendering));
        info.p_depth_attachment = depth.map_or(std::ptr::null(), std::ptr::from_ref);
        info.p_stencil_attachment = stencil.map_or(std::ptr::null(), std::ptr::from_ref);
        let mut rate;
        if let Some((attachment, size)) = attachments.shading_rate(rendering) {
            rate = self.shading_rate(attachment, size, render_pass)?;
            info = info.push_next(&mut rate);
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
        attachment: &vk::RenderingAttachmentInfo<'_>,
        size: [u32; 2],
        render_pass: &RenderPass,
    ) -> Result<vk::RenderingFragmentShadingRateAttachmentInfoKHR<'static>> {
        let properties = self.run.context.properties();
        let smallest = properties.min_fragment_shading_rate_attachment_texel_size.unwrap_or([1, 1]);
        let largest = properties.max_fragment_shading_rate_attachment_texel_size.unwrap_or([1, 1]);
        let [width, height] =
            [0, 1].map(|i| render_pass.extent[i].div_ceil(size[i]).next_power_of_two().max(smallest[i]));
        ensure!(
            width <= largest[0] && height <= largest[1],
            "a texel of its shading rate may cover {largest:?} at most"
        );
        let info = vk::RenderingFragmentShadingRateAttachmentInfoKHR::default()
            .image_view(attachment.image_view)
            .image_layout(attachment.image_layout);
        Ok(info.shading_rate_attachment_texel_size(vk::Extent2D { width, height }))
    }

    /// Gives the colour slots the locations that a pass draws to.
    #[inline]
    pub(super) fn remap(&mut self, pass: PassOp) {
        let wanted = &self.run.program.remappings[pass.target as usize];
        if self.recorder.remapping != *wanted {
            self.recorder.remapping = *wanted;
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
        if pass.local_barrier {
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
                clear_value: run.payload.clear_value(used.id, format),
            };
            let layer_count = if render_pass.view_mask == 0 { render_pass.layers.max(1) } else { 1 };
            let area =
                vk::ClearRect { rect: rect(least(extent, Some(render_pass.extent))), base_array_layer: 0, layer_count };
            // SAFETY: it is an attachment of the render pass, and the area lies in the render area.
            unsafe { run.context.vk.cmd_clear_attachments(self.handle, &[attachment], &[area]) };
        }
    }
}
