//! The components that the systems derive.

use super::scope::ScopeBits;
use crate::declare::rows::NONE;
use crate::store::Growing;
use crate::{Access, AccessSet, Error, Layout, PassId, PassKind, Queue, QueueReason, ResourceId, Role, Slot, Span};
use bitflags::bitflags;

/// Why a compile ends early.
pub(crate) enum Stop {
    Invalid(Box<Error>),
    Full(Growing),
}

impl From<Error> for Stop {
    #[cold]
    fn from(error: Error) -> Self {
        Self::Invalid(Box::new(error))
    }
}

impl From<Box<Error>> for Stop {
    fn from(error: Box<Error>) -> Self {
        Self::Invalid(error)
    }
}

impl From<Growing> for Stop {
    fn from(table: Growing) -> Self {
        Self::Full(table)
    }
}

/// A candidate instance: a resource, the previous copy of a history, or a renamed version of a transient.
///
/// The first rows are the resources, in order. The next is [`nobody`].
#[derive(Clone, Copy, Default)]
pub(crate) struct Track {
    /// Estimated bytes if it is transient, and else 0.
    pub bytes: u64,
    pub resource: ResourceId,
    /// A row of the compile's shapes.
    pub shape: u32,
    /// A row of the grids if uses cut it into cells, or [`NONE`].
    pub grid: u32,
    /// A history's other copy, or the track that a renamed one follows, or [`NONE`].
    pub twin: u32,
    pub role: Role,
    /// For a resource that outlives the frame, its accesses, those of culled passes included.
    pub declared: AccessSet,
    /// Whether it is a transient that some use overwrites whole, so that renaming has work to do.
    pub rewritten: bool,
}

impl Track {
    pub const NOBODY: Self = Self {
        bytes: 0,
        resource: ResourceId(0),
        shape: 0,
        grid: NONE,
        twin: NONE,
        role: Role::Main,
        declared: AccessSet::EMPTY,
        rewritten: false,
    };

    #[inline]
    pub fn is_transient(&self) -> bool {
        self.bytes != 0
    }

    #[inline]
    pub fn is_cut(&self) -> bool {
        self.grid != NONE
    }
}

/// The track that the uses of culled passes point at, so that flat sweeps over all uses need no test.
#[inline]
pub(crate) fn nobody(resources: usize) -> u32 {
    resources as u32
}

bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub(crate) struct Does: u16 {
        /// Needs the contents before it.
        const READ = 1;
        const WRITE = 1 << 1;
        /// Its version replaces the one before, where a plain write only lies over it.
        const REPLACE = 1 << 2;
        /// No aspect's earlier contents matter, so a transition may start from `Undefined`.
        const DISCARD = 1 << 3;
        /// Covers part of the mips, layers or bytes.
        const PART = 1 << 4;
        /// Covers colour, depth, lone stencil or bytes.
        const FIRST_PLANE = 1 << 5;
        /// Covers the stencil of an image that has depth too.
        const SECOND_PLANE = 1 << 6;
        const PINNED = 1 << 7;
        /// Is drawn to or tested.
        const ATTACH = 1 << 8;
        /// Its track is cut into cells.
        const CUT = 1 << 9;
        /// Its pass uses its track twice, or a read is pinned to its pass.
        const TANGLED = 1 << 10;
        /// Goes with the size, layers and samples of a render pass.
        const DRAWN = 1 << 11;
        /// A resolve, a shading rate, an input or a build: its pass needs a second look.
        const UNCOMMON = 1 << 12;
        /// Starts from its clear value.
        const CLEAR = 1 << 13;
    }
}

/// Which uses of the same cells may happen at once, given the same layout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Class {
    Read = 0,
    Unordered = 1,
    /// It has a bit of its own.
    #[default]
    Exclusive = 2,
}

/// A use, lowered to what ordering and barriers need.
#[derive(Clone, Copy)]
#[repr(C)] // It ends as a `Binding` does, so that those fields move in one piece.
pub(crate) struct Touch {
    pub track: u32,
    pub pass: PassId,
    pub scope: ScopeBits,
    pub does: Does,
    pub access: Access,
    pub class: Class,
    pub layout: Layout,
    pub slot: Option<Slot>,
    /// Whether it clears its attachment inside a render pass that began earlier.
    pub clears: bool,
}

impl Touch {
    pub const NONE: Self = Self {
        track: 0,
        pass: PassId(0),
        scope: ScopeBits::NONE,
        does: Does::empty(),
        access: Access::Sampled,
        layout: Layout::Undefined,
        class: Class::Exclusive,
        slot: None,
        clears: false,
    };
}

impl Default for Touch {
    fn default() -> Self {
        Self::NONE
    }
}

/// A pass, lowered to what scheduling needs.
#[derive(Clone, Copy, Default)]
pub(crate) struct Work {
    pub uses: Span,
    pub cost_us: f32,
    pub share: f32,
    /// The last queue that can do it.
    pub lowest: Queue,
    /// The queue that it is pinned to, or that stands in.
    pub pinned: Option<Queue>,
    /// Why it is on that queue, or else on graphics.
    pub reason: QueueReason,
    pub kind: PassKind,
    pub side_effect: bool,
    /// Rows of [`Special::drawn`](super::lower::Special::drawn).
    pub drawn: Span,
    /// [`Does::TANGLED`] if some use is. [`Does::UNCOMMON`] if some use is, or its attachments or views need a second
    /// look.
    pub does: Does,
}

impl Work {
    #[inline]
    pub fn is_raster(&self) -> bool {
        self.kind == PassKind::Raster
    }
}
