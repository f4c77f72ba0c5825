//! The device: what all parts of a renderer share of it, its description for the compiler, and a way to open one.

mod context;
mod describe;
mod gpu;
mod instance;
mod objects;

pub(crate) use context::{BLOCK_BYTES, Context, Progress, timeline};
pub use context::{Fault, Queues};
pub use describe::wanted_features;
pub(crate) use describe::{Oracle, describe};
pub use gpu::{Gpu, GpuOptions};
pub(crate) use objects::{Count, Owned};
