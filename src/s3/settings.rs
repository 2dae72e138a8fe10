//! The operator's S3 settings: the allowed prefixes, and how each is reached.

use std::str::FromStr;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::location::Location;
use crate::error::{Code, Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ValueEnum)]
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Connection {
    pub endpoint: Option<String>,
    pub region: String,
    pub credentials: Credentials,
    /// It goes before the names of the keys' variables, as in `RAW_AWS_ACCESS_KEY_ID`.
    pub env_prefix: String,
}

/// A location, and how to reach its bucket.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Remote {
    pub location: Location,
    pub connection: Connection,
}

/// A prefix as the operator writes it, with the settings in which it differs from the server's, as
/// in `s3://bucket/prefix?region=eu-west-1&credentials=anonymous`.
#[derive(Clone)]
pub struct Prefix {
    location: Location,
    endpoint: Option<url::Url>,
    region: Option<String>,
    credentials: Option<Credentials>,
    env_prefix: Option<String>,
}

impl FromStr for Prefix {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // A key may have a `?` of its own.
        let with_query = text.rsplit_once('?').filter(|(_, query)| query.contains('='));
        let (uri, query) = with_query.unwrap_or((text, ""));
        let location = uri.parse()?;
        let mut prefix =
            Self { location, endpoint: None, region: None, credentials: None, env_prefix: None };
        for (name, value) in form_urlencoded::parse(query.as_bytes()) {
            let invalid = |why: &str| Code::InvalidRequest.error(format!("`{name}` {why}"));
            match &*name {
                "region" => prefix.region = Some(value.into()),
                "env_prefix" => prefix.env_prefix = Some(value.into()),
                "endpoint" => {
                    prefix.endpoint = Some(value.parse().map_err(|_| invalid("must be a URL"))?);
                }
                "credentials" => {
                    let kind = Credentials::from_str(&value, true);
                    let unknown = |_| invalid("must be `keys`, `anonymous` or `ambient`");
                    prefix.credentials = Some(kind.map_err(unknown)?);
                }
                _ => {
                    Err(invalid("is none of `region`, `endpoint`, `credentials` and `env_prefix`"))?
                }
            }
        }
        Ok(prefix)
    }
}

impl Prefix {
    /// Takes the settings that the prefix leaves open from `defaults`.
    pub fn resolve(self, defaults: &Connection) -> Remote {
        let Connection { endpoint, region, credentials, env_prefix } = defaults.clone();
        let own_keys = self.env_prefix.is_some().then_some(Credentials::Keys);
        let connection = Connection {
            endpoint: self.endpoint.map(String::from).or(endpoint),
            region: self.region.unwrap_or(region),
            credentials: self.credentials.or(own_keys).unwrap_or(credentials),
            env_prefix: self.env_prefix.unwrap_or(env_prefix),
        };
        Remote { location: self.location, connection }
    }
}

#[derive(Clone, Debug, Default)]
pub struct S3 {
    pub import_prefixes: Vec<Remote>,
    pub export_prefixes: Vec<Remote>,
}

impl S3 {
    pub fn to_import(&self, uri: &str) -> Result<Remote> {
        allowed(uri, &self.import_prefixes, "--s3-import-prefix")
    }

    pub fn to_export(&self, uri: &str) -> Result<Remote> {
        allowed(uri, &self.export_prefixes, "--s3-export-prefix")
    }

    /// Builds a client for each prefix, so that missing keys stop the server and not a job.
    pub fn check_credentials(&self) -> Result<()> {
        let mut prefixes = self.import_prefixes.iter().chain(&self.export_prefixes);
        prefixes.try_for_each(|prefix| prefix.client().map(drop))
    }
}

/// Of several prefixes that hold `uri`, the longest says how it is reached.
fn allowed(uri: &str, prefixes: &[Remote], flag: &str) -> Result<Remote> {
    let location: Location = uri.parse()?;
    let holding = prefixes.iter().filter(|prefix| prefix.location.contains(&location));
    match holding.max_by_key(|prefix| prefix.location.key.len()) {
        Some(prefix) => Ok(Remote { location, connection: prefix.connection.clone() }),
        None => {
            Err(Code::Forbidden
                .error(format!("`{location}` is not under an `{flag}` of this server.")))
        }
    }
}
