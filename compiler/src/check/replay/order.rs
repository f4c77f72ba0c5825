//! What barriers and semaphores have ordered so far, on each queue.
//!
//! Commands get rising times. A [`Front`] holds, for each stage, the time before which all work in that stage is behind
//! some point. Barriers pass fronts from their source stages to their destination stages, which follows dependency
//! chains of any length at a fixed cost for each barrier.

use crate::check::stages::{self, COUNT, WRITES, accesses_in, bits};
use crate::{Accesses, Queue, Scope, Stages};

pub(super) type Time = u32;

/// For each queue, the time before which semaphores have ordered all its work and made it visible.
pub(super) type Clock = [Time; 3];

/// What is behind some point of a queue.
#[derive(Clone, Copy, Default)]
pub(super) struct Front {
    /// For each stage of this queue: what ran in it before this time has ended.
    ended: [Time; COUNT],
    /// For each stage of this queue: what it wrote before this time is available.
    available: [Time; COUNT],
    clock: Clock,
}

/// What must be behind a later access.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    Read,
    Write,
    /// A barrier's own write. It is available at once, and its scope is the barrier's destination.
    Transition,
}

/// An access, as ordering sees it.
#[derive(Clone, Copy)]
pub(super) struct Event {
    pub time: Time,
    pub queue: Queue,
    pub scope: Scope,
    pub effect: Effect,
}

fn raise<const N: usize>(times: &mut [Time; N], others: &[Time; N]) {
    *times = std::array::from_fn(|lane| times[lane].max(others[lane]));
}

impl Front {
    pub fn join(&mut self, other: &Self) {
        raise(&mut self.ended, &other.ended);
        raise(&mut self.available, &other.available);
        raise(&mut self.clock, &other.clock);
    }

    /// The same, with the writes in `src` before `now` made available.
    pub fn flushing(mut self, src: Scope, now: Time) -> Self {
        let writes = stages::named_accesses(src.accesses) & WRITES;
        for stage in bits(stages::named(src.stages).bits()).filter(|&stage| accesses_in(stage).intersects(writes)) {
            self.available[stage] = now;
        }
        self
    }

    /// Whether `event` has ended, and its writes are available, at this front of `queue`.
    pub fn is_past(&self, event: &Event, queue: Queue) -> bool {
        let Event { time, scope: Scope { stages, .. }, .. } = *event;
        self.clock[event.queue.index()] > time
            || event.queue == queue
                && match event.effect {
                    Effect::Read => bits(stages.bits()).all(|stage| self.ended[stage] > time),
                    Effect::Write => bits(stages.bits()).all(|stage| self.available[stage] > time),
                    Effect::Transition => {
                        let chained = (stages::named(stages) - Stages::HOST) | Stages::ALL_COMMANDS;
                        bits(chained.bits()).any(|stage| self.ended[stage] > time)
                    }
                }
    }
}

/// No stage makes more kinds of access.
const KINDS: usize = 7;

/// What is ordered before the next command of one queue.
pub(super) struct Order {
    queue: Queue,
    pub clock: Clock,
    before: [Front; COUNT],
    /// For each access that each stage makes: what was behind a barrier that made memory visible to it.
    visible: Vec<Front>,
}

/// The rows of [`Order::visible`] for those of `accesses` that a stage makes.
fn kinds(stage: usize, accesses: Accesses) -> impl Iterator<Item = (usize, Accesses)> {
    let made = accesses_in(stage).bits();
    let row = move |bit: usize| stage * KINDS + (made & ((1 << bit) - 1)).count_ones() as usize;
    bits(made & accesses.bits()).map(move |bit| (row(bit), Accesses::from_bits_retain(1 << bit)))
}

impl Order {
    pub fn new(queue: Queue) -> Self {
        Self { queue, clock: [0; 3], before: [Front::default(); COUNT], visible: vec![Front::default(); COUNT * KINDS] }
    }

    /// What a signal at `now` tells its waiters.
    pub fn signal(&self, now: Time) -> Clock {
        let mut clock = self.clock;
        clock[self.queue.index()] = now;
        clock
    }

    pub fn wait(&mut self, signal: &Clock) {
        raise(&mut self.clock, signal);
    }

    /// What is behind a barrier at `now` with this source mask, before it makes anything available.
    pub fn source(&self, mask: Stages, now: Time) -> Front {
        let mut front = Front::default();
        let first_scope = stages::and_earlier(mask) - Stages::HOST;
        // A stage's front holds those of all logically earlier stages.
        bits((stages::named(mask) & first_scope).bits()).for_each(|stage| front.join(&self.before[stage]));
        bits(first_scope.bits()).for_each(|stage| front.ended[stage] = now);
        if !first_scope.is_empty() {
            front.clock = self.clock;
        }
        front
    }

    /// Puts `front` before `dst`, and makes what is available in it visible there.
    pub fn destine(&mut self, front: &Front, dst: Scope) {
        bits(stages::and_later(dst.stages).bits()).for_each(|stage| self.before[stage].join(front));
        let accesses = stages::named_accesses(dst.accesses);
        for stage in bits(stages::named(dst.stages).bits()).filter(|_| !accesses.is_empty()) {
            kinds(stage, accesses).for_each(|(row, _)| self.visible[row].join(front));
        }
    }

    /// Whether an access in `scope` may follow `event` now. If `event` was `read_since`, a write need not see it.
    pub fn may_follow(&self, event: &Event, scope: Scope, read_since: bool) -> bool {
        let on_host = scope.stages.contains(Stages::HOST);
        if !on_host && self.clock[event.queue.index()] > event.time {
            return true;
        }
        let is_own_transition = event.effect == Effect::Transition && event.queue == self.queue;
        let dst = if is_own_transition { event.scope } else { Scope::NONE };
        let (dst_stages, dst_accesses) = (stages::named(dst.stages), stages::named_accesses(dst.accesses));
        bits(scope.stages.bits()).all(|stage| {
            let is_ordered = || {
                self.before[stage].is_past(event, self.queue) || stages::and_later(dst.stages).bits() >> stage & 1 != 0
            };
            if event.effect == Effect::Read {
                return is_ordered();
            }
            kinds(stage, scope.accesses).all(|(row, access)| {
                dst_stages.bits() >> stage & 1 != 0 && dst_accesses.contains(access)
                    || self.visible[row].is_past(event, self.queue)
                    || read_since && WRITES.contains(access) && is_ordered()
            })
        })
    }
}
