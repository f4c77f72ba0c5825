//! The plan: plain data that says everything a backend must do.

mod memory;
mod render_pass;
mod sync;

pub use memory::{Boundary, CreateFlags, Heap, Instance, Memory, Physical, Resting, Role, Sharing};
pub use render_pass::{Attachment, LoadOp, RenderPass, Slot, StoreOp, Unmerged};
pub use sync::{Accesses, Layout, Scope, Stages};

use crate::{Device, InstanceId, Options, PassId, Queue, Range, Span, WaveId};

/// Orders `src` before `dst`, over all memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dependency {
    /// What comes before.
    pub src: Scope,
    /// What comes after.
    pub dst: Scope,
}

impl Dependency {
    /// Whether it orders nothing, and is left out.
    #[inline]
    pub const fn is_empty(&self) -> bool {
        self.src.is_empty() && self.dst.is_empty()
    }
}

/// An image or buffer memory barrier: a change of layout, of owner, or of both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transition {
    /// The image or buffer.
    pub instance: InstanceId,
    /// Its part. Depth and stencil always move together.
    pub range: Range,
    /// What comes before. Empty in an acquire.
    pub src: Scope,
    /// What comes after. Empty in a release.
    pub dst: Scope,
    /// The layout before.
    pub old: Layout,
    /// The layout after.
    pub new: Layout,
    /// The old and the new owner, in both halves of an ownership transfer. It is the release on the old one's queue.
    pub transfer: Option<(Queue, Queue)>,
}

/// One `vkCmdPipelineBarrier2`, or none if it is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Barrier {
    /// Its one global memory barrier.
    pub global: Dependency,
    /// Rows of [`Plan::transitions`].
    pub transitions: Span,
}

impl Barrier {
    /// Whether no call is made.
    #[inline]
    pub const fn is_empty(&self) -> bool {
        self.global.is_empty() && self.transitions.is_empty()
    }
}

/// Independent passes on one queue. In order: its waits, `before`, its steps, `after`, its signal.
///
/// A wait begins a submission, and a signal ends one. Both use `ALL_COMMANDS`, so a wait puts this wave and all later
/// ones of its queue after the awaited wave and all earlier ones of that queue, with their writes visible.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Wave {
    /// The queue.
    pub queue: Queue,
    /// For each other queue, the wave whose signal this one waits for. It is always an earlier row.
    pub waits: [Option<WaveId>; 3],
    /// The barrier before its passes.
    pub before: Barrier,
    /// Rows of [`Plan::steps`]. A wave that only opens or closes the frame has none.
    pub steps: Span,
    /// The barrier after its passes: releases, transitions that several queues wait for, and exit states.
    pub after: Barrier,
    /// Whether another wave of this frame waits for it.
    pub signals: bool,
    /// When the cost model starts its passes, in microseconds from the start of the frame.
    pub start_us: f32,
    /// When the cost model ends it.
    pub end_us: f32,
}

/// Why a pass has its queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum QueueReason {
    /// No other queue can do its work.
    #[default]
    OnlyGraphicsCan,
    /// The device has one queue, or other queues are switched off.
    OneQueue,
    /// It is pinned there.
    Pinned,
    /// It is pinned to a queue that the device lacks, or that cannot copy its images.
    StandIn,
    /// It overlaps other work there, and the frame is predicted faster for it.
    Overlaps,
    /// Moving it is not predicted to pay, within the memory goal.
    NoGain,
    /// The shuffle switch chose it.
    Shuffled,
}

/// One live pass, where it runs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Step {
    /// The pass.
    pub pass: PassId,
    /// A raster pass's row of [`Plan::render_passes`].
    pub render_pass: Option<u32>,
    /// Whether [`Plan::LOCAL_READ`] is recorded before it, by region, inside the render pass.
    pub local_barrier: bool,
    /// Why a raster pass begins a render pass of its own.
    pub unmerged: Option<Unmerged>,
    /// Why it has its queue.
    pub queue_reason: QueueReason,
    /// Its time alone: the hint, or the estimate.
    pub cost_us: f32,
    /// How much of the device it fills: the hint, or the estimate.
    pub share: f32,
}

/// What one use of a live pass resolves to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Binding {
    /// The physical resource.
    pub instance: InstanceId,
    /// The layout of an image during the pass.
    pub layout: Layout,
    /// Where an attachment is bound; `Depth` if it has both aspects. An `input` with a slot is read as an input
    /// attachment, and one without as a sampled image.
    pub slot: Option<Slot>,
    /// Whether the pass begins by clearing this attachment with a command, because the render pass began earlier.
    pub clears: bool,
}

