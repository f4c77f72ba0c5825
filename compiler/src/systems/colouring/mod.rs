//! Interval colouring: gives each transient an offset in a heap, so that those alive at once share no byte.
//!
//! A sweep through time packs first. Slower packers run only while the heap is well above its lower bound.

mod eject;
mod first_fit;
mod lines;
mod pool;
mod search;
mod sizes;
mod steady;
mod sweep;

pub(crate) use sizes::Sizes;

use super::clocks::Clock;
use super::instances::Instances;
use super::lifetimes::{Lifetimes, moments};
use super::schedule::{Life, live_bytes};
use super::tables::{List, filled};
use crate::{Declared, Effort, Error, Goal, Heap, Memory, Options, Plan, Requirements};
use bumpalo::Bump;
use lines::Lines;
use pool::{Bounds, Item, Pool};

/// Up to this many instances on several queues are compared pair by pair.
const FEW: usize = 400;

/// The instances to place.
pub(crate) struct Placing<'a> {
    /// Until they are put in pools, their `size` is their physical, and their life is in moments.
    items: &'a [Item],
    needs: &'a [Requirements],
    instances: &'a Instances<'a>,
    lifetimes: &'a Lifetimes<'a>,
    clocks: &'a [Clock],
    /// The most bytes alive at once, and a moment at which they are.
    peak: (u64, u32),
}

impl<'a> Placing<'a> {
    pub fn new(
        declared: &Declared,
        sizes: &mut Sizes,
        instances: &'a Instances,
        lifetimes: &'a Lifetimes,
        clocks: &'a [Clock],
        plan: &Plan,
        scratch: &'a Bump,
    ) -> Result<Self, Error> {
        let needs = sizes.of_plan(declared, plan, scratch)?;
        let (items, mut count) =
            (filled(scratch, plan.instances.len(), Item { life: Life::NEVER, size: 0, instance: 0 }), 0);
        for (instance, about) in (0..).zip(&plan.instances) {
            items[count] =
                Item { life: Life { first: about.first.0, last: about.last.0 }, size: about.physical, instance };
            count += usize::from((needs[about.physical as usize].size != 0) & !matches!(about.memory, Memory::Outside));
        }
        let items = &mut items[..count];
        if !clocks.is_empty() {
            let spans = moments(&plan.waves, scratch);
            for item in &mut *items {
                let lives = lifetimes.on_queues(instances.tracks[item.instance as usize] as usize);
                let ends = lives
                    .into_iter()
                    .filter(|life| !life.is_never())
                    .flat_map(|life| [spans[life.first as usize].first, spans[life.last as usize].last]);
                item.life = ends.fold(Life::NEVER, Life::with);
            }
        }
        let live =
            live_bytes(plan.waves.len(), items.iter().map(|item| (item.life, needs[item.size as usize].size)), scratch);
        Ok(Self {
            items,
            needs,
            instances,
            lifetimes,
            clocks,
            peak: live.iter().copied().zip(0..).max().unwrap_or_default(),
        })
    }

    /// The row and the size of each instance that is alive at the peak.
    pub fn alive_at_peak(&self) -> impl Iterator<Item = (u32, u64)> {
        let alive = self.items.iter().filter(|item| item.life.with(self.peak.1) == item.life);
        alive.map(|item| (item.instance, self.needs[item.size as usize].size))
    }

    /// Fills the plan's heaps, placements and figures of memory.
    pub fn colour(&self, earlier: Option<&Plan>, plan: &mut Plan, scratch: &Bump) {
        let shared = self.needs.iter().filter(|need| need.size != 0 && !need.dedicated);
        let mut types = List::from_iter_in(shared.map(|need| need.memory_type), scratch);
        types.sort_unstable();
        types.dedup();
        let any_dedicated = self.needs.iter().any(|need| need.dedicated);
        for &memory_type in &types {
            self.colour_type(memory_type, types.len() == 1 && !any_dedicated, earlier, plan, scratch);
        }
        for item in self.items.iter().take_while(|_| any_dedicated) {
            if let Requirements { size: bytes, memory_type, dedicated: true, .. } = self.needs[item.size as usize] {
                plan.instances[item.instance as usize].memory =
                    Memory::Placed { heap: plan.heaps.len() as u32, offset: 0, bytes };
                plan.heaps.push(Heap { bytes, memory_type, dedicated: true });
            }
        }
        plan.stats.peak_live_bytes = self.peak.0;
        plan.stats.heap_bytes = plan.heaps.iter().map(|heap| heap.bytes).sum();
        plan.stats.unaliased_bytes = self.items.iter().map(|item| self.needs[item.size as usize].size).sum();
    }

