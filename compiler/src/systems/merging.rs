//! Merging: joins raster passes that continue on the same attachments into groups, each one render pass.
//!
//! Passes are taken in order, and each tries the groups that it depends on. O(uses + edges), since the search for a
//! cycle is bounded.

use super::Job;
use super::hazards::{Edge, Uses};
use super::lower::{Shape, Special, Target, drawn_target, rules};
use super::schedule::Dag;
use super::tables::{Class, Does, List, Touch, filled};
use crate::declare::rows::NONE;
use crate::{Access, Declared, Device, Layout, PassId, Subresources, Unmerged, UseId};
use ahash::AHashMap;
use bumpalo::Bump;

/// The groups that one pass tries to join.
const MOST_CANDIDATES: usize = 4;
/// The edges followed in search of a cycle, before one is assumed.
const MOST_STEPS: usize = 1024;

/// How a group uses a track.
#[derive(Clone, Copy)]
pub(crate) struct Shared {
    class: Class,
    layout: Layout,
    /// Whether some use is not through an attachment.
    plain: bool,
}

/// By group and track.
pub(crate) type SharedIndex = AHashMap<u64, Shared>;

struct Held {
    track: u32,
    id: UseId,
    access: Access,
}

struct Group<'b> {
    target: Target,
    view_mask: u32,
    attachments: List<'b, Held>,
    resolves: bool,
    /// Whether the index has how its last pass uses each track. It gets that only once another pass may join.
    is_indexed: bool,
    last: u32,
    size: u32,
}

pub(crate) struct Merged<'b> {
    /// For each rank, the rank of its group's first pass. Empty if nothing merged.
    pub leaders: &'b [u32],
    /// For each raster pass that is first in its group, why.
    pub refusals: &'b mut [Unmerged],
}

struct Merger<'a, 'b> {
    declared: &'a Declared<'a>,
    device: &'a Device,
    shapes: &'a [Shape],
    drawn: &'a [u32],
    uses: Uses<'a>,
    order: &'a [PassId],
    edges: &'a [Edge],
    shared: &'a mut SharedIndex,
    leaders: &'b mut [u32],
    /// For a leader whose group has been summed up, its row of `groups`.
    group_of: &'b mut [u32],
    groups: List<'b, Group<'b>>,
    successors: Successors<'b>,
    scratch: &'b Bump,
}

/// `passes` has a node for each rank.
pub(crate) fn merge<'b>(
    job: &Job,
    shapes: &[Shape],
    special: &Special,
    uses: Uses,
    passes: &Dag,
    shared: &mut SharedIndex,
    scratch: &'b Bump,
) -> Merged<'b> {
    let Job { declared, device, options, .. } = *job;
    let Dag { members: order, edges, firsts, .. } = *passes;
    let mut merged = Merged { leaders: &[], refusals: filled(scratch, uses.work.len(), Unmerged::NothingShared) };
    let continuing = continuing_passes(uses, special.drawn, if special.attaches_twice { order } else { &[] }, scratch);
    if continuing.is_empty() || !options.merge || options.full_barriers {
        continuing.iter().for_each(|&rank| merged.refusals[order[rank as usize].index()] = Unmerged::SwitchedOff);
        return merged;
    }
    shared.clear();
    let mut merger = Merger {
        declared,
        device,
        shapes,
        drawn: special.drawn,
        uses,
        order,
        edges,
        shared,
        leaders: scratch.alloc_slice_fill_iter(0..order.len() as u32),
        group_of: filled(scratch, order.len(), NONE),
        groups: List::with_capacity_in(continuing.len(), scratch),
        successors: Successors::new(order.len(), edges.len(), scratch),
        scratch,
    };
    let last_inputs = filled(scratch, uses.tracks.len(), 0);
    for &rank in continuing.iter().take_while(|_| device.local_read) {
        let inputs = merger.drawn_by(order[rank as usize]).filter(|(_, touch)| touch.access == Access::Input);
        inputs.for_each(|(_, touch)| last_inputs[touch.track as usize] = rank);
    }
    let (mut before, mut any) = (List::with_capacity_in(32, scratch), false);
    let followers = filled(scratch, order.len(), NONE);
    for rank in continuing {
        let own = firsts[rank as usize] as usize..firsts[rank as usize + 1] as usize;
        before.clear();
        for leader in edges[own.clone()].iter().map(|edge| merger.leaders[edge.from as usize]) {
            if std::mem::replace(&mut followers[leader as usize], rank) != rank {
                before.push(leader);
            }
        }
        before.sort_unstable();
        let refusal = &mut merged.refusals[order[rank as usize].index()];
        let rasters = before.iter().rev().filter(|&&leader| uses.work[order[leader as usize].index()].is_raster());
        for &leader in rasters.take(MOST_CANDIDATES) {
            let group = merger.group(leader);
            let verdict = merger.fits(leader, group, order[rank as usize]).and_then(|()| {
                // A group that has every pass since its first leads to no other.
                let apart = match options.keep_order {
                    true => merger.groups[group].last + 1 != rank,
                    false => {
                        before.len() > 1
                            && merger.groups[group].size != rank - leader
                            && merger.reaches_other(leader, &before, own.start)
                    }
                };
                if apart {
                    return Err(Unmerged::WorkBetween);
                }
                let reader = merger.input_reader(rank, last_inputs);
                if reader.is_some_and(|reader| merger.would_part(passes, leader, rank, reader)) {
                    Err(Unmerged::LeftForInput)
                } else {
                    Ok(())
                }
            });
            match verdict {
                Ok(()) => {
                    merger.add(leader, group, rank);

                    any = true;
                    break;
                }
                Err(reason) if *refusal == Unmerged::NothingShared => *refusal = reason,
                Err(_) => {}
            }
        }
    }
    if any {
        merged.leaders = merger.leaders;
    }
    merged
}

