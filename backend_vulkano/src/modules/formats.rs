//! Formats by class or by list, chosen when the frame compiles and its images' usage is known.
//!
//! An image that names one exact format gets that, or an error: nothing is ever downgraded unasked.
//!
//! ```
//! use framewright_vulkano::formats::Formats;
//! use framewright_vulkano::prelude::*;
//!
//! let renderer = Gpu::headless()?.renderer()?;
//! let mut frame = renderer.begin_frame();
//! let light = frame.image_of("light", Formats::HDR_COLOR, |format| ImageDesc::new(format, [64, 64]));
//! frame.raster("shade").color(light, Load::Clear).side_effect();
//! let frame = frame.compile()?;
//! assert_eq!(frame.formats()[0].format, Format::R16G16B16A16_SFLOAT);
//! # Ok::<(), framewright_vulkano::Error>(())
//! ```

use crate::device::Context;
use crate::memory::Unbound;
use crate::{Error, Result};
use ahash::AHashMap;
use framewright::{AccessSet, Desc, Format, Graph, ImageDesc, Physical, ResourceId};
use parking_lot::Mutex;
use std::sync::Arc;

/// The descriptions whose support is remembered. Resizing a window brings new ones without end.
const MOST_ANSWERS: usize = 4096;

/// The formats that an image may have, the most wanted first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Formats(pub &'static [Format]);

impl Formats {
    /// Signed floating-point colour with alpha.
    pub const HDR_COLOR: Self = Self(&[Format::R16G16B16A16_SFLOAT, Format::R32G32B32A32_SFLOAT]);
    /// Depth alone.
    pub const DEPTH: Self = Self(&[Format::D32_SFLOAT, Format::X8_D24_UNORM_PACK32, Format::D16_UNORM]);
    /// Depth and stencil.
    pub const DEPTH_STENCIL: Self =
        Self(&[Format::D32_SFLOAT_S8_UINT, Format::D24_UNORM_S8_UINT, Format::D16_UNORM_S8_UINT]);
}

/// The format of one image that left the choice open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    /// The image.
    pub resource: ResourceId,
    /// What it asked for.
    pub formats: Formats,
    /// All its declared uses, so that culling a pass changes no format.
    pub usage: AccessSet,
    /// What it got. Until the policy has chosen, the first that it asked for.
    pub format: Format,
}

/// Chooses formats. The default takes the first that the device supports; replace it through
/// [`Settings::format_policy`](crate::Settings::format_policy).
pub trait FormatPolicy: Send + Sync {
    /// A format for the image `name`, or none. `is_supported` tells whether the device can make the image in a format.
    fn choose(&self, name: &str, request: &Choice, is_supported: &dyn Fn(Format) -> bool) -> Option<Format>;
}

/// The default policy: the first format asked for that the device supports.
pub(crate) struct FirstSupported;

impl FormatPolicy for FirstSupported {
    fn choose(&self, _: &str, request: &Choice, is_supported: &dyn Fn(Format) -> bool) -> Option<Format> {
        request.formats.0.iter().copied().find(|&format| is_supported(format))
    }
}

/// A renderer's policy, and what it has found out about the device.
pub(crate) struct Chooser {
    policy: Arc<dyn FormatPolicy>,
    /// Asking makes a Vulkan object, which a steady frame must not.
    supported: Mutex<AHashMap<(Desc, AccessSet), bool>>,
}

impl Chooser {
    pub fn new(policy: Arc<dyn FormatPolicy>) -> Self {
        Self { policy, supported: Mutex::default() }
    }

    pub fn supports(&self, context: &Context, desc: Desc, usage: AccessSet) -> bool {
        let mut supported = self.supported.lock();
        if supported.len() == MOST_ANSWERS {
            supported.clear();
        }
        let ask = || Unbound::new(context, &Physical { desc, usage, ..Physical::default() }).is_ok();
        *supported.entry((desc, usage)).or_insert_with(ask)
    }

    /// Fills in `choices`, which are in the order of their images, and gives the images their formats.
    pub fn choose(&self, context: &Context, graph: &mut Graph, choices: &mut [Choice]) -> Result<()> {
        if choices.is_empty() {
            return Ok(());
        }
        let declared = graph.declared();
        for used in declared.pass_ids().flat_map(|pass| declared.uses(pass)) {
            if let Ok(row) = choices.binary_search_by_key(&used.resource, |choice| choice.resource) {
                choices[row].usage = choices[row].usage.with(used.access);
            }
        }
        for choice in choices.iter_mut().filter(|choice| choice.usage != AccessSet::EMPTY) {
            let Choice { resource, formats, usage, .. } = *choice;
            let Desc::Image(desc) = declared.resource(resource).desc else { continue };
            let is_supported = |format| self.supports(context, Desc::Image(ImageDesc { format, ..desc }), usage);
            choice.format =
                self.policy.choose(declared.resource_name(resource), choice, &is_supported).ok_or_else(|| {
                    let cause = format!(
                        "the format policy finds none of {:?} that the device supports for {usage:?}",
                        formats.0
                    );
                    Error::Resource { resource: declared.named_resource(resource), cause: cause.into() }
                })?;
        }
        drop(declared);
        choices.iter().for_each(|choice| graph.set_format(choice.resource, choice.format));
        Ok(())
    }
}
