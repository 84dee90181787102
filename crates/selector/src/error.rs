//! Why a selector is refused.

const MAX_EXCERPT_CHARS: usize = 32;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the selector is invalid at position {position}, {place}: {problem}")]
pub struct SelectorError {
    /// In characters, from 1.
    position: usize,
    place: String,
    problem: String,
}

/// A problem and its fix, at a byte offset.
pub struct Fault {
    offset: usize,
    problem: String,
}

impl Fault {
    pub fn new(offset: usize, problem: impl Into<String>) -> Self {
        Self { offset, problem: problem.into() }
    }

    pub fn within(self, text: &str) -> SelectorError {
        let (before, after) = text.split_at(text.floor_char_boundary(self.offset));
        SelectorError {
            position: before.chars().count() + 1,
            place: match after {
                "" => "its end".to_owned(),
                _ => format!("near {}", excerpt(after)),
            },
            problem: self.problem,
        }
    }
}

/// A user's text, quoted, short, and safe in a log line.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(MAX_EXCERPT_CHARS) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
