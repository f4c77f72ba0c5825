//! Checks and applies what a use says beyond its resource and access: range, view, stages and pin.

use super::{Extent, Lowering, Special, Summary, rules};
use crate::declare::rows::{NONE, UseFlags, UseRow};
use crate::systems::tables::{Class, Does, Touch};
use crate::{Access, Aspects, Desc, Error, FormatKind, ImageDesc, Load, Ownership, Range, Subresources, Use, UseId};

#[inline(never)]
pub(super) fn apply(
    cx: &Lowering,
    id: UseId,
    summary: &Summary,
    touch: &mut Touch,
    special: &mut Special,
) -> Result<Extent, Box<Error>> {
    let mut extent = Extent { bytes: summary.bytes, outputs: summary.outputs };
    let row = &cx.declared.use_rows()[id.index()];
    check_row(cx, row, summary, touch).map_err(|cause| cx.invalid(touch, cause))?;
    if row.detail == NONE {
        return Ok(extent);
    }
    let used = cx.declared.use_in(touch.pass, id);
    let desc = &cx.declared.resource(row.resource).desc;
    check_selection(desc, &used).map_err(|cause| cx.invalid(touch, cause))?;
    let whole = desc.whole();
    if used.range.intersection(whole) != Some(used.range) {
        let (pass, resource) = (cx.declared.named_pass(touch.pass), cx.declared.named_resource(row.resource));
        return Err(Error::OutOfBounds { pass, resource, range: used.range, whole: whole.into() }.into());
    }
    if used.range != whole {
        let fraction = desc.bytes_of(used.range) as f32 / extent.bytes;
        extent = Extent { bytes: extent.bytes * fraction, outputs: extent.outputs * fraction };
        narrow(touch, id, used.range, whole, special);
    }
    if used.selection.cube || used.selection.format.is_some() {
        special.viewed.push(id);
    }
    if let Some(writer) = used.written_by {
        let cause = if used.access.writes() || used.previous {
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
        special.partial.push(id);
    }
}

fn check_row(cx: &Lowering, row: &UseRow, summary: &Summary, touch: &mut Touch) -> Result<(), String> {
    let (track, kind) = (&cx.tracks[row.resource.index()], cx.declared.pass(touch.pass).kind);
    let (shape, rule) = (&cx.shapes[track.shape as usize], rules::rule(row.access, row.load));
    if !rules::of_pass(kind).contains(row.access) {
        return Err(format!("a {kind} pass cannot make that use"));
    }
    if !shape.summary.allowed.contains(row.access) {
        return Err(match shape.desc {
            Desc::Image(image) if image.samples > 1 => format!("it is a multisampled {} image", image.format),
            Desc::Image(image) => format!("it is a {} image", image.format),
            Desc::Buffer(_) => "it is a buffer".into(),
            Desc::AccelerationStructure(_) => "it is an acceleration structure".into(),
        });
    }
    if !summary.allowed.contains(row.access) {
        return Err("its usage, which is fixed when it is made, does not allow that".into());
    }
    if rule.does.is_empty() {
        return Err(format!("that use cannot have the load `{}`", row.load));
    }
    if !row.stages.is_empty() {
        if !kind.shader_stages().contains(row.stages) {
            return Err(format!("a {kind} pass does not run all of its stages"));
        }
        if !cx.device.shader_stages.contains(row.stages) {
            return Err("the device does not have all of its stages on".into());
        }
        touch.scope.stages = rule.scope.stages | rule.in_shaders & rules::pipeline_stages(row.stages);
    }
    if touch.scope.is_empty() {
        return Err(format!("the device has no shader stage on that a {kind} pass runs"));
    }
    if row.flags.contains(UseFlags::PREVIOUS) {
        if cx.declared.resource(row.resource).ownership != Ownership::History {
            return Err("only a history resource has `previous` contents".into());
        }
        if row.access.writes() {
            return Err("`previous` contents can only be read".into());
        }
        touch.track = track.twin;
    }
    if row.flags.contains(UseFlags::UNORDERED) {
        if !rules::STORAGE.contains(row.access) {
            return Err("only a storage use can be `unordered`".into());
        }
        // A write that throws earlier contents away cannot change places with the writes that made them.
        if row.load == Load::Keep {
            touch.class = Class::Unordered;
        }
    }
    Ok(())
}

fn check_selection(desc: &Desc, used: &Use) -> Result<(), &'static str> {
    let selection = used.selection;
    let of_images = selection.mips.is_some()
        || selection.layers.is_some()
        || selection.aspect.is_some()
        || selection.format.is_some()
        || selection.cube;
    match (desc, used.range) {
        (Desc::Image(_), _) if selection.bytes.is_some() => Err("an image has no byte range"),
        (Desc::Image(image), Range::Image(part)) => check_view(image, part, used),
        _ if of_images => Err("only an image has mips, layers, aspects and views"),
        (Desc::AccelerationStructure(_), _) if selection.bytes.is_some() => Err("a structure is used whole"),
        _ => Ok(()),
    }
}

fn check_view(image: &ImageDesc, part: Subresources, used: &Use) -> Result<(), &'static str> {
    let format = used.view_format(image.format);
    let in_shader = rules::STORAGE.with(Access::Sampled).contains(used.access);
    if part.aspects.is_empty() || !image.format.aspects().contains(part.aspects) {
        Err("its format lacks that aspect")
    } else if !image.format.is_compatible_with(format) {
        Err("the view's format is not compatible with its own")
    } else if format.kind() == FormatKind::Encoded && !rules::OF_ENCODED_IMAGES.contains(used.access) {
        Err("the view's format does not allow that")
    } else if used.selection.cube && !in_shader {
        Err("only a sampled or storage use can view it as a cube")
    } else if used.selection.cube
        && (image.size[0] != image.size[1] || image.samples > 1 || !part.layers.len().is_multiple_of(6))
    {
        Err("a cube view takes square, single-sampled layers in sixes")
    } else {
        Ok(())
    }
}
