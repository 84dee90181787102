//! OpenWire as the HTTP tunnel's XML, if the input begins with `<`, and else as UDP's datagrams.

use ferrymq_openwire::codec::{self, ConnectionId, ConnectionInfo};

use crate::{Target, peers};

pub const TUNNEL: Target = Target { name: "tunnel", run, seeds };

const MESSAGE: &str = "<~ActiveMQTextMessage><commandId>5</commandId>\
    <producerId><connectionId>c</connectionId><sessionId>1</sessionId><value>1</value></producerId>\
    <destination class=\"~ActiveMQQueue\"><string>a</string><null/></destination>\
    <messageId><producerId reference=\"../../producerId\"/></messageId>\
    <properties><entry><string>n</string><int>2</int></entry></properties>\
    <text>a&#x3c;<![CDATA[b]]></text></~ActiveMQTextMessage>";

fn seeds() -> Vec<Vec<u8>> {
    let mut login = ConnectionInfo::default();
    (login.header.id, login.id) = (1, Some(ConnectionId { value: Some("c".into()) }));
    let datagram = peers::encode(codec::Format::STANDALONE, &login);
    let document = MESSAGE.replace('~', "org.apache.activemq.command.");
    vec![document.into(), [&[0, datagram.len() as u8], &datagram[..]].concat()]
}

fn run(mut input: &[u8]) -> bool {
    if input.starts_with(b"<") {
        return ferrymq_http::read_and_write_again(input);
    }
    // Each datagram follows its delay, in tens of milliseconds, and its length.
    ferrymq_udp::receive_all(std::iter::from_fn(|| {
        let (&[delay, length], rest) = input.split_first_chunk()?;
        let datagram;
        (datagram, input) = rest.split_at_checked(length.into())?;
        Some((std::time::Duration::from_millis(10 * u64::from(delay)), datagram))
    }))
}
