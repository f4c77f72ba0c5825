//! What the checker says of particular faults, and that it takes large graphs.

use framewright::prelude::*;
use framewright::random::Generator;
use framewright::*;
use std::collections::HashMap;

fn compile(graph: &Graph, device: Device) -> Plan {
    Compiler::new(device).compile(graph, &Options::default().with(|options| options.check = false)).unwrap()
}

fn image() -> ImageDesc {
    ImageDesc::new(Format::R8G8B8A8_UNORM, [64, 64])
}

/// The first finding's rule, and the names of its later pass, earlier pass and resource.
fn first_finding(graph: &Graph, plan: &Plan) -> (Rule, [String; 3]) {
    let Finding { rule, at, after, resource, .. } = check(graph, plan).findings.into_iter().next().expect("a finding");
    let name = |party| match party {
        Some(Party::Pass(pass) | Party::Sync(_, Some(pass))) => pass.name.into(),
        _ => String::new(),
    };
    (rule, [name(at), name(after), resource.map(|resource| resource.name.into()).unwrap_or_default()])
}

#[test]
fn a_finding_names_both_passes_the_resource_and_the_rule() {
    let mut graph = Graph::new();
    let counts = graph.buffer("counts", 256);
    graph.compute("count").storage_write(counts);
    graph.compute("draw").indirect(counts).side_effect();
    let mut plan = compile(&graph, Device::single_queue());
    plan.waves[1].before.global.dst = Scope::new(Stages::COMPUTE_SHADER, Accesses::SHADER_READ);
    assert_eq!(first_finding(&graph, &plan), (Rule::Race, ["draw", "count", "counts"].map(String::from)));
    let text = check(&graph, &plan).to_string();
    assert!(
        ["race", "`draw`", "`count`", "`counts`", "checker.rs", "INDIRECT"].iter().all(|word| text.contains(word)),
        "{text}"
    );
}

#[test]
fn a_race_with_the_frame_before_is_found() {
    let mut graph = Graph::new();
    let target = graph.image("target", image());
    graph.raster("draw").color(target, Load::Clear);
    graph.compute("read").sample(target).side_effect();
    let mut plan = compile(&graph, Device::single_queue());
    let first = plan.waves[0].before.transitions.rows().start;
    plan.transitions[first].src = Scope::NONE;
    assert_eq!(first_finding(&graph, &plan), (Rule::Race, ["draw", "read", "target"].map(String::from)));
    assert!(check(&graph, &plan).findings[0].detail.contains("frame before"));
}

#[test]
fn a_readback_needs_a_barrier_to_the_host() {
    let mut graph = Graph::new();
    let stats = graph.import("stats", BufferDesc(256), Import::new(State::Undefined).to(State::HostRead));
    graph.compute("measure").storage_write(stats);
    let mut plan = compile(&graph, Device::single_queue());
    assert!(check(&graph, &plan).is_ok());
    plan.waves.last_mut().unwrap().after.global.dst = Scope::new(Stages::ALL_COMMANDS, Accesses::MEMORY_READ);
    assert_eq!(first_finding(&graph, &plan), (Rule::Boundary, ["", "measure", "stats"].map(String::from)));
}

#[test]
fn a_buffer_and_an_image_alias_on_one_page() {
    let mut graph = Graph::new();
    let (texels, bytes) = (graph.image("texels", image()), graph.buffer("bytes", 1024));
    graph.compute("both").storage_write(texels).storage_write(bytes).side_effect();
    let mut plan = compile(&graph, Device::single_queue());
    plan.heaps[0].bytes = 1 << 16;
    for (instance, offset) in plan.instances.iter_mut().zip([0, 1 << 15]) {
        instance.memory = Memory::Placed { heap: 0, offset, bytes: 1 << 14 };
    }
    assert!(check(&graph, &plan).is_ok());
    plan.device.buffer_image_granularity = 1 << 16;
    assert_eq!(first_finding(&graph, &plan).0, Rule::Aliasing);
}

#[test]
fn side_effects_keep_their_order() {
    let mut graph = Graph::new();
    graph.compute("first").side_effect();
    graph.compute("second").side_effect();
    let mut plan = compile(&graph, Device::single_queue());
    plan.steps.swap(0, 1);
    assert_eq!(first_finding(&graph, &plan), (Rule::SideEffects, ["first", "second", ""].map(String::from)));
}

