//! A state for each cell of the cut tracks, stored once for each run of neighbours that share it.

use super::cells::Cells;
use super::tables::{List, Track, filled};
use crate::Span;
use bumpalo::Bump;

/// A use that spans more runs than this joins them, at some loss of precision, so that the next such use is cheap.
pub(crate) const MANY_RUNS: u32 = 64;

pub(crate) struct Runs<'b, S> {
    /// Each cut track's first cell. Empty if no track is cut.
    bases: &'b [u32],
    /// A bit for each cell that begins a run.
    starts: &'b mut [u64],
    /// For a cell that begins a run, where the run ends, and its state.
    runs: &'b mut [(u32, S)],
}

impl<'b, S: Copy + Default> Runs<'b, S> {
    pub fn new(tracks: &[Track], cells: &Cells, initial: impl Fn(usize) -> S, scratch: &'b Bump) -> Self {
        let tracks = if cells.grids.is_empty() { &[] } else { tracks };
        let (bases, mut cut, mut total) =
            (filled(scratch, tracks.len(), 1), List::with_capacity_in(cells.grids.len(), scratch), 0);
        for (row, track) in tracks.iter().enumerate().filter(|(_, track)| track.is_cut()) {
            (bases[row], total) = (total, total + cells.count(track));
            cut.push((row, total));
        }
        let starts = filled(scratch, (total as usize).div_ceil(64), 0);
        let runs = filled(scratch, total as usize, (0, S::default()));
        for (row, end) in cut {
            let base = bases[row];
            starts[base as usize / 64] |= 1 << (base % 64);
            runs[base as usize] = (end, initial(row));
        }
        Self { bases, starts, runs }
    }

    /// Makes `cells` of `track` a sequence of whole runs, and gives them as the other methods number cells.
    #[inline(always)]
    pub fn isolate(&mut self, track: u32, cells: Span) -> Span {
        let base = self.bases[track as usize];
        let span = Span { start: base + cells.start, end: base + cells.end };
        self.split(span.start);
        self.split(span.end);
        span
    }

    #[inline(always)]
    fn split(&mut self, at: u32) {
        if (at as usize) < self.runs.len() && self.starts[at as usize / 64] >> (at % 64) & 1 == 0 {
            self.begin_run(at);
        }
    }

    #[inline(never)]
    fn begin_run(&mut self, at: u32) {
        let (mut word, bit) = (at as usize / 64, 1 << (at % 64));
        let mut earlier = self.starts[word] & (bit - 1);
        self.starts[word] |= bit;
        while earlier == 0 {
            word -= 1;
            earlier = self.starts[word];
        }
        let start = word * 64 + earlier.ilog2() as usize;
        self.runs[at as usize] = self.runs[start];
        self.runs[start].0 = at;
    }

    /// The end and the state of the run that begins at `start`.
    #[inline]
    pub fn at(&mut self, start: u32) -> (u32, &mut S) {
        let (end, state) = &mut self.runs[start as usize];
        (*end, state)
    }

    /// Whether an isolated `span` is one run.
    #[inline(always)]
    pub fn is_one(&self, span: Span) -> bool {
        self.runs[span.start as usize].0 == span.end
    }

    /// Joins each run in `span` to the one before it wherever `absorb` folds its state into that one's.
    #[inline]
    pub fn join(&mut self, span: Span, mut absorb: impl FnMut(&mut S, &S) -> bool) {
        let mut start = span.start as usize;
        while self.runs[start].0 < span.end {
            let next = self.runs[start].0 as usize;
            let (end, state) = self.runs[next];
            if absorb(&mut self.runs[start].1, &state) {
                self.runs[start].0 = end;
                self.starts[next / 64] &= !(1 << (next % 64));
            } else {
                start = next;
            }
        }
    }
}
