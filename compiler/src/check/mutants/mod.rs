//! Shows that the checker can fail: it must reject each mutant of a right plan that is not shown to be harmless.

mod contents;
mod malformed;
mod naive;
mod sync;

use crate::random::Generator;
use crate::*;

/// What a change must lead to.
#[derive(Clone, Copy)]
enum Expected {
    /// A finding, of one of these rules if any are given.
    Finding(&'static [Rule]),
    /// A finding, unless the naive walk finds no race either.
    FindingOrNoRace,
}

/// A right plan, and the mutants of it so far.
struct Subject<'a> {
    graph: &'a Declared<'a>,
    plan: &'a Plan,
    mutants: Vec<(Plan, Expected)>,
}

impl Subject<'_> {
    fn mutate(&mut self, expected: Expected, change: impl FnOnce(&mut Plan)) {
        let mut mutant = self.plan.clone();
        change(&mut mutant);
        self.mutants.extend((mutant != *self.plan).then_some((mutant, expected)));
    }

    /// Each use by a live pass, with its step and its binding.
    fn uses(&self) -> Vec<(usize, Use, Binding)> {
        let steps = self.plan.steps.iter().enumerate();
        let uses = steps.flat_map(|(row, step)| self.graph.uses(step.pass).map(move |one| (row, one)));
        uses.map(|(row, one)| (row, one, self.plan.bindings[one.id.index()])).collect()
    }
}

/// The plans of random graphs, without the memory budget that some miss.
fn right_plans(seeds: u64) -> impl Iterator<Item = (u64, Graph, Plan)> {
    (0..seeds).map(|seed| {
        let mut case = Generator { passes: 14, ..Generator::default() }.seeded(seed);
        case.options.goal = if matches!(case.options.goal, Goal::Budget(_)) { Goal::Speed } else { case.options.goal };
        let plan = Compiler::new(case.device).compile(&case.graph, &case.options).expect("the graph is valid");
        assert!(prove(&case.graph, &plan).is_ok());
        (seed, case.graph, plan)
    })
}

/// Judges the mutants that `mutate` makes of each plan, and requires that it gets to make some.
fn judge(seeds: u64, mutate: impl Fn(&mut Subject)) {
    let (mut rejected, mut harmless) = (0, 0);
    for (seed, graph, plan) in right_plans(seeds) {
        let declared = graph.declared();
        let mut subject = Subject { graph: &declared, plan: &plan, mutants: Vec::new() };
        mutate(&mut subject);
        for (row, (mutant, expected)) in subject.mutants.iter().enumerate() {
            let verdict = prove(&graph, mutant);
            let is_right = match expected {
                Expected::Finding([]) => !verdict.is_ok(),
                Expected::Finding(rules) => verdict.findings.iter().any(|finding| rules.contains(&finding.rule)),
                Expected::FindingOrNoRace => !verdict.is_ok() || !naive::has_race(&declared, mutant),
            };
            assert!(is_right, "mutant {row} of seed {seed}: {verdict}");
            *if verdict.is_ok() { &mut harmless } else { &mut rejected } += 1;
        }
    }
    println!("{rejected} rejected, {harmless} harmless");
    assert!(rejected >= 20, "only {rejected} mutants were rejected");
}
