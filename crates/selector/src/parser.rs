//! The grammar, from the loosest operator to the tightest, and the checks that need no message.

use crate::candidate::Variable;
use crate::dialect::Dialect;
use crate::error::Fault;
use crate::lexer::{self, Token};
use crate::like::Like;
use crate::number::{Arithmetic, Number};
use crate::regex::Regex;
use crate::tree::{Call, Expression, Order, Pattern, Program, Step};
use crate::xpath::XPath;

pub const MAX_BYTES: usize = 64 << 10;
pub const MAX_NESTING: usize = 100;
const MAX_PATTERNS: usize = 32;

type Parsed<T = Expression> = Result<T, Fault>;

pub fn parse(text: &str, is_artemis: bool) -> Parsed<Program> {
    if text.len() > MAX_BYTES {
        let problem = format!("it is longer than {MAX_BYTES} bytes; shorten it");
        return Err(Fault::new(MAX_BYTES, problem));
    }
    let (dialect @ Dialect { converts_strings, .. }, start) = Dialect::of(text, is_artemis);
    if text[start..].trim_ascii().is_empty() {
        return Ok(Program {
            root: Expression::Bool(true),
            converts_strings,
            reads_only_properties: true,
        });
    }
    let tokens = lexer::tokens(text, start, dialect)?;
    let mut parser = Parser {
        tokens,
        is_artemis,
        next: 0,
        nesting: 0,
        patterns: 0,
        reads_only_properties: true,
    };
    let start = parser.offset();
    let root = parser.any()?;
    if parser.peek() != Token::End {
        return Err(parser.fault("the expression ended before this; add an operator, or remove it"));
    }
    Ok(Program {
        root: condition(root, start)?,
        converts_strings,
        reads_only_properties: parser.reads_only_properties,
    })
}

struct Parser<'a> {
    tokens: Vec<(usize, Token<'a>)>,
    is_artemis: bool,
    next: usize,
    nesting: usize,
    patterns: usize,
    reads_only_properties: bool,
}

impl<'a> Parser<'a> {
    fn any(&mut self) -> Parsed {
        self.joined("OR", Self::all, Expression::Any)
    }

    fn all(&mut self) -> Parsed {
        self.joined("AND", Self::equality, Expression::All)
    }

    fn joined(
        &mut self,
        keyword: &'static str,
        operand: fn(&mut Self) -> Parsed,
        join: fn(Vec<Expression>) -> Expression,
    ) -> Parsed {
        let (start, first) = (self.offset(), operand(self)?);
        if self.peek() != Token::Fixed(keyword) {
            return Ok(first);
        }
        let mut operands = vec![condition(first, start)?];
        while self.eat(keyword) {
            let start = self.offset();
            operands.push(condition(operand(self)?, start)?);
        }
        Ok(join(operands))
    }

    fn equality(&mut self) -> Parsed {
        let mut left = self.comparison()?;
        while let Token::Fixed(operator @ ("=" | "<>" | "IS")) = self.peek() {
            let offset = self.advance();
            let (step, is_negated) = if operator == "IS" {
                let is_negated = self.eat("NOT");
                self.expect("NULL", "IS tests only for null; write IS NULL or IS NOT NULL")?;
                (Step::IsNull, is_negated)
            } else {
                let right = self.comparison()?;
                check_equatable(&left, &right, offset)?;
                (Step::Equal(right), operator == "<>")
            };
            left = negated_if(is_negated, left.then(step));
        }
        Ok(left)
    }

    fn comparison(&mut self) -> Parsed {
        let start = self.offset();
        let mut left = self.sum()?;
        loop {
            left = match self.peek() {
                Token::Fixed("<") => self.order(left, start, Order::Less),
                Token::Fixed("<=") => self.order(left, start, Order::AtMost),
                Token::Fixed(">") => self.order(left, start, Order::Greater),
                Token::Fixed(">=") => self.order(left, start, Order::AtLeast),
                Token::Fixed("NOT" | "LIKE" | "IN" | "BETWEEN") => self.predicate(left, start),
                _ => return Ok(left),
            }?;
        }
    }

    fn order(&mut self, left: Expression, start: usize, order: Order) -> Parsed {
        self.advance();
        Ok(ordered(left, start)?.then(Step::Order(order, self.ordered_sum()?)))
    }

    fn predicate(&mut self, left: Expression, start: usize) -> Parsed {
        let is_negated = self.eat("NOT");
        if self.eat("BETWEEN") {
            let (left, low) = (ordered(left, start)?, self.ordered_sum()?);
            self.expect("AND", "BETWEEN has one bound; write BETWEEN low AND high")?;
            return Ok(left.then(Step::Between { low, high: self.ordered_sum()?, is_negated }));
        }
        let step = if self.eat("LIKE") {
            self.like()?
        } else {
            self.expect("IN", "NOT cannot follow a value; write NOT LIKE, NOT IN or NOT BETWEEN")?;
            if !matches!(left, Expression::Variable(_)) {
                return Err(Fault::new(start, "IN tests only a property or a header; name one"));
            }
            self.members()?
        };
        Ok(negated_if(is_negated, left.then(step)))
    }