    fn colour_type(&self, memory_type: u32, only_type: bool, earlier: Option<&Plan>, plan: &mut Plan, scratch: &Bump) {
        let (sizes, size_of, grain) = pool::sizes(self.needs, memory_type, plan, scratch);
        let widest = sizes.iter().map(|size| size.alignment).max().unwrap_or(1);
        let heap_bytes = plan.device.max_heap_bytes.min(1 << 63);
        let heap_bytes = (heap_bytes - heap_bytes % widest).max(sizes[0].bytes);
        let mut items = List::with_capacity_in(self.items.len(), scratch);
        items.extend(self.items.iter().filter_map(|item| Some(Item { size: size_of[item.size as usize]?, ..*item })));
        let length = plan.waves.len() + 1;
        let whole = Pool { items: &items, sizes, bounds: &[], grain, heap_bytes, length };
        let floor = if only_type { self.peak.0 } else { lower_bound(&whole, scratch) };
        let first_heap = plan.heaps.len();
        let place = |pool: &Pool, floor: u64, plan: &mut Plan| {
            let offsets = pack(pool, floor, &plan.options, scratch);
            if let Some(earlier) = earlier.filter(|_| {
                plan.options.alias
                    && plan.heaps.len() == first_heap
                    && !matches!(plan.options.goal, Goal::Memory | Goal::Budget(_))
            }) {
                steady::keep(pool, offsets, memory_type, plan, earlier, scratch);
            }
            self.record(pool, offsets, memory_type, plan);
        };
        if self.clocks.is_empty() {
            return place(&whole, floor, plan);
        }
        let (track, exact) = (|item: &Item| self.instances.tracks[item.instance as usize] as usize, items.len() <= FEW);
        let bounds = scratch.alloc_slice_fill_iter(items[..if exact { items.len() } else { 0 }].iter().map(|item| {
            let (ends, known) = self.lifetimes.bounds(track(item), self.clocks);
            Bounds { ends, known }
        }));
        let lines = Lines::new(self.lifetimes, &plan.waves, self.clocks, !exact, scratch);
        let mut on_lines = [(); 3].map(|()| List::new_in(scratch));
        for item in &items {
            let (line, life) = lines.life(track(item));
            on_lines[line].push(Item { life, ..*item });
        }
        for items in on_lines.iter().filter(|items| !items.is_empty()) {
            let pool = Pool { items, bounds, length: 2 * length, ..whole };
            let floor = if exact { floor } else { lower_bound(&pool, scratch) };
            place(&pool, floor, plan);
        }
    }

    fn record(&self, pool: &Pool, offsets: &[u64], memory_type: u32, plan: &mut Plan) {
        let first_heap = plan.heaps.len();
        for (item, &offset) in pool.items.iter().zip(offsets) {
            let (heap, offset) = if offset < pool.heap_bytes {
                (0, offset)
            } else {
                (offset / pool.heap_bytes, offset % pool.heap_bytes)
            };
            let heap = first_heap + heap as usize;
            if heap >= plan.heaps.len() {
                plan.heaps.resize(heap + 1, Heap { bytes: 0, memory_type, dedicated: false });
            }
            let instance = &mut plan.instances[item.instance as usize];
            let bytes = self.needs[instance.physical as usize].size;
            plan.heaps[heap].bytes = plan.heaps[heap].bytes.max(offset + bytes);
            instance.memory = Memory::Placed { heap: heap as u32, offset, bytes };
        }
    }
}

fn lower_bound(pool: &Pool, scratch: &Bump) -> u64 {
    let lives = pool.items.iter().map(|item| (item.life, pool.sizes[item.size as usize].bytes));
    live_bytes(pool.length, lives, scratch).iter().copied().max().unwrap_or(0)
}

/// Offsets for a pool that needs at least `floor` bytes.
fn pack<'b>(pool: &Pool, floor: u64, options: &Options, scratch: &'b Bump) -> &'b mut [u64] {
    let offsets = filled(scratch, pool.items.len(), 0);
    if !options.alias {
        let mut end = 0;
        for (item, offset) in offsets.iter_mut().enumerate() {
            *offset = pool.fit(pool.size(item), end);
            end = *offset + pool.size(item).bytes;
        }
        return offsets;
    }
    let mut height = sweep::pack(pool, offsets, scratch);
    // A second try costs about as much as the rest of the compile, and more the larger the pool.
    let (spare_thousandths, tries) = match pool.items.len() {
        _ if options.effort == Effort::Thorough => (if options.goal == Goal::Memory { 0 } else { 4 }, 8),
        ..=128 => (5, 5),
        129..=FEW => (45, 3),
        _ => (110, 2),
    };
    let enough = floor + floor / 1000 * spare_thousandths;
    if height > enough && pool.items.len() > 128 {
        height = eject::lower(pool, offsets, height, enough, scratch);
    }
    if height > enough {
        let mut packer = first_fit::Packer::new(pool, offsets, height, scratch);

        packer.try_orders(tries, enough, scratch);
        if options.effort == Effort::Thorough {
            search::squeeze(pool, &mut packer, enough, scratch);
        }
    }
    offsets
}
