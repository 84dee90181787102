use std::time::Duration;

use client_interop::{Proxy, Towards, assert_fails, check, describe};
use ferrymq_client::{ErrorKind, Event, Message, connect};

#[test]
fn every_wire_format_and_tcp_scheme_carries_a_message() {
    check(async |broker| {
        let (port, queue) = (broker.port, broker.queue("formats"));
        for url in [
            format!("nio://127.0.0.1:{port}?wireFormat.tightEncodingEnabled=false&trace=true"),
            format!("auto://127.0.0.1:{port}?wireFormat.cacheEnabled=false&trafficClass=32"),
            format!("auto+nio://127.0.0.1:{port}?wireFormat.stackTraceEnabled=false"),
            format!(
                "tcp://127.0.0.1:{port}/127.0.0.1:0?wireFormat.version=9&connectionTimeout=9000"
            ),
            format!(
                "failover:tcp://127.0.0.1:{port}?transport.tcpNoDelay=false&jms.closeTimeout=30000"
            ),
        ] {
            let session = connect(&url).await?.session().await?;
            session.send(&queue, Message::text(&url)).await?;
            assert_eq!(describe(&session.consumer(&queue).await?.receive().await?), url);
            assert_fails(session.consumer(&queue).selector("(").await, ErrorKind::InvalidSelector);
            session.connection().close().await?;
        }
        Ok(())
    });
}

#[test]
fn a_client_id_is_taken_until_its_connection_is_closed() {
    check(async |broker| {
        let url = format!("failover:({})?jms.clientID={}", broker.url(), broker.unique);
        let first = connect(&url).await?;
        assert_eq!(first.client_id(), broker.unique);
        assert_fails(connect(&url).await, ErrorKind::InvalidClientId);

        first.close().await?;
        assert_fails(first.session().await, ErrorKind::Closed);
        first.close().await?;
        connect(&url).await?.close().await
    });
}

#[test]
fn keep_alives_hold_an_idle_connection_and_silence_ends_it() {
    check(async |broker| {
        let proxy = Proxy::to(broker.port).await;
        let options =
            "wireFormat.maxInactivityDuration=2000&wireFormat.maxInactivityDurationInitalDelay=0";
        let connection = connect(format!("{}?{options}", proxy.url())).await?;
        let mut events = connection.events();
        let mut consumer = connection.session().await?.consumer(broker.queue("idle")).await?;
        assert!(consumer.receive_timeout(Duration::from_secs(5)).await?.is_none());

        proxy.swallow(Towards::Client);
        let error = assert_fails(consumer.receive().await, ErrorKind::ConnectionLost);
        assert!(error.to_string().contains("silent for 2000 ms"), "{error}");
        assert!(matches!(events.next().await, Some(Event::Failed(_))));
        assert!(events.next().await.is_none());
        Ok(())
    });
}
