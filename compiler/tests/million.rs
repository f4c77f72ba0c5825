//! A chain of a million passes. It has a process of its own, so that the peak of memory is its own.

use framewright::prelude::*;
use framewright::{Compiler, Device, Graph, Options};

const PASSES: usize = 1_000_000;

fn compile_chain() {
    let (mut graph, desc) = (Graph::new(), ImageDesc::new(Format::R16G16B16A16_SFLOAT, [1920, 1080]));
    let mut last = graph.import("first", desc, Import::new(Access::Sampled));
    for pass in 0..PASSES {
        let next = match pass + 1 < PASSES {
            true => graph.image(format_args!("r{pass}"), desc),
            false => graph.import("last", desc, Import::new(State::Undefined)),
        };
        graph.raster(format_args!("p{pass}")).sample(last).color(next, Load::Discard);
        last = next;
    }
    let options = Options::default().with(|options| options.check = false);
    let plan = Compiler::new(Device::desktop()).compile(&graph, &options).unwrap();
    assert_eq!((plan.waves.len(), plan.stats.heap_bytes), (PASSES, 2 * 1920 * 1080 * 8));
}

#[test]
fn compiles_on_a_small_stack_in_under_a_gibibyte() {
    std::thread::Builder::new().stack_size(2 << 20).spawn(compile_chain).unwrap().join().unwrap();
    if cfg!(target_os = "linux") {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        let kibibytes: u64 = peak.trim().trim_end_matches("kB").trim().parse().unwrap();
        assert!(kibibytes < 1 << 20, "the peak was {kibibytes} KiB");
    }
}
