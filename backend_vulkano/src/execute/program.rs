//! A plan made ready to record: a flat list of operations, cut into the batches that are submitted.

use super::Work;
use super::barriers::{Barriers, Blank};
use super::poison::{Poison, poisons};
use super::render_pass::Rendering;
use crate::Result;
use crate::device::Context;
use crate::memory::{HeapId, Keep, Key, Object, Place, Slab, Transients};
use crate::pipeline::{MAX_COLORS, Target};
use ahash::AHashMap;
use framewright::{Barrier, Declared, InstanceId, Memory, PassId, Plan, Queue, Span};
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
    pub(super) renderings: Vec<Rendering>,
    pub(super) poisons: Vec<Poison>,
    /// The physical resource of each instance.
    pub(super) keys: Vec<Key>,
    /// Whether a live pass writes each instance.
    pub(super) written: Vec<bool>,
    /// Whether a live pass reads what the last frame left in each resource. If not, the plan need not keep it.
    pub(super) looks_back: Vec<bool>,
    /// Whether it uses each queue.
    pub(super) queues: [bool; 3],
    /// The shared heap that stands for each of the plan's, and its size.
    pub(super) heaps: Vec<Option<(HeapId, u64)>>,
    transient_blanks: Vec<Blank>,
    outside_blanks: Vec<Blank>,
}

impl Program {
    pub(super) fn new(context: &Context, declared: &Declared<'_>, plan: &Plan, poison: bool) -> Self {
        let mut program = Self {
            targets: vec![Target::default()],
            keys: vec![Key::default(); plan.instances.len()],
            written: vec![false; plan.instances.len()],
            looks_back: vec![false; declared.resources().len()],
            renderings: plan.render_passes.iter().map(|pass| Rendering::new(declared, plan, pass)).collect(),
            poisons: if poison { poisons(declared, plan) } else { Vec::new() },
            ..Self::default()
        };
        let mut counts = AHashMap::new();
        program.heaps.extend(plan.heaps.iter().map(|heap| {
            let count = counts.entry(heap.memory_type).or_insert(0);
            *count += u32::from(!heap.dedicated);
            (!heap.dedicated).then(|| (HeapId { memory_type: heap.memory_type, nth: *count - 1 }, heap.bytes))
        }));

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
        program.remappings = program.targets.iter().map(Target::remapping).collect();
        program
    }

    fn push_barrier(&mut self, context: &Context, plan: &Plan, barrier: &Barrier) {
        if !barrier.is_empty() {
            let call = self.barriers.push(context, barrier.global, plan.transitions_of(barrier), |blank| {
                match plan.instances[blank.instance.index()].memory {
                    Memory::Outside => self.outside_blanks.push(blank),
                    _ => self.transient_blanks.push(blank),
                }
            });
            self.ops.push(Op::Barrier(call));
        }
    }

    fn push_step(&mut self, declared: &Declared<'_>, plan: &Plan, row: usize, targets: &mut AHashMap<Target, u32>) {
        let step = &plan.steps[row];
        for used in declared.uses(step.pass) {
            self.written[plan.bindings[used.id.index()].instance.index()] |= used.access.writes();
            self.looks_back[used.resource.index()] |= used.previous;
        }
        let pass = PassOp { step: row as u32, pass: step.pass, target: 0, merged: false };
        let Some(index) = step.render_pass else { return self.ops.push(Op::Pass(pass)) };
        let render_pass = &plan.render_passes[index as usize];
        let target =
            *targets.entry(Target::new(declared, plan, render_pass, step.pass)).or_insert_with_key(|&target| {
                self.targets.push(target);
                self.targets.len() as u32 - 1
            });
        let merged = pass.step != render_pass.steps.start;
        if !merged {
            self.ops.push(Op::BeginRendering(index));
        }
        self.ops.push(Op::Pass(PassOp { target, merged, ..pass }));
        if pass.step + 1 == render_pass.steps.end {
            self.renderings[index as usize].end_op = self.ops.len() as u32;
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
        for blank in &self.transient_blanks {
            self.barriers.fill(blank, object(&self.keys, &transients.objects, blank.instance));
        }
        Ok(())
    }

    /// Follows the keys of outside instances, which are bound anew for each run.
    pub(super) fn fill_outside(&mut self, objects: &Slab<Arc<Object>>) {
        for blank in &self.outside_blanks {
            self.barriers.fill(blank, object(&self.keys, objects, blank.instance));
        }
    }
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
