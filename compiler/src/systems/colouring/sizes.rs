//! The memory that each physical needs: the device's answer, cached by description, or else an estimate.

use crate::systems::tables::filled;
use crate::{Declared, Error, Memory, MemoryOracle, Physical, Plan, Requirements, limits};
use ahash::AHashMap;
use bumpalo::Bump;

#[derive(Default)]
pub(crate) struct Sizes {
    pub oracle: Option<Box<dyn MemoryOracle>>,
    known: AHashMap<Physical, Requirements>,
}

impl Sizes {
    /// The requirements of each of the plan's physicals. Those that no placed instance has get a size of 0.
    pub(super) fn of_plan<'b>(
        &mut self,
        declared: &Declared,
        plan: &Plan,
        scratch: &'b Bump,
    ) -> Result<&'b [Requirements], Error> {
        // Sizes that change every frame must not fill the cache for ever.
        if self.known.len() > 256 + 8 * plan.physicals.len() {
            self.known.clear();
        }
        let needs = filled(scratch, plan.physicals.len(), Requirements::default());
        for instance in &plan.instances {
            let (physical, need) =
                (&plan.physicals[instance.physical as usize], &mut needs[instance.physical as usize]);
            if need.size == 0 && !physical.memoryless && !matches!(instance.memory, Memory::Outside) {
                let most = plan.device.max_heap_bytes;
                let fits = |need: Requirements| match need.size <= most {
                    true => Ok(need),
                    false => Err(format!("it needs {} bytes, and the largest heap has {most}", need.size)),
                };
                let unsupported = |cause: String| Error::Unsupported {
                    resource: declared.named_resource(instance.resource),
                    cause: cause.into(),
                };
                *need = self.of(physical, plan.device.alignment).and_then(fits).map_err(unsupported)?;
            }
        }
        Ok(needs)
    }

    fn of(&mut self, physical: &Physical, alignment: u64) -> Result<Requirements, String> {
        let Some(oracle) = &mut self.oracle else {
            return Ok(Requirements {
                size: physical.desc.bytes().next_multiple_of(alignment),
                alignment,
                ..Requirements::default()
            });
        };
        if let Some(known) = self.known.get(physical) {
            return Ok(*known);
        }
        let needs = oracle.requirements(physical)?;
        if !(1..=limits::RESOURCE_BYTES).contains(&needs.size)
            || !needs.alignment.is_power_of_two()
            || needs.alignment > 1 << 32
        {
            return Err(format!("it needs {} bytes aligned to {}", needs.size, needs.alignment));
        }
        self.known.insert(*physical, needs);
        Ok(needs)
    }
}
