//! `trace=true`: logs each frame, with its secrets hidden.

use ferrymq_transport::Peer;
use ferrymq_uri::safe_text::may_hold_secret;

const MAX_SHOWN_BODY_BYTES: usize = 128;
const MAX_LINE_BYTES: usize = 8 << 10;

/// `head` is a command and its headers, as on the wire.
#[cold]
pub(crate) fn log(verb: &str, peer: Peer, head: &[u8], body: &[u8]) {
    tracing::info!(target: "ferrymq::trace", "{verb} {peer}: {}", describe(head, body));
}

fn describe(head: &[u8], body: &[u8]) -> String {
    let lines = head.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end);
    let shown = lines.take_while(|line| !line.is_empty()).map(|line| {
        let line = line.escape_ascii().to_string();
        match line.split_once(':') {
            Some((name, _)) if may_hold_secret(name) => format!("{name}:***"),
            _ => line,
        }
    });
    let mut text = shown.collect::<Vec<String>>().join(" ");
    text.truncate(MAX_LINE_BYTES);
    if !body.is_empty() {
        let start = body[..body.len().min(MAX_SHOWN_BODY_BYTES)].escape_ascii();
        text += &format!(" body[{}]=\"{start}\"", body.len());
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_is_one_line_without_its_passcode() {
        assert_eq!(
            describe(b"CONNECT\r\nlogin:a\x1b\npasscode:se:cret\n\n", b"x\ny"),
            r#"CONNECT login:a\x1b passcode:*** body[3]="x\ny""#
        );
    }
}
