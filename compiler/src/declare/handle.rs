//! Handles to what a graph holds, and the parts of a resource that a use selects.

use crate::{Aspects, Format, Load, PassId, ResourceId, ShaderStages};
use std::marker::PhantomData;

/// Which graph made a handle, and in which frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stamp(u64);

impl Stamp {
    pub fn first_of(graph: u32) -> Self {
        Self(graph.into())
    }

    pub fn graph(self) -> u32 {
        self.0 as u32
    }

    pub fn next_frame(self) -> Self {
        Self(self.0.wrapping_add(1 << 32))
    }
}

/// The kinds of [`Handle`].
pub mod kind {
    /// Marks a handle to an image.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum Image {}
    /// Marks a handle to a buffer.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum Buffer {}
    /// Marks a handle to an acceleration structure.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum AccelerationStructure {}
    /// Marks a handle whose kind is checked when the graph compiles.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum Any {}

    /// The kinds that have texels or bytes to read and write.
    pub trait Data: Copy {}
    impl Data for Image {}
    impl Data for Buffer {}
    impl Data for Any {}
}

/// A resource of one frame of one graph. Anywhere else it is an error, never another resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handle<K> {
    pub(crate) id: ResourceId,
    pub(crate) stamp: Stamp,
    pub(crate) kind: PhantomData<K>,
}

/// A handle to an image.
pub type Image = Handle<kind::Image>;
/// A handle to a buffer.
pub type Buffer = Handle<kind::Buffer>;
/// A handle to an acceleration structure.
pub type AccelerationStructure = Handle<kind::AccelerationStructure>;
/// A handle to a resource of any kind.
pub type Resource = Handle<kind::Any>;

impl<K> Handle<K> {
    /// The resource's position in the order of declaration.
    #[inline]
    pub fn id(self) -> ResourceId {
        self.id
    }

    /// The same resource with its kind forgotten.
    #[inline]
    pub fn any(self) -> Resource {
        self.cast()
    }

    #[inline]
    pub(crate) fn cast<To>(self) -> Handle<To> {
        Handle { id: self.id, stamp: self.stamp, kind: PhantomData }
    }
}

/// A pass of one frame of one graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pass {
    pub(crate) id: PassId,
    pub(crate) stamp: Stamp,
}

impl Pass {
    /// The pass's position in the order of declaration.
    #[inline]
    pub fn id(self) -> PassId {
        self.id
    }
}

/// Which part of a resource a use means, and how it is viewed. The default is all of it, as it was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selection {
    /// First mip and count.
    pub mips: Option<[u32; 2]>,
    /// First layer and count.
    pub layers: Option<[u32; 2]>,
    /// Depth or stencil alone.
    pub aspect: Option<Aspects>,
    /// Offset and size in a buffer.
    pub bytes: Option<[u64; 2]>,
    /// Whether the layers are viewed as cubes.
    pub cube: bool,
    /// A compatible format to view an image as.
    pub format: Option<Format>,
}

impl Selection {
    #[inline]
    pub(crate) fn is_whole(&self) -> bool {
        let Self { mips, layers, aspect, bytes, cube, format } = self;
        mips.is_none() & layers.is_none() & aspect.is_none() & bytes.is_none() & !cube & format.is_none()
    }
}

/// A resource with the options of one use. [`Select`] and its kin make one from a handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part<K> {
    /// The resource.
    pub resource: Handle<K>,
    /// Its part and view.
    pub selection: Selection,
    /// What a write does with earlier contents.
    pub load: Load,
    /// The shader stages of the use. If empty, all of the pass's kind that the device has on.
    pub stages: ShaderStages,
    /// Whether this reads what the last frame left in a history resource.
    pub previous: bool,
    /// Whether this storage use may race with others that say so.
    pub unordered: bool,
    /// The earlier pass whose contents this read is pinned to.
    pub written_by: Option<Pass>,
}

