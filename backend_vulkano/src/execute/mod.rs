//! Running a plan: binding its resources, recording it and submitting it.
//!
//! Nothing is submitted until all is recorded, and tracked state changes only after that. So a frame that fails
//! leaves no trace.

mod attachments;
mod barriers;
mod bridge;
mod commands;
mod flight;
mod jobs;
mod outside;
mod poison;
mod program;
mod programs;
mod record;
mod render_pass;
mod steps;
mod submit;
mod timing;

pub(crate) use barriers::global_barrier;
pub(crate) use flight::{Recorder, Ticket};
pub use jobs::Jobs;
#[cfg(feature = "rayon")]
pub use jobs::Rayon;
pub(crate) use record::{Run, is_recording};
pub use steps::Steps;
pub use timing::{PassTiming, Timing, Timings};

use crate::device::Context;
use crate::error::ensure;
use crate::frame::{Attached, Payload};
use crate::memory::Transients;
use crate::pipeline::Pipelines;
use crate::planner::{Costs, Planned};
use crate::{Binds, Result, Settings};
use flight::Flights;
use framewright::{Graph, Preparation, Queue};
use outside::Outsiders;
use parking_lot::Mutex;
use programs::Programs;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};
use submit::Submitter;
use vulkano::command_buffer::RecordingCommandBuffer;

/// Pipelines are trimmed once in so many runs.
const TRIM_PIPELINES_EVERY: u64 = 256;

/// One frame to run.
pub(crate) struct Work<'w> {
    pub graph: &'w Graph,
    pub planned: &'w Arc<Planned>,
    pub payload: &'w Payload,
}

pub(crate) enum Destination<'d> {
    Queues,
    /// The engine submits the commands itself, and sets the flag when they have run.
    Engine(Sink<'d>, Arc<AtomicBool>),
}

pub(crate) enum Sink<'d> {
    OneBuffer(&'d mut RecordingCommandBuffer),
    Steps(&'d mut dyn FnMut(&mut Steps<'_>) -> Result<()>),
}

/// What one run took on the host.
#[derive(Default)]
pub(crate) struct Spent {
    pub waiting: Duration,
    pub recording: Duration,
    pub submitting: Duration,
    pub binds: Binds,
    pub preparations: Vec<Preparation>,
}

/// What finished frames have measured.
#[derive(Default)]
pub(crate) struct Measurements {
    pub costs: Mutex<Costs>,
    pub timings: Mutex<Option<Timings>>,
}

pub(crate) struct Executor {
    context: Arc<Context>,
    pipelines: Arc<Pipelines>,
    measurements: Arc<Measurements>,
    jobs: Option<Arc<dyn Jobs>>,
    frames_in_flight: u64,
    flights: Flights,
    programs: Programs,
    pub transients: Transients,
    outsiders: Outsiders,
    submitter: Submitter,
    cuts: Vec<jobs::Cursor>,
    /// The plan whose barriers cover all earlier work on each queue.
    last_plans: [Option<u64>; 3],
    /// Whether the engine may have submitted a frame since the graphics timeline last moved.
    engine_ahead: bool,
    frame: u64,
    runs: u64,
}

impl Executor {
    pub fn new(pipelines: Arc<Pipelines>, measurements: Arc<Measurements>, settings: &Settings) -> Self {
        Self {
            context: pipelines.context.clone(),
            pipelines,
            measurements,
            jobs: settings.jobs.clone(),
            frames_in_flight: settings.frames_in_flight.into(),
            flights: Flights::default(),
            programs: Programs::new(settings.poison),
            transients: Transients::default(),
            outsiders: Outsiders::default(),
            submitter: Submitter::default(),
            cuts: Vec::new(),
            last_plans: [None; 3],
            engine_ahead: false,
            frame: 0,
            runs: 0,
        }
    }

    pub fn run(&mut self, work: &Work<'_>, destination: Destination<'_>) -> Result<Spent> {
        let start = Instant::now();
        self.context.ensure_not_lost()?;
        self.frame += u64::from(work.payload.begins_frame || self.frame == 0);
        self.runs += 1;
        self.flights.retire(&self.context, self.frame.saturating_sub(self.frames_in_flight), &self.measurements)?;
        if self.runs.is_multiple_of(TRIM_PIPELINES_EVERY) {
            self.pipelines.trim();
        }
        let mut spent = Spent { waiting: start.elapsed(), ..Spent::default() };
        // The flight is queued even if the frame fails: it holds what earlier frames may still use.
        self.flights.begin(self.frame, self.submitter.submitted);
        let result = self.fly(work, destination, &mut spent);
        spent.binds = self.flights.current().binds();
        self.outsiders.release(&mut self.transients.objects);
        result.map(|()| spent).map_err(|error| self.context.noted(error))
    }

