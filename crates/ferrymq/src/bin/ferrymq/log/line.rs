//! Spells an event as one line, whatever its text holds.

use std::fmt::{Debug, Write};

use ferrymq_config::LogFormat;
use ferrymq_uri::safe_text::escape;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;
use tracing::field::Field;
use tracing::{Event, Level};

/// JSON may double it, and the line still fits the smallest file.
const MAX_MESSAGE_BYTES: usize = 30_000;

pub struct Entry {
    time: Timestamp,
    pub level: Level,
    /// Without control characters.
    pub message: String,
}

#[derive(Clone)]
pub struct Style {
    pub format: LogFormat,
    pub zone: TimeZone,
    /// Its name, or nothing for a client.
    pub broker: String,
    pub has_colour: bool,
}

impl Entry {
    pub fn now(level: Level, text: &str) -> Self {
        let mut message = escape(&text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)]);
        if message.len().max(text.len()) > MAX_MESSAGE_BYTES {
            message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
            message.push('…');
        }
        Self { time: Timestamp::now(), level, message }
    }

    pub fn at_least(self, level: Level) -> Self {
        Self { level: self.level.min(level), ..self }
    }

    pub fn of(event: &Event) -> Self {
        let mut text = String::new();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            let _ = match field.name() {
                "message" => write!(text, "{value:?}"),
                name => write!(text, " {name}={value:?}"),
            };
        });
        Self::now(*event.metadata().level(), &text)
    }
}

impl Style {
    pub fn line(&self, Entry { time, level, message }: &Entry) -> String {
        let time = time.to_zoned_datetime(self.zone.clone()).strftime("%Y-%m-%dT%H:%M:%S%.3f%:z");
        let name = level.as_str();
        match self.format {
            LogFormat::Json => {
                let [broker, message] = [&self.broker, message].map(|it| Value::from(&**it));
                let fields = format!(r#""level":"{name}","broker":{broker},"message":{message}"#);
                format!("{{\"time\":\"{time}\",{fields}}}\n")
            }
            LogFormat::Text if self.has_colour => {
                let colour = match *level {
                    Level::ERROR => 31,
                    Level::WARN => 33,
                    Level::INFO => 32,
                    _ => 34,
                };
                format!("\x1b[2m{time}\x1b[0m \x1b[{colour}m{name:<5}\x1b[0m {message}\n")
            }
            LogFormat::Text => format!("{time} {name:<5} {message}\n"),
        }
    }
}

#[cfg(test)]
mod tests {
    use ferrymq_config::LogSettings;
    use jiff::tz::offset;

    use super::*;

    fn line(format: LogFormat, text: &str) -> String {
        let (zone, broker) = (TimeZone::fixed(offset(-5)), "\"".repeat(255));
        let entry = Entry { time: Timestamp::UNIX_EPOCH, ..Entry::now(Level::WARN, text) };
        Style { format, zone, broker, has_colour: false }.line(&entry)
    }

    #[test]
    fn a_line_has_the_local_time_and_no_control_character() {
        assert_eq!(
            line(LogFormat::Text, "a\n\x1b[2J\u{2028}"),
            "1969-12-31T19:00:00.000-05:00 WARN  a\\n\\u{1b}[2J\\u{2028}\n"
        );
    }

    #[test]
    fn the_longest_line_fits_the_smallest_file() {
        for piece in ["\"", "\0", "€"] {
            let line = line(LogFormat::Json, &piece.repeat(100_000));
            assert!(line.len() as u64 <= *LogSettings::FILE_BYTES.start());
            let object: Value = serde_json::from_str(&line).unwrap();
            assert!(object["message"].as_str().unwrap().ends_with('…'));
        }
    }
}
