//! Checks each resource, and gives it a track.

use super::rules;
use super::shapes::{Shapes, Summary};
use crate::store::Rows;
use crate::systems::lists::List;
use crate::systems::tables::{Stop, Track};
use crate::{Access, AccessSet, Declared, Device, Error, Import, Ownership, ResourceDecl, ResourceId, Role, State};
use bumpalo::Bump;

/// Fills the tracks. Gives a summary of each resource, and those that outlive the frame.
#[inline(never)]
pub(super) fn lower_resources<'b, 't>(
    declared: &Declared,
    device: &Device,
    shapes: &mut Shapes,
    tracks: &mut Rows<Track>,
    scratch: &'b Bump,
    temporary: &'t Bump,
) -> Result<(&'t mut [Summary], List<'b, ResourceId>), Stop> {
    let resources = declared.resources();
    shapes.begin(resources.len(), device.alignment);
    let mut outside = List::with_capacity_in(64, scratch);
    let rows = tracks.extend(resources.len() + 1)?;
    for ((resource, decl), track) in declared.resource_ids().zip(resources).zip(&mut *rows) {
        let bad_size = |cause| Error::BadSize { resource: declared.named_resource(resource), cause };
        let (shape, known) = shapes.of(&decl.desc).map_err(bad_size)?;
        *track = Track { bytes: known.estimated_bytes, resource, shape, ..Track::NOBODY };
        if !matches!(decl.ownership, Ownership::Transient) || decl.usage != AccessSet::EMPTY {
            outside.push(resource);
        }
    }
    rows[resources.len()] = Track::NOBODY;
    let (shapes, rows) = (&*shapes.rows, &rows[..resources.len()]);
    let summaries = temporary.alloc_slice_fill_with(rows.len(), |row| shapes[rows[row].shape as usize].summary);
    for &resource in &outside {
        let (row, decl) = (resource.index(), &resources[resource.index()]);
        tracks[row].bytes = 0;
        summaries[row].allowed = check_outside(decl, summaries[row].allowed, device)
            .map_err(|cause| Error::InvalidResource { resource: declared.named_resource(resource), cause })?;
        if matches!(decl.ownership, Ownership::History) {
            let previous = Track { twin: resource.0, role: Role::Previous, ..tracks[row] };
            tracks[row].twin = tracks.push(previous)?;
        }
    }
    Ok((summaries, outside))
}

/// Checks a resource that outlives the frame, and gives the accesses allowed to it.
fn check_outside(decl: &ResourceDecl, accepts: AccessSet, device: &Device) -> Result<AccessSet, &'static str> {
    if decl.ownership == Ownership::Transient {
        return Err("a transient's usage is inferred, so it cannot be stated");
    }
    if !decl.usage.is_within(accepts) {
        return Err("its usage lists an access that does not suit its kind or format");
    }
    let mut allowed =
        if decl.usage == AccessSet::EMPTY { accepts } else { same_flags(decl.usage).intersection(accepts) };
    if !allowed.contains(Access::Sampled) {
        // Outside its writer's render pass, an input is read as a sampled image.
        allowed = allowed.without(Access::Input);
    }
    if let Ownership::Import(Import { from, to, from_queue, to_queue, .. }) = decl.ownership {
        if to == Some(State::Undefined) {
            return Err("an import cannot end as `undefined`");
        }
        let check = |state, queue| {
            Err(match state {
                State::Present if decl.desc.image().is_none() => "only an image can be presented",
                State::Used(access) if !allowed.contains(access) => {
                    "its import state does not suit its kind, format or usage"
                }
                State::Used(access) if rules::outside_scope(access, device.stand_in(queue), device).is_empty() => {
                    "its import state is a use that its queue or the device cannot make"
                }
                _ => return Ok(()),
            })
        };
        check(from, from_queue)?;
        if to.is_some() || to_queue != from_queue {
            check(to.unwrap_or(from), to_queue)?;
        }
    }
    Ok(allowed)
}

/// `usage` and the accesses that need no other Vulkan usage flag.
fn same_flags(usage: AccessSet) -> AccessSet {
    use Access::*;
    const ALIKE: [AccessSet; 6] = [
        rules::STORAGE,
        rules::OF_STRUCTURES,
        AccessSet::of(&[CopySrc, BlitSrc]),
        AccessSet::of(&[CopyDst, BlitDst, Clear]),
        AccessSet::of(&[Color, Resolve]),
        AccessSet::of(&[Depth, DepthRead, Resolve]),
    ];
    let usage = if usage.contains(Input) { usage.with(Sampled) } else { usage };
    ALIKE.into_iter().filter(|alike| alike.intersects(usage)).fold(usage, AccessSet::union)
}
