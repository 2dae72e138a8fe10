//! The report's section on what cleaning removed.

use itertools::Itertools;
use maud::{Markup, html};

use crate::clean::dedup::Clusters;
use crate::clean::gibberish::Point;
use crate::clean::{GroupTally, Removal, SourceTally, StepTally};
use crate::operations::CleanResult;
use crate::pages::parts::{
    bar, cells, count, every_figure, facts, figure, heading, percent, removal, size, table,
};
use crate::pages::plot::{Axes, Series, Style, plot};

pub fn funnel(clean: &CleanResult) -> Markup {
    let rows = clean.steps.iter().scan(clean.documents_in, |left, step| {
        *left -= step.removed;
        Some(cells![
            step.step,
            count(step.changed),
            count(step.annotated),
            count(step.removed),
            count(*left),
            bar(*left as f64, clean.documents_in as f64)
        ])
    });
    table(["Step", ">Changed", ">Annotated", ">Removed", ">Left", ""], rows)
}

pub fn section(clean: &CleanResult, examples: &[Removal]) -> Markup {
    let kept_share = percent(clean.documents_out, clean.documents_in);
    html! {
        (heading("Cleaning", clean.seconds))
        (facts([
            ("Documents in", count(clean.documents_in)),
            ("Kept", format!("{} ({kept_share})", count(clean.documents_out))),
            ("Text in", size(clean.bytes_in)),
            ("Text out", size(clean.bytes_out)),
        ]))
        (funnel(clean))
        @if !clean.sources.is_empty() { (sources(&clean.sources)) }
        @for step in &clean.steps {
            @if step.removed > 0 { (removed(step, examples)) }
            @if step.bytes_deleted > 0 { (deleted(step)) }
            @if step.flagged > 0 { (flagged(step)) }
            @if !step.groups.is_empty() { (groups(&step.groups)) }
            @if let Some(found) = step.clusters.as_ref().filter(|it| !it.histogram.is_empty()) {
                (clusters(found))
            }
        }
        @if let Some(points) = &clean.projection { div.plots { (scatter(points)) } }
        (every_figure(clean))
    }
}

fn removed(step: &StepTally, examples: &[Removal]) -> Markup {
    let reasons =
        step.reasons.iter().sorted_by_key(|(_, documents)| std::cmp::Reverse(**documents));
    html! {
        h3 { "What " code { (step.step) } " removed" }
        @for (index, (reason, documents)) in reasons.enumerate() {
            details open[index == 0] {
                summary { (reason) ": " (count(*documents)) }
                @for example in examples {
                    @if example.step == step.step && example.reason == *reason {
                        (removal(example, &example.id))
                    }
                }
            }
        }
    }
}

fn deleted(step: &StepTally) -> Markup {
    let rows = step.most_repeated.iter().map(|one| cells![count(one.count), one.text]);
    let counted = if step.step.starts_with("line") { ">Documents" } else { ">Copies, at least" };
    html! {
        h3 { code { (step.step) } " deleted " (size(step.bytes_deleted)) }
        (table([counted, "The most repeated"], rows))
    }
}

fn sources(sources: &[SourceTally]) -> Markup {
    let row = |source: &SourceTally| {
        let mut removed =
            source.removed.iter().map(|(step, removed)| format!("{step} {}", count(*removed)));
        cells![
            source.source_corpus.as_str(),
            count(source.documents_in),
            count(source.documents_out),
            removed.join(", ")
        ]
    };
    table(["Corpus", ">Documents in", ">Kept", "Removed by"], sources.iter().map(row))
}

fn flagged(step: &StepTally) -> Markup {
    let rows =
        step.flag_reasons.iter().map(|(reason, documents)| cells![reason, count(*documents)]);
    html! {
        h3 { "What " code { (step.step) } " flagged" }
        (table(["Reason", ">Documents"], rows))
    }
}

fn groups(groups: &[GroupTally]) -> Markup {
    let row = |group: &GroupTally| {
        cells![
            group.value.as_deref().unwrap_or("–"),
            count(group.documents),
            count(group.kept),
            group.cutoff.map(figure).unwrap_or_default()
        ]
    };
    html! { details open[groups.len() <= 20] {
        summary { "What was kept of each group" }
        (table(["Group", ">Ranked", ">Kept", ">Cutoff"], groups.iter().map(row)))
    } }
}

fn clusters(clusters: &Clusters) -> Markup {
    let sizes = Series::new(
        "clusters",
        clusters.histogram.iter().map(|bin| (bin.size as f64, bin.clusters as f64)),
    );
    let largest =
        clusters.largest.iter().map(|cluster| cells![count(cluster.size), cluster.kept.id]);
    let axes = Axes { x: "Documents in a cluster", y: "Clusters", style: Style::CurvesBySize };
    html! { div.plots {
        (plot("Duplicate clusters", axes, &[sizes]))
        figure { figcaption { "The largest" } (table([">Documents", "The one kept"], largest)) }
    } }
}

fn scatter(points: &[Point]) -> Markup {
    let series = [("kept", false), ("flagged", true)].map(|(name, flagged)| {
        Series::new(
            name,
            points
                .iter()
                .filter(|point| point.flagged == flagged)
                .map(|point| (point.x.into(), point.y.into())),
        )
    });
    plot(
        "Gibberish, in the embedding's space",
        Axes { x: "First component", y: "Second component", style: Style::Scatter },
        &series,
    )
}
