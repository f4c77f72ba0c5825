//! The cost model: when each wave and each pass runs. The scheduler, the prediction and the viewer all use it.
//!
//! A wave's compute and transfer passes overlap, and its render passes follow one by one. Queues overlap too. Whatever
//! overlaps slows down by the sum of its shares, where that is above 1. O(passes log passes).

use super::lists::{List, filled};
use crate::{Device, Plan, Queue, Wave};
use bumpalo::Bump;
use std::hint::select_unpredictable;

/// What a pass or a merged group asks of the device.
#[derive(Clone, Copy)]
pub(crate) struct Burden {
    pub cost_us: f32,
    pub share: f32,
    /// Whether it overlaps nothing on its own queue.
    pub alone: bool,
}

impl Burden {
    /// That of passes which follow each other in one render pass, unless they cost nothing.
    pub fn in_sequence(passes: impl Iterator<Item = Self>) -> Option<Self> {
        let sums = |(cost_us, busy_us), pass: Self| (cost_us + pass.cost_us, busy_us + pass.cost_us * pass.share);
        let (cost_us, busy_us) = passes.fold((0.0, 0.0), sums);
        (cost_us > 0.0).then(|| Self { cost_us, share: busy_us / cost_us, alone: true })
    }
}

/// Work that ends with one step, during which the queue's total share stays the same.
#[derive(Clone, Copy)]
struct Stretch {
    work_us: f32,
    share: f32,
    step: u32,
    alone: bool,
}

/// Which waves are charged for barriers.
#[derive(Clone, Copy)]
pub(crate) enum Barriers {
    /// Those that have them.
    Derived,
    /// Every wave, once.
    Assumed,
}

pub(crate) struct Model<'a, F> {
    pub device: &'a Device,
    pub barriers: Barriers,
    /// The burden of each row that the waves' `steps` span.
    pub burden: F,
}

struct Lane<'b> {
    /// The wave that runs, or else the first row that may be this queue's next.
    wave: usize,
    running: bool,
    /// The running wave's stretches, the last first.
    stretches: List<'b, Stretch>,
    /// What is left of the current stretch.
    left_us: f64,
    /// When the current stretch began, or when the queue became free.
    since_us: f64,
}

