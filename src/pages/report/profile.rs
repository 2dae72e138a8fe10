//! The report's section on a corpus's fields.

use itertools::Itertools;
use maud::{Markup, Render, html};

use crate::inspect::profile::{Distribution, FieldProfile, Profile, ValueCount};
use crate::operations::ProfileResult;
use crate::pages::parts::{bar, cells, count, facts, figure, heading, percent, table, word};
use crate::pages::plot::{Axes, Series, Style, plot};

/// A plot has enough colours for this many groups and the curve for all documents.
const MAX_PLOTTED_GROUPS: usize = 6;

pub fn section(result: &ProfileResult) -> Markup {
    let whole = &result.whole;
    let numeric = whole
        .fields
        .iter()
        .filter(|field| field.quantiles.as_ref().is_some_and(|all| all.min < all.max));
    let repeating = whole.fields.iter().filter(|field| {
        field.main_type != "number" && field.top_values.first().is_some_and(|top| top.documents > 1)
    });
    let groups = result.groups.iter().map(|group| {
        let Profile { documents, text_chars, .. } = &group.profile;
        let share = bar(*documents as f64, result.groups[0].profile.documents as f64);
        cells![word(&group.value), count(*documents), figure(text_chars.p50), share]
    });
    html! {
        (heading("Profile", result.seconds))
        (facts([
            ("Documents", count(whole.documents)),
            ("Fields", count(whole.fields.len() as u64)),
            ("Median characters", figure(whole.text_chars.p50)),
        ]))
        (fields(whole))
        div.plots {
            (quantiles("Characters in a text", result, |profile| Some(&profile.text_chars)))
            @for field in numeric {
                (quantiles(&field.name, result, |profile| {
                    profile.fields.iter().find(|own| own.name == field.name)?.quantiles.as_ref()
                }))
            }
            @for field in repeating { (commonest(&field.name, &field.top_values)) }
            @if !whole.top_hosts.is_empty() { (commonest("Hosts", &whole.top_hosts)) }
        }
        @if !result.groups.is_empty() {
            h3 { "Groups" }
            p.faint {
                "The plots show the " (MAX_PLOTTED_GROUPS) " largest at most. "
                "Open a group below for its own percentiles."
            }
            (table(["Value", ">Documents", ">Median characters", ""], groups))
            @for group in &result.groups {
                details { summary { (word(&group.value)) } (fields(&group.profile)) }
            }
        }
    }
}

/// Renders every figure of the texts' lengths and of each field.
pub fn fields(profile: &Profile) -> Markup {
    let row = |field: &FieldProfile| {
        let range = field.string_range.iter().flatten().map(word).join(" to ");
        cells![
            field.name,
            field
                .types
                .iter()
                .map(|(name, documents)| format!("{name} {}", count(*documents)))
                .join(", "),
            percent(field.documents, profile.documents),
            count(field.distinct),
            range
        ]
    };
    let numeric = profile.fields.iter().filter_map(|it| Some((&*it.name, it.quantiles.as_ref()?)));
    let percentiles = [("Characters in a text", &profile.text_chars)]
        .into_iter()
        .chain(numeric)
        .map(|(name, all)| {
            let figures = [all.mean].into_iter().chain(all.values()).map(|it| figure(it).render());
            [name.render()].into_iter().chain(figures).collect_vec()
        });
    let headings = ["Numbers", ">Mean"].map(String::from).into_iter();
    let headings = headings.chain(Distribution::PERCENTS.map(|percent| format!(">{percent}%")));
    html! {
        @if !profile.fields.is_empty() {
            @let headings = ["Field", "Types", ">Present", ">Distinct", "Range of strings"];
            (table(headings, profile.fields.iter().map(row)))
        }
        (table(headings, percentiles))
    }
}

/// Plots the value at each percentile. The extremes are left out, since one of them would flatten
/// the rest.
fn quantiles(
    caption: &str,
    result: &ProfileResult,
    pick: impl Fn(&Profile) -> Option<&Distribution>,
) -> Markup {
    let groups = result.groups.iter().take(MAX_PLOTTED_GROUPS);
    let named = groups.map(|group| (word(&group.value), &group.profile));
    let series =
        [("all".into(), &result.whole)].into_iter().chain(named).filter_map(|(name, profile)| {
            let points = Distribution::PERCENTS.into_iter().zip(pick(profile)?.values());
            let inner = points.filter(|(percent, _)| (1..100).contains(percent));
            Some(Series::new(name, inner.map(|(percent, value)| (percent as f64, value))))
        });
    plot(caption, Axes { x: "Percentile", y: "Value", style: Style::Curves }, &series.collect_vec())
}

fn commonest(caption: &str, values: &[ValueCount]) -> Markup {
    let row = |ValueCount { value, documents }: &ValueCount| {
        cells![word(value), count(*documents), bar(*documents as f64, values[0].documents as f64)]
    };
    html! {
        figure {
            figcaption { (caption) } (table(["Value", ">Documents", ""], values.iter().map(row)))
        }
    }
}