#[test]
fn a_long_chain_and_thousands_of_ranges_are_checked() {
    const RANGES: u32 = 2000;
    let mut graph = Graph::new();
    let (layers, bytes) =
        (graph.image("layers", image().layers(RANGES)), graph.buffer("bytes", 256 * u64::from(RANGES)));
    let mut link = graph.buffer("link", 256);
    graph.compute("start").storage_write(link);
    for row in 0..10 * RANGES {
        let next = graph.buffer("link", 256);
        let pass = graph.compute("step").storage_read(link).storage_write(next);
        if row < RANGES {
            pass.storage_write(layers.layer(row)).storage_write(bytes.bytes(256 * u64::from(row), 256));
        }
        link = next;
    }
    for _ in 0..RANGES {
        graph.compute("end").storage_read(link).sample(layers).storage_read(bytes).side_effect();
    }
    let mut plan = compile(&graph, Device::single_queue());
    let middle = plan.waves.len() / 2;
    plan.waves[middle].after = plan.waves[middle].before;
    let verdict = check(&graph, &plan);
    assert!(verdict.is_ok(), "{verdict}");
    assert!(verdict.droppable.contains(&Droppable::BarrierAfter(WaveId(middle as u32))), "{verdict:?}");
}

/// Exposure that is kept in place, and a history that only `taa` frames read.
fn frame(taa: bool, last_use: Access) -> Graph {
    let mut graph = Graph::new();
    let usage = AccessSet::of(&[Access::Sampled, Access::StorageRead, Access::StorageReadWrite, Access::Color]);
    let exposure = graph.resource("exposure", image(), Ownership::Persistent, usage);
    let history = graph.resource("history", image(), Ownership::History, usage);
    let pass = graph.raster("shade").uses(last_use, exposure).color(history, Load::Clear).side_effect();
    if taa {
        pass.sample(history.previous());
    }
    graph
}

/// What a backend does between plans, from what they say alone: it remembers how each resource was left.
#[derive(Default)]
struct Runner(HashMap<(ResourceId, bool), (Layout, bool)>);

impl Runner {
    fn prepare(&mut self, graph: &Graph, plan: &Plan) -> Vec<Preparation> {
        let instance = |boundary: &Boundary| plan.instances[boundary.instance.index()];
        let prepare = |boundary: &Boundary| {
            let Instance { resource, role, .. } = instance(boundary);
            match self.0.get(&(resource, role == Role::Previous)) {
                Some(&(layout, true)) => Preparation::Move(boundary.instance, layout),
                _ => Preparation::Zero(boundary.instance),
            }
        };
        let preparations = plan.boundaries.iter().map(prepare).collect();
        for boundary in &plan.boundaries {
            let Instance { resource, role, .. } = instance(boundary);
            let swaps = graph.declared().resource(resource).ownership == Ownership::History;
            let declared = graph.declared();
            let mut uses = plan.steps.iter().flat_map(|step| declared.uses(step.pass));
            let is_read = uses.any(|one| one.resource == resource && one.previous);
            self.0.insert((resource, swaps && role == Role::Main), (boundary.exit.layout, is_read || !swaps));
        }
        preparations
    }
}

#[test]
fn plans_are_followed_across_a_change() {
    let rules_after = |first: Graph, second: Graph, prepares: bool| {
        let (mut follower, mut runner) = (Follower::default(), Runner::default());
        let [first_plan, second_plan] = [&first, &second].map(|graph| compile(graph, Device::desktop()));
        assert!(follower.follow(&first, &first_plan, &runner.prepare(&first, &first_plan)).is_ok());
        let preparations = if prepares { runner.prepare(&second, &second_plan) } else { Vec::new() };
        let findings = follower.follow(&second, &second_plan, &preparations).findings;
        findings.into_iter().map(|finding| (finding.rule, finding.resource.unwrap().name)).collect::<Vec<_>>()
    };
    let (sampled, stored) = (Access::Sampled, Access::StorageRead);
    assert_eq!(rules_after(frame(true, sampled), frame(true, sampled), false), []);
    assert_eq!(rules_after(frame(true, sampled), frame(true, stored), false), [(Rule::Layout, "exposure".into())]);
    assert!(
        rules_after(frame(false, sampled), frame(true, sampled), false).contains(&(Rule::Version, "history".into()))
    );
    assert_eq!(rules_after(frame(false, sampled), frame(true, stored), true), []);
}

#[test]
fn what_lasts_survives_a_change_of_options() {
    for seed in 0..150 {
        let case = Generator::runnable().seeded(seed);
        let (mut compiler, mut follower, mut runner) =
            (Compiler::new(case.device), Follower::default(), Runner::default());
        for frame in 0..5 {
            let options = Generator { passes: 0, ..Generator::runnable() }.seeded(seed * 5 + frame).options;
            let plan = compiler.compile(&case.graph, &options.with(|options| options.check = false)).unwrap();
            let verdict = follower.follow(&case.graph, &plan, &runner.prepare(&case.graph, &plan));
            assert!(verdict.is_ok(), "frame {frame} of seed {seed}: {verdict}");
        }
    }
}
