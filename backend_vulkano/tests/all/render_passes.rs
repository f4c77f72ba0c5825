//! Render passes give the same pixels merged or not.

use crate::support::*;
use framewright::{Aspects, Plan};

/// Runs a frame merged and in reference mode. Returns the merged plan, and the pixels that both give.
fn both_ways<'a>(renderer: &Renderer, declare: impl Fn(&mut Frame<'a>) -> Image) -> (Plan, Vec<[u8; 4]>) {
    let [merged, reference] = [Options::default(), Options::reference()].map(|options| {
        let mut frame = renderer.begin_frame();
        frame.set_options(options);
        let image = declare(&mut frame);
        let pixels = frame.readback(image);
        let mut frame = frame.compile().unwrap();
        frame.submit().unwrap();
        (frame.plan().clone(), texels(&pixels))
    });
    assert_eq!(merged.1, reference.1);
    merged
}

const WGSL: &str = "
    @group(0) @binding(0) var color: texture_2d<f32>;
    @group(0) @binding(0) var samples: texture_multisampled_2d<f32>;
    @group(0) @binding(0) var stencil: texture_2d<u32>;
    @group(0) @binding(0) var depth: texture_depth_2d;
    struct Two { @location(0) first: vec4f, @location(1) second: vec4f }
    @fragment fn two() -> Two { return Two(vec4f(1, 0, 0, 0), vec4f(0, 1, 0, 0)); }
    @fragment fn swap(@builtin(position) at: vec4f) -> @location(0) vec4f { return textureLoad(color, vec2i(at.xy), 0).abgr; }
    @fragment fn sized() -> @location(0) vec4f { return vec4f(f32(textureDimensions(color).x)); }
    @fragment fn third(@builtin(position) at: vec4f) -> @location(0) vec4f { return textureLoad(samples, vec2i(at.xy), 2); }
    @fragment fn marks(@builtin(position) at: vec4f) -> @location(0) vec4f { return vec4f(f32(textureLoad(stencil, vec2i(at.xy), 0).x) / 255.0); }
    @fragment fn distance(@builtin(position) at: vec4f) -> @location(0) vec4f { return vec4f(textureLoad(depth, vec2i(at.xy), 0)); }
    @fragment fn eye(@builtin(view_index) view: u32) -> @location(0) vec4f { return vec4f(f32(view), 1, 0, 0); }
";

fn fullscreen(entry: &str) -> Pipeline {
    Pipeline::fullscreen(&shader(WGSL, entry))
}

#[test]
fn a_merged_pass_keeps_its_locations_and_its_clear() {
    let gpu = Validated::new();
    let (two, swap) =
        (fullscreen("two"), fullscreen("swap").state(RasterState { blend: Blend::ADD, ..RasterState::PLAIN }));
    let (two, swap, paint) = (&two, &swap, &paint());
    let (plan, pixels) = both_ways(&gpu.renderer(), |frame| {
        // A transient would get other memory for its second version, and a load op for its clear.
        let (a, _) = frame.export("a", rgba8([2, 2]), AccessSet::EMPTY);
        let [b, c] = ["b", "c"].map(|name| frame.image(name, rgba8([2, 2])));
        frame
            .raster("a and b")
            .color(a, Load::Discard)
            .color(b, Load::Discard)
            .run(move |pass| pass.fullscreen(two, ()));
        frame.raster("c from a").input(a).color(c, Load::Clear).run(move |pass| pass.fullscreen(swap, [a]));
        frame
            .raster("a from b")
            .input(b)
            .clear_color(a, [0.2, 0.0, 0.0, 0.0])
            .run(move |pass| pass.fullscreen(swap, [b]));
        frame.raster("c adds a").input(a).color(c, Load::Keep).run(move |pass| pass.fullscreen(swap, [a]));
        frame.raster("only c").color(c, Load::Keep).run(move |pass| {
            pass.pipeline(paint).push(&[1f32, 0.0, 0.0, 0.0]).scissor([0, 0, 1, 1]).draw(0..3, 0..1);
        });
        c
    });
    assert_eq!(plan.render_passes.len(), 1);
    assert!(plan.bindings.iter().any(|binding| binding.clears));
    assert_eq!(pixels[..2], [[255, 0, 0, 0], [0, 255, 0, 255]]);
}

