//! What a hook is shown, by name and as text.

use std::time::{Duration, SystemTime};

use ferrymq_plugin::{Connection, Consumer, Destination, Message, Queue, Session};

use crate::abi::{show, suggest};
use crate::values::{body_type, read};

/// Each hook has some of it.
#[derive(Default)]
pub(crate) struct Scene<'a> {
    pub connection: Option<&'a Connection>,
    pub session: Option<&'a Session>,
    pub consumer: Option<&'a Consumer>,
    pub destination: Option<&'a Destination>,
    pub message: Option<Shown<'a>>,
    pub queues: &'a [Queue],
}

pub(crate) enum Shown<'a> {
    Fixed(&'a Message),
    Changeable(&'a mut Message),
}

enum Field {
    One(fn(&Scene) -> Option<String>),
    List(fn(&Scene, usize) -> Option<String>),
}

use Field::{List, One};

const FIELDS: &[(&str, Field)] = &[
    ("now", One(|_| unix_ms(SystemTime::now()))),
    ("destination", One(|it| text(it.destination.or(it.message().map(Message::destination))?))),
    ("connection.id", One(|it| text(it.connection()?.id()))),
    ("connection.protocol", One(|it| text(it.connection()?.protocol()))),
    ("connection.peer", One(|it| text(it.connection()?.peer()))),
    ("connection.user", One(|it| text(it.connection()?.user()?))),
    ("connection.client_id", One(|it| text(it.connection()?.client_id()?))),
    ("session.id", One(|it| text(it.session?.id()))),
    ("consumer.id", One(|it| text(it.consumer?.id()))),
    ("consumer.selector", One(|it| text(it.consumer?.selector()?))),
    ("consumer.is_browser", One(|it| text(it.consumer?.is_browser()))),
    ("consumer.destinations", List(|it, at| text(it.consumer?.destinations().get(at)?))),
    ("queues.name", List(|it, at| text(it.queues.get(at)?.name()))),
    ("queues.destination", List(|it, at| text(it.queues.get(at)?.destination()))),
    ("message.id", One(|it| text(it.message()?.id()))),
    ("message.reply_to", One(|it| text(it.message()?.reply_to()?))),
    ("message.group", One(|it| text(it.message()?.group()?))),
    ("message.user", One(|it| text(it.message()?.user()?))),
    ("message.timestamp", One(|it| unix_ms(it.message()?.timestamp()?))),
    ("message.body_type", One(|it| text(body_type(it.message()?.body())))),
    ("message.body_size", One(|it| text(it.message()?.body_bytes()))),
    ("message.property_names", List(|it, at| text(it.message()?.properties().nth(at)?.0))),
    (CORRELATION_ID, One(|it| text(it.message()?.correlation_id()?))),
    (TYPE, One(|it| text(it.message()?.type_name()?))),
    (IS_PERSISTENT, One(|it| text(it.message()?.is_persistent()))),
    (PRIORITY, One(|it| text(it.message()?.priority()))),
    (EXPIRES_AT, One(|it| unix_ms(it.message()?.expires_at()?))),
];

const CORRELATION_ID: &str = "message.correlation_id";
const TYPE: &str = "message.type";
const IS_PERSISTENT: &str = "message.is_persistent";
const PRIORITY: &str = "message.priority";
const EXPIRES_AT: &str = "message.expires_at";

impl Scene<'_> {
    pub fn message(&self) -> Option<&Message> {
        Some(match self.message.as_ref()? {
            Shown::Fixed(message) => message,
            Shown::Changeable(message) => message,
        })
    }

    fn connection(&self) -> Option<&Connection> {
        let owner =
            self.session.map(Session::connection).or(self.consumer.map(Consumer::connection));
        self.connection.or(owner)
    }

    /// An unknown name is an error, so that no check passes because of a misspelling.
    pub fn field(&self, name: &str, index: usize) -> Result<Option<String>, String> {
        match FIELDS.iter().find(|(known, _)| *known == name) {
            Some((_, One(value))) => Ok(value(self).filter(|_| index == 0)),
            Some((_, List(item))) => Ok(item(self, index)),
            None => {
                let fix = suggest(FIELDS.iter().map(|(known, _)| *known), name);
                Err(format!("{} is no field; {fix}", show(name)))
            }
        }
    }
}

pub(crate) fn set(message: &mut Message, name: &str, value: &str) -> Result<(), String> {
    match name {
        CORRELATION_ID => message.set_correlation_id(value),
        TYPE => message.set_type_name(value),
        IS_PERSISTENT => message.set_persistent(read(value)?),
        PRIORITY => message.set_priority(read(value)?),
        EXPIRES_AT if value.is_empty() => message.set_expires_at(None),
        EXPIRES_AT => {
            let time = SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(read(value)?));
            message.set_expires_at(time);
        }
        _ => {
            let known = [CORRELATION_ID, TYPE, IS_PERSISTENT, PRIORITY, EXPIRES_AT];
            return Err(format!(
                "{} cannot be set; {}",
                show(name),
                suggest(known.into_iter(), name)
            ));
        }
    }
    Ok(())
}

fn text(value: impl ToString) -> Option<String> {
    Some(value.to_string())
}

fn unix_ms(time: SystemTime) -> Option<String> {
    text(time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_millis())
}
