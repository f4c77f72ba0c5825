//! `blur`: the smallest real frame.

use super::wgsl::{Module, wgsl};
use super::{Painter, RenderError, image_size, seconds};
use framewright_vulkano::prelude::*;
use glam::{UVec2, Vec2};

pub(super) struct Blur {
    pattern: Pipeline,
    downsample: Pipeline,
    blur: Pipeline,
    compose: Pipeline,
}

impl Blur {
    pub fn new() -> Result<Self, RenderError> {
        let module = Module::new(wgsl!("blur"))?;
        Ok(Self {
            pattern: module.fullscreen("pattern")?,
            downsample: module.fullscreen("downsample")?,
            blur: module.fullscreen("blur")?,
            compose: module.fullscreen("compose")?,
        })
    }
}

impl Painter for Blur {
    fn declare<'a>(&'a self, frame: &mut Frame<'a>, target: Image, number: u32) -> Result<(), RenderError> {
        let size = image_size(frame, target);
        let aspect = size.x as f32 / size.y as f32;
        let constants = move |step: Vec2| [step.x / aspect, step.y, aspect, seconds(number)];
        let half = ImageDesc::new(Format::R16G16B16A16_SFLOAT, (size / 2).max(UVec2::ONE));

        let scene = frame.image("scene", ImageDesc::new(half.format, size));
        frame.raster("pattern").color(scene, Load::Discard).run(move |pass| {
            pass.pipeline(&self.pattern).push(&constants(Vec2::ZERO)).draw(0..3, 0..1);
        });

        let mut blurred = frame.image("half", half);
        frame.raster("downsample").sample(scene).color(blurred, Load::Discard).run(move |pass| {
            pass.fullscreen(&self.downsample, (Sampler::LINEAR, scene));
        });

        for (axis, step) in [("x", Vec2::X / 240.0), ("y", Vec2::Y / 240.0)] {
            let source = std::mem::replace(&mut blurred, frame.image(format_args!("blurred_{axis}"), half));
            frame.raster(format_args!("blur_{axis}")).sample(source).color(blurred, Load::Discard).run(move |pass| {
                pass.pipeline(&self.blur).bind((Sampler::LINEAR, source)).push(&constants(step)).draw(0..3, 0..1);
            });
        }

        frame.raster("compose").sample(scene).sample(blurred).color(target, Load::Discard).run(move |pass| {
            pass.pipeline(&self.compose).bind((Sampler::LINEAR, scene, blurred));
            pass.push(&constants(Vec2::ZERO)).draw(0..3, 0..1);
        });
        Ok(())
    }
}
