//! Draws a disc, blurs it at half size, and prints the result. No barrier, layout or usage flag is written by hand.

use framewright_vulkano::{BoxError, prelude::*};

const WGSL: &str = "
    @group(0) @binding(0) var image: texture_2d<f32>;
    @group(0) @binding(1) var linear: sampler;
    @fragment fn disc(@location(0) uv: vec2f) -> @location(0) vec4f { return vec4f(step(length(uv - 0.5), 0.35)); }
    @fragment fn copy(@location(0) uv: vec2f) -> @location(0) vec4f { return textureSample(image, linear, uv); }
";

fn main() -> Result<(), BoxError> {
    let renderer = Gpu::headless()?.renderer()?; // An engine gives its own queues to `Renderer::new`.
    let (disc, copy) = (fullscreen("disc")?, fullscreen("copy")?);

    let mut frame = renderer.begin_frame();
    let scene = frame.image("scene", ImageDesc::new(Format::R16G16B16A16_SFLOAT, [32, 16]));
    let half = frame.image("half", ImageDesc::new(Format::R16G16B16A16_SFLOAT, [16, 8]));
    let screen = frame.image("screen", ImageDesc::new(Format::R8_UNORM, [32, 16]));
    frame.raster("draw").color(scene, Load::Discard).run(|pass| pass.fullscreen(&disc, ()));
    for (name, from, to) in [("downsample", scene, half), ("compose", half, screen)] {
        let copy = &copy;
        let pass = frame.raster(name).sample(from).color(to, Load::Discard);
        pass.run(move |pass| pass.fullscreen(copy, (from, Sampler::LINEAR)));
    }
    let pixels = frame.readback(screen);
    frame.submit()?;

    for row in pixels.wait()?.chunks(32) {
        println!("{}", row.iter().map(|&grey| [' ', '.', '+', '#'][usize::from(grey / 64)]).collect::<String>());
    }
    Ok(())
}

/// Any SPIR-V will do. This turns one WGSL fragment shader into it with naga.
fn fullscreen(entry: &str) -> Result<Pipeline, BoxError> {
    use naga::{back::spv, valid};
    let module = naga::front::wgsl::parse_str(WGSL)?;
    let info = valid::Validator::new(valid::ValidationFlags::all(), valid::Capabilities::all()).validate(&module)?;
    let stage = spv::PipelineOptions { shader_stage: naga::ShaderStage::Fragment, entry_point: entry.into() };
    let words = spv::write_vec(&module, &info, &spv::Options::default(), Some(&stage))?;
    // SAFETY: naga has validated the shader.
    Ok(Pipeline::fullscreen(&unsafe { Shader::new(&words, entry) }?))
}
