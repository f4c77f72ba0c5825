//! GPU timestamps. They are read when their frame is known to be done, so nothing ever stalls for them.

use super::program::Program;
use super::{Measurements, Work};
use crate::device::{Context, Owned};
use crate::error::ensure;
use crate::planner::{Costs, Planned, Probe};
use crate::{Encoder, Result};
use ash::vk::{self, PipelineStageFlags2 as Stage};
use framewright::{PassId, Queue};
use parking_lot::Mutex;
use std::sync::Arc;

/// What to measure of a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Timing {
    /// Nothing.
    #[default]
    Off,
    /// The whole frame and each queue's idle time. It does not change how the frame runs.
    Frame,
    /// Each pass too. Passes may overlap less for it.
    Passes,
    /// Each pass alone, in a frame that runs serially. Later frames are planned with these costs, by the passes' names.
    Solo,
    /// How much of the device each pass fills, by running it beside known work in a serial frame. It needs an earlier
    /// [`Solo`](Self::Solo) frame to have finished, and takes several times as long.
    Share,
}

impl Timing {
    pub(crate) fn is_serial(self) -> bool {
        matches!(self, Self::Solo | Self::Share)
    }

    /// A step's start and end, and those of the probe after it.
    fn queries_for_a_step(self) -> u32 {
        match self {
            Self::Off | Self::Frame => 0,
            Self::Passes => 2,
            Self::Solo | Self::Share => 4,
        }
    }
}

/// When one pass ran, from the start of its frame. Merged passes all have the times of their render pass.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PassTiming {
    /// The pass.
    pub pass: PassId,
    /// Its queue.
    pub queue: Queue,
    /// Its start.
    pub start_us: f64,
    /// Its end.
    pub end_us: f64,
}

/// What the GPU measured of one frame. A queue that has no timestamps is left out.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Timings {
    /// The frame, counted from 1.
    pub frame: u64,
    /// From its first command to its last.
    pub gpu_us: f64,
    /// Its passes, in the order of the plan's steps.
    pub passes: Vec<PassTiming>,
    /// For each queue that it uses, how much of `gpu_us` that queue had none of its work to do.
    pub queue_idle_us: [Option<f64>; 3],
}

pub(super) struct Queries {
    pool: Owned<vk::QueryPool>,
    capacity: u32,
    timing: Timing,
    /// The plan that is being timed.
    planned: Option<Arc<Planned>>,
    batches: Vec<Queue>,
    /// In a serial frame, each step's name and the probe that follows it. The plan's own graph may have other names.
    probes: Vec<(Box<str>, Option<Probe>)>,
    /// Each query's ticks, and whether it was written.
    results: Vec<[u64; 2]>,
}

impl Queries {
    pub fn begin(
        old: Option<Self>,
        context: &Arc<Context>,
        work: &Work<'_>,
        program: &Program,
        costs: &Mutex<Costs>,
    ) -> Result<Self> {
        let (timing, plan) = (work.payload.timing, &work.planned.plan);
        let is_serial = plan.options.full_barriers && !plan.options.async_queues && !plan.options.merge;
        ensure!(is_serial || !timing.is_serial(), "{timing:?} timing must be set before the frame is compiled");
        let count = 2 * program.batches.len() as u32 + timing.queries_for_a_step() * plan.steps.len() as u32;
        // After a multiview pass, lavapipe goes on writing each timestamp to a query for every view.
        let room = count + u32::BITS;
        let mut queries = match old.filter(|old| old.capacity >= room) {
            Some(old) => old,
            None => {
                let capacity = room.next_power_of_two();
                let info =
                    vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(capacity);
                // SAFETY: it has at least one query.
                let pool =
                    context.own(|vk| unsafe { vk.create_query_pool(&info, None) }, ash::Device::destroy_query_pool)?;
                Self {
                    pool,
                    capacity,
                    timing,
                    planned: None,
                    batches: Vec::new(),
                    probes: Vec::new(),
                    results: Vec::new(),
                }
            }
        };
        // SAFETY: host query reset is on, and the last frame that used the pool is done.
        unsafe { context.vk.reset_query_pool(queries.pool.handle, 0, queries.capacity) };
        (queries.timing, queries.planned) = (timing, Some(work.planned.clone()));
        queries.results.clear();
        queries.results.resize(count as usize, [0; 2]);
        queries.batches.clear();
        queries.batches.extend(program.batches.iter().map(|batch| batch.queue));
        queries.probes.clear();
        if timing.is_serial() {
            let (costs, declared) = (costs.lock(), work.graph.declared());
            let names = plan.steps.iter().map(|step| declared.pass_name(step.pass));
            queries.probes.extend(names.enumerate().map(|(row, name)| match timing {
                Timing::Share => (name.into(), costs.probe_beside(name)),
                _ => (name.into(), (row == 0).then_some(Probe::FIRST)),
            }));
        }
        Ok(queries)
    }

    pub fn is_on(&self) -> bool {
        self.planned.is_some()
    }

    fn of_step(&self, step: u32) -> Option<u32> {
        let each = self.timing.queries_for_a_step();
        (each > 0).then(|| 2 * self.batches.len() as u32 + each * step)
    }

