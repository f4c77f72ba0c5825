//! Finds things in a plan: where a pass runs, who uses an instance, and what a wait stands for.

use super::Report;
use crate::{Declared, InstanceId, PassId, Plan, Queue, ResourceId, Step, Use, UseId, Wave, WaveId};
use std::cell::OnceCell;

/// Items grouped by a small key, each group in the order given.
pub(super) struct Groups<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy + Default> Groups<T> {
    pub fn new(keys: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        let mut starts = vec![0u32; keys + 2];
        pairs.clone().for_each(|(key, _)| starts[key + 2] += 1);
        (2..starts.len()).for_each(|key| starts[key] += starts[key - 1]);
        let mut items = vec![T::default(); starts[keys + 1] as usize];
        pairs.for_each(|(key, item)| {
            items[starts[key + 1] as usize] = item;
            starts[key + 1] += 1;
        });
        Self { starts, items }
    }

    pub fn of(&self, key: usize) -> &[T] {
        &self.items[self.starts[key] as usize..self.starts[key + 1] as usize]
    }
}

/// Where a live pass runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    pub step: u32,
    pub wave: WaveId,
}

/// A use with its pass.
pub(super) type PassUse = (PassId, UseId);

pub(super) struct Index {
    places: Vec<Option<Place>>,
    /// Each wave's number on its queue, which goes up only at a barrier call or a wait.
    numbers: Vec<u32>,
    /// For each wave, the last pass at or before it on its queue, and the first at or after it.
    last_passes: Vec<Option<PassId>>,
    first_passes: Vec<Option<PassId>>,
    /// For each wave, the last wave of each queue that has ended before it starts.
    clocks: Vec<[Option<WaveId>; 3]>,
    live_uses: OnceCell<Groups<PassUse>>,
    declared_uses: OnceCell<Groups<PassUse>>,
    instances: OnceCell<Groups<InstanceId>>,
    pub(super) lookups: OnceCell<super::explain::Lookups>,
}

impl Index {
    pub fn new(declared: &Declared, plan: &Plan) -> Self {
        let mut places = vec![None; declared.passes().len()];
        let (mut numbers, mut last_passes, mut clocks) = (Vec::new(), Vec::new(), Vec::<[_; 3]>::new());
        let (mut number, mut is_cut, mut last_pass, mut clock) = ([0; 3], [false; 3], [None; 3], [[None; 3]; 3]);
        for (id, wave) in (0..).map(WaveId).zip(&plan.waves) {
            let (queue, steps) = (wave.queue.index(), plan.steps_of(wave));
            is_cut[queue] |= !wave.before.is_empty() || wave.waits != [None; 3];
            if let Some(last) = steps.last() {
                number[queue] += u32::from(std::mem::take(&mut is_cut[queue]) && last_pass[queue].is_some());
                last_pass[queue] = Some(last.pass);
            }
            is_cut[queue] |= !wave.after.is_empty();
            for (step, row) in steps.iter().zip(wave.steps.start..) {
                places[step.pass.index()] = Some(Place { step: row, wave: id });
            }
            for awaited in wave.waits.into_iter().flatten() {
                let mut seen = clocks[awaited.index()];
                seen[plan.waves[awaited.index()].queue.index()] = Some(awaited);
                clock[queue] = std::array::from_fn(|other| clock[queue][other].max(seen[other]));
            }
            numbers.push(number[queue]);
            last_passes.push(last_pass[queue]);
            clocks.push(clock[queue]);
            clock[queue][queue] = Some(id);
        }
        let (mut first_passes, mut next) = (vec![None; plan.waves.len()], [None; 3]);
        for (wave, first) in plan.waves.iter().zip(&mut first_passes).rev() {
            let next = &mut next[wave.queue.index()];
            *next = plan.steps_of(wave).first().map(|step| step.pass).or(*next);
            *first = *next;
        }
        let (live_uses, declared_uses, instances, lookups) = Default::default();
        Self { places, numbers, last_passes, first_passes, clocks, live_uses, declared_uses, instances, lookups }
    }
}

