//! How the destinations of two scopes relate.

use ferrymq_broker::Scope;

/// Whether every destination of `narrow` is also in `wide`.
pub(crate) fn includes(wide: &Scope, narrow: &Scope) -> bool {
    match names(wide, narrow) {
        Some((wide, narrow)) => pattern_includes(wide, narrow),
        None => wide == narrow || *wide == Scope::Everything,
    }
}

/// Whether some name is in both.
pub(crate) fn share_a_name(one: &Scope, other: &Scope) -> bool {
    let Some((one, other)) = names(one, other) else { return false };
    let (mut one, mut other) = (one.split('.'), other.split('.'));
    loop {
        match (one.next(), other.next()) {
            (Some(">"), _) | (_, Some(">")) | (None, None) => return true,
            (Some(a), Some(b)) if a == b || a == "*" || b == "*" => {}
            _ => return false,
        }
    }
}

fn names<'a>(one: &'a Scope, other: &'a Scope) -> Option<(&'a str, &'a str)> {
    match (one, other) {
        (Scope::Queues(a), Scope::Queues(b)) | (Scope::Topics(a), Scope::Topics(b)) => Some((a, b)),
        _ => None,
    }
}

pub(crate) fn pattern_includes(wide: &str, narrow: &str) -> bool {
    // Every name has a first word.
    let wide = if wide == "*.>" { ">" } else { wide };
    let (mut wide, mut narrow) = (wide.split('.'), narrow.split('.'));
    loop {
        match (wide.next(), narrow.next()) {
            (Some(">"), _) | (None, None) => return true,
            (Some(a), Some(b)) if a == b || (a == "*" && b != ">") => {}
            _ => return false,
        }
    }
}
