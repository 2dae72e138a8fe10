//! How a result points at a document and quotes it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::name::Name;

/// Caps the text that a result quotes from one document.
pub const MAX_EXCERPT_CHARS: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DocumentRef {
    pub corpus: Name,
    pub position: u64,
    pub id: String,
}
