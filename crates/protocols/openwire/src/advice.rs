//! What an advisory tells of, under the names that Classic's Java classes give their fields.

use ferrymq_message::{Item, Value};

use crate::codec::{
    Advice, CommandHeader, ConnectionId, ConnectionInfo, ConsumerId, ConsumerInfo, DestinationKind,
    Identifier, MessageKind, ProducerId, Text, WireDestination, WireMessage,
};

/// The `JMSType` of an advisory.
pub(crate) const TYPE: &str = "Advisory";

/// A field that is null is left out.
type Field = (&'static str, Option<Item>);

/// `None` for any other message, and for an advisory that holds a message or a broker.
pub(crate) fn describe(wire: &WireMessage) -> Option<(&'static str, Item)> {
    if wire.kind != MessageKind::Plain || wire.jms_type.as_ref()?.decode() != TYPE {
        return None;
    }
    let Some(advice) = &wire.advice else { return Some(("null", Item::Value(Value::Null))) };
    let (class, CommandHeader { id, response_required }, own) = match &**advice {
        Advice::Connection(it) => ("ConnectionInfo", it.header, of_connection(it)),
        Advice::Consumer(it) => ("ConsumerInfo", it.header, of_consumer(it)),
        Advice::Producer(it) => {
            let fields = vec![
                ("producerId", it.id.as_ref().map(producer_id).map(object)),
                ("destination", it.destination.as_ref().map(destination)),
                ("dispatchAsync", flag(it.dispatch_async)),
                ("windowSize", number(it.window_bytes)),
            ];
            ("ProducerInfo", it.header, fields)
        }
        Advice::Destination(it) => {
            let fields = vec![
                ("connectionId", it.connection.as_ref().map(connection_id).map(object)),
                ("destination", it.destination.as_ref().map(destination)),
                ("operationType", number(it.operation)),
                ("timeout", number(it.timeout_ms)),
            ];
            ("DestinationInfo", it.header, fields)
        }
        Advice::Unsubscription(it) => {
            let fields = vec![
                ("connectionId", it.connection.as_ref().map(connection_id).map(object)),
                ("clientId", text(&it.client_id)),
                ("subscriptionName", text(&it.subscription_name)),
            ];
            ("RemoveSubscriptionInfo", it.header, fields)
        }
        Advice::Removal(it) => {
            let fields = vec![
                ("objectId", it.id.as_ref().and_then(identifier)),
                ("lastDeliveredSequenceId", number(it.last_delivered)),
            ];
            ("RemoveInfo", it.header, fields)
        }
        Advice::Broker(_) | Advice::Message(_) => return None,
    };
    let header = vec![("commandId", number(id)), ("responseRequired", flag(response_required))];
    Some((class, object([header, own].concat())))
}

/// Never with the password.
fn of_connection(it: &ConnectionInfo) -> Vec<Field> {
    vec![
        ("connectionId", it.id.as_ref().map(connection_id).map(object)),
        ("clientId", text(&it.client_id)),
        ("clientIp", text(&it.client_ip)),
        ("userName", text(&it.user_name)),
        ("brokerMasterConnector", flag(it.is_master_connector)),
        ("manageable", flag(it.is_manageable)),
        ("clientMaster", flag(it.is_client_master)),
        ("faultTolerant", flag(it.is_fault_tolerant)),
        ("failoverReconnect", flag(it.is_failover_reconnect)),
    ]
}

fn of_consumer(it: &ConsumerInfo) -> Vec<Field> {
    vec![
        ("consumerId", it.id.as_ref().map(consumer_id).map(object)),
        ("destination", it.destination.as_ref().map(destination)),
        ("prefetchSize", number(it.prefetch)),
        ("maximumPendingMessageLimit", number(it.max_pending)),
        ("browser", flag(it.is_browser)),
        ("dispatchAsync", flag(it.dispatch_async)),
        ("selector", text(&it.selector)),
        ("clientId", text(&it.client_id)),
        ("subscriptionName", text(&it.subscription_name)),
        ("noLocal", flag(it.no_local)),
        ("exclusive", flag(it.is_exclusive)),
        ("retroactive", flag(it.is_retroactive)),
        ("priority", number(it.priority)),
        ("optimizedAcknowledge", flag(it.optimized_acknowledge)),
        ("noRangeAcks", flag(it.no_range_acks)),
    ]
}

fn identifier(id: &Identifier) -> Option<Item> {
    Some(match id {
        Identifier::Connection(id) => of_class("ConnectionId", connection_id(id)),
        Identifier::Consumer(id) => of_class("ConsumerId", consumer_id(id)),
        Identifier::Producer(id) => of_class("ProducerId", producer_id(id)),
        _ => return None,
    })
}

fn connection_id(id: &ConnectionId) -> Vec<Field> {
    vec![("value", text(&id.value))]
}

fn consumer_id(id: &ConsumerId) -> Vec<Field> {
    member_id(&id.connection, id.session, id.value)
}

fn producer_id(id: &ProducerId) -> Vec<Field> {
    member_id(&id.connection, id.session, id.value)
}

fn member_id(connection: &Option<Text>, session: i64, value: i64) -> Vec<Field> {
    vec![
        ("connectionId", text(connection)),
        ("sessionId", number(session)),
        ("value", number(value)),
    ]
}

/// A destination writes itself as its name and its options, which the wire does not carry.
fn destination(it: &WireDestination) -> Item {
    let class = match it.kind {
        DestinationKind::Queue => "ActiveMQQueue",
        DestinationKind::Topic => "ActiveMQTopic",
        DestinationKind::TemporaryQueue => "ActiveMQTempQueue",
        DestinationKind::TemporaryTopic => "ActiveMQTempTopic",
    };
    let name = text(&Some(it.name.clone()));
    of_class(class, vec![("string", name), ("null", Some(Item::Value(Value::Null)))])
}

/// For an object whose class does not follow from its field.
fn of_class(class: &str, mut fields: Vec<Field>) -> Item {
    fields.insert(0, ("@class", Some(Item::Value(Value::Text(class.into())))));
    object(fields)
}

fn object(fields: Vec<Field>) -> Item {
    Item::Map(fields.into_iter().filter_map(|(name, it)| Some((name.to_owned(), it?))).collect())
}

fn text(text: &Option<Text>) -> Option<Item> {
    Some(Item::Value(Value::Text(text.as_ref()?.decode().into_owned())))
}

fn number(number: impl Into<i64>) -> Option<Item> {
    Some(Item::Value(Value::Long(number.into())))
}

fn flag(flag: bool) -> Option<Item> {
    Some(Item::Value(Value::Bool(flag)))
}
