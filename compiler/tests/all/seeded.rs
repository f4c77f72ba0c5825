//! The fuzzers' properties on seeded bytes, and what the generator reaches.

use crate::properties;
use framewright::random::{Generator, bytes};
use framewright::*;
use std::collections::BTreeSet;
use std::panic::catch_unwind;

fn holds_for(seeds: u64, input: impl Fn(u64) -> Vec<u8>, property: fn(&[u8])) {
    for seed in 0..seeds {
        let input = input(seed);
        assert!(catch_unwind(|| property(&input)).is_ok(), "seed {seed}");
    }
}

#[test]
fn valid_graphs_compile_to_right_plans() {
    holds_for(2000, |seed| bytes(seed, 100 << (seed % 7)), properties::valid_graph);
}

#[test]
fn any_calls_end_in_a_plan_or_an_error() {
    holds_for(5000, |seed| bytes(seed, 2000), properties::any_calls);
}

#[test]
fn a_reused_compiler_plans_as_a_new_one() {
    holds_for(200, |seed| bytes(seed, 6000), properties::reused_compiler);
}

#[test]
fn damaged_scene_files_are_read_or_refused() {
    let damaged = |seed| {
        let case = Generator { passes: 6, ..Generator::default() }.seeded(seed / 8);
        let mut file = Vec::new();
        scene::write(&case.graph, &case.device, &mut file).unwrap();
        for edit in bytes(seed, 4 * (seed % 4) as usize).chunks(4) {
            let at = usize::from(u16::from_le_bytes([edit[0], edit[1]])) % file.len();
            let end = file.len().min(at + usize::from(edit[3] % 24));
            match edit[2] % 4 {
                0 => file[at] = edit[3],
                1 => file[at..]
                    .iter_mut()
                    .filter(|byte| byte.is_ascii_digit())
                    .take(1)
                    .for_each(|digit| *digit = b'0' + edit[3] % 10),
                2 => _ = file.drain(at..end),
                _ => _ = file.splice(at..at, file[at..end].to_vec()),
            }
        }
        file
    };
    holds_for(2000, damaged, properties::scene_file);
}

/// Each file is a graph that once got a wrong plan or a wrong error, cut down. Its `about` says what must hold.
#[test]
fn faults_that_fuzzing_found_stay_fixed() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/faults")).unwrap();
    let paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    assert!(!paths.is_empty());
    for path in paths {
        let scene = scene::Scene::load(&path).unwrap();
        let mut compiler = Compiler::new(scene.device(Device::desktop()));
        for change in [
            |_: &mut Options| {},
            |options: &mut Options| options.cull = false,
            |options: &mut Options| options.keep_order = true,
            |options: &mut Options| options.async_queues = false,
            |options: &mut Options| options.goal = Goal::Memory,
            |options: &mut Options| options.effort = Effort::Thorough,
            |options: &mut Options| *options = Options::reference(),
        ] {
            let options = Options::default().with(change).with(|options| options.check = false);
            let verdict = compiler.compile(scene.graph(), &options).map(|plan| prove(scene.graph(), &plan));
            let is_right = if scene.about().starts_with("Refused") {
                verdict.is_err()
            } else {
                verdict.as_ref().is_ok_and(Verdict::is_ok)
            };
            assert!(is_right, "{} with {options:?}: {verdict:?}", path.display());
        }
    }
}

fn features_of(graph: &Graph, plan: &Plan) -> Vec<(&'static str, bool)> {
    let declared = graph.declared();
    let uses: Vec<_> = plan.steps.iter().flat_map(|step| declared.uses(step.pass)).collect();
    let has_role = |role| plan.instances.iter().any(|instance| instance.role == role);
    let resolves = |slot| plan.attachments.iter().any(|one| one.resolve.is_some() && one.slot == slot);
    let mut features = vec![
        ("culling", !plan.culled.is_empty()),
        ("aliasing", plan.stats.heap_bytes < plan.stats.unaliased_bytes),
        ("waits", plan.waves.iter().any(|wave| wave.signals)),
        ("ownership transfers", plan.transitions.iter().any(|one| one.transfer.is_some())),
        ("merging", plan.render_passes.iter().any(|one| one.steps.len() > 2)),
        ("local read", plan.steps.iter().any(|step| step.local_barrier)),
        ("clears in a render pass", uses.iter().any(|one| plan.bindings[one.id.index()].clears)),
        ("colour resolves", resolves(Slot::Color(0))),
        ("depth resolves", resolves(Slot::Depth)),
        ("multiview", plan.render_passes.iter().any(|one| one.view_mask != 0)),
        ("memoryless", plan.instances.iter().any(|one| one.memory == Memory::Memoryless)),
        ("pinned reads", uses.iter().any(|one| one.written_by.is_some())),
        ("pinned versions", has_role(Role::PinnedVersion)),
        ("history", uses.iter().any(|one| one.previous)),
        ("unordered uses", uses.iter().filter(|one| one.unordered).count() > 1),
        ("stencil apart", uses.iter().any(|one| one.selection.aspect == Some(Aspects::STENCIL))),
        ("layers", uses.iter().any(|one| one.selection.layers.is_some())),
        ("byte ranges", uses.iter().any(|one| one.selection.bytes.is_some())),
        ("references", uses.iter().any(|one| one.implied)),
    ];
    let accesses = Access::ALL.into_iter().filter(|&access| access != Access::ShadingRate);
    features.extend(accesses.map(|access| (access.name(), uses.iter().any(|one| one.access == access))));
    features
}

#[test]
fn runnable_graphs_reach_every_feature() {
    let (mut all, mut reached) = (BTreeSet::new(), BTreeSet::new());
    for case in (0..500).map(|seed| Generator::runnable().seeded(seed)) {
        let plan = Compiler::new(case.device).compile(&case.graph, &case.options).unwrap();
        for (feature, is_reached) in features_of(&case.graph, &plan) {
            all.insert(feature);
            reached.extend(is_reached.then_some(feature));
        }
    }
    assert_eq!(reached, all);
}
