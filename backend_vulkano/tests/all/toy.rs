//! A small deferred renderer with something of everything: merged passes with inputs, effects to toggle, a history,
//! a persistent buffer, dynamic resolution and a dead pass.

use crate::wgsl::shader;
use framewright_vulkano::prelude::*;

#[derive(Clone, Copy, Debug)]
pub struct Look {
    pub size: [u32; 2],
    pub scale: f32,
    pub glass: bool,
    pub blurs: u32,
    pub taa: bool,
}

impl Default for Look {
    fn default() -> Self {
        Self { size: [48, 32], scale: 1.0, glass: true, blurs: 3, taa: true }
    }
}

#[derive(Clone)]
pub struct Toy {
    surface: Pipeline,
    shade: Pipeline,
    glass: Pipeline,
    flicker: Pipeline,
    blend: Pipeline,
    history: History,
    light: Persistent,
}

impl Toy {
    pub fn new(renderer: &Renderer) -> Self {
        let shader = |entry| shader(include_str!("toy.wgsl"), entry);
        let both_faces = |state| RasterState { cull: CullMode::None, ..state };
        let corner = shader("corner");
        Self {
            surface: Pipeline::graphics(&corner, &shader("surface")).state(both_faces(RasterState::OPAQUE)),
            shade: Pipeline::fullscreen(&shader("shade")),
            glass: Pipeline::graphics(&corner, &shader("glass")).state(both_faces(RasterState::TRANSPARENT)),
            flicker: Pipeline::compute(&shader("flicker")),
            blend: Pipeline::compute(&shader("blend")),
            history: renderer.history("taa", AccessSet::of(&[Access::Sampled, Access::StorageWrite])),
            light: renderer.persistent("light", AccessSet::EMPTY),
        }
    }

    /// Declares frame number `time`, and returns its picture at the full size.
    pub fn declare<'a>(&'a self, frame: &mut Frame<'a>, look: Look, time: u32) -> Image {
        let view = View::new(look.size).scaled(look.scale);
        let [albedo, glow, mut lit] =
            ["albedo", "glow", "lit"].map(|it| frame.view_image(it, Format::R8G8B8A8_UNORM, view));
        let depth = frame.view_image("depth", Format::D32_SFLOAT, view);
        let light = frame.persistent(&self.light, BufferDesc(4));
        let constants = [0, 0, time, 0];

        let pass = frame.compute("flicker").storage_read_write(light);
        pass.run(move |pass| pass.pipeline(&self.flicker).bind([light]).dispatch([1; 3]));
        let pass = frame.raster("surface").clear_color(albedo, [0.1, 0.2, 0.3, 1.0]).color(glow, Load::Clear);
        pass.depth(depth, Load::Clear).run(move |pass| pass.pipeline(&self.surface).push(&constants).draw(0..3, 0..3));
        let pass = frame.raster("shade").input(albedo).input(glow).input(depth).storage_read(light);
        pass.color(lit, Load::Discard).run(move |pass| pass.fullscreen(&self.shade, (albedo, glow, depth, light)));
        if look.glass {
            let pass = frame.raster("glass").color(lit, Load::Keep).depth_read(depth);
            pass.run(move |pass| pass.pipeline(&self.glass).push(&constants).draw(0..3, 3..4));
        }
        let unseen = frame.view_image("unseen", Format::R8G8B8A8_UNORM, view);
        self.blend(frame, "dead", lit, lit.part(), unseen);
        for _ in 0..look.blurs {
            let blurred = frame.view_image("blurred", Format::R8G8B8A8_UNORM, view);
            self.blend(frame, "blur", lit, lit.part(), blurred);
            lit = blurred;
        }
        let full = ImageDesc::new(Format::R8G8B8A8_UNORM, look.size);
        let scaled = frame.image("scaled", full);
        frame.blit(lit, scaled, Filter::Nearest);
        if !look.taa {
            return scaled;
        }
        let history = frame.history(&self.history, full);
        self.blend(frame, "taa", scaled, history.previous(), history);
        history
    }

    fn blend<'a>(&'a self, frame: &mut Frame<'a>, name: &str, first: Image, second: Part, to: Image) {
        frame.compute(name).sample(first).sample(second).storage_write(to.discard()).run(move |pass| {
            let ([width, height], blends) = (pass.extent(), !second.previous || pass.has_history(second));
            pass.pipeline(&self.blend).bind((first, second, to)).push(&[width, height, 0, blends.into()]);
            pass.dispatch_over([width, height, 1]);
        });
    }
}

type Part = framewright::Part<framewright::kind::Image>;
