//! Interval colouring: gives each transient an offset in a heap, so that those alive at once share no byte.

mod first_fit;
mod sweep;

use super::clocks::Clock;
use super::instances::Instances;
use super::lifetimes::{Lifetimes, moments};
use super::schedule::{Life, live_bytes};
use super::tables::{List, Stop, filled};
use crate::{Declared, Effort, Error, Heap, Memory, MemoryOracle, Physical, Plan, Requirements, limits};
use ahash::AHashMap;
use bumpalo::Bump;

/// Answers for memory requirements: the device's, cached by description, or else estimates.
#[derive(Default)]
pub(crate) struct Sizes {
    pub oracle: Option<Box<dyn MemoryOracle>>,
    known: AHashMap<Physical, Requirements>,
}

impl Sizes {
    /// Sizes that change every frame must not fill the cache for ever.
    const MOST_KNOWN: usize = 1 << 16;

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
        if !(1..=limits::RESOURCE_BYTES).contains(&needs.size) || !(1..=1 << 32).contains(&needs.alignment) {
            return Err(format!("it needs {} bytes aligned to {}", needs.size, needs.alignment));
        }
        if self.known.len() == Self::MOST_KNOWN {
            self.known.clear();
        }
        self.known.insert(*physical, needs);
        Ok(needs)
    }
}

/// Something to place.
#[derive(Clone, Copy)]
pub(crate) struct Item {
    pub bytes: u64,
    pub alignment: u64,
    /// On the line of time that its pool is packed along.
    pub life: Life,
    pub instance: u32,
}

/// When an item is dead and when it is born, on every queue: exact where an [`Item`]'s life is cautious.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    ends: Clock,
    known: Clock,
}

/// Items that may share memory, in one space of offsets that is cut into heaps.
pub(crate) struct Pool<'a> {
    pub items: &'a [Item],
    /// For each item. Empty if their lives are exact.
    pub bounds: &'a [Bounds],
    /// No item may straddle a multiple of this.
    pub heap_bytes: u64,
    /// One more than the last point of any life.
    pub length: usize,
}

impl Pool<'_> {
    /// The first offset from `start` on that suits `item`.
    #[inline]
    pub fn fit(&self, item: &Item, start: u64) -> u64 {
        let start = if item.alignment == 1 { start } else { start.next_multiple_of(item.alignment) };
        if start + item.bytes <= self.heap_bytes {
            return start;
        }
        let base = start - start % self.heap_bytes;
        let inner = (start - base).next_multiple_of(item.alignment);
        if inner + item.bytes <= self.heap_bytes { base + inner } else { base + self.heap_bytes }
    }

    /// Whether two items can be alive at once.
    #[inline]
    pub fn meet(&self, a: usize, b: usize) -> bool {
        if self.bounds.is_empty() {
            let (a, b) = (self.items[a].life, self.items[b].life);
            return (a.first <= b.last) & (b.first <= a.last);
        }
        let before = |a: &Bounds, b: &Bounds| (0..3).all(|queue| a.ends[queue] <= b.known[queue]);
        !before(&self.bounds[a], &self.bounds[b]) && !before(&self.bounds[b], &self.bounds[a])
    }
}

/// The requirements of each of the plan's physicals that a placed instance has.
pub(crate) fn requirements<'b>(
    declared: &Declared,
    sizes: &mut Sizes,
    plan: &Plan,
    scratch: &'b Bump,
) -> Result<&'b [Option<Requirements>], Stop> {
    let needs = filled(scratch, plan.physicals.len(), None);
    for instance in plan.instances.iter().filter(|instance| instance.memory != Memory::Outside) {
        let (physical, need) = (&plan.physicals[instance.physical as usize], &mut needs[instance.physical as usize]);
        if need.is_none() && !physical.memoryless {
            let fits = |need: Requirements| match need.size <= plan.device.max_heap_bytes {
                true => Ok(need),
                false => Err(format!(
                    "it needs {} bytes, and the largest heap has {}",
                    need.size, plan.device.max_heap_bytes
                )),
            };
            let unsupported = |cause: String| Error::Unsupported {
                resource: declared.named_resource(instance.resource),
                cause: cause.into(),
            };
            *need = Some(sizes.of(physical, plan.device.alignment).and_then(fits).map_err(unsupported)?);
        }
    }
    Ok(needs)
}

/// The tables that placements are made from.
pub(crate) struct Sources<'a> {
    pub instances: &'a Instances<'a>,
    pub lifetimes: &'a Lifetimes<'a>,
    pub clocks: &'a [Clock],
    pub needs: &'a [Option<Requirements>],
}

