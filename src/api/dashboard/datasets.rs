//! Shows datasets, with their rows decoded.

use axum::extract::State;
use axum::response::Response;
use itertools::izip;
use maud::{Markup, html};

use super::address::Address;
use super::layout::{field, link, listing, page, page_links, tab};
use super::links::{is_unchanged, lineage};
use crate::api::App;
use crate::api::datasets::dataset::{Dataset, get_dataset, list_datasets};
use crate::api::datasets::sequences::{Sequence, SequencesQuery, list_sequences};
use crate::api::http::extract::{Path, Query};
use crate::api::http::memory::Memory;
use crate::db::Conn;
use crate::error::Result;
use crate::name::{Kind, Name};
use crate::pages::parts::{
    Figures, cells, count, facts, message, records, side_by_side, size, table, word,
};
use crate::pages::report;

const ROWS_PER_PAGE: usize = 8;
const FILES_PER_PAGE: usize = 1000;
/// In a list of rows, a piece is cut here. A row on its own is whole.
const MAX_LISTED_PIECE_BYTES: usize = 20_000;

pub async fn list(app: State<App>, address: Address) -> Result<Response> {
    let found = list_datasets(app, Query(address.query()?)).await?;
    let rows = found.items.iter().map(|dataset| {
        cells![
            link(format!("/ui/datasets/{}", dataset.name), &dataset.name),
            count(dataset.total.tokens),
            count(dataset.total.sequences),
            word(&dataset.format),
            html! { time { (dataset.created_at) } }
        ]
    });
    let table = table(["Name", ">Tokens", ">Sequences", "Format", "Made"], rows);
    listing(&address, "Datasets", &found, table)
}

fn files(address: &Address, dataset: &Dataset) -> Markup {
    let first = address.get("files").parse().unwrap_or(0usize).min(dataset.files.len());
    let end = first + FILES_PER_PAGE;
    let rows = dataset.files.iter().skip(first).take(FILES_PER_PAGE).map(|file| {
        let path = format!("/v1/datasets/{}/files/{}", dataset.name, file.path);
        cells![link(path, &file.path), size(file.bytes)]
    });
    html! { details open[first > 0] {
        summary { (count(dataset.files.len() as u64)) " files" }
        (table(["Path", ">Size"], rows))
        (page_links(address, "files", &(end < dataset.files.len()).then(|| end.to_string())))
    } }
}

/// Knows in which corpus the documents of each source can still be read.
struct Sources<'a> {
    dataset: &'a Dataset,
    /// Holds each corpus that was packed, and whether it is unchanged.
    corpora: Vec<(&'a Name, bool)>,
}

impl<'a> Sources<'a> {
    async fn of(conn: &mut Conn, dataset: &'a Dataset) -> Result<Self> {
        let mut corpora = Vec::new();
        for input in dataset.lineage.inputs.iter().filter(|input| input.kind == Kind::Corpus) {
            corpora.push((&input.name, is_unchanged(conn, input).await?));
        }
        Ok(Self { dataset, corpora })
    }

    fn link(&self, source: &str, id: &str, position: u64) -> Markup {
        let mix = self.dataset.lineage.spec.as_ref().and_then(|it| it["pack"]["mix"].as_array());
        let entry = mix.into_iter().flatten().find(|entry| entry["name"] == source);
        let name = entry.and_then(|entry| entry["corpus"].as_str()).unwrap_or(source);
        let is_its = |corpus: &Name| self.corpora.len() == 1 || corpus.as_str() == name;
        match self.corpora.iter().find(|(corpus, _)| is_its(corpus)) {
            Some((corpus, true)) => link(format!("/ui/corpora/{corpus}/documents/{position}"), id),
            _ => html! { (id) },
        }
    }
}

