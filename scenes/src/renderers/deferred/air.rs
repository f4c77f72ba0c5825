//! The compute passes at half size: the depth pyramid, ambient occlusion and shafts of light.

use super::{Setup, TILE, tiles};
use crate::renderers::RenderError;
use crate::renderers::wgsl::{Module, wgsl};
use framewright_vulkano::prelude::*;
use glam::UVec2;

/// The pyramid's last mip, which has a texel for each tile.
pub(super) const TILE_MIP: u32 = TILE.ilog2() - 1;
/// Tests whether a depth is lit, blending the four nearest texels of a shadow map.
pub(super) const SHADOW_SAMPLER: Sampler = Sampler::LINEAR.compare(CompareOp::LessOrEqual);

pub(super) struct Air {
    first_mip: Pipeline,
    next_mip: Pipeline,
    occlude: Pipeline,
    shafts: Pipeline,
    denoise: Pipeline,
}

/// Half of `size`, padded to whole tiles so that every mip of the pyramid halves exactly.
fn half(size: UVec2) -> UVec2 {
    tiles(size) << TILE_MIP
}

impl Air {
    pub fn new(samples: u32) -> Result<Self, RenderError> {
        let pyramid = Module::with_samples(wgsl!("deferred/view", "deferred/pyramid"), samples)?;
        Ok(Self {
            first_mip: pyramid.compute("first_mip")?,
            next_mip: pyramid.compute("next_mip")?,
            occlude: Module::new(wgsl!("deferred/view", "deferred/ssao"))?.compute("occlude")?,
            shafts: Module::new(wgsl!("deferred/view", "deferred/shafts"))?.compute("march")?,
            denoise: Module::new(wgsl!("deferred/view", "deferred/denoise"))?.compute("denoise")?,
        })
    }

    pub fn depth_pyramid<'a>(&'a self, frame: &mut Frame<'a>, setup: Setup, depth: Image) -> Image {
        let desc = ImageDesc::new(Format::R32G32_SFLOAT, half(setup.allocated)).mips(TILE_MIP + 1);
        let pyramid = frame.image("pyramid", desc);
        let threads = move |mip: u32| (half(setup.size) >> mip).extend(1).to_array();
        let first = frame.compute("pyramid_0").uniform(setup.view).sample(depth);
        first.storage_write(pyramid.mip(0).discard()).run(move |pass| {
            pass.pipeline(&self.first_mip).bind((setup.view, depth, Bind::NONE, pyramid.mip(0)));
            pass.dispatch_over(threads(0));
        });
        for mip in 1..=TILE_MIP {
            let (finer, coarser) = (pyramid.mip(mip - 1), pyramid.mip(mip));
            let next = frame.compute(format_args!("pyramid_{mip}")).sample(finer);
            next.storage_write(coarser.discard()).run(move |pass| {
                pass.pipeline(&self.next_mip).bind((Bind::NONE, Bind::NONE, finer, coarser));
                pass.dispatch_over(threads(mip));
            });
        }
        pyramid
    }

    /// Returns how open each texel is, how much lit haze lies before it, and its distance.
    pub fn occlusion_and_shafts<'a>(
        &'a self,
        frame: &mut Frame<'a>,
        setup: Setup,
        pyramid: Image,
        shadows: Image,
    ) -> Image {
        let (view, nearest, threads) = (setup.view, pyramid.mip(0), half(setup.size).extend(1).to_array());
        let desc = |format| ImageDesc::new(format, half(setup.allocated));

        let openness = frame.image("openness", desc(Format::R32_SFLOAT));
        frame.compute("ssao").uniform(view).sample(pyramid).storage_write(openness.discard()).run(move |pass| {
            pass.pipeline(&self.occlude).bind((view, pyramid, openness)).dispatch_over(threads);
        });
        let lit_haze = frame.image("lit_haze", desc(Format::R32_SFLOAT));
        let shafts = frame.compute("shafts").uniform(view).sample(nearest).sample(shadows);
        shafts.storage_write(lit_haze.discard()).run(move |pass| {
            pass.pipeline(&self.shafts).bind((view, nearest, shadows, SHADOW_SAMPLER, lit_haze)).dispatch_over(threads);
        });
        // Overwriting an effect's result is enough to switch it off: its pass is then culled.
        for (is_on, image, neutral) in [(setup.effects.occlusion, openness, 1.0), (setup.effects.shafts, lit_haze, 0.0)]
        {
            if !is_on {
                frame.clear(image, ClearValue::Float([neutral; 4]));
            }
        }

        let air = frame.image("air", desc(Format::R16G16B16A16_SFLOAT));
        let denoise = frame.compute("denoise").uniform(view).sample(nearest).sample(openness).sample(lit_haze);
        denoise.storage_write(air.discard()).run(move |pass| {
            pass.pipeline(&self.denoise).bind((view, nearest, openness, lit_haze, air)).dispatch_over(threads);
        });
        air
    }
}