/// The figures of a plan.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The sum of the transient heaps.
    pub heap_bytes: u64,
    /// The most transient bytes alive at once: a lower bound on `heap_bytes` for this schedule.
    pub peak_live_bytes: u64,
    /// The sum of the placed instances.
    pub unaliased_bytes: u64,
    /// Barrier calls, those inside render passes and those that close the frame included.
    pub barrier_calls: u32,
    /// Batches submitted.
    pub submissions: u32,
    /// The frame's GPU time under the cost model.
    pub predicted_us: f32,
}

/// A compiled frame. It depends only on the graph's structure, the device and the options, and borrows nothing.
///
/// Frames follow each other as one queue's work does: each queue's first wave waits until all other queues have
/// ended the frame before. On its own queue, the plan's barriers order it after an earlier run of the *same* plan, so
/// a backend records a barrier over all commands and all memory on each queue when it changes plans.
///
/// The fields are public so that tools can read them and tests can break them.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Plan {
    /// The device that it is for.
    pub device: Device,
    /// The switches that it was compiled with.
    pub options: Options,
    /// The waves of all queues, in an order in which they can be submitted.
    pub waves: Vec<Wave>,
    /// The live passes, wave after wave.
    pub steps: Vec<Step>,
    /// The culled passes, in the order of declaration.
    pub culled: Vec<PassId>,
    /// The transitions of all barriers.
    pub transitions: Vec<Transition>,
    /// The render passes, in the order of their steps.
    pub render_passes: Vec<RenderPass>,
    /// The attachments of all render passes.
    pub attachments: Vec<Attachment>,
    /// What each use resolves to, indexed by [`UseId`](crate::UseId). Rows of culled passes mean nothing.
    pub bindings: Vec<Binding>,
    /// The physical resources. What no live pass uses has none, unless it is an import that must change state, or
    /// the other copy of a history that is in use.
    pub instances: Vec<Instance>,
    /// The descriptions of the instances. Many share one.
    pub physicals: Vec<Physical>,
    /// The transient heaps.
    pub heaps: Vec<Heap>,
    /// The states of the instances that outlive the frame.
    pub boundaries: Vec<Boundary>,
    /// The figures.
    pub stats: Stats,
}

impl Plan {
    /// The barrier inside a render pass that orders attachment accesses and input reads at the same pixel, both ways.
    pub const LOCAL_READ: Dependency = {
        let stages = Stages::COLOR_ATTACHMENT_OUTPUT
            .union(Stages::EARLY_FRAGMENT_TESTS)
            .union(Stages::LATE_FRAGMENT_TESTS)
            .union(Stages::FRAGMENT_SHADER);
        let writes = Accesses::COLOR_ATTACHMENT_WRITE.union(Accesses::DEPTH_STENCIL_ATTACHMENT_WRITE);
        Dependency { src: Scope::new(stages, writes), dst: Scope::new(stages, Accesses::INPUT_ATTACHMENT_READ) }
    };

    /// Empties the plan, and keeps its memory.
    pub(crate) fn clear(&mut self) {
        self.clear_schedule();
        self.culled.clear();
        self.steps.clear();
        self.render_passes.clear();
        self.bindings.clear();
    }

    /// Forgets all that depends on the schedule, but for the tables that are resized and then overwritten whole.
    pub(crate) fn clear_schedule(&mut self) {
        self.waves.clear();
        self.transitions.clear();
        self.attachments.clear();
        self.instances.clear();
        self.physicals.clear();
        self.heaps.clear();
        self.boundaries.clear();
        self.stats = Stats::default();
    }

    pub(crate) fn count_calls(&mut self) {
        let mut submitting = [false; 3];
        for wave in &self.waves {
            self.stats.barrier_calls += u32::from(!wave.before.is_empty()) + u32::from(!wave.after.is_empty());
            let continues = std::mem::replace(&mut submitting[wave.queue.index()], !wave.signals);
            self.stats.submissions += u32::from(!continues || wave.waits != [None; 3]);
        }
        self.stats.barrier_calls += self.steps.iter().map(|step| u32::from(step.local_barrier)).sum::<u32>();
    }

    /// How to make an instance.
    #[inline]
    pub fn physical(&self, instance: InstanceId) -> &Physical {
        &self.physicals[self.instances[instance.index()].physical as usize]
    }

    /// The passes of a wave.
    #[inline]
    pub fn steps_of(&self, wave: &Wave) -> &[Step] {
        &self.steps[wave.steps.rows()]
    }

    /// The transitions of a barrier.
    #[inline]
    pub fn transitions_of(&self, barrier: &Barrier) -> &[Transition] {
        &self.transitions[barrier.transitions.rows()]
    }

    /// The attachments of a render pass.
    #[inline]
    pub fn attachments_of(&self, render_pass: &RenderPass) -> &[Attachment] {
        &self.attachments[render_pass.attachments.rows()]
    }
}
