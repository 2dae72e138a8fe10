//! Lists a tokenizer's tokens, and maps another tokenizer's onto them.

use axum::extract::State;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::api::App;
use crate::api::http::extract::{Path, Query};
use crate::api::http::paging::{Page, Paging};
use crate::error::{Code, Result};
use crate::name::Name;
use crate::resource::TokenizerContents;
use crate::tokenizer::{Roles, TOKENIZER_FILE, transfer_sources};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct VocabularyQuery {
    /// Only the tokens whose `text` or `token` holds this, in any case.
    search: Option<String>,
    limit: Option<usize>,
    cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct VocabularyEntry {
    id: u32,
    /// The token as the file spells it.
    token: String,
    /// The text that it stands for. A partial character becomes U+FFFD.
    text: String,
    special: bool,
}

/// List a tokenizer's tokens, by id.
#[utoipa::path(
    get,
    path = "/v1/tokenizers/{name}/vocabulary",
    tag = "tokenizers",
    params(("name" = String, Path), VocabularyQuery),
    responses((status = 200, description = "A page of tokens.", body = Page<VocabularyEntry>))
)]
pub async fn list_vocabulary(
    State(app): State<App>,
    Path(name): Path<Name>,
    Query(query): Query<VocabularyQuery>,
) -> Result<Response> {
    let search = query.search.unwrap_or_default().to_lowercase();
    let paging = Paging { limit: query.limit, cursor: query.cursor };
    let limit = paging.limit()?;
    let first = paging.next_position()?;
    app.answer_with_tokenizer(&name, move |tokenizer| {
        let tokens = tokenizer.vocabulary()?.iter().skip_while(|(id, _)| u64::from(*id) < first);
        let entries = tokens.map(|(id, token)| VocabularyEntry {
            id,
            token: token.spelling.clone(),
            text: String::from_utf8_lossy(&token.bytes).into(),
            special: token.is_special,
        });
        let found = entries.filter(|entry| {
            [&entry.text, &entry.token].iter().any(|text| text.to_lowercase().contains(&search))
        });
        Ok(Page::of(found.take(limit + 1).collect(), limit, |entry| entry.id))
    })
    .await
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct TransferQuery {
    /// The tokenizer that the model has now.
    from: Name,
}

#[derive(Serialize, ToSchema)]
pub struct Transfer {
    /// For each new id, the old ids whose embedding rows are averaged to give its row. For an
    /// empty list, average all rows.
    sources: Vec<Vec<u32>>,
}

/// Map an old tokenizer's ids onto this one's, for Fast Vocabulary Transfer.
#[utoipa::path(
    get,
    path = "/v1/tokenizers/{name}/transfer",
    tag = "tokenizers",
    params(("name" = String, Path), TransferQuery),
    responses((status = 200, description = "The mapping.", body = Transfer))
)]
pub async fn get_transfer(
    State(app): State<App>,
    Path(name): Path<Name>,
    Query(query): Query<TransferQuery>,
) -> Result<Response> {
    let (new_object, _) = app.catalog.contents::<TokenizerContents>(&name).await?;
    let (old_object, _) = app.catalog.contents::<TokenizerContents>(&query.from).await.map_err(
        |error| match error.code {
            Code::NotFound => Code::UnknownInput.error(error),
            _ => error,
        },
    )?;
    let store = app.store.clone();
    let old = app.load_tokenizer(old_object.path(TOKENIZER_FILE), 0).await?;
    app.answer_with_tokenizer(&name, move |new| {
        let new_roles = Roles::read(&store, &new_object)?;
        let old_roles = Roles::read(&store, &old_object)?;
        Ok(Transfer { sources: transfer_sources((new, &new_roles), (&old, &old_roles))? })
    })
    .await
}
