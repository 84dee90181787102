//! Names of destinations, and the destinations that a file declares.

use std::collections::BTreeSet;

use ferrymq_broker::{BrokerSettings, is_pattern};
use ferrymq_message::Destination;

use crate::diagnostics::Report;
use crate::setting::{Outcome, Setting};

const MAX_DECLARED: usize = 10_000;
const KIND_PREFIXES: [&str; 4] = ["queue://", "topic://", "temp-queue://", "temp-topic://"];

#[derive(Default)]
pub(crate) struct Declared(BTreeSet<Destination>);

impl Declared {
    pub fn add_queue(&mut self, setting: &Setting, _: &mut Report) -> Result<(), String> {
        self.add(Destination::anycast(name(setting)?))
    }

    pub fn add_topic(&mut self, setting: &Setting, _: &mut Report) -> Result<(), String> {
        self.add(Destination::multicast(name(setting)?))
    }

    fn add(&mut self, destination: Destination) -> Result<(), String> {
        // Only the first one beyond the limit is reported.
        if self.0.insert(destination) && self.0.len() == MAX_DECLARED + 1 {
            return Err(format!(
                "more than {MAX_DECLARED} destinations are declared; remove some, since a \
                 destination is also created when it is first used"
            ));
        }
        Ok(())
    }

    pub fn into_sorted(self) -> Vec<Destination> {
        self.0.into_iter().collect()
    }
}

/// The name of exactly one destination.
pub(crate) fn name<'a>(setting: &'a Setting) -> Result<&'a str, String> {
    let name = setting.line_of_text()?;
    check_name(setting, name)?;
    Ok(name)
}

/// Checks a `name` that is made from the value of `setting`.
pub(crate) fn check_name(setting: &Setting, name: &str) -> Result<(), String> {
    if name.contains(',') {
        return Err(setting.invalid("has a comma; name one destination"));
    }
    if is_pattern(name) {
        return Err(setting.invalid("has a wildcard; name one destination"));
    }
    check_spelling(setting, name)
}

/// Text that goes around one name to make another.
#[derive(Clone, Copy)]
pub(crate) enum Affix {
    Prefix,
    Suffix,
}

impl Affix {
    /// `check` is given the shortest name that the two could make.
    pub fn set(
        self,
        setting: &Setting,
        prefix: &mut String,
        suffix: &mut String,
        check: fn(&Setting, &str) -> Outcome,
    ) -> Outcome {
        let text = setting.text_or_nothing()?;
        let (changed, shortest_name) = match self {
            Self::Prefix => (prefix, format!("{text}x{suffix}")),
            Self::Suffix => (suffix, format!("{prefix}x{text}")),
        };
        check(setting, &shortest_name)?;
        text.clone_into(changed);
        Ok(())
    }
}

/// The names in a list with commas, each once. They may have wildcards.
pub(crate) fn patterns<'a>(setting: &'a Setting) -> Result<BTreeSet<&'a str>, String> {
    let names = setting.line_of_text()?.split(',').map(str::trim);
    let names: BTreeSet<_> = names.filter(|name| !name.is_empty()).collect();
    if names.is_empty() {
        return Err(setting.invalid("names nothing; write a name, or `>` for all"));
    }
    for name in &names {
        check_spelling(setting, name)?;
        if name.rsplit('.').skip(1).any(|word| word == ">") {
            return Err(setting.invalid("goes on after a `>`; end there, or use `*` for one word"));
        }
    }
    Ok(names)
}

fn check_spelling(setting: &Setting, name: &str) -> Result<(), String> {
    let most = BrokerSettings::MAX_DESTINATION_NAME_BYTES;
    if name.len() > most {
        return Err(setting.invalid(format_args!("is too long; a name has at most {most} bytes")));
    }
    // A client strips both from a name, so it could never reach this destination.
    if name.contains('?') {
        return Err(setting.invalid("has options; remove the `?` and what follows it"));
    }
    match KIND_PREFIXES.iter().find(|prefix| name.starts_with(**prefix)) {
        Some(prefix) => Err(setting.invalid(format_args!("has `{prefix}`; write the name alone"))),
        None => Ok(()),
    }
}
