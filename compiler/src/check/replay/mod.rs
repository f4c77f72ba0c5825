//! Replays a plan symbolically, in the order of submission and for several frames in a row.
//!
//! That order is only one of those that the device may take. But every pair of conflicting accesses is shown to be
//! ordered, so all others give the same contents.

mod boundaries;
mod contents;
mod hazards;
mod heaps;
mod order;
mod passes;
mod repeats;

use super::Droppable;
use super::cells::Cells;
use super::finding::{Actor, Log, Rule, Site};
use super::versions::Versions;
use crate::{
    Barrier, Declared, InstanceId, Layout, Memory, Ownership, PassId, Plan, Queue, ResourceId, Role, Scope, Use, WaveId,
};
use contents::Contents;
use fixedbitset::FixedBitSet;
use hazards::{Cell, Touch};
use heaps::{Life, Tenants};
use order::{Clock, Order, Time};
use repeats::Repeats;
use std::collections::BTreeMap;

/// An instance, or an import that the plan leaves alone. The former come first, in the plan's order.
struct Body {
    resource: ResourceId,
    is_exclusive: bool,
    first_cell: usize,
    first_plane: usize,
    life: Life,
    /// When any of it was last written.
    written: Time,
    /// What later tenants of its memory inherit, once one has asked.
    last_touches: Option<Box<[Touch]>>,
}

/// A plan of the right shape, with what its graph declares.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub graph: &'a Declared<'a>,
    pub plan: &'a Plan,
    pub cells: &'a Cells,
    pub versions: &'a Versions,
}

pub(super) struct Replay<'a> {
    graph: &'a Declared<'a>,
    plan: &'a Plan,
    cells: &'a Cells,
    versions: &'a Versions,
    pub log: Log,
    /// A measure of the time that it took.
    pub cells_accessed: usize,

    bodies: Vec<Body>,
    states: Vec<Cell>,
    contents: Vec<Contents>,
    /// For each heap, where its images and its buffers are.
    tenants: Vec<[Tenants; 2]>,
    repeats: BTreeMap<usize, Vec<Repeats>>,
    orders: Vec<Order>,
    last_side_effect: Option<(PassId, Queue, Time)>,
    /// Room for the uses of one pass.
    uses: Vec<Use>,

    queue: Queue,
    now: Time,
    /// When the current frame began, and the current barrier, pass or render pass.
    frame_start: Time,
    begun: Time,
    local_barrier: Time,

    /// Says which barriers and waits to leave out.
    drops: &'a dyn Fn(Droppable) -> bool,
    dropped: Vec<(Time, Droppable)>,
    /// The times of each pair of accesses that were not ordered.
    races: Vec<(Time, Time)>,
}

impl<'a> Replay<'a> {
    /// Replays `plan` without the barriers and waits that `drops` picks.
    pub fn run(Subject { graph, plan, cells, versions }: Subject<'a>, drops: &'a dyn Fn(Droppable) -> bool) -> Self {
        let mut replay = Self {
            graph,
            plan,
            cells,
            versions,
            log: Log::default(),
            cells_accessed: 0,
            bodies: Vec::with_capacity(plan.instances.len()),
            states: Vec::new(),
            contents: Vec::new(),
            tenants: vec![Default::default(); plan.heaps.len()],
            repeats: BTreeMap::new(),
            orders: Queue::ALL.map(Order::new).into(),
            last_side_effect: None,
            uses: Vec::new(),
            queue: Queue::Graphics,
            now: 0,
            frame_start: 0,
            begun: 0,
            local_barrier: 0,
            drops,
            dropped: Vec::new(),
            races: Vec::new(),
        };
        replay.add_bodies();
        // A copy of a history has the same role again after two frames.
        let has_history = plan.instances.iter().any(|instance| instance.role == Role::Previous);
        for frame in 0..if has_history { 3 } else { 2 } {
            replay.frame(frame == 0);
        }
        replay
    }

