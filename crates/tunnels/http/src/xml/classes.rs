//! The table of classes and their fields. Transient Java fields do not travel, and have no row.

use super::document::Node;
use super::fields::{Field, Fields, Object, fields};
use super::{Output, XmlError};
use crate::codec::*;

/// `Type = JavaClass { rows }`, and perhaps markup for fields that only Java has.
macro_rules! classes {
    ($($type:ident = $class:ident { $($rows:tt)* } $($markup:literal)?)*) => {$(
        fields! { $type { $($rows)* } }

        impl Object for $type {
            const EXPECTED: &str = concat!("a ", stringify!($class));
            const IMPLIED: &str = stringify!($class);

            fn class(&self) -> &'static str {
                Self::IMPLIED
            }

            fn read(class: &str, node: Node<'_>) -> Result<Option<Self>, XmlError> {
                (class == Self::IMPLIED).then(|| Self::read_fields(node)).transpose()
            }

            fn write(&self, output: &mut Output) {
                self.write_fields(output);
                $(output.markup($markup);)?
            }
        }
    )*};
}

/// An enum whose variants each hold an [`Object`].
macro_rules! choice {
    ($type:ident, $expected:literal: $($variant:ident)*) => {
        impl Object for $type {
            const EXPECTED: &str = $expected;

            fn class(&self) -> &'static str {
                match self {
                    $(Self::$variant(inner) => inner.class(),)*
                }
            }

            fn read(class: &str, node: Node<'_>) -> Result<Option<Self>, XmlError> {
                // One function for each variant keeps this one's stack frame small.
                type Read = fn(&str, Node<'_>) -> Result<Option<$type>, XmlError>;
                let readers: &[Read] =
                    &[$(|class, node| Ok(Object::read(class, node)?.map($type::$variant))),*];
                readers.iter().find_map(|read| read(class, node).transpose()).transpose()
            }

            fn write(&self, output: &mut Output) {
                match self {
                    $(Self::$variant(inner) => Object::write(inner, output),)*
                }
            }
        }
    };
}

macro_rules! commands {
    ($($type:ident { $($rows:tt)* } $($markup:literal)?)*) => {
        classes! {$(
            $type = $type {
                header.id: commandId, header.response_required: responseRequired, $($rows)*
            } $($markup)?
        )*}
        choice!(Command, "a command": Message $($type)*);
    };
}

commands! {
    MessageDispatch {
        consumer: consumerId, destination: destination, message: message,
        redelivery_count: redeliveryCounter,
    }
    MessageAck {
        kind: ackType, consumer: consumerId, first: firstMessageId, last: lastMessageId,
        destination: destination, transaction: transactionId, count: messageCount,
        poison_cause: poisonCause,
    }
    Response { correlation_id: correlationId, }
    ExceptionResponse { correlation_id: correlationId, exception: exception, }
    DataArrayResponse { correlation_id: correlationId, data: data, }
    IntegerResponse { correlation_id: correlationId, result: result, }
    BrokerInfo {
        id: brokerId, url: brokerURL, is_slave: slaveBroker, is_master: masterBroker,
        is_fault_tolerant: faultTolerantConfiguration, is_network: networkConnection,
        is_duplex: duplexConnection, peers: peerBrokerInfos, name: brokerName,
        connection_number: connectionId, upload_url: brokerUploadUrl,
        network_properties: networkProperties,
    }
    ConnectionInfo {
        id: connectionId, client_id: clientId, client_ip: clientIp, user_name: userName,
        password: password, broker_path: brokerPath, is_master_connector: brokerMasterConnector,
        is_manageable: manageable, is_client_master: clientMaster,
        is_fault_tolerant: faultTolerant, is_failover_reconnect: failoverReconnect,
    }
    SessionInfo { id: sessionId, }
    ConsumerInfo {
        id: consumerId, destination: destination, prefetch: prefetchSize,
        max_pending: maximumPendingMessageLimit, is_browser: browser,
        dispatch_async: dispatchAsync, selector: selector, client_id: clientId,
        subscription_name: subscriptionName, no_local: noLocal, is_exclusive: exclusive,
        is_retroactive: retroactive, priority: priority, broker_path: brokerPath,
        optimized_acknowledge: optimizedAcknowledge, no_range_acks: noRangeAcks,
        predicate: additionalPredicate,
    }
    // XStream runs no constructor, so Classic would find this counter null.
    ProducerInfo {
        id: producerId, destination: destination, broker_path: brokerPath,
        dispatch_async: dispatchAsync, window_bytes: windowSize,
    } "<sentCount>0</sentCount>"
    TransactionInfo { operation: type, connection: connectionId, transaction: transactionId, }
    DestinationInfo {
        connection: connectionId, destination: destination, operation: operationType,
        timeout_ms: timeout, broker_path: brokerPath,
    }
    RemoveSubscriptionInfo {
        connection: connectionId, client_id: clientId, subscription_name: subscriptionName,
    }
    RemoveInfo { id: objectId, last_delivered: lastDeliveredSequenceId, }
    KeepAliveInfo {}
    ShutdownInfo {}
    FlushCommand {}
    ControlCommand { command: command, }
    ConnectionError { connection: connectionId, exception: exception, }
    ConsumerControl {
        consumer: consumerId, close: close, stop: stop, start: start, flush: flush,
        prefetch: prefetch, destination: destination,
    }
    ConnectionControl {
        suspend: suspend, resume: resume, close: close, exit: exit,
        is_fault_tolerant: faultTolerant, connected_brokers: connectedBrokers,
        reconnect_to: reconnectTo, token: token, rebalance: rebalanceConnection,
    }
    ProducerAck { producer: producerId, size_bytes: size, }
    MessagePull {
        consumer: consumerId, destination: destination, timeout_ms: timeout, message: messageId,
        correlation_id: correlationId,
    }
    MessageDispatchNotification {
        consumer: consumerId, destination: destination, message: messageId,
        delivery_sequence: deliverySequenceId,
    }
}

