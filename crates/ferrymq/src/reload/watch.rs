//! Decides when changed files are read. It is told what they hold, and reads no clock.

use std::time::Duration;

use super::look::Look;

/// A file must stand still this long, since half of one can be valid.
const SETTLING_TIME: Duration = Duration::from_secs(1);

pub(super) struct Watch {
    /// As they were last read, with or without success.
    pub read: Look,
    changed: Option<Look>,
}

impl Watch {
    pub fn new(read: Look) -> Self {
        Self { read, changed: None }
    }

    /// Until the next look.
    pub fn pause(&self, period: Duration) -> Duration {
        if self.changed.is_some() { SETTLING_TIME } else { period }
    }

    /// Whether the files have changed, and then stood still since the last look.
    pub fn is_due(&mut self, look: &Look) -> bool {
        let is_due = self.changed.as_ref() == Some(look);
        self.changed = (!is_due && *look != self.read).then(|| look.clone());
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_read_once_it_has_stood_still() {
        let directory = tempfile::tempdir().unwrap();
        let file = directory.path().join("ferrymq.toml");
        std::fs::write(&file, "old").unwrap();
        let mut watch = Watch::new(Look::at([&file]));
        for (text, expected) in [
            (Some("old"), false),
            (None, false),
            (Some("old"), false),
            (Some("old"), false),
            (Some("n"), false),
            (Some("new"), false),
            (Some("new"), true),
            (Some("new"), false),
            (Some("new"), false),
            (None, false),
            (None, true),
            (None, false),
        ] {
            let _ = std::fs::remove_file(&file);
            text.into_iter().for_each(|text| std::fs::write(&file, text).unwrap());
            let look = watch.read.again();
            assert_eq!(watch.is_due(&look), expected, "{text:?}");
            if expected {
                watch = Watch::new(look);
            }
        }
    }
}
