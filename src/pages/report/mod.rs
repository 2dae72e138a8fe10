//! A job's report: a section for each operation that has finished.

mod classifier;
mod cleaning;
mod profile;
mod tokenizers;

use std::collections::BTreeMap;

use itertools::Itertools;
use maud::{Markup, html};

use super::parts::{
    bar, cells, count, decimal, every_figure, facts, heading, message, percent, share, size, table,
    word,
};
use super::plot::{Axes, Series, Style, plot};
use crate::clean::Removal;
use crate::db::jobs::JobRow;
use crate::operations::{ImportResult, JobSpec, PackResult};
use crate::pack::blend::SourceStats;
use crate::pack::{LengthBin, PackStats, Split};

pub use cleaning::funnel;
pub use profile::fields;

pub fn title(job: &JobRow) -> &str {
    job.spec.output_name(&job.id).as_str()
}

/// Returns the name of the job's corpus, or those of its `corpora`.
pub fn input(spec: &JobSpec) -> Option<String> {
    let names = spec.input_corpora().iter().map(|input| &input.name).join(", ");
    Some(names).filter(|names| !names.is_empty())
}

pub fn state(job: &JobRow) -> Markup {
    html! { span.state.(job.state.as_str()) { (job.state.as_str()) } }
}

/// Renders what the job is, with its error and its warnings.
pub fn header(job: &JobRow) -> Markup {
    html! {
        h1 { (title(job)) " " (state(job)) }
        div.faint {
            "Job " (job.id)
            @if let Some(names) = input(&job.spec) {
                " on the " (if job.spec.corpora.is_some() { "corpora " } else { "corpus " }) (names)
            }
            ", submitted " (job.created_at)
            @for label in job.spec.labels.pairs() { " " bdi.label { (label) } }
        }
        @if let Some(error) = &job.error {
            p.notice.failed { b { (error.code.name()) ": " } (message(&error.detail)) }
        }
        @for warning in &job.warnings { p.notice { (message(warning)) } }
    }
}

/// Renders the results and the spec. `examples` are some of the documents that cleaning removed.
pub fn sections(job: &JobRow, examples: &[Removal]) -> Markup {
    let result = &job.result;
    html! {
        @if let Some(import) = &result.import { (imported(import)) }
        @if let Some(trained) = &result.train_classifier { (classifier::section(trained)) }
        @if let Some(clean) = &result.clean { (cleaning::section(clean, examples)) }
        @if let Some(fields) = &result.profile { (profile::section(fields)) }
        @if let Some(train) = &result.train { (tokenizers::trained(train)) }
        @if let Some(evaluate) = &result.evaluate { (tokenizers::evaluated(evaluate)) }
        @if let Some(sweep) = &result.sweep { (tokenizers::swept(sweep)) }
        @if let Some(pack) = &result.pack { (packed(pack)) }
        @if let Some(export) = &result.export {
            (heading("Export", export.seconds))
            p {
                "The " (export.kind) " " (export.name) " went to " code { (export.uri) } ": "
                (count(export.files)) " files, " (size(export.bytes)) "."
            }
        }
        h2 { "Spec" }
        details {
            summary { "With every default" }
            pre { (format!("{:#}", serde_json::json!(job.spec))) }
        }
    }
}

fn imported(import: &ImportResult) -> Markup {
    html! {
        (heading("Import", import.seconds))
        (facts([
            ("Files", count(import.files)),
            ("Documents", count(import.documents)),
            ("Text", size(import.text_bytes)),
            ("Records skipped", count(import.skipped_records)),
            ("Files skipped", count(import.skipped_files.count)),
        ]))
        (skipped_files(import))
        (every_figure(import))
    }
}

pub fn skipped_files(import: &ImportResult) -> Markup {
    let all = import.skipped_files.count;
    let examples = &import.skipped_files.examples;
    let rows = examples.iter().map(|skipped| cells![skipped.file, message(&skipped.reason)]);
    html! { @if all > 0 {
        details open[examples.len() <= 10] {
            summary {
                "Files that were skipped"
                @if all > examples.len() as u64 {
                    ": the first " (examples.len()) " of " (count(all))
                }
            }
            (table(["File", "Cause"], rows))
        }
    } }
}

pub fn splits(splits: &BTreeMap<Split, PackStats>) -> Markup {
    let row = |(split, stats): (&Split, &PackStats)| {
        cells![
            word(split),
            count(stats.documents),
            count(stats.tokens),
            count(stats.sequences),
            percent(stats.padding_tokens, stats.tokens + stats.padding_tokens),
            count(stats.cuts)
        ]
    };
    let headings = ["Split", ">Documents", ">Tokens", ">Sequences", ">Padding", ">Cuts"];
    table(headings, splits.iter().map(row))
}

/// Renders what each source gave to the train split.
pub fn sources(sources: &[SourceStats]) -> Markup {
    let row = |source: &SourceStats| {
        cells![
            source.name,
            count(source.documents),
            count(source.tokens),
            format!(
                "{}{}",
                if source.is_estimated { "≈ " } else { "" },
                decimal(Some(source.epochs))
            ),
            count(source.validation.tokens),
            share(source.share, 2),
            bar(source.share, 1.0)
        ]
    };
    table(
        ["Source", ">Documents", ">Tokens", ">Epochs", ">Validation tokens", ">Share", ""],
        sources.iter().map(row),
    )
}

fn packed(pack: &PackResult) -> Markup {
    let total = pack.total;
    let series = |name, figure: fn(&LengthBin) -> u64| {
        Series::new(
            name,
            pack.document_lengths.iter().map(|bin| (bin.max_tokens as f64, figure(bin) as f64)),
        )
    };
    let axes = |y| Axes { x: "Tokens in a document, up to", y, style: Style::CurvesBySize };
    let lengths = [series("documents", |bin| bin.documents)];
    let cuts = [
        series("best fit", |bin| bin.best_fit_cuts),
        series("concatenation", |bin| bin.concatenation_cuts),
    ];
    html! {
        (heading("Packing", pack.seconds))
        @if pack.dataset.is_none() { p.faint { "This was a dry run, so there is no dataset." } }
        (facts([
            ("Tokens", count(total.tokens)),
            ("Sequences", count(total.sequences)),
            ("Padding", percent(total.padding_tokens, total.tokens + total.padding_tokens)),
            ("Cuts", count(total.cuts)),
            ("Cuts by concatenation", count(total.concatenation.cuts)),
        ]))
        (splits(&pack.splits))
        @if !pack.sources.is_empty() { (sources(&pack.sources)) }
        div.plots {
            (plot("Document lengths", axes("Documents"), &lengths))
            (plot("Cuts by document length", axes("Cuts"), &cuts))
        }
        (every_figure(pack))
    }
}
