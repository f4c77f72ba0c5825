//! Checks that the attachments of a raster pass go together.

use super::shapes::{Shape, packed};
use super::{Lowering, Special, Target, options, rules};
use crate::declare::rows::UseRow;
use crate::systems::lists::{List, filled, keyed, positions};
use crate::systems::tables::{Does, Touch, Work};
use crate::{Access, Declared, Error, ImageDesc, Load, PassId, Range, ResourceId, Span, Subresources, Use};
use bumpalo::Bump;
use std::hint::select_unpredictable;

/// What a checked attachment draws to.
#[inline(always)]
pub(crate) fn drawn_target(declared: &Declared, shape: &Shape, id: usize, touch: &Touch) -> Target {
    match touch.does.contains(Does::PART) {
        true => target_of(declared, shape, &declared.use_rows()[id]).unwrap_or_default(),
        false => shape.target,
    }
}

/// What an image use draws to, or `None` if it has several mips.
fn target_of(declared: &Declared, shape: &Shape, row: &UseRow) -> Option<Target> {
    let part = declared.range_within(row, &shape.whole).image().filter(|part| part.mips.len() == 1)?;
    Some(target_of_part(shape.desc.image()?, part))
}

fn target_in(declared: &Declared, resource: ResourceId, range: Range) -> Target {
    let image = declared.resource(resource).desc.image();
    image.zip(range.image()).map_or([0; 4], |(image, part)| target_of_part(image, part))
}

#[inline(always)]
fn target_of_part(image: &ImageDesc, part: Subresources) -> Target {
    let [width, height, slices] = image.mip_size(part.mips.start);
    [width, height, slices * part.layers.len() as u32, image.samples]
}

/// Lists the drawn uses, and calls each pass [`Does::UNCOMMON`] unless its attachments plainly go together.
#[inline(never)]
pub(super) fn tally<'b>(
    cx: &Lowering,
    touches: &[Touch],
    work: &mut [Work],
    special: &mut Special<'b>,
    scratch: &'b Bump,
) {
    const ONE_DEPTH: u32 = 1 << 16;
    special.drawn = positions(touches, |touch| touch.does.contains(Does::DRAWN), scratch);
    let (rows, most_colors) = (cx.declared.use_rows(), cx.device.max_color_attachments);
    let is_drawn = filled(scratch, cx.tracks.len(), false);
    let mut attaches_twice = false;
    // Of the pass so far: its colour attachments, plus `ONE_DEPTH` for each other.
    let (mut last_pass, mut last_target, mut count, mut start) = (PassId(u32::MAX), 0, 0u32, 0);
    for (id, at) in keyed(special.drawn) {
        let touch = &touches[id as usize];
        let target = match touch.does.contains(Does::PART) {
            true => target_of(cx.declared, cx.shape(touch), &rows[id as usize]).map_or(0, packed),
            false => cx.shape(touch).packed_target,
        };
        let continues = std::mem::replace(&mut last_pass, touch.pass) == touch.pass;
        let weight = select_unpredictable(touch.access == Access::Color, 1, ONE_DEPTH);
        (count, start) = select_unpredictable(continues, (count.wrapping_add(weight), start), (weight, at));
        let differs = continues & (std::mem::replace(&mut last_target, target) != target);
        let work = &mut work[touch.pass.index()];
        work.drawn = Span { start, end: at + 1 };
        if differs | (target == 0) | (count >= 2 * ONE_DEPTH) | (count % ONE_DEPTH > most_colors) {
            work.does |= Does::UNCOMMON;
        }
        attaches_twice |= std::mem::replace(&mut is_drawn[touch.track as usize], true);
    }
    special.attaches_twice = attaches_twice;
}