#[test]
fn color_and_depth_resolve_and_samples_are_inputs() {
    let gpu = Validated::new();
    let (third, distance) =
        (fullscreen("third"), fullscreen("distance").state(RasterState { blend: Blend::ADD, ..RasterState::PLAIN }));
    let (third, distance) = (&third, &distance);
    let (plan, pixels) = both_ways(&gpu.renderer(), |frame| {
        let [a, b] = ["a", "b"].map(|name| frame.image(name, rgba8([2, 2]).samples(4)));
        let flat = ImageDesc::new(Format::D32_SFLOAT, [2, 2]);
        let (depth, flat) = (frame.image("depth", flat.samples(4)), frame.image("flat", flat));
        let color = frame.image("color", rgba8([2, 2]));
        frame.raster("clear").clear_color(a, [0.2, 0.0, 0.0, 0.0]).clear_depth(depth, 0.4);
        let pass = frame.raster("copy").input(a).color(b, Load::Discard).depth(depth, Load::Keep);
        pass.resolve(b, color).resolve(depth, flat).run(move |pass| pass.fullscreen(third, [a]));
        frame.raster("add").sample(flat).color(color, Load::Keep).run(move |pass| pass.fullscreen(distance, [flat]));
        color
    });
    assert_eq!(plan.render_passes[0].steps.len(), 2);
    assert_eq!(pixels[3], [153, 102, 102, 102]);
}

#[test]
fn a_pass_tests_and_writes_only_what_it_declared() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let usage = AccessSet::of(&[Access::Depth, Access::Sampled]);
    let formats = [Format::D24_UNORM_S8_UINT, Format::D32_SFLOAT_S8_UINT].map(|format| ImageDesc::new(format, [2, 1]));
    let desc = formats.into_iter().find(|&desc| renderer.supports(&framewright::Desc::Image(desc), usage)).unwrap();
    let marking = |reference| {
        let stencil = Some(Stencil { pass: StencilOp::Replace, reference, ..Stencil::default() });
        paint().state(RasterState { stencil, depth_write: true, ..RasterState::PLAIN })
    };
    let (five, nine, marks) = (&marking(5), &marking(9), &fullscreen("marks"));
    let (plan, pixels) = both_ways(&renderer, |frame| {
        let (color, depth) = (frame.image("color", rgba8([2, 1])), frame.image("depth", desc));
        let draw = |pipeline| move |pass: &mut Encoder<'_>| pass.pipeline(pipeline).push(&[0f32; 4]).draw(0..3, 0..1);
        let pass =
            frame.raster("mark").color(color, Load::Discard).clear_depth(depth, ClearValue::DepthStencil(1.0, 2));
        pass.area([1, 1]).run(draw(five));
        frame.raster("undeclared").color(color, Load::Keep).run(draw(nine));
        frame.raster("read only").color(color, Load::Keep).depth_read(depth).run(draw(nine));
        let stencil = depth.aspect(Aspects::STENCIL);
        frame.raster("show").input(stencil).color(color, Load::Keep).run(move |pass| pass.fullscreen(marks, [stencil]));
        color
    });
    assert!(plan.render_passes[0].steps.len() >= 3);
    assert_eq!(pixels, [[5; 4], [2; 4]]);
}

#[test]
fn depth_resolves_without_stencil_or_is_refused_where_the_device_cannot() {
    let gpu = Validated::new();
    let mut frame = gpu.renderer().begin_frame();
    let desc = ImageDesc::new(Format::D32_SFLOAT_S8_UINT, [1, 1]);
    let (both, depth) = (frame.image("both", desc.samples(4)), frame.image("flat", desc).aspect(Aspects::DEPTH));
    frame.raster("resolve").clear_depth(both, 0.5).resolve(both, depth);
    let result = frame.readback(depth);
    if gpu.device().physical_device().properties().independent_resolve_none == Some(true) {
        frame.submit().unwrap();
        assert_eq!(words(&result), [0.5f32.to_bits()]);
    } else {
        assert_says(frame.submit(), &["`resolve`", "resolve both"]);
    }
}

