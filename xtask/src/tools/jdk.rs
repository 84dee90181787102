//! Finds a JDK that is new enough.

use std::fs;
use std::path::{Path, PathBuf};

use crate::command::tethered;

const OLDEST_RELEASE: u32 = 17;

/// Prefers the user's choice, by `JAVA_HOME` or `PATH`, to one that is merely installed.
pub fn find_home(tools_prefix: &Path) -> Option<PathBuf> {
    let java_in = |home: PathBuf| home.join("bin/java");
    let system_homes = fs::read_dir("/usr/lib/jvm").into_iter().flatten().flatten();
    let mut system_homes: Vec<_> = system_homes.map(|entry| entry.path()).collect();
    system_homes.sort();

    std::env::var_os("JAVA_HOME")
        .map(|home| java_in(home.into()))
        .into_iter()
        .chain(["java".into(), java_in(tools_prefix.to_owned())])
        .chain(system_homes.into_iter().map(java_in))
        .find_map(|java| home_of(&java))
}

fn home_of(java: &Path) -> Option<PathBuf> {
    let output = tethered(java).args(["-XshowSettings:properties", "-version"]).output().ok()?;
    let home = home_if_new_enough(&String::from_utf8_lossy(&output.stderr))?;
    home.join("bin/javac").exists().then_some(home)
}

fn home_if_new_enough(settings: &str) -> Option<PathBuf> {
    let property = |name: &str| {
        settings.lines().find_map(|line| line.trim().strip_prefix(name)?.strip_prefix(" = "))
    };
    let release: u32 = property("java.specification.version")?.parse().ok()?;
    property("java.home").filter(|_| release >= OLDEST_RELEASE).map(PathBuf::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_java_17_and_later_will_do() {
        for (release, accepted) in [("1.8", false), ("11", false), ("17", true), ("25", true)] {
            let settings =
                format!("  java.home = /jdk\n  java.specification.version = {release}\n");
            assert_eq!(home_if_new_enough(&settings), accepted.then(|| "/jdk".into()), "{release}");
        }
    }
}
