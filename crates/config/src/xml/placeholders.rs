//! `${name}`: the directories that ActiveMQ's launchers define, and environment variables.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::Environment;
use crate::diagnostics::shorten;
use crate::store_directory::normalize;
use ferrymq_uri::nearest;

const MAX_EXPANDED_BYTES: usize = 64 << 10;

pub(crate) struct Placeholders<'a> {
    directories: Vec<(&'static str, PathBuf)>,
    /// Spring has expressions, and Artemis has defaults.
    is_spring: bool,
    environment: Environment<'a>,
}

impl<'a> Placeholders<'a> {
    pub fn of_classic(file: &Path, data_flag: Option<&Path>, environment: Environment<'a>) -> Self {
        let variable = |name| environment(name).filter(|path| !path.is_empty()).map(PathBuf::from);
        let conf = normalize(file.parent().unwrap_or(Path::new("")));
        // A file outside an installation's `conf` keeps its data beside it, not in the parent.
        let installation = conf.parent().filter(|_| conf.ends_with("conf")).unwrap_or(&conf);
        let home = variable("ACTIVEMQ_HOME").unwrap_or_else(|| installation.to_owned());
        let base = variable("ACTIVEMQ_BASE").unwrap_or_else(|| home.clone());
        let data = data_flag.map(Path::to_owned).or_else(|| variable("ACTIVEMQ_DATA"));
        let directories = vec![
            ("activemq.data", data.unwrap_or_else(|| base.join("data"))),
            ("activemq.base", base),
            ("activemq.home", home),
            ("activemq.conf", conf),
        ];
        Self { directories, is_spring: true, environment }
    }

    pub fn of_artemis(file: &Path, environment: Environment<'a>) -> Self {
        let instance = artemis_instance(file, environment);
        let etc = normalize(file.parent().unwrap_or(Path::new("")));
        let directories = vec![
            ("data.dir", instance.join("data")),
            ("artemis.instance", instance),
            ("artemis.instance.etc", etc),
        ];
        Self { directories, is_spring: false, environment }
    }

    /// An error continues a sentence that starts with the setting's name.
    pub fn expand(&self, text: &str) -> Result<String, String> {
        if self.is_spring && text.contains("#{") {
            return Err("has a Spring expression, #{…}, which is not supported yet; write the \
                        value, or ${VARIABLE} for an environment variable"
                .to_owned());
        }
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, opened)) = rest.split_once("${") {
            let (name, after) = opened.split_once('}').ok_or("has an open `${`; add the `}`")?;
            expanded.push_str(before);
            expanded.push_str(&self.look_up(name)?);
            if expanded.len() > MAX_EXPANDED_BYTES {
                return Err(format!("expands to over {MAX_EXPANDED_BYTES} bytes; shorten it"));
            }
            rest = after;
        }
        Ok(expanded + rest)
    }

    fn look_up(&self, name: &str) -> Result<String, String> {
        if let Some((name, default)) = name.split_once(':').filter(|_| !self.is_spring) {
            return self.look_up(name.trim()).or_else(|_| Ok(default.trim().to_owned()));
        }
        // Taking the default would be wrong whenever an unread properties file has the name.
        if name.contains([':', '$']) {
            return Err(
                "has a placeholder with a default or with another inside it, which is not \
                        supported yet; write the value, or a plain ${VARIABLE}"
                    .to_owned(),
            );
        }
        let directory = self.directories.iter().find(|(known, _)| *known == name);
        let value = directory.map(|(_, path)| path.into()).or_else(|| (self.environment)(name));
        let cause = match value.map(OsString::into_string) {
            Some(Ok(value)) => return Ok(value),
            Some(Err(_)) => "whose value is not UTF-8; give it one that is".to_owned(),
            None => match nearest(self.directories.iter().map(|(known, _)| *known), name) {
                Some(known) if name.contains('.') => {
                    format!("which is not defined; did you mean ${{{known}}}?")
                }
                _ => "which is not defined; set that environment variable, or write the value"
                    .to_owned(),
            },
        };
        Err(format!("uses ${{{}}}, {cause}", shorten(name)))
    }
}

/// Where the relative paths of a `broker.xml` start.
pub(crate) fn artemis_instance(file: &Path, environment: Environment) -> PathBuf {
    let named = environment("ARTEMIS_INSTANCE").filter(|path| !path.is_empty());
    let etc = normalize(file.parent().unwrap_or(Path::new("")));
    let above = etc.parent().filter(|_| etc.ends_with("etc")).unwrap_or(&etc);
    named.map_or_else(|| above.to_owned(), PathBuf::from)
}
