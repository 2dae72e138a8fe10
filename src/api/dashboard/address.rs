//! The address at which a page was asked for, from which its links and its hints are made.

use axum::extract::FromRequestParts;
use axum::http::header::{AUTHORIZATION, HOST};
use axum::http::request::Parts;
use serde::de::DeserializeOwned;

use crate::api::http::extract::{Query, split_repeated};
use crate::error::{Error, Result};

pub struct Address {
    /// Holds the scheme and the host by which the reader knows this server.
    server: String,
    has_token: bool,
    path: String,
    /// A form sends its empty fields too, and those are left out here.
    parameters: Vec<(String, String)>,
}

impl<S: Sync> FromRequestParts<S> for Address {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let header = |name: &str| parts.headers.get(name).and_then(|value| value.to_str().ok());
        // The host goes into commands, where nothing else may mean something to a shell.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || ".-_:[]".contains(c);
        let host = header(HOST.as_str()).filter(|host| host.chars().all(is_plain));
        let scheme = if header("x-forwarded-proto") == Some("https") { "https" } else { "http" };
        let pairs = form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
        Ok(Self {
            server: format!("{scheme}://{}", host.unwrap_or("HOST")),
            has_token: parts.headers.contains_key(AUTHORIZATION),
            path: parts.uri.path().into(),
            parameters: pairs.into_owned().filter(|(_, value)| !value.is_empty()).collect(),
        })
    }
}

/// Returns `path` with a query of those `parameters` that are not empty.
pub fn with_query<'a>(
    path: &str,
    parameters: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> String {
    let parameters = parameters.into_iter().filter(|(_, value)| !value.is_empty());
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish();
    if query.is_empty() { path.into() } else { format!("{path}?{query}") }
}

impl Address {
    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.parameters.iter().map(|(name, value)| (&**name, &**value))
    }

    /// Returns the value of a parameter, which is empty if there is none.
    pub fn get(&self, name: &str) -> &str {
        self.pairs().find(|(own, _)| *own == name).map_or("", |(_, value)| value)
    }

    pub fn query<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(self.query_and("")?.0)
    }

    /// Reads the query, and every value of the parameter `apart`, which `T` does not have.
    pub fn query_and<T: DeserializeOwned>(&self, apart: &str) -> Result<(T, Vec<String>)> {
        let query = with_query("", self.pairs());
        let (values, rest) = split_repeated(query.trim_start_matches('?'), apart);
        Ok((Query::parse(&rest)?.0, values))
    }

    /// Returns this page's address with some parameters changed. An empty value removes one.
    pub fn with(&self, changes: &[(&str, &str)]) -> String {
        let kept = self.pairs().filter(|(name, _)| changes.iter().all(|(own, _)| own != name));
        with_query(&self.path, kept.chain(changes.iter().copied()))
    }

    /// Returns a command that sends a request for `path` to this server.
    pub fn curl(&self, path: &str, arguments: &str) -> String {
        let token = if self.has_token { r#" -H "Authorization: Bearer $TOKEN""# } else { "" };
        format!("curl{token} '{}{path}' {arguments}", self.server)
    }
}
