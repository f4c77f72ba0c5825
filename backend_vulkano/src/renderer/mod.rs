//! The renderer: what an engine keeps for as long as its device.

mod calibrate;
mod resources;
mod stats;

pub(crate) use stats::Planning;
pub use stats::{FrameStats, Usage};

use crate::device::{Context, Oracle, describe};
use crate::error::ensure;
use crate::execute::{Destination, Executor, Measurements, Spent, Work, is_recording};
use crate::formats::{Chooser, FirstSupported, FormatPolicy};
use crate::frame::Storage;
use crate::outside::{Cell, Fixed};
use crate::pipeline::Pipelines;
use crate::planner::Planner;
use crate::{Error, Fault, Frame, Jobs, Leak, Queues, Result, Timings};
use framewright::{AccessSet, Compiler, Format, Options};
use parking_lot::{Mutex, ReentrantMutex};
use std::cell::RefCell;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use vulkano::device::{Device, DeviceOwned};
use vulkano::pipeline::cache::PipelineCache;

/// How a [`Renderer`] runs frames.
#[derive(Clone)]
pub struct Settings {
    /// How many frames may be submitted and not yet done. They share one set of transient heaps. 2 by default.
    pub frames_in_flight: u32,
    /// The options of frames that set none.
    pub options: Options,
    /// Fills each transient's memory with a pattern as its lifetime ends, to expose reads that were not declared.
    pub poison: bool,
    /// Records large frames, and passes that are split, in parallel.
    pub jobs: Option<Arc<dyn Jobs>>,
    /// The driver's cache for all pipelines that the renderer makes.
    pub pipeline_cache: Option<Arc<PipelineCache>>,
    /// Chooses the formats that [`Frame::image_of`] leaves open.
    pub format_policy: Arc<dyn FormatPolicy>,
    /// Formats to treat as unsupported for any of these uses, to see how frames run on a device without them.
    pub without_formats: Vec<(Format, AccessSet)>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            frames_in_flight: 2,
            options: Options::default(),
            poison: false,
            jobs: None,
            pipeline_cache: None,
            format_policy: Arc::new(FirstSupported),
            without_formats: Vec::new(),
        }
    }
}

pub(crate) struct Shared {
    /// First, so that it waits for the GPU before anything else is dropped. A job system may give a waiting thread
    /// other work; if that runs a frame it finds the executor borrowed, which is an error and not a deadlock.
    executor: ReentrantMutex<RefCell<Executor>>,
    pub context: Arc<Context>,
    pub options: Options,
    pub planner: Mutex<Planner>,
    pub formats: Chooser,
    #[cfg(feature = "variants")]
    pub pipelines: Arc<Pipelines>,
    pub measurements: Arc<Measurements>,
    #[allow(clippy::vec_box, reason = "a frame is moved several times, and holds its storage by this box")]
    pub spare_frames: Mutex<Vec<Box<Storage>>>,
    cells: Mutex<Vec<Weak<Cell>>>,
    last: Mutex<FrameStats>,
}

impl Shared {
    fn with_executor<T>(&self, work: impl FnOnce(&mut Executor) -> Result<T>) -> Result<T> {
        ensure!(!is_recording(), "a callback cannot run or wait for frames");
        let executor = self.executor.lock();
        let busy = |_| Error::invalid("this thread is in the middle of running another frame");
        let mut executor = executor.try_borrow_mut().map_err(busy)?;
        work(&mut executor)
    }

    pub fn execute(&self, work: &Work<'_>, destination: Destination<'_>, planning: Planning) -> Result<()> {
        self.with_executor(|executor| {
            let Spent { waiting, recording, submitting, binds, preparations } = executor.run(work, destination)?;
            let plan = &work.planned.plan;
            *self.last.lock() = FrameStats {
                planning: planning.time,
                systems: planning.systems,
                waiting,
                recording,
                submitting,
                gpu: None,
                binds,
                preparations,
                plan: plan.stats,
                semaphore_waits: work.planned.waits,
                heap_bytes: executor.transients.heap_bytes(),
            };
            Ok(())
        })
    }

    /// The record of a new resource that outlives frames, noted for the report of leaks.
    #[track_caller]
    pub fn cell(&self, name: &str, usage: AccessSet, fixed: Option<Fixed>) -> Arc<Cell> {
        let (cell, mut cells) = (Arc::new(Cell::new(&self.context, name, usage, fixed)), self.cells.lock());
        if cells.len() == cells.capacity() {
            cells.retain(|cell| cell.strong_count() > 0);
            let room = cells.len();
            cells.reserve(room);
        }
        cells.push(Arc::downgrade(&cell));
        cell
    }
}

