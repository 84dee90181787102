#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| drop(ferrymq_fuzz::core(input)));
