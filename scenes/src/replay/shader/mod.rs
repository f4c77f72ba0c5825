//! The generated shaders. Each is described by a [`Shader`], which holds the types of what it touches and no sizes,
//! so that passes of the same shape share a pipeline.
//!
//! The work of a pass is spread over *lanes*. Lane `i` of `n` hashes elements `i`, `i + n` and so on of every input,
//! and writes the same elements of every output from that hash. So every texel that is read reaches one that is
//! written, with no barrier inside the pass.

mod assembler;
mod descriptor;
mod lane;
mod stages;

use bytemuck::{Pod, Zeroable};
use framewright::{Aspects, Format, FormatKind};
use std::ops::Range;

/// Invocations in a compute workgroup.
pub(super) const GROUP: u32 = 64;
/// A write that keeps earlier contents changes one element in this many, and leaves the rest to be found later.
pub(super) const SPARSENESS: u32 = 4;

/// The push constants of every shader.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Constants {
    /// The identity of the pass, the draw and the frame.
    pub seed: u32,
    pub lanes: u32,
    /// The first `spinners` lanes go round an idle loop `spins` times, which changes no result.
    pub spinners: u32,
    pub spins: u32,
    pub width: u32,
    pub height: u32,
    /// The layers or views that are drawn.
    pub layers: u32,
    pub view_mask: u32,
    /// A draw leaves a fragment in one pixel of this many.
    pub stride: u32,
}

/// What shaders see in an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Scalar {
    Float,
    Uint,
    Sint,
}

impl Scalar {
    pub fn of(format: Format, aspects: Aspects) -> Self {
        match format.kind() {
            _ if aspects == Aspects::STENCIL => Self::Uint,
            FormatKind::Uint => Self::Uint,
            FormatKind::Sint => Self::Sint,
            _ => Self::Float,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Shape {
    Flat,
    Volume,
    Cube,
}

/// The type of an image view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct View {
    pub shape: Shape,
    pub arrayed: bool,
    pub multisampled: bool,
    pub scalar: Scalar,
    /// One for depth or stencil, whose other channels lavapipe fills differently when a pass is merged.
    pub channels: u32,
}

/// The type of a descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Slot {
    Sampled {
        view: View,
        mipped: bool,
    },
    StorageImage(View),
    StorageBuffer,
    Uniform {
        vectors: u32,
    },
    /// Fetched at the fragment's own pixel alone.
    Input {
        view: View,
        samples: u32,
    },
}

/// Which elements of a binding have contents. Others are read, and left out of the hash.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Known {
    All,
    Runs(Vec<Range<u32>>),
}

impl Known {
    pub const NONE: Self = Self::Runs(Vec::new());
}

/// What a shader does with a binding.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Action {
    Read(Known),
    /// Writes every element.
    Fill,
    /// Writes one element in [`SPARSENESS`].
    Mark,
    /// Replaces every element with a hash of it.
    Update(Known),
    /// Changes every element with an atomic exclusive or, which commutes.
    Toggle,
    /// Writes this to every element, as all passes that race with it do.
    Agree(u32),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Binding {
    pub slot: Slot,
    pub action: Action,
    /// Whether every word must stay small, because it may become the argument of an indirect command.
    pub tame: bool,
}

/// What a fragment shader writes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Targets {
    pub colors: Vec<Scalar>,
    pub depth: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Stage {
    /// An `indirect` one hashes the size of its dispatch.
    Compute { indirect: bool },
    /// A ray generation shader, which casts no ray.
    Rays,
    /// The vertices of a triangle over all pixels, once for each layer and for each round of lanes.
    Cover { layered: bool },
    /// The fragments of that triangle.
    Pixels { targets: Targets, multiview: bool },
    /// A point for each lane, at a pixel that its hash picks.
    Points { attribute: bool, multiview: bool },
    /// The fragments of those points.
    Dots(Targets),
}

/// One shader. Binding `n` is `bindings[n]`; if a cube is sampled, a sampler follows them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Shader {
    pub stage: Stage,
    pub bindings: Vec<Binding>,
}

impl Shader {
    pub fn needs_sampler(&self) -> bool {
        self.bindings.iter().any(|one| matches!(one.slot, Slot::Sampled { view, .. } if view.shape == Shape::Cube))
    }
}
