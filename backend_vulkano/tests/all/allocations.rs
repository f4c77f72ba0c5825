//! An unchanged frame allocates nothing, from declaring to submitting.

use crate::support::*;
use crate::toy::{Look, Toy};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

struct Counting;

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: as the caller promises.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as the caller promises.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn an_unchanged_frame_makes_no_heap_allocation() {
    let gpu = Validated::new();
    let (renderer, pipeline) = (gpu.renderer(), append_digit());
    let (toy, screen) = (Toy::new(&renderer), renderer.create("screen", rgba8([8, 8]), AccessSet::EMPTY).unwrap());
    let allocations = |times: std::ops::Range<u32>| {
        let before = ALLOCATIONS.get();
        for time in times {
            let mut frame = renderer.begin_frame();
            let (picture, screen) = (toy.declare(&mut frame, Look::default(), time), frame.import(&screen));
            frame.blit(picture, screen, Filter::Linear);
            frame.scope("digits", |frame| {
                let buffer = frame.buffer("word", 4);
                frame.put(buffer);
                frame.upload(buffer, time.to_ne_bytes());
                (0..50).for_each(|digit| append(frame, &pipeline, buffer, digit));
                frame.compute("use").storage_read(buffer).side_effect();
            });
            frame.submit().unwrap();
        }
        ALLOCATIONS.get() - before
    };
    assert!(allocations(0..8) > 0);
    assert_eq!(allocations(8..16), 0);
}
