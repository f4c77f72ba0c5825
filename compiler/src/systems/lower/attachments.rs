//! Checks that the attachments of a raster pass go together.

use super::{Lowering, Special, Target, options, rules};
use crate::systems::tables::{Does, List, Touch};
use crate::{Access, Declared, Device, Error, Load, PassId, Range, Subresources, Use};

use std::hint::select_unpredictable;

/// What an image use draws to.
pub(crate) fn target_of(declared: &Declared, used: &Use) -> Target {
    match (declared.resource(used.resource).desc.image(), used.range) {
        (Some(image), Range::Image(part)) => {
            let [width, height, slices] = image.mip_size(part.mips.start);
            [width, height, slices * part.layers.len() as u32, image.samples]
        }
        _ => [0; 4],
    }
}

/// Enough of a pass's attachments to see that whole images plainly go together.
pub(super) struct Tally {
    any_target: u64,
    every_target: u64,
    colors: u32,
    all: u32,
    /// As in [`Work::attaches`](crate::systems::tables::Work::attaches).
    pub marks: u32,
}

impl Default for Tally {
    fn default() -> Self {
        Self { any_target: 0, every_target: u64::MAX, colors: 0, all: 0, marks: 0 }
    }
}

impl Tally {
    #[inline(always)]
    pub fn add(&mut self, at: usize, touch: &Touch, target: u64) {
        let attaches = touch.does.contains(Does::ATTACH);
        self.any_target |= select_unpredictable(attaches, target, 0);
        self.every_target &= select_unpredictable(attaches, target, u64::MAX);
        self.colors += u32::from(touch.access == Access::Color);
        self.all += u32::from(attaches);
        self.marks |= u32::from(attaches).wrapping_shl(at as u32);
    }

    #[inline(always)]
    pub fn is_plain(&self, device: &Device) -> bool {
        let agree = (self.any_target == self.every_target) & (self.any_target != 0);
        (self.all == 0) | agree & (self.all - self.colors <= 1) & (self.colors <= device.max_color_attachments)
    }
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
        let target = target_of(declared, &used);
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
        let common = target_of(declared, first);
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
    let (from, target) = (target_of(cx.declared, source), target_of(cx.declared, to));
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
