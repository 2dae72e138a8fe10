//! Imports a tokenizer from a file, from the Hub, or from a sweep.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::tokenizer::Tokenizer;
use crate::api::detach::detached;
use crate::api::http::download::Binary;
use crate::api::http::extract::{JsonBody, Path, Query, read_bytes};
use crate::api::http::memory::Memory;
use crate::api::{App, resources};
use crate::catalog::{Added, ImportedTokenizer};
use crate::db;
use crate::error::{Code, Error, Result};
use crate::jobs::blocking;
use crate::models::{HubTokenizer, MAX_FILE_BYTES};
use crate::name::Name;
use crate::resource::Lineage;
use crate::tokenizer::{Roles, TokenizerFolder};

type Imported = (StatusCode, Json<Tokenizer>);

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RolesQuery {
    /// The token that ends each packed document. If the file has exactly one special token, that
    /// is the default.
    eos_token: Option<String>,
    /// By default EOS.
    pad_token: Option<String>,
    bos_token: Option<String>,
    /// For a tiktoken rank file: the regex that cuts text, the name of one, such as `gpt4`, or the
    /// name of an encoding, such as `cl100k_base`.
    pattern: Option<String>,
    /// For a tiktoken rank file: a JSON object that gives each special token's id.
    special_tokens: Option<String>,
}

/// Import a tokenizer's file, or a tar of its folder.
///
/// The file is a `tokenizer.json`, a SentencePiece model, a `tekken.json` or a tiktoken rank file.
#[utoipa::path(
    put,
    path = "/v1/tokenizers/{name}",
    tag = "tokenizers",
    params(("name" = String, Path), RolesQuery),
    request_body(
        content = inline(Binary),
        content_type = "application/octet-stream",
        description = "The file, of at most 128 MiB."
    ),
    responses(
        (status = 201, description = "It was imported.", body = Tokenizer),
        (status = 200, description = "The name has this tokenizer already.", body = Tokenizer)
    )
)]
pub async fn upload_tokenizer(
    State(app): State<App>,
    Path(name): Path<Name>,
    Query(roles): Query<RolesQuery>,
    memory: Memory,
    body: Body,
) -> Result<Imported> {
    let RolesQuery { eos_token, pad_token, bos_token, pattern, special_tokens } = roles;
    let body = read_bytes(body, MAX_FILE_BYTES).await?;
    let unpacking = memory
        .reserve_briefly(
            TokenizerFolder::memory_to_unpack(&body, MAX_FILE_BYTES),
            "Unpacking the tokenizer",
        )
        .await?;
    let mut folder =
        blocking(move || TokenizerFolder::of_upload(body.into(), MAX_FILE_BYTES)).await?;
    drop(unpacking);
    folder.set_tiktoken(pattern, special_tokens.as_deref())?;
    let named = Roles { eos_token, pad_token, bos_token };
    import(app, name, memory, folder.memory_to_import(), move || {
        let mut warnings = Vec::new();
        let (files, info) = folder.import(named, &mut warnings)?;
        Ok(ImportedTokenizer { files, info, lineage: Lineage::external(None), warnings })
    })
    .await
}

/// A tokenizer on the Hugging Face Hub, and its name here.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"name": "gpt2", "hub": "openai-community/gpt2"}))]
pub struct HubImport {
    name: Name,
    /// The repository.
    hub: String,
    /// A branch, tag or commit. By default `main`.
    revision: Option<String>,
    /// The repository's configuration gives the default for this, `pad_token` and `bos_token`.
    eos_token: Option<String>,
    pad_token: Option<String>,
    bos_token: Option<String>,
}

