//! Finds what a misspelt name was meant to be.

/// The known name that `name` is a typo of, or a part of, such as `maxFrameSize` with no prefix.
pub fn nearest<'a>(known: impl Iterator<Item = &'a str>, name: &str) -> Option<&'a str> {
    let fold = |name: &str| -> String {
        name.chars().filter(|c| !"-_".contains(*c)).take(100).collect::<String>().to_lowercase()
    };
    let last_part = |name: &str| name.rsplit('.').next().unwrap_or_default().to_owned();
    let name = fold(name);
    let candidates = known.filter_map(|known| {
        let folded = fold(known);
        let distance = strsim::osa_distance(&name, &folded);
        // A shared prefix such as `wireFormat.` does not make two names alike.
        let (typed, meant) = (last_part(&name), last_part(&folded));
        let is_typo = strsim::osa_distance(&typed, &meant) <= (typed.len() / 3).max(1);
        let is_part = typed.len() >= 3 && (meant.starts_with(&typed) || meant.ends_with(&typed));
        (is_typo || is_part || distance <= 1).then_some((distance, known))
    });
    candidates.min_by_key(|(distance, _)| *distance).map(|(_, known)| known)
}
