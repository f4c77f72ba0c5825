//! Barrier derivation: one sweep over the waves gives each its barrier, and adds the waits that layouts and
//! ownership need. O(uses).

mod boundary;
mod emit;
mod exits;
mod frame;
mod opening;
mod reuse;
mod state;
mod sweep;

use super::clocks::Clock;
use super::hazards::Uses;
use super::instances::Instances;
use super::lifetimes::Lifetimes;
use super::lists::{List, filled};
use super::lower::Shape;
use super::runs::Runs;
use super::scope::ScopeBits;
use crate::declare::rows::NONE;
use crate::{Barrier, Boundary, Declared, InstanceId, Plan, Queue, ResourceId, Resting, Role, Scope, Span, Stages};
use boundary::{Facts, Terms};
use bumpalo::Bump;
use emit::Emitter;
use state::{Stamp, State};
use std::cell::LazyCell;
use sweep::{AT_ONCE, Sweep, uses_of};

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

    let ids = filled(scratch, touches.len() + AT_ONCE, 0);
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
