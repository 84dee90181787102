//! Every command, with every field set that its version has.

use bytes::Bytes;

use crate::codec::*;

/// Sets each field, and one marked `@ N` only from version N on.
macro_rules! sample {
    ($version:ident, $name:ident { $($field:ident $(@ $since:literal)?: $value:expr),* $(,)? }) => {
        $name { $($field: if true $(&& $version >= $since)? { $value } else { Default::default() }),* }
    };
}

#[rustfmt::skip]
pub fn samples(v: u8) -> Vec<Command> {
    let header = CommandHeader { id: -7, response_required: true };
    let text = |text: &str| Some(Text::from(text));
    let bytes = |bytes: &'static [u8]| Some(Bytes::from_static(bytes));
    let connection = || Some(ConnectionId { value: text("ID:c") });
    let broker = || Some(BrokerId { value: text("ID:b") });
    let path = || broker().map(|id| vec![id; 2]);
    let consumer = || Some(ConsumerId { connection: text("ID:c"), session: -1, value: 2 });
    let producer = || Some(ProducerId { connection: text("ID:c"), value: 3, session: 1 << 20 });
    let place = |kind| Some(WireDestination { kind, name: "é\0😀".into() });
    let queue = || place(DestinationKind::Queue);
    let local = || Some(TransactionId::Local(LocalTransactionId { value: 4, connection: connection() }));
    let xa = || Some(TransactionId::Xa(XaTransactionId { format: 5, global: bytes(b"g"), branch: bytes(b"") }));
    let thrown = || Some(Throwable { class: text("a.Class"), message: text("why") });
    let id = || Some(sample!(v, MessageId {
        text_view @ 10: text("view"), producer: producer(), producer_sequence: 6, broker_sequence: 1 << 40,
    }));
    let removal = sample!(v, RemoveInfo {
        header: header, id: consumer().map(Identifier::Consumer), last_delivered @ 5: -2,
    });
    let message = |kind| Box::new(sample!(v, WireMessage {
        kind: kind, header: header, producer: producer(), destination: queue(), transaction: local(),
        original_destination: place(DestinationKind::Topic), id: id(), original_transaction: xa(),
        group: text("group"), group_sequence: 7, correlation_id: text(""), is_persistent: true,
        expiration_ms: 8, priority: 9, reply_to: place(DestinationKind::TemporaryQueue), timestamp_ms: 10,
        jms_type: text("type"), content: bytes(b"body"), properties: bytes(b"\0\0\0\0"),
        advice: Some(Box::new(Advice::Removal(removal.clone()))), target_consumer: consumer(),
        is_compressed: true, redelivery_count: 11, broker_path: path(), arrival: 12, user_id: text("user"),
        came_by_bridge: true, is_droppable @ 2: true, cluster @ 3: path(), broker_in_ms @ 3: 13,
        broker_out_ms @ 3: 14, is_first_of_group @ 10: true,
        blob: (kind == MessageKind::Blob).then(|| {
            Box::new(Blob { url: text("url"), mime_type: text("mime"), is_deleted_by_broker: true })
        }),
    }));
    let filter = sample!(v, NetworkBridgeFilter {
        network_ttl: i32::from(v < 10), broker: broker(), message_ttl @ 10: 2, consumer_ttl @ 10: 3,
    });
    macro_rules! commands {
        ($($name:ident { $($fields:tt)* })*) => {
            vec![$(Command::$name(sample!(v, $name { header: header, $($fields)* }))),*]
        };
    }
    let mut commands = commands! {
        BrokerInfo {
            id: broker(), url: text("url"), peers: Some(vec![BrokerInfo::default()]), name: text("name"),
            is_slave: true, is_master: true, is_fault_tolerant: true, is_duplex @ 2: true,
            is_network @ 2: true, connection_number @ 2: 1, upload_url @ 3: text("upload"),
            network_properties @ 3: text("a=b"),
        }
        ConnectionInfo {
            id: connection(), client_id: text("client"), password: text("password"), user_name: text("user"),
            broker_path: path(), is_master_connector: true, is_manageable: true, is_client_master @ 2: true,
            is_fault_tolerant @ 6: true, is_failover_reconnect @ 6: true, client_ip @ 8: text("ip"),
        }
        SessionInfo { id: Some(SessionId { connection: text("ID:c"), value: 1 }) }
        ConsumerInfo {
            id: consumer(), is_browser: true, destination: place(DestinationKind::TemporaryTopic), prefetch: 1,
            max_pending: 2, dispatch_async: true, selector: text("a = 1"), client_id @ 10: text("client"),
            subscription_name: text("name"), no_local: true, is_exclusive: true, is_retroactive: true,
            priority: -3, broker_path: path(), predicate: Some(filter), is_network_subscription: true,
            optimized_acknowledge: true, no_range_acks: true,
            network_consumer_path @ 4: consumer().map(|id| vec![id]),
        }
        ProducerInfo {
            id: producer(), destination: queue(), broker_path: path(), dispatch_async @ 2: true, window_bytes @ 3: 1,
        }
        TransactionInfo { connection: connection(), transaction: xa(), operation: 2 }
        DestinationInfo { connection: connection(), destination: queue(), operation: 1, timeout_ms: 2, broker_path: path() }
        RemoveSubscriptionInfo { connection: connection(), subscription_name: text("name"), client_id: text("client") }
        KeepAliveInfo {}
        ShutdownInfo {}
        FlushCommand {}
        ControlCommand { command: text("shutdown") }
        ConnectionError { exception: thrown(), connection: connection() }
        ConsumerControl {
            destination @ 6: queue(), close: true, consumer: consumer(), prefetch: 1, flush @ 2: true,
            start @ 2: true, stop @ 2: true,
        }
        ConnectionControl {
            close: true, exit: true, is_fault_tolerant: true, resume: true, suspend: true,
            connected_brokers @ 6: text("a,b"), reconnect_to @ 6: text("b"), rebalance @ 6: true, token @ 8: bytes(b"t"),
        }
        ProducerAck { producer: producer(), size_bytes: 1 }
        MessagePull { consumer: consumer(), destination: queue(), timeout_ms: -1, correlation_id @ 3: text("id"), message @ 3: id() }
        MessageDispatch { consumer: consumer(), destination: queue(), message: Some(message(MessageKind::Text)), redelivery_count: 1 }
        MessageAck {
            destination: queue(), transaction: local(), consumer: consumer(), kind: 1, first: id(), last: id(),
            count: 2, poison_cause @ 7: thrown(),
        }
        Response { correlation_id: 1 }
        ExceptionResponse { correlation_id: 1, exception: thrown() }
        DataArrayResponse { correlation_id: 1, data: Some(vec![XaTransactionId::default()]) }
        IntegerResponse { correlation_id: 1, result: 3 }
        MessageDispatchNotification { consumer: consumer(), destination: queue(), delivery_sequence: 1, message: id() }
    };
    commands.extend(MessageKind::ALL.into_iter().filter(|kind| kind.exists_in(v)).map(message).map(Command::Message));
    commands.extend([Command::RemoveInfo(removal.clone()), Command::Message(Box::default())]);
    commands
}
