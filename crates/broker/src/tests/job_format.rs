//! A format that carries requests to the scheduler, and the names of jobs.

use std::borrow::Cow;

use ferrymq_message::{
    Field, Format, FormatTag, Message, Neutral, Operand, Reply, Revision, Target, Unconvertible,
    Value,
};

use super::rig::destination;

/// Its properties are in its envelope, as lines of `name=value`.
pub struct Lines;

impl Format for Lines {
    fn tag(&self) -> FormatTag {
        FormatTag(1)
    }

    fn field<'a>(&self, _: &'a Message, _: Field) -> Operand<'a> {
        Operand::Null
    }

    fn property<'a>(&self, message: &'a Message, name: &str) -> Operand<'a> {
        let mut lines = str::from_utf8(&message.envelope).unwrap().lines();
        let value = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
        value.map_or(Operand::Null, |value| Operand::Text(value.into()))
    }

    fn text<'a>(&self, _: &'a Message, _: usize) -> Option<Cow<'a, str>> {
        None
    }

    fn destination(&self, _: &Message) -> Option<Target> {
        None
    }

    fn reply_to(&self, _: &Message) -> Option<Target> {
        Some(destination("replies").into())
    }

    fn revise(&self, message: &Message, revision: &Revision) -> Option<Message> {
        let (name, Value::Text(value)) = revision.set_properties.first()? else { return None };
        Some(Message { envelope: format!("{name}={value}").into(), ..message.clone() })
    }

    fn neutral(&self, _: &Message) -> Result<Neutral, Unconvertible> {
        Err(Unconvertible::Because("only one protocol is under test".into()))
    }

    fn reply(&self, _: &Message, _: &Reply) -> Option<Message> {
        None
    }
}