impl Sources<'_> {
    /// Each instance that is placed, with its track and requirements.
    #[inline]
    fn placed<'p>(&'p self, plan: &'p Plan) -> impl Iterator<Item = (u32, usize, &'p Requirements)> + Clone {
        (0..).zip(&plan.instances).zip(self.instances.tracks).filter_map(|((row, instance), &track)| {
            let need = self.needs[instance.physical as usize]
                .as_ref()
                .filter(|_| !matches!(instance.memory, Memory::Outside))?;
            Some((row, track as usize, need))
        })
    }

    /// The most bytes alive at once, and the instances that are alive then.
    pub fn peak<'p>(&'p self, plan: &'p Plan, scratch: &'p Bump) -> (u64, impl Iterator<Item = (u32, u64)>) {
        let (spans, length) =
            if self.clocks.is_empty() { (&[][..], plan.waves.len()) } else { moments(&plan.waves, scratch) };
        let life = move |track: usize| match spans.is_empty() {
            true => self.lifetimes.lives[track],
            false => (self.lifetimes.on_queues(track).iter().filter(|life| !life.is_never()))
                .fold(Life::NEVER, |all, life| {
                    all.with(spans[life.first as usize].first).with(spans[life.last as usize].last)
                }),
        };
        let live = live_bytes(length, self.placed(plan).map(|(_, track, need)| (life(track), need.size)), scratch);
        let (peak, at) = live.iter().copied().zip(0..).max().unwrap_or_default();
        let alive = self.placed(plan).filter(move |&(_, track, _)| life(track).with(at) == life(track));
        (peak, alive.map(|(row, _, need)| (row, need.size)))
    }
}

/// Pools of up to this many items are also packed by comparing every pair.
const FEW: usize = 400;

pub(crate) fn colour(from: &Sources, plan: &mut Plan, scratch: &Bump) {
    let mut types = List::from_iter_in(
        from.needs.iter().flatten().filter(|need| !need.dedicated).map(|need| need.memory_type),
        scratch,
    );
    types.sort_unstable();
    types.dedup();
    let lines = Lines::new(from, plan, scratch);
    let (mut items, mut bounds) = (List::with_capacity_in(plan.instances.len(), scratch), List::new_in(scratch));
    for memory_type in types {
        let padded = pad(from.needs, memory_type, plan, scratch);
        for line in 0..lines.count() {
            items.clear();
            bounds.clear();
            for (instance, track, _) in from.placed(plan) {
                let Some((bytes, alignment)) = padded[plan.instances[instance as usize].physical as usize] else {
                    continue;
                };
                let Some(life) = lines.life(from, track, line) else { continue };
                items.push(Item { bytes, alignment, life, instance });
                if lines.exact {
                    let (ends, known) = from.lifetimes.bounds(track, from.clocks);
                    bounds.push(Bounds { ends, known });
                }
            }
            let widest = padded.iter().flatten().map(|&(_, alignment)| alignment).max().unwrap_or(1);
            let largest = padded.iter().flatten().map(|&(bytes, _)| bytes).max().unwrap_or(1);
            let heap_bytes = plan.device.max_heap_bytes.min(1 << 63);
            let pool = Pool {
                items: &items,
                bounds: &bounds,
                heap_bytes: (heap_bytes - heap_bytes % widest).max(largest),
                length: plan.waves.len() + 1,
            };
            let offsets = pack(&pool, plan, scratch);
            record(&pool, offsets, memory_type, from.needs, plan);
        }
    }
    let dedicated = from.needs.iter().flatten().any(|need| need.dedicated);
    for instance in plan.instances.iter_mut().filter(|instance| dedicated && instance.memory != Memory::Outside) {
        if let Some(Requirements { size: bytes, memory_type, dedicated: true, .. }) =
            from.needs[instance.physical as usize]
        {
            instance.memory = Memory::Placed { heap: plan.heaps.len() as u32, offset: 0, bytes };
            plan.heaps.push(Heap { bytes, memory_type, dedicated: true });
        }
    }
    plan.stats.heap_bytes = plan.heaps.iter().map(|heap| heap.bytes).sum();
    plan.stats.unaliased_bytes = from.placed(plan).map(|(_, _, need)| need.size).sum();
}

/// The size and alignment to pack each physical of a memory type with. Buffers beside images get whole pages, and an
/// alignment that every size keeps anyway is dropped.
fn pad<'b>(
    needs: &[Option<Requirements>],
    memory_type: u32,
    plan: &Plan,
    scratch: &'b Bump,
) -> &'b [Option<(u64, u64)>] {
    let of_type = || {
        needs
            .iter()
            .map(|need| need.filter(|need| need.memory_type == memory_type && !need.dedicated))
            .zip(&plan.physicals)
    };
    let has_images = of_type().any(|(need, physical)| need.is_some() && physical.desc.image().is_some());
    let page = if has_images { plan.device.buffer_image_granularity } else { 1 };
    let padded = scratch.alloc_slice_fill_iter(of_type().map(|(need, physical)| {
        need.map(|Requirements { size, alignment, .. }| match physical.desc.image() {
            Some(_) => (size, alignment),
            None => (size.next_multiple_of(page), alignment / common_divisor(alignment, page) * page),
        })
    }));
    let grain = padded.iter().flatten().fold(0, |grain, &(bytes, _)| common_divisor(bytes, grain));
    let kept = |alignment: u64| grain % alignment == 0 && plan.device.max_heap_bytes % alignment == 0;
    if padded.iter().flatten().all(|&(_, alignment)| kept(alignment)) {
        padded.iter_mut().flatten().for_each(|(_, alignment)| *alignment = 1);
    }
    padded
}

