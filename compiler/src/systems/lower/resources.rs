//! Checks each resource, and gives it a track. What follows from a description is worked out once, as a shape.

use super::rules::{self, Texels};
use crate::declare::rows::NONE;
use crate::store::Rows;
use crate::systems::tables::{Interner, List, Stop, Track, filled};
use crate::{
    Access, AccessSet, Declared, Desc, Device, Error, FormatKind, ImageDesc, Import, Ownership, ResourceDecl,
    ResourceId, Role, State, limits,
};

use bumpalo::Bump;

/// The width, height, layers and samples that the attachments of a render pass have in common.
pub(crate) type Target = [u32; 4];

/// What follows from a [`Desc`].
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub desc: Desc,
    pub whole: crate::Range,
    pub estimated_bytes: u64,
    /// What a use of all of it draws to.
    pub target: Target,
    /// That of a resource with no stated usage.
    pub summary: Summary,
}

/// What lowering a use reads and writes of its resource.
#[derive(Clone, Copy, Default)]
pub(crate) struct Summary {
    /// Its target in one word, or 0 if it has several mips or does not fit.
    pub target: u64,
    pub bytes: f32,
    /// Texels, or pieces of a buffer, for the estimate of a share.
    pub outputs: f32,
    /// The accesses that its kind and its stated usage allow.
    pub allowed: AccessSet,
    /// Its accesses, those of passes that will be culled included.
    pub declared: AccessSet,
    /// One more than the last pass that used it.
    pub last_user: u32,
    pub texels: Texels,
}

/// A [`Desc`] in three words.
#[inline]
fn key(desc: &Desc) -> [u64; 3] {
    let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
    match *desc {
        Desc::Image(ImageDesc { format, size: [x, y, z], volume, mips, layers, samples }) => [
            pair(x, y),
            pair(z, layers),
            pair(mips, samples.min(255)) | u64::from(volume) << 40 | (format.row() + 2) << 41,
        ],
        Desc::Buffer(bytes) => [bytes, 0, 0],
        Desc::AccelerationStructure(bytes) => [bytes, 0, 1 << 41],
    }
}

/// Fills the tracks, and gives the shapes and each resource's summary.
pub(super) fn lower_resources<'b, 't>(
    declared: &Declared,
    device: &Device,
    index: &mut Interner,
    tracks: &mut Rows<Track>,
    scratch: &'b Bump,
    temporary: &'t Bump,
) -> Result<(&'b [Shape], &'t mut [Summary]), Stop> {
    index.clear();
    let mut shapes = List::with_capacity_in(64, scratch);
    let mut histories = List::new_in(scratch);
    let summaries = filled(temporary, declared.resources().len(), Summary::default());
    let rows = tracks.extend(summaries.len() + 1)?;
    for (((resource, decl), summary), track) in
        declared.resource_ids().zip(declared.resources()).zip(&mut *summaries).zip(&mut *rows)
    {
        let shape = index.number(key(&decl.desc));
        if shape as usize == shapes.len() {
            let bad =
                |cause: String| Error::BadSize { resource: declared.named_resource(resource), cause: cause.into() };
            shapes.push(shape_of(&decl.desc, device).map_err(bad)?);
        }
        let known = &shapes[shape as usize];
        *summary = known.summary;
        *track = Track {
            bytes: known.estimated_bytes,
            resource,
            shape,
            grid: NONE,
            twin: NONE,
            role: Role::Main,
            declared: AccessSet::EMPTY,
        };
        if !matches!(decl.ownership, Ownership::Transient) || decl.usage != AccessSet::EMPTY {
            track.bytes = 0;
            summary.allowed = check_outside(decl, summary.allowed, device)
                .map_err(|cause| Error::InvalidResource { resource: declared.named_resource(resource), cause })?;
            if decl.ownership == Ownership::History {
                histories.push(resource);
            }
        }
    }
    rows[summaries.len()] = Track { grid: NONE, twin: NONE, ..Track::default() };
    for ResourceId(main) in histories {
        let previous = Track { twin: main, role: Role::Previous, ..tracks[main as usize] };
        tracks[main as usize].twin = tracks.push(previous)?;
    }
    Ok((shapes.into_bump_slice(), summaries))
}

