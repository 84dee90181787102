//! `<database-store>`, which selects the SQL store.

use ferrymq_store_sql::Lease;
use roxmltree::Node;

use super::File;
use crate::database::sources::{self, POOL, POOL_CLASSES};
use crate::diagnostics::{Report, shorten};
use crate::rules::Fate::{Applied, NotNeeded};
use crate::rules::Rules;
use crate::setting::{Apply, Outcome, Placed, Setting};
use crate::xml::reader::Child::{Once, Repeated, Text};
use crate::xml::reader::{Child, Reader, start_of};

/// Artemis's defaults.
pub(super) const LEASE: Lease =
    Lease { duration_ms: 20_000, renewal_period_ms: 4_000, holder: None };

pub(super) const CHILDREN: &Rules<Child<File>> = &[
    ("data-source-class-name", Applied(Text(source_class))),
    ("jdbc-driver-class-name", Applied(Text(|to, s, r| to.draft.database.source.set_driver(s, r)))),
    ("jdbc-connection-url", Applied(Text(url))),
    (
        "jdbc-user",
        Applied(Text(|to, s, r| {
            unmasked(to, s, r, |to, s, r| to.draft.database.source.connection.set_user(s, r))
        })),
    ),
    (
        "jdbc-password",
        Applied(Text(|to, s, r| {
            unmasked(to, s, r, |to, s, r| to.draft.database.source.connection.set_password(s, r))
        })),
    ),
    (
        "data-source-properties",
        Applied(Once(|reader, list, to| {
            reader.wrapper(list, &[("data-source-property", Applied(Repeated(read_property)))], to);
        })),
    ),
    (
        "message-table-name",
        Applied(Text(|to, s, _| to.draft.database.set_message_table(s, "MESSAGES"))),
    ),
    (
        "jdbc-network-timeout",
        Applied(Text(|to, s, r| to.draft.database.stated.set_answer_timeout(s, r))),
    ),
    (
        "jdbc-lock-expiration",
        Applied(Text(|to, s, _| {
            s.period().map(|ms| to.draft.database.lease(LEASE, |it| it.duration_ms = ms))
        })),
    ),
    (
        "jdbc-lock-renew-period",
        Applied(Text(|to, s, _| {
            s.period().map(|ms| to.draft.database.lease(LEASE, |it| it.renewal_period_ms = ms))
        })),
    ),
    (
        "bindings-table-name large-message-table-name node-manager-store-table-name
         page-store-table-name",
        NotNeeded("FerryMQ has tables of its own, whose prefix is the message table's name"),
    ),
    ("jdbc-allowed-time-diff", NotNeeded("a lease goes by the database's clock alone")),
    ("jdbc-journal-sync-period", NotNeeded("commits are grouped without a timer")),
    ("jdbc-max-page-size-bytes", NotNeeded("a backlog is read from the messages' own table")),
];

const PROPERTY: &Rules<Apply<[Option<Placed<String>>; 2]>> = &[
    ("key", Applied(|to, s, _| s.line_of_text().map(|it| to[0] = s.placed(it.to_owned())))),
    (
        "value",
        Applied(|to, s, _| {
            to[1] = s.placed(s.text.to_owned());
            Ok(())
        }),
    ),
];

pub(super) fn read(reader: &mut Reader, store: Node, file: &mut File) {
    file.draft.database.at = Some(start_of(store));
    reader.attributes(store, &[], file);
    reader.children_by_row(store, CHILDREN, file);
}

fn source_class(file: &mut File, class: &Setting, report: &mut Report) -> Outcome {
    if POOL_CLASSES.split_whitespace().any(|it| it == class.text) {
        return Ok(());
    }
    sources::own_bean_class(&mut file.draft.database.source, class, report)
}

fn unmasked(file: &mut File, given: &Setting, report: &mut Report, apply: Apply<File>) -> Outcome {
    match file.acceptors.masking.unveil(&mut report.secrets, given.text) {
        Some(Ok(plain)) => apply(file, &Setting { text: plain.expose(), ..*given }, report),
        Some(Err(cause)) => Err(format!("`{}` {cause}", given.name)),
        None => apply(file, given, report),
    }
}

fn url(file: &mut File, given: &Setting, report: &mut Report) -> Outcome {
    let set: Apply<File> = |to, s, r| to.draft.database.source.set_url(s, r);
    match given.text.starts_with("ENC(") {
        true => unmasked(file, given, report, set),
        false => set(file, given, report),
    }
}

fn read_property(reader: &mut Reader, element: Node, file: &mut File) {
    let mut pair = [None, None];
    reader.require(element, &["key"], "NAME");
    reader.require(element, &["value"], "VALUE");
    reader.leaf(element, PROPERTY, &mut pair);
    let [Some(key), Some(value)] = pair else { return };
    let given = Setting { name: &key.value, text: &value.value, at: key.at, spelling: "" };
    let outcome = match given.text.starts_with("ENC(") {
        true => unmasked(file, &given, reader.report, set_property),
        false => set_property(file, &given, reader.report),
    };
    if let Err(problem) = outcome {
        reader.report.refuse(key.at, problem);
    }
}

fn set_property(file: &mut File, given: &Setting, report: &mut Report) -> Outcome {
    let source = &mut file.draft.database.source;
    let is_of_pool = crate::rules::row_of(POOL, given.name).is_some();
    // Hikari hands these on to the driver.
    match given.name.strip_prefix("dataSource.") {
        Some(name) => source.add_property(name, given.text, given.at),
        None if source.has_own_bean && !is_of_pool => {
            source.add_property(given.name, given.text, given.at)
        }
        None => {
            let thing = format!("the data source's property `{}`", shorten(given.name));
            sources::apply(POOL, given, &thing, source, report);
        }
    }
    Ok(())
}
