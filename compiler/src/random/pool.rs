//! Random resources, and what has been written to each so far.

use super::draft::Author;
use crate::{
    Access, AccessSet, Aspects, Desc, Format, FormatKind, ImageDesc, Import, Ownership, PassId, Queue, Range, Resource,
    Span, State, Subresources,
};

/// Buffer ranges of runnable graphs are multiples of this, which suits every device's offset alignment.
const BLOCK: u64 = 256;

pub(super) struct Entry {
    pub handle: Resource,
    pub desc: Desc,
    pub ownership: Ownership,
    /// The ranges that hold contents, in the order in which they got them.
    pub written: Vec<Range>,
    pub versions: Vec<Version>,
}

/// What one pass left in a resource.
#[derive(Clone, Copy)]
pub(super) struct Version {
    pub pass: PassId,
    /// How many of [`Entry::written`] there were after it.
    pub written: usize,
    /// Whether it needs nothing of the version before.
    pub replaces_all: bool,
    pub unordered: bool,
}

/// Whether a pass may read `range`: it needs every subresource of an image, and any byte of a buffer.
pub(super) fn is_readable(written: &[Range], range: Range) -> bool {
    let touched = |part: Range| written.iter().any(|other| other.intersection(part).is_some());
    let Range::Image(Subresources { aspects, mips, layers }) = range else { return touched(range) };
    let one = |row: usize| Span::new(row, row + 1);
    let cell = |aspects, mip, layer| Range::Image(Subresources { aspects, mips: one(mip), layers: one(layer) });
    aspects.iter().all(|aspect| mips.rows().all(|mip| layers.rows().all(|layer| touched(cell(aspect, mip, layer)))))
}

