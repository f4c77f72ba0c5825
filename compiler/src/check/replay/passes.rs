//! Replays passes and render passes as the accesses that they make, load, store and resolve ops included.

use super::Replay;
use super::hazards::Manner;
use crate::check::Droppable;
use crate::check::accesses::{is_attachment, reads, scope_in_pass};
use crate::check::attachments::in_slot;
use crate::check::finding::{Actor, Rule, Site};
use crate::check::resources::bound_as;
use crate::check::stages::WRITES;
use crate::{Access, Accesses, Attachment, LoadOp, PassId, Range, Scope, Slot, Stages, StoreOp, UseId};

const COLOR: Scope = Scope::new(
    Stages::COLOR_ATTACHMENT_OUTPUT,
    Accesses::COLOR_ATTACHMENT_READ.union(Accesses::COLOR_ATTACHMENT_WRITE),
);

/// The scope of a load or store op, which depth and stencil make in `tests`.
fn op_scope(slot: Slot, tests: Stages, writes: bool) -> Scope {
    let depth = Scope::new(tests, Accesses::DEPTH_STENCIL_ATTACHMENT_READ | Accesses::DEPTH_STENCIL_ATTACHMENT_WRITE);
    let Scope { stages, accesses } = if matches!(slot, Slot::Color(_)) { COLOR } else { depth };
    Scope::new(stages, if writes { accesses & WRITES } else { accesses - WRITES })
}

impl Replay<'_> {
    /// Replays the step in this row, and the beginning or end of its render pass if it is the first or last.
    pub(super) fn step(&mut self, row: usize) {
        let (plan, step) = (self.plan, &self.plan.steps[row]);
        let render_pass = step.render_pass.map(|index| &plan.render_passes[index as usize]);
        let attachments = render_pass.map_or(&[][..], |render_pass| plan.attachments_of(render_pass));
        let attachments = attachments.iter().filter(|attachment| attachment.slot != Slot::ShadingRate);
        if render_pass.is_none_or(|render_pass| render_pass.steps.start as usize == row) {
            self.begin();
            attachments.clone().for_each(|attachment| self.load(attachment));
        }
        if step.local_barrier && self.keeps(Droppable::LocalBarrier { before: step.pass }) {
            self.local_barrier = self.now;
        }
        self.now += 1;
        self.pass(step.pass);
        if render_pass.is_some_and(|render_pass| render_pass.steps.end as usize == row + 1) {
            attachments.clone().for_each(|attachment| self.resolve(attachment));
            attachments.for_each(|attachment| self.store(attachment, step.pass));
        }
    }

    fn pass(&mut self, pass: PassId) {
        let (graph, plan, by) = (self.graph, self.plan, Actor::Pass(pass));
        if graph.pass(pass).side_effect {
            self.side_effect(pass);
        }
        let mut uses = std::mem::take(&mut self.uses);
        uses.clear();
        uses.extend(graph.uses(pass));
        let builds = uses.iter().any(|one| one.access == Access::AccelBuild);
        for one in &uses {
            let binding = &plan.bindings[one.id.index()];
            let mut scope = scope_in_pass(one, graph.pass(pass).kind, builds, &plan.device);
            let manner = match bound_as(one, binding) {
                Access::Input => Manner::Input,
                access if is_attachment(access) && access != Access::ShadingRate => Manner::Drawn,
                _ if one.unordered => Manner::Unordered,
                _ => Manner::Plain,
            };
            if manner == Manner::Input {
                scope.accesses = Accesses::INPUT_ATTACHMENT_READ;
            }
            if manner == Manner::Plain && !one.access.writes() {
                self.read(pass, one, scope);
                continue;
            }
            self.access(binding.instance.index(), one.range, binding.layout, scope, manner, by);
            if reads(one) {
                self.expect(pass, one);
            }
        }
        for one in uses.iter().filter(|one| one.access.writes() && one.access != Access::Resolve) {
            self.write(pass, one, one.range);
        }
        self.uses = uses;
    }

    fn side_effect(&mut self, pass: PassId) {
        let Some((last, queue, time)) = self.last_side_effect.replace((pass, self.queue, self.now)) else { return };
        let site = Site::pass(pass).after(Actor::Pass(last));
        self.log.require(last < pass, Rule::SideEffects, site, "it is declared before that pass");
        if queue != self.queue && self.orders[self.queue.index()].clock[queue.index()] <= time {
            self.unordered(time, Rule::SideEffects, site, format_args!("no semaphore orders the two"));
        }
    }

    fn part(&self, pass: PassId, id: UseId, slot: Slot) -> Range {
        in_slot(self.graph.use_in(pass, id).range, slot)
    }

    /// Makes an op's access to an attachment, and returns the instance and the range.
    fn op(&mut self, attachment: &Attachment, scope: Option<Scope>, manner: Manner, by: PassId) -> (usize, Range) {
        let (body, range) =
            (attachment.instance.index(), self.part(attachment.pass, attachment.first_use, attachment.slot));
        scope.into_iter().for_each(|scope| self.access(body, range, attachment.layout, scope, manner, Actor::Pass(by)));
        (body, range)
    }

    fn load(&mut self, attachment: &Attachment) {
        let writes = attachment.load != LoadOp::Load;
        let scope = op_scope(attachment.slot, Stages::EARLY_FRAGMENT_TESTS, writes);
        let (body, range) = self.op(attachment, Some(scope), Manner::Load, attachment.pass);
        if writes {
            self.lose(body, range, Rule::LoadOp, Actor::Pass(attachment.pass));
        }
    }

    /// Reads the source as the render pass ends. The target's access counts from its own pass on.
    fn resolve(&mut self, attachment: &Attachment) {
        let Some(id) = attachment.resolve else { return };
        let pass = self.graph.pass_of(id);
        let scope = Scope::new(COLOR.stages, COLOR.accesses - WRITES);
        let (body, range) = self.op(attachment, Some(scope), Manner::Store, pass);
        self.expect_versions(body, range, Actor::Pass(pass), |writes| {
            let version = writes.partition_point(|write| write.pass <= pass) as u32;
            (version, version)
        });
        self.write(pass, &self.graph.use_in(pass, id), self.part(pass, id, attachment.slot));
    }

    fn store(&mut self, attachment: &Attachment, last: PassId) {
        let scope = op_scope(attachment.slot, Stages::LATE_FRAGMENT_TESTS, true);
        let (body, range) =
            self.op(attachment, (attachment.store != StoreOp::None).then_some(scope), Manner::Store, last);
        let keeps = match attachment.store {
            StoreOp::Store => true,
            StoreOp::Discard => false,
            StoreOp::None => !self.is_drawn_to(body, range),
        };
        if !keeps {
            self.lose(body, range, Rule::StoreOp, Actor::Pass(last));
        }
    }
}
