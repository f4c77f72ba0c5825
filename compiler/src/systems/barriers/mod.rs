//! Barrier derivation: one sweep over the waves gives each its barrier, and adds the waits that layouts and
//! ownership need. O(uses).

mod boundary;
mod emit;
mod exits;
mod frame;
mod opening;
mod reuse;
mod state;

use super::cells::Grid;
use super::clocks::Clock;
use super::hazards::Uses;
use super::instances::Instances;
use super::lifetimes::Lifetimes;
use super::lower::Shape;
use super::lower::rules::as_source;
use super::runs::{MANY_RUNS, Runs};
use super::scope::ScopeBits;
use super::tables::{Does, List, Touch, Work, filled};

use crate::declare::rows::NONE;
use crate::{
    Barrier, Boundary, Declared, InstanceId, Plan, Queue, ResourceId, Resting, Role, Scope, Span, Stages, Step,
};
use boundary::{Facts, Terms};
use bumpalo::Bump;
use emit::{Emitter, Need};
use state::{Opening, Stamp, State};
use std::cell::LazyCell;

/// The tables that barriers are derived from.
pub(crate) struct Sources<'a> {
    pub declared: &'a Declared<'a>,
    pub shapes: &'a [Shape],
    /// The resources that outlive the frame.
    pub outside: &'a [ResourceId],
    pub uses: Uses<'a>,
    pub lifetimes: &'a Lifetimes<'a>,
    pub instances: &'a Instances<'a>,
    pub clocks: &'a [Clock],
}

pub(crate) fn derive(from: &Sources, plan: &mut Plan, scratch: &Bump) {
    let terms = outside_terms(from, plan, scratch);
    let on_graphics = |terms: &Terms| (terms.from_queue, terms.to_queue) == (Queue::Graphics, Queue::Graphics);
    match from.clocks.is_empty() && terms.iter().all(on_graphics) {
        true => derive_on::<1>(from, terms, plan, scratch),
        false => derive_on::<3>(from, terms, plan, scratch),
    }
    if !plan.device.ray_query {
        frame::spare_ray_queries(plan);
    }
    if plan.options.full_barriers {
        frame::add_full_barriers(plan);
    }
}

#[inline(never)]
fn outside_terms<'b>(from: &Sources, plan: &Plan, scratch: &'b Bump) -> &'b [Terms] {
    let Uses { tracks, touches, .. } = from.uses;
    let of_track = from.instances.of_track;
    let resources = from.declared.resources();
    let first_uses = LazyCell::new(|| boundary::first_uses(tracks.len(), touches, scratch));
    // The previous copies of histories follow the track of nobody.
    let previous = (resources.len() + 1..tracks.len()).take_while(|&row| tracks[row].role == Role::Previous);
    let mut rows = List::with_capacity_in(2 * from.outside.len(), scratch);
    from.outside
        .iter()
        .map(|id| id.index())
        .chain(previous)
        .filter(|&row| of_track[row] != NONE)
        .for_each(|row| rows.push(row));
    scratch.alloc_slice_fill_with(rows.len(), |at| {
        let (track, row) = (&tracks[rows[at]], rows[at] as u32);
        let first_use = || {
            let copies = if track.role == Role::Previous { [row, track.twin] } else { [track.twin, row] };
            copies.into_iter().find_map(|copy| touches.get(*first_uses.get(copy as usize)? as usize))
        };
        let (ownership, texels) =
            (resources[track.resource.index()].ownership, from.shapes[track.shape as usize].summary.texels);
        let facts = Facts { track: row, ownership, texels, accesses: from.lifetimes.accesses[row as usize] };
        boundary::terms(&facts, first_use, &plan.device)
    })
}

struct Sweep<'a, 'b, const Q: usize> {
    from: &'a Sources<'a>,
    emitter: Emitter<'a, 'b, Q>,
    tracks: &'b mut [State<Q>],
    /// For a cut track, these have the states. Its state in `tracks` collects the scope of all its uses.
    runs: Runs<'b, State<Q>>,
}

