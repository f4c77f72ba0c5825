//! The plan cache: a frame is declared every time, and compiled only when its structure is new.

mod costs;
mod probe;

pub(crate) use costs::Costs;
pub(crate) use probe::Probe;

use crate::Result;
use framewright::{Compiler, Device, Error, Graph, Options, Plan, SystemTimes};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

const CAPACITY: usize = 8;
/// New costs replace a plan only if the new one is predicted to take less than this much of the old one's time.
const CLEAR_GAIN: f32 = 0.95;

pub(crate) struct Planned {
    /// Different for every plan.
    pub id: u64,
    pub plan: Plan,
    /// Its semaphore waits.
    pub waits: u32,
    /// The graph that it was compiled from, which is its key in the cache.
    pub graph: Arc<Graph>,
}

impl Planned {
    pub fn new(plan: Plan, graph: Arc<Graph>) -> Self {
        static PLANS: AtomicU64 = AtomicU64::new(0);
        let waits = plan.waves.iter().flat_map(|wave| wave.waits).flatten().count() as u32;
        Self { id: PLANS.fetch_add(1, Ordering::Relaxed), plan, waits, graph }
    }
}

pub(crate) struct Planner {
    compiler: Compiler,
    /// The most recent is last.
    cache: Vec<(Options, Arc<Planned>)>,
    spare: Option<(Plan, Graph)>,
    pub compiles: u64,
}

impl Planner {
    pub fn new(mut compiler: Compiler) -> Self {
        compiler.set_timing(true);
        Self { compiler, cache: Vec::new(), spare: None, compiles: 0 }
    }

    pub fn device(&self) -> &Device {
        self.compiler.device()
    }

    /// What each system took in the last compile.
    pub fn times(&self) -> Option<SystemTimes> {
        self.compiler.times().copied()
    }

    pub fn set_device(&mut self, device: Device) {
        self.compiler.set_device(device);
        self.cache.clear();
    }

    /// The plan for `graph`. A new plan takes the graph for its key, leaves a spare one, and returns the graph too.
    pub fn plan(
        &mut self,
        graph: &mut Graph,
        options: &Options,
        costs: &Mutex<Costs>,
    ) -> Result<(Arc<Planned>, Option<Arc<Graph>>)> {
        let mut costs = costs.lock();
        let drifted = !options.full_barriers && costs.apply(graph);
        let known = self.cache.iter().rposition(|(its, planned)| its == options && planned.graph.same_structure(graph));
        let known = known.map(|row| {
            self.cache[row..].rotate_left(1);
            self.cache[self.cache.len() - 1].1.clone()
        });
        if !drifted {
            drop(costs);
            return match known {
                Some(planned) => Ok((planned, None)),
                None => self.compile(graph, options).map(|plan| self.keep(plan, graph, options)),
            };
        }
        let had_all = costs.try_latest(graph);
        let plan = self.compile(graph, options)?;
        if let Some(old) = known.filter(|_| had_all)
            && plan.stats.predicted_us > CLEAR_GAIN * costs::predicted_with(&old.plan, &plan)
        {
            costs.apply(graph);
            return Ok((old, None));
        }
        costs.adopt_latest(graph);
        Ok(self.keep(plan, graph, options))
    }

    fn compile(&mut self, graph: &Graph, options: &Options) -> Result<Plan> {
        let mut plan = self.spare.as_mut().map(|(plan, _)| std::mem::take(plan)).unwrap_or_default();
        let earlier = self.cache.iter().rfind(|(its, _)| its == options).map(|(_, planned)| &planned.plan);
        self.compiles += 1;
        match self.compiler.compile_after(earlier, graph, options, &mut plan) {
            Ok(()) => Ok(plan),
            // Frames take turns among several graphs, so a handle of another graph is one of another frame.
            Err(Error::ForeignHandle { pass, at }) => Err(Error::StaleHandle { pass, at }.into()),
            Err(error) => Err(error.into()),
        }
    }

    fn keep(&mut self, plan: Plan, graph: &mut Graph, options: &Options) -> (Arc<Planned>, Option<Arc<Graph>>) {
        let key = Arc::new(std::mem::replace(graph, self.spare.take().map_or_else(Graph::new, |(_, graph)| graph)));
        let planned = Arc::new(Planned::new(plan, key.clone()));
        if self.cache.len() == CAPACITY {
            let oldest = Arc::into_inner(self.cache.remove(0).1);
            self.spare = oldest.and_then(|oldest| Some((oldest.plan, Arc::into_inner(oldest.graph)?)));
        }
        self.cache.push((*options, planned.clone()));
        (planned, Some(key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use framewright::prelude::*;

    /// Two chains that could overlap on two queues, or share barriers on one.
    fn plan(planner: &mut Planner, costs: &Mutex<Costs>) -> Arc<Planned> {
        let mut graph = Graph::new();
        let image = graph.image("image", ImageDesc::new(Format::R8_UNORM, [8, 8]));
        let buffer = graph.buffer("buffer", 4);
        graph.raster("draw").color(image, Load::Clear).share(0.4);
        graph.compute("simulate").storage_write(buffer).share(0.4);
        graph.raster("show").sample(image).storage_read(buffer).side_effect();
        planner.plan(&mut graph, &Options::default(), costs).unwrap().0
    }

    #[test]
    fn measurements_change_the_plan_only_for_a_clear_gain() {
        let (mut planner, costs) = (Planner::new(Compiler::new(Device::desktop())), Mutex::<Costs>::default());
        let mut measure = |draw, simulate| {
            for (name, us) in [("draw", draw), ("simulate", simulate), ("show", 1.0)] {
                costs.lock().note_solo(name, us);
            }
            let planned = plan(&mut planner, &costs);
            (planned.id, planned.plan.stats.submissions > 1, planner.compiles)
        };
        let first = measure(1000.0, 2.0);
        assert!(!first.1, "so short a pass does not pay for a hand-off");
        for noise in [1050.0, 940.0, 1080.0, 990.0] {
            assert_eq!(measure(noise, 2.0), first, "noise must not even compile");
        }
        let slower = (0..10).map(|_| measure(2000.0, 2.0)).last().unwrap();
        assert!(slower.0 == first.0 && slower.2 > first.2, "a plan that is no better is tried and dropped");
        let overlapping = (0..10).map(|_| measure(2000.0, 2000.0)).last().unwrap();
        assert!(overlapping.0 != first.0 && overlapping.1);
    }
}
