//! A short soak. The long one is the `soak` example.

use crate::soaking::{churn, settle};
use crate::support::*;
use crate::toy::Toy;

#[test]
fn toggles_resizes_and_failures_leave_nothing_behind() {
    let gpu = Validated::new();
    let renderer = gpu.renderer();
    let toy = Toy::new(&renderer);
    let [first, second] = [0..80, 80..160].map(|times| {
        assert!(churn(&renderer, &toy, times) > 0);
        settle(&renderer, &toy)
    });
    assert_eq!((first.heap_bytes, first.objects), (second.heap_bytes, second.objects));
}
