//! Memory requirements that vary as real devices' do: in size, alignment, memory type and dedicated allocations.

use arbitrary::Unstructured;
use framewright::{Compiler, Device, InstanceId, Memory, MemoryOracle, Physical, Plan, Requirements};

#[derive(Clone, Copy)]
pub struct Oracle(u8);

impl Oracle {
    /// An oracle for one case in three.
    pub fn new(bytes: &mut Unstructured) -> Option<Self> {
        bytes.arbitrary().ok().filter(|salt| salt % 3 == 1).map(Self)
    }

    pub fn compiler(oracle: Option<Self>, device: Device) -> Compiler {
        match oracle {
            Some(oracle) => Compiler::with_oracle(device, oracle),
            None => Compiler::new(device),
        }
    }

    fn answer(self, resource: &Physical) -> Requirements {
        let bytes = resource.desc.bytes();
        let mix = (bytes ^ u64::from(resource.vulkan_usage()) << 40 ^ u64::from(self.0))
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
            >> 48;
        let is_image = resource.desc.image().is_some();
        Requirements {
            size: (bytes + mix % 3 * 4096).next_multiple_of(16),
            alignment: 16 << (mix % 4 * 4),
            memory_type: u32::from(is_image && self.0 & 4 != 0) + 2 * u32::from(mix.is_multiple_of(7)),
            dedicated: is_image && mix.is_multiple_of(11),
        }
    }

    /// The checker cannot see these requirements, since a plan does not hold them.
    pub fn assert_met_by(self, plan: &Plan) {
        for (id, instance) in (0..).map(InstanceId).zip(&plan.instances) {
            let Memory::Placed { heap, offset, bytes } = instance.memory else { continue };
            let (needs, heap) = (self.answer(plan.physical(id)), plan.heaps[heap as usize]);
            let is_met = bytes >= needs.size
                && offset % needs.alignment == 0
                && (heap.memory_type, heap.dedicated) == (needs.memory_type, needs.dedicated);
            assert!(is_met, "{instance:?} in {heap:?} needs {needs:?}");
        }
    }
}

impl MemoryOracle for Oracle {
    fn requirements(&mut self, resource: &Physical) -> Result<Requirements, String> {
        Ok(self.answer(resource))
    }
}
