//! From a byte offset to a line, a column and an excerpt.

use ferrymq_uri::safe_text::{escape, may_hold_secret};

/// How many characters of a long line are shown on each side of the place.
const EXCERPT_REACH: usize = 100;

pub(super) const HIDDEN: &str = "    (the line is hidden: it may hold a password)";

pub(super) struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        // The end of the file then belongs to the last line that has something to show.
        let text = text.trim_end();
        let later_starts = text.match_indices('\n').map(|(at, _)| at + 1);
        Self { text, starts: std::iter::once(0).chain(later_starts).collect() }
    }

    pub fn number(&self, at: usize) -> usize {
        self.starts.partition_point(|&start| start <= at)
    }

    pub fn column(&self, at: usize) -> usize {
        self.split_line(at).0.chars().count() + 1
    }

    /// The line with a caret under the place, or only its first word if it may hold a password.
    pub fn excerpt(&self, at: usize) -> String {
        let (before, after) = self.split_line(at);
        let before = before.trim_start();
        let line = format!("{before}{after}");
        if self.continues_a_secret(at) {
            return HIDDEN.to_owned();
        }
        if may_hold_secret(&line) {
            let in_name = |c: &char| c.is_ascii_alphanumeric() || "<[_".contains(*c);
            let name: String = line.chars().take_while(in_name).take(EXCERPT_REACH).collect();
            return format!("    {name} (the rest is hidden: it may hold a password)");
        }
        let before = match before.char_indices().nth_back(EXCERPT_REACH) {
            Some((cut, _)) => format!("…{}", &before[cut..]),
            None => before.to_owned(),
        };
        let after = match after.char_indices().nth(EXCERPT_REACH) {
            Some((cut, _)) => format!("{}…", &after[..cut]),
            None => after.to_owned(),
        };
        let [before, after] = [before, after].map(|part| escape(&part.replace('\t', " ")));
        format!("    {before}{after}\n    {}^", " ".repeat(before.chars().count()))
    }

    /// Whether the line above names a secret and leaves its value open, as in
    /// `<property name="password">` or `password = """`.
    fn continues_a_secret(&self, at: usize) -> bool {
        let above = self.text[..self.starts[self.number(at) - 1]].trim_end();
        let above = above.rsplit('\n').next().unwrap_or_default();
        let closed = above.ends_with("/>") || above.ends_with("-->") || above.contains("</");
        !closed && may_hold_secret(above)
    }

    fn split_line(&self, at: usize) -> (&'a str, &'a str) {
        let at = self.text.floor_char_boundary(at);
        let start = self.starts[self.number(at) - 1];
        (&self.text[start..at], self.text[at..].split('\n').next().unwrap_or_default())
    }
}
