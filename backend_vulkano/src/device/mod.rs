//! The device: what all parts of a renderer share of it, its description for the compiler, and a way to open one.

mod context;
mod describe;
mod fault;
mod gpu;
mod instance;
mod objects;

pub use context::Queues;
pub(crate) use context::{BLOCK_BYTES, Context, Progress, timeline};
pub use describe::wanted_features;
pub(crate) use describe::{Oracle, describe};
pub use fault::Fault;
pub use gpu::{Gpu, GpuOptions};
pub(crate) use objects::{Count, Owned};
