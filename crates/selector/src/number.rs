//! Numbers, promoted, compared and printed as Classic does it in Java.

use std::cmp::Ordering;
use std::fmt;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Number {
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
}

#[derive(Clone, Copy)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Number {
    pub fn narrowest(value: i64) -> Self {
        value.try_into().map_or(Self::Long(value), Self::Int)
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Int(value) => Self::Int(value.wrapping_neg()),
            Self::Long(value) => Self::Long(value.wrapping_neg()),
            Self::Float(value) => Self::Float(-value),
            Self::Double(value) => Self::Double(-value),
        }
    }

    /// Integers wrap around. Division is never of integers, so a zero divisor is no error.
    pub fn apply(self, operator: Arithmetic, other: Self) -> Self {
        use Arithmetic::*;
        let (left, right) = (self.double(), other.double());
        let long = match (operator, self.long().zip(other.long())) {
            (Add, Some((left, right))) => left.wrapping_add(right),
            (Subtract, Some((left, right))) => left.wrapping_sub(right),
            (Multiply, Some((left, right))) => left.wrapping_mul(right),
            (Add, None) => return Self::Double(left + right),
            (Subtract, None) => return Self::Double(left - right),
            (Multiply, None) => return Self::Double(left * right),
            (Divide, _) => return Self::Double(left / right),
            (Remainder, _) => return Self::Double(left % right),
        };
        match (self, other) {
            (Self::Int(_), Self::Int(_)) => Self::Int(long as i32),
            _ => Self::Long(long),
        }
    }

    /// As `compareTo` has it: NaN equals itself and is the greatest, and -0.0 is below 0.0.
    pub fn compare(self, other: Self) -> Ordering {
        let (left, right) = match (self, other, self.long(), other.long()) {
            (.., Some(left), Some(right)) => return left.cmp(&right),
            (Self::Float(left), _, _, Some(right)) => (left.into(), (right as f32).into()),
            (_, Self::Float(right), Some(left), _) => ((left as f32).into(), right.into()),
            _ => (self.double(), other.double()),
        };
        match (left.is_nan(), right.is_nan()) {
            (false, false) => left.total_cmp(&right),
            (left, right) => left.cmp(&right),
        }
    }

    /// Reads `text` as a number of the same type as this one.
    pub fn parse_alike(self, text: &str) -> Option<Self> {
        match self {
            Self::Int(_) => text.parse().ok().map(Self::Int),
            Self::Long(_) => text.parse().ok().map(Self::Long),
            Self::Float(_) => decimal(text)?.parse().ok().map(Self::Float),
            Self::Double(_) => decimal(text)?.parse().ok().map(Self::Double),
        }
    }

    fn long(self) -> Option<i64> {
        match self {
            Self::Int(value) => Some(value.into()),
            Self::Long(value) => Some(value),
            Self::Float(_) | Self::Double(_) => None,
        }
    }

    fn double(self) -> f64 {
        match self {
            Self::Int(value) => value.into(),
            Self::Long(value) => value as f64,
            Self::Float(value) => value.into(),
            Self::Double(value) => value,
        }
    }
}

/// Java allows blanks and a type suffix, and spells the special values in one way only.
fn decimal(text: &str) -> Option<&str> {
    let text = text.trim_matches(|c| c <= ' ');
    if text.ends_with("NaN") || text.ends_with("Infinity") {
        return Some(text);
    }
    let text = text.strip_suffix(['f', 'F', 'd', 'D']).unwrap_or(text);
    text.ends_with(|c: char| c.is_ascii_digit() || c == '.').then_some(text)
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Int(value) => value.fmt(f),
            Self::Long(value) => value.fmt(f),
            Self::Float(value) => write_decimal(f, value),
            Self::Double(value) => write_decimal(f, value),
        }
    }
}

fn write_decimal<T>(f: &mut fmt::Formatter<'_>, value: T) -> fmt::Result
where
    T: Copy + Into<f64> + fmt::Debug + fmt::UpperExp,
{
    let wide: f64 = value.into();
    if wide.is_infinite() {
        f.write_str(if wide < 0.0 { "-Infinity" } else { "Infinity" })
    } else if wide.is_nan() || wide == 0.0 || (1e-3..1e7).contains(&wide.abs()) {
        write!(f, "{value:?}")
    } else {
        let text = format!("{value:E}");
        f.write_str(&if text.contains('.') { text } else { text.replace('E', ".0E") })
    }
}