    fn like(&mut self) -> Parsed<Step> {
        let pattern = self.string("LIKE takes a pattern; write it in single quotes")?;
        let mut escape = None;
        if self.eat("ESCAPE") {
            let problem = "ESCAPE takes one character; write as in ESCAPE '!'";
            let offset = self.offset();
            escape = Some(self.string(problem)?.parse().or(Err(Fault::new(offset, problem)))?);
        }
        Ok(Step::Like(Like::new(&pattern, escape)))
    }

    fn members(&mut self) -> Parsed<Step> {
        self.expect("(", "IN takes a list; write as in IN ('a', 'b')")?;
        let mut members = Vec::new();
        while members.is_empty() || self.eat(",") {
            members.push(self.string("IN takes strings in single quotes; compare numbers with =")?);
        }
        self.expect(")", "the list is not closed; add a comma or )")?;
        members.sort_unstable();
        Ok(Step::In(members))
    }

    fn ordered_sum(&mut self) -> Parsed {
        let start = self.offset();
        ordered(self.sum()?, start)
    }

    fn sum(&mut self) -> Parsed {
        self.arithmetic(&[("+", Arithmetic::Add), ("-", Arithmetic::Subtract)], Self::product)
    }

    fn product(&mut self) -> Parsed {
        use Arithmetic::*;
        self.arithmetic(&[("*", Multiply), ("/", Divide), ("%", Remainder)], Self::unary)
    }

