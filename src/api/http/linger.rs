//! Drains, for a while, a request body that was answered early. Many clients look for the answer
//! only after sending everything, and would otherwise see a reset instead of the error.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::header::EXPECT;
use http_body::{Frame, SizeHint};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use tower_http::timeout::TimeoutBody;

const DRAIN_TIMEOUT: Duration = Duration::from_secs(30);

/// Wraps the body so that it is drained when dropped, and fails if the caller sends nothing for
/// `stall`.
pub fn watch(request: Request<Incoming>, stall: Duration) -> Request {
    // A client that expects `100 Continue` sends nothing until the body is first read.
    let sending = !request.headers().contains_key(EXPECT);
    request.map(|body| match body.size_hint().exact() {
        Some(0) => Body::empty(),
        left => {
            Body::new(Lingering { body: Body::new(TimeoutBody::new(stall, body)), sending, left })
        }
    })
}

struct Lingering {
    body: Body,
    sending: bool,
    /// Counts the bytes that are still to come, since `TimeoutBody` does not pass the size on.
    left: Option<u64>,
}

impl HttpBody for Lingering {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let polled = Pin::new(&mut self.body).poll_frame(context);
        self.sending = !matches!(polled, Poll::Ready(None | Some(Err(_))));
        if let Poll::Ready(Some(Ok(frame))) = &polled {
            self.left = self.left.map(|left| left - frame.data_ref().map_or(0, Bytes::len) as u64);
        }
        polled
    }

    fn is_end_stream(&self) -> bool {
        self.left == Some(0)
    }

    fn size_hint(&self) -> SizeHint {
        self.left.map_or_else(SizeHint::new, SizeHint::with_exact)
    }
}

impl Drop for Lingering {
    fn drop(&mut self) {
        if self.sending
            && !self.is_end_stream()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let mut body = std::mem::take(&mut self.body);
            let drain = async move { while let Some(Ok(_)) = body.frame().await {} };
            runtime.spawn(async { tokio::time::timeout(DRAIN_TIMEOUT, drain).await });
        }
    }
}
