//! XPath's grammar. What a word means depends on where it stands, so there is no separate lexer.

use super::functions::Function;
use super::tree::{Axis, Comparison, Operator, Step, Term, Test};
use crate::error::excerpt;
use crate::lexer::span;
use crate::tree::Order;

const MAX_NESTING: usize = 16;
const NODE_TYPES: [&str; 4] = ["node", "text", "comment", "processing-instruction"];

/// From the loosest to the tightest.
const LEVELS: [&[(&str, Operator)]; 7] = [
    &[("or", Operator::Or)],
    &[("and", Operator::And)],
    &[("=", Operator::Compare(Comparison::Equal)), ("!=", Operator::Compare(Comparison::NotEqual))],
    &[
        ("<=", Operator::Compare(Comparison::Order(Order::AtMost))),
        (">=", Operator::Compare(Comparison::Order(Order::AtLeast))),
        ("<", Operator::Compare(Comparison::Order(Order::Less))),
        (">", Operator::Compare(Comparison::Order(Order::Greater))),
    ],
    &[("+", Operator::Arithmetic(|a, b| a + b)), ("-", Operator::Arithmetic(|a, b| a - b))],
    &[
        ("*", Operator::Arithmetic(|a, b| a * b)),
        ("div", Operator::Arithmetic(|a, b| a / b)),
        ("mod", Operator::Arithmetic(|a, b| a % b)),
    ],
    &[("|", Operator::Union)],
];
const UNION_LEVEL: usize = LEVELS.len() - 1;

type Parsed<T = Term> = Result<T, String>;

pub fn parse(text: &str) -> Parsed {
    let mut parser = Parser { rest: text.trim_ascii_start(), nesting: 0 };
    let term = parser.level(0)?;
    if parser.rest.is_empty() { Ok(term) } else { Err(parser.missing("an operator")) }
}

struct Parser<'a> {
    /// Never starts with a blank.
    rest: &'a str,
    nesting: usize,
}

impl<'a> Parser<'a> {
    fn nested(&mut self, level: usize) -> Parsed {
        if self.nesting == MAX_NESTING {
            return Err(format!("the XPath nests more than {MAX_NESTING} deep; flatten it"));
        }
        self.nesting += 1;
        let term = self.level(level);
        self.nesting -= 1;
        term
    }

    fn level(&mut self, level: usize) -> Parsed {
        let Some(operators) = LEVELS.get(level) else { return self.path() };
        if level == UNION_LEVEL && self.eat("-") {
            return Ok(Term::Negate(self.nested(level)?.into()));
        }
        let (first, mut others) = (self.level(level + 1)?, Vec::new());
        while let Some((_, operator)) = operators.iter().find(|(symbol, _)| self.eat(symbol)) {
            others.push((*operator, self.level(level + 1)?));
        }
        Ok(if others.is_empty() { first } else { Term::Chain(first.into(), others) })
    }

    fn path(&mut self) -> Parsed {
        let (mut predicates, mut steps) = (Vec::new(), Vec::new());
        let start = if self.rest.starts_with('/') {
            let after = self.rest[1..].trim_ascii_start();
            if !self.rest.starts_with("//") && !after.starts_with(starts_step) {
                self.advance(1);
            }
            Term::Root
        } else if let Some(primary) = self.primary()? {
            predicates = self.predicates()?;
            primary
        } else {
            steps.push(self.step()?);
            Term::Context
        };
        loop {
            if self.eat("//") {
                steps.push(any_node(Axis::DescendantOrSelf));
            } else if !self.eat("/") {
                break;
            }
            steps.push(self.step()?);
        }
        let is_bare = predicates.is_empty() && steps.is_empty();
        Ok(if is_bare { start } else { Term::Path(start.into(), predicates, steps) })
    }

    fn primary(&mut self) -> Parsed<Option<Term>> {
        let number = &self.rest[..span(self.rest, |c| c.is_ascii_digit() || c == '.')];
        let (name, after_name) = self.name();
        Ok(Some(if self.eat("(") {
            let inner = self.nested(0)?;
            self.expect(")")?;
            inner
        } else if let Some(quote) = self.rest.chars().next().filter(|c| matches!(c, '"' | '\'')) {
            let length =
                self.rest[1..].find(quote).ok_or_else(|| self.missing("a closing quote"))?;
            Term::Text(self.advance(length + 2)[1..=length].to_owned())
        } else if let Ok(value) = number.parse() {
            self.advance(number.len());
            Term::Number(value)
        } else if self.rest.starts_with('$') {
            return Err(unsupported("variable", self.rest));
        } else if after_name.starts_with('(') && !NODE_TYPES.contains(&name) {
            self.call(name)?
        } else {
            return Ok(None);
        }))
    }

