//! Hazards: makes the ordering edges among live passes. O(uses), with a large constant for finely cut resources.
//!
//! The uses of a cell form phases: one exclusive use, or any number of reads in one layout, or of unordered uses. Each
//! use comes after every use of the phase before its own.

mod sets;

use super::cells::Cells;
use super::lists::{fill_gaps, filled};
use super::runs::{MANY_RUNS, Runs};
use super::tables::{Class, Does, Touch, Track, Work};
use crate::declare::rows::NONE;
use crate::store::{Growing, Rows};
use crate::{Layout, PassId, Span, UseId};
use bumpalo::Bump;
use sets::{Set, Sets};
use std::hint::select_unpredictable;

/// `to` must run after `from`. Both are ranks: positions in the order that the edges were made for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Edge {
    pub from: u32,
    pub to: u32,
}

const UNPLAIN: Does = Does::CUT.union(Does::TANGLED);

#[derive(Clone, Copy, PartialEq)]
struct Phase {
    /// The class and the layout of its uses.
    kind: u16,
    before: Set,
    members: Set,
}

impl Default for Phase {
    fn default() -> Self {
        Self { kind: Self::kind_of(&Touch::NONE), before: Set::EMPTY, members: Set::EMPTY }
    }
}

impl Phase {
    #[inline(always)]
    fn kind_of(touch: &Touch) -> u16 {
        u16::from_le_bytes([touch.class as u8, touch.layout as u8])
    }

    #[inline(always)]
    fn admits(&self, touch: &Touch) -> bool {
        (self.kind ^ Self::kind_of(touch)) | (Self::kind_of(touch) & Class::Exclusive as u16) == 0
    }
}

/// The tables that hazards are found from.
#[derive(Clone, Copy)]
pub(crate) struct Uses<'a> {
    pub cells: &'a Cells<'a>,
    pub tracks: &'a [Track],
    pub work: &'a [Work],
    pub touches: &'a [Touch],
}

impl<'a> Uses<'a> {
    /// The ids of the uses of passes that were declared one after another. They can be swept with no loop for each
    /// pass.
    #[inline]
    fn ids_of_run(&self, passes: &[PassId]) -> std::ops::Range<usize> {
        let (first, last) = (&self.work[passes[0].index()], &self.work[passes[passes.len() - 1].index()]);
        first.uses.start as usize..last.uses.end as usize
    }

    #[inline]
    pub fn of_run(&self, passes: &[PassId]) -> &'a [Touch] {
        &self.touches[self.ids_of_run(passes)]
    }
}

struct Sweep<'a, 'b, 'r, 'c> {
    uses: Uses<'a>,
    sets: Sets<'b, 'r, 'c>,
}

/// Fills `edges`, sorted by `to`, for passes that run in `order`. Gives each rank's first edge, and then the end.
pub(crate) fn find_hazards<'b>(
    uses: Uses,
    order: &[PassId],
    edges: &mut Rows<Edge>,
    scratch: &'b Bump,
    temporary: &Bump,
) -> Result<&'b [u32], Growing> {
    let (mut sweep, phases, mut runs) = Sweep::new(uses, false, edges, temporary);
    let firsts = filled(scratch, order.len() + 1, 0);
    let mut last_side_effect = NONE;
    let mut rank = 0;

    for passes in order.chunk_by(|a, b| a.0 + 1 == b.0 && !uses.work[a.index()].side_effect) {
        let ids = uses.ids_of_run(passes);
        let (mut id, touches) = (ids.start, &uses.touches[..ids.end]);
        let to_rank = u32::wrapping_sub(rank, passes[0].0);
        while let Some(touch) = touches.get(id) {
            if !touch.does.intersects(UNPLAIN) {
                id += sweep.plain_uses(phases, to_rank, &touches[id..]);
            }
            if let Some(touch) = touches.get(id) {
                sweep.touch(phases, &mut runs, touch.pass.0.wrapping_add(to_rank), id, touch)?;
                id += 1;
            }
        }
        rank += passes.len() as u32;
        if uses.work[passes[passes.len() - 1].index()].side_effect {
            sweep.sets.follow(Set(std::mem::replace(&mut last_side_effect, rank - 1)), rank - 1)?;
        }
    }
    let ends = &mut firsts[1..];
    sweep.sets.edges.iter().enumerate().for_each(|(row, edge)| ends[edge.to as usize] = row as u32 + 1);
    fill_gaps(firsts);
    Ok(firsts)
}

