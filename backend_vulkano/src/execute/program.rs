//! A plan made ready to record: a flat list of operations, cut into the batches that are submitted.

use super::Work;
use super::attachments::{Attachments, ViewBlank};
use super::barriers::{Barriers, Blank};
use super::poison::{Poison, poisons};
use crate::Result;
use crate::device::Context;
use crate::memory::{HeapId, Keep, Key, Object, Place, Slab, Transients};
use crate::pipeline::{MAX_COLORS, Target};
use ahash::AHashMap;
use framewright::{Access, Barrier, Declared, InstanceId, Layout, Memory, PassId, Plan, Queue, Span, Use, UseId};
use std::sync::Arc;

#[derive(Clone, Copy)]
pub(super) enum Op {
    /// Starts a batch.
    Open,
    Barrier(u32),
    BeginRendering(u32),
    Pass(PassOp),
    EndRendering(u32),
    Poison(u32),
    /// Ends a batch.
    Close,
}

#[derive(Clone, Copy)]
pub(super) struct PassOp {
    pub step: u32,
    pub pass: PassId,
    /// A row of [`Program::targets`]. Row 0 is for passes outside render passes.
    pub target: u32,
    /// Whether it follows another pass in its render pass.
    pub merged: bool,
    /// Whether a barrier inside the render pass parts it from that one.
    pub local_barrier: bool,
}

/// Consecutive waves of one queue, from their waits to their signal.
pub(super) struct Batch {
    pub queue: Queue,
    pub ops: Span,
    /// The batch on each queue that it waits for.
    pub waits: [Option<u32>; 3],
    /// Whether it is its queue's first.
    pub opens_queue: bool,
    /// Rows of the plan's waves.
    pub waves: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct Program {
    pub targets: Vec<Target>,
    pub(super) remappings: Vec<Option<[u32; MAX_COLORS]>>,
    pub(super) ops: Vec<Op>,
    pub(super) batches: Vec<Batch>,
    pub(super) barriers: Barriers,
    pub(super) attachments: Attachments,
    pub(super) poisons: Vec<Poison>,
    /// The physical resource of each instance.
    pub(super) keys: Vec<Key>,
    /// Whether a live pass writes each outside instance.
    pub(super) written: Vec<bool>,
    /// Whether a live pass reads what the last frame left in each resource. If not, the plan need not keep it.
    pub(super) looks_back: Vec<bool>,
    /// Whether it uses each queue.
    pub(super) queues: [bool; 3],
    /// The shared heap that stands for each of the plan's, and its size.
    pub(super) heaps: Vec<Option<(HeapId, u64)>>,
    transient_blanks: Blanks,
    outside_blanks: Blanks,
}

/// The places in barriers and attachments that name some of the instances.
#[derive(Default)]
struct Blanks {
    barriers: Vec<Blank>,
    views: Vec<ViewBlank>,
}

impl Program {
    pub(super) fn new(context: &Context, declared: &Declared<'_>, plan: &Plan, poison: bool) -> Self {
        let mut program = Self {
            targets: vec![Target::default()],
            remappings: vec![None],
            keys: vec![Key::default(); plan.instances.len()],
            written: vec![false; plan.instances.len()],
            looks_back: vec![false; declared.resources().len()],
            barriers: Barriers::with_room_for(plan),
            attachments: Attachments::with_room_for(plan),
            poisons: if poison { poisons(declared, plan) } else { Vec::new() },
            ..Self::default()
        };
        let mut counts = AHashMap::new();
        program.heaps.extend(plan.heaps.iter().map(|heap| {
            let count = counts.entry(heap.memory_type).or_insert(0);
            *count += u32::from(!heap.dedicated);
            (!heap.dedicated).then(|| (HeapId { memory_type: heap.memory_type, nth: *count - 1 }, heap.bytes))
        }));

        for render_pass in &plan.render_passes {
            program.attachments.push(declared, plan, render_pass, |blank| match is_outside(plan, blank.instance) {
                true => program.outside_blanks.views.push(blank),
                false => program.transient_blanks.views.push(blank),
            });
        }

        let mut targets = AHashMap::new();
        for batch in batches(plan) {
            let start = program.ops.len();
            program.ops.push(Op::Open);
            for &row in &batch.waves {
                let wave = &plan.waves[row];
                program.push_barrier(context, plan, &wave.before);
                wave.steps.rows().for_each(|step| program.push_step(declared, plan, step, &mut targets));
                let before = |row| program.poisons.partition_point(|poison| poison.wave < row) as u32;
                let ending = before(row)..before(row + 1);
                program.ops.extend(ending.map(Op::Poison));
                program.push_barrier(context, plan, &wave.after);
            }
            program.ops.push(Op::Close);
            let opens_queue = !std::mem::replace(&mut program.queues[batch.queue.index()], true);
            program.batches.push(Batch { ops: Span::new(start, program.ops.len()), opens_queue, ..batch });
        }
        program
    }

    fn push_barrier(&mut self, context: &Context, plan: &Plan, barrier: &Barrier) {
        if !barrier.is_empty() {
            let call = self.barriers.push(context, barrier.global, plan.transitions_of(barrier), |blank| {
                match is_outside(plan, blank.instance) {
                    true => self.outside_blanks.barriers.push(blank),
                    false => self.transient_blanks.barriers.push(blank),
                }
            });
            self.ops.push(Op::Barrier(call));
        }
    }

