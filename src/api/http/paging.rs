//! Cuts lists into pages that are linked by cursors.

use std::str::FromStr;

use axum::Json;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::error::{Code, Result};

const DEFAULT_LIMIT: usize = 100;
const MAX_ITEMS: usize = 1000;
/// A page of documents or rows ends early once it has about this much text.
pub const MAX_PAGE_BYTES: usize = 16 << 20;

#[derive(Serialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Pass it as `cursor` for the next page. Null on the last.
    pub next_cursor: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The most items in a page: 100 by default, and never over 1,000.
    pub limit: Option<usize>,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
}

impl Paging {
    pub fn limit(&self) -> Result<usize> {
        match self.limit {
            Some(0) => Err(Code::InvalidRequest.error("`limit` must be at least 1.")),
            limit => Ok(limit.unwrap_or(DEFAULT_LIMIT).min(MAX_ITEMS)),
        }
    }

    /// Returns the key of the previous page's last item.
    pub fn after<K: FromStr>(&self) -> Result<Option<K>> {
        let Some(cursor) = self.cursor.as_ref().filter(|cursor| !cursor.is_empty()) else {
            return Ok(None);
        };
        let key =
            BASE64_URL_SAFE_NO_PAD.decode(cursor).ok().and_then(|key| String::from_utf8(key).ok());
        let key = key.filter(|key| !key.contains('\0')).and_then(|key| key.parse().ok());
        key.map(Some).ok_or_else(|| {
            Code::InvalidRequest.error("`cursor` is not a `next_cursor` that this list gave.")
        })
    }

    /// Returns the page's first position, for a list that is keyed by position.
    pub fn next_position(&self) -> Result<u64> {
        Ok(self.after::<u64>()?.map_or(0, |last| last.saturating_add(1)))
    }
}

/// Makes the cursor of the page that follows the item with this key.
pub fn cursor_for(key: impl ToString) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(key.to_string())
}

impl<T> Page<T> {
    /// Makes a page of `found`, which was fetched with one item over `limit` to learn whether more
    /// follow.
    pub fn of<K: ToString>(mut found: Vec<T>, limit: usize, key: impl Fn(&T) -> K) -> Self {
        let more = found.len() > limit;
        found.truncate(limit);
        Self::new(found, more, key)
    }

    pub fn new<K: ToString>(items: Vec<T>, more: bool, key: impl Fn(&T) -> K) -> Self {
        let next_cursor = items.last().filter(|_| more).map(|last| cursor_for(key(last)));
        Self { items, next_cursor }
    }

    /// Returns the page as an answer, with `show` applied to its items.
    pub fn json<U>(self, show: impl FnMut(T) -> Result<U>) -> Result<Json<Page<U>>> {
        Ok(Json(Page {
            items: self.items.into_iter().map(show).collect::<Result<_>>()?,
            next_cursor: self.next_cursor,
        }))
    }
}
