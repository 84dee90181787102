//! What the Rust client's end-to-end tests share.
//!
//! Each test starts a FerryMQ of its own, unless `FERRYMQ_TEST_PEER` is `classic:PORT` or
//! `artemis:PORT`. `cargo xtask client` starts those on loopback.

mod proxy;

use std::time::Duration;

use ferrymq_client::{
    Acknowledge, Connection, ConnectionFactory, Consumer, Destination, Error, ErrorKind, Message,
    Result, Session, Value,
};

pub use proxy::{Frame, Proxy, Towards};

const TIME_LIMIT: Duration = Duration::from_secs(40);
/// Marks the end of what a destination holds, so that no test waits to see that nothing comes.
const END: &str = "the end";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Product {
    FerryMq,
    Classic,
    Artemis,
}

pub struct Broker {
    pub product: Product,
    pub port: u16,
    /// Keeps this test's names apart from those of others on the same broker.
    pub unique: String,
    _embedded: Option<ferrymq::Broker>,
}

/// Runs a test against the chosen broker, within a time limit.
#[track_caller]
pub fn check(test: impl AsyncFnOnce(&Broker) -> Result<()>) {
    run(async { test(&Broker::start().await).await });
}

#[track_caller]
pub fn run(test: impl Future<Output = Result<()>>) {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    let outcome = runtime.unwrap().block_on(async { tokio::time::timeout(TIME_LIMIT, test).await });
    outcome.expect("the test hangs").unwrap();
}

impl Broker {
    async fn start() -> Self {
        let unique = format!("t{:x}", fastrand::u64(..));
        let Ok(peer) = std::env::var("FERRYMQ_TEST_PEER") else {
            let file = concat!(env!("CARGO_MANIFEST_DIR"), "/ferrymq.toml");
            let builder = ferrymq::Builder::from_file(file).persistent(false).io_threads(1);
            let broker = builder.connector("auto://127.0.0.1:0").start().await.unwrap();
            let port = broker.url().rsplit(':').next().unwrap().parse().unwrap();
            return Self { product: Product::FerryMq, port, unique, _embedded: Some(broker) };
        };
        let (product, port) = match peer.split_once(':') {
            Some(("classic", port)) => (Product::Classic, port),
            Some(("artemis", port)) => (Product::Artemis, port),
            _ => panic!("FERRYMQ_TEST_PEER is `{peer}`; write classic:PORT or artemis:PORT"),
        };
        Self { product, port: port.parse().unwrap(), unique, _embedded: None }
    }

    pub fn url(&self) -> String {
        format!("tcp://127.0.0.1:{}", self.port)
    }

    pub fn queue(&self, name: &str) -> Destination {
        Destination::queue(format!("{name}.{}", self.unique))
    }

    pub fn topic(&self, name: &str) -> Destination {
        Destination::topic(format!("{name}.{}", self.unique))
    }

    /// `options` are those of the URI. Redeliveries come at once, unless they say otherwise.
    pub fn factory(&self, options: &str) -> ConnectionFactory {
        let url = format!("{}?{options}", self.url());
        let factory = ConnectionFactory::new(url).unwrap();
        if options.contains("redeliveryPolicy") {
            return factory;
        }
        factory.redelivery_policy(ferrymq_client::RedeliveryPolicy::default().delay(Duration::ZERO))
    }

    pub async fn connect(&self) -> Result<Connection> {
        self.factory("").connect().await
    }

    /// On a connection of its own.
    pub async fn session(&self, acknowledge: Acknowledge) -> Result<Session> {
        self.connect().await?.session_with(acknowledge).await
    }

    /// Sends text messages.
    pub async fn fill(
        &self,
        to: &Destination,
        texts: impl IntoIterator<Item = impl ToString>,
    ) -> Result<()> {
        let session = self.session(Acknowledge::Transacted).await?;
        let producer = session.producer(to).await?;
        for text in texts {
            drop(producer.send_pipelined(Message::text(text.to_string())).await?);
        }
        session.commit().await?;
        session.connection().close().await
    }

    /// Takes all that a queue holds, each as [`describe`] has it.
    pub async fn drain(&self, queue: &Destination) -> Result<Vec<String>> {
        let session = self.session(Acknowledge::Auto).await?;
        let rest = self.rest(queue, &mut session.consumer(queue).await?).await;
        session.connection().close().await.and(rest)
    }

    /// All that a consumer of `destination` has yet to get.
    pub async fn rest(
        &self,
        destination: &Destination,
        consumer: &mut Consumer,
    ) -> Result<Vec<String>> {
        self.fill(destination, [END]).await?;
        let mut found = Vec::new();
        loop {
            match consumer.receive().await? {
                message if message.as_text() == Some(END) => return Ok(found),
                message => found.push(describe(&message)),
            }
        }
    }

    /// What becomes of a property on its way: Artemis turns bytes into hexadecimal text.
    pub fn as_property(&self, value: &Value) -> Value {
        match value {
            Value::Bytes(bytes) if self.product == Product::Artemis => format!("{bytes:X}").into(),
            other => other.clone(),
        }
    }

    /// Waits for a dead letter whose `test` property is [`Broker::unique`].
    pub async fn dead_letter(&self) -> Result<Message> {
        let session = self.session(Acknowledge::Auto).await?;
        let letters = session.consumer(Destination::queue("ActiveMQ.DLQ"));
        letters.selector(format!("test = '{}'", self.unique)).await?.receive().await
    }
}

/// Its text, and after a `#` its delivery count if it is redelivered.
pub fn describe(message: &Message) -> String {
    let text = message.as_text().unwrap_or("no text");
    if message.is_redelivered() {
        format!("{text}#{}", message.delivery_count())
    } else {
        text.into()
    }
}

pub async fn receive(consumer: &mut Consumer, count: usize) -> Result<Vec<String>> {
    let mut found = Vec::new();
    while found.len() < count {
        found.push(describe(&consumer.receive().await?));
    }
    Ok(found)
}

pub fn numbers(range: std::ops::Range<usize>) -> Vec<String> {
    range.map(|number| number.to_string()).collect()
}

#[track_caller]
pub fn assert_fails<T: std::fmt::Debug>(outcome: Result<T>, kind: ErrorKind) -> Error {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    error
}
