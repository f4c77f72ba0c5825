//! The driver's pipeline cache, kept in a file between runs.
//!
//! ```
//! use framewright_vulkano::{disk_cache::DiskCache, prelude::*};
//!
//! let gpu = Gpu::headless()?;
//! # let path = std::env::temp_dir().join(format!("framewright-{}.cache", std::process::id()));
//! let cache = DiskCache::open(gpu.device(), &path)?;
//! let renderer = Renderer::new(gpu.queues(), Settings { pipeline_cache: Some(cache.cache()), ..Settings::default() })?;
//! // Frames make their pipelines. Then, at exit:
//! cache.save()?;
//! assert!(DiskCache::open(gpu.device(), &path)?.was_loaded());
//! # std::fs::remove_file(path)?;
//! # Ok::<(), framewright_vulkano::BoxError>(())
//! ```

use crate::{Error, Result};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::Arc;
use vulkano::device::{Device, DeviceOwned};
use vulkano::pipeline::cache::{PipelineCache, PipelineCacheCreateInfo};

/// A pipeline cache, and the file that it comes from and goes to.
pub struct DiskCache {
    cache: Arc<PipelineCache>,
    path: PathBuf,
    was_loaded: bool,
}

/// What the file begins with. Drivers trust the data, so it must be whole and theirs. Another release of Rust may
/// hash differently, which costs one cold start.
fn seal(device: &Device, data: &[u8]) -> [u8; 8] {
    let (of, mut hasher) = (device.physical_device().properties(), DefaultHasher::new());
    (of.vendor_id, of.device_id, of.driver_version, of.pipeline_cache_uuid, usize::BITS, data).hash(&mut hasher);
    hasher.finish().to_le_bytes()
}

impl DiskCache {
    /// Loads the file. If it is missing, damaged, or from another device or driver, the cache starts empty.
    pub fn open(device: &Arc<Device>, path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        let file = std::fs::read(&path).unwrap_or_default();
        let data = file.split_first_chunk().filter(|&(found, data)| *found == seal(device, data)).map(|(_, data)| data);
        let info = PipelineCacheCreateInfo { initial_data: data.unwrap_or_default().into(), ..Default::default() };
        // SAFETY: the seal shows that the data is what this driver gave.
        Ok(Self { cache: unsafe { PipelineCache::new(device.clone(), info) }?, path, was_loaded: data.is_some() })
    }

    /// The cache, for [`Settings::pipeline_cache`](crate::Settings::pipeline_cache).
    pub fn cache(&self) -> Arc<PipelineCache> {
        self.cache.clone()
    }

    /// Whether the file was used.
    pub fn was_loaded(&self) -> bool {
        self.was_loaded
    }

    /// Writes the file, and makes its folder. A write that is cut short leaves one that the next [`open`](Self::open) ignores.
    pub fn save(&self) -> Result<()> {
        let data = self.cache.get_data()?;
        (self.path.parent().map_or(Ok(()), std::fs::create_dir_all))
            .and_then(|()| std::fs::write(&self.path, [&seal(self.cache.device(), &data)[..], &data].concat()))
            .map_err(|error| Error::Unavailable(format!("cannot write {}: {error}", self.path.display()).into()))
    }
}
