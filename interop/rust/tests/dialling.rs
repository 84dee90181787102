//! FerryMQ's AMQP session in its dialling role, against a listening broker.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use client_interop::{check, numbers, receive};
use ferrymq_amqp::{AmqpFormat, AmqpSettings, DialledLink, Dialling, Direction, Endpoint, Login};
use ferrymq_broker::{Broker, BrokerSettings};
use ferrymq_client::Acknowledge;
use ferrymq_message::Destination;
use ferrymq_store::MemoryStore;
use ferrymq_transport::{AnySession, Entrance, Peer, Service, Tap, Visitor, Workers};
use tokio::net::TcpStream;

struct Dialler(Arc<Endpoint>, Dialling);

impl Service for Dialler {
    type Session = AnySession;

    fn new_session(&self, Visitor { peer, .. }: Visitor) -> AnySession {
        self.0.dial(peer, self.1.clone())
    }

    fn new_tap(&self, _: Peer) -> Option<Box<dyn Tap>> {
        None
    }
}

#[test]
fn messages_are_fetched_from_one_queue_and_brought_back_to_another() {
    let plain = Login::Plain { user: "user".into(), password: "secret".into() };
    for login in [Login::None, Login::Anonymous, plain] {
        check(async |remote| {
            let link = |direction, name: &str| DialledLink {
                direction,
                local: Destination::anycast("between"),
                remote: Destination::anycast(&format!("{name}.{}", remote.unique)),
                selector: None,
            };
            let links = vec![link(Direction::In, "from"), link(Direction::Out, "to")];
            let plan =
                Dialling { container_id: remote.unique.clone(), hostname: None, login, links };
            // More than one grant of credit, and than one window of frames.
            let mut texts = numbers(0..2500);
            texts.push("large".repeat(300_000));
            remote.fill(&remote.queue("from"), &texts).await?;
            let session = remote.session(Acknowledge::Auto).await?;
            let mut consumer = session.consumer(remote.queue("to")).await?;

            let store = Arc::new(MemoryStore::default());
            let local = Broker::recover(
                BrokerSettings::default(),
                store,
                None,
                &[&AmqpFormat],
                Box::new(drop),
            );
            let dialler = Dialler(Endpoint::new(&local.unwrap(), &AmqpSettings::default()), plan);
            let workers = Arc::new(Workers::start(Some(1), 8).unwrap());
            let address = SocketAddr::from((Ipv4Addr::LOCALHOST, remote.port));
            let stream = Box::new(TcpStream::connect(address).await.unwrap());
            let entrance = Entrance::new("dialler".into(), Arc::clone(&workers), 1, dialler);
            assert!(entrance.admit(stream, Peer::Socket(address)));

            assert!(receive(&mut consumer, texts.len()).await? == texts);
            workers.stop();
            Ok(())
        });
    }
}
