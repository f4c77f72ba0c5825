//! Writes a draft into the plan: its waves, its steps, and a render pass for each raster node. O(uses).

use super::group;
use super::lower::{Shape, target_of};
use super::schedule::{Dag, Draft};
use super::tables::{Does, List, Touch, Track, Work};
use super::versions::{Content, PLANES};
use crate::{
    Access, Aspects, Attachment, Declared, InstanceId, Load, LoadOp, Plan, Queue, QueueReason, RenderPass, Slot, Span,
    Step, StoreOp, Unmerged, UseId, Wave,
};
use bumpalo::Bump;

/// The tables that steps are made from.
pub(crate) struct Sources<'a> {
    pub declared: &'a Declared<'a>,
    pub shapes: &'a [Shape],
    pub tracks: &'a [Track],
    pub work: &'a [Work],
    pub contents: &'a [Content],
    /// How many live reads and roots need each version.
    pub consumers: &'a [u32],
    /// For each pass, why it begins a render pass.
    pub refusals: &'a [Unmerged],
}

/// Until instances are numbered, an attachment's `instance` is its track.
pub(crate) fn lay_out(
    from: &Sources,
    dag: &Dag,
    draft: &Draft,
    touches: &mut [Touch],
    plan: &mut Plan,
    scratch: &Bump,
) {
    let moved = if plan.options.shuffle.is_some() { QueueReason::Shuffled } else { QueueReason::Overlaps };
    let mut progress = List::new_in(scratch);
    plan.steps.reserve(dag.members.len());
    plan.waves.reserve(draft.waves.len() + 9);
    for wave in &*draft.waves {
        let first_step = plan.steps.len();
        for node in draft.nodes[wave.steps.rows()].iter().map(|&node| &dag.nodes[node as usize]) {
            let (start, render_pass) = (plan.steps.len(), node.burden.alone.then_some(plan.render_passes.len() as u32));
            plan.steps.extend(dag.members[node.members.rows()].iter().map(|&pass| {
                let Work { cost_us, share, reason, .. } = from.work[pass.index()];
                let queue_reason =
                    if wave.queue != Queue::Graphics && reason == QueueReason::NoGain { moved } else { reason };
                Step { pass, render_pass, local_barrier: false, unmerged: None, queue_reason, cost_us, share }
            }));
            if render_pass.is_some() {
                let (steps, first) = (Span::new(start, plan.steps.len()), &mut plan.steps[start]);
                first.unmerged = Some(from.refusals[first.pass.index()]);
                let (pass, work) = (first.pass, &from.work[first.pass.index()]);
                let mut bound =
                    Bound { from, start: plan.attachments.len(), attachments: &mut plan.attachments, colors: 0 };
                if steps.len() == 1 && !work.does.contains(Does::UNCOMMON) {
                    let uses = (work.uses.start..).map(UseId).zip(&mut touches[work.uses.rows()]);
                    uses.filter(|(_, touch)| touch.does.contains(Does::ATTACH))
                        .for_each(|(id, touch)| bound.attach(id, touch));
                } else {
                    group::bind(&mut bound, &mut plan.steps[steps.rows()], touches, &mut progress);
                }
                let [width, height, layers, samples] = bound.target(touches);
                let (attachments, view_mask) =
                    (Span::new(bound.start, bound.attachments.len()), from.declared.pass(pass).view_mask);
                plan.render_passes.push(RenderPass {
                    steps,
                    attachments,
                    extent: [width, height],
                    layers,
                    samples,
                    view_mask,
                });
            }
        }
        plan.waves.push(Wave { steps: Span::new(first_step, plan.steps.len()), ..*wave });
    }
}

/// The attachments of the render pass that is being made.
pub(super) struct Bound<'a> {
    pub from: &'a Sources<'a>,
    start: usize,
    attachments: &'a mut Vec<Attachment>,
    colors: u8,
}

impl Bound<'_> {
    #[inline]
    pub fn own(&self) -> &[Attachment] {
        &self.attachments[self.start..]
    }

    pub fn own_mut(&mut self) -> &mut [Attachment] {
        &mut self.attachments[self.start..]
    }

    /// Adds an attachment for each plane of a use, with the ops that it would have were the pass alone.
    #[inline(always)]
    pub fn attach(&mut self, id: UseId, touch: &mut Touch) {
        let load = [LoadOp::Load, LoadOp::Clear, LoadOp::Discard][self.load_of(id) as usize];
        let (first, last) = (usize::from(!touch.does.contains(PLANES[0])), usize::from(touch.does.contains(PLANES[1])));
        touch.slot = Some(self.slot_of(touch, first));
        for plane in first..last + 1 {
            let store = match touch.does.contains(Does::WRITE) {
                true if self.consumers(id, plane) > 0 => StoreOp::Store,
                true => StoreOp::Discard,
                false => StoreOp::None,
            };
            let (slot, instance) = (self.slot_of(touch, plane), InstanceId(touch.track));
            self.attachments.push(Attachment {
                slot,
                instance,
                pass: touch.pass,
                first_use: id,
                layout: touch.layout,
                load,
                store,
                resolve: None,
            });
        }
        self.colors += u8::from(touch.access == Access::Color);
    }

    #[inline(always)]
    pub fn load_of(&self, id: UseId) -> Load {
        self.from.declared.use_rows()[id.index()].load
    }

    /// How many need what a use writes to a plane.
    #[inline(always)]
    pub fn consumers(&self, id: UseId, plane: usize) -> u32 {
        self.from.consumers[self.from.contents[id.index()].writes[plane].index()]
    }

    /// Where a new attachment for this plane of a use goes.
    #[inline(always)]
    pub fn slot_of(&self, touch: &Touch, plane: usize) -> Slot {
        match touch.access {
            Access::Color => Slot::Color(self.colors),
            Access::ShadingRate => Slot::ShadingRate,
            _ if plane == 1 || self.shape(touch).whole.image().is_some_and(|all| all.aspects == Aspects::STENCIL) => {
                Slot::Stencil
            }
            _ => Slot::Depth,
        }
    }

    #[inline(always)]
    fn shape(&self, touch: &Touch) -> &Shape {
        &self.from.shapes[self.from.tracks[touch.track as usize].shape as usize]
    }

    #[inline(always)]
    fn target(&self, touches: &[Touch]) -> [u32; 4] {
        let Some(first) = self.own().iter().find(|attachment| attachment.slot != Slot::ShadingRate) else {
            return [0, 0, 1, 1];
        };
        match &touches[first.first_use.index()] {
            touch if touch.does.contains(Does::PART) => {
                target_of(self.from.declared, &self.from.declared.use_in(first.pass, first.first_use))
            }
            touch => self.shape(touch).target,
        }
    }
}
