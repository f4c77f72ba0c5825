//! Time: when passes are predicted to run, the critical path and each pass's slack.

use super::Report;
use crate::{PassId, Step};

/// When a pass runs, in microseconds from the start of the frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    /// The pass.
    pub pass: PassId,
    /// Its start.
    pub start_us: f32,
    /// Its end.
    pub end_us: f32,
}

/// The longest chains of dependent passes, by the passes' own costs. Indexed by [`PassId`].
pub(super) struct Paths {
    /// The longest chain before each pass, and the longest after it.
    heads: Vec<f64>,
    tails: Vec<f64>,
    /// The pass that each one's longest chain goes on with.
    next: Vec<Option<PassId>>,
    first: Option<PassId>,
    length: f64,
}

impl Report<'_> {
    fn cost(&self, pass: PassId) -> f64 {
        self.step_of(pass).cost_us.into()
    }

    fn paths(&self) -> &Paths {
        self.paths.get_or_init(|| {
            let (orderings, passes) = (self.orderings(), self.declared.passes().len());
            let (mut heads, mut tails, mut next) = (vec![0f64; passes], vec![0f64; passes], vec![None; passes]);
            for &(from, to) in orderings {
                heads[to.index()] = heads[to.index()].max(heads[from.index()] + self.cost(from));
            }
            for &(from, to) in orderings.iter().rev() {
                let tail = self.cost(to) + tails[to.index()];
                if tail >= tails[from.index()] {
                    (tails[from.index()], next[from.index()]) = (tail, Some(to));
                }
            }
            let chains =
                self.plan.steps.iter().map(|step| (step.pass, self.cost(step.pass) + tails[step.pass.index()]));
            let (first, length) = chains.rev().max_by(|a, b| a.1.total_cmp(&b.1)).unzip();
            Paths { heads, tails, next, first, length: length.unwrap_or(0.0) }
        })
    }

    /// The chain of dependent passes whose costs add up to the most.
    pub fn critical_path(&self) -> impl Iterator<Item = PassId> + Clone {
        let paths = self.paths();
        std::iter::successors(paths.first, |pass| paths.next[pass.index()])
    }

    /// The sum of the costs on the critical path. No number of queues runs the frame faster.
    pub fn critical_path_us(&self) -> f32 {
        self.paths().length as f32
    }

    /// How much longer a live pass could take before it lengthens the critical path.
    pub fn slack_us(&self, pass: PassId) -> Option<f32> {
        self.place(pass)?;
        let paths = self.paths();
        let slack = paths.length - (paths.heads[pass.index()] + self.cost(pass) + paths.tails[pass.index()]);
        // The same costs, added in another order, differ by rounding.
        Some(if slack > paths.length * 1e-10 { slack as f32 } else { 0.0 })
    }

    /// When each live pass is predicted to run, in the order of [`Plan::steps`](crate::Plan::steps).
    pub fn predicted(&self) -> &[Timing] {
        let timing = |(step, [start_us, end_us]): (&Step, [f32; 2])| Timing { pass: step.pass, start_us, end_us };
        self.predicted.get_or_init(|| self.plan.steps.iter().zip(self.plan.step_times()).map(timing).collect())
    }

    pub(super) fn predicted_for(&self, pass: PassId) -> Timing {
        self.predicted()[self.live(pass).step as usize]
    }
}
