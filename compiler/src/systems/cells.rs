//! Cells: cuts each resource that is used in parts along the edges of those parts. O(n log n) in such uses.
//!
//! An image's cells are its runs of layers, in one row or in a row for each mip, and a buffer's are its runs of bytes.
//! A resource that is only used whole has no grid, and every system keeps one state for it.

use super::lists::{Buckets, List, filled, keyed};
use super::lower::Shape;
use super::tables::{Does, Stop, Touch, Track};
use crate::declare::rows::NONE;
use crate::{Aspects, Error, Range, Span, Subresources, UseId, limits};
use bumpalo::Bump;

#[derive(Clone, Copy)]
pub(crate) struct Grid<'b> {
    rows: u32,
    /// The layers or bytes at which runs begin, and then the end.
    cuts: &'b [u64],
    whole: Range,
    /// The track that it was made for. Renamed ones share it.
    pub track: u32,
}

impl<'b> Grid<'b> {
    #[inline]
    fn new(track: u32, whole: Range, parts: impl ExactSizeIterator<Item = Range> + Clone, scratch: &'b Bump) -> Self {
        let (mips, [_, end]) = edges(whole);
        let rows = if parts.clone().all(|part| edges(part).0 == mips) { 1 } else { mips.end };
        let mut cuts = List::with_capacity_in(parts.len() * 2 + 2, scratch);
        if end < u64::BITS.into() {
            // A few layers need no sorting.
            let mut left = parts.map(edges).fold(1 | 1 << end, |all, (_, [start, end])| all | 1u64 << start | 1 << end);
            while left != 0 {
                cuts.push(left.trailing_zeros().into());
                left &= left - 1;
            }
        } else {
            cuts.extend_from_slice_copy(&[0, end]);
            parts.for_each(|part| cuts.extend_from_slice_copy(&edges(part).1));
            cuts.sort_unstable();
            cuts.dedup();
        }
        Self { rows, cuts: cuts.into_bump_slice(), whole, track }
    }

    #[inline]
    fn cells_of(&self, part: Range) -> Intervals {
        let (mips, [start, end]) = edges(part);
        // Where every edge up to this one is a cut, it is its own number.
        let run = |edge| match self.cuts.get(edge as usize) {
            Some(&cut) if cut == edge => edge as usize,
            _ => self.cuts.partition_point(|&cut| cut < edge),
        };
        self.intervals(if self.rows == 1 { Span::new(0, 1) } else { mips }, Span::new(run(start), run(end)))
    }

    #[inline]
    fn runs(&self) -> u32 {
        self.cuts.len() as u32 - 1
    }

    #[inline]
    pub fn cells(&self) -> u32 {
        self.rows * self.runs()
    }

    /// Those of an image.
    pub fn aspects(&self) -> Option<Aspects> {
        self.whole.image().map(|all| all.aspects)
    }

    /// What an interval of cells from [`Cells::of`] stands for, in every aspect.
    #[inline]
    pub fn range(&self, cells: Span) -> Range {
        let (runs, last) = (self.runs(), cells.end - 1);
        let (start, end) = (self.cuts[(cells.start % runs) as usize], self.cuts[(last % runs) as usize + 1]);
        match self.whole {
            Range::Bytes { .. } => Range::Bytes { start, end },
            Range::Image(Subresources { aspects, mips, .. }) => Range::Image(Subresources {
                aspects,
                mips: if self.rows == 1 { mips } else { Span { start: cells.start / runs, end: last / runs + 1 } },
                layers: Span { start: start as u32, end: end as u32 },
            }),
        }
    }

    /// The cells of some rows and runs.
    #[inline]
    fn intervals(&self, rows: Span, runs: Span) -> Intervals {
        let stride = self.runs();
        let (first, left) = match stride {
            1 => (rows, 1),
            _ => (
                Span { start: rows.start * stride + runs.start, end: rows.start * stride + runs.end },
                rows.len() as u32,
            ),
        };
        Intervals { first, left, stride }
    }

    pub fn all(&self) -> Intervals {
        self.intervals(Span { start: 0, end: self.rows }, Span { start: 0, end: self.runs() })
    }
}

