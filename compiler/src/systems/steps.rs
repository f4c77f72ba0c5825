//! Writes a draft into the plan: its waves, its steps, and a render pass for each raster node. O(uses).

use super::lower::{Shape, rules, target_of};
use super::merging::reads_own_pixel;
use super::schedule::{Dag, Draft};
use super::tables::{Class, Does, List, Touch, Track, Work};
use super::versions::{Content, PLANES, VersionId};
use crate::{
    Access, Aspects, Attachment, Declared, InstanceId, Layout, Load, LoadOp, PassId, Plan, Queue, QueueReason,
    RenderPass, Slot, Span, Step, StoreOp, Unmerged, UseId,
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

/// What a render pass has done to an attachment so far.
#[derive(Clone, Copy)]
struct Progress {
    /// The last version written, if any.
    version: VersionId,
    /// Its consumers outside the render pass.
    consumers: u32,
    /// Whether it was written, or read as an input, since the last barrier inside the render pass.
    written: bool,
    read: bool,
    is_input: bool,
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
    let mut progress = List::with_capacity_in(16, scratch);
    let moved = if plan.options.shuffle.is_some() { QueueReason::Shuffled } else { QueueReason::Overlaps };
    plan.steps.reserve(dag.members.len());
    plan.waves.reserve(draft.waves.len() + 9);
    for wave in &*draft.waves {
        let first_step = plan.steps.len();
        for node in draft.nodes[wave.steps.rows()].iter().map(|&node| &dag.nodes[node as usize]) {
            let (start, render_pass) = (plan.steps.len(), node.burden.alone.then_some(plan.render_passes.len() as u32));
            for &pass in &dag.members[node.members.rows()] {
                let Work { cost_us, share, reason, .. } = from.work[pass.index()];
                let queue_reason =
                    if reason == QueueReason::NoGain && wave.queue != Queue::Graphics { moved } else { reason };
                plan.steps.push(Step {
                    pass,
                    render_pass,
                    local_barrier: false,
                    unmerged: None,
                    queue_reason,
                    cost_us,
                    share,
                });
            }
            if render_pass.is_some() {
                plan.steps[start].unmerged = Some(from.refusals[plan.steps[start].pass.index()]);
                progress.clear();
                add_render_pass(from, Span::new(start, plan.steps.len()), touches, plan, &mut progress);
            }
        }
        plan.waves.push(crate::Wave { steps: Span::new(first_step, plan.steps.len()), ..*wave });
    }
}

#[inline]
fn add_render_pass(from: &Sources, steps: Span, touches: &mut [Touch], plan: &mut Plan, progress: &mut List<Progress>) {
    const BOUND: crate::AccessSet = rules::DRAWN.with(Access::ShadingRate);
    let start = plan.attachments.len();
    let (mut builder, mut resolves) =
        (Builder { from, start, attachments: &mut plan.attachments, progress, colors: 0 }, false);
    let mut drawn = None;
    for step in &mut plan.steps[steps.rows()] {
        let uses = from.work[step.pass.index()].uses.rows();
        for (id, touch) in uses.clone().zip(&mut touches[uses]) {
            resolves |= touch.access == Access::Resolve;
            if BOUND.contains(touch.access) {
                drawn = drawn.or(touch.does.contains(Does::ATTACH).then_some((step.pass, id, touch.track, touch.does)));
                step.local_barrier |= builder.bind(UseId(id as u32), touch);
            }
        }
        if step.local_barrier {
            builder.fence(&touches[from.work[step.pass.index()].uses.rows()]);
        }
    }
    if steps.len() > 1 || resolves {
        builder.finish_group(&plan.steps[steps.rows()], touches);
    }
    for (attachment, progress) in builder.attachments[start..].iter_mut().zip(&*builder.progress) {
        if progress.version != VersionId::OUTSIDE {
            attachment.store = if progress.consumers > 0 { StoreOp::Store } else { StoreOp::Discard };
        }
    }
    let [width, height, layers, samples] = match drawn {
        None => [0, 0, 1, 1],
        Some((pass, id, _, does)) if does.contains(Does::PART) => {
            target_of(from.declared, &from.declared.use_in(pass, UseId(id as u32)))
        }
        Some((_, _, track, _)) => from.shapes[from.tracks[track as usize].shape as usize].target,
    };
    let view_mask = from.declared.pass(plan.steps[steps.start as usize].pass).view_mask;
    let attachments = Span::new(start, plan.attachments.len());
    plan.render_passes.push(RenderPass { steps, attachments, extent: [width, height], layers, samples, view_mask });
}

struct Builder<'a, 'b> {
    from: &'a Sources<'a>,
    /// The render pass's first row of `attachments`.
    start: usize,
    attachments: &'a mut Vec<Attachment>,
    progress: &'a mut List<'b, Progress>,
    colors: u8,
}

impl Builder<'_, '_> {
    /// Gives a use its slot, and tells whether it needs a barrier inside the render pass.
    #[inline]
    fn bind(&mut self, id: UseId, touch: &mut Touch) -> bool {
        let (mut needs_barrier, mut slot) = (false, None);
        let planes = touch.does;
        for plane in (0..2).filter(|&plane| planes.contains(PLANES[plane])) {
            let row = match self.find(id, touch, plane) {
                Some(row) => row,
                None if touch.access == Access::Input => continue,
                None => self.attach(id, touch, plane),
            };
            let (content, progress) = (&self.from.contents[id.index()], &mut self.progress[row]);
            if touch.access == Access::Input {
                (progress.is_input, progress.read, needs_barrier) = (true, true, needs_barrier | progress.written);
            }
            if progress.version != VersionId::OUTSIDE && content.reads[plane] == progress.version {
                progress.consumers -= 1;
            }
            if touch.does.contains(Does::WRITE) {
                (progress.version, progress.written) = (content.writes[plane], true);
                progress.consumers = self.from.consumers[progress.version.index()];
                needs_barrier |= progress.read;
            }
            let attachment = &self.attachments[self.start + row];
            if attachment.first_use != id && self.load_of(id) == Load::Clear {
                touch.does |= Does::CLEAR_LATE;
            }
            slot = slot.or(Some(attachment.slot));
        }
        touch.slot = slot;
        if touch.access == Access::Input && slot.is_none() {
            touch.access = Access::Sampled;
        }
        needs_barrier
    }

    /// After a barrier inside the render pass, only the accesses of the pass that follows it are pending.
    fn fence(&mut self, touches: &[Touch]) {
        for (attachment, progress) in self.attachments[self.start..].iter().zip(self.progress.iter_mut()) {
            let own = || touches.iter().filter(|touch| touch.track == attachment.instance.0 && touch.slot.is_some());
            progress.written = own().any(|touch| touch.does.contains(Does::WRITE));
            progress.read = own().any(|touch| touch.access == Access::Input);
        }
    }

    fn load_of(&self, id: UseId) -> Load {
        self.from.declared.use_rows()[id.index()].load
    }

    /// The attachment that an earlier pass of the group bound for this plane of a use.
    #[inline]
    fn find(&self, id: UseId, touch: &Touch, plane: usize) -> Option<usize> {
        let earlier = &self.attachments[self.start..];
        earlier.iter().position(|attachment| {
            attachment.instance.0 == touch.track
                && attachment.pass != touch.pass
                && self.is_same(attachment, id, touch, plane)
        })
    }

    fn is_same(&self, attachment: &Attachment, id: UseId, touch: &Touch, plane: usize) -> bool {
        let declared = self.from.declared;
        let (used, first) = (declared.use_in(touch.pass, id), declared.use_in(attachment.pass, attachment.first_use));
        let group_writes = || {
            let mut rows = self.attachments[self.start..].iter().zip(self.progress.iter());
            rows.any(|(other, progress)| {
                other.instance == attachment.instance
                    && other.pass != touch.pass
                    && progress.version != VersionId::OUTSIDE
            })
        };
        let same_slot = match attachment.slot {
            Slot::Color(_) => touch.access != Access::ShadingRate,
            slot => slot == self.slot_kind(touch, plane),
        };
        same_slot && reads_own_pixel(&used, &first) && (touch.access != Access::Input || group_writes())
    }

    #[inline]
    fn slot_kind(&self, touch: &Touch, plane: usize) -> Slot {
        let desc = || self.from.shapes[self.from.tracks[touch.track as usize].shape as usize].desc;
        match touch.access {
            Access::Color => Slot::Color(self.colors),
            Access::ShadingRate => Slot::ShadingRate,
            _ if plane == 1 || desc().image().is_some_and(|image| image.format.aspects() == Aspects::STENCIL) => {
                Slot::Stencil
            }
            _ => Slot::Depth,
        }
    }

    #[inline]
    fn attach(&mut self, id: UseId, touch: &Touch, plane: usize) -> usize {
        let slot = self.slot_kind(touch, plane);
        self.colors += u8::from(touch.access == Access::Color);
        let load = match self.load_of(id) {
            Load::Keep => LoadOp::Load,
            Load::Clear => LoadOp::Clear,
            Load::Discard => LoadOp::Discard,
        };
        let (instance, pass, layout) = (InstanceId(touch.track), touch.pass, touch.layout);
        self.attachments.push(Attachment {
            slot,
            instance,
            pass,
            first_use: id,
            layout,
            load,
            store: StoreOp::None,
            resolve: None,
        });
        self.progress.push(Progress {
            version: VersionId::OUTSIDE,
            consumers: 0,
            written: false,
            read: false,
            is_input: false,
        });
        self.progress.len() - 1
    }

    /// Attaches the resolves, and makes all uses of an image that the group writes one access in one layout.
    fn finish_group(&mut self, steps: &[Step], touches: &mut [Touch]) {
        let passes = || steps.iter().map(|step| step.pass);
        for pass in passes() {
            for id in self.from.work[pass.index()].uses.rows().filter(|&id| touches[id].access == Access::Resolve) {
                self.attach_resolve(pass, UseId(id as u32), touches);
            }
        }
        for id in passes().filter(|_| steps.len() > 1).flat_map(|pass| self.from.work[pass.index()].uses.rows()) {
            let touch = &mut touches[id];
            let rows = || {
                self.attachments[self.start..]
                    .iter()
                    .zip(self.progress.iter())
                    .filter(|(it, _)| it.instance.0 == touch.track)
            };
            if touch.slot.is_none() || rows().all(|(_, progress)| progress.version == VersionId::OUTSIDE) {
                continue;
            }
            let layout = match touch.layout {
                _ if rows().any(|(_, progress)| progress.is_input) => Layout::LocalRead,
                Layout::DepthStencilReadOnly => Layout::DepthStencilAttachment,
                layout => layout,
            };
            (touch.layout, touch.class) = (layout, Class::Exclusive);
            if touch.access == Access::Input {
                touch.scope = rules::INPUT_READ;
            }
        }
        for attachment in &mut self.attachments[self.start..] {
            attachment.layout = touches[attachment.first_use.index()].layout;
        }
    }

    fn attach_resolve(&mut self, pass: PassId, resolve: UseId, touches: &[Touch]) {
        let source = self.from.declared.resolve_source(pass, resolve).expect("lowering checked each resolve");
        let aspects =
            self.from.declared.use_in(pass, resolve).range.image().map(|part| part.aspects).unwrap_or_default();
        for attachment in &mut self.attachments[self.start..] {
            let is_source = match attachment.slot {
                Slot::Depth => aspects.contains(Aspects::DEPTH),
                Slot::Stencil => aspects.contains(Aspects::STENCIL),
                slot => touches[source.id.index()].slot == Some(slot),
            };
            if is_source {
                attachment.resolve = Some(resolve);
            }
        }
    }
}
