//! `${name}` and `${name:default}`: system properties, environment variables, and what Spring's
//! configurers have read.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;

use ferrymq_uri::nearest;

use super::expressions;
use super::launchers::{self, SystemProperties};
use crate::diagnostics::shorten;
use crate::{Environment, Overrides};

const MAX_EXPANDED_BYTES: usize = 64 << 10;
const MAX_DEPTH: usize = 32;
/// For one value. Empty properties that each use another twice would never fill the bytes.
const MAX_LOOK_UPS: usize = 1000;

pub(crate) struct Placeholders<'a> {
    system: SystemProperties,
    environment: Environment<'a>,
    /// Only Spring has expressions, and placeholders within a property's value.
    is_spring: bool,
    /// In the order in which Spring runs them.
    pub configurers: Vec<Configurer>,
    /// The entries of the beans that hold properties, as `BEAN.NAME`.
    pub bean_properties: HashMap<String, String>,
}

/// What one of Spring's property configurers has read.
pub(crate) struct Configurer {
    pub properties: HashMap<String, String>,
    pub system: SystemRank,
    /// Whether the variable `A_B` stands for `a.b`.
    pub relaxes_names: bool,
    pub order: i32,
}

/// Where system properties and environment variables stand among a configurer's own properties.
#[derive(Clone, Copy)]
pub(crate) enum SystemRank {
    First,
    Last,
    Never,
}

#[derive(Default)]
struct Expansion {
    /// The placeholders that are being resolved, outermost first.
    open: Vec<String>,
    depth: usize,
    look_ups: usize,
}

impl<'a> Placeholders<'a> {
    pub fn of_classic(file: &Path, overrides: &Overrides, environment: Environment<'a>) -> Self {
        Self::new(launchers::of_classic(file, overrides, environment), environment, true)
    }

    pub fn of_artemis(file: &Path, overrides: &Overrides, environment: Environment<'a>) -> Self {
        Self::new(launchers::of_artemis(file, overrides, environment), environment, false)
    }

    fn new(system: SystemProperties, environment: Environment<'a>, is_spring: bool) -> Self {
        let (configurers, bean_properties) = Default::default();
        Self { system, environment, is_spring, configurers, bean_properties }
    }

    /// An error continues a sentence that starts with the setting's name.
    pub fn expand(&self, text: &str) -> Result<String, String> {
        let expanded = self.resolve(text, &mut Expansion::default())?;
        if !self.is_spring {
            return Ok(expanded);
        }
        let (mut evaluated, mut rest) = (String::new(), &*expanded);
        while let Some((before, expression, after)) = split_at_braces(rest, "#{")? {
            // One that came from a property may be a piece of a password.
            let shown = if text.contains(expression) { shorten(expression) } else { "…".into() };
            let value = expressions::evaluate(expression, self)
                .map_err(|cause| format!("uses #{{{shown}}}, {cause}"))?;
            append(&mut evaluated, before, &value)?;
            rest = after;
        }
        Ok(evaluated + rest)
    }

    /// Bytes that are not UTF-8 become U+FFFD, which no setting accepts.
    pub fn system_property(&self, name: &str) -> Option<String> {
        self.system.get(name).map(|value| value.to_string_lossy().into_owned())
    }

    pub fn define_unless_set(&mut self, name: &str, value: String) {
        self.system.entry(name.to_owned()).or_insert(value.into());
    }

    pub fn system_names(&self) -> impl Iterator<Item = &String> {
        self.system.keys()
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        let is_valid = !name.is_empty() && !name.contains(['=', '\0']);
        let value: OsString = is_valid.then(|| (self.environment)(name))??;
        Some(value.to_string_lossy().into_owned())
    }

    /// A system property, or else a variable of that name or of its spelling for a shell.
    pub fn relaxed(&self, name: &str) -> Option<String> {
        let plain = name.replace(['.', '-'], "_");
        let spellings = [name.to_owned(), plain.clone(), plain.to_ascii_uppercase()];
        self.system_property(name).or_else(|| spellings.iter().find_map(|it| self.variable(it)))
    }

