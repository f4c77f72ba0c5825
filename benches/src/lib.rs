//! Framewright's benchmarks, beside its peers.
//!
//! Each piece of work is a [`Job`](timing::Job), written once. `cargo bench` gives the jobs to criterion, and the
//! `table` binary interleaves ours with the peer's and prints their ratios.

pub mod compile;
pub mod device_time;
pub mod frames;
mod shrink;
pub mod taskgraph;
pub mod timing;
pub mod tools;
mod triangle;
pub mod vk_graph;

/// The numbers of passes that generated graphs are measured at.
pub const SIZES: [usize; 4] = [100, 1_000, 10_000, 100_000];

/// A benchmark that fails only says why.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Runs `work` on a stack that holds vulkano-taskgraph's recursion over 100,000 passes.
pub fn on_big_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(1 << 30).spawn_scoped(scope, work)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
