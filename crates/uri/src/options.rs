//! A URI's options. Each layer takes those that it knows, and what is left over is refused.

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::safe_text::shorten;
use crate::{UriError, Value, nearest};

/// Which end of a connection a URI sets up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Listening,
    Dialling,
}

/// What there is to say about one option.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    /// Which of [`Options::names`] it is about.
    pub index: usize,
    /// Otherwise it is a notice.
    pub is_refusal: bool,
    pub message: String,
}

/// It has no `Debug`, since a value may be a password.
#[derive(Clone, Default)]
pub struct Options {
    entries: Vec<Entry>,
    /// Every name that a layer has asked for.
    known: Vec<&'static str>,
    findings: Vec<Finding>,
}

#[derive(Clone)]
struct Entry {
    /// As it was written.
    name: String,
    /// As the layers know it.
    key: String,
    text: String,
    is_taken: bool,
}

impl Options {
    pub fn parse(query: &str) -> Self {
        let mut options = Self::default();
        // `&amp;` is left over when a URI is copied out of XML.
        let query = query.replace("&amp;", "&");
        for option in query.split(['&', ';']).map(str::trim).filter(|it| !it.is_empty()) {
            let (name, text) = option.split_once('=').unwrap_or((option, ""));
            let name: String = name.split_whitespace().collect();
            let problem = if !option.contains('=') {
                // It is not shown: it may be the rest of a password with a `&` in it.
                Some("a URI option has no value; write OPTION=VALUE".to_owned())
            } else {
                let is_repeated = options.entries.iter().any(|earlier| earlier.name == name);
                is_repeated.then(|| format!("{} is given twice; keep one", thing(&name)))
            };
            // Java's URL decoder takes `+` for a space.
            let text = text.trim().replace('+', " ");
            let text = percent_decode_str(&text).decode_utf8_lossy().into_owned();
            options.entries.push(Entry { key: name.clone(), name, text, is_taken: false });
            if let Some(problem) = problem {
                options.settle(options.entries.len() - 1, true, problem);
            }
        }
        options
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| entry.name.as_str())
    }

    /// From now on, a name that starts with `prefix` is read as if it started with `meant`.
    pub fn alias(&mut self, prefix: &str, meant: &str) {
        for entry in &mut self.entries {
            if let Some(rest) = entry.key.strip_prefix(prefix) {
                entry.key = format!("{meant}{rest}");
            }
        }
    }

    /// `names` are spellings of one option, separated by white space. The last one given counts.
    /// An error of `read` is the message that refuses it.
    pub fn take<T>(
        &mut self,
        names: &'static str,
        read: impl Fn(&Value<'_>) -> Result<T, String>,
    ) -> Option<T> {
        let mut taken = None;
        for index in self.find(names) {
            let Entry { name, text, .. } = &self.entries[index];
            match read(&Value { name, text }) {
                Ok(value) => (taken, self.entries[index].is_taken) = (Some(value), true),
                Err(message) => self.settle(index, true, message),
            }
        }
        taken
    }

    /// Like [`take`](Self::take), and leaves `target` as it is if the option is not there.
    pub fn set<T>(
        &mut self,
        names: &'static str,
        target: &mut T,
        read: impl Fn(&Value<'_>) -> Result<T, String>,
    ) {
        if let Some(value) = self.take(names, read) {
            *target = value;
        }
    }

    pub fn set_switch(&mut self, names: &'static str, target: &mut bool) {
        self.set(names, target, |value| value.boolean());
    }

    /// For options that tune the JVM, or a mechanism that FerryMQ lacks.
    pub fn not_needed(&mut self, names: &'static str, why: &str) {
        self.settle_all(names, false, &format!("is not needed: {why}"));
    }

    /// For options that ActiveMQ has and FerryMQ does not yet.
    pub fn not_yet(&mut self, names: &'static str, fix: &str) {
        self.settle_all(names, true, &format!("is not supported yet; {fix}"));
    }

    /// Says more about an option that was taken. `remark` follows its name.
    pub fn notice(&mut self, key: &str, remark: &str) {
        if let Some(index) = self.entries.iter().rposition(|entry| entry.key == key) {
            self.settle(index, false, format!("`{}` {remark}", self.entries[index].name));
        }
    }

    /// Takes every option that starts with `prefix`, for another reader, which gets them without it.
    pub fn split_off(&mut self, prefix: &str) -> Self {
        let mut entries = Vec::new();
        for entry in self.entries.iter_mut().filter(|entry| !entry.is_taken) {
            if let Some(key) = entry.key.strip_prefix(prefix) {
                entries.push(Entry { key: key.to_owned(), ..entry.clone() });
                entry.is_taken = true;
            }
        }
        Self { entries, ..Self::default() }
    }

    /// Takes all that are left, for a reader with tables of its own. Gives each name and value.
    pub fn take_rest(&mut self) -> Vec<(String, String)> {
        let left = self.entries.iter_mut().filter(|entry| !entry.is_taken);
        let take = |entry: &mut Entry| {
            entry.is_taken = true;
            (entry.key.clone(), entry.text.clone())
        };
        left.map(take).collect()
    }

    /// Spells those that are left as a query again.
    pub fn into_query(mut self) -> String {
        let spell = |(key, text): (String, String)| {
            format!("{key}={}", utf8_percent_encode(&text, NON_ALPHANUMERIC))
        };
        self.take_rest().into_iter().map(spell).collect::<Vec<String>>().join("&")
    }

    /// Lets several readers each see all that are left, as the protocols of one port do. An option
    /// is known if any of them takes it.
    pub fn share<T>(&mut self, readers: &[T], mut read: impl FnMut(&mut Self, &T)) {
        let untouched = Self { findings: Vec::new(), ..self.clone() };
        for reader in readers {
            let mut copy = untouched.clone();
            read(&mut copy, reader);
            for (entry, seen) in self.entries.iter_mut().zip(copy.entries) {
                entry.is_taken |= seen.is_taken;
            }
            self.known.extend(copy.known);
            copy.findings.retain(|finding| !self.findings.contains(finding));
            self.findings.extend(copy.findings);
        }
    }

    /// Adds those of `defaults` that are not taken yet, nor given here.
    pub fn add_defaults(&mut self, defaults: &Self) {
        let is_new = |it: &&Entry| !it.is_taken && self.entries.iter().all(|own| own.key != it.key);
        let added: Vec<Entry> = defaults.entries.iter().filter(is_new).cloned().collect();
        self.entries.extend(added);
    }

    /// Refuses what nobody took. The findings are in the order of the options.
    pub fn finish(mut self) -> Vec<Finding> {
        for index in 0..self.entries.len() {
            let Entry { name, key, is_taken: false, .. } = &self.entries[index] else { continue };
            let fix = match nearest(self.known.iter().copied(), key) {
                Some(nearest) => {
                    let prefix = name.strip_suffix(key.as_str()).unwrap_or("");
                    format!("did you mean `{prefix}{nearest}`?")
                }
                None => "remove it, or look it up in docs/transports.md".to_owned(),
            };
            self.settle(index, true, format!("{} is not known; {fix}", thing(name)));
        }
        self.findings.sort_by_key(|finding| finding.index);
        self.findings
    }

    /// Gives the notices, or the first refusal.
    pub fn check(self) -> Result<Vec<String>, UriError> {
        let verdict = |Finding { is_refusal, message, .. }| {
            if is_refusal { Err(UriError::new(message)) } else { Ok(message) }
        };
        self.finish().into_iter().map(verdict).collect()
    }

    fn find(&mut self, names: &'static str) -> Vec<usize> {
        self.known.extend(names.split_whitespace());
        let is_meant = |it: &Entry| !it.is_taken && names.split_whitespace().any(|n| n == it.key);
        (0..self.entries.len()).filter(|index| is_meant(&self.entries[*index])).collect()
    }

    fn settle_all(&mut self, names: &'static str, is_refusal: bool, verdict: &str) {
        for index in self.find(names) {
            let message = format!("{} {verdict}", thing(&self.entries[index].name));
            self.settle(index, is_refusal, message);
        }
    }

    fn settle(&mut self, index: usize, is_refusal: bool, message: String) {
        self.entries[index].is_taken = true;
        self.findings.push(Finding { index, is_refusal, message });
    }
}

fn thing(name: &str) -> String {
    // A name with an `@` in it is the rest of a password.
    format!(
        "the URI option `{}`",
        if name.contains('@') { "***".to_owned() } else { shorten(name) }
    )
}