    pub fn wait_idle(&mut self) -> Result<()> {
        self.flights.retire(&self.context, u64::MAX, &self.measurements)?;
        self.context.ensure_not_lost()
    }

    /// Reads the timestamps of finished frames, without waiting.
    pub fn poll(&mut self) -> Result<()> {
        self.flights.collect(&self.context, &self.measurements)
    }

    fn fly(&mut self, work: &Work<'_>, to: Destination<'_>, spent: &mut Spent) -> Result<()> {
        let (start, context, plan) = (Instant::now(), &self.context, &work.planned.plan);
        let flight = self.flights.current();
        if let Destination::Engine(sink, _) = &to {
            ensure_engine_can_submit(context, work, sink)?;
        }
        let program = self.programs.prepare(context, work, &mut self.transients, self.runs, &mut flight.keep)?;
        let (objects, when) = (&mut self.transients.objects, (self.frame, self.runs));
        self.outsiders.bind(context, work, program, objects, when, &mut flight.keep)?;
        let bridges = bridge::plan(context, work.planned, &self.outsiders.bound);
        spent.preparations.extend(bridges.preparations());
        let in_step = !bridges.needs_barrier && matches!(to, Destination::Queues);
        let threads = self.jobs.as_ref().filter(|_| matches!(to, Destination::Queues)).map_or(1, |jobs| jobs.threads());
        jobs::cut(program, work.payload, threads, &mut self.cuts);
        flight.prepare(context, work, program, self.cuts.len() - 1, &self.measurements)?;
        let run = Run {
            context,
            graph: work.graph,
            plan,
            payload: work.payload,
            program,
            objects: &self.transients.objects,
            pipelines: &self.pipelines,
            has_history: &self.outsiders.has_history,
            queries: flight.queries.as_ref().filter(|queries| queries.is_on()),
            opens_with_barrier: self.last_plans.map(|last| !in_step || last != Some(work.planned.id)),
        };

        if let Destination::Engine(sink, done) = to {
            steps::record_for_engine(&run, flight.recorders[0].get_mut(), &bridges, sink)?;
            (self.last_plans, self.engine_ahead) = ([None; 3], true);
            flight.depart(Ticket::Engine(done));
            self.outsiders.commit(work.planned, self.frame);
            spent.recording = start.elapsed();
            return Ok(());
        }
        let prologue = bridges.record(&run, flight.recorders[0].get_mut())?;
        jobs::record(&run, &mut flight.recorders, &self.cuts, self.jobs.as_deref())?;
        spent.recording = start.elapsed();

        let recorders = &mut flight.recorders[..self.cuts.len() - 1];
        self.submitter.assemble(&run, &prologue, recorders, &self.outsiders, self.engine_ahead);
        let outcome = self.submitter.flush(context);
        let progress = self.submitter.submitted;
        flight.ticket = Ticket::Queues(progress);
        flight.keep.extend(work.payload.waits.iter().map(|(_, semaphore, _)| semaphore.clone() as _));
        flight.keep.extend(work.payload.signals.iter().map(|(semaphore, _)| semaphore.clone() as _));
        if let Err(stopped) = outcome {
            if let Some(batches) = stopped.batches_submitted {
                self.last_plans = [None; 3];
                self.outsiders.commit_part(plan, program, batches, progress);
            }
            return Err(stopped.error);
        }
        self.engine_ahead = false;
        self.last_plans = std::array::from_fn(|queue| match program.queues[queue] {
            true => Some(work.planned.id),
            false => self.last_plans[queue].filter(|_| in_step),
        });
        flight.depart(Ticket::Queues(progress));
        self.outsiders.commit(work.planned, self.frame);
        let presented = self.outsiders.present(progress);
        spent.submitting = start.elapsed() - spent.recording;
        presented
    }
}

fn ensure_engine_can_submit(context: &Context, work: &Work<'_>, sink: &Sink<'_>) -> Result<()> {
    let Work { planned, payload, .. } = work;
    let one_queue = planned.plan.waves.iter().all(|wave| wave.queue == Queue::Graphics);
    ensure!(one_queue, "a frame that the engine submits must use the graphics queue alone; turn `async_queues` off");
    let plain = payload.waits.is_empty() && payload.signals.is_empty() && payload.timing == Timing::Off;
    let windows = planned.plan.boundaries.iter().any(|boundary| {
        let resource = planned.plan.instances[boundary.instance.index()].resource;
        matches!(payload.attached.get(resource.index()), Some(Attached::Window(_)))
    });
    ensure!(plain && !windows, "a frame that the engine submits can have no window, semaphore or timing");
    match sink {
        Sink::OneBuffer(commands) => steps::ensure_suits(context, commands),
        Sink::Steps(_) => Ok(()),
    }
}

impl Drop for Executor {
    /// An error here means a lost device, which uses nothing any more.
    fn drop(&mut self) {
        let _ = self.context.reached(&self.submitter.submitted, u64::MAX);
    }
}