/// The ranks of the passes that draw to, test or take as input an image that an earlier pass had attached.
fn continuing_passes<'b>(uses: Uses, drawn: &[u32], order: &[PassId], scratch: &'b Bump) -> List<'b, u32> {
    let (mut ranks, attached) = (
        List::with_capacity_in(order.len(), scratch),
        filled(scratch, if order.is_empty() { 0 } else { uses.tracks.len() }, Does::empty()),
    );
    for (rank, work) in
        (0..).zip(order.iter().map(|pass| &uses.work[pass.index()])).filter(|(_, work)| work.is_raster())
    {
        let mut continues = false;
        for touch in drawn[work.drawn.rows()].iter().map(|&id| &uses.touches[id as usize]) {
            continues |= attached[touch.track as usize].contains(Does::ATTACH);
            attached[touch.track as usize] |= touch.does;
        }
        if continues {
            ranks.push(rank);
        }
    }
    ranks
}

/// Whether the other uses of its pass left a use the layout that it would have alone.
fn has_own_layout(touch: &Touch) -> bool {
    rules::rule(touch.access, crate::Load::Keep).layouts.contains(&touch.layout)
}

fn key(leader: u32, track: u32) -> u64 {
    u64::from(leader) << 32 | u64::from(track)
}

/// Compares two uses of one image in one render pass by their parts and their views' formats, unless both are whole.
#[inline(always)]
fn views_agree(declared: &Declared, a: UseId, b: UseId, parts_agree: fn(Subresources, Subresources) -> bool) -> bool {
    let (a, b) = (&declared.use_rows()[a.index()], &declared.use_rows()[b.index()]);
    !a.has_detail() && !b.has_detail()
        || declared.detail(a).selection.format == declared.detail(b).selection.format
            && declared.range(a).image().zip(declared.range(b).image()).is_some_and(|(a, b)| parts_agree(a, b))
}

/// Whether `input` reads what `attachment` draws to.
pub(crate) fn reads_own_pixel(declared: &Declared, input: UseId, attachment: UseId) -> bool {
    views_agree(declared, input, attachment, |read, drawn| {
        drawn.aspects.contains(read.aspects) && (read.mips, read.layers) == (drawn.mips, drawn.layers)
    })
}

impl Held {
    fn is(&self, declared: &Declared, (id, touch): (UseId, &Touch)) -> bool {
        self.track == touch.track && views_agree(declared, self.id, id, |a, b| a == b)
    }
}

