use super::*;

const SEEDS: u64 = 1000;
const FRAGMENTS: &str = "< > </ /> \" ' & &amp; &#0; = ? ; : / @ [ ] [[ { } ${ #{ . , - \\ \n \r \
    \0 \u{1b} é 漢 \u{feff} <!-- <![CDATA[ <?xml ?> 99999999999999999999999999999999999999999";

fn mutate(bytes: &mut Vec<u8>, random: &mut fastrand::Rng) {
    let start = random.usize(..=bytes.len());
    let end = (start + random.usize(..40)).min(bytes.len());
    let fragments: Vec<&str> = FRAGMENTS.split(' ').collect();
    let (replaced, replacement) = match random.u8(..8) {
        0 => (start..bytes.len(), Vec::new()),
        1 => (start..end, Vec::new()),
        2 => (start..start, bytes[start..end].to_vec()),
        3 => (start..start, vec![random.u8(..)]),
        _ => (start..start, random.choice(fragments).unwrap().into()),
    };
    bytes.splice(replaced, replacement);
}

#[test]
fn damaged_file_never_panics() {
    let directory = tempfile::tempdir().unwrap();
    for (name, sample) in
        [("a.xml", SAMPLE_XML), ("b.xml", SAMPLE_ARTEMIS), ("a.toml", SAMPLE_TOML)]
    {
        let path = directory.path().join(name);
        for seed in 0..SEEDS {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut bytes = sample.as_bytes().to_vec();
            (0..random.usize(1..4)).for_each(|_| mutate(&mut bytes, &mut random));
            fs::write(&path, bytes).unwrap();
            let read = || load_in(&|_| None, UNKNOWN_MACHINE, Some(&path), &Overrides::default());
            match std::panic::catch_unwind(read) {
                Ok(Ok(loaded)) => assert!(!loaded.config.listeners.is_empty(), "{name}, {seed}"),
                Ok(Err(error)) => {
                    let text = error.to_string();
                    let printable = !text.contains(|c: char| c.is_control() && c != '\n');
                    assert!(text.contains(name) && printable, "{name}, seed {seed}: {text:?}");
                }
                Err(_) => panic!("{name} panicked with seed {seed}"),
            }
        }
    }
}
