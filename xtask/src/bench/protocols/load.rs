//! One producer and one consumer, on a thread each. Every message must arrive once, and in order.

use std::net::SocketAddr;
use std::sync::mpsc::sync_channel;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::wire::{Connection, Mode};

const BODY_BYTES: usize = 1024;
const NUMBER_BYTES: usize = 12;
/// How far the consumer may fall behind. Mosquitto drops what exceeds 1,000.
const MAX_LAG: usize = 500;
/// How many sends may wait for their answers. It is what MQTT's clients default to.
const WINDOW: u64 = 20;

pub struct Load {
    producer: Connection,
    consumer: Connection,
    mode: Mode,
}

impl Load {
    pub fn connect(address: SocketAddr, mode: Mode) -> Result<Self> {
        let mut consumer = Connection::open(address, mode, "consumer")?;
        consumer.subscribe()?;
        Ok(Self { producer: Connection::open(address, mode, "producer")?, consumer, mode })
    }

    /// Gives the number of messages, once the last has arrived.
    pub fn run(&mut self, duration: Duration) -> Result<u64> {
        let Self { producer, consumer, mode } = self;
        let (announce, expected) = sync_channel::<[u8; NUMBER_BYTES]>(MAX_LAG);
        std::thread::scope(|scope| {
            let receiving = scope.spawn(move || {
                expected.into_iter().try_for_each(|number| {
                    let body = consumer.receive()?;
                    ensure!(
                        body.len() == BODY_BYTES && body.starts_with(&number),
                        "a message is lost or out of order"
                    );
                    Ok(())
                })
            });
            let mut send = || -> Result<u64> {
                let (started, mut body, mut count) = (Instant::now(), [b'x'; BODY_BYTES], 0);
                while started.elapsed() < duration {
                    body[..NUMBER_BYTES]
                        .copy_from_slice(format!("{count:0NUMBER_BYTES$}").as_bytes());
                    if mode.is_answered() && count >= WINDOW {
                        producer.await_answer()?;
                    }
                    producer.send(&body)?;
                    announce.send(*body.first_chunk().expect("the body is longer"))?;
                    count += 1;
                }
                (0..count.min(WINDOW))
                    .filter(|_| mode.is_answered())
                    .try_for_each(|_| producer.await_answer())?;
                Ok(count)
            };
            let sent = send();
            drop(announce);
            receiving.join().ok().context("the consumer panicked")??;
            sent
        })
    }
}
