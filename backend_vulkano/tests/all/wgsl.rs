//! WGSL to shaders.

use framewright_vulkano::Shader;
use naga::back::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};

pub fn shader(source: &str, entry: &str) -> Shader {
    let module =
        naga::front::wgsl::parse_str(source).unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)));
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).unwrap();
    let shader_stage = module.entry_points.iter().find(|point| point.name == entry).unwrap().stage;
    let options = spv::Options { lang_version: (1, 3), flags: spv::WriterFlags::empty(), ..Default::default() };
    let stage = spv::PipelineOptions { shader_stage, entry_point: entry.into() };
    let words = spv::write_vec(&module, &info, &options, Some(&stage)).unwrap();
    // SAFETY: naga has validated it, and the tests' shaders stay in bounds.
    unsafe { Shader::new(&words, entry) }.unwrap()
}
