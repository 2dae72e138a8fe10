//! Line and scatter plots, as SVG.

use std::ops::Range;

use itertools::Itertools;
use maud::{Markup, PreEscaped, html};
use plotters::coord::combinators::BindKeyPoints;
use plotters::prelude::*;

/// These are Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(60, 60, 60),
];
/// These are the markers, as the legend shows them. Their number has no factor in common
/// with that of the colours, so neighbours differ in both, and no pair comes twice in a plot.
const MARKERS: [char; 4] = ['●', '□', '✕', '▲'];
const MAX_SERIES: usize = COLOURS.len() * MARKERS.len();
const MAX_TICKS: usize = 7;

pub struct Series {
    pub name: String,
    pub points: Vec<(f64, f64)>,
    /// The point with this x gets a ring around it.
    pub ringed: Option<f64>,
}

impl Series {
    pub fn new(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { name: name.into(), points: points.into_iter().collect(), ringed: None }
    }
}

/// The labels are static, so that a user's text appears only in the legend, which is escaped.
#[derive(Clone, Copy)]
pub struct Axes {
    pub x: &'static str,
    pub y: &'static str,
    pub style: Style,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Scatter,
    Curves,
    /// The curves' x is a size, on a logarithmic scale.
    CurvesBySize,
}

/// Abbreviates a number, as in `32.8k`.
fn abbreviate(number: f64) -> String {
    let (scale, suffix) = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")]
        .into_iter()
        .find(|(scale, _)| number.abs() >= f64::max(*scale, 1e4))
        .unwrap_or((1.0, ""));
    let scaled = number / scale;
    let digits = format!("{scaled:.*}", if scaled.abs() < 10.0 { 3 } else { 1 });
    match digits.trim_end_matches('0').trim_end_matches('.') {
        "-0" => "0".into(),
        digits => format!("{digits}{suffix}"),
    }
}

fn span(values: impl Iterator<Item = f64>) -> Range<f64> {
    let (min, max) = values.minmax().into_option().unwrap_or((0.0, 1.0));
    let margin = if max > min { (max - min) * 0.06 } else { 0.5 };
    min - margin..max + margin
}

fn draw(svg: &mut String, axes: Axes, series: &[Series]) -> Result<(), Box<dyn std::error::Error>> {
    let are_curves = axes.style != Style::Scatter;
    let is_logarithmic = axes.style == Style::CurvesBySize;
    let place = |(x, y): (f64, f64)| (if is_logarithmic { x.max(1.0).log2() } else { x }, y);
    let all = || series.iter().flat_map(|series| series.points.iter().copied().map(place));
    let xs = all().map(|(x, _)| x).sorted_by(f64::total_cmp).dedup().collect_vec();
    let width = span(xs.iter().copied());
    let min_gap = (width.end - width.start) / (MAX_TICKS + 1) as f64;
    let mut ticks = Vec::<f64>::new();
    for x in xs.into_iter().filter(|_| are_curves) {
        if ticks.last().is_none_or(|last| x - last > min_gap) {
            ticks.push(x);
        }
    }
    let area = SVGBackend::with_string(svg, (460, 290)).into_drawing_area();
    let mut chart = ChartBuilder::on(&area)
        .margin(10)
        .x_label_area_size(42)
        .y_label_area_size(62)
        .build_cartesian_2d(Ticks(width.with_key_points(ticks)), span(all().map(|(_, y)| y)))?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .bold_line_style(RGBColor(228, 232, 238))
        .axis_style(RGBColor(150, 158, 170))
        .label_style(("sans-serif", 16))
        .y_labels(if are_curves { 6 } else { 0 })
        .x_label_formatter(&|x| abbreviate(if is_logarithmic { x.exp2().round() } else { *x }))
        .y_label_formatter(&|y| abbreviate(*y))
        .x_desc(axes.x)
        .y_desc(axes.y)
        .draw()?;
    for ((series, colour), marker) in
        series.iter().zip(COLOURS.iter().cycle()).zip(MARKERS.iter().cycle())
    {
        let points = series.points.iter().copied().map(place);
        chart.draw_series(LineSeries::new(
            points.clone().filter(|_| are_curves),
            colour.stroke_width(2),
        ))?;
        let filled = colour.mix(0.8).filled();
        let line = colour.stroke_width(2);
        let square = |point| EmptyElement::at(point) + Rectangle::new([(-5, -5), (5, 5)], line);
        match marker {
            '●' => chart.draw_series(points.map(|point| Circle::new(point, 3, filled))),
            '□' => chart.draw_series(points.map(square)),
            '✕' => chart.draw_series(points.map(|point| Cross::new(point, 4, line))),
            _ => chart.draw_series(points.map(|point| TriangleMarker::new(point, 5, filled))),
        }?;
        let ringed = series.points.iter().filter(|(x, _)| Some(*x) == series.ringed);
        chart.draw_series(
            ringed.map(|point| Circle::new(place(*point), 8, colour.stroke_width(2))),
        )?;
    }
    Ok(area.present()?)
}

/// Draws as many plots as it takes for each series to look different from the others in its plot.
pub fn plot(caption: &str, axes: Axes, series: &[Series]) -> Markup {
    html! { @for series in series.chunks(MAX_SERIES) { (figure(caption, axes, series)) } }
}

fn figure(caption: &str, axes: Axes, series: &[Series]) -> Markup {
    let mut svg = String::new();
    let drawn = draw(&mut svg, axes, series);
    let legend = series.iter().zip(COLOURS.iter().cycle()).zip(MARKERS.iter().cycle());
    html! { figure {
        figcaption { (caption) }
        @if let Err(error) = drawn {
            p.faint { "It could not be drawn: " (error) }
        } @else {
            (PreEscaped(svg))
        }
        div.legend { @for ((series, RGBColor(red, green, blue)), marker) in legend {
            span {
                span style=(format!("color: rgb({red},{green},{blue})")) { (marker) " " }
                bdi { (series.name) }
            }
        } }
    } }
}

/// An axis with the given ticks. The library's own has no formatter for floats.
struct Ticks(plotters::coord::combinators::WithKeyPoints<plotters::coord::types::RangedCoordf64>);

impl Ranged for Ticks {
    type FormatOption = plotters::coord::ranged1d::DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, limit: (i32, i32)) -> i32 {
        self.0.map(value, limit)
    }

    fn key_points<Hint: plotters::coord::ranged1d::KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        self.0.key_points(hint)
    }

    fn range(&self) -> Range<f64> {
        self.0.range()
    }
}
