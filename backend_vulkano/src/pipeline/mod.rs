//! Pipelines by description. A description knows no device and no render pass; the cache makes a real pipeline for
//! each render pass that it is used in.

mod build;
mod cache;
mod graphics;
mod ray_tracing;
mod sampler;
mod shader;
mod state;
mod subpass;
mod target;

pub(crate) use build::Built;
pub(crate) use cache::{LocalPipelines, Pipelines};
pub(crate) use ray_tracing::ShaderTable;
pub use sampler::Sampler;
pub(crate) use shader::Descriptor;
pub use shader::Shader;
pub use state::{Blend, DepthBias, RasterState, Stencil};
pub(crate) use target::{InputAttachment, LEAST_COLORS, MAX_COLORS, Site, Target};

use ash::vk;
use framewright::{Format, PassKind};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// The descriptor sets that every device can bind at once.
pub(crate) const MAX_SETS: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct VertexBuffer {
    stride: u32,
    rate: vk::VertexInputRate,
    attributes: Vec<(Format, u32)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Description {
    shaders: Vec<Shader>,
    state: RasterState,
    vertex_buffers: Vec<VertexBuffer>,
    constants: Vec<(u32, u32)>,
}

#[derive(Debug)]
struct Summary {
    description: Description,
    hash: u64,
    /// What all the shaders use of each set, in order of binding.
    sets: [Arc<[Descriptor]>; MAX_SETS],
}

/// The description of a pipeline: shaders, raster state and specialisation constants.
///
/// Clones are cheap, and equal descriptions share their Vulkan pipelines. The first draw in each kind of render pass
/// makes one; it is freed some time after the last clone is dropped.
#[derive(Clone, Debug)]
pub struct Pipeline(Arc<Summary>);

impl Pipeline {
    /// A pipeline of any shaders. Ray tracing ones are as in [`Pipeline::ray_tracing`], each kind in the order given.
    pub fn from_shaders(shaders: &[&Shader]) -> Self {
        Self::new(Description { shaders: shaders.iter().copied().cloned().collect(), ..Description::default() })
    }

    /// A compute pipeline.
    pub fn compute(shader: &Shader) -> Self {
        Self::from_shaders(&[shader])
    }

    /// A graphics pipeline with [`RasterState::PLAIN`].
    pub fn graphics(vertex: &Shader, fragment: &Shader) -> Self {
        Self::from_shaders(&[vertex, fragment])
    }

    /// A graphics pipeline with no fragment shader, and [`RasterState::OPAQUE`].
    pub fn depth_only(vertex: &Shader) -> Self {
        Self::from_shaders(&[vertex]).state(RasterState::OPAQUE)
    }

    /// A graphics pipeline whose three vertices cover the viewport. The fragment shader gets a coordinate at location
    /// 0 that runs from (0, 0) at the top left to (1, 1).
    pub fn fullscreen(fragment: &Shader) -> Self {
        Self::graphics(Shader::fullscreen(), fragment)
    }

    /// A ray tracing pipeline with a triangle hit group for each closest-hit shader. Rays do not trace further rays.
    pub fn ray_tracing(generation: &Shader, misses: &[&Shader], closest_hits: &[&Shader]) -> Self {
        Self::from_shaders(&[&[generation], misses, closest_hits].concat())
    }

    /// The same with this raster state.
    pub fn state(self, state: RasterState) -> Self {
        self.changed(|description| description.state = state)
    }

    /// The same with one more vertex buffer. Each attribute has a format and an offset, and takes the next location.
    pub fn vertex_buffer(self, stride: u32, attributes: &[(Format, u32)]) -> Self {
        self.with_buffer(VertexBuffer { stride, rate: vk::VertexInputRate::VERTEX, attributes: attributes.into() })
    }

    /// As [`vertex_buffer`](Self::vertex_buffer), with an element for each instance.
    pub fn instance_buffer(self, stride: u32, attributes: &[(Format, u32)]) -> Self {
        self.with_buffer(VertexBuffer { stride, rate: vk::VertexInputRate::INSTANCE, attributes: attributes.into() })
    }

    /// The same with a 32-bit specialisation constant set to these bits.
    pub fn constant(self, id: u32, bits: u32) -> Self {
        self.changed(|description| {
            description.constants.retain(|&(other, _)| other != id);
            description.constants.push((id, bits));
            description.constants.sort_unstable();
        })
    }

    fn with_buffer(self, buffer: VertexBuffer) -> Self {
        self.changed(|description| description.vertex_buffers.push(buffer))
    }

    fn changed(self, change: impl FnOnce(&mut Description)) -> Self {
        let mut description = self.0.description.clone();
        change(&mut description);
        Self::new(description)
    }

    fn new(description: Description) -> Self {
        let sets = std::array::from_fn(|set| {
            let all = description.shaders.iter().flat_map(Shader::descriptors);
            let mut used: Vec<_> = all.filter(|descriptor| descriptor.set as usize == set).copied().collect();
            used.sort_by_key(|descriptor| (descriptor.binding, !descriptor.written));
            used.dedup_by_key(|descriptor| descriptor.binding);
            used.into()
        });
        Self(Arc::new(Summary {
            hash: ahash::RandomState::with_seeds(1, 2, 3, 4).hash_one(&description),
            description,
            sets,
        }))
    }

    pub(crate) fn sets(&self) -> &[Arc<[Descriptor]>; MAX_SETS] {
        &self.0.sets
    }

    /// The kind of pass that can use it.
    pub(crate) fn kind(&self) -> PassKind {
        self.0.description.shaders.first().map_or(PassKind::Transfer, Shader::kind)
    }

    pub(crate) fn vertex_buffers(&self) -> usize {
        self.0.description.vertex_buffers.len()
    }

    pub(crate) fn workgroup(&self) -> Option<[u32; 3]> {
        self.0.description.shaders.first()?.workgroup()
    }

    fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

impl PartialEq for Pipeline {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.hash == other.0.hash && self.0.description == other.0.description
    }
}

impl Eq for Pipeline {}

impl Hash for Pipeline {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}
