//! Making an instance, with the validation layer and all of its synchronization checks when asked.

use crate::{Error, Result};
use ash::vk;
use parking_lot::Mutex;
use std::ffi::{CStr, CString};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use vulkano::instance::debug::{
    DebugUtilsMessageSeverity as Severity, DebugUtilsMessageType as Type, DebugUtilsMessenger,
    DebugUtilsMessengerCallback, DebugUtilsMessengerCreateInfo,
};
use vulkano::instance::{Instance, InstanceCreateFlags, InstanceCreateInfo, InstanceExtensions};
use vulkano::{Version, VulkanLibrary};

const LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";
/// Older layers do not follow timeline semaphores.
const OLDEST_LAYER: Version = Version { major: 1, minor: 3, patch: 296 };
/// vulkano looks up every function that it knows, and a loader as old as Debian 12's asks the device for instance
/// functions that are new to it. The layer's warning about that says nothing of the program.
const OLD_LOADER: &str = "WARNING-vkGetDeviceProcAddr-device";
const LAYER_SETTINGS: [(&CStr, vk::Bool32); 6] = [
    (c"validate_sync", vk::TRUE),
    (c"syncval_submit_time_validation", vk::TRUE),
    (c"syncval_shader_accesses_heuristic", vk::TRUE),
    (c"syncval_load_op_after_store_op_validation", vk::TRUE),
    (c"syncval_message_extra_properties", vk::TRUE),
    (c"enable_message_limit", vk::FALSE),
];

pub(super) fn create(extensions: InstanceExtensions, validation: bool) -> Result<Arc<Instance>> {
    let unavailable = |cause: String| Error::Unavailable(cause.into());
    let library = VulkanLibrary::new().map_err(|error| unavailable(format!("Vulkan is not installed: {error}")))?;
    let surfaces = InstanceExtensions { khr_surface: true, ext_headless_surface: true, ..InstanceExtensions::empty() };
    let mut info = InstanceCreateInfo {
        max_api_version: Some(Version::V1_3),
        enabled_extensions: extensions | surfaces & *library.supported_extensions(),
        ..Default::default()
    };
    let instance = if validation {
        let name = LAYER.to_string_lossy();
        let version = library.layer_properties()?.find(|layer| layer.name() == name).map(|it| it.vulkan_version());
        if version.is_none_or(|version| version < OLDEST_LAYER) {
            return Err(unavailable(format!("validation needs the layer {name}, version {OLDEST_LAYER} or later")));
        }
        info.enabled_layers.push(name.into());
        info.enabled_extensions.ext_debug_utils = true;
        create_validated(library, info)
    } else {
        Instance::new(library, InstanceCreateInfo { flags: InstanceCreateFlags::ENUMERATE_PORTABILITY, ..info })
            .map_err(Error::from)
    };
    instance.map_err(|error| unavailable(format!("no Vulkan driver could be opened: {error}")))
}

/// vulkano cannot pass layer settings, and setting them in the environment would race with other threads.
fn create_validated(library: Arc<VulkanLibrary>, info: InstanceCreateInfo) -> Result<Arc<Instance>> {
    let settings = LAYER_SETTINGS.each_ref().map(|(name, value)| vk::LayerSettingEXT {
        value_count: 1,
        p_values: std::ptr::from_ref(value).cast(),
        ..vk::LayerSettingEXT::default().layer_name(LAYER).setting_name(name).ty(vk::LayerSettingTypeEXT::BOOL32)
    });
    let mut settings = vk::LayerSettingsCreateInfoEXT::default().settings(&settings);
    let names = Vec::<CString>::from(&info.enabled_extensions);
    let extensions: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
    let (application, layers) = (vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3), [LAYER.as_ptr()]);
    // Without a listener, the layer prints to standard output that it does not list its hidden setting.
    let mut listener = vk::DebugUtilsMessengerCreateInfoEXT::default()
        .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::WARNING)
        .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION | vk::DebugUtilsMessageTypeFlagsEXT::GENERAL)
        .pfn_user_callback(Some(ignore));
    let raw = vk::InstanceCreateInfo::default()
        .application_info(&application)
        .enabled_layer_names(&layers)
        .enabled_extension_names(&extensions)
        .push_next(&mut settings)
        .push_next(&mut listener);
    let mut handle = vk::Instance::null();
    // SAFETY: all that `raw` points to outlives the call, and `info` describes the instance that it makes.
    unsafe {
        (library.fns().v1_0.create_instance)(&raw, std::ptr::null(), &mut handle).result()?;
        Ok(Instance::from_handle(library, handle, info))
    }
}

extern "system" fn ignore(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    _: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    _: *mut std::ffi::c_void,
) -> vk::Bool32 {
    vk::FALSE
}

/// Appends the layer's warnings and errors to `messages` for as long as the messenger lives.
pub(super) fn listen(instance: &Arc<Instance>, messages: Arc<Mutex<Vec<String>>>) -> Result<DebugUtilsMessenger> {
    let messages = AssertUnwindSafe(messages);
    // SAFETY: the callback makes no Vulkan call.
    let callback = unsafe {
        DebugUtilsMessengerCallback::new(move |_, _, data| {
            let id = data.message_id_name.unwrap_or_default();
            if id != OLD_LOADER {
                messages.lock().push(format!("{id}: {}", data.message));
            }
        })
    };
    let info = DebugUtilsMessengerCreateInfo {
        message_severity: Severity::ERROR | Severity::WARNING,
        message_type: Type::VALIDATION,
        ..DebugUtilsMessengerCreateInfo::user_callback(callback)
    };
    Ok(DebugUtilsMessenger::new(instance.clone(), info)?)
}
