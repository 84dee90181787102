//! Builds the Maven project in `bench/` and runs its classes.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::command::Run;
use crate::tools::Tools;
use crate::workspace::Workspace;

const MODULES: [&str; 3] = ["load", "classic", "artemis"];

pub struct JavaProject<'a> {
    tools: &'a Tools,
    pub directory: PathBuf,
}

impl<'a> JavaProject<'a> {
    /// Calls Maven only if a source has changed or some output is gone.
    pub fn build(workspace: &Workspace, tools: &'a Tools) -> Result<Self> {
        let project = Self { tools, directory: workspace.root.join("bench") };
        let mut hasher = DefaultHasher::new();
        hash_sources(&project.directory, &mut hasher)?;
        let fingerprint = hasher.finish().to_string();

        let stamp = project.directory.join("target/sources.hash");
        let is_current = fs::read_to_string(&stamp).is_ok_and(|built| built == fingerprint);
        if !is_current || !MODULES.iter().all(|module| project.is_built(module)) {
            eprintln!("Building the load generator and the peers");
            tools.maven("bench").args(["--quiet", "compile"]).stdout(std::io::stderr()).run()?;
            fs::create_dir_all(project.directory.join("target"))?;
            fs::write(stamp, fingerprint)?;
        }
        Ok(project)
    }

    /// A JVM with the module's class path. The caller adds flags, the main class and arguments.
    pub fn java(&self, module: &str) -> Result<Command> {
        let mut command = self.tools.command("java");
        command.env("CLASSPATH", std::env::join_paths(self.classpath(module)?)?);
        command.arg("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn");
        Ok(command)
    }

    /// The version of a library that a module really runs with.
    pub fn version(&self, module: &str, artifact: &str) -> Result<String> {
        let prefix = format!("{artifact}-");
        let version = self
            .classpath(module)?
            .iter()
            .find_map(|jar| Some(jar.file_stem()?.to_str()?.strip_prefix(&prefix)?.to_owned()));
        version.with_context(|| format!("bench/{module} does not depend on {artifact}"))
    }

    pub fn output(&self, module: &str) -> PathBuf {
        self.directory.join(module).join("target")
    }

    fn classpath(&self, module: &str) -> Result<Vec<PathBuf>> {
        let file = self.output(module).join("classpath.txt");
        let jars =
            fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))?;
        let classes = self.output(module).join("classes");
        Ok([classes].into_iter().chain(std::env::split_paths(jars.trim())).collect())
    }

    fn is_built(&self, module: &str) -> bool {
        self.classpath(module).is_ok_and(|paths| paths.iter().all(|path| path.exists()))
    }
}

fn hash_sources(path: &Path, hasher: &mut DefaultHasher) -> Result<()> {
    if path.is_file() {
        (path, fs::read(path)?).hash(hasher);
    } else if !path.ends_with("target") {
        let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
        let mut entries = entries.collect::<Result<Vec<_>>>()?;
        entries.sort();
        for entry in entries {
            hash_sources(&entry, hasher)?;
        }
    }
    Ok(())
}
