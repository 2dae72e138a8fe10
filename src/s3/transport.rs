//! Wraps the library's HTTP client to do three things that it has no setting for: list keys of any
//! form, give up early on a server that has never answered, and log throttling.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant};

use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};
use object_store::path::Path;
use regex::bytes::{Captures, Regex};

/// A server that has never answered is given up on after this long. Its address is probably wrong.
const MAX_WAIT_FOR_FIRST_ANSWER: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub struct Connector;

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(Transport {
            network: ReqwestConnector::default().connect(options)?,
            first_tried: OnceLock::new(),
            has_answered: AtomicBool::new(false),
            refusals: AtomicU64::new(0),
        }))
    }
}

#[derive(Debug)]
struct Transport {
    network: HttpClient,
    first_tried: OnceLock<Instant>,
    has_answered: AtomicBool,
    refusals: AtomicU64,
}

#[async_trait::async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let is_listing = request.uri().query().is_some_and(|query| query.contains("list-type=2"));
        let first_tried = *self.first_tried.get_or_init(Instant::now);
        let response = self.network.execute(request).await.map_err(|error| {
            let is_absent = !self.has_answered.load(Relaxed)
                && first_tried.elapsed() > MAX_WAIT_FOR_FIRST_ANSWER;
            // The library does not retry this kind.
            if is_absent { HttpError::new(HttpErrorKind::Unknown, error) } else { error }
        })?;
        self.has_answered.store(true, Relaxed);
        let status = response.status();
        if status.is_server_error() || status == 429 {
            let count = self.refusals.fetch_add(1, Relaxed) + 1;
            if count.is_power_of_two() {
                // A worker's output goes to its job's log.
                eprintln!("S3 answered {status}. {count} requests have had to be sent again.");
            }
        }
        if !is_listing || !status.is_success() {
            return Ok(response);
        }
        let (parts, body) = response.into_parts();
        Ok(HttpResponse::from_parts(parts, encode_keys(&body.bytes().await?).into()))
    }
}

/// Spells each key of a listing in hex digits. The library fails a whole page on a key such as
/// `a//b`, and silently drops a slash at either end of one.
fn encode_keys(listing: &[u8]) -> Vec<u8> {
    static KEY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("(?-u)<Key>([^<]*)</Key>").expect("the tests use it"));
    KEY.replace_all(listing, |found: &Captures| format!("<Key>{}</Key>", hex::encode(&found[1])))
        .into()
}

/// Returns the key that a listing gave as `location`.
pub fn listed_key(location: &Path) -> String {
    let xml = hex::decode(location.as_ref()).unwrap_or_else(|_| location.as_ref().into());
    let xml = String::from_utf8_lossy(&xml);
    quick_xml::escape::unescape(&xml).map_or_else(|_| xml.to_string(), String::from)
}
