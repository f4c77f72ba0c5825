//! Merging: joins raster passes that continue on the same attachments into groups, each one render pass.
//!
//! Passes are taken in order, and each tries the groups that it depends on. O(uses + edges), since the search for a
//! cycle is bounded.

mod fit;
mod paths;

pub(crate) use fit::{SharedIndex, reads_own_pixel};

use super::Job;
use super::hazards::{Edge, Uses};
use super::lists::{List, filled};
use super::lower::{Shape, Special};
use super::schedule::Dag;
use super::tables::{Does, Touch};
use crate::declare::rows::NONE;
use crate::{Access, Declared, Device, PassId, Unmerged, UseId};
use bumpalo::Bump;
use fit::Group;
use paths::Successors;

/// The groups that one pass tries to join.
const MOST_CANDIDATES: usize = 4;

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

    /// A later pass that reads a colour attachment of `rank` as an input.
    fn input_reader(&self, rank: u32, last_inputs: &[u32]) -> Option<u32> {
        let colors = self.drawn_by(self.order[rank as usize]).filter(|(_, touch)| touch.access == Access::Color);
        colors.map(|(_, touch)| last_inputs[touch.track as usize]).filter(|&reader| reader > rank).min()
    }
}
