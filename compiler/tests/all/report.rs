//! Advice, and reports on any graph. The cases test what explanations say, through the command line.

use framewright::prelude::*;
use framewright::report::{AdviceKind, Report, Stake};
use framewright::{AccessSet, Compiler, Device, Graph, Image, Options, Ownership};

const BYTES: u64 = 1024 * 1024 * 4;

fn desc() -> ImageDesc {
    ImageDesc::new(Format::R8G8B8A8_UNORM, [1024, 1024])
}

/// The advice for a graph that `declare` makes around a transient image.
fn advice(declare: impl Fn(&mut Graph, Image)) -> Vec<(AdviceKind, Stake)> {
    let mut graph = Graph::new();
    let image = graph.image("image", desc());
    declare(&mut graph, image);
    let plan = Compiler::new(Device::desktop()).compile(&graph, &Options::default()).unwrap();
    let report = Report::new(&graph, &plan);
    assert!(report.advice().iter().all(|advice| report.summary().contains(&advice.text)));
    report.advice().iter().map(|advice| (advice.kind, advice.stake)).collect()
}

#[test]
fn keeping_contents_that_were_read_already_gets_advice() {
    for (kind, access) in
        [(framewright::PassKind::Raster, Access::Color), (framewright::PassKind::Compute, Access::StorageWrite)]
    {
        let reuse = |load| {
            advice(move |graph, image| {
                for load in [Load::Discard, load] {
                    graph.pass("write", kind).uses(access, framewright::Part { load, ..image.part() });
                    graph.raster("read").sample(image).side_effect();
                }
            })
        };
        assert_eq!(reuse(Load::Keep), [(AdviceKind::KeepCouldDiscard, Stake::Bytes(BYTES))]);
        assert_eq!(reuse(Load::Discard), []);
    }
}

#[test]
fn an_export_that_is_used_as_a_transient_gets_advice() {
    let export = |is_read| {
        advice(move |graph, _| {
            let image = graph.resource("export", desc(), Ownership::Export, AccessSet::EMPTY);
            graph.raster("write").color(image, Load::Clear);
            if is_read {
                graph.raster("read").sample(image).side_effect();
            }
        })
    };
    assert_eq!(export(true), [(AdviceKind::BlocksAliasing, Stake::Bytes(BYTES))]);
    assert_eq!(export(false), []);
}

#[test]
fn a_pinned_pass_with_nothing_to_overlap_gets_advice() {
    let pinned = |has_company| {
        advice(move |graph, image| {
            let [result, shadow] = ["result", "shadow"].map(|name| graph.image(name, desc()));
            graph.raster("first").color(image, Load::Clear);
            graph.compute("async").sample(image).storage_write(result).on_queue(Queue::Compute).cost_us(500.0);
            graph.raster("beside").sample(image).color(shadow, Load::Clear).cost_us(500.0);
            graph.raster("last").sample(result).sample(if has_company { shadow } else { image }).side_effect();
        })
    };
    assert_eq!(pinned(false), [(AdviceKind::NothingToOverlap, Stake::Micros(16.0))]);
    assert_eq!(pinned(true), []);
}

#[test]
fn bouncing_between_queues_or_layouts_gets_advice() {
    let queues = advice(|graph, image| {
        graph.compute("start").storage_write(image).on_queue(Queue::Graphics);
        for queue in [Queue::Compute, Queue::Graphics].repeat(2) {
            graph.compute("change").storage_read_write(image).on_queue(queue).side_effect();
        }
    });
    assert!(queues.contains(&(AdviceKind::QueueBounce, Stake::Micros(16.0))), "{queues:?}");
    let layouts = advice(|graph, image| {
        graph.raster("start").color(image, Load::Clear);
        for _ in 0..3 {
            graph.compute("change").storage_read_write(image).on_queue(Queue::Graphics);
            graph.raster("look").sample(image).side_effect();
        }
    });
    assert_eq!(layouts, [(AdviceKind::LayoutBounce, Stake::Micros(4.0 * 2.3))]);
}

#[test]
fn an_empty_graph_has_every_report() {
    let graph = Graph::new();
    let plan = Compiler::new(Device::desktop()).compile(&graph, &Options::default()).unwrap();
    let (report, out) = (Report::new(&graph, &plan), &mut Vec::new());
    [
        report.write_json(&mut *out),
        report.write_dot(&mut *out),
        report.write_trace(&mut *out),
        report.write_html("", out),
    ]
    .into_iter()
    .for_each(Result::unwrap);
    assert!(report.summary().starts_with("passes         0 live\n"));
}

#[test]
fn reports_agree_with_the_plans_of_random_graphs() {
    for seed in 0..300 {
        let case = framewright::random::Generator::default().seeded(seed);
        let options = case.options.with(|options| options.check = false);
        let Ok(plan) = Compiler::new(case.device).compile(&case.graph, &options) else { continue };
        let (report, declared) = (Report::new(&case.graph, &plan), case.graph.declared());
        for pass in declared.pass_ids() {
            let text = report.explain_pass(pass).to_string();
            assert_eq!(text.contains("Why it is culled"), plan.culled.contains(&pass), "seed {seed}: {text}");
            assert!(!(options.cull && text.contains("culling is switched off")), "seed {seed}: {text}");
            assert!(!text.contains("stands for many passes"), "seed {seed}: an ordering has no cause: {text}");
        }
        assert!(report.critical_path().all(|pass| report.slack_us(pass) == Some(0.0)), "seed {seed}");
        assert!(report.critical_path_us() <= plan.stats.predicted_us * 1.001, "seed {seed}");
        let out = &mut std::io::sink();
        report.write_json(&mut *out).and(report.write_trace(&mut *out)).and(report.write_html("", out)).unwrap();
    }
}
