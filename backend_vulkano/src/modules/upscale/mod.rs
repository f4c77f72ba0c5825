//! The socket for a temporal upscaler, such as FSR, DLSS or a plain filter.
//!
//! The engine draws into the top left of its images, at a size that may change every frame
//! ([`View`](crate::View)), shifted by [`jitter`]. Then it puts a [`Request`] on the blackboard, offers the extension
//! point [`POINT`], and takes [`Upscaled`] from the blackboard. No pass that draws knows of the upscaler.
//!
//! ```
//! use framewright_vulkano::{Features, Result, prelude::*};
//! use framewright_vulkano::upscale::{self, Inputs, Plugin, Request, Upscaled, Upscaler};
//!
//! /// The plainest upscaler.
//! struct Stretch;
//!
//! impl Upscaler for Stretch {
//!     fn declare<'a>(&'a self, frame: &mut Frame<'a>, inputs: Inputs, output: Image) -> Result<()> {
//!         frame.blit(inputs.color, output, Filter::Nearest);
//!         Ok(())
//!     }
//! }
//!
//! let renderer = Gpu::headless()?.renderer()?;
//! let history = renderer.history("upscaled", AccessSet::EMPTY);
//! let mut features = Features::new(&[upscale::POINT]);
//! features.add(Plugin(Stretch))?;
//!
//! let mut frame = renderer.begin_frame();
//! let view = View::new([8, 8]).scaled(0.5);
//! let color = frame.view_image("color", Format::R8G8B8A8_UNORM, view);
//! let depth = frame.view_image("depth", Format::D32_SFLOAT, view);
//! let motion = frame.view_image("motion", Format::R16G16_SFLOAT, view);
//! frame.raster("draw").clear_color(color, [1.0; 4]).color(motion, Load::Clear).depth(depth, Load::Clear);
//! let inputs = Inputs { color, depth, motion, jitter: upscale::jitter(0) };
//! frame.put(Request { inputs, history, output: ImageDesc::new(Format::R8G8B8A8_UNORM, [8, 8]) });
//! frame.extension_point(upscale::POINT, &features, &())?;
//! let Upscaled(output) = frame.get_or(|_| Upscaled(color));
//! let pixels = frame.readback(output);
//! frame.submit()?;
//! assert_eq!(pixels.wait()?, [255; 8 * 8 * 4]);
//! # Ok::<(), framewright_vulkano::Error>(())
//! ```

mod weights;

pub use weights::WeightPool;

use crate::{Error, Feature, Filter, Frame, History, Result};
use framewright::{Image, ImageDesc, SelectImage};

/// The name of the extension point.
pub const POINT: &str = "upscale";

/// What an upscaler reads.
#[derive(Clone, Copy, Debug)]
pub struct Inputs {
    /// The picture. The part of it that is in use is the render size.
    pub color: Image,
    /// Its depth.
    pub depth: Image,
    /// How far each pixel has moved since the frame before, without jitter, as a share of the picture.
    pub motion: Image,
    /// How far the picture was shifted to the right and down, in its pixels.
    pub jitter: [f32; 2],
}

/// What the engine puts on the blackboard before [`POINT`].
#[derive(Clone, Debug)]
pub struct Request {
    /// The inputs. Depth and motion of another size than the colour are resampled.
    pub inputs: Inputs,
    /// The view's own history, whose copy for this frame is the output.
    pub history: History,
    /// The shape of the output.
    pub output: ImageDesc,
}

/// What an upscaler leaves on the blackboard.
#[derive(Clone, Copy, Debug)]
pub struct Upscaled(pub Image);

/// How far to shift frame `number`, in pixels: 16 points of the Halton sequence, within half a pixel.
pub fn jitter(number: u32) -> [f32; 2] {
    [2u32, 3].map(|base| {
        let digits = std::iter::successors(Some(number % 16 + 1), |rest| Some(rest / base).filter(|&rest| rest > 0));
        digits.zip(1..).map(|(rest, place)| (rest % base) as f32 / base.pow(place) as f32).sum::<f32>() - 0.5
    })
}

/// Makes a picture of the output size from smaller ones over time.
pub trait Upscaler: Send + Sync {
    /// Declares the passes that write all of `output`. All inputs have one size. `output.previous()` is the frame
    /// before, where [`Encoder::has_history`](crate::Encoder::has_history) says so.
    fn declare<'a>(&'a self, frame: &mut Frame<'a>, inputs: Inputs, output: Image) -> Result<()>;
}

/// An upscaler as a [`Feature`] at [`POINT`].
pub struct Plugin<U>(pub U);

impl<S, U: Upscaler> Feature<S> for Plugin<U> {
    fn name(&self) -> &str {
        "upscaler"
    }

    fn point(&self) -> &str {
        POINT
    }

    fn declare<'a>(&'a self, frame: &mut Frame<'a>, _: &S) -> Result<()> {
        let missing = || Error::invalid("the upscaler finds no `Request` on the blackboard");
        let Request { inputs, history, output } = frame.get().ok_or_else(missing)?;
        let depth = frame.resample("depth", inputs.depth, inputs.color);
        let motion = frame.resample("motion", inputs.motion, inputs.color);
        let output = frame.history(&history, output);
        self.0.declare(frame, Inputs { depth, motion, ..inputs }, output)?;
        frame.put(Upscaled(output));
        Ok(())
    }
}

impl Frame<'_> {
    /// `image` if it has the size of `like` and the same part in use, or else a scaled copy named `name` that has.
    /// It takes the nearest texel, since blending would invent depths and motions between those of two surfaces.
    #[track_caller]
    fn resample(&mut self, name: &str, image: Image, like: Image) -> Image {
        // A stale handle is reported by the pass that uses it.
        let Some(((desc, extent), (wanted, wanted_extent))) = self.shape_of(image).zip(self.shape_of(like)) else {
            return image;
        };
        if (desc.size, extent) == (wanted.size, wanted_extent) {
            return image;
        }
        let resampled = self.image(name, ImageDesc::new(desc.format, [wanted.size[0], wanted.size[1]]));
        self.set_extent(resampled, wanted_extent);
        self.blit(image.mip(0), resampled, Filter::Nearest);
        resampled
    }
}
