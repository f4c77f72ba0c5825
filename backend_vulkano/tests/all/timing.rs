//! Timestamps, measured costs and calibration. No test depends on how long anything takes.

use crate::support::*;
use crate::toy::{Look, Toy};
use framewright::Plan;

fn run(renderer: &Renderer, toy: &Toy, timing: Timing) -> Plan {
    let mut frame = renderer.begin_frame();
    let picture = toy.declare(&mut frame, Look::default(), 0);
    frame.readback(picture);
    frame.set_timing(timing);
    let mut frame = frame.compile().unwrap();
    frame.submit().unwrap();
    renderer.wait_idle().unwrap();
    frame.plan().clone()
}

#[test]
fn each_pass_is_timed_within_its_frame() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let toy = Toy::new(&renderer);
    run(&renderer, &toy, Timing::Off);
    assert_eq!(renderer.timings(), None);
    run(&renderer, &toy, Timing::Frame);
    assert!(renderer.timings().is_some_and(|it| it.frame == 2 && it.gpu_us > 0.0 && it.passes.is_empty()));
    let plan = run(&renderer, &toy, Timing::Passes);
    let timings = renderer.timings().unwrap();
    assert!(timings.passes.iter().map(|it| it.pass).eq(plan.steps.iter().map(|step| step.pass)));
    assert!(timings.passes.iter().all(|it| it.start_us <= it.end_us && it.end_us <= timings.gpu_us), "{timings:?}");
    assert!(timings.queue_idle_us[0].is_some_and(|idle| idle < timings.gpu_us));
}

#[test]
fn measured_costs_and_shares_reach_the_plan_once() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let toy = Toy::new(&renderer);
    let estimated = run(&renderer, &toy, Timing::Off);
    let serial = run(&renderer, &toy, Timing::Solo);
    assert!(serial.waves.iter().all(|wave| wave.steps.len() <= 1));
    let flicker = renderer.timings().unwrap().passes.into_iter().find(|it| it.pass.0 == 0).unwrap();
    run(&renderer, &toy, Timing::Share);
    let measured = run(&renderer, &toy, Timing::Off);
    let step = |plan: &Plan| *plan.steps.iter().find(|step| step.pass.0 == 0).unwrap();
    assert!((f64::from(step(&measured).cost_us) / (flicker.end_us - flicker.start_us) - 1.0).abs() < 1e-3);
    assert!(step(&measured).share != step(&estimated).share && (0.0..=1.0).contains(&step(&measured).share));
    let compiles = renderer.usage().compiles;
    assert_eq!(run(&renderer, &toy, Timing::Off), measured);
    assert_eq!(renderer.usage().compiles, compiles);
}

#[test]
fn calibration_changes_the_costs_that_plans_use() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let (before, calibrated) = (renderer.description(), renderer.calibrate().unwrap());
    assert!(calibrated.launch_us > 0.0 && calibrated.barrier_us != before.barrier_us);
    assert_eq!(calibrated.handoff_us != before.handoff_us, before.has(Queue::Compute));
    assert_eq!(run(&renderer, &Toy::new(&renderer), Timing::Off).device, calibrated);
}

#[test]
fn costs_are_kept_under_the_names_of_the_frame_that_was_timed() {
    let gpu = Validated::new();
    let (renderer, pipeline) = (gpu.renderer(), append_digit());
    // Both have one structure, and so share their serial plan.
    let cost_us = |digit, timing| {
        let mut frame = renderer.begin_frame();
        let word = frame.buffer("word", 4);
        frame.clear(word, 0);
        append(&mut frame, &pipeline, word, digit);
        frame.readback(word);
        frame.set_timing(timing);
        let mut frame = frame.compile().unwrap();
        frame.submit().unwrap();
        renderer.wait_idle().unwrap();
        frame.graph().declared().passes()[1].cost_us
    };
    cost_us(1, Timing::Solo);
    cost_us(2, Timing::Solo);
    assert!(cost_us(2, Timing::Off).is_some());
}