impl<F: Fn(usize) -> Burden> Model<'_, F> {
    /// Sets each wave's times, and gives the frame's.
    pub fn run(&self, waves: &mut [Wave], scratch: &Bump) -> f32 {
        match waves.iter().all(|wave| wave.queue == Queue::Graphics) {
            true => self.run_one_queue(waves, scratch) as f32,
            false => self.run_queues(waves, |_, _, _| {}, scratch) as f32,
        }
    }

    #[inline]
    fn barriers_us(&self, wave: &Wave) -> [f64; 2] {
        let calls = match self.barriers {
            Barriers::Derived => [!wave.before.is_empty(), !wave.after.is_empty()],
            Barriers::Assumed => [true, false],
        };
        calls.map(|called| if called { self.device.barrier_us.into() } else { 0.0 })
    }

    /// A wave's stretches, the last first.
    #[inline]
    fn stretch(&self, wave: &Wave, stretches: &mut List<Stretch>) {
        stretches.clear();
        let mut serial = 0;
        for step in wave.steps.rows().rev() {
            let Burden { cost_us: work_us, share, alone } = (self.burden)(step);
            stretches.push(Stretch { work_us, share, step: step as u32, alone });
            if alone {
                let last = stretches.len() - 1;
                stretches.swap(serial, last);
                serial += 1;
            }
        }
        // Overlapping passes advance at one rate, so they end in order of cost.
        let together = &mut stretches[serial..];
        together.sort_unstable_by_key(|stretch| {
            !(u64::from(stretch.work_us.abs().to_bits()) << 32 | u64::from(stretch.step))
        });
        for at in 1..together.len() {
            together[at].share += together[at - 1].share;
            together[at - 1].work_us -= together[at].work_us;
        }
    }

    fn run_one_queue(&self, waves: &mut [Wave], scratch: &Bump) -> f64 {
        let (mut now, mut stretches) = (0.0, List::new_in(scratch));
        for wave in waves {
            let [before, after] = self.barriers_us(wave);
            let start = now + before;
            let (mut busy_us, mut longest, mut longest_full) = (0f32, 0, 0);
            for Burden { cost_us, share, alone } in wave.steps.rows().map(&self.burden) {
                busy_us += cost_us * select_unpredictable(alone, 1.0, share);
                let cost = select_unpredictable(alone, 0, cost_us.to_bits());
                (longest, longest_full) =
                    (longest.max(cost), longest_full.max(select_unpredictable(share >= 1.0, cost, 0)));
            }
            // If the longest of the overlapping passes fills the device, the device is never idle.
            if longest_full != longest {
                self.stretch(wave, &mut stretches);
                busy_us = stretches.iter().map(|stretch| stretch.work_us * stretch.share.max(1.0)).sum();
            }
            now = start + f64::from(busy_us) + after;
            (wave.start_us, wave.end_us) = (start as f32, now as f32);
        }
        now
    }

    /// `ran` hears each step's start and end.
    fn run_queues(&self, waves: &mut [Wave], mut ran: impl FnMut(usize, f64, f64), scratch: &Bump) -> f64 {
        let handoff = f64::from(self.device.handoff_us);
        // The frame before ends on graphics, so the other queues start a hand-off later.
        let mut lanes = [0.0, handoff, handoff].map(|since_us| Lane {
            wave: 0,
            running: false,
            stretches: List::new_in(scratch),
            left_us: 0.0,
            since_us,
        });
        let ends = filled(scratch, waves.len(), f64::NAN);
        let (mut now, mut frame_end) = (0f64, 0f64);
        loop {
            let mut ended = true;
            while std::mem::take(&mut ended) {
                for (queue, lane) in Queue::ALL.into_iter().zip(&mut lanes) {
                    if !lane.running {
                        self.begin(lane, queue, waves, ends);
                    }
                    if lane.running && lane.stretches.is_empty() {
                        let wave = &mut waves[lane.wave];
                        lane.since_us += self.barriers_us(wave)[1];
                        (ends[lane.wave], wave.end_us) = (lane.since_us, lane.since_us as f32);
                        frame_end = frame_end.max(lane.since_us + if queue == Queue::Graphics { 0.0 } else { handoff });
                        (lane.running, lane.wave, ended) = (false, lane.wave + 1, true);
                    }
                }
            }
            let share = |lane: &Lane| {
                lane.stretches.last().filter(|_| lane.since_us <= now).map_or(0.0, |stretch| stretch.share)
            };
            let slowdown = f64::from(lanes.iter().map(share).sum::<f32>().max(1.0));
            let event = |lane: &Lane| if lane.since_us > now { lane.since_us } else { now + lane.left_us * slowdown };
            let Some(next) = lanes.iter().filter(|lane| lane.running).map(event).reduce(f64::min) else {
                return frame_end;
            };
            for lane in lanes.iter_mut().filter(|lane| lane.running && lane.since_us <= now) {
                if event(lane) > next {
                    lane.left_us = (lane.left_us - (next - now) / slowdown).max(0.0);
                } else if let Some(done) = lane.stretches.pop() {
                    let since = if done.alone { lane.since_us } else { waves[lane.wave].start_us.into() };
                    ran(done.step as usize, since, next);
                    lane.since_us = next;
                    lane.left_us = lane.stretches.last().map_or(0.0, |stretch| stretch.work_us.into());
                }
            }
            now = next;
        }
    }

    /// Starts the queue's next wave, if all that it waits for has an end.
    fn begin(&self, lane: &mut Lane, queue: Queue, waves: &mut [Wave], ends: &[f64]) {
        lane.wave += waves[lane.wave..].iter().take_while(|wave| wave.queue != queue).count();
        let Some(wave) = waves.get_mut(lane.wave) else { return };
        let mut awaited = wave.waits.iter().flatten().map(|other| ends[other.index()]);
        let handoff = f64::from(self.device.handoff_us);
        if let Some(free) =
            awaited.try_fold(lane.since_us, |free, end| (!end.is_nan()).then(|| free.max(end + handoff)))
        {
            lane.since_us = free + self.barriers_us(wave)[0];
            wave.start_us = lane.since_us as f32;
            self.stretch(wave, &mut lane.stretches);
            lane.left_us = lane.stretches.last().map_or(0.0, |stretch| stretch.work_us.into());
            lane.running = true;
        }
    }
}

impl Plan {
    /// Runs the cost model again, as after an edit: sets each wave's times, and `stats.predicted_us`.
    pub fn predict(&mut self) {
        self.predict_in(&Bump::new());
    }

    pub(crate) fn predict_in(&mut self, scratch: &Bump) {
        self.stats.predicted_us = model(&self.device, &self.steps).run(&mut self.waves, scratch);
    }

    /// When the cost model starts and ends each of [`Plan::steps`], in microseconds from the start of the frame.
    pub fn step_times(&self) -> Vec<[f32; 2]> {
        let mut times = vec![[0.0; 2]; self.steps.len()];
        let ran = |step: usize, start, end| times[step] = [start as f32, end as f32];
        model(&self.device, &self.steps).run_queues(&mut self.waves.clone(), ran, &Bump::new());
        times
    }
}

fn model<'a>(device: &'a Device, steps: &'a [crate::Step]) -> Model<'a, impl Fn(usize) -> Burden> {
    let burden = |row: usize| {
        let step = &steps[row];
        let local_us = if step.local_barrier { device.barrier_us } else { 0.0 };
        Burden { cost_us: step.cost_us + local_us, share: step.share, alone: step.render_pass.is_some() }
    };
    Model { device, barriers: Barriers::Derived, burden }
}
