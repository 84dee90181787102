//! Finds the file that an operator means by `xbean:…`, `xml:…` or an installation's directory.

use std::path::{Path, PathBuf};

use crate::Environment;
use crate::xml::includes::local_path;

/// For each dialect, the names of its file. The first that exists is the one.
const NAMES: [&[&str]; 3] =
    [&["ferrymq.toml"], &["activemq.xml"], &["bootstrap.xml", "broker.xml"]];
const SUBDIRECTORIES: [&str; 3] = ["", "etc", "conf"];

/// The error is the cause and the fix.
pub(crate) fn file(given: &Path, environment: Environment) -> Result<PathBuf, String> {
    let launcher_uri = given.to_str().and_then(|it| it.split_once(':')).filter(|_| !given.exists());
    match launcher_uri {
        Some(("xbean" | "xml", resource)) => resource_file(resource, environment),
        Some(("file" | "http" | "https", _)) => {
            resource_file(&given.to_string_lossy(), environment)
        }
        _ if given.is_dir() => in_directory(given),
        _ => Ok(given.to_owned()),
    }
}

fn resource_file(resource: &str, environment: Environment) -> Result<PathBuf, String> {
    // Its options, such as `validate`, are for Spring's parser.
    let resource = resource.split('?').next().unwrap_or_default();
    let path = match resource.split_once(':') {
        Some(("file", path)) => local_path(path),
        Some(("classpath", path)) => Some(path.trim_start_matches('/')),
        Some((scheme, _)) if !scheme.contains('/') => None,
        _ => Some(resource),
    };
    let path = Path::new(path.ok_or("nothing is fetched; name a local copy of the file")?);
    // ActiveMQ's launcher also looks in the installation's `conf`.
    let installations = ["ACTIVEMQ_BASE", "ACTIVEMQ_HOME"].into_iter().filter_map(environment);
    let confs = installations.map(|it| Path::new(&it).join("conf")).chain(["conf".into()]);
    let confs = environment("ACTIVEMQ_CONF").map(PathBuf::from).into_iter().chain(confs);
    let mut candidates = std::iter::once(path.to_owned()).chain(confs.map(|it| it.join(path)));
    Ok(candidates.find(|it| it.is_file()).unwrap_or_else(|| path.to_owned()))
}

fn in_directory(directory: &Path) -> Result<PathBuf, String> {
    let mut found = Vec::new();
    for inner in SUBDIRECTORIES {
        let paths =
            |names: &[&str]| Vec::from_iter(names.iter().map(|it| directory.join(inner).join(it)));
        found.extend(
            NAMES.iter().filter_map(|names| paths(names).into_iter().find(|it| it.is_file())),
        );
    }
    match &found[..] {
        [only] => Ok(only.clone()),
        [] => Err("this is a directory with no ferrymq.toml, activemq.xml or broker.xml in it, \
                   its `etc` or its `conf`; name the file"
            .to_owned()),
        [one, other, ..] => Err(format!(
            "there are both {} and {}; name the one to use",
            one.display(),
            other.display()
        )),
    }
}
