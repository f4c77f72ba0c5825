//! The figures that a renderer reports.

use crate::{Binds, Timings};
use framewright::{Preparation, Stats, SystemTimes};
use std::time::Duration;

/// What a renderer holds, and what it has made so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The transient heaps, as of the last frame.
    pub heap_bytes: u64,
    /// Its heaps, resources, views, pools, samplers, layouts and pipelines.
    pub objects: u64,
    /// How many of those it has ever made.
    pub objects_made: u64,
    /// How many frames it has compiled. All others were found in the plan cache.
    pub compiles: u64,
    /// How many pipelines the driver has made while a frame was recorded, and so waited for them.
    pub pipeline_stalls: u64,
}

/// The figures of one submitted frame.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FrameStats {
    /// Finding or compiling its plan.
    pub planning: Duration,
    /// What each of the compiler's systems took, if it was compiled.
    pub systems: Option<SystemTimes>,
    /// Waiting for an earlier frame to make room for it.
    pub waiting: Duration,
    /// Making its resources and recording it.
    pub recording: Duration,
    /// Submitting and presenting it.
    pub submitting: Duration,
    /// The GPU's times for the latest timed frame that has finished, which may be an earlier one.
    pub gpu: Option<Timings>,
    /// The state that its passes set.
    pub binds: Binds,
    /// The outside resources that had to be zeroed, or moved to another layout, before it.
    pub preparations: Vec<Preparation>,
    /// The figures of its plan, peak memory among them.
    pub plan: Stats,
    /// How often one of its queues waits for another.
    pub semaphore_waits: u32,
    /// The transient heaps that are allocated, for this plan and for other recent ones.
    pub heap_bytes: u64,
}

/// What it took to get a frame's plan.
#[derive(Clone, Copy, Default)]
pub(crate) struct Planning {
    pub time: Duration,
    pub systems: Option<SystemTimes>,
}
