//! Recording into the engine's own command buffers.

use super::bridge::Bridges;
use super::flight::Recorder;
use super::jobs::Cursor;
use super::program::Op;
use super::{Run, Sink};
use crate::Result;
use crate::device::Context;
use crate::error::ensure;
use framewright::{Declared, InstanceId, Queue};
use std::sync::Arc;
use vulkano::VulkanObject;
use vulkano::buffer::Subbuffer;
use vulkano::command_buffer::{CommandBufferLevel, RecordingCommandBuffer};
use vulkano::device::DeviceOwned;
use vulkano::image::Image;

/// The steps of a frame, for [`CompiledFrame::record_steps`](crate::CompiledFrame::record_steps).
pub struct Steps<'s> {
    run: &'s Run<'s>,
    declared: Declared<'s>,
    recorder: &'s mut Recorder,
    /// The operations of each step.
    ops: Vec<(u32, u32)>,
}

impl Steps<'_> {
    /// Records this row of [`Plan::steps`](framewright::Plan::steps): its callback, inside its render pass.
    pub fn record(&mut self, step: usize, commands: &mut RecordingCommandBuffer) -> Result<()> {
        ensure_suits(self.run.context, commands)?;
        ensure!(step < self.ops.len(), "the plan has no step {step}");
        let (from, to) = self.ops[step];
        self.run.record_into(&self.declared, self.recorder, commands, 0, Cursor::at(from), Cursor::at(to))
    }

    /// The image that an instance of the plan is.
    pub fn image(&self, instance: InstanceId) -> Option<Arc<Image>> {
        self.run.objects.get(*self.run.program.keys.get(instance.index())?)?.image().cloned()
    }

    /// The buffer that an instance of the plan is, or that holds its acceleration structure.
    pub fn buffer(&self, instance: InstanceId) -> Option<Subbuffer<[u8]>> {
        self.run.objects.get(*self.run.program.keys.get(instance.index())?)?.bytes().cloned()
    }
}

pub(super) fn ensure_suits(context: &Context, commands: &RecordingCommandBuffer) -> Result<()> {
    let suits = *commands.device() == context.device
        && commands.level() == CommandBufferLevel::Primary
        && commands.queue_family_index() == context.family(Queue::Graphics);
    ensure!(suits, "the command buffer is not a primary one for the renderer's graphics queue");
    Ok(())
}

pub(super) fn record_for_engine(
    run: &Run<'_>,
    recorder: &mut Recorder,
    bridges: &Bridges,
    sink: Sink<'_>,
) -> Result<()> {
    let declared = run.graph.declared();
    match sink {
        Sink::OneBuffer(commands) => {
            ensure!(bridges.stay_on_graphics(), "a resource must come from another queue, so submit this frame");
            bridges.record_into(run, recorder, commands.handle())?;
            run.program.batches.iter().zip(0..).try_for_each(|(batch, row)| {
                run.record_into(
                    &declared,
                    recorder,
                    commands,
                    row,
                    Cursor::at(batch.ops.start),
                    Cursor::at(batch.ops.end),
                )
            })
        }
        Sink::Steps(record) => {
            ensure!(bridges.is_empty(), "resources are not yet as the plan needs them, so submit this frame once");
            ensure!(
                run.plan.render_passes.iter().all(|it| it.steps.len() == 1),
                "merged passes are not separate steps"
            );
            let ops = run.program.ops.iter().zip(0..).filter_map(|(op, row)| match op {
                Op::Pass(pass) if pass.target == 0 => Some((row, row + 1)),
                Op::Pass(_) => Some((row - 1, row + 2)),
                _ => None,
            });
            record(&mut Steps { run, declared, recorder, ops: ops.collect() })
        }
    }
}
