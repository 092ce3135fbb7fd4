//! libFuzzer's entry point. `make fuzz` builds it with coverage.
#![no_main]

mod parsers;

libfuzzer_sys::fuzz_target!(|input: &[u8]| parsers::exercise(input));
