//! An upscaler's weights, in memory with a budget of its own.

use crate::error::ensure;
use crate::{Error, Renderer, Result};
use framewright::{Access, AccessSet};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use vulkano::buffer::Subbuffer;

/// Read-only buffers that stay from frame to frame, such as a network's weights, within a budget of their own. They
/// are no part of the transient heaps, and count against no plan's memory goal.
pub struct WeightPool {
    budget: u64,
    loaded: Mutex<BTreeMap<String, Subbuffer<[u8]>>>,
}

impl WeightPool {
    /// An empty pool that may hold `budget` bytes.
    pub fn new(budget: u64) -> Self {
        Self { budget, loaded: Mutex::default() }
    }

    /// Uploads a buffer for storage or uniform reads, in place of any with this name.
    pub fn load(&self, renderer: &Renderer, name: &str, bytes: &[u8]) -> Result<()> {
        let mut loaded = self.loaded.lock();
        let used: u64 = loaded.iter().filter(|(other, _)| *other != name).map(|(_, weights)| weights.size()).sum();
        let (len, budget) = (bytes.len() as u64, self.budget);
        ensure!(
            len <= budget - used,
            "the weights `{name}` take {len} bytes, and {used} of the pool's {budget} are used"
        );
        let weights = renderer.buffer_asset(name, bytes, AccessSet::of(&[Access::StorageRead, Access::Uniform]))?;
        loaded.insert(name.into(), weights);
        Ok(())
    }

    /// The buffer with this name, which any pass may bind without declaring it.
    pub fn get(&self, name: &str) -> Result<Subbuffer<[u8]>> {
        let missing = || Error::invalid(format_args!("the pool has no weights `{name}`"));
        self.loaded.lock().get(name).cloned().ok_or_else(missing)
    }

    /// Gives a buffer's share of the budget back. Its memory is freed with its last user.
    pub fn unload(&self, name: &str) {
        self.loaded.lock().remove(name);
    }
}
