//! Gives each key of a table the fate that its rules list.

use toml::Spanned;
use toml::de::DeValue;

use crate::diagnostics::{Report, shorten};
use crate::rules::{self, Rules};
use crate::setting::{Apply, Setting};

pub(super) type Value<'a> = Spanned<DeValue<'a>>;

/// Is given the table's dotted name.
pub(super) type ReadTable<Target> = fn(&mut Reader, &str, &Value, &mut Target);

pub(super) enum Entry<Target> {
    Key(Apply<Target>),
    List(Apply<Target>),
    Table(ReadTable<Target>),
    Tables(ReadTable<Target>),
}

// Deriving these would ask the same of `Target`.
impl<Target> Copy for Entry<Target> {}

impl<Target> Clone for Entry<Target> {
    fn clone(&self) -> Self {
        *self
    }
}

pub(super) type Keys<Target> = Rules<Entry<Target>>;

pub(super) struct Reader<'a> {
    pub text: &'a str,
    pub report: &'a mut Report,
}

impl Reader<'_> {
    /// Returns whether it is a table whose keys are all known. The whole file has no `name`.
    pub fn table<T>(&mut self, name: &str, value: &Value, keys: &Keys<T>, to: &mut T) -> bool {
        let Some(table) = value.get_ref().as_table() else {
            let keys = rules::names(keys).collect::<Vec<_>>().join(", ");
            let problem = format!("`{name}` is not a table; write [{name}], and under it: {keys}");
            self.report.refuse(value.span().start, problem);
            return false;
        };
        #[cfg(test)]
        self.report.consult(None, crate::survey::Part::Children, keys);
        let mut pairs: Vec<_> = table.iter().collect();
        pairs.sort_by_cached_key(|(key, _)| rules::row_of(keys, key.get_ref()));
        let mut all_are_known = true;
        for (key, value) in pairs {
            let (key, at) = (key.get_ref().as_ref(), key.span().start);
            let path = if name.is_empty() { key.to_owned() } else { format!("{name}.{key}") };
            match self.decide(keys, key, &path, at) {
                Some(entry) => self.entry(&path, value, entry, to),
                None => all_are_known = false,
            }
        }
        all_are_known
    }

    fn decide<T>(&mut self, keys: &Keys<T>, key: &str, path: &str, at: usize) -> Option<Entry<T>> {
        let thing = format!("the key `{}`", shorten(path));
        if rules::row_of(keys, key).is_none()
            && let Some(home) = super::home_of(key)
        {
            self.report.refuse(at, format!("{thing} is out of place; move it {home}"));
            return None;
        }
        rules::decide(keys, key, &thing, at, self.report)
    }

    fn entry<T>(&mut self, name: &str, value: &Value, entry: Entry<T>, to: &mut T) {
        match entry {
            Entry::Key(apply) => self.value(name, value, apply, to),
            Entry::List(apply) => {
                items(value).iter().for_each(|item| self.value(name, item, apply, to));
            }
            Entry::Table(read) => read(self, name, value, to),
            Entry::Tables(read) => {
                for item in items(value) {
                    if item.get_ref().is_table() {
                        read(self, name, item, to);
                    } else {
                        let fix = format!("write [[{name}]], and its keys under it");
                        let problem = format!("`{name}` is not a table; {fix}");
                        self.report.refuse(item.span().start, problem);
                    }
                }
            }
        }
    }

    /// For a table that is shared with `broker.xml`. The key `except` is left to the caller.
    pub fn values<T>(
        &mut self,
        name: &str,
        table: &Value,
        rules: &Rules<Apply<T>>,
        except: &str,
        mut take: impl FnMut(&Setting, Apply<T>, &mut Report),
    ) {
        let Some(pairs) = table.get_ref().as_table() else {
            return self
                .report
                .refuse(table.span().start, format!("`{name}` is not a table; write [{name}]"));
        };
        #[cfg(test)]
        self.report.consult(None, crate::survey::Part::Children, rules);
        let pairs = pairs.iter().filter(|(key, _)| key.get_ref() != except || except.is_empty());
        let mut pairs =
            Vec::from_iter(pairs.map(|(key, it)| (key.get_ref().replace('_', "-"), key, it)));
        pairs.sort_by_cached_key(|(known_as, ..)| rules::row_of(rules, known_as));
        for (known_as, key, value) in pairs {
            let thing = format!("the key `{name}.{}`", shorten(key.get_ref()));
            if let Some(apply) =
                rules::decide(rules, &known_as, &thing, key.span().start, self.report)
            {
                self.scalar(&known_as, value, |setting, report| take(setting, apply, report));
            }
        }
    }

    pub fn value<T>(&mut self, name: &str, value: &Value, apply: Apply<T>, to: &mut T) {
        self.scalar(name, value, |setting, report| setting.apply(apply, to, report));
    }

    /// Passes every scalar on as text, so that a value is spelled alike in all dialects.
    pub fn scalar(&mut self, name: &str, value: &Value, take: impl FnOnce(&Setting, &mut Report)) {
        let (at, spelling) = (value.span().start, self.text.get(value.span()).unwrap_or_default());
        let text = match value.get_ref() {
            DeValue::Array(_) | DeValue::Table(_) => {
                let problem = format!("`{name}` takes a single value; write it as key = value");
                return self.report.refuse(at, problem);
            }
            DeValue::String(text) if text.contains("${") => {
                let problem = format!(
                    "`{name}` has a placeholder, which only activemq.xml expands; write the value"
                );
                return self.report.refuse(at, problem);
            }
            DeValue::String(text) => match self.report.secrets.unveil_declared(text) {
                Some(Ok(plain)) => plain.expose().to_owned(),
                Some(Err(cause)) => return self.report.refuse(at, format!("`{name}` {cause}")),
                None => text.to_string(),
            },
            DeValue::Integer(number) => i128::from_str_radix(number.as_str(), number.radix())
                .map_or_else(|_| spelling.to_owned(), |number| number.to_string()),
            _ => spelling.to_owned(),
        };
        take(&Setting { name, text: &text, at, spelling }, self.report);
    }

    /// Refuses a table that has none of `keys`.
    pub fn require(&mut self, name: &str, table: &Value, keys: &[&str], example: &str) {
        if !has_any(table, keys) {
            let (key, keys) = (keys[0], keys.join("` or `"));
            let problem = format!("this [[{name}]] has no `{keys}`; add {key} = {example}");
            self.report.refuse(table.span().start, problem);
        }
    }

    /// Refuses a table that has more than one of `keys`.
    pub fn at_most_one(&mut self, table: &Value, keys: &[&str]) {
        let mut given = keys.iter().filter_map(|key| Some((key, table.get_ref().get(*key)?)));
        if let (Some((first, _)), Some((second, value))) = (given.next(), given.next()) {
            let problem = format!("`{second}` cannot be set together with `{first}`; keep one");
            self.report.refuse(value.span().start, problem);
        }
    }
}

pub(super) fn has_any(table: &Value, keys: &[&str]) -> bool {
    keys.iter().any(|key| table.get_ref().get(*key).is_some())
}

/// A single value stands for a list of one.
fn items<'a, 'text>(value: &'a Value<'text>) -> &'a [Value<'text>] {
    value.get_ref().as_array().map_or(std::slice::from_ref(value), |list| &list[..])
}
