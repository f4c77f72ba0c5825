//! Renderers with real shaders, written against the backend's public API as an engine would be.
//!
//! ```
//! use framewright_scenes::renderers::{BuiltIn, paint};
//! use framewright_vulkano::Gpu;
//!
//! let renderer = Gpu::headless()?.renderer()?;
//! let blur = BuiltIn::Blur.load(&renderer)?;
//! let mut frame = renderer.begin_frame();
//! let pixels = paint(&mut frame, &*blur, [64, 36], 0)?;
//! frame.submit()?;
//! assert_eq!(pixels.wait()?.len(), 64 * 36 * 4);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod blur;
mod canvas;
pub mod deferred;
mod dump;
pub mod gallery;
mod probes;
mod temporal;
mod wgsl;

pub use canvas::{Canvas, paint};
pub use dump::Dump;
pub use temporal::temporal_filter;

use deferred::{OneView, Quality};
use framewright_vulkano::prelude::*;
use glam::UVec2;

/// Why a built-in renderer cannot do as asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RenderError {
    /// The backend failed.
    #[error(transparent)]
    Backend(#[from] framewright_vulkano::Error),
    /// A shader does not compile.
    #[error("a shader does not compile: {0}")]
    Shader(String),
    /// An image cannot be dumped.
    #[error("cannot dump `{image}`: {cause}")]
    Dump {
        /// The name that was asked for.
        image: String,
        /// Why not.
        cause: String,
    },
}

/// A renderer, loaded onto a device, that declares any number of frames.
pub trait Painter: Send + Sync {
    /// Declares the passes that paint frame `number` of its animation over all of `target`. The target gets
    /// sRGB-encoded values, so its format is `UNORM`; it is used as in [`Canvas::USAGE`].
    fn declare<'a>(&'a self, frame: &mut Frame<'a>, target: Image, number: u32) -> Result<(), RenderError>;

    /// Waits for what it loads in the background, so that its next picture does not depend on timing.
    fn wait(&self) {}
}

/// The built-in renderers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuiltIn {
    /// A pattern behind frosted glass: downsample, blur, compose.
    Blur,
    /// A deferred renderer: see [`deferred`].
    Deferred,
    /// The same with four samples in each pixel.
    DeferredMsaa,
    /// The same with ray traced reflections, or with those of `deferred` on a device that cannot trace.
    DeferredTraced,
    /// The same at two thirds of the size, with a temporal upscaler.
    DeferredUpscaled,
    /// Shader variants, a bindless table and a streamed texture: see [`gallery`].
    Gallery,
    /// Many chains of small compute passes beside a particle simulation, which gain from overlapping.
    Probes,
}

impl BuiltIn {
    /// Every renderer.
    pub const ALL: [Self; 7] = [
        Self::Blur,
        Self::Deferred,
        Self::DeferredMsaa,
        Self::DeferredTraced,
        Self::DeferredUpscaled,
        Self::Gallery,
        Self::Probes,
    ];
    /// The size of the saved frames, and of `framewright render` by default.
    pub const SIZE: [u32; 2] = [1280, 720];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Blur => "blur",
            Self::Deferred => "deferred",
            Self::DeferredMsaa => "deferred-msaa",
            Self::DeferredTraced => "deferred-traced",
            Self::DeferredUpscaled => "deferred-upscaled",
            Self::Gallery => "gallery",
            Self::Probes => "probes",
        }
    }

    /// The renderer with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|built_in| built_in.name() == name)
    }

    /// The frames that it takes for the picture to be complete.
    pub fn frames_to_settle(self) -> u32 {
        match self {
            Self::DeferredTraced => 8,
            Self::DeferredUpscaled | Self::Gallery => 16,
            _ => 1,
        }
    }

    /// Compiles its shaders and uploads its assets, for frames of `renderer`. Some keep a history of their frames.
    pub fn load(self, renderer: &Renderer) -> Result<Box<dyn Painter>, RenderError> {
        let plain = Quality::default();
        Ok(match self {
            Self::Blur => Box::new(blur::Blur::new()?),
            Self::Deferred => Box::new(OneView::new(renderer, plain)?),
            Self::DeferredMsaa => Box::new(OneView::new(renderer, Quality { samples: 4, ..plain })?),
            Self::DeferredTraced => Box::new(OneView::new(renderer, Quality { ray_tracing: true, ..plain })?),
            Self::DeferredUpscaled => Box::new(OneView::new(renderer, plain)?.upscaled(renderer, 2.0 / 3.0)?),
            Self::Gallery => Box::new(gallery::Gallery::with_progress_bar(renderer)?),
            Self::Probes => Box::new(probes::Probes::new()?),
        })
    }
}

/// The time of a frame of an animation.
fn seconds(number: u32) -> f32 {
    number as f32 / 60.0
}

/// In [0, 1), and the same on every machine.
fn random(seed: u32) -> f32 {
    let bits = seed.wrapping_add(1).wrapping_mul(0x9e37_79b1);
    ((bits ^ bits >> 15).wrapping_mul(0x85eb_ca6b) >> 8) as f32 / (1 << 24) as f32
}

/// A transient buffer that holds `items`.
#[track_caller]
fn upload<T: bytemuck::Pod>(frame: &mut Frame<'_>, name: &str, items: impl IntoIterator<Item = T>) -> Buffer {
    let bytes: Vec<u8> = bytemuck::pod_collect_to_vec(&Vec::from_iter(items));
    let buffer = frame.buffer(name, bytes.len() as u64);
    frame.upload(buffer, bytes);
    buffer
}

/// The size of an image. With a stale handle the frame fails when it compiles, so any size serves.
fn image_size(frame: &Frame<'_>, image: Image) -> UVec2 {
    frame.desc(image).and_then(|desc| desc.image().map(|image| UVec2::from_slice(&image.size))).unwrap_or(UVec2::ONE)
}
