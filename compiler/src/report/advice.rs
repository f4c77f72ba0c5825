//! Advice: declarations that cost memory or time, and that may not be meant.

use super::Report;
use super::index::PassUse;
use super::words::{Bytes, Micros, Moved, Words, layout};
use crate::ids::named_enum;
use crate::{
    Access, AccessSet, Import, InstanceId, Layout, Load, LoadOp, Memory, Ownership, PassId, Queue, QueueReason,
    ResourceId, Slot, State, Wave,
};
use ahash::RandomState;
use std::collections::HashMap;

named_enum! {
    /// What a piece of [`Advice`] is about.
    AdviceKind {
        /// A write keeps contents that have been read already, or that come from outside the frame.
        KeepCouldDiscard = "keep_could_discard",
        /// An export, or an import without contents, is used as a transient would be.
        BlocksAliasing = "blocks_aliasing",
        /// A pass is pinned to an async queue while the other queues have nothing to do.
        NothingToOverlap = "nothing_to_overlap",
        /// A resource goes back and forth between queues.
        QueueBounce = "queue_bounce",
        /// An image goes back and forth between layouts.
        LayoutBounce = "layout_bounce",
    }
}

/// What following a piece of advice can save in each frame, at most.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Stake {
    /// Bytes of memory or of attachment traffic.
    Bytes(u64),
    /// Microseconds under the cost model.
    Micros(f32),
}

/// A change to the declarations that may pay. Only their author knows whether it is right.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Advice {
    /// What it is about.
    pub kind: AdviceKind,
    /// The pass to change.
    pub pass: Option<PassId>,
    /// The resource to change.
    pub resource: Option<ResourceId>,
    /// What it can save.
    pub stake: Stake,
    /// The advice in a sentence or two.
    pub text: String,
}

/// Advice that is not yet put into words.
pub(super) enum Found {
    Loaded(PassUse, u64),
    Held(PassUse, u64),
    Outside(ResourceId, u64),
    Alone(PassId, f32),
    Queues(ResourceId, usize, f32),
    Layouts(ResourceId, [Layout; 2], usize, f32),
}

impl Found {
    fn rank(&self) -> (AdviceKind, Stake) {
        match *self {
            Self::Loaded(_, bytes) | Self::Held(_, bytes) => (AdviceKind::KeepCouldDiscard, Stake::Bytes(bytes)),
            Self::Outside(_, bytes) => (AdviceKind::BlocksAliasing, Stake::Bytes(bytes)),
            Self::Alone(_, us) => (AdviceKind::NothingToOverlap, Stake::Micros(us)),
            Self::Queues(.., us) => (AdviceKind::QueueBounce, Stake::Micros(us)),
            Self::Layouts(.., us) => (AdviceKind::LayoutBounce, Stake::Micros(us)),
        }
    }

    pub fn kind(&self) -> AdviceKind {
        self.rank().0
    }
}

