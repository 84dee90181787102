//! Works an XPath expression out over a document. Section numbers are those of XPath 1.0.

use roxmltree::{Attribute, Document, Node};

use super::tree::{Axis, Comparison, Operator, Step, Term, Test};
use crate::budget::{Budget, Failed};

/// What it costs to visit a node or work out a term.
const VISIT_UNITS: usize = 16;

pub type Outcome<T> = Result<T, Failed>;

/// A node, or one of its attributes. Sorts in document order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Item<'a> {
    pub node: Node<'a, 'a>,
    attribute: Option<usize>,
}

pub enum Object<'a> {
    /// In document order, each once.
    Nodes(Vec<Item<'a>>),
    Bool(bool),
    Number(f64),
    Text(String),
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    item: Item<'a>,
    pub position: usize,
    pub size: usize,
    pub budget: &'a Budget,
}

impl<'a> Item<'a> {
    fn of(node: Node<'a, 'a>) -> Self {
        Self { node, attribute: None }
    }

    pub fn attribute(self) -> Option<Attribute<'a, 'a>> {
        self.node.attributes().nth(self.attribute?)
    }

    /// The namespace and the local name.
    pub fn name(self) -> (Option<&'a str>, &'a str) {
        let tag = self.node.tag_name();
        self.attribute().map_or((tag.namespace(), tag.name()), |it| (it.namespace(), it.name()))
    }

    /// Nearest first.
    fn along(self, axis: Axis) -> Box<dyn Iterator<Item = Self> + 'a> {
        let (node, itself) = (self.node, std::iter::once(self));
        // An attribute's parent is its element.
        let ancestors = node.ancestors().skip(self.attribute.is_none().into()).map(Self::of);
        match (axis, self.attribute) {
            (Axis::Itself, _) | (Axis::DescendantOrSelf, Some(_)) => Box::new(itself),
            (Axis::Parent, _) => Box::new(ancestors.take(1)),
            (Axis::Ancestor, _) => Box::new(ancestors),
            (Axis::AncestorOrSelf, _) => Box::new(itself.chain(ancestors)),
            (_, Some(_)) => Box::new(std::iter::empty()),
            (Axis::Child, _) => Box::new(node.children().map(Self::of)),
            (Axis::Descendant, _) => Box::new(node.descendants().skip(1).map(Self::of)),
            (Axis::DescendantOrSelf, _) => Box::new(node.descendants().map(Self::of)),
            (Axis::FollowingSibling, _) => Box::new(node.next_siblings().skip(1).map(Self::of)),
            (Axis::PrecedingSibling, _) => Box::new(node.prev_siblings().skip(1).map(Self::of)),
            (Axis::Attribute, _) => Box::new(
                (0..node.attributes().len()).map(move |at| Self { node, attribute: Some(at) }),
            ),
        }
    }

    fn passes(self, step: &Step) -> bool {
        let is_named = match self.attribute {
            Some(_) => step.axis == Axis::Attribute,
            None => self.node.is_element(),
        };
        match &step.test {
            // Classic drops comments when it reads the body.
            Test::Node => !self.node.is_comment(),
            Test::Text => self.node.is_text(),
            Test::AnyName => is_named,
            Test::Name(name) => is_named && self.name() == (None, name),
        }
    }
}

impl<'a> Object<'a> {
    pub fn boolean(&self) -> bool {
        match self {
            Self::Nodes(items) => !items.is_empty(),
            Self::Bool(value) => *value,
            Self::Number(value) => *value != 0.0 && !value.is_nan(),
            Self::Text(text) => !text.is_empty(),
        }
    }

    pub fn nodes(self) -> Outcome<Vec<Item<'a>>> {
        if let Self::Nodes(items) = self { Ok(items) } else { Err(Failed) }
    }
}

impl<'a> Context<'a> {
    pub fn of(document: &'a Document<'a>, budget: &'a Budget) -> Self {
        Self { item: Item::of(document.root()), position: 1, size: 1, budget }
    }

