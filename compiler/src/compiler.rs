//! The compiler: the state that the systems reuse, and the tries that a compile may take.

use crate::stopwatch::Stopwatch;
use crate::systems::{self, Arena, Caches, Job, Stop, Store};
use crate::{Device, Error, Goal, Graph, MemoryOracle, Options, Plan, SystemTimes};

/// The schedules tried for a memory budget, each tighter than the last, before the one with the least memory.
const BUDGET_TRIES: u32 = 6;

/// What each arena usually needs for a pass, a resource or a use.
const ARENA_BYTES_A_ROW: usize = 40;

/// Turns graphs into plans for one device. Keep it: a warm compile allocates nothing.
pub struct Compiler {
    device: Device,
    /// Made for the first graph.
    store: Option<Store>,
    caches: Caches,
    /// Holds what one system leaves for the next.
    scratch: Arena,
    times: Option<SystemTimes>,
}

impl Compiler {
    /// A compiler that takes each resource's size to be its tightly packed bytes, rounded up to the alignment.
    pub fn new(device: Device) -> Self {
        Self { device, store: None, caches: Caches::default(), scratch: Arena::default(), times: None }
    }

    /// A compiler that asks `oracle` for a real device's memory requirements.
    pub fn with_oracle(device: Device, oracle: impl MemoryOracle + 'static) -> Self {
        let mut compiler = Self::new(device);
        compiler.caches.ask(Box::new(oracle));
        compiler
    }

    /// The device that it plans for.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Plans for another description of the same device from now on, such as one with measured costs.
    pub fn set_device(&mut self, device: Device) {
        self.device = device;
    }

    /// Switches the timing of each system on or off. It is off at first, and then no clock is read.
    pub fn set_timing(&mut self, on: bool) {
        self.times = on.then(SystemTimes::default);
    }

    /// What each system took in the last compile, if timing is on.
    pub fn times(&self) -> Option<&SystemTimes> {
        self.times.as_ref()
    }

    /// Compiles `graph` into a new plan.
    pub fn compile(&mut self, graph: &Graph, options: &Options) -> Result<Plan, Error> {
        let mut plan = Plan::default();
        self.compile_into(graph, options, &mut plan).map(|()| plan)
    }

    /// Compiles `graph` into `plan`, reusing its memory. After an error the plan is empty.
    pub fn compile_into(&mut self, graph: &Graph, options: &Options, plan: &mut Plan) -> Result<(), Error> {
        self.compile_after(None, graph, options, plan)
    }

    /// As [`compile_into`](Self::compile_into), keeping the placements of an `earlier` plan of a similar graph where that
    /// takes at most 6% more memory. A backend then remakes few images when an effect is toggled.
    pub fn compile_after(
        &mut self,
        earlier: Option<&Plan>,
        graph: &Graph,
        options: &Options,
        plan: &mut Plan,
    ) -> Result<(), Error> {
        (plan.device, plan.options) = (self.device.clone(), *options);
        self.set_timing(self.times.is_some());
        let result = self.try_budgets(earlier, graph, options, plan);
        if result.is_err() {
            plan.clear();
        } else if options.check {
            let verdict = crate::prove(graph, plan);
            assert!(verdict.is_ok(), "the compiler made a wrong plan: {verdict}");
        }
        result
    }

    /// Scheduling knows only estimated live bytes, so the heaps of its first try may still miss a budget.
    fn try_budgets(
        &mut self,
        earlier: Option<&Plan>,
        graph: &Graph,
        options: &Options,
        plan: &mut Plan,
    ) -> Result<(), Error> {
        let declared = graph.declared();
        if let Some(mistake) = declared.mistake() {
            return Err(mistake.clone());
        }
        let store = self.store.get_or_insert_with(|| Store::new(&declared, 0));
        store.reserve(&declared);
        let (passes, resources, uses) = graph.counts();
        let bytes = ARENA_BYTES_A_ROW * (passes + resources + uses);
        self.scratch.expect(bytes);
        self.caches.temporary.expect(bytes);
        let limit = if let Goal::Budget(bytes) = options.goal { bytes } else { u64::MAX };
        let mut job =
            Job { declared: &declared, device: &self.device, options, earlier, budget: limit, last_try: false };
        let mut tries = 0;
        loop {
            plan.culled.clear();
            let result = systems::run(
                &job,
                store,
                &mut self.caches,
                plan,
                &mut Stopwatch::new(self.times.as_mut()),
                self.scratch.fresh(),
            );
            // Now, so that the next compile is the warm one.
            self.scratch.fresh();
            self.caches.temporary.fresh();
            match result {
                Err(Stop::Invalid(error)) => return Err(*error),
                Err(Stop::Full(table)) => store.grow(table),
                Ok(()) if plan.stats.heap_bytes <= limit => return Ok(()),
                Ok(()) => {
                    tries += 1;
                    job.last_try = tries == BUDGET_TRIES || plan.stats.peak_live_bytes / 2 > limit;
                    let tighter = limit as f64 / plan.stats.heap_bytes as f64 * (1.0 - 0.01 * f64::from(tries));
                    let scheduled = job.budget.min(plan.stats.peak_live_bytes);
                    job.budget = if job.last_try { 0 } else { (scheduled as f64 * tighter) as u64 };
                }
            }
        }
    }
}
