//! The built-in variants of `deferred`, each of which shows the promenade alone.

use super::{Deferred, Memory, Quality, Take};
use crate::renderers::{Painter, RenderError, temporal_filter};
use framewright_vulkano::Features;
use framewright_vulkano::prelude::*;

pub(in crate::renderers) struct OneView {
    deferred: Deferred,
    memory: Memory,
    scale: f32,
    filter: Option<Features>,
}

impl OneView {
    pub fn new(renderer: &Renderer, quality: Quality) -> Result<Self, RenderError> {
        Ok(Self {
            deferred: Deferred::new(renderer, quality)?,
            memory: Memory::new(renderer, ""),
            scale: 1.0,
            filter: None,
        })
    }

    /// The same, drawn at `scale` and brought to full size by the temporal filter.
    pub fn upscaled(self, renderer: &Renderer, scale: f32) -> Result<Self, RenderError> {
        let filter = temporal_filter(renderer)?;
        Ok(Self { scale, filter: Some(filter), ..self })
    }
}

impl Painter for OneView {
    fn declare<'a>(&'a self, frame: &mut Frame<'a>, target: Image, number: u32) -> Result<(), RenderError> {
        let take = Take { scale: self.scale, upscaler: self.filter.as_ref(), ..Take::new(number) };
        self.deferred.declare_view(frame, target, take, &self.memory)
    }
}
