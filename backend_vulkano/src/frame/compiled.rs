//! A frame that has its plan.

use super::{Lease, Storage};
use crate::execute::{Destination, Sink, Work};
use crate::planner::Planned;
use crate::renderer::{Planning, Shared};
use crate::{ClearValue, Outside, Result, Steps, Timing};
use framewright::{Graph, Image, Load, Options, Pass, Plan, ResourceId};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;
use vulkano::command_buffer::RecordingCommandBuffer;

/// A frame with its plan, ready to run on any thread, any number of times.
///
/// Between runs, all that is not structure may change: imports, clear values and extents. Ids and handles that are not
/// of this frame are ignored.
pub struct CompiledFrame<'a> {
    lease: Lease<'a>,
    planned: Arc<Planned>,
    /// The graph, if the plan cache took it for a key.
    cached_graph: Option<Arc<Graph>>,
    planning: Planning,
    has_run: bool,
}

impl<'a> CompiledFrame<'a> {
    pub(super) fn new(mut lease: Lease<'a>, mut options: Options) -> Result<Self> {
        let (start, shared) = (Instant::now(), lease.shared.clone());
        if lease.payload.timing.is_serial() {
            (options.async_queues, options.merge, options.full_barriers) = (false, false, true);
        }
        let Storage { graph, formats, .. } = &mut *lease;
        shared.formats.choose(&shared.context, graph, formats)?;
        let mut planner = shared.planner.lock();
        let (planned, cached_graph) = planner.plan(&mut lease.graph, &options, &shared.measurements.costs)?;
        let planning = Planning { time: start.elapsed(), systems: cached_graph.as_ref().and(planner.times()) };
        Ok(Self { lease, planned, cached_graph, planning, has_run: false })
    }

    /// The declarations, for reports or for saving a scene.
    pub fn graph(&self) -> &Graph {
        self.cached_graph.as_deref().unwrap_or(&self.lease.graph)
    }

    /// The formats that were chosen for the images that left theirs open.
    pub fn formats(&self) -> &[crate::formats::Choice] {
        &self.lease.formats
    }

    /// The plan.
    pub fn plan(&self) -> &Plan {
        &self.planned.plan
    }

    /// Runs another plan in place of the compiler's, as a test of a checker or of validation does.
    ///
    /// # Safety
    /// The plan must be for this graph and this renderer's device. The caller answers for its races.
    pub unsafe fn replace_plan(&mut self, plan: Plan) {
        self.planned = Arc::new(Planned::new(plan, self.planned.graph.clone()));
    }

    /// Has later runs timed. [`Timing::Solo`] and [`Timing::Share`] need a frame that was compiled with one of them.
    pub fn set_timing(&mut self, timing: Timing) {
        self.lease.payload.timing = timing;
    }

    /// Puts another resource of the same shape behind one that outlives the frame.
    pub fn attach(&mut self, resource: ResourceId, outside: &impl Outside) {
        if resource.index() < self.graph().counts().1 {
            self.lease.payload.attached.set(resource.index(), outside.cell().0.into());
        }
    }

    /// As [`Frame::set_extent`](crate::Frame::set_extent).
    pub fn set_extent(&mut self, image: Image, size: [u32; 2]) {
        if let Some(id) = self.graph().resolve(image) {
            self.lease.payload.extents.set(id.index(), size);
        }
    }

    /// Changes what `pass` clears its attachment `image` to.
    pub fn set_clear(&mut self, pass: Pass, image: Image, value: impl Into<ClearValue>) {
        let Storage { graph, payload, .. } = &mut *self.lease;
        let (graph, value) = (self.cached_graph.as_deref().unwrap_or(graph), value.into());
        if let Some(id) = graph.resolve(image).filter(|_| pass.id().index() < graph.counts().0) {
            for used in graph.declared().uses(pass.id()).filter(|used| used.resource == id && used.load == Load::Clear)
            {
                payload.clear_values.set(used.id.index(), value);
            }
        }
    }

    /// Records and submits the frame. It waits only if too many frames are in flight.
    ///
    /// If a callback fails or memory runs out, nothing is submitted and the next frame runs as usual.
    pub fn submit(&mut self) -> Result<()> {
        self.run(Destination::Queues)
    }

    /// Records the frame into a command buffer of the engine's, for adopting the graph bit by bit. The plan must use
    /// the graphics queue alone (see [`Options::async_queues`]), and no window, semaphore or timing.
    ///
    /// # Safety
    /// `commands` must be a primary command buffer outside any render pass. Unless this fails, the engine must submit
    /// it once, to the renderer's graphics queue, before any later frame; and keep the result until it has run.
    /// After a failure it must not be submitted.
    pub unsafe fn record_into(&mut self, commands: &mut RecordingCommandBuffer) -> Result<Recorded> {
        self.run_for_engine(Sink::OneBuffer(commands))
    }

    /// Lets the engine record the plan's steps one by one, under a scheduler of its own. No barrier is recorded. The
    /// plan must be as for [`record_into`](Self::record_into), with no merged passes.
    ///
    /// # Safety
    /// The engine must order the steps and change layouts as the plan would, and leave what outlives the frame as the
    /// plan would. The rest is as for `record_into`.
    pub unsafe fn record_steps(&mut self, mut record: impl FnMut(&mut Steps<'_>) -> Result<()>) -> Result<Recorded> {
        self.run_for_engine(Sink::Steps(&mut record))
    }

    fn run_for_engine(&mut self, sink: Sink<'_>) -> Result<Recorded> {
        let recorded = Recorded { done: Arc::default(), _renderer: self.lease.shared.clone() };
        self.run(Destination::Engine(sink, recorded.done.clone()))?;
        Ok(recorded)
    }

    fn run(&mut self, destination: Destination<'_>) -> Result<()> {
        if std::mem::replace(&mut self.has_run, true) {
            self.lease.payload.note_resets();
            self.planning = Planning::default();
        }
        let work = Work { graph: self.graph(), planned: &self.planned, payload: &self.lease.payload };
        self.lease.shared.execute(&work, destination, self.planning)
    }
}

/// Keeps alive what a frame in the engine's command buffer uses. Dropping it says that the GPU has run that buffer.
#[must_use = "dropping it frees what the command buffer uses"]
pub struct Recorded {
    done: Arc<AtomicBool>,
    _renderer: Arc<Shared>,
}

impl Drop for Recorded {
    fn drop(&mut self) {
        self.done.store(true, Ordering::Release);
    }
}
