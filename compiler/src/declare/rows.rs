//! The components of declared passes, resources and uses.

use crate::{Access, Load, PassId, PassKind, Queue, ResourceId, Selection, ShaderStages, Source, Span};
use bitflags::bitflags;
use std::panic::Location;

/// Stands for no row.
pub(crate) const NONE: u32 = u32::MAX;

/// A pass as it is declared, its uses aside.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PassDecl {
    /// The kind of commands that it records.
    pub kind: PassKind,
    /// The queue that it is pinned to.
    pub queue: Option<Queue>,
    /// Whether it is never culled. Such passes keep their order among themselves.
    pub side_effect: bool,
    /// The layers drawn at once, or 0 without multiview.
    pub view_mask: u32,
    /// Its GPU time when it runs alone.
    pub cost_us: Option<f32>,
    /// How much of the GPU it fills when it runs alone, from 0 to 1.
    pub share: Option<f32>,
}

/// Where a pass's uses begin. They end where the next pass's begin.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct FirstUse(pub u32);

#[derive(Clone, Copy, Default)]
pub(crate) struct Label {
    /// The calling code, unless a file's `line` is cited.
    code: Option<&'static Location<'static>>,
    line: u32,
    /// Where its name ends. It begins where the name declared before it ends.
    pub name_end: u32,
}

impl Label {
    #[inline]
    pub fn new(source: Source, name_end: usize) -> Self {
        let (code, line) = match source {
            Source::Code(code) => (Some(code), 0),
            Source::Line(line) => (None, line),
        };
        Self { code, line, name_end: name_end as u32 }
    }

    #[inline]
    pub fn source(&self) -> Source {
        self.code.map_or(Source::Line(self.line), Source::Code)
    }
}

/// The names and source lines of the passes, or of the resources.
#[derive(Default)]
pub(crate) struct Labels {
    pub names: String,
    pub rows: Vec<Label>,
}

impl Labels {
    pub fn clear(&mut self) {
        self.names.clear();
        self.rows.clear();
    }

    #[inline]
    pub fn name(&self, row: usize) -> &str {
        let start = self.rows.get(row.wrapping_sub(1)).map_or(0, |label| label.name_end);
        &self.names[start as usize..self.rows[row].name_end as usize]
    }
}

/// The structures that an acceleration structure references, as rows of the graph's list of them.
#[derive(Clone, Copy, Default)]
pub(crate) struct References {
    pub rows: Span,
    /// The last use that reached this structure, plus one.
    pub reached_by: u32,
}

bitflags! {
    #[derive(Clone, Copy, Default, PartialEq)]
    pub(crate) struct UseFlags: u8 {
        const PREVIOUS = 1;
        const UNORDERED = 2;
        const IMPLIED = 4;
    }
}

/// What every system reads of a use. What few uses have is in a [`Detail`].
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct UseRow {
    pub resource: ResourceId,
    pub detail: u32,
    pub access: Access,
    pub load: Load,
    pub stages: ShaderStages,
    pub flags: UseFlags,
}

impl UseRow {
    /// Whether it says more than its resource, access and load.
    #[inline]
    pub fn has_options(&self) -> bool {
        (self.detail != NONE) | (self.stages.bits() | self.flags.bits() != 0)
    }
}

impl Default for UseRow {
    fn default() -> Self {
        Self {
            resource: ResourceId(0),
            detail: NONE,
            access: Access::Sampled,
            load: Load::Keep,
            stages: ShaderStages::empty(),
            flags: UseFlags::empty(),
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Detail {
    pub selection: Selection,
    pub written_by: Option<PassId>,
    /// The multisampled image of a resolve, and the part of it that is meant.
    pub resolve_from: Option<(ResourceId, Selection)>,
}
