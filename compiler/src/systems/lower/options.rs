//! Checks and applies what a use says beyond its resource and access: range, view, stages and pin.

use super::shapes::{Extent, Summary};
use super::{Lowering, Special, rules};
use crate::declare::rows::{UseFlags, UseRow};
use crate::systems::tables::{Class, Does, Touch, Work};
use crate::{
    Access, Aspects, Desc, Error, FormatKind, ImageDesc, Load, Ownership, PassKind, Range, Selection, Subresources,
    UseId,
};

/// Lowers any use whose touch has its template, and gives how much it covers.
#[cold]
#[inline(never)]
pub(super) fn apply(
    cx: &Lowering,
    id: UseId,
    row: &UseRow,
    summary: &mut Summary,
    touch: &mut Touch,
    work: &mut Work,
    special: &mut Special,
) -> Result<Extent, Box<Error>> {
    if touch.scope.is_empty() || !summary.allowed.contains(row.access) || !cx.device.shader_stages.contains(row.stages)
    {
        return Err(cx.invalid(touch, refusal(cx, row, summary, work.kind)).into());
    }
    apply_flags(cx, row, touch).map_err(|cause| cx.invalid(touch, cause))?;
    let until = &mut summary.used_until[usize::from(row.flags.contains(UseFlags::PREVIOUS))];
    if *until > work.uses.start {
        special.repeated.extend_from_slice_copy(&[UseId(*until - 1), id]);
        work.does |= Does::TANGLED;
    }
    (*until, summary.declared) = (id.0 + 1, summary.declared.with(row.access));
    work.does |= touch.does & Does::UNCOMMON;
    if row.has_detail() { apply_detail(cx, id, row, summary.extent, touch, special) } else { Ok(summary.extent) }
}

#[inline(always)]
fn apply_detail(
    cx: &Lowering,
    id: UseId,
    row: &UseRow,
    mut extent: Extent,
    touch: &mut Touch,
    special: &mut Special,
) -> Result<Extent, Box<Error>> {
    let super::Shape { desc, whole, .. } = cx.shape(touch);
    let (detail, range) = (cx.declared.detail(row), cx.declared.range_within(row, whole));
    check_selection(desc, range, &detail.selection, row.access).map_err(|cause| cx.invalid(touch, cause))?;
    if !whole.holds(range) {
        let (pass, resource) = (cx.declared.named_pass(touch.pass), cx.declared.named_resource(row.resource));
        return Err(Error::OutOfBounds { pass, resource, range, whole: (*whole).into() }.into());
    }
    if range != *whole {
        let fraction = match (range, whole) {
            // Layers are all of one size, where mips have to be summed.
            (Range::Image(part), Range::Image(all)) if part.mips == all.mips => {
                part.layers.len() as f32 / all.layers.end as f32
            }
            _ => desc.bytes_of(range) as f32 / extent.bytes,
        };
        extent = Extent { bytes: extent.bytes * fraction, outputs: extent.outputs * fraction };
        narrow(touch, id, range, *whole, special);
    }
    if detail.selection.cube || detail.selection.format.is_some() {
        special.viewed.push(id);
    }
    if let Some(writer) = detail.written_by {
        let cause = if row.access.writes() || row.flags.contains(UseFlags::PREVIOUS) {
            "only a read of this frame's contents can be pinned with `written_by`"
        } else if writer >= touch.pass {
            "`written_by` must name an earlier pass"
        } else {
            touch.does |= Does::PINNED;
            special.pins.push((writer, id));
            return Ok(extent);
        };
        return Err(cx.invalid(touch, cause).into());
    }
    Ok(extent)
}

/// Makes `touch` cover `range`, which is less than `whole`.
#[inline]
pub(super) fn narrow(touch: &mut Touch, id: UseId, range: Range, whole: Range, special: &mut Special) {
    let mut all_aspects = range;
    if let (Range::Image(part), Range::Image(whole)) = (range, whole)
        && part.aspects != whole.aspects
    {
        // The other aspect changes layout with this one, and must keep its contents.
        touch.does -=
            Does::DISCARD | if part.aspects == Aspects::DEPTH { Does::SECOND_PLANE } else { Does::FIRST_PLANE };
        all_aspects = Range::Image(Subresources { aspects: whole.aspects, ..part });
    }
    if all_aspects != whole && !touch.does.contains(Does::PART) {
        touch.does |= Does::PART;
        special.partial.push((id, range));
    }
}

