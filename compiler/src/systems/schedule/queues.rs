//! Critical-path list scheduling over queues, guided by the one-queue levels. O(edges + nodes log nodes).
//!
//! Each node goes where it is estimated to end first. The estimates are rough: the cost model judges the result.

use super::dag::Dag;
use super::profile::depth;
use crate::declare::rows::NONE;
use crate::systems::lists::{Buckets, filled, keyed};
use crate::systems::timeline::Burden;
use crate::{Device, Queue};
use bumpalo::Bump;

/// The longest time from each node's start to the end of the frame, with a barrier before each.
pub(crate) fn tails<'b>(dag: &Dag, device: &Device, scratch: &'b Bump) -> &'b [f32] {
    let own = &*scratch.alloc_slice_fill_iter(dag.nodes.iter().map(|node| node.burden.cost_us + device.barrier_us));
    let tails = scratch.alloc_slice_copy(own);
    for edge in dag.edges.iter().rev() {
        let through = own[edge.from as usize] + tails[edge.to as usize];
        let tail = &mut tails[edge.from as usize];
        *tail = if through > *tail { through } else { *tail };
    }
    tails
}

/// A time that no schedule beats: that of filling the device, or of the render passes alone.
pub(crate) fn least_busy_time(dag: &Dag) -> f32 {
    let (mut busy_us, mut serial_us) = (0.0, 0.0);
    for Burden { cost_us, share, alone } in dag.nodes.iter().map(|node| node.burden) {
        busy_us += f64::from(cost_us * share);
        serial_us += f64::from(cost_us * f32::from(alone));
    }
    f64::max(busy_us, serial_us) as f32
}

/// A time that levels on one queue do not exceed. Overlapping passes leave the device idle only beside the longest.
pub(crate) fn most_time(dag: &Dag, device: &Device, levels: &[u32], scratch: &Bump) -> f32 {
    let (mut busy_us, idle_us) = (0.0, filled(scratch, depth(levels), 0));
    for (node, &level) in dag.nodes.iter().zip(levels) {
        let Burden { cost_us, share, alone } = node.burden;
        let own_us = cost_us * std::hint::select_unpredictable(alone, 1.0, share);
        busy_us += f64::from(own_us);
        // Positive floats order as their bits do.
        idle_us[level as usize] = idle_us[level as usize].max((cost_us - own_us).abs().to_bits());
    }
    idle_us.iter().map(|&bits| f64::from(f32::from_bits(bits) + device.barrier_us)).fold(busy_us, |all, one| all + one)
        as f32
}

/// The last wave of a queue, which nodes of its level may still join.
#[derive(Clone, Copy)]
struct Open {
    wave: u32,
    level: u32,
    start_us: f32,
    serial_us: f32,
    longest_us: f32,
    busy_us: f32,
    /// Its cost times share, render passes included.
    load_us: f32,
}

impl Open {
    fn new(wave: u32, level: u32, start_us: f32) -> Self {
        Self { wave, level, start_us, serial_us: 0.0, longest_us: 0.0, busy_us: 0.0, load_us: 0.0 }
    }

    #[inline]
    fn with(mut self, Burden { cost_us, share, alone }: Burden) -> Self {
        self.load_us += cost_us * share;
        if alone {
            self.serial_us += cost_us;
        } else {
            (self.longest_us, self.busy_us) = (self.longest_us.max(cost_us), self.busy_us + cost_us * share);
        }
        self
    }

