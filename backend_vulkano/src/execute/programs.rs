//! The programs of recent plans. What none of them needs any more is freed.

use super::Work;
use super::program::Program;
use crate::Result;
use crate::device::Context;
use crate::memory::{Keep, Transients};

const CAPACITY: usize = 16;
/// A plan that has not run for so many runs gives up its resources and its claim on the heaps.
pub(super) const IDLE_RUNS: u64 = 120;

struct Entry {
    plan: u64,
    last_run: u64,
    /// The epoch of the transients in which its keys hold.
    epoch: Option<u64>,
    program: Program,
}

pub(super) struct Programs {
    /// The most recent is last.
    entries: Vec<Entry>,
    poison: bool,
}

impl Programs {
    pub fn new(poison: bool) -> Self {
        Self { entries: Vec::new(), poison }
    }

    /// The program for a frame, with all its transients made.
    pub fn prepare(
        &mut self,
        context: &Context,
        work: &Work<'_>,
        transients: &mut Transients,
        run: u64,
        garbage: &mut Keep,
    ) -> Result<&mut Program> {
        match self.entries.iter().position(|entry| entry.plan == work.planned.id) {
            Some(row) => self.entries[row..].rotate_left(1),
            None => {
                let program = Program::new(context, &work.graph.declared(), &work.planned.plan, self.poison);
                self.entries.push(Entry { plan: work.planned.id, last_run: run, epoch: None, program });
            }
        }
        let last = self.entries.len() - 1;
        self.entries[last].last_run = run;
        let idle = self.entries.partition_point(|entry| entry.last_run + IDLE_RUNS < run);
        let leaving = idle.max(self.entries.len().saturating_sub(CAPACITY));
        if leaving > 0 {
            self.entries.drain(..leaving);
            self.trim(transients, garbage);
        }
        let entry = &mut self.entries[last - leaving];
        if entry.epoch != Some(transients.epoch) {
            entry.epoch = None;
            entry.program.realise(context, work, transients, garbage)?;
            entry.epoch = Some(transients.epoch);
        }
        Ok(&mut entry.program)
    }

    fn trim(&self, transients: &mut Transients, garbage: &mut Keep) {
        let programs = || self.entries.iter().map(|entry| &entry.program);
        let wanted =
            programs().flat_map(|it| it.keys.iter().copied().chain(it.poisons.iter().map(|poison| poison.key)));
        let heaps = || programs().flat_map(|program| program.heaps.iter().flatten());
        let needed = |heap| heaps().filter(|(its, _)| *its == heap).map(|&(_, bytes)| bytes).max().unwrap_or(0);
        transients.trim(&wanted.collect(), needed, garbage);
    }
}
