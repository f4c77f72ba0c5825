//! The Vulkan pipelines and samplers made so far, by description.

use super::{Built, InputAttachment, Pipeline, Sampler, Site, Target};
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

pub(crate) struct Pipelines {
    pub context: Arc<Context>,
    /// All layouts have this one range, so constants outlast a change of pipeline.
    pub push_range: vk::PushConstantRange,
    /// A layout with that range alone.
    pub push_layout: Owned<vk::PipelineLayout>,
    driver_cache: Option<Arc<PipelineCache>>,
    made: RwLock<AHashMap<Pipeline, Vec<Arc<Built>>>>,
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
            made: RwLock::default(),
            samplers: Mutex::default(),
        })
    }

    pub(super) fn driver_cache(&self) -> vk::PipelineCache {
        self.driver_cache.as_ref().map_or(vk::PipelineCache::null(), |cache| cache.handle())
    }

    /// A pipeline, if it has been made.
    fn get(&self, pipeline: &Pipeline, target: &Target, inputs: &[InputAttachment]) -> Option<Arc<Built>> {
        let built = self.made.read().get(pipeline)?.iter().find(|built| built.site.is(target, inputs))?.clone();
        built.wanted.store(true, Ordering::Relaxed);
        Some(built)
    }

    /// No lock is held while the driver compiles, so another thread may have made it meanwhile.
    fn make(&self, pipeline: &Pipeline, site: Site) -> Result<Arc<Built>> {
        let built = Arc::new(Built::new(self, pipeline, site)?);
        let mut made = self.made.write();
        let all = made.entry(pipeline.clone()).or_default();
        if let Some(raced) = all.iter().find(|other| other.site == built.site) {
            return Ok(raced.clone());
        }
        all.push(built.clone());
        Ok(built)
    }

    /// Frees the pipelines whose description the engine has dropped, unless one was used since the last call.
    pub fn trim(&self) {
        self.made.write().retain(|pipeline, all| {
            let wanted = all.iter().filter(|built| built.wanted.swap(false, Ordering::Relaxed)).count();
            wanted > 0 || pipeline.is_shared()
        });
    }
}

#[cfg(feature = "variants")]
impl Pipelines {
    /// Makes a pipeline for a site, which may be that of another pipeline, unless it is made.
    pub fn prepare(&self, pipeline: &Pipeline, mut site: Site) -> Result<()> {
        let sets = pipeline.sets();
        site.inputs.retain(|input| sets[input.set as usize].iter().any(|used| used.binding == input.binding));
        match self.get(pipeline, &site.target, &site.inputs) {
            Some(_) => Ok(()),
            None => self.make(pipeline, site).map(drop),
        }
    }

    /// The sites that a pipeline has been made for.
    pub fn sites(&self, pipeline: &Pipeline) -> Vec<Site> {
        self.made.read().get(pipeline).into_iter().flatten().map(|built| built.site.clone()).collect()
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

    /// The row of a pipeline, which is made now if need be.
    pub fn find(
        &mut self,
        shared: &Pipelines,
        pipeline: &Pipeline,
        target: &Target,
        inputs: &[InputAttachment],
    ) -> Result<usize> {
        if let Some(row) = self.find_made(shared, pipeline, target, inputs) {
            return Ok(row);
        }
        shared.context.counters.pipeline_stalls.fetch_add(1, Ordering::Relaxed);
        Ok(self.add(pipeline, shared.make(pipeline, Site { target: *target, inputs: inputs.into() })?))
    }

    /// The row of a pipeline, if it has been made.
    #[inline]
    pub fn find_made(
        &mut self,
        shared: &Pipelines,
        pipeline: &Pipeline,
        target: &Target,
        inputs: &[InputAttachment],
    ) -> Option<usize> {
        let mut rows = std::iter::successors(self.rows.get(pipeline).copied(), |&row| self.built[row].1);
        let known = rows.find(|&row| self.built[row].0.site.is(target, inputs));
        known.or_else(|| Some(self.add(pipeline, shared.get(pipeline, target, inputs)?)))
    }

    fn add(&mut self, pipeline: &Pipeline, built: Arc<Built>) -> usize {
        let row = self.built.len();
        self.built.push((built, self.rows.insert(pipeline.clone(), row)));
        row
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