    fn arithmetic(
        &mut self,
        operators: &[(&'static str, Arithmetic)],
        operand: fn(&mut Self) -> Parsed,
    ) -> Parsed {
        let mut left = operand(self)?;
        while let Some((_, operator)) = operators.iter().find(|(symbol, _)| self.eat(symbol)) {
            left = left.then(Step::Arithmetic(*operator, operand(self)?));
        }
        Ok(left)
    }

    /// Every recursion passes through here.
    fn unary(&mut self) -> Parsed {
        if self.nesting > MAX_NESTING {
            return Err(self.fault(&format!("it nests more than {MAX_NESTING} deep; flatten it")));
        }
        self.nesting += 1;
        let parsed = match self.peek() {
            Token::Fixed(operator @ ("+" | "-" | "NOT" | "(")) => self.prefixed(operator),
            _ => self.primary(),
        };
        self.nesting -= 1;
        parsed
    }

    fn prefixed(&mut self, operator: &str) -> Parsed {
        self.advance();
        let start = self.offset();
        match operator {
            "+" => self.unary(),
            "-" if self.peek() == Token::LeastLongMagnitude => {
                self.advance();
                Ok(Expression::Number(Number::Long(i64::MIN)))
            }
            "-" => Ok(Expression::Negate(self.unary()?.into())),
            // As in Classic, and unlike in SQL, this binds tighter than a comparison.
            "NOT" => Ok(Expression::Not(condition(self.unary()?, start)?.into())),
            _ => {
                let inner = self.any()?;
                self.expect(")", "a parenthesis is still open; add an operator or )")?;
                Ok(inner)
            }
        }
    }

    fn primary(&mut self) -> Parsed {
        let (token, offset) = (self.peek(), self.advance());
        let refuse = |problem| Err(Fault::new(offset, problem));
        match token {
            Token::Name(name) if self.eat("(") => self.call(name, offset),
            Token::Name(name) => {
                let of_artemis = Variable::of_artemis(name).filter(|_| self.is_artemis);
                let variable = of_artemis.unwrap_or_else(|| Variable::named(name));
                self.reads_only_properties &= matches!(variable, Variable::Property(_));
                Ok(Expression::Variable(variable))
            }
            Token::Text(text) => Ok(Expression::Text(unquote(text))),
            Token::Number(number) => Ok(Expression::Number(number)),
            Token::Fixed("TRUE") => Ok(Expression::Bool(true)),
            Token::Fixed("FALSE") => Ok(Expression::Bool(false)),
            Token::Fixed("NULL") => Ok(Expression::Null),
            Token::Fixed("XPATH") => self.xpath(),
            Token::Fixed("XQUERY") => refuse("XQUERY is not supported; use XPATH"),
            Token::LeastLongMagnitude => refuse(lexer::OUT_OF_RANGE),
            _ => refuse("a value is missing; put a name, a number or a string here"),
        }
    }

    fn xpath(&mut self) -> Parsed {
        let offset = self.offset();
        let path = XPath::parse(&self.string("XPATH takes a path; write it in single quotes")?);
        self.reads_only_properties = false;
        Ok(Expression::XPath(path.map_err(|problem| Fault::new(offset, problem))?.into()))
    }

    fn call(&mut self, name: &str, offset: usize) -> Parsed {
        let mut arguments = Vec::new();
        while arguments.is_empty() || self.eat(",") {
            arguments.push((self.offset(), self.any()?));
        }
        self.expect(")", "the arguments are not closed; add a comma or )")?;
        Ok(Expression::Call(self.function(name, offset, arguments)?.into()))
    }

    fn function(
        &mut self,
        name: &str,
        offset: usize,
        arguments: Vec<(usize, Expression)>,
    ) -> Parsed<Call> {
        let count = arguments.len();
        let mut arguments = arguments.into_iter();
        // Only the limit of SPLIT can be absent.
        let mut next = || arguments.next().unwrap_or((offset, Expression::Number(Number::Int(0))));
        Ok(match (name, count) {
            ("MAKELIST", _) => Call::MakeList((0..count).map(|_| next().1).collect()),
            ("INLIST", 2) => Call::InList { list: next().1, item: next().1 },
            ("REGEX", 2) => Call::Regex { pattern: self.pattern(next())?, text: next().1 },
            ("REPLACE", 3) => Call::Replace {
                text: next().1,
                pattern: self.pattern(next())?,
                replacement: next().1,
            },
            ("SPLIT", 2 | 3) => {
                Call::Split { text: next().1, pattern: self.pattern(next())?, limit: next().1 }
            }
            _ => {
                let problem = "no function has this name and number of arguments; use \
                    REGEX(pattern, text), REPLACE(text, pattern, replacement), \
                    SPLIT(text, pattern[, limit]), MAKELIST(item, ...) or INLIST(list, item)";
                return Err(Fault::new(offset, problem));
            }
        })
    }

    fn pattern(&mut self, (offset, argument): (usize, Expression)) -> Parsed<Pattern> {
        self.patterns += 1;
        match argument {
            _ if self.patterns > MAX_PATTERNS => Err(format!(
                "it has more than {MAX_PATTERNS} regular expressions; join some with |"
            )),
            Expression::Text(pattern) => Regex::compile(&pattern).map(Pattern::Compiled),
            computed => Ok(Pattern::Computed(computed)),
        }
        .map_err(|problem| Fault::new(offset, problem))
    }

    fn string(&mut self, problem: &str) -> Parsed<String> {
        let Token::Text(text) = self.peek() else { return Err(self.fault(problem)) };
        self.advance();
        Ok(unquote(text))
    }

    fn expect(&mut self, fixed: &'static str, problem: &str) -> Parsed<()> {
        if self.eat(fixed) { Ok(()) } else { Err(self.fault(problem)) }
    }

    fn eat(&mut self, fixed: &'static str) -> bool {
        let is_next = self.peek() == Token::Fixed(fixed);
        self.next += usize::from(is_next);
        is_next
    }

    /// Gives the offset of the token passed. The end is never passed.
    fn advance(&mut self) -> usize {
        let offset = self.offset();
        self.next += usize::from(self.peek() != Token::End);
        offset
    }

    fn peek(&self) -> Token<'a> {
        self.tokens[self.next].1
    }

    fn offset(&self) -> usize {
        self.tokens[self.next].0
    }

    fn fault(&self, problem: &str) -> Fault {
        Fault::new(self.offset(), problem)
    }
}

fn unquote(text: &str) -> String {
    text.replace("''", "'")
}

fn negated_if(is_negated: bool, test: Expression) -> Expression {
    if is_negated { test.then(Step::Not) } else { test }
}

fn condition(expression: Expression, offset: usize) -> Parsed {
    if expression.is_condition() || matches!(expression, Expression::Variable(_)) {
        return Ok(expression);
    }
    Err(Fault::new(offset, "this is a value where a condition belongs; compare it with something"))
}

fn ordered(expression: Expression, offset: usize) -> Parsed {
    let problem = match expression {
        Expression::Text(_) => "a string has no order; use =, <>, LIKE or IN",
        Expression::Not(_) => "NOT binds tighter than a comparison; write as in NOT (a > 1)",
        _ if expression.is_condition() => "a condition has no order; compare numbers",
        _ => return Ok(expression),
    };
    Err(Fault::new(offset, problem))
}

fn check_equatable(left: &Expression, right: &Expression, offset: usize) -> Parsed<()> {
    use Expression::{Bool, Null, Number, Text};
    let problem = match (left, right) {
        (Null, _) | (_, Null) => "NULL cannot be compared; write IS NULL or IS NOT NULL",
        (Bool(_), Number(_) | Text(_)) => "the types differ; compare a boolean with a boolean",
        _ => return Ok(()),
    };
    Err(Fault::new(offset, problem))
}
