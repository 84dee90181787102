//! What the files of a configuration hold at one moment.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::path::{Path, PathBuf};

/// No configuration file may be as large.
const MAX_BYTES: u64 = 64 << 20;

/// It goes by contents, through the names as they were given. So it sees a file that was replaced
/// or a link that was turned, whatever their times say.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Look(BTreeMap<PathBuf, Sight>);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Sight {
    Unreadable,
    Empty,
    /// A pipe or a device, which gives its text only once.
    Stream,
    Hash(u64),
}

impl Look {
    pub fn at<'a>(files: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        let see = |file: &PathBuf| (file.clone(), sight(file).unwrap_or(Sight::Unreadable));
        Self(files.into_iter().map(see).collect())
    }

    pub fn again(&self) -> Self {
        Self::at(self.0.keys())
    }

    /// Of `files` alone, as it has seen them, or else as they are now.
    pub fn turned_to<'a>(&self, files: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        let mut look = Self::at(files);
        look.0.iter_mut().for_each(|(file, it)| *it = *self.0.get(file).unwrap_or(it));
        look
    }

    pub fn emptied_since(&self, before: &Self) -> Option<&Path> {
        let had_text = |file: &PathBuf| matches!(before.0.get(file), Some(Sight::Hash(_)));
        let mut sights = self.0.iter();
        sights.find(|(file, it)| **it == Sight::Empty && had_text(file)).map(|(file, _)| &**file)
    }

    pub fn stream(&self) -> Option<&Path> {
        self.0.iter().find(|(_, it)| **it == Sight::Stream).map(|(file, _)| &**file)
    }
}

fn sight(path: &Path) -> std::io::Result<Sight> {
    let (kind, mut hasher) = (fs::metadata(path)?.file_type(), DefaultHasher::new());
    if kind.is_dir() {
        let mut names = Vec::from_iter(fs::read_dir(path)?.flatten().map(|it| it.file_name()));
        names.sort();
        names.hash(&mut hasher);
    } else if kind.is_file() {
        let mut bytes = Vec::new();
        if File::open(path)?.take(MAX_BYTES).read_to_end(&mut bytes)? == 0 {
            return Ok(Sight::Empty);
        }
        bytes.hash(&mut hasher);
    } else {
        return Ok(Sight::Stream);
    }
    Ok(Sight::Hash(hasher.finish()))
}
