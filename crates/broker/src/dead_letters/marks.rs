//! Reads why a dead letter is one and where it was, from Classic's marks or Artemis's, and takes
//! those off again.

use ferrymq_message::{Destination, Message, Revision, Target, Timestamp};
use ferrymq_store::Entry;

use crate::broker::now;
use crate::filter::Formats;
use crate::pattern::is_pattern;

pub(super) const CAUSE: &str = "dlqDeliveryFailureCause";
pub(super) const ORIGINAL_MODE: &str = "originalDeliveryMode";
pub(super) const ORIGINAL_EXPIRATION: &str = "originalExpiration";
/// FerryMQ's own, since Classic's marks name only the topic.
pub(super) const ORIGINAL_SUBSCRIPTION: &str = "originalSubscription";
pub(super) const ORIGINAL_ADDRESS: &str = "_AMQ_ORIG_ADDRESS";
pub(super) const ORIGINAL_ROUTING: &str = "_AMQ_ORIG_ROUTING_TYPE";
pub(crate) const ORIGINAL_QUEUE: &str = "_AMQ_ORIG_QUEUE";
pub(super) const ORIGINAL_ID: &str = "_AMQ_ORIG_MESSAGE_ID";
pub(super) const ACTUAL_EXPIRY: &str = "_AMQ_ACTUAL_EXPIRY";
const ALL: &[&str] = &[
    CAUSE,
    ORIGINAL_MODE,
    ORIGINAL_EXPIRATION,
    ORIGINAL_SUBSCRIPTION,
    ORIGINAL_ADDRESS,
    ORIGINAL_ROUTING,
    ORIGINAL_QUEUE,
    ORIGINAL_ID,
    ACTUAL_EXPIRY,
];

pub(super) const EXPIRED: &str = "the message expired before it was consumed";
/// Artemis's marks have no cause.
const UNTOLD: &str = "the message was rejected, or delivered too often";
/// A cause stays in memory with its entry.
pub(super) const MAX_CAUSE_BYTES: usize = 1024;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DeadLetterMarks {
    pub cause: String,
    /// The name of a queue, or of a topic if the subscription is not known.
    pub origin: Option<String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    Queue(String),
    Destination(Destination),
}

impl Origin {
    pub fn name(&self) -> &str {
        match self {
            Self::Queue(name) => name,
            Self::Destination(destination) => &destination.address,
        }
    }
}

/// A message in a queue, which may or may not be a dead letter.
#[derive(Clone, Copy)]
pub(crate) struct Marked<'a> {
    pub formats: Formats,
    pub entry: &'a Entry,
    pub message: &'a Message,
}

