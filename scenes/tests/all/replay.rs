//! Replay on the machine's Vulkan device: plans give reference mode's checksum, and wrong ones do not.

use crate::command::{assert_says, failure, json, output};
use framewright::random::Generator;
use framewright::scene::Scene;
use framewright::{AccessSet, Graph, Memory, Options, Ownership, PassId, Plan, prelude::*};
use framewright_scenes::catalog;
use framewright_scenes::replay::{Checksum, Replayer, compare};
use framewright_vulkano::{Gpu, Renderer, Settings};

/// A 1080p image becomes 60 by 33.
const HALVINGS: u32 = 5;

fn case(name: &str) -> Scene {
    catalog::open(format!("{}/cases/{name}.json", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Runs each scene for some frames with its plans, with poison and under validation.
fn assert_agree(halvings: u32, frames: u32, scenes: impl IntoIterator<Item = (String, Scene, Vec<Options>)>) {
    let gpu = Gpu::validated().unwrap();
    let renderer = Renderer::new(gpu.queues(), Settings { poison: true, ..Settings::default() }).unwrap();
    let mut replayer = Replayer::new(&renderer).shrunk(halvings);
    for (name, scene, plans) in scenes {
        let compared = compare(&mut replayer, &scene, &plans, frames);
        assert_eq!(gpu.take_messages(), [""; 0], "{name}");
        compared.unwrap_or_else(|error| panic!("{name}: {error}"));
    }
}

fn default_and_shuffled() -> Vec<Options> {
    vec![Options::default(), Options::default().with(|options| options.shuffle = Some(1))]
}

#[test]
fn the_cases_give_the_reference_checksum() {
    const INVALID: [&str; 3] = ["cycle", "overlap-in-pass", "unwritten"];
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/cases")).unwrap();
    let names = files.map(|file| file.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned());
    let valid = names.filter(|name| !INVALID.contains(&&**name));
    assert_agree(HALVINGS, 3, valid.map(|name| (name.clone(), case(&name), default_and_shuffled())));
}

#[test]
fn real_frames_give_the_reference_checksum() {
    let frame = |name: &str| (name.into(), catalog::open(name).unwrap(), vec![Options::default()]);
    assert_agree(HALVINGS, 2, ["bevy", "granite", "kajiya"].map(frame));
}

#[test]
fn random_graphs_give_the_reference_checksum() {
    let device = Gpu::headless().unwrap().renderer().unwrap().description();
    let generator = Generator { device: Some(device), ..Generator::runnable() };
    let graph = |seed| {
        let case = generator.seeded(seed);
        (format!("seed {seed}"), Scene::new(case.graph).unwrap(), vec![Options::default(), case.options])
    };
    // The last three read depth as a merged input, read an input in several layers, and resolve one aspect of two.
    assert_agree(0, 2, (0..12).chain([58, 74, 90]).map(graph));
}

#[test]
fn rare_uses_give_the_reference_checksum() {
    let scene = Scene::parse(include_bytes!("../rare-uses.json")).unwrap();
    assert_agree(0, 2, [("rare uses".into(), scene, default_and_shuffled())]);
}

#[test]
fn a_pass_with_hundreds_of_uses_is_split_or_refused() {
    assert_agree(HALVINGS, 1, [("fan-out".into(), catalog::open("fan-out:200").unwrap(), vec![Options::default()])]);

    let mut graph = Graph::new();
    let table = graph.import("table", BufferDesc(256), Import::new(Access::Uniform));
    (0..257).fold(graph.raster("greedy").side_effect(), |pass, _| pass.uniform(table));
    let renderer = Gpu::headless().unwrap().renderer().unwrap();
    let error = Replayer::new(&renderer).load(&Scene::new(graph).unwrap()).err().unwrap();
    assert_says(&error.to_string(), &["pass `greedy` has more than 256 uses"]);
}

#[test]
fn the_replayed_graph_cites_the_scene_file() {
    let renderer = Gpu::headless().unwrap().renderer().unwrap();
    let replay = Replayer::new(&renderer).shrunk(HALVINGS).load(&case("dead-version")).unwrap();
    assert_eq!(replay.graph().declared().named_pass(PassId(0)).to_string(), "`A` (line 10)");
}

#[test]
fn a_history_that_is_kept_before_it_is_written_gives_the_reference_checksum() {
    let mut graph = Graph::new();
    let desc = ImageDesc::new(Format::R8G8B8A8_UNORM, [16, 16]);
    let history = graph.resource("history", desc, Ownership::History, AccessSet::EMPTY);
    let screen = graph.import("screen", desc, Import::new(State::Undefined));
    graph.raster("draw").color(history, Load::Keep);
    graph.raster("show").input(history).color(screen, Load::Discard);
    assert_agree(0, 3, [("history".into(), Scene::new(graph).unwrap(), vec![Options::default()])]);
}

/// The checksum of one frame of `scene`, with its default plan changed by `change`.
fn checksum_with(scene: &Scene, change: impl FnOnce(&mut Plan)) -> Checksum {
    let renderer = Gpu::headless().unwrap().renderer().unwrap();
    let replay = Replayer::new(&renderer).shrunk(HALVINGS).load(scene).unwrap();
    let mut frame = replay.frame(0).compile().unwrap();
    let mut plan = frame.plan().clone();
    change(&mut plan);
    // SAFETY: the plan still binds only memory of its own heaps, so its mistakes can only spoil texels.
    unsafe { frame.replace_plan(plan) };
    frame.submit().unwrap();
    replay.checksum().unwrap()
}

#[test]
fn the_checksum_changes_when_two_live_resources_overlap() {
    let scene = case("interleaved-chains");
    let overlapped = checksum_with(&scene, |plan| {
        for instance in &mut plan.instances {
            if let Memory::Placed { offset, .. } = &mut instance.memory {
                *offset = 0;
            }
        }
    });
    assert_eq!(checksum_with(&scene, |_| ()), checksum_with(&scene, |_| ()));
    assert_ne!(overlapped, checksum_with(&scene, |_| ()));
}

#[test]
fn run_reports_its_checksum_times_and_stand_ins() {
    let report = json(&["run", "cases/history.json", "--json", "--frames", "3", "--shrink", "5"]);
    assert_eq!(report["validation_errors"], 0);
    assert!(report["gpu_us"].as_f64().unwrap() > 0.0 && report["cpu_us"].as_f64().unwrap() > 0.0);
    assert!(report["passes"][0]["gpu_us"].is_number() && report["queue_idle_us"]["graphics"].is_number());

    let checksum = report["checksum"].as_str().unwrap();
    let reference = |frames| output(&["run", "cases/history.json", "--reference", "--frames", frames, "--shrink", "5"]);
    assert!(reference("3").contains(checksum) && !reference("2").contains(checksum));
    assert_says(&output(&["run", "tests/rare-uses.json"]), &["a storage buffer for an acceleration structure: tlas"]);
    assert_says(&failure(1, &["run", "cases/unwritten.json"]), &["nothing has written"]);
}
