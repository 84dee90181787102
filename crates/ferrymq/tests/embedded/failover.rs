use std::time::Duration;

use ferrymq::{Broker, ErrorKind, Role};

use crate::{depth, receive, send};

async fn standing_by(broker: &Broker) -> String {
    broker.start_in_background();
    let Role::Standby { reason, .. } = broker.role_after(&Role::Starting).await else {
        panic!("it is {:?}", broker.role());
    };
    reason
}

#[tokio::test]
async fn the_start_of_a_standby_ends_with_its_takeover_or_its_stop() {
    let directory = tempfile::tempdir().unwrap();
    let builder = |name| Broker::builder().name(name).data_directory(directory.path());
    let active = builder("first-on-store").start().await.unwrap();
    send(&active.connect().await.unwrap(), "kept").await;

    let impatient = builder("impatient").max_lock_wait(Some(Duration::from_millis(100)));
    let error = impatient.start().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Store, "{error}");

    let standby = builder("second-on-store").admin("127.0.0.1:0").build().unwrap();
    assert_eq!(standby.role(), Role::Stopped);
    assert!(standing_by(&standby).await.contains(&format!("process {}", std::process::id())));
    assert!(!standby.is_running() && standby.admin_address().is_some());
    assert!(standby.statistics().await.unwrap_err().to_string().contains("is a standby"));
    let (started, stopped) = tokio::join!(standby.wait_until_started(), standby.stop());
    assert_eq!((started.unwrap_err().kind(), stopped.is_ok()), (ErrorKind::NotRunning, true));

    standing_by(&standby).await;
    let (started, stopped) = tokio::join!(standby.start(), active.stop());
    started.and(stopped).unwrap();
    assert_eq!((standby.role(), depth(&standby).await), (Role::Active, 1));
    assert_eq!(receive(&standby.connect().await.unwrap()).await, "kept");
}
