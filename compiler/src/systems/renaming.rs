//! Renaming: gives each version of a transient that starts afresh a track of its own. O(uses).
//!
//! Such a version then waits for no reader of the one before. Those that gain nothing by it are joined again once
//! lifetimes are known.

use super::cells::{self, Cells};
use super::lists::{List, filled};
use super::lower::{Shape, rules::Texels};
use super::tables::{Does, Stop, Touch, Track, Work};
use crate::store::Rows;
use crate::{PassId, Role, UseId};
use bumpalo::Bump;

/// Each track has a state for every cell, so a finely cut resource is renamed only if it must be.
const MOST_CELLS: u32 = 256;
const BOTH_PLANES: Does = Does::FIRST_PLANE.union(Does::SECOND_PLANE);

/// The tables that renaming reads.
pub(crate) struct Renamer<'a> {
    pub shapes: &'a [Shape],
    pub cells: &'a Cells<'a>,
    pub work: &'a [Work],
    pub pins: &'a [(PassId, UseId)],
    pub merging: bool,
}

impl Renamer<'_> {
    /// `role` says which to rename: every [`Role::FreeVersion`] that cannot spoil a merge, or each
    /// [`Role::PinnedVersion`] that overwrites contents which a pinned read has yet to see.
    ///
    /// Gives the uses whose tracks it may have changed.
    pub fn rename<'b>(
        &self,
        role: Role,
        touches: &mut [Touch],
        tracks: &mut Rows<Track>,
        scratch: &'b Bump,
    ) -> Result<&'b [u32], Stop> {
        let Self { shapes, cells, work, pins, merging } = *self;
        #[derive(Clone, Copy)]
        struct Latest {
            track: u32,
            /// What its last use did. Empty before the first.
            did: Does,
            /// The last pass with a pinned read of it.
            pinned_until: PassId,
        }
        let first = Latest { track: 0, did: Does::empty(), pinned_until: PassId(0) };
        let latest = scratch.alloc_slice_fill_with(tracks.len(), |track| Latest { track: track as u32, ..first });
        // For each track, the planes that this pass overwrites whole, and `READ` if it reads any part.
        let in_pass = filled(scratch, tracks.len(), Does::empty());
        let mut pins = pins.iter().peekable();
        let (mut rewritten, all) = (List::with_capacity_in(touches.len(), scratch), &**tracks);
        (0..)
            .zip(&*touches)
            .filter(|(_, touch)| all[touch.track as usize].rewritten)
            .for_each(|(id, _)| rewritten.push(id));
        let rewritten = rewritten.into_bump_slice();
        let mut rest = rewritten;
        while let Some(pass) = rest.first().map(|&id| touches[id as usize].pass) {
            let own;
            (own, rest) = rest.split_at(rest.iter().take_while(|&&id| id < work[pass.index()].uses.end).count());
            for touch in own.iter().map(|&id| &touches[id as usize]).filter(|touch| !touch.does.contains(Does::PINNED))
            {
                let overwrites = touch.does & (Does::REPLACE | Does::READ | Does::PART) == Does::REPLACE;
                in_pass[touch.track as usize] |= touch.does & if overwrites { BOTH_PLANES } else { Does::READ };
            }
            for &id in own {
                let touch = &mut touches[id as usize];
                if touch.does.contains(Does::PINNED) {
                    continue;
                }
                let (covered, latest) =
                    (std::mem::take(&mut in_pass[touch.track as usize]), &mut latest[touch.track as usize]);
                if covered.contains(Does::FIRST_PLANE) && !covered.contains(Does::READ) && !latest.did.is_empty() {
                    let track = tracks[touch.track as usize];
                    let afresh = covered == BOTH_PLANES
                        || shapes[track.shape as usize].summary.texels != Texels::DepthAndStencil;
                    let wanted = match role {
                        Role::PinnedVersion => latest.pinned_until > pass,
                        _ => {
                            !(merging && (touch.does & latest.did).contains(Does::ATTACH))
                                && cells.count(&track) <= MOST_CELLS
                        }
                    };
                    if afresh && wanted {
                        *latest = Latest { track: tracks.push(Track { twin: latest.track, role, ..track })?, ..first };
                    }
                }
                latest.did = touch.does;
                touch.track = latest.track;
            }
            while let Some(&(_, id)) = pins.next_if(|(writer, _)| *writer <= pass) {
                let touch = &mut touches[id.index()];
                let latest = &mut latest[touch.track as usize];
                latest.pinned_until = latest.pinned_until.max(touch.pass);
                touch.track = latest.track;
            }
        }
        let copies = tracks
            .iter()
            .rev()
            .take_while(|track| matches!(track.role, Role::PinnedVersion | Role::FreeVersion))
            .map(|track| cells.count(track) as usize);
        cells::check_limit(cells.total + copies.sum::<usize>())?;
        Ok(rewritten)
    }
}
