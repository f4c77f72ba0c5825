//! Puts lives that span several queues on lines of time, so that lives apart on a line are ordered by semaphores.
//!
//! The busiest queue is the spine. A use on another queue is stretched to the spine's gaps that surround it. In a
//! large plan, what one other queue alone uses is packed apart, on that queue's own line.

use crate::Wave;
use crate::systems::clocks::Clock;
use crate::systems::lifetimes::Lifetimes;
use crate::systems::lists::filled;
use crate::systems::schedule::Life;
use bumpalo::Bump;

pub(super) struct Lines<'a> {
    lifetimes: &'a Lifetimes<'a>,
    clocks: &'a [Clock],
    spine: usize,
    /// For each wave, the first wave of the spine that is it or waits for it.
    joins: &'a [u32],
    /// Whether other queues have lines of their own.
    apart: bool,
}

impl<'a> Lines<'a> {
    pub fn new(lifetimes: &'a Lifetimes, waves: &[Wave], clocks: &'a [Clock], apart: bool, scratch: &'a Bump) -> Self {
        let count = |queue: usize| waves.iter().filter(|wave| wave.queue.index() == queue).count();
        let spine = (0..3).rev().max_by_key(|&queue| count(queue)).unwrap_or(0);
        let joins = filled(scratch, waves.len(), waves.len() as u32);
        let mut known = [0; 3];
        for (row, clock) in (0..).zip(clocks).filter(|&(row, _)| waves[row as usize].queue.index() == spine) {
            joins[row as usize] = row;
            for queue in (0..3).filter(|&queue| queue != spine) {
                let learnt = std::mem::replace(&mut known[queue], clock[queue]) as usize..clock[queue] as usize;
                learnt.filter(|&other| waves[other].queue.index() == queue).for_each(|other| joins[other] = row);
            }
        }
        Self { lifetimes, clocks, spine, joins, apart }
    }

    /// The queue on whose line a track lies, and its life there. Wave `n` is the point `2n + 1`, between two gaps.
    pub fn life(&self, track: usize) -> (usize, Life) {
        let queues = self.lifetimes.queues(track);
        if self.apart && queues.is_power_of_two() {
            let Life { first, last } = self.lifetimes.lives[track];
            return (queues.ilog2() as usize, Life { first: 2 * first + 1, last: 2 * last + 1 });
        }
        let used = self.lifetimes.on_queues(track).into_iter().enumerate().filter(|(_, life)| !life.is_never());
        let ends = used.flat_map(|(queue, Life { first, last })| match queue == self.spine {
            true => [2 * first + 1, 2 * last + 1],
            false => [2 * self.clocks[first as usize][self.spine], 2 * self.joins[last as usize]],
        });
        (self.spine, ends.fold(Life::NEVER, Life::with))
    }
}
