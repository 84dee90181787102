//! Tests the broker at `AMQP_URL` with fe2o3-amqp.

mod client;

use std::time::Duration;

use fe2o3_amqp::link::ReceiverAttachError;
use fe2o3_amqp::sasl_profile::SaslProfile;
use fe2o3_amqp::transaction::{
    Controller, Transaction, TransactionDischarge, TransactionPosting, TransactionRetirement,
};
use fe2o3_amqp::types::definitions::{AmqpError, SenderSettleMode};
use fe2o3_amqp::types::messaging::{
    ApplicationProperties, Body, Header, Message, Modified, Properties, Source, TerminusDurability,
    TerminusExpiryPolicy,
};
use fe2o3_amqp::types::primitives::{Array, Binary, Symbol, Timestamp, Value};
use fe2o3_amqp::{Connection, Receiver, Sendable, Session};

use crate::client::{Client, check, next, selecting, take, url};

#[test]
fn each_way_of_signing_in_works() {
    check(async |client| {
        let plain = SaslProfile::Plain { username: "ann".into(), password: "secret".into() };
        for profile in [plain, SaslProfile::Anonymous] {
            let builder = Connection::builder().container_id("sasl").sasl_profile(profile);
            let mut other = Client::on(builder.open(url()).await?).await?;
            other.fill(["hello"]).await?;
            other.close().await?;
        }
        client.expect_queued(["hello", "hello"]).await
    });
}

#[test]
fn bodies_keep_their_types() {
    check(async |client| {
        let bodies = [
            Value::from("größe 🚢"),
            Value::Ushort(7),
            Value::Long(i64::MIN),
            Value::Char('船'),
            Value::Symbol(Symbol::from("name")),
            Value::Timestamp(Timestamp::from(1_700_000_000_000)),
            Value::Binary(Binary::from([0, 255])),
            Value::Array(Array(vec![Value::Int(1_000), Value::Int(2_000)])),
            Value::List(vec![Value::Null, Value::List(vec![Value::Bool(true)])]),
        ];
        client.fill(bodies.clone()).await?;
        client.expect_queued(bodies).await
    });
}

#[test]
fn properties_pass_unchanged_and_can_be_selected() {
    check(async |client| {
        let queue = client.queue.clone();
        let properties = Properties::builder().message_id(7).subject("größe").build();
        let own = ApplicationProperties::builder().insert("size", 3_i16).insert("ok", true).build();
        let message = Message::builder().properties(properties.clone());
        client.fill(["passed over"]).await?;
        client
            .send(&queue, message.application_properties(own.clone()).value("it").build())
            .await?;

        let mut receiver = client.receiver(selecting(&queue, "size > 2 AND ok")).await?;
        let message = take(&mut receiver).await?;
        assert_eq!(message.properties, Some(properties));
        assert_eq!(message.application_properties, Some(own));
        receiver.close().await?;
        client.expect_queued(["passed over"]).await
    });
}

#[test]
fn presettled_messages_are_gone_once_sent() {
    check(async |client| {
        let queue = client.queue.clone();
        let mut sender = client.sender(&queue).await?;
        sender.send(Sendable::builder().message("once").settled(true).build()).await?;
        let builder = Receiver::builder().name("settled").source(queue);
        let builder = builder.sender_settle_mode(SenderSettleMode::Settled);
        let mut receiver = builder.attach(&mut client.session).await?;
        assert_eq!(next(&mut receiver).await?.body(), &Value::from("once"));
        receiver.close().await?;
        client.expect_queued::<&str>([]).await
    });
}

#[test]
fn only_a_failed_delivery_counts_and_a_rejected_one_is_a_dead_letter() {
    check(async |client| {
        let queue = client.queue.clone();
        let message = Message::builder()
            .header(Header::builder().durable(true).build())
            .application_properties(
                ApplicationProperties::builder().insert("test", &*queue).build(),
            );
        client.send(&queue, message.value("poison").build()).await?;

        let mut receiver = client.receiver(&queue).await?;
        let first = next(&mut receiver).await?;
        receiver.release(&first).await?;
        let second = next(&mut receiver).await?;
        let failed = Modified {
            delivery_failed: Some(true),
            undeliverable_here: None,
            message_annotations: None,
        };
        receiver.modify(&second, failed).await?;
        let third = next(&mut receiver).await?;
        receiver.reject(&third, None).await?;
        let headers = [first, second, third].map(|it| it.into_message().header.unwrap());
        assert_eq!(headers.map(|header| header.delivery_count), [0, 0, 1]);

        let letters = selecting("ActiveMQ.DLQ", &format!("test = '{queue}'"));
        assert_eq!(take(&mut client.receiver(letters).await?).await?.body, Value::from("poison"));
        Ok(())
    });
}

