//! Barrier derivation: one sweep over the waves gives each its barrier, and adds the waits that layouts and
//! ownership need. O(uses).

mod boundary;
mod emit;
mod frame;
mod state;

use super::clocks::Clock;
use super::hazards::Uses;
use super::instances::Instances;
use super::lifetimes::Lifetimes;
use super::lower::Shape;
use super::lower::rules::as_source;
use super::runs::{MANY_RUNS, Runs};
use super::tables::{Class, Does, List, Touch, filled};

use crate::{
    Accesses, Boundary, Declared, InstanceId, Layout, Memory, Ownership, Plan, Queue, Resting, Role, Scope, Span,
    Stages,
};
use boundary::{Facts, Terms};
use bumpalo::Bump;
use emit::{Emitter, Need};
use state::{Opening, Stamp, State};

/// The tables that barriers are derived from.
pub(crate) struct Sources<'a> {
    pub declared: &'a Declared<'a>,
    pub shapes: &'a [Shape],
    pub uses: Uses<'a>,
    pub lifetimes: &'a Lifetimes<'a>,
    pub instances: &'a Instances<'a>,
    pub clocks: &'a [Clock],
}

impl Sources<'_> {
    #[inline(always)]
    fn whole(&self, track: usize) -> (InstanceId, crate::Range) {
        (InstanceId(self.instances.of_track[track]), self.shapes[self.uses.tracks[track].shape as usize].whole)
    }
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

fn outside_terms<'b>(from: &Sources, plan: &Plan, scratch: &'b Bump) -> &'b [Terms] {
    let Uses { tracks, touches, .. } = from.uses;
    let outside = plan
        .instances
        .iter()
        .zip(from.instances.tracks)
        .filter(|(instance, _)| matches!(instance.memory, Memory::Outside));
    let outside = List::from_iter_in(
        outside.map(|(instance, &row)| (row, from.declared.resource(instance.resource).ownership)),
        scratch,
    );
    let any_rests =
        outside.iter().any(|(_, ownership)| matches!(ownership, Ownership::History | Ownership::Persistent));
    let first_uses = boundary::first_uses(any_rests, tracks.len(), touches, scratch);
    scratch.alloc_slice_fill_iter(outside.iter().map(|&(row, ownership)| {
        let track = &tracks[row as usize];
        let copies = if track.role == Role::Previous { [row, track.twin] } else { [track.twin, row] };
        let first_use =
            copies.iter().filter_map(|&copy| touches.get(*first_uses.get(copy as usize)? as usize)).next().copied();
        let texels = from.shapes[track.shape as usize].summary.texels;
        boundary::terms(
            &Facts { track: row, ownership, texels, accesses: from.lifetimes.accesses[row as usize], first_use },
            &plan.device,
        )
    }))
}

struct Sweep<'a, 'b, const Q: usize> {
    from: &'a Sources<'a>,
    emitter: Emitter<'a, 'b, Q>,
    tracks: &'b mut [State<Q>],
    /// For each track, the wave on each queue after which its bytes can be reused, or 0 if that never matters.
    retires: &'b [[Stamp; Q]],
    /// For a cut track, these have the states. Its state in `tracks` collects the scope of all its uses.
    runs: Runs<'b, State<Q>>,
}