impl Author<'_, '_, '_> {
    /// Whether a resource of this shape can be used this way.
    pub fn suits(&self, desc: &Desc, access: Access) -> bool {
        use Access::*;
        let image = match desc {
            Desc::Image(image) => image,
            Desc::AccelerationStructure(_) => return matches!(access, AccelRead | AccelBuild),
            Desc::Buffer(_) => {
                return match access {
                    StorageRead | StorageWrite | StorageReadWrite | CopySrc | CopyDst | Clear => true,
                    Uniform | Vertex | Index | Indirect => true,
                    ShaderTable => self.traces(),
                    AccelInput | AccelScratch => self.builds(),
                    _ => false,
                };
            }
        };
        let (kind, single) = (image.format.kind(), image.samples == 1);
        let (depth, plain) = (image.format.aspects() != Aspects::COLOR, kind != FormatKind::Encoded);
        match access {
            Sampled => true,
            StorageRead | StorageWrite | StorageReadWrite => single && plain && !depth,
            CopySrc | CopyDst => single,
            BlitSrc | BlitDst => single && plain && !depth,
            Clear => plain,
            Color => plain && !depth && !(image.volume && self.runnable),
            Depth | DepthRead => depth,
            Input => plain && !image.volume,
            Resolve => single && plain && !image.volume,
            ShadingRate => single && image.format == Format::R8_UINT && !image.volume,
            _ => false,
        }
    }

    pub fn color_format(&mut self) -> Format {
        let common = [Format::R8G8B8A8_UNORM, Format::R32_UINT, Format::R16G16B16A16_SFLOAT, Format::R32_SFLOAT];
        let rare = [Format::R8_UNORM, Format::R32G32B32A32_SFLOAT, Format::R16G16_SINT, Format::B8G8R8A8_UNORM];
        let choices = if !self.runnable && self.dice.chance(20) { rare } else { common };
        self.dice.pick(&choices)
    }

    pub fn depth_format(&mut self) -> Format {
        let formats = [Format::D32_SFLOAT, Format::D32_SFLOAT_S8_UINT, Format::D24_UNORM_S8_UINT, Format::D16_UNORM];
        if !self.runnable && self.dice.chance(5) { Format::S8_UINT } else { self.dice.pick(&formats) }
    }

    /// The graph's own extent or a mip of it, so that images often fit one render pass.
    pub fn extent(&mut self) -> [u32; 2] {
        let mip = self.dice.pick(&[0, 0, 0, 1, 2]);
        self.screen.map(|side| side >> mip)
    }

    /// Sometimes gives an image more mips and layers than it has.
    pub fn enlarged(&mut self, mut image: ImageDesc) -> ImageDesc {
        if image.samples == 1 && self.dice.chance(25) {
            image.mips = self.dice.between(1, image.all_mips().mips.min(if self.runnable { 4 } else { 7 }));
        }
        if !image.volume && self.dice.chance(22) {
            let many = if self.runnable { 6 } else { 70 };
            image.layers = image.layers.max(self.dice.pick(&[2, 6, 3, 4, many]));
        }
        image
    }

    /// A new resource that can be used this way.
    pub fn resource_for(&mut self, access: Access) -> usize {
        let extent = self.extent();
        let image = match self.dice.between(0, 15) {
            12 | 13 => ImageDesc::new(self.depth_format(), extent),
            14 => ImageDesc::volume(self.color_format(), [extent[0], extent[1], 4]),
            15 if !self.runnable => ImageDesc::new(Format::BC7_UNORM_BLOCK, extent),
            _ => ImageDesc::new(self.color_format(), extent),
        };
        let blocks = self.dice.pick(&[4, 1, 16, 3, 64]) * if self.runnable { 1 } else { u64::from(extent[0]) };
        let mut choices = [
            Desc::Image(self.enlarged(image)),
            Desc::Buffer(blocks * BLOCK),
            Desc::AccelerationStructure(blocks.max(16) * BLOCK),
            Desc::Image(ImageDesc::new(Format::R8G8B8A8_UNORM, extent)),
        ];
        choices.swap(0, self.dice.chance(40).into());
        self.add(choices.into_iter().find(|desc| self.suits(desc, access)).unwrap_or(choices[0]))
    }

    /// Declares a resource with a random owner.
    pub fn add(&mut self, desc: Desc) -> usize {
        let is_structure = matches!(desc, Desc::AccelerationStructure(_));
        let ownership = match self.dice.between(0, 19) {
            13..=15 => Ownership::Import(self.import(&desc)),
            16 => Ownership::Export,
            // Zeros are no acceleration structure that a device could trace.
            17 | 18 if !(is_structure && self.runnable) => Ownership::History,
            19 if !(is_structure && self.runnable) => Ownership::Persistent,
            _ => Ownership::Transient,
        };
        self.add_owned(desc, ownership)
    }

    pub fn add_owned(&mut self, desc: Desc, ownership: Ownership) -> usize {
        let lists_usage = ownership != Ownership::Transient && !self.runnable && self.dice.chance(15);
        let usage: AccessSet = self.accesses_of(&desc).filter(|_| lists_usage).collect();
        let handle = self.graph.resource(format_args!("r{}", self.pool.len()), desc, ownership, usage);
        let has_contents = match ownership {
            Ownership::Import(import) => import.from != State::Undefined,
            Ownership::History | Ownership::Persistent => true,
            Ownership::Transient | Ownership::Export => false,
        };
        let written = has_contents.then(|| desc.whole()).into_iter().collect();
        self.pool.push(Entry { handle, desc, ownership, written, versions: Vec::new() });
        self.pool.len() - 1
    }

    fn accesses_of(&self, desc: &Desc) -> impl Iterator<Item = Access> {
        Access::ALL.into_iter().filter(move |&access| self.suits(desc, access))
    }

    pub fn import(&mut self, desc: &Desc) -> Import {
        let is_traced = self.runnable && matches!(desc, Desc::AccelerationStructure(_));
        let (from, from_queue) = match is_traced || self.dice.chance(30) {
            true => (State::Undefined, self.queue_from(Queue::Transfer)),
            false => self.state(desc, State::HostWrite),
        };
        let (to, to_queue) = self.dice.chance(50).then(|| self.state(desc, State::HostRead)).unzip();
        let to_queue = to_queue.unwrap_or(from_queue);
        Import { from, to, from_queue, to_queue, concurrent: self.dice.chance(25) }
    }

    /// A use outside the graph, and a queue that can make it.
    fn state(&mut self, desc: &Desc, host: State) -> (State, Queue) {
        let shows =
            |image: &ImageDesc| *image == ImageDesc::new(Format::R8G8B8A8_UNORM, [image.size[0], image.size[1]]);
        match desc {
            Desc::Buffer(_) if self.dice.chance(25) => (host, self.queue_from(Queue::Transfer)),
            Desc::Image(image) if shows(image) && self.dice.chance(30) => (State::Present, Queue::Graphics),
            Desc::Image(image) if shows(image) && !self.runnable && self.dice.chance(15) => (host, Queue::Graphics),
            _ => {
                let accesses: Vec<_> = self.accesses_of(desc).collect();
                let access = self.dice.pick(&accesses);
                (State::Used(access), self.queue_from(least_queue(desc, access)))
            }
        }
    }

    /// Graphics, or another queue that can do the work of `least`.
    fn queue_from(&mut self, least: Queue) -> Queue {
        if self.dice.chance(35) { self.dice.pick(&Queue::ALL[..=least.index()]) } else { Queue::Graphics }
    }

    /// All of `whole`, or a part of it.
    pub fn range_in(&mut self, desc: &Desc, whole: Range) -> Range {
        if matches!(desc, Desc::AccelerationStructure(_)) || !self.dice.chance(45) {
            return whole;
        }
        match whole {
            Range::Image(Subresources { aspects, mips, layers }) => Range::Image(Subresources {
                aspects: self.aspects_in(aspects),
                mips: if self.dice.chance(70) { self.dice.within(mips) } else { mips },
                layers: if self.dice.chance(70) { self.dice.within(layers) } else { layers },
            }),
            Range::Bytes { start, end } => {
                let least = if self.runnable { BLOCK } else { 4 };
                let step = ((end - start) / self.dice.pick(&[4, 2, 16, 200]) / least).max(1) * least;
                let part = self.dice.within(Span::new(0, ((end - start) / step) as usize));
                Range::Bytes { start: start + u64::from(part.start) * step, end: start + u64::from(part.end) * step }
            }
        }
    }

    pub fn aspects_in(&mut self, aspects: Aspects) -> Aspects {
        match aspects == Aspects::DEPTH | Aspects::STENCIL {
            true => self.dice.pick(&[aspects, Aspects::DEPTH, Aspects::STENCIL]),
            false => aspects,
        }
    }
}

/// The least able queue that can use a resource this way.
pub(super) fn least_queue(desc: &Desc, access: Access) -> Queue {
    use Access::*;
    let is_plain = |image: &ImageDesc| image.format.aspects() == Aspects::COLOR && image.samples == 1;
    match access {
        Vertex | Index | Color | Depth | DepthRead | Input | Resolve | ShadingRate | BlitSrc | BlitDst => {
            Queue::Graphics
        }
        CopySrc | CopyDst | Clear if !desc.image().is_none_or(is_plain) => Queue::Graphics,
        Clear if desc.image().is_some() => Queue::Compute,
        CopySrc | CopyDst | Clear => Queue::Transfer,
        _ => Queue::Compute,
    }
}
