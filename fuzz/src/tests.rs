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
