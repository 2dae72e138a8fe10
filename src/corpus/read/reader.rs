//! What each input format must provide, and the limits that all of them keep to.

use super::input::window::Window;
use super::output::sink::Sink;
use crate::corpus::MAX_DOCUMENT_BYTES;
use crate::error::Result;

/// Caps how much of a file is looked at to detect its format and layout.
pub const HEAD_BYTES: usize = 64 << 10;

/// Caps the bytes that one record may take in a file. Escapes can triple a text.
pub const MAX_RECORD_BYTES: usize = 4 * MAX_DOCUMENT_BYTES;

/// What a format's file provides, as its `READER`.
pub struct Reader {
    pub extensions: &'static [&'static str],
    /// Tests whether a file's first 512 bytes are this format's. A format without this test gets
    /// its input as UTF-8.
    pub has_magic: Option<fn(&[u8]) -> bool>,
    pub read: fn(Window, &mut Sink) -> Result<()>,
}
