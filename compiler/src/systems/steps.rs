//! Writes a draft into the plan: its waves, its steps, and a render pass for each raster node. O(uses).

use super::group;
use super::lists::{List, filled, positions};
use super::lower::{Shape, Target, drawn_target};
use super::schedule::{Dag, Draft, Node};
use super::tables::{Does, Touch, Track, Work};
use super::versions::{Content, planes};
use crate::declare::rows::NONE;
use crate::{
    Access, Aspects, Attachment, Declared, InstanceId, LoadOp, PassId, Plan, Queue, QueueReason, RenderPass, Slot,
    Span, Step, StoreOp, Unmerged, UseId,
};
use bumpalo::Bump;
use std::hint::select_unpredictable;

/// The tables that steps are made from.
pub(crate) struct Sources<'a> {
    pub declared: &'a Declared<'a>,
    pub shapes: &'a [Shape],
    /// As [`Special::drawn`](super::lower::Special::drawn).
    pub drawn: &'a [u32],
    pub tracks: &'a [Track],
    pub work: &'a [Work],
    pub contents: &'a [Content],
    /// How many live reads and roots need each version.
    pub consumers: &'a [u32],
    /// For each pass, why it begins a render pass.
    pub refusals: &'a [Unmerged],
}

/// The plan has the draft's waves. Until instances are numbered, an attachment's `instance` is its track. Gives each
/// pass's wave.
#[inline(never)]
pub(crate) fn lay_out<'b>(
    from: &Sources,
    dag: &Dag,
    draft: &Draft,
    touches: &mut [Touch],
    plan: &mut Plan,
    scratch: &'b Bump,
) -> &'b [u32] {
    let Plan { waves, steps, render_passes, attachments, options, .. } = plan;
    let moved = if options.shuffle.is_some() { QueueReason::Shuffled } else { QueueReason::Overlaps };
    // Each node's first step, render pass and wave. The nodes are then taken in their own order, as their tables lie.
    let (places, wave_of) = (filled(scratch, dag.nodes.len(), (0, NONE, 0)), filled(scratch, from.work.len(), 0));
    let (mut step_count, mut render_pass_count) = (0, 0);
    for (row, wave) in (0..).zip(&mut *waves) {
        let start = step_count;
        for &node in &draft.nodes[wave.steps.rows()] {
            let Node { members, burden, .. } = dag.nodes[node as usize];
            places[node as usize] = (step_count, render_pass_count, row);
            (step_count, render_pass_count) =
                (step_count + members.len() as u32, render_pass_count + u32::from(burden.alone));
        }
        wave.steps = Span { start, end: step_count };
    }
    steps.resize(step_count as usize, Step::default());
    let steps = &mut steps[..];
    for (node, &(start, render_pass, wave)) in dag.nodes.iter().zip(&*places) {
        let render_pass = select_unpredictable(node.burden.alone, Some(render_pass), None);
        for (row, member) in node.members.rows().enumerate() {
            let pass = dag.members[member];
            let Work { cost_us, share, reason: queue_reason, .. } = from.work[pass.index()];
            steps[start as usize + row] =
                Step { pass, render_pass, local_barrier: false, unmerged: None, queue_reason, cost_us, share };
            wave_of[pass.index()] = wave;
        }
    }
    for wave in waves.iter().filter(|wave| wave.queue != Queue::Graphics) {
        let gainers = steps[wave.steps.rows()].iter_mut().filter(|step| step.queue_reason == QueueReason::NoGain);
        gainers.for_each(|step| step.queue_reason = moved);
    }

    render_passes.resize(render_pass_count as usize, RenderPass::default());
    attachments.reserve(from.drawn.len());
    let (mut progress, any) =
        (List::with_capacity_in(16, scratch), if render_passes.is_empty() { &[] } else { dag.nodes });
    for &node in &*positions(any, |node| node.burden.alone, scratch) {
        let ((start, row, _), members) = (places[node as usize], dag.nodes[node as usize].members);
        let (bound, own) = (
            Bound { from, start: attachments.len(), attachments, colors: 0 },
            &mut steps[start as usize..][..members.len()],
        );
        render_passes[row as usize] =
            bound.render_pass(dag.members[members.start as usize], start as usize, own, touches, &mut progress);
    }
    wave_of
}

/// The attachments of the render pass that is being made.
pub(super) struct Bound<'a> {
    pub from: &'a Sources<'a>,
    start: usize,
    attachments: &'a mut Vec<Attachment>,
    colors: u8,
}

impl Bound<'_> {
    /// `steps` begin at the plan's row `start`.
    #[inline(always)]
    fn render_pass(
        mut self,
        pass: PassId,
        start: usize,
        steps: &mut [Step],
        touches: &mut [Touch],
        progress: &mut List<group::Progress>,
    ) -> RenderPass {
        let from = self.from;
        let work = &from.work[pass.index()];
        steps[0].unmerged = Some(from.refusals[pass.index()]);
        let drawn = &from.drawn[work.drawn.rows()];
        if steps.len() == 1 && !work.does.contains(Does::UNCOMMON) {
            drawn.iter().for_each(|&id| self.attach(UseId(id), &mut touches[id as usize]));
        } else {
            group::bind(&mut self, steps, touches, progress);
        }
        let first = self.own().iter().find(|attachment| attachment.slot != Slot::ShadingRate);
        let [width, height, layers, samples] =
            first.map_or([0, 0, 1, 1], |first| from.target(first.first_use, touches));
        RenderPass {
            steps: Span::new(start, start + steps.len()),
            attachments: Span::new(self.start, self.attachments.len()),
            extent: [width, height],
            layers,
            samples,
            view_mask: if work.does.contains(Does::UNCOMMON) { from.declared.pass(pass).view_mask } else { 0 },
        }
    }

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
        if touch.access == Access::Color {
            touch.slot = Some(self.attach_plane(id, touch, 0));
            self.colors += 1;
        } else {
            touch.slot = planes(touch).map(|plane| self.attach_plane(id, touch, plane)).reduce(|first, _| first);
        }
    }

    #[inline(always)]
    fn attach_plane(&mut self, id: UseId, touch: &Touch, plane: usize) -> Slot {
        let fresh = if touch.does.contains(Does::CLEAR) { LoadOp::Clear } else { LoadOp::Discard };
        let load = if touch.does.contains(Does::READ) { LoadOp::Load } else { fresh };
        let store = match touch.does.contains(Does::WRITE) {
            true if self.consumers(id, plane) > 0 => StoreOp::Store,
            true => StoreOp::Discard,
            false => StoreOp::None,
        };
        let (slot, Touch { pass, layout, .. }) = (self.slot_of(touch, plane), *touch);
        let instance = InstanceId(touch.track);
        self.attachments.push(Attachment { slot, instance, pass, first_use: id, layout, load, store, resolve: None });
        slot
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
            _ if plane == 1
                || self.from.shape(touch).whole.image().is_some_and(|all| all.aspects == Aspects::STENCIL) =>
            {
                Slot::Stencil
            }
            _ => Slot::Depth,
        }
    }
}

impl Sources<'_> {
    #[inline(always)]
    fn shape(&self, touch: &Touch) -> &Shape {
        &self.shapes[self.tracks[touch.track as usize].shape as usize]
    }

    #[inline(always)]
    fn target(&self, id: UseId, touches: &[Touch]) -> Target {
        drawn_target(self.declared, self.shape(&touches[id.index()]), id.index(), &touches[id.index()])
    }
}
