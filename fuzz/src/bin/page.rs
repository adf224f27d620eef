#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| presto_stream_client_fuzz::fuzz_page(input));
