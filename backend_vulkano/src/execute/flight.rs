//! Frames in flight: all that one run needs until the GPU is done with it, recycled after that.

use super::commands::Commands;
use super::program::Program;
use super::programs::IDLE_RUNS;
use super::timing::Queries;
use super::{Measurements, Timing, Work};
use crate::device::{Context, Progress};
use crate::encoder::State;
use crate::frame::ReadbackSlot;
use crate::memory::{Keep, Staged, Staging};
use crate::pipeline::{LocalPipelines, MAX_COLORS};
use crate::{Binds, Result};
use ash::vk;
use framewright::Queue;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use vulkano::VulkanObject;
use vulkano::command_buffer::{CommandBufferBeginInfo, CommandBufferLevel, CommandBufferUsage, RecordingCommandBuffer};

/// However many graphs a frame has, no more than these are in flight. Loading assets makes one for each.
const MOST_FLIGHTS: usize = 32;

/// Tells when some work is done.
#[derive(Clone)]
pub(crate) enum Ticket {
    Queues(Progress),
    /// The engine says when. That cannot be waited for.
    Engine(Arc<AtomicBool>),
}

impl Default for Ticket {
    fn default() -> Self {
        Self::Queues([0; 3])
    }
}

impl Ticket {
    pub fn is_done(&self, context: &Context, timeout_ns: u64) -> Result<bool> {
        match self {
            Self::Queues(progress) => context.reached(progress, timeout_ns),
            Self::Engine(done) => Ok(done.load(Ordering::Acquire)),
        }
    }
}

/// What one job records with. It is aligned so that no two threads share a cache line.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Recorder {
    commands: [Option<Arc<Commands>>; 3],
    pub state: State,
    pub pipelines: LocalPipelines,
    pub staging: Staging,
    pub keep: Keep,
    pub readbacks: Vec<(Arc<ReadbackSlot>, Vec<Staged>)>,
    /// Its command buffers, each with its batch.
    pub(super) recorded: Vec<(u32, vk::CommandBuffer)>,
    pub(super) outcome: Option<Result<()>>,
    pub(super) remapping: Option<[u32; MAX_COLORS]>,
    pub(super) label: Vec<u8>,
}

impl Recorder {
    /// Makes one command buffer, which lasts until the flight is recycled.
    pub(super) fn record(
        &mut self,
        context: &Context,
        queue: Queue,
        fill: impl FnOnce(&mut Self, &mut RecordingCommandBuffer) -> Result<()>,
    ) -> Result<vk::CommandBuffer> {
        let pool = match &mut self.commands[queue.index()] {
            Some(pool) => pool.clone(),
            none => none.insert(Commands::new(context, queue)?).clone(),
        };
        let info = CommandBufferBeginInfo { usage: CommandBufferUsage::OneTimeSubmit, ..Default::default() };
        let mut commands = RecordingCommandBuffer::new(pool, context.family(queue), CommandBufferLevel::Primary, info)?;
        fill(self, &mut commands)?;
        // SAFETY: every render pass and label that was begun has been ended.
        Ok(unsafe { commands.end() }?.handle())
    }

    /// Makes its memory available again.
    ///
    /// # Safety
    /// The GPU must be done with all that it recorded.
    unsafe fn reset(&mut self) -> Result<()> {
        // SAFETY: passed on to the caller.
        self.commands.iter().flatten().try_for_each(|pool| unsafe { pool.reset() })?;
        self.staging.reset();
        self.recorded.clear();
        self.outcome = None;
        self.state.writer.reset()
    }

    /// Lets go of what it kept alive for the GPU.
    fn release(&mut self) {
        self.state.release();
        self.pipelines.reset();
        self.keep.clear();
        self.readbacks.clear();
    }
}

#[derive(Default)]
pub(super) struct Flight {
    pub recorders: Vec<Mutex<Recorder>>,
    pub queries: Option<Queries>,
    /// What this run uses, and what earlier ones may still use but no later one will.
    pub keep: Keep,
    pub ticket: Ticket,
    frame: u64,
    departed: bool,
}

