//! The memory that each physical needs: the device's answer, cached by description, or else an estimate.

use crate::{Device, MemoryOracle, Physical, Plan, Requirements, limits};
use ahash::AHashMap;

#[derive(Default)]
pub(crate) struct Sizes {
    pub oracle: Option<Box<dyn MemoryOracle>>,
    known: AHashMap<Physical, Requirements>,
}

impl Sizes {
    /// Sizes that change every frame must not fill the cache for ever.
    pub(super) fn trim(&mut self, plan: &Plan) {
        if self.known.len() > 256 + 8 * plan.physicals.len() {
            self.known.clear();
        }
    }

    /// What a transient needs in order to be placed, or why it cannot be. A memoryless one gets a size of 0.
    #[inline]
    pub(super) fn of(&mut self, physical: &Physical, estimate: u64, device: &Device) -> Result<Requirements, String> {
        let need = match &mut self.oracle {
            _ if physical.memoryless => Requirements::default(),
            None => Requirements { size: estimate, alignment: device.alignment, ..Requirements::default() },
            Some(oracle) => ask(&mut **oracle, &mut self.known, physical)?,
        };
        let most = device.max_heap_bytes;
        match need.size <= most {
            true => Ok(need),
            false => Err(format!("it needs {} bytes, and the largest heap has {most}", need.size)),
        }
    }
}

#[inline(never)]
fn ask(
    oracle: &mut dyn MemoryOracle,
    known: &mut AHashMap<Physical, Requirements>,
    physical: &Physical,
) -> Result<Requirements, String> {
    if let Some(known) = known.get(physical) {
        return Ok(*known);
    }
    let needs = oracle.requirements(physical)?;
    if !(1..=limits::RESOURCE_BYTES).contains(&needs.size)
        || !needs.alignment.is_power_of_two()
        || needs.alignment > 1 << 32
    {
        return Err(format!("it needs {} bytes aligned to {}", needs.size, needs.alignment));
    }
    known.insert(*physical, needs);
    Ok(needs)
}
