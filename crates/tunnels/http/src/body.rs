//! The bodies of requests and answers, bounded in size and in time.

use std::convert::Infallible;
use std::future::poll_fn;
use std::io::{Read, Write};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use tokio::time::{Instant, timeout_at};

/// A body that comes more slowly than this is given up.
const LEAST_BYTES_PER_SECOND: usize = 16 << 10;
const PIECE_BYTES: usize = 64 << 10;

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("it is longer than {0} bytes; send smaller messages, or raise wireFormat.maxFrameSize")]
    TooLarge(usize),

    #[error("it stalled after {0} bytes; check the network")]
    Stalled(usize),

    #[error("it broke off ({0}); check the network")]
    Broken(#[from] hyper::Error),

    #[error("it is not the gzip that it claims to be")]
    NotGzip,
}

/// The time that so many bytes may take.
pub fn transfer_time(bytes: usize) -> Duration {
    Duration::from_secs((bytes / LEAST_BYTES_PER_SECOND) as u64)
}

/// `patience` is the longest pause, and the time allowed beyond the [`transfer_time`].
pub async fn read(
    mut body: Incoming,
    limit_bytes: usize,
    patience: Duration,
) -> Result<Vec<u8>, BodyError> {
    if body.size_hint().lower() > limit_bytes as u64 {
        return Err(BodyError::TooLarge(limit_bytes));
    }
    // It grows with what has arrived, never with the length that is declared.
    let (mut bytes, started_at) = (Vec::new(), Instant::now());
    loop {
        let deadline = (started_at + transfer_time(bytes.len())).min(Instant::now()) + patience;
        let next = poll_fn(|context| Pin::new(&mut body).poll_frame(context));
        let next = timeout_at(deadline, next).await.map_err(|_| BodyError::Stalled(bytes.len()))?;
        let Some(frame) = next.transpose()? else { return Ok(bytes) };
        let piece = frame.into_data().unwrap_or_default();
        if bytes.len() + piece.len() > limit_bytes {
            return Err(BodyError::TooLarge(limit_bytes));
        }
        bytes.extend_from_slice(&piece);
    }
}

/// What the gzip trailer says. [`inflate`] never makes more.
pub fn inflated_length(gzip: &[u8]) -> usize {
    gzip.last_chunk().map_or(0, |length| u32::from_le_bytes(*length) as usize)
}

pub fn inflate(gzip: &[u8], limit_bytes: usize) -> Result<Vec<u8>, BodyError> {
    let length = inflated_length(gzip);
    if length > limit_bytes {
        return Err(BodyError::TooLarge(limit_bytes));
    }
    let mut bytes = Vec::new();
    match GzDecoder::new(gzip).take(length as u64 + 1).read_to_end(&mut bytes) {
        Ok(count) if count == length => Ok(bytes),
        _ => Err(BodyError::NotGzip),
    }
}

pub fn deflate(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("a vector takes every write")
}

/// A body that goes out in pieces, so that a slow reader can be told from one that has gone.
#[derive(Default)]
pub struct Outgoing {
    rest: Bytes,
    on_progress: Option<Box<dyn Fn() + Send + Sync>>,
}

impl Outgoing {
    pub fn new(bytes: impl Into<Bytes>) -> Self {
        Self { rest: bytes.into(), on_progress: None }
    }

    pub fn reporting_to(self, on_progress: impl Fn() + Send + Sync + 'static) -> Self {
        Self { on_progress: Some(Box::new(on_progress)), ..self }
    }
}

impl Body for Outgoing {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        self.on_progress.iter().for_each(|report| report());
        let length = self.rest.len().min(PIECE_BYTES);
        Poll::Ready((length > 0).then(|| Ok(Frame::data(self.rest.split_to(length)))))
    }

    fn is_end_stream(&self) -> bool {
        self.rest.is_empty()
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.rest.len() as u64)
    }
}
