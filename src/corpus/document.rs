//! One document, borrowed from wherever it is stored.

/// Caps the length of a document's text.
pub const MAX_DOCUMENT_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Document<'a> {
    pub id: &'a str,
    pub text: &'a str,
    /// A JSON object whose values are spelled as they came.
    pub meta: &'a str,
    /// It is true for a row of a CSV or TSV file. Its fields are all strings, and expressions read
    /// them as what they spell.
    pub has_cells: bool,
}
