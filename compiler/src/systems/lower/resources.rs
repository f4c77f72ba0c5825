//! Checks each resource, and gives it a track. What follows from a description is worked out once, as a shape.

use super::rules;
use crate::declare::rows::NONE;
use crate::store::Rows;
use crate::systems::tables::{Does, List, Stop, Track};
use crate::{
    Access, AccessSet, Aspects, Declared, Desc, Device, Error, FormatKind, ImageDesc, Import, Ownership, ResourceDecl,
    ResourceId, Role, State, limits,
};
use ahash::AHashMap;
use bumpalo::Bump;
use std::collections::hash_map::Entry;

/// The width, height, layers and samples that the attachments of a render pass have in common.
pub(crate) type Target = [u32; 4];

/// What follows from a [`Desc`].
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub desc: Desc,
    pub whole: crate::Range,
    pub estimated_bytes: u64,
    pub accepts: AccessSet,
    pub bytes: f32,
    /// Texels, or pieces of a buffer, for the estimate of a share.
    pub texels: f32,
    /// What a use of all of it draws to.
    pub target: Target,
    pub planes: Does,
    /// Which of a rule's layouts it takes: 0 for bytes, 1 for colour, 2 for depth or stencil.
    pub layout_kind: u8,
    pub has_mips: bool,
}

/// A [`Desc`] in three words, which hash faster than its fields.
pub(crate) type ShapeIndex = AHashMap<(u128, u64), u32>;

#[inline]
fn key(desc: &Desc) -> (u128, u64) {
    match *desc {
        Desc::Image(ImageDesc { format, size: [x, y, z], volume, mips, layers, samples }) => (
            u128::from(x) | u128::from(y) << 32 | u128::from(z) << 64 | u128::from(layers) << 96,
            u64::from(mips) | u64::from(samples.min(255)) << 32 | u64::from(volume) << 40 | (format.row() + 2) << 41,
        ),
        Desc::Buffer(bytes) => (bytes.into(), 0),
        Desc::AccelerationStructure(bytes) => (bytes.into(), 1 << 41),
    }
}

pub(crate) fn lower_resources<'b>(
    declared: &Declared,
    device: &Device,
    index: &mut ShapeIndex,
    tracks: &mut Rows<Track>,
    scratch: &'b Bump,
) -> Result<&'b [Shape], Stop> {
    index.clear();
    let mut shapes = List::with_capacity_in(64, scratch);
    let mut histories = List::new_in(scratch);
    for (resource, decl) in declared.resource_ids().zip(declared.resources()) {
        let shape = match index.entry(key(&decl.desc)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                shapes.push(shape_of(&decl.desc, device).map_err(|cause| Error::BadSize {
                    resource: declared.named_resource(resource),
                    cause: cause.into(),
                })?);
                *new.insert(shapes.len() as u32 - 1)
            }
        };
        let Shape { estimated_bytes: bytes, accepts: allowed, .. } = shapes[shape as usize];
        let mut track = Track { bytes, resource, shape, allowed, grid: NONE, twin: NONE, role: Role::Main };
        if !matches!(decl.ownership, Ownership::Transient) || decl.usage != AccessSet::EMPTY {
            track.bytes = 0;
            track.allowed = check_outside(decl, allowed, device)
                .map_err(|cause| Error::InvalidResource { resource: declared.named_resource(resource), cause })?;
            if decl.ownership == Ownership::History {
                histories.push(resource);
            }
        }
        tracks.push(track)?;
    }
    tracks.push(Track { grid: NONE, twin: NONE, ..Track::default() })?;
    for ResourceId(main) in histories {
        let previous = Track { twin: main, role: Role::Previous, ..tracks[main as usize] };
        tracks[main as usize].twin = tracks.push(previous)?;
    }
    Ok(shapes.into_bump_slice())
}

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
    let buffer = Shape {
        desc: *desc,
        whole: desc.whole(),
        estimated_bytes: bytes.next_multiple_of(device.alignment),
        accepts: rules::OF_BUFFERS,
        bytes: bytes as f32,
        texels: bytes as f32 / 16.0,
        target: [0; 4],
        planes: Does::FIRST_PLANE,
        layout_kind: 0,
        has_mips: false,
    };
    let image = match desc {
        Desc::Buffer(_) => return Ok(buffer),
        Desc::AccelerationStructure(_) => return Ok(Shape { accepts: rules::OF_STRUCTURES, ..buffer }),
        Desc::Image(image) => image,
    };
    let (mut accepts, layout_kind) = match image.format.kind() {
        FormatKind::Encoded => (rules::OF_ENCODED_IMAGES, 1),
        FormatKind::Float | FormatKind::Uint | FormatKind::Sint => (rules::OF_COLOR_IMAGES, 1),
        FormatKind::Depth | FormatKind::Stencil | FormatKind::DepthStencil => (rules::OF_DEPTH_IMAGES, 2),
    };
    if image.samples > 1 {
        accepts = accepts.intersection(rules::OF_MULTISAMPLED_IMAGES);
    }
    let [width, height, depth] = image.size;
    let mut planes = Does::FIRST_PLANE;
    planes.set(Does::SECOND_PLANE, image.format.aspects() == Aspects::DEPTH | Aspects::STENCIL);
    Ok(Shape {
        accepts,
        texels: width as f32 * height as f32 * (depth * image.layers) as f32,
        target: [width, height, depth * image.layers, image.samples],
        planes,
        layout_kind,
        has_mips: image.mips > 1,
        ..buffer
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
                    return Err("its import state is a use that its queue cannot make");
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
