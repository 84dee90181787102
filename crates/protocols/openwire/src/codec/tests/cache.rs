use super::*;

#[test]
fn receiver_follows_the_slots_that_the_sender_picks() {
    // A RemoveInfo's id, and the name of the queue that it stands for.
    let steps = [
        ("01 0001 01 64 01 0001 41", Some("A")),
        ("00 0001", Some("A")),
        ("01 ffff 01 64 01 0001 42", Some("B")),
        ("00 0001", Some("A")),
        ("01 0001 01 64 01 0001 43", Some("C")),
        ("00 0001", Some("C")),
        ("01 0001 00", None),
        ("00 0001", None),
        ("00 0003", None),
    ];
    let text = steps.map(|(id, _)| format!("0c 00000000 00 {id} 0000000000000000")).join("|");
    let found = decode::<RemoveInfo>(CACHED, &frames(&text)).unwrap();
    let kind = DestinationKind::Queue;
    let queue = |name: &str| Identifier::Destination(WireDestination { kind, name: name.into() });
    let found: Vec<_> = found.into_iter().map(|info| info.id).collect();
    assert_eq!(found, steps.map(|(_, name)| name.map(queue)));
}

#[test]
fn repeated_id_is_sent_as_its_slot() {
    let id = Some(SessionId { connection: Some("ID:c".into()), value: 1 });
    let infos = vec![SessionInfo { id, ..Default::default() }; 2];
    let second_bytes = encode(CACHED, &infos).len() - encode(CACHED, &infos[..1]).len();
    assert_eq!(second_bytes, frames("04 00000000 00 00 0001").len());
}

#[test]
fn both_ends_agree_when_ids_and_the_ids_inside_them_compete_for_slots() {
    let mut random = fastrand::Rng::with_seed(1);
    for cache_size in [2, 3, 100, 16383] {
        let mut info = || {
            let mut connection =
                || Some(ConnectionId { value: Some(random.u8(..5).to_string().as_str().into()) });
            let (connection, inner) = (connection(), connection());
            let id = LocalTransactionId { value: random.i64(0..100), connection: inner };
            let transaction = Some(TransactionId::Local(id));
            let twice = TransactionInfo { connection, transaction, ..Default::default() };
            [TransactionInfo { connection: None, ..twice.clone() }, twice]
        };
        let infos: Vec<_> = (0..500).flat_map(|_| info()).collect();
        let format = Format { cache_size, ..TIGHT };
        assert_eq!(decode(format, &encode(format, &infos)), Ok(infos), "{cache_size} slots");
    }
}

#[test]
fn cache_is_bounded_by_what_it_holds_at_once() {
    let fill = |slot_of: fn(u16) -> u16| {
        let name = [b'x'; 0xffff];
        let frame = |count| {
            let head = format!("0c 00000000 00 01 {:04x} 01 64 01 ffff", slot_of(count));
            let body = [&hex(&head)[..], &name, &[0; 8]].concat();
            [&(body.len() as u32).to_be_bytes()[..], &body].concat()
        };
        let bytes = (0..200).map(frame).collect::<Vec<_>>().concat();
        decode::<RemoveInfo>(Format { cache_size: 1024, ..LOOSE }, &bytes).map(|all| all.len())
    };
    assert_eq!(fill(|count| count % 2), Ok(200));
    assert_eq!(fill(|count| count), Err(DecodeError::CacheTooLarge(8 << 20)));
}

#[test]
fn small_frame_cannot_recall_a_huge_message_from_the_cache() {
    let id = Some(BrokerId { value: Some("x".repeat(16_000).as_str().into()) });
    let with_peers = |count| {
        let peer = BrokerInfo { id: id.clone(), ..Default::default() };
        let info = BrokerInfo { peers: Some(vec![peer; count]), ..Default::default() };
        decode::<BrokerInfo>(CACHED, &encode(CACHED, &[info])).map(|all| all.len())
    };
    assert_eq!(with_peers(17), Ok(1));
    assert_eq!(with_peers(18), Err(DecodeError::TooMuchRecalled(256 << 10)));
}