impl<'a> Merger<'a, '_> {
    fn uses_of(&self, pass: PassId) -> impl Iterator<Item = (UseId, &'a Touch)> + use<'a> {
        let ids = self.uses.work[pass.index()].uses;
        (ids.start..ids.end).map(UseId).zip(&self.uses.touches[ids.rows()])
    }

    fn drawn_by(&self, pass: PassId) -> impl Iterator<Item = (UseId, &'a Touch)> + use<'a> {
        let (touches, rows) = (self.uses.touches, self.uses.work[pass.index()].drawn.rows());
        self.drawn[rows].iter().map(move |&id| (UseId(id), &touches[id as usize]))
    }

    /// A pass's first use with an access that is [`Does::UNCOMMON`].
    fn uncommon(&self, pass: PassId, access: Access) -> Option<(UseId, &'a Touch)> {
        let has_any = self.uses.work[pass.index()].does.contains(Does::UNCOMMON);
        has_any.then(|| self.uses_of(pass).find(|(_, touch)| touch.access == access)).flatten()
    }

    fn target(&self, pass: PassId) -> Target {
        self.drawn_by(pass).next().map_or([0; 4], |(id, touch)| {
            let shape = &self.shapes[self.uses.tracks[touch.track as usize].shape as usize];
            drawn_target(self.declared, shape, id.index(), touch)
        })
    }

    /// A later pass that reads a colour attachment of `rank` as an input.
    fn input_reader(&self, rank: u32, last_inputs: &[u32]) -> Option<u32> {
        let colors = self.drawn_by(self.order[rank as usize]).filter(|(_, touch)| touch.access == Access::Color);
        colors.map(|(_, touch)| last_inputs[touch.track as usize]).filter(|&reader| reader > rank).min()
    }

    fn group(&mut self, leader: u32) -> usize {
        if self.group_of[leader as usize] == NONE {
            let pass = self.order[leader as usize];
            self.group_of[leader as usize] = self.groups.len() as u32;
            self.groups.push(Group {
                target: self.target(pass),
                view_mask: self.declared.pass(pass).view_mask,
                attachments: List::with_capacity_in(4, self.scratch),
                resolves: false,
                is_indexed: false,
                last: leader,
                size: 0,
            });
            self.add(leader, self.groups.len() - 1, leader);
        }
        self.group_of[leader as usize] as usize
    }

    fn add(&mut self, leader: u32, group: usize, rank: u32) {
        let (pass, declared) = (self.order[rank as usize], self.declared);
        let attached = self.drawn_by(pass).filter(|(_, touch)| touch.does.contains(Does::ATTACH));
        let (rate, resolve) = (self.uncommon(pass, Access::ShadingRate), self.uncommon(pass, Access::Resolve));
        let group = &mut self.groups[group];
        (self.leaders[rank as usize], group.last, group.is_indexed) = (leader, rank, false);
        (group.size, group.resolves) = (group.size + 1, group.resolves || resolve.is_some());
        attached.chain(rate).for_each(|(id, touch)| {
            if !group.attachments.iter().any(|held| held.is(declared, (id, touch))) {
                group.attachments.push(Held { track: touch.track, id, access: touch.access });
            }
        });
    }

    /// Notes how `rank` uses each track, for its group.
    fn index(&mut self, leader: u32, rank: u32) {
        for (_, touch) in self.uses_of(self.order[rank as usize]) {
            let plain = !touch.does.contains(Does::ATTACH) || !has_own_layout(touch);
            let this = Shared { class: touch.class, layout: touch.layout, plain };
            let shared = self.shared.entry(key(leader, touch.track)).or_insert(this);
            let local_input = touch.access == Access::Input && shared.class == Class::Exclusive && rank != leader;
            shared.plain |= this.plain && !local_input;
            if (shared.class, shared.layout) != (touch.class, touch.layout) {
                shared.class = Class::Exclusive;
            }
        }
    }

    /// Whether `pass` can follow the group inside its render pass.
    fn fits(&mut self, leader: u32, row: usize, pass: PassId) -> Result<(), Unmerged> {
        let group = &self.groups[row];
        if !self.drawn_by(pass).any(|(_, touch)| group.attachments.iter().any(|held| held.track == touch.track)) {
            return Err(Unmerged::NothingShared);
        }
        let held_rate = group.attachments.iter().find(|held| held.access == Access::ShadingRate);
        let same_rate = match (self.uncommon(pass, Access::ShadingRate), held_rate) {
            (Some(rate), Some(held)) => held.is(self.declared, rate),
            (rate, held) => rate.is_none() && held.is_none(),
        };
        if !same_rate || group.target != self.target(pass) || group.view_mask != self.declared.pass(pass).view_mask {
            return Err(Unmerged::DifferentTarget);
        }
        if group.resolves {
            return Err(Unmerged::Resolved);
        }
        if !std::mem::replace(&mut self.groups[row].is_indexed, true) {
            self.index(leader, self.groups[row].last);
        }
        let group = &self.groups[row];
        self.uses_of(pass).try_for_each(|(id, touch)| self.needs_no_barrier(leader, group, id, touch))?;
        self.has_slots(group, pass)
    }

    #[inline]
    fn needs_no_barrier(&self, leader: u32, group: &Group, id: UseId, touch: &Touch) -> Result<(), Unmerged> {
        let Some(shared) = self.shared.get(&key(leader, touch.track)) else { return Ok(()) };
        if touch.class != Class::Exclusive && (touch.class, touch.layout) == (shared.class, shared.layout) {
            return Ok(());
        }
        let mut held = group.attachments.iter().filter(|held| held.track == touch.track);
        let in_attachment = !shared.plain
            && has_own_layout(touch)
            && match touch.access {
                Access::Input => {
                    shared.class == Class::Exclusive
                        && touch.class == Class::Read
                        && held.any(|held| reads_own_pixel(self.declared, id, held.id))
                }
                _ => touch.does.contains(Does::ATTACH) && held.any(|held| held.is(self.declared, (id, touch))),
            };
        match in_attachment {
            false => Err(Unmerged::Barrier(self.uses.tracks[touch.track as usize].resource)),
            true if touch.access == Access::Input && !self.device.local_read => Err(Unmerged::NoLocalRead),
            true if touch.access == Access::Input && group.target[2] > 1 && group.view_mask == 0 => {
                Err(Unmerged::LayeredInput)
            }
            true => Ok(()),
        }
    }

    fn has_slots(&self, group: &Group, pass: PassId) -> Result<(), Unmerged> {
        let colors = || group.attachments.iter().filter(|held| held.access == Access::Color);
        let depths =
            || group.attachments.iter().filter(|held| matches!(held.access, Access::Depth | Access::DepthRead));
        let (mut location, mut slots) = (0, colors().count());
        for (id, touch) in self.drawn_by(pass).filter(|(_, touch)| touch.does.contains(Does::ATTACH)) {
            let is_it = |held: &Held| held.is(self.declared, (id, touch));
            let fits = if touch.access == Access::Color {
                let slot = colors().position(is_it).unwrap_or_else(|| {
                    slots += 1;
                    slots - 1
                });
                location += 1;
                slots <= self.device.max_color_attachments as usize && (self.device.local_read || slot + 1 == location)
            } else {
                depths().next().is_none() || depths().any(is_it)
            };
            if !fits {
                return Err(Unmerged::NoSlot);
            }
        }
        Ok(())
    }

    /// Whether `reader` could follow `rank` in one render pass, but not once that has joined `leader`, because other work
    /// leads from that group to it.
    fn would_part(&mut self, passes: &Dag, leader: u32, rank: u32, reader: u32) -> bool {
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
    fn reaches_other(&mut self, leader: u32, before: &[u32], edges: usize) -> bool {
        self.successors.catch_up(&self.edges[..edges], self.leaders);
        self.successors.reaches(leader, |group| before.binary_search(&group).is_ok())
    }
}

/// The edges between groups so far, as a linked list for each.
struct Successors<'b> {
    heads: &'b mut [u32],
    /// A group, and the next link.
    links: List<'b, (u32, u32)>,
    edges_seen: usize,
    seen_in: &'b mut [u32],
    search: u32,
    stack: List<'b, u32>,
}

impl<'b> Successors<'b> {
    fn new(ranks: usize, edges: usize, scratch: &'b Bump) -> Self {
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
