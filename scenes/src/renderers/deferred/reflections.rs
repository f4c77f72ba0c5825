//! Screen-space reflections, and adding mirror images to the picture.

use super::geometry::GBuffer;
use super::{STORED_LIGHT, Setup};
use crate::renderers::RenderError;
use crate::renderers::wgsl::{Module, wgsl};
use framewright_vulkano::formats::Formats;
use framewright_vulkano::prelude::*;

pub(super) struct Reflections {
    march: Pipeline,
    add: Pipeline,
}

impl Reflections {
    pub fn new(samples: u32) -> Result<Self, RenderError> {
        let march =
            Module::with_samples(wgsl!("deferred/view", "deferred/sky", "deferred/screen_reflections"), samples)?;
        Ok(Self {
            march: march.compute("march")?,
            add: Module::new(wgsl!("deferred/view", "deferred/add_reflections"))?.fullscreen("add")?,
        })
    }

    /// Returns what each pixel mirrors of `lit`. Alpha is 0 where the surface is no mirror.
    pub fn march<'a>(&'a self, frame: &mut Frame<'a>, setup: Setup, gbuffer: GBuffer, lit: Image) -> Image {
        let GBuffer { normal, depth, .. } = gbuffer;
        let mirrored = setup.image(frame, "mirrored", STORED_LIGHT, 1);
        let march = frame.compute("reflect").uniform(setup.view).sample(normal).sample(depth).sample(lit);
        march.storage_write(mirrored.discard()).run(move |pass| {
            pass.pipeline(&self.march).bind((setup.view, normal, depth, lit, mirrored));
            pass.dispatch_over(setup.size.extend(1).to_array());
        });
        mirrored
    }

    pub fn add<'a>(&'a self, frame: &mut Frame<'a>, setup: Setup, lit: Image, mirrored: Image) -> Image {
        let picture = setup.image(frame, "picture", Formats::HDR_COLOR, 1);
        let add = frame.raster("add_reflections").uniform(setup.view).sample(lit).sample(mirrored);
        add.color(picture, Load::Discard).run(move |pass| {
            pass.fullscreen(&self.add, (setup.view, lit, mirrored));
        });
        picture
    }
}
