//! Scheduling: puts nodes in waves on queues, as fast as the memory goal allows.
//!
//! First come levels for one queue, which settle memory. Then other queues are tried on top of those.

mod anneal;
mod bounded;
mod dag;
mod draft;
mod levels;
mod polish;
mod profile;
mod queues;
mod slack;

pub(crate) use dag::{Dag, Node};
pub(crate) use draft::Draft;
pub(crate) use levels::{memory_cap, merged_or_not};
pub(crate) use profile::{Life, live_bytes};

use super::dice::Dice;
use super::tables::Work;
use crate::{Device, Effort, Options, PassDecl, Queue, Wave};
use bumpalo::Bump;
use draft::{Choice, Pace};
use levels::Levels;
use std::cell::LazyCell;

/// Another queue must be predicted to save this much of the frame, since the model is not exact.
const MEASURED_GAIN: f32 = 0.01;
/// The same where costs are estimated from bytes, which is far less exact.
const ESTIMATED_GAIN: f32 = 0.1;
/// Frames of up to this many nodes are polished, with fast and with thorough effort.
const POLISHED: [usize; 2] = [12, 24];

/// What to schedule for.
pub(crate) struct Brief<'a> {
    pub device: &'a Device,
    pub options: &'a Options,
    /// The most estimated bytes that may be alive at once.
    pub cap: u64,
    /// The part of all work whose cost is given, and not estimated.
    pub hinted: f32,
}

impl Brief<'_> {
    fn keeps_order(&self) -> bool {
        self.options.keep_order || self.options.full_barriers
    }
}

pub(crate) fn hinted_part(passes: &[PassDecl], work: &[Work]) -> f32 {
    if passes.iter().all(|pass| pass.cost_us.is_none()) {
        return 0.0;
    }
    let hinted_us: f32 = passes.iter().filter_map(|pass| pass.cost_us).sum();
    hinted_us / work.iter().map(|work| work.cost_us).sum::<f32>().max(f32::MIN_POSITIVE)
}

/// A way to run the levels, and what it must achieve to be kept.
pub(crate) struct Candidate<'b> {
    pub choice: Choice<'b>,
    /// The predicted time that it must beat, if it was chosen for its speed.
    pub within_us: Option<f32>,
    /// The estimated bytes that it must keep to.
    pub cap: Option<u64>,
}

/// Schedules to try, the best first. The last has no condition. `waves` is room to work in.
pub(crate) fn choose_queues<'b>(
    brief: &Brief,
    dag: &Dag,
    levels: &Levels<'b>,
    waves: &mut Vec<Wave>,
    scratch: &'b Bump,
) -> [Option<Candidate<'b>>; 4] {
    let Brief { device, options, hinted, .. } = *brief;
    let (cap, levels) = (brief.cap.max(levels.peak), levels.of_node);
    let may_spread = options.async_queues && device.families[1..] != [None; 2];
    if let Some(seed) = options.shuffle {
        let mut dice = Dice(!seed);
        let queues =
            scratch.alloc_slice_fill_iter(dag.nodes[..if may_spread { levels.len() } else { 0 }].iter().map(|node| {
                node.pinned.unwrap_or_else(|| device.stand_in(Queue::ALL[dice.below(node.lowest.index() + 1)]))
            }));
        return [
            None,
            None,
            None,
            Some(Candidate { choice: Choice { levels, queues, pace: Pace::Free }, within_us: None, cap: None }),
        ];
    }

    let tails = LazyCell::new(|| queues::tails(dag, device, scratch));
    let least_us = || tails.iter().copied().fold(queues::least_busy_time(dag), f32::max);
    let spread = |free| {
        let rules = queues::Rules { free, keep_order: brief.keeps_order() };
        let (levels, queues) = queues::spread(dag, device, levels, &tails, rules, scratch);
        Choice { levels, queues, pace: Pace::Free }
    };
    let polishes = hinted > 0.5
        && !brief.keeps_order()
        && levels.len() <= POLISHED[usize::from(options.effort == Effort::Thorough)];
    let polish = |start, free, waves: &mut Vec<Wave>| match polishes {
        true => polish::Search { dag, device, cap, free, least_us: least_us() }.improve(start, waves, scratch),
        false => start,
    };

    let has_pins = may_spread && dag.nodes.iter().any(|node| node.pinned.is_some_and(|queue| queue != Queue::Graphics));
    let plain = polish(if has_pins { spread(false) } else { Choice::one_queue(levels) }, false, waves);
    let in_step = has_pins.then(|| {
        let queues = scratch.alloc_slice_fill_iter(dag.nodes.iter().map(|node| node.pinned.unwrap_or_default()));
        Candidate { choice: Choice { levels, queues, pace: Pace::Lockstep }, within_us: None, cap: None }
    });
    let may_gain =
        may_spread && !brief.keeps_order() && dag.nodes.iter().any(|node| !node.burden.alone && node.pinned.is_none());
    // The plain plan may turn out to need no opening barrier.
    let within = |plain_us: f32| {
        plain_us * (1.0 - ESTIMATED_GAIN - (MEASURED_GAIN - ESTIMATED_GAIN) * hinted) - device.barrier_us
    };
    // With estimates, list scheduling seldom reaches half of what the bounds leave open.
    let has_hope = |plain_us: f32| {
        let hope_us = within(plain_us) * (1.0 - 1.5 * ESTIMATED_GAIN * (1.0 - hinted));
        queues::least_busy_time(dag) < hope_us && least_us() < hope_us
    };
    let mut faster = [None, None];
    if may_gain && (has_pins || has_hope(queues::most_time(dag, device, plain.levels, scratch))) {
        let plain_us = plain.predict(dag, device, waves, scratch);
        let choice = has_hope(plain_us).then(|| polish(spread(true), true, waves)).filter(Choice::has_several_queues);
        faster = [Pace::Free, Pace::Trailing].map(|pace| {
            let choice = Some(Choice { pace, ..choice? })
                .filter(|choice| choice.predict(dag, device, waves, scratch) < within(plain_us))?;
            Some(Candidate { choice, within_us: Some(within(plain_us)), cap: Some(cap) })
        });
    }
    let [free, trailing] = faster;
    [free, trailing, Some(Candidate { choice: plain, within_us: None, cap: has_pins.then_some(cap) }), in_step]
}
