//! Writes TOML, a key at a time.

use std::fmt::Write;
use std::path::Path;

use ferrymq_uri::display_size;
use ferrymq_uri::safe_text::may_hold_secret;

use super::secrets::Veiling;
use crate::store_directory::normalize;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// To be read again. It leaves out the defaults.
    Convert,
    /// For people. It has the defaults too, and no secrets.
    Show,
}

pub(crate) struct Document {
    pub purpose: Purpose,
    pub veiling: Veiling,
    text: String,
    /// That of a table which has had no key yet.
    header: Option<String>,
}

/// As TOML spells it.
#[derive(PartialEq)]
pub(crate) struct Value(String);

impl Document {
    pub fn new(purpose: Purpose) -> Self {
        Self { purpose, veiling: Veiling::default(), text: String::new(), header: None }
    }

    /// It is left out unless a key follows.
    pub fn table(&mut self, name: &str) {
        self.header = Some(format!("[{name}]"));
    }

    /// For a table that means something even when it is empty.
    pub fn open_table(&mut self, name: &str) {
        self.table(name);
        self.write_header();
    }

    pub fn list_item(&mut self, name: &str) {
        self.open_table(&format!("[{name}]"));
    }

    pub fn key(&mut self, name: &str, value: impl Into<Value>) {
        self.write_header();
        let value = value.into();
        let veiled = may_hold_secret(name).then(|| self.veiling.veil(&value)).flatten();
        let _ = writeln!(self.text, "{name} = {}", veiled.as_ref().map_or(value, Value::from).0);
    }

    pub fn optional(&mut self, name: &str, value: Option<impl Into<Value>>) {
        value.into_iter().for_each(|value| self.key(name, value));
    }

    pub fn changed<T: Into<Value>>(&mut self, name: &str, value: T, default: T) {
        self.optional(name, Some(value.into()).filter(|it| *it != default.into()));
    }

    /// Its default is shown too.
    pub fn setting<T: Into<Value>>(&mut self, name: &str, value: T, default: T) {
        match self.purpose {
            Purpose::Show => self.key(name, value),
            Purpose::Convert => self.changed(name, value, default),
        }
    }

    /// Only [`Purpose::Show`] has remarks.
    pub fn remark(&mut self, remark: &str) {
        if self.purpose == Purpose::Show {
            self.write_header();
            let _ = writeln!(self.text, "# {remark}");
        }
    }

    pub fn finish(self) -> String {
        self.text
    }

    fn write_header(&mut self) {
        if let Some(header) = self.header.take() {
            let _ = writeln!(self.text, "\n{header}");
        }
    }
}

impl Value {
    pub fn size(bytes: u64) -> Self {
        if bytes > 0 && bytes.is_multiple_of(1024) {
            display_size(bytes).as_str().into()
        } else {
            bytes.into()
        }
    }

    pub fn factor(thousandths: u32) -> Self {
        Self(format!("{:?}", f64::from(thousandths) / 1000.0))
    }

    /// A text in quotes may stand for a key too.
    pub fn into_key(self) -> String {
        self.0
    }

    /// -1 stands for none.
    pub fn or_none(number: Option<impl Into<Self>>) -> Self {
        number.map_or(Self("-1".to_owned()), Into::into)
    }

    pub fn list(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self(format!("[{}]", Vec::from_iter(items.into_iter().map(|it| it.into().0)).join(", ")))
    }

    /// Text from XML, without quotes where it reads back the same.
    pub fn guess(text: &str) -> Self {
        let is_number = text.parse::<i64>().is_ok_and(|it| it.to_string() == text);
        let is_decimal =
            text.parse::<f64>().is_ok_and(|it| it.is_finite() && format!("{it:?}") == text);
        let is_bare = is_number || is_decimal || matches!(text, "true" | "false");
        if is_bare { Self(text.to_owned()) } else { text.into() }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        let mut quoted = String::from('"');
        for c in text.chars() {
            match c {
                '"' | '\\' => quoted.extend(['\\', c]),
                _ if c.is_control() => _ = write!(quoted, "\\u{:04X}", u32::from(c)),
                _ => quoted.push(c),
            }
        }
        Self(quoted + "\"")
    }
}

impl From<&String> for Value {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

/// In full, since the dialects start a relative path in different places.
impl From<&Path> for Value {
    fn from(path: &Path) -> Self {
        normalize(path).to_string_lossy().as_ref().into()
    }
}

macro_rules! spelled_as_in_rust {
    ($($type:ty),*) => {$(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Self(value.to_string())
            }
        }
    )*};
}

spelled_as_in_rust!(bool, u8, u32, u64, u128, usize, i32, i64);
