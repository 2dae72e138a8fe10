//! Lets a step give its model as a path, or as a repository of the Hub. It is imported first.

use std::fs::File;
use std::io::Seek;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use reqwest::Method;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::client::Client;
use super::named_files::{settings_named, stem};
use crate::error::Code;
use crate::models::FOLDER_FILES;
use crate::name::{Kind, Name};
use crate::store::sha256;

pub struct ModelImport {
    pub name: String,
    /// A path, or `OWNER/REPOSITORY`, which may go on with a file's path in it.
    source: String,
}

/// Replaces each path or repository that `spec` gives as a model with a name on the server, and
/// returns the imports that will create those names.
pub fn name_models(spec: &mut Value) -> Result<Vec<ModelImport>> {
    // The field is named after the model, which is about to be given a hash as its name.
    let steps = spec.pointer_mut("/clean/steps").and_then(Value::as_array_mut);
    let steps =
        steps.into_iter().flatten().filter_map(|step| step.get_mut("classify")?.as_object_mut());
    for settings in steps {
        if let Some(source) = settings.get("model").and_then(Value::as_str).map(PathBuf::from) {
            settings.entry("field").or_insert(json!(stem(&source)));
        }
    }
    let mut imports = Vec::new();
    for value in
        spec.get_mut("clean").map(|clean| settings_named(clean, &["model"])).unwrap_or_default()
    {
        let is_source = |source: &&str| source.contains('/') || Path::new(source).exists();
        let Some(source) = value.as_str().filter(is_source).map(String::from) else { continue };
        let files = files_of(Path::new(&source));
        if files.is_empty() && (source.starts_with(['.', '/']) || Path::new(&source).exists()) {
            Err(Code::InvalidRequest.error(format!("there is no model at {source}")))?;
        }
        let stamps =
            files.iter().map(|file| file.metadata().and_then(|it| Ok((it.len(), it.modified()?))));
        let identity = json!([source, stamps.collect::<std::io::Result<Vec<_>>>()?]).to_string();
        let name = format!("{}-{}", stem(Path::new(&source)), &sha256(identity.as_bytes())[..12]);
        *value = json!(name);
        imports.push(ModelImport { name, source });
    }
    Ok(imports)
}

/// Returns the file at `path`, or the model's files in that folder.
fn files_of(path: &Path) -> Vec<PathBuf> {
    let files = FOLDER_FILES.into_iter().map(|file| path.join(file)).chain([path.into()]);
    files.filter(|file| file.is_file()).collect()
}

pub async fn import_models(client: &Client, imports: &[ModelImport]) -> Result<()> {
    for ModelImport { name, source } in imports {
        if client.resource(Kind::Model, &Name::try_from(name.clone())?).await?.is_some() {
            continue;
        }
        if !Path::new(source).exists() {
            let parts: Vec<_> = source.splitn(3, '/').collect();
            let body = json!({"name": name, "hub": parts[..2].join("/"), "file": parts.get(2)});
            client
                .json::<IgnoredAny>(|| client.request(Method::POST, &["models"]).json(&body))
                .await?;
            continue;
        }
        let request = || {
            let file =
                packed(Path::new(source)).with_context(|| format!("cannot read {source}"))?;
            Ok(client.request(Method::PUT, &["models", name]).body(tokio::fs::File::from_std(file)))
        };
        client.send(request).await.with_context(|| source.clone())?;
    }
    Ok(())
}

/// Opens a file, or packs a folder's model as a tar.
fn packed(path: &Path) -> Result<File> {
    if path.is_file() {
        return Ok(File::open(path)?);
    }
    let mut tar = tar::Builder::new(tempfile::tempfile()?);
    tar.sparse(false);
    for file in files_of(path) {
        tar.append_path_with_name(&file, file.strip_prefix(path)?)?;
    }
    let mut file = tar.into_inner()?;
    file.rewind()?;
    Ok(file)
}
