//! Java's `.properties` files.

use std::iter::Peekable;
use std::str::CharIndices;

use crate::diagnostics::Report;
use crate::setting::Setting;

#[derive(Clone)]
pub(crate) struct Property {
    pub name: String,
    pub value: String,
    /// The place of the name.
    pub at: usize,
    pub value_at: usize,
}

impl Property {
    pub fn setting(&self) -> Setting<'_> {
        Setting { name: &self.name, text: &self.value, at: self.value_at, spelling: "" }
    }
}

/// Every entry, in the order of `text`, whose first byte has the place `start`. A name may come
/// twice, and Java then takes the last.
pub(crate) fn parse(text: &str, start: usize, report: &mut Report) -> Vec<Property> {
    let mut scanner = Scanner { chars: text.char_indices().peekable(), start, text, report };
    let mut properties = Vec::new();
    loop {
        scanner.skip_blanks();
        match scanner.peek() {
            None => return properties,
            Some('\n' | '#' | '!') => _ = scanner.chars.find(|(_, c)| *c == '\n'),
            Some(_) => properties.push(scanner.entry()),
        }
    }
}

struct Scanner<'a> {
    text: &'a str,
    start: usize,
    chars: Peekable<CharIndices<'a>>,
    report: &'a mut Report,
}

fn is_blank(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\u{c}')
}

impl<'a> Scanner<'a> {
    fn entry(&mut self) -> Property {
        let at = self.place();
        let name = self.take_until(|c| is_blank(c) || c == '=' || c == ':');
        self.skip_blanks();
        self.chars.next_if(|(_, c)| matches!(c, '=' | ':'));
        self.skip_blanks();
        let value_at = self.place();
        Property { name, value: self.take_until(|_| false), at, value_at }
    }

    fn rest(&mut self) -> &'a str {
        self.chars.peek().map_or("", |(offset, _)| &self.text[*offset..])
    }

    fn place(&mut self) -> usize {
        self.start + self.text.len() - self.rest().len()
    }

    /// A backslash at the end of a line joins the next one to it, without its indentation.
    fn peek(&mut self) -> Option<char> {
        while self.rest().starts_with("\\\n") {
            self.chars.nth(1);
            while self.chars.next_if(|(_, c)| is_blank(*c)).is_some() {}
        }
        self.chars.peek().map(|(_, c)| *c)
    }

    fn skip_blanks(&mut self) {
        while self.peek().is_some_and(is_blank) {
            self.chars.next();
        }
    }

    /// Collects UTF-16 units, since two `\uXXXX` may make one character.
    fn take_until(&mut self, ends: impl Fn(char) -> bool) -> String {
        let mut units = Vec::new();
        while let Some(c) = self.peek().filter(|c| *c != '\n' && !ends(*c)) {
            let at = self.place();
            self.chars.next();
            let c = match c {
                '\\' => match self.chars.next().map(|(_, escaped)| escaped) {
                    Some('u') => {
                        units.extend(self.unit(at));
                        continue;
                    }
                    Some('t') => '\t',
                    Some('n') => '\n',
                    Some('r') => '\r',
                    Some('f') => '\u{c}',
                    Some(other) => other,
                    None => break,
                },
                plain => plain,
            };
            units.extend_from_slice(c.encode_utf16(&mut [0; 2]));
        }
        String::from_utf16_lossy(&units)
    }

    fn unit(&mut self, at: usize) -> Option<u16> {
        let digits = self.rest().get(..4).filter(|it| it.bytes().all(|b| b.is_ascii_hexdigit()));
        let Some(digits) = digits else {
            let problem = "`\\u` lacks its four hexadecimal digits; write a backslash as `\\\\`";
            self.report.refuse(at, problem);
            return None;
        };
        self.chars.nth(3);
        u16::from_str_radix(digits, 16).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_are_read_as_java_does() {
        for (text, expected) in [
            ("a=1\n  b : 2 \nc 3\nd", &[("a", "1"), ("b", "2 "), ("c", "3"), ("d", "")][..]),
            ("# a=1 \\\nb=2\n! c=3\n\n", &[("b", "2")]),
            ("a = 1,\\\n    2\\\\\nb==#", &[("a", "1,2\\"), ("b", "=#")]),
            ("a\\ b\\:c=\\t\\u00e9\\uD83D\\uDE00\\x\\", &[("a b:c", "\té😀x")]),
            ("a=1\\\n\na=2", &[("a", "1"), ("a", "2")]),
        ] {
            let entries = parse(text, 0, &mut Report::default());
            let entries: Vec<_> = entries.iter().map(|it| (&*it.name, &*it.value)).collect();
            assert_eq!(entries, expected, "{text}");
        }
    }

    #[test]
    fn each_entry_has_its_place() {
        let entries = parse("#\n a = 1", 100, &mut Report::default());
        assert_eq!((entries[0].at, entries[0].setting().at), (103, 107));
    }
}
