//! Making a ray tracing pipeline and its shader binding table.

use super::Pipelines;
use crate::Result;
use crate::device::Owned;
use crate::error::ensure;
use ash::vk;
use std::ptr::null;
use vulkano::buffer::{Buffer, BufferCreateInfo, BufferUsage, Subbuffer};
use vulkano::memory::allocator::{AllocationCreateInfo, MemoryTypeFilter};

/// The shaders of each region of a table, in the order that `vkCmdTraceRaysKHR` takes them.
const REGIONS: [vk::ShaderStageFlags; 4] = [
    vk::ShaderStageFlags::RAYGEN_KHR,
    vk::ShaderStageFlags::MISS_KHR,
    vk::ShaderStageFlags::CLOSEST_HIT_KHR,
    vk::ShaderStageFlags::CALLABLE_KHR,
];

pub(crate) struct ShaderTable {
    pub regions: [vk::StridedDeviceAddressRegionKHR; 4],
    _buffer: Subbuffer<[u8]>,
}

pub(super) fn create(
    cache: &Pipelines,
    stages: &[vk::PipelineShaderStageCreateInfo<'_>],
    layout: vk::PipelineLayout,
) -> Result<(Owned<vk::Pipeline>, ShaderTable)> {
    let context = &cache.context;
    ensure!(context.device.enabled_features().ray_tracing_pipeline, "the device has `ray_tracing_pipeline` off");
    let rows_of = |region| (0..stages.len() as u32).filter(move |&row| stages[row as usize].stage == region);
    let groups: Vec<_> =
        REGIONS.iter().flat_map(|&region| rows_of(region).map(move |row| group(region, row))).collect();
    let counts = REGIONS.map(|region| rows_of(region).count() as u64);
    ensure!(
        counts[0] == 1 && groups.len() == stages.len(),
        "a ray tracing pipeline has one generation shader, and any miss, closest-hit and callable shaders"
    );

    let fns = &context.device.fns().khr_ray_tracing_pipeline;
    let info = vk::RayTracingPipelineCreateInfoKHR::default().stages(stages).groups(&groups).layout(layout);
    let (info, now) = (info.max_pipeline_ray_recursion_depth(1), vk::DeferredOperationKHR::null());
    let create = |vk: &ash::Device| {
        let mut made = vk::Pipeline::null();
        // SAFETY: the feature is on, the shaders' maker vouches for them, and each group names one of them.
        unsafe {
            (fns.create_ray_tracing_pipelines_khr)(vk.handle(), now, cache.driver_cache(), 1, &info, null(), &mut made)
        }
        .result_with_success(made)
    };
    let pipeline = context.own(create, ash::Device::destroy_pipeline)?;

    let properties = context.properties();
    let handle_bytes = properties.shader_group_handle_size.unwrap_or_default() as usize;
    let mut handles = vec![0u8; groups.len() * handle_bytes];
    let (get, count, to) = (fns.get_ray_tracing_shader_group_handles_khr, groups.len() as u32, handles.as_mut_ptr());
    // SAFETY: there is room for a handle for each group.
    unsafe { get(context.vk.handle(), pipeline.handle, 0, count, handles.len(), to.cast()) }.result()?;

    // Every record is aligned as the start of a region must be, and a spare one leaves room to align the first.
    let stride = (handle_bytes as u64).next_multiple_of(properties.shader_group_base_alignment.unwrap_or(1).into());
    let usage = BufferUsage::SHADER_BINDING_TABLE | BufferUsage::SHADER_DEVICE_ADDRESS;
    let memory_type_filter = MemoryTypeFilter::PREFER_DEVICE | MemoryTypeFilter::HOST_SEQUENTIAL_WRITE;
    let buffer = Buffer::new_slice::<u8>(
        context.allocator.clone(),
        BufferCreateInfo { usage, sharing: context.sharing(true), ..Default::default() },
        AllocationCreateInfo { memory_type_filter, ..Default::default() },
        stride * (u64::from(count) + 1),
    )?;
    let base = buffer.device_address()?.get();
    let mut address = base.next_multiple_of(stride);
    let mut bytes = buffer.write().map_err(crate::Error::invalid)?;
    for (record, handle) in
        bytes[(address - base) as usize..].chunks_mut(stride as usize).zip(handles.chunks(handle_bytes))
    {
        record[..handle_bytes].copy_from_slice(handle);
    }
    drop(bytes);
    let regions = counts.map(|count| {
        let region = vk::StridedDeviceAddressRegionKHR { device_address: address, stride, size: count * stride };
        address += region.size;
        if count == 0 { Default::default() } else { region }
    });
    Ok((pipeline, ShaderTable { regions, _buffer: buffer }))
}

fn group(region: vk::ShaderStageFlags, shader: u32) -> vk::RayTracingShaderGroupCreateInfoKHR<'static> {
    let none = vk::SHADER_UNUSED_KHR;
    let group = vk::RayTracingShaderGroupCreateInfoKHR::default().any_hit_shader(none).intersection_shader(none);
    if region == vk::ShaderStageFlags::CLOSEST_HIT_KHR {
        group.ty(vk::RayTracingShaderGroupTypeKHR::TRIANGLES_HIT_GROUP).general_shader(none).closest_hit_shader(shader)
    } else {
        group.ty(vk::RayTracingShaderGroupTypeKHR::GENERAL).general_shader(shader).closest_hit_shader(none)
    }
}
