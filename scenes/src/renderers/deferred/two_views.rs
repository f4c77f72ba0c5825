//! Two cameras in one frame, each a subgraph with its own history: what the windowed example shows.

use super::{Camera, Deferred, Effects, Memory, Quality, Take};
use crate::renderers::wgsl::{Module, wgsl};
use crate::renderers::{RenderError, image_size, temporal_filter};
use framewright_vulkano::Features;
use framewright_vulkano::prelude::*;
use glam::UVec2;

/// What can change from one frame of [`TwoViews`] to the next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Controls {
    /// The effects of both views.
    pub effects: Effects,
    /// Temporal anti-aliasing and upscaling.
    pub temporal: bool,
    /// The aerial view in the corner.
    pub second_camera: bool,
    /// The render size, as a share of the target's.
    pub scale: f32,
}

impl Default for Controls {
    fn default() -> Self {
        Self { effects: Effects::default(), temporal: true, second_camera: true, scale: 1.0 }
    }
}

/// The promenade, with an aerial view in its corner.
pub struct TwoViews {
    deferred: Deferred,
    filter: Features,
    promenade: Memory,
    aerial: Memory,
    inset: Pipeline,
}

impl TwoViews {
    /// Compiles the shaders and uploads the world.
    pub fn new(renderer: &Renderer) -> Result<Self, RenderError> {
        Ok(Self {
            deferred: Deferred::new(renderer, Quality::default())?,
            filter: temporal_filter(renderer)?,
            promenade: Memory::new(renderer, "promenade/"),
            aerial: Memory::new(renderer, "aerial/"),
            inset: Module::new(wgsl!("deferred/inset"))?.fullscreen("framed")?,
        })
    }

    /// Declares frame `number` on `target`, as [`Painter::declare`](crate::renderers::Painter::declare) does.
    pub fn declare<'a>(
        &'a self,
        frame: &mut Frame<'a>,
        target: Image,
        number: u32,
        controls: Controls,
    ) -> Result<(), RenderError> {
        let Controls { effects, temporal, second_camera, scale } = controls;
        let take = Take { effects, scale, upscaler: temporal.then_some(&self.filter), ..Take::new(number) };
        frame.subgraph("promenade", |frame| self.deferred.declare_view(frame, target, take, &self.promenade))?;
        if !second_camera {
            return Ok(());
        }
        let whole = image_size(frame, target);
        let size = (whole * 3 / 10).max(UVec2::ONE);
        let inset = frame.image("inset", ImageDesc::new(Format::R8G8B8A8_UNORM, size));
        let take = Take { camera: Camera::aerial, ..take };
        frame.subgraph("aerial", |frame| self.deferred.declare_view(frame, inset, take, &self.aerial))?;
        frame.raster("show_inset").sample(inset).color(target, Load::Keep).run(move |pass| {
            let (corner, size) = ((whole - size).saturating_sub(UVec2::splat(whole.y / 40)).as_vec2(), size.as_vec2());
            pass.viewport([corner.x, corner.y, size.x, size.y]).fullscreen(&self.inset, (Sampler::NEAREST, inset));
        });
        Ok(())
    }
}
