//! Lists the rows of a dataset, decoded.

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::api::App;
use crate::api::http::extract::{Path, Query};
use crate::api::http::memory::Memory;
use crate::api::http::paging::{MAX_PAGE_BYTES, Page, Paging};
use crate::error::{Code, Result};
use crate::jobs::blocking;
use crate::name::Name;
use crate::pack::{MANIFEST_FILE, Manifest, Origin, Row, Split, TOKENIZER_FOLDER, Trace};
use crate::resource::DatasetContents;
use crate::tokenizer::{TOKENIZER_FILE, Tokenizer};

/// A token is held as an id, as decoded text, and in the JSON of both.
const BYTES_PER_TOKEN: u64 = 32;
/// While it decodes a piece, the library has a string for each token.
const BYTES_PER_DECODING_TOKEN: u64 = 96;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SequencesQuery {
    /// By default `train`.
    pub split: Option<Split>,
    /// The position of the first row to list.
    pub position: Option<u64>,
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

/// A row of a dataset.
#[derive(Serialize, ToSchema)]
pub struct Sequence {
    /// Its index in its split, from 0.
    pub position: u64,
    /// The token ids, padding included.
    pub input_ids: Vec<u32>,
    /// The length of each piece of a document in it.
    pub seq_lengths: Vec<u32>,
    /// Each piece, decoded. One that was cut inside a character has U+FFFD there.
    pub texts: Vec<String>,
    /// The source of each piece. Like the next two, it is null in a dataset of format version 1.
    pub sources: Option<Vec<String>>,
    /// The id of each piece's document.
    pub document_ids: Option<Vec<String>>,
    /// The position of each piece's document in its corpus.
    pub document_positions: Option<Vec<u64>>,
}

impl Sequence {
    fn new(
        position: u64,
        Row { input_ids, seq_lengths }: Row,
        origins: Option<Vec<Origin>>,
        tokenizer: &Tokenizer,
    ) -> Result<Self> {
        let mut rest = &input_ids[..];
        let decode =
            |length: &u32| tokenizer.decode(rest.split_off(..*length as usize).unwrap_or_default());
        let texts = seq_lengths.iter().map(decode).collect::<Result<_>>()?;
        let origins = origins.as_deref();
        Ok(Self {
            position,
            input_ids,
            seq_lengths,
            texts,
            sources: origins.map(|all| all.iter().map(|origin| origin.source.clone()).collect()),
            document_ids: origins.map(|all| all.iter().map(|origin| origin.id.clone()).collect()),
            document_positions: origins
                .map(|all| all.iter().map(|origin| origin.position).collect()),
        })
    }
}

/// List a split's rows, decoded.
///
/// A page of long rows may be shorter than `limit`.
#[utoipa::path(
    get,
    path = "/v1/datasets/{name}/sequences",
    tag = "datasets",
    params(("name" = String, Path), SequencesQuery),
    responses((status = 200, description = "A page of rows.", body = Page<Sequence>))
)]
pub async fn list_sequences(
    State(app): State<App>,
    Path(name): Path<Name>,
    Query(query): Query<SequencesQuery>,
    memory: Memory,
) -> Result<Json<Page<Sequence>>> {
    let split = query.split.unwrap_or_default();
    let paging = Paging { limit: query.limit, cursor: query.cursor };
    let (object, contents) = app.catalog.contents::<DatasetContents>(&name).await?;
    let max_rows = (MAX_PAGE_BYTES / 8 / contents.sequence_length as usize).max(1);
    let limit = paging.limit()?.min(max_rows);
    let first = paging.next_position()?.max(query.position.unwrap_or(0));
    let path = object.path(&format!("{TOKENIZER_FOLDER}{TOKENIZER_FILE}"));
    let tokenizer = app.load_tokenizer(path, 0).await?;
    let expected_bytes = limit as u64 * u64::from(contents.sequence_length) * BYTES_PER_TOKEN;
    let reservation = memory.reserve_briefly(expected_bytes, "The page").await?;
    blocking(move || {
        let _reservation = reservation;
        let manifest: Manifest = app.store.read_json(&object.path(MANIFEST_FILE))?;
        let missing = || {
            Code::NotFound.error(format!("The dataset `{name}` has no {} split.", split.as_str()))
        };
        let files = manifest.splits.get(&split).ok_or_else(missing)?;
        let rows = manifest.read_rows(&app.store, &object, files, first, limit)?;
        let more = first + (rows.len() as u64) < files.stats.sequences;
        // In some formats a row is a whole document, of any length.
        let longest = rows.iter().map(|row| row.input_ids.len() as u64).max().unwrap_or(0);
        let _decoding = memory.0.reserve_briefly(longest * BYTES_PER_DECODING_TOKEN, "The page")?;
        let origins = Trace::origins(&app.store, &object, split, first..first + rows.len() as u64)?;
        let mut origins = origins.into_iter().flatten();
        let rows = rows.into_iter().zip(first..=u64::MAX).collect();
        Page::new(rows, more, |(_, position)| *position)
            .json(|(row, position)| Sequence::new(position, row, origins.next(), &tokenizer))
    })
    .await
}
