//! A FerryMQ plugin that guards the way into a shop's orders. It refuses an order that lacks a
//! required property or has a card number in its body, and stamps the rest.
//!
//! `docs/webassembly.md` says how to build it and how to list it in a configuration.

mod ferrymq;

use std::sync::OnceLock;

use ferrymq::{Level, Type};

struct Settings {
    /// The names of the guarded queues and topics start with it.
    prefix: String,
    required: Vec<String>,
}

static SETTINGS: OnceLock<Settings> = OnceLock::new();

/// The broker does not start if this refuses.
#[unsafe(no_mangle)]
extern "C" fn on_start() {
    let Some(prefix) = ferrymq::setting("prefix") else {
        return ferrymq::refuse(
            "set the property `prefix` to the start of the destinations' names",
        );
    };
    let required = ferrymq::setting("require").unwrap_or_default();
    let required = required.split(',').map(str::trim).filter(|name| !name.is_empty());
    SETTINGS.get_or_init(|| Settings { prefix, required: required.map(str::to_owned).collect() });
}

#[unsafe(no_mangle)]
extern "C" fn on_message_sending() {
    let settings = SETTINGS.get().expect("`on_start` comes first");
    let destination = ferrymq::field("destination").unwrap_or_default();
    if !destination.split_once("://").is_some_and(|(_, name)| name.starts_with(&settings.prefix)) {
        return;
    }
    match check(settings) {
        Ok(()) => stamp(),
        Err(reason) => {
            ferrymq::log(Level::Warning, &format!("refused for {destination}: {reason}"));
            ferrymq::refuse(&reason);
        }
    }
}

fn check(settings: &Settings) -> Result<(), String> {
    let is_missing = |name: &&String| ferrymq::property(name).is_none_or(|value| value.is_empty());
    if let Some(name) = settings.required.iter().find(is_missing) {
        return Err(format!("an order needs the property {name}"));
    }
    let body = ferrymq::body().ok_or("an order must be small enough to be checked")?;
    if body.split(|byte| !byte.is_ascii_digit()).any(is_card_number) {
        return Err("an order must not hold a card number; send its token".to_owned());
    }
    Ok(())
}

/// By its length and Luhn's check digit.
fn is_card_number(digits: &[u8]) -> bool {
    let weigh = |(place, digit): (usize, &u8)| {
        let weighed = (digit - b'0') << (place % 2);
        u32::from(weighed / 10 + weighed % 10)
    };
    matches!(digits.len(), 15 | 16)
        && digits.iter().rev().enumerate().map(weigh).sum::<u32>() % 10 == 0
}

/// Both are always set, so that a sender cannot supply its own.
fn stamp() {
    let field = |name| ferrymq::field(name).unwrap_or_default();
    ferrymq::set_property("checkedAt", Type::Long, &field("now"));
    ferrymq::set_property("receivedOver", Type::String, &field("connection.protocol"));
}