    fn call(&mut self, name: &str) -> Parsed {
        let (function, arity) =
            Function::named(name).ok_or_else(|| unsupported("function", name))?;
        self.advance(name.len());
        self.expect("(")?;
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() && !self.eat(",") {
                return Err(self.missing("a comma or )"));
            }
            arguments.push(self.nested(0)?);
        }
        if !arity.contains(&arguments.len()) {
            let count = arguments.len();
            return Err(format!(
                "XPath's {name}() does not take {count} arguments; correct the call"
            ));
        }
        if arguments.is_empty() && arity.contains(&1) {
            arguments.push(Term::Context);
        }
        Ok(Term::Call(function, arguments))
    }

    fn step(&mut self) -> Parsed<Step> {
        if self.eat("..") {
            return Ok(any_node(Axis::Parent));
        }
        if self.eat(".") {
            return Ok(any_node(Axis::Itself));
        }
        Ok(Step { axis: self.axis()?, test: self.test()?, predicates: self.predicates()? })
    }

    fn axis(&mut self) -> Parsed<Axis> {
        let (name, after_name) = self.name();
        if !after_name.starts_with("::") {
            return Ok(if self.eat("@") { Axis::Attribute } else { Axis::Child });
        }
        self.advance(name.len());
        self.expect("::")?;
        Ok(match name {
            "self" => Axis::Itself,
            "child" => Axis::Child,
            "parent" => Axis::Parent,
            "attribute" => Axis::Attribute,
            "descendant" => Axis::Descendant,
            "descendant-or-self" => Axis::DescendantOrSelf,
            "ancestor" => Axis::Ancestor,
            "ancestor-or-self" => Axis::AncestorOrSelf,
            "following-sibling" => Axis::FollowingSibling,
            "preceding-sibling" => Axis::PrecedingSibling,
            _ => return Err(unsupported("axis", name)),
        })
    }

    fn test(&mut self) -> Parsed<Test> {
        let name = self.advance(self.name().0.len());
        if name.is_empty() {
            return if self.eat("*") { Ok(Test::AnyName) } else { Err(self.missing("a name")) };
        }
        if self.eat(":") {
            return Err(format!(
                "the XPath has the namespace prefix {}, which nothing binds; write as in \
                 *[local-name()=\"order\"]",
                excerpt(name)
            ));
        }
        let test = match name {
            _ if !self.eat("(") => return Ok(Test::Name(name.to_owned())),
            "node" => Test::Node,
            "text" => Test::Text,
            _ => return Err(unsupported("node test", name)),
        };
        self.expect(")").map(|()| test)
    }

    fn predicates(&mut self) -> Parsed<Vec<Term>> {
        let mut predicates = Vec::new();
        while self.eat("[") {
            predicates.push(self.nested(0)?);
            self.expect("]")?;
        }
        Ok(predicates)
    }

    /// The name that comes next, which may be empty, and what follows it.
    fn name(&self) -> (&'a str, &'a str) {
        let length = match self.rest.starts_with(starts_name) {
            true => span(self.rest, |c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.')),
            false => 0,
        };
        (&self.rest[..length], self.rest[length..].trim_ascii_start())
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_next = self.rest.starts_with(token)
            && (!token.starts_with(starts_name) || self.name().0 == token);
        if is_next {
            self.advance(token.len());
        }
        is_next
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.missing(token)) }
    }

    fn advance(&mut self, length: usize) -> &'a str {
        let (passed, rest) = self.rest.split_at(length);
        self.rest = rest.trim_ascii_start();
        passed
    }

    fn missing(&self, what: &str) -> String {
        match self.rest {
            "" => format!("the XPath ends too soon; add {what}"),
            rest => format!("the XPath cannot be read from {} on; it needs {what}", excerpt(rest)),
        }
    }
}

fn starts_name(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

fn starts_step(c: char) -> bool {
    starts_name(c) || matches!(c, '*' | '@' | '.')
}

fn any_node(axis: Axis) -> Step {
    Step { axis, test: Test::Node, predicates: Vec::new() }
}

fn unsupported(kind: &str, name: &str) -> String {
    format!("the XPath {kind} {} is not supported; write the path without it", excerpt(name))
}
