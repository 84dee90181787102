use std::io;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::peer::connected;

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn a_trace_shows_both_directions_and_no_password() {
    let log = Log::default();
    let writer = log.clone();
    let subscriber = tracing_subscriber::fmt().with_writer(move || writer.clone()).finish();
    let _default = tracing::subscriber::set_default(subscriber);
    connected("vm://peer?trace=true&jms.userName=alice&jms.password=hunter2").await;

    let log = String::from_utf8(log.0.lock().clone()).unwrap();
    for part in ["sent to vm://peer: ConnectionInfo", "alice", "received from vm://peer: Response"]
    {
        assert!(log.contains(part), "{log}");
    }
    assert!(!log.contains("hunter2"), "{log}");
}
