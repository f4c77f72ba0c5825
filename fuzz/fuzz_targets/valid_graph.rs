//! Fuzzes [`properties::valid_graph`].

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| properties::valid_graph(bytes));
