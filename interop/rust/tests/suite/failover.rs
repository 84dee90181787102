use std::time::Duration;

use client_interop::{
    Broker, Frame, Proxy, Towards, assert_fails, check, describe, numbers, receive,
};
use ferrymq_client::{
    Acknowledge, Connection, Consumer, ErrorKind, Event, Events, Message, Result, connect,
};

pub async fn through_proxy(broker: &Broker, options: &str) -> Result<(Proxy, Connection, Events)> {
    let proxy = Proxy::to(broker.port).await;
    let url = format!("failover:({})?maxReconnectDelay=50&{options}", proxy.url());
    let connection = connect(url).await?;
    let events = connection.events();
    Ok((proxy, connection, events))
}

/// Returns the broker that the connection has now.
pub async fn resumption(events: &mut Events) -> String {
    let event = events.next().await;
    assert!(matches!(event, Some(Event::Interrupted(_))), "{event:?}");
    match events.next().await {
        Some(Event::Resumed { broker, .. }) => broker,
        other => panic!("{other:?}"),
    }
}

/// Without delivery counts, which brokers raise differently for a lost connection.
pub async fn texts(consumer: &mut Consumer, count: usize) -> Result<Vec<String>> {
    let found = receive(consumer, count).await?;
    Ok(found.iter().map(|it| it.split('#').next().unwrap().to_owned()).collect())
}

#[test]
fn unconfirmed_sends_arrive_once_whether_or_not_the_broker_had_them() {
    check(async |broker| {
        let ((proxy, connection, mut events), queue) =
            (through_proxy(broker, "").await?, broker.queue("once"));
        let session = connection.session().await?;
        for (towards, frame) in [(Towards::Broker, Frame::Text), (Towards::Client, Frame::Response)]
        {
            let (producer, mut confirmations) = (session.producer(&queue).await?, Vec::new());
            proxy.swallow(towards);
            for number in numbers(0..5) {
                confirmations.push(producer.send_pipelined(Message::text(number)).await?);
            }
            drop(producer);
            proxy.until_swallowed(5, frame).await;
            proxy.cut();
            resumption(&mut events).await;
            for confirmation in confirmations {
                confirmation.await?;
            }
            assert_eq!(broker.drain(&queue).await?, numbers(0..5), "swallowed towards {towards:?}");
        }
        Ok(())
    });
}

#[test]
fn messages_whose_acknowledgements_were_lost_are_not_received_twice() {
    check(async |broker| {
        let ((proxy, connection, mut events), queue) =
            (through_proxy(broker, "").await?, broker.queue("acks"));
        broker.fill(&queue, 0..6).await?;
        let mut consumer = connection.session().await?.consumer(&queue).await?;
        proxy.swallow(Towards::Broker);
        assert_eq!(receive(&mut consumer, 3).await?, numbers(0..3));
        proxy.until_swallowed(1, Frame::Acknowledgement).await;
        proxy.cut();
        resumption(&mut events).await;

        let mut rest = texts(&mut consumer, 3).await?;
        rest.sort();
        assert_eq!(rest, numbers(3..6));
        assert_eq!(broker.rest(&queue, &mut consumer).await?, [""; 0]);
        connection.close().await?;
        assert_eq!(broker.drain(&queue).await?, [""; 0]);
        Ok(())
    });
}

#[test]
fn nothing_is_lost_or_repeated_when_connections_are_cut_in_mid_frame() {
    check(async |broker| {
        let (proxy, queue) = (Proxy::to(broker.port).await, broker.queue("chaos"));
        let mut random = fastrand::Rng::with_seed(7);
        proxy.cut_after((0..16).map(|_| random.usize(1..9000)));
        let session = connect(format!("failover:({})", proxy.url())).await?.session().await?;
        let producer = session.producer(&queue).await?;
        let mut consumer = session.consumer(&queue).prefetch(20).await?;
        let send = async {
            let mut confirmations = Vec::new();
            for number in numbers(0..400) {
                let message = Message::text(number).with_property("padding", "x".repeat(200));
                confirmations.push(producer.send_pipelined(message).await?);
            }
            for confirmation in confirmations {
                confirmation.await?;
            }
            Ok(())
        };
        let ((), mut found) = tokio::try_join!(send, texts(&mut consumer, 400))?;

        found.sort_by_key(|text| text.parse::<usize>().unwrap());
        assert_eq!(found, numbers(0..400));
        assert_eq!(broker.rest(&queue, &mut consumer).await?, [""; 0]);
        assert_eq!(proxy.planned_cuts(), 0);
        Ok(())
    });
}

