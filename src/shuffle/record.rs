//! The encoding of records in partitions and sorted runs.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

pub fn encode(record: &impl Serialize, bytes: &mut Vec<u8>) -> Result<()> {
    postcard::to_io(record, bytes).map(drop).map_err(Error::internal)
}

/// Calls `visit` with each record in `bytes` and its encoded size.
pub fn decode<T: DeserializeOwned>(
    mut bytes: &[u8],
    mut visit: impl FnMut(T, usize) -> Result<()>,
) -> Result<()> {
    while !bytes.is_empty() {
        let (record, rest) = postcard::take_from_bytes(bytes).map_err(Error::internal)?;
        visit(record, bytes.len() - rest.len())?;
        bytes = rest;
    }
    Ok(())
}