/// Why a use's access or stages are not valid.
#[cold]
fn refusal(cx: &Lowering, row: &UseRow, summary: &Summary, kind: PassKind) -> String {
    let shape = &cx.shapes[cx.tracks[row.resource.index()].shape as usize];
    if !rules::of_pass(kind).contains(row.access) {
        return format!("a {kind} pass cannot make that use");
    }
    if !shape.summary.allowed.contains(row.access) {
        return match shape.desc {
            Desc::Image(image) if image.samples > 1 => format!("it is a multisampled {} image", image.format),
            Desc::Image(image) => format!("it is a {} image", image.format),
            Desc::Buffer(_) => "it is a buffer".into(),
            Desc::AccelerationStructure(_) => "it is an acceleration structure".into(),
        };
    }
    if !summary.allowed.contains(row.access) {
        return "its usage, which is fixed when it is made, does not allow that".into();
    }
    if rules::rule(row.access, row.load).does.is_empty() {
        return format!("that use cannot have the load `{}`", row.load);
    }
    if !kind.shader_stages().contains(row.stages) {
        return format!("a {kind} pass does not run all of its stages");
    }
    if !cx.device.shader_stages.contains(row.stages) {
        return "the device does not have all of its stages on".into();
    }
    format!("the device has no shader stage on that a {kind} pass runs")
}

#[inline(always)]
fn apply_flags(cx: &Lowering, row: &UseRow, touch: &mut Touch) -> Result<(), &'static str> {
    if row.flags.contains(UseFlags::PREVIOUS) {
        if !matches!(cx.declared.resource(row.resource).ownership, Ownership::History) {
            return Err("only a history resource has `previous` contents");
        }
        if row.access.writes() {
            return Err("`previous` contents can only be read");
        }
        touch.track = cx.tracks[row.resource.index()].twin;
    }
    if row.flags.contains(UseFlags::UNORDERED) {
        if !rules::STORAGE.contains(row.access) {
            return Err("only a storage use can be `unordered`");
        }
        // A write that throws earlier contents away cannot change places with the writes that made them.
        if row.load == Load::Keep {
            touch.class = Class::Unordered;
        }
    }
    Ok(())
}

fn check_selection(desc: &Desc, range: Range, selection: &Selection, access: Access) -> Result<(), &'static str> {
    let of_images = selection.mips.is_some()
        || selection.layers.is_some()
        || selection.aspect.is_some()
        || selection.format.is_some()
        || selection.cube;
    match (desc, range) {
        (Desc::Image(_), _) if selection.bytes.is_some() => Err("an image has no byte range"),
        (Desc::Image(image), Range::Image(part)) => check_view(image, part, selection, access),
        _ if of_images => Err("only an image has mips, layers, aspects and views"),
        (Desc::AccelerationStructure(_), _) if selection.bytes.is_some() => Err("a structure is used whole"),
        _ => Ok(()),
    }
}

fn check_view(
    image: &ImageDesc,
    part: Subresources,
    selection: &Selection,
    access: Access,
) -> Result<(), &'static str> {
    let format = selection.format.unwrap_or(image.format);
    let in_shader = rules::STORAGE.with(Access::Sampled).contains(access);
    if part.aspects.is_empty() || !image.format.aspects().contains(part.aspects) {
        Err("its format lacks that aspect")
    } else if format != image.format && !image.format.is_compatible_with(format) {
        Err("the view's format is not compatible with its own")
    } else if format.kind() == FormatKind::Encoded && !rules::OF_ENCODED_IMAGES.contains(access) {
        Err("the view's format does not allow that")
    } else if selection.cube && !in_shader {
        Err("only a sampled or storage use can view it as a cube")
    } else if selection.cube
        && (image.size[0] != image.size[1] || image.samples > 1 || !part.layers.len().is_multiple_of(6))
    {
        Err("a cube view takes square, single-sampled layers in sixes")
    } else {
        Ok(())
    }
}
