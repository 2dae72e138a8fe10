//! The one error type, and the table of codes that clients match on.

use std::fmt::Display;
use std::io;
use std::ops::Bound::{Included, Unbounded};
use std::ops::RangeBounds;

use arrow_schema::ArrowError;
use parquet::errors::ParquetError;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! codes {
    ($($code:ident $status:literal $title:literal,)*) => {
        /// Says what went wrong, in a form that stays the same across releases.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Code { $(#[doc = $title] $code,)* }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$code,)*];

            /// Returns the HTTP status that carries this code.
            pub fn status(self) -> u16 {
                match self { $(Code::$code => $status,)* }
            }

            pub fn title(self) -> &'static str {
                match self { $(Code::$code => $title,)* }
            }
        }
    };
}

codes! {
    MalformedRequest 400 "The request is malformed",
    Unauthorized 401 "The request has no valid token",
    Forbidden 403 "The server does not allow this",
    NotFound 404 "No such resource",
    MethodNotAllowed 405 "The route does not take this method",
    NameTaken 409 "The name is taken",
    Immutable 409 "The resource cannot be changed",
    InUse 409 "An unfinished job needs the resource",
    WrongState 409 "The job's state does not allow this",
    FingerprintMismatch 409 "The corpus has another fingerprint",
    DependencyFailed 409 "The job that was to make an input did not",
    TooLarge 413 "A limit was passed",
    RangeNotSatisfiable 416 "The range lies outside the file",
    InvalidRequest 422 "A field is unknown, missing or invalid",
    UnknownInput 422 "An input does not exist",
    UnreadableFile 422 "The file cannot be read",
    InvalidTokenizer 422 "The tokenizer cannot be used",
    InvalidModel 422 "The model cannot be used",
    StepFailed 422 "An external step failed",
    NoDocuments 422 "There are no documents to work on",
    IdempotencyMismatch 422 "The idempotency key belongs to another request",
    Busy 429 "The server is too busy",
    Internal 500 "The service failed",
    DamagedData 500 "A stored file is damaged",
    WorkerLost 500 "The process that ran the job was lost",
    Unavailable 503 "A service that is needed cannot be reached",
    ModelUnavailable 503 "The embedding model is unavailable",
    DiskFull 507 "The disk is full",
}

impl Code {
    /// Returns the code as clients see it.
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().expect("a variant is a string").to_owned()
    }

    /// Returns whether the same work may succeed later. Bad input never does.
    pub fn retryable(self) -> bool {
        use Code::*;
        matches!(
            self,
            Busy | Internal
                | WorkerLost
                | Unavailable
                | ModelUnavailable
                | DiskFull
                | DependencyFailed
        )
    }

    /// Makes an error with this code. `detail` names the cause and says what to do next.
    pub fn error(self, detail: impl Display) -> Error {
        Error { code: self, detail: detail.to_string(), pointer: None }
    }
}

/// A failure that can cross a process boundary and be shown to the caller.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{detail}")]
pub struct Error {
    pub code: Code,
    pub detail: String,
    /// This JSON pointer names the part of the request at fault.
    pub pointer: Option<String>,
}

impl Error {
    /// Reports a bad value in the request, at `pointer`.
    pub fn invalid(pointer: impl Into<String>, detail: impl Display) -> Self {
        Code::InvalidRequest.error(detail).at(pointer)
    }

    /// Reports a failure that is not the caller's fault.
    pub fn internal(cause: impl Display) -> Self {
        Code::Internal.error(cause)
    }

    /// Puts `pointer` before the error's own, which was relative to that part of the request.
    pub fn within(self, pointer: &str) -> Self {
        Self { pointer: Some(format!("{pointer}{}", self.pointer.unwrap_or_default())), ..self }
    }

    /// Points at `pointer`, unless the error has a place already.
    pub fn or_at(mut self, pointer: &str) -> Self {
        self.pointer.get_or_insert_with(|| pointer.into());
        self
    }

    pub fn at(mut self, pointer: impl Into<String>) -> Self {
        self.pointer = Some(pointer.into());
        self
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.downcast::<Error>() {
            Ok(ours) => ours,
            Err(error) => match error.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Code::DiskFull
                    .error(format!("{error}. Free space in the data directory, then try again.")),
                _ => Error::internal(format!("I/O error: {error}")),
            },
        }
    }
}

/// Lets an error keep its code on the way through `Read` and `Write` adapters.
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        io::Error::other(error)
    }
}

/// This is only for JSON that the service wrote. A caller's JSON is reported where it is parsed.
impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        if error.is_io() {
            io::Error::from(error).into()
        } else {
            Code::DamagedData.error(format!("A stored record cannot be read: {error}"))
        }
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        match error {
            ArrowError::IoError(_, error) => error.into(),
            error @ (ArrowError::IpcError(_) | ArrowError::ParseError(_)) => {
                Code::DamagedData.error(format!("An Arrow file is damaged: {error}"))
            }
            error => Error::internal(error),
        }
    }
}

impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Self {
        match error {
            ParquetError::External(cause) => cause
                .downcast::<std::io::Error>()
                .map_or_else(Error::internal, |cause| (*cause).into()),
            error => Error::internal(error),
        }
    }
}

/// Checks that the setting `name` is in `range`, which is `min..=max` or `min..`.
pub fn check_within<T: PartialOrd + Display>(
    name: &str,
    value: T,
    range: impl RangeBounds<T>,
) -> Result<()> {
    let allowed = match (range.start_bound(), range.end_bound()) {
        _ if range.contains(&value) => return Ok(()),
        (Included(min), Included(max)) => format!("from {min} to {max}"),
        (Included(min), Unbounded) => format!("at least {min}"),
        _ => unreachable!("no setting has such a range"),
    };
    Err(Error::invalid(format!("/{name}"), format!("`{name}` is {value}, but must be {allowed}.")))
}

/// Checks that a share of the documents leaves some for the other side.
pub fn check_fraction(name: &str, fraction: f64) -> Result<()> {
    if (0.0..1.0).contains(&fraction) {
        return Ok(());
    }
    let detail =
        format!("`{name}` is {fraction}, but must be at least 0 and under 1. For 10%, write 0.1.");
    Err(Error::invalid(format!("/{name}"), detail))
}

/// Returns the start of `text`, for quoting in a message or a ledger.
pub fn excerpt(text: &str, max_chars: usize) -> String {
    let cut = (text.len() > max_chars).then(|| text.char_indices().nth(max_chars));
    match cut.flatten() {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
