//! The commands, field by field.

use bytes::Bytes;

use super::layout::{choice, structures};
use super::{
    BrokerId, CommandHeader, ConnectionId, ConsumerId, DecodeError, Identifier, MessageId,
    ProducerId, Reader, SessionId, Structure, Text, Throwable, TransactionId, WireDestination,
    WireMessage, Writer, XaTransactionId,
};

/// Describes each command without its header, and makes [`Command`] of them all.
macro_rules! commands {
    ($($(#[$meta:meta])* $name:ident = $code:literal { $($fields:tt)* })*) => {
        structures! {
            $($(#[$meta])* $name = $code { header: CommandHeader = header, $($fields)* })*
        }

        choice! {
            /// Acknowledgements are too frequent to be boxed.
            #[allow(clippy::large_enum_variant)]
            Command, "a command" {
                Message(Box<WireMessage>) = 23..=29,
                $($name($name) = $code,)*
            }
        }

        impl Command {
            pub fn header(&self) -> CommandHeader {
                match self {
                    Self::Message(message) => message.header,
                    $(Self::$name(command) => command.header,)*
                }
            }
        }
    };
}

commands! {
    BrokerInfo = 2 {
        id: Option<BrokerId> = cached,
        url: Option<Text> = text,
        peers: Option<Vec<BrokerInfo>> = array,
        name: Option<Text> = text,
        is_slave: bool = flag,
        is_master: bool = flag,
        is_fault_tolerant: bool = flag,
        is_duplex: bool = flag since 2,
        is_network: bool = flag since 2,
        connection_number: i64 = long since 2,
        upload_url: Option<Text> = text since 3,
        network_properties: Option<Text> = text since 3,
    }

    ConnectionInfo = 3 {
        id: Option<ConnectionId> = cached,
        client_id: Option<Text> = text,
        password: Option<Text> = text,
        user_name: Option<Text> = text,
        broker_path: Option<Vec<BrokerId>> = array,
        is_master_connector: bool = flag,
        is_manageable: bool = flag,
        is_client_master: bool = flag since 2,
        is_fault_tolerant: bool = flag since 6,
        is_failover_reconnect: bool = flag since 6,
        client_ip: Option<Text> = text since 8,
    }

    SessionInfo = 4 {
        id: Option<SessionId> = cached,
    }

    ConsumerInfo = 5 {
        id: Option<ConsumerId> = cached,
        is_browser: bool = flag,
        destination: Option<WireDestination> = cached,
        prefetch: i32 = int,
        max_pending: i32 = int,
        dispatch_async: bool = flag,
        selector: Option<Text> = text,
        client_id: Option<Text> = text since 10,
        subscription_name: Option<Text> = text,
        no_local: bool = flag,
        is_exclusive: bool = flag,
        is_retroactive: bool = flag,
        priority: i8 = byte,
        broker_path: Option<Vec<BrokerId>> = array,
        predicate: Option<NetworkBridgeFilter> = object,
        is_network_subscription: bool = flag,
        optimized_acknowledge: bool = flag,
        no_range_acks: bool = flag,
        network_consumer_path: Option<Vec<ConsumerId>> = array since 4,
    }

    ProducerInfo = 6 {
        id: Option<ProducerId> = cached,
        /// None for a producer that names one in each message.
        destination: Option<WireDestination> = cached,
        broker_path: Option<Vec<BrokerId>> = array,
        dispatch_async: bool = flag since 2,
        window_bytes: i32 = int since 3,
    }

    TransactionInfo = 7 {
        connection: Option<ConnectionId> = cached,
        transaction: Option<TransactionId> = cached,
        operation: i8 = byte,
    }

    DestinationInfo = 8 {
        connection: Option<ConnectionId> = cached,
        destination: Option<WireDestination> = cached,
        operation: i8 = byte,
        timeout_ms: i64 = long,
        broker_path: Option<Vec<BrokerId>> = array,
    }

    RemoveSubscriptionInfo = 9 {
        connection: Option<ConnectionId> = cached,
        subscription_name: Option<Text> = text,
        client_id: Option<Text> = text,
    }

    KeepAliveInfo = 10 {}

    ShutdownInfo = 11 {}

    RemoveInfo = 12 {
        id: Option<Identifier> = cached,
        /// The broker sequence of the last message that reached the application.
        last_delivered: i64 = long since 5,
    }

    ControlCommand = 14 {
        command: Option<Text> = text,
    }

    FlushCommand = 15 {}

    ConnectionError = 16 {
        exception: Option<Throwable> = throwable,
        connection: Option<ConnectionId> = object,
    }

    ConsumerControl = 17 {
        destination: Option<WireDestination> = object since 6,
        close: bool = flag,
        consumer: Option<ConsumerId> = object,
        prefetch: i32 = int,
        flush: bool = flag since 2,
        start: bool = flag since 2,
        stop: bool = flag since 2,
    }

    ConnectionControl = 18 {
        close: bool = flag,
        exit: bool = flag,
        is_fault_tolerant: bool = flag,
        resume: bool = flag,
        suspend: bool = flag,
        connected_brokers: Option<Text> = text since 6,
        reconnect_to: Option<Text> = text since 6,
        rebalance: bool = flag since 6,
        token: Option<Bytes> = bytes since 8,
    }

    ProducerAck = 19 {
        producer: Option<ProducerId> = object,
        size_bytes: i32 = int,
    }

    MessagePull = 20 {
        consumer: Option<ConsumerId> = cached,
        destination: Option<WireDestination> = cached,
        /// 0 waits for ever, and a negative one not at all.
        timeout_ms: i64 = long,
        correlation_id: Option<Text> = text since 3,
        message: Option<MessageId> = object since 3,
    }

    MessageDispatch = 21 {
        consumer: Option<ConsumerId> = cached,
        destination: Option<WireDestination> = cached,
        /// None answers a pull that found nothing.
        message: Option<Box<WireMessage>> = object,
        redelivery_count: i32 = int,
    }

    MessageAck = 22 {
        destination: Option<WireDestination> = cached,
        transaction: Option<TransactionId> = cached,
        consumer: Option<ConsumerId> = cached,
        kind: i8 = byte,
        first: Option<MessageId> = object,
        last: Option<MessageId> = object,
        count: i32 = int,
        poison_cause: Option<Throwable> = throwable since 7,
    }

    Response = 30 {
        correlation_id: i32 = int,
    }

    ExceptionResponse = 31 {
        correlation_id: i32 = int,
        exception: Option<Throwable> = throwable,
    }

    /// It is only ever the answer to XA's recover.
    DataArrayResponse = 33 {
        correlation_id: i32 = int,
        data: Option<Vec<XaTransactionId>> = array,
    }

    IntegerResponse = 34 {
        correlation_id: i32 = int,
        result: i32 = int,
    }

    MessageDispatchNotification = 90 {
        consumer: Option<ConsumerId> = cached,
        destination: Option<WireDestination> = cached,
        delivery_sequence: i64 = long,
        message: Option<MessageId> = object,
    }
}

structures! {
    /// Version 10 put the hop counts after the broker.
    NetworkBridgeFilter = 91 {
        network_ttl: i32 = int_before_10,
        broker: Option<BrokerId> = cached,
        message_ttl: i32 = int since 10,
        consumer_ttl: i32 = int since 10,
    }
}

choice! {
    /// What an advisory message can carry. Nothing here holds a throwable.
    Advice, "what an advisory describes" {
        Broker(BrokerInfo) = BrokerInfo::CODE,
        Connection(ConnectionInfo) = ConnectionInfo::CODE,
        Consumer(ConsumerInfo) = ConsumerInfo::CODE,
        Producer(ProducerInfo) = ProducerInfo::CODE,
        Destination(DestinationInfo) = DestinationInfo::CODE,
        Unsubscription(RemoveSubscriptionInfo) = RemoveSubscriptionInfo::CODE,
        Removal(RemoveInfo) = RemoveInfo::CODE,
        Message(Box<WireMessage>) = 23..=29,
    }
}

impl TransactionInfo {
    pub const BEGIN: i8 = 0;
    pub const PREPARE: i8 = 1;
    pub const COMMIT_ONE_PHASE: i8 = 2;
    pub const COMMIT_TWO_PHASE: i8 = 3;
    pub const ROLLBACK: i8 = 4;
    pub const RECOVER: i8 = 5;
    pub const FORGET: i8 = 6;
    pub const END: i8 = 7;
}

impl DestinationInfo {
    pub const ADD: i8 = 0;
    pub const REMOVE: i8 = 1;
}

impl RemoveInfo {
    pub const FIRST_VERSION_WITH_LAST_DELIVERED: u8 = 5;
    pub const NOTHING_DELIVERED: i64 = -1;
    pub const LAST_DELIVERED_UNKNOWN: i64 = -2;
}

impl MessageAck {
    /// Reached the application, and is not settled yet.
    pub const DELIVERED: i8 = 0;
    pub const POISON: i8 = 1;
    pub const STANDARD: i8 = 2;
    pub const REDELIVERED: i8 = 3;
    pub const INDIVIDUAL: i8 = 4;
    pub const EXPIRED: i8 = 6;
}
