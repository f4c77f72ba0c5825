//! Turns the embedded WGSL sources into pipelines, through naga.

use super::RenderError;
use framewright_vulkano::prelude::*;
use naga::back::spv;
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

const HEADER_WORDS: usize = 5;
/// `OpCapability RuntimeDescriptorArray`
const RUNTIME_DESCRIPTOR_ARRAY: [u32; 2] = [2 << 16 | 17, 5302];

/// The text of these files under `shaders/`, one after the other, behind `common.wgsl`.
macro_rules! wgsl {
    ($($file:literal),+) => {
        concat!(
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/renderers/shaders/common.wgsl")),
            $(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/renderers/shaders/", $file, ".wgsl"))),+
        )
    };
}
pub(super) use wgsl;

/// A parsed and validated source, with any number of entry points.
pub(super) struct Module {
    module: naga::Module,
    info: ModuleInfo,
}

impl Module {
    pub fn new(source: &str) -> Result<Self, RenderError> {
        let module = naga::front::wgsl::parse_str(source);
        let module = module.map_err(|error| RenderError::Shader(error.emit_to_string(source)))?;
        let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module);
        Ok(Self { info: info.map_err(|error| RenderError::Shader(error.emit_to_string(source)))?, module })
    }

    /// For a source that reads images of the types `ColorImage` and `DepthImage`, which have `SAMPLES` samples.
    pub fn with_samples(source: &str, samples: u32) -> Result<Self, RenderError> {
        let kind = if samples > 1 { "multisampled_2d" } else { "2d" };
        let types = format!("alias ColorImage = texture_{kind}<f32>; alias DepthImage = texture_depth_{kind};");
        Self::new(&format!("{source}\n{types} const SAMPLES = {samples}u;"))
    }

    fn spirv(&self, entry: &str) -> Result<Vec<u32>, RenderError> {
        let found = self.module.entry_points.iter().find(|known| known.name == entry);
        let shader_stage = found.ok_or_else(|| RenderError::Shader(format!("no entry point `{entry}`")))?.stage;
        // naga leaves out the capability that a table of textures needs, which SPIR-V 1.5 has without an extension.
        // Other modules stay at 1.4, since 1.5 forbids the offsets that naga gives to local structs.
        let has_table =
            self.module.types.iter().any(|(_, it)| matches!(it.inner, naga::TypeInner::BindingArray { .. }));
        // These shaders are written for Vulkan's clip space, and are trusted to end and to set what they read.
        let options = spv::Options {
            lang_version: (1, if has_table { 5 } else { 4 }),
            flags: spv::WriterFlags::empty(),
            zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
            force_loop_bounding: false,
            ..Default::default()
        };
        let pipeline = spv::PipelineOptions { shader_stage, entry_point: entry.into() };
        let words = spv::write_vec(&self.module, &self.info, &options, Some(&pipeline));
        let mut words = words.map_err(|error| RenderError::Shader(error.to_string()))?;
        if has_table {
            words.splice(HEADER_WORDS..HEADER_WORDS, RUNTIME_DESCRIPTOR_ARRAY);
        }
        Ok(words)
    }

    pub fn shader(&self, entry: &str) -> Result<Shader, RenderError> {
        let words = self.spirv(entry)?;
        // SAFETY: naga validated the module and wrote the SPIR-V, and the built-in shaders index within bounds.
        Ok(unsafe { Shader::new(&words, entry) }?)
    }

    pub fn compute(&self, entry: &str) -> Result<Pipeline, RenderError> {
        Ok(Pipeline::compute(&self.shader(entry)?))
    }

    pub fn fullscreen(&self, entry: &str) -> Result<Pipeline, RenderError> {
        Ok(Pipeline::fullscreen(&self.shader(entry)?))
    }

    pub fn graphics(&self, vertex: &str, fragment: &str) -> Result<Pipeline, RenderError> {
        Ok(Pipeline::graphics(&self.shader(vertex)?, &self.shader(fragment)?))
    }
}
