//! Shows and explains a plan: summary, advice, explanations, JSON, Graphviz, a trace and an interactive page.
//!
//! All of it is worked out from the graph and its plan when it is asked for, so compiling pays nothing for it.
//!
//! ```
//! use framewright::report::Report;
//! use framewright::{Compiler, Device, Graph, Options, prelude::*};
//!
//! let mut graph = Graph::new();
//! let counts = graph.buffer("counts", 1024);
//! let count = graph.compute("count").storage_write(counts).handle();
//!
//! let plan = Compiler::new(Device::desktop()).compile(&graph, &Options::default())?;
//! let report = Report::new(&graph, &plan);
//! assert!(report.explain_pass(count.id()).to_string().contains("Nothing reads what it writes to `counts`."));
//! println!("{}", report.summary());
//! # Ok::<(), framewright::Error>(())
//! ```

mod advice;
mod dot;
mod explain;
mod index;
mod json;
mod memory;
mod page;
mod summary;
mod timing;
mod trace;
mod traffic;
mod words;

pub use advice::{Advice, AdviceKind, Stake};
pub use explain::{Explanation, Section, UnknownName};
pub use timing::Timing;
pub use traffic::Traffic;

use crate::systems::links::Links;
use crate::{Declared, Graph, PassId, Plan, Verdict};
use index::Index;
use std::cell::OnceCell;

/// A plan beside the graph that it was compiled from.
pub struct Report<'a> {
    declared: Declared<'a>,
    plan: &'a Plan,
    index: Index,
    compile_us: Option<f32>,
    verdict: Option<&'a Verdict>,
    measured: Vec<Timing>,
    links: OnceCell<Links>,
    orderings: OnceCell<Vec<(PassId, PassId)>>,
    predicted: OnceCell<Vec<Timing>>,
    paths: OnceCell<timing::Paths>,
    tenancy: OnceCell<memory::Tenancy>,
}

impl<'a> Report<'a> {
    /// A report on `plan`, in time linear in its size.
    ///
    /// # Panics
    /// Here or later, if `plan` was not compiled from a graph of the same structure as `graph`.
    pub fn new(graph: &'a Graph, plan: &'a Plan) -> Self {
        let declared = graph.declared();
        assert_eq!(plan.steps.len() + plan.culled.len(), declared.passes().len(), "the plan is of another graph");
        Self {
            index: Index::new(&declared, plan),
            declared,
            plan,
            compile_us: None,
            verdict: None,
            measured: Vec::new(),
            links: OnceCell::new(),
            orderings: OnceCell::new(),
            predicted: OnceCell::new(),
            paths: OnceCell::new(),
            tenancy: OnceCell::new(),
        }
    }

    /// The same, telling how long compiling took.
    pub fn with_compile_time(self, time: std::time::Duration) -> Self {
        Self { compile_us: Some(time.as_secs_f32() * 1e6), ..self }
    }

    /// The same, with what the checker said in its JSON.
    pub fn with_verdict(self, verdict: &'a Verdict) -> Self {
        Self { verdict: Some(verdict), ..self }
    }

    /// The same, showing when passes ran on a device beside when they are predicted to. Culled passes are left out.
    pub fn with_measured(self, timings: impl IntoIterator<Item = Timing>) -> Self {
        let shows =
            |timing: &Timing| self.place(timing.pass).is_some() && (timing.end_us - timing.start_us).is_finite();
        let mut measured: Vec<_> = timings.into_iter().filter(shows).collect();
        measured.sort_by_key(|timing| timing.pass);
        Self { measured, ..self }
    }

    fn links(&self) -> &Links {
        self.links.get_or_init(|| Links::find(&self.declared, self.plan, true))
    }

    /// The part of the links that a summary needs, which is quicker to find.
    fn orderings(&self) -> &[(PassId, PassId)] {
        let find = || Links::find(&self.declared, self.plan, false).orderings;
        self.links.get().map_or_else(|| self.orderings.get_or_init(find), |links| &links.orderings)
    }
}
