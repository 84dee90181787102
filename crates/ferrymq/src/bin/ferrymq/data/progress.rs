//! Progress as whole lines on stderr, which suit a terminal and a log alike.

use std::cell::Cell;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use ferrymq_store::data::Step;

const PERIOD: Duration = Duration::from_secs(2);

/// A command that is quick says nothing.
pub struct ProgressLines {
    said_at: Cell<Instant>,
}

impl ProgressLines {
    pub fn new() -> Self {
        Self { said_at: Cell::new(Instant::now()) }
    }

    pub fn note(&self, step: Step, percent: u64) {
        if let Some(line) = self.line(Instant::now(), step, percent) {
            let _ = writeln!(io::stderr(), "{line}");
        }
    }

    fn line(&self, now: Instant, step: Step, percent: u64) -> Option<String> {
        (now >= self.said_at.get() + PERIOD).then(|| {
            self.said_at.set(now);
            match step {
                Step::Reading => format!("reading the log: {percent}%"),
                Step::Copying => format!("copying messages: {percent}%"),
                Step::Indexing => "indexing the copy".to_owned(),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_comes_once_a_period() {
        let lines = ProgressLines::new();
        let start = lines.said_at.get();
        let said =
            [1, 2, 3, 4].map(|at| lines.line(start + at * PERIOD / 2, Step::Reading, at.into()));
        assert_eq!(
            said.into_iter().flatten().collect::<Vec<_>>(),
            ["reading the log: 2%", "reading the log: 4%"]
        );
    }
}