    pub fn into_subject(self) -> Subject<'a> {
        Subject { graph: self.graph, plan: self.plan, cells: self.cells, versions: self.versions }
    }

    /// The layout in which the next frame finds an outside instance, and whether all its contents are kept.
    pub fn next_entry(&self, instance: InstanceId) -> (Layout, bool) {
        let is_kept = self.contents[self.planes_of(instance.index())].iter().all(|plane| plane.lost.is_none());
        (self.states[self.rows_of(instance.index()).start].layout, is_kept)
    }

    /// The dropped barriers and waits that lie between two accesses that raced. The rest were not missed.
    pub fn missed(mut self) -> impl Iterator<Item = Droppable> {
        self.races.sort_unstable();
        let (mut races, mut reach) = (self.races.into_iter().peekable(), 0);
        self.dropped.into_iter().filter_map(move |(time, dropped)| {
            while let Some((_, end)) = races.next_if(|&(start, _)| start <= time) {
                reach = reach.max(end);
            }
            (time <= reach).then_some(dropped)
        })
    }

    fn add_bodies(&mut self) {
        let (graph, plan) = (self.graph, self.plan);
        let mut planned = FixedBitSet::with_capacity(graph.resources().len());
        planned.extend(plan.instances.iter().map(|instance| instance.resource.index()));
        let instances = (0..).map(InstanceId).zip(&plan.instances);
        let instances = instances.map(|(id, instance)| (instance.resource, plan.physical(id).sharing.is_concurrent()));
        let left_alone = graph.resource_ids().filter_map(|id| match graph.resource(id).ownership {
            Ownership::Import(import) if !planned[id.index()] => Some((id, import.concurrent)),
            _ => None,
        });
        let (mut first_cell, mut first_plane) = (0, 0);
        for (resource, is_concurrent) in instances.chain(left_alone) {
            let (is_exclusive, life, whole) = (!is_concurrent, Life::Alive, self.cells.whole(resource));
            self.bodies.push(Body {
                resource,
                is_exclusive,
                first_cell,
                first_plane,
                life,
                written: 0,
                last_touches: None,
            });
            first_cell += whole.cell_count();
            first_plane += whole.plane_count();
        }
        self.states.resize(first_cell, Cell::default());
        self.contents.resize(first_plane, Contents::default());
    }

    /// A body's rows of `states`.
    fn rows_of(&self, body: usize) -> std::ops::Range<usize> {
        let Body { resource, first_cell, .. } = self.bodies[body];
        first_cell..first_cell + self.cells.whole(resource).cell_count()
    }

    /// A body's rows of `contents`.
    fn planes_of(&self, body: usize) -> std::ops::Range<usize> {
        let Body { resource, first_plane, .. } = self.bodies[body];
        first_plane..first_plane + self.cells.whole(resource).plane_count()
    }

    fn frame(&mut self, is_first: bool) {
        let plan = self.plan;
        let planned = plan.boundaries.iter().map(|boundary| (boundary.instance.index(), Some(boundary)));
        let outside = planned.chain((plan.instances.len()..self.bodies.len()).map(|body| (body, None)));
        for (body, _) in self.bodies.iter_mut().zip(&plan.instances).filter(|(_, one)| one.memory != Memory::Outside) {
            body.life = Life::Unborn;
        }
        self.begin();
        (self.frame_start, self.last_side_effect) = (self.now, None);
        outside.clone().for_each(|(body, boundary)| self.enter(body, boundary, is_first));

        let mut signals: Vec<Clock> = Vec::with_capacity(plan.waves.len());
        for (id, wave) in (0..).map(WaveId).zip(&plan.waves) {
            self.queue = wave.queue;
            for awaited in wave.waits.into_iter().flatten() {
                if let Some(signal) = signals.get(awaited.index())
                    && self.keeps(Droppable::Wait { wave: id, awaited })
                {
                    self.orders[wave.queue.index()].wait(signal);
                }
            }
            self.barrier(&wave.before, id, Droppable::BarrierBefore(id));
            wave.steps.rows().for_each(|row| self.step(row));
            self.barrier(&wave.after, id, Droppable::BarrierAfter(id));
            self.begin();
            signals.push(self.orders[wave.queue.index()].signal(self.now));
        }

        self.begin();
        while let Some(&body) = self.repeats.keys().next() {
            self.end_repeats(body);
        }
        outside.for_each(|(body, boundary)| self.leave(body, boundary));
        self.next_frame();
    }

    fn begin(&mut self) {
        self.now += 1;
        self.begun = self.now;
    }

    /// Gives a barrier or wait a time, and says whether it is to have its effect.
    fn keeps(&mut self, sync: Droppable) -> bool {
        self.now += 1;
        let is_dropped = (self.drops)(sync);
        self.dropped.extend(is_dropped.then_some((self.now, sync)));
        !is_dropped
    }

    /// Reports that what happens now is not ordered after what happened at `since`.
    fn unordered(&mut self, since: Time, rule: Rule, site: Site, detail: std::fmt::Arguments) {
        if self.races.last() != Some(&(since, self.now)) {
            self.races.push((since, self.now));
        }
        self.log.add(rule, site, detail);
    }

    /// Replays one call. Its barriers do not chain, so all sources are taken before any destination is given.
    fn barrier(&mut self, barrier: &Barrier, wave: WaveId, call: Droppable) {
        if barrier.is_empty() || !self.keeps(call) {
            return;
        }
        self.begin();
        let (queue, now, src) = (self.queue, self.now, barrier.global.src);
        let global = self.orders[queue.index()].source(src.stages, now).flushing(src, now);
        let mut sources: Vec<(Scope, _)> = Vec::new();
        let mut executions = Vec::new();
        for row in barrier.transitions.rows() {
            let transition = &self.plan.transitions[row];
            // Each half of an ownership transfer ignores the other's mask.
            let (src, dst) = match transition.transfer {
                None => (transition.src, transition.dst),
                Some((from, _)) if from == queue => (transition.src, Scope::NONE),
                Some(_) => (Scope::NONE, transition.dst),
            };
            let source = sources.iter().position(|(known, _)| known.stages == src.stages).unwrap_or_else(|| {
                sources.push((src, self.orders[queue.index()].source(src.stages, now)));
                executions.push(Scope::NONE);
                sources.len() - 1
            });
            executions[source].stages |= dst.stages;
            self.transition(row, &sources[source].1, &global, Actor::Sync(wave));
        }
        // A transition's memory dependency is on its range alone, but its execution dependency is on everything.
        let order = &mut self.orders[queue.index()];
        sources.iter().zip(executions).for_each(|((_, front), dst)| order.destine(front, dst));
        order.destine(&global, barrier.global.dst);
    }
}
