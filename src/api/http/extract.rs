//! Reads paths, queries and bodies, with errors that name the field at fault.

use std::collections::HashSet;
use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequest, FromRequestParts, MatchedPath, Request, State};
use axum::http::request::Parts;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use crate::error::{Code, Error, Result};

pub const MIB: usize = 1 << 20;
/// Caps the largest JSON bodies, which are those with texts to encode or ids to decode.
pub const MAX_JSON_BODY_BYTES: usize = 32 * MIB;

/// Extracts path parameters. An invalid name is a 404, since nothing could have it, except in a
/// `PUT`, which would give that name to something.
pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let code = if parts.method == "PUT" { Code::InvalidRequest } else { Code::NotFound };
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0))
            .map_err(|rejection| code.error(format!("{}.", rejection.body_text())))
    }
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        Self::parse(parts.uri.query().unwrap_or_default())
    }
}

impl<T: DeserializeOwned> Query<T> {
    pub fn parse(query: &str) -> Result<Self> {
        let pairs = form_urlencoded::parse(query.as_bytes());
        serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs))
            .map(Self)
            .map_err(|error| {
                let place = if error.path().iter().len() == 0 {
                    "The query".into()
                } else {
                    format!("The query's `{}`", error.path())
                };
                Code::InvalidRequest.error(format!("{place} is invalid: {}.", error.inner()))
            })
    }
}

/// Takes every value of the parameter `name` out of `query`, since [`Query`] refuses repeats.
pub fn split_repeated(query: &str, name: &str) -> (Vec<String>, String) {
    let (repeated, rest): (Vec<_>, Vec<_>) =
        form_urlencoded::parse(query.as_bytes()).partition(|(own, _)| own == name);
    let rest = form_urlencoded::Serializer::new(String::new()).extend_pairs(rest).finish();
    (repeated.into_iter().map(|(_, value)| value.into()).collect(), rest)
}

/// Refuses a query string on a route that takes none. `routes` has the method and path of each.
pub async fn refuse_stray_query(
    State(routes): State<Arc<HashSet<(String, String)>>>,
    route: MatchedPath,
    request: Request,
) -> Result<Request> {
    let stray = form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes()).next();
    match stray.filter(|_| routes.contains(&(request.method().to_string(), route.as_str().into())))
    {
        Some((name, _)) => Err(Code::InvalidRequest
            .error(format!("This route takes no query, but was given `{name}`."))),
        None => Ok(request),
    }
}

/// Parsing this much is quicker than handing it to another thread.
const MAX_INLINE_PARSE_BYTES: usize = 8 << 10;

/// Extracts a JSON body of at most `LIMIT` bytes. It ignores `Content-Type`, so that plain
/// `curl -d` works.
pub struct JsonBody<T, const LIMIT: usize = MIB>(pub T);

impl<T: DeserializeOwned + Send + 'static, S: Sync, const LIMIT: usize> FromRequest<S>
    for JsonBody<T, LIMIT>
{
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let text = read_text(request.into_body(), LIMIT).await?;
        let is_small = text.len() <= MAX_INLINE_PARSE_BYTES;
        let read = move || match serde_json::from_str(&text) {
            Ok(value) if text.trim_start().starts_with('{') => Ok(Self(value)),
            Ok(_) => Err(not_an_object()),
            Err(error) if text.len() > MIB => Err(explain_without_value::<T>(&text, error)),
            // Parsing through a `Value` is slower, but gives better errors.
            _ => typed(parse(&text)?).map(Self),
        };
        if is_small { read() } else { crate::jobs::blocking(read).await }
    }
}

/// Explains why a large body is no `T`. As a `Value`, it could take forty times its size.
fn explain_without_value<T: DeserializeOwned>(text: &str, error: serde_json::Error) -> Error {
    let mut parser = serde_json::Deserializer::from_str(text);
    match serde_path_to_error::deserialize::<_, T>(&mut parser) {
        Err(located) if located.inner().is_data() => invalid_field(&located),
        _ => not_json(error),
    }
}

pub async fn read_bytes(body: Body, limit: usize) -> Result<bytes::Bytes> {
    let too_large =
        || Code::TooLarge.error(format!("This route takes a body of at most {} MiB.", limit / MIB));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let bytes = Limited::new(body, limit).collect().await.map_err(|error| {
        if error.is::<LengthLimitError>() { too_large() } else { broken_off(error) }
    })?;
    Ok(bytes.to_bytes())
}

/// Reads the body as UTF-8, or in the encoding that its byte-order mark names.
pub async fn read_text(body: Body, limit: usize) -> Result<String> {
    match encoding_rs::UTF_8.decode(&read_bytes(body, limit).await?) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(Code::MalformedRequest.error("The body is not UTF-8. Save it in that encoding.")),
    }
}

/// Returns the error for a body that ended early.
pub fn broken_off(cause: impl std::fmt::Display) -> Error {
    Code::MalformedRequest
        .error(format!("The body broke off ({cause}), and nothing was stored. Send it again."))
}

pub fn parse(text: &str) -> Result<Value> {
    serde_json::from_str(text).map_err(not_json)
}

fn not_an_object() -> Error {
    Error::invalid("", "The body must be a JSON object.")
}

fn not_json(error: serde_json::Error) -> Error {
    // Only the message tells this from a syntax error.
    if error.to_string().starts_with("recursion limit") {
        return Code::TooLarge.error("The body's JSON is nested more than 127 deep.");
    }
    Code::MalformedRequest.error(format!("The body is not valid JSON: {error}."))
}

/// Deserializes a JSON object, with a pointer to the field at fault in any error.
pub fn typed<T: DeserializeOwned>(value: Value) -> Result<T> {
    if !value.is_object() {
        return Err(not_an_object());
    }
    serde_path_to_error::deserialize(value).map_err(|error| invalid_field(&error))
}

/// Rewords what serde expected in JSON's terms.
fn without_rust_types(message: String) -> String {
    let Some((found, expected)) = message.rsplit_once(", expected ") else { return message };
    let expected = match expected {
        "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number that is not negative",
        "f32" | "f64" => "a number",
        "string or map" => "a name, or an object with one key",
        _ if expected.starts_with("struct ") => {
            "an object of settings, where `{}` means the defaults"
        }
        _ => expected,
    };
    format!("{found}, expected {expected}")
}

fn invalid_field(error: &serde_path_to_error::Error<serde_json::Error>) -> Error {
    let segment = |segment: &Segment| match segment {
        Segment::Seq { index } => format!("/{index}"),
        Segment::Map { key } | Segment::Enum { variant: key } => {
            format!("/{}", key.replace('~', "~0").replace('/', "~1"))
        }
        Segment::Unknown => String::new(),
    };
    let pointer: String = error.path().iter().map(segment).collect();
    let message = match error.inner().to_string() {
        bare if bare.contains("unit variant, expected") => {
            "this takes settings, so write it as an object with one key, as in \
                 {\"normalize\": {}}, {\"regex\": \"...\"} or {\"temperature\": 3}"
                .into()
        }
        bare if bare.contains("map with a single key") => {
            "this takes an object with one key. A step's `when` and `flag` go among its settings"
                .into()
        }
        message => without_rust_types(message),
    };
    let place = if pointer.is_empty() { "The body".into() } else { format!("`{}`", error.path()) };
    Error::invalid(pointer, format!("{place} is invalid: {message}."))
}
