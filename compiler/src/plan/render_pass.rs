//! Render passes, and the attachments of each.

use crate::ids::named_enum;
use crate::{InstanceId, Layout, PassId, Span, UseId};

named_enum! {
    /// How an attachment starts a render pass.
    LoadOp {
        /// `LOAD`
        Load = "keep",
        /// `CLEAR`
        Clear = "clear",
        /// `DONT_CARE`
        Discard = "discard",
    }
}

named_enum! {
    /// How an attachment ends a render pass.
    StoreOp {
        /// `STORE`
        Store = "store",
        /// `DONT_CARE`
        Discard = "discard",
        /// `NONE`: the attachment was only read.
        None = "none",
    }
}

/// Where an attachment is bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    /// This element of the colour attachments.
    Color(u8),
    /// The depth attachment.
    Depth,
    /// The stencil attachment.
    Stencil,
    /// The shading rate attachment. It has no load or store op; the plan says `Load` and `None`.
    ShadingRate,
}

/// One attachment of a render pass. A use of both depth and stencil makes two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attachment {
    /// Where it is bound.
    pub slot: Slot,
    /// The image.
    pub instance: InstanceId,
    /// The first pass of the render pass that uses it.
    pub pass: PassId,
    /// That pass's use, which gives the mip, the layers, the view's format and the clear value.
    pub first_use: UseId,
    /// Its layout throughout.
    pub layout: Layout,
    /// How it starts.
    pub load: LoadOp,
    /// How it ends.
    pub store: StoreOp,
    /// The `resolve` use that it is resolved into when the render pass ends.
    pub resolve: Option<UseId>,
}

/// One dynamic rendering instance, with one pass or several merged ones.
///
/// Without [`Device::local_read`](crate::Device::local_read), each pass's colour location `n` is `Slot::Color(n)`.
/// With it, [`Binding::slot`](crate::Binding::slot) gives the mapping. A pass neither tests nor writes attachments
/// that it did not declare.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RenderPass {
    /// Rows of [`Plan::steps`](crate::Plan::steps).
    pub steps: Span,
    /// Rows of [`Plan::attachments`](crate::Plan::attachments). Colour slots count up from 0 with no gap.
    pub attachments: Span,
    /// The attachments' width and height, or zeros if there is no attachment to draw to.
    pub extent: [u32; 2],
    /// The attachments' layers, or the slices of a 3D image.
    pub layers: u32,
    /// The attachments' samples.
    pub samples: u32,
    /// The views, or 0 without multiview.
    pub view_mask: u32,
}

/// Why a raster pass is not in the render pass of the earlier one that last used its attachments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unmerged {
    /// Merging is switched off.
    SwitchedOff,
    /// It continues on no attachment of an earlier raster pass.
    NothingShared,
    /// Size, layers, samples, views or shading rate differ.
    DifferentTarget,
    /// It would need a second depth image, too many colour slots, or other slots than its locations.
    NoSlot,
    /// It reads an `input`, and the device has no local read.
    NoLocalRead,
    /// It reads an `input` in several layers without multiview. Merged, lavapipe reads the first layer in all.
    LayeredInput,
    /// One of them uses this resource in a way that needs a barrier before the other.
    Barrier(crate::ResourceId),
    /// The earlier render pass ends with a resolve.
    Resolved,
    /// Other work must run between the two, or may have to.
    WorkBetween,
    /// It would then be unable to merge with a later pass that reads its attachments as inputs, which saves more.
    LeftForInput,
    /// Holding both passes' resources at once would miss the memory goal.
    Memory,
}
