//! The report's section on what cleaning removed.

use itertools::Itertools;
use maud::{Markup, html};

use crate::clean::dedup::Clusters;
use crate::clean::gibberish::Point;
use crate::clean::{Removal, StepTally};
use crate::error::excerpt;
use crate::operations::CleanResult;
use crate::pages::parts::{bar, cells, count, facts, heading, percent, removal, size, table};
use crate::pages::plot::{Axes, Series, plot};

pub fn section(clean: &CleanResult, examples: &[Removal]) -> Markup {
    let funnel = clean.steps.iter().scan(clean.documents_in, |left, step| {
        *left -= step.removed;
        Some(cells![
            step.step,
            count(step.changed),
            count(step.removed),
            count(*left),
            bar(*left as f64, clean.documents_in as f64)
        ])
    });
    let kept_share = percent(clean.documents_out, clean.documents_in);
    html! {
        (heading("Cleaning", clean.seconds))
        (facts([
            ("Documents in", count(clean.documents_in)),
            ("Kept", format!("{} ({kept_share})", count(clean.documents_out))),
            ("Text in", size(clean.bytes_in)),
            ("Text out", size(clean.bytes_out)),
        ]))
        (table(["Step", "~>Changed", ">Removed", ">Left", ""], funnel))
        @for step in clean.steps.iter().filter(|step| step.removed > 0) {
            (removed(step, examples))
        }
        @if let Some(points) = &clean.projection { div.plots { (scatter(points)) } }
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
                        (removal(example))
                    }
                }
            }
        }
        @if let Some(found) = step.clusters.as_ref().filter(|found| !found.histogram.is_empty()) {
            (clusters(found))
        }
    }
}

fn clusters(clusters: &Clusters) -> Markup {
    let sizes = Series::new(
        "clusters",
        clusters.histogram.iter().map(|bin| (bin.size as f64, bin.clusters as f64)),
    );
    let largest = clusters
        .largest
        .iter()
        .map(|cluster| cells![count(cluster.size), excerpt(&cluster.kept.id, 60)]);
    let axes = Axes { x: "Documents in a cluster", y: "Clusters", are_curves: true };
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
        Axes { x: "First component", y: "Second component", are_curves: false },
        &series,
    )
}
