mod activemq;
mod loopback;
mod lossy;
mod options;

use std::time::Instant;

use bytes::{Buf, BufMut, BytesMut};
use ferrymq_openwire::WireSettings;
use ferrymq_openwire::codec::{Decoder, KeepAliveInfo, WireFormatInfo};
use ferrymq_uri::{Options, Side};

use crate::UdpSettings;
use crate::datagram::{NUMBER_AT, TYPE_AT, frame_bytes};
use crate::link::Link;

const MESSAGE: u8 = 23;

fn settings(query: &str, side: Side) -> (UdpSettings, WireSettings) {
    let mut options = Options::parse(query);
    let settings = UdpSettings::read(&mut options, side);
    options.check().unwrap();
    settings
}

fn link(query: &str, side: Side, now: Instant) -> Link {
    let (settings, wire) = settings(query, side);
    Link::new(side, &settings, &wire, now)
}

fn frame(code: u8, id: i32, needs_response: bool, fields: &[u8]) -> Vec<u8> {
    let mut frame = Vec::new();
    frame.put_u32(6 + fields.len() as u32);
    frame.put_u8(code);
    frame.put_i32(id);
    frame.put_u8(needs_response.into());
    frame.put_slice(fields);
    frame
}

fn message(fields: &[u8]) -> Vec<u8> {
    frame(MESSAGE, 0, false, fields)
}

/// The whole frames in `input` that came from the peer, each with the id 0.
fn take_commands(input: &mut BytesMut) -> Vec<Vec<u8>> {
    let mut commands = Vec::new();
    while Decoder::has_whole_frame(input) {
        let mut frame = input.split_to(frame_bytes(input).unwrap()).to_vec();
        if !matches!(frame[TYPE_AT], WireFormatInfo::CODE | KeepAliveInfo::CODE) {
            frame[NUMBER_AT..][..4].fill(0);
            commands.push(frame);
        }
    }
    commands
}

fn delivered(link: &mut Link) -> Vec<Vec<u8>> {
    let mut input = BytesMut::from(link.deliveries.copy_to_bytes(link.deliveries.remaining()));
    let commands = take_commands(&mut input);
    assert!(input.is_empty(), "a frame was delivered in part");
    commands
}
