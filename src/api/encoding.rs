//! Text to ids, and back.

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::extract::{JsonBody, MIB, Path};
use super::{App, resources};
use crate::error::{Error, Result};
use crate::jobs::blocking;
use crate::name::Name;
use crate::resource::TokenizerContents;
use crate::tokenizer::{EncodeOptions, Ids, TOKENIZER_FILE, Tokenizer};

const LARGEST_BODY: usize = 32 * MIB;
/// Sizes the cache of an encoder that serves many requests.
const EXPECTED_BYTES: u64 = 16 << 20;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(encode)).routes(routes!(decode))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"texts": ["Hello, world"]}))]
struct EncodeRequest {
    texts: Vec<String>,
    /// Read special tokens in the texts as such, rather than as plain text.
    #[serde(default)]
    allow_special: bool,
    /// Add what the tokenizer's post-processor adds, such as `[CLS]` and `[SEP]`.
    #[serde(default)]
    add_special_tokens: bool,
}

/// The ids of several texts.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TokenIds {
    ids: Vec<Vec<u32>>,
}

#[derive(Serialize, ToSchema)]
struct Texts {
    texts: Vec<String>,
}

/// Encode texts.
#[utoipa::path(post, path = "/v1/tokenizers/{name}/encode", tag = "tokenizers", params(("name" = String, Path)), request_body = EncodeRequest,
    responses((status = 200, description = "The ids of each text.", body = TokenIds)))]
async fn encode(
    State(app): State<App>,
    Path(name): Path<Name>,
    JsonBody(request): JsonBody<EncodeRequest, LARGEST_BODY>,
) -> Result<Response> {
    let EncodeRequest { texts, allow_special, add_special_tokens } = request;
    with_tokenizer(app, &name, move |tokenizer| {
        let (mut encoder, mut ids) =
            (tokenizer.encoder(EXPECTED_BYTES)?, Ids::new(tokenizer.id_type()));
        let encode = |(index, text): (usize, &String)| {
            ids.clear();
            let encoded =
                encoder.encode(text, EncodeOptions { allow_special, add_special_tokens }, &mut ids);
            encoded.map(|()| ids.to_vec()).map_err(|error| error.at(format!("/texts/{index}")))
        };
        Ok(TokenIds { ids: texts.iter().enumerate().map(encode).collect::<Result<_>>()? })
    })
    .await
}

/// Decode ids.
///
/// Special tokens are spelled out. Bytes that are not UTF-8, such as half an emoji, become U+FFFD.
#[utoipa::path(post, path = "/v1/tokenizers/{name}/decode", tag = "tokenizers", params(("name" = String, Path)), request_body = TokenIds,
    responses((status = 200, description = "The text of each list of ids.", body = Texts)))]
async fn decode(
    State(app): State<App>,
    Path(name): Path<Name>,
    JsonBody(request): JsonBody<TokenIds, LARGEST_BODY>,
) -> Result<Response> {
    with_tokenizer(app, &name, move |tokenizer| {
        let decode = |(index, ids): (usize, &Vec<u32>)| {
            tokenizer.decode(ids).map_err(|error| error.within(&format!("/ids/{index}")))
        };
        Ok(Texts { texts: request.ids.iter().enumerate().map(decode).collect::<Result<_>>()? })
    })
    .await
}

/// Answers with what `work` makes, once a core is free for it.
async fn with_tokenizer<T: Serialize>(
    app: App,
    name: &Name,
    work: impl FnOnce(&Tokenizer) -> Result<T> + Send + 'static,
) -> Result<Response> {
    let (object, _) = resources::contents::<TokenizerContents>(&app, name).await?;
    let turn = app.cores.clone().acquire_owned().await.map_err(Error::internal)?;
    blocking(move || {
        let _turn = turn;
        let tokenizer = app.jobs.tokenizers.get(&app.store, &object.path(TOKENIZER_FILE))?;
        Ok(Json(work(&tokenizer)?).into_response())
    })
    .await
}
