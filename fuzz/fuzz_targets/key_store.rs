#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| ferrymq_tls::read_as_any_file(input));
