//! Sharing the recording of a frame among threads.

use super::Run;
use super::flight::Recorder;
use super::program::{Op, Program};
use crate::Result;
use crate::frame::Payload;
use parking_lot::Mutex;

/// A job is worth a command buffer of its own from this many passes on. A part of a split pass counts as many.
const PASSES_FOR_A_JOB: u64 = 16;

/// A job system to record on. The commands, and so the results, are the same as on one thread.
pub trait Jobs: Send + Sync {
    /// How many jobs can run at once.
    fn threads(&self) -> usize;

    /// Calls `job` with each number below `count`, on any threads, and returns when all calls have.
    fn run(&self, count: usize, job: &(dyn Fn(usize) + Sync));
}

/// Records on the rayon pool that the frame is submitted from, or else on the global one.
#[cfg(feature = "rayon")]
#[derive(Clone, Copy, Debug, Default)]
pub struct Rayon;

#[cfg(feature = "rayon")]
impl Jobs for Rayon {
    fn threads(&self) -> usize {
        rayon::current_num_threads()
    }

    fn run(&self, count: usize, job: &(dyn Fn(usize) + Sync)) {
        use rayon::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};
        (0..count).into_par_iter().with_max_len(1).for_each(job);
    }
}

/// A place in a program: before an operation, or before a later part of a split pass.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cursor {
    pub op: u32,
    pub part: u32,
}

impl Cursor {
    pub fn at(op: u32) -> Self {
        Self { op, part: 0 }
    }
}

/// Fills `cuts` with the bounds of up to `threads` jobs of about equal weight.
pub(super) fn cut(program: &Program, payload: &Payload, threads: usize, cuts: &mut Vec<Cursor>) {
    cuts.clear();
    cuts.push(Cursor::at(0));
    if threads > 1 {
        let passes = program.ops.iter().zip(0..).filter_map(|(op, row)| {
            let Op::Pass(pass) = op else { return None };
            let parts = payload.callbacks.get(pass.pass.index()).map_or(1, |callback| callback.parts);
            Some((pass, row, parts, if parts > 1 { PASSES_FOR_A_JOB } else { 1 }))
        });
        let total: u64 = passes.clone().map(|(_, _, parts, weight)| u64::from(parts) * weight).sum();
        let (jobs, mut done) = ((total / PASSES_FOR_A_JOB).clamp(1, threads as u64), 0);
        for (pass, op, parts, weight) in passes {
            for part in 0..parts {
                if done * jobs >= total * cuts.len() as u64 && (part > 0 || !pass.merged) {
                    // A render pass begins with the operation before its first pass.
                    cuts.push(Cursor { op: op - u32::from(part == 0 && pass.target != 0), part });
                }
                done += weight;
            }
        }
    }
    cuts.push(Cursor::at(program.ops.len() as u32));
}

/// Records every job. If several fail, the first in the frame is reported.
pub(super) fn record(
    run: &Run<'_>,
    recorders: &mut [Mutex<Recorder>],
    cuts: &[Cursor],
    jobs: Option<&dyn Jobs>,
) -> Result<()> {
    let recorders = &mut recorders[..cuts.len() - 1];
    let once = |recorder: &mut Recorder, job: usize| {
        recorder.outcome.take().unwrap_or_else(|| run.record_job(recorder, cuts[job], cuts[job + 1]))
    };
    if let Some(jobs) = jobs.filter(|_| recorders.len() > 1) {
        jobs.run(recorders.len(), &|job| {
            if let Some(mut recorder) = recorders.get(job).map(Mutex::lock) {
                recorder.outcome = Some(once(&mut recorder, job));
            }
        });
    }
    recorders.iter_mut().enumerate().try_for_each(|(job, recorder)| once(recorder.get_mut(), job))
}
