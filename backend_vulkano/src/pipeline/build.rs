//! Making one Vulkan pipeline, with its layout, from a description.

use super::subpass::read_as_inputs;
use super::{Descriptor, InputAttachment, Pipeline, Pipelines, ShaderTable, Site, graphics, ray_tracing};
use crate::Result;
use crate::device::{Context, Owned};
use crate::error::ensure;
use ash::prelude::VkResult;
use ash::vk;
use framewright::PassKind;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub(crate) struct Built {
    pub pipeline: Owned<vk::Pipeline>,
    pub layout: Owned<vk::PipelineLayout>,
    pub set_layouts: Vec<Owned<vk::DescriptorSetLayout>>,
    pub bind_point: vk::PipelineBindPoint,
    /// Whether set 0 is pushed, not allocated.
    pub pushes: bool,
    pub shader_table: Option<ShaderTable>,
    pub site: Site,
    /// Whether a frame has asked for it since the cache was last trimmed.
    pub(super) wanted: AtomicBool,
}

impl Built {
    pub(super) fn new(cache: &Pipelines, pipeline: &Pipeline, site: Site) -> Result<Self> {
        let Site { target, inputs } = &site;
        let (context, description) = (&cache.context, &pipeline.0.description);
        let mut kinds = description.shaders.iter().map(|shader| shader.kind());
        ensure!(kinds.all(|kind| kind == pipeline.kind()), "{:?} do not form a pipeline", description.shaders);

        let sets = pipeline.sets();
        let push_limit = context.properties().max_push_descriptors.unwrap_or(0);
        let pushes = context.device.enabled_extensions().khr_push_descriptor
            && sets[0].iter().all(|descriptor| descriptor.count != 0)
            && (1..=push_limit).contains(&sets[0].iter().map(|descriptor| descriptor.count).sum());
        let used_sets = sets.iter().rposition(|set| !set.is_empty()).map_or(0, |last| last + 1);
        let set_layouts = (0..used_sets).map(|set| set_layout(context, &sets[set], inputs, pushes && set == 0));
        let set_layouts = set_layouts.collect::<Result<Vec<_>>>()?;
        let handles: Vec<_> = set_layouts.iter().map(|layout| layout.handle).collect();
        let layout = layout(context, &handles, cache.push_range)?;

        let modules = description.shaders.iter().map(|shader| match shader.stage() {
            vk::ShaderStageFlags::FRAGMENT if !inputs.is_empty() => {
                module(context, &read_as_inputs(shader.words(), inputs)?)
            }
            _ => module(context, shader.words()),
        });
        let modules = modules.collect::<Result<Vec<_>>>()?;
        let (entries, values): (Vec<_>, Vec<u32>) = (description.constants.iter().zip((0..).step_by(4)))
            .map(|(&(constant_id, bits), offset)| (vk::SpecializationMapEntry { constant_id, offset, size: 4 }, bits))
            .unzip();
        let constants = vk::SpecializationInfo::default().map_entries(&entries).data(bytemuck::cast_slice(&values));
        let stages = description.shaders.iter().zip(&modules).map(|(shader, module)| {
            let stage = vk::PipelineShaderStageCreateInfo::default().stage(shader.stage()).module(module.handle);
            stage.name(shader.entry()).specialization_info(&constants)
        });
        let stages: Vec<_> = stages.collect();

        let (bind_point, made, shader_table) = match pipeline.kind() {
            PassKind::Raster => {
                let made = graphics::create(cache, description, target, &stages, layout.handle)?;
                (vk::PipelineBindPoint::GRAPHICS, made, None)
            }
            PassKind::RayTracing => {
                let (made, table) = ray_tracing::create(cache, &stages, layout.handle)?;
                (vk::PipelineBindPoint::RAY_TRACING_KHR, made, Some(table))
            }
            _ => {
                ensure!(stages.len() == 1, "a compute pipeline has one shader");
                let info = [vk::ComputePipelineCreateInfo::default().stage(stages[0]).layout(layout.handle)];
                // SAFETY: the shader's maker vouches for it, and the layout holds all that it binds.
                let create =
                    |vk: &ash::Device| unsafe { vk.create_compute_pipelines(cache.driver_cache(), &info, None) };
                (
                    vk::PipelineBindPoint::COMPUTE,
                    context.own(|vk| only(create(vk)), ash::Device::destroy_pipeline)?,
                    None,
                )
            }
        };
        let wanted = AtomicBool::new(true);
        Ok(Self { pipeline: made, layout, set_layouts, bind_point, pushes, shader_table, site, wanted })
    }
}

pub(super) fn only(made: Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>) -> VkResult<vk::Pipeline> {
    made.map(|pipelines| pipelines[0]).map_err(|(_, error)| error)
}

fn module(context: &Arc<Context>, words: &[u32]) -> Result<Owned<vk::ShaderModule>> {
    let info = vk::ShaderModuleCreateInfo::default().code(words);
    // SAFETY: the shader's maker vouches for the code.
    context.own(|vk| unsafe { vk.create_shader_module(&info, None) }, ash::Device::destroy_shader_module)
}

pub(super) fn layout(
    context: &Arc<Context>,
    sets: &[vk::DescriptorSetLayout],
    push_range: vk::PushConstantRange,
) -> Result<Owned<vk::PipelineLayout>> {
    let ranges = [push_range];
    let info = vk::PipelineLayoutCreateInfo::default().set_layouts(sets).push_constant_ranges(&ranges);
    // SAFETY: the set layouts are this device's, and the range is within its limit.
    context.own(|vk| unsafe { vk.create_pipeline_layout(&info, None) }, ash::Device::destroy_pipeline_layout)
}

fn set_layout(
    context: &Arc<Context>,
    descriptors: &[Descriptor],
    inputs: &[InputAttachment],
    pushed: bool,
) -> Result<Owned<vk::DescriptorSetLayout>> {
    if descriptors.iter().any(|descriptor| descriptor.count == 0) {
        let kind = vk::DescriptorType::SAMPLED_IMAGE;
        let is_table = matches!(descriptors, [only] if (only.binding, only.kind) == (0, kind));
        ensure!(is_table, "an array of no fixed size must be of textures, and be binding 0 of a set of its own");
        return crate::bindless::set_layout(context);
    }
    let bindings = descriptors.iter().map(|descriptor| {
        let is_input = inputs.iter().any(|input| (input.set, input.binding) == (descriptor.set, descriptor.binding));
        let (kind, stages) = match is_input {
            true => (vk::DescriptorType::INPUT_ATTACHMENT, vk::ShaderStageFlags::FRAGMENT),
            false => (descriptor.kind, vk::ShaderStageFlags::ALL),
        };
        let binding = vk::DescriptorSetLayoutBinding::default().binding(descriptor.binding).descriptor_type(kind);
        binding.descriptor_count(descriptor.count).stage_flags(stages)
    });
    let bindings: Vec<_> = bindings.collect();
    let mut info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
    if pushed {
        info.flags = vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR;
    }
    // SAFETY: the bindings are distinct, and a pushed set is within the device's limit.
    context
        .own(|vk| unsafe { vk.create_descriptor_set_layout(&info, None) }, ash::Device::destroy_descriptor_set_layout)
}
