//! Frames with random toggles, resizes and failures, shared by the soak command and its short test.

use crate::toy::{Look, Toy};
use framewright_vulkano::prelude::*;
use framewright_vulkano::{Error, Fault, Usage};
use std::hash::Hash;
use std::ops::Range;

/// Runs these frames, the same for the same numbers. Returns how many failed as they were made to.
pub fn churn(renderer: &Renderer, toy: &Toy, times: Range<u32>) -> usize {
    fn dice(what: impl Hash, sides: u32) -> u32 {
        (ahash::RandomState::with_seeds(1, 2, 3, 4).hash_one(what) % u64::from(sides)) as u32
    }
    let fails = |&time: &u32| {
        let look = Look {
            size: [16 + dice(("width", time / 37), 48), 16 + dice(("height", time / 53), 48)],
            scale: 0.5 + dice(("scale", time), 6) as f32 / 10.0,
            glass: dice(("glass", time / 3), 2) == 0,
            blurs: dice(("blurs", time / 7), 4),
            taa: dice(("taa", time / 5), 4) != 0,
        };
        let (mut frame, trouble) = (renderer.begin_frame(), dice(("trouble", time), 40));
        frame.set_options(Options::default().with(|it| it.alias = dice(("alias", time / 11), 4) != 0));
        frame.set_timing(if time % 4 == 0 { Timing::Passes } else { Timing::Off });
        let picture = toy.declare(&mut frame, look, time);
        let (copy, _) = frame.export("copy", ImageDesc::new(Format::R8G8B8A8_UNORM, look.size), AccessSet::EMPTY);
        frame.copy(picture, copy);
        frame.readback(picture);
        frame.compute("trouble").side_effect().try_run(move |_| match trouble {
            0 => Err("on purpose".into()),
            1 => std::panic::resume_unwind(Box::new("on purpose")),
            _ => Ok(()),
        });
        renderer.inject(match trouble {
            2..6 => Some(Fault::Allocation { after: trouble - 2 }),
            6..8 => Some(Fault::Submission { after: trouble - 6 }),
            _ => None,
        });
        match frame.submit() {
            Ok(()) => false,
            Err(Error::Callback { .. } | Error::Panicked { .. } | Error::OutOfMemory) if trouble < 8 => true,
            Err(error) => panic!("frame {time}: {error}"),
        }
    };
    times.filter(fails).count()
}

/// Runs one unchanging frame until all that others needed has been let go. Returns what is left.
pub fn settle(renderer: &Renderer, toy: &Toy) -> Usage {
    renderer.inject(None);
    for time in 0..140 {
        let mut frame = renderer.begin_frame();
        let picture = toy.declare(&mut frame, Look { size: [8, 8], ..Look::default() }, time);
        frame.readback(picture);
        frame.set_timing(Timing::Passes);
        frame.submit().unwrap();
    }
    renderer.usage()
}
