//! Checks tokens, and keeps a foreign page from using a browser against the server.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, Method};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use url::{Host, Url};

use super::html::{accepts_html, is_dashboard};
use crate::error::{Code, Error, Result, excerpt};
use crate::pages::SCRIPT_PATH;

/// Only a digest is kept, so that comparing takes the same time for any length, and so that no
/// secret can reach a log.
pub struct Token([u8; 32]);

impl Token {
    pub fn new(secret: &[u8]) -> Self {
        Self(Sha256::digest(secret).into())
    }

    fn matches(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

#[derive(Default)]
pub struct Access {
    /// Without it, everyone may do everything.
    pub token: Option<Token>,
    pub read_token: Option<Token>,
    /// Lists the names that the server goes by, besides `localhost` and IP addresses.
    pub allowed_hosts: Vec<String>,
}

/// Returns whether `path` is served without a token.
pub fn is_open(path: &str) -> bool {
    matches!(path, "/healthz" | "/readyz" | "/openapi.json" | "/docs" | SCRIPT_PATH)
        || path.starts_with("/docs/")
}

fn only_reads(method: &Method, path: &str) -> bool {
    let segments: Vec<_> = path.split('/').collect();
    matches!(*method, Method::GET | Method::HEAD)
        || (method == Method::POST
            && matches!(
                segments[..],
                ["", "v1", "tokenizers", _, "encode" | "decode" | "heal"]
                    | ["", "ui", "playground"]
            ))
}

/// Returns the request's token, and whether a browser may have sent it unasked. With Basic
/// authentication the token is the password, under any user name.
fn presented_token(headers: &HeaderMap) -> Option<(Token, bool)> {
    let (scheme, credentials) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    match &*scheme.to_ascii_lowercase() {
        "bearer" => Some((Token::new(credentials.trim().as_bytes()), false)),
        "basic" => {
            let pair = BASE64_STANDARD.decode(credentials.trim()).ok()?;
            Some((Token::new(pair.splitn(2, |byte| *byte == b':').nth(1)?), true))
        }
        _ => None,
    }
}

impl Access {
    fn check(&self, request: &Request) -> Result<()> {
        let headers = request.headers();
        let path = request.uri().path();
        let Some(token) = &self.token else {
            self.check_host(headers)?;
            return self.check_origin(headers);
        };
        if is_open(path) {
            return Ok(());
        }
        let (given, is_ambient) = presented_token(headers).ok_or_else(|| {
            Code::Unauthorized.error("Send the server's token, as `Authorization: Bearer TOKEN`.")
        })?;
        let is_read_token = self.read_token.as_ref().is_some_and(|token| token.matches(&given));
        match (token.matches(&given), is_read_token) {
            (false, false) => {
                Err(Code::Unauthorized.error("The token is not one of this server's."))
            }
            (false, true) if !only_reads(request.method(), path) => Err(Code::Forbidden.error(
                "The read token may only read, encode, decode and heal. Use the full token.",
            )),
            _ if is_ambient => self.check_origin(headers),
            _ => Ok(()),
        }
    }

    fn allows_host(&self, url: &Url) -> bool {
        self.allowed_hosts
            .iter()
            .any(|allowed| url.host_str().is_some_and(|host| allowed.eq_ignore_ascii_case(host)))
    }

    /// A foreign page can point its own name at this server, but not `localhost` or an address.
    fn check_host(&self, headers: &HeaderMap) -> Result<()> {
        let Some(host) = header_text(headers, HOST) else { return Ok(()) };
        let is_own = |url: Url| {
            url.host()
                .is_some_and(|host| !matches!(host, Host::Domain(name) if name != "localhost"))
                || self.allows_host(&url)
        };
        if Url::parse(&format!("http://{host}")).is_ok_and(is_own) {
            Ok(())
        } else {
            Err(foreign_header("Host", &host))
        }
    }

    fn check_origin(&self, headers: &HeaderMap) -> Result<()> {
        let Some(origin) = header_text(headers, ORIGIN) else { return Ok(()) };
        let is_same = origin.split_once("://").is_some_and(|(_, host)| {
            header_text(headers, HOST).is_some_and(|own| own.eq_ignore_ascii_case(host))
        });
        if is_same || Url::parse(&origin).is_ok_and(|url| self.allows_host(&url)) {
            Ok(())
        } else {
            Err(foreign_header("Origin", &origin))
        }
    }
}

fn header_text(headers: &HeaderMap, name: axum::http::HeaderName) -> Option<String> {
    headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into())
}

fn foreign_header(header: &str, value: &str) -> Error {
    Code::Forbidden.error(format!(
        "The `{header}` header names `{}`, which is not this server. If it is, start the \
         server with `--allowed-host` and that name.",
        excerpt(value, 100)
    ))
}

pub async fn guard(State(access): State<Arc<Access>>, request: Request, next: Next) -> Response {
    let Err(error) = access.check(&request) else { return next.run(request).await };
    // A browser asks its user for the token only if it is offered Basic.
    let wants_page = is_dashboard(request.uri().path()) || accepts_html(request.headers());
    let challenge =
        if wants_page { "Basic realm=\"corpusmill\"" } else { "Bearer realm=\"corpusmill\"" };
    ((error.code == Code::Unauthorized).then_some([(WWW_AUTHENTICATE, challenge)]), error)
        .into_response()
}
