//! A sample of flagged and kept documents, laid out in two dimensions for a plot.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xxhash_rust::xxh3::xxh3_64;

use super::windows::windows;
use crate::clean::record::MAX_EXCERPT_CHARS;
use crate::error::{Result, excerpt};
use crate::models::{EMBEDDING_DIMENSIONS, Embedder};

/// Caps the flagged documents in the sample, and likewise the kept ones.
const POINTS_PER_CLASS: usize = 60;

/// A document, at its embedding's first two principal components.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = ProjectedDocument)]
pub struct Point {
    pub position: u64,
    pub id: String,
    pub x: f32,
    pub y: f32,
    pub flagged: bool,
    /// The text that was embedded, from the document's middle.
    pub excerpt: String,
}

/// The documents whose positions have the lowest hashes, so that slices of a corpus can be sampled
/// separately and then merged.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Specimens([Vec<Point>; 2]);

fn rank(position: u64) -> u64 {
    xxh3_64(&position.to_le_bytes())
}

impl Specimens {
    pub fn offer<'a>(
        &mut self,
        position: u64,
        id: &str,
        text: impl FnOnce() -> Cow<'a, str>,
        flagged: bool,
    ) {
        if self.0[usize::from(flagged)]
            .get(POINTS_PER_CLASS - 1)
            .is_none_or(|last| rank(position) < rank(last.position))
        {
            let excerpt =
                excerpt(windows(&text(), 1).next().unwrap_or_default(), MAX_EXCERPT_CHARS);
            self.insert(Point { position, id: id.into(), x: 0.0, y: 0.0, flagged, excerpt });
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().flatten().for_each(|point| self.insert(point.clone()));
    }

    fn insert(&mut self, point: Point) {
        let points = &mut self.0[usize::from(point.flagged)];
        if let Err(at) =
            points.binary_search_by_key(&rank(point.position), |point| rank(point.position))
        {
            points.insert(at, point);
            points.truncate(POINTS_PER_CLASS);
        }
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }

    /// Embeds the sample and projects it onto two dimensions. It calls `on_embedded` after each
    /// document.
    pub fn project(&self, embedder: &Embedder, on_embedded: impl Fn()) -> Result<Vec<Point>> {
        let mut points = self.0.concat();
        points.sort_by_key(|point| point.position);
        let vectors =
            points.iter().map(|point| embedder.embed(&point.excerpt).inspect(|_| on_embedded()));
        let mut vectors = vectors.collect::<Result<Vec<_>>>()?;
        let mean = combine(&vectors, |_| 1.0 / vectors.len() as f32);
        vectors.iter_mut().for_each(|vector| subtract(vector, &mean, 1.0));
        let xs = take_component(&mut vectors);
        let ys = take_component(&mut vectors);
        let rounded = |value: f32| (value * 1e4).round() / 1e4;
        Ok(points
            .into_iter()
            .zip(xs.into_iter().zip(ys))
            .map(|(point, (x, y))| Point { x: rounded(x), y: rounded(y), ..point })
            .collect())
    }
}

/// Finds the direction of most variance by power iteration, removes it from `vectors`, and returns
/// their places along it.
fn take_component(vectors: &mut [Vec<f32>]) -> Vec<f32> {
    let mut direction: Vec<f32> =
        (0..EMBEDDING_DIMENSIONS).map(|index| (index as f32).sin()).collect();
    for _ in 0..100 {
        direction = combine(vectors, |vector| dot(vector, &direction));
        let length = dot(&direction, &direction).sqrt().max(1e-12);
        direction.iter_mut().for_each(|part| *part /= length);
    }
    let take = |vector: &mut Vec<f32>| {
        let place = dot(vector, &direction);
        subtract(vector, &direction, place);
        place
    };
    vectors.iter_mut().map(take).collect()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn subtract(from: &mut [f32], other: &[f32], times: f32) {
    from.iter_mut().zip(other).for_each(|(part, other)| *part -= times * other);
}

/// Returns the sum of `vectors`, each times its `weight`.
fn combine(vectors: &[Vec<f32>], weight: impl Fn(&[f32]) -> f32) -> Vec<f32> {
    let mut sum = vec![0.0; EMBEDDING_DIMENSIONS];
    vectors.iter().for_each(|vector| subtract(&mut sum, vector, -weight(vector)));
    sum
}