#[inline(never)]
fn shape_of(desc: &Desc, device: &Device) -> Result<Shape, String> {
    if let Desc::Image(image) = desc {
        check_image(image)?;
    }
    let bytes = desc.bytes();
    if bytes == 0 {
        return Err("it has no bytes".into());
    }
    if bytes > limits::RESOURCE_BYTES {
        return Err(format!("it overflows the limit of {} bytes", limits::RESOURCE_BYTES));
    }
    let mut summary =
        Summary { bytes: bytes as f32, outputs: bytes as f32 / 16.0, texels: Texels::of(desc), ..Summary::default() };
    let mut target = [0; 4];
    match desc {
        Desc::Buffer(_) => summary.allowed = rules::OF_BUFFERS,
        Desc::AccelerationStructure(_) => summary.allowed = rules::OF_STRUCTURES,
        Desc::Image(image) => {
            summary.allowed = match summary.texels {
                Texels::Color if image.format.kind() == FormatKind::Encoded => rules::OF_ENCODED_IMAGES,
                Texels::Color => rules::OF_COLOR_IMAGES,
                _ => rules::OF_DEPTH_IMAGES,
            };
            if image.samples > 1 {
                summary.allowed = summary.allowed.intersection(rules::OF_MULTISAMPLED_IMAGES);
            }
            target = [image.size[0], image.size[1], image.size[2] * image.layers, image.samples];
            summary.outputs = target[..3].iter().map(|&side| side as f32).product();
            if image.mips == 1 && target.iter().all(|&part| part < 1 << 16) {
                summary.target = target.iter().fold(0, |word, &part| word << 16 | u64::from(part));
            }
        }
    }
    Ok(Shape {
        desc: *desc,
        whole: desc.whole(),
        estimated_bytes: bytes.next_multiple_of(device.alignment),
        target,
        summary,
    })
}

fn check_image(image: &ImageDesc) -> Result<(), String> {
    let ImageDesc { size, volume, mips, layers, samples, .. } = *image;
    let most_mips = image.all_mips().mips;
    Err(if size.contains(&0) {
        format!("a side of {size:?} is zero")
    } else if mips == 0 || layers == 0 {
        "it has zero mips or layers".into()
    } else if mips > most_mips {
        format!("it has {mips} mips, and its size allows {most_mips}")
    } else if u64::from(mips) * u64::from(layers) > limits::SUBRESOURCES {
        format!("its mips times layers overflow the limit of {} subresources", limits::SUBRESOURCES)
    } else if !samples.is_power_of_two() || samples > 64 {
        format!("it has {samples} samples, which is not 1, 2, 4, 8, 16, 32 or 64")
    } else if samples > 1 && (mips > 1 || volume || image.format.kind() == FormatKind::Encoded) {
        "a multisampled image is 2D and uncompressed, with one mip".into()
    } else if volume && layers > 1 {
        "a 3D image has one layer".into()
    } else if !volume && size[2] > 1 {
        "a 2D image has a depth of 1".into()
    } else {
        return Ok(());
    })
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
        allowed = allowed.iter().filter(|&access| access != Access::Input).collect();
    }
    if let Ownership::Import(Import { from, to, from_queue, to_queue, .. }) = decl.ownership {
        if to == Some(State::Undefined) {
            return Err("an import cannot end as `undefined`");
        }
        for (state, queue) in [(from, from_queue), (to.unwrap_or(from), to_queue)] {
            match state {
                State::Present if decl.desc.image().is_none() => return Err("only an image can be presented"),
                State::Used(access) if !allowed.contains(access) => {
                    return Err("its import state does not suit its kind, format or usage");
                }
                State::Used(access) if rules::outside_scope(access, device.stand_in(queue), device).is_empty() => {
                    return Err("its import state is a use that its queue or the device cannot make");
                }
                _ => {}
            }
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
