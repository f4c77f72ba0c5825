//! Image formats, with the facts about each that planning needs.

mod table;

use crate::Aspects;
use std::fmt;

/// A Vulkan format. The constants carry Vulkan's names without `VK_FORMAT_`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Format(u16);

/// What a format's texels hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FormatKind {
    /// Colour that shaders see as floats: normalised, scaled, sRGB or floating point.
    Float,
    /// Unsigned integer colour.
    Uint,
    /// Signed integer colour.
    Sint,
    /// Block-compressed or Y′CbCr colour.
    Encoded,
    /// Depth alone.
    Depth,
    /// Stencil alone.
    Stencil,
    /// Depth and stencil.
    DepthStencil,
}

struct Facts {
    name: &'static str,
    raw: u32,
    block_bytes: u8,
    block_extent: [u8; 3],
    kind: FormatKind,
    class: u8,
}

macro_rules! formats {
    ($($name:ident = $raw:literal, $bytes:literal, $block:expr, $kind:ident, $class:literal;)*) => {
        use super::{Facts, Format, FormatKind};

        #[expect(non_camel_case_types, reason = "Vulkan's names")]
        enum Row { $($name),* }

        #[expect(non_upper_case_globals, reason = "Vulkan's names")]
        impl Format {
            $(#[doc = concat!("`VK_FORMAT_", stringify!($name), "`")] pub const $name: Self = Self(Row::$name as u16);)*
        }

        pub(super) fn spelt_exactly(name: &str) -> Option<Format> {
            match name { $(stringify!($name) => Some(Format::$name),)* _ => None }
        }

        pub(super) static FACTS: &[Facts] = &[$(Facts {
            name: stringify!($name),
            raw: $raw,
            block_bytes: $bytes,
            block_extent: $block,
            kind: FormatKind::$kind,
            class: $class,
        }),*];
    };
}
use formats;

impl Format {
    /// Every format.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..table::FACTS.len() as u16).map(Self)
    }

    /// The format with this `VkFormat` value.
    pub fn from_raw(raw: u32) -> Option<Self> {
        table::FACTS.binary_search_by_key(&raw, |facts| facts.raw).ok().map(|row| Self(row as u16))
    }

    /// The format with this name, in any letter case, with or without `VK_FORMAT_`.
    pub fn from_name(name: &str) -> Option<Self> {
        let name = match name.split_at_checked("VK_FORMAT_".len()) {
            Some((prefix, rest)) if prefix.eq_ignore_ascii_case("VK_FORMAT_") => rest,
            _ => name,
        };
        table::spelt_exactly(name).or_else(|| Self::all().find(|format| format.name().eq_ignore_ascii_case(name)))
    }

    #[inline]
    fn facts(self) -> &'static Facts {
        &table::FACTS[usize::from(self.0)]
    }

    #[inline]
    pub(crate) fn row(self) -> u64 {
        self.0.into()
    }

    /// The `VkFormat` value.
    pub fn raw(self) -> u32 {
        self.facts().raw
    }

    /// Vulkan's name without `VK_FORMAT_`.
    pub fn name(self) -> &'static str {
        self.facts().name
    }

    /// What the texels hold.
    #[inline]
    pub fn kind(self) -> FormatKind {
        self.facts().kind
    }

    /// Bytes in one block, which is one texel unless the format is [`FormatKind::Encoded`].
    #[inline]
    pub fn block_bytes(self) -> u32 {
        self.facts().block_bytes.into()
    }

    /// Texels that one block spans.
    #[inline]
    pub fn block_extent(self) -> [u32; 3] {
        self.facts().block_extent.map(u32::from)
    }

    /// The aspects that an image of this format has.
    #[inline]
    pub fn aspects(self) -> Aspects {
        match self.kind() {
            FormatKind::Depth => Aspects::DEPTH,
            FormatKind::Stencil => Aspects::STENCIL,
            FormatKind::DepthStencil => Aspects::DEPTH | Aspects::STENCIL,
            _ => Aspects::COLOR,
        }
    }

    /// Whether an image of this format may be viewed as `other`.
    pub fn is_compatible_with(self, other: Self) -> bool {
        self.facts().class == other.facts().class
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
