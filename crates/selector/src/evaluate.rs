//! Works a selector out for one message.

use std::borrow::Cow;
use std::cell::OnceCell;

use crate::budget::{Budget, Failed};
use crate::candidate::Candidate;
use crate::datum::Datum;
use crate::number::{Arithmetic, Number};
use crate::regex::{self, Regex};
use crate::tree::{Call, Expression, Order, Pattern, Program, Step};
use crate::xpath::{self, XPath};

/// Finding a property passes over all of them, but skips most of their bytes.
const PROPERTY_BYTES_PER_UNIT: usize = 16;

type Outcome<T> = Result<T, Failed>;

pub fn matches(program: &Program, candidate: &Candidate<'_>) -> bool {
    let evaluation = Evaluation {
        candidate,
        converts_strings: program.converts_strings,
        budget: Budget::full(),
        body: OnceCell::new(),
    };
    evaluation.holds(&program.root).unwrap_or(false)
}

struct Evaluation<'a> {
    candidate: &'a Candidate<'a>,
    converts_strings: bool,
    budget: Budget,
    body: OnceCell<Option<Cow<'a, str>>>,
}

impl<'a> Evaluation<'a> {
    /// Where unknown is as good as false, AND can stop at either.
    fn holds(&self, expression: &'a Expression) -> Outcome<bool> {
        let (operands, decisive) = match expression {
            Expression::All(operands) => (operands, false),
            Expression::Any(operands) => (operands, true),
            _ => return Ok(matches!(self.value(expression)?, Datum::Bool(true))),
        };
        for operand in operands {
            if self.holds(operand)? == decisive {
                return Ok(decisive);
            }
        }
        Ok(!decisive)
    }

