//! The building blocks of the lookup tables that training and encoding use.

mod huge_pages;
mod prefix_index;
mod short_key;

pub(super) use huge_pages::{HUGE_PAGE_BYTES, HugePageArray};
pub(super) use prefix_index::PrefixIndex;
pub(super) use short_key::{LONG_KEY, MAX_KEY_BYTES, hash_key, key_bytes, short_key};
