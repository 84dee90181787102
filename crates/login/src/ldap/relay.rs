//! Stands between the LDAP library and a server. The library buffers a reply of any size, reads it
//! recursively, and panics at one of the wrong shape, so it gets only what has been checked here.

use std::convert::Infallible;

use ferrymq_tls::Socket;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};

const MAX_MESSAGE_BYTES: usize = 1 << 20;
const MAX_ANSWER_BYTES: usize = 16 << 20;
const MAX_ENTRIES: usize = 50_000;

// The tags of RFC 4511, section 4.
const INTEGER: u8 = 0x02;
const TEXT: u8 = 0x04;
const ENUMERATED: u8 = 0x0a;
const SEQUENCE: u8 = 0x30;
const SET: u8 = 0x31;
const BIND: u8 = 0x60;
const BOUND: u8 = 0x61;
const SEARCH: u8 = 0x63;
const ENTRY: u8 = 0x64;
const DONE: u8 = 0x65;
const REFERENCE: u8 = 0x73;

const MALFORMED: &str = "its answer is not LDAP; check the port, and whether it needs ldaps://";

/// Passes on one request at a time, and its replies. It ends with what went wrong.
pub(super) async fn run(
    mut library: impl Socket,
    server: impl Socket,
) -> Result<Infallible, String> {
    let (mut server, broken) = (BufReader::new(server), |it: std::io::Error| it.to_string());
    loop {
        let request = read_message(&mut library).await?;
        let (id, (asked, _)) = open(&request).ok_or(MALFORMED)?;
        server.write_all(&element(SEQUENCE, &request)).await.map_err(broken)?;
        server.flush().await.map_err(broken)?;
        let (mut count, mut bytes, mut is_done) = (0, 0, false);
        while !is_done {
            let reply = read_message(&mut server).await?;
            let (its_id, (tag, content)) = open(&reply).ok_or(MALFORMED)?;
            is_done = matches!((asked, tag), (BIND, BOUND) | (SEARCH, DONE));
            (count, bytes) = (count + usize::from(!is_done), bytes + reply.len());
            if count > MAX_ENTRIES || bytes > MAX_ANSWER_BYTES {
                return Err("a search found over 50,000 entries or 16 MiB; narrow it".to_owned());
            }
            let checked = match (asked, tag) {
                _ if its_id == [0] => return Err("it has ended the connection".to_owned()),
                _ if !significant(its_id).eq(significant(id)) => None,
                _ if is_done => plain_result(content),
                (SEARCH, ENTRY) => check_entry(content).map(|()| content.to_vec()),
                (SEARCH, REFERENCE) => continue,
                _ => None,
            };
            let message = [element(INTEGER, id), element(tag, &checked.ok_or(MALFORMED)?)].concat();
            library.write_all(&element(SEQUENCE, &message)).await.map_err(broken)?;
        }
    }
}

/// For the fuzzer: gives the library what would pass as an entry. Returns whether it would.
pub fn read_as_reply(message: &[u8]) -> bool {
    let Some((_, (tag, content))) = open(message) else { return false };
    plain_result(content);
    let is_entry = tag == ENTRY && check_entry(content).is_some();
    if is_entry && let Ok((_, entry)) = ldap3::asn1::parse_tag(&element(tag, content)) {
        ldap3::SearchEntry::construct(ldap3::ResultEntry::new(entry));
    }
    is_entry
}

/// Returns the content of its outer sequence.
async fn read_message(from: &mut (impl AsyncRead + Unpin)) -> Result<Vec<u8>, String> {
    let broken = |cause: std::io::Error| match cause.kind() {
        std::io::ErrorKind::UnexpectedEof => "it has closed the connection".to_owned(),
        _ => cause.to_string(),
    };
    let mut head = [0; 6];
    from.read_exact(&mut head[..2]).await.map_err(broken)?;
    let further = head[1].checked_sub(0x80).map_or(0, usize::from);
    let digits = head.get_mut(2..2 + further).ok_or(MALFORMED)?;
    from.read_exact(digits).await.map_err(broken)?;
    let length = take_length(&mut &head[1..]).filter(|_| head[0] == SEQUENCE).ok_or(MALFORMED)?;
    if length > MAX_MESSAGE_BYTES {
        return Err("an entry has over 1 MiB, which is the limit; split it".to_owned());
    }
    let mut content = vec![0; length];
    from.read_exact(&mut content).await.map_err(broken)?;
    Ok(content)
}

type Element<'a> = (u8, &'a [u8]);

/// A message's id and operation. Its controls are left out, since none was asked for.
fn open(mut message: &[u8]) -> Option<(&[u8], Element<'_>)> {
    Some((take(&mut message, INTEGER)?, take_any(&mut message)?))
}

fn significant(number: &[u8]) -> impl Iterator<Item = &u8> {
    number.iter().skip_while(|it| **it == 0)
}

/// Only its code and its message.
fn plain_result(mut result: &[u8]) -> Option<Vec<u8>> {
    let code = take(&mut result, ENUMERATED).filter(|it| (1..=4).contains(&it.len()))?;
    let message = take(&mut result, TEXT).and_then(|_| take(&mut result, TEXT))?;
    let message = element(TEXT, String::from_utf8_lossy(message).as_bytes());
    Some([element(ENUMERATED, code), element(TEXT, b""), message].concat())
}

fn check_entry(mut entry: &[u8]) -> Option<()> {
    str::from_utf8(take(&mut entry, TEXT)?).ok()?;
    let mut attributes = take(&mut entry, SEQUENCE).filter(|_| entry.is_empty())?;
    while !attributes.is_empty() {
        let mut attribute = take(&mut attributes, SEQUENCE)?;
        str::from_utf8(take(&mut attribute, TEXT)?).ok()?;
        let mut values = take(&mut attribute, SET).filter(|_| attribute.is_empty())?;
        while !values.is_empty() {
            take(&mut values, TEXT)?;
        }
    }
    Some(())
}

fn take<'a>(bytes: &mut &'a [u8], tag: u8) -> Option<&'a [u8]> {
    take_any(bytes).filter(|it| it.0 == tag).map(|it| it.1)
}

fn take_any<'a>(bytes: &mut &'a [u8]) -> Option<Element<'a>> {
    let (tag, length) = (*bytes.split_off_first()?, take_length(bytes)?);
    Some((tag, bytes.split_off(..length)?))
}

fn take_length(bytes: &mut &[u8]) -> Option<usize> {
    match usize::from(*bytes.split_off_first()?) {
        short @ ..=0x7f => Some(short),
        long @ 0x81..=0x84 => {
            let digits = bytes.split_off(..long - 0x80)?;
            Some(digits.iter().fold(0, |sum, it| sum << 8 | usize::from(*it)))
        }
        _ => None,
    }
}

pub(super) fn element(tag: u8, content: &[u8]) -> Vec<u8> {
    [&[tag, 0x84][..], &(content.len() as u32).to_be_bytes(), content].concat()
}
