//! From light to the screen: upscaling, bloom, exposure, tone mapping and smoothing edges.

use super::Setup;
use crate::renderers::wgsl::{Module, wgsl};
use crate::renderers::{RenderError, image_size};
use framewright_vulkano::formats::Formats;
use framewright_vulkano::prelude::*;
use framewright_vulkano::upscale::{Inputs, Request};
use glam::UVec2;

/// The share of the picture's light that bloom adds again.
const BLOOM: f32 = 0.16;

pub(super) struct Post {
    motion: Pipeline,
    stretch: Pipeline,
    halve: Pipeline,
    add_back: Pipeline,
    measure: Pipeline,
    tone_map: Pipeline,
    smooth_edges: Pipeline,
}

impl Post {
    pub fn new(samples: u32) -> Result<Self, RenderError> {
        let halve = Module::new(wgsl!("deferred/bloom"))?.fullscreen("filtered")?;
        Ok(Self {
            motion: Module::with_samples(wgsl!("deferred/view", "deferred/motion"), samples)?.fullscreen("motion")?,
            stretch: Module::new(wgsl!("deferred/view", "deferred/stretch"))?.fullscreen("stretch")?,
            add_back: halve.clone().state(RasterState { blend: Blend::ADD, ..RasterState::PLAIN }),
            halve,
            measure: Module::new(wgsl!("deferred/exposure"))?.compute("measure")?,
            tone_map: Module::new(wgsl!("deferred/tone_map"))?.fullscreen("develop")?,
            smooth_edges: Module::new(wgsl!("deferred/smooth_edges"))?.fullscreen("smooth_edges")?,
        })
    }

    /// Finds each pixel's motion, and puts all that an upscaler needs on the blackboard.
    pub fn request_upscale<'a>(
        &'a self,
        frame: &mut Frame<'a>,
        setup: Setup,
        color: Image,
        depth: Image,
        history: &History,
    ) {
        let motion = setup.image(frame, "motion", Formats(&[Format::R16G16_SFLOAT]), 1);
        frame.raster("find_motion").uniform(setup.view).sample(depth).color(motion, Load::Discard).run(move |pass| {
            pass.fullscreen(&self.motion, (setup.view, depth));
        });
        let inputs = Inputs { color, depth, motion, jitter: setup.jitter.into() };
        let output = ImageDesc::new(Format::R16G16B16A16_SFLOAT, setup.allocated);
        frame.put(Request { inputs, history: history.clone(), output });
    }

    /// `picture` at full size, without an upscaler.
    pub fn stretch<'a>(&'a self, frame: &mut Frame<'a>, setup: Setup, picture: Image) -> Image {
        if setup.size == setup.allocated {
            return picture;
        }
        let full = frame.image_of("stretched", Formats::HDR_COLOR, |format| ImageDesc::new(format, setup.allocated));
        frame.raster("stretch").uniform(setup.view).sample(picture).color(full, Load::Discard).run(move |pass| {
            pass.fullscreen(&self.stretch, (setup.view, Sampler::LINEAR, picture));
        });
        full
    }

    /// Shows `picture`, which is drawn in full, on `target`.
    pub fn develop<'a>(
        &'a self,
        frame: &mut Frame<'a>,
        setup: Setup,
        picture: Image,
        target: Image,
        smooths_edges: bool,
    ) {
        let (bloom, mips) = frame.scope("bloom", |frame| self.bloom(frame, setup, picture));
        let (glare, smallest) = (bloom.mip(0), bloom.mip(mips - 1));

        let exposure = frame.buffer("exposure", 4);
        frame.compute("measure_exposure").sample(smallest).storage_write(exposure.discard()).run(move |pass| {
            pass.pipeline(&self.measure).bind((Sampler::LINEAR, smallest, exposure)).dispatch([1, 1, 1]);
        });

        let mut toned = target;
        if smooths_edges {
            toned = frame.image("toned", ImageDesc::new(Format::R8G8B8A8_UNORM, image_size(frame, target)));
        }
        let strength = if setup.effects.bloom { BLOOM / mips as f32 } else { 0.0 };
        let tone_map = frame.raster("tone_map").sample(picture).sample(glare).storage_read(exposure);
        tone_map.color(toned, Load::Discard).run(move |pass| {
            pass.pipeline(&self.tone_map).bind((Sampler::LINEAR, picture, glare, exposure));
            pass.push(&strength).draw(0..3, 0..1);
        });
        if toned != target {
            frame.raster("smooth_edges").sample(toned).color(target, Load::Discard).run(move |pass| {
                pass.fullscreen(&self.smooth_edges, (Sampler::LINEAR, toned));
            });
        }
    }

    /// Returns a chain of mips and their number. The first holds the sum of all; the last, the picture made small.
    fn bloom<'a>(&'a self, frame: &mut Frame<'a>, setup: Setup, picture: Image) -> (Image, u32) {
        let half = (image_size(frame, picture) / 2).max(UVec2::ONE);
        let mips = half.y.ilog2().saturating_sub(2).max(1);
        let chain = frame.image_of("chain", Formats::HDR_COLOR, |format| ImageDesc::new(format, half).mips(mips));
        for mip in 0..mips {
            let larger = if mip == 0 { picture.part() } else { chain.mip(mip - 1) };
            frame.raster(format_args!("down_{mip}")).sample(larger).color(chain.mip(mip), Load::Discard).run(
                move |pass| {
                    pass.fullscreen(&self.halve, (Sampler::LINEAR, larger));
                },
            );
        }
        for mip in (0..mips - 1).rev().filter(|_| setup.effects.bloom) {
            let smaller = chain.mip(mip + 1);
            frame.raster(format_args!("up_{mip}")).sample(smaller).color(chain.mip(mip), Load::Keep).run(move |pass| {
                pass.fullscreen(&self.add_back, (Sampler::LINEAR, smaller));
            });
        }
        (chain, mips)
    }
}
