//! A choice of level and queue for each node, laid out as waves with their waits. O(nodes + edges).

use super::dag::{Dag, Node};
use super::profile::depth;
use crate::systems::clocks::{Clock, settle_waits};
use crate::systems::lists::{Buckets, filled};
use crate::systems::timeline::{Barriers, Model};
use crate::{Device, Queue, Span, Wave, WaveId};
use bumpalo::Bump;

/// The nodes of one level and one queue form a wave. Every edge leads to a higher level.
#[derive(Clone, Copy)]
pub(crate) struct Choice<'a> {
    pub levels: &'a [u32],
    /// Empty if all nodes are on graphics.
    pub queues: &'a [Queue],
    pub pace: Pace,
}

/// How far a queue may run ahead of the others. The further it does, the more memory is in use at once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    /// As far as its inputs allow.
    Free,
    /// Another queue's wave waits for all of the graphics waves before it but the last.
    Trailing,
    /// Each wave waits for all lower levels.
    Lockstep,
}

impl<'a> Choice<'a> {
    pub fn one_queue(levels: &'a [u32]) -> Self {
        Self { levels, queues: &[], pace: Pace::Free }
    }

    pub fn has_several_queues(&self) -> bool {
        self.queues.iter().any(|&queue| queue != Queue::Graphics)
    }

    /// The frame's time. `waves` is room to work in.
    pub fn predict(self, dag: &Dag, device: &Device, waves: &mut Vec<Wave>, scratch: &Bump) -> f32 {
        Draft::new(dag, self, false, waves, scratch).predict(dag, device, waves, scratch)
    }

    #[inline]
    pub fn queue(&self, node: usize) -> Queue {
        self.queues.get(node).copied().unwrap_or_default()
    }
}

/// Goes with a list of waves, whose `steps` span `nodes`.
pub(crate) struct Draft<'b> {
    pub nodes: &'b [u32],
    /// Empty if all waves are on graphics.
    pub clocks: &'b [Clock],
}

impl<'b> Draft<'b> {
    /// Replaces `waves`.
    pub fn new(dag: &Dag, choice: Choice, keep_order: bool, waves: &mut Vec<Wave>, scratch: &'b Bump) -> Self {
        let Choice { levels, queues, pace } = choice;
        let several = choice.has_several_queues();
        let lanes = if several { Queue::ALL.len() } else { 1 };
        // Dispatches overlap only if no render pass stands between them, so those come last in a wave.
        let key = |(node, (about, &level)): (usize, (&Node, &u32))| {
            let wave = if several { level * lanes as u32 + queues[node].index() as u32 } else { level };
            (2 * wave + u32::from(about.burden.alone & !keep_order), node as u32)
        };
        let depth = depth(levels);
        let nodes = Buckets::new(2 * lanes * depth, dag.nodes.iter().zip(levels).enumerate().map(key), scratch);
        waves.clear();
        let (mut last_waves, mut trailed) = ([None; 3], None);
        for level in 0..depth {
            let lower = last_waves;
            for &queue in &Queue::ALL[..lanes] {
                let key = 2 * (level * lanes + queue.index());
                let steps = Span { start: nodes.span(key).start, end: nodes.span(key + 1).end };
                if steps.is_empty() {
                    continue;
                }
                let mut waits = [None; 3];
                if several {
                    waits = match pace {
                        Pace::Free => waits,
                        Pace::Trailing => [trailed, None, None],
                        Pace::Lockstep => lower,
                    };
                    trailed = if queue == Queue::Graphics { last_waves[0] } else { trailed };
                    waits[queue.index()] = None;
                    last_waves[queue.index()] = Some(WaveId(waves.len() as u32));
                }
                waves.push(Wave { queue, waits, steps, ..Wave::default() });
            }
        }
        Self {
            nodes: nodes.items,
            clocks: if several { add_waits(dag, nodes.items, queues, waves, scratch) } else { &[] },
        }
    }

    /// Sets the waves' times, and gives the frame's, with one barrier for each wave.
    pub fn predict(&self, dag: &Dag, device: &Device, waves: &mut [Wave], scratch: &Bump) -> f32 {
        let burden = |row: usize| dag.nodes[self.nodes[row] as usize].burden;
        Model { device, barriers: Barriers::Assumed, burden }.run(waves, scratch)
    }
}

fn add_waits<'b>(dag: &Dag, nodes: &[u32], queues: &[Queue], waves: &mut [Wave], scratch: &'b Bump) -> &'b [Clock] {
    let wave_of = filled(scratch, queues.len(), WaveId(0));
    for (id, wave) in (0..).zip(&*waves) {
        nodes[wave.steps.rows()].iter().for_each(|&node| wave_of[node as usize] = WaveId(id));
    }
    for edge in dag.edges.iter().filter(|edge| queues[edge.from as usize] != queues[edge.to as usize]) {
        let wait = &mut waves[wave_of[edge.to as usize].index()].waits[queues[edge.from as usize].index()];
        *wait = (*wait).max(Some(wave_of[edge.from as usize]));
    }
    settle_waits(waves, scratch)
}
