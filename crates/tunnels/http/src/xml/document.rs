//! A document's elements, and the way through them: references are followed, and every step is
//! paid for from a budget, so that the work and the result stay in proportion to the input.

use std::borrow::Cow;
use std::cell::Cell;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use ferrymq_uri::safe_text::shorten;
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use super::XmlError;

/// An exception's causes are nested, though nothing reads them.
const MAX_ELEMENT_DEPTH: usize = 64;
/// Enough for the longest answer to XA's recover.
const MAX_ELEMENTS: usize = 200_000;
/// For what is read, references included. It also ends a loop of references.
const MAX_VALUE_DEPTH: usize = 24;
const BUDGET_PER_BYTE: usize = 4;
const LEAST_BUDGET: usize = 256 << 10;

pub struct Document<'a> {
    /// In the order of their start tags.
    elements: Vec<Element<'a>>,
    budget: Cell<usize>,
}

#[derive(Default)]
struct Element<'a> {
    name: String,
    class: Option<String>,
    reference: Option<String>,
    text: Cow<'a, str>,
    parent: Option<usize>,
    children: Vec<usize>,
}

impl<'a> Document<'a> {
    pub fn parse(xml: &'a [u8]) -> Result<Self, XmlError> {
        let xml = str::from_utf8(xml).map_err(|it| XmlError::Malformed(it.valid_up_to() as u64))?;
        let mut reader = Reader::from_str(xml);
        reader.config_mut().expand_empty_elements = true;
        let (mut elements, mut open) = (Vec::<Element<'_>>::new(), Vec::<usize>::new());
        let mut high_surrogate = None;
        loop {
            let malformed = XmlError::Malformed(reader.buffer_position());
            let Ok(event) = reader.read_event() else { return Err(malformed) };
            let earlier_surrogate = high_surrogate.take();
            match (event, open.last().copied()) {
                (Event::Start(_), _) if open.len() == MAX_ELEMENT_DEPTH => {
                    return Err(XmlError::TooDeep(MAX_ELEMENT_DEPTH));
                }
                (Event::Start(_), _) if elements.len() == MAX_ELEMENTS => {
                    return Err(XmlError::TooManyElements(MAX_ELEMENTS));
                }
                (Event::Start(tag), parent) if parent.is_some() || elements.is_empty() => {
                    let index = elements.len();
                    elements.push(Element::new(&tag, parent).ok_or(malformed)?);
                    parent.into_iter().for_each(|parent| elements[parent].children.push(index));
                    open.push(index);
                }
                (Event::End(_), Some(_)) => drop(open.pop()),
                (Event::Text(text), Some(at)) => elements[at].append(text.xml10_content()),
                (Event::CData(text), Some(at)) => elements[at].append(text.xml10_content()),
                (Event::GeneralRef(name), Some(at)) => {
                    let code = character_code(&name).ok_or(XmlError::Entity)?;
                    push_code(elements[at].text.to_mut(), code, earlier_surrogate);
                    high_surrogate = Some(code).filter(|code| (0xd800..0xdc00).contains(code));
                }
                (Event::Text(text), None) if text.trim().is_empty() => {}
                (Event::Comment(_) | Event::Decl(_) | Event::PI(_), _) => {}
                (Event::DocType(_), _) => return Err(XmlError::Entity),
                (Event::Eof, None) if !elements.is_empty() => break,
                _ => return Err(malformed),
            }
        }
        let budget = xml.len().saturating_mul(BUDGET_PER_BYTE).saturating_add(LEAST_BUDGET);
        Ok(Self { elements, budget: Cell::new(budget) })
    }

    pub fn root(&self) -> Node<'_> {
        Node { document: self, index: 0, depth: 0 }
    }
}

impl<'a> Element<'a> {
    fn new(tag: &BytesStart<'_>, parent: Option<usize>) -> Option<Self> {
        let mut element = Self { name: tag.name().0.to_owned(), parent, ..Self::default() };
        // The check for repeated attributes would take quadratic time.
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.ok()?;
            match attribute.key.0 {
                "class" => element.class = Some(attribute.value.into_owned()),
                "reference" => element.reference = Some(attribute.value.into_owned()),
                _ => {}
            }
        }
        Some(element)
    }

    fn append(&mut self, text: Cow<'a, str>) {
        if self.text.is_empty() {
            self.text = text;
        } else if self.children.is_empty() {
            self.text.to_mut().push_str(&text);
        }
    }
}

