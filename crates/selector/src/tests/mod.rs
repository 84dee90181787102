mod limits;

use std::borrow::Cow;

use ferrymq_message::{
    Destination, Field, Format, FormatTag, Header, Message, Neutral, Operand, Overlay, Reply,
    Revision, Target, Timestamp, Unconvertible, Value,
};

use crate::{Candidate, Selector};

const CASES: &str = include_str!("cases.txt");
const ORDER: &str = r#"<order id="7"><item sku="a">2</item><!-- > --><item sku="b">5</item><n:note xmlns:n="urn:n"> a  b </n:note></order>"#;

/// Fixed properties, and the body as the property `body`.
struct Sample;

impl Format for Sample {
    fn tag(&self) -> FormatTag {
        FormatTag(0)
    }

    fn field<'a>(&self, _: &'a Message, field: Field) -> Operand<'a> {
        if field == Field::Type { Operand::Text("car".into()) } else { Operand::Null }
    }

    fn property<'a>(&self, message: &'a Message, name: &str) -> Operand<'a> {
        match name {
            "i" | "an-int" | "an int" => Operand::Int(7),
            "l" => Operand::Long(7),
            "f" => Operand::Float(1.5),
            "d" => Operand::Double(2.5),
            "s" => Operand::Text("abc".into()),
            "digits" => Operand::Text("12".into()),
            "quote" => Operand::Text("it's".into()),
            "yes" | "no" => Operand::Bool(name == "yes"),
            "bytes" => Operand::Opaque,
            "body" => Operand::Text(String::from_utf8_lossy(&message.body)),
            _ => Operand::Null,
        }
    }

    fn text<'a>(&self, message: &'a Message, max_bytes: usize) -> Option<Cow<'a, str>> {
        (message.body.len() <= max_bytes).then(|| String::from_utf8_lossy(&message.body))
    }

    fn destination(&self, _: &Message) -> Option<Target> {
        Some(Destination::anycast("orders").into())
    }

    fn reply_to(&self, _: &Message) -> Option<Target> {
        unreachable!("a selector reads the field")
    }

    fn revise(&self, _: &Message, _: &Revision) -> Option<Message> {
        unreachable!("a selector changes nothing")
    }

    fn neutral(&self, _: &Message) -> Result<Neutral, Unconvertible> {
        Err(Unconvertible::Because("only one protocol is under test".into()))
    }

    fn reply(&self, _: &Message, _: &Reply) -> Option<Message> {
        unreachable!("a selector answers nothing")
    }
}

fn message(body: &str) -> Message {
    Message {
        header: Header::default(),
        format: Sample.tag(),
        envelope: Default::default(),
        properties: Default::default(),
        body: body.to_owned().into(),
        blob: None,
    }
}

fn candidate(message: &Message) -> Candidate<'_> {
    Candidate { format: &Sample, message, overlay: None, expires_at: None, delivery_count: 0 }
}

fn selects(selector: &str, body: &str) -> bool {
    Selector::parse(selector).unwrap().matches(&candidate(&message(body)))
}

fn cases() -> impl Iterator<Item = (&'static str, &'static str)> {
    let rows = CASES.lines().filter(|row| !row.starts_with('#'));
    rows.map(|row| row.trim_start_matches('!').split_at(8)).map(|(it, text)| (it.trim(), text))
}

fn outcome(text: &str) -> &'static str {
    let (prefix, rest) = text.split_at(text.find("ions:").map_or(0, |at| at + "ions:".len()));
    match Selector::parse(text) {
        Err(_) => "invalid",
        _ if selects(text, ORDER) => "true",
        _ if selects(&format!("{prefix}NOT ({rest})"), ORDER) => "false",
        _ if selects(&format!("{prefix}({rest}) IS NULL"), ORDER) => "unknown",
        _ => "fails",
    }
}

#[test]
fn every_case_has_its_outcome() {
    let wrong: Vec<_> = cases().filter(|(expected, text)| outcome(text) != *expected).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn blanks_and_line_comments_are_passed_over() {
    assert!(selects(" \t", "") && selects("i = 7 -- or 8\n AND yes", ""));
}

#[test]
fn place_in_the_queue_wins_over_the_message() {
    let overlay = Overlay {
        destination: Destination::anycast("DLQ"),
        origin: Destination::multicast("orders"),
        properties: vec![("i".into(), Value::Short(8)), ("s".into(), Value::Null)],
    };
    let message = message("");
    let moved = Candidate {
        overlay: Some(&overlay),
        expires_at: Timestamp::from_unix_ms(5),
        delivery_count: 2,
        ..candidate(&message)
    };
    let text = "i = 8 AND s IS NULL AND l = 7 AND JMSDestination IS NULL \
        AND JMSExpiration = 5 AND JMSRedelivered AND JMSXDeliveryCount = 3";
    assert!(Selector::parse(text).unwrap().matches(&moved));
}

#[test]
fn error_gives_the_position_and_the_fix_and_escapes_the_text() {
    let error = Selector::parse(&format!("é != 1\n{}", "x".repeat(99))).unwrap_err();
    assert_eq!(
        error.to_string(),
        "the selector is invalid at position 3, near \"!= 1\\nxxxxxxxxxxxxxxxxxxxxxxxxxxx\"...: \
         there is no operator !; write <> or NOT"
    );
}

#[test]
fn selector_can_be_shared_between_threads() {
    fn check<T: Send + Sync>() {}
    check::<Selector>();
}

#[test]
fn correlation_id_is_required_only_where_nothing_else_can_match() {
    for (text, required) in [
        ("JMSCorrelationID = 'a''b'", Some("a'b")),
        ("x > 1 AND ('a' = JMSCorrelationID AND y)", Some("a")),
        ("JMSCorrelationID = 'a' OR x", None),
        ("JMSCorrelationID <> 'a'", None),
        ("NOT JMSCorrelationID = 'a'", None),
        ("(JMSCorrelationID = 'a') = FALSE", None),
        ("JMSType = 'a'", None),
    ] {
        assert_eq!(Selector::parse(text).unwrap().required_correlation_id(), required, "{text}");
    }
}

#[test]
fn header_fields_and_xpath_read_more_than_properties() {
    for (text, expected) in [
        ("a = 1 OR REGEX('x', b)", true),
        ("a = 1 OR JMSPriority > 4", false),
        ("INLIST(SPLIT(JMSType, ','), a)", false),
        ("a = 1 AND XPATH '/a'", false),
    ] {
        assert_eq!(Selector::parse(text).unwrap().reads_only_properties(), expected, "{text}");
    }
}

#[test]
fn a_filter_has_artemis_names_and_prefixes_and_a_selector_has_not() {
    for text in [
        "AMQPriority = 4 AND AMQDurable = 'NON_DURABLE' AND AMQExpiration = 0",
        "AMQAddress = 'orders' AND AMQSize = 4",
        "__AMQ_CID <> 'mine'",
        r#""an int" = 7"#,
        "hyphenated_props:an-int = 7",
        "hyphenated_props:convert_string_expressions:digits > an-int",
        "hyphenated_props:no_hyphenated_props:i-1 = 6",
    ] {
        let matches = |it: Selector| it.matches(&candidate(&message("body")));
        assert_eq!(Selector::parse_filter(text).map(matches), Ok(true), "{text}");
        assert!(!Selector::parse(text).is_ok_and(matches), "{text}");
    }
    assert!(Selector::parse_filter("\"open = 1").is_err());
}
