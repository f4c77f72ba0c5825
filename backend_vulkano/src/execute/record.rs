//! Recording a stretch of a program.

use super::barriers::{FULL, global_barrier};
use super::flight::Recorder;
use super::jobs::Cursor;
use super::poison::PATTERN;
use super::program::{Op, PassOp, Program, object};
use super::timing::Queries;
use crate::device::Context;
use crate::frame::Payload;
use crate::memory::{Object, Slab};
use crate::pipeline::Pipelines;
use crate::{Encoder, Error, Result};
use ash::vk;
use framewright::{Declared, Graph, InstanceId, Plan};
use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use vulkano::VulkanObject;
use vulkano::command_buffer::RecordingCommandBuffer;

thread_local!(static RECORDING: Cell<bool> = const { Cell::new(false) });

/// Whether this thread is inside a callback, which the frame's own thread may be waiting for.
pub(crate) fn is_recording() -> bool {
    RECORDING.get()
}

/// All that the threads recording one frame share.
pub(crate) struct Run<'r> {
    pub context: &'r Arc<Context>,
    pub graph: &'r Graph,
    pub plan: &'r Plan,
    pub payload: &'r Payload,
    pub program: &'r Program,
    pub pipelines: &'r Pipelines,
    /// By resource.
    pub has_history: &'r [bool],
    pub(super) objects: &'r Slab<Arc<Object>>,
    pub(super) queries: Option<&'r Queries>,
    /// Whether each queue starts with a barrier over everything.
    pub(super) opens_with_barrier: [bool; 3],
}

impl<'r> Run<'r> {
    #[inline]
    pub fn object(&self, instance: InstanceId) -> &'r Object {
        object(&self.program.keys, self.objects, instance)
    }

    /// Records from one cursor up to the next, into a command buffer for each batch that lies between.
    pub(super) fn record_job(&self, recorder: &mut Recorder, from: Cursor, to: Cursor) -> Result<()> {
        let declared = self.graph.declared();
        for (batch, row) in self.program.batches.iter().zip(0..) {
            let (from, to) = (from.max(Cursor::at(batch.ops.start)), to.min(Cursor::at(batch.ops.end)));
            if from < to {
                let handle = recorder.record(self.context, batch.queue, |recorder, commands| {
                    self.record_into(&declared, recorder, commands, row, from, to)
                })?;
                recorder.recorded.push((row, handle));
            }
        }
        Ok(())
    }

    /// Records part of one batch. A panic in a callback comes back as an error.
    pub(super) fn record_into(
        &self,
        declared: &Declared<'_>,
        recorder: &mut Recorder,
        commands: &mut RecordingCommandBuffer,
        batch: u32,
        from: Cursor,
        to: Cursor,
    ) -> Result<()> {
        let mut encoder = Encoder::new(self, declared, recorder, commands, self.program.batches[batch as usize].queue);
        let outer = RECORDING.replace(true);
        let outcome = catch_unwind(AssertUnwindSafe(|| encoder.record_ops(batch, from, to)));
        RECORDING.set(outer);
        let pass = || declared.named_pass(encoder.id());
        match outcome {
            Ok(result) => result.map_err(|error| error.in_pass(pass)),
            Err(panic) => Err(Error::Panicked { pass: pass(), message: message(&*panic).into() }),
        }
    }
}

fn message(panic: &dyn Any) -> &str {
    let text = panic.downcast_ref::<&str>().copied();
    text.or(panic.downcast_ref::<String>().map(String::as_str)).unwrap_or("with no message")
}