impl Report<'_> {
    /// All advice, kind by kind, with the most at stake first.
    pub fn advice(&self) -> Vec<Advice> {
        self.find_advice().iter().map(|found| self.words().advise(found)).collect()
    }

    pub(super) fn find_advice(&self) -> Vec<Found> {
        let mut found = Vec::new();
        for instance in self.instance_ids() {
            self.find_keeps(instance, &mut found);
            found.extend(self.find_outside(instance));
            found.extend(self.find_queue_bounce(instance));
        }
        self.find_lone_passes(&mut found);
        self.find_layout_bounces(&mut found);
        found.sort_by(|a, b| {
            let ((a_kind, a_stake), (b_kind, b_stake)) = (a.rank(), b.rank());
            a_kind.cmp(&b_kind).then(b_stake.partial_cmp(&a_stake).unwrap_or(std::cmp::Ordering::Equal))
        });
        found
    }

    fn find_keeps(&self, instance: InstanceId, found: &mut Vec<Found>) {
        const FILLS: AccessSet =
            AccessSet::of(&[Access::StorageWrite, Access::CopyDst, Access::BlitDst, Access::Clear]);
        let uses = self.live_uses(instance);
        for (row, &this) in uses.iter().enumerate() {
            let declared = self.declared.use_rows()[this.1.index()];
            if declared.load != Load::Keep || !FILLS.with(Access::Color).contains(declared.access) {
                continue;
            }
            let used = self.used(this);
            // A write straight after another most likely adds to it.
            let was_read =
                |&last: &PassUse| !self.writes(last) && self.used(last).range.intersection(used.range).is_some();
            if used.unordered || !uses[..row].last().is_none_or(was_read) {
                continue;
            }
            if let Some(render_pass) = self.step_of(this.0).render_pass.filter(|_| used.access == Access::Color) {
                // A pass that tests depth draws geometry, which seldom covers every pixel.
                let all = self.plan.attachments_of(&self.plan.render_passes[render_pass as usize]);
                let is_flat = !all.iter().any(|other| matches!(other.slot, Slot::Depth | Slot::Stencil));
                let loaded = all.iter().find(|it| is_flat && it.first_use == used.id && it.load == LoadOp::Load);
                found.extend(loaded.map(|attachment| Found::Loaded(this, self.attachment_bytes(attachment))));
            } else if let Memory::Placed { bytes, .. } = self.plan.instances[instance.index()].memory
                && row > 0
                && used.range == self.plan.physical(instance).desc.whole()
            {
                found.push(Found::Held(this, bytes));
            }
        }
    }

    fn find_outside(&self, instance: InstanceId) -> Option<Found> {
        let resource = self.resource_of(instance);
        let decl = self.declared.resource(resource);
        let starts_empty = matches!(
            decl.ownership,
            Ownership::Export | Ownership::Import(Import { from: State::Undefined, to: None, .. })
        );
        (starts_empty && !self.writes(*self.live_uses(instance).last()?))
            .then(|| Found::Outside(resource, decl.desc.bytes()))
    }

    fn find_queue_bounce(&self, instance: InstanceId) -> Option<Found> {
        // There and back once is what async work is.
        const USUAL: usize = 2;
        let uses = Some(self.live_uses(instance)).filter(|uses| uses.len() > USUAL + 1)?;
        let is_owned = !self.plan.physical(instance).sharing.is_concurrent();
        let moves = uses.iter().zip(&uses[1..]).filter(|&(&a, &b)| {
            let conflict = || {
                (is_owned || self.writes(a) || self.writes(b))
                    && self.used(a).range.intersection(self.used(b).range).is_some()
            };
            self.queue_of(a.0) != self.queue_of(b.0) && conflict()
        });
        let moves = moves.count();
        (moves > USUAL).then(|| {
            Found::Queues(self.resource_of(instance), moves, (moves - USUAL) as f32 * self.plan.device.handoff_us)
        })
    }

    fn find_lone_passes(&self, found: &mut Vec<Found>) {
        let busy = Queue::ALL.map(|queue| -> Vec<&Wave> {
            self.plan.waves.iter().filter(|wave| wave.queue == queue && !wave.steps.is_empty()).collect()
        });
        for wave in busy[1..].iter().flatten() {
            let overlaps = |others: &Vec<&Wave>| {
                let next = others.get(others.partition_point(|other| other.end_us <= wave.start_us));
                next.is_some_and(|other| other.queue != wave.queue && other.start_us < wave.end_us)
            };
            let pinned = self.plan.steps_of(wave).iter().find(|step| step.queue_reason == QueueReason::Pinned);
            let handoffs = usize::from(wave.waits != [None; 3]) + usize::from(wave.signals);
            if let Some(step) = pinned.filter(|_| handoffs > 0 && !busy.iter().any(overlaps)) {
                found.push(Found::Alone(step.pass, handoffs as f32 * self.plan.device.handoff_us));
            }
        }
    }

    fn find_layout_bounces(&self, found: &mut Vec<Found>) {
        // A second round of writing and reading is ordinary.
        const USUAL: usize = 2;
        let mut repeats: HashMap<_, usize, RandomState> = HashMap::default();
        let mut bounces = std::collections::BTreeMap::new();
        for change in self.plan.transitions.iter().filter(|it| it.old != Layout::Undefined && it.transfer.is_none()) {
            if self.live_uses(change.instance).len() > 2 * USUAL {
                let count = *repeats
                    .entry((change.instance, change.range, change.old, change.new))
                    .and_modify(|n| *n += 1)
                    .or_insert(1);
                let most = bounces.entry(change.instance).or_insert((1, [change.old; 2]));
                if count > most.0 {
                    *most = (count, [change.old, change.new]);
                }
            }
        }
        found.extend(bounces.into_iter().filter(|(_, (count, _))| *count > USUAL).map(
            |(instance, (count, layouts))| {
                let spare = 2 * (count - 1);
                Found::Layouts(self.resource_of(instance), layouts, count, spare as f32 * self.plan.device.barrier_us)
            },
        ));
    }
}

impl Words<'_> {
    pub fn advise(self, found: &Found) -> Advice {
        let keep = |at: PassUse, gain: String| {
            let used = self.used(at);
            let text =
                format!("If {} overwrites all of {}, declare `discard`: {gain}.", self.pass(at.0), self.part(&used));
            (Some(at.0), Some(used.resource), text)
        };
        let about = |id: ResourceId, text: String| (None, Some(id), format!("{} {text}", self.resource(id)));
        let (pass, resource, text) = match *found {
            Found::Loaded(at, bytes) => keep(at, format!("that saves loading {}", Moved(bytes))),
            Found::Held(at, bytes) => keep(at, format!("its {} are then free between the versions", Bytes(bytes))),
            Found::Outside(id, bytes) => about(
                id,
                format!(
                    "starts empty and is read inside the frame, but outlives it. If nothing outside reads it, make it \
                 transient: its {} can then be shared.",
                    Bytes(bytes)
                ),
            ),
            Found::Alone(pass, us) => (
                Some(pass),
                None,
                format!(
                    "{} is pinned to the {} queue, but no other queue works meanwhile. Unpinning it saves {} of hand-offs.",
                    self.pass(pass),
                    self.queue_of(pass),
                    Micros(us)
                ),
            ),
            Found::Queues(id, moves, us) => about(
                id,
                format!(
                    "changes queue {moves} times. Keeping its passes together saves up to {} of hand-offs.",
                    Micros(us)
                ),
            ),
            Found::Layouts(id, [old, new], count, us) => about(
                id,
                format!(
                    "goes from {} to {} {count} times. Grouping its uses by kind saves up to {} of barriers.",
                    layout(old),
                    layout(new),
                    Micros(us)
                ),
            ),
        };
        let (kind, stake) = found.rank();
        Advice { kind, pass, resource, stake, text }
    }
}