/// Fills `edges` between passes, whose ids are their ranks, with each pinned read right after the pass that it names.
pub(crate) fn find_pinned_hazards(
    uses: Uses,
    is_live: impl Fn(PassId) -> bool,
    pins: &[(PassId, UseId)],
    exact: bool,
    edges: &mut Rows<Edge>,
    scratch: &Bump,
) -> Result<(), Growing> {
    let (mut sweep, phases, mut runs) = Sweep::new(uses, exact, edges, scratch);
    let (mut pins, mut last_side_effect) = (pins.iter().peekable(), NONE);
    for (pass, work) in (0..).map(PassId).zip(uses.work) {
        let own = work.uses.rows().filter(|&id| !uses.touches[id].does.contains(Does::PINNED));
        let pinned = std::iter::from_fn(|| pins.next_if(|(writer, _)| *writer == pass).map(|(_, id)| id.index()));
        for (id, touch) in own.chain(pinned).map(|id| (id, uses.touches[id])).filter(|(_, touch)| is_live(touch.pass)) {
            // Whatever else a read is, it makes no version for a pinned read to come before.
            let class = if touch.does.contains(Does::WRITE) { touch.class } else { Class::Read };
            sweep.touch(phases, &mut runs, touch.pass.0, id, &Touch { class, layout: Layout::General, ..touch })?;
        }
        if work.side_effect {
            sweep.sets.follow(Set(std::mem::replace(&mut last_side_effect, pass.0)), pass.0)?;
        }
    }
    Ok(())
}

impl<'a, 'b, 'r, 'c> Sweep<'a, 'b, 'r, 'c> {
    fn new(
        uses: Uses<'a>,
        exact: bool,
        edges: &'r mut Rows<'c, Edge>,
        scratch: &'b Bump,
    ) -> (Self, &'b mut [Phase], Runs<'b, Phase>) {
        let sweep = Self { uses, sets: Sets::new(uses, exact, edges, scratch) };
        let runs = Runs::new(uses.tracks, uses.cells, |_| Phase::default(), scratch);
        (sweep, filled(scratch, uses.tracks.len(), Phase::default()), runs)
    }

    /// Takes uses for as long as [`Self::enter`] would give each one edge at most, with no branch between the cases,
    /// and tells how many. `to_rank` is what a pass's rank exceeds its id by.
    #[inline(never)]
    fn plain_uses(&mut self, phases: &mut [Phase], to_rank: u32, touches: &[Touch]) -> usize {
        let ((edges, mut count), union_rows, mut unions) =
            (self.sets.edges.raw(), &mut *self.sets.unions, self.sets.union_count);
        let stop = touches.iter().position(|touch| {
            let (phase, rank) = (&mut phases[touch.track as usize], touch.pass.0.wrapping_add(to_rank));
            let (joins, members) = (phase.admits(touch), phase.members);
            let before = select_unpredictable(joins, phase.before, members);
            let (Some(edge), Some(union)) = (edges.get_mut(count), union_rows.get_mut(unions)) else { return true };
            if touch.does.intersects(UNPLAIN) || before.is_union() {
                return true;
            }
            (*edge, *union) = (Edge { from: before.0, to: rank }, [members, Set(rank)]);
            let members = select_unpredictable(joins, Set(unions as u32 | Set::UNION), Set(rank));
            *phase = Phase { kind: Phase::kind_of(touch), before, members };
            (count, unions) = (count + usize::from(before != Set::EMPTY), unions + usize::from(joins));
            false
        });
        self.sets.edges.set_count(count);
        self.sets.union_count = unions;
        stop.unwrap_or(touches.len())
    }

    #[inline(always)]
    fn touch(
        &mut self,
        phases: &mut [Phase],
        runs: &mut Runs<Phase>,
        rank: u32,
        id: usize,
        touch: &Touch,
    ) -> Result<(), Growing> {
        self.sets.make_room();
        if !touch.does.contains(Does::CUT) {
            return self.enter(&mut phases[touch.track as usize], rank, touch);
        }
        for cells in self.uses.cells.of(id) {
            match runs.isolate(touch.track, cells) {
                (span, true) => self.enter(runs.at(span.start).1, rank, touch)?,
                (span, false) => self.enter_runs(runs, span, rank, touch)?,
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn enter_runs(&mut self, runs: &mut Runs<Phase>, span: Span, rank: u32, touch: &Touch) -> Result<(), Growing> {
        let (mut start, mut count) = (span.start, 0);
        while start < span.end {
            let (end, phase) = runs.at(start);
            self.enter(phase, rank, touch)?;
            (start, count) = (end, count + 1);
        }
        let blur = count > MANY_RUNS && !self.sets.exact;
        runs.join(span, |phase, next| {
            if blur && touch.class != Class::Exclusive {
                phase.before = self.sets.union(phase.before, next.before);
                phase.members = self.sets.union(phase.members, next.members);
            }
            blur || touch.class == Class::Exclusive || phase == next
        });
        Ok(())
    }

    #[inline(always)]
    fn enter(&mut self, phase: &mut Phase, rank: u32, touch: &Touch) -> Result<(), Growing> {
        if !phase.admits(touch) {
            *phase = Phase { kind: Phase::kind_of(touch), before: phase.members, members: Set(rank) };
        } else {
            phase.members = self.sets.union(phase.members, Set(rank));
        }
        self.sets.follow(phase.before, rank)
    }
}
