//! FerryMQ's own dialect, `ferrymq.toml`.

mod policies;

use std::path::Path;

use ferrymq_broker::BrokerSettings;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::diagnostics::{Report, shorten};
use crate::draft::{Draft, ListenerDraft};
use crate::rules::Fate::Applied;
use crate::rules::{self, Rules};
use crate::setting::{Apply, Setting, display_size};

type Value<'a> = Spanned<DeValue<'a>>;

#[derive(Clone, Copy)]
enum Entry {
    Key(Apply<Draft>),
    Table(&'static Rules<Apply<Draft>>),
    Names(Apply<Draft>),
    Listeners,
    Policies,
}
use Entry::{Key, Listeners, Names, Policies, Table};

const TOP_LEVEL: &Rules<Entry> = &[
    ("name", Applied(Key(|to, s, _| to.set_name(s, s.line_of_text()?)))),
    ("data_directory", Applied(Key(|to, s, _| s.path().map(|p| to.location.data = s.placed(p))))),
    ("persistent", Applied(Key(|to, s, _| s.boolean().map(|on| to.persistent = on)))),
    (
        "delete_all_messages_on_start",
        Applied(Key(|to, s, _| s.boolean().map(|on| to.delete_all_on_start = on))),
    ),
    ("io_threads", Applied(Key(|to, s, _| s.integer(1..=256).map(|n| to.io_threads = Some(n))))),
    (
        "virtual_topics",
        Applied(Key(|to, s, _| s.boolean().map(|on| to.broker.has_virtual_topics = on))),
    ),
    ("queues", Applied(Names(|to, s, report| to.destinations.add_queue(s, report)))),
    ("topics", Applied(Names(|to, s, report| to.destinations.add_topic(s, report)))),
    ("memory", Applied(Table(MEMORY))),
    ("journal", Applied(Table(JOURNAL))),
    ("admin", Applied(Table(ADMIN))),
    ("listener", Applied(Listeners)),
    ("policy", Applied(Policies)),
];

/// Far beyond any machine, and low enough that sums of sizes cannot overflow.
const MAX_MEMORY_BYTES: u64 = 1 << 50;

const MEMORY: &Rules<Apply<Draft>> = &[
    (
        "limit",
        Applied(|to, s, _| {
            let bytes = s.size(BrokerSettings::MIN_MEMORY_LIMIT_BYTES..=MAX_MEMORY_BYTES)?;
            to.broker.memory_limit_bytes = bytes;
            Ok(())
        }),
    ),
    (
        "queue_limit",
        Applied(|to, s, _| {
            let bytes = s.size(BrokerSettings::MIN_QUEUE_MEMORY_LIMIT_BYTES..=MAX_MEMORY_BYTES)?;
            to.broker.queue_memory_limit_bytes = Some(bytes);
            Ok(())
        }),
    ),
];

const JOURNAL: &Rules<Apply<Draft>> = &[
    ("directory", Applied(|to, s, _| s.path().map(|path| to.location.store = s.placed(path)))),
    ("segment_size", Applied(Draft::set_segment_size)),
];

const ADMIN: &Rules<Apply<Draft>> = &[(
    "address",
    Applied(|to, s, _| {
        to.admin = s
            .text
            .parse()
            .map_err(|error| format!("`{}` is neither \"off\" nor an address: {error}", s.name))?;
        to.admin_at = Some(s.at);
        Ok(())
    }),
)];

const LISTENER: &Rules<Apply<ListenerDraft>> =
    &[("name", Applied(ListenerDraft::set_name)), ("uri", Applied(ListenerDraft::set_uri))];

pub(crate) fn read(file: &Path, text: &str, report: &mut Report) -> Option<Draft> {
    let document = parse(text, report)?;
    let directory = file.parent().unwrap_or(Path::new(""));
    let mut draft = match document.get("listener") {
        Some(_) => Draft::new(directory.join("data")),
        None => Draft::with_default_listener(directory.join("data")),
    };
    let mut reader = Reader { text, report };
    for (key, value) in &document {
        let (name, at) = (key.get_ref().as_ref(), key.span().start);
        match reader.decide(TOP_LEVEL, name, name, at) {
            Some(Key(apply)) => reader.read_value(name, value, apply, &mut draft),
            Some(Table(rules)) => reader.read_table(name, value, rules, &mut draft),
            Some(Names(apply)) => {
                for item in items(value) {
                    reader.read_value(name, item, apply, &mut draft);
                }
            }
            Some(Policies) => draft.broker.policies = policies::read(&mut reader, value),
            Some(Listeners) => reader.read_listeners(value, &mut draft),
            None => {}
        }
    }
    for path in [&mut draft.location.data, &mut draft.location.store].into_iter().flatten() {
        path.value = directory.join(&path.value);
    }
    check_combinations(&document, &draft, report);
    Some(draft)
}

fn parse<'a>(text: &'a str, report: &mut Report) -> Option<DeTable<'a>> {
    if text.trim_start().starts_with('<') {
        report.refuse(0, "the file is named .toml but holds XML; rename it to end in .xml");
        return None;
    }
    let (document, mut errors) = DeTable::parse_recoverable(text);
    if errors.is_empty() {
        return Some(document.into_inner());
    }
    // An error with no place, or a second one on a line, is an echo of another.
    if errors.iter().any(|error| error.span().is_some()) {
        errors.retain(|error| error.span().is_some());
    }
    errors.sort_by_key(|error| error.span().map(|span| span.start));
    let mut next_line_at = 0;
    for error in errors {
        let at = error.span().map(|span| text.floor_char_boundary(span.start));
        if let Some(at) = at {
            if at < next_line_at {
                continue;
            }
            next_line_at = at + text[at..].find('\n').unwrap_or(text.len()) + 1;
        }
        let line = at.map_or("", |at| line_around(text, at));
        let fix = match error.message() {
            _ if line.starts_with("```") => "remove this Markdown fence",
            _ if line.contains(['\u{a0}', '“', '”', '‘', '’']) => {
                "retype the line with plain spaces and straight quotes"
            }
            cause if cause.contains("duplicate") => "keep one",
            cause if cause.contains("recurs") => "nest it less deeply",
            cause if cause.contains("escape") || cause.contains("unicode") => {
                "put text that has backslashes in 'single quotes'"
            }
            _ => "write key = value, with text and sizes in \"quotes\"",
        };
        report.refuse(at, format!("the file is not valid TOML: {}; {fix}", error.message()));
    }
    None
}

