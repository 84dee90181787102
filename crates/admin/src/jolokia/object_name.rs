//! JMX's names and patterns: `domain:key=value,key="quoted value",*`.
//!
//! A value is kept as it is written, since JMX tells `a` from `"a"`.

use ferrymq_broker::Quoted;

use super::fault::Fault;

const MAX_BYTES: usize = 8 << 10;
const MAX_KEYS: usize = 32;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct ObjectName {
    pub domain: String,
    keys: Vec<(String, String)>,
    /// It matches names that have further keys.
    is_open: bool,
}

impl ObjectName {
    pub fn new(domain: &str) -> Self {
        Self { domain: domain.to_owned(), keys: Vec::new(), is_open: false }
    }

    pub fn with(mut self, key: &str, value: impl Into<String>) -> Self {
        self.keys.push((key.to_owned(), value.into()));
        self
    }

    pub fn parse(text: &str) -> Result<Self, Fault> {
        Self::read(text).map_err(|cause| {
            let fix = "write domain:key=value,key=value";
            Fault::malformed(format!("{} is no MBean name: {cause}; {fix}", Quoted(text)))
        })
    }

    fn read(text: &str) -> Result<Self, &'static str> {
        if text.len() > MAX_BYTES {
            return Err("it has more than 8 KiB");
        }
        let (domain, mut rest) = text.split_once(':').ok_or("it has no colon")?;
        let mut name = Self::new(domain);
        loop {
            if let Some(after) = rest.strip_prefix('*') {
                (name.is_open, rest) = (true, after);
            } else {
                let (key, after) = rest.split_once('=').ok_or("a key has no value")?;
                if key.is_empty() || key.contains([':', ',', '*', '?', '\n']) {
                    return Err("a key is empty, or has one of : , * ?");
                } else if name.value(key).is_some() {
                    return Err("a key is given twice");
                } else if name.keys.len() == MAX_KEYS {
                    return Err("it has more than 32 keys");
                }
                let (value, after) = after.split_at(value_length(after)?);
                (name, rest) = (name.with(key, value), after);
            }
            if rest.is_empty() {
                return Ok(name);
            }
            rest = rest.strip_prefix(',').ok_or("a comma is missing")?;
        }
    }

    fn value(&self, key: &str) -> Option<&str> {
        self.keys.iter().find(|(own, _)| own == key).map(|(_, value)| value.as_str())
    }

    /// The value of `key`, if it has no wildcard.
    pub fn literal(&self, key: &str) -> Option<&str> {
        self.value(key).filter(|value| !has_wildcard(value))
    }

    pub fn is_pattern(&self) -> bool {
        let mut values = self.keys.iter().map(|(_, value)| value);
        self.is_open || has_wildcard(&self.domain) || values.any(|it| has_wildcard(it))
    }

    pub fn matches(&self, name: &Self) -> bool {
        self.may_match(name, &[])
    }

    /// Whether it could match a name that starts as `start` and has just the `further` keys too.
    pub fn may_match(&self, start: &Self, further: &[&str]) -> bool {
        let is_met = |(key, wanted): &(String, String)| match start.value(key) {
            Some(value) => glob(wanted, value),
            None => further.contains(&key.as_str()),
        };
        (self.is_open || self.keys.len() == start.keys.len() + further.len())
            && glob(&self.domain, &start.domain)
            && self.keys.iter().all(is_met)
    }

    /// In the canonical form they are sorted.
    pub fn key_list(&self, is_canonical: bool) -> String {
        let mut keys = Vec::from_iter(&self.keys);
        if is_canonical {
            keys.sort();
        }
        let pairs = keys.into_iter().map(|(key, value)| format!("{key}={value}"));
        Vec::from_iter(pairs.chain(self.is_open.then(|| "*".to_owned()))).join(",")
    }

    /// Of one that exists. Each value is cut short alone, so that the last is never lost.
    pub fn for_audit(&self) -> String {
        let pairs = self.keys.iter().map(|(key, value)| format!("{key}={}", Quoted(value)));
        Vec::from_iter(pairs).join(",")
    }

    pub fn printed(&self, is_canonical: bool) -> String {
        format!("{}:{}", self.domain, self.key_list(is_canonical))
    }
}

fn value_length(text: &str) -> Result<usize, &'static str> {
    let Some(inside) = text.strip_prefix('"') else {
        let length = text.find(',').unwrap_or(text.len());
        let is_plain = !text[..length].contains(['=', ':', '"', '\n']);
        return is_plain.then_some(length).ok_or("a value without quotes has one of = : \"");
    };
    let mut bytes = inside.bytes().enumerate();
    while let Some((index, byte)) = bytes.next() {
        match byte {
            b'"' => return Ok(index + 2),
            b'\\' if !bytes.next().is_some_and(|(_, it)| b"\\\"*?n".contains(&it)) => {
                return Err("a backslash is not followed by one of \\ \" * ? n");
            }
            _ => {}
        }
    }
    Err("a quote is not closed")
}

/// Each character of a value, and whether a backslash within quotes comes before it.
fn characters(value: &str) -> impl Iterator<Item = (char, bool)> + Clone {
    let (mut rest, is_quoted) = (value.chars(), value.starts_with('"'));
    std::iter::from_fn(move || match rest.next()? {
        '\\' if is_quoted => Some((rest.next()?, true)),
        other => Some((other, false)),
    })
}

fn has_wildcard(value: &str) -> bool {
    characters(value).any(|it| matches!(it, ('*' | '?', false)))
}

/// It goes back only to the last star, so its time is at most the product of the lengths.
fn glob(pattern: &str, value: &str) -> bool {
    let (mut wanted, mut rest, mut last_star) = (characters(pattern), characters(value), None);
    loop {
        let next = wanted.next();
        if next == Some(('*', false)) {
            last_star = Some((wanted.clone(), rest.clone()));
            continue;
        }
        match (next, rest.next(), &mut last_star) {
            (None, None, _) => return true,
            (Some(one), Some(other), _) if one == other || one == ('?', false) => {}
            (_, Some(_), Some((after_star, from))) => {
                from.next();
                (wanted, rest) = (after_star.clone(), from.clone());
            }
            _ => return false,
        }
    }
}

pub(super) fn quote(text: &str) -> String {
    let mut value = String::from('"');
    for character in text.chars() {
        match character {
            '\n' => value.push_str("\\n"),
            '\\' | '"' | '*' | '?' => value.extend(['\\', character]),
            _ => value.push(character),
        }
    }
    value + "\""
}

/// `None` if it has no quotes.
pub(super) fn unquote(value: &str) -> Option<String> {
    let plain = characters(value).map(|it| if it == ('n', true) { '\n' } else { it.0 });
    Some(String::from_iter(plain).strip_prefix('"')?.strip_suffix('"')?.to_owned())
}
