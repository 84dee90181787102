//! Makes directories and files that were not there, and takes them away again unless all succeed.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use ferrymq_uri::safe_text::escape;

#[derive(Default)]
pub struct Scaffold {
    made: Vec<PathBuf>,
}

impl Scaffold {
    /// Makes what is missing of it, and gives its absolute path.
    pub fn root(&mut self, directory: &Path) -> Result<PathBuf, String> {
        let mut path = PathBuf::new();
        for part in directory.components() {
            path.push(part);
            if !path.is_dir() {
                fs::create_dir(&path).map_err(failed(&path))?;
                self.made.push(path.clone());
            }
        }
        path.canonicalize().map_err(failed(&path))
    }

    /// One that is there and empty is taken as it is, since it may be a disk of its own.
    pub fn empty_directory(&mut self, path: &Path, mode: u32) -> Result<(), String> {
        let is_empty = |mut entries: fs::ReadDir| {
            entries.all(|entry| entry.is_ok_and(|it| it.file_name() == "lost+found"))
        };
        if !path.read_dir().is_ok_and(is_empty) {
            DirBuilder::new().mode(mode).create(path).map_err(failed(path))?;
            self.made.push(path.to_owned());
        }
        Ok(())
    }

    pub fn file(&mut self, path: &Path, text: &str, mode: u32) -> Result<(), String> {
        let file = File::options().write(true).create_new(true).mode(mode).open(path);
        let mut file = file.map_err(failed(path))?;
        self.made.push(path.to_owned());
        file.write_all(text.as_bytes()).and_then(|()| file.sync_all()).map_err(failed(path))
    }

    pub fn keep(mut self) {
        self.made.clear();
    }
}

impl Drop for Scaffold {
    fn drop(&mut self) {
        for path in self.made.iter().rev() {
            let _ = fs::remove_dir(path).or_else(|_| fs::remove_file(path));
        }
    }
}

fn failed(path: &Path) -> impl Fn(io::Error) -> String {
    let path = escape(&path.display().to_string());
    move |cause| match cause.kind() {
        ErrorKind::AlreadyExists => {
            format!("{path} exists, and nothing is overwritten; choose another directory")
        }
        _ => format!("cannot create {path}: {cause}; choose a directory that you may write to"),
    }
}
