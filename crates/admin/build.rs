//! Lists the files of `console/`, for `src/console.rs` to embed.

use std::fmt::Write;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=console");
    let mut table = String::from("&[\n");
    list("", &mut table)?;
    let output = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    fs::write(output.join("console_files.rs"), table + "]\n")
}

/// `prefix` is empty, or ends in a slash.
fn list(prefix: &str, table: &mut String) -> io::Result<()> {
    let entries = fs::read_dir(Path::new("console").join(prefix))?;
    let mut entries = entries.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let name = format!("{prefix}{}", entry.file_name().display());
        if entry.file_type()?.is_dir() {
            list(&format!("{name}/"), table)?;
        } else if let Some(kind) = content_type(&name) {
            let mut hasher = DefaultHasher::new();
            hasher.write(&fs::read(entry.path())?);
            let tag = format!("\"{:016x}\"", hasher.finish());
            let path = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/console/\", {name:?})");
            let fields = format!("name: {name:?}, kind: {kind:?}, tag: {tag:?}");
            _ = writeln!(table, "File {{ {fields}, content: include_bytes!({path}) }},");
        }
    }
    Ok(())
}

/// Files of other kinds, such as the types, are not for the browser.
fn content_type(name: &str) -> Option<&'static str> {
    match name.rsplit_once('.')?.1 {
        "html" => Some("text/html; charset=utf-8"),
        "css" => Some("text/css; charset=utf-8"),
        "js" => Some("text/javascript; charset=utf-8"),
        "svg" => Some("image/svg+xml"),
        _ => None,
    }
}
