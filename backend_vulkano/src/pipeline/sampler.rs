//! Samplers by description.

use crate::device::{Context, Owned};
use crate::{CompareOp, Filter, Result};
use ash::vk;
use std::sync::Arc;

/// The description of a sampler. Start from [`Sampler::LINEAR`] or [`Sampler::NEAREST`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sampler {
    filter: Filter,
    address: vk::SamplerAddressMode,
    compare: Option<CompareOp>,
    anisotropy: u8,
}

impl Sampler {
    /// Blends texels and mips, and clamps to the edge.
    pub const LINEAR: Self =
        Self { filter: Filter::Linear, address: vk::SamplerAddressMode::CLAMP_TO_EDGE, compare: None, anisotropy: 1 };
    /// Takes the nearest texel of the nearest mip, and clamps to the edge.
    pub const NEAREST: Self = Self { filter: Filter::Nearest, ..Self::LINEAR };

    /// The same, with the image repeated.
    pub const fn repeat(self) -> Self {
        Self { address: vk::SamplerAddressMode::REPEAT, ..self }
    }

    /// The same, comparing a reference with each texel, as for shadow maps.
    pub const fn compare(self, compare: CompareOp) -> Self {
        Self { compare: Some(compare), ..self }
    }

    /// The same with up to this much anisotropy, as far as the device has it on.
    pub const fn anisotropy(self, anisotropy: u8) -> Self {
        Self { anisotropy, ..self }
    }

    pub(super) fn create(self, context: &Arc<Context>) -> Result<Owned<vk::Sampler>> {
        let nearest = self.filter == Filter::Nearest;
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(self.filter.into())
            .min_filter(self.filter.into())
            .mipmap_mode(if nearest { vk::SamplerMipmapMode::NEAREST } else { vk::SamplerMipmapMode::LINEAR })
            .address_mode_u(self.address)
            .address_mode_v(self.address)
            .address_mode_w(self.address)
            .anisotropy_enable(self.anisotropy > 1 && context.device.enabled_features().sampler_anisotropy)
            .max_anisotropy(f32::from(self.anisotropy).min(context.properties().max_sampler_anisotropy))
            .compare_enable(self.compare.is_some())
            .compare_op(self.compare.map_or(vk::CompareOp::NEVER, Into::into))
            .max_lod(vk::LOD_CLAMP_NONE);
        // SAFETY: every description makes a valid create info.
        context.own(|vk| unsafe { vk.create_sampler(&info, None) }, ash::Device::destroy_sampler)
    }
}
