//! Raster state as one immutable, hashable group. Viewport and scissor stay dynamic.

use super::MAX_COLORS;
use crate::{BlendFactor, BlendOp, ColorComponents, CompareOp, CullMode, FrontFace, PrimitiveTopology, StencilOp};
use std::hash::{Hash, Hasher};

/// How fragments combine with colour attachments. Integer attachments are always replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Blend {
    /// The fragment's factor, the operation and the attachment's factor, for colour.
    pub color: (BlendFactor, BlendOp, BlendFactor),
    /// The same for alpha.
    pub alpha: (BlendFactor, BlendOp, BlendFactor),
}

impl Blend {
    /// No blending.
    pub const REPLACE: Self = Self::sum(BlendFactor::One, BlendFactor::Zero);
    /// A fragment with straight alpha over the attachment.
    pub const ALPHA: Self = Self::sum(BlendFactor::SrcAlpha, BlendFactor::OneMinusSrcAlpha);
    /// A fragment with premultiplied alpha over the attachment.
    pub const PREMULTIPLIED: Self = Self::sum(BlendFactor::One, BlendFactor::OneMinusSrcAlpha);
    /// The sum of both.
    pub const ADD: Self = Self::sum(BlendFactor::One, BlendFactor::One);

    const fn sum(fragment: BlendFactor, attachment: BlendFactor) -> Self {
        Self { color: (fragment, BlendOp::Add, attachment), alpha: (BlendFactor::One, BlendOp::Add, attachment) }
    }
}

/// An offset to each fragment's depth.
#[derive(Clone, Copy, Debug)]
pub struct DepthBias {
    /// In units of the least difference in depth.
    pub constant: f32,
    /// In units of the triangle's slope.
    pub slope: f32,
}

impl DepthBias {
    fn bits(self) -> [u32; 2] {
        [self.constant.to_bits(), self.slope.to_bits()]
    }
}

impl PartialEq for DepthBias {
    fn eq(&self, other: &Self) -> bool {
        self.bits() == other.bits()
    }
}

impl Eq for DepthBias {}

impl Hash for DepthBias {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bits().hash(state);
    }
}

/// The stencil test, for both faces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stencil {
    /// Compares the reference with the attachment.
    pub compare: CompareOp,
    /// What happens when both tests pass.
    pub pass: StencilOp,
    /// What happens when the stencil test fails.
    pub fail: StencilOp,
    /// What happens when only the depth test fails.
    pub depth_fail: StencilOp,
    /// The reference.
    pub reference: u32,
    /// The bits that are compared.
    pub compare_mask: u32,
    /// The bits that are written.
    pub write_mask: u32,
}

impl Default for Stencil {
    fn default() -> Self {
        Self {
            compare: CompareOp::Always,
            pass: StencilOp::Keep,
            fail: StencilOp::Keep,
            depth_fail: StencilOp::Keep,
            reference: 0,
            compare_mask: 0xff,
            write_mask: 0xff,
        }
    }
}

/// The fixed-function state of a graphics pipeline. Start from a preset.
///
/// It never reaches past what a pass declared: without a depth use nothing is tested, and with `depth_read` nothing
/// is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RasterState {
    /// What the vertices form. Patches have three.
    pub topology: PrimitiveTopology,
    /// The faces that are not drawn.
    pub cull: CullMode,
    /// The winding of front faces, with y pointing down.
    pub front_face: FrontFace,
    /// The depth test.
    pub depth_test: Option<CompareOp>,
    /// Whether depth is written.
    pub depth_write: bool,
    /// An offset to depth.
    pub depth_bias: Option<DepthBias>,
    /// Clamps depth in place of clipping it.
    pub depth_clamp: bool,
    /// The stencil test.
    pub stencil: Option<Stencil>,
    /// Blending, for all colour attachments.
    pub blend: Blend,
    /// The components that are written at each colour location.
    pub write_masks: [ColorComponents; MAX_COLORS],
    /// Whether the alpha at location 0 decides which samples are covered.
    pub alpha_to_coverage: bool,
}

impl RasterState {
    /// Triangles with no culling, test or blending.
    pub const PLAIN: Self = Self {
        topology: PrimitiveTopology::TriangleList,
        cull: CullMode::None,
        front_face: FrontFace::CounterClockwise,
        depth_test: None,
        depth_write: false,
        depth_bias: None,
        depth_clamp: false,
        stencil: None,
        blend: Blend::REPLACE,
        write_masks: [ColorComponents::all(); MAX_COLORS],
        alpha_to_coverage: false,
    };
    /// Front faces that test and write depth, where less is nearer.
    pub const OPAQUE: Self =
        Self { cull: CullMode::Back, depth_test: Some(CompareOp::LessOrEqual), depth_write: true, ..Self::PLAIN };
    /// Both faces of cut-outs, such as leaves, whose alpha is their coverage.
    pub const ALPHA_TEST: Self = Self { cull: CullMode::None, alpha_to_coverage: true, ..Self::OPAQUE };
    /// Front faces that test depth without writing it, and blend by alpha.
    pub const TRANSPARENT: Self = Self { depth_write: false, blend: Blend::ALPHA, ..Self::OPAQUE };
}

impl Default for RasterState {
    fn default() -> Self {
        Self::PLAIN
    }
}
