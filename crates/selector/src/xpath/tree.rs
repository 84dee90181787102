//! A parsed XPath expression. As in a selector, a run of operators is a list.

use super::functions::Function;
use crate::tree::Order;

pub enum Term {
    Root,
    Context,
    Number(f64),
    Text(String),
    Negate(Box<Term>),
    Chain(Box<Term>, Vec<(Operator, Term)>),
    Call(Function, Vec<Term>),
    /// Nodes, predicates on them as a whole, and steps from those that remain.
    Path(Box<Term>, Vec<Term>, Vec<Step>),
}

#[derive(Clone, Copy)]
pub enum Operator {
    Or,
    And,
    Compare(Comparison),
    Arithmetic(fn(f64, f64) -> f64),
    Union,
}

#[derive(Clone, Copy)]
pub enum Comparison {
    Equal,
    NotEqual,
    Order(Order),
}

pub struct Step {
    pub axis: Axis,
    pub test: Test,
    pub predicates: Vec<Term>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Axis {
    Itself,
    Child,
    Parent,
    Attribute,
    Descendant,
    DescendantOrSelf,
    Ancestor,
    AncestorOrSelf,
    FollowingSibling,
    PrecedingSibling,
}

pub enum Test {
    Node,
    Text,
    AnyName,
    Name(String),
}
