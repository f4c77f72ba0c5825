//! What must hold for any bytes. The targets in `fuzz/` and the seeded tests both call these; a breach panics.

mod calls;
mod oracle;

use arbitrary::Unstructured;
use framewright::random::{Case, Generator};
use framewright::report::Report;
use framewright::scene::{self, Scene};
use framewright::{Compiler, Device, Effort, Error, Goal, Graph, Options, Plan, prove};
use oracle::Oracle;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::sink;

/// A graph that is valid by construction compiles to a right plan, which can be shown.
pub fn valid_graph(bytes: &[u8]) {
    // What is slow is chosen by a hash, so that a fuzzer's small changes do not keep to it.
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(bytes);
    let mut bytes = Unstructured::new(bytes);
    let oracle = Oracle::new(&mut bytes);
    let Case { graph, device, options } = if hash.is_multiple_of(397) {
        // Some systems work otherwise on graphs that are too large for a fuzzer to spell.
        let case = Generator { passes: 2000, ..Generator::default() }.seeded(hash);
        Case { options: case.options.with(|options| options.effort = Effort::Fast), ..case }
    } else {
        Generator::default().generate(&mut bytes)
    };
    match compile(&mut Oracle::compiler(oracle, device), &graph, &options) {
        Ok(plan) => {
            oracle.iter().for_each(|oracle| oracle.assert_met_by(&plan));
            if hash.is_multiple_of(16) {
                show(&graph, &plan);
            }
        }
        Err(error) => {
            let misses_budget = matches!(*error, Error::OverBudget { budget, reached, .. } if options.goal == Goal::Budget(budget) && reached > budget);
            assert!(misses_budget, "a valid graph is refused: {error}");
        }
    }
}

/// Any calls of the API end in a right plan or a typed error.
pub fn any_calls(bytes: &[u8]) {
    let mut bytes = Unstructured::new(bytes);
    let (device, options) = calls::setup(&mut bytes);
    let mut graph = Graph::new();
    calls::declare(&mut graph, &mut bytes);
    if let Ok(plan) = compile(&mut Compiler::new(device), &graph, &options) {
        show(&graph, &plan);
    }
}

/// Any file is refused with a message, or is a scene that compiles like any graph and survives being saved.
pub fn scene_file(bytes: &[u8]) {
    let scene = match Scene::parse(bytes) {
        Ok(scene) => scene,
        Err(error) => return assert!(!error.to_string().is_empty()),
    };
    let device = scene.device(Device::desktop());
    let Ok(plan) = compile(&mut Compiler::new(device.clone()), scene.graph(), &Options::default()) else { return };
    show(scene.graph(), &plan);
    let mut saved = Vec::new();
    scene::write(scene.graph(), &device, &mut saved).expect("a scene that compiles can be saved");
    let again = Scene::parse(&saved).expect("a saved scene can be read");
    let replanned = compile(&mut Compiler::new(again.device(Device::desktop())), again.graph(), &Options::default());
    assert!(replanned == Ok(plan), "the saved scene has another plan");
}

/// A compiler, graph and plan that are reused, also after errors, give what new ones give. A plan that keeps
/// another's placements is right.
pub fn reused_compiler(bytes: &[u8]) {
    const MOST_FRAMES: usize = 6;
    let mut bytes = Unstructured::new(bytes);
    let oracle = Oracle::new(&mut bytes);
    let mut compiler = Oracle::compiler(oracle, Device::desktop());
    let (mut graph, mut plan, mut replanned) = (Graph::new(), Plan::default(), Plan::default());
    for _ in 0..MOST_FRAMES {
        graph.clear();
        let (device, options) = if bytes.ratio(3, 4).unwrap_or(true) {
            let case = Generator { passes: 16, ..Generator::default() }.generate(&mut bytes);
            Scene::new(case.graph).expect("a valid graph is a scene").declare_into(&mut graph);
            (case.device, case.options)
        } else {
            calls::declare(&mut graph, &mut bytes);
            calls::setup(&mut bytes)
        };
        let fresh = compile(&mut Oracle::compiler(oracle, device.clone()), &graph, &options);
        compiler.set_device(device);
        match compiler.compile_into(&graph, &options.with(|options| options.check = false), &mut plan) {
            Ok(()) => {
                assert!(fresh.is_ok_and(|fresh| is_same(&graph, fresh, &plan)), "a reused compiler plans otherwise")
            }
            Err(error) => assert_eq!((fresh.err(), plan.steps.len()), (Some(error.into()), 0)),
        }
        // Toggling culling is a small edit. The frame before is a large one, perhaps on another device.
        let edited = options.with(|options| (options.cull, options.check) = (!options.cull, true));
        for earlier in [&plan, &replanned.clone()] {
            if compiler.compile_after(Some(earlier), &graph, &edited, &mut replanned).is_ok() {
                oracle.iter().for_each(|oracle| oracle.assert_met_by(&replanned));
            }
        }
        if bytes.is_empty() {
            break;
        }
    }
}

/// Writes every report. The page holds the explanations and the advice.
fn show(graph: &Graph, plan: &Plan) {
    let report = Report::new(graph, plan);
    assert!(!report.summary().is_empty());
    let written = [
        report.write_html("", sink()),
        report.write_json(sink()),
        report.write_dot(sink()),
        report.write_trace(sink()),
    ];
    assert!(written.iter().all(Result::is_ok), "{written:?}");
}

/// Whether two plans are equal, but for the bindings of culled passes, which mean nothing.
fn is_same(graph: &Graph, mut a: Plan, b: &Plan) -> bool {
    for row in a.culled.iter().flat_map(|&pass| graph.declared().use_ids(pass).rows()) {
        a.bindings[row] = b.bindings[row];
    }
    a == *b
}

/// Compiles, and requires a right plan with true figures, or an error that can be shown.
fn compile(compiler: &mut Compiler, graph: &Graph, options: &Options) -> Result<Plan, Box<Error>> {
    let options = options.with(|options| options.check = false);
    let plan = compiler.compile(graph, &options).inspect_err(|error| assert!(!error.to_string().is_empty()))?;
    let verdict = prove(graph, &plan);
    assert!(verdict.is_ok(), "{verdict}");

    let barriers = plan.waves.iter().flat_map(|wave| [wave.before, wave.after]).filter(|call| !call.is_empty());
    let local_barriers = plan.steps.iter().filter(|step| step.local_barrier);
    assert_eq!(plan.stats.barrier_calls as usize, barriers.count() + local_barriers.count());
    assert_eq!(plan.stats.heap_bytes, plan.heaps.iter().map(|heap| heap.bytes).sum::<u64>());
    assert!(plan.stats.peak_live_bytes <= plan.stats.heap_bytes, "{:?}", plan.stats);
    assert!(plan.stats.predicted_us.is_finite() && plan.stats.predicted_us >= 0.0, "{:?}", plan.stats);
    Ok(plan)
}
