//! Scopes, subgraphs, the blackboard, features and typed uses.

use crate::support::*;
use framewright_vulkano::uses::BufferReadWrite;
use framewright_vulkano::vulkano::device::Device;
use framewright_vulkano::{Feature, Features, Result};
use std::sync::Arc;

#[derive(Clone, Copy)]
struct Digits(Buffer);

/// Appends its digit, if the settings allow as much.
struct Digit(u32, &'static str, Pipeline);

impl Feature<u32> for Digit {
    fn name(&self) -> &str {
        "digit"
    }

    fn point(&self) -> &str {
        self.1
    }

    fn is_on(&self, _: &Device, most: &u32) -> bool {
        self.0 <= *most
    }

    fn declare<'a>(&'a self, frame: &mut Frame<'a>, _: &u32) -> Result<()> {
        let Digits(buffer) = frame.get_or(|frame| starting_at(frame, 0));
        append(frame, &self.2, buffer, self.0);
        Ok(())
    }
}

fn starting_at(frame: &mut Frame<'_>, value: u32) -> Digits {
    let buffer = frame.buffer("digits", 4);
    frame.clear(buffer, value);
    Digits(buffer)
}

#[test]
fn features_plug_into_each_subgraph_and_defaults_stand_in() {
    let gpu = Validated::new();
    let (renderer, mut features) = (gpu.renderer(), Features::new(&["early", "late"]));
    for (digit, point) in [(1, "late"), (2, "early"), (3, "late")] {
        features.add(Digit(digit, point, append_digit())).unwrap();
    }
    assert_says(features.add(Digit(4, "laet", append_digit())), &["`laet`", "\"late\""]);

    let mut frame = renderer.begin_frame();
    let results = [3, 1, 0].map(|most| {
        frame.subgraph(format_args!("camera {most}"), |frame| {
            frame.extension_point("early", &features, &most).unwrap();
            frame.extension_point("late", &features, &most).unwrap();
            let Digits(buffer) = frame.get_or(|frame| starting_at(frame, 7));
            frame.readback(buffer)
        })
    });
    assert!(frame.get::<Digits>().is_none());
    assert_eq!(frame.graph().declared().pass_name(framewright::PassId(0)), "camera 3/digit/clear digits");
    frame.submit().unwrap();
    assert_eq!(results.each_ref().map(|result| words(result)[0]), [213, 1, 7]);
}

framewright_vulkano::uses! {
    struct Counters => ResolvedCounters {
        pair: [BufferReadWrite; 2],
        absent: Option<BufferReadWrite>,
    }
}

#[test]
fn a_struct_of_uses_declares_a_pass_and_arrives_resolved() {
    let gpu = Validated::new();
    let (renderer, pipeline) = (gpu.renderer(), &append_digit());
    let mut frame = renderer.begin_frame();
    let buffers = [1, 2].map(|value| starting_at(&mut frame, value).0);
    frame.compute("count").run_with(Counters { pair: buffers.map(Into::into), absent: None }, move |pass, uses| {
        assert!(uses.absent.is_none());
        for counter in uses.pair {
            pass.pipeline(pipeline).bind([counter]).push(&(counter.len as u32)).dispatch([1; 3]);
        }
    });
    let results = buffers.map(|buffer| frame.readback(buffer));
    frame.submit().unwrap();
    assert_eq!(results.each_ref().map(words), [[14], [24]]);
}

#[test]
fn parameters_are_dropped_whether_their_pass_runs_is_culled_or_is_abandoned() {
    let gpu = Validated::new();
    let (renderer, parameter) = (gpu.renderer(), Arc::new(()));
    for submits in [true, false] {
        let mut frame = renderer.begin_frame();
        let (live, dead) = (parameter.clone(), parameter.clone());
        frame.put(parameter.clone());
        frame.compute("live").side_effect().run(move |_| assert_eq!(Arc::strong_count(&live), 4));
        frame.compute("dead").run(move |_| panic!("{dead:?} is culled"));
        if submits {
            frame.submit().unwrap()
        } else {
            drop(frame)
        }
        assert_eq!(Arc::strong_count(&parameter), 1);
    }
}
