//! Records metrics, and serves them to Prometheus.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use metrics::{counter, describe_counter, describe_gauge, describe_histogram, gauge, histogram};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};

use crate::api::App;
use crate::db;
use crate::db::jobs::JobState;
use crate::error::Result;
use crate::jobs::blocking;

const BUCKETS: [f64; 14] = [
    0.001, 0.005, 0.025, 0.1, 0.5, 2.0, 10.0, 60.0, 300.0, 1800.0, 3600.0, 14_400.0, 86_400.0,
    604_800.0,
];

static RECORDER: LazyLock<PrometheusHandle> = LazyLock::new(|| {
    let recorder = PrometheusBuilder::new()
        .set_buckets(&BUCKETS)
        .and_then(PrometheusBuilder::install_recorder);
    let recorder = recorder.expect("it has buckets, and is the only one");
    describe_counter!("corpusmill_http_requests_total", "Requests that were answered.");
    describe_histogram!("corpusmill_http_request_duration_seconds", "Time until the answer began.");
    describe_gauge!("corpusmill_jobs", "Jobs in the database.");
    describe_histogram!("corpusmill_job_duration_seconds", "Time from submission to the end.");
    describe_histogram!(
        "corpusmill_operation_duration_seconds",
        "Time taken by the attempts that finished their operation."
    );
    describe_counter!("corpusmill_uploaded_bytes_total", "Bytes of the added files, as sent.");
    describe_counter!(
        "corpusmill_processed_bytes_total",
        "Bytes of text that each stage has processed."
    );
    describe_gauge!(
        "corpusmill_disk_available_bytes",
        "Free bytes on the data directory's file system."
    );
    describe_gauge!("corpusmill_disk_total_bytes", "Size of the data directory's file system.");
    describe_gauge!("corpusmill_api_memory_reserved_bytes", "What requests hold of --api-memory.");
    describe_gauge!("corpusmill_api_memory_waiting_requests", "Requests that wait for memory.");
    describe_gauge!("corpusmill_queue_paused", "1 while a full disk keeps jobs from starting.");
    // Samples pile up until this runs, even if nothing scrapes the server.
    let upkeep = recorder.clone();
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(Duration::from_secs(5));
            upkeep.run_upkeep();
        }
    });
    recorder
});

/// Starts recording. Metrics that are reported before this are lost.
pub fn install_recorder() {
    LazyLock::force(&RECORDER);
}

/// Leaves the route's pattern on the answer, for [`count_requests`].
pub async fn note_route(route: MatchedPath, request: Request, next: Next) -> Response {
    (axum::Extension(route), next.run(request).await).into_response()
}

/// Counts and times requests. A caller cannot choose any label, so the series stay few.
pub async fn count_requests(request: Request, next: Next) -> Response {
    let method = ["GET", "HEAD", "PUT", "POST", "DELETE"]
        .into_iter()
        .find(|method| request.method() == method)
        .unwrap_or("other");
    let started = Instant::now();
    let response = next.run(request).await;
    let route =
        response.extensions().get::<MatchedPath>().map_or("none", MatchedPath::as_str).to_owned();
    let status = response.status().as_str().to_owned();
    let duration = histogram!(
        "corpusmill_http_request_duration_seconds",
        "method" => method,
        "route" => route.clone(),
    );
    duration.record(started.elapsed());
    let requests = counter!(
        "corpusmill_http_requests_total",
        "method" => method,
        "route" => route,
        "status" => status,
    );
    requests.increment(1);
    response
}

/// Read the server's metrics, for Prometheus.
#[utoipa::path(
    get,
    path = "/metrics",
    tag = "service",
    responses((
        status = 200,
        description = "The metrics, in the text format.",
        body = String,
        content_type = "text/plain"
    ))
)]
pub async fn get_metrics(State(app): State<App>) -> Result<String> {
    let count_jobs = async {
        let mut conn = app.db.connection().await?;
        for state in JobState::ALL {
            gauge!("corpusmill_jobs", "state" => state.as_str())
                .set(db::jobs::count(&mut conn, state).await? as f64);
        }
        Result::<()>::Ok(())
    };
    // The other metrics matter most while the database is down.
    let is_up = count_jobs.await.is_ok();
    gauge!("corpusmill_database_up").set(u8::from(is_up));
    let memory = &app.jobs.config.api_memory;
    gauge!("corpusmill_api_memory_reserved_bytes").set(memory.reserved_bytes() as f64);
    gauge!("corpusmill_api_memory_waiting_requests").set(memory.waiting_consumers() as f64);
    gauge!("corpusmill_queue_paused").set(u8::from(app.jobs.queue_is_paused()));
    blocking(move || {
        let disk = rustix::fs::statvfs(app.store.root()).map_err(std::io::Error::from)?;
        gauge!("corpusmill_disk_available_bytes").set((disk.f_bavail * disk.f_frsize) as f64);
        gauge!("corpusmill_disk_total_bytes").set((disk.f_blocks * disk.f_frsize) as f64);
        Ok(RECORDER.render())
    })
    .await
}
