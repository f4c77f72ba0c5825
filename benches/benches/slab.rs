//! Resolving a handle in the backend's generational slab, beside hash maps. Each iteration looks up every key once, in
//! a scattered order.

#[path = "../../backend_vulkano/src/memory/slab.rs"]
mod slab;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use std::collections::HashMap;
use std::hint::black_box;
use std::num::NonZeroU64;

/// The backend's values are pointers: a word that is never zero.
fn pointer(value: u64) -> NonZeroU64 {
    NonZeroU64::MIN.saturating_add(value)
}

fn lookups(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("lookup");
    for count in [100, 10_000] {
        let mut slab = slab::Slab::default();
        let stale = slab.insert(pointer(0));
        slab.remove(stale);
        let keys: Vec<_> = (0..count).map(|value| slab.insert(pointer(value))).collect();
        let map: HashMap<_, _> = keys.iter().copied().zip((0..count).map(pointer)).collect();
        let fast_map: ahash::AHashMap<_, _> = map.clone().into_iter().collect();
        let keys: Vec<_> = (0..count).map(|i| keys[(i * 7919 % count) as usize]).collect();
        group.throughput(Throughput::Elements(count));
        macro_rules! time {
            ($name:literal, $table:ident, |$key:ident| $argument:expr) => {
                group.bench_function(BenchmarkId::new($name, count), |bencher| {
                    bencher.iter(|| {
                        black_box(&keys)
                            .iter()
                            .filter_map(|$key| $table.get($argument))
                            .map(|value| value.get())
                            .sum::<u64>()
                    });
                });
            };
        }
        time!("slab", slab, |key| *key);
        time!("HashMap", map, |key| key);
        time!("AHashMap", fast_map, |key| key);
    }
}

criterion_group!(benches, lookups);
criterion_main!(benches);