/// Intervals of cells that each stand for one [`Range`].
#[derive(Clone, Copy, Default)]
pub(crate) struct Intervals {
    first: Span,
    left: u32,
    stride: u32,
}

impl Iterator for Intervals {
    type Item = Span;

    #[inline(always)]
    fn next(&mut self) -> Option<Span> {
        self.left = self.left.checked_sub(1)?;
        let next =
            Span { start: self.first.start.wrapping_add(self.stride), end: self.first.end.wrapping_add(self.stride) };
        Some(std::mem::replace(&mut self.first, next))
    }
}

pub(crate) struct Cells<'b> {
    pub grids: &'b [Grid<'b>],
    parts: &'b [Intervals],
    /// For each use of a cut track, its row of `parts`.
    part_of: &'b [u32],
    /// The cells of all grids.
    pub total: usize,
}

impl Cells<'_> {
    /// The cells that a use of a cut track covers.
    #[inline(always)]
    pub fn of(&self, id: usize) -> Intervals {
        self.parts[self.part_of[id] as usize]
    }

    #[inline]
    pub fn count(&self, track: &Track) -> u32 {
        self.grids.get(track.grid as usize).map_or(0, Grid::cells)
    }
}

/// Refuses a frame whose tracks have so many cells in all, if that is past the limit.
pub(crate) fn check_limit(cells: usize) -> Result<(), Error> {
    match cells <= limits::PIECES {
        true => Ok(()),
        false => Err(Error::Limit { what: "pieces of resources", limit: limits::PIECES as u64 }),
    }
}

/// The mips of a range, and its first and last layer or byte edge.
#[inline]
fn edges(range: Range) -> (Span, [u64; 2]) {
    match range {
        Range::Image(part) => (part.mips, [part.layers.start.into(), part.layers.end.into()]),
        Range::Bytes { start, end } => (Span { start: 0, end: 1 }, [start, end]),
    }
}

pub(crate) fn cut<'b>(
    shapes: &[Shape],
    partial: &[(UseId, Range)],
    touches: &mut [Touch],
    tracks: &mut [Track],
    scratch: &'b Bump,
) -> Result<Cells<'b>, Stop> {
    if partial.is_empty() {
        return Ok(Cells { grids: &[], parts: &[], part_of: &[], total: 0 });
    }
    let owners = scratch.alloc_slice_fill_with(partial.len(), |row| touches[partial[row].0.index()].track);
    let by_track = Buckets::new(tracks.len(), keyed(owners), scratch);
    let (mut parts, part_of) =
        (List::with_capacity_in(2 * partial.len(), scratch), filled(scratch, touches.len(), NONE));
    let mut wholes = List::with_capacity_in(16, scratch);
    let (mut grids, mut rest) = (List::with_capacity_in(16, scratch), &*by_track.items);
    while let Some(&first) = rest.first() {
        let row = owners[first as usize] as usize;
        let (track, uses) = (&mut tracks[row], by_track.of(row));
        rest = &rest[uses.len()..];
        let ranges = uses.iter().map(|&row| partial[row as usize].1);
        let grid = Grid::new(row as u32, shapes[track.shape as usize].whole, ranges, scratch);
        for &(id, range) in uses.iter().map(|&row| &partial[row as usize]) {
            part_of[id.index()] = parts.len() as u32;
            parts.push(grid.cells_of(range));
        }
        track.grid = grids.len() as u32;
        // It follows the grid's parts, so that it is never less than one of their rows.
        wholes.push(parts.len() as u32);
        parts.push(grid.all());
        grids.push(grid);
    }
    for (id, touch) in touches.iter_mut().enumerate() {
        let grid = tracks[touch.track as usize].grid;
        if grid != NONE {
            touch.does |= Does::CUT;
            part_of[id] = part_of[id].min(wholes[grid as usize]);
        }
    }
    let total = grids.iter().map(|grid| grid.cells() as usize).sum();
    check_limit(total)?;
    Ok(Cells { grids: grids.into_bump_slice(), parts: parts.into_bump_slice(), part_of, total })
}