/// Import a tokenizer from the Hugging Face Hub.
#[utoipa::path(
    post,
    path = "/v1/tokenizers",
    tag = "tokenizers",
    request_body = HubImport,
    responses(
        (status = 201, description = "It was imported.", body = Tokenizer),
        (status = 200, description = "The name has this tokenizer already.", body = Tokenizer)
    )
)]
pub async fn import_hub_tokenizer(
    State(app): State<App>,
    memory: Memory,
    JsonBody(request): JsonBody<HubImport>,
) -> Result<Imported> {
    let HubImport { name, hub, revision, eos_token, pad_token, bos_token } = request;
    let revision = revision.unwrap_or_else(|| "main".into());
    let _permit = app.capacity.hub_fetches.acquire().await;
    let HubTokenizer { folder, commit } = app.jobs.config.hub.tokenizer(&hub, &revision).await?;
    let named = Roles { eos_token, pad_token, bos_token };
    import(app, name, memory, folder.memory_to_import(), move || {
        let mut warnings = Vec::new();
        let (files, info) = folder.import(named, &mut warnings)?;
        let commit = commit.unwrap_or_else(|| {
            warnings.push(format!("The Hub did not say which commit `{revision}` is."));
            revision
        });
        let lineage = Lineage::external(Some(format!("{hub}@{commit}")));
        Ok(ImportedTokenizer { files, info, lineage, warnings })
    })
    .await
}

/// A point of a sweep, and the name to give it.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"name": "best", "point": 3}))]
pub struct KeepPoint {
    name: Name,
    /// The `point` of one of the sweep's `points`.
    point: usize,
}

/// Keep a point of a sweep as a tokenizer.
///
/// It is not trained again. A job holds its points until it is deleted.
#[utoipa::path(
    post,
    path = "/v1/jobs/{id}/keep",
    tag = "tokenizers",
    params(("id" = String, Path)),
    request_body = KeepPoint,
    responses(
        (status = 201, description = "The point is now a tokenizer.", body = Tokenizer),
        (status = 200, description = "The name has this tokenizer already.", body = Tokenizer)
    )
)]
pub async fn keep_sweep_point(
    State(app): State<App>,
    Path(id): Path<Name>,
    memory: Memory,
    JsonBody(KeepPoint { name, point }): JsonBody<KeepPoint>,
) -> Result<Imported> {
    let job = db::jobs::get(&mut *app.db.connection().await?, &id).await?;
    let store = app.store.clone();
    let Some((spec, sweep)) = job.spec.sweep.zip(job.result.sweep) else {
        return Err(Code::WrongState
            .error(format!("Job {id} has not finished a `sweep`, so it has no points to keep.")));
    };
    let last = sweep.points.len() - 1;
    let point = sweep.points.into_iter().nth(point);
    let point = point.ok_or_else(|| {
        Error::invalid("/point", format!("The sweep's points run from 0 to {last}."))
    })?;
    // The file is only copied.
    import(app, name, memory, 200 * point.vocab_size as u64, move || {
        let (files, info, lineage) = spec.stored_tokenizer(&store, &id, &point)?;
        let mut warnings = Vec::new();
        if info.vocab_size < point.vocab_size {
            warnings.push(format!("The sample had only {} tokens to give.", info.vocab_size));
        }
        let lineage = Lineage { sweep_point: Some(point.point), ..lineage };
        Ok(ImportedTokenizer { files, info, lineage, warnings })
    })
    .await
}

/// Stores the tokenizer that `load` returns. `load` may block, and take `bytes` of memory.
async fn import(
    app: App,
    name: Name,
    memory: Memory,
    bytes: u64,
    load: impl FnOnce() -> Result<ImportedTokenizer> + Send + 'static,
) -> Result<Imported> {
    // The wait comes before the work is detached, so that a caller who hangs up while waiting
    // leaves nothing in memory.
    let reservation = memory.reserve_briefly(bytes, "Loading the tokenizer").await?;
    let permit = app.capacity.cores_for_large_work.acquire().await;
    let store = app.store.clone();
    let added = detached(async move {
        let staged = blocking(move || {
            let _held = (permit, reservation);
            load()?.stage(&store, name)
        });
        app.catalog.add_tokenizer(staged.await?).await
    });
    let Added { item, is_new } = added.await?;
    Ok((resources::added_status(is_new), Json(Tokenizer::new(item)?)))
}
