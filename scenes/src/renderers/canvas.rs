//! Images to paint on without a window.

use super::{Painter, RenderError};
use framewright_vulkano::prelude::*;

pub(super) const FORMAT: Format = Format::R8G8B8A8_UNORM;

/// An 8-bit RGBA target that outlives frames.
pub struct Canvas(External);

impl Canvas {
    /// How a [`Painter`] may use its target.
    pub const USAGE: AccessSet = AccessSet::of(&[Access::Color, Access::BlitDst, Access::Sampled]);

    /// A canvas of this width and height.
    pub fn new(renderer: &Renderer, size: [u32; 2]) -> Result<Self, RenderError> {
        Ok(Self(renderer.create("screen", ImageDesc::new(FORMAT, size), Self::USAGE)?))
    }

    /// The canvas as a target in `frame`. What it showed before is lost.
    pub fn import(&self, frame: &mut Frame<'_>) -> Image {
        frame.import_with(&self.0, Import::new(State::Undefined))
    }
}

/// Declares frame `number` of `painter` on a transient image, and a readback of its 8-bit RGBA pixels.
pub fn paint<'a>(
    frame: &mut Frame<'a>,
    painter: &'a dyn Painter,
    size: [u32; 2],
    number: u32,
) -> Result<Readback, RenderError> {
    let target = frame.image("screen", ImageDesc::new(FORMAT, size));
    painter.declare(frame, target, number)?;
    Ok(frame.readback(target))
}
