//! Measured costs of passes, by name.
//!
//! Measurements are smoothed into the *latest* cost. Graphs are given the *adopted* one, which follows only when the
//! latest has drifted and a plan made with it is clearly better. So noise changes no key of the plan cache.

use super::Probe;
use ahash::AHashMap;
use framewright::{Graph, PassId, Plan};

/// The weight of a new measurement.
const SMOOTHING: f32 = 0.3;
/// How much of a frame's work must have changed before another plan is tried.
const DRIFT: f32 = 0.15;
/// A probe is meant to take so many times as long as the pass beside it.
const PROBE_LENGTH: f32 = 3.0;
const LEAST_SHARE: f32 = 0.01;
/// Names that keep changing must not grow the table for ever. Past this it starts again.
const MOST_NAMES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
struct Cost {
    us: f32,
    share: Option<f32>,
}

struct Record {
    latest: Cost,
    /// What a plan was last tried with.
    tried: Option<Cost>,
    adopted: Option<Cost>,
}

#[derive(Default)]
pub(crate) struct Costs {
    by_name: AHashMap<Box<str>, Record>,
    probe_rounds_per_us: Option<f32>,
    changes: Vec<(PassId, Cost)>,
}

fn smoothed(old: Option<f32>, new: f32) -> f32 {
    old.map_or(new, |old| old + (new - old) * SMOOTHING)
}

impl Costs {
    pub fn note_solo(&mut self, name: &str, us: f32) {
        let us = us.clamp(0.0, framewright::limits::COST_US);
        if let Some(record) = self.by_name.get_mut(name) {
            return record.latest.us = smoothed(Some(record.latest.us), us);
        }
        if self.by_name.len() == MOST_NAMES {
            self.by_name.clear();
        }
        self.by_name.insert(name.into(), Record { latest: Cost { us, share: None }, tried: None, adopted: None });
    }

    /// A pass with share `s` adds `s` of its own time to work that fills the device and outlasts it.
    pub fn note_share(&mut self, name: &str, together_us: f32, probe_us: f32) {
        if let Some(Record { latest, .. }) = self.by_name.get_mut(name).filter(|record| record.latest.us > 0.0) {
            latest.share = Some(smoothed(latest.share, ((together_us - probe_us) / latest.us).clamp(LEAST_SHARE, 1.0)));
        }
    }

    pub fn note_probe(&mut self, probe: Probe, us: f32) {
        // Starting a probe takes time too, so the highest rate is the truest.
        let rate = probe.rounds as f32 / us.max(1.0);
        self.probe_rounds_per_us = Some(self.probe_rounds_per_us.map_or(rate, |known| known.max(rate)));
    }

    pub fn probe_beside(&self, name: &str) -> Option<Probe> {
        let rounds = self.by_name.get(name)?.latest.us * PROBE_LENGTH * self.probe_rounds_per_us?;
        Some(Probe { rounds: (rounds as u32).clamp(16, 1 << 20) })
    }

    /// Sets the cost that `pick` chooses for each measured pass.
    fn set(&mut self, graph: &mut Graph, mut pick: impl FnMut(&mut Record) -> Option<Cost>) {
        if self.by_name.is_empty() {
            return;
        }
        let declared = graph.declared();
        let picked = |pass| Some((pass, pick(self.by_name.get_mut(declared.pass_name(pass))?)?));
        self.changes.extend(declared.pass_ids().filter_map(picked));
        drop(declared);
        self.changes.drain(..).for_each(|(pass, cost)| graph.set_cost(pass, cost.us, cost.share));
    }

    /// Gives `graph` the adopted costs. Returns whether the latest are far enough from the last try for another.
    pub fn apply(&mut self, graph: &mut Graph) -> bool {
        let (mut total, mut moved) = (0.0, 0.0);
        self.set(graph, |Record { latest, tried, adopted }| {
            total += latest.us;
            moved += match (*tried, latest.share) {
                (Some(Cost { us, share: Some(then) }), Some(now)) => {
                    (latest.us - us).abs() + latest.us * (now - then).abs()
                }
                (Some(Cost { us, .. }), None) => (latest.us - us).abs(),
                _ => latest.us,
            };
            *adopted
        });
        moved > DRIFT * total
    }

    /// Gives `graph` the latest costs. Returns whether each of them only corrects an adopted one.
    pub fn try_latest(&mut self, graph: &mut Graph) -> bool {
        let mut corrects = true;
        self.set(graph, |record| {
            corrects &= record.adopted.is_some_and(|adopted| adopted.share.is_some() == record.latest.share.is_some());
            Some(*record.tried.insert(record.latest))
        });
        corrects
    }

    pub fn adopt_latest(&mut self, graph: &mut Graph) {
        self.set(graph, |record| Some(*record.adopted.insert(record.latest)));
    }
}

/// The time that `old` is predicted to take with the costs of `new`, which is a plan of the same graph.
pub(super) fn predicted_with(old: &Plan, new: &Plan) -> f32 {
    let costs: AHashMap<_, _> = new.steps.iter().map(|step| (step.pass, (step.cost_us, step.share))).collect();
    let mut plan = old.clone();
    for step in &mut plan.steps {
        (step.cost_us, step.share) = costs.get(&step.pass).copied().unwrap_or((step.cost_us, step.share));
    }
    plan.predict();
    plan.stats.predicted_us
}
