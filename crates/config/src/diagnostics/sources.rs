//! The texts of one configuration. Each has a range of places of its own, so that one number
//! tells the file, the line and the column.

use std::path::{Path, PathBuf};

use crate::text;

const MAX_FILES: usize = 256;
const MAX_TOTAL_BYTES: usize = 16 << 20;

/// The place of the byte `i` of its text is `start + i`.
pub(crate) struct Source {
    pub start: usize,
    pub text: String,
}

impl Source {
    /// The text behind as many spaces as make a parser's offsets its places.
    pub fn padded(&self) -> String {
        " ".repeat(self.start) + &self.text
    }
}

pub(super) struct Text {
    pub name: PathBuf,
    /// `None` for one whose lines nobody could look up.
    pub content: Option<String>,
}

/// A run of places that stands for a run of one text.
struct Piece {
    start: usize,
    text: usize,
    offset: usize,
}

#[derive(Default)]
pub(super) struct Sources {
    pub texts: Vec<Text>,
    /// Those that could not be read too, since they may come to be.
    pub files: Vec<PathBuf>,
    pieces: Vec<Piece>,
    end: usize,
    bytes_read: usize,
}

impl Sources {
    pub fn open(&mut self, path: &Path) -> Result<Source, String> {
        if self.texts.len() >= MAX_FILES {
            return Err(format!("the configuration has over {MAX_FILES} files; join some"));
        }
        self.watch(path);
        let text = text::read(path)?;
        self.bytes_read += text.len();
        if self.bytes_read > MAX_TOTAL_BYTES {
            let most = MAX_TOTAL_BYTES >> 20;
            return Err(format!("the configuration's files have over {most} MiB; shorten them"));
        }
        Ok(self.add(Text { name: path.to_owned(), content: Some(text.clone()) }, text))
    }

    pub fn watch(&mut self, path: &Path) {
        if !self.files.iter().any(|it| it == path) {
            self.files.push(path.to_owned());
        }
    }

    pub fn add(&mut self, origin: Text, text: String) -> Source {
        self.pieces.push(Piece { start: self.end, text: self.texts.len(), offset: 0 });
        self.texts.push(origin);
        self.allot(text)
    }

    /// Each part comes with its place, which it keeps.
    pub fn join(&mut self, parts: &[(usize, String)]) -> Source {
        let mut joined = String::new();
        for (at, part) in parts {
            if let Some((text, offset)) = self.locate(*at) {
                self.pieces.push(Piece { start: self.end + joined.len(), text, offset });
            }
            joined.push_str(part);
        }
        self.allot(joined)
    }

    /// Which of the texts, and where in it.
    pub fn locate(&self, at: usize) -> Option<(usize, usize)> {
        let piece = self.pieces[..self.pieces.partition_point(|it| it.start <= at)].last()?;
        (at < self.end).then(|| (piece.text, piece.offset + at - piece.start))
    }

    fn allot(&mut self, text: String) -> Source {
        let start = self.end;
        // The end of a text is a place too.
        self.end += text.len() + 1;
        Source { start, text }
    }
}
