//! Large bodies, which a broker with a journal never holds whole.

use super::Rig;
use crate::codec::MAX_WHOLE_BODY_BYTES;

fn frame(body: &[u8], is_counted: bool) -> Vec<u8> {
    let length = if is_counted { format!("content-length:{}\n", body.len()) } else { "".into() };
    [format!("SEND\ndestination:q\nreceipt:1\n{length}\n").as_bytes(), body, b"\0"].concat()
}

fn body(size_bytes: usize) -> Vec<u8> {
    let mut body = (1..=251).collect::<Vec<u8>>().repeat(size_bytes / 251 + 1);
    body.truncate(size_bytes);
    body
}

#[test]
fn a_large_body_comes_back_with_later_frames_behind_it() {
    for size_bytes in [MAX_WHOLE_BODY_BYTES, MAX_WHOLE_BODY_BYTES + 1, 3_000_000] {
        for (has_disk, is_counted) in [(true, true), (true, false), (false, true), (false, false)] {
            let mut rig = if has_disk { Rig::with_journal("") } else { Rig::with("") };
            let (body, mut answer) = (body(size_bytes), Vec::new());
            for piece in frame(&body, is_counted).chunks(300_000) {
                answer = rig.exchange("a", piece);
                assert!(rig.peer("a").input.len() <= MAX_WHOLE_BODY_BYTES + 100);
            }
            assert_eq!(answer, b"RECEIPT\nreceipt-id:1\n\n\0\n");
            let is_streamed = has_disk && size_bytes > MAX_WHOLE_BODY_BYTES;
            assert_eq!(rig.broker.memory_used_bytes() < 10_000, is_streamed);

            rig.peer("a").is_reading = false;
            rig.check(&[("SUBSCRIBE id:s to:q", "")]);
            rig.peer("a").is_reading = true;
            let frames = rig.exchange("a", b"DISCONNECT\nreceipt:2\n\n\0");
            let end = [b"\n\n", &body[..], b"\0\nRECEIPT\nreceipt-id:2\n\n\0\n"].concat();
            let head = String::from_utf8_lossy(frames.strip_suffix(&end[..]).unwrap());
            assert_eq!(head.contains(&format!("content-length:{size_bytes}\n")), is_counted);
        }
    }
}

#[test]
fn a_large_body_that_stalls_or_overruns_its_length_closes_the_connection() {
    let whole = frame(&body(2_000_000), true);
    for mut rig in [Rig::with_journal(""), Rig::with("")] {
        rig.exchange("a", &whole[..1_100_000]);
        rig.check(&[("wait 29000", "")]);
        rig.exchange("a", &whole[1_100_000..1_400_000]);
        rig.check(&[("wait 29999", ""), ("wait 1", "error(a large frame grew) closed")]);

        rig.peer("a").input.extend_from_slice(&whole[..whole.len() - 1]);
        rig.check(&[("SEND", "error(no NUL byte follows) closed"), ("depth q", "0")]);
    }
}

#[test]
fn without_a_disk_large_bodies_take_turns() {
    let (mut rig, whole) = (Rig::with(""), frame(&body(2_000_000), false));
    rig.exchange("a", &whole[..1_100_000]);
    assert_eq!(rig.exchange("b", &whole), b"");
    assert!(rig.peer("b").is_paused());
    rig.check(&[("hang-up", "error(it ended in the) closed b>ok:1")]);
}