fn row(address: &Address, sources: &Sources, row: &Sequence, is_whole: bool) -> Markup {
    let used: u32 = row.seq_lengths.iter().sum();
    let alone =
        address.with(&[("position", &row.position.to_string()), ("cursor", ""), ("limit", "")]);
    let max_bytes = if is_whole { usize::MAX } else { MAX_LISTED_PIECE_BYTES };
    html! {
        div.faint {
            b { (link(&alone, format!("Row {}", row.position))) } " · " (count(used.into()))
            " tokens, " (count((row.input_ids.len() - used as usize) as u64)) " of padding"
        }
        div.whole[is_whole] { pre.pieces { @for piece in &row.texts {
            span { (&piece[..piece.floor_char_boundary(max_bytes)]) }
            @if piece.len() > max_bytes {
                a.fold href=(alone) { "This piece is cut here. Open the row for all of it." }
            }
        } } }
        @if let (Some(names), Some(ids)) = (&row.sources, &row.document_ids) {
            @let positions = row.document_positions.iter().flatten();
            @let pieces = izip!(names, ids, positions, &row.seq_lengths);
            @let pieces = pieces.map(|(source, id, position, tokens)| {
                cells![sources.link(source, id, *position), source, position, tokens]
            });
            details open[is_whole] {
                summary { "Its documents" }
                (table(["Document", "Source", ">Position", ">Tokens"], pieces))
            }
        }
    }
}

pub async fn show(
    app: State<App>,
    Path(name): Path<Name>,
    address: Address,
    memory: Memory,
) -> Result<Response> {
    let dataset = get_dataset(app.clone(), Path(name.clone())).await?;
    let (query, _) = address.query_and::<SequencesQuery>("files")?;
    let split = query.split.unwrap_or_default();
    let is_one_row = query.position.is_some();
    let limit = query.limit.or(Some(if is_one_row { 1 } else { ROWS_PER_PAGE }));
    let query = SequencesQuery { limit, ..query };
    let found = list_sequences(app.clone(), Path(name.clone()), Query(query), memory).await;
    let settings = Figures::of_spec(&dataset.lineage.spec.as_ref().map(|spec| &spec["pack"]));
    let conn = &mut *app.db.connection().await?;
    let lineage = lineage(conn, &dataset.lineage, dataset.created_at).await?;
    let sources = Sources::of(conn, &dataset).await?;
    let rows_in_split = dataset.splits.get(&split).map_or(0, |stats| stats.sequences);
    let content = html! {
        h1 { (name) }
        (facts([
            ("Documents", count(dataset.total.documents)),
            ("Tokens", count(dataset.total.tokens)),
            ("Sequences", count(dataset.total.sequences)),
            ("Sequence length", count(dataset.sequence_length.into())),
            ("Strategy", word(&dataset.strategy)),
            ("Format", word(&dataset.format)),
            ("Ids", word(&dataset.id_type)),
        ]))
        p { (link(format!("/v1/datasets/{name}/archive"), "Download as tar")) }
        (report::splits(&dataset.splits))
        @if !dataset.sources.is_empty() {
            (report::sources(&dataset.sources))
            details { summary { "Every figure of each source" } (records(&dataset.sources, &[])) }
        }
        details { summary { "Settings" } (side_by_side("Setting", &[("Value", settings)], false)) }
        (files(&address, &dataset))
        h2 { "Rows" span.faint { " · a colour for each document" } }
        p.tabs { @for own in dataset.splits.keys() {
            (tab(format!("?split={}", own.as_str()), own.as_str(), *own == split))
        } }
        form.fields {
            input type="hidden" name="split" value=(split.as_str());
            (field(&address, "position", "Row number", "from 0"))
            button { "Show" }
        }
        @match &found {
            Ok(found) => {
                @for own in &found.items { (row(&address, &sources, own, is_one_row)) }
                @if found.items.is_empty() {
                    p.notice {
                        "This split has " (count(rows_in_split)) " rows, which are numbered from 0."
                    }
                }
                (page_links(&address, "cursor", &found.next_cursor))
            }
            Err(error) => p.notice.failed { (message(&error.detail)) },
        }
        h2 { "Lineage" }
        (lineage)
    };
    page("Datasets", name.as_str(), content)
}