fn common_divisor(mut a: u64, mut b: u64) -> u64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

fn pack<'b>(pool: &Pool, plan: &Plan, scratch: &'b Bump) -> &'b [u64] {
    let offsets = filled(scratch, pool.items.len(), 0);
    if !plan.options.alias {
        let mut end = 0;
        for (item, offset) in pool.items.iter().zip(&mut *offsets) {
            *offset = pool.fit(item, end);
            end = *offset + item.bytes;
        }
        return offsets;
    }
    let height = sweep::pack(pool, offsets, scratch);
    if pool.items.len() <= FEW {
        let floor = match pool.bounds.is_empty() {
            true => live_bytes(pool.length, pool.items.iter().map(|item| (item.life, item.bytes)), scratch)
                .iter()
                .copied()
                .max(),
            false => Some(plan.stats.peak_live_bytes),
        };
        first_fit::improve(pool, offsets, height, floor.unwrap_or(0), plan.options.effort == Effort::Thorough, scratch);
    }
    offsets
}

fn record(pool: &Pool, offsets: &[u64], memory_type: u32, needs: &[Option<Requirements>], plan: &mut Plan) {
    let first_heap = plan.heaps.len();
    for (item, &offset) in pool.items.iter().zip(offsets) {
        let (heap, offset) =
            if offset < pool.heap_bytes { (0, offset) } else { (offset / pool.heap_bytes, offset % pool.heap_bytes) };
        let heap = first_heap + heap as usize;
        if heap >= plan.heaps.len() {
            plan.heaps.resize(heap + 1, Heap { bytes: 0, memory_type, dedicated: false });
        }
        let instance = &mut plan.instances[item.instance as usize];
        let bytes = needs[instance.physical as usize].map_or(0, |need| need.size);
        plan.heaps[heap].bytes = plan.heaps[heap].bytes.max(offset + bytes);
        instance.memory = Memory::Placed { heap: heap as u32, offset, bytes };
    }
}

/// Puts lives that span several queues on lines of time, so that lives apart on a line are ordered by semaphores.
///
/// The busiest queue is the spine. A use on another queue is stretched to the spine's waves that surround it. In a
/// large plan, what one other queue alone uses is packed apart, on that queue's own line.
struct Lines<'b> {
    spine: usize,
    /// For each wave, the first wave of the spine that is it or waits for it. Empty with one queue.
    joins: &'b [u32],
    /// Whether there are few enough instances to compare them exactly.
    exact: bool,
}

impl<'b> Lines<'b> {
    fn new(from: &Sources, plan: &Plan, scratch: &'b Bump) -> Self {
        let waves = &plan.waves[..from.clocks.len()];
        let count = |queue: usize| waves.iter().filter(|wave| wave.queue.index() == queue).count();
        let spine = (0..3).rev().max_by_key(|&queue| count(queue)).unwrap_or(0);
        let joins = filled(scratch, waves.len(), waves.len() as u32);
        let mut known = [0; 3];
        for (row, clock) in (0..).zip(from.clocks).filter(|&(row, _)| waves[row as usize].queue.index() == spine) {
            joins[row as usize] = row;
            for queue in (0..3).filter(|&queue| queue != spine) {
                let learnt = std::mem::replace(&mut known[queue], clock[queue]) as usize..clock[queue] as usize;
                learnt.filter(|&other| waves[other].queue.index() == queue).for_each(|other| joins[other] = row);
            }
        }
        Self { spine, joins, exact: !waves.is_empty() && from.placed(plan).count() <= FEW }
    }

    fn count(&self) -> usize {
        if self.joins.is_empty() || self.exact { 1 } else { 3 }
    }

    /// A track's life, if it is on this line. Line 0 is the spine's.
    #[inline]
    fn life(&self, from: &Sources, track: usize, line: usize) -> Option<Life> {
        if self.joins.is_empty() {
            return Some(from.lifetimes.lives[track]);
        }
        let queues = from.lifetimes.queues(track);
        if queues.is_power_of_two() && queues != 1 << self.spine && !self.exact {
            return (queues == 1 << ((self.spine + line) % 3)).then_some(from.lifetimes.lives[track]);
        }
        let (ends, known) = from.lifetimes.bounds(track, from.clocks);
        let last = ends.into_iter().filter(|&end| end > 0).map(|end| self.joins[end as usize - 1]).max();
        (line == 0).then_some(Life { first: known[self.spine], last: last.unwrap_or(0) })
    }
}