    pub fn value(&self, term: &Term) -> Outcome<Object<'a>> {
        self.budget.spend(VISIT_UNITS)?;
        match term {
            Term::Root => Ok(Object::Nodes(vec![Item::of(self.item.node.document().root())])),
            Term::Context => Ok(Object::Nodes(vec![self.item])),
            Term::Number(value) => Ok(Object::Number(*value)),
            Term::Text(text) => self.budget.spend(text.len()).map(|()| Object::Text(text.clone())),
            Term::Negate(operand) => Ok(Object::Number(-self.number(&self.value(operand)?)?)),
            Term::Call(function, arguments) => function.call(self, arguments),
            Term::Chain(first, others) => others
                .iter()
                .try_fold(self.value(first)?, |left, (it, right)| self.apply(left, *it, right)),
            Term::Path(start, predicates, steps) => {
                let items = self.filter(self.value(start)?.nodes()?, predicates)?;
                steps.iter().try_fold(items, |from, step| self.step(from, step)).map(Object::Nodes)
            }
        }
    }

    fn step(&self, from: Vec<Item<'a>>, step: &Step) -> Outcome<Vec<Item<'a>>> {
        let mut reached = Vec::new();
        for origin in from {
            self.budget.spend(VISIT_UNITS)?;
            let mut passed = Vec::new();
            for item in origin.along(step.axis) {
                self.budget.spend(VISIT_UNITS)?;
                passed.extend(item.passes(step).then_some(item));
            }
            reached.extend(self.filter(passed, &step.predicates)?);
        }
        self.in_order(reached)
    }

    fn filter(&self, mut items: Vec<Item<'a>>, predicates: &[Term]) -> Outcome<Vec<Item<'a>>> {
        for predicate in predicates {
            self.budget.spend(1)?;
            let (size, mut kept) = (items.len(), Vec::new());
            for (item, position) in items.into_iter().zip(1..) {
                let holds = match (Self { item, position, size, ..*self }).value(predicate)? {
                    Object::Number(wanted) => wanted == position as f64,
                    other => other.boolean(),
                };
                kept.extend(holds.then_some(item));
            }
            items = kept;
        }
        Ok(items)
    }

    fn in_order(&self, mut items: Vec<Item<'a>>) -> Outcome<Vec<Item<'a>>> {
        self.budget.spend(items.len() * VISIT_UNITS)?;
        items.sort_unstable();
        items.dedup();
        Ok(items)
    }

    fn apply(&self, left: Object<'a>, operator: Operator, right: &Term) -> Outcome<Object<'a>> {
        let right = || self.value(right);
        Ok(match operator {
            Operator::Or => Object::Bool(left.boolean() || right()?.boolean()),
            Operator::And => Object::Bool(left.boolean() && right()?.boolean()),
            Operator::Compare(how) => Object::Bool(self.compare(left, how, right()?)?),
            Operator::Arithmetic(apply) => {
                Object::Number(apply(self.number(&left)?, self.number(&right()?)?))
            }
            Operator::Union => {
                Object::Nodes(self.in_order([left.nodes()?, right()?.nodes()?].concat())?)
            }
        })
    }

    /// Section 3.4: a comparison of node sets holds if it holds for any of their members.
    fn compare(&self, left: Object<'a>, how: Comparison, right: Object<'a>) -> Outcome<bool> {
        let has_bool = matches!(left, Object::Bool(_)) || matches!(right, Object::Bool(_));
        let members = |object: Object<'a>| match object {
            Object::Nodes(_) if has_bool => Ok(vec![Object::Bool(object.boolean())]),
            Object::Nodes(items) => {
                items.into_iter().map(|item| self.content(item).map(Object::Text)).collect()
            }
            single => Ok(vec![single]),
        };
        let (lefts, rights) = (members(left)?, members(right)?);
        for (left, right) in lefts.iter().flat_map(|left| rights.iter().map(move |it| (left, it))) {
            self.budget.spend(VISIT_UNITS)?;
            let wants_equal = matches!(how, Comparison::Equal);
            let holds = match (how, left, right) {
                (Comparison::Order(order), ..) => {
                    let ordering = self.number(left)?.partial_cmp(&self.number(right)?);
                    ordering.is_some_and(|it| order.accepts(it))
                }
                _ if has_bool => (left.boolean() == right.boolean()) == wants_equal,
                (_, Object::Text(left), Object::Text(right)) => {
                    self.budget.spend(left.len().min(right.len()))?;
                    (left == right) == wants_equal
                }
                _ => (self.number(left)? == self.number(right)?) == wants_equal,
            };
            if holds {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn content(&self, item: Item<'a>) -> Outcome<String> {
        if let Some(attribute) = item.attribute() {
            self.budget.spend(attribute.value().len())?;
            return Ok(attribute.value().to_owned());
        }
        let mut content = String::new();
        for node in item.node.descendants() {
            let text = if node.is_text() { node.text().unwrap_or("") } else { "" };
            self.budget.spend(VISIT_UNITS + text.len())?;
            content.push_str(text);
        }
        Ok(content)
    }

    /// Section 4.2.
    pub fn string(&self, object: &Object<'a>) -> Outcome<String> {
        let text = match object {
            Object::Nodes(items) => {
                return items.first().map_or(Ok("".into()), |it| self.content(*it));
            }
            Object::Text(text) => text.clone(),
            Object::Bool(value) => value.to_string(),
            // Adding zero takes the sign off a negative zero.
            Object::Number(value) => (value + 0.0).to_string().replace("inf", "Infinity"),
        };
        self.budget.spend(text.len()).map(|()| text)
    }

    /// Section 4.4, which allows no plus sign and no exponent.
    pub fn number(&self, object: &Object<'a>) -> Outcome<f64> {
        let text = match object {
            Object::Number(value) => return Ok(*value),
            Object::Bool(value) => return Ok(f64::from(*value)),
            _ => self.string(object)?,
        };
        let text = text.trim_ascii();
        let is_plain = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-'));
        Ok(text.parse().ok().filter(|_| is_plain).unwrap_or(f64::NAN))
    }
}
