//! The shaders of a draw that binds nothing, for us and for vk-graph.

use crate::Result;
use framewright_vulkano::{Pipeline, Shader};
use naga::ShaderStage;
use naga::back::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};

const VERTEX: &str = "@vertex fn main(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4f(f32(i & 1u), f32(i >> 1u), 0.0, 1.0);
}";

const FRAGMENT: &str = "@fragment fn main() -> @location(0) vec4f { return vec4f(1.0); }";

fn compile(source: &str, shader_stage: ShaderStage) -> Result<Vec<u32>> {
    let module = naga::front::wgsl::parse_str(source)?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module)?;
    let entry = spv::PipelineOptions { shader_stage, entry_point: "main".into() };
    Ok(spv::write_vec(&module, &info, &spv::Options::default(), Some(&entry))?)
}

/// The vertex shader and the fragment shader.
pub(crate) fn spirv() -> Result<[Vec<u32>; 2]> {
    Ok([compile(VERTEX, ShaderStage::Vertex)?, compile(FRAGMENT, ShaderStage::Fragment)?])
}

pub(crate) fn pipeline() -> Result<Pipeline> {
    // SAFETY: naga validated the modules and wrote the SPIR-V, which reaches no memory.
    let [vertex, fragment] = spirv()?.map(|words| unsafe { Shader::new(&words, "main") });
    Ok(Pipeline::graphics(&vertex?, &fragment?))
}
