//! Cells: cuts each resource that is used in parts along the edges of those parts. O(n log n) in such uses.
//!
//! An image's cells are its mips times its runs of layers, and a buffer's are its runs of bytes. A resource that is
//! only used whole has no grid, and every system keeps one state for it.

use super::tables::{Does, List, Stop, Touch, Track, filled};
use crate::declare::rows::NONE;
use crate::{Declared, Error, Range, Span, Subresources, UseId, limits};
use bumpalo::Bump;

#[derive(Clone, Copy)]
pub(crate) struct Grid<'b> {
    mips: u32,
    /// The layers or bytes at which runs begin, and then the end.
    cuts: &'b [u64],
    whole: Range,
}

impl Grid<'_> {
    #[inline]
    fn runs(&self) -> u32 {
        self.cuts.len() as u32 - 1
    }

    #[inline]
    pub fn cells(&self) -> u32 {
        self.mips * self.runs()
    }

    /// What an interval of cells from [`Cells::of`] stands for, in every aspect.
    pub fn range(&self, cells: Span) -> Range {
        let (runs, last) = (self.runs(), cells.end - 1);
        let (start, end) = (self.cuts[(cells.start % runs) as usize], self.cuts[(last % runs) as usize + 1]);
        match self.whole {
            Range::Bytes { .. } => Range::Bytes { start, end },
            Range::Image(Subresources { aspects, .. }) => Range::Image(Subresources {
                aspects,
                mips: Span { start: cells.start / runs, end: last / runs + 1 },
                layers: Span { start: start as u32, end: end as u32 },
            }),
        }
    }

    /// The cells of some mips and runs, as intervals that each stand for one [`Range`].
    #[inline]
    fn intervals(&self, mips: Span, runs: Span) -> impl Iterator<Item = Span> + use<> {
        let stride = self.runs();
        let (rows, across) = if stride == 1 { (0..1, mips) } else { (mips.start..mips.end, runs) };
        rows.map(move |row| Span { start: row * stride + across.start, end: row * stride + across.end })
    }

    pub fn all(&self) -> impl Iterator<Item = Span> + use<> {
        self.intervals(Span { start: 0, end: self.mips }, Span { start: 0, end: self.runs() })
    }
}

pub(crate) struct Cells<'b> {
    pub grids: &'b [Grid<'b>],
    /// The mips and runs of each partial use. Empty if there is none.
    parts: &'b [(Span, Span)],
}

impl Cells<'_> {
    /// The cells that a use of a cut track covers.
    #[inline]
    pub fn of(&self, grid: u32, id: usize, touch: &Touch) -> impl Iterator<Item = Span> + use<> {
        let grid = &self.grids[grid as usize];
        let whole = (Span { start: 0, end: grid.mips }, Span { start: 0, end: grid.runs() });
        let (mips, runs) = if touch.does.contains(Does::PART) { self.parts[id] } else { whole };
        grid.intervals(mips, runs)
    }

    #[inline]
    pub fn count(&self, track: &Track) -> u32 {
        self.grids.get(track.grid as usize).map_or(0, Grid::cells)
    }

    /// Refuses tracks whose cells are past the limit.
    pub fn check_limit(&self, tracks: &[Track]) -> Result<(), Error> {
        let cells = || tracks.iter().map(|track| self.count(track) as usize).sum::<usize>();
        if !self.grids.is_empty() && cells() > limits::PIECES {
            return Err(Error::Limit { what: "pieces of resources", limit: limits::PIECES as u64 });
        }
        Ok(())
    }
}

/// The mips of a range, and its first and last layer or byte edge.
fn edges(range: Range) -> (Span, [u64; 2]) {
    match range {
        Range::Image(part) => (part.mips, [part.layers.start.into(), part.layers.end.into()]),
        Range::Bytes { start, end } => (Span { start: 0, end: 1 }, [start, end]),
    }
}

pub(crate) fn cut<'b>(
    declared: &Declared,
    partial: &[UseId],
    touches: &mut [Touch],
    tracks: &mut [Track],
    scratch: &'b Bump,
) -> Result<Cells<'b>, Stop> {
    if partial.is_empty() {
        return Ok(Cells { grids: &[], parts: &[] });
    }
    let uses = scratch.alloc_slice_fill_iter(partial.iter().map(|&id| {
        let touch = &touches[id.index()];
        (touch.track, id, edges(declared.use_in(touch.pass, id).range))
    }));
    uses.sort_unstable_by_key(|&(track, ..)| track);
    let parts = filled(scratch, touches.len(), Default::default());
    let mut grids = List::new_in(scratch);
    for uses in uses.chunk_by(|a, b| a.0 == b.0) {
        let track = &mut tracks[uses[0].0 as usize];
        let whole = declared.resource(track.resource).desc.whole();
        let (mips, outer) = edges(whole);
        let mut cuts = List::with_capacity_in(uses.len() * 2 + 2, scratch);
        cuts.extend(uses.iter().flat_map(|(_, _, (_, edges))| *edges).chain(outer));
        cuts.sort_unstable();
        cuts.dedup();
        for &(_, id, (mips, edges)) in uses {
            let [start, end] = edges.map(|edge| cuts.partition_point(|&cut| cut < edge));
            parts[id.index()] = (mips, Span::new(start, end));
        }
        debug_assert_eq!(track.grid, NONE);
        track.grid = grids.len() as u32;
        grids.push(Grid { mips: mips.end, cuts: cuts.into_bump_slice(), whole });
    }
    for touch in touches {
        touch.does.set(Does::CUT, tracks[touch.track as usize].is_cut());
    }
    let cells = Cells { grids: grids.into_bump_slice(), parts };
    cells.check_limit(tracks)?;
    Ok(cells)
}
