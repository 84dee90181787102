//! A parsed selector. A run of operators is a list, so only nesting, which the parser caps, makes
//! the tree deep.

use std::cmp::Ordering;

use ferrymq_message::Field;

use crate::candidate::Variable;
use crate::like::Like;
use crate::number::{Arithmetic, Number};
use crate::regex::Regex;
use crate::xpath::XPath;

pub struct Program {
    pub root: Expression,
    /// Whether a string is converted to the type that it is compared with.
    pub converts_strings: bool,
    pub reads_only_properties: bool,
}

pub enum Expression {
    Null,
    Bool(bool),
    Number(Number),
    Text(String),
    Variable(Variable),
    Not(Box<Expression>),
    Negate(Box<Expression>),
    All(Vec<Expression>),
    Any(Vec<Expression>),
    /// A value, and what is done to it from left to right.
    Chain(Box<Expression>, Vec<Step>),
    Call(Box<Call>),
    XPath(Box<XPath>),
}

pub enum Step {
    Arithmetic(Arithmetic, Expression),
    Equal(Expression),
    Order(Order, Expression),
    Between {
        low: Expression,
        high: Expression,
        is_negated: bool,
    },
    Like(Like),
    /// Sorted.
    In(Vec<String>),
    IsNull,
    Not,
}

pub enum Call {
    Regex { pattern: Pattern, text: Expression },
    Replace { text: Expression, pattern: Pattern, replacement: Expression },
    Split { text: Expression, pattern: Pattern, limit: Expression },
    MakeList(Vec<Expression>),
    InList { list: Expression, item: Expression },
}

pub enum Pattern {
    Compiled(Regex),
    /// Depends on the message.
    Computed(Expression),
}

#[derive(Clone, Copy)]
pub enum Order {
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Order {
    pub fn accepts(self, ordering: Ordering) -> bool {
        match self {
            Self::Less => ordering.is_lt(),
            Self::AtMost => ordering.is_le(),
            Self::Greater => ordering.is_gt(),
            Self::AtLeast => ordering.is_ge(),
        }
    }
}

impl Expression {
    pub fn then(self, step: Step) -> Self {
        let (first, mut steps) = match self {
            Self::Chain(first, steps) => (first, steps),
            other => (Box::new(other), Vec::with_capacity(1)),
        };
        steps.push(step);
        Self::Chain(first, steps)
    }

    pub fn required_correlation_id(&self) -> Option<&str> {
        const ID: Field = Field::CorrelationId;
        match self {
            Self::All(parts) => parts.iter().find_map(Self::required_correlation_id),
            Self::Chain(first, steps) => match (&**first, &steps[..]) {
                (Self::Variable(Variable::Field(ID)), [Step::Equal(Self::Text(id))])
                | (Self::Text(id), [Step::Equal(Self::Variable(Variable::Field(ID)))]) => Some(id),
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether it can only be true, false or unknown.
    pub fn is_condition(&self) -> bool {
        match self {
            Self::Null | Self::Bool(_) | Self::Not(_) => true,
            Self::All(_) | Self::Any(_) | Self::XPath(_) => true,
            Self::Number(_) | Self::Text(_) | Self::Variable(_) | Self::Negate(_) => false,
            Self::Chain(_, steps) => !matches!(steps.last(), Some(Step::Arithmetic(..))),
            Self::Call(call) => matches!(**call, Call::Regex { .. } | Call::InList { .. }),
        }
    }
}