pub(super) fn check(cx: &Lowering, pass: PassId, touches: &mut [Touch], special: &mut Special) -> Result<(), Error> {
    let declared = cx.declared;
    let view_mask = declared.pass(pass).view_mask;
    let mismatch = |a: &Use, b: &Use, cause: String| Error::AttachmentMismatch {
        pass: declared.named_pass(pass),
        resource: declared.named_resource(a.resource),
        other: declared.named_resource(b.resource).into(),
        cause: cause.into(),
    };
    let (mut first, mut depth, mut rate) = (None::<Use>, [None::<Use>; 2], None::<Use>);
    let (mut colors, mut resolved) = (0, List::new_in(special.partial.bump()));
    let first_id = declared.use_ids(pass).start;
    for at in 0..touches.len() {
        let touch = &mut touches[at];
        if !rules::DRAWN.with(Access::Resolve).with(Access::ShadingRate).contains(touch.access) {
            continue;
        }
        let used = declared.use_in(pass, crate::UseId(first_id + at as u32));
        let Range::Image(part) = used.range else { continue };
        if part.mips.len() != 1 {
            return Err(cx.invalid(touch, "an attachment is one mip, so say which"));
        }
        let target = target_in(declared, used.resource, used.range);
        if view_mask != 0 && used.access != Access::ShadingRate {
            check_views(cx, &used, view_mask, target).map_err(|cause| cx.invalid(touch, cause))?;
            let whole = declared.resource(used.resource).desc.whole();
            options::narrow(touch, used.id, used.range, whole, special);
        }
        match used.access {
            Access::ShadingRate => match rate.replace(used) {
                Some(other) => return Err(mismatch(&other, &used, "a pass has one shading rate attachment".into())),
                None => continue,
            },
            Access::Resolve => {
                let source = declared.resolve_source(pass, used.id).ok_or_else(|| {
                    cx.invalid(touch, "a resolve is `from` an attachment of the same pass, with the same aspects")
                })?;
                check_resolve(cx, &source, &used, &mut resolved)
                    .map_err(|cause| mismatch(&source, &used, cause.into()))?;
                touches[(source.id.0 - first_id) as usize].scope |= rules::RESOLVE_READ;
                continue;
            }
            Access::Color if colors == cx.device.max_color_attachments => {
                return Err(cx.invalid(touch, format!("the device has {colors} colour attachments")));
            }
            Access::Color => colors += 1,
            Access::Depth | Access::DepthRead => match depth {
                [None, _] => depth[0] = Some(used),
                [Some(other), None] if are_two_aspects(&other, &used) => depth[1] = Some(used),
                [Some(other), _] => {
                    return Err(mismatch(&other, &used, "a pass has one depth and stencil attachment".into()));
                }
            },
            _ => {}
        }
        let first = first.get_or_insert(used);
        let common = target_in(declared, first.resource, first.range);
        if common != target {
            let text = |[x, y, layers, samples]: Target| format!("{x}x{y} with {layers} layers and {samples} samples");
            return Err(mismatch(first, &used, format!("one is {}, the other {}", text(common), text(target))));
        }
    }
    Ok(())
}

fn check_views(cx: &Lowering, used: &Use, view_mask: u32, target: Target) -> Result<(), &'static str> {
    if cx.declared.resource(used.resource).desc.image().is_some_and(|image| image.volume) {
        Err("multiview draws to the layers of a 2D image")
    } else if target[2] <= view_mask.ilog2() {
        Err("it has fewer layers than the view mask draws")
    } else if view_mask.count_ones() != target[2] && used.load != Load::Keep {
        Err("the view mask skips a layer, which a clear, discard or resolve would leave unwritten")
    } else {
        Ok(())
    }
}

fn are_two_aspects(a: &Use, b: &Use) -> bool {
    let (Range::Image(part), Range::Image(other)) = (a.range, b.range) else { return false };
    (a.resource, a.previous, a.written_by) == (b.resource, b.previous, b.written_by)
        && !part.aspects.intersects(other.aspects)
        && other == Subresources { aspects: other.aspects, ..part }
}

/// `resolved` collects the pass's resolves with their sources.
fn check_resolve(cx: &Lowering, source: &Use, to: &Use, resolved: &mut List<(Use, Use)>) -> Result<(), &'static str> {
    let format =
        |used: &Use| cx.declared.resource(used.resource).desc.image().map(|image| used.view_format(image.format));
    let aspects = |used: &Use| used.range.image().map(|part| part.aspects).unwrap_or_default();
    let [from, target] = [source, to].map(|used| target_in(cx.declared, used.resource, used.range));
    if from[3] == 1 {
        return Err("the source of a resolve is multisampled");
    }
    if from[..3] != target[..3] || format(source) != format(to) || !aspects(source).contains(aspects(to)) {
        return Err("a resolve's source and target have the same size, layers, format and aspects");
    }
    for (other_source, other) in &*resolved {
        let both_depth = source.access != Access::Color && other_source.access != Access::Color;
        if (both_depth || other_source.id == source.id) && !are_two_aspects(other, to) {
            return Err("an attachment resolves once, and depth and stencil resolve into one image");
        }
    }
    resolved.push((*source, *to));
    Ok(())
}
