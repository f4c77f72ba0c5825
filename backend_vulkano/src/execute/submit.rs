//! Submitting a recorded frame. Each queue has one timeline, and each batch signals its next value.
//!
//! A frame is a prologue, whose batches run one after the other; the plan's batches; and, where one signal must
//! stand for all queues, an epilogue. Every wait is submitted after its signal, so a failure leaves none hanging.

use super::Run;
use super::barriers::stage_mask;
use super::flight::Recorder;
use super::outside::{Backing, Outsiders};
use crate::Error;
use crate::device::{Context, Progress};
use ash::vk;
use framewright::{Queue, Stages};
use parking_lot::Mutex;
use std::ops::Range;
use vulkano::VulkanObject;
use vulkano::sync::semaphore::SemaphoreType;

type SemaphoreInfo = vk::SemaphoreSubmitInfo<'static>;

struct Batch {
    queue: Queue,
    /// What it signals on its queue's timeline.
    value: u64,
    waits: Range<usize>,
    commands: Range<usize>,
    signals: Range<usize>,
}

/// A semaphore that guards an outside resource.
struct Guard {
    info: SemaphoreInfo,
    /// A bit for each queue that must wait.
    queues: u8,
    is_binary: bool,
}

/// A submission that failed.
pub(super) struct Stopped {
    pub error: Error,
    /// None if nothing was submitted. Else how many of the plan's batches were, or none if not all of the prologue.
    pub batches_submitted: Option<Option<usize>>,
}

#[derive(Default)]
pub(super) struct Submitter {
    pub submitted: Progress,
    assembled: Progress,
    batches: Vec<Batch>,
    prologue: usize,
    guards: Vec<Guard>,
    waits: Vec<SemaphoreInfo>,
    commands: Vec<vk::CommandBufferSubmitInfo<'static>>,
    signals: Vec<SemaphoreInfo>,
    infos: Vec<vk::SubmitInfo2<'static>>,
}

fn at(semaphore: vk::Semaphore, value: u64, stages: Stages) -> SemaphoreInfo {
    let stages = if stages.is_empty() { Stages::ALL_COMMANDS } else { stages };
    SemaphoreInfo::default().semaphore(semaphore).value(value).stage_mask(stage_mask(stages))
}

impl Submitter {
    /// Lays out the frame's batches. `engine_ahead` says that the graphics queue has work that no timeline covers.
    pub fn assemble(
        &mut self,
        run: &Run<'_>,
        prologue: &[(Queue, vk::CommandBuffer)],
        recorders: &mut [Mutex<Recorder>],
        outsiders: &Outsiders,
        engine_ahead: bool,
    ) {
        let (context, program) = (run.context, run.program);
        self.assembled = self.submitted;
        self.batches.clear();
        self.waits.clear();
        self.commands.clear();
        self.signals.clear();
        self.find_guards(run, outsiders);

        // A binary semaphore can be waited for only once, and the prologue may touch what any semaphore guards.
        let used = program.queues.iter().rev().fold(0, |bits, &used| bits << 1 | u8::from(used));
        let is_awkward = |guard: &Guard| guard.queues & used == 0 || guard.is_binary && guard.queues.count_ones() > 1;
        if engine_ahead || self.guards.iter().any(|guard| !prologue.is_empty() || is_awkward(guard)) {
            let all_stages = stage_mask(Stages::ALL_COMMANDS);
            self.waits.extend(self.guards.drain(..).map(|guard| guard.info.stage_mask(all_stages)));
            self.end_batch(context, Queue::Graphics, self.assembled);
        }
        for &(queue, commands) in prologue {
            self.commands.push(vk::CommandBufferSubmitInfo::default().command_buffer(commands));
            self.end_batch(context, queue, self.assembled);
        }

        self.prologue = self.batches.len();
        let start = self.assembled;
        let mut recorded = recorders.iter_mut().flat_map(|recorder| &recorder.get_mut().recorded).peekable();
        for (batch, row) in program.batches.iter().zip(0..) {
            let mut after = if batch.opens_queue { start } else { [0; 3] };
            for (value, awaited) in after.iter_mut().zip(batch.waits) {
                *value = awaited.map_or(*value, |awaited| self.batches[self.prologue + awaited as usize].value);
            }
            let guards =
                self.guards.iter().filter(|guard| batch.opens_queue && guard.queues >> batch.queue.index() & 1 != 0);
            self.waits.extend(guards.map(|guard| guard.info));
            while let Some(&(_, commands)) = recorded.next_if(|(its, _)| *its == row) {
                self.commands.push(vk::CommandBufferSubmitInfo::default().command_buffer(commands));
            }
            self.end_batch(context, batch.queue, after);
        }

        let before = self.signals.len();
        let engine = run.payload.signals.iter().map(|(semaphore, value)| (semaphore.handle(), *value));
        let windows = outsiders.bound.iter().filter_map(|bound| match bound.backing {
            Backing::Window(_, semaphores) => semaphores.map(|(_, drawn)| (drawn, 0)),
            Backing::Cell { .. } => None,
        });
        self.signals.extend(engine.chain(windows).map(|(semaphore, value)| at(semaphore, value, Stages::ALL_COMMANDS)));
        match self.batches.last_mut().filter(|_| program.queues == [true, false, false]) {
            Some(last) => last.signals.end = self.signals.len(),
            None if self.signals.len() > before => self.end_batch(context, Queue::Graphics, self.assembled),
            None => {}
        }
    }

