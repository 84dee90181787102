//! What a peer does, as text: `verb[?] [N | N-M] [option[=value]]…`.
//!
//! `?` asks for a response, and actions joined by `;` arrive in one read. The numbers are those
//! of messages, or of a transaction, which is an XA branch from 100 on.

use std::ops::RangeInclusive;

use super::peer::Peer;
use crate::codec::*;

struct Action<'a>(Vec<&'a str>);

pub fn act(peer: &mut Peer, actions: &str) {
    for action in actions.split("; ").map(|text| Action(text.split(' ').collect())) {
        match action.verb() {
            "handshake" => peer.shake_hands(),
            "hang-up" => peer.hang_up(),
            "stop-reading" => peer.is_deaf = true,
            "read" => {
                peer.is_deaf = false;
                peer.wake();
            }
            "null" => peer.write(&[0, 0, 0, 1, 0]),
            "declare" => peer.write(&(*action.numbers().start() as u32).to_be_bytes()),
            "filler" => peer.write(&vec![1; (*action.numbers().start() as usize) << 10]),
            "send" => action.numbers().for_each(|number| {
                let header = action.header(peer, format!("m{number}"));
                peer.say(&WireMessage { header, ..action.message(number) });
            }),
            verb => {
                let header = action.header(peer, verb.into());
                peer.say(&action.command(header));
            }
        }
    }
}

/// The first message of a `send`.
pub fn message(action: &str) -> WireMessage {
    let action = Action(action.split(' ').collect());
    action.message(*action.numbers().start())
}

impl Action<'_> {
    fn verb(&self) -> &str {
        self.0[0].trim_end_matches('?')
    }

    fn numbers(&self) -> RangeInclusive<i64> {
        let (first, last) = self.0[1].split_once('-').unwrap_or((self.0[1], self.0[1]));
        first.parse().unwrap()..=last.parse().unwrap()
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.0.iter().find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
    }

    fn number(&self, key: &str) -> Option<i64> {
        self.text(key).map(|value| value.parse().unwrap())
    }

    fn header(&self, peer: &mut Peer, label: String) -> CommandHeader {
        let id = peer.labels.len() as i32;
        peer.labels.insert(id, label);
        CommandHeader { id, response_required: self.0[0].ends_with('?') }
    }

    fn destination(&self) -> Option<WireDestination> {
        let (kind, name) = match self.text("topic") {
            Some(name) => (DestinationKind::Topic, name),
            None => (DestinationKind::Queue, self.text("queue").unwrap_or("Q")),
        };
        Some(WireDestination { kind, name: name.into() })
    }

    fn producer(&self) -> Option<ProducerId> {
        let session = self.number("session").unwrap_or(1);
        Some(ProducerId { connection: Some("ID:peer".into()), value: 1, session })
    }

    fn message_id(&self, producer_sequence: i64) -> Option<MessageId> {
        let producer = Action(Vec::new()).producer();
        Some(MessageId { producer, producer_sequence, ..Default::default() })
    }

    fn message(&self, number: i64) -> WireMessage {
        WireMessage {
            kind: MessageKind::Bytes,
            producer: self.producer(),
            destination: self.destination(),
            transaction: self.number("tx").map(transaction),
            id: self.message_id(number),
            is_persistent: self.0.contains(&"durable"),
            content: Some(vec![0; (self.number("kib").unwrap_or(0) << 10) as usize].into()),
            ..Default::default()
        }
    }

    fn command(&self, header: CommandHeader) -> Command {
        let value = self.number("consumer").unwrap_or(1);
        let consumer = Some(ConsumerId { connection: Some("ID:peer".into()), session: 1, value });
        let connection = ConnectionId { value: self.text("id").map(Text::from) };
        let (destination, prefetch) = (self.destination(), self.number("prefetch"));
        let prefetch = prefetch.unwrap_or(100) as i32;
        let last_delivered = RemoveInfo::LAST_DELIVERED_UNKNOWN;
        let remove = |id| Command::RemoveInfo(RemoveInfo { header, id, last_delivered });
        let transact = |operation| {
            let transaction = Some(transaction(*self.numbers().start()));
            let info = TransactionInfo { header, connection: None, transaction, operation };
            Command::TransactionInfo(info)
        };
        let ack = |kind| {
            let (first, last) = self.numbers().into_inner();
            Command::MessageAck(MessageAck {
                header,
                transaction: self.number("tx").map(transaction),
                consumer: consumer.clone(),
                kind,
                first: self.message_id(first).filter(|_| !self.0.contains(&"no-first")),
                last: self.message_id(last),
                count: self.number("count").unwrap_or(last - first + 1) as i32,
                ..Default::default()
            })
        };
        match self.verb() {
            "connect" => Command::ConnectionInfo(ConnectionInfo {
                header,
                id: Some(connection),
                client_id: self.text("client").map(Text::from),
                is_fault_tolerant: self.0.contains(&"failover"),
                ..Default::default()
            }),
            "produce" => Command::ProducerInfo(ProducerInfo {
                header,
                id: self.producer(),
                window_bytes: self.number("window").unwrap_or(0) as i32,
                ..Default::default()
            }),
            "consume" => Command::ConsumerInfo(ConsumerInfo {
                header,
                id: consumer,
                destination,
                prefetch,
                priority: self.number("priority").unwrap_or(0) as i8,
                ..Default::default()
            }),
            "control" => Command::ConsumerControl(ConsumerControl {
                header,
                consumer,
                prefetch,
                ..Default::default()
            }),
            "pull" => Command::MessagePull(MessagePull {
                header,
                consumer,
                timeout_ms: self.number("ms").unwrap(),
                ..Default::default()
            }),
            "keep-alive" => Command::KeepAliveInfo(KeepAliveInfo { header }),
            "shut-down" => Command::ShutdownInfo(ShutdownInfo { header }),
            "unsubscribe" => remove(consumer.map(Identifier::Consumer)),
            "close" => remove(Some(Identifier::Connection(connection))),
            "begin" => transact(TransactionInfo::BEGIN),
            "commit" => transact(TransactionInfo::COMMIT_ONE_PHASE),
            "end" => transact(TransactionInfo::END),
            "prepare" => transact(TransactionInfo::PREPARE),
            "commit-prepared" => transact(TransactionInfo::COMMIT_TWO_PHASE),
            "recover" => transact(TransactionInfo::RECOVER),
            "rollback" => transact(TransactionInfo::ROLLBACK),
            "ack" => ack(MessageAck::STANDARD),
            "individual" => ack(MessageAck::INDIVIDUAL),
            "delivered" => ack(MessageAck::DELIVERED),
            "redelivered" => ack(MessageAck::REDELIVERED),
            "poison" => ack(MessageAck::POISON),
            "expired" => ack(MessageAck::EXPIRED),
            "unmatched" => ack(5),
            verb => panic!("the verb `{verb}` is not known"),
        }
    }
}

fn transaction(value: i64) -> TransactionId {
    match value {
        ..100 => TransactionId::Local(LocalTransactionId { value, connection: None }),
        _ => {
            TransactionId::Xa(XaTransactionId { format: value as i32, global: None, branch: None })
        }
    }
}
