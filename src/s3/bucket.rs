//! Lets blocking code list, read and write a bucket.

use std::io::{self, Read, Write};
use std::sync::Arc;

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use object_store::buffered::BufWriter;
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};
use tokio::io::AsyncWriteExt;
use tokio::runtime::Runtime;
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::settings::S3;
use crate::error::{Code, Error, Result, excerpt};

/// Each part is a request with retries of its own.
const PART_BYTES: usize = 8 << 20;
const PARTS_IN_FLIGHT: usize = 4;

pub struct Bucket {
    name: String,
    client: Arc<dyn ObjectStore>,
    runtime: Runtime,
}

fn path(key: &str) -> Result<Path> {
    Path::parse(key).map_err(|error| Code::InvalidRequest.error(error))
}

impl Bucket {
    pub fn open(s3: &S3, name: &str) -> Result<Self> {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        Ok(Self { name: name.into(), client: Arc::new(s3.client(name)?), runtime })
    }

    /// Lists the key and size of each object under the folder `prefix`.
    pub fn list(&self, prefix: &str) -> Result<impl Iterator<Item = Result<(String, u64)>>> {
        let mut objects: BoxStream<_> = self.client.list(Some(&path(prefix)?));
        let found = std::iter::from_fn(move || self.runtime.block_on(objects.next()));
        Ok(found.map(|object| {
            object
                .map(|object| (object.location.into(), object.size))
                .map_err(|error| explain(&self.name, &error))
        }))
    }

    /// Returns the object's size, or `None` if there is no such object.
    pub fn size(&self, key: &str) -> Result<Option<u64>> {
        Ok(self.head(key)?.map(|object| object.size))
    }

    fn head(&self, key: &str) -> Result<Option<ObjectMeta>> {
        match self.runtime.block_on(self.client.head(&path(key)?)) {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            found => found.map(Some).map_err(|error| explain(&self.name, &error)),
        }
    }

    pub fn delete(&self, key: &str) -> Result<()> {
        self.runtime
            .block_on(self.client.delete(&path(key)?))
            .map_err(|error| explain(&self.name, &error))
    }

    /// Returns a reader, or `None` if there is no such object. It reads ahead in parts, which all
    /// come from one version of the object.
    pub fn read(&self, key: &str) -> Result<Option<impl Read + use<>>> {
        let name = self.name.clone();
        let client = self.client.clone();
        let path = path(key)?;
        let Some(object) = self.head(key)? else { return Ok(None) };
        let parts =
            futures_util::stream::iter((0..object.size).step_by(PART_BYTES)).map(move |start| {
                let range = start..object.size.min(start + PART_BYTES as u64);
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
            .map_err(move |error| io::Error::from(explain(&name, &error)));
        Ok(Some(SyncIoBridge::new_with_handle(
            StreamReader::new(parts),
            self.runtime.handle().clone(),
        )))
    }

    /// Writes an object, which appears only if `fill` succeeds. It may have up to 10,000 parts.
    pub fn write<T>(&self, key: &str, fill: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
        let writer = BufWriter::with_capacity(self.client.clone(), path(key)?, PART_BYTES)
            .with_max_concurrency(PARTS_IN_FLIGHT);
        let mut upload = io::BufWriter::with_capacity(256 << 10, Upload { bucket: self, writer });
        let filled = fill(&mut upload).and_then(|value| Ok(upload.flush().map(|()| value)?));
        let mut writer = upload.into_parts().0.writer;
        match filled {
            Ok(_) => self
                .runtime
                .block_on(writer.shutdown())
                .map_err(|error| explain(&self.name, &error))?,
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
        let Bucket { name, runtime, .. } = self.bucket;
        runtime
            .block_on(self.writer.put(bytes.to_vec().into()))
            .map_err(|error| explain(name, &error))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Classifies an error by its message, the only place where the library gives the status and S3's
/// own code.
fn explain(bucket: &str, error: &dyn std::error::Error) -> Error {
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
    } else if has_status(&["401", "403"]) {
        Code::Forbidden.error(format!(
            "S3 refused access to the bucket `{bucket}` ({}). Check the server's \
             `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`, and what that key may do.",
            reason.unwrap_or("access denied")
        ))
    } else {
        Code::Unavailable
            .error(format!("S3 failed for the bucket `{bucket}`: {}", excerpt(&text, 600)))
    }
}
