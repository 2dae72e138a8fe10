//! A job's report: a section for each operation that has finished.

mod classifier;
mod cleaning;
mod profile;
mod tokenizers;

use itertools::Itertools;
use maud::{Markup, html};

use super::parts::{bar, cells, count, facts, heading, percent, size, table, word};
use super::plot::{Axes, Series, Style, plot};
use crate::clean::Removal;
use crate::db::jobs::JobRow;
use crate::operations::{ImportResult, JobSpec, PackResult};
use crate::pack::LengthBin;
use crate::pack::blend::SourceStats;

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

/// Renders the report. `examples` are some of the documents that cleaning removed, and `subheader`
/// goes under the heading.
pub fn report(job: &JobRow, examples: &[Removal], subheader: Markup) -> Markup {
    let result = &job.result;
    html! {
        h1 { (title(job)) " " (state(job)) }
        div.faint {
            "Job " (job.id)
            @if let Some(names) = input(&job.spec) {
                " on the " (if job.spec.corpora.is_some() { "corpora " } else { "corpus " }) (names)
            }
            ", submitted " (job.created_at)
        }
        (subheader)
        @if let Some(error) = &job.error {
            p.notice.failed { b { (error.code.name()) ": " } (message(&error.detail)) }
        }
        @for warning in &job.warnings { p.notice { (message(warning)) } }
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

/// Renders a message, with the parts between backticks as code.
fn message(text: &str) -> Markup {
    html! {
        @for (index, part) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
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
        ul { @for skipped in import.skipped_files.examples.iter().take(10) {
            li { code { (skipped.file) } ": " (skipped.reason) }
        } }
    }
}

/// Renders what each source gave to the train split.
pub fn sources(sources: &[SourceStats]) -> Markup {
    let row = |source: &SourceStats| {
        cells![
            source.name,
            count(source.documents),
            count(source.tokens),
            format!("{:.2}%", 100.0 * source.share),
            format!("{}{:.3}", if source.is_estimated { "≈ " } else { "" }, source.epochs),
            bar(source.share, 1.0)
        ]
    };
    table(["Source", "~>Documents", ">Tokens", ">Share", ">Epochs", ""], sources.iter().map(row))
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
    let splits = pack.splits.iter().map(|(split, stats)| {
        cells![
            word(split),
            count(stats.documents),
            count(stats.tokens),
            count(stats.sequences),
            count(stats.cuts)
        ]
    });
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
        (table(["Split", ">Documents", ">Tokens", ">Sequences", "~>Cuts"], splits))
        @if !pack.sources.is_empty() { (sources(&pack.sources)) }
        div.plots {
            (plot("Document lengths", axes("Documents"), &lengths))
            (plot("Cuts by document length", axes("Cuts"), &cuts))
        }
    }
}
