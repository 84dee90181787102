//! A file such as `ferrymq.log`, and the older `ferrymq.log.1`, `ferrymq.log.2` and so on.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ferrymq_config::LogSettings;

use super::outlet::Sink;

pub struct Files {
    path: PathBuf,
    file_bytes: u64,
    file_count: u32,
    /// With its inode.
    current: Option<(File, u64)>,
}

impl Files {
    /// A full disk is no error: the broker must start, for consumers to make room.
    pub fn open(path: &Path, settings: &LogSettings) -> io::Result<Self> {
        let LogSettings { file_bytes, file_count, .. } = *settings;
        let path = std::path::absolute(path)?;
        let mut files = Self { path, file_bytes, file_count, current: None };
        match files.current() {
            Err(cause) if !is_full(&cause) => Err(cause),
            _ => Ok(files),
        }
    }

    /// Gives its length too. A file that someone has moved or deleted is begun anew.
    fn current(&mut self) -> io::Result<(&File, u64)> {
        let named = fs::metadata(&self.path).ok().map(|it| it.ino());
        let current = match self.current.take() {
            Some(current) if Some(current.1) == named => current,
            _ => {
                let open = || File::options().append(true).create(true).open(&self.path);
                let file = open().or_else(|cause| match (cause.kind(), self.path.parent()) {
                    (ErrorKind::NotFound, Some(parent)) => {
                        fs::create_dir_all(parent).and_then(|()| open())
                    }
                    _ => Err(cause),
                })?;
                let inode = file.metadata()?.ino();
                (file, inode)
            }
        };
        let (file, _) = self.current.insert(current);
        Ok((file, file.metadata()?.len()))
    }

    fn rotate(&mut self) -> io::Result<()> {
        self.current = None;
        let numbered = |number: u32| match number {
            0 => self.path.clone(),
            _ => self.path.with_added_extension(number.to_string()),
        };
        let last = self.file_count - 1;
        // An earlier run may have kept more.
        (last + 1..).map(numbered).map_while(|it| fs::remove_file(it).ok()).for_each(drop);
        unless_missing(fs::remove_file(numbered(last)))?;
        (0..last)
            .rev()
            .try_for_each(|it| unless_missing(fs::rename(numbered(it), numbered(it + 1))))
    }
}

impl Sink for Files {
    fn name(&self) -> String {
        self.path.display().to_string()
    }

    fn take(&mut self, mut lines: &[u8]) -> io::Result<()> {
        let file_bytes = self.file_bytes;
        while !lines.is_empty() {
            let (mut file, length) = self.current()?;
            let room = file_bytes.saturating_sub(length).min(lines.len() as u64) as usize;
            let end = lines[..room].iter().rposition(|it| *it == b'\n').map(|at| at + 1);
            let Some(end) = end.or((length == 0).then_some(lines.len())) else {
                self.rotate()?;
                continue;
            };
            // Half a line would spoil the next.
            file.write_all(&lines[..end]).inspect_err(|_| drop(file.set_len(length)))?;
            lines = &lines[end..];
        }
        Ok(())
    }
}

fn is_full(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
}

fn unless_missing(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|cause| if cause.kind() == ErrorKind::NotFound { Ok(()) } else { Err(cause) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_whole_lines_are_kept_and_a_deleted_log_comes_back() {
        let root = tempfile::tempdir().unwrap();
        let directory = root.path().join("log");
        let open = |file_count| {
            let settings = LogSettings { file_bytes: 7, file_count, ..LogSettings::default() };
            Files::open(&directory.join("ferrymq.log"), &settings).unwrap()
        };
        let contents = || {
            let mut paths =
                Vec::from_iter(directory.read_dir().unwrap().flatten().map(|it| it.path()));
            paths.sort();
            Vec::from_iter(paths.iter().map(|it| fs::read_to_string(it).unwrap()))
        };
        open(3).take(b"aa\nbb\ncc\ndd\nee\nff\ngg\n").unwrap();
        assert_eq!(contents(), ["gg\n", "ee\nff\n", "cc\ndd\n"]);

        let mut files = open(1);
        files.take(b"hh\nii\n").unwrap();
        assert_eq!(contents(), ["ii\n"]);

        fs::remove_dir_all(&directory).unwrap();
        files.take(b"jj\n").unwrap();
        assert_eq!(contents(), ["jj\n"]);
    }
}
