//! Builds the library's client.

use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::{BackoffConfig, ClientOptions, RetryConfig};

use super::settings::{Connection, Credentials, Remote};
use super::transport::Connector;
use crate::error::{Code, Error, Result};
use crate::variable;

/// S3 takes minutes to scale up a throttled bucket. The retries reuse the request's signature,
/// which expires after fifteen minutes.
const MAX_RETRY_TIME: Duration = Duration::from_secs(600);

impl Remote {
    /// Builds a client. Nothing else may, since a client that is given no keys asks the cloud's
    /// metadata address for some.
    pub(super) fn client(&self) -> Result<AmazonS3> {
        let Connection { endpoint, region, credentials, env_prefix } = &self.connection;
        let builder = match credentials {
            Credentials::Ambient => AmazonS3Builder::from_env(),
            // It signs nothing. The empty keys only keep it from looking for others.
            Credentials::Anonymous => AmazonS3Builder::new()
                .with_skip_signature(true)
                .with_access_key_id("")
                .with_secret_access_key(""),
            Credentials::Keys => {
                let variable = |name| variable(&format!("{env_prefix}AWS_{name}"));
                let keys = variable("ACCESS_KEY_ID").zip(variable("SECRET_ACCESS_KEY"));
                let (id, secret) = keys.ok_or_else(|| {
                    Code::Forbidden.error(format!(
                        "S3 needs `{env_prefix}AWS_ACCESS_KEY_ID` and \
                         `{env_prefix}AWS_SECRET_ACCESS_KEY` in the server's environment to reach \
                         `{}`, or other `--s3-credentials`.",
                        self.location
                    ))
                })?;
                let builder =
                    AmazonS3Builder::new().with_access_key_id(id).with_secret_access_key(secret);
                variable("SESSION_TOKEN").into_iter().fold(builder, AmazonS3Builder::with_token)
            }
        };
        let options = ClientOptions::new()
            .with_allow_http(endpoint.is_some())
            .with_timeout(Duration::from_secs(300));
        // The library draws each pause at random between the first pause and `base` times the last.
        // With its default settings, the pauses hardly grow.
        let backoff = BackoffConfig {
            init_backoff: Duration::from_millis(250),
            max_backoff: Duration::from_secs(20),
            base: 3.0,
        };
        let retries =
            RetryConfig { backoff, max_retries: usize::MAX, retry_timeout: MAX_RETRY_TIME };
        let builder = builder
            .with_client_options(options)
            .with_http_connector(Connector)
            .with_retry(retries)
            // Google's endpoint has no bulk delete, and we delete one object at a time anyway.
            .with_disable_bulk_delete(true)
            .with_region(region)
            .with_bucket_name(&self.location.bucket);
        let endpoint = endpoint.iter().map(|url| url.trim_end_matches('/'));
        endpoint.fold(builder, AmazonS3Builder::with_endpoint).build().map_err(Error::internal)
    }
}
