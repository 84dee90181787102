//! Rewrites a Java regular expression where the engine would read it differently.

const NEEDS_BACKTRACKING: [(&str, &str); 12] = [
    ("(?=", "look-around"),
    ("(?!", "look-around"),
    ("(?<=", "look-around"),
    ("(?<!", "look-around"),
    ("(?>", "an atomic group"),
    ("*+", "a possessive quantifier"),
    ("++", "a possessive quantifier"),
    ("?+", "a possessive quantifier"),
    ("}+", "a possessive quantifier"),
    (r"\k", "a back-reference"),
    (r"\Z", r"look-around (\Z)"),
    (r"\G", r"look-around (\G)"),
];

/// Java's classes of these names hold only ASCII.
const POSIX_CLASSES: [&str; 13] = [
    "Lower", "Upper", "ASCII", "Alpha", "Digit", "Alnum", "Punct", "Graph", "Print", "Blank",
    "Cntrl", "XDigit", "Space",
];

const MAX_FOLDED_CLASSES: usize = 4;

pub fn translate(pattern: &str) -> Result<String, String> {
    let (mut rest, mut translated, mut open_classes) = (pattern, String::new(), 0_usize);
    while let Some(c) = rest.chars().next() {
        let refused = NEEDS_BACKTRACKING.iter().find(|(start, _)| rest.starts_with(start));
        if let (Some((_, feature)), 0) = (refused, open_classes) {
            return Err(refusal(feature));
        }
        rest = &rest[c.len_utf8()..];
        match c {
            '\\' => rest = escape(rest, &mut translated)?,
            '[' => {
                open_classes += 1;
                // A bracket that comes first in a class is a member of it.
                let opening = ["^]", "]"].into_iter().find(|it| rest.starts_with(it)).unwrap_or("");
                translated.extend(["[", opening]);
                rest = &rest[opening.len()..];
            }
            ']' => {
                open_classes = open_classes.saturating_sub(1);
                translated.push(c);
            }
            // The engine gives `~~` and `[:name:]` meanings that Java does not.
            '~' | ':' if open_classes > 0 => translated.extend(['\\', c]),
            _ => translated.push(c),
        }
    }
    check_folding(pattern)?;
    Ok(translated)
}

/// To ignore case, the engine visits every character of a class, which takes milliseconds for one
/// that reaches far beyond ASCII.
fn check_folding(pattern: &str) -> Result<(), String> {
    let count = |marks: &[&str]| marks.iter().map(|it| pattern.matches(it).count()).sum::<usize>();
    let sets_flag =
        |group: &str| group.split([':', ')', '<']).next().is_some_and(|it| it.contains('i'));
    let ignores_case = pattern.split("(?").skip(1).any(sets_flag);
    let has_inner_negation =
        count(&["[^"]) > 0 && pattern.split(']').any(|it| it.matches('[').count() > 1);
    let is_wide = !pattern.is_ascii()
        || has_inner_negation
        || count(&[r"\p", r"\P", r"\x", r"\u", r"\U", r"\D", r"\S", r"\W"]) > 0;
    if ignores_case && is_wide && count(&["[", r"\p", r"\P", "&&", "--"]) > MAX_FOLDED_CLASSES {
        return Err(format!(
            "the regular expression ignores case in more than {MAX_FOLDED_CLASSES} classes, and \
             reaches beyond ASCII; spell out both cases in place of (?i)"
        ));
    }
    Ok(())
}

/// Translates what follows a backslash, and gives what follows that.
fn escape<'a>(text: &'a str, translated: &mut String) -> Result<&'a str, String> {
    let mut chars = text.chars();
    let c = chars.next().ok_or("the regular expression ends in a backslash; double it")?;
    let rest = chars.as_str();
    let class = |name: &str| {
        let negation = if c.is_ascii_uppercase() { "^" } else { "" };
        format!("[[:{negation}{}:]]", name.to_ascii_lowercase())
    };
    let braced = rest.strip_prefix('{').and_then(|inner| inner.split_once('}'));
    let (replacement, rest) = match (c, braced) {
        ('1'..='9', _) => return Err(refusal("a back-reference")),
        ('d' | 'D', _) => (class("digit"), rest),
        ('s' | 'S', _) => (class("space"), rest),
        ('w' | 'W', _) => (class("word"), rest),
        ('b' | 'B', _) => (format!(r"(?-u:\{c})"), rest),
        ('e', _) => (r"\x1b".to_owned(), rest),
        ('v', _) => (r"[\n-\r\x85\u2028\u2029]".to_owned(), rest),
        ('Q', _) => {
            let (quoted, rest) = rest.split_once(r"\E").unwrap_or((rest, ""));
            (regex_syntax::escape(quoted), rest)
        }
        ('p' | 'P', Some((name, rest))) if POSIX_CLASSES.contains(&name) => (class(name), rest),
        ('p' | 'P' | 'x', Some((name, rest))) => (format!(r"\{c}{{{name}}}"), rest),
        _ if c.is_ascii_alphanumeric() => (format!(r"\{c}"), rest),
        _ => (format!(r"\x{{{:x}}}", u32::from(c)), rest),
    };
    translated.push_str(&replacement);
    Ok(rest)
}

fn refusal(feature: &str) -> String {
    format!(
        "the regular expression has {feature}, which is not supported because matching must take \
         linear time; rewrite it, or combine several tests with AND and NOT"
    )
}
