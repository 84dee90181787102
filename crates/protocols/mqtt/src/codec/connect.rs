//! The CONNECT packet (section 3.1).

use super::packets::Payload;
use super::properties::*;
use super::reader::Reader;
use super::{Qos, Version};
use crate::fault::{Fault, Reason};
use crate::topics;

const RESERVED: u8 = 0x01;
const CLEAN: u8 = 0x02;
const WILL: u8 = 0x04;
const WILL_QOS: u8 = 0x18;
const WILL_RETAIN: u8 = 0x20;
const PASSWORD: u8 = 0x40;
const USER_NAME: u8 = 0x80;

const OF_CONNECT: &[u8] = &[
    SESSION_EXPIRY,
    RECEIVE_MAXIMUM,
    MAXIMUM_PACKET_SIZE,
    TOPIC_ALIAS_MAXIMUM,
    REQUEST_RESPONSE_INFORMATION,
    REQUEST_PROBLEM_INFORMATION,
    AUTHENTICATION_METHOD,
    AUTHENTICATION_DATA,
];
const OF_WILL: &[u8] =
    &[WILL_DELAY, PAYLOAD_FORMAT, MESSAGE_EXPIRY, CONTENT_TYPE, RESPONSE_TOPIC, CORRELATION_DATA];

/// Its `Debug` hides it, so a trace can show all of a CONNECT.
#[derive(Clone, Copy)]
pub(crate) struct Password<'a>(pub &'a [u8]);

impl std::fmt::Debug for Password<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("***")
    }
}

#[derive(Debug)]
pub(crate) struct Connect<'a> {
    pub version: Version,
    pub is_clean: bool,
    pub keep_alive_seconds: u16,
    pub properties: Properties<'a>,
    pub client_id: &'a str,
    pub will: Option<Will<'a>>,
    pub user: Option<&'a str>,
    pub password: Option<Password<'a>>,
}

#[derive(Debug)]
pub(crate) struct Will<'a> {
    pub qos: Qos,
    pub is_retained: bool,
    pub properties: Properties<'a>,
    pub topic: &'a str,
    pub payload: Payload<'a>,
}

/// With the rest of the packet. It is read first, since a refusal must be in that version.
pub(crate) fn read_version(body: &[u8]) -> Result<(Version, &[u8]), Fault> {
    let mut reader = Reader(body);
    let version = match (reader.text()?, reader.byte()?) {
        ("MQIsdp", 3) => Version::V31,
        ("MQTT", 4) => Version::V311,
        ("MQTT", 5) => Version::V5,
        ("MQIsdp" | "MQTT", level) => {
            let cause = format_args!("it asks for level {level} of MQTT; use 3.1, 3.1.1 or 5");
            return Err(Fault::new(Reason::UnsupportedVersion, cause));
        }
        _ => return Err(Fault::malformed("its CONNECT names another protocol")),
    };
    Ok((version, reader.0))
}

impl<'a> Connect<'a> {
    pub fn read(version: Version, rest: &'a [u8]) -> Result<Self, Fault> {
        let mut reader = Reader(rest);
        let flags = reader.byte()?;
        let has = |flag: u8| flags & flag != 0;
        let is_contradictory = has(RESERVED)
            || (!has(WILL) && has(WILL_QOS | WILL_RETAIN))
            || (version == Version::V311 && has(PASSWORD) && !has(USER_NAME));
        if is_contradictory && version != Version::V31 {
            return Err(Fault::malformed(format_args!("its CONNECT has the flags {flags:#010b}")));
        }
        let keep_alive_seconds = reader.short()?;
        let properties = reader.properties(version, OF_CONNECT)?;
        let client_id = reader.text()?;
        let will = has(WILL).then(|| Will::read(&mut reader, version, flags)).transpose()?;
        // MQTT 3.1 lets the packet end before the credentials that its flags announce.
        let follows =
            |flag, rest: Reader| has(flag) && !(version == Version::V31 && rest.0.is_empty());
        let user = follows(USER_NAME, reader).then(|| reader.text()).transpose()?;
        let password =
            follows(PASSWORD, reader).then(|| reader.binary()).transpose()?.map(Password);
        reader.finish()?;
        let is_clean = has(CLEAN);
        Ok(Self {
            version,
            is_clean,
            keep_alive_seconds,
            properties,
            client_id,
            will,
            user,
            password,
        })
    }
}

impl<'a> Will<'a> {
    fn read(reader: &mut Reader<'a>, version: Version, flags: u8) -> Result<Self, Fault> {
        let will = Self {
            qos: Qos::of((flags & WILL_QOS) >> 3).ok_or_else(|| Fault::malformed("a QoS is 3"))?,
            is_retained: flags & WILL_RETAIN != 0,
            properties: reader.properties(version, OF_WILL)?,
            topic: reader.text()?,
            payload: Payload(reader.binary()?),
        };
        if !topics::is_valid_name(will.topic) {
            let cause = "the topic of its will is empty or has a wildcard; name one topic";
            return Err(Fault::new(Reason::TopicInvalid, cause));
        }
        Ok(will)
    }
}