fn derive_on<const Q: usize>(from: &Sources, terms: &[Terms], plan: &mut Plan, scratch: &Bump) {
    let Uses { cells, tracks, work, touches } = from.uses;
    let body = frame::surround(plan, Q);
    let states = filled(scratch, tracks.len(), State::default());
    let retires = scratch.alloc_slice_fill_with(tracks.len(), |row| {
        let lives = from.lifetimes.on_queues(row);
        std::array::from_fn(|queue| lives[queue].last + body.start + 1)
    });
    for terms in terms {
        let row = terms.track as usize;
        states[row] = State { outside: true, ..terms.opening() };
        retires[row] = if terms.wraps { retires[row] } else { [0; Q] };
    }
    for (instance, &row) in plan.instances.iter().zip(from.instances.tracks).take_while(|_| Q > 1) {
        states[row as usize].concurrent = plan.physicals[instance.physical as usize].sharing.is_concurrent();
    }
    let runs = Runs::new(tracks, cells, |row| states[row], scratch);
    plan.transitions.reserve(tracks.len() * 2);
    let emitter = Emitter::new(&mut plan.waves, &mut plan.transitions, body, plan.device.families, scratch);
    let mut sweep = Sweep { from, emitter, tracks: states, retires, runs };

    for row in body.rows() {
        sweep.emitter.open(row, from.clocks.get(row - Q));
        for step in &plan.steps[sweep.emitter.waves[row].steps.rows()] {
            let ids = work[step.pass.index()].uses.rows();
            ids.clone().zip(&touches[ids]).for_each(|(id, touch)| sweep.touch(id, touch));
        }
        sweep.emitter.close();
    }

    let exits = filled(scratch, terms.len(), Resting::default());
    for row in body.end as usize..body.end as usize + frame::ROUNDS * Q {
        sweep.emitter.open(row, None);
        let queue = sweep.emitter.queue();
        for (terms, exit) in terms.iter().zip(&mut *exits).filter(|(terms, _)| terms.to_queue == queue) {
            sweep.leave(terms, row < body.end as usize + Q, exit);
        }
        sweep.emitter.close();
    }
    sweep.emitter.close_the_loop();
    let mut afterwards = sweep.emitter.afterwards;
    frame::tidy(plan, body, &mut afterwards, scratch);

    plan.boundaries.extend(terms.iter().zip(&*exits).map(|(terms, &exit)| Boundary {
        instance: InstanceId(from.instances.of_track[terms.track as usize]),
        has_contents: terms.entry.is_some(),
        entry: terms.entry(),
        exit,
        first_stages: Stages::ALL_COMMANDS,
        queues: from.lifetimes.queues(terms.track as usize)
            | 1 << terms.to_queue.index()
            | u8::from(terms.entry.is_some()) << terms.from_queue.index(),
    }));
    narrow_first_stages(from, terms, plan);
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
    #[inline(always)]
    fn touch(&mut self, id: usize, touch: &Touch) {
        let need = Need {
            scope: touch.scope,
            layout: touch.layout,
            class: touch.class,
            discards: touch.does.contains(Does::DISCARD),
        };
        let row = touch.track as usize;
        let current = if touch.does.contains(Does::CUT) {
            self.touch_cells(id, touch, &need)
        } else {
            let state = &mut self.tracks[row];
            self.emitter.access(state, &need, || self.from.whole(row));
            state.current
        };
        let retires = self.retires[row][self.emitter.queue().index()] == self.emitter.now();
        self.emitter.dying |= std::hint::select_unpredictable(retires, current, Scope::NONE);
    }

    /// Gives the scope of all the track's uses so far.
    #[inline(never)]
    fn touch_cells(&mut self, id: usize, touch: &Touch, need: &Need) -> Scope {
        let (row, now) = (touch.track as usize, self.emitter.now());
        let (about, instance) = (&self.from.uses.tracks[row], InstanceId(self.from.instances.of_track[row]));
        let grid = &self.from.uses.cells.grids[about.grid as usize];
        for cells in self.from.uses.cells.of(about.grid, id, touch) {
            let span = self.runs.isolate(touch.track, cells);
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
                let chains = |state: &State<Q>| {
                    !state.source_waves.contains(&now) && !matches!(state.opening, Opening::After(_))
                };
                let blurs = count > MANY_RUNS
                    && state.is_like(next)
                    && (state.opening == next.opening || chains(state) && chains(next));
                (blurs || state == next).then(|| state.absorb(next)).is_some()
            });
        }
        self.tracks[row].current |= as_source(need.scope);
        self.tracks[row].current
    }

    /// Calls `visit` with the emitter, and the state and range of each run of a track.
    fn each_run(&mut self, track: u32, mut visit: impl FnMut(&mut Emitter<Q>, &mut State<Q>, crate::Range)) {
        let (about, state) = (&self.from.uses.tracks[track as usize], &mut self.tracks[track as usize]);
        let Some(grid) = self.from.uses.cells.grids.get(about.grid as usize) else {
            return visit(&mut self.emitter, state, self.from.shapes[about.shape as usize].whole);
        };
        for cells in grid.all() {
            let span = self.runs.isolate(track, cells);
            let mut start = span.start;
            while start < span.end {
                let (end, state) = self.runs.at(start);
                let run = Span { start: start - span.start + cells.start, end: end - span.start + cells.start };
                visit(&mut self.emitter, state, grid.range(run));
                start = end;
            }
        }
    }

    /// Takes an outside track to its exit state. Only the host's turn comes in the second round, after a change of
    /// owner in the first.
    fn leave(&mut self, terms: &Terms, first_round: bool, exit: &mut Resting) {
        let (instance, queue) = (InstanceId(self.from.instances.of_track[terms.track as usize]), terms.to_queue);
        let for_host = terms.exit.is_some_and(|exit| exit.scope.stages == Stages::HOST);
        if !first_round && !for_host {
            return;
        }
        // With no next use, all of it takes the layout of its last.
        let mut last = (0, Layout::Undefined);
        if terms.exit.is_none() {
            self.each_run(terms.track, |_, state, _| {
                let stamp = state.current_waves.into_iter().max().unwrap_or(0);
                last = if stamp > last.0 { (stamp, state.layout) } else { last };
            });
        }
        let goal =
            terms.exit.unwrap_or(Need { scope: Scope::NONE, layout: last.1, class: Class::Exclusive, discards: false });
        let written = self.from.lifetimes.accesses[terms.track as usize].intersects(super::lower::rules::WRITING);
        *exit =
            Resting { layout: goal.layout, scope: if for_host { exit.scope } else { exit.scope | goal.scope }, queue };
        self.each_run(terms.track, |emitter, state, range| {
            let elsewhere = (0..Q).any(|lane| {
                lane != queue.index()
                    && state.current_waves[lane]
                        .max(state.source_waves[lane] * u32::from(state.current_waves == [0; Q]))
                        != 0
            });
            let in_place = !elsewhere && state.layout == goal.layout;
            let mut need = goal;
            if for_host && first_round {
                if !elsewhere {
                    return;
                }
                need = Need { scope: Scope::NONE, layout: state.layout, class: Class::Exclusive, discards: false };
            } else if in_place {
                let pending = match terms.exit {
                    None => false,
                    Some(_) if for_host => written || terms.entry().scope != Scope::NONE,
                    Some(exit) if terms.restores && exit.class == Class::Exclusive => {
                        !exit.scope.contains(state.current)
                    }
                    Some(exit) => !exit.scope.is_empty() || state.current_waves[queue.index()] > Q as u32,
                };
                if !pending {
                    return exit.scope |= state.current;
                }
            }
            if need.scope.is_empty() {
                // Nothing on the device follows, but the frame after must be able to chain with this barrier.
                let own = super::lower::rules::source_on(queue, state.current).stages;
                need.scope =
                    Scope::new(if own.is_empty() || elsewhere { Stages::ALL_COMMANDS } else { own }, Accesses::empty());
            }
            if !need.scope.stages.contains(state.current.stages) && !for_host {
                // Whoever writes it next waits only for the stages of the exit state.
                need.class = Class::Exclusive;
            }
            let before = state.current;
            if for_host && need.layout != state.layout {
                need.scope.stages |= Stages::ALL_COMMANDS;
            }
            emitter.access(state, &need, || (instance, range));
            let left = Scope::new(need.scope.stages - Stages::HOST, as_source(need.scope).accesses);
            exit.scope |= if for_host { left | before } else { left };
            if terms.wraps {
                emitter.dying |= left;
            }
        });
    }
}