    fn push_step(&mut self, declared: &Declared<'_>, plan: &Plan, row: usize, targets: &mut AHashMap<Target, u32>) {
        let step = &plan.steps[row];
        for id in declared.use_ids(step.pass).rows().filter(|&id| is_outside(plan, plan.bindings[id].instance)) {
            let used = declared.use_in(step.pass, UseId(id as u32));
            self.written[plan.bindings[id].instance.index()] |= used.access.writes();
            self.looks_back[used.resource.index()] |= used.previous;
        }
        let pass = PassOp { step: row as u32, pass: step.pass, target: 0, merged: false, local_barrier: false };
        let Some(index) = step.render_pass else { return self.ops.push(Op::Pass(pass)) };
        let render_pass = &plan.render_passes[index as usize];
        let target =
            *targets.entry(Target::new(declared, plan, render_pass, step.pass)).or_insert_with_key(|&target| {
                self.targets.push(target);
                self.remappings.push(target.remapping());
                self.targets.len() as u32 - 1
            });
        let merged = pass.step != render_pass.steps.start;
        if !merged {
            self.ops.push(Op::BeginRendering(index));
        }
        let is_input = |used: Use| used.access == Access::Input && plan.bindings[used.id.index()].slot.is_some();
        // The validation layer ignores remapped locations, so it may take any such draw for a write to an input.
        let may_seem_to_write = || {
            self.remappings[target as usize].is_some()
                && plan.attachments_of(render_pass).iter().any(|it| it.layout == Layout::LocalRead)
        };
        let local_barrier =
            merged && (step.local_barrier || declared.uses(step.pass).any(is_input) || may_seem_to_write());
        self.ops.push(Op::Pass(PassOp { target, merged, local_barrier, ..pass }));
        if pass.step + 1 == render_pass.steps.end {
            self.attachments.renderings[index as usize].end_op = self.ops.len() as u32;
            self.ops.push(Op::EndRendering(index));
        }
    }

    /// Finds or makes every transient.
    pub(super) fn realise(
        &mut self,
        context: &Context,
        work: &Work<'_>,
        transients: &mut Transients,
        garbage: &mut Keep,
    ) -> Result<()> {
        let (declared, plan) = (work.graph.declared(), &work.planned.plan);
        for &(heap, bytes) in self.heaps.iter().flatten() {
            transients.reserve(context, heap, bytes, garbage)?;
        }
        let mut alone = AHashMap::new();
        for (instance, key) in plan.instances.iter().zip(&mut self.keys) {
            let physical = &plan.physicals[instance.physical as usize];
            let place = match instance.memory {
                Memory::Outside => continue,
                Memory::Placed { heap, offset, .. } => self.heaps[heap as usize].map(|(id, _)| Place::Heap(id, offset)),
                Memory::Memoryless => None,
            };
            let place =
                place.unwrap_or_else(|| Place::Alone(*alone.entry(physical).and_modify(|n| *n += 1).or_insert(0)));
            *key = (transients.get(context, physical, place, declared.resource_name(instance.resource)))
                .map_err(|error| error.about(|| declared.named_resource(instance.resource)))?;
        }
        for poison in &mut self.poisons {
            if let Some((heap, _)) = self.heaps[poison.heap] {
                poison.key = transients.get(context, &poison.buffer, Place::Heap(heap, poison.offset), "poison")?;
            }
        }
        self.fill(context, work, &transients.objects, false)
    }

    /// Takes in what may differ in each run: the outside instances, and the clear values.
    pub(super) fn fill_outside(
        &mut self,
        context: &Context,
        work: &Work<'_>,
        objects: &Slab<Arc<Object>>,
    ) -> Result<()> {
        self.attachments.set_clear_values(work.payload);
        self.fill(context, work, objects, true)
    }

    fn fill(&mut self, context: &Context, work: &Work<'_>, objects: &Slab<Arc<Object>>, outside: bool) -> Result<()> {
        let blanks = if outside { &self.outside_blanks } else { &self.transient_blanks };
        for blank in &blanks.barriers {
            self.barriers.fill(blank, object(&self.keys, objects, blank.instance));
        }
        blanks.views.iter().try_for_each(|blank| {
            let named =
                || work.graph.declared().named_resource(work.planned.plan.instances[blank.instance.index()].resource);
            let filled = self.attachments.fill(context, blank, object(&self.keys, objects, blank.instance));
            filled.map_err(|error| error.about(named))
        })
    }
}

#[inline]
fn is_outside(plan: &Plan, instance: InstanceId) -> bool {
    matches!(plan.instances[instance.index()].memory, Memory::Outside)
}

#[inline]
pub(super) fn object<'o>(keys: &[Key], objects: &'o Slab<Arc<Object>>, instance: InstanceId) -> &'o Object {
    objects.get(keys[instance.index()]).expect("every instance is bound before a frame is recorded")
}

/// Groups the waves into batches, in an order in which each follows those that it waits for.
fn batches(plan: &Plan) -> Vec<Batch> {
    let mut batches: Vec<Batch> = Vec::new();
    let (mut open, mut batch_of) = ([None::<usize>; 3], Vec::with_capacity(plan.waves.len()));
    for (row, wave) in plan.waves.iter().enumerate() {
        let waits = wave.waits.map(|wave| wave.map(|wave| batch_of[wave.index()]));
        let index = open[wave.queue.index()].filter(|_| waits == [None; 3]).unwrap_or_else(|| {
            let batch = Batch { queue: wave.queue, ops: Span::default(), waits, opens_queue: false, waves: Vec::new() };
            batches.push(batch);
            batches.len() - 1
        });
        batches[index].waves.push(row);
        batch_of.push(index as u32);
        open[wave.queue.index()] = (!wave.signals).then_some(index);
    }
    batches
}
