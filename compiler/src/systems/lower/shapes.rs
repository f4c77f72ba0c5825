//! Shapes: what follows from a resource's description, checked and worked out once for all frames.

use super::rules::{self, Texels};
use crate::systems::interner::Interner;
use crate::{AccessSet, Desc, FormatKind, ImageDesc, limits};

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
    /// The same in one word, or 0 if it has several mips or does not fit.
    pub packed_target: u64,
    /// That of a resource with no stated usage.
    pub summary: Summary,
}

/// What lowering a use reads and writes of its resource.
#[derive(Clone, Copy, Default)]
#[repr(align(16))]
pub(crate) struct Summary {
    pub extent: Extent,
    /// The accesses that its kind and its stated usage allow.
    pub allowed: AccessSet,
    /// Its accesses, those of passes that will be culled included.
    pub declared: AccessSet,
    /// One more than its last use so far, and than the last use of its previous contents.
    pub used_until: [u32; 2],
    pub texels: Texels,
}

/// How much of its resource a use covers.
#[derive(Clone, Copy, Default)]
pub(crate) struct Extent {
    pub bytes: f32,
    /// Texels, or pieces of a buffer, for the estimate of a share.
    pub outputs: f32,
}

#[derive(Default)]
pub(crate) struct Shapes {
    numbers: Interner<3>,
    pub rows: Vec<Shape>,
    alignment: u64,
}

impl Shapes {
    /// Gets ready for a frame of so many resources, on a device with this alignment.
    pub(super) fn begin(&mut self, resources: usize, alignment: u64) {
        // A description that was refused has a number and no row.
        let is_whole = self.numbers.len() == self.rows.len();
        if std::mem::replace(&mut self.alignment, alignment) != alignment
            || !is_whole
            || self.numbers.is_stale(resources)
        {
            self.numbers.clear();
            self.rows.clear();
        }
    }

    /// A description's row and shape, or what is wrong with it.
    #[inline(always)]
    pub(super) fn of(&mut self, desc: &Desc) -> Result<(u32, &Shape), Box<str>> {
        let row = self.numbers.number(key(desc));
        if row as usize >= self.rows.len() {
            self.add(desc)?;
        }
        Ok((row, &self.rows[row as usize]))
    }

    #[cold]
    #[inline(never)]
    fn add(&mut self, desc: &Desc) -> Result<(), Box<str>> {
        self.rows.push(shape_of(desc, self.alignment)?);
        Ok(())
    }
}

/// A target in one word, or 0 if it does not fit.
pub(super) fn packed(target: Target) -> u64 {
    let fits = target.iter().all(|&part| part < 1 << 16);
    if fits { target.iter().fold(0, |word, &part| word << 16 | u64::from(part)) } else { 0 }
}

/// A [`Desc`] in three words.
#[inline(always)]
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

fn shape_of(desc: &Desc, alignment: u64) -> Result<Shape, String> {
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
    let extent = Extent { bytes: bytes as f32, outputs: bytes as f32 / 16.0 };
    let mut summary = Summary { extent, texels: Texels::of(desc), ..Summary::default() };
    let (mut target, mut packed_target) = ([0; 4], 0);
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
            summary.extent.outputs = target[..3].iter().map(|&side| side as f32).product();
            packed_target = if image.mips == 1 { packed(target) } else { 0 };
        }
    }
    Ok(Shape {
        desc: *desc,
        whole: desc.whole(),
        estimated_bytes: bytes.next_multiple_of(alignment),
        target,
        packed_target,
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
