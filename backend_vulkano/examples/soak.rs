//! Runs many frames with random toggles, resizes and injected failures, and fails if memory or objects pile up.
//!
//! `cargo run --release -p framewright-vulkano --example soak -- [FRAMES]`

#[path = "../tests/all/soaking.rs"]
mod soaking;
#[path = "../tests/all/toy.rs"]
mod toy;
#[path = "../tests/all/wgsl.rs"]
mod wgsl;

use framewright_vulkano::{BoxError, Gpu};
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering};

const ROUNDS: u32 = 10;
/// Tables keep the room of their fullest moment, so host memory may creep by this much.
const SLACK_BYTES: usize = 256 << 10;

static HOST_BYTES: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HOST_BYTES.fetch_add(layout.size(), Ordering::Relaxed);
        // SAFETY: as the caller promises.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HOST_BYTES.fetch_sub(layout.size(), Ordering::Relaxed);
        // SAFETY: as the caller promises.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn main() -> Result<(), BoxError> {
    let frames: u32 = std::env::args().nth(1).map_or(Ok(20_000), |frames| frames.parse())?;
    let renderer = Gpu::headless()?.renderer()?;
    let (toy, each, mut rounds) = (toy::Toy::new(&renderer), frames / ROUNDS, Vec::new());
    println!("{:>8} {:>8} {:>8} {:>12} {:>12}", "frames", "failed", "objects", "heap bytes", "host bytes");
    for round in 1..=ROUNDS {
        let failed = soaking::churn(&renderer, &toy, (round - 1) * each..round * each);
        let (usage, host) = (soaking::settle(&renderer, &toy), HOST_BYTES.load(Ordering::Relaxed));
        println!("{:8} {failed:8} {:8} {:12} {host:12}", round * each, usage.objects, usage.heap_bytes);
        rounds.push((usage.objects, usage.heap_bytes, host));
    }
    let (early, last) = (rounds[1], rounds[rounds.len() - 1]);
    match last.0 <= early.0 && last.1 <= early.1 && last.2 <= early.2 + SLACK_BYTES {
        true => Ok(()),
        false => Err("objects or memory grew".into()),
    }
}
