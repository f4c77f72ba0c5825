//! Filling a transient's memory with a pattern when its lifetime ends, so that a later read of it shows.

use crate::memory::Key;
use framewright::{Access, AccessSet, Declared, Desc, Memory, Physical, Plan, Sharing};

/// A NaN as 32-bit and as 16-bit floats, and magenta as 8-bit colour.
pub(super) const PATTERN: u32 = 0xffff_7fff;
/// Enough for any buffer that is only filled.
const ALIGNMENT: u64 = 256;

pub(super) struct Poison {
    /// The wave after whose passes it is written.
    pub wave: usize,
    pub heap: usize,
    pub offset: u64,
    /// A buffer over the instance's bytes.
    pub buffer: Physical,
    pub key: Key,
}

/// The fills of a plan, in order of their waves. An instance that several queues may still be using at its last wave
/// has none, since a fill there would itself be a race.
pub(super) fn poisons(declared: &Declared<'_>, plan: &Plan) -> Vec<Poison> {
    // For each queue, how many rows of waves are known to be over, or to have used an instance.
    let mut clocks: Vec<[usize; 3]> = Vec::new();
    let (mut latest, mut used) = ([[0; 3]; 3], vec![[0; 3]; plan.instances.len()]);
    for (row, wave) in plan.waves.iter().enumerate() {
        let queue = wave.queue.index();
        for awaited in wave.waits.iter().flatten() {
            latest[queue] = [0, 1, 2].map(|other| latest[queue][other].max(clocks[awaited.index()][other]));
        }
        latest[queue][queue] = row + 1;
        clocks.push(latest[queue]);
        for id in plan.steps_of(wave).iter().flat_map(|step| declared.use_ids(step.pass).rows()) {
            used[plan.bindings[id].instance.index()][queue] = row + 1;
        }
    }
    let page = plan.device.buffer_image_granularity.max(ALIGNMENT);
    let poisons = plan.instances.iter().zip(used).filter_map(|(instance, used)| {
        let Memory::Placed { heap, offset, bytes } = instance.memory else { return None };
        let (wave, heap) = (instance.last.index(), heap as usize);
        let (start, end) = (offset.next_multiple_of(page), (offset + bytes) / page * page);
        let is_over = (0..3).all(|queue| used[queue] <= clocks[wave][queue]);
        (is_over && start < end && !plan.heaps[heap].dedicated).then(|| {
            let (desc, usage) = (Desc::Buffer(end - start), AccessSet::of(&[Access::Clear]));
            let buffer = Physical { desc, usage, sharing: Sharing::SharedBuffer, ..Physical::default() };
            Poison { wave, heap, offset: start, buffer, key: Key::default() }
        })
    });
    let mut poisons: Vec<_> = poisons.collect();
    poisons.sort_by_key(|poison| poison.wave);
    poisons
}
