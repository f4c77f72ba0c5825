//! Paths of other work between the passes of a group, which would make merging them a cycle. Each search is bounded.

use super::Merger;
use crate::declare::rows::NONE;
use crate::systems::hazards::Edge;
use crate::systems::lists::{List, filled};
use crate::systems::schedule::Dag;
use bumpalo::Bump;

/// The edges followed in search of a cycle, before one is assumed.
const MOST_STEPS: usize = 1024;

impl Merger<'_, '_> {
    /// Whether `reader` could follow `rank` in one render pass, but not once that has joined `leader`, because other
    /// work leads from that group to it.
    pub(super) fn would_part(&mut self, passes: &Dag, leader: u32, rank: u32, reader: u32) -> bool {
        let Successors { stack, seen_in, search, .. } = &mut self.successors;
        let in_group = |other: usize| self.leaders[other] == leader;
        *search += 1;
        stack.clear();
        stack.extend(
            passes
                .before(reader as usize)
                .filter(|&other| other != rank as usize && !in_group(other))
                .map(|other| other as u32),
        );
        let mut from_group = false;
        for _ in 0..MOST_STEPS {
            let Some(other) = stack.pop() else { return from_group };
            if other == rank {
                break;
            }
            if in_group(other as usize) {
                from_group = true;
            } else if other > leader && std::mem::replace(&mut seen_in[other as usize], *search) != *search {
                stack.extend(passes.before(other as usize).map(|earlier| earlier as u32));
            }
        }
        false
    }

    /// Whether the group may lead to another of the groups in `before`, over the first `edges` edges.
    pub(super) fn reaches_other(&mut self, leader: u32, before: &[u32], edges: usize) -> bool {
        self.successors.catch_up(&self.edges[..edges], self.leaders);
        self.successors.reaches(leader, |group| before.binary_search(&group).is_ok())
    }
}

/// The edges between groups so far, as a linked list for each.
pub(super) struct Successors<'b> {
    heads: &'b mut [u32],
    /// A group, and the next link.
    links: List<'b, (u32, u32)>,
    edges_seen: usize,
    seen_in: &'b mut [u32],
    search: u32,
    stack: List<'b, u32>,
}

impl<'b> Successors<'b> {
    pub(super) fn new(ranks: usize, edges: usize, scratch: &'b Bump) -> Self {
        let (links, stack) = (List::with_capacity_in(edges, scratch), List::with_capacity_in(32, scratch));
        let (heads, seen_in) = (filled(scratch, ranks, NONE), filled(scratch, ranks, 0));
        Self { heads, links, edges_seen: 0, seen_in, search: 0, stack }
    }

    fn catch_up(&mut self, edges: &[Edge], leaders: &[u32]) {
        for edge in &edges[std::mem::replace(&mut self.edges_seen, edges.len())..] {
            let (head, to) = (&mut self.heads[leaders[edge.from as usize] as usize], leaders[edge.to as usize]);
            if leaders[edge.from as usize] != to && self.links.get(*head as usize).is_none_or(|link| link.0 != to) {
                self.links.push((to, std::mem::replace(head, self.links.len() as u32)));
            }
        }
    }

    fn reaches(&mut self, from: u32, is_goal: impl Fn(u32) -> bool) -> bool {
        self.search += 1;
        self.stack.clear();
        self.stack.push(self.heads[from as usize]);
        for _ in 0..MOST_STEPS {
            let Some(link) = self.stack.pop() else { return false };
            let Some(&(group, next)) = self.links.get(link as usize) else { continue };
            if is_goal(group) {
                return true;
            }
            self.stack.push(next);
            if std::mem::replace(&mut self.seen_in[group as usize], self.search) != self.search {
                self.stack.push(self.heads[group as usize]);
            }
        }
        true
    }
}