    fn find_guards(&mut self, run: &Run<'_>, outsiders: &Outsiders) {
        self.guards.clear();
        let boundaries = || outsiders.bound.iter().zip(&run.plan.boundaries);
        for (resource, semaphore, value) in &run.payload.waits {
            let its = boundaries().filter(|(bound, _)| bound.resource == *resource);
            let (stages, queues) =
                its.fold((Stages::empty(), 0), |(s, q), (_, it)| (s | it.first_stages, q | it.queues));
            let is_binary = semaphore.semaphore_type() == SemaphoreType::Binary;
            self.guards.push(Guard { info: at(semaphore.handle(), *value, stages), queues, is_binary });
        }
        for (bound, boundary) in boundaries() {
            if let Backing::Window(_, Some((ready, _))) = bound.backing {
                self.guards.push(Guard {
                    info: at(ready, 0, boundary.first_stages),
                    queues: boundary.queues,
                    is_binary: true,
                });
            }
        }
    }

    /// Makes a batch of all that has been pushed since the last. It starts when the other queues have reached `after`.
    fn end_batch(&mut self, context: &Context, queue: Queue, after: Progress) {
        let timeline = |queue: usize, value| at(context.timelines[queue].handle(), value, Stages::ALL_COMMANDS);
        let others = (0..3).filter(|&other| other != queue.index() && after[other] > 0);
        self.waits.extend(others.map(|other| timeline(other, after[other])));
        self.assembled[queue.index()] += 1;
        let value = self.assembled[queue.index()];
        self.signals.push(timeline(queue.index(), value));
        let (waits, commands, signals) =
            self.batches.last().map_or((0, 0, 0), |it| (it.waits.end, it.commands.end, it.signals.end));
        let (waits, commands, signals) =
            (waits..self.waits.len(), commands..self.commands.len(), signals..self.signals.len());
        self.batches.push(Batch { queue, value, waits, commands, signals });
    }

    /// Submits the batches in order, with one call for each run of them on one queue.
    pub fn flush(&mut self, context: &Context) -> Result<(), Stopped> {
        let mut done = 0;
        for group in self.batches.chunk_by(|a, b| a.queue == b.queue) {
            self.infos.clear();
            self.infos.extend(group.iter().map(|batch| vk::SubmitInfo2 {
                wait_semaphore_info_count: batch.waits.len() as u32,
                p_wait_semaphore_infos: self.waits[batch.waits.clone()].as_ptr(),
                command_buffer_info_count: batch.commands.len() as u32,
                p_command_buffer_infos: self.commands[batch.commands.clone()].as_ptr(),
                signal_semaphore_info_count: batch.signals.len() as u32,
                p_signal_semaphore_infos: self.signals[batch.signals.clone()].as_ptr(),
                ..Default::default()
            }));
            let last = &group[group.len() - 1];
            // SAFETY: the command buffers are recorded for this queue, and the flight holds all that they use.
            if let Err(error) = unsafe { context.submit(last.queue, &self.infos) } {
                let batches_submitted = (done > 0).then(|| usize::checked_sub(done, self.prologue));
                return Err(Stopped { error, batches_submitted });
            }
            self.submitted[last.queue.index()] = last.value;
            done += group.len();
        }
        Ok(())
    }
}
