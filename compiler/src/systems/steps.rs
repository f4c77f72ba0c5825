//! Writes a draft into the plan: its waves, its steps, and a render pass for each raster node. O(uses).

use super::group;
use super::lower::{Shape, target_of};
use super::schedule::{Dag, Draft};
use super::tables::{Does, List, Touch, Track, Work, filled};
use super::versions::{Content, PLANES};
use crate::{
    Access, Aspects, Attachment, Declared, InstanceId, Load, LoadOp, Plan, Queue, QueueReason, RenderPass, Slot, Span,
    Step, StoreOp, Unmerged, UseId,
};
use bumpalo::Bump;
use std::hint::select_unpredictable;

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

/// The plan has the draft's waves. Until instances are numbered, an attachment's `instance` is its track.
pub(crate) fn lay_out(
    from: &Sources,
    dag: &Dag,
    draft: &Draft,
    touches: &mut [Touch],
    plan: &mut Plan,
    scratch: &Bump,
) {
    let moved = if plan.options.shuffle.is_some() { QueueReason::Shuffled } else { QueueReason::Overlaps };
    // Each node's first step, render pass and queue. The nodes are then taken in their own order, as their tables lie.
    let places = filled(scratch, dag.nodes.len(), (0, 0, Queue::Graphics));
    let (mut steps, mut render_passes) = (0, 0);
    for wave in &mut plan.waves {
        let start = steps;
        for &node in &draft.nodes[wave.steps.rows()] {
            let about = &dag.nodes[node as usize];
            places[node as usize] = (steps, render_passes, wave.queue);
            (steps, render_passes) =
                (steps + about.members.len() as u32, render_passes + u32::from(about.burden.alone));
        }
        wave.steps = Span { start, end: steps };
    }
    plan.steps.resize(steps as usize, Step::default());
    plan.render_passes.resize(render_passes as usize, RenderPass::default());
    let (rasters, mut count) = (filled(scratch, render_passes as usize + 1, 0), 0);
    for (row, (node, &(start, render_pass, queue))) in (0..).zip(dag.nodes.iter().zip(&*places)) {
        let render_pass = select_unpredictable(node.burden.alone, Some(render_pass), None);
        for (step, &pass) in plan.steps[start as usize..].iter_mut().zip(&dag.members[node.members.rows()]) {
            let Work { cost_us, share, reason, .. } = from.work[pass.index()];
            let queue_reason = if queue != Queue::Graphics && reason == QueueReason::NoGain { moved } else { reason };
            *step = Step { pass, render_pass, local_barrier: false, unmerged: None, queue_reason, cost_us, share };
        }
        rasters[count] = row;
        count += usize::from(node.burden.alone);
    }

    let mut progress = List::new_in(scratch);
    for &node in &rasters[..count] {
        let ((start, row, _), members) = (places[node as usize], dag.nodes[node as usize].members);
        let (steps, pass) = (Span { start, end: start + members.len() as u32 }, dag.members[members.start as usize]);
        plan.steps[start as usize].unmerged = Some(from.refusals[pass.index()]);
        let work = &from.work[pass.index()];
        let mut bound = Bound { from, start: plan.attachments.len(), attachments: &mut plan.attachments, colors: 0 };
        if steps.len() == 1 && !work.does.contains(Does::UNCOMMON) && work.uses.len() <= Work::MARKED {
            let mut left = work.attaches;
            while left != 0 {
                let id = work.uses.start + left.trailing_zeros();
                bound.attach(UseId(id), &mut touches[id as usize]);
                left &= left - 1;
            }
        } else {
            group::bind(&mut bound, &mut plan.steps[steps.rows()], touches, &mut progress);
        }
        let [width, height, layers, samples] = bound.target(touches);
        let (attachments, view_mask) =
            (Span::new(bound.start, bound.attachments.len()), from.declared.pass(pass).view_mask);
        plan.render_passes[row as usize] =
            RenderPass { steps, attachments, extent: [width, height], layers, samples, view_mask };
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
