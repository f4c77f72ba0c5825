//! Why raster passes merged or not, and why each attachment is loaded and stored as it is.

use super::MOST_SENTENCES;
use crate::report::index::PassUse;
use crate::report::words::{Moved, Words, verb};
use crate::{Attachment, LoadOp, Memory, PassId, RenderPass, Slot, Step, StoreOp, Unmerged};

/// How many uses of an image are searched for the next or the last one as an attachment.
const LOOK_AROUND: usize = 32;

impl<'r> Words<'r> {
    /// The steps of a pass's render pass, itself included.
    pub(super) fn merged_with(self, pass: PassId) -> &'r [Step] {
        let plan = self.report.plan;
        self.step_of(pass).render_pass.map_or(&[], |row| &plan.steps[plan.render_passes[row as usize].steps.rows()])
    }

    pub(super) fn why_render_pass(self, pass: PassId) -> Vec<String> {
        let Some(row) = self.step_of(pass).render_pass else { return Vec::new() };
        let (render_pass, steps) = (&self.plan.render_passes[row as usize], self.merged_with(pass));
        let mut sentences = Vec::new();
        if let [first, .., last] = steps {
            let names = self.passes(steps.iter().map(|step| step.pass));
            sentences.push(format!("{names} merge into one render pass, since they continue on the same attachments."));
            let between = (first.pass.0..last.pass.0).take(LOOK_AROUND).map(PassId);
            let is_moved =
                |&other: &PassId| self.place(other).is_some_and(|place| place.step < render_pass.steps.start);
            let moved = self.passes(between.filter(is_moved));
            if !moved.is_empty() {
                sentences.push(format!(
                    "To allow that, work declared between them runs first, with its barrier before them all: {moved}."
                ));
            }
        }
        sentences.extend(self.why_unmerged(pass));
        let next = self.neighbour(pass, true).map(|(_, next)| next.0);
        let next = next.filter(|&next| self.neighbour(next, false).is_some_and(|(_, last)| last.0 == pass));
        sentences.extend(next.and_then(|next| self.why_unmerged(next)));
        let attachments = self.distinct_attachments(render_pass).filter(|(it, _)| it.slot != Slot::ShadingRate);
        sentences.extend(attachments.take(MOST_SENTENCES).map(|(it, aspect)| self.why_ops(render_pass, it, aspect)));
        sentences
    }

    /// The nearest pass before or after this one that has one of its attachments or inputs as such: its use, and theirs.
    fn neighbour(self, pass: PassId, is_later: bool) -> Option<(PassUse, PassUse)> {
        let is_drawn = |at: &PassUse| {
            self.plan.bindings[at.1.index()].slot.is_some_and(|slot| slot != Slot::ShadingRate)
                || self.used(*at).access == crate::Access::Input
        };
        let step = self.live(pass).step;
        let own = self.declared.uses(pass).map(|used| (pass, used.id)).take(LOOK_AROUND).filter(is_drawn);
        let pairs = own.filter_map(|own| {
            let all = self.live_uses(self.instance_of(own.1));
            let fits = |other: &&PassUse| {
                is_drawn(other) && self.used(**other).range.intersection(self.used(own).range).is_some()
            };
            let found = match is_later {
                true => all[self.uses_before(all, step + 1)..].iter().take(LOOK_AROUND).find(fits),
                false => all[..self.uses_before(all, step)].iter().rev().take(LOOK_AROUND).find(fits),
            };
            Some((own, *found?))
        });
        pairs.min_by_key(|(_, other)| self.live(other.0).step.abs_diff(step))
    }

    /// How many of some live uses come before a step.
    pub(super) fn uses_before(self, uses: &[PassUse], step: u32) -> usize {
        uses.partition_point(|used| self.live(used.0).step < step)
    }

    fn why_unmerged(self, pass: PassId) -> Option<String> {
        let earlier = self.neighbour(pass, false).map(|(_, earlier)| earlier.0);
        let reason = match self.step_of(pass).unmerged? {
            Unmerged::SwitchedOff => "merging is switched off".into(),
            Unmerged::NothingShared => "it continues on no attachment of the raster pass before it".into(),
            Unmerged::DifferentTarget => "their sizes, layers, samples, views or shading rates differ".into(),
            Unmerged::NoSlot => "one render pass cannot hold the attachments of both".into(),
            Unmerged::NoLocalRead => "it reads an `input`, and the device has no local read".into(),
            Unmerged::LayeredInput => "it reads an `input` in several layers without multiview".into(),
            Unmerged::Barrier(resource) => {
                format!("their uses of {} need a barrier between them", self.resource(resource))
            }
            Unmerged::Resolved => "the earlier render pass ends with a resolve".into(),
            Unmerged::WorkBetween => "other work must run between them, or may have to".into(),
            Unmerged::LeftForInput => "it is left free to merge with a later pass that reads it as an input".into(),
            Unmerged::Memory => "holding the resources of both at once would miss the memory goal".into(),
        };
        let Some(earlier) = earlier else {
            return Some(format!("{} begins a render pass, because {reason}.", self.pass(pass)));
        };
        let (start, end) = (self.live(earlier).step + 1, self.live(pass).step);
        let between = self
            .declared
            .uses(pass)
            .take(LOOK_AROUND)
            .filter(|used| self.plan.bindings[used.id.index()].slot.is_some())
            .find_map(|used| {
                let all = self.live_uses(self.instance_of(used.id));
                all[self.uses_before(all, start)..self.uses_before(all, end)].first().copied()
            });
        let between = between.map(|at| {
            let used = self.used(at);
            format!(" {} {} {} as `{}` between them.", self.pass(at.0), verb(&used), self.part(&used), used.access)
        });
        Some(format!(
            "{} does not merge with {}, because {reason}.{}",
            self.pass(pass),
            self.pass(earlier),
            between.unwrap_or_default()
        ))
    }

    pub(super) fn why_ops(self, render_pass: &RenderPass, attachment: &Attachment, aspect: Option<&str>) -> String {
        let (first, resource) = (self.pass(attachment.pass), self.resource_of(attachment.instance));
        let (used, bytes) =
            (self.used((attachment.pass, attachment.first_use)), Moved(self.attachment_bytes(attachment)));
        let load = match (attachment.load, self.users(self.lookups().writers.of(used.id.index()))) {
            (LoadOp::Clear, _) => format!("is cleared, as {first} asks"),
            (LoadOp::Discard, _) => format!("is not loaded, since {first} needs no earlier contents"),
            (LoadOp::Load, writers) if writers.is_empty() => {
                format!("is loaded ({bytes}), since {first} needs its contents from before the frame")
            }
            (LoadOp::Load, writers) => format!("is loaded ({bytes}), since {first} needs what {writers} left"),
        };
        let all = self.live_uses(attachment.instance);
        let inside = &all[self.uses_before(all, render_pass.steps.start)..self.uses_before(all, render_pass.steps.end)];
        let reads = inside.iter().rev().take(LOOK_AROUND).flat_map(|write| self.lookups().readers.of(write.1.index()));
        let reader = reads
            .filter_map(|read| Some((self.place(read.0)?.step, read.0)))
            .filter(|it| it.0 >= render_pass.steps.end)
            .min();
        let is_outside = self.plan.instances[attachment.instance.index()].memory == Memory::Outside;
        let store = match (attachment.store, reader) {
            (StoreOp::Store, Some((_, reader))) => {
                format!("is stored ({bytes}), since {} reads it afterwards", self.pass(reader))
            }
            (StoreOp::Store, None) if is_outside => {
                format!("is stored ({bytes}), since it {}", self.outlives(resource))
            }
            (StoreOp::Store, None) => format!("is stored ({bytes}), since some of the image is needed afterwards"),
            (StoreOp::Discard, _) => "is never stored, since nothing reads it after the render pass".into(),
            (StoreOp::None, _) => {
                "has the store op `none`, since it is only read, and `store` and `discard` both count as writes".into()
            }
        };
        let resolve = attachment
            .resolve
            .map(|id| format!(" It is resolved into {}.", self.resource(self.resource_of(self.instance_of(id)))));
        let aspect = aspect.map(|aspect| format!("The {aspect} of ")).unwrap_or_default();
        format!("{aspect}{} {load}. It {store}.{}", self.part(&used), resolve.unwrap_or_default())
    }
}