impl Encoder<'_> {
    fn record_ops(&mut self, batch: u32, from: Cursor, to: Cursor) -> Result<()> {
        let (run, vk) = (self.run, &self.run.context.vk);
        let program = run.program;
        // A split pass is cut inside its render pass, which one command buffer suspends and the next resumes.
        let suspends = |index: u32| match to.op <= program.attachments.renderings[index as usize].end_op {
            true => vk::RenderingFlags::SUSPENDING,
            false => vk::RenderingFlags::empty(),
        };
        let rendering_at = |cursor: Cursor| match program.ops.get(cursor.op as usize) {
            Some(Op::Pass(pass)) if cursor.part > 0 => run.plan.steps[pass.step as usize].render_pass,
            _ => None,
        };
        if let Some(index) = rendering_at(from) {
            self.begin_rendering(index, vk::RenderingFlags::RESUMING | suspends(index))?;
        }
        for row in from.op..to.op + u32::from(to.part > 0) {
            match program.ops[row as usize] {
                Op::Pass(pass) => {
                    let first = if row == from.op { from.part } else { 0 };
                    self.record_pass(pass, first, if row == to.op { to.part } else { u32::MAX })?;
                }
                // SAFETY: the program is bound, and the plan's barriers are true where it puts them.
                Op::Barrier(call) => unsafe { program.barriers.record(vk, self.handle, call) },
                Op::BeginRendering(index) => {
                    let step = run.plan.render_passes[index as usize].steps.start;
                    self.begin_pass(run.plan.steps[step as usize].pass, &program.targets[0]);
                    self.time_start(step);
                    self.begin_rendering(index, suspends(index))?;
                }
                Op::EndRendering(index) => {
                    // SAFETY: this command buffer began or resumed the render pass.
                    unsafe { vk.cmd_end_rendering(self.handle) };
                    self.time_end(run.plan.render_passes[index as usize].steps.start)?;
                }
                Op::Poison(index) => self.poison(index),
                Op::Open => {
                    if program.batches[batch as usize].opens_queue && run.opens_with_barrier[self.queue.index()] {
                        self.full_barrier();
                    }
                    self.time_batch(batch, false);
                }
                Op::Close => self.time_batch(batch, true),
            }
        }
        if rendering_at(to).is_some() {
            // SAFETY: this command buffer began or resumed the render pass, to suspend it.
            unsafe { vk.cmd_end_rendering(self.handle) };
        }
        Ok(())
    }

    /// Records the parts of a pass from `first` up to `end`, or up to its last.
    #[inline]
    fn record_pass(&mut self, op: PassOp, first: u32, end: u32) -> Result<()> {
        let (run, is_raster) = (self.run, op.target != 0);
        let callback = run.payload.callbacks.get(op.pass.index());
        if run.context.labels {
            self.begin_label(op);
        }
        if is_raster {
            self.remap(op);
            if op.merged && first == 0 {
                self.continue_rendering(op);
            }
        } else if first == 0 {
            self.time_start(op.step);
        }
        if let Some(callback) = callback {
            for part in first..end.min(callback.parts) {
                self.begin_pass(op.pass, &run.program.targets[op.target as usize]);
                // SAFETY: the frame holds its payload, and jobs do not overlap.
                let result = unsafe { callback.record(self, part) };
                self.end_pass()?;
                result.map_err(|source| match source.downcast::<Error>().map(|error| *error) {
                    Ok(own @ (Error::Undeclared { .. } | Error::Recording { .. } | Error::OutOfMemory)) => own,
                    Ok(own) => Error::Callback { pass: self.declared.named_pass(op.pass), source: own.into() },
                    Err(source) => Error::Callback { pass: self.declared.named_pass(op.pass), source },
                })?;
            }
        }
        if run.context.labels {
            // SAFETY: this command buffer began the label.
            unsafe { (run.context.device.fns().ext_debug_utils.cmd_end_debug_utils_label_ext)(self.handle) };
        }
        if !is_raster && end == u32::MAX { self.time_end(op.step) } else { Ok(()) }
    }

    fn begin_label(&mut self, op: PassOp) {
        let text = &mut self.recorder.label;
        text.clear();
        text.extend(self.declared.pass_name(op.pass).bytes().chain([0]));
        let label = vk::DebugUtilsLabelEXT { p_label_name: text.as_ptr().cast(), ..Default::default() };
        let fns = &self.run.context.device.fns().ext_debug_utils;
        // SAFETY: the extension is on, and the text ends with a zero.
        unsafe { (fns.cmd_begin_debug_utils_label_ext)(self.handle, &label) };
    }

    pub(super) fn full_barrier(&self) {
        global_barrier(&self.run.context.vk, self.handle, FULL, vk::DependencyFlags::empty());
    }

    fn poison(&self, index: u32) {
        let run = self.run;
        if let Some(bytes) = run.objects.get(run.program.poisons[index as usize].key).and_then(|it| it.bytes()) {
            self.full_barrier();
            // SAFETY: no live instance has these bytes, and barriers part the fill from all other work.
            unsafe { run.context.vk.cmd_fill_buffer(self.handle, bytes.buffer().handle(), 0, bytes.size(), PATTERN) };
            self.full_barrier();
        }
    }
}
