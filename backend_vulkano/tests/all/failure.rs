//! Failures come back to the caller, and leave tracked state as what was really submitted.

use crate::support::*;
use framewright_vulkano::{BoxError, Error, Fault};

struct Digits {
    renderer: Renderer,
    pipeline: Pipeline,
    digits: Persistent,
}

impl Digits {
    fn new(gpu: &Validated) -> Self {
        let renderer = gpu.renderer();
        Self { digits: renderer.persistent("digits", AccessSet::EMPTY), renderer, pipeline: append_digit() }
    }

    /// Appends a digit, in a frame whose last pass calls `last`. Returns all digits so far.
    fn append(&self, digit: u32, last: impl Fn() -> Result<(), BoxError> + Send) -> Result<u32, Error> {
        let mut frame = self.renderer.begin_frame();
        let buffer = frame.persistent(&self.digits, BufferDesc(4));
        append(&mut frame, &self.pipeline, buffer, digit);
        let result = frame.readback(buffer);
        let image = frame.image("image", rgba8([digit, 1]));
        frame.raster("last").color(image, Load::Clear).side_effect().try_run(move |_| last());
        frame.submit().inspect_err(|_| assert!(result.wait().is_err()))?;
        Ok(words(&result)[0])
    }
}

#[test]
fn a_callback_that_fails_or_panics_loses_only_its_frame() {
    let gpu = Validated::new();
    let digits = Digits::new(&gpu);
    assert_says(digits.append(9, || Err("no mesh".into())), &["`last`", "no mesh"]);
    assert_eq!(digits.append(1, || Ok(())).unwrap(), 1);
    assert_says(digits.append(9, || panic!("on purpose")), &["`last`", "panicked: on purpose"]);
    assert_says(digits.append(9, || Ok(digits.renderer.wait_idle()?)), &["`last`", "a callback cannot"]);
    assert_eq!(digits.append(2, || Ok(())).unwrap(), 12);
}

#[test]
fn running_out_of_memory_at_any_object_loses_only_that_frame() {
    let gpu = Validated::new();
    for after in 0.. {
        let digits = Digits::new(&gpu);
        digits.renderer.inject(Some(Fault::Allocation { after }));
        match digits.append(1, || Ok(())) {
            Err(Error::OutOfMemory) => assert_eq!(digits.append(2, || Ok(())).unwrap(), 2),
            result => return assert!(result.unwrap() == 1 && after > 8),
        }
    }
}

#[test]
fn a_failed_submission_changes_nothing() {
    let gpu = Validated::new();
    let digits = Digits::new(&gpu);
    for (digit, expected) in [(1, 1), (2, 12)] {
        digits.renderer.inject(Some(Fault::Submission { after: 0 }));
        assert!(matches!(digits.append(9, || Ok(())), Err(Error::OutOfMemory)));
        assert_eq!(digits.append(digit, || Ok(())).unwrap(), expected);
    }
}

/// With one queue a frame is one submission, and the fault falls on the next frame.
#[test]
fn a_frame_submitted_in_part_leaves_the_next_one_valid() {
    let gpu = Validated::new();
    for after in 1..4 {
        let renderer = gpu.renderer();
        let kept = renderer.persistent("kept", AccessSet::EMPTY);
        let run = || {
            let mut frame = renderer.begin_frame();
            let image = frame.persistent(&kept, rgba8([1, 1]));
            for queue in [Queue::Graphics, Queue::Compute, Queue::Graphics, Queue::Compute] {
                frame.transfer("write").clear(image).on_queue(queue).run(move |pass| pass.clear(image, 1.0));
                frame.compute("read").sample(image).on_queue(queue).side_effect();
            }
            let pixels = frame.readback(image);
            frame.submit().map(|()| texels(&pixels))
        };
        renderer.inject(Some(Fault::Submission { after }));
        let results: Vec<_> = (0..5).filter_map(|_| run().ok()).collect();
        assert_eq!(results, [[[255; 4]]; 4]);
    }
}

#[test]
fn a_lost_device_fails_every_later_frame_and_drops_cleanly() {
    let gpu = Validated::new();
    let digits = Digits::new(&gpu);
    digits.append(1, || Ok(())).unwrap();
    digits.renderer.inject(Some(Fault::DeviceLost));
    for _ in 0..2 {
        assert!(matches!(digits.append(2, || Ok(())), Err(Error::DeviceLost)));
    }
    assert!(matches!(digits.renderer.wait_idle(), Err(Error::DeviceLost)));
}

#[test]
fn a_handle_of_an_earlier_frame_is_stale() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let mut frame = renderer.begin_frame();
    let old = frame.buffer("buffer", 4);
    frame.submit().unwrap();
    let mut frame = renderer.begin_frame();
    frame.buffer("buffer", 4);
    frame.clear(old, 0);
    assert_says(frame.submit(), &["stale handle", file!()]);
}
