//! Local search over level and queue for small frames with known costs, judged by the cost model itself.

use super::dag::Dag;
use super::draft::{Choice, Pace};
use super::profile::{Profile, depth};
use crate::systems::dice::Dice;
use crate::systems::lists::filled;
use crate::{Device, Queue, Wave};
use bumpalo::Bump;

/// The schedules tried: this times the square of the nodes.
const TRIES_FACTOR: usize = 10;
/// A move that costs this part of the frame is taken about one time in three, at first.
const FIRST_HEAT: f32 = 0.03;

pub(super) struct Search<'a> {
    pub dag: &'a Dag<'a>,
    pub device: &'a Device,
    pub cap: u64,
    /// Whether nodes that are not pinned may change queue.
    pub free: bool,
    /// A time that no schedule beats.
    pub least_us: f32,
}

impl Search<'_> {
    /// The fastest schedule found from `start` on, within the memory cap.
    pub fn improve<'b>(&self, start: Choice, waves: &mut Vec<Wave>, scratch: &'b Bump) -> Choice<'b> {
        let count = self.dag.nodes.len();
        let copy =
            || (scratch.alloc_slice_copy(start.levels), scratch.alloc_slice_fill_with(count, |node| start.queue(node)));
        let [best, mut now, mut next] = [copy(), copy(), copy()];
        let (mut dice, tries) = (Dice(0), TRIES_FACTOR * count * count);
        let mut now_us = self.judge(start.levels, now.1, waves, scratch);
        let mut best_us = now_us;
        for done in (0..tries).take_while(|_| count > 1) {
            if best_us <= self.least_us * 1.005 {
                break;
            }
            next.0.copy_from_slice(now.0);
            next.1.copy_from_slice(now.1);
            self.nudge(next.0, next.1, &mut dice, scratch);
            let next_us = self.judge(next.0, next.1, waves, scratch);
            let heat = FIRST_HEAT * best_us * (1.0 - done as f32 / tries as f32);
            if next_us < now_us - heat * dice.unit().ln() && Profile::new(self.dag, next.0, scratch).peak <= self.cap {
                (now, next, now_us) = (next, now, next_us);
            }
            if now_us < best_us {
                best_us = now_us;
                best.0.copy_from_slice(now.0);
                best.1.copy_from_slice(now.1);
            }
        }
        Choice { levels: best.0, queues: best.1, pace: Pace::Free }
    }

    /// The frame's time, and a little more for each node off graphics, so that fewer queues win a tie.
    fn judge(&self, levels: &[u32], queues: &[Queue], waves: &mut Vec<Wave>, scratch: &Bump) -> f32 {
        let moved = queues.iter().filter(|&&queue| queue != Queue::Graphics).count();
        Choice { levels, queues, pace: Pace::Free }.predict(self.dag, self.device, waves, scratch)
            * (1.0 + 1e-4 * moved as f32)
    }

    /// Moves one node to another level, or between two, or to another queue, and pushes what must follow it.
    fn nudge(&self, levels: &mut [u32], queues: &mut [Queue], dice: &mut Dice, scratch: &Bump) {
        // The levels in use become the odd ones, so that there is room between any two.
        let ranks = filled(scratch, depth(levels), 0);
        levels.iter().for_each(|&level| ranks[level as usize] = 1);
        let mut used = 0;
        ranks.iter_mut().for_each(|rank| (*rank, used) = (2 * used + 1, used + *rank));
        levels.iter_mut().for_each(|level| *level = ranks[*level as usize]);

        let node = dice.below(levels.len());
        let about = &self.dag.nodes[node];
        let changes_queue =
            self.free && about.pinned.is_none() && about.lowest != Queue::Graphics && dice.below(2) == 0;
        if changes_queue {
            let choices = about.lowest.index() + 1;
            queues[node] =
                self.device.stand_in(Queue::ALL[(queues[node].index() + 1 + dice.below(choices - 1)) % choices]);
        }
        if !changes_queue || dice.below(2) == 0 {
            let earliest = self.dag.earliest(node, levels);
            levels[node] = earliest + dice.below((2 * used + 1 - earliest) as usize) as u32;
            for later in node + 1..levels.len() {
                levels[later] = levels[later].max(self.dag.earliest(later, levels));
            }
        }
    }
}
