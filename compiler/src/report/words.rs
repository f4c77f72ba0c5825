//! How sizes, times, lists and names are put into words.

use super::Report;
use crate::{Desc, Layout, PassId, ResourceId, Sharing, Use};
use std::fmt::{self, Display, Write};

/// A size in memory, in binary units.
pub(super) struct Bytes(pub u64);

impl Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.checked_ilog(1024).unwrap_or(0).min(3) {
            0 => f.write_str(&counted(self.0 as usize, "byte")),
            power => write!(
                f,
                "{:.1} {}",
                self.0 as f64 / 1024f64.powi(power as i32),
                ["KiB", "MiB", "GiB"][power as usize - 1]
            ),
        }
    }
}

/// Bytes that are moved, in the decimal unit that bandwidth is quoted in.
pub(super) struct Moved(pub u64);

impl Display for Moved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            ..100_000 => write!(f, "{} bytes", self.0),
            bytes => write!(f, "{:.1} MB", bytes as f64 / 1e6),
        }
    }
}

pub(super) struct Micros(pub f32);

impl Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.*} us", usize::from(self.0 < 100.0), self.0)
    }
}

/// "1 pass", "2 passes".
pub(super) fn counted(count: usize, noun: &str) -> String {
    let ending = if noun.ends_with('s') { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { ending })
}

/// Unlike [`Iterator::count`], it takes no time if the iterator knows its length.
pub(super) fn count(items: impl Iterator) -> usize {
    match items.size_hint() {
        (least, Some(most)) if least == most => least,
        _ => items.count(),
    }
}

/// "a, b and c", or the first few and how many more there are.
pub(super) fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    const MOST: usize = 6;
    let (mut items, mut text) = (items.into_iter().peekable(), String::new());
    for row in 0..MOST {
        let Some(item) = items.next() else { return text };
        let joint = [", ", " and "][usize::from(items.peek().is_none())];
        _ = write!(text, "{}{item}", if row == 0 { "" } else { joint });
    }
    match count(items) {
        0 => text,
        more => format!("{text} and {more} more"),
    }
}

/// Puts a report into words.
#[derive(Clone, Copy)]
pub(super) struct Words<'r> {
    pub report: &'r Report<'r>,
    /// Whether names are written as `{p7}` and `{r7}`, for the page to turn into links.
    pub as_links: bool,
}

impl<'r> std::ops::Deref for Words<'r> {
    type Target = Report<'r>;

    fn deref(&self) -> &Self::Target {
        self.report
    }
}

impl Report<'_> {
    pub(super) fn words(&self) -> Words<'_> {
        Words { report: self, as_links: false }
    }
}

impl<'r> Words<'r> {
    fn name(self, tag: char, row: u32, name: &'r str) -> impl Display + Copy + use<'r> {
        #[derive(Clone, Copy)]
        enum Name<'n> {
            Link(char, u32),
            Text(&'n str),
        }

        impl Display for Name<'_> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    Self::Link(tag, row) => write!(f, "{{{tag}{row}}}"),
                    Self::Text(name) => write!(f, "`{name}`"),
                }
            }
        }
        if self.as_links { Name::Link(tag, row) } else { Name::Text(name) }
    }

    pub fn pass(self, id: PassId) -> impl Display + Copy + use<'r> {
        self.name('p', id.0, self.report.declared.pass_name(id))
    }

    pub fn resource(self, id: ResourceId) -> impl Display + Copy + use<'r> {
        self.name('r', id.0, self.report.declared.resource_name(id))
    }

    pub fn passes(self, ids: impl IntoIterator<Item = PassId>) -> String {
        listed(ids.into_iter().map(|id| self.pass(id)))
    }

    /// The resource of a use, with its range unless that is all of it.
    pub fn part(self, used: &Use) -> String {
        match used.range == self.declared.resource(used.resource).desc.whole() {
            true => self.resource(used.resource).to_string(),
            false => format!("{} ({})", self.resource(used.resource), used.range),
        }
    }
}

/// "writes", "reads"
pub(super) fn verb(used: &Use) -> &'static str {
    if used.access.writes() { "writes" } else { "reads" }
}

pub(super) fn shape(desc: &Desc) -> String {
    let image = match desc {
        Desc::Image(image) => image,
        Desc::Buffer(_) => return "buffer".into(),
        Desc::AccelerationStructure(_) => return "acceleration structure".into(),
    };
    let sides: Vec<_> = image.size[..2 + usize::from(image.volume)].iter().map(u32::to_string).collect();
    let extras = [(image.mips, "mips"), (image.layers, "layers"), (image.samples, "samples")];
    let extras = extras.into_iter().filter(|&(count, _)| count > 1).map(|(count, noun)| format!(", {count} {noun}"));
    format!("{} {} image{}", sides.join("x"), image.format, extras.collect::<String>())
}

/// Why queue families share a resource as they do.
pub(super) fn sharing_reason(sharing: Sharing) -> &'static str {
    match sharing {
        Sharing::OneFamily => "one queue family uses it",
        Sharing::HandedOver => "it is handed from family to family, which lets an image keep its compression",
        Sharing::ImportedExclusive => "it was made so outside the graph",
        Sharing::SeveralReaders => "several queue families read it, and may do so at once",
        Sharing::SharedBuffer => "several queue families use it, and sharing costs a buffer nothing",
        Sharing::Lasting => "it outlives the frame, and must suit any later plan",
    }
}

pub(super) fn sharing_mode(sharing: Sharing) -> &'static str {
    if sharing.is_concurrent() { "concurrent" } else { "exclusive" }
}

/// Vulkan's name for a layout, without `VK_IMAGE_LAYOUT_` and `_OPTIMAL`.
pub(super) fn layout(layout: Layout) -> &'static str {
    match layout {
        Layout::Undefined => "UNDEFINED",
        Layout::General => "GENERAL",
        Layout::ColorAttachment => "COLOR_ATTACHMENT",
        Layout::DepthStencilAttachment => "DEPTH_STENCIL_ATTACHMENT",
        Layout::DepthStencilReadOnly => "DEPTH_STENCIL_READ_ONLY",
        Layout::DepthReadOnlyStencilAttachment => "DEPTH_READ_ONLY_STENCIL_ATTACHMENT",
        Layout::DepthAttachmentStencilReadOnly => "DEPTH_ATTACHMENT_STENCIL_READ_ONLY",
        Layout::ShaderReadOnly => "SHADER_READ_ONLY",
        Layout::TransferSrc => "TRANSFER_SRC",
        Layout::TransferDst => "TRANSFER_DST",
        Layout::ShadingRate => "FRAGMENT_SHADING_RATE_ATTACHMENT",
        Layout::LocalRead => "RENDERING_LOCAL_READ",
        Layout::Present => "PRESENT_SRC",
    }
}
