//! Parts of a resource.

use crate::Span;
use bitflags::bitflags;
use std::fmt;

bitflags! {
    /// Aspects of an image, with the bits of `VkImageAspectFlags`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Aspects: u8 {
        /// Colour.
        const COLOR = 1;
        /// Depth.
        const DEPTH = 2;
        /// Stencil.
        const STENCIL = 4;
    }
}

/// Some aspects of some mips of some layers of an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Subresources {
    /// The aspects.
    pub aspects: Aspects,
    /// The mips.
    pub mips: Span,
    /// The array layers. A 3D image has one.
    pub layers: Span,
}

/// Part of a resource, or all of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Range {
    /// Of an image.
    Image(Subresources),
    /// Of a buffer or an acceleration structure.
    Bytes {
        /// The first byte.
        start: u64,
        /// One past the last byte.
        end: u64,
    },
}

impl Range {
    /// What both ranges hold, if anything.
    #[inline]
    pub fn intersection(self, other: Self) -> Option<Self> {
        let common = |a: Span, b: Span| {
            let (start, end) = (a.start.max(b.start), a.end.min(b.end));
            (start < end).then_some(Span { start, end })
        };
        match (self, other) {
            (Self::Image(a), Self::Image(b)) => Some(Self::Image(Subresources {
                aspects: Some(a.aspects & b.aspects).filter(|aspects| !aspects.is_empty())?,
                mips: common(a.mips, b.mips)?,
                layers: common(a.layers, b.layers)?,
            })),
            (Self::Bytes { start: a, end: a_end }, Self::Bytes { start: b, end: b_end }) => {
                let (start, end) = (a.max(b), a_end.min(b_end));
                (start < end).then_some(Self::Bytes { start, end })
            }
            _ => None,
        }
    }

    /// Whether `part` is not empty, and lies within this.
    #[inline]
    pub(crate) fn holds(self, part: Self) -> bool {
        let within = |part: Span, all: Span| all.start <= part.start && part.start < part.end && part.end <= all.end;
        match (self, part) {
            (Self::Image(all), Self::Image(part)) => {
                !part.aspects.is_empty()
                    && all.aspects.contains(part.aspects)
                    && within(part.mips, all.mips)
                    && within(part.layers, all.layers)
            }
            (Self::Bytes { start: first, end: last }, Self::Bytes { start, end }) => {
                first <= start && start < end && end <= last
            }
            _ => false,
        }
    }

    /// The subresources, if this is part of an image.
    #[inline]
    pub fn image(self) -> Option<Subresources> {
        match self {
            Self::Image(subresources) => Some(subresources),
            Self::Bytes { .. } => None,
        }
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |f: &mut fmt::Formatter<'_>, noun: &str, start: u64, end: u64| match end.saturating_sub(start) {
            0 => write!(f, "no {noun}s"),
            1 => write!(f, "{noun} {start}"),
            _ => write!(f, "{noun}s {start}-{}", end - 1),
        };
        match *self {
            Self::Bytes { start, end } => count(f, "byte", start, end),
            Self::Image(Subresources { aspects, mips, layers }) => {
                count(f, "mip", mips.start.into(), mips.end.into())?;
                f.write_str(", ")?;
                count(f, "layer", layers.start.into(), layers.end.into())?;
                match aspects {
                    Aspects::DEPTH => f.write_str(", depth"),
                    Aspects::STENCIL => f.write_str(", stencil"),
                    _ => Ok(()),
                }
            }
        }
    }
}
