use std::fs;
use std::path::Path;

use crate::TARGETS;

#[test]
fn every_seed_gets_through_its_parser() {
    let mut stuck = Vec::new();
    for target in TARGETS {
        let seeds = (target.seeds)();
        assert!(!seeds.is_empty(), "{}", target.name);
        let failing = seeds.iter().enumerate().filter(|(_, seed)| !(target.run)(seed));
        stuck.extend(failing.map(|(index, _)| (target.name, index)));
    }
    assert_eq!(stuck, []);
}

#[test]
fn no_finding_breaks_its_target_again() {
    let findings = Path::new(env!("CARGO_MANIFEST_DIR")).join("findings");
    for directory in fs::read_dir(findings).unwrap().map(Result::unwrap) {
        let target = TARGETS.iter().find(|it| directory.file_name() == it.name).unwrap();
        for file in fs::read_dir(directory.path()).unwrap().map(Result::unwrap) {
            println!("{}", file.path().display());
            (target.run)(&fs::read(file.path()).unwrap());
        }
    }
}