#[test]
fn multiview_draws_both_eyes_and_reads_each_as_an_input() {
    const LAYERED: &str = "
        @group(0) @binding(0) var eyes: texture_2d_array<f32>;
        @fragment fn main(@builtin(position) at: vec4f, @builtin(view_index) view: u32) -> @location(0) vec4f {
            return textureLoad(eyes, vec2i(at.xy), view, 0).abgr;
        }";
    let gpu = Validated::new();
    let (eye, swap) = (&fullscreen("eye"), &Pipeline::fullscreen(&shader(LAYERED, "main")));
    let (plan, pixels) = both_ways(&gpu.renderer(), |frame| {
        let [a, b] = ["a", "b"].map(|name| frame.image(name, rgba8([1, 1]).layers(2)));
        frame.raster("eyes").view_mask(3).color(a, Load::Discard).run(move |pass| pass.fullscreen(eye, ()));
        frame.raster("swap").view_mask(3).input(a).color(b, Load::Discard).run(move |pass| pass.fullscreen(swap, [a]));
        b
    });
    assert_eq!(plan.render_passes.len(), 1);
    assert_eq!(pixels, [[0, 0, 255, 0], [0, 0, 255, 255]]);
}

#[test]
fn attachments_that_stay_in_their_render_pass_can_be_memoryless() {
    let gpu = Validated::new();
    let (renderer, swap) = (gpu.renderer(), &fullscreen("swap"));
    let mut tiler = renderer.description();
    tiler.memoryless = true;
    renderer.set_description(tiler);
    let (plan, pixels) = both_ways(&renderer, |frame| {
        let [a, b] = ["a", "b"].map(|name| frame.image(name, rgba8([1, 1])));
        frame.raster("clear").clear_color(a, [1.0, 0.0, 0.0, 0.0]);
        frame.raster("swap").input(a).color(b, Load::Discard).run(move |pass| pass.fullscreen(swap, [a]));
        b
    });
    assert!(plan.physicals.iter().any(|physical| physical.memoryless));
    assert_eq!(pixels, [[0, 0, 0, 255]]);
}

#[test]
fn a_shading_rate_attachment_coarsens_shading_or_is_refused_by_name() {
    const AT: &str =
        "@fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f { return vec4f(at.x / 32.0); }";
    const TWO_BY_TWO: u32 = 0b0101;
    let gpu = Validated::new();
    let (renderer, pipeline) = (gpu.renderer(), &Pipeline::fullscreen(&shader(AT, "main")));
    let mut frame = renderer.begin_frame();
    let (rate, color) =
        (frame.image("rate", ImageDesc::new(Format::R8_UINT, [1, 1])), frame.image("color", rgba8([16, 16])));
    frame.clear(rate, TWO_BY_TWO);
    frame
        .raster("coarse")
        .shading_rate(rate)
        .color(color, Load::Discard)
        .run(move |pass| pass.fullscreen(pipeline, ()));
    let pixels = frame.readback(color);
    if gpu.device().enabled_features().attachment_fragment_shading_rate {
        frame.submit().unwrap();
        let row = texels(&pixels);
        assert!(row[0] == row[1] && row[1] != row[2], "{:?}", &row[..4]);
    } else {
        assert_says(frame.submit(), &["`rate`", "attachment_fragment_shading_rate"]);
    }
}

#[test]
fn an_input_that_is_not_just_fetched_is_an_error() {
    let gpu = Validated::new();
    let (renderer, sized) = (gpu.renderer(), &fullscreen("sized"));
    let mut frame = renderer.begin_frame();
    let [a, b] = ["a", "b"].map(|name| frame.image(name, rgba8([1, 1])));
    frame.raster("clear").color(a, Load::Clear);
    frame.raster("measure").input(a).color(b, Load::Discard).side_effect().run(move |pass| pass.fullscreen(sized, [a]));
    assert_says(frame.submit(), &["`measure`", "binding 0", "only fetch"]);
}
