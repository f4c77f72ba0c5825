//! Uses of one resource by one pass: refuses those that conflict, and makes the rest agree on a layout.

use super::{Lowering, rules};
use crate::systems::lists::List;
use crate::systems::tables::{Class, Does, Touch};
use crate::{Access, AccessSet, Error, Layout, Range, Span, Subresources, UseId};

/// A use of one mip, or of bytes, as an interval of layers or bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Piece {
    track: u32,
    mip: u32,
    start: u64,
    end: u64,
    /// Which of the pass's uses it is.
    at: u32,
}

/// O(n log n) in the pass's tangled uses: a sweep keeps one open piece for each way of using a track.
#[inline(never)]
pub(super) fn reconcile(
    cx: &Lowering,
    uses: Span,
    touches: &mut [Touch],
    pieces: &mut List<Piece>,
) -> Result<(), Box<Error>> {
    pieces.clear();
    let rows = (0..).zip(&cx.declared.use_rows()[uses.rows()]);
    for ((at, row), touch) in rows.zip(&*touches).filter(|(_, touch)| touch.does.contains(Does::TANGLED)) {
        let track = touch.track;
        match cx.range(row, touch) {
            Range::Bytes { start, end } => pieces.push(Piece { track, mip: 0, start, end, at }),
            Range::Image(Subresources { mips, layers, .. }) => {
                let (start, end) = (layers.start.into(), layers.end.into());
                (mips.start..mips.end).for_each(|mip| pieces.push(Piece { track, mip, start, end, at }));
            }
        }
    }
    // As in a pass that makes one mip or layer from another.
    if matches!(&pieces[..], [a, b] if a.mip != b.mip || a.end <= b.start || b.end <= a.start) {
        return Ok(());
    }
    pieces.sort_unstable();
    for of_track in pieces.chunk_by_mut(|a, b| a.track == b.track).filter(|pieces| pieces.len() > 1) {
        let (mut writes, mut layouts_differ, mut classes_differ) = (false, false, false);
        let (mut accesses, mut written, mut read) = (AccessSet::EMPTY, Does::empty(), Does::empty());
        for of_mip in of_track.chunk_by_mut(|a, b| a.mip == b.mip) {
            // The open pieces are kept at the front, where the sweep has passed.
            let mut open = 0;
            for next in 0..of_mip.len() {
                let piece = of_mip[next];
                let this = &touches[piece.at as usize];
                let mut kin = None;
                for (row, earlier) in of_mip[..open].iter().enumerate() {
                    let other = &touches[earlier.at as usize];
                    if earlier.end > piece.start {
                        if conflicts(this, other) {
                            return Err(conflict(cx, uses.start + earlier.at, uses.start + piece.at).into());
                        }
                        writes |= (this.does | other.does).contains(Does::WRITE) && this.class != Class::Unordered;
                        layouts_differ |= this.layout != other.layout;
                        classes_differ |= this.class != other.class;
                    }
                    if (other.access, other.does, other.class) == (this.access, this.does, this.class) {
                        kin = Some(row);
                    }
                }
                match kin {
                    Some(row) if of_mip[row].end >= piece.end => {}
                    Some(row) => of_mip.swap(row, next),
                    None => {
                        of_mip.swap(open, next);
                        open += 1;
                    }
                }
                accesses = accesses.with(this.access);
                *(if this.access == Access::Depth { &mut written } else { &mut read }) |= this.does;
            }
        }
        let layout = layouts_differ.then(|| common_layout(accesses, written, read));
        if writes || classes_differ || layout.is_some() {
            for piece in of_track {
                let touch = &mut touches[piece.at as usize];
                touch.layout = layout.unwrap_or(touch.layout);
                if writes || classes_differ {
                    touch.class = Class::Exclusive;
                    touch.does -= Does::DISCARD;
                }
            }
        }
    }
    Ok(())
}

fn conflicts(a: &Touch, b: &Touch) -> bool {
    let both = |set: AccessSet| set.contains(a.access) && set.contains(b.access);
    let either = a.does | b.does;
    let is_refit = both(rules::OF_STRUCTURES) && a.access != b.access;
    either.contains(Does::WRITE)
        && (a.does & b.does).intersects(Does::FIRST_PLANE | Does::SECOND_PLANE)
        && (either.contains(Does::PINNED) || !(both(rules::STORAGE) || is_refit))
}

/// The layout for uses that overlap and would each have another. `written` has the planes of the
/// depth attachment, and `read` those of all other uses.
fn common_layout(accesses: AccessSet, written: Does, read: Does) -> Layout {
    const OF_DEPTH: AccessSet = AccessSet::of(&[Access::Depth, Access::DepthRead, Access::Sampled, Access::Input]);
    let planes = written & (Does::FIRST_PLANE | Does::SECOND_PLANE);
    match accesses.is_within(OF_DEPTH) && !planes.intersects(read) {
        true if planes == Does::FIRST_PLANE => Layout::DepthAttachmentStencilReadOnly,
        true if planes == Does::SECOND_PLANE => Layout::DepthReadOnlyStencilAttachment,
        _ => Layout::General,
    }
}

#[cold]
fn conflict(cx: &Lowering, a: u32, b: u32) -> Error {
    let pass = cx.declared.pass_of(UseId(a));
    let [first, second] = [a.min(b), a.max(b)].map(|id| cx.declared.use_in(pass, UseId(id)));
    Error::Conflict {
        pass: cx.declared.named_pass(pass),
        resource: cx.declared.named_resource(first.resource),
        range: first.range.intersection(second.range).unwrap_or(first.range),
        first: first.access,
        second: second.access,
    }
}
