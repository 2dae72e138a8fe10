//! Lets a spec give a `url_filter`'s list as a file, which is then uploaded as a corpus.

use std::path::Path;

use anyhow::Result;
use reqwest::Method;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::client::Client;
use crate::error::Code;
use crate::store::sha256;

pub struct ListFile {
    pub corpus: String,
    file_name: String,
    content: bytes::Bytes,
}

/// Replaces each list in `spec` that is a file with the name of the corpus that will hold it.
pub fn name_lists(spec: &mut Value) -> Result<Vec<ListFile>> {
    let steps = spec.pointer_mut("/clean/steps").and_then(Value::as_array_mut);
    let filters = steps.into_iter().flatten().filter_map(|step| step.get_mut("url_filter"));
    let settings = filters.filter_map(Value::as_object_mut).flatten();
    let lists = settings.filter(|(key, _)| *key == "blocklist" || *key == "allowlist");
    let sources = lists.flat_map(|(_, list)| match list {
        Value::Array(sources) => sources.iter_mut(),
        source => std::slice::from_mut(source).iter_mut(),
    });
    let mut files = Vec::new();
    for source in sources {
        let is_file = |path: &&str| path.contains('/') || Path::new(path).is_file();
        let Some(path) = source.as_str().filter(is_file) else { continue };
        let content = std::fs::read(path)
            .map_err(|error| Code::InvalidRequest.error(format!("cannot read {path}: {error}")))?;
        let file_name = path.rsplit('/').next().unwrap_or(path).to_owned();
        let corpus = format!("list-{}", &sha256(&content)[..16]);
        *source = corpus.clone().into();
        files.push(ListFile { corpus, file_name, content: content.into() });
    }
    Ok(files)
}

pub async fn upload_lists(client: &Client, lists: &[ListFile]) -> Result<()> {
    for ListFile { corpus, file_name, content } in lists {
        let path = ["corpora", corpus, "files", file_name];
        client.json::<IgnoredAny>(|| client.request(Method::PUT, &path).body(content.clone())).await?;
    }
    Ok(())
}
