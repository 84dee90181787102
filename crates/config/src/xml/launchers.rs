//! The system properties that ActiveMQ's launch scripts and the JVM would define.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::other_stores::Habits;
use crate::store_directory::normalize;
use crate::{Environment, Overrides, text};

pub(super) type SystemProperties = BTreeMap<String, OsString>;

pub(super) fn of_classic(
    file: &Path,
    overrides: &Overrides,
    environment: Environment,
) -> SystemProperties {
    let named = |property, variable| {
        given(overrides, property).or_else(|| directory_in(variable, environment))
    };
    let conf = normalize(file.parent().unwrap_or(Path::new("")));
    // A file outside an installation's `conf` keeps its data beside it, not in the parent.
    let installation = conf.parent().filter(|_| conf.ends_with("conf")).unwrap_or(&conf);
    let home = named("activemq.home", "ACTIVEMQ_HOME").unwrap_or_else(|| installation.to_owned());
    let base = named("activemq.base", "ACTIVEMQ_BASE").unwrap_or_else(|| home.clone());
    let data = directory_in("ACTIVEMQ_DATA", environment).unwrap_or_else(|| base.join("data"));
    let directories = [
        ("activemq.data", data),
        ("activemq.base", base),
        ("activemq.home", home),
        ("activemq.conf", conf),
    ];
    let mut properties =
        collect(&["ACTIVEMQ_OPTS", "ACTIVEMQ_SSL_OPTS"], &directories, overrides, environment);
    properties.extend(overrides.data.iter().map(|data| ("activemq.data".into(), data.into())));
    properties
}

pub(super) fn of_artemis(
    file: &Path,
    overrides: &Overrides,
    environment: Environment,
) -> SystemProperties {
    let instance = artemis_instance(file, overrides, environment);
    let directories = [
        ("data.dir", instance.join("data")),
        ("artemis.URI.instance", instance.clone()),
        ("artemis.instance", instance),
        ("artemis.instance.etc", normalize(file.parent().unwrap_or(Path::new("")))),
    ];
    collect(&["JAVA_ARGS", "JAVA_ARGS_APPEND"], &directories, overrides, environment)
}

pub(crate) fn classic_habits(
    file: &Path,
    overrides: &Overrides,
    environment: Environment,
) -> Habits {
    let now = of_classic(file, overrides, environment);
    let without_flag =
        of_classic(file, &Overrides { data: None, ..overrides.clone() }, environment);
    let path = |of: &SystemProperties, name: &str| of.get(name).map(PathBuf::from);
    let [base, home, data] = ["activemq.base", "activemq.home", "activemq.data"]
        .map(|it| path(&now, it).unwrap_or_default());
    let known = [("ACTIVEMQ_BASE", base.as_path()), ("ACTIVEMQ_HOME", home.as_path())];
    let mut scripts = ["bin/setenv", "bin/env"].into_iter().map(|it| home.join(it));
    let launchers_data = scripts.find_map(|it| assigned(&it, "ACTIVEMQ_DATA", &known));
    let prefix = path(&now, "org.apache.activemq.default.directory.prefix");
    let replaced_data = path(&without_flag, "activemq.data").filter(|it| *it != data);
    Habits {
        homes: [base, home].into_iter().chain(prefix).collect(),
        data,
        launchers_data,
        replaced_data,
    }
}

pub(crate) fn artemis_habits(file: &Path, instance: &Path) -> Habits {
    let profile = file.with_file_name("artemis.profile");
    let launchers_data = assigned(&profile, "ARTEMIS_DATA_DIR", &[("ARTEMIS_INSTANCE", instance)]);
    Habits { data: instance.join("data"), launchers_data, ..Habits::default() }
}

/// What a shell script gives to a variable last, with `${A}` as `$A`.
pub(crate) fn assigned_text(script: &str, variable: &str) -> Option<String> {
    script.lines().rev().find_map(|line| {
        let words = split_words(line.trim().trim_start_matches("export "));
        Some(words.first()?.strip_prefix(variable)?.strip_prefix('=')?.replace(['{', '}'], ""))
    })
}

/// The path that a shell script gives to a variable last, if that needs only the `known` ones.
fn assigned(script: &Path, variable: &str, known: &[(&str, &Path)]) -> Option<PathBuf> {
    let text = script.is_file().then(|| text::read(script).ok())??;
    let fill = |path: String, (name, it): &(&str, &Path)| {
        path.replace(&format!("${name}"), &it.to_string_lossy())
    };
    let path = known.iter().fold(assigned_text(&text, variable)?, fill);
    (path.starts_with('/') && !path.contains('$')).then(|| path.into())
}

/// Where the relative paths of a `broker.xml` start.
pub(crate) fn artemis_instance(
    file: &Path,
    overrides: &Overrides,
    environment: Environment,
) -> PathBuf {
    let etc = normalize(file.parent().unwrap_or(Path::new("")));
    let above = etc.parent().filter(|_| etc.ends_with("etc")).unwrap_or(&etc);
    given(overrides, "artemis.instance")
        .or_else(|| directory_in("ARTEMIS_INSTANCE", environment))
        .unwrap_or_else(|| above.to_owned())
}

fn given(overrides: &Overrides, name: &str) -> Option<PathBuf> {
    overrides.properties.iter().rfind(|(given, _)| given == name).map(|(_, path)| path.into())
}

fn directory_in(variable: &str, environment: Environment) -> Option<PathBuf> {
    environment(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// Each source wins over those before it. The scripts, too, put the directories after the options.
fn collect(
    option_variables: &[&str],
    directories: &[(&str, PathBuf)],
    overrides: &Overrides,
    environment: Environment,
) -> SystemProperties {
    let mut properties = SystemProperties::new();
    for (name, value) in [
        ("file.separator", Some("/".into())),
        ("java.io.tmpdir", Some(environment("TMPDIR").unwrap_or_else(|| "/tmp".into()))),
        ("user.dir", Some(normalize(Path::new("")).into())),
        ("user.home", environment("HOME")),
        ("user.name", environment("USER")),
    ] {
        properties.extend(value.map(|value| (name.to_owned(), value)));
    }
    let options = option_variables.iter().filter_map(|name| environment(name));
    for word in options.flat_map(|options| split_words(&options.to_string_lossy())) {
        if let Some(definition) = word.strip_prefix("-D") {
            let (name, value) = definition.split_once('=').unwrap_or((definition, ""));
            properties.insert(name.to_owned(), value.into());
        }
    }
    properties.extend(directories.iter().map(|(name, path)| ((*name).to_owned(), path.into())));
    properties.extend(overrides.properties.iter().map(|(name, it)| (name.clone(), it.into())));
    properties
}

/// At white space outside quotes, as a shell does.
fn split_words(text: &str) -> Vec<String> {
    let (mut words, mut word, mut open_quote) = (Vec::new(), String::new(), None);
    for c in text.chars() {
        match open_quote {
            Some(quote) if quote == c => open_quote = None,
            None if c == '"' || c == '\'' => open_quote = Some(c),
            None if c.is_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(c),
        }
    }
    words.push(word);
    words
}
