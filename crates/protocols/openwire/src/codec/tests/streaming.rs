//! A frame whose content is taken out, or put in, apart from the rest.

use bytes::{Buf, Bytes};

use super::*;

const CONTENT: &[u8] = b"the content";

/// With every field set that the version has.
fn message(version: u8) -> WireMessage {
    let message = samples(version).into_iter().find_map(|command| match command {
        Command::Message(message) if message.producer.is_some() => Some(*message),
        _ => None,
    });
    let properties = Some(vec![7; 20_000].into());
    WireMessage { content: Some(CONTENT.into()), properties, ..message.unwrap() }
}

#[test]
fn head_is_found_as_soon_as_it_is_whole_and_leaves_the_frame_of_an_empty_content() {
    for format in formats() {
        let message = message(format.version);
        let emptied = WireMessage { content: Some(Bytes::new()), ..message.clone() };
        // The second one recalls its ids from the cache.
        let mut input = BytesMut::from(&encode(format, &[message.clone(), message])[..]);
        let mut decoder = Decoder::new(format);
        for _ in 0..2 {
            let (cut, head) =
                (0..input.len()).find_map(|cut| Some((cut, decoder.head(&input[..cut])?))).unwrap();
            assert_eq!((head.size_bytes(), head.content_bytes() as usize), (cut, CONTENT.len()));
            input.advance(cut);
            assert_eq!(input.split_to(CONTENT.len()), CONTENT);
            head.rejoin(&mut input);
            assert_eq!(decoder.next(&mut input), Ok(Some(emptied.clone())), "{format:?}");
        }
        assert!(input.is_empty());
    }
}

#[test]
fn frame_around_a_gap_is_the_frame_of_the_whole_message() {
    for format in formats() {
        let dispatch = |content: &'static [u8], is_embedded: bool| {
            let mut message =
                WireMessage { content: Some(content.into()), ..message(format.version) };
            if is_embedded {
                let advice = Some(Box::new(Advice::Message(message.into())));
                message = WireMessage { advice, ..WireMessage::default() };
            }
            MessageDispatch { message: Some(message.into()), ..MessageDispatch::default() }
        };
        let (mut encoder, mut output, mut bytes) =
            (Encoder::new(format), Output::default(), vec![]);
        for is_embedded in [false, true] {
            let gap_bytes = CONTENT.len() as u64;
            let rest = encoder.encode_around(&dispatch(b"", is_embedded), gap_bytes, &mut output);
            output.put(CONTENT);
            output.append(rest.unwrap());
        }
        bytes.put(output);
        assert!(bytes == encode(format, &[dispatch(CONTENT, false), dispatch(CONTENT, true)]));
    }
}

#[test]
fn gap_that_no_frame_can_hold_writes_nothing() {
    for gap_bytes in [i32::MAX as u64, 1 << 31, 1 << 32] {
        let mut output = Output::default();
        assert!(Encoder::new(TIGHT).encode_around(&message(12), gap_bytes, &mut output).is_none());
        assert!(output.is_empty());
    }
}

#[test]
fn content_that_does_not_fit_its_frame_has_no_head() {
    let (mut frame, decoder) = (encode(LOOSE, &[message(12)]), Decoder::new(LOOSE));
    let end = decoder.head(&frame).unwrap().size_bytes();
    let most = (frame.len() - end) as i32;
    for length in [most, most + 1, i32::MAX, -1, i32::MIN] {
        frame[end - 4..end].copy_from_slice(&length.to_be_bytes());
        assert_eq!(decoder.head(&frame).is_some(), length == most, "{length}");
    }
    assert!(decoder.head(&encode(LOOSE, &[WireMessage::default()])).is_none());
    assert!(decoder.head(&encode(LOOSE, &[KeepAliveInfo::default()])).is_none());
}
