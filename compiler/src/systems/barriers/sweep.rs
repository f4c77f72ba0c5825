//! Takes the uses of one wave to the states of their tracks, or of their cells.

use super::Sources;
use super::emit::{Emitter, Need};
use super::state::{Opening, State};
use crate::systems::cells::Grid;
use crate::systems::hazards::Uses;
use crate::systems::lower::rules::as_source;
use crate::systems::runs::{MANY_RUNS, Runs};
use crate::systems::tables::{Does, Touch, Work};
use crate::{InstanceId, Span, Step};

pub(super) struct Sweep<'a, 'b, const Q: usize> {
    pub from: &'a Sources<'a>,
    pub emitter: Emitter<'a, 'b, Q>,
    pub tracks: &'b mut [State<Q>],
    /// For a cut track, these have the states. Its state in `tracks` collects the scope of all its uses.
    pub runs: Runs<'b, State<Q>>,
}

/// The tables of a frame with more uses than this do not stay in the caches.
const CACHED_USES: usize = 1 << 16;
/// The ids that are written for a step at once, whether it has that many uses or not.
pub(super) const AT_ONCE: usize = 8;

/// Lists the uses of some steps in `ids`, so that one loop can take them all: one for each step would mispredict its
/// end.
#[inline(always)]
pub(super) fn uses_of<'i>(steps: &[Step], work: &[Work], ids: &'i mut [u32]) -> &'i [u32] {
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

impl<const Q: usize> Sweep<'_, '_, Q> {
    #[inline(never)]
    pub(super) fn touch_all(&mut self, ids: &[u32]) {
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
