//! Interval colouring: gives each transient an offset in a heap, so that those alive at once share no byte.

mod first_fit;
mod lines;
mod pack;
mod pool;
mod search;
mod sizes;
mod skyline;
mod slabs;
mod steady;
mod sweep;

pub(crate) use sizes::Sizes;

use super::clocks::Clock;
use super::instances::{Instances, Sources};
use super::lifetimes::{Lifetimes, moments};
use super::lists::{List, filled};
use super::schedule::{Life, live_bytes};
use crate::{Error, Goal, Heap, Memory, Plan, Requirements};
use bumpalo::Bump;
use lines::Lines;
use pool::{Bounds, Item, Pool, highest};

/// Up to this many instances are packed closely, and on several queues are compared pair by pair.
const FEW: usize = 400;

/// The instances to place.
pub(crate) struct Placing<'a> {
    /// Until they are put in pools, their lives are in moments.
    items: &'a [Item],
    /// For each physical. Those that no placed instance has get a size of 0.
    needs: &'a [Requirements],
    instances: &'a Instances<'a>,
    lifetimes: &'a Lifetimes<'a>,
    clocks: &'a [Clock],
    /// The bytes that are alive at each moment, and the most of them.
    live: &'a [u64],
    peak: u64,
}

impl<'a> Placing<'a> {
    pub fn new(
        &Sources { declared, tracks, lifetimes, .. }: &Sources<'a>,
        sizes: &mut Sizes,
        instances: &'a Instances,
        clocks: &'a [Clock],
        plan: &Plan,
        scratch: &'a Bump,
    ) -> Result<Self, Error> {
        sizes.trim(plan);
        let needs = filled(scratch, plan.physicals.len(), Requirements::default());
        let (items, mut count) =
            (filled(scratch, plan.instances.len(), Item { life: Life::NEVER, physical: 0, instance: 0 }), 0);
        let transients = (0..).zip(&plan.instances).filter(|(_, about)| !matches!(about.memory, Memory::Outside));
        for (instance, about) in transients {
            let need = &mut needs[about.physical as usize];
            if need.size == 0 {
                let estimate = tracks[instances.tracks[instance as usize] as usize].bytes;
                let resource = || declared.named_resource(about.resource);
                let answer = sizes.of(&plan.physicals[about.physical as usize], estimate, &plan.device);
                *need = answer.map_err(|cause| Error::Unsupported { resource: resource(), cause: cause.into() })?;
            }
            let life = Life { first: about.first.0, last: about.last.0 };
            items[count] = Item { life, physical: about.physical, instance };
            count += usize::from(need.size != 0);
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
        let lives = items.iter().map(|item| (item.life, needs[item.physical as usize].size));
        let live = live_bytes(plan.waves.len(), lives, scratch);
        Ok(Self { items, needs, instances, lifetimes, clocks, live, peak: highest(live) })
    }

    /// The row and the size of each instance that is alive at the peak.
    pub fn alive_at_peak(&self) -> impl Iterator<Item = (u32, u64)> {
        let moment = self.live.iter().rposition(|&bytes| bytes == self.peak).unwrap_or(0) as u32;
        let alive = self.items.iter().filter(move |item| item.life.with(moment) == item.life);
        alive.map(|item| (item.instance, self.needs[item.physical as usize].size))
    }

    /// Fills the plan's heaps, placements and figures of memory.
    pub fn colour(&self, earlier: Option<&Plan>, plan: &mut Plan, scratch: &Bump) {
        plan.stats.unaliased_bytes = 0;
        let any_dedicated = self.needs.iter().any(|need| need.dedicated);
        let types = self.needs.iter().filter(|need| need.size != 0 && !need.dedicated).map(|need| need.memory_type);
        let (first, last) = types.clone().fold((u32::MAX, 0), |(first, last), it| (it.min(first), it.max(last)));
        let after = |&done: &u32| types.clone().take_while(|_| done < last).filter(|&it| it > done).min();
        for memory_type in std::iter::successors((first <= last).then_some(first), after) {
            self.colour_type(memory_type, first == last && !any_dedicated, earlier, plan, scratch);
        }
        for item in self.items.iter().take_while(|_| any_dedicated) {
            if let Requirements { size: bytes, memory_type, dedicated: true, .. } = self.needs[item.physical as usize] {
                plan.instances[item.instance as usize].memory =
                    Memory::Placed { heap: plan.heaps.len() as u32, offset: 0, bytes };
                plan.heaps.push(Heap { bytes, memory_type, dedicated: true });
                plan.stats.unaliased_bytes += bytes;
            }
        }
        plan.stats.peak_live_bytes = self.peak;
        plan.stats.heap_bytes = plan.heaps.iter().map(|heap| heap.bytes).sum();
    }

    fn colour_type(&self, memory_type: u32, only_type: bool, earlier: Option<&Plan>, plan: &mut Plan, scratch: &Bump) {
        let sizes = pool::sizes(self.needs, memory_type, plan, scratch);
        let (largest, widest) =
            sizes.iter().fold((0, 1), |most, size| (size.bytes.max(most.0), size.alignment.max(most.1)));
        let heap_bytes = plan.device.max_heap_bytes.min(1 << 63);
        let heap_bytes = (heap_bytes - heap_bytes % widest).max(largest);
        let length = plan.waves.len();
        let mut whole = Pool { items: self.items, sizes, bounds: &[], heap_bytes, length, live: self.live };
        if !only_type {
            let of_type = self.items.iter().copied().filter(|item| sizes[item.physical as usize].bytes != 0);
            whole = whole.of(List::from_iter_in(of_type, scratch).into_bump_slice(), length, scratch);
        }
        let (floor, first_heap) = (if only_type { self.peak } else { highest(whole.live) }, plan.heaps.len());
        let place = |pool: &Pool, floor: u64, plan: &mut Plan| {
            let offsets = pack::pack(pool, floor, &plan.options, scratch);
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
        let (items, track) = (whole.items, |item: &Item| self.instances.tracks[item.instance as usize] as usize);
        let exact = items.len() <= FEW;
        let bounds = scratch.alloc_slice_fill_iter(items[..if exact { items.len() } else { 0 }].iter().map(|item| {
            let (ends, known) = self.lifetimes.bounds(track(item), self.clocks);
            Bounds { ends, known }
        }));
        let lines = Lines::new(self.lifetimes, &plan.waves, self.clocks, !exact, scratch);
        let mut on_lines = [(); 3].map(|()| List::new_in(scratch));
        for item in items {
            let (line, life) = lines.life(track(item));
            on_lines[line].push(Item { life, ..*item });
        }
        for items in on_lines.iter().filter(|items| !items.is_empty()) {
            let pool = Pool { bounds, ..whole.of(items, 2 * length + 1, scratch) };
            place(&pool, if exact { floor } else { highest(pool.live) }, plan);
        }
    }

    fn record(&self, pool: &Pool, offsets: &[u64], memory_type: u32, plan: &mut Plan) {
        let (first_heap, empty) = (plan.heaps.len(), Heap { bytes: 0, memory_type, dedicated: false });
        plan.heaps.push(empty);
        let (instances, mut first_bytes, mut unaliased) = (&mut plan.instances[..], 0, 0);
        for (item, &offset) in pool.items.iter().zip(offsets) {
            let bytes = self.needs[item.physical as usize].size;
            let (mut heap, mut offset) = (first_heap, offset);
            if offset < pool.heap_bytes {
                first_bytes = first_bytes.max(offset + bytes);
            } else {
                (heap, offset) = (heap + (offset / pool.heap_bytes) as usize, offset % pool.heap_bytes);
                plan.heaps.resize(plan.heaps.len().max(heap + 1), empty);
                plan.heaps[heap].bytes = plan.heaps[heap].bytes.max(offset + bytes);
            }
            instances[item.instance as usize].memory = Memory::Placed { heap: heap as u32, offset, bytes };
            unaliased += bytes;
        }
        plan.heaps[first_heap].bytes = first_bytes;
        plan.stats.unaliased_bytes += unaliased;
    }
}
