//! Raster state: what the presets draw, and that nothing is set twice.

use crate::support::*;
use framewright_vulkano::Binds;

const WGSL: &str = "
    struct Corner { @builtin(position) at: vec4f, @location(0) color: vec4f }
    var<immediate> depth: f32;
    @group(0) @binding(0) var tint: texture_2d<f32>;
    @group(0) @binding(1) var linear: sampler;
    @vertex fn place(@location(0) at: vec2f, @location(1) color: vec4f) -> Corner {
        return Corner(vec4f(at, depth, 1.0), color);
    }
    @fragment fn shade(corner: Corner) -> @location(0) vec4f {
        return corner.color * textureSample(tint, linear, vec2f(0.5));
    }";
const FRONT: std::ops::Range<u32> = 0..3;
const BACK: std::ops::Range<u32> = 3..6;
/// The colours of the instances.
const COLORS: [[u8; 4]; 3] = [[200, 0, 0, 255], [0, 100, 0, 51], [0, 0, 50, 0]];

/// A raster state, a face, an instance and a depth.
type Draw = (RasterState, std::ops::Range<u32>, u32, f32);

/// Draws each in a pass of its own. Returns the colour without its alpha, and what was set.
fn drawn(renderer: &Renderer, draws: &[Draw]) -> ([u8; 3], Binds) {
    let pipeline = Pipeline::graphics(&shader(WGSL, "place"), &shader(WGSL, "shade"))
        .vertex_buffer(8, &[(Format::R32G32_SFLOAT, 0)])
        .instance_buffer(4, &[(Format::R8G8B8A8_UNORM, 0)]);
    let asset = |bytes| renderer.buffer_asset("mesh", bytes, AccessSet::of(&[Access::Vertex, Access::Index])).unwrap();
    let corners = asset(bytemuck::bytes_of(&[-1.0f32, -1.0, -1.0, 3.0, 3.0, -1.0]));
    let (colors, indices) = (asset(COLORS.as_flattened()), asset(bytemuck::bytes_of(&[0u32, 1, 2, 2, 1, 0])));
    let white = renderer.image_asset("white", rgba8([1, 1]), &[255; 4]).unwrap();
    let (pipeline, corners, colors, indices, white) = (&pipeline, &corners, &colors, &indices, &white);

    let mut frame = renderer.begin_frame();
    frame.set_options(Options::default().with(|options| options.merge = false));
    let color = frame.image("color", rgba8([1, 1]));
    let depth = frame.image("depth", ImageDesc::new(Format::D32_SFLOAT, [1, 1]));
    frame.raster("clear").color(color, Load::Clear).depth(depth, Load::Clear);
    for (state, face, instance, distance) in draws {
        frame.raster("draw").color(color, Load::Keep).depth(depth, Load::Keep).run(move |pass| {
            pass.pipeline(&pipeline.clone().state(*state)).bind((white, Sampler::LINEAR.anisotropy(4))).push(distance);
            pass.vertex_buffer(0, corners).vertex_buffer(1, colors).index_buffer(indices, IndexType::U32);
            pass.draw_indexed(face.clone(), 0, *instance..instance + 1);
        });
    }
    let pixels = frame.readback(color);
    frame.submit().unwrap();
    let [red, green, blue, _] = texels(&pixels)[0];
    ([red, green, blue], renderer.stats().binds)
}

#[test]
fn the_presets_cull_test_cut_out_and_blend() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let [opaque, cutout, glass] = [RasterState::OPAQUE, RasterState::ALPHA_TEST, RasterState::TRANSPARENT];
    let clamped = RasterState { depth_clamp: true, ..opaque };
    for (draws, expected) in [
        (&[(opaque, FRONT, 0, 0.5), (opaque, FRONT, 1, 0.7), (opaque, BACK, 1, 0.2)][..], [200, 0, 0]),
        (&[(cutout, BACK, 0, 0.5), (cutout, FRONT, 2, 0.2)], [200, 0, 0]),
        (&[(opaque, FRONT, 0, 0.5), (glass, FRONT, 1, 0.2), (glass, FRONT, 1, 0.7)], [160, 20, 0]),
        (&[(glass, FRONT, 1, 0.2), (opaque, FRONT, 0, 0.5)], [200, 0, 0]),
        (&[(clamped, FRONT, 1, -1.0), (opaque, FRONT, 0, -1.0)], [0, 100, 0]),
    ] {
        assert_eq!(drawn(&renderer, draws).0, expected, "{draws:?}");
    }
}

#[test]
fn between_passes_that_differ_in_blending_only_the_pipeline_is_set() {
    let gpu = Validated::new();
    let (renderer, added) = (gpu.renderer(), RasterState { blend: Blend::ADD, ..RasterState::OPAQUE });
    let draws = [(RasterState::OPAQUE, FRONT, 0, 0.5), (added, FRONT, 1, 0.5), (added, FRONT, 2, 0.4)];
    let once = Binds { pipelines: 1, descriptor_sets: 1, dynamic_states: 2, buffers: 3, constants: 1 };
    assert_eq!(drawn(&renderer, &draws[..1]), ([200, 0, 0], once));
    assert_eq!(drawn(&renderer, &draws[..2]), ([200, 100, 0], Binds { pipelines: 2, ..once }));
    assert_eq!(drawn(&renderer, &draws), ([200, 100, 50], Binds { pipelines: 2, constants: 2, ..once }));
}
