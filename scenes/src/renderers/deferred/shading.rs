//! Light culling, and the lighting pass that reads the G-buffer in place.

use super::air::{SHADOW_SAMPLER, TILE_MIP};
use super::geometry::GBuffer;
use super::{Setup, tiles};
use crate::renderers::RenderError;
use crate::renderers::wgsl::{Module, wgsl};
use framewright_vulkano::formats::Formats;
use framewright_vulkano::prelude::*;

/// The 32-bit words that hold a tile's lights, as in `view.wgsl`.
pub(super) const LIGHT_WORDS: u32 = 8;

/// What the lighting reads besides the G-buffer.
#[derive(Clone, Copy)]
pub(super) struct Lighting {
    pub shadows: Image,
    pub air: Image,
    pub tile_lights: Buffer,
}

pub(super) struct Shading {
    cull: Pipeline,
    light: Pipeline,
}

impl Shading {
    pub fn new(samples: u32) -> Result<Self, RenderError> {
        let lighting = Module::with_samples(wgsl!("deferred/view", "deferred/sky", "deferred/lighting"), samples)?;
        Ok(Self {
            cull: Module::new(wgsl!("deferred/view", "deferred/cull_lights"))?.compute("cull")?,
            light: lighting.fullscreen("light")?,
        })
    }

    pub fn cull_lights<'a>(&'a self, frame: &mut Frame<'a>, setup: Setup, pyramid: Image) -> Buffer {
        let words = tiles(setup.allocated).extend(LIGHT_WORDS).as_u64vec3().element_product();
        let (tile_lights, depths) = (frame.buffer("tile_lights", words * 4), pyramid.mip(TILE_MIP));
        let cull = frame.compute("cull_lights").uniform(setup.view).storage_read(setup.lights).sample(depths);
        cull.storage_write(tile_lights.discard()).run(move |pass| {
            pass.pipeline(&self.cull).bind((setup.view, setup.lights, depths, tile_lights));
            pass.dispatch_over(tiles(setup.size).extend(LIGHT_WORDS).to_array());
        });
        tile_lights
    }

    pub fn light<'a>(&'a self, frame: &mut Frame<'a>, setup: Setup, gbuffer: GBuffer, lighting: Lighting) -> Image {
        let (GBuffer { albedo, normal, depth }, Lighting { shadows, air, tile_lights }) = (gbuffer, lighting);
        let (view, lights) = (setup.view, setup.lights);
        let lit = setup.image(frame, "lit", Formats::HDR_COLOR, setup.samples);
        frame
            .raster("lighting")
            .uniform(view)
            .input(albedo)
            .input(normal)
            .depth_read(depth)
            .sample(depth)
            .sample(air)
            .sample(shadows)
            .storage_read(lights)
            .storage_read(tile_lights)
            .color(lit, Load::Discard)
            .run(move |pass| {
                let bindings = (view, albedo, normal, depth, air, shadows, SHADOW_SAMPLER, lights, tile_lights);
                pass.fullscreen(&self.light, bindings);
            });
        lit
    }
}
