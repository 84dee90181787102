//! Deliveries, and the acknowledgements that name them.

use ferrymq_openwire::codec::{ConsumerId, MessageAck, WireDestination, WireMessage};

pub(super) struct Delivery {
    /// Counts the consumer's deliveries in the broker's order, across links.
    pub number: u64,
    pub message: Box<WireMessage>,
    pub destination: Option<WireDestination>,
    pub redelivery_count: u32,
    /// How many of those may be due to lost links, and not to the application.
    pub excused: u32,
}

impl Delivery {
    /// The redeliveries that the policy counts.
    pub fn failures(&self) -> u32 {
        self.redelivery_count - self.excused
    }

    /// The first id is always given, since brokers differ on what its absence means.
    pub fn ack(&self, consumer: &ConsumerId, kind: i8) -> MessageAck {
        MessageAck {
            destination: self.destination.clone(),
            consumer: Some(consumer.clone()),
            kind,
            first: self.message.id.clone(),
            last: self.message.id.clone(),
            count: 1,
            ..MessageAck::default()
        }
    }
}

/// Standard acknowledgements that have not been sent. Each covers a run of deliveries that follow
/// one another at the broker, which checks that.
#[derive(Default)]
pub(super) struct Runs {
    acks: Vec<MessageAck>,
    last_number: u64,
    count: usize,
}

impl Runs {
    /// How many deliveries they cover.
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn add(&mut self, consumer: &ConsumerId, delivery: &Delivery) {
        match self.acks.last_mut() {
            // Copies in two queues have one id, and would make the range ambiguous.
            Some(ack)
                if delivery.number == self.last_number + 1
                    && delivery.destination == ack.destination =>
            {
                ack.last.clone_from(&delivery.message.id);
                ack.count += 1;
            }
            _ => self.acks.push(delivery.ack(consumer, MessageAck::STANDARD)),
        }
        self.last_number = delivery.number;
        self.count += 1;
    }

    pub fn drain(&mut self) -> impl Iterator<Item = MessageAck> {
        self.count = 0;
        self.acks.drain(..)
    }
}
