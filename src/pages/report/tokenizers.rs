//! The report's sections on training, evaluation and sweeps.

use itertools::Itertools;
use maud::{Markup, html};

use crate::measure::sweep::{SizeCost, Sizing, SweepPoint};
use crate::measure::{ListedToken, Metrics, TokenList, Untrained};
use crate::operations::{EvaluateResult, SweepResult, TrainResult};
use crate::pages::parts::{
    Figures, bar, cells, count, decimal, every_figure, facts, heading, records, share,
    side_by_side, size, table, word,
};
use crate::pages::plot::{Axes, Series, Style, plot};

const MAX_SHOWN_TOKENS: usize = 20;

pub fn trained(train: &TrainResult) -> Markup {
    let figures = train.metrics.as_ref().map(|metrics| &metrics.figures);
    let bytes_per_token = figures.and_then(|figures| figures.bytes_per_token);
    html! {
        (heading("Tokenizer", train.seconds))
        (facts([
            ("Vocabulary", count(train.vocab_size as u64)),
            ("Trained on", size(train.training_bytes)),
            ("Bytes per token, held out", decimal(bytes_per_token)),
            ("Tokens per word", decimal(figures.and_then(|figures| figures.fertility))),
        ]))
        @if let Some(bytes) = train.superword_sample_bytes {
            p { "Its merges across spaces were learned from a sample of " (size(bytes)) "." }
        }
        @if let Some(nsl) = train.nsl {
            p { "It needs " (share(nsl, 1)) " of its base's tokens." }
        }
        (every_figure(train))
    }
}

pub fn evaluated(evaluate: &EvaluateResult) -> Markup {
    let max =
        evaluate.metrics.iter().filter_map(|row| row.figures.bytes_per_token).fold(0.0, f64::max);
    let rows = evaluate.metrics.iter().sorted_by_key(|row| &row.group).map(|row| {
        let group = row.group.as_deref().unwrap_or("All");
        let figure = row.figures.bytes_per_token;
        cells![
            group,
            row.tokenizer,
            count(row.figures.tokens),
            decimal(row.nsl),
            decimal(figure),
            bar(figure.unwrap_or(0.0), max)
        ]
    });
    let (wholes, groups): (Vec<_>, Vec<_>) =
        evaluate.metrics.iter().partition(|row| row.group.is_none());
    let column = |row: &'_ Metrics| {
        let mut figures = Figures::of(row, "");
        figures.0.retain(|path, _| !matches!(&**path, "tokenizer" | "job"));
        let unused = evaluate.unused.iter().filter(|unused| unused.tokenizer == row.tokenizer);
        figures.0.extend(unused.map(|unused| ("unused".into(), unused.count.into())));
        figures
    };
    let columns = wholes.iter().map(|row| (row.tokenizer.as_str(), column(row))).collect_vec();
    let of_the_job = ["corpus", "holdout", "group_by", "segmentation", "baseline", "job"];
    html! {
        (heading("Compression", evaluate.seconds))
        (table(["Group", "Tokenizer", ">Tokens", ">NSL", ">Bytes/token", ""], rows))
        h3 { "Every metric" }
        (side_by_side("Metric", &columns, false))
        @if !groups.is_empty() {
            details { summary { "Every metric of each group" } (records(groups, &of_the_job)) }
        }
        @for found in &evaluate.untrained { (untrained(found)) }
    }
}

/// A token that is part of a character has no text, so it is shown as its file spells it.
fn quoted(token: &ListedToken) -> String {
    let is_partial = token.text.contains(char::REPLACEMENT_CHARACTER);
    if is_partial { token.token.clone() } else { format!("{:?}", token.text) }
}

fn untrained(found: &Untrained) -> Markup {
    let row = |(kind, list): (&str, &TokenList)| {
        let texts = list.tokens.iter().take(MAX_SHOWN_TOKENS);
        cells![kind, count(list.count), texts.map(quoted).join(" ")]
    };
    let lists = [
        ("No text reaches them", &found.unreachable),
        ("Nearly always within a longer one", &found.intermediate),
        ("In only one document", &found.single_document),
    ];
    html! {
        h3 { "Tokens of " code { (found.tokenizer) } " that may stay untrained" }
        (table(["Kind", ">Tokens", "The first"], lists.map(row)))
    }
}

fn kind(point: &SweepPoint) -> String {
    format!("{}, {}", word(&point.algorithm), word(&point.pre_tokenizer))
}

pub fn swept(sweep: &SweepResult) -> Markup {
    let rows = sweep.points.iter().map(|point| {
        cells![
            point.point,
            kind(point),
            count(point.figures.trained_vocab_size as u64),
            size(point.training_bytes),
            decimal(point.figures.metrics.bytes_per_token),
            decimal(Some(point.overlap.weighted_jaccard))
        ]
    });
    let headings = [">Point", "Kind", ">Vocabulary", ">Data", ">Bytes/token", ">Weighted Jaccard"];
    html! {
        (heading("Sweep", sweep.seconds))
        div.plots { (over_vocabulary(sweep)) (optima(sweep)) (over_data(sweep)) }
        details open[sweep.points.len() <= 12] {
            summary { "Every point" }
            (table(headings, rows))
        }
        details {
            summary { "Every metric of each point" }
            // The size that was asked for may not have been reached.
            (records(&sweep.points, &["vocab_size"]))
        }
    }
}

