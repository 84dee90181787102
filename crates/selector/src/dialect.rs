//! Whose grammar a text is read in, and the prefixes that adjust it.

#[derive(Debug, Clone, Copy, Default)]
pub struct Dialect {
    /// Artemis's names for the headers, and names in double quotes.
    pub is_artemis: bool,
    pub converts_strings: bool,
    pub has_hyphenated_names: bool,
}

const CONVERT: &str = "convert_string_expressions:";
const HYPHENATED: &str = "hyphenated_props:";

impl Dialect {
    /// With the length of the prefixes. Classic has one; Artemis has any number of four.
    pub fn of(text: &str, is_artemis: bool) -> (Self, usize) {
        let mut dialect = Self { is_artemis, ..Self::default() };
        if !is_artemis {
            dialect.converts_strings = text.starts_with(CONVERT);
            return (dialect, if dialect.converts_strings { CONVERT.len() } else { 0 });
        }
        let mut rest = text;
        loop {
            let (is_on, name) = rest.strip_prefix("no_").map_or((true, rest), |it| (false, it));
            if let Some(after) = name.strip_prefix(CONVERT) {
                (dialect.converts_strings, rest) = (is_on, after);
            } else if let Some(after) = name.strip_prefix(HYPHENATED) {
                (dialect.has_hyphenated_names, rest) = (is_on, after);
            } else {
                return (dialect, text.len() - rest.len());
            }
        }
    }
}
