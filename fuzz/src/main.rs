//! libFuzzer on the target in `FERRYMQ_FUZZ_TARGET`, or without one, the list of targets.
#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs, process};

use ferrymq_fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FERRYMQ_FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|it| it.name == name).unwrap_or_else(|| {
        TARGETS.iter().for_each(|it| println!("{}", it.name));
        process::exit(i32::from(!name.is_empty()))
    })
});

/// The corpus is the last argument.
fn sow() {
    let seeds = (TARGET.seeds)();
    let corpus = env::args_os().last().map(PathBuf::from).filter(|it| it.is_dir());
    for (corpus, (index, seed)) in corpus.iter().cycle().zip(seeds.iter().enumerate()) {
        fs::write(corpus.join(format!("seed-{index}")), seed).expect("the corpus is writable");
    }
}

libfuzzer_sys::fuzz_target!(init: sow(), |input: &[u8]| {
    (TARGET.run)(input);
});
