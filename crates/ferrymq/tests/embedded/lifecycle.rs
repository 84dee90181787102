//! Starting and stopping.

use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;

use ferrymq::ErrorKind;
use tokio::task::JoinSet;

use super::*;

#[tokio::test]
async fn starting_and_stopping_twice_changes_nothing() {
    let broker = in_memory("twice").connector(ANY_PORT).build().unwrap();
    broker.stop().await.unwrap();
    assert!(!broker.is_running() && broker.connectors().is_empty());

    broker.start().await.unwrap();
    let (url, address) = (broker.url(), broker.connectors()[0].address.unwrap());
    assert_eq!(url, format!("tcp://127.0.0.1:{}", address.port()));
    let connection = connect(&url).await.unwrap();
    send(&connection, "a").await;
    broker.start().await.unwrap();
    assert_eq!((broker.url(), receive(&connection).await), (url, "a".to_owned()));

    broker.stop().await.unwrap();
    broker.stop().await.unwrap();
    assert!(TcpStream::connect(address).is_err() && connection.session().await.is_err());
    assert_eq!(broker.statistics().await.unwrap_err().kind(), ErrorKind::NotRunning);
    assert!(broker.connect().await.unwrap_err().to_string().contains("no broker named `twice`"));
}

#[tokio::test]
async fn a_start_and_a_stop_can_be_awaited_from_before_they_begin() {
    let broker = in_memory("awaited").build().unwrap();
    let (first, second) = (broker.clone(), broker.clone());
    let started = tokio::spawn(async move { first.wait_until_started().await });
    let stopped = tokio::spawn(async move { second.wait_until_stopped().await });
    tokio::task::yield_now().await;
    assert!(!started.is_finished());

    broker.start_in_background();
    started.await.unwrap().unwrap();
    assert!(broker.is_running() && !stopped.is_finished());
    broker.stop().await.unwrap();
    stopped.await.unwrap().unwrap();
}

#[tokio::test]
async fn a_failed_start_releases_all_that_it_took() {
    let (directory, holder) =
        (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    // A second loopback address has the same port free, and no other test can pick it meanwhile.
    let port = holder.local_addr().unwrap().port();
    let builder = Broker::builder().name("failed").data_directory(directory.path());
    let builder = builder.max_lock_wait(Some(std::time::Duration::ZERO));
    let builder = builder.connector(format!("tcp://127.0.0.9:{port}"));
    let broker = builder.clone().connector(format!("tcp://127.0.0.1:{port}")).build().unwrap();
    let (ran, hooks) = mpsc::channel();
    broker.on_shutdown(move || ran.send(()).unwrap());

    let error = broker.start().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Listen);
    assert!(error.to_string().contains(&format!("cannot listen on 127.0.0.1:{port}")));
    assert_eq!(directory.path().read_dir().unwrap().count(), 0);
    assert_eq!(broker.wait_until_stopped().await.unwrap_err().kind(), ErrorKind::Listen);
    broker.stop().await.unwrap();
    assert!(Broker::lookup("failed").is_none() && hooks.try_recv().is_err());

    let other = builder.start().await.unwrap();
    assert_eq!(broker.start().await.unwrap_err().kind(), ErrorKind::Store);
    drop((other, holder));
    broker.start().await.unwrap();
}

#[tokio::test]
async fn with_start_async_the_outcome_comes_later() {
    let holder = TcpListener::bind("127.0.0.1:0").unwrap();
    let uri = format!(
        "broker:(tcp://{})/async?persistent=false&startAsync=true",
        holder.local_addr().unwrap()
    );
    let broker = Builder::from_uri(uri).start().await.unwrap();
    assert_eq!(broker.wait_until_started().await.unwrap_err().kind(), ErrorKind::Listen);
}

#[tokio::test]
async fn hooks_run_in_order_after_each_stop() {
    let broker = in_memory("hooks").connector(ANY_PORT).start().await.unwrap();
    let (first, heard) = mpsc::channel();
    let (second, address) = (first.clone(), broker.connectors()[0].address.unwrap());
    broker
        .on_shutdown(move || first.send(("first", TcpStream::connect(address).is_err())).unwrap());
    broker.on_shutdown(|| panic!("a hook that fails"));
    broker.on_shutdown(move || second.send(("second", true)).unwrap());

    broker.stop().await.unwrap();
    broker.stop().await.unwrap();
    assert_eq!(Vec::from_iter(heard.try_iter()), [("first", true), ("second", true)]);

    broker.start().await.unwrap();
    drop(broker);
    assert_eq!(heard.try_iter().count(), 2);
}

#[tokio::test]
async fn a_hook_can_drop_the_last_handle() {
    let broker = in_memory("last handle").start().await.unwrap();
    let (mut own, (dropped, has_dropped)) = (Some(broker.clone()), mpsc::channel());
    let (proceed, may_proceed) = mpsc::channel::<()>();
    broker.on_shutdown(move || {
        let _ = may_proceed.recv();
        drop(own.take());
        dropped.send(()).unwrap();
    });

    assert!(tokio::time::timeout(Duration::ZERO, broker.stop()).await.is_err());
    drop((broker, proceed));
    has_dropped.recv_timeout(PATIENCE).unwrap();
}

#[tokio::test]
async fn a_hook_can_drop_the_last_handle_while_the_next_start_waits_for_it() {
    let broker = in_memory("waiting start").start().await.unwrap();
    let (mut own, (dropped, has_dropped)) = (Some(broker.clone()), mpsc::channel());
    let (proceed, may_proceed) = mpsc::channel::<()>();
    broker.on_shutdown(move || {
        let _ = may_proceed.recv();
        drop(own.take());
        let _ = dropped.send(());
    });

    assert!(tokio::time::timeout(Duration::ZERO, broker.stop()).await.is_err());
    broker.start_in_background();
    drop((broker, proceed));
    has_dropped.recv_timeout(PATIENCE).unwrap();
}

#[tokio::test]
async fn starts_and_stops_that_race_never_meet_at_the_store() {
    let directory = tempfile::tempdir().unwrap();
    let broker = Broker::builder().name("race").data_directory(directory.path()).build().unwrap();
    let mut tasks = JoinSet::new();
    for seed in 0..4 {
        let (broker, mut random) = (broker.clone(), fastrand::Rng::with_seed(seed));
        tasks.spawn(async move {
            for _ in 0..8 {
                if random.bool() { broker.start().await } else { broker.stop().await }.unwrap();
            }
        });
    }
    tasks.join_all().await;
    broker.start().await.unwrap();
    send(&broker.connect().await.unwrap(), "a").await;
    assert_eq!(depth(&broker).await, 1);
}

#[tokio::test]
async fn a_taken_admin_port_gets_advice_that_fits_an_embedded_broker() {
    let directory = tempfile::tempdir().unwrap();
    let holder = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let builder = Broker::builder().name("admin-taken").data_directory(directory.path());
    let broker = builder.admin(holder.local_addr().unwrap().to_string()).build().unwrap();
    let error = broker.start().await.unwrap_err().to_string();
    assert!(
        error.starts_with("the admin port") && error.ends_with("its address to \"off\""),
        "{error}"
    );
}
