//! The checker: proves a plan right from the declarations and Vulkan's rules.
//!
//! It shares no access table, versioning, liveness or hazard logic with the systems, and never calls them.

mod accesses;
mod attachments;
mod cells;
mod commands;
mod finding;
mod follow;
#[cfg(test)]
mod mutants;
mod replay;
mod resources;
mod shape;
mod stages;
mod versions;

pub use finding::{Finding, Party, Rule};
pub use follow::{Follower, Preparation};
#[cfg(feature = "report")]
pub(crate) use stages::spelled;

use crate::{Declared, Graph, PassId, Plan, WaveId};
use ahash::RandomState;
use cells::Cells;
use finding::Log;
use replay::{Replay, Subject};
use std::collections::HashSet;
use std::fmt;
use versions::Versions;

/// A barrier call or a wait that a plan could do without.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Droppable {
    /// [`Wave::before`](crate::Wave::before) of this wave.
    BarrierBefore(WaveId),
    /// [`Wave::after`](crate::Wave::after) of this wave.
    BarrierAfter(WaveId),
    /// A barrier inside a render pass.
    LocalBarrier {
        /// The pass that it comes before.
        before: PassId,
    },
    /// A semaphore wait.
    Wait {
        /// The wave that waits.
        wave: WaveId,
        /// The wave that it waits for.
        awaited: WaveId,
    },
}

/// What [`check`] says of a plan.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verdict {
    /// What is wrong with it: nothing, or the first few faults.
    pub findings: Vec<Finding>,
    /// The barrier calls and waits of a right plan that could each be dropped alone.
    pub droppable: Vec<Droppable>,
}

impl Verdict {
    /// Whether the plan is proved right.
    pub fn is_ok(&self) -> bool {
        self.findings.is_empty()
    }

    /// How many barrier calls could be dropped.
    pub fn droppable_barriers(&self) -> usize {
        self.droppable.len() - self.droppable_waits()
    }

    /// How many waits could be dropped.
    pub fn droppable_waits(&self) -> usize {
        self.droppable.iter().filter(|one| matches!(one, Droppable::Wait { .. })).count()
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_ok() {
            let (barriers, waits) = (self.droppable_barriers(), self.droppable_waits());
            return write!(f, "the plan is right; droppable barrier calls: {barriers}, droppable waits: {waits}");
        }
        f.write_str("the plan is wrong:")?;
        self.findings.iter().try_for_each(|finding| write!(f, "\n- {finding}"))
    }
}

/// Proves that `plan` does what `graph` declares, frame after frame, and looks for synchronisation that it could do
/// without. Any plan may be given: a malformed one gets findings.
///
/// ```
/// use framewright::prelude::*;
/// use framewright::{Barrier, Compiler, Device, Graph, Options, Rule, check};
///
/// let mut graph = Graph::new();
/// let counts = graph.buffer("counts", 256);
/// graph.compute("count").storage_write(counts);
/// graph.compute("log").storage_read(counts).side_effect();
/// let mut plan = Compiler::new(Device::desktop()).compile(&graph, &Options::default())?;
/// assert!(check(&graph, &plan).is_ok());
///
/// plan.waves[1].before = Barrier::default();
/// assert_eq!(check(&graph, &plan).findings[0].rule, Rule::Race);
/// # Ok::<(), framewright::Error>(())
/// ```
pub fn check(graph: &Graph, plan: &Plan) -> Verdict {
    judge(&graph.declared(), plan, |replay, _| find_droppable(replay))
}

/// [`check`] without the search for what is droppable, which takes most of its time.
pub fn prove(graph: &Graph, plan: &Plan) -> Verdict {
    judge(&graph.declared(), plan, |_, _| Vec::new())
}

/// Runs the checks, each only if those before found nothing, and hands the replay of a right plan to `then`.
fn judge(graph: &Declared, plan: &Plan, then: impl FnOnce(Replay, &mut Log) -> Vec<Droppable>) -> Verdict {
    let (mut log, mut droppable) = (Log::default(), Vec::new());
    shape::check(graph, plan, &mut log);
    if log.is_empty() {
        let cells = Cells::new(graph, plan);
        let versions = Versions::new(graph, &cells, plan.options.cull);
        commands::check(graph, plan, &versions, &mut log);
        resources::check(graph, plan, &mut log);
        attachments::check(graph, plan, &mut log);
        if log.is_empty() {
            let mut replay = Replay::run(Subject { graph, plan, cells: &cells, versions: &versions }, &|_| false);
            log = std::mem::take(&mut replay.log);
            if log.is_empty() {
                droppable = then(replay, &mut log);
            }
        }
    }
    Verdict { findings: log.into_findings(graph, plan), droppable }
}

/// Replays the plan without each candidate. A call with a transition is none, since layouts and owners need it.
///
/// A large plan drops many in one replay, and keeps all that lie between two accesses that then race. What is left
/// is still droppable, but a few may be overlooked.
fn find_droppable(first: Replay) -> Vec<Droppable> {
    const STEPS_TO_REPLAY: usize = 30_000;
    /// A step that accesses more cells than this counts as several.
    const CELLS_IN_A_STEP: usize = 64;
    const FEWEST_REPLAYS: usize = 3;
    let (cells, subject @ Subject { plan, .. }) = (first.cells_accessed, first.into_subject());
    let steps = plan.steps.len().max(cells / CELLS_IN_A_STEP).max(1);
    let mut candidates = Vec::new();
    for (id, wave) in (0..).map(WaveId).zip(&plan.waves) {
        candidates.extend(wave.waits.into_iter().flatten().map(|awaited| Droppable::Wait { wave: id, awaited }));
        for (barrier, call) in [(wave.before, Droppable::BarrierBefore(id)), (wave.after, Droppable::BarrierAfter(id))]
        {
            candidates.extend((!barrier.is_empty() && barrier.transitions.is_empty()).then_some(call));
        }
        let local = plan.steps_of(wave).iter().filter(|step| step.local_barrier);
        candidates.extend(local.map(|step| Droppable::LocalBarrier { before: step.pass }));
    }
    let replays = (STEPS_TO_REPLAY / steps).max(FEWEST_REPLAYS).min(candidates.len());
    let mut droppable = Vec::new();
    for start in 0..replays {
        let mut tried = HashSet::with_hasher(RandomState::new());
        tried.extend(candidates[start..].iter().step_by(replays).copied());
        let missed: Vec<_> = Replay::run(subject, &|sync| tried.contains(&sync)).missed().collect();
        missed.iter().for_each(|sync| _ = tried.remove(sync));
        droppable.extend(tried);
    }
    droppable.sort_unstable();
    droppable
}