fn derive_on<const Q: usize>(from: &Sources, terms: &[Terms], plan: &mut Plan, scratch: &Bump) {
    let Uses { cells, tracks, touches, .. } = from.uses;
    let body = frame::surround(plan, Q);
    let states = scratch.alloc_slice_fill_with(tracks.len(), |row| {
        let lives = if Q == 1 { [from.lifetimes.lives[row]; 3] } else { from.lifetimes.on_queues(row) };
        let retires = std::array::from_fn(|queue| lives[queue].last + body.start + 1);
        State {
            instance: InstanceId(from.instances.of_track[row]),
            shape: tracks[row].shape,
            retires,
            ..State::default()
        }
    });
    for terms in terms {
        let state = &mut states[terms.track as usize];
        let retires = if terms.wraps { state.retires } else { [0; Q] };
        *state = State { instance: state.instance, shape: state.shape, retires, outside: true, ..terms.opening() };
    }
    for (instance, &row) in plan.instances.iter().zip(from.instances.tracks).take_while(|_| Q > 1) {
        states[row as usize].concurrent = plan.physicals[instance.physical as usize].sharing.is_concurrent();
    }
    let runs = Runs::new(tracks, cells, |row| states[row], scratch);
    plan.transitions.reserve(tracks.len() * 2);
    let emitter = Emitter::new(&mut plan.waves, &mut plan.transitions, body, plan.device.families, scratch);
    let mut sweep = Sweep { from, emitter, tracks: states, runs };

    let ids = filled(scratch, touches.len() + AT_ONCE, 1);
    for row in body.rows() {
        sweep.emitter.open(row, from.clocks.get(row - Q));
        sweep.touch_all(uses_of(&plan.steps[sweep.emitter.waves[row].steps.rows()], from.uses.work, ids));
        sweep.emitter.close();
    }

    let exits = filled(scratch, terms.len(), Resting::default());
    for row in body.end as usize..body.end as usize + frame::ROUNDS * Q {
        sweep.emitter.open(row, None);
        let queue = sweep.emitter.queue();
        let first_round = row < body.end as usize + Q;
        for (terms, exit) in terms.iter().zip(&mut *exits) {
            if (first_round || terms.is_for_host()) && (Q == 1 || terms.to_queue == queue) {
                sweep.leave(terms, first_round, exit);
            }
        }
        sweep.emitter.close();
    }
    let Sweep { emitter: Emitter { mut afterwards, reuse, .. }, tracks: states, .. } = sweep;
    for [first, second] in reuse.early.into_iter().filter(|[(first, _), _]| *first != 0) {
        let fenced = idle_opening(from, states, first, body, plan);
        if let Some(fenced) = fenced {
            let wave = &mut plan.waves[first.0 as usize - 1];
            wave.before = Barrier::default();
            let queue = wave.queue;
            opening::name_in_last_barrier(plan, queue, fenced, first.1.into());
        }
        if let Some(births) = Some(if fenced.is_some() { second } else { first }).filter(|(wave, _)| *wave != 0) {
            reuse.close_the_loop(births, &mut plan.waves, &mut plan.transitions);
        }
    }
    frame::tidy(plan, body, &mut afterwards, scratch);

    plan.boundaries.extend(terms.iter().zip(&*exits).map(|(terms, &exit)| Boundary {
        instance: InstanceId(from.instances.of_track[terms.track as usize]),
        has_contents: terms.entry.is_some(),
        entry: terms.entry(),
        exit,
        first_stages: Stages::ALL_COMMANDS,
        queues: match Q {
            1 => 1 << Queue::Graphics.index(),
            _ => {
                from.lifetimes.queues(terms.track as usize)
                    | 1 << terms.to_queue.index()
                    | u8::from(terms.entry.is_some()) << terms.from_queue.index()
            }
        },
    }));
    narrow_first_stages(from, terms, plan);
}

/// The tables of a frame with more uses than this do not stay in the caches.
const CACHED_USES: usize = 1 << 16;
/// The ids that are written for a step at once, whether it has that many uses or not.
const AT_ONCE: usize = 8;

/// Lists the uses of some steps in `ids`, so that one loop can take them all: one for each step would mispredict its end.
#[inline(always)]
fn uses_of<'i>(steps: &[Step], work: &[Work], ids: &'i mut [u32]) -> &'i [u32] {
    let mut count = 0;
    for step in steps {
        let uses = work[step.pass.index()].uses;
        ids[count..count + AT_ONCE].copy_from_slice(&std::array::from_fn::<_, AT_ONCE, _>(|at| uses.start + at as u32));
        if uses.len() > AT_ONCE {
            ids[count..count + uses.len()].iter_mut().zip(uses.start..).for_each(|(to, id)| *to = id);
        }
        count += uses.len();
    }
    &ids[..count]
}

/// If a queue's first wave with births has a barrier only against the frame before and needs none, the uses that later
/// barriers order in its place.
fn idle_opening<const Q: usize>(
    from: &Sources,
    states: &[State<Q>],
    (stamp, dst): (Stamp, ScopeBits),
    body: Span,
    plan: &Plan,
) -> Option<Scope> {
    let (row, offset) = (stamp as usize - 1, body.start as usize);
    let wave = &plan.waves[row];
    if !wave.before.transitions.is_empty() || !wave.before.global.src.is_empty() || wave.steps.is_empty() {
        return None;
    }
    let uses =
        plan.steps_of(wave).iter().flat_map(|step| &from.uses.touches[from.uses.work[step.pass.index()].uses.rows()]);
    let born = uses.map(|touch| from.instances.of_track[touch.track as usize] as usize);
    let elsewhere = from.clocks.iter().zip(&plan.waves[offset..]).filter(|(_, other)| other.queue != wave.queue);
    let settled = elsewhere.map(|(clock, _)| clock[wave.queue.index()] as usize + offset).max().unwrap_or(0);
    opening::ordered_already(plan, (row, dst.into()), born, settled, |instance| {
        let track = from.instances.tracks[instance] as usize;
        let life = from.lifetimes.on_queues(track)[wave.queue.index()];
        // What closes the frame for an outside resource is not followed here.
        let last = if states[track].outside { plan.waves.len() - 1 } else { life.last as usize + offset };
        let ended_here = states[track].outside
            || from.uses.tracks[track].is_cut()
            || states[track].current_waves[wave.queue.index()] != 0;
        (!life.is_never() && ended_here).then_some(opening::LastUse { wave: last, scope: states[track].current.into() })
    })
}

