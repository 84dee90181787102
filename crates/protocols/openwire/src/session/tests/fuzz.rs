//! Well-formed commands in an order that no client would choose.

use fastrand::Rng;

use super::Rig;
use crate::codec::tests::samples::samples;

fn action(random: &mut Rng) -> String {
    let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
    let verb = pick(&[
        "send",
        "send",
        "send",
        "send",
        "send",
        "consume",
        "consume",
        "ack",
        "ack",
        "individual",
        "delivered",
        "redelivered",
        "poison",
        "expired",
        "unmatched",
        "pull",
        "control",
        "begin",
        "begin",
        "commit",
        "rollback",
        "unsubscribe",
        "produce",
        "keep-alive",
        "null",
    ]);
    let parts = [
        pick(&["", "?"]),
        pick(&[" 1", " 1", " 2", " 2", " 3", " 1-2", " 1-3", " 2-1"]),
        pick(&["", "", " tx=1", " tx=2"]),
        pick(&["", "", " queue=R", " topic=T", " queue=ActiveMQ.DLQ", " queue="]),
        pick(&["", "", " session=2"]),
        pick(&["", "", " consumer=2"]),
        pick(&["", " durable"]),
        pick(&["", "", " no-first"]),
        pick(&["", "", "", " kib=8"]),
        pick(&["", "", " count=-1", " count=2147483647"]),
        pick(&[" prefetch=0", " prefetch=2", " prefetch=-1", " prefetch=2147483647"]),
        pick(&[" ms=0", " ms=-9223372036854775808", " ms=5", " ms=9223372036854775807"]),
        pick(&["", " window=1"]),
    ];
    verb.to_owned() + &parts.concat()
}

#[test]
fn no_order_of_commands_panics_or_leaks() {
    let samples = samples(12);
    for seed in 0..100 {
        println!("seed {seed}");
        let (mut rig, mut random) = (Rig::in_memory(), Rng::with_seed(seed));
        for _ in 0..100 {
            let name = ["a", "b"][random.usize(..2)];
            let step = match random.u8(..40) {
                0 => "wait 5".to_owned(),
                1 => format!("{name}: close?; connect id={name}"),
                2 => {
                    rig.peer(name).say(&samples[random.usize(..samples.len())]);
                    continue;
                }
                _ => format!("{name}: {}; {}", action(&mut random), action(&mut random)),
            };
            rig.step(&step);
        }

        // Whatever happened, another client can take all that is left.
        ["a", "b"].into_iter().for_each(|name| rig.peer(name).session = None);
        let broker = rig.endpoint.broker.clone();
        while let Some((destination, _)) =
            (broker.queue_stats().into_iter()).find(|(_, stats)| stats.depth > 0)
        {
            let heard = rig.step(&format!("c: consume prefetch=1 queue={}", destination.address));
            let number = heard.strip_prefix("c: m").expect("a delivery").trim_end_matches(" again");
            rig.check(&[(&format!("c: ack? {number}; unsubscribe"), "c: ok ack")]);
        }
        assert_eq!(broker.memory_used_bytes(), 0);
    }
}
