//! ActiveMQ Classic's HTTP tunnel. Internal: its API may change in any release.
//!
//! Each end of a connection is presented as a stream of ordinary OpenWire frames, handshake
//! included. Between the ends, each command is an XML document. A HEAD request opens a channel,
//! a POST carries one command to the broker, and a GET waits for one from it.

mod body;
mod client;
mod frames;
mod server;
mod settings;
#[cfg(test)]
mod tests;
mod xml;

pub use client::dial;
use ferrymq_openwire::codec;
pub use server::HttpListener;
pub use settings::HttpSettings;

/// Names the channel in every request.
const CHANNEL_HEADER: &str = "clientid";
/// In the answer to OPTIONS. It is not the standard `Accept-Encoding`.
const ACCEPTS_HEADER: &str = "accepts-encoding";
/// Says why a request was refused. The Java client reports an answer's headers, and not its body.
const PROBLEM_HEADER: &str = "ferrymq-problem";
const GZIP_TYPE: &str = "application/x-gzip";
/// In `User-Agent` and `Server`. Such a peer can read any exception.
const PRODUCT: &str = "FerryMQ";

/// For the fuzz target. Returns whether the document is a command.
pub fn read_and_write_again(document: &[u8]) -> bool {
    let command = xml::read(document).ok().flatten();
    xml::write(Vec::new(), command.as_ref(), xml::Exceptions::Jakarta);
    command.is_some()
}
