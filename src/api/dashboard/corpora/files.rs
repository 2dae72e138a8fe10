//! Shows the files of an uploaded corpus, and what was skipped in them.

use itertools::Itertools;
use maud::{Markup, html};

use crate::api::dashboard::address::Address;
use crate::api::dashboard::layout::page_links;
use crate::api::http::paging::{Page, Paging};
use crate::corpus::read::Skipped;
use crate::db::corpus_files::FileRow;
use crate::db::{self, Conn};
use crate::error::Result;
use crate::name::Name;
use crate::pages::parts::{cells, count, message, size, table, word};

const FILES_PER_PAGE: usize = 50;

fn after(address: &Address, parameter: &str) -> Result<String> {
    let paging = Paging { limit: None, cursor: Some(address.get(parameter).into()) };
    Ok(paging.after()?.unwrap_or_default())
}

fn page_of(found: Vec<FileRow>) -> Page<FileRow> {
    Page::of(found, FILES_PER_PAGE, |row| row.file.name.clone())
}

pub async fn files(conn: &mut Conn, corpus: &Name, address: &Address) -> Result<Markup> {
    let after = after(address, "files")?;
    let found = page_of(db::corpus_files::list(conn, corpus, &after, FILES_PER_PAGE + 1).await?);
    let rows = found.items.iter().map(|FileRow { file, created_at }| {
        cells![
            file.name,
            word(&file.report.format),
            size(file.report.bytes),
            count(file.totals.documents),
            count(file.report.skipped.count),
            html! { time { (created_at) } }
        ]
    });
    Ok(html! {
        (table(["File", "Format", ">Size", ">Documents", ">Skipped", "Added"], rows))
        (page_links(address, "files", &found.next_cursor))
    })
}

fn causes(skipped: &Skipped) -> Markup {
    let kinds = skipped.kinds.iter().map(|(kind, records)| cells![kind, count(*records)]);
    let by_cause = skipped.examples.iter().into_group_map_by(|it| (&it.reason, &it.member));
    let rows = by_cause.into_iter().sorted_by_key(|(cause, all)| (cause.1, all[0].line));
    let rows = rows.map(|((reason, member), all)| {
        let lines = all.iter().map(|example| example.line).join(", ");
        let place = html! { @if let Some(member) = member { bdi { (member) } ": " } (lines) };
        cells![message(reason), count(all.len() as u64), place]
    });
    html! {
        @if !skipped.kinds.is_empty() { (table(["Kind", ">Records"], kinds)) }
        @if !skipped.examples.is_empty() { (table(["Cause", ">Records", "Lines"], rows)) }
        @if skipped.count > skipped.kinds.values().sum::<u64>() + skipped.examples.len() as u64 {
            p.faint { "Only the first " (skipped.examples.len()) " are listed." }
        }
    }
}

/// Renders the skipped records and the warnings of each file that has any.
pub async fn notes(conn: &mut Conn, corpus: &Name, address: &Address) -> Result<Markup> {
    let after = after(address, "notes")?;
    let found =
        page_of(db::corpus_files::list_with_notes(conn, corpus, &after, FILES_PER_PAGE + 1).await?);
    let skipped: u64 = found.items.iter().map(|row| row.file.report.skipped.count).sum();
    let are_all = after.is_empty() && found.next_cursor.is_none();
    Ok(html! { @if !found.items.is_empty() {
        h2 { "Skipped records and warnings" }
        @if skipped > 0 {
            p.notice {
                "Records that were skipped" @if !are_all { " in the files on this page" } ": "
                b { (count(skipped)) }
            }
        }
        @for FileRow { file, .. } in &found.items {
            details open[found.items.len() <= 3] {
                summary {
                    bdi { (file.name) } ": " (count(file.report.skipped.count)) " skipped"
                    @if !file.report.warnings.is_empty() { ", with warnings" }
                }
                @for warning in &file.report.warnings { p.notice { (message(warning)) } }
                (causes(&file.report.skipped))
            }
        }
        (page_links(address, "notes", &found.next_cursor))
    } })
}
