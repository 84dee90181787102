//! The small languages that clients write: selectors, filters, XPath, name patterns and cron.

use bytes::Bytes;
use ferrymq_cron::Cron;
use ferrymq_message::{Format, Header, Message};
use ferrymq_selector::{Candidate, NamePattern, Selector};
use ferrymq_stomp::StompFormat;

use crate::{Target, owned};

/// After a NUL comes the text that the expression is tried on.
pub const EXPRESSION: Target = Target {
    name: "expression",
    run,
    seeds: || {
        owned(&[
            "n IS NULL AND JMSPriority BETWEEN 1 AND 2 * (3 + -4.5e1) % 0x7 OR NOT 'a' IN ('b', 'c')",
            "JMSType LIKE 'a!_%' ESCAPE '!' OR REGEX('a.*', 'ab') OR INLIST(SPLIT('a,b', ','), 'a')",
            "convert_string_expressions:AMQPriority > '3' AND \"a b\" <> 9223372036854775807",
            "XPATH '//a[@b=''c'' and count(d) > 1]/text()'\0<a b='c'>&amp;<d/><d><![CDATA[e]]></d></a>",
            "orders\\.[a-z]+\0orders.eu",
            "*/5 1-3,7 * 2 0",
        ])
    },
};

fn run(input: &[u8]) -> bool {
    let input = String::from_utf8_lossy(input);
    let (text, subject) = input.split_once('\0').unwrap_or((&input, ""));
    let message = Message {
        header: Header::default(),
        format: StompFormat.tag(),
        envelope: Bytes::new(),
        properties: Bytes::from_static(b"n:2\ns:text\n"),
        body: Bytes::copy_from_slice(subject.as_bytes()),
        blob: None,
    };
    let candidate = Candidate {
        format: &StompFormat,
        message: &message,
        overlay: None,
        expires_at: None,
        delivery_count: 1,
    };
    let outcomes = [
        Selector::parse(text).ok().map(|it| it.matches(&candidate)),
        Selector::parse_filter(text).ok().map(|it| it.matches(&candidate)),
        NamePattern::parse(text).ok().map(|it| it.matches(subject)),
        Cron::parse(text).ok().map(|it| it.next_after(1_800_000_000_000).is_some()),
    ];
    outcomes.iter().any(Option::is_some)
}