#[test]
fn a_range_is_accepted_at_once() {
    check(async |client| {
        client.fill(0..5).await?;
        let mut receiver = client.receiver(client.queue.clone()).await?;
        let mut deliveries = Vec::new();
        for _ in 0..5 {
            deliveries.push(next(&mut receiver).await?);
        }
        receiver.accept_all(&deliveries[1..4]).await?;
        receiver.close().await?;
        client.expect_queued([0, 4]).await
    });
}

#[test]
fn messages_span_frames() {
    check(async |_| {
        for (size, frame_size) in [(20_000, 1024), (3_000_000, 65_536)] {
            let builder = Connection::builder().container_id("frames").max_frame_size(frame_size);
            let mut client = Client::on(builder.open(url()).await?).await?;
            let (queue, body) = (client.queue.clone(), b"five!".repeat(size / 5));
            client.send(&queue, Message::builder().data(body.clone()).build()).await?;
            let mut receiver = client.receiver(queue).await?;
            let delivery = receiver.recv::<Body<Value>>().await?;
            receiver.accept(&delivery).await?;
            assert!(delivery.body().try_as_data().unwrap().eq([&Binary::from(body)]));
            receiver.close().await?;
            client.close().await?;
        }
        Ok(())
    });
}

#[test]
fn a_reply_reaches_a_dynamic_address() {
    check(async |client| {
        let mut replies = client.receiver(Source::builder().dynamic(true).build()).await?;
        let address = replies.source().clone().and_then(|source| source.address).unwrap();
        let mut server = Client::on(Connection::open("server", url()).await?).await?;
        server.send(&address, "pong").await?;
        assert_eq!(take(&mut replies).await?.body, Value::from("pong"));
        server.close().await
    });
}

#[test]
fn a_durable_subscription_collects_while_detached() {
    check(async |client| {
        let topic = format!("topic://{}", client.queue);
        let source = Source::builder()
            .address(&topic)
            .durable(TerminusDurability::UnsettledState)
            .expiry_policy(TerminusExpiryPolicy::Never)
            .build();
        let subscription = || Receiver::builder().name("news").source(source.clone());
        let first = subscription().attach(&mut client.session).await?;
        drop(first.detach().await.map_err(|(_, error)| error)?);
        client.send(&topic, "kept").await?;
        let mut second = subscription().attach(&mut client.session).await?;
        assert_eq!(take(&mut second).await?.body, Value::from("kept"));
        Ok(())
    });
}

#[test]
fn only_committed_work_counts() {
    check(async |client| {
        let queue = client.queue.clone();
        let controller = Controller::attach(&mut client.session, "controller").await?;
        let mut sender = client.sender(&queue).await?;
        let rolled_back = Transaction::declare(&controller, None).await?;
        let committed = Transaction::declare(&controller, None).await?;
        rolled_back.post(&mut sender, "rolled back").await?;
        committed.post(&mut sender, "taken").await?;
        committed.post(&mut sender, "left").await?;
        rolled_back.rollback().await?;
        committed.commit().await?;

        let mut receiver = client.receiver(queue).await?;
        let (taken, _left) = (next(&mut receiver).await?, next(&mut receiver).await?);
        let retiring = Transaction::declare(&controller, None).await?;
        retiring.accept(&mut receiver, &taken).await?;
        retiring.commit().await?;
        receiver.close().await?;
        client.expect_queued(["left"]).await
    });
}

#[test]
fn a_refused_link_says_why_and_leaves_the_connection() {
    check(async |client| {
        let refusal = client.receiver(selecting(&client.queue, "a = = 1")).await.unwrap_err();
        let ReceiverAttachError::RemoteClosedWithError(error) = refusal else {
            panic!("{refusal:?} is not the broker's error");
        };
        assert_eq!(error.condition, AmqpError::InvalidField.into());
        // This client frees a refused link's handle too early, so the session cannot be trusted.
        client.session.end().await?;
        client.session = Session::begin(&mut client.connection).await?;
        client.expect_queued::<&str>([]).await
    });
}

#[test]
fn an_idle_connection_is_kept_alive() {
    check(async |_| {
        let builder = Connection::builder().container_id("idle").idle_time_out(2_000_u32);
        let mut client = Client::on(builder.open(url()).await?).await?;
        let closed =
            tokio::time::timeout(Duration::from_secs(3), client.connection.on_close()).await;
        assert!(closed.is_err(), "{closed:?}");
        client.expect_queued::<&str>([]).await
    });
}
