//! Thorough packing: guided local search on overlaps.
//!
//! The items are forced under a ceiling that is too low. Each that overlaps another moves to where it overlaps least,
//! and a pair that stays in conflict weighs more each round. When none overlaps, first fit in the order of their
//! offsets gives a real packing, and the ceiling drops again.

use super::first_fit::Packer;
use super::pool::Pool;
use crate::systems::dice::Dice;
use crate::systems::lists::{List, filled};
use bumpalo::Bump;

/// Larger pools keep what first fit found.
const MOST_ITEMS: usize = 2000;
/// The neighbours weighed in all: this times the cube of the items, within bounds.
const STEPS_FACTOR: usize = 4;
const LEAST_STEPS: usize = 300_000;
const MOST_STEPS: usize = 16_000_000;

struct Search<'b> {
    bytes: &'b [i64],
    offsets: &'b mut [i64],
    /// For each item, those that it meets, each with the row of their pair's weight.
    neighbours: &'b [&'b [(u32, u32)]],
    weights: &'b mut [f32],
    ceiling: i64,
    /// Offsets at which the cost of an item bends, with the change of its slope.
    bends: List<'b, (i64, f32)>,
    dice: Dice,
    steps: usize,
}

pub(super) fn squeeze(pool: &Pool, packer: &mut Packer, enough: u64, scratch: &Bump) {
    let count = pool.items.len();
    if count > MOST_ITEMS || packer.height <= enough {
        return;
    }
    let mut lists = List::from_iter_in((0..count).map(|_| List::new_in(scratch)), scratch);
    let mut pairs = 0;
    for (a, b) in (0..count).flat_map(|a| (0..a).map(move |b| (a, b))).filter(|&(a, b)| pool.meet(a, b)) {
        lists[a].push((b as u32, pairs));
        lists[b].push((a as u32, pairs));
        pairs += 1;
    }
    let mut search = Search {
        bytes: scratch.alloc_slice_fill_with(count, |item| pool.size(item).bytes as i64),
        offsets: filled(scratch, count, 0),
        neighbours: scratch.alloc_slice_fill_iter(lists.into_iter().map(List::into_bump_slice)),
        weights: filled(scratch, pairs as usize, 1.0),
        ceiling: 0,
        bends: List::new_in(scratch),
        dice: Dice(0),
        steps: 0,
    };
    let budget = (STEPS_FACTOR * count.pow(3)).clamp(LEAST_STEPS, MOST_STEPS);
    let order = scratch.alloc_slice_fill_iter(0..count as u32);
    let mut drop = (packer.height - enough) / 4;
    while packer.height > enough && search.steps < budget {
        search.ceiling = enough.max(packer.height.saturating_sub(drop.max(enough / 400 + 1))) as i64;
        for ((offset, &best), &bytes) in search.offsets.iter_mut().zip(&*packer.best).zip(search.bytes) {
            *offset = (best as i64).min(search.ceiling - bytes).max(0);
        }
        let (height, until) = (packer.height, budget.min(search.steps + budget / 4));
        search.separate(order, until);
        order.sort_unstable_by_key(|&item| (search.offsets[item as usize], item));
        packer.pack(order);
        search.steps += pairs as usize + 1;
        if packer.height > height.min(search.ceiling as u64) {
            drop /= 2;
        }
    }
}

impl Search<'_> {
    fn overlap(&self, a: usize, b: usize) -> i64 {
        (self.offsets[a] + self.bytes[a]).min(self.offsets[b] + self.bytes[b]) - self.offsets[a].max(self.offsets[b])
    }

    /// Moves items until none overlaps, or the steps reach `until`. `todo` is room for every item.
    fn separate(&mut self, todo: &mut [u32], until: usize) {
        self.weights.fill(1.0);
        let mut suspects = todo.len();
        let mut position = List::from_iter_in(0..todo.len() as u32, self.bends.bump());
        (0..).zip(&*todo).for_each(|(at, &item)| position[item as usize] = at);
        let mut swap = |todo: &mut [u32], a: usize, item: u32| {
            let b = position[item as usize] as usize;
            if b >= a {
                todo.swap(a, b);
                (position[todo[a] as usize], position[todo[b] as usize]) = (a as u32, b as u32);
            }
            b >= a
        };
        while suspects > 0 && self.steps < until {
            // One round moves each suspect, in random order. Those that it leaves overlapping are the next round's.
            let round = suspects;
            for at in 0..round {
                let item = todo[at + self.dice.below(round - at)];
                swap(todo, at, item);
                self.improve(item as usize);
            }
            suspects = 0;

            self.bends.clear();
            self.bends.extend(todo[..round].iter().map(|&item| (i64::from(item), 0.0)));
            for at in 0..round {
                let item = self.bends[at].0 as usize;
                for &(other, pair) in self.neighbours[item] {
                    if self.overlap(item, other as usize) > 0 {
                        self.weights[pair as usize] += GROWTH;
                        suspects += usize::from(swap(todo, suspects, item as u32));
                        suspects += usize::from(swap(todo, suspects, other));
                    }
                }
            }
        }
    }

    /// Moves an item to the offset at which its weighted overlap is least.
    fn improve(&mut self, item: usize) {
        let neighbours = self.neighbours[item];
        self.steps += 1 + neighbours.len() / 8;
        if neighbours.iter().all(|&(other, _)| self.overlap(item, other as usize) <= 0) {
            return;
        }
        self.steps += neighbours.len();
        let (bytes, highest) = (self.bytes[item], self.ceiling - self.bytes[item]);
        self.bends.clear();
        for &(other, pair) in neighbours {
            let (start, end) =
                (self.offsets[other as usize], self.offsets[other as usize] + self.bytes[other as usize]);
            let (weight, ramp) = (self.weights[pair as usize], bytes.min(end - start));
            let slope = weight / (ramp as f32).sqrt();
            self.bends.extend([
                (start - bytes, slope),
                (start - bytes + ramp, -slope),
                (end - ramp, -slope),
                (end, slope),
            ]);
        }
        self.bends.extend([(0, 0.0), (highest, 0.0)]);
        self.bends.sort_unstable_by_key(|&(at, _)| at);
        let (mut cost, mut slope, mut last, mut best) = (0f64, 0f64, self.bends[0].0, (f64::MAX, 0));
        for &(at, bend) in &self.bends {
            cost += slope * (at - last) as f64;
            (slope, last) = (slope + f64::from(bend), at);
            if (0..=highest).contains(&at) && cost < best.0 {
                best = (cost, at);
            }
        }
        self.offsets[item] = best.1;
    }
}

/// What a pair's weight gains in each round that leaves it overlapping.
const GROWTH: f32 = 0.3;