    fn resolve(&self, text: &str, expansion: &mut Expansion) -> Result<String, String> {
        if expansion.depth == MAX_DEPTH {
            return Err(format!("nests placeholders over {MAX_DEPTH} deep; nest them less"));
        }
        expansion.depth += 1;
        let (mut resolved, mut rest) = (String::new(), text);
        while let Some((before, inner, after)) = split_at_braces(rest, "${")? {
            append(&mut resolved, before, &self.resolve_one(inner, expansion)?)?;
            rest = after;
        }
        expansion.depth -= 1;
        Ok(resolved + rest)
    }

    fn resolve_one(&self, inner: &str, expansion: &mut Expansion) -> Result<String, String> {
        expansion.look_ups += 1;
        if expansion.look_ups > MAX_LOOK_UPS {
            return Err(format!("needs over {MAX_LOOK_UPS} placeholders; use fewer"));
        }
        let (name, default) = match find_outside_braces(inner, ':') {
            Some(colon) => (&inner[..colon], Some(inner[colon + 1..].trim())),
            None => (inner, None),
        };
        let name = self.resolve(name, expansion)?.trim().to_owned();
        let Some(value) = self.look_up(&name, default.is_some()) else {
            return self.resolve(default.ok_or_else(|| self.undefined(&name))?, expansion);
        };
        if !self.is_spring {
            return Ok(value);
        }
        let is_cycle = expansion.open.contains(&name);
        expansion.open.push(name);
        if is_cycle {
            let names: Vec<_> = expansion.open.iter().map(|name| shorten(name)).collect();
            return Err(format!("uses a cycle of properties, {}; break it", names.join(" → ")));
        }
        let value = self.resolve(&value, expansion)?;
        expansion.open.pop();
        Ok(value)
    }

    fn look_up(&self, name: &str, has_default: bool) -> Option<String> {
        let plain = || self.system_property(name).or_else(|| self.variable(name));
        if self.configurers.is_empty() {
            return plain();
        }
        // In Spring the first configurer takes a default before the others have their turn.
        let asked = if has_default { &self.configurers[..1] } else { &self.configurers };
        asked.iter().find_map(|configurer| {
            let own = || configurer.properties.get(name).cloned();
            let system = || if configurer.relaxes_names { self.relaxed(name) } else { plain() };
            match configurer.system {
                SystemRank::First => system().or_else(own),
                SystemRank::Last => own().or_else(system),
                SystemRank::Never => own(),
            }
        })
    }

    fn undefined(&self, name: &str) -> String {
        let read = self.configurers.iter().flat_map(|it| it.properties.keys());
        let mut known: Vec<&str> = self.system.keys().chain(read).map(String::as_str).collect();
        known.sort_unstable();
        let first_word = |name: &'_ str| name.split('.').next().map(str::to_owned);
        known.retain(|known| *known != name && first_word(known) == first_word(name));
        let name = shorten(name);
        let fix = match nearest(known.into_iter(), &name) {
            Some(known) => format!("did you mean ${{{}}}?", shorten(known)),
            None => format!("set that environment variable, or pass -D{name}=VALUE"),
        };
        format!("uses ${{{name}}}, which is not defined; {fix}")
    }
}

fn append(text: &mut String, before: &str, value: &str) -> Result<(), String> {
    text.extend([before, value]);
    if text.len() > MAX_EXPANDED_BYTES {
        return Err(format!("expands to over {MAX_EXPANDED_BYTES} bytes; shorten it"));
    }
    Ok(())
}

/// What stands before, within and after the first pair of braces that starts with `opening`.
fn split_at_braces<'t>(
    text: &'t str,
    opening: &str,
) -> Result<Option<(&'t str, &'t str, &'t str)>, String> {
    let Some((before, opened)) = text.split_once(opening) else { return Ok(None) };
    let end = find_outside_braces(opened, '}')
        .ok_or_else(|| format!("has an open `{opening}`; add the `}}`"))?;
    Ok(Some((before, &opened[..end], &opened[end + 1..])))
}

fn find_outside_braces(text: &str, wanted: char) -> Option<usize> {
    let mut depth = 0_usize;
    text.find(|c| {
        let is_found = c == wanted && depth == 0;
        depth = (depth + usize::from(c == '{')).saturating_sub(usize::from(c == '}'));
        is_found
    })
}
