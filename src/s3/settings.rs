//! The operator's S3 settings: the allowed prefixes, and how to build a client.

use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::{ClientOptions, RetryConfig};
use serde::{Deserialize, Serialize};

use super::location::Location;
use crate::error::{Code, Error, Result};
use crate::variable;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
pub enum Credentials {
    /// `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`, with `AWS_SESSION_TOKEN` if it is set.
    #[default]
    Keys,
    /// None, for public buckets.
    Anonymous,
    /// Whatever the machine offers, which includes asking the cloud's metadata address.
    Ambient,
}

/// These settings are written into plans, so they hold no secret. Each process reads the keys from
/// its own environment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct S3 {
    pub endpoint: Option<String>,
    pub region: String,
    pub credentials: Credentials,
    pub import_prefixes: Vec<Location>,
    pub export_prefixes: Vec<Location>,
}

impl S3 {
    pub fn to_import(&self, uri: &str) -> Result<Location> {
        allowed(uri, &self.import_prefixes, "--s3-import-prefix")
    }

    pub fn to_export(&self, uri: &str) -> Result<Location> {
        allowed(uri, &self.export_prefixes, "--s3-export-prefix")
    }

    /// Builds a client. Nothing else may, since a client that is given no keys asks the cloud's
    /// metadata address for some.
    pub fn client(&self, bucket: &str) -> Result<AmazonS3> {
        let builder = match self.credentials {
            Credentials::Ambient => AmazonS3Builder::from_env(),
            // It signs nothing. The empty keys only keep it from looking for others.
            Credentials::Anonymous => AmazonS3Builder::new()
                .with_skip_signature(true)
                .with_access_key_id("")
                .with_secret_access_key(""),
            Credentials::Keys => {
                let keys = variable("AWS_ACCESS_KEY_ID").zip(variable("AWS_SECRET_ACCESS_KEY"));
                let (id, secret) = keys.ok_or_else(|| {
                    Code::Forbidden.error(
                        "S3 needs `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY` in the server's \
                         environment, or other `--s3-credentials`.",
                    )
                })?;
                let builder =
                    AmazonS3Builder::new().with_access_key_id(id).with_secret_access_key(secret);
                variable("AWS_SESSION_TOKEN").into_iter().fold(builder, AmazonS3Builder::with_token)
            }
        };
        let options = ClientOptions::new()
            .with_allow_http(self.endpoint.is_some())
            .with_timeout(Duration::from_secs(300));
        let retries =
            RetryConfig { retry_timeout: Duration::from_secs(900), ..RetryConfig::default() };
        let builder = builder
            .with_client_options(options)
            .with_retry(retries)
            .with_region(&self.region)
            .with_bucket_name(bucket);
        self.endpoint
            .iter()
            .fold(builder, AmazonS3Builder::with_endpoint)
            .build()
            .map_err(Error::internal)
    }
}

fn allowed(uri: &str, prefixes: &[Location], flag: &str) -> Result<Location> {
    let location: Location = uri.parse()?;
    if prefixes.iter().any(|prefix| prefix.contains(&location)) {
        return Ok(location);
    }
    Err(Code::Forbidden.error(format!("`{location}` is not under an `{flag}` of this server.")))
}
