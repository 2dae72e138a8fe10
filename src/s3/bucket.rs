//! Lets blocking code list, read and write a bucket.

use std::io::{self, Read, Write};
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt};
use itertools::Itertools;
use object_store::aws::AmazonS3;
use object_store::buffered::BufWriter;
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};
use tokio::io::AsyncWriteExt;
use tokio::runtime::Runtime;
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::settings::Remote;
use super::transport::listed_key;
use crate::error::{Code, Error, Result, excerpt};

/// Each part is a request with retries of its own.
const PART_BYTES: usize = 8 << 20;
const PARTS_IN_FLIGHT: usize = 4;
/// S3 takes 10,000 parts. The rest is a margin for a size that is only estimated.
const TARGET_PARTS: u64 = 8000;

pub struct Listed {
    pub key: String,
    pub bytes: u64,
    /// Changes when the object does.
    pub version: String,
}

impl Listed {
    fn new(key: String, object: &ObjectMeta) -> Self {
        let version = object.e_tag.clone().unwrap_or_else(|| object.last_modified.to_string());
        Self { key, bytes: object.size, version }
    }
}

/// Returns the size of the parts in which an object of about `bytes` is written.
fn part_bytes(bytes: u64) -> usize {
    (bytes.div_ceil(TARGET_PARTS) as usize).next_multiple_of(1 << 20).max(PART_BYTES)
}

/// Returns whether a request can name `key`. A URL cannot have a part that is `..`, for one.
pub fn can_address(key: &str) -> bool {
    Path::parse(key).is_ok_and(|path| path.as_ref() == key)
}

pub struct Bucket {
    remote: Remote,
    client: Arc<AmazonS3>,
    runtime: Runtime,
}

fn path(key: &str) -> Result<Path> {
    Path::parse(key).map_err(|error| Code::InvalidRequest.error(error))
}

impl Bucket {
    pub fn open(remote: &Remote) -> Result<Self> {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        Ok(Self { remote: remote.clone(), client: Arc::new(remote.client()?), runtime })
    }

    /// Lists the objects whose key begins with `prefix`.
    pub fn list(&self, prefix: String) -> impl Iterator<Item = Result<Listed>> {
        let mut next_page = Some(None);
        let pages = std::iter::from_fn(move || {
            let options =
                PaginatedListOptions { page_token: next_page.take()?, ..Default::default() };
            let prefix = Some(prefix.as_str()).filter(|prefix| !prefix.is_empty());
            let page = self.runtime.block_on(self.client.list_paginated(prefix, options));
            Some(page.map_err(|error| explain(&self.remote, &error)).map(|page| {
                next_page = page.page_token.map(Some);
                page.result.objects
            }))
        });
        pages.flatten_ok().map_ok(|object| Listed::new(listed_key(&object.location), &object))
    }

    /// Returns `None` if there is no such object.
    pub fn describe(&self, key: &str) -> Result<Option<Listed>> {
        Ok(self.head(key)?.map(|object| Listed::new(key.into(), &object)))
    }

    fn head(&self, key: &str) -> Result<Option<ObjectMeta>> {
        match self.runtime.block_on(self.client.head(&path(key)?)) {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            found => found.map(Some).map_err(|error| explain(&self.remote, &error)),
        }
    }

    pub fn delete(&self, key: &str) -> Result<()> {
        match self.runtime.block_on(self.client.delete(&path(key)?)) {
            Err(object_store::Error::NotFound { .. }) => Ok(()),
            deleted => deleted.map_err(|error| explain(&self.remote, &error)),
        }
    }

    /// Returns a reader, or `None` if there is no such object.
    pub fn read(&self, key: &str) -> Result<Option<impl Read + use<>>> {
        Ok(self.read_range(key, None)?.map(|(_, reader)| reader))
    }

