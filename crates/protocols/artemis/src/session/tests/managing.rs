use super::rig::check;

const OPEN: (&str, &str) =
    ("m: session; queue; queue to=r; consume to=r; start; credit -1", "version 136, ok, ok");

#[test]
fn requests_beyond_those_that_may_be_under_way_wait_their_turn() {
    let requests = format!("m: {}", ["manage countMessages"; 200].join("; "));
    check(&[OPEN, (&requests, &["done"; 200].join(", "))]);
}

#[test]
fn a_request_without_an_address_follows_the_sessions_first() {
    check(&[OPEN, ("m: manage countMessages; send a; manage countMessages to=", "done, done")]);
}

#[test]
fn a_message_is_not_moved_to_a_queue_that_would_drop_it() {
    check(&[
        OPEN,
        (
            "m: queue to=f filter=n=1; queue to=p purging; queue to=g filter=AMQPriority=4",
            "ok, ok, ok",
        ),
        ("m: send a; session @11; consume browse @11; credit -1 @11", "version 136, a"),
        ("m: manage moveMessage a into=f", "failed"),
        ("m: manage moveMessage a into=p", "failed"),
        ("m: manage moveMessage a into=g", "done"),
        ("c: session; consume to=g; start; credit -1", "version 136, a"),
    ]);
}
