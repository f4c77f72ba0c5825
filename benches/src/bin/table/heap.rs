//! The most bytes that some work holds on the heap.
//!
//! allocation-counter would count all the time and turn each `realloc` into a copy, which slows the peers in this
//! process. This allocator is the system's until it is asked to count.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    /// The bytes held now and at most, while this thread counts.
    static HELD: Cell<Option<(isize, isize)>> = const { Cell::new(None) };
}

pub fn peak_bytes<T>(work: impl FnOnce() -> T) -> (T, usize) {
    HELD.set(Some((0, 0)));
    (work(), HELD.take().map_or(0, |(_, most)| most.unsigned_abs()))
}

fn count(taken: usize, given_back: usize) {
    if let Some((held, most)) = HELD.get() {
        let held = held + taken as isize - given_back as isize;
        HELD.set(Some((held, most.max(held))));
    }
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call goes on to the system's allocator unchanged, and counting allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size(), 0);
        // SAFETY: passed on to the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size(), 0);
        // SAFETY: passed on to the caller.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size, layout.size());
        // SAFETY: passed on to the caller.
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(0, layout.size());
        // SAFETY: passed on to the caller.
        unsafe { System.dealloc(block, layout) }
    }
}
