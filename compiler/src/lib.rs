//! A render graph compiler. Declare what each pass reads and writes; it culls, schedules over queues, aliases memory
//! and derives barriers, into a [`Plan`] of plain data. It needs no graphics API.
//!
//! ```
//! use framewright::prelude::*;
//! use framewright::{Compiler, Device, Graph, Options};
//!
//! let mut graph = Graph::new();
//! let full = ImageDesc::new(Format::R16G16B16A16_SFLOAT, [1920, 1080]);
//! let scene = graph.import("scene", full, Import::new(Access::Sampled));
//! let screen = graph.import("screen", full, Import::new(State::Undefined).to(State::Present));
//! let half = graph.image("half", ImageDesc::new(full.format, [960, 540]));
//! graph.raster("downsample").sample(scene).color(half, Load::Discard);
//! graph.raster("compose").sample(half).color(screen, Load::Discard);
//!
//! let plan = Compiler::new(Device::desktop()).compile(&graph, &Options::default())?;
//! assert_eq!(plan.stats.heap_bytes, 960 * 540 * 8);
//! # Ok::<(), framewright::Error>(())
//! ```

#![forbid(unsafe_code)]

mod check;
mod compiler;
mod declare;
mod device;
mod error;
mod format;
mod ids;
pub mod limits;
mod options;
mod plan;
#[cfg(feature = "random")]
pub mod random;
#[cfg(feature = "report")]
pub mod report;
#[cfg(feature = "scene")]
pub mod scene;
mod stopwatch;
mod store;
mod systems;

pub use check::{Droppable, Finding, Follower, Party, Preparation, Rule, Verdict, check, prove};
pub use compiler::Compiler;
pub use declare::*;
pub use device::{Device, MemoryOracle, Queue, Requirements};
pub use error::{CycleLink, Error, Named, Source};
pub use format::{Format, FormatKind};
pub use ids::{InstanceId, PassId, ResourceId, Span, UseId, WaveId};
pub use options::{Effort, Goal, Options};
pub use plan::*;
pub use stopwatch::{System, SystemTimes};

/// What declaring a frame takes.
pub mod prelude {
    pub use crate::{
        Access, BufferDesc, DeclarePass, Format, ImageDesc, Import, Load, Queue, Select, SelectBuffer, SelectImage,
        ShaderStages, State,
    };
}
