//! Framewright's benchmarks, beside its peers.
//!
//! Each piece of work is a [`Job`](timing::Job), written once. `cargo bench` gives the jobs to criterion, and the
//! `table` binary interleaves ours with the peer's and prints their ratios.

pub mod compile;
pub mod taskgraph;
pub mod timing;

use std::sync::Arc;
use vulkano::device::{Device, DeviceCreateInfo, DeviceFeatures, Queue, QueueCreateInfo};
use vulkano::instance::Instance;

/// A benchmark that fails only says why.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The seed of all generated graphs.
pub const SEED: u32 = 1;

/// Runs `work` on a stack that holds vulkano-taskgraph's recursion over 100,000 passes.
pub fn on_big_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(1 << 30).spawn_scoped(scope, work)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// The first queue of the first Vulkan device.
pub fn open_queue() -> Result<Arc<Queue>> {
    let instance = Instance::new(vulkano::VulkanLibrary::new()?, Default::default())?;
    let physical = instance.enumerate_physical_devices()?.next().ok_or("there is no Vulkan device")?;
    let info = DeviceCreateInfo {
        queue_create_infos: vec![QueueCreateInfo::default()],
        enabled_features: DeviceFeatures { synchronization2: true, ..DeviceFeatures::empty() },
        ..Default::default()
    };
    Ok(Device::new(physical, info)?.1.next().ok_or("the device has no queue")?)
}