impl Report<'_> {
    pub(super) fn place(&self, pass: PassId) -> Option<Place> {
        *self.index.places.get(pass.index())?
    }

    /// The place of a pass that is known to be live.
    pub(super) fn live(&self, pass: PassId) -> Place {
        self.place(pass).expect("the pass is live")
    }

    pub(super) fn wave(&self, wave: WaveId) -> &Wave {
        &self.plan.waves[wave.index()]
    }

    pub(super) fn step_of(&self, pass: PassId) -> &Step {
        &self.plan.steps[self.live(pass).step as usize]
    }

    pub(super) fn queue_of(&self, pass: PassId) -> Queue {
        self.wave(self.live(pass).wave).queue
    }

    pub(super) fn wave_number(&self, wave: WaveId) -> u32 {
        self.index.numbers[wave.index()]
    }

    /// The last pass at or before `wave` on its queue.
    pub(super) fn last_pass(&self, wave: WaveId) -> Option<PassId> {
        self.index.last_passes[wave.index()]
    }

    /// Whether `first` has ended before `second` starts, by their queue's order or through semaphores.
    pub(super) fn precedes(&self, first: WaveId, second: WaveId) -> bool {
        self.index.clocks[second.index()][self.wave(first).queue.index()] >= Some(first)
    }

    /// The semaphore waits between passes: the first starts only after the second has ended.
    pub(super) fn waits(&self) -> impl Iterator<Item = (PassId, PassId)> {
        self.plan.waves.iter().zip(&self.index.first_passes).flat_map(move |(wave, &waiter)| {
            wave.waits.into_iter().flatten().filter_map(move |awaited| waiter.zip(self.last_pass(awaited)))
        })
    }

    pub(super) fn uses_of_pass(&self, pass: PassId) -> impl Iterator<Item = PassUse> + Clone + use<> {
        let ids = self.declared.use_ids(pass);
        (ids.start..ids.end).map(move |id| (pass, UseId(id)))
    }

    pub(super) fn used(&self, (pass, id): PassUse) -> Use {
        self.declared.use_in(pass, id)
    }

    pub(super) fn writes(&self, (_, id): PassUse) -> bool {
        self.declared.use_rows()[id.index()].access.writes()
    }

    pub(super) fn instance_of(&self, live: UseId) -> InstanceId {
        self.plan.bindings[live.index()].instance
    }

    /// The live uses of an instance, in the order of submission.
    pub(super) fn live_uses(&self, instance: InstanceId) -> &[PassUse] {
        let group = || {
            let uses = self.plan.steps.iter().flat_map(|step| self.uses_of_pass(step.pass));
            Groups::new(self.plan.instances.len(), uses.map(|used| (self.instance_of(used.1).index(), used)))
        };
        self.index.live_uses.get_or_init(group).of(instance.index())
    }

    /// All uses of a resource, in the order of declaration.
    pub(super) fn declared_uses(&self, resource: ResourceId) -> &[PassUse] {
        let group = || {
            let (rows, uses) =
                (self.declared.use_rows(), self.declared.pass_ids().flat_map(|id| self.uses_of_pass(id)));
            Groups::new(self.declared.resources().len(), uses.map(|used| (rows[used.1.index()].resource.index(), used)))
        };
        self.index.declared_uses.get_or_init(group).of(resource.index())
    }

    pub(super) fn instance_ids(&self) -> impl Iterator<Item = InstanceId> + Clone + use<> {
        (0..self.plan.instances.len() as u32).map(InstanceId)
    }

    pub(super) fn resource_of(&self, instance: InstanceId) -> ResourceId {
        self.plan.instances[instance.index()].resource
    }

    pub(super) fn instances_of(&self, resource: ResourceId) -> &[InstanceId] {
        let pairs = self.instance_ids().map(|id| (self.resource_of(id).index(), id));
        self.index.instances.get_or_init(|| Groups::new(self.declared.resources().len(), pairs)).of(resource.index())
    }

    /// The edges to draw: each pair of passes with a resource whose contents go from one to the other in the same
    /// frame, and then the pairs that are only ordered.
    pub(super) fn edges(&self) -> Vec<(PassId, PassId, Option<ResourceId>)> {
        let flows = self.links().flows.iter().filter(|[write, read]| write.0 < read.0 && !self.used(*read).previous);
        let mut edges: Vec<_> = flows.map(|&[write, read]| (write.0, read.0, Some(self.used(read).resource))).collect();
        edges.sort_unstable();
        edges.dedup();
        let is_bare =
            |pair: &&(PassId, PassId)| edges.binary_search_by_key(*pair, |&(from, to, _)| (from, to)).is_err();
        let bare: Vec<_> = self.links().orderings.iter().filter(is_bare).map(|&(from, to)| (from, to, None)).collect();
        [edges, bare].concat()
    }
}
