//! Opening a device, for tools and tests that have no engine to do it.

use super::{instance, wanted_features};
use crate::{Error, Queues, Renderer, Result, Settings};
use parking_lot::Mutex;
use std::sync::Arc;
use vulkano::Version;
use vulkano::device::physical::{PhysicalDevice, PhysicalDeviceType};
use vulkano::device::{Device, DeviceCreateInfo, DeviceExtensions, DeviceFeatures, QueueCreateInfo, QueueFlags};
use vulkano::instance::debug::DebugUtilsMessenger;
use vulkano::instance::{Instance, InstanceExtensions};

/// What passes can use, beyond what the renderer itself wants.
const EXTENSIONS: DeviceExtensions = DeviceExtensions {
    ext_mesh_shader: true,
    khr_acceleration_structure: true,
    khr_deferred_host_operations: true,
    khr_fragment_shading_rate: true,
    khr_ray_query: true,
    khr_ray_tracing_pipeline: true,
    khr_swapchain: true,
    ..DeviceExtensions::empty()
};

const FEATURES: DeviceFeatures = DeviceFeatures {
    acceleration_structure: true,
    attachment_fragment_shading_rate: true,
    buffer_device_address: true,
    depth_clamp: true,
    descriptor_binding_partially_bound: true,
    descriptor_binding_sampled_image_update_after_bind: true,
    descriptor_binding_update_unused_while_pending: true,
    descriptor_binding_variable_descriptor_count: true,
    draw_indirect_count: true,
    draw_indirect_first_instance: true,
    fragment_stores_and_atomics: true,
    geometry_shader: true,
    image_cube_array: true,
    maintenance4: true,
    mesh_shader: true,
    multi_draw_indirect: true,
    pipeline_fragment_shading_rate: true,
    ray_query: true,
    ray_tracing_pipeline: true,
    runtime_descriptor_array: true,
    sample_rate_shading: true,
    sampler_anisotropy: true,
    shader_demote_to_helper_invocation: true,
    shader_draw_parameters: true,
    shader_int64: true,
    shader_output_layer: true,
    shader_sampled_image_array_dynamic_indexing: true,
    shader_sampled_image_array_non_uniform_indexing: true,
    shader_storage_image_extended_formats: true,
    shader_storage_image_multisample: true,
    shader_storage_image_read_without_format: true,
    shader_storage_image_write_without_format: true,
    shader_zero_initialize_workgroup_memory: true,
    task_shader: true,
    tessellation_shader: true,
    texture_compression_bc: true,
    vertex_pipeline_stores_and_atomics: true,
    ..DeviceFeatures::empty()
};

/// How to open a [`Gpu`].
#[derive(Clone, Debug, Default)]
pub struct GpuOptions {
    /// Turns on the validation layer with all of its synchronization checks, and collects its messages.
    pub validation: bool,
    /// Extensions to enable, such as those that a window's surface needs.
    pub instance_extensions: InstanceExtensions,
    /// Features to leave off, to see how a frame runs on a device without them.
    pub without_features: DeviceFeatures,
    /// Device extensions to leave off.
    pub without_extensions: DeviceExtensions,
}

/// The fastest Vulkan 1.3 device, with its compute and transfer queues and every optional feature that a pass can use.
///
/// An engine that has a device needs none of this: it gives its [`Queues`] to [`Renderer::new`].
pub struct Gpu {
    queues: Queues,
    messages: Arc<Mutex<Vec<String>>>,
    _messenger: Option<DebugUtilsMessenger>,
}

impl Gpu {
    /// Opens the device without validation.
    pub fn headless() -> Result<Self> {
        Self::open(GpuOptions::default())
    }

    /// Opens the device with validation.
    pub fn validated() -> Result<Self> {
        Self::open(GpuOptions { validation: true, ..GpuOptions::default() })
    }

    /// Opens the device, or says what is missing.
    pub fn open(options: GpuOptions) -> Result<Self> {
        let instance = instance::create(options.instance_extensions, options.validation)?;
        let messages = Arc::<Mutex<Vec<String>>>::default();
        let messenger = options.validation.then(|| instance::listen(&instance, messages.clone())).transpose()?;
        let (physical, families) = (instance.enumerate_physical_devices().into_iter().flatten())
            .filter(|device| device.api_version() >= Version::V1_3)
            .filter_map(|device| families(&device).map(|families| (device, families)))
            .min_by_key(|(device, _)| match device.properties().device_type {
                PhysicalDeviceType::DiscreteGpu => 0,
                PhysicalDeviceType::Cpu => 2,
                _ => 1,
            })
            .ok_or_else(|| Error::Unavailable("no Vulkan 1.3 device that can draw was found".into()))?;

        let (extensions, features) = wanted_features(&physical);
        let mut extensions = (extensions | EXTENSIONS & *physical.supported_extensions()) - options.without_extensions;
        extensions.khr_swapchain &= instance.enabled_extensions().khr_surface;
        // Streaming gets a second queue of the transfer family, which is made last.
        let queues_of = |&family: &u32| {
            let has_two = physical.queue_family_properties()[family as usize].queue_count > 1;
            let queues = vec![0.5; 1 + usize::from(has_two && Some(family) == families[2])];
            QueueCreateInfo { queue_family_index: family, queues, ..Default::default() }
        };
        let info = DeviceCreateInfo {
            queue_create_infos: families.iter().flatten().map(queues_of).collect(),
            enabled_extensions: extensions,
            enabled_features: (features | FEATURES & *physical.supported_features()) - options.without_features,
            ..Default::default()
        };
        let (_, mut made) = Device::new(physical, info)?;
        let [graphics, compute, transfer] = families.map(|family| family.and_then(|_| made.next()));
        let graphics = graphics.expect("a device was chosen for its graphics queue");
        let queues = Queues { graphics, compute, transfer, streaming: made.next() };
        Ok(Self { queues, messages, _messenger: messenger })
    }

    /// A renderer on all of the queues, with default settings.
    pub fn renderer(&self) -> Result<Renderer> {
        Renderer::new(self.queues(), Settings::default())
    }

    /// The queues.
    pub fn queues(&self) -> Queues {
        self.queues.clone()
    }

    /// The device.
    pub fn device(&self) -> &Arc<Device> {
        self.queues.graphics.device()
    }

    /// The instance.
    pub fn instance(&self) -> &Arc<Instance> {
        self.device().instance()
    }

    /// The device's name.
    pub fn name(&self) -> &str {
        &self.device().physical_device().properties().device_name
    }

    /// The validation layer's warnings and errors since the last call.
    pub fn take_messages(&self) -> Vec<String> {
        std::mem::take(&mut self.messages.lock())
    }
}

/// The families for graphics, for compute alone and for transfers alone, if there is the first.
fn families(device: &PhysicalDevice) -> Option<[Option<u32>; 3]> {
    let work = QueueFlags::GRAPHICS | QueueFlags::COMPUTE;
    let find = |does: QueueFlags| {
        let suits = |flags: QueueFlags| flags & work == does && flags.intersects(work | QueueFlags::TRANSFER);
        device.queue_family_properties().iter().position(|family| suits(family.queue_flags)).map(|index| index as u32)
    };
    Some([Some(find(work)?), find(QueueFlags::COMPUTE), find(QueueFlags::empty())])
}