impl<K> Part<K> {
    /// The same with the resource's kind forgotten.
    #[inline]
    pub fn any(self) -> Part<kind::Any> {
        let Self { resource, selection, load, stages, previous, unordered, written_by } = self;
        Part { resource: resource.any(), selection, load, stages, previous, unordered, written_by }
    }
}

/// A handle, or a part of what it stands for.
pub trait Select: Sized {
    /// The kind of resource.
    type Kind;

    /// The options so far.
    fn part(self) -> Part<Self::Kind>;

    /// Promises that the write covers the whole range, so earlier contents are not needed.
    #[inline]
    fn discard(self) -> Part<Self::Kind> {
        Part { load: Load::Discard, ..self.part() }
    }

    /// Narrows a shader's use to these stages.
    #[inline]
    fn stages(self, stages: ShaderStages) -> Part<Self::Kind> {
        Part { stages, ..self.part() }
    }

    /// Reads what the last frame left in a history resource.
    #[inline]
    fn previous(self) -> Part<Self::Kind> {
        Part { previous: true, ..self.part() }
    }

    /// Lets storage uses that all say so run in any order with no barrier between them, as atomics may.
    #[inline]
    fn unordered(self) -> Part<Self::Kind> {
        Part { unordered: true, ..self.part() }
    }

    /// Pins a read to the contents that `pass` left, even if a later pass has overwritten them.
    #[inline]
    fn written_by(self, pass: Pass) -> Part<Self::Kind> {
        Part { written_by: Some(pass), ..self.part() }
    }
}

impl<K> Select for Part<K> {
    type Kind = K;

    #[inline]
    fn part(self) -> Self {
        self
    }
}

impl<K> Select for Handle<K> {
    type Kind = K;

    #[inline]
    fn part(self) -> Part<K> {
        Part {
            resource: self,
            selection: Selection::default(),
            load: Load::Keep,
            stages: ShaderStages::empty(),
            previous: false,
            unordered: false,
            written_by: None,
        }
    }
}

#[inline]
fn select<S: Select>(from: S, change: impl FnOnce(&mut Selection)) -> Part<S::Kind> {
    let mut part = from.part();
    change(&mut part.selection);
    part
}

/// An image, or a part of one.
pub trait SelectImage: Select<Kind = kind::Image> {
    /// One mip.
    fn mip(self, mip: u32) -> Part<kind::Image> {
        self.mips(mip, 1)
    }

    /// `count` mips from `first` on.
    fn mips(self, first: u32, count: u32) -> Part<kind::Image> {
        select(self, |selection| selection.mips = Some([first, count]))
    }

    /// One layer.
    fn layer(self, layer: u32) -> Part<kind::Image> {
        self.layers(layer, 1)
    }

    /// `count` layers from `first` on.
    fn layers(self, first: u32, count: u32) -> Part<kind::Image> {
        select(self, |selection| selection.layers = Some([first, count]))
    }

    /// Depth or stencil alone.
    fn aspect(self, aspect: Aspects) -> Part<kind::Image> {
        select(self, |selection| selection.aspect = Some(aspect))
    }

    /// The layers viewed as a cube, or as an array of cubes.
    fn cube(self) -> Part<kind::Image> {
        select(self, |selection| selection.cube = true)
    }

    /// Viewed as another, compatible format.
    fn viewed_as(self, format: Format) -> Part<kind::Image> {
        select(self, |selection| selection.format = Some(format))
    }
}

impl<S: Select<Kind = kind::Image>> SelectImage for S {}

/// A buffer, or a part of one.
pub trait SelectBuffer: Select<Kind = kind::Buffer> {
    /// `size` bytes from `offset` on.
    fn bytes(self, offset: u64, size: u64) -> Part<kind::Buffer> {
        select(self, |selection| selection.bytes = Some([offset, size]))
    }
}

impl<S: Select<Kind = kind::Buffer>> SelectBuffer for S {}