impl Marked<'_> {
    pub fn marks(self) -> Option<DeadLetterMarks> {
        let cause = self.cause()?;
        Some(DeadLetterMarks { cause, origin: self.origin().map(|it| it.name().to_owned()) })
    }

    /// Its cause without the particulars, and its origin. Both are empty if it is no dead letter.
    pub fn group(self) -> (String, String) {
        let of = |it: DeadLetterMarks| (generalize(&it.cause), it.origin.unwrap_or_default());
        self.marks().map(of).unwrap_or_default()
    }

    /// Also of a message that an operator has moved.
    pub fn origin(self) -> Option<Origin> {
        // Classic's marks leave in place what an earlier move has written.
        if let Some(queue) = self.text(ORIGINAL_QUEUE).filter(|_| self.text(CAUSE).is_none()) {
            return Some(Origin::Queue(queue));
        }
        let before = match self.entry.overlay.as_deref().filter(|it| it.origin != it.destination) {
            Some(overlay) => overlay.origin.clone(),
            None => self.former_target()?.destination,
        };
        let subscription = before.is_topic().then(|| self.text(ORIGINAL_SUBSCRIPTION)).flatten();
        Some(subscription.map_or(Origin::Destination(before), Origin::Queue))
    }

    pub fn former_target(self) -> Option<Target> {
        let bodiless = Message { body: Default::default(), blob: None, ..self.message.clone() };
        let mut neutral = self.formats.of(&bodiless)?.neutral(&bodiless).ok()?;
        self.entry.overlay.iter().for_each(|overlay| neutral.lay_over(overlay));
        neutral.original_destination
    }

    /// As it was before, for `place`. It stays durable, since a crash must not lose it on the way,
    /// and an expiry that has passed is dropped, since it would bring it straight back.
    pub fn restored(self, place: Destination) -> Message {
        let mut message = self.message.clone();
        message.header.expires_at = match (self.cause(), self.text(ORIGINAL_EXPIRATION)) {
            (None, _) => self.entry.expires_at,
            (_, Some(unix_ms)) => unix_ms.parse().ok().and_then(Timestamp::from_unix_ms),
            // Only under an overlay is the header still the sender's.
            (_, None) => message.header.expires_at.filter(|_| self.entry.overlay.is_some()),
        }
        .filter(|expires_at| *expires_at > now());
        let laid_over = self.entry.overlay.iter().flat_map(|overlay| &overlay.properties);
        let revision = Revision {
            destination: (!is_pattern(&place.address)).then(|| place.into()),
            set_properties: laid_over.filter(|(it, _)| !ALL.contains(&&**it)).cloned().collect(),
            removed_properties: ALL,
            ..Revision::default()
        };
        self.formats.revise(&mut message, &revision);
        message
    }

    fn cause(self) -> Option<String> {
        if let Some(mut cause) = self.text(CAUSE) {
            cause.truncate(cause.floor_char_boundary(MAX_CAUSE_BYTES));
            return Some(cause);
        }
        self.text(ORIGINAL_ID)?;
        Some(if self.text(ACTUAL_EXPIRY).is_some() { EXPIRED } else { UNTOLD }.to_owned())
    }

    fn text(self, name: &str) -> Option<String> {
        let mut laid_over = self.entry.overlay.iter().flat_map(|overlay| &overlay.properties);
        match laid_over.find(|(it, _)| it == name) {
            Some((_, value)) => Some(value.spell(|_| String::new()).into_owned()),
            None => self.formats.property(self.message, name).to_text(),
        }
    }
}

/// Puts `#` for each id and number, so that causes which differ only in those are equal. Doing it
/// again changes nothing.
pub(crate) fn generalize(cause: &str) -> String {
    // Classic's client prints all of its policy before the part that matters.
    const POLICY: &str = "RedeliveryPolicy {";
    let shortened = cause
        .split_once(POLICY)
        .and_then(|(before, rest)| Some(format!("{before}{POLICY}…}}{}", rest.split_once('}')?.1)));
    let is_boundary = |it: char| !it.is_alphanumeric() && it != '-' && it != '_';
    let mut general = String::new();
    for piece in shortened.as_deref().unwrap_or(cause).split_inclusive(is_boundary) {
        let word = piece.trim_end_matches(is_boundary);
        let is_digit = |it: char| it.is_ascii_digit();
        // A name such as `Base64Error` is no id.
        if word.starts_with(is_digit)
            || word.ends_with(is_digit)
            || word.matches(is_digit).count() > 2
        {
            match general.ends_with("#:") || general.ends_with("#.") {
                true => _ = general.pop(),
                false => general.push('#'),
            }
        } else {
            general.push_str(word);
        }
        general.push_str(&piece[word.len()..]);
    }
    general
}

#[cfg(test)]
mod tests {
    use super::generalize;

    #[test]
    fn a_cause_loses_its_ids_and_numbers_and_keeps_its_words() {
        for (cause, expected) in [
            ("", ""),
            ("order 4711 costs 3.50 €.", "order # costs # €."),
            ("no ID:host-41234-17-1:1:1:9, é", "no ID:#, é"),
            ("no user f47ac10b-58cc-4372-a567-0e02b2c3d47f", "no user #"),
            ("org.log4j.Base64Error at 10.0.0.1:5432", "org.log4j.Base64Error at #"),
            (
                "Delivery[7] exceeds limit:RedeliveryPolicy {delay = 1000}, cause:null",
                "Delivery[#] exceeds limit:RedeliveryPolicy {…}, cause:null",
            ),
        ] {
            assert_eq!(generalize(cause), expected);
            assert_eq!(generalize(expected), expected);
        }
    }
}