    fn value(&self, expression: &'a Expression) -> Outcome<Datum<'a>> {
        match expression {
            Expression::Null => Ok(Datum::Null),
            Expression::Bool(value) => Ok(Datum::Bool(*value)),
            Expression::Number(number) => Ok(Datum::Number(*number)),
            Expression::Text(text) => Ok(Datum::Text(text.into())),
            Expression::Variable(variable) => {
                let properties = &self.candidate.message.properties;
                self.budget.spend(properties.len() / PROPERTY_BYTES_PER_UNIT)?;
                Ok(self.candidate.read(variable))
            }
            Expression::Not(operand) => self.value(operand).map(not),
            Expression::Negate(operand) => self.value(operand).map(|value| match value {
                Datum::Number(number) => Datum::Number(number.negated()),
                _ => Datum::Null,
            }),
            Expression::All(operands) => self.junction(operands, false),
            Expression::Any(operands) => self.junction(operands, true),
            Expression::Chain(first, steps) => {
                steps.iter().try_fold(self.value(first)?, |left, step| self.step(left, step))
            }
            Expression::Call(call) => self.call(call),
            Expression::XPath(path) => self.xpath(path).map(Datum::Bool),
        }
    }

    fn junction(&self, operands: &'a [Expression], decisive: bool) -> Outcome<Datum<'a>> {
        let mut answer = Some(!decisive);
        for operand in operands {
            match self.value(operand)?.truth() {
                Some(truth) if truth == decisive => return Ok(Datum::Bool(decisive)),
                Some(_) => {}
                None => answer = None,
            }
        }
        Ok(answer.into())
    }

    fn step(&self, left: Datum<'a>, step: &'a Step) -> Outcome<Datum<'a>> {
        let truth = match (step, &left) {
            (Step::IsNull, _) => Some(left.is_null()),
            (Step::Equal(right), _) => left.equals(&self.value(right)?, self.converts_strings),
            (_, Datum::Null) => None,
            (Step::Not, _) => return Ok(not(left)),
            (Step::Arithmetic(operator, right), _) => {
                return self.arithmetic(left, *operator, self.value(right)?);
            }
            (Step::Order(order, right), _) => self.order(&left, *order, right)?,
            (Step::Between { low, high, is_negated }, _) => {
                self.between(&left, [low, high], *is_negated)?
            }
            (Step::Like(like), Datum::Text(text)) => Some(like.matches(text, &self.budget)?),
            (Step::Like(_), _) => Some(false),
            (Step::In(members), Datum::Text(text)) => {
                Some(members.binary_search_by(|member| member.as_str().cmp(text)).is_ok())
            }
            (Step::In(_), _) => None,
        };
        Ok(truth.into())
    }

    fn order(
        &self,
        left: &Datum<'a>,
        order: Order,
        right: &'a Expression,
    ) -> Outcome<Option<bool>> {
        let right = self.value(right)?;
        if [left, &right].iter().any(|it| matches!(it, Datum::Opaque | Datum::List(_))) {
            return Err(Failed);
        }
        let ordering = left.compare(&right, self.converts_strings);
        Ok((!right.is_null()).then(|| ordering.is_some_and(|it| order.accepts(it))))
    }

    /// Two comparisons, so a value of another type is neither between nor not between.
    fn between(
        &self,
        value: &Datum<'a>,
        [low, high]: [&'a Expression; 2],
        is_negated: bool,
    ) -> Outcome<Option<bool>> {
        let (to_low, to_high) = match is_negated {
            false => (Order::AtLeast, Order::AtMost),
            true => (Order::Less, Order::Greater),
        };
        let first = self.order(value, to_low, low)?;
        if first == Some(is_negated) {
            return Ok(first);
        }
        let second = self.order(value, to_high, high)?;
        Ok(if second == Some(is_negated) { second } else { first.and(second) })
    }

    fn arithmetic(
        &self,
        left: Datum<'a>,
        operator: Arithmetic,
        right: Datum<'a>,
    ) -> Outcome<Datum<'a>> {
        match (left, operator, right) {
            (_, _, Datum::Null) => Ok(Datum::Null),
            (Datum::Number(left), _, Datum::Number(right)) => {
                Ok(Datum::Number(left.apply(operator, right)))
            }
            (Datum::Text(left), Arithmetic::Add, right) => {
                let right = right.printed()?;
                self.budget.spend(left.len() + right.len())?;
                Ok(Datum::Text(left + right))
            }
            _ => Err(Failed),
        }
    }

    fn call(&self, call: &'a Call) -> Outcome<Datum<'a>> {
        let budget = &self.budget;
        Ok(match call {
            Call::Regex { pattern, text } => match (self.regex(pattern)?, self.value(text)?) {
                (None, _) | (_, Datum::Null) => Datum::Bool(false),
                (Some(regex), text) => Datum::Bool(regex.occurs_in(&text.printed()?, budget)?),
            },
            Call::Replace { text, pattern, replacement } => {
                let (text, replacement) = (self.text(text)?, self.text(replacement)?);
                let regex = self.regex(pattern)?.ok_or(Failed)?;
                Datum::Text(regex.replace(&text, &replacement, budget)?.into())
            }
            Call::Split { text, pattern, limit } => self.split(text, pattern, limit)?,
            Call::MakeList(items) => {
                Datum::List(items.iter().map(|item| self.kept(item)).collect::<Outcome<_>>()?)
            }
            Call::InList { list, item } => Datum::Bool(self.contains(list, &self.value(item)?)?),
        })
    }

    fn split(
        &self,
        text: &'a Expression,
        pattern: &'a Pattern,
        limit: &'a Expression,
    ) -> Outcome<Datum<'a>> {
        let Datum::Number(Number::Int(limit)) = self.value(limit)? else { return Err(Failed) };
        let (text, regex) = (self.text(text)?, self.regex(pattern)?.ok_or(Failed)?);
        let parts = regex.split(&text, limit, &self.budget)?;
        Ok(Datum::List(parts.into_iter().map(|it| Datum::Text(it.to_owned().into())).collect()))
    }

    /// As in Classic, a null member that is reached is an error.
    fn contains(&self, list: &'a Expression, item: &Datum<'a>) -> Outcome<bool> {
        let decide = |member: Outcome<Datum<'a>>| match member {
            Ok(Datum::Null) | Err(Failed) => Some(Err(Failed)),
            Ok(member) => member.is_same(item).then_some(Ok(true)),
        };
        let decision = if let Expression::Call(call) = list
            && let Call::MakeList(members) = &**call
        {
            // The usual form, for which no list need be built.
            members.iter().map(|member| self.value(member)).find_map(decide)
        } else {
            let Datum::List(members) = self.value(list)? else { return Err(Failed) };
            members.into_iter().map(Ok).find_map(decide)
        };
        decision.unwrap_or(Ok(false))
    }

    /// A value that is held while others are made, and so is paid for by its size.
    fn kept(&self, expression: &'a Expression) -> Outcome<Datum<'a>> {
        let value = self.value(expression)?;
        if let Datum::Text(text) = &value {
            self.budget.spend(text.len())?;
        }
        Ok(value)
    }

    fn text(&self, expression: &'a Expression) -> Outcome<Cow<'a, str>> {
        if let Datum::Text(text) = self.value(expression)? { Ok(text) } else { Err(Failed) }
    }

    fn regex(&self, pattern: &'a Pattern) -> Outcome<Option<Cow<'a, Regex>>> {
        let source = match pattern {
            Pattern::Compiled(regex) => return Ok(Some(Cow::Borrowed(regex))),
            Pattern::Computed(source) => self.value(source)?,
        };
        if source.is_null() {
            return Ok(None);
        }
        self.budget.spend(regex::COMPILE_UNITS)?;
        Ok(Some(Cow::Owned(Regex::compile(&source.printed()?).or(Err(Failed))?)))
    }

    fn xpath(&self, path: &XPath) -> Outcome<bool> {
        let Candidate { format, message, .. } = *self.candidate;
        let body = self.body.get_or_init(|| format.text(message, xpath::MAX_BODY_BYTES));
        body.as_ref().map_or(Ok(false), |body| path.matches(body, &self.budget))
    }
}

fn not(value: Datum<'_>) -> Datum<'_> {
    value.truth().map(|truth| !truth).into()
}
