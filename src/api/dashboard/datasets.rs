//! Shows datasets, with their rows decoded.

use axum::extract::State;
use maud::html;

use super::layout::{PageResult, link, listing, next_link, page};
use crate::api::App;
use crate::api::datasets::dataset::{get_dataset, list_datasets};
use crate::api::datasets::sequences::{SequencesQuery, list_sequences};
use crate::api::http::extract::{Path, Query};
use crate::api::http::memory::Memory;
use crate::api::http::paging::Paging;
use crate::error::excerpt;
use crate::name::Name;
use crate::pages::parts::{cells, count, facts, size, table, word};
use crate::pages::report;

pub async fn list(app: State<App>, paging: Query<Paging>) -> PageResult {
    let found = list_datasets(app, paging).await?;
    let rows = found.items.iter().map(|dataset| {
        let name = link(format!("/ui/datasets/{}", dataset.name), &dataset.name);
        cells![
            name,
            count(dataset.total.tokens),
            count(dataset.total.sequences),
            word(&dataset.format),
            dataset.created_at.to_string()
        ]
    });
    listing("Datasets", &found, table(["Name", ">Tokens", "~>Sequences", "Format", "~Made"], rows))
}

pub async fn show(
    app: State<App>,
    Path(name): Path<Name>,
    Query(query): Query<SequencesQuery>,
    memory: Memory,
) -> PageResult {
    let dataset = get_dataset(app.clone(), Path(name.clone())).await?;
    let split = query.split.unwrap_or_default().as_str();
    let query = SequencesQuery { limit: query.limit.or(Some(8)), ..query };
    let found = list_sequences(app, Path(name.clone()), Query(query), memory).await?;
    let files = dataset.files.iter().take(200).map(|file| {
        cells![
            link(format!("/v1/datasets/{name}/files/{}", file.path), &file.path),
            size(file.bytes)
        ]
    });
    let content = html! {
        h1 { (name) }
        (facts([
            ("Documents", count(dataset.total.documents)),
            ("Tokens", count(dataset.total.tokens)),
            ("Sequences", count(dataset.total.sequences)),
            ("Sequence length", count(dataset.sequence_length.into())),
            ("Format", word(&dataset.format)),
        ]))
        p {
            @for split in dataset.splits.keys() {
                (link(format!("?split={}", split.as_str()), split.as_str())) " · "
            }
            @if let Some(job) = &dataset.lineage.job {
                (link(format!("/ui/jobs/{job}"), "Job")) " · "
            }
            (link(format!("/v1/datasets/{name}/archive"), "Download as tar"))
        }
        @if !dataset.sources.is_empty() { (report::sources(&dataset.sources)) }
        details {
            summary { (count(dataset.files.len() as u64)) " files" }
            (table(["Path", ">Size"], files))
        }
        h2 { "Rows of " (split) span.faint { " · a colour for each document" } }
        @for row in &found.items {
            @let used: u32 = row.seq_lengths.iter().sum();
            div.faint {
                b { (row.position) } " · " (count(used.into())) " tokens, "
                (row.input_ids.len() - used as usize) " of padding"
                @if let (Some(sources), Some(ids)) = (&row.sources, &row.document_ids) {
                    @for (source, id) in sources.iter().zip(ids).take(10) {
                        " · " (excerpt(source, 40)) ": " (excerpt(id, 60))
                    }
                }
            }
            pre.pieces { @for piece in &row.texts { span { (excerpt(piece, 20_000)) } } }
        }
        (next_link(&found.next_cursor, &format!("split={split}&")))
    };
    page("Datasets", name.as_str(), content)
}
