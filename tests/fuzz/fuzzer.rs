//! Feeds libFuzzer's inputs to the parser that `PARSER` names. `scripts/fuzz.py` runs it.

#![no_main]

mod parsers;

use std::sync::LazyLock;

static BENCH: LazyLock<parsers::Bench> = LazyLock::new(parsers::Bench::new);
static PARSER: LazyLock<String> = LazyLock::new(|| std::env::var("PARSER").expect("PARSER names a parser"));

libfuzzer_sys::fuzz_target!(|input: &[u8]| BENCH.feed(&PARSER, input));
