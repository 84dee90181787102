//! The broker's connections, consumers and queues, as a hook sees them.

use ferrymq_message::Target;
use ferrymq_plugin::host::show_destination;
use ferrymq_plugin::{Connection, Consumer, Queue};

use crate::{ConnectionFacts, ConsumerFacts};

pub(crate) fn connection(facts: &ConnectionFacts) -> Connection {
    let view = Connection::new(facts.number).with_protocol(facts.protocol).with_peer(&facts.peer);
    let view = facts.user.iter().fold(view, |view, user| view.with_user(user));
    facts.client_id.iter().fold(view, |view, client_id| view.with_client_id(client_id))
}

pub(crate) fn consumer(facts: &ConsumerFacts) -> Consumer {
    let ConsumerFacts { id, sources, options, .. } = facts;
    let destinations = sources.iter().map(show_destination);
    let view = Consumer::new(id.0, connection(&facts.connection), destinations);
    let view = options.selector.iter().fold(view, |view, it| view.with_selector(it.text()));
    // A topic cannot be browsed, whatever its subscriber says.
    let is_browser = options.is_browser && !sources.iter().any(|it| it.destination.is_topic());
    if is_browser { view.browsing() } else { view }
}

pub(super) fn queue((name, target): &(std::sync::Arc<str>, Target)) -> Queue {
    Queue::new(name.clone(), show_destination(target))
}