/// XStream also writes codes that XML forbids, such as `&#x0;`.
fn character_code(reference: &str) -> Option<u32> {
    match reference {
        "lt" => Some('<'.into()),
        "gt" => Some('>'.into()),
        "amp" => Some('&'.into()),
        "quot" => Some('"'.into()),
        "apos" => Some('\''.into()),
        _ => match reference.strip_prefix("#x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok(),
            None => reference.strip_prefix('#')?.parse().ok(),
        },
    }
}

/// A surrogate stands as U+FFFD unless the next code completes its pair.
fn push_code(text: &mut String, mut code: u32, earlier_surrogate: Option<u32>) {
    if let (Some(high), 0xdc00..0xe000) = (earlier_surrogate, code) {
        text.pop();
        code = 0x10000 + ((high - 0xd800) << 10) + (code - 0xdc00);
    }
    text.push(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER));
}

/// An element, as it is reached from the root.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    document: &'a Document<'a>,
    index: usize,
    depth: usize,
}

impl<'a> Node<'a> {
    pub fn name(self) -> &'a str {
        &self.element().name
    }

    pub fn class(self) -> Option<&'a str> {
        self.element().class.as_deref()
    }

    pub fn children(self) -> Result<impl ExactSizeIterator<Item = Self>, XmlError> {
        if self.depth == MAX_VALUE_DEPTH {
            return Err(XmlError::TooDeep(MAX_VALUE_DEPTH));
        }
        let children = &self.value()?.children;
        self.spend(children.len())?;
        Ok(children.iter().map(move |&index| Self { index, depth: self.depth + 1, ..self }))
    }

    pub fn child(self, name: &str) -> Result<Option<Self>, XmlError> {
        Ok(self.children()?.find(|child| child.name() == name))
    }

    pub fn text(self) -> Result<&'a str, XmlError> {
        let text = &self.value()?.text;
        self.spend(text.len())?;
        Ok(text)
    }

    pub fn parse<T: FromStr>(self, expected: &'static str) -> Result<T, XmlError> {
        self.text()?.trim().parse().map_err(|_| self.bad_value(expected))
    }

    /// Older versions of XStream break base64 into lines.
    pub fn bytes(self) -> Result<Bytes, XmlError> {
        let text = self.text()?;
        let joined = || text.split_ascii_whitespace().collect::<String>();
        let bytes = BASE64_STANDARD.decode(text).or_else(|_| BASE64_STANDARD.decode(joined()));
        bytes.map(Bytes::from).map_err(|_| self.bad_value("base64"))
    }

    pub fn bad_value(self, expected: &'static str) -> XmlError {
        XmlError::BadValue { element: shorten(self.name()), expected }
    }

    pub fn spend(self, amount: usize) -> Result<(), XmlError> {
        let budget = &self.document.budget;
        budget.set(budget.get().checked_sub(amount).ok_or(XmlError::TooMuchRecalled)?);
        Ok(())
    }

    fn element(self) -> &'a Element<'a> {
        &self.document.elements[self.index]
    }

    /// XStream writes an object once, and after that a path to it, such as `../../a/b[2]`.
    fn value(self) -> Result<&'a Element<'a>, XmlError> {
        let Some(path) = &self.element().reference else { return Ok(self.element()) };
        let elements = &self.document.elements;
        let astray = || XmlError::BadReference(shorten(self.name()));
        let mut at = self.index;
        for step in path.split('/') {
            let Element { parent, children, .. } = &elements[at];
            self.spend(1 + step.len() + if step == ".." { 0 } else { children.len() })?;
            let (name, number) = match step.strip_suffix(']').and_then(|it| it.split_once('[')) {
                Some((name, number)) => (name, number.parse().map_err(|_| astray())?),
                None => (step, 1_usize),
            };
            let mut named = children.iter().copied().filter(|it| elements[*it].name == name);
            let next = if step == ".." { *parent } else { named.nth(number.wrapping_sub(1)) };
            at = next.ok_or_else(astray)?;
        }
        Some(&elements[at])
            .filter(|it| at < self.index && it.reference.is_none())
            .ok_or_else(astray)
    }
}