/// An image without contents that is used whole on one queue is guarded in the stages of its first transition alone.
fn narrow_first_stages(from: &Sources, terms: &[Terms], plan: &mut Plan) {
    for (terms, boundary) in terms.iter().zip(&mut plan.boundaries) {
        let track = terms.track as usize;
        if terms.entry.is_none()
            && boundary.queues == 1
            && !from.uses.tracks[track].is_cut()
            && !from.lifetimes.lives[track].is_never()
        {
            let first = &plan.waves[plan.instances[boundary.instance.index()].first.index()];
            let opening = plan.transitions[first.before.transitions.rows()]
                .iter()
                .take(64)
                .find(|it| it.instance == boundary.instance);
            boundary.first_stages = opening.map_or(boundary.first_stages, |it| it.src.stages & it.dst.stages);
        }
    }
}

impl<const Q: usize> Sweep<'_, '_, Q> {
    #[inline(never)]
    fn touch_all(&mut self, ids: &[u32]) {
        let Sources { shapes, uses: Uses { touches, .. }, .. } = *self.from;
        if touches.len() > CACHED_USES {
            // A loop this short has all its cache misses at once.
            let layouts = ids.iter().map(|&id| self.tracks[touches[id as usize].track as usize].layout as u8);
            std::hint::black_box(layouts.fold(0, |all, layout| all | layout));
        }
        for &id in ids {
            let touch = &touches[id as usize];
            let mut state = &mut self.tracks[touch.track as usize];
            if touch.does.contains(Does::CUT) {
                self.touch_cells(id as usize, touch);
                state = &mut self.tracks[touch.track as usize];
                state.current |= as_source(touch.scope);
            } else if !self.emitter.plain_access(state, touch, shapes) {
                let (instance, shape) = (state.instance, state.shape);
                self.emitter.access(state, &Need::of(touch), || (instance, shapes[shape as usize].whole));
            }
            let retires = state.retires[self.emitter.queue().index()] == self.emitter.now();
            self.emitter.reuse.dying |= state.current.only_if(retires);
        }
    }

    #[inline(never)]
    fn touch_cells(&mut self, id: usize, touch: &Touch) {
        let (row, need) = (touch.track as usize, &Need::of(touch));
        let (instance, grid) =
            (self.tracks[row].instance, &self.from.uses.cells.grids[self.from.uses.tracks[row].grid as usize]);
        for cells in self.from.uses.cells.of(id) {
            match self.runs.isolate(touch.track, cells) {
                (span, true) => self.emitter.access(self.runs.at(span.start).1, need, || (instance, grid.range(cells))),
                (span, false) => self.touch_runs(span, cells, need, (instance, grid)),
            }
        }
    }

    /// `span` is `cells` as the runs number them.
    #[inline(never)]
    fn touch_runs(&mut self, span: Span, cells: Span, need: &Need, (instance, grid): (InstanceId, &Grid)) {
        let now = self.emitter.now();
        // Cells that all begin a new phase take one barrier between them.
        self.runs.join(span, |state, next| {
            let joins = |state| self.emitter.joins(state, need);
            let one_barrier = state.is_like(next) && !joins(state) && !joins(next);
            one_barrier.then(|| state.absorb(next)).is_some()
        });
        let (mut start, mut count) = (span.start, 0);
        while start < span.end {
            let (end, state) = self.runs.at(start);
            let run = Span { start: start - span.start + cells.start, end: end - span.start + cells.start };
            self.emitter.access(state, need, || (instance, grid.range(run)));
            (start, count) = (end, count + 1);
        }
        self.runs.join(span, |state, next| {
            // A new barrier could not chain with a transition of this wave, or with one that names no stage.
            let chains =
                |state: &State<Q>| !state.source_waves.contains(&now) && !matches!(state.opening, Opening::After(_));
            let opens_now = |state: &State<Q>| {
                state.source_waves.contains(&now) && matches!(state.opening, Opening::Before(_) | Opening::Several(_))
            };
            let several = state.opening != next.opening && opens_now(state) && opens_now(next);
            let blurs = count > MANY_RUNS
                && state.is_like(next)
                && (several || state.opening == next.opening || chains(state) && chains(next));
            if !blurs && state != next {
                return false;
            }
            state.absorb(next);
            if several {
                state.opening = Opening::Several(now);
            }
            true
        });
    }
}
