//! Fuzzes [`properties::reused_compiler`].

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| properties::reused_compiler(bytes));
