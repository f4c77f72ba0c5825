//! The quality of plans is pinned, so that speed cannot be bought with it, and so is the absence of allocation.

use framewright::scene::Handles;
use framewright::{Compiler, Device, Effort, Goal, Graph, MemoryOracle, Options, Physical, Plan, Requirements, Stats};
use framewright_scenes::catalog;
use framewright_scenes::generated::{Shape, views};

fn stats(scene: &str, change: impl FnOnce(&mut Options)) -> Stats {
    let (scene, options) = (catalog::open(scene).unwrap(), Options::default().with(change));
    Compiler::new(Device::desktop()).compile(scene.graph(), &options).unwrap().stats
}

fn mebibytes(bytes: u64) -> f64 {
    bytes as f64 / f64::from(1 << 20)
}

#[test]
fn default_plans_get_no_worse() {
    // Heap in MiB, barrier calls, and predicted microseconds.
    let pins = [
        ("kajiya", 126.9, 55, 8642.0),
        ("bevy", 211.3, 37, 7585.0),
        ("granite", 101.8, 23, 1734.0),
        ("chain:1000", 31.7, 1000, 86_204.0),
        ("compute:1000", 444.4, 80, 23_608.0),
        ("layered:10000", 370.5, 777, 297_300.0),
        ("wide:1000", 2809.0, 6, 13_280.0),
    ];
    for (scene, heap, calls, predicted_us) in pins {
        let stats = stats(scene, |_| {});
        let holds =
            mebibytes(stats.heap_bytes) <= heap && stats.barrier_calls <= calls && stats.predicted_us <= predicted_us;
        assert!(holds, "{scene}: {stats:?}");
    }
}

#[test]
fn thorough_effort_and_the_memory_goal_lower_the_heap() {
    let pins = [
        ("granite", Effort::Thorough, Goal::Balanced, 91.7, 23),
        ("granite", Effort::Thorough, Goal::Memory, 88.85, 26),
        ("kajiya", Effort::Thorough, Goal::Memory, 126.9, 56),
        ("wide:10000", Effort::Fast, Goal::Memory, 110.1, 1400),
    ];
    for (scene, effort, goal, heap, calls) in pins {
        let stats =
            stats(scene, |options| (options.effort, options.goal, options.async_queues) = (effort, goal, false));
        assert!(mebibytes(stats.heap_bytes) <= heap && stats.barrier_calls <= calls, "{scene}: {stats:?}");
    }
}

#[test]
fn large_heaps_stay_near_their_lower_bound() {
    for shape in Shape::ALL {
        let stats = stats(&format!("{}:10000", shape.name()), |options| options.check = false);
        assert!(stats.heap_bytes as f64 <= stats.peak_live_bytes as f64 * 1.12, "{}: {stats:?}", shape.name());
    }
}

#[test]
fn views_of_other_frames_stay_near_their_lower_bound() {
    let options = Options::default().with(|options| options.check = false);
    for frame in ["bevy", "granite"] {
        let scene = views(&catalog::open(frame).unwrap(), 10_000, 1).unwrap();
        let stats = Compiler::new(Device::desktop()).compile(scene.graph(), &options).unwrap().stats;
        assert!(stats.heap_bytes as f64 <= stats.peak_live_bytes as f64 * 1.12, "{frame}: {stats:?}");
    }
}

/// Sizes that are no multiple of their alignments, as a real device has.
struct MixedAlignments;

impl MemoryOracle for MixedAlignments {
    fn requirements(&mut self, resource: &Physical) -> Result<Requirements, String> {
        let size = resource.desc.bytes();
        Ok(Requirements { size, alignment: if size > 1 << 20 { 1 << 16 } else { 256 }, ..Requirements::default() })
    }
}

#[test]
fn pools_of_every_size_pack_rightly_with_mixed_alignments_and_small_heaps() {
    for name in ["kajiya", "compute:100", "compute:1000", "views:1000"] {
        for (max_heap_bytes, most_over_peak) in [(1 << 40, 1.12), (72 << 20, 1.25)] {
            let (scene, mut device) = (catalog::open(name).unwrap(), Device::desktop());
            device.max_heap_bytes = max_heap_bytes;
            let options = Options::default().with(|options| options.check = true);
            let stats = Compiler::with_oracle(device, MixedAlignments).compile(scene.graph(), &options).unwrap().stats;
            assert!(stats.heap_bytes as f64 <= stats.peak_live_bytes as f64 * most_over_peak, "{name}: {stats:?}");
        }
    }
}

#[test]
fn a_warm_compile_allocates_nothing() {
    let generated = Shape::ALL.map(|shape| format!("{}:1000", shape.name()));
    for name in generated.iter().map(String::as_str).chain(["kajiya", "bevy", "granite"]) {
        let (scene, options) = (catalog::open(name).unwrap(), Options::default().with(|options| options.check = false));
        let (mut graph, mut handles, mut plan) = (Graph::new(), Handles::default(), Plan::default());
        let mut compiler = Compiler::new(Device::desktop());
        let mut frame = || {
            graph.clear();
            scene.declare(&mut graph, &mut handles);
            compiler.compile_into(&graph, &options, &mut plan).unwrap();
        };
        assert!(allocation_counter::measure(&mut frame).count_total > 0, "the counter sees a cold compile");
        assert_eq!(allocation_counter::measure(&mut frame).count_total, 0, "{name}");
    }
}
