//! The fewest levels, with each node that has slack where its resources live shortest. O(edges + holds).

use super::dag::Dag;
use super::profile::Life;
use crate::systems::tables::{List, filled};
use bumpalo::Bump;

/// Each node as late as the critical path allows.
pub(crate) fn latest_levels<'b>(dag: &Dag, scratch: &'b Bump) -> &'b mut [u32] {
    let heights = filled(scratch, dag.nodes.len(), 0u32);
    for edge in dag.edges.iter().rev() {
        heights[edge.from as usize] = heights[edge.from as usize].max(heights[edge.to as usize] + 1);
    }
    let top = heights.iter().copied().max().unwrap_or(0);
    heights.iter_mut().for_each(|height| *height = top - *height);
    heights
}

/// Moves each node up for as long as that frees more bytes than it takes.
pub(crate) fn pull_up(dag: &Dag, levels: &mut [u32], scratch: &Bump) {
    // For each hold, the levels of the later nodes that hold its track.
    let (later, lives) = (filled(scratch, dag.holds.len(), Life::NEVER), filled(scratch, dag.bytes.len(), Life::NEVER));
    for (hold, later) in dag.holds.iter().zip(&mut *later).rev() {
        *later = lives[hold.track as usize];
        lives[hold.track as usize] = later.with(levels[hold.node as usize]);
    }
    lives.fill(Life::NEVER);
    let mut turns = List::new_in(scratch);
    for (node, about) in dag.nodes.iter().enumerate() {
        let (earliest, latest) = (dag.earliest(node, levels), levels[node]);
        let holds = || dag.held_by(node).zip(&later[about.holds.rows()]);
        if earliest < latest {
            // Bytes gained by one step up, and the levels at which that falls.
            let mut gain = 0i64;
            turns.clear();
            for (track, later) in holds().filter(|&(track, later)| !(later.is_never() && lives[track].is_never())) {
                let bytes = dag.bytes[track] as i64;
                let (first, last) = (lives[track].first.min(later.first), lives[track].last.max(later.last));
                gain += bytes * (i64::from(last < latest) - i64::from(first >= latest));
                turns
                    .extend([first, last].into_iter().filter(|&at| earliest < at && at < latest).map(|at| (at, bytes)));
            }
            if gain >= 0 {
                turns.sort_unstable_by_key(|&(at, _)| std::cmp::Reverse(at));
                let stop = turns.iter().find(|&&(_, bytes)| {
                    gain -= bytes;
                    gain < 0
                });
                levels[node] = stop.map_or(earliest, |&(at, _)| at);
            }
        }
        dag.held_by(node).for_each(|track| lives[track] = lives[track].with(levels[node]));
    }
}
