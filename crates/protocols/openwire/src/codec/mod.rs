//! OpenWire versions 1 to 12, tight and loose, with and without the marshal cache.
//!
//! A frame is `i32 length`, `u8 type`, in tight encoding a stream of bits, and then the fields.
//! Fields have no tags: the version and the type fix the layout. Numbers are big-endian.

mod cache;
mod commands;
mod error;
mod framing;
mod head;
mod ids;
pub(crate) mod items;
mod layout;
mod message;
mod negotiation;
pub mod primitive_map;
mod reader;
#[cfg(test)]
pub(crate) mod tests;
mod text;
mod writer;

pub use commands::*;
pub use error::DecodeError;
pub use framing::{Decoder, Encoder, declared_length};
pub use head::Head;
pub use ids::*;
pub use layout::{CommandHeader, Structure};
pub use message::{Blob, MessageKind, WireMessage};
pub use negotiation::{Agreement, Format, WireFormatInfo};
pub use reader::Reader;
pub use text::{Text, Throwable};
pub use writer::Writer;
