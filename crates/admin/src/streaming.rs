//! An answer that is written as fast as it is read, so that a long one is never whole in memory.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use hyper::body::Frame;

const CHUNK_BYTES: usize = 32 << 10;

/// `write_more` adds a little to the text, and returns whether there is more still.
pub(crate) fn stream(
    content_type: &'static str,
    write_more: impl FnMut(&mut String) -> bool + Send + Unpin + 'static,
) -> Response {
    ([(header::CONTENT_TYPE, content_type)], Body::new(Chunks(Some(write_more)))).into_response()
}

struct Chunks<F>(Option<F>);

impl<F: FnMut(&mut String) -> bool + Unpin> hyper::body::Body for Chunks<F> {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let mut text = String::new();
        while text.len() < CHUNK_BYTES
            && let Some(write_more) = &mut self.0
        {
            if !write_more(&mut text) {
                self.0 = None;
            }
        }
        Poll::Ready((!text.is_empty()).then(|| Ok(Frame::data(text.into()))))
    }
}
