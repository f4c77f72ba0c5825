//! Executes Framewright render graphs on a vulkano device.
//!
//! A [`Renderer`] runs on the engine's queues. Each [`Frame`] declares resources and passes; each pass records through
//! an [`Encoder`]. Barriers, layouts, render passes, memory and queues follow from the declarations.
//!
//! ```
//! use framewright_vulkano::prelude::*;
//!
//! let renderer = Gpu::headless()?.renderer()?;
//! let mut frame = renderer.begin_frame();
//! let image = frame.image("red", ImageDesc::new(Format::R8G8B8A8_UNORM, [1, 1]));
//! frame.raster("paint").clear_color(image, [1.0, 0.0, 0.0, 1.0]);
//! let pixels = frame.readback(image);
//! frame.submit()?;
//! assert_eq!(pixels.wait()?, [255, 0, 0, 255]);
//! # Ok::<(), framewright_vulkano::Error>(())
//! ```

mod device;
mod encoder;
mod error;
mod execute;
mod frame;
mod memory;
mod modules;
mod outside;
mod pipeline;
mod planner;
mod renderer;
pub mod uses;

pub use device::{Fault, Gpu, GpuOptions, Queues, wanted_features};
pub use encoder::{Bind, Bindings, Binds, ClearValue, Encoder, Nth, RawImage};
pub use error::{BoxError, Error, Result};
#[cfg(feature = "rayon")]
pub use execute::Rayon;
pub use execute::{Jobs, PassTiming, Steps, Timing, Timings};
pub use frame::{CompiledFrame, Feature, Features, Frame, PassBuilder, Readback, Recorded, View};
pub use modules::*;
pub use outside::{External, History, Leak, Outside, Persistent, Window, WindowSettings};
pub use pipeline::{Blend, DepthBias, Pipeline, RasterState, Sampler, Shader, Stencil};
pub use renderer::{FrameStats, Renderer, Settings, Usage};
pub use vulkano::buffer::IndexType;
pub use vulkano::image::sampler::Filter;
pub use vulkano::pipeline::graphics::color_blend::{BlendFactor, BlendOp, ColorComponents};
pub use vulkano::pipeline::graphics::depth_stencil::{CompareOp, StencilOp};
pub use vulkano::pipeline::graphics::input_assembly::PrimitiveTopology;
pub use vulkano::pipeline::graphics::rasterization::{CullMode, FrontFace};
pub use {ash, framewright, vulkano};

/// What declaring and recording a frame takes.
pub mod prelude {
    pub use crate::{
        Bind, Blend, ClearValue, CompareOp, CullMode, DepthBias, Encoder, External, Filter, Frame, FrontFace, Gpu,
        GpuOptions, History, IndexType, Nth, Persistent, Pipeline, PrimitiveTopology, RasterState, Readback, Renderer,
        Sampler, Settings, Shader, Stencil, StencilOp, Timing, View, Window, WindowSettings,
    };
    pub use framewright::prelude::*;
    pub use framewright::{AccessSet, Buffer, Image, Options};
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/guide.md")]
struct Guide;

#[cfg(all(doctest, feature = "variants"))]
#[doc = include_str!("../../docs/modules.md")]
struct Modules;
