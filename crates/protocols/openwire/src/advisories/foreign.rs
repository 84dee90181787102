//! Describes a connection, a consumer or a producer as OpenWire does, whatever protocol it speaks.

use std::borrow::Cow;

use ferrymq_broker::{ConnectionFacts, ConsumerFacts, ProducerFacts};

use crate::codec::{
    ConnectionId, ConnectionInfo, ConsumerId, ConsumerInfo, ProducerId, ProducerInfo, Text,
    WireDestination,
};

pub(super) fn connection_info(connection: &ConnectionFacts) -> ConnectionInfo {
    connection.label.detail().cloned().unwrap_or_else(|| ConnectionInfo {
        id: Some(ConnectionId { value: Some(connection.label.name.as_str().into()) }),
        client_id: connection.client_id.as_deref().map(Text::from),
        user_name: connection.user.as_deref().map(Text::from),
        client_ip: Some(format!("tcp://{}", connection.peer).as_str().into()),
        ..ConnectionInfo::default()
    })
}

pub(super) fn consumer_info(consumer: &ConsumerFacts) -> Cow<'_, ConsumerInfo> {
    let ConsumerFacts { id, connection, sources, options } = consumer;
    if let Some(own) = options.label.detail() {
        return Cow::Borrowed(own);
    }
    let names: Vec<&str> = sources.iter().map(|it| &*it.destination.address).collect();
    let all = |first| WireDestination { name: names.join(",").as_str().into(), ..first };
    Cow::Owned(ConsumerInfo {
        id: Some(ConsumerId {
            connection: Some(connection.label.name.as_str().into()),
            session: options.session,
            value: id.number() as i64,
        }),
        destination: sources.first().map(WireDestination::from).map(all),
        client_id: connection.client_id.as_deref().map(Text::from),
        selector: options.selector.as_ref().map(|it| it.text().into()),
        prefetch: options.prefetch.try_into().unwrap_or(i32::MAX),
        is_browser: options.is_browser,
        no_local: options.no_local,
        is_exclusive: options.is_exclusive,
        is_retroactive: options.is_retroactive,
        priority: options.priority,
        ..ConsumerInfo::default()
    })
}

pub(super) fn producer_info(producer: &ProducerFacts) -> ProducerInfo {
    producer.label.detail().cloned().unwrap_or_else(|| ProducerInfo {
        id: Some(ProducerId {
            connection: Some(producer.connection.label.name.as_str().into()),
            session: -1,
            value: producer.id.number() as i64,
        }),
        ..ProducerInfo::default()
    })
}