impl Flight {
    pub fn prepare(
        &mut self,
        context: &Arc<Context>,
        work: &Work<'_>,
        program: &Program,
        jobs: usize,
        measurements: &Measurements,
    ) -> Result<()> {
        if self.recorders.len() < jobs {
            self.recorders.resize_with(jobs, Mutex::default);
        }
        // SAFETY: the flight is new, or was recycled when the GPU was done with it.
        self.recorders.iter_mut().try_for_each(|recorder| unsafe { recorder.get_mut().reset() })?;
        if work.payload.timing != Timing::Off {
            let queries = Queries::begin(self.queries.take(), context, work, program, &measurements.costs)?;
            self.queries = Some(queries);
        }
        Ok(())
    }

    /// Notes that all of the run is on its way to the GPU.
    pub fn depart(&mut self, ticket: Ticket) {
        for (slot, pieces) in self.recorders.iter_mut().flat_map(|recorder| recorder.get_mut().readbacks.drain(..)) {
            *slot.lock() = Some((pieces, ticket.clone()));
        }
        (self.ticket, self.departed) = (ticket, true);
    }

    pub fn binds(&mut self) -> Binds {
        self.recorders.iter_mut().map(|recorder| recorder.get_mut().state.binds).fold(Binds::default(), |a, b| Binds {
            pipelines: a.pipelines + b.pipelines,
            descriptor_sets: a.descriptor_sets + b.descriptor_sets,
            dynamic_states: a.dynamic_states + b.dynamic_states,
            buffers: a.buffers + b.buffers,
            constants: a.constants + b.constants,
        })
    }
}

#[derive(Default)]
pub(super) struct Flights {
    flying: VecDeque<Flight>,
    spare: Vec<Flight>,
}

impl Flights {
    /// Queues a flight that so far waits only for the work before it.
    pub fn begin(&mut self, frame: u64, submitted: Progress) {
        let flight = self.spare.pop().unwrap_or_default();
        self.spare.retain(|spare| spare.frame + IDLE_RUNS > frame);
        self.flying.push_back(Flight { ticket: Ticket::Queues(submitted), frame, departed: false, ..flight });
    }

    pub fn current(&mut self) -> &mut Flight {
        self.flying.back_mut().expect("a run begins with a flight")
    }

    /// Reads the timestamps of the flights that happen to be done.
    pub fn collect(&mut self, context: &Context, measurements: &Measurements) -> Result<()> {
        for flight in &mut self.flying {
            if let Some(queries) = flight.queries.as_mut().filter(|queries| queries.is_on()) {
                if !flight.ticket.is_done(context, 0)? {
                    break;
                }
                queries.finish(context, flight.departed.then_some(flight.frame), measurements)?;
            }
        }
        Ok(())
    }

    /// Waits for the flights of all frames up to `through`, and recycles them in order. Later ones stay even if they
    /// are done, so that the number of flights does not depend on the GPU's pace.
    pub fn retire(&mut self, context: &Context, through: u64, measurements: &Measurements) -> Result<()> {
        let surplus = (self.flying.len() + 1).saturating_sub(MOST_FLIGHTS);
        let due = self.flying.partition_point(|flight| flight.frame <= through).max(surplus);
        let last = self.flying.range(..due).rfind(|flight| matches!(flight.ticket, Ticket::Queues(_)));
        last.map(|flight| flight.ticket.is_done(context, u64::MAX)).transpose()?;
        let is_done = |flight: &&Flight| match &flight.ticket {
            Ticket::Queues(_) => true,
            Ticket::Engine(done) => done.load(Ordering::Acquire),
        };
        let done = self.flying.range(..due).take_while(is_done).count();
        self.collect(context, measurements)?;
        for mut flight in self.flying.drain(..done) {
            flight.recorders.iter_mut().for_each(|recorder| recorder.get_mut().release());
            flight.keep.clear();
            self.spare.push(flight);
        }
        Ok(())
    }
}