/// Compiles and runs frames on the engine's queues.
///
/// Threads may share it: one can declare and compile a frame while another submits the frame before. Dropping it, and
/// the last of its frames, waits for the GPU.
pub struct Renderer {
    pub(crate) shared: Arc<Shared>,
}

impl Renderer {
    /// A renderer on `queues`, whose device must have the features that [`wanted_features`](crate::wanted_features)
    /// names as needed.
    pub fn new(queues: Queues, settings: Settings) -> Result<Self> {
        let context = Context::new(queues, &settings.without_formats)?;
        ensure!(settings.frames_in_flight > 0, "at least one frame must be in flight");
        let cache = settings.pipeline_cache.clone();
        ensure!(
            cache.as_ref().is_none_or(|it| *it.device() == context.device),
            "the pipeline cache is of another device"
        );
        let (pipelines, measurements) = (Arc::new(Pipelines::new(&context, cache)?), Arc::<Measurements>::default());
        let shared = Shared {
            #[cfg(feature = "variants")]
            pipelines: pipelines.clone(),
            formats: Chooser::new(settings.format_policy.clone()),
            executor: ReentrantMutex::new(RefCell::new(Executor::new(pipelines, measurements.clone(), &settings))),
            options: settings.options,
            planner: Mutex::new(Planner::new(Compiler::with_oracle(describe(&context), Oracle(context.clone())))),
            context,
            measurements,
            spare_frames: Mutex::default(),
            cells: Mutex::default(),
            last: Mutex::default(),
        };
        Ok(Self { shared: Arc::new(shared) })
    }

    /// Begins declaring the next frame.
    pub fn begin_frame<'a>(&self) -> Frame<'a> {
        Frame::new(self.shared.clone(), true)
    }

    /// Begins a further graph of the frame that was submitted last. Histories do not swap for it, and it does not
    /// count as another frame in flight.
    pub fn begin_graph<'a>(&self) -> Frame<'a> {
        Frame::new(self.shared.clone(), false)
    }

    /// The device.
    pub fn device(&self) -> &Arc<Device> {
        &self.shared.context.device
    }

    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.shared.context
    }

    /// The device as the compiler sees it.
    pub fn description(&self) -> framewright::Device {
        self.shared.planner.lock().device().clone()
    }

    /// Plans with other costs from now on, or without some of what the device can do. Whatever `description` claims
    /// beyond the real device is ignored.
    pub fn set_description(&self, mut description: framewright::Device) {
        let real = describe(self.context());
        description.families = real.families;
        description.buffer_image_granularity = real.buffer_image_granularity;
        description.max_heap_bytes = description.max_heap_bytes.min(real.max_heap_bytes);
        description.max_color_attachments = description.max_color_attachments.min(real.max_color_attachments);
        description.shader_stages &= real.shader_stages;
        description.local_read &= real.local_read;
        description.ray_query &= real.ray_query;
        description.transfer_copies_images &= real.transfer_copies_images;
        self.shared.planner.lock().set_device(description);
    }

    /// Waits until every submitted frame is done.
    pub fn wait_idle(&self) -> Result<()> {
        self.shared.with_executor(Executor::wait_idle)
    }

    /// The timings of the latest timed frame that has finished. It never waits.
    pub fn timings(&self) -> Option<Timings> {
        if let Some(Ok(mut executor)) = self.shared.executor.try_lock().as_deref().map(RefCell::try_borrow_mut) {
            // A lost device is remembered, and the next frame reports it.
            let _ = executor.poll();
        }
        self.shared.measurements.timings.lock().clone()
    }

    /// The figures of the last submitted frame.
    pub fn stats(&self) -> FrameStats {
        let last = self.shared.last.lock().clone();
        FrameStats { gpu: self.timings(), ..last }
    }

    /// What the renderer holds.
    pub fn usage(&self) -> Usage {
        let (counters, heap_bytes) = (&self.context().counters, self.shared.last.lock().heap_bytes);
        let (objects, objects_made) = (counters.alive.load(Ordering::Relaxed), counters.made.load(Ordering::Relaxed));
        let pipeline_stalls = counters.pipeline_stalls.load(Ordering::Relaxed);
        Usage { heap_bytes, objects, objects_made, pipeline_stalls, compiles: self.shared.planner.lock().compiles }
    }

    /// Provokes a failure, once. It replaces one that has not happened yet.
    pub fn inject(&self, fault: Option<Fault>) {
        *self.context().fault.lock() = fault;
    }

    /// Waits for the GPU, and lists the resources of this renderer that the engine still holds.
    pub fn shutdown(self) -> Vec<Leak> {
        // A lost device has nothing left to wait for.
        let _ = self.wait_idle();
        let cells = self.shared.cells.lock();
        cells
            .iter()
            .filter_map(Weak::upgrade)
            .map(|it| Leak { name: it.name.clone(), created_at: it.created_at })
            .collect()
    }
}
