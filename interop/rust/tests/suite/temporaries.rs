use std::sync::Arc;
use std::time::Duration;

use client_interop::{Product, assert_fails, check, describe};
use ferrymq_client::{Acknowledge, Destination, ErrorKind, Message};

const LIMIT: Duration = Duration::from_secs(30);

#[test]
fn a_temporary_destination_takes_messages_until_it_and_its_consumers_are_dropped() {
    check(async |broker| {
        let (connection, sender) =
            (broker.connect().await?, broker.session(Acknowledge::Auto).await?);
        let session = connection.session().await?;
        for temporary in [connection.temporary_queue().await?, connection.temporary_topic().await?]
        {
            let (mut consumer, name) =
                (session.consumer(&temporary).await?, Destination::from(&temporary));
            drop(temporary);
            sender.send(&name, Message::text("still there")).await?;
            assert_eq!(describe(&consumer.receive().await?), "still there");

            consumer.close().await?;
            // Its answer follows that to the deletion.
            connection.session().await?;
            let refusal = sender.send(&name, Message::text("gone")).await.err();
            // Artemis makes the destination anew.
            let expected =
                (broker.product != Product::Artemis).then_some(ErrorKind::InvalidDestination);
            assert_eq!(refusal.map(|error| error.kind()), expected);
        }
        Ok(())
    });
}

#[test]
fn concurrent_requests_each_get_their_own_reply() {
    check(async |broker| {
        let (server, queue) = (broker.session(Acknowledge::Auto).await?, broker.queue("service"));
        let mut requests = server.consumer(&queue).await?;
        let requestor = Arc::new(broker.connect().await?.requestor(&queue).await?);
        let ask = |number: usize| {
            let requestor = requestor.clone();
            tokio::spawn(async move {
                requestor.request(Message::text(number.to_string()), LIMIT).await
            })
        };
        let replies: Vec<_> = (0..20).map(ask).collect();

        let mut received = Vec::new();
        for _ in 0..20 {
            received.push(requests.receive().await?);
        }
        for request in received.iter().rev() {
            server.reply(request, Message::text(format!("re: {}", describe(request)))).await?;
        }
        for (number, reply) in replies.into_iter().enumerate() {
            assert_eq!(describe(&reply.await.unwrap()?), format!("re: {number}"));
        }
        Ok(())
    });
}

#[test]
fn a_late_reply_is_not_taken_for_the_next() {
    check(async |broker| {
        let (server, queue) = (broker.session(Acknowledge::Auto).await?, broker.queue("slow"));
        let mut requests = server.consumer(&queue).await?;
        let requestor = broker.connect().await?.requestor(&queue).await?;
        let late = requestor.request(Message::text("first"), Duration::from_millis(20)).await;
        assert_fails(late, ErrorKind::Timeout);

        let serve = async {
            for _ in 0..2 {
                let request = requests.receive().await?;
                server.reply(&request, Message::text(describe(&request))).await?;
            }
            Ok(())
        };
        let (reply, ()) =
            tokio::try_join!(requestor.request(Message::text("second"), LIMIT), serve)?;
        assert_eq!(describe(&reply), "second");
        Ok(())
    });
}