    /// Publishes the results, if the frame was submitted as `frame`. The GPU must be done with it.
    pub fn finish(&mut self, context: &Context, frame: Option<u64>, measurements: &Measurements) -> Result<()> {
        let Some((planned, frame)) = self.planned.take().zip(frame).filter(|_| !self.results.is_empty()) else {
            return Ok(());
        };
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WITH_AVAILABILITY;
        // SAFETY: there is room for each query's two numbers.
        match unsafe { context.vk.get_query_pool_results(self.pool.handle, 0, &mut self.results, flags) } {
            Ok(()) | Err(vk::Result::NOT_READY) => {}
            Err(error) => return Err(context.noted(error.into())),
        }
        let Some(origin) = self.results.iter().find(|[_, written]| *written != 0).map(|[ticks, _]| *ticks) else {
            return Ok(());
        };
        // Counters wrap at their valid bits, and another queue may start before the first batch does.
        let valid_bits = Queue::ALL.iter().filter_map(|&queue| context.family_properties(queue).timestamp_valid_bits);
        let unused_bits = u64::BITS - valid_bits.min().unwrap_or(u64::BITS);
        let tick_us = f64::from(context.properties().timestamp_period) / 1000.0;
        let time = |query: u32| {
            let [ticks, written] = self.results[query as usize];
            (written != 0).then(|| ((ticks.wrapping_sub(origin) << unused_bits) as i64 >> unused_bits) as f64 * tick_us)
        };
        let span = |query: u32| time(query).zip(time(query + 1));

        let batches = || self.batches.iter().zip(0..).filter_map(|(&queue, row)| Some((queue, span(2 * row)?)));
        let start = batches().map(|(_, (start, _))| start).fold(0.0, f64::min);
        let gpu_us = batches().map(|(_, (_, end))| end).fold(0.0, f64::max) - start;
        let mut passes = measurements.timings.lock().take().unwrap_or_default().passes;
        passes.clear();
        let plan = &planned.plan;
        for (queue, row) in plan.waves.iter().flat_map(|wave| wave.steps.rows().map(|row| (wave.queue, row))) {
            let step = &plan.steps[row];
            let timed = step.render_pass.map_or(row as u32, |index| plan.render_passes[index as usize].steps.start);
            if let Some((from, to)) = self.of_step(timed).and_then(span) {
                passes.push(PassTiming { pass: step.pass, queue, start_us: from - start, end_us: to - start });
            }
        }
        let queue_idle_us = Queue::ALL.map(|queue| {
            let busy = batches().filter(|(its, _)| *its == queue).map(|(_, (from, to))| to - from).reduce(|a, b| a + b);
            busy.map(|busy| (gpu_us - busy).max(0.0))
        });
        *measurements.timings.lock() = Some(Timings { frame, gpu_us, passes, queue_idle_us });

        let mut costs = measurements.costs.lock();
        for ((name, probe), row) in self.probes.iter().zip(0..) {
            let length =
                |offset| self.of_step(row).and_then(|query| span(query + offset)).map(|(from, to)| (to - from) as f32);
            let probed = probe.zip(length(2));
            probed.inspect(|&(probe, us)| costs.note_probe(probe, us));
            match (self.timing, length(0), probed) {
                (Timing::Solo, Some(us), _) => costs.note_solo(name, us),
                (Timing::Share, Some(together), Some((_, alone))) => costs.note_share(name, together, alone),
                _ => {}
            }
        }
        Ok(())
    }
}

impl Encoder<'_> {
    fn timestamp(&self, queries: &Queries, stage: Stage, query: u32) {
        let context = self.run.context;
        if context.family_properties(self.queue).timestamp_valid_bits.is_some() {
            // SAFETY: the queue has timestamps, the query is reset, and no render pass is open.
            unsafe { context.vk.cmd_write_timestamp2(self.handle, stage, queries.pool.handle, query) };
        }
    }

    pub(super) fn time_batch(&self, batch: u32, ends: bool) {
        if let Some(queries) = self.run.queries {
            self.timestamp(queries, Stage::ALL_COMMANDS, 2 * batch + u32::from(ends));
        }
    }

    #[inline]
    pub(super) fn time_start(&self, step: u32) {
        if let Some((queries, query)) = self.run.queries.and_then(|it| Some((it, it.of_step(step)?))) {
            self.timestamp(
                queries,
                if queries.timing.is_serial() { Stage::ALL_COMMANDS } else { Stage::TOP_OF_PIPE },
                query,
            );
        }
    }

    #[inline]
    pub(super) fn time_end(&mut self, step: u32) -> Result<()> {
        match self.run.queries.and_then(|it| Some((it, it.of_step(step)?))) {
            Some((queries, query)) => {
                self.end_and_probe(queries, query, queries.probes.get(step as usize).and_then(|&(_, probe)| probe))
            }
            None => Ok(()),
        }
    }

    fn end_and_probe(&mut self, queries: &Queries, query: u32, probe: Option<Probe>) -> Result<()> {
        if let Some(probe) = probe.filter(|_| queries.timing == Timing::Share) {
            self.probe(probe)?;
        }
        self.timestamp(queries, Stage::ALL_COMMANDS, query + 1);
        if let Some(probe) = probe {
            self.full_barrier();
            self.timestamp(queries, Stage::ALL_COMMANDS, query + 2);
            self.probe(probe)?;
            self.timestamp(queries, Stage::ALL_COMMANDS, query + 3);
        }
        Ok(())
    }
}
