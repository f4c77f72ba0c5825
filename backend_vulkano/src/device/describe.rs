//! What a renderer needs of a device, and what it tells the compiler about one.

use super::Context;
use crate::memory::Unbound;
use crate::pipeline::MAX_COLORS;
use crate::{Error, Result};
use framewright::{MemoryOracle, Physical, Queue, Requirements, ShaderStages};
use std::sync::Arc;
use vulkano::Version;
use vulkano::device::physical::PhysicalDevice;
use vulkano::device::{Device, DeviceExtensions, DeviceFeatures};
use vulkano::memory::MemoryPropertyFlags;

/// Every Vulkan 1.3 device that draws has these.
const REQUIRED: DeviceFeatures = DeviceFeatures {
    dynamic_rendering: true,
    host_query_reset: true,
    independent_blend: true,
    synchronization2: true,
    timeline_semaphore: true,
    ..DeviceFeatures::empty()
};

/// The extensions and features to enable on a device for a [`Renderer`](crate::Renderer): those that it needs, and
/// those of `device` that make it faster. Unite them with the engine's own.
pub fn wanted_features(device: &PhysicalDevice) -> (DeviceExtensions, DeviceFeatures) {
    let extensions = DeviceExtensions {
        khr_dynamic_rendering_local_read: true,
        khr_push_descriptor: true,
        ..DeviceExtensions::empty()
    };
    let helpful = DeviceFeatures { dynamic_rendering_local_read: true, multiview: true, ..DeviceFeatures::empty() };
    (extensions & *device.supported_extensions(), REQUIRED | helpful & *device.supported_features())
}

pub(super) fn require_features(device: &Device) -> Result<()> {
    let missing = REQUIRED - *device.enabled_features();
    let cause = if device.api_version() < Version::V1_3 {
        format!("Vulkan 1.3 is needed, and the device has {}", device.api_version())
    } else if missing != DeviceFeatures::empty() {
        format!("the device was made without the features {missing:?}; `wanted_features` lists what to enable")
    } else {
        return Ok(());
    };
    Err(Error::Unavailable(cause.into()))
}

/// The device as the compiler sees it. Costs are a desktop card's until they are calibrated.
pub(crate) fn describe(context: &Context) -> framewright::Device {
    let (features, properties) = (context.device.enabled_features(), context.properties());
    let memory_types = &context.device.physical_device().memory_properties().memory_types;
    let mut device = framewright::Device::desktop();
    device.families = context.queues.each_ref().map(|queue| queue.as_ref().map(|queue| queue.queue_family_index()));
    device.buffer_image_granularity = properties.buffer_image_granularity.as_devicesize();
    device.max_heap_bytes = properties.max_memory_allocation_size.unwrap_or(1 << 30).min(device.max_heap_bytes);
    device.local_read = features.dynamic_rendering_local_read;
    device.memoryless =
        memory_types.iter().any(|kind| kind.property_flags.intersects(MemoryPropertyFlags::LAZILY_ALLOCATED));
    device.max_color_attachments = properties.max_color_attachments.min(MAX_COLORS as u32);
    device.shader_stages = ShaderStages::VERTEX | ShaderStages::FRAGMENT | ShaderStages::COMPUTE;
    device.shader_stages.set(ShaderStages::TESSELLATION, features.tessellation_shader);
    device.shader_stages.set(ShaderStages::GEOMETRY, features.geometry_shader);
    device.shader_stages.set(ShaderStages::TASK, features.task_shader);
    device.shader_stages.set(ShaderStages::MESH, features.mesh_shader);
    device.shader_stages.set(ShaderStages::RAY_TRACING, features.ray_tracing_pipeline);
    device.ray_query = features.ray_query;
    device.transfer_copies_images = context.family_properties(Queue::Transfer).min_image_transfer_granularity == [1; 3];
    device
}

/// Answers the compiler by making each resource once, without memory.
pub(crate) struct Oracle(pub Arc<Context>);

impl MemoryOracle for Oracle {
    fn requirements(&mut self, resource: &Physical) -> Result<Requirements, String> {
        let requirements = Unbound::new(&self.0, resource).and_then(|unbound| unbound.requirements(&self.0));
        requirements.map_err(|error| error.to_string())
    }
}
