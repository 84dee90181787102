//! The fates that a setting can have. Each dialect lists them in tables, and a name that is in no
//! table is refused, so nothing is silently ignored.

use ferrymq_uri::nearest;

use crate::diagnostics::Report;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Fate<Action> {
    Applied(Action),
    /// It tunes the JVM or a mechanism that FerryMQ lacks. The text says why that changes nothing.
    NotNeeded(&'static str),
    /// ActiveMQ has it and FerryMQ does not yet. The text is the way out.
    NotYet(&'static str),
    /// No version of FerryMQ will take it. The text is the cause and the way out.
    Refused(&'static str),
}

/// Each row gives one fate to a list of names, which are separated by white space. Values are
/// applied in the order of the rows, so a row may depend on those above it.
pub(crate) type Rules<Action> = [(&'static str, Fate<Action>)];

pub(crate) const REMOVE_IT: &str = "remove it if you can do without it";
pub(crate) const REMOVE_IT_IF_UNCHECKED: &str =
    "remove it only if clients may connect without the checks that it sets up";
pub(crate) const JAVA_CODE: &str =
    "it needs your own Java class, which cannot run here; remove it if you can do without it";
pub(crate) const NO_NETWORKS: &str = "FerryMQ has no networks of brokers";

/// A row for every name that is not in the table, nor a typo of one that is.
pub(crate) const ANY_OTHER: &str = "";

pub(crate) fn names<Action>(rules: &Rules<Action>) -> impl Iterator<Item = &'static str> {
    rules.iter().flat_map(|(names, _)| names.split_whitespace())
}

pub(crate) fn row_of<Action>(rules: &Rules<Action>, name: &str) -> Option<usize> {
    rules.iter().position(|(names, _)| names.split_whitespace().any(|known| known == name))
}

/// Returns the action of an applied setting, and reports any other. `thing` is what messages call
/// the setting.
pub(crate) fn decide<Action: Copy>(
    rules: &Rules<Action>,
    name: &str,
    thing: &str,
    at: usize,
    report: &mut Report,
) -> Option<Action> {
    let row = row_of(rules, name).or_else(|| {
        let any_other = rules.iter().position(|(names, _)| *names == ANY_OTHER)?;
        nearest(names(rules), name).is_none().then_some(any_other)
    });
    match row.map(|row| &rules[row].1) {
        Some(Fate::Applied(action)) => return Some(*action),
        Some(Fate::NotNeeded(why)) => report.notice(at, format!("{thing} is not needed: {why}")),
        Some(Fate::NotYet(fix)) => {
            report.refuse(at, format!("{thing} is not supported yet; {fix}"));
        }
        Some(Fate::Refused(why)) => report.refuse(at, format!("{thing} cannot be used: {why}")),
        None => report.refuse(at, format!("{thing} is not known; {}", suggest(rules, name))),
    }
    None
}

fn suggest<Action>(rules: &Rules<Action>, name: &str) -> String {
    if let Some(nearest) = nearest(names(rules), name) {
        return format!("did you mean `{nearest}`?");
    }
    let applied = rules.iter().filter(|(_, fate)| matches!(fate, Fate::Applied(_)));
    let applied: Vec<_> = applied.flat_map(|(names, _)| names.split_whitespace()).collect();
    match applied.len() {
        0 => "remove it".to_owned(),
        1..=10 => format!("remove it, or use one of: {}", applied.join(", ")),
        _ => "remove it, or look it up in docs/reference".to_owned(),
    }
}
