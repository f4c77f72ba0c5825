//! A state for each cell of the cut tracks, stored once for each run of neighbours that share it.

use super::cells::Cells;
use super::lists::{List, filled};
use super::tables::Track;
use crate::Span;
use bumpalo::Bump;

/// A use that spans more runs than this joins them, at some loss of precision, so that the next such use is cheap.
pub(crate) const MANY_RUNS: u32 = 64;

pub(crate) struct Runs<'b, S> {
    /// Each cut track's first cell. Empty if no track is cut.
    bases: &'b [u32],
    /// A bit for each cell that begins a run.
    starts: &'b mut [u64],
    /// A bit for each word of `starts` that is not 0, so that a long run is soon crossed.
    words: &'b mut [u64],
    /// For a cell that begins a run, where the run ends, and its state. Any other cell has the end 0.
    runs: &'b mut [(u32, S)],
}

impl<'b, S: Copy + Default> Runs<'b, S> {
    pub fn new(tracks: &[Track], cells: &Cells, initial: impl Fn(usize) -> S, scratch: &'b Bump) -> Self {
        let tracks = if cells.grids.is_empty() { &[] } else { tracks };
        let (bases, mut cut, mut total) =
            (filled(scratch, tracks.len(), 0), List::with_capacity_in(cells.grids.len(), scratch), 0);
        for (row, track) in tracks.iter().enumerate().filter(|(_, track)| track.is_cut()) {
            (bases[row], total) = (total, total + cells.count(track));
            cut.push((row, total));
        }
        let starts = filled(scratch, (total as usize).div_ceil(64), 0);
        let (words, runs) =
            (filled(scratch, starts.len().div_ceil(64), 0), filled(scratch, total as usize, (0, S::default())));
        let mut all = Self { bases, starts, words, runs };
        for (row, end) in cut {
            all.begin(bases[row] as usize, (end, initial(row)));
        }
        all
    }

    #[inline(always)]
    fn begin(&mut self, at: usize, run: (u32, S)) {
        self.runs[at] = run;
        self.starts[at / 64] |= 1 << (at % 64);
        self.words[at / 64 / 64] |= 1 << (at / 64 % 64);
    }

    /// Makes `cells` of `track` a sequence of whole runs. Gives them as the other methods number cells, and whether
    /// they are one run.
    #[inline(always)]
    pub fn isolate(&mut self, track: u32, cells: Span) -> (Span, bool) {
        let base = self.bases[track as usize];
        let span = Span { start: base + cells.start, end: base + cells.end };
        (span, self.runs[span.start as usize].0 == span.end || self.split_around(span))
    }

    #[inline(never)]
    fn split_around(&mut self, span: Span) -> bool {
        for at in [span.start as usize, span.end as usize] {
            if self.runs.get(at).is_some_and(|&(end, _)| end == 0) {
                let start = self.start_before(at);
                self.begin(at, self.runs[start]);
                self.runs[start].0 = at as u32;
            }
        }
        self.runs[span.start as usize].0 == span.end
    }

    #[inline(always)]
    fn start_before(&self, at: usize) -> usize {
        let below = |bits: u64, at: usize| bits & ((1 << (at % 64)) - 1);
        let (mut word, mut earlier) = (at / 64, below(self.starts[at / 64], at));
        while earlier == 0 {
            let (mut group, mut words) = (word / 64, below(self.words[word / 64], word));
            while words == 0 {
                (group, words) = (group - 1, self.words[group - 1]);
            }
            word = group * 64 + words.ilog2() as usize;
            earlier = self.starts[word];
        }
        word * 64 + earlier.ilog2() as usize
    }

    /// The end and the state of the run that begins at `start`.
    #[inline]
    pub fn at(&mut self, start: u32) -> (u32, &mut S) {
        let (end, state) = &mut self.runs[start as usize];
        (*end, state)
    }

    /// Joins each run in `span` to the one before it wherever `absorb` folds its state into that one's.
    #[inline]
    pub fn join(&mut self, span: Span, mut absorb: impl FnMut(&mut S, &S) -> bool) {
        let mut start = span.start as usize;
        while self.runs[start].0 < span.end {
            let next = self.runs[start].0 as usize;
            let (end, state) = self.runs[next];
            if absorb(&mut self.runs[start].1, &state) {
                (self.runs[start].0, self.runs[next].0) = (end, 0);
                self.starts[next / 64] &= !(1 << (next % 64));
                if self.starts[next / 64] == 0 {
                    self.words[next / 64 / 64] &= !(1 << (next / 64 % 64));
                }
            } else {
                start = next;
            }
        }
    }
}