classes! {
    ConnectionId = ConnectionId { value: value, }
    SessionId = SessionId { connection: connectionId, value: value, }
    ConsumerId = ConsumerId { connection: connectionId, session: sessionId, value: value, }
    ProducerId = ProducerId { connection: connectionId, session: sessionId, value: value, }
    BrokerId = BrokerId { value: value, }
    LocalTransactionId = LocalTransactionId { connection: connectionId, value: value, }
    XaTransactionId = XATransactionId {
        format: formatId, branch: branchQualifier, global: globalTransactionId,
    }
    MessageId = MessageId {
        text_view: textView, producer: producerId, producer_sequence: producerSequenceId,
        broker_sequence: brokerSequenceId,
    }
    NetworkBridgeFilter = NetworkBridgeFilter {
        broker: networkBrokerId, message_ttl: messageTTL, consumer_ttl: consumerTTL,
    }
}

choice!(TransactionId, "a transaction id": Local Xa);
choice!(Identifier, "an id or a destination":
    Connection Session Consumer Producer Broker Transaction Destination);
choice!(Advice, "what an advisory describes":
    Broker Connection Consumer Producer Destination Unsubscription Removal Message);

/// It is `Externalizable`: its name, and then options that only the client heeds.
impl Object for WireDestination {
    const EXPECTED: &str = "a destination";

    fn class(&self) -> &'static str {
        destination_class(self.kind)
    }

    fn read(class: &str, node: Node<'_>) -> Result<Option<Self>, XmlError> {
        use DestinationKind::*;
        let mut kinds = [Queue, Topic, TemporaryQueue, TemporaryTopic].into_iter();
        let Some(kind) = kinds.find(|it| destination_class(*it) == class) else { return Ok(None) };
        let name = node.child("string")?.ok_or_else(|| node.bad_value("a destination's name"))?;
        Ok(Some(Self { kind, name: Field::read(name)? }))
    }

    fn write(&self, output: &mut Output) {
        Field::write(&self.name, "string", output);
        output.markup("<null/>");
    }
}

fn destination_class(kind: DestinationKind) -> &'static str {
    match kind {
        DestinationKind::Queue => "ActiveMQQueue",
        DestinationKind::Topic => "ActiveMQTopic",
        DestinationKind::TemporaryQueue => "ActiveMQTempQueue",
        DestinationKind::TemporaryTopic => "ActiveMQTempTopic",
    }
}
