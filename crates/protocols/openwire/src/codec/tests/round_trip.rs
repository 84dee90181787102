use super::*;

#[test]
fn samples_cover_every_type_of_command() {
    let codes: Vec<u8> = samples(12).iter().map(Command::code).collect();
    for code in 1..=u8::MAX {
        let result = decode::<Command>(LOOSE, &[0, 0, 0, 1, code]);
        assert_eq!(result == Err(DecodeError::Truncated), codes.contains(&code), "type {code}");
    }
}

#[test]
fn every_command_reads_back_in_every_format_whole_or_a_byte_at_a_time() {
    for format in formats() {
        // The second round finds its ids in the cache.
        let commands = [samples(format.version), samples(format.version)].concat();
        let bytes = encode(format, &commands);
        assert_eq!(decode(format, &bytes).as_ref(), Ok(&commands), "{format:?}");

        let (mut decoder, mut input) = (Decoder::new(format), BytesMut::new());
        let trickled = bytes.iter().filter_map(|byte| {
            input.put_u8(*byte);
            decoder.next(&mut input).unwrap()
        });
        assert_eq!(trickled.collect::<Vec<Command>>(), commands, "{format:?}");
    }
}

#[test]
fn older_version_leaves_out_the_fields_that_it_lacks() {
    for format in formats().filter(|format| format.version >= 10) {
        assert_eq!(decode(format, &encode(format, &samples(12))), Ok(samples(format.version)));
    }
    let removal = |last_delivered| [RemoveInfo { last_delivered, ..Default::default() }];
    let format = Format { version: 4, ..LOOSE };
    assert_eq!(decode(format, &encode(format, &removal(9))), Ok(removal(0).to_vec()));
}

#[test]
fn bit_stream_has_three_forms_of_length() {
    // A path takes two bits for each broker.
    for (brokers, length) in [(248, "3f"), (252, "c0 40"), (500, "c0 7e")] {
        let broker_path = Some(vec![BrokerId::default(); brokers]);
        let info = [ProducerInfo { broker_path, ..Default::default() }];
        let bytes = encode(TIGHT, &info);
        assert!(bytes[5..].starts_with(&hex(length)), "{brokers}: {:x?}", &bytes[5..8]);
        assert_eq!(decode(TIGHT, &bytes), Ok(info.to_vec()));
    }
    let info = [BrokerInfo { peers: Some(vec![BrokerInfo::default(); 200]), ..Default::default() }];
    let bytes = encode(TIGHT, &info);
    assert_eq!((bytes[5], decode(TIGHT, &bytes)), (0x80, Ok(info.to_vec())));
}

#[test]
fn large_body_reads_back() {
    let content = Some((0..100_000).map(|at| at as u8).collect());
    let message = [WireMessage { content, user_id: Some("after".into()), ..Default::default() }];
    assert_eq!(decode(TIGHT, &encode(TIGHT, &message)), Ok(message.to_vec()));
}
