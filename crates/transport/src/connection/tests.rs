//! The loop, with a session that pauses once and then echoes.

use std::task::Waker;

use tokio::io::{AsyncWriteExt, ReadBuf};

use super::*;
use crate::Received;

/// Fills one read to the brim, and ends.
struct Brimming(Option<()>);

impl AsyncRead for Brimming {
    fn poll_read(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.0.take().is_some() {
            buffer.put_slice(&vec![0; buffer.remaining()]);
        }
        Poll::Ready(Ok(()))
    }
}

/// Pauses at its first input, for less than a turn.
struct Hesitant {
    status: Status,
    has_paused: bool,
}

impl Session for Hesitant {
    type Fault = String;

    fn receive(
        &mut self,
        _: Now,
        input: &mut BytesMut,
        output: &mut Output,
    ) -> Result<Received, String> {
        if std::mem::replace(&mut self.has_paused, true) {
            output.put(&input.split());
        } else {
            self.status = Status::Paused;
        }
        Ok(Received::default())
    }

    fn end_input(&mut self, _: &[u8], _: Option<io::Error>) -> Option<String> {
        self.status = Status::Finished;
        None
    }

    fn advance(&mut self, _: Now, _: &Waker, _: &mut Output) -> Result<(), String> {
        if self.status == Status::Paused {
            self.status = Status::Reading;
        }
        Ok(())
    }

    fn status(&self) -> Status {
        self.status
    }

    fn deadline(&self) -> Option<Instant> {
        None
    }

    fn needs_flush(&self) -> bool {
        false
    }

    fn flush(&mut self) {}
}

#[tokio::test]
async fn a_short_pause_after_a_full_read_leaves_no_input_behind() {
    let (session, mut echo) = (Hesitant { status: Status::Reading, has_paused: false }, Vec::new());
    serve(tokio::io::join(Brimming(Some(())), &mut echo), Peer::InProcess(1), session).await;
    assert!(echo.len() >= buffers::READ_BYTES);
}

#[tokio::test(start_paused = true)]
async fn a_slow_reader_gets_the_last_bytes_of_a_session_that_ended_well() {
    let (near, mut far) = tokio::io::duplex(100);
    let session = Hesitant { status: Status::Reading, has_paused: true };
    tokio::spawn(serve(near, Peer::InProcess(1), session));
    far.write_all(&[0; 1000]).await.unwrap();
    far.shutdown().await.unwrap();

    tokio::time::sleep(Duration::from_secs(10)).await;
    assert_eq!(far.read_to_end(&mut Vec::new()).await.unwrap(), 1000);
}

#[tokio::test(start_paused = true)]
async fn what_a_stream_holds_back_is_flushed() {
    let (near, mut far) = tokio::io::duplex(100);
    let session = Hesitant { status: Status::Reading, has_paused: true };
    tokio::spawn(serve(tokio::io::BufWriter::new(near), Peer::InProcess(1), session));
    far.write_all(&[0; 1000]).await.unwrap();

    let mut echo = [1; 1000];
    tokio::time::timeout(LINGER, far.read_exact(&mut echo)).await.unwrap().unwrap();
    assert_eq!(echo, [0; 1000]);
}