    /// Returns the object's version and a reader of `range`, or `None` if there is no such object.
    /// The reader reads ahead in parts, which all come from that version.
    pub fn read_range(
        &self,
        key: &str,
        range: Option<std::ops::Range<u64>>,
    ) -> Result<Option<(String, impl Read + use<>)>> {
        let remote = self.remote.clone();
        let client = self.client.clone();
        let path = path(key)?;
        let Some(object) = self.head(key)? else { return Ok(None) };
        let version = Listed::new(key.into(), &object).version;
        let range = range.unwrap_or(0..object.size);
        let end = range.end;
        let parts = futures_util::stream::iter(range.step_by(PART_BYTES)).map(move |start| {
            let range = start..end.min(start + PART_BYTES as u64);
            let options = GetOptions {
                range: Some(range.into()),
                if_match: object.e_tag.clone(),
                ..GetOptions::default()
            };
            let client = client.clone();
            let path = path.clone();
            tokio::spawn(async move { client.get_opts(&path, options).await?.bytes().await })
        });
        let parts = parts
            .buffered(PARTS_IN_FLIGHT)
            .map(|joined| joined?)
            .map_err(move |error| io::Error::from(explain(&remote, &error)));
        let handle = self.runtime.handle().clone();
        Ok(Some((version, SyncIoBridge::new_with_handle(StreamReader::new(parts), handle))))
    }

    /// Returns the memory that writing an object of about `bytes` takes.
    pub fn memory_to_write(bytes: u64) -> u64 {
        bytes.min((part_bytes(bytes) * (PARTS_IN_FLIGHT + 1)) as u64)
    }

    /// Writes an object of about `bytes`, which appears only if `fill` succeeds.
    pub fn write<T>(
        &self,
        key: &str,
        bytes: u64,
        fill: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>,
    ) -> Result<T> {
        let writer = BufWriter::with_capacity(self.client.clone(), path(key)?, part_bytes(bytes))
            .with_max_concurrency(PARTS_IN_FLIGHT);
        let mut upload = io::BufWriter::with_capacity(256 << 10, Upload { bucket: self, writer });
        let filled = fill(&mut upload).and_then(|value| Ok(upload.flush().map(|()| value)?));
        let mut writer = upload.into_parts().0.writer;
        match filled {
            Ok(_) => self
                .runtime
                .block_on(writer.shutdown())
                .map_err(|error| explain(&self.remote, &error))?,
            // Parts that cannot be withdrawn are left to the bucket's lifecycle rule.
            Err(_) => drop(self.runtime.block_on(writer.abort())),
        }
        filled
    }
}

struct Upload<'a> {
    bucket: &'a Bucket,
    writer: BufWriter,
}

impl Write for Upload<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Bucket { remote, runtime, .. } = self.bucket;
        runtime
            .block_on(self.writer.put(bytes.to_vec().into()))
            .map_err(|error| explain(remote, &error))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Classifies an error by its message, the only place where the library gives the status and S3's
/// own code.
fn explain(remote: &Remote, error: &dyn std::error::Error) -> Error {
    let bucket = &remote.location.bucket;
    let env_prefix = &remote.connection.env_prefix;
    let text = error.to_string();
    let reason =
        text.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<')).map(|(code, _)| code);
    let has_status = |statuses: &[&str]| {
        statuses.iter().any(|status| text.contains(&format!("status code: {status}")))
    };
    if reason == Some("NoSuchBucket") {
        Code::UnknownInput.error(format!(
            "There is no bucket `{bucket}`. Check the name, and the server's `--s3-endpoint`."
        ))
    } else if has_status(&["301"])
        || text.contains("redirect without LOCATION")
        || matches!(reason, Some("AuthorizationHeaderMalformed" | "PermanentRedirect"))
    {
        Code::UnknownInput.error(format!(
            "The bucket `{bucket}` is not in the region `{}`. Set its prefix's `region`.",
            remote.connection.region
        ))
    } else if has_status(&["401", "403"]) {
        Code::Forbidden.error(format!(
            "S3 refused access to the bucket `{bucket}` ({}). Check the server's \
             `{env_prefix}AWS_ACCESS_KEY_ID` and `{env_prefix}AWS_SECRET_ACCESS_KEY`, what that \
             key may do, and the prefix's `credentials`.",
            reason.unwrap_or("access denied")
        ))
    } else {
        Code::Unavailable
            .error(format!("S3 failed for the bucket `{bucket}`: {}", excerpt(&text, 600)))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn any_object_that_s3_takes_fits_its_parts() {
        for bytes in [0, 78 << 30, 79 << 30, 1 << 40, 5 << 40] {
            let part = super::part_bytes(bytes) as u64;
            assert!(bytes.div_ceil(part) <= 10_000 && (5 << 20..=5 << 30).contains(&part));
        }
    }
}
