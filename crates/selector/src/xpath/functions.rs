//! The core function library of XPath 1.0, section 4.

use std::ops::RangeInclusive;

use super::evaluate::{Context, Item, Object, Outcome};
use super::tree::Term;

#[derive(Clone, Copy)]
pub enum Function {
    Position,
    Last,
    Count,
    Sum,
    Constant(bool),
    Boolean,
    Not,
    Substring,
    Translate,
    OfName(fn(Item<'_>) -> String),
    OfNumber(fn(f64) -> f64),
    OfStrings(fn(&[String]) -> Object<'static>),
}

impl Function {
    /// With the number of arguments that it takes. A lone optional one is the context node.
    pub fn named(name: &str) -> Option<(Self, RangeInclusive<usize>)> {
        use Object::{Bool, Number, Text};
        let strings = Self::OfStrings;
        Some(match name {
            "position" => (Self::Position, 0..=0),
            "last" => (Self::Last, 0..=0),
            "count" => (Self::Count, 1..=1),
            "sum" => (Self::Sum, 1..=1),
            "true" => (Self::Constant(true), 0..=0),
            "false" => (Self::Constant(false), 0..=0),
            "boolean" => (Self::Boolean, 1..=1),
            "not" => (Self::Not, 1..=1),
            "substring" => (Self::Substring, 2..=3),
            "translate" => (Self::Translate, 3..=3),
            "name" => (Self::OfName(qualified_name), 0..=1),
            "local-name" => (Self::OfName(|item| item.name().1.into()), 0..=1),
            "namespace-uri" => (Self::OfName(|item| item.name().0.unwrap_or("").into()), 0..=1),
            "number" => (Self::OfNumber(|value| value), 0..=1),
            "floor" => (Self::OfNumber(f64::floor), 1..=1),
            "ceiling" => (Self::OfNumber(f64::ceil), 1..=1),
            "round" => (Self::OfNumber(round), 1..=1),
            "string" => (strings(|it| Text(it.concat())), 0..=1),
            "concat" => (strings(|it| Text(it.concat())), 2..=usize::MAX),
            "starts-with" => (strings(|it| Bool(it[0].starts_with(&it[1]))), 2..=2),
            "contains" => (strings(|it| Bool(it[0].contains(&it[1]))), 2..=2),
            "string-length" => (strings(|it| Number(it[0].chars().count() as f64)), 0..=1),
            "substring-before" => (strings(|it| Text(halves(it).0.into())), 2..=2),
            "substring-after" => (strings(|it| Text(halves(it).1.into())), 2..=2),
            "normalize-space" => (strings(|it| Text(normalize_space(&it[0]))), 0..=1),
            _ => return None,
        })
    }

    pub fn call<'a>(self, context: &Context<'a>, arguments: &[Term]) -> Outcome<Object<'a>> {
        let value = |index: usize| context.value(&arguments[index]);
        let number = |index| context.number(&value(index)?);
        let string = |index| context.string(&value(index)?);
        Ok(match self {
            Self::Position => Object::Number(context.position as f64),
            Self::Last => Object::Number(context.size as f64),
            Self::Count => Object::Number(value(0)?.nodes()?.len() as f64),
            Self::Sum => {
                let addend = |item| context.number(&Object::Text(context.content(item)?));
                Object::Number(value(0)?.nodes()?.into_iter().map(addend).sum::<Outcome<_>>()?)
            }
            Self::Constant(value) => Object::Bool(value),
            Self::Boolean => Object::Bool(value(0)?.boolean()),
            Self::Not => Object::Bool(!value(0)?.boolean()),
            Self::Substring => {
                let start = round(number(1)?);
                let end = if arguments.len() > 2 { start + round(number(2)?) } else { f64::MAX };
                let is_within = |position: u32| (start..end).contains(&position.into());
                let text = string(0)?;
                let kept = text.chars().zip(1..).filter(|it| is_within(it.1));
                Object::Text(kept.map(|it| it.0).collect())
            }
            Self::Translate => {
                let (text, from, to) = (string(0)?, string(1)?, string(2)?);
                context.budget.spend(text.len().saturating_mul(from.len()))?;
                let translate = |c| match from.chars().position(|it| it == c) {
                    Some(index) => to.chars().nth(index),
                    None => Some(c),
                };
                Object::Text(text.chars().filter_map(translate).collect())
            }
            Self::OfName(read) => {
                let name = value(0)?.nodes()?.first().map(|it| read(*it)).unwrap_or_default();
                context.budget.spend(name.len())?;
                Object::Text(name)
            }
            Self::OfNumber(apply) => Object::Number(apply(number(0)?)),
            Self::OfStrings(apply) => {
                apply(&(0..arguments.len()).map(string).collect::<Outcome<Vec<_>>>()?)
            }
        })
    }
}

/// Halves go up, not away from zero.
fn round(value: f64) -> f64 {
    (value + 0.5).floor()
}

fn halves(arguments: &[String]) -> (&str, &str) {
    arguments[0].split_once(&arguments[1]).unwrap_or_default()
}

fn normalize_space(text: &str) -> String {
    text.split_ascii_whitespace().collect::<Vec<_>>().join(" ")
}

/// As the body spells it, since several prefixes can stand for one namespace.
fn qualified_name(item: Item<'_>) -> String {
    let start = match item.attribute() {
        Some(attribute) => attribute.range().start,
        None if item.node.is_element() => item.node.range().start + "<".len(),
        None => return String::new(),
    };
    let markup = &item.node.document().input_text()[start..];
    markup.split([' ', '\t', '\r', '\n', '/', '>', '=']).next().unwrap_or_default().to_owned()
}
