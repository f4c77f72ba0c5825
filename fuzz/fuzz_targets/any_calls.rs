//! Fuzzes [`properties::any_calls`].

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| properties::any_calls(bytes));
