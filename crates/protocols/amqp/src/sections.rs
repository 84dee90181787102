//! Finds the sections of a message (section 3.2), without copying or decoding its body.

use crate::codec::descriptor::*;
use crate::codec::{Budget, DecodeError, Encoded, Header, Properties, Value, code, take_size};

/// One that the message lacks has no bytes, and the value null.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Section<'a> {
    pub bytes: &'a [u8],
    pub value: Encoded<'a>,
}

/// The start of a body whose first section is a binary or a string, up to its content.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Lead<'a> {
    pub bytes: &'a [u8],
    pub descriptor: u64,
    pub is_text: bool,
    pub content_bytes: usize,
}

/// All of a message that comes before its body's content.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Head<'a> {
    pub header: Section<'a>,
    pub annotations: Section<'a>,
    pub properties: Section<'a>,
    pub application: Section<'a>,
    pub lead: Option<Lead<'a>>,
}

impl<'a> Head<'a> {
    /// Returns the rest too, which need not be whole. Delivery annotations are for one hop, and
    /// are passed over.
    pub fn scan(mut bytes: &'a [u8]) -> Result<(Self, &'a [u8]), DecodeError> {
        let (mut head, mut least) = (Self::default(), HEADER);
        while let Some(mut rest) = bytes.strip_prefix(&[code::DESCRIBED]) {
            let descriptor = Encoded::take(&mut rest)?.as_descriptor();
            let passed = |rest: &[u8]| &bytes[..bytes.len() - rest.len()];
            if !(least..=FOOTER).contains(&descriptor) {
                return Err(DecodeError::BadSection);
            } else if descriptor >= DATA {
                let (first, mut rest) = rest.split_first().ok_or(DecodeError::Truncated)?;
                let is_text = match (descriptor, first & !code::WIDE) {
                    (DATA | VALUE, code::BINARY_8) => false,
                    (VALUE, code::STRING_8) => true,
                    _ => return Ok((head, bytes)),
                };
                let content_bytes = take_size(*first, &mut rest)? as usize;
                head.lead = Some(Lead { bytes: passed(rest), descriptor, is_text, content_bytes });
                return Ok((head, rest));
            }
            let value = Encoded::take(&mut rest)?;
            let section = Section { bytes: passed(rest), value };
            match descriptor {
                HEADER => head.header = section,
                MESSAGE_ANNOTATIONS => head.annotations = section,
                PROPERTIES => head.properties = section,
                APPLICATION_PROPERTIES => head.application = section,
                _ => {}
            }
            (bytes, least) = (rest, descriptor + 1);
        }
        if bytes.is_empty() { Ok((head, bytes)) } else { Err(DecodeError::BadSection) }
    }

    pub fn parts(&self) -> [&'a [u8]; 5] {
        let Self { header, annotations, properties, application, .. } = self;
        [header.bytes, annotations.bytes, properties.bytes, application.bytes, self.lead_bytes()]
    }

    pub fn lead_bytes(&self) -> &'a [u8] {
        self.lead.map_or(&[], |lead| lead.bytes)
    }

    pub fn header(&self) -> Result<Header, DecodeError> {
        let list = self.header.value;
        if list.is_null() { Ok(Header::default()) } else { Header::from_list(list) }
    }

    pub fn properties(&self) -> Result<Properties<'a>, DecodeError> {
        let list = self.properties.value;
        if list.is_null() { Ok(Properties::default()) } else { Properties::from_list(list) }
    }

    pub fn validate(&self, budget: &mut Budget) -> Result<(), DecodeError> {
        for map in [self.annotations.value, self.application.value] {
            check_kind(FOOTER, map)?;
            budget.validate(map)?;
        }
        budget.validate(self.properties.value)
    }

    /// The sections from the body on, each with its descriptor. `rest` must be whole.
    pub fn tail(
        &self,
        mut rest: &'a [u8],
    ) -> impl Iterator<Item = Result<(u64, Content<'a>), DecodeError>> {
        let first = self.lead.map(|Lead { descriptor, is_text, content_bytes, .. }| {
            let content = rest.split_off(..content_bytes).ok_or(DecodeError::Truncated)?;
            Ok((
                descriptor,
                if is_text { Content::Text(content) } else { Content::Binary(content) },
            ))
        });
        let next = move || {
            let section = (!rest.is_empty()).then(|| take_section(&mut rest))?;
            Some(section.inspect_err(|_| rest = &[]))
        };
        first.into_iter().chain(std::iter::from_fn(next))
    }

    pub fn validate_tail(&self, rest: &'a [u8], budget: &mut Budget) -> Result<(), DecodeError> {
        self.tail(rest).try_for_each(|section| match section? {
            (_, Content::Other(value)) => budget.validate(value),
            _ => Ok(()),
        })
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Content<'a> {
    Binary(&'a [u8]),
    Text(&'a [u8]),
    Other(Encoded<'a>),
}

fn take_section<'a>(rest: &mut &'a [u8]) -> Result<(u64, Content<'a>), DecodeError> {
    let Value::Described(descriptor @ DATA..=FOOTER, value) = Encoded::take(rest)?.value()? else {
        return Err(DecodeError::BadSection);
    };
    check_kind(descriptor, value)?;
    let content = match value.value()? {
        Value::Binary(bytes) => Content::Binary(bytes),
        Value::Text(bytes) => Content::Text(bytes),
        _ => Content::Other(value),
    };
    Ok((descriptor, content))
}

/// Qpid's encoders write null for a section without content.
fn check_kind(descriptor: u64, value: Encoded<'_>) -> Result<(), DecodeError> {
    match (descriptor, value.value()?) {
        (VALUE, _)
        | (_, Value::Null)
        | (DATA, Value::Binary(_))
        | (SEQUENCE, Value::List(_))
        | (FOOTER, Value::Map(_)) => Ok(()),
        _ => Err(DecodeError::WrongType),
    }
}
