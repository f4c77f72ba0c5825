//! Declared order: the order of declaration, with each pinned read moved up before what overwrites its contents.

use super::hazards::{Edge, Uses, find_pinned_hazards};
use super::lists::{Buckets, List, filled};
use super::renaming::Renamer;
use super::tables::{Does, Stop, Touch, Track, Work};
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
        let before = predecessors(work.len(), edges, scratch);
        let before = |pass: u32| before.of(pass as usize).iter().copied();
        match stable_order(work.len(), live.ones().map(|pass| pass as u32), before, <[u32]>::sort_unstable, scratch) {
            Ok(order) => {
                passes.extend(order.into_iter().map(PassId));
                break;
            }
            Err(_) if !exact => {}
            Err(cycle) if renamed => return Err(cycle_error(declared, tracks, work, touches, &cycle).into()),
            Err(_) => _ = renamer.rename(Role::PinnedVersion, touches, tracks, scratch)?,
        }
    }
    Ok(passes.into_bump_slice())
}

/// Sorts `vertices`, which are below `count`, so that each comes after its predecessors. Those move up only as far as
/// they must, in the order that `arrange` gives them. If there is a cycle, gives it in place of the order, each vertex
/// before the next. O(vertices + edges).
#[inline]
pub(crate) fn stable_order<'b, P: Iterator<Item = u32>>(
    count: usize,
    vertices: impl Iterator<Item = u32>,
    predecessors: impl Fn(u32) -> P,
    arrange: impl Fn(&mut [u32]),
    scratch: &'b Bump,
) -> Result<List<'b, u32>, List<'b, u32>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Seen {
        No,
        Open,
        Placed,
    }
    let seen = filled(scratch, count, Seen::No);
    // Above each open vertex lie its predecessors that had no place yet.
    let (mut order, mut stack) = (List::with_capacity_in(count, scratch), List::with_capacity_in(16, scratch));
    for root in vertices {
        if seen[root as usize] == Seen::No && predecessors(root).all(|other| seen[other as usize] == Seen::Placed) {
            seen[root as usize] = Seen::Placed;
            order.push(root);
            continue;
        }
        stack.push(root);
        while let Some(&vertex) = stack.last() {
            let above = stack.len();
            if seen[vertex as usize] == Seen::No {
                seen[vertex as usize] = Seen::Open;
                predecessors(vertex)
                    .filter(|&other| seen[other as usize] != Seen::Placed)
                    .for_each(|other| stack.push(other));
            }
            if stack.len() == above {
                stack.pop();
                if std::mem::replace(&mut seen[vertex as usize], Seen::Placed) == Seen::Open {
                    order.push(vertex);
                }
            } else if let Some(&open) = stack[above..].iter().find(|&&other| seen[other as usize] == Seen::Open) {
                let is_open = |&other: &u32| std::mem::replace(&mut seen[other as usize], Seen::Placed) == Seen::Open;
                let back = stack[..above].iter().rev().copied().filter(is_open).take_while(|&other| other != open);
                return Err(List::from_iter_in(back.chain([open]), scratch));
            } else {
                arrange(&mut stack[above..]);
                stack[above..].reverse();
            }
        }
    }
    Ok(order)
}

/// The predecessors of each of `vertices` vertices.
pub(crate) fn predecessors<'b>(vertices: usize, edges: &[Edge], scratch: &'b Bump) -> Buckets<'b> {
    Buckets::new(vertices, edges.iter().map(|edge| (edge.to, edge.from)), scratch)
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
