use std::collections::BTreeSet;

use super::*;
use crate::catalog::{self, Kind, Table};
use crate::diagnostics::Report;
use crate::native;
use crate::rules::Fate;

/// A file that ends in the table.
fn opening(table: &Table) -> String {
    let is_above = |it: &&Table| format!("{}.", table.path).starts_with(&format!("{}.", it.path));
    let header = |it: &Table| match (it.path, it.is_repeated) {
        ("plugin", _) if table.path != "plugin" => "[[plugin]]\ntype = 'redelivery'\n".to_owned(),
        (path, true) => format!("[[{path}]]\n"),
        (path, false) => format!("[{path}]\n"),
    };
    catalog::tables().skip(1).filter(is_above).map(header).collect()
}

fn read(text: &str) -> Report {
    let mut report = Report::default();
    report.invent("", text.to_owned());
    native::read(Path::new(""), text, &[], UNKNOWN_MACHINE, &mut report);
    report
}

/// A table whose `type` decides its other keys has a file for each type.
fn files_of(table: &Table) -> Vec<String> {
    match table.keys.iter().find(|(name, ..)| *name == "type") {
        Some((_, Kind::Choice(types), _)) => {
            types.iter().map(|it| format!("{}type = '{it}'\n", opening(table))).collect()
        }
        _ => vec![opening(table)],
    }
}

#[test]
fn the_catalog_has_just_the_keys_that_are_read() {
    for table in catalog::tables() {
        // It is read apart from the settings that it selects addresses for.
        let mut read_keys =
            BTreeSet::from_iter((table.path == "address_setting").then(|| "match".into()));
        for text in files_of(table) {
            let innermost = read(&text).consulted.pop().unwrap();
            let applied =
                innermost.rows.iter().filter(|(_, fate)| matches!(fate, Fate::Applied(())));
            read_keys.extend(
                applied.flat_map(|it| it.0.split_whitespace()).map(|it| it.replace('-', "_")),
            );
        }
        let listed = table.keys.iter().map(|it| it.0).chain(table.children().map(Table::name));
        let listed: BTreeSet<String> = listed.map(str::to_owned).collect();
        let odd = Vec::from_iter(listed.symmetric_difference(&read_keys));
        assert!(
            odd.is_empty(),
            "in [{}], src/catalog and src/native differ in {odd:?}",
            table.path
        );
    }
}

#[test]
fn each_key_takes_values_of_its_kind() {
    let mismatches =
        ["is not a boolean", "is not a whole number", "is not a size", "is not known; write"];
    for (table, (key, kind, _)) in
        catalog::tables().flat_map(|it| it.keys.iter().map(move |key| (it, key)))
    {
        let (fitting, unfitting) = match kind {
            Kind::Switch => (vec!["true".to_owned()], Some("7")),
            Kind::Number => (vec!["7".to_owned()], Some("'7 mb'")),
            Kind::Factor => (vec!["0.5".to_owned()], Some("true")),
            Kind::Size => (vec!["'7 mb'".to_owned()], Some("true")),
            Kind::Choice(words) => {
                (words.iter().map(|it| format!("'{it}'")).collect(), Some("'x'"))
            }
            Kind::Text | Kind::Path | Kind::Texts | Kind::Pairs => continue,
        };
        let complaints = |value: &str| -> Vec<String> {
            let files = if *key == "type" { vec![opening(table)] } else { files_of(table) };
            let findings =
                files.into_iter().flat_map(|it| read(&format!("{it}{key} = {value}")).conclude().0);
            findings.filter(|it| it.verdict.stops_the_start()).map(|it| it.message).collect()
        };
        for value in fitting {
            let is_mismatch = |said: &String| mismatches.iter().any(|it| said.contains(it));
            assert_eq!(
                complaints(&value).into_iter().find(is_mismatch),
                None,
                "{}.{key}",
                table.path
            );
        }
        let is_about_it = |said: &String| said.replace('-', "_").contains(&format!("{key}`"));
        assert!(
            unfitting.is_none_or(|it| complaints(it).iter().any(is_about_it)),
            "{}.{key}",
            table.path
        );
    }
}
