//! Each key of a `ferrymq.toml` with its type and meaning: for the JSON Schema, the `FERRYMQ_…`
//! variables and the reference page. A test holds it against the tables that read the keys.

mod addresses;
mod broker;
mod destinations;
mod ldap;
mod security;
mod stores;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Switch,
    Number,
    /// A number that may have a fraction.
    Factor,
    /// Bytes, or a text with a unit.
    Size,
    Text,
    Path,
    Choice(&'static [&'static str]),
    /// A list of texts, or one.
    Texts,
    /// A table of texts, under any names.
    Pairs,
}

/// Its name, type and meaning.
pub type Key = (&'static str, Kind, &'static str);

#[derive(Debug)]
pub struct Table {
    /// With dots. The top of the file has an empty one.
    pub path: &'static str,
    /// Whether it is written `[[path]]`.
    pub is_repeated: bool,
    pub about: &'static str,
    pub keys: &'static [Key],
}

const fn single(path: &'static str, about: &'static str, keys: &'static [Key]) -> Table {
    Table { path, is_repeated: false, about, keys }
}

const fn repeated(path: &'static str, about: &'static str, keys: &'static [Key]) -> Table {
    Table { path, is_repeated: true, about, keys }
}

/// The top of the file comes first.
pub fn tables() -> impl Iterator<Item = &'static Table> {
    [
        broker::TABLES,
        stores::TABLES,
        destinations::TABLES,
        addresses::TABLES,
        security::TABLES,
        ldap::TABLES,
    ]
    .into_iter()
    .flatten()
}

pub fn top() -> &'static Table {
    &broker::TABLES[0]
}

impl Table {
    /// The last part of its path.
    pub fn name(&self) -> &'static str {
        self.path.rsplit('.').next().unwrap_or_default()
    }

    pub fn children(&self) -> impl Iterator<Item = &'static Self> + use<> {
        let path = self.path;
        let parent = |it: &Self| it.path.rsplit_once('.').map_or("", |(parent, _)| parent);
        tables().filter(move |it| !it.path.is_empty() && parent(it) == path)
    }
}
