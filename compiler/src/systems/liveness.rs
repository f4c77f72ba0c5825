//! Liveness: marks the passes whose results can be observed.
//!
//! Only content edges count, so overwriting an image does not keep its earlier writer alive. O(uses + versions).

use super::tables::{Does, List, Stop, Touch, Track, Work, filled, nobody, reset};
use super::versions::{Content, Version, VersionId, Versioned};
use crate::declare::rows::NONE;
use crate::{Declared, Error, PassId};
use bumpalo::Bump;
use fixedbitset::FixedBitSet;

/// A version is made after those it needs, so one sweep from the last to the first finds them all. Only a history
/// leads to a later version, and those wait on a stack.
struct Needs<'b> {
    consumers: &'b mut [u32],
    swept: usize,
    behind: List<'b, usize>,
}

impl Needs<'_> {
    #[inline]
    fn add(&mut self, version: VersionId) {
        let row = version.index();
        self.consumers[row] += 1;
        if row >= self.swept && self.consumers[row] == 1 {
            self.behind.push(row);
        }
    }
}

/// Fills `live`, and gives the number of live reads, joins and roots that need each version.
#[expect(clippy::too_many_arguments, reason = "a system's signature shows its tables")]
pub(crate) fn mark_live<'b>(
    work: &[Work],
    touches: &[Touch],
    contents: &[Content],
    versions: &[Version],
    roots: &[(VersionId, u32)],
    cull: bool,
    live: &mut FixedBitSet,
    scratch: &'b Bump,
) -> &'b [u32] {
    reset(live, work.len());
    let mut needs =
        Needs { consumers: filled(scratch, versions.len(), 0), swept: versions.len(), behind: List::new_in(scratch) };
    let mut revive = |pass: usize, needs: &mut Needs| {
        if !live.put(pass) {
            for content in &contents[work[pass].uses.rows()] {
                needs.add(content.reads[0]);
                if content.reads[1] != VersionId::OUTSIDE {
                    needs.add(content.reads[1]);
                }
            }
        }
    };
    roots.iter().for_each(|&(version, _)| needs.add(version));
    (0..work.len()).filter(|&pass| !cull || work[pass].side_effect).for_each(|pass| revive(pass, &mut needs));
    for row in (1..versions.len()).rev() {
        needs.swept = row;
        let mut next = (needs.consumers[row] != 0).then_some(row);
        while let Some(row) = next {
            match versions[row] {
                Version { writer: NONE, parts } => parts.into_iter().for_each(|part| needs.add(part)),
                Version { writer, .. } => revive(touches[writer as usize].pass.index(), &mut needs),
            }
            next = needs.behind.pop();
        }
    }
    needs.consumers
}

/// Refuses a live read of unwritten contents.
pub(crate) fn check_written(
    declared: &Declared,
    tracks: &[Track],
    touches: &[Touch],
    versioned: &Versioned,
    live: &FixedBitSet,
) -> Result<(), Stop> {
    let reads = versioned.unwritten.iter().map(|&(id, range)| (&touches[id.index()], range));
    let Some((touch, range)) = reads.filter(|(touch, _)| live[touch.pass.index()]).min_by_key(|(touch, _)| touch.pass)
    else {
        return Ok(());
    };
    let resource = declared.named_resource(tracks[touch.track as usize].resource);
    Err(Error::Unwritten { pass: declared.named_pass(touch.pass), resource, range }.into())
}

/// Lists the culled passes, and points their uses at nobody so that they leave no mark.
pub(crate) fn drop_dead(
    work: &[Work],
    live: &FixedBitSet,
    resources: usize,
    touches: &mut [Touch],
    culled: &mut Vec<PassId>,
) {
    for pass in live.zeroes().take_while(|&pass| pass < work.len()) {
        culled.push(PassId(pass as u32));
        touches[work[pass].uses.rows()]
            .iter_mut()
            .for_each(|touch| (touch.track, touch.does) = (nobody(resources), touch.does - Does::CUT));
    }
}
