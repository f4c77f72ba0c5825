//! Liveness: marks the passes whose results can be observed.
//!
//! Only content edges count, so overwriting an image does not keep its earlier writer alive. O(uses + versions).

use super::lists::{List, filled, reset};
use super::tables::{Does, Stop, Touch, Track, Work, nobody};
use super::versions::{Content, Version, VersionId, Versioned};
use crate::{Declared, Error, PassId};
use bumpalo::Bump;
use fixedbitset::{Block, FixedBitSet};

struct Sweep<'a, 'b> {
    work: &'a [Work],
    contents: &'a [Content],
    versions: &'a [Version],
    live: &'a mut FixedBitSet,
    consumers: &'b mut [u32],
    stack: List<'b, VersionId>,
}

impl Sweep<'_, '_> {
    /// A pass's readers come after it, so one sweep from the last use to the first finds them all. This part of it
    /// stops at a live use that sees more than one write, and gives that.
    #[inline(never)]
    fn plain_reads(&mut self, touches: &[Touch]) -> Option<usize> {
        const BITS: usize = Block::BITS as usize;
        let (live, versions) = (self.live.as_mut_slice(), self.versions);
        let consumers = &mut self.consumers[..versions.len()];
        touches.iter().zip(self.contents).rposition(|(touch, &Content { reads: [first, second], .. })| {
            if live[touch.pass.index() / BITS] >> (touch.pass.index() % BITS) & 1 == 0 {
                return false;
            }
            let (Version::Written(pass), VersionId::OUTSIDE) = (versions[first.index()], second) else {
                return true;
            };
            consumers[first.index()] += 1;
            live[pass.index() / BITS] |= 1 << (pass.index() % BITS);
            false
        })
    }

    /// Marks what a version needs, while the sweep is at pass `now`. Only a history leads to a pass behind it.
    #[inline(never)]
    fn need(&mut self, version: VersionId, now: PassId) {
        let mut next = Some(version);
        while let Some(version) = next {
            self.consumers[version.index()] += 1;
            match self.versions[version.index()] {
                _ if self.consumers[version.index()] > 1 || version.index() == 0 => {}
                Version::Joined([first, second]) => {
                    self.stack.push(first);
                    next = Some(second);
                    continue;
                }
                Version::Written(pass) => {
                    if !self.live.put(pass.index()) && pass > now {
                        self.stack
                            .extend(self.contents[self.work[pass.index()].uses.rows()].iter().flat_map(|it| it.reads));
                    }
                }
            }
            next = self.stack.pop();
        }
    }
}

/// Fills `live`, and gives the number of live reads, joins and roots that need each version. Without `cull`, all are
/// live.
#[expect(clippy::too_many_arguments, reason = "a system's signature shows its tables")]
pub(crate) fn mark_live<'b>(
    work: &[Work],
    touches: &[Touch],
    contents: &[Content],
    versions: &[Version],
    roots: &[VersionId],
    cull: bool,
    live: &mut FixedBitSet,
    scratch: &'b Bump,
) -> &'b [u32] {
    let outside = PassId(work.len() as u32);
    reset(live, work.len() + 1);
    live.extend((0..work.len()).filter(|&pass| !cull || work[pass].side_effect));
    let (consumers, stack) = (filled(scratch, versions.len(), 0), List::with_capacity_in(16, scratch));
    let mut sweep = Sweep { work, contents, versions, live, consumers, stack };
    roots.iter().for_each(|&version| sweep.need(version, outside));
    let mut end = touches.len();
    while let Some(id) = sweep.plain_reads(&touches[..end]) {
        contents[id]
            .reads
            .into_iter()
            .filter(|read| read.index() != 0)
            .for_each(|read| sweep.need(read, touches[id].pass));
        end = id;
    }
    sweep.live.remove(outside.index());
    sweep.consumers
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
