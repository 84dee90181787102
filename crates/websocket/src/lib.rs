//! WebSocket (RFC 6455) around any protocol's session. Internal: its API may change in any release.
//!
//! It is a session itself, and owns no socket. It takes the payloads as one stream, wherever
//! messages are cut, and sends each of the inner session's frames as one message.

mod fault;
mod frames;
mod handshake;
mod session;
mod settings;
#[cfg(test)]
mod tests;

pub use session::{Choice, WebSocket};
pub use settings::WebSocketSettings;