#[test]
fn subscriptions_pulls_and_temporary_queues_come_back_and_closed_consumers_do_not() {
    check(async |broker| {
        let options = format!("jms.clientID={}", broker.unique);
        let (proxy, connection, mut events) = through_proxy(broker, &options).await?;
        let (session, temporary) =
            (connection.session().await?, connection.temporary_queue().await?);
        let (topic, queue) = (broker.topic("topic"), broker.queue("queue"));
        let mut durable = session.consumer(&topic).durable("kept").await?;
        let mut replies = session.consumer(&temporary).await?;
        let closed = session.consumer(&queue).await?;
        let mut puller = session.consumer(&queue).prefetch(0).await?;
        let pulled = tokio::spawn(async move { puller.receive().await });

        proxy.refuse(true);
        proxy.cut();
        assert!(matches!(events.next().await, Some(Event::Interrupted(_))));
        closed.close().await?;
        broker.fill(&topic, ["while away"]).await?;
        proxy.refuse(false);

        assert_eq!(texts(&mut durable, 1).await?, ["while away"]);
        session.send(&temporary, Message::text("temporary")).await?;
        assert_eq!(describe(&replies.receive().await?), "temporary");
        broker.fill(&queue, ["pulled"]).await?;
        assert_eq!(describe(&pulled.await.unwrap()?), "pulled");
        Ok(())
    });
}

#[test]
fn a_late_acknowledgement_and_a_browse_report_the_interruption() {
    check(async |broker| {
        let ((proxy, connection, mut events), queue) =
            (through_proxy(broker, "").await?, broker.queue("late"));
        broker.fill(&queue, ["one"]).await?;
        let session = connection.session_with(Acknowledge::Client).await?;
        let mut browser = session.browser(&queue).await?;
        let mut consumer = session.consumer(&queue).await?;
        let message = consumer.receive().await?;
        proxy.cut();
        resumption(&mut events).await;

        assert_fails(browser.next().await.unwrap(), ErrorKind::Interrupted);
        assert!(browser.next().await.is_none());
        assert_fails(message.acknowledge().await, ErrorKind::Interrupted);
        let again = consumer.receive().await?;
        assert_eq!((again.id(), again.is_redelivered()), (message.id(), true));
        again.acknowledge().await
    });
}

#[test]
fn a_connection_goes_back_to_the_broker_with_priority_without_redelivering() {
    check(async |broker| {
        let (primary, backup) = (Proxy::to(broker.port).await, Proxy::to(broker.port).await);
        let options =
            format!("priorityBackup=true&maxReconnectDelay=100&priorityURIs={}", primary.url());
        let connection =
            connect(format!("failover:({},{})?{options}", backup.url(), primary.url())).await?;
        let (mut events, queue) = (connection.events(), broker.queue("priority"));
        let mut consumer = connection.session().await?.consumer(&queue).await?;
        // The broker may hold the lost connection's consumer for a moment, so nothing is sent yet.
        primary.refuse(true);
        primary.cut();
        assert_eq!(resumption(&mut events).await, backup.url());

        broker.fill(&queue, 0..4).await?;
        assert_eq!(texts(&mut consumer, 2).await?.len(), 2);
        primary.refuse(false);
        assert_eq!(resumption(&mut events).await, primary.url());
        assert_eq!(broker.rest(&queue, &mut consumer).await?, ["2", "3"]);
        Ok(())
    });
}

#[test]
fn failover_gives_up_after_its_attempts() {
    check(async |broker| {
        let (proxy, connection, _) = through_proxy(broker, "maxReconnectAttempts=3").await?;
        let mut consumer = connection.session().await?.consumer(broker.queue("attempts")).await?;
        proxy.refuse(true);
        proxy.cut();
        assert_fails(consumer.receive().await, ErrorKind::ConnectionLost);
        assert_eq!(proxy.refusals(), 3);

        let url = format!("failover:({})?startupMaxReconnectAttempts=2", proxy.url());
        assert_fails(connect(url).await, ErrorKind::Connect);
        assert_eq!(proxy.refusals(), 5);
        Ok(())
    });
}

#[test]
fn a_send_that_times_out_while_there_is_no_broker_is_never_sent() {
    check(async |broker| {
        let (proxy, connection, mut events) = through_proxy(broker, "timeout=1500").await?;
        let queue = broker.queue("timeout");
        let producer = connection.session().await?.producer(&queue).await?;
        proxy.refuse(true);
        proxy.cut();
        assert!(matches!(events.next().await, Some(Event::Interrupted(_))));
        assert_fails(producer.send(Message::text("too early")).await, ErrorKind::Timeout);

        let waiting = producer.send_pipelined(Message::text("in time")).await?;
        proxy.refuse(false);
        waiting.await?;
        assert_eq!(broker.drain(&queue).await?, ["in time"]);

        proxy.refuse(true);
        proxy.cut();
        tokio::time::timeout(Duration::from_secs(10), connection.close()).await.unwrap()
    });
}
