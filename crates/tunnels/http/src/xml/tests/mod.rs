mod hostile;
mod reading;
/// The codec's own samples, so that a field which it gains is missed here.
#[path = "../../../../../protocols/openwire/src/codec/tests/samples.rs"]
mod samples;

use super::*;
use crate::codec::{ExceptionResponse, Throwable};

/// `~` stands for the package of the commands.
fn read_short(xml: &str) -> Result<Option<Command>, XmlError> {
    read(xml.replace('~', PACKAGE).as_bytes())
}

fn written(command: &Command, exceptions: Exceptions) -> Vec<u8> {
    write(Vec::new(), Some(command), exceptions)
}

fn without_transient_fields(mut command: Command) -> Command {
    match &mut command {
        Command::Message(message) => message.came_by_bridge = false,
        Command::MessageDispatch(it) => it.message.as_mut().unwrap().came_by_bridge = false,
        Command::ConsumerInfo(it) => {
            (it.is_network_subscription, it.network_consumer_path) = (false, None);
        }
        _ => {}
    }
    command
}

#[test]
fn every_command_comes_back_as_it_was_written() {
    for command in samples::samples(12) {
        let read_back = read(&written(&command, Exceptions::Javax));
        assert_eq!(read_back, Ok(Some(without_transient_fields(command))));
    }
    assert_eq!(read(&write(Vec::new(), None, Exceptions::Bare)), Ok(None));
}

#[test]
fn an_exception_says_as_much_as_the_peer_can_rebuild() {
    let class = Some("javax.jms.InvalidSelectorException".into());
    let exception = Some(Throwable { class, message: Some("a<b".into()) });
    let command = Command::ExceptionResponse(ExceptionResponse { exception, ..Default::default() });
    let message = "<detailMessage>a&#x3c;b</detailMessage>";
    for (style, expected) in [
        (Exceptions::Bare, ">".to_owned()),
        (Exceptions::Message, format!(">{message}")),
        (Exceptions::Jakarta, format!(" class=\"jakarta.jms.InvalidSelectorException\">{message}")),
        (Exceptions::Javax, format!(" class=\"javax.jms.InvalidSelectorException\">{message}")),
    ] {
        let xml = String::from_utf8(written(&command, style)).unwrap();
        assert!(xml.contains(&format!("<exception{expected}</exception>")), "{xml}");
    }
}

#[test]
fn a_mutated_document_is_refused_or_gives_a_command_that_can_be_written() {
    const SPLICES: [&str; 9] = [
        " reference=\"..\"",
        " reference=\"../../consumerId[1]\"",
        " class=\"null\"",
        "&#xd83d;",
        "&#xde00;",
        "<null/>",
        "-",
        "99999999999",
        "<![CDATA[",
    ];
    let documents: Vec<_> =
        samples::samples(12).iter().map(|it| written(it, Exceptions::Javax)).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut accepted_count = 0;
    for _ in 0..5000 {
        let mut xml = random.choice(&documents).unwrap().clone();
        let tag_ends: Vec<_> = (0..xml.len()).filter(|at| xml[*at] == b'>').collect();
        let (at, tag_end) = (random.usize(..xml.len()), *random.choice(&tag_ends).unwrap());
        match random.u8(..4) {
            0 => xml[at] = random.u8(..),
            1 => drop(xml.drain(at..(at + random.usize(..40)).min(xml.len()))),
            side => {
                let at = tag_end + usize::from(side == 2);
                xml.splice(at..at, random.choice(SPLICES).unwrap().bytes());
            }
        }
        if let Ok(Some(command)) = read(&xml) {
            assert_eq!(read(&written(&command, Exceptions::Javax)), Ok(Some(command)));
            accepted_count += 1;
        }
    }
    assert!((500..4500).contains(&accepted_count), "{accepted_count}");
}
