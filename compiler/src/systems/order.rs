//! Declared order: the order of declaration, with each pinned read moved up before what overwrites its contents.

use super::hazards::{Edge, Uses, find_pinned_hazards};
use super::renaming::Renamer;
use super::tables::{Buckets, Does, List, Stop, Touch, Track, Work, filled};
use crate::store::Rows;
use crate::{CycleLink, Declared, Error, PassId, Role};
use bumpalo::Bump;
use fixedbitset::FixedBitSet;

/// The live passes in declared order. If pinned reads leave none, transients are renamed until they do.
pub(crate) fn declared_order<'b>(
    declared: &Declared,
    renamer: &Renamer,
    live: &FixedBitSet,
    touches: &mut [Touch],
    tracks: &mut Rows<Track>,
    edges: &mut Rows<Edge>,
    scratch: &'b Bump,
) -> Result<&'b [PassId], Stop> {
    let Renamer { cells, work, pins, .. } = *renamer;
    let mut passes = List::with_capacity_in(work.len(), scratch);
    if pins.is_empty() {
        passes.extend(live.ones().map(|pass| PassId(pass as u32)));
        return Ok(passes.into_bump_slice());
    }
    // The shortcuts that keep crowds linear add edges, so only an exact cycle counts.
    for (exact, renamed) in [(false, false), (true, false), (false, true), (true, true)] {
        find_pinned_hazards(
            Uses { cells, tracks, work, touches },
            |pass| live[pass.index()],
            pins,
            exact,
            edges,
            scratch,
        )?;
        let before = predecessors(work.len(), edges.iter().copied(), scratch);
        match stable_order(live.ones().map(|pass| pass as u32), &before, scratch) {
            Ok(order) => {
                passes.extend(order.into_iter().map(PassId));
                break;
            }
            Err(_) if !exact => {}
            Err(cycle) if renamed => return Err(cycle_error(declared, tracks, work, touches, &cycle).into()),
            Err(_) => renamer.rename(Role::PinnedVersion, touches, tracks, scratch)?,
        }
    }
    Ok(passes.into_bump_slice())
}

/// Sorts `vertices` so that each comes after its predecessors, which move up, in their order, only as far as they must. If there is a
/// cycle, gives it in place of the order, each vertex before the next. O(vertices + edges).
pub(crate) fn stable_order<'b>(
    vertices: impl Iterator<Item = u32>,
    predecessors: &Buckets,
    scratch: &'b Bump,
) -> Result<List<'b, u32>, List<'b, u32>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Seen {
        No,
        Open,
        Placed,
    }
    let seen = filled(scratch, predecessors.keys(), Seen::No);
    let mut order = List::with_capacity_in(predecessors.keys(), scratch);
    // Each open vertex, with how many of its predecessors have been followed.
    let mut path = List::<(u32, usize)>::new_in(scratch);
    for root in vertices {
        let mut next = Some(root);
        loop {
            match next.map(|vertex| (vertex, seen[vertex as usize])) {
                Some((vertex, Seen::No)) => {
                    seen[vertex as usize] = Seen::Open;
                    path.push((vertex, 0));
                }
                Some((vertex, Seen::Open)) => {
                    let back = path.iter().rev().map(|&(open, _)| open).take_while(|&open| open != vertex);
                    return Err(List::from_iter_in(back.chain([vertex]), scratch));
                }
                _ => {}
            }
            let Some((vertex, followed)) = path.last_mut() else { break };
            next = predecessors.of(*vertex as usize).get(*followed).copied();
            *followed += 1;
            if next.is_none() {
                seen[*vertex as usize] = Seen::Placed;
                order.push(*vertex);
                path.pop();
            }
        }
    }
    Ok(order)
}

/// The predecessors of each of `vertices` vertices, in ascending order.
pub(crate) fn predecessors<'b>(
    vertices: usize,
    edges: impl Iterator<Item = Edge> + Clone,
    scratch: &'b Bump,
) -> Buckets<'b> {
    let mut predecessors = Buckets::new(vertices, edges.map(|edge| (edge.to, edge.from)), scratch);
    (0..vertices).for_each(|vertex| predecessors.of_mut(vertex).sort_unstable());
    predecessors
}

/// Names each link of a cycle of passes with a resource that orders the two.
#[cold]
fn cycle_error(declared: &Declared, tracks: &[Track], work: &[Work], touches: &[Touch], cycle: &[u32]) -> Error {
    let uses = |pass: u32| &touches[work[pass as usize].uses.rows()];
    let mut did = vec![Does::empty(); tracks.len()];
    let link = |(at, &pass): (usize, &u32)| {
        uses(pass).iter().for_each(|touch| did[touch.track as usize] |= touch.does);
        let orders = |touch: &&Touch| {
            let did = did[touch.track as usize];
            !did.is_empty() && (did | touch.does).contains(Does::WRITE)
        };
        let shared = uses(cycle[(at + 1) % cycle.len()]).iter().find(orders);
        uses(pass).iter().for_each(|touch| did[touch.track as usize] = Does::empty());
        CycleLink {
            pass: declared.named_pass(PassId(pass)),
            resource: shared.map(|touch| declared.named_resource(tracks[touch.track as usize].resource)),
        }
    };
    Error::Cycle { path: cycle.iter().enumerate().map(link).collect() }
}