/// A single value stands for a list of one.
fn items<'a, 'text>(value: &'a Value<'text>) -> &'a [Value<'text>] {
    value.get_ref().as_array().map_or(std::slice::from_ref(value), |list| &list[..])
}

fn line_around(text: &str, at: usize) -> &str {
    let start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
    text[start..].lines().next().unwrap_or_default()
}

fn check_combinations(document: &DeTable, draft: &Draft, report: &mut Report) {
    let limit = draft.broker.memory_limit_bytes;
    if draft.broker.queue_memory_limit_bytes.is_some_and(|queue_limit| queue_limit > limit) {
        let value = document.get("memory").and_then(|memory| memory.get_ref().get("queue_limit"));
        report.refuse(
            value.map(|value| value.span().start),
            format!(
                "`memory.queue_limit` is above `memory.limit`, which is {}; lower the one or raise \
                 the other",
                display_size(limit)
            ),
        );
    }
    if let Some(journal) = document.get("journal").filter(|_| !draft.persistent) {
        report.notice(journal.span().start, "`journal` is not needed: `persistent` is false");
    }
}

struct Reader<'a> {
    text: &'a str,
    report: &'a mut Report,
}

impl Reader<'_> {
    fn decide<A: Copy>(&mut self, rules: &Rules<A>, key: &str, path: &str, at: usize) -> Option<A> {
        let thing = format!("the key `{}`", shorten(path));
        let is_known_here = rules::names(rules).any(|known| known == key);
        match home_of(key).filter(|_| !is_known_here) {
            Some(home) => {
                self.report.refuse(at, format!("{thing} is out of place; move it {home}"));
                None
            }
            None => rules::decide(rules, key, &thing, at, self.report),
        }
    }

    fn read_listeners(&mut self, value: &Value, draft: &mut Draft) {
        let tables = match value.get_ref() {
            DeValue::Array(tables) if !tables.is_empty() => &tables[..],
            _ => std::slice::from_ref(value),
        };
        for table in tables {
            if table.get_ref().get("uri").is_none() {
                let problem = "this listener has no `uri`; write uri = \"tcp://HOST:PORT\" under \
                               [[listener]]";
                self.report.refuse(table.span().start, problem);
            }
            if table.get_ref().is_table() {
                let mut listener = ListenerDraft::default();
                self.read_table("listener", table, LISTENER, &mut listener);
                draft.add_listener(listener, self.report);
            }
        }
    }

    fn read_table<T>(&mut self, name: &str, value: &Value, rules: &Rules<Apply<T>>, to: &mut T) {
        let Some(table) = value.get_ref().as_table() else {
            let keys = rules::names(rules).collect::<Vec<_>>().join(", ");
            let problem = format!("`{name}` is not a table; write [{name}], and under it: {keys}");
            return self.report.refuse(value.span().start, problem);
        };
        for (key, value) in table {
            let path = format!("{name}.{}", key.get_ref());
            if let Some(apply) = self.decide(rules, key.get_ref(), &path, key.span().start) {
                self.read_value(&path, value, apply, to);
            }
        }
    }

    /// Passes every scalar on as text, so that a value is spelled alike in all dialects.
    fn read_value<T>(&mut self, name: &str, value: &Value, apply: Apply<T>, to: &mut T) {
        let (at, spelling) = (value.span().start, self.text.get(value.span()).unwrap_or_default());
        let text = match value.get_ref() {
            DeValue::Array(_) | DeValue::Table(_) => {
                let problem = format!("`{name}` takes a single value; write it as key = value");
                return self.report.refuse(at, problem);
            }
            DeValue::String(text) if text.contains("${") => {
                let problem = format!(
                    "`{name}` has a placeholder, which only activemq.xml expands; write the value"
                );
                return self.report.refuse(at, problem);
            }
            DeValue::String(text) => text.to_string(),
            DeValue::Integer(number) => i128::from_str_radix(number.as_str(), number.radix())
                .map_or_else(|_| spelling.to_owned(), |number| number.to_string()),
            _ => spelling.to_owned(),
        };
        Setting { name, text: &text, at, spelling }.apply(apply, to, self.report);
    }
}

/// A key that is appended to a file lands in the last table, whichever one was meant.
fn home_of(key: &str) -> Option<String> {
    TOP_LEVEL.iter().find_map(|(name, fate)| match fate {
        Applied(Key(_) | Names(_)) if *name == key => Some("above the first [table]".to_owned()),
        Applied(Table(keys)) if rules::names(keys).any(|known| known == key) => {
            Some(format!("under [{name}]"))
        }
        Applied(Listeners) if rules::names(LISTENER).any(|known| known == key) => {
            Some(format!("under [[{name}]]"))
        }
        Applied(Policies) if rules::names(policies::POLICY).any(|known| known == key) => {
            Some(format!("under [[{name}]]"))
        }
        Applied(Policies) if rules::names(policies::DEAD_LETTERS).any(|known| known == key) => {
            Some(format!("under [{name}.dead_letters]"))
        }
        _ => None,
    })
}
