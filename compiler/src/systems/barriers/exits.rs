//! Takes what outlives the frame to its exit state.

use super::Sweep;
use super::boundary::Terms;
use super::emit::{Emitter, Need};
use super::state::State;
use crate::systems::cells::Grid;
use crate::systems::lower::rules::{self, as_source};
use crate::systems::scope::ScopeBits;
use crate::systems::tables::Class;
use crate::{Layout, Queue, Range, Resting, Span, Stages};

impl<const Q: usize> Sweep<'_, '_, Q> {
    /// Calls `visit` with the emitter, and the state and range of each run of a track.
    #[inline(always)]
    fn each_run(&mut self, track: u32, mut visit: impl FnMut(&mut Emitter<Q>, &mut State<Q>, &Range)) {
        let state = &mut self.tracks[track as usize];
        match self.from.uses.cells.grids.get(self.from.uses.tracks[track as usize].grid as usize) {
            None => visit(&mut self.emitter, state, &self.from.shapes[state.shape as usize].whole),
            Some(grid) => self.each_cut_run(track, grid, visit),
        }
    }

    #[inline(never)]
    fn each_cut_run(&mut self, track: u32, grid: &Grid, mut visit: impl FnMut(&mut Emitter<Q>, &mut State<Q>, &Range)) {
        for cells in grid.all() {
            let (span, _) = self.runs.isolate(track, cells);
            let mut start = span.start;
            while start < span.end {
                let (end, state) = self.runs.at(start);
                let run = Span { start: start - span.start + cells.start, end: end - span.start + cells.start };
                visit(&mut self.emitter, state, &grid.range(run));
                start = end;
            }
        }
    }

    /// The host's turn comes in a second round, after any change of queue in the first.
    pub(super) fn leave(&mut self, terms: &Terms, first_round: bool, exit: &mut Resting) {
        let for_host = terms.is_for_host();
        let goal = terms.exit.unwrap_or_else(|| self.as_last_used(terms.track));
        let queue = if Q == 1 { Queue::Graphics } else { terms.to_queue };
        *exit = Resting { layout: goal.layout, scope: if for_host { exit.scope } else { goal.scope.into() }, queue };
        self.each_run(
            terms.track,
            #[inline(always)]
            |emitter, state, range| {
                let last_waves = if state.current_waves == [0; Q] { state.source_waves } else { state.current_waves };
                let elsewhere = (0..Q).any(|lane| lane != queue.index() && last_waves[lane] != 0);
                // The first rows of the waves stand for the time before the frame.
                let used = last_waves[queue.index()] as usize > Q;
                let mut need = goal;
                if for_host && first_round {
                    if !elsewhere {
                        return;
                    }
                    (need.scope, need.layout) = (ScopeBits::NONE, state.layout);
                } else if !elsewhere && state.layout == goal.layout {
                    let pending = match terms.exit {
                        None => false,
                        Some(_) if for_host => {
                            used && (terms.is_written || !terms.restores || Q > 1) || !terms.entry_scope().is_empty()
                        }
                        Some(exit) if terms.restores && exit.class == Class::Exclusive => {
                            !exit.scope.contains(state.current)
                        }
                        Some(exit) => !exit.scope.is_empty() || used,
                    };
                    if !pending {
                        return exit.scope |= state.current.into();
                    }
                }
                if need.scope.is_empty() {
                    // Nothing on the device follows, but the frame after must be able to chain with this barrier.
                    let own = state.current.stages();
                    need.scope = ScopeBits::of(if own.is_empty() || elsewhere { Stages::ALL_COMMANDS } else { own });
                } else if for_host && (need.layout != state.layout || state.follows_retired) {
                    need.scope |= ScopeBits::of(Stages::ALL_COMMANDS);
                }
                if elsewhere || for_host || !need.scope.stages().contains(state.current.stages()) {
                    // Whoever writes it next waits only for the stages and the queue of the exit state.
                    need.class = Class::Exclusive;
                }
                let pending = if for_host { rules::source_on(queue, state.current) } else { ScopeBits::NONE };
                let instance = state.instance;
                emitter.access(state, &need, || (instance, *range));
                let left = as_source(need.scope).in_stages(need.scope.stages() - Stages::HOST);
                exit.scope |= (left | pending).into();
                if terms.wraps {
                    emitter.reuse.dying |= left;
                }
            },
        );
    }

    /// With no next use, all of an image takes the layout of its last.
    fn as_last_used(&mut self, track: u32) -> Need {
        let mut last = (0, Layout::Undefined);
        self.each_run(track, |_, state, _| {
            let stamp = state.current_waves.into_iter().max().unwrap_or(0);
            last = if stamp > last.0 { (stamp, state.layout) } else { last };
        });
        Need { scope: ScopeBits::NONE, layout: last.1, class: Class::Exclusive, discards: false }
    }
}
