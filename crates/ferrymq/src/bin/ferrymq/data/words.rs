//! How the commands name things. Whatever a user chose is escaped.

use std::fmt;

use ferrymq_message::RoutingType;
use ferrymq_store::{Binding, QueueId, StoreError};

/// How much of a body, a key or a value is shown.
const EXCERPT_BYTES: usize = 64;

pub struct Size(pub u64);

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = (self.0.max(1).ilog2() / 10).min(4);
        let unit = ["B", "KiB", "MiB", "GiB", "TiB"][power as usize];
        let decimals = usize::from(power > 0);
        f.pad(&format!("{:.decimals$} {unit}", self.0 as f64 / (1u64 << (10 * power)) as f64))
    }
}

pub fn count(number: u64, noun: &str) -> String {
    let ending = if noun.ends_with("ch") { "es" } else { "s" };
    format!("{number} {noun}{}", if number == 1 { "" } else { ending })
}

pub fn excerpt(bytes: &[u8]) -> String {
    let shown = &bytes[..bytes.len().min(EXCERPT_BYTES)];
    format!("\"{}\"{}", shown.escape_ascii(), if shown.len() < bytes.len() { "..." } else { "" })
}

pub fn queue(id: QueueId, binding: Option<&Binding>) -> String {
    match (id, binding) {
        (_, Some(Binding { name, destination, .. })) => match destination.routing {
            RoutingType::Anycast => destination.to_string(),
            RoutingType::Multicast => {
                format!("subscription '{}' on {destination}", name.escape_debug())
            }
        },
        (QueueId::SCHEDULE, None) => "scheduled jobs".to_owned(),
        (QueueId::BLOBS, None) => "parts of large messages".to_owned(),
        (_, None) => format!("queue #{}", id.0),
    }
}

/// Without the advice, which a list would repeat.
pub fn damage(error: &StoreError) -> String {
    match error {
        StoreError::Damaged { path, offset, problem } => {
            format!("{} is damaged at offset {offset}: {problem}", path.display())
        }
        StoreError::MissingSegment { path } => format!("{} is missing", path.display()),
        StoreError::MissingBody { message } => format!("message {message} has no body"),
        other => other.to_string(),
    }
}
