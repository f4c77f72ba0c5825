//! The attachments of a render pass that has several passes, inputs or resolves.

use super::lists::List;
use super::lower::rules;
use super::merging::reads_own_pixel;
use super::steps::Bound;
use super::tables::{Class, Does, Touch};
use super::versions::{VersionId, planes};
use crate::{Access, Aspects, Attachment, Layout, Slot, Step, StoreOp, UseId};

/// What the render pass has done to an attachment so far.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    /// The last version written, if any, and how many outside the render pass need it.
    version: Option<(VersionId, u32)>,
    /// Whether it was written, or read as an input, since the last barrier inside the render pass.
    written: bool,
    read: bool,
    is_input: bool,
}

#[inline(never)]
pub(super) fn bind(bound: &mut Bound, steps: &mut [Step], touches: &mut [Touch], progress: &mut List<Progress>) {
    let (work, contents) = (bound.from.work, bound.from.contents);
    let ids_of = |step: &Step| (work[step.pass.index()].uses.start..work[step.pass.index()].uses.end).map(UseId);
    progress.clear();
    for step in &mut *steps {
        // The attachments that this pass writes, and those that it reads as inputs.
        let (earlier, mut writes, mut inputs) = (progress.len(), 0u64, 0u64);
        for id in ids_of(step) {
            let touch = &mut touches[id.index()];
            if !touch.does.contains(Does::DRAWN) && touch.access != Access::ShadingRate {
                continue;
            }
            let planes = planes(touch);
            let mut rows = [None; 2];
            planes.clone().for_each(|plane| rows[plane] = find(bound, &progress[..earlier], id, touch, plane));
            if let Some(&row) = rows.iter().flatten().next() {
                touch.slot = Some(bound.own()[row].slot);
                touch.clears = touch.does.contains(Does::CLEAR);
            } else if matches!(touch.access, Access::Input | Access::Sampled) {
                touch.access = Access::Sampled;
            } else {
                bound.attach(id, touch);
                planes.clone().zip(progress.len()..).for_each(|(plane, row)| rows[plane] = Some(row));
                progress.resize(bound.own().len(), Progress::default());
            }
            for plane in planes {
                let Some(row) = rows[plane] else { continue };
                if let Some((version, consumers)) = &mut progress[row].version {
                    *consumers -= u32::from(contents[id.index()].reads[plane] == *version);
                }
                if touch.does.contains(Does::WRITE) {
                    progress[row].version = Some((contents[id.index()].writes[plane], bound.consumers(id, plane)));
                    writes |= 1 << row;
                }
                inputs |= u64::from(touch.access == Access::Input) << row;
            }
        }
        let has = |rows: u64, row: usize| rows >> row & 1 != 0;
        step.local_barrier =
            progress.iter().enumerate().any(|(row, it)| it.written && has(inputs, row) || it.read && has(writes, row));
        for (row, it) in progress.iter_mut().enumerate() {
            it.written = it.written && !step.local_barrier || has(writes, row);
            it.read = it.read && !step.local_barrier || has(inputs, row);
            it.is_input |= has(inputs, row);
        }
    }
    let merged = steps.len() > 1;
    for id in steps.iter().flat_map(ids_of) {
        if touches[id.index()].access == Access::Resolve {
            attach_resolve(bound, id, touches);
        } else if merged && touches[id.index()].slot.is_some() {
            share_layout(bound.own(), progress, &mut touches[id.index()]);
        }
    }
    for (attachment, progress) in bound.own_mut().iter_mut().zip(&*progress) {
        attachment.layout = touches[attachment.first_use.index()].layout;
        if let Some((_, consumers)) = progress.version {
            attachment.store = if consumers > 0 { StoreOp::Store } else { StoreOp::Discard };
        }
    }
}

/// The attachment that an earlier pass of the group bound for this plane of a use. An input has one only if the group
/// writes the image.
fn find(bound: &Bound, earlier: &[Progress], id: UseId, touch: &Touch, plane: usize) -> Option<usize> {
    let of_track = || {
        bound.own().iter().zip(earlier).enumerate().filter(|(_, (attachment, _))| attachment.instance.0 == touch.track)
    };
    if matches!(touch.access, Access::Input | Access::Sampled)
        && of_track().all(|(_, (_, progress))| progress.version.is_none())
    {
        return None;
    }
    let declared = bound.from.declared;
    let is_it = |attachment: &Attachment| {
        let same_slot = match attachment.slot {
            Slot::Color(_) => touch.access != Access::ShadingRate,
            slot => slot == bound.slot_of(touch, plane),
        };
        same_slot && reads_own_pixel(declared, id, attachment.first_use)
    };
    of_track().find(|(_, (attachment, _))| is_it(attachment)).map(|(row, _)| row)
}

/// Makes all uses of an image that the group writes one access, in one layout.
fn share_layout(attachments: &[Attachment], progress: &[Progress], touch: &mut Touch) {
    let of_track = || {
        attachments.iter().zip(progress).filter(|(it, _)| it.instance.0 == touch.track).map(|(_, progress)| progress)
    };
    if of_track().any(|progress| progress.version.is_some()) {
        let layout = match touch.layout {
            _ if of_track().any(|progress| progress.is_input) => Layout::LocalRead,
            Layout::DepthStencilReadOnly => Layout::DepthStencilAttachment,
            layout => layout,
        };
        (touch.layout, touch.class) = (layout, Class::Exclusive);
        if touch.access == Access::Input {
            touch.scope = rules::INPUT_READ;
        }
    }
}

fn attach_resolve(bound: &mut Bound, resolve: UseId, touches: &[Touch]) {
    let (declared, pass) = (bound.from.declared, touches[resolve.index()].pass);
    let source = declared.resolve_source(pass, resolve).expect("lowering checked each resolve");
    let aspects = declared.use_in(pass, resolve).range.image().map(|part| part.aspects).unwrap_or_default();
    for attachment in bound.own_mut() {
        let is_source = match attachment.slot {
            Slot::Depth => aspects.contains(Aspects::DEPTH),
            Slot::Stencil => aspects.contains(Aspects::STENCIL),
            slot => touches[source.id.index()].slot == Some(slot),
        };
        if is_source {
            attachment.resolve = Some(resolve);
        }
    }
}
