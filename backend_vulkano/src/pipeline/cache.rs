//! The Vulkan pipelines and samplers made so far, by description.

use super::{Built, InputAttachment, Pipeline, Sampler, Target};
use crate::Result;
use crate::device::{Context, Owned};
use ahash::AHashMap;
use ash::vk;
use parking_lot::{Mutex, RwLock};
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use vulkano::VulkanObject;
use vulkano::pipeline::cache::PipelineCache;

/// The push constants of every pipeline, where the device has so many.
const PUSH_BYTES: u32 = 256;

type Variants = AHashMap<Pipeline, Vec<Arc<Built>>>;

fn find<'v>(
    variants: &'v Variants,
    pipeline: &Pipeline,
    target: &Target,
    inputs: &[InputAttachment],
) -> Option<&'v Arc<Built>> {
    variants.get(pipeline)?.iter().find(|built| built.target == *target && built.inputs == inputs)
}

pub(crate) struct Pipelines {
    pub context: Arc<Context>,
    /// All layouts have this one range, so constants outlast a change of pipeline.
    pub push_range: vk::PushConstantRange,
    /// A layout with that range alone.
    pub push_layout: Owned<vk::PipelineLayout>,
    driver_cache: Option<Arc<PipelineCache>>,
    variants: RwLock<Variants>,
    samplers: Mutex<AHashMap<Sampler, Owned<vk::Sampler>>>,
}

impl Pipelines {
    pub fn new(context: &Arc<Context>, driver_cache: Option<Arc<PipelineCache>>) -> Result<Self> {
        let size = context.properties().max_push_constants_size.min(PUSH_BYTES);
        let push_range = vk::PushConstantRange { stage_flags: vk::ShaderStageFlags::ALL, offset: 0, size };
        Ok(Self {
            push_layout: super::build::layout(context, &[], push_range)?,
            context: context.clone(),
            push_range,
            driver_cache,
            variants: RwLock::default(),
            samplers: Mutex::default(),
        })
    }

    pub(super) fn driver_cache(&self) -> vk::PipelineCache {
        self.driver_cache.as_ref().map_or(vk::PipelineCache::null(), |cache| cache.handle())
    }

    /// Finds a pipeline or makes it. No lock is held while the driver compiles.
    pub fn get(&self, pipeline: &Pipeline, target: &Target, inputs: &[InputAttachment]) -> Result<Arc<Built>> {
        if let Some(built) = find(&self.variants.read(), pipeline, target, inputs) {
            built.wanted.store(true, Ordering::Relaxed);
            return Ok(built.clone());
        }
        let built = Arc::new(Built::new(self, pipeline, target, inputs)?);
        let mut variants = self.variants.write();
        if let Some(raced) = find(&variants, pipeline, target, inputs) {
            return Ok(raced.clone());
        }
        variants.entry(pipeline.clone()).or_default().push(built.clone());
        Ok(built)
    }

    /// Makes `pipeline` for each render pass that `like` has been made for.
    #[cfg(feature = "variants")]
    pub fn prepare_like(&self, pipeline: &Pipeline, like: &Pipeline) -> Result<()> {
        let known = self.variants.read().get(like).cloned().unwrap_or_default();
        known.iter().try_for_each(|built| self.get(pipeline, &built.target, &built.inputs).map(drop))
    }

    /// Frees the pipelines whose description the engine has dropped, unless one was used since the last call.
    pub fn trim(&self) {
        self.variants.write().retain(|pipeline, variants| {
            let wanted = variants.iter().filter(|built| built.wanted.swap(false, Ordering::Relaxed)).count();
            wanted > 0 || pipeline.is_shared()
        });
    }
}

/// One recording thread's view of the cache. It takes no lock on a hit, and keeps what it finds alive.
#[derive(Default)]
pub(crate) struct LocalPipelines {
    built: Vec<(Arc<Built>, Option<usize>)>,
    /// The last row of `built` for each description. Each row names the one before.
    rows: AHashMap<Pipeline, usize>,
    samplers: Vec<(Sampler, vk::Sampler)>,
}

impl LocalPipelines {
    /// Lets go of the pipelines, once the GPU is done with them.
    pub fn reset(&mut self) {
        self.built.clear();
        self.rows.clear();
    }

    /// The row of a pipeline.
    pub fn find(
        &mut self,
        shared: &Pipelines,
        pipeline: &Pipeline,
        target: &Target,
        inputs: &[InputAttachment],
    ) -> Result<usize> {
        let last = self.rows.get(pipeline).copied();
        let suits = |&row: &usize| self.built[row].0.target == *target && self.built[row].0.inputs == inputs;
        if let Some(row) = std::iter::successors(last, |&row| self.built[row].1).find(suits) {
            return Ok(row);
        }
        self.built.push((shared.get(pipeline, target, inputs)?, last));
        self.rows.insert(pipeline.clone(), self.built.len() - 1);
        Ok(self.built.len() - 1)
    }

    pub fn built(&self, row: usize) -> &Built {
        &self.built[row].0
    }

    pub fn sampler(&mut self, shared: &Pipelines, sampler: Sampler) -> Result<vk::Sampler> {
        if let Some(&(_, handle)) = self.samplers.iter().find(|(known, _)| *known == sampler) {
            return Ok(handle);
        }
        let handle = match shared.samplers.lock().entry(sampler) {
            Entry::Occupied(known) => known.get().handle,
            Entry::Vacant(new) => new.insert(sampler.create(&shared.context)?).handle,
        };
        self.samplers.push((sampler, handle));
        Ok(handle)
    }
}