    #[inline]
    fn end_us(&self) -> f32 {
        self.start_us + self.serial_us + self.longest_us.max(self.busy_us)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Rules {
    /// Whether nodes that are not pinned may leave graphics.
    pub free: bool,
    pub keep_order: bool,
}

/// Gives each node a new level and a queue.
pub(crate) fn spread<'b>(
    dag: &Dag,
    device: &Device,
    guide: &[u32],
    tails: &[f32],
    rules: Rules,
    scratch: &'b Bump,
) -> (&'b mut [u32], &'b mut [Queue]) {
    let count = dag.nodes.len();
    let (waves, queues) = (filled(scratch, count, 0), filled(scratch, count, Queue::Graphics));
    let ends = filled(scratch, count, 0f32);
    // For each node and queue, when its inputs can be there, and the first wave that follows them all.
    let inputs = filled(scratch, count, ([0f32; 3], 0u32));
    let mut open = [0.0, device.handoff_us, device.handoff_us].map(|start_us| Open::new(NONE, NONE, start_us));
    let mut by_level = Buckets::new(depth(guide), keyed(guide), scratch);
    let mut next_wave = 0;
    for level in 0..by_level.keys() as u32 {
        let nodes = by_level.of_mut(level as usize);
        for &node in &*nodes {
            let (ready, first_wave) = &mut inputs[node as usize];
            for from in dag.before(node as usize) {
                for (queue, ready) in Queue::ALL.into_iter().zip(&mut *ready) {
                    *ready = ready.max(if queue == queues[from] { 0.0 } else { ends[from] + device.handoff_us });
                }
                *first_wave = (*first_wave).max(waves[from] + 1);
            }
        }
        if !rules.keep_order {
            // What need not wait goes first, and then what has no choice, so that the rest sees the load.
            let free_at = open[0].end_us();
            nodes.sort_unstable_by_key(|&node| {
                let (about, waits) = (&dag.nodes[node as usize], inputs[node as usize].0[0] > free_at);
                let chooses = about.pinned.is_none() && about.lowest != Queue::Graphics;
                (u64::from(waits) << 33 | u64::from(chooses) << 32 | u64::from(!tails[node as usize].to_bits()), node)
            });
        }
        for node in nodes.iter().map(|&node| node as usize) {
            let (about, (ready, first_wave)) = (&dag.nodes[node], inputs[node]);
            let on = |queue: Queue| {
                let (last, ready) = (open[queue.index()], ready[queue.index()]);
                let joins = last.level == level && first_wave <= last.wave && ready <= last.start_us;
                let wave = if joins {
                    last
                } else {
                    Open::new(next_wave, level, ready.max(last.end_us()) + device.barrier_us)
                };
                (queue, wave.with(about.burden))
            };
            let mut best = on(about.pinned.unwrap_or_default());
            if rules.free && about.pinned.is_none() {
                let (graphics, mut least_us) = (open[0], best.1.end_us());
                for queue in Queue::ALL[1..=about.lowest.index()].iter().filter(|&&queue| device.has(queue)) {
                    let (queue, wave) = on(*queue);
                    // Work that overlaps the graphics wave shares the device with it.
                    let contended_us = graphics.start_us + graphics.load_us + wave.load_us;
                    let overlaps = graphics.level == level && wave.end_us() > graphics.start_us;
                    let end_us = wave.end_us().max(if overlaps { contended_us } else { 0.0 }) + device.handoff_us;
                    if end_us < least_us {
                        (best, least_us) = ((queue, wave), end_us);
                    }
                }
            }
            let (queue, wave) = best;
            next_wave += u32::from(wave.wave == next_wave);
            (open[queue.index()], waves[node], queues[node], ends[node]) = (wave, wave.wave, queue, wave.end_us());
        }
    }
    if !rules.keep_order {
        signal_early(dag, device, waves, queues, scratch);
    }
    (waves, queues)
}

/// Splits a wave after the nodes that another queue waits for, if the rest would hold their signal up for longer than
/// a barrier and a hand-off take.
fn signal_early(dag: &Dag, device: &Device, waves: &mut [u32], queues: &[Queue], scratch: &Bump) {
    let awaited = filled(scratch, waves.len(), false);
    for edge in dag.edges {
        awaited[edge.from as usize] |= queues[edge.from as usize] != queues[edge.to as usize];
    }
    let parts = filled(scratch, depth(waves), [Open::new(NONE, 0, 0.0); 2]);
    for ((node, &wave), &awaited) in dag.nodes.iter().zip(&*waves).zip(&*awaited) {
        let [whole, producers] = &mut parts[wave as usize];
        *whole = whole.with(node.burden);
        if awaited {
            *producers = Open { wave, ..producers.with(node.burden) };
        }
    }
    for (wave, &awaited) in waves.iter_mut().zip(&*awaited) {
        let [whole, producers] = &parts[*wave as usize];
        let splits =
            producers.wave != NONE && whole.end_us() - producers.end_us() > device.barrier_us + device.handoff_us;
        *wave = 2 * *wave + u32::from(splits && !awaited);
    }
}
