//! Formats and sample counts that the device lacks. Each is replaced in all images, so that those that matched still do.

use super::StandIns;
use crate::replay::draft::Draft;
use framewright::{Access, AccessSet, Desc, Format, FormatKind, ImageDesc};
use framewright_vulkano::Renderer;
use std::collections::{BTreeMap, HashSet};

/// Every device draws and samples with this many samples.
const COMMON_SAMPLES: u32 = 4;

pub(super) fn replace_unsupported(draft: &mut Draft, renderer: &Renderer, stand_ins: &mut StandIns) {
    let limits = renderer.device().physical_device().properties();
    let sample_counts = limits.framebuffer_color_sample_counts
        & limits.framebuffer_depth_sample_counts
        & limits.sampled_image_integer_sample_counts;
    let usages = draft.usages();
    let mut needs: BTreeMap<Format, HashSet<(ImageDesc, AccessSet)>> = BTreeMap::new();
    for (resource, usage) in draft.resources.iter_mut().zip(usages) {
        let Desc::Image(image) = &mut resource.decl.desc else { continue };
        if !image.samples.try_into().is_ok_and(|samples| sample_counts.contains_enum(samples)) {
            stand_ins.note(format!("{COMMON_SAMPLES} samples for {}", image.samples), &resource.name);
            image.samples = COMMON_SAMPLES;
        }
        needs.entry(image.format).or_default().insert((*image, with_counterparts(usage, image.format)));
    }
    let supports =
        |image: &ImageDesc, format, usage| renderer.supports(&Desc::Image(ImageDesc { format, ..*image }), usage);
    let mut replacements = BTreeMap::new();
    for (&format, needs) in &needs {
        let serves = |&other: &Format| needs.iter().all(|(image, usage)| supports(image, other, *usage));
        // If nothing serves, the backend says what it cannot make.
        let chosen = Some(format).filter(|format| is_sampled_plainly(*format) && serves(format));
        replacements
            .insert(format, chosen.or_else(|| candidates(format).iter().copied().find(serves)).unwrap_or(format));
    }
    for resource in &mut draft.resources {
        if let Desc::Image(image) = &mut resource.decl.desc
            && replacements[&image.format] != image.format
        {
            stand_ins.note(format!("{} for {}", replacements[&image.format], image.format), &resource.name);
            image.format = replacements[&image.format];
        }
    }
    for one in draft.passes.iter_mut().flat_map(|pass| &mut pass.uses) {
        let resource = &draft.resources[one.resource];
        if let (Some(image), Some(view)) = (resource.decl.desc.image(), one.format)
            && !(image.format.is_compatible_with(view) && supports(image, view, AccessSet::EMPTY.with(one.access)))
        {
            stand_ins.note(format!("a view as {} for one as {view}", image.format), &resource.name);
            one.format = None;
        }
    }
}

/// A blit that lacks a source or a target is given one in the same format.
fn with_counterparts(usage: AccessSet, format: Format) -> AccessSet {
    const BLITS: AccessSet = AccessSet::of(&[Access::BlitSrc, Access::BlitDst]);
    if usage.intersects(BLITS) && format.kind() != FormatKind::Encoded { usage.union(BLITS) } else { usage }
}

/// Y′CbCr formats can only be sampled through a conversion.
fn is_sampled_plainly(format: Format) -> bool {
    format.kind() != FormatKind::Encoded || format.name().contains("_BLOCK")
}

fn candidates(format: Format) -> &'static [Format] {
    let (all, narrow): (&[Format], _) = match format.kind() {
        FormatKind::Float => (&[Format::R8G8B8A8_UNORM, Format::R16G16B16A16_SFLOAT, Format::R32G32B32A32_SFLOAT], 4),
        FormatKind::Encoded => (&[Format::R8G8B8A8_UNORM], u32::MAX),
        FormatKind::Uint => (&[Format::R32_UINT, Format::R32G32B32A32_UINT], 4),
        FormatKind::Sint => (&[Format::R32_SINT, Format::R32G32B32A32_SINT], 4),
        FormatKind::Depth => (&[Format::D32_SFLOAT, Format::D16_UNORM], u32::MAX),
        FormatKind::Stencil | FormatKind::DepthStencil => {
            (&[Format::D32_SFLOAT_S8_UINT, Format::D24_UNORM_S8_UINT], u32::MAX)
        }
    };
    &all[usize::from(format.block_bytes() > narrow)..]
}
