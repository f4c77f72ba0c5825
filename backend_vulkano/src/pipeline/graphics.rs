//! Making a graphics pipeline for the render pass that it is used in.

use super::build::only;
use super::{Blend, Description, Pipelines, RasterState, Target};
use crate::device::Owned;
use crate::error::ensure;
use crate::memory::format_features;
use crate::{CompareOp, PrimitiveTopology, Result};
use ash::vk;
use framewright::{Aspects, Format, FormatKind};
use vulkano::format::FormatFeatures;

fn raw(format: Option<Format>) -> vk::Format {
    format.map_or(vk::Format::UNDEFINED, |format| vk::Format::from_raw(format.raw() as i32))
}

pub(super) fn create(
    cache: &Pipelines,
    description: &Description,
    target: &Target,
    stages: &[vk::PipelineShaderStageCreateInfo<'_>],
    layout: vk::PipelineLayout,
) -> Result<Owned<vk::Pipeline>> {
    let (context, state) = (&cache.context, &description.state);
    let has = |wanted| stages.iter().any(|stage| stage.stage == wanted);
    ensure!(
        has(vk::ShaderStageFlags::VERTEX) != has(vk::ShaderStageFlags::MESH_EXT),
        "the pipeline has no vertex shader"
    );
    ensure!(!state.depth_clamp || context.device.enabled_features().depth_clamp, "the device has `depth_clamp` off");

    let (mut buffers, mut attributes) = (Vec::new(), Vec::new());
    for (buffer, binding) in description.vertex_buffers.iter().zip(0..) {
        buffers.push(vk::VertexInputBindingDescription { binding, stride: buffer.stride, input_rate: buffer.rate });
        for &(format, offset) in &buffer.attributes {
            let (location, format) = (attributes.len() as u32, raw(Some(format)));
            attributes.push(vk::VertexInputAttributeDescription { location, binding, format, offset });
        }
    }
    let vertices = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&buffers)
        .vertex_attribute_descriptions(&attributes);
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(state.topology.into());
    let patches = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(3);
    let viewport = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
    let dynamic = vk::PipelineDynamicStateCreateInfo::default()
        .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
    let rasterization = vk::PipelineRasterizationStateCreateInfo::default()
        .cull_mode(state.cull.into())
        .front_face(state.front_face.into())
        .depth_clamp_enable(state.depth_clamp)
        .depth_bias_enable(state.depth_bias.is_some())
        .depth_bias_constant_factor(state.depth_bias.map_or(0.0, |bias| bias.constant))
        .depth_bias_slope_factor(state.depth_bias.map_or(0.0, |bias| bias.slope))
        .line_width(1.0);
    let multisample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::from_raw(target.samples.max(1)))
        .alpha_to_coverage_enable(state.alpha_to_coverage);
    let depth_stencil = depth_stencil(state, target);

    let colors = target.color_count();
    let shaded = has(vk::ShaderStageFlags::FRAGMENT);
    let blends: Vec<_> = (0..colors).map(|slot| blend(state, target, slot, shaded)).collect();
    for (format, blend) in target.colors.iter().flatten().zip(&blends) {
        let can_blend = format_features(context, *format)?.intersects(FormatFeatures::COLOR_ATTACHMENT_BLEND);
        ensure!(can_blend || blend.blend_enable == vk::FALSE, "the device cannot blend into {format}");
    }
    let blending = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
    let formats = target.colors.map(raw);
    let mut rendering = vk::PipelineRenderingCreateInfo::default()
        .view_mask(target.view_mask)
        .color_attachment_formats(&formats[..colors])
        .depth_attachment_format(raw(target.depth))
        .stencil_attachment_format(raw(target.stencil));
    let mut info = vk::GraphicsPipelineCreateInfo::default()
        .stages(stages)
        .vertex_input_state(&vertices)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .rasterization_state(&rasterization)
        .multisample_state(&multisample)
        .depth_stencil_state(&depth_stencil)
        .color_blend_state(&blending)
        .dynamic_state(&dynamic)
        .layout(layout)
        .push_next(&mut rendering);
    if state.topology == PrimitiveTopology::PatchList {
        info = info.tessellation_state(&patches);
    }
    let (remapping, mut locations) = (target.remapping(), vk::RenderingAttachmentLocationInfoKHR::default());
    if let Some(remapping) = &remapping {
        locations = locations.color_attachment_locations(&remapping[..colors]);
        info = info.push_next(&mut locations);
    }
    let mut rate = vk::PipelineFragmentShadingRateStateCreateInfoKHR::default()
        .fragment_size(vk::Extent2D { width: 1, height: 1 })
        .combiner_ops([vk::FragmentShadingRateCombinerOpKHR::KEEP, vk::FragmentShadingRateCombinerOpKHR::REPLACE]);
    if target.shading_rate {
        info = info.flags(vk::PipelineCreateFlags::RENDERING_FRAGMENT_SHADING_RATE_ATTACHMENT_KHR).push_next(&mut rate);
    }
    // SAFETY: the shaders' maker vouches for them, and the formats are those of a render pass of this device.
    let create = |vk: &ash::Device| only(unsafe { vk.create_graphics_pipelines(cache.driver_cache(), &[info], None) });
    context.own(create, ash::Device::destroy_pipeline)
}

fn depth_stencil(state: &RasterState, target: &Target) -> vk::PipelineDepthStencilStateCreateInfo<'static> {
    let writes = state.depth_write && target.written.contains(Aspects::DEPTH);
    let tests = state.depth_test.is_some() && target.tested.contains(Aspects::DEPTH);
    let stencil = state.stencil.filter(|_| target.tested.contains(Aspects::STENCIL));
    let face = stencil.map_or_else(vk::StencilOpState::default, |stencil| {
        let writes = target.written.contains(Aspects::STENCIL);
        let op = |op: crate::StencilOp| if writes { op.into() } else { vk::StencilOp::KEEP };
        vk::StencilOpState {
            fail_op: op(stencil.fail),
            pass_op: op(stencil.pass),
            depth_fail_op: op(stencil.depth_fail),
            compare_op: stencil.compare.into(),
            compare_mask: stencil.compare_mask,
            write_mask: if writes { stencil.write_mask } else { 0 },
            reference: stencil.reference,
        }
    });
    // Vulkan writes depth only while the test is on.
    vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(tests || writes)
        .depth_write_enable(writes)
        .depth_compare_op(state.depth_test.unwrap_or(CompareOp::Always).into())
        .stencil_test_enable(stencil.is_some())
        .front(face)
        .back(face)
}

fn blend(state: &RasterState, target: &Target, slot: usize, shaded: bool) -> vk::PipelineColorBlendAttachmentState {
    let Some(location) = target.locations[slot].filter(|_| shaded) else { return Default::default() };
    let Blend { color, alpha } = state.blend;
    let blends = target.colors[slot].is_some_and(|format| format.kind() == FormatKind::Float);
    vk::PipelineColorBlendAttachmentState {
        blend_enable: (blends && state.blend != Blend::REPLACE).into(),
        src_color_blend_factor: color.0.into(),
        color_blend_op: color.1.into(),
        dst_color_blend_factor: color.2.into(),
        src_alpha_blend_factor: alpha.0.into(),
        alpha_blend_op: alpha.1.into(),
        dst_alpha_blend_factor: alpha.2.into(),
        color_write_mask: state.write_masks[usize::from(location)].into(),
    }
}