fn over_vocabulary(sweep: &SweepResult) -> Markup {
    let max_data_bytes = sweep.points.iter().map(|point| point.data_bytes).max();
    let kinds = sweep
        .points
        .iter()
        .filter(|point| Some(point.data_bytes) == max_data_bytes)
        .chunk_by(|point| kind(point));
    let at = |point: &SweepPoint| {
        Some((point.figures.trained_vocab_size as f64, point.figures.metrics.bytes_per_token?))
    };
    let series = kinds
        .into_iter()
        .map(|(name, points)| Series::new(name, points.filter_map(at).dedup()))
        .collect_vec();
    let axes = Axes { x: "Vocabulary", y: "Bytes per token", style: Style::CurvesBySize };
    html! { @if series.iter().any(|series| series.points.len() > 1) {
        (plot("Compression by vocabulary size", axes, &series))
    } }
}

/// Returns a caveat for an optimum that is the first or the last size, and so may not be one.
fn edge(sizing: &Sizing, best: usize) -> &'static str {
    match sizing.curve.iter().map(|size| size.vocab_size).minmax().into_option() {
        Some((min, max)) if min == max => ", the only size of the grid",
        Some((_, max)) if best == max => ", at the grid's edge: a larger size may be better",
        Some((min, _)) if best == min => ", at the grid's edge: a smaller size may be better",
        _ => "",
    }
}

fn optima(sweep: &SweepResult) -> Markup {
    let Some(found) = &sweep.recommendation else { return Markup::default() };
    let curves = |caption, y, cost: fn(&SizeCost) -> f64, best: fn(&Sizing) -> usize| {
        let series = found.iter().map(|found| {
            let sizing = &found.sizing;
            let best = best(sizing);
            let name = format!(
                "{}, {}: least at {}{}",
                word(&found.algorithm),
                word(&found.pre_tokenizer),
                count(best as u64),
                edge(sizing, best)
            );
            Series {
                ringed: Some(best as f64),
                ..Series::new(
                    name,
                    sizing.curve.iter().map(|size| (size.vocab_size as f64, cost(size))),
                )
            }
        });
        plot(
            caption,
            Axes { x: "Vocabulary", y, style: Style::CurvesBySize },
            &series.collect_vec(),
        )
    };
    let memory = curves(
        "Memory for embeddings and KV cache",
        "Numbers held",
        |size| size.memory,
        |sizing| sizing.memory_optimal,
    );
    let inference = curves(
        "Time to generate a text",
        "Relative time",
        |size| size.inference,
        |sizing| sizing.inference_optimal,
    );
    html! { (memory) (inference) }
}

/// Draws a plot for each vocabulary size, with a ring where each curve saturates.
fn over_data(sweep: &SweepResult) -> Markup {
    let plots = sweep.saturation.iter().map(|found| found.vocab_size).unique().map(|vocab_size| {
        let series =
            sweep.saturation.iter().filter(|found| found.vocab_size == vocab_size).map(|found| {
                let points = sweep.points.iter().filter(|point| {
                    (point.algorithm, &point.pre_tokenizer, point.vocab_size)
                        == (found.algorithm, &found.pre_tokenizer, vocab_size)
                });
                let verdict = found.data_bytes.map_or("not saturated".into(), |bytes| {
                    format!("saturated at {}", size(bytes))
                });
                let name = format!(
                    "{}, {}: {verdict}",
                    word(&found.algorithm),
                    word(&found.pre_tokenizer)
                );
                let points = points.filter_map(|point| {
                    Some((point.training_bytes as f64, point.figures.metrics.bytes_per_token?))
                });
                Series {
                    ringed: found.data_bytes.map(|bytes| bytes as f64),
                    ..Series::new(name, points.dedup())
                }
            });
        let points = sweep.points.iter().filter(|point| point.vocab_size == vocab_size);
        let reached = points.map(|point| point.figures.trained_vocab_size).max().unwrap_or(0);
        let [reached_size, asked_size] = [reached, vocab_size].map(|size| count(size as u64));
        let caption = match reached < vocab_size {
            true => format!("Saturation at up to {reached_size} tokens, of {asked_size} asked for"),
            false => format!("Saturation at {asked_size} tokens"),
        };
        plot(
            &caption,
            Axes { x: "Bytes trained on", y: "Bytes per token", style: Style::CurvesBySize },
            &series.collect_vec(),
        )
    });
    html! { @for plot in plots { (plot) } }
}
