//! Accepts connections, cuts off those that stall, and drains them when the server stops.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::serve::Listener;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower::ServiceExt;

use super::linger::watch;

/// Further connections wait in the kernel's queue.
const MAX_CONNECTIONS: usize = 10_000;
const MAX_HEAD_BYTES: usize = 256 << 10;

#[derive(Clone)]
pub struct Connections {
    pub router: Router,
    /// Caps how long a caller may send nothing, or read nothing, while the server waits for it.
    pub stall: Duration,
    pub shutdown: CancellationToken,
    /// Tracks the connections that shutdown waits for.
    pub open: TaskTracker,
}

impl Connections {
    /// Accepts connections even during shutdown, so that a probe gets an answer that says so.
    pub async fn accept(self, mut listener: TcpListener) {
        let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        while let Ok(slot) = slots.clone().acquire_owned().await {
            let (stream, _) = Listener::accept(&mut listener).await;
            let this = self.clone();
            let is_late = self.shutdown.is_cancelled();
            let tracked = (!is_late).then(|| self.open.token());
            tokio::spawn(async move {
                this.serve(stream, is_late).await;
                drop((slot, tracked));
            });
        }
    }

    async fn serve(self, stream: TcpStream, is_late: bool) {
        // Nagle's algorithm would hold the end of a streamed answer back for 40 ms.
        let _ = stream.set_nodelay(true);
        let _ = socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(self.stall));
        let service = TowerToHyperService::new(
            self.router.map_request(move |request: Request<Incoming>| watch(request, self.stall)),
        );
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(self.stall)
            .max_buf_size(MAX_HEAD_BYTES)
            .keep_alive(!is_late)
            .serve_connection(TokioIo::new(stream), service);
        let mut connection = std::pin::pin!(connection);
        // A connection's error is ignored, since how it ends is up to the client.
        if !is_late {
            if self.shutdown.run_until_cancelled(connection.as_mut()).await.is_some() {
                return;
            }
            connection.as_mut().graceful_shutdown();
        }
        let _ = connection.await;
    }
}
