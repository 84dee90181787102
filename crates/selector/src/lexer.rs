//! Cuts a selector into tokens.

use crate::dialect::Dialect;
use crate::error::Fault;
use crate::number::Number;

const KEYWORDS: [&str; 13] = [
    "NOT", "AND", "OR", "BETWEEN", "LIKE", "ESCAPE", "IN", "IS", "TRUE", "FALSE", "NULL", "XPATH",
    "XQUERY",
];
const SYMBOLS: [&str; 14] =
    ["<>", "<=", ">=", "<", ">", "=", "+", "-", "*", "/", "%", "(", ")", ","];
pub const OUT_OF_RANGE: &str = "the number does not fit in 64 bits; write it with a decimal point";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Token<'a> {
    /// A symbol, or a keyword in capitals.
    Fixed(&'static str),
    Name(&'a str),
    /// What is between the quotes, inner ones still doubled.
    Text(&'a str),
    Number(Number),
    /// 2^63, which is a long only after a minus.
    LeastLongMagnitude,
    End,
}

/// Each token from `offset` on, with its own offset. The last is [`Token::End`].
pub fn tokens(
    text: &str,
    mut offset: usize,
    dialect: Dialect,
) -> Result<Vec<(usize, Token<'_>)>, Fault> {
    let last_line_end = text.rfind(['\n', '\r']);
    let mut tokens = Vec::new();
    while let Some(first) = text[offset..].chars().next() {
        let rest = &text[offset..];
        offset += if first.is_ascii_whitespace() {
            1
        } else if rest.starts_with("--") && last_line_end > Some(offset) {
            // With no line end after it, Classic reads this as two minus signs.
            span(rest, |c| c != '\n' && c != '\r')
        } else if let Some(comment) = rest.strip_prefix("/*") {
            let unclosed = || Fault::new(offset, "the comment never ends; close it with */");
            comment.find("*/").ok_or_else(unclosed)? + "/**/".len()
        } else {
            let (token, length) =
                token(rest, first, dialect).map_err(|it| Fault::new(offset, it))?;
            tokens.push((offset, token));
            length
        };
    }
    tokens.push((text.len(), Token::End));
    Ok(tokens)
}

type Scanned<'a> = Result<(Token<'a>, usize), &'static str>;

fn token(rest: &str, first: char, dialect: Dialect) -> Scanned<'_> {
    if first == '"' && dialect.is_artemis {
        let length = rest[1..].find('"').ok_or("the name never ends; close it with \"")?;
        return Ok((Token::Name(&rest[1..=length]), length + 2));
    }
    if first == '\'' {
        return string(rest);
    }
    if rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit()) {
        return number(rest);
    }
    if first.is_alphabetic() || matches!(first, '_' | '$') {
        let is_mark = |c| matches!(c, '_' | '$') || (c == '-' && dialect.has_hyphenated_names);
        let word = &rest[..span(rest, |c| c.is_alphanumeric() || is_mark(c))];
        let keyword = KEYWORDS.into_iter().find(|keyword| keyword.eq_ignore_ascii_case(word));
        return Ok((keyword.map_or(Token::Name(word), Token::Fixed), word.len()));
    }
    let symbol = SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol));
    symbol.map(|symbol| (Token::Fixed(symbol), symbol.len())).ok_or(match first {
        '"' => "double quotes mean nothing here; put a string in single quotes",
        '!' => "there is no operator !; write <> or NOT",
        '&' | '|' => "there is no such operator; write AND or OR",
        _ => "this character cannot stand outside a string; a name has letters, digits, _ and $",
    })
}

fn string(rest: &str) -> Scanned<'_> {
    let mut end = 1;
    loop {
        end += rest[end..].find('\'').ok_or("the string never ends; close it with '")?;
        if !rest[end + 1..].starts_with('\'') {
            return Ok((Token::Text(&rest[1..end]), end + 1));
        }
        end += 2;
    }
}

fn number(rest: &str) -> Scanned<'_> {
    let digits_end = |from: usize| from + span(&rest[from..], |c| c.is_ascii_digit());
    let skip = |at: usize, any: &[char]| at + usize::from(rest[at..].starts_with(any));
    let integer = |from: usize, end: usize, radix: u32| {
        let token = match u64::from_str_radix(&rest[from..end], radix) {
            Ok(value) if value == i64::MIN.unsigned_abs() => Token::LeastLongMagnitude,
            Ok(value) => Token::Number(Number::narrowest(value.try_into().or(Err(OUT_OF_RANGE))?)),
            Err(_) => return Err(OUT_OF_RANGE),
        };
        Ok((token, skip(end, &['l', 'L'])))
    };

    if let Some(hex) = rest.strip_prefix("0x").or(rest.strip_prefix("0X")) {
        return match span(hex, |c| c.is_ascii_hexdigit()) {
            0 => Err("0x has no digits; write as in 0x1F"),
            digits => integer(2, 2 + digits, 16),
        };
    }
    let whole_end = digits_end(0);
    let mut end = digits_end(skip(whole_end, &['.']));
    if rest[end..].starts_with(['e', 'E']) {
        let exponent = skip(end + 1, &['+', '-']);
        if digits_end(exponent) > exponent {
            end = digits_end(exponent);
        }
    }
    if end > whole_end {
        let value = rest[..end].parse().or(Err("this is no number; write as in 1.5E3"))?;
        Ok((Token::Number(Number::Double(value)), end))
    } else if !rest.starts_with('0') {
        integer(0, end, 10)
    } else if rest[..end].contains(['8', '9']) {
        Err("a number that starts with 0 is octal, and has no 8 or 9; remove the 0")
    } else {
        integer(0, end, 8)
    }
}

/// How many bytes at the start of `text` are of characters that belong.
pub fn span(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|c| !belongs(c)).unwrap_or(text.len())
}
