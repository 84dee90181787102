//! A connection with one session, and the calls that the tests share.

use std::env;
use std::sync::LazyLock;
use std::time::Duration;

use fe2o3_amqp::connection::ConnectionHandle;
use fe2o3_amqp::link::ReceiverAttachError;
use fe2o3_amqp::session::SessionHandle;
use fe2o3_amqp::types::messaging::{Message, SerializableBody, Source};
use fe2o3_amqp::types::primitives::Value;
use fe2o3_amqp::{Connection, Delivery, Receiver, Sendable, Sender, Session};
use fe2o3_amqp_ext::filters::SelectorFilter;

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const END: &str = "the end";

pub struct Client {
    pub connection: ConnectionHandle<()>,
    pub session: SessionHandle<()>,
    /// A name that only this test uses.
    pub queue: String,
    links: u32,
}

/// Runs a test with a client that does without SASL, within a time limit.
pub fn check(test: impl AsyncFnOnce(&mut Client) -> Result) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let run = async {
        let mut client = Client::on(Connection::open(unique_name(), url()).await?).await?;
        test(&mut client).await?;
        client.close().await
    };
    let limited = async { tokio::time::timeout(Duration::from_secs(30), run).await };
    runtime.block_on(limited).expect("the test hangs").unwrap();
}

pub fn url() -> &'static str {
    static URL: LazyLock<String> = LazyLock::new(|| env::var("AMQP_URL").unwrap());
    &URL
}

/// Each test's thread is named after it.
fn unique_name() -> String {
    format!("{}.{}", env::var("AMQP_PREFIX").unwrap(), std::thread::current().name().unwrap())
}

impl Client {
    pub async fn on(mut connection: ConnectionHandle<()>) -> Result<Self> {
        let session = Session::begin(&mut connection).await?;
        Ok(Self { connection, session, queue: unique_name(), links: 0 })
    }

    pub async fn close(mut self) -> Result {
        self.session.end().await?;
        Ok(self.connection.close().await?)
    }

    pub async fn sender(&mut self, address: &str) -> Result<Sender> {
        let name = self.link_name();
        Ok(Sender::attach(&mut self.session, name, address).await?)
    }

    pub async fn receiver(
        &mut self,
        source: impl Into<Source>,
    ) -> std::result::Result<Receiver, ReceiverAttachError> {
        Receiver::builder().name(self.link_name()).source(source).attach(&mut self.session).await
    }

    pub async fn send<T: SerializableBody>(
        &mut self,
        address: &str,
        message: impl Into<Sendable<T>>,
    ) -> Result {
        let mut sender = self.sender(address).await?;
        assert!(sender.send(message).await?.is_accepted());
        Ok(sender.close().await?)
    }

    pub async fn fill(&mut self, bodies: impl IntoIterator<Item = impl Into<Value>>) -> Result {
        for body in bodies {
            self.send(&self.queue.clone(), body.into()).await?;
        }
        Ok(())
    }

    /// Empties the queue. A last message marks the end, so that nothing waits for silence.
    pub async fn expect_queued<T: Into<Value>>(
        &mut self,
        bodies: impl IntoIterator<Item = T>,
    ) -> Result {
        self.fill([END]).await?;
        let mut receiver = self.receiver(self.queue.clone()).await?;
        for body in bodies.into_iter().map(Into::into).chain([END.into()]) {
            assert_eq!(take(&mut receiver).await?.body, body);
        }
        Ok(receiver.close().await?)
    }

    fn link_name(&mut self) -> String {
        self.links += 1;
        self.links.to_string()
    }
}

pub fn selecting(address: &str, selector: &str) -> Source {
    let source = Source::builder().address(address);
    source.add_to_filter("jms-selector", SelectorFilter::new(selector)).build()
}

pub async fn next(receiver: &mut Receiver) -> Result<Delivery<Value>> {
    Ok(receiver.recv().await?)
}

pub async fn take(receiver: &mut Receiver) -> Result<Message<Value>> {
    let delivery = next(receiver).await?;
    receiver.accept(&delivery).await?;
    Ok(delivery.into_message())
}
