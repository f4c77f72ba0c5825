//! Fuzzes [`properties::scene_file`].

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| properties::scene_file(bytes));
