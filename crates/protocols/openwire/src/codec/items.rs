//! Map and stream bodies, with their nested maps and lists. A stream is values back to back.

use bytes::{BufMut, Bytes};
use ferrymq_message::{Item, Neutral, Value};
use simd_cesu8::mutf8;

use super::DecodeError;
use super::primitive_map::{self, LIST, LONG_STRING, MAP, MAX_DEPTH, fixed, short_run};

pub fn decode_map(mut map: &[u8]) -> Result<Vec<(String, Item)>, DecodeError> {
    if map.is_empty() { Ok(Vec::new()) } else { read_map(&mut map, 0, &mut 0) }
}

pub fn decode_stream(mut stream: &[u8]) -> Result<Vec<Item>, DecodeError> {
    let mut count = 0;
    std::iter::from_fn(|| (!stream.is_empty()).then(|| read(&mut stream, 0, &mut count))).collect()
}

pub fn encode_map(entries: &[(String, Item)]) -> Bytes {
    let mut map = Vec::new();
    put_map(entries, &mut map);
    map.into()
}

pub fn encode_stream(items: &[Item]) -> Bytes {
    let mut stream = Vec::new();
    for item in items {
        // Unlike a map's, Java reads these as modified UTF-8.
        if let Item::Value(Value::Text(text)) = item {
            let text = mutf8::encode(text);
            stream.push(LONG_STRING);
            stream.put_u32(text.len() as u32);
            stream.put_slice(&text);
        } else {
            put(item, &mut stream);
        }
    }
    stream.into()
}

fn read_map(
    rest: &mut &[u8],
    depth: u8,
    count: &mut usize,
) -> Result<Vec<(String, Item)>, DecodeError> {
    let length = i32::from_be_bytes(fixed(rest)?);
    let entry = |_| {
        let name = primitive_map::decode_string(short_run(rest)?).into_owned();
        Ok((name, read(rest, depth, count)?))
    };
    (0..length).map(entry).collect()
}

fn read(rest: &mut &[u8], depth: u8, count: &mut usize) -> Result<Item, DecodeError> {
    *count += 1;
    match rest.split_first() {
        _ if *count > Neutral::MAX_ITEMS => Err(DecodeError::TooManyValues(Neutral::MAX_ITEMS)),
        Some((&(MAP | LIST), _)) if depth == MAX_DEPTH => Err(DecodeError::TooDeep(MAX_DEPTH)),
        Some((&MAP, inner)) => {
            *rest = inner;
            read_map(rest, depth + 1, count).map(Item::Map)
        }
        Some((&LIST, inner)) => {
            *rest = inner;
            let length = i32::from_be_bytes(fixed(rest)?);
            (0..length)
                .map(|_| read(rest, depth + 1, count))
                .collect::<Result<_, _>>()
                .map(Item::List)
        }
        _ => primitive_map::take_value(rest).map(Item::Value),
    }
}

/// A name that is too long for its length is cut.
fn put_map(entries: &[(String, Item)], out: &mut Vec<u8>) {
    out.put_u32(entries.len() as u32);
    for (name, item) in entries {
        let name = super::Text::from(name.as_str());
        out.put_u16(name.as_bytes().len() as u16);
        out.put_slice(name.as_bytes());
        put(item, out);
    }
}

fn put(item: &Item, out: &mut Vec<u8>) {
    match item {
        Item::Value(value) => primitive_map::put_value(out, value),
        Item::Map(entries) => {
            out.push(MAP);
            put_map(entries, out);
        }
        Item::List(items) => {
            out.push(LIST);
            out.put_u32(items.len() as u32);
            items.iter().for_each(|item| put(item, out));
        }
    }
}
