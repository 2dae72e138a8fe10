//! Token ids in the layout in which datasets store them.

use itertools::Either;
use serde::{Deserialize, Serialize};

/// Token ids are stored in the narrowest of these types that holds the vocabulary.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IdType {
    Uint16,
    Uint32,
}

impl IdType {
    /// Returns the narrowest type that holds every id below `id_limit`.
    pub fn holding(id_limit: usize) -> Self {
        if id_limit <= 1 << 16 { Self::Uint16 } else { Self::Uint32 }
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::Uint16 => 2,
            Self::Uint32 => 4,
        }
    }

    /// Calls `visit` with each id in little-endian `bytes`.
    #[inline]
    pub fn for_each(self, bytes: &[u8], visit: impl FnMut(u32)) {
        match self {
            Self::Uint16 => {
                bytes.as_chunks().0.iter().map(|id| u16::from_le_bytes(*id).into()).for_each(visit)
            }
            Self::Uint32 => {
                bytes.as_chunks().0.iter().map(|id| u32::from_le_bytes(*id)).for_each(visit)
            }
        }
    }
}

/// Holds a growing list of ids as little-endian bytes, so that they can be written out as they are.
pub struct Ids {
    bytes: Vec<u8>,
    width: IdType,
}

impl Ids {
    pub fn new(width: IdType) -> Self {
        Self { bytes: Vec::new(), width }
    }

    #[inline]
    pub fn push(&mut self, id: u32) {
        match self.width {
            IdType::Uint16 => self.bytes.extend_from_slice(&(id as u16).to_le_bytes()),
            IdType::Uint32 => self.bytes.extend_from_slice(&id.to_le_bytes()),
        }
    }

    #[inline]
    pub(super) fn extend(&mut self, ids: &[u32]) {
        match self.width {
            IdType::Uint16 => {
                self.bytes.extend(ids.iter().flat_map(|id| (*id as u16).to_le_bytes()))
            }
            IdType::Uint32 => self.bytes.extend(ids.iter().flat_map(|id| id.to_le_bytes())),
        }
    }

    #[inline]
    pub(super) fn extend_bytes(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub fn width(&self) -> IdType {
        self.width
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn len(&self) -> usize {
        self.bytes.len() / self.width.bytes()
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
    }

    pub fn truncate(&mut self, length: usize) {
        self.bytes.truncate(length * self.width.bytes());
    }

    /// Returns the ids from the one at `start` on.
    pub fn iter_from(&self, start: usize) -> impl Iterator<Item = u32> {
        let bytes = &self.bytes[start * self.width.bytes()..];
        match self.width {
            IdType::Uint16 => {
                Either::Left(bytes.as_chunks().0.iter().map(|id| u16::from_le_bytes(*id).into()))
            }
            IdType::Uint32 => {
                Either::Right(bytes.as_chunks().0.iter().map(|id| u32::from_le_bytes(*id)))
            }
        }
    }

    /// Frees any capacity beyond `bytes`.
    pub(super) fn shrink_to(&mut self, bytes: usize) {
        self.bytes.shrink_to(bytes);
    }

    pub fn to_vec(&self) -> Vec<u32> {
        let mut ids = Vec::with_capacity(self.len());
        self.width.for_each(&self.bytes, |id| ids.push(id));
        ids
    }
}
