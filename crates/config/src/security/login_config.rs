//! The syntax of JAAS's `login.config`: `DOMAIN { CLASS FLAG NAME=VALUE …; … };`.

use std::iter::Peekable;

use crate::setting::Placed;

type Word = Placed<String>;
/// With its place.
type Fault = (usize, &'static str);

pub(super) struct Domain {
    pub name: Word,
    pub modules: Vec<Module>,
}

pub(super) struct Module {
    pub class: Word,
    pub flag: Word,
    pub options: Vec<(Word, Word)>,
}

const MARKS: [char; 4] = ['{', '}', ';', '='];

enum Token {
    Word(String),
    Mark(char),
}

struct Parser {
    tokens: Peekable<std::vec::IntoIter<Placed<Token>>>,
    end: usize,
}

/// The first byte of `text` has the place `start`.
pub(super) fn parse(text: &str, start: usize) -> Result<Vec<Domain>, Fault> {
    let tokens = tokenize(text, start)?.into_iter().peekable();
    let (mut parser, mut domains) =
        (Parser { tokens, end: start + text.trim_end().len() }, Vec::new());
    while parser.tokens.peek().is_some() {
        let name = parser.word("a domain's name is missing here; write NAME { … };")?;
        parser.expect('{', "a `{` is missing after the domain's name; add it")?;
        let mut modules = Vec::new();
        while !parser.skip('}') {
            modules.push(parser.module()?);
        }
        parser.expect(';', "a `;` is missing after the domain's `}`; add it")?;
        domains.push(Domain { name, modules });
    }
    Ok(domains)
}

impl Parser {
    fn module(&mut self) -> Result<Module, Fault> {
        let class = self.word("a module's class or the domain's `}` is missing here; add it")?;
        let flag =
            self.word("the module has no flag; add required, or another, after its class")?;
        let mut options = Vec::new();
        while !self.skip(';') {
            let name = self.word("the module does not end; add a `;` after its options")?;
            self.expect(
                '=',
                "an option has no `=`; write NAME=\"VALUE\", and end a module with `;`",
            )?;
            options.push((name, self.word("an option has no value; add one, in quotes")?));
        }
        Ok(Module { class, flag, options })
    }

    fn word(&mut self, problem: &'static str) -> Result<Word, Fault> {
        match self.tokens.next() {
            Some(Placed { value: Token::Word(value), at }) => Ok(Placed { value, at }),
            other => Err((other.map_or(self.end, |it| it.at), problem)),
        }
    }

    fn skip(&mut self, mark: char) -> bool {
        self.tokens.next_if(|it| matches!(it.value, Token::Mark(it) if it == mark)).is_some()
    }

    fn expect(&mut self, mark: char, problem: &'static str) -> Result<(), Fault> {
        let at = self.tokens.peek().map_or(self.end, |it| it.at);
        if self.skip(mark) { Ok(()) } else { Err((at, problem)) }
    }
}

fn tokenize(text: &str, start: usize) -> Result<Vec<Placed<Token>>, Fault> {
    let (mut rest, mut tokens) = (text.trim_start(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let at = start + text.len() - rest.len();
        let (token, after) = if let Some(comment) = rest.strip_prefix("/*") {
            (None, comment.split_once("*/").ok_or((at, "the comment does not end; add `*/`"))?.1)
        } else if rest.starts_with("//") {
            (None, rest.split_once('\n').unwrap_or_default().1)
        } else if MARKS.contains(&first) {
            (Some(Token::Mark(first)), &rest[1..])
        } else if matches!(first, '"' | '\'') {
            let unclosed = (at, "the text does not end in its line; add a quote");
            let (word, after) = unquote(&rest[1..], first).ok_or(unclosed)?;
            (Some(Token::Word(word)), after)
        } else {
            let ends = |c: char| c.is_whitespace() || MARKS.contains(&c) || c == '"';
            let (word, after) = rest.split_at(rest.find(ends).unwrap_or(rest.len()));
            (Some(Token::Word(word.to_owned())), after)
        };
        tokens.extend(token.map(|value| Placed { value, at }));
        rest = after.trim_start();
    }
    Ok(tokens)
}

/// With what follows the closing `quote`.
fn unquote(text: &str, quote: char) -> Option<(String, &str)> {
    let (mut word, mut chars) = (String::new(), text.chars());
    loop {
        word.push(match chars.next().filter(|c| *c != '\n')? {
            c if c == quote => return Some((word, chars.as_str())),
            '\\' => match chars.next()? {
                'n' => '\n',
                't' => '\t',
                other => other,
            },
            c => c,
        });
    }
}
