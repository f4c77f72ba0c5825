//! What a resource is, and who owns it.

use crate::{Access, AccessSet, Format, Queue, Range, Span, Subresources};

/// The shape of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageDesc {
    /// The format.
    pub format: Format,
    /// Width, height and depth of the first mip. The depth is 1 unless the image is a `volume`.
    pub size: [u32; 3],
    /// Whether this is a 3D image.
    pub volume: bool,
    /// Mips.
    pub mips: u32,
    /// Array layers.
    pub layers: u32,
    /// Samples in a texel.
    pub samples: u32,
}

impl ImageDesc {
    /// A 2D image with one mip, layer and sample.
    #[inline]
    pub fn new(format: Format, size: impl Into<[u32; 2]>) -> Self {
        let [width, height] = size.into();
        Self { format, size: [width, height, 1], volume: false, mips: 1, layers: 1, samples: 1 }
    }

    /// A 3D image with one mip.
    pub fn volume(format: Format, size: impl Into<[u32; 3]>) -> Self {
        Self { size: size.into(), volume: true, ..Self::new(format, [1, 1]) }
    }

    /// The same with this many mips.
    pub fn mips(self, mips: u32) -> Self {
        Self { mips, ..self }
    }

    /// The same with every mip down to one texel.
    pub fn all_mips(self) -> Self {
        self.mips(u32::BITS - (self.size[0] | self.size[1] | self.size[2]).leading_zeros())
    }

    /// The same with this many layers. A cube has six.
    pub fn layers(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    /// The same with this many samples.
    pub fn samples(self, samples: u32) -> Self {
        Self { samples, ..self }
    }

    /// Width, height and depth of a mip.
    #[inline]
    pub fn mip_size(&self, mip: u32) -> [u32; 3] {
        let ([x, y, z], mip) = (self.size, mip.min(u32::BITS - 1));
        [(x >> mip).max(1), (y >> mip).max(1), (z >> mip).max(1)]
    }

    /// Every subresource.
    #[inline]
    pub fn whole(&self) -> Subresources {
        Subresources {
            aspects: self.format.aspects(),
            mips: Span { start: 0, end: self.mips },
            layers: Span { start: 0, end: self.layers },
        }
    }

    /// Tightly packed bytes of these mips and layers, saturating.
    #[inline]
    pub fn bytes_of(&self, part: Subresources) -> u64 {
        let (block, block_bytes) = (self.format.block_extent(), self.format.block_bytes());
        let mut blocks = 0u64;
        for mip in part.mips.start..part.mips.end.min(u32::BITS) {
            let [mut x, mut y, mut z] = self.mip_size(mip);
            if block != [1; 3] {
                (x, y, z) = (x.div_ceil(block[0]), y.div_ceil(block[1]), z.div_ceil(block[2]));
            }
            blocks = blocks.saturating_add((u64::from(x) * u64::from(y)).saturating_mul(z.into()));
        }
        let copies = part.layers.len() as u64 * u64::from(self.samples);
        blocks.saturating_mul(block_bytes.into()).saturating_mul(copies)
    }
}

/// The kind and shape of a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Desc {
    /// An image.
    Image(ImageDesc),
    /// A buffer of this many bytes.
    Buffer(u64),
    /// An acceleration structure of this many bytes.
    AccelerationStructure(u64),
}

impl Default for Desc {
    fn default() -> Self {
        Self::Buffer(0)
    }
}

impl Desc {
    /// The image's shape, if this is one.
    #[inline]
    pub fn image(&self) -> Option<&ImageDesc> {
        match self {
            Self::Image(image) => Some(image),
            _ => None,
        }
    }

    /// All of the resource.
    #[inline]
    pub fn whole(&self) -> Range {
        match *self {
            Self::Image(image) => Range::Image(image.whole()),
            Self::Buffer(end) | Self::AccelerationStructure(end) => Range::Bytes { start: 0, end },
        }
    }

    /// Tightly packed bytes, saturating.
    #[inline]
    pub fn bytes(&self) -> u64 {
        self.bytes_of(self.whole())
    }

    /// Tightly packed bytes of a part, saturating.
    #[inline]
    pub fn bytes_of(&self, range: Range) -> u64 {
        match range {
            Range::Image(part) => self.image().map_or(0, |image| image.bytes_of(part)),
            Range::Bytes { start, end } => end - start,
        }
    }
}

/// A use of a resource outside the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum State {
    /// No contents.
    Undefined,
    /// A use on the device, in any stage that can make it.
    Used(Access),
    /// Presentation.
    Present,
    /// A write by the host.
    HostWrite,
    /// A read by the host.
    HostRead,
}

impl State {
    const NAMES: [(Self, &str); 4] = [
        (Self::Undefined, "undefined"),
        (Self::Present, "present"),
        (Self::HostWrite, "host_write"),
        (Self::HostRead, "host_read"),
    ];

    /// Every state.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::NAMES.map(|(state, _)| state).into_iter().chain(Access::ALL.map(Self::Used))
    }

    /// The name in scene files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Used(access) => access.name(),
            _ => Self::NAMES.iter().find(|(state, _)| *state == self).map_or("", |(_, name)| name),
        }
    }

    /// The state with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|state| state.name() == name)
    }
}

impl From<Access> for State {
    fn from(access: Access) -> Self {
        Self::Used(access)
    }
}

/// How a resource that is owned outside enters and leaves the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Import {
    /// Its last use before the graph.
    pub from: State,
    /// Its next use after the graph. Without one, a resource with contents is left so that `from` is true again.
    pub to: Option<State>,
    /// The queue of its last use, which owns it unless it is `concurrent`.
    pub from_queue: Queue,
    /// The queue that it is handed back to.
    pub to_queue: Queue,
    /// Whether it was made with concurrent sharing among all of the device's queue families.
    pub concurrent: bool,
}

impl Import {
    /// An import whose last use was `from`, and that the graphics queue owns before and after.
    pub fn new(from: impl Into<State>) -> Self {
        Self { from: from.into(), to: None, from_queue: Queue::Graphics, to_queue: Queue::Graphics, concurrent: false }
    }

    /// The same, left ready for the use `to`.
    pub fn to(self, to: impl Into<State>) -> Self {
        Self { to: Some(to.into()), ..self }
    }

    /// The same, owned by `from` before the graph and handed to `to` after it.
    pub fn queues(self, from: Queue, to: Queue) -> Self {
        Self { from_queue: from, to_queue: to, ..self }
    }

    /// The same, shared concurrently among the queue families.
    pub fn concurrent(self) -> Self {
        Self { concurrent: true, ..self }
    }
}

/// Who owns a resource, and for how long. What the graph owns beyond one frame is shared concurrently among the
/// device's queue families, so that no later plan has to remake it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Ownership {
    /// The graph, for one frame.
    #[default]
    Transient,
    /// The caller.
    Import(Import),
    /// Made by the graph and handed out.
    Export,
    /// The graph, in two copies that swap each frame. Zero at first. Until this frame writes the current copy, it holds
    /// what was left two frames ago.
    History,
    /// The graph, in one copy that passes change in place. Zero at first.
    Persistent,
}

/// A resource as it is declared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ResourceDecl {
    /// Its kind and shape.
    pub desc: Desc,
    /// Who owns it.
    pub ownership: Ownership,
    /// What a resource that outlives the frame is made for. If empty, all its declared uses and import states.
    pub usage: AccessSet,
}
