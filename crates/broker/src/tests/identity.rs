//! Client ids and the node id.

use super::rig::Rig;
use super::script::{LIMIT_BYTES, check};

const IN_USE_BY_A: &str = r#"ClientIdInUse { client_id: "shop", holder: "a" }"#;

#[test]
fn client_id_belongs_to_one_connection_until_that_ends() {
    check(&[
        ("identify shop first", ""),
        ("b/identify shop second", IN_USE_BY_A),
        ("disconnect", ""),
        ("b/identify shop second", ""),
    ]);
}

#[test]
fn client_that_reconnects_replaces_its_old_connection_and_keeps_its_id() {
    check(&[
        ("b/identify shop first", ""),
        ("identify shop first", "b/replaced"),
        ("b/disconnect", ""),
        ("identify shop first", ""),
        ("c/identify shop second", IN_USE_BY_A),
    ]);
}

#[test]
fn node_id_lasts_as_long_as_its_store() {
    let [mut rig, other] = [(); 2].map(|()| Rig::start(Default::default(), LIMIT_BYTES));
    let node_id = rig.broker.node_id().to_owned();
    rig.crash((), &mut fastrand::Rng::with_seed(1));
    assert_eq!(rig.broker.node_id(), node_id);
    assert_ne!(other.broker.node_id(), node_id);
}
