//! The plan as JSON, for scripts.

use super::words::{sharing_mode, sharing_reason};
use super::{Report, Stake};
use crate::scene::layout::{Json, Object, document};
use crate::{Attachment, InstanceId, Memory, PassId, RenderPass, Slot};
use std::io::{self, Write};

/// A time in whole nanoseconds, which is written in microseconds without the digits that an `f32` makes up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rounded(pub u64);

pub(super) fn rounded(us: f32) -> Rounded {
    Rounded((f64::from(us) * 1e3 + 0.5) as u64)
}

impl Json for Rounded {
    fn write(self, out: &mut impl Write) -> io::Result<()> {
        (self.0 / 1000).write(out)?;
        let digit = |unit: u64| b'0' + (self.0 / unit % 10) as u8;
        let digits = 4 - usize::from(self.0.is_multiple_of(10)) - usize::from(self.0.is_multiple_of(100));
        out.write_all(&[b'.', digit(100), digit(10), digit(1)][..digits])
    }
}

impl Report<'_> {
    /// Writes the plan as JSON: passes, waits, placements, render passes, the critical path, advice and figures.
    pub fn write_json(&self, out: impl Write) -> io::Result<()> {
        let name = |pass: PassId| self.declared.pass_name(pass);
        let with_memory = |keep: fn(Memory) -> bool| {
            self.instance_ids().filter(move |id| keep(self.plan.instances[id.index()].memory))
        };
        document(out, |json| {
            json.lines("passes", self.predicted(), |timing, row| {
                let (pass, wave) = (timing.pass, self.live(timing.pass).wave);
                row.field("name", name(pass))?;
                row.field("queue", self.wave(wave).queue)?;
                row.field("wave", self.wave_number(wave))?;
                row.field("cost_us", rounded(self.step_of(pass).cost_us))?;
                row.field("start_us", rounded(timing.start_us))?;
                row.field("end_us", rounded(timing.end_us))?;
                row.optional("slack_us", self.slack_us(pass).map(rounded))
            })?;
            json.field("culled", self.plan.culled.iter().copied().map(name).collect::<Vec<_>>())?;
            json.lines("waits", self.waits(), |(waiter, awaited), row| {
                row.field("pass", name(waiter))?;
                row.field("for", name(awaited))
            })?;
            json.lines("placements", with_memory(|it| matches!(it, Memory::Placed { .. })), |id, row| {
                self.placement(id, row)
            })?;
            let memoryless = with_memory(|memory| memory == Memory::Memoryless);
            json.field("memoryless", memoryless.map(|id| self.instance_name(id)).collect::<Vec<_>>())?;
            json.lines("render_passes", &self.plan.render_passes, |render_pass, row| {
                self.render_pass(render_pass, row)
            })?;
            json.field("critical_path", self.critical_path().map(name).collect::<Vec<_>>())?;
            json.lines("advice", self.advice(), |advice, row| {
                row.field("kind", advice.kind.name())?;
                row.optional("pass", advice.pass.map(name))?;
                row.optional("resource", advice.resource.map(|id| self.declared.resource_name(id)))?;
                match advice.stake {
                    Stake::Bytes(bytes) => row.field("bytes", bytes),
                    Stake::Micros(us) => row.field("us", rounded(us)),
                }?;
                row.field("text", &*advice.text)
            })?;
            if let Some(verdict) = self.verdict {
                json.object("check", |row| {
                    row.field("ok", verdict.is_ok())?;
                    row.field("droppable_barriers", verdict.droppable_barriers() as u64)?;
                    row.field("droppable_waits", verdict.droppable_waits() as u64)
                })?;
            }
            json.object("stats", |row| self.stats(row))
        })
    }

    fn instance_name(&self, instance: InstanceId) -> &str {
        self.declared.resource_name(self.resource_of(instance))
    }

    fn placement(&self, id: InstanceId, row: &mut Object<'_, impl Write>) -> io::Result<()> {
        let ((heap, offset), (_, end)) = self.extent(id).unwrap_or_default();
        let sharing = self.plan.physical(id).sharing;
        row.field("resource", self.instance_name(id))?;
        row.field("heap", heap)?;
        row.field("offset", offset)?;
        row.field("bytes", end - offset)?;
        row.field("sharing", sharing_mode(sharing))?;
        row.field("sharing_reason", sharing_reason(sharing))
    }

    /// A render pass's attachments, with the depth and stencil of one image as one where their ops agree.
    pub(super) fn distinct_attachments(
        &self,
        render_pass: &RenderPass,
    ) -> impl Iterator<Item = (&Attachment, Option<&str>)> {
        let all = self.plan.attachments_of(render_pass);
        let in_slot = |slot| all.iter().find(|attachment| attachment.slot == slot);
        let pair = in_slot(Slot::Depth).zip(in_slot(Slot::Stencil));
        let agree = pair.map(|(a, b)| (a.instance, a.load, a.store) == (b.instance, b.load, b.store));
        all.iter().filter_map(move |attachment| match (attachment.slot, agree) {
            (Slot::Stencil, Some(true)) => None,
            (Slot::Stencil, _) => Some((attachment, Some("stencil"))),
            (Slot::Depth, Some(false)) => Some((attachment, Some("depth"))),
            _ => Some((attachment, None)),
        })
    }

    fn render_pass(&self, render_pass: &RenderPass, row: &mut Object<'_, impl Write>) -> io::Result<()> {
        let steps = &self.plan.steps[render_pass.steps.rows()];
        row.field("passes", steps.iter().map(|step| self.declared.pass_name(step.pass)).collect::<Vec<_>>())?;
        row.objects("attachments", self.distinct_attachments(render_pass), |(attachment, aspect), row| {
            row.field("resource", self.instance_name(attachment.instance))?;
            row.optional("aspect", aspect)?;
            row.field("load", attachment.load.name())?;
            row.field("store", attachment.store.name())?;
            row.optional("resolve", attachment.resolve.map(|id| self.instance_name(self.instance_of(id))))
        })
    }

    fn stats(&self, row: &mut Object<'_, impl Write>) -> io::Result<()> {
        let (stats, traffic) = (&self.plan.stats, self.traffic());
        row.field("heap_bytes", stats.heap_bytes)?;
        row.field("peak_live_bytes", stats.peak_live_bytes)?;
        row.field("unaliased_bytes", stats.unaliased_bytes)?;
        row.field("barrier_calls", stats.barrier_calls)?;
        row.field("submissions", stats.submissions)?;
        row.field("predicted_us", rounded(stats.predicted_us))?;
        row.optional("compile_us", self.compile_us.map(rounded))?;
        row.field("critical_path_us", rounded(self.critical_path_us()))?;
        row.field("attachment_bytes_loaded", traffic.loaded)?;
        row.field("attachment_bytes_stored", traffic.stored)?;
        row.field("attachment_bytes_saved", traffic.saved_by_merging)
    }
}
