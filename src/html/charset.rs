//! Decodes a page's bytes, taking the evidence in the HTML standard's order.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252, X_USER_DEFINED};

use super::dom::declared_charsets;

/// The standard asks for the first 1,024 bytes, but browsers also heed a later `<meta>`.
const DECLARATION_BYTES: usize = 16 << 10;
const DETECTION_BYTES: usize = 256 << 10;

/// Returns the page's text, and whether any byte of it was invalid. A byte-order mark decides
/// first, then the `transport`'s charset, then a `<meta>` element, and last a guess from the bytes.
pub fn decode<'a>(bytes: &'a [u8], transport: Option<&'static Encoding>) -> (Cow<'a, str>, bool) {
    let encoding = transport.or_else(|| declared(bytes)).unwrap_or_else(|| guess(bytes));
    let (text, _, had_errors) = encoding.decode(bytes);
    (text, had_errors)
}

fn declared(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(DECLARATION_BYTES)]);
    let encoding = declared_charsets(&head)
        .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()))?;
    // A declaration that could be read as ASCII cannot be in UTF-16, whatever it says.
    Some(if encoding == X_USER_DEFINED { WINDOWS_1252 } else { encoding.output_encoding() })
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    // The detector is slow, and a crawler may have cut the page within a character.
    match simdutf8::compat::from_utf8(bytes) {
        Ok(_) => return UTF_8,
        Err(error) if error.error_len().is_none() && !bytes[..error.valid_up_to()].is_ascii() => {
            return UTF_8;
        }
        Err(_) => {}
    }
    let start = Encoding::ascii_valid_up_to(bytes).saturating_sub(2);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[start..bytes.len().min(start + DETECTION_BYTES)], false);
    detector.guess(None, Utf8Detection::Allow)
}
