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

impl PassDecl {
    /// Whether it says more than its kind.
    #[inline]
    pub(crate) fn has_options(&self) -> bool {
        let Self { kind: _, queue, side_effect, view_mask, cost_us, share } = *self;
        queue.is_some() | side_effect | (view_mask != 0) | cost_us.is_some() | share.is_some()
    }
}

/// Where a pass's uses begin. They end where the next pass's begin.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct FirstUse(pub u32);

#[derive(Clone, Copy)]
pub(crate) struct Label {
    code: &'static Location<'static>,
    /// The line of a file that is cited in place of the code, or [`NONE`].
    line: u32,
    /// Where its name ends. It begins where the name declared before it ends.
    name_end: u32,
}

impl Label {
    #[inline(always)]
    #[track_caller]
    pub fn new(line: u32, name_end: usize) -> Self {
        Self { code: Location::caller(), line, name_end: name_end as u32 }
    }

    #[inline]
    pub fn line(&self) -> Option<u32> {
        Some(self.line).filter(|&line| line != NONE)
    }

    #[inline]
    pub fn source(&self) -> Source {
        self.line().map_or(Source::Code(self.code), Source::Line)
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

    #[cold]
    pub fn drop_last_name(&mut self) {
        let start = self.rows.iter().nth_back(1).map_or(0, |label| label.name_end);
        self.names.truncate(start as usize);
        self.rows.last_mut().into_iter().for_each(|label| label.name_end = start);
    }

    /// Each name, with the line that it cites.
    #[cfg(feature = "scene")]
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, Option<u32>)> {
        let (mut rest, mut start) = (self.names.as_str(), 0);
        self.rows.iter().map(move |label| {
            let name;
            (name, rest) = rest.split_at((label.name_end - std::mem::replace(&mut start, label.name_end)) as usize);
            (name, label.line())
        })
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
        const DETAIL = 8;
    }
}

/// What every system reads of a use. What few uses have is in a [`Detail`].
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub(crate) struct UseRow {
    pub resource: ResourceId,
    pub pass: PassId,
    /// A row of the details, if its flags say that it has one.
    pub detail: u32,
    pub access: Access,
    pub load: Load,
    pub stages: ShaderStages,
    pub flags: UseFlags,
}

impl UseRow {
    #[inline]
    pub fn has_detail(&self) -> bool {
        self.flags.contains(UseFlags::DETAIL)
    }
}

impl Default for UseRow {
    fn default() -> Self {
        Self {
            resource: ResourceId(0),
            pass: PassId(0),
            detail: 0,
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

impl Detail {
    pub const NONE: Self = Self {
        selection: Selection { mips: None, layers: None, aspect: None, bytes: None, cube: false, format: None },
        written_by: None,
        resolve_from: None,
    };
}
