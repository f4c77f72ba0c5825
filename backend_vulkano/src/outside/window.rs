//! A surface that frames draw to, whose swapchain follows its size.

use super::Chain;
use crate::device::Context;
use crate::error::ensure;
use crate::{Error, Renderer, Result};
use ash::vk;
use framewright::{Format, Queue};
use parking_lot::Mutex;
use std::sync::Arc;
use vulkano::format::{FormatFeatures, NumericFormat};
use vulkano::image::ImageUsage;
use vulkano::swapchain::{ColorSpace, CompositeAlpha, PresentMode, Surface, SurfaceTransform, SwapchainCreateInfo};

/// How a [`Window`] presents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WindowSettings {
    /// Whether frames wait for the display. On by default.
    pub vsync: bool,
    /// Whether to prefer a format that encodes to sRGB on writing. On by default.
    pub srgb: bool,
}

impl Default for WindowSettings {
    fn default() -> Self {
        Self { vsync: true, srgb: true }
    }
}

struct WindowState {
    size: [u32; 2],
    /// The swapchain, and the size that was asked of it.
    chain: Option<(Arc<Chain>, [u32; 2])>,
}

/// A surface to present to. [`Frame::window`](crate::Frame::window) gives its image.
///
/// The swapchain is made again when it is out of date or the size changes. A frame that finds it out of date only
/// when it is submitted runs all the same, and is not shown.
pub struct Window {
    context: Arc<Context>,
    surface: Arc<Surface>,
    format: Format,
    template: SwapchainCreateInfo,
    state: Mutex<WindowState>,
}

impl Window {
    /// Presents to `surface`, whose size is now `size`, on the renderer's graphics queue.
    pub fn new(renderer: &Renderer, surface: Arc<Surface>, size: [u32; 2], settings: WindowSettings) -> Result<Self> {
        let context = renderer.context().clone();
        let physical = context.device.physical_device();
        ensure!(context.device.enabled_extensions().khr_swapchain, "the device has `khr_swapchain` off");
        ensure!(surface.instance() == context.device.instance(), "the surface belongs to another instance");
        let presents = physical.surface_support(context.family(Queue::Graphics), &surface)?;
        ensure!(presents, "the graphics queue cannot present to this surface");

        let (image_format, image_color_space) = (physical.surface_formats(&surface, Default::default())?.into_iter())
            .min_by_key(|(format, space)| {
                let is_srgb = format.numeric_format_color() == Some(NumericFormat::SRGB);
                (*space != ColorSpace::SrgbNonLinear, is_srgb != settings.srgb, format.components()[0] != 8)
            })
            .ok_or_else(|| Error::invalid("the surface has no format"))?;
        let format = Format::from_raw(vk::Format::from(image_format).as_raw() as u32)
            .ok_or_else(|| Error::invalid("the surface's format is unknown"))?;
        let modes = physical.surface_present_modes(&surface, Default::default())?;
        let unsynchronised = [PresentMode::Mailbox, PresentMode::Immediate].into_iter().find(|it| modes.contains(it));
        let mut image_usage = ImageUsage::COLOR_ATTACHMENT
            | ImageUsage::INPUT_ATTACHMENT
            | ImageUsage::SAMPLED
            | ImageUsage::TRANSFER_SRC
            | ImageUsage::TRANSFER_DST;
        if physical.format_properties(image_format)?.optimal_tiling_features.intersects(FormatFeatures::STORAGE_IMAGE) {
            image_usage |= ImageUsage::STORAGE;
        }
        let present_mode = unsynchronised.filter(|_| !settings.vsync).unwrap_or(PresentMode::Fifo);
        let template =
            SwapchainCreateInfo { image_format, image_color_space, image_usage, present_mode, ..Default::default() };
        Ok(Self { context, surface, format, template, state: Mutex::new(WindowState { size, chain: None }) })
    }

    /// Gives the surface's new size. With no width or height it is minimised.
    pub fn resize(&self, size: [u32; 2]) {
        self.state.lock().size = size;
    }

    /// The size that was last given. The surface may insist on another: [`Frame::desc`](crate::Frame::desc) has it.
    pub fn size(&self) -> [u32; 2] {
        self.state.lock().size
    }

    /// The format of its images.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The swapchain to draw to now, or none while minimised.
    pub(crate) fn chain(&self) -> Result<Option<Arc<Chain>>> {
        let mut state = self.state.lock();
        let size = state.size;
        match &state.chain {
            _ if size.contains(&0) => return Ok(None),
            Some((chain, asked)) if *asked == size && !chain.is_stale() => return Ok(Some(chain.clone())),
            _ => {}
        }
        let allowed = self.context.device.physical_device().surface_capabilities(&self.surface, Default::default())?;
        let clamped = [0, 1].map(|i| size[i].max(allowed.min_image_extent[i]).min(allowed.max_image_extent[i]));
        let image_extent = allowed.current_extent.unwrap_or(clamped);
        if image_extent.contains(&0) {
            return Ok(None);
        }
        let upright = allowed.supported_transforms.contains_enum(SurfaceTransform::Identity);
        let info = SwapchainCreateInfo {
            min_image_count: (allowed.min_image_count + 1).min(allowed.max_image_count.unwrap_or(u32::MAX)),
            image_extent,
            image_usage: self.template.image_usage & allowed.supported_usage_flags,
            pre_transform: if upright { SurfaceTransform::Identity } else { allowed.current_transform },
            composite_alpha: allowed.supported_composite_alpha.into_iter().next().unwrap_or(CompositeAlpha::Opaque),
            ..self.template.clone()
        };
        let old = state.chain.take().map(|(chain, _)| chain);
        let chain = Chain::new(&self.context, &self.surface, info, old.as_deref())?;
        Ok(Some(state.chain.insert((chain, size)).0.clone()))
    }
}
