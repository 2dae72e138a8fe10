//! Describes each block by how likely the blocks around it were found to be content.

use itertools::{Itertools, izip};

use super::Page;
use super::features::{Features, distance, greatest, section_headings, share, sums_by};
use super::outline::Totals;

pub fn add(page: &Page, probabilities: &[f32], features: &mut Features) {
    let Page { outline, lengths, .. } = page;
    let count = lengths.len();
    let amounts = izip!(probabilities, lengths).map(|(p, length)| p * length).collect_vec();
    let content = Totals::of(amounts.iter().copied());
    let length = Totals::of(lengths.iter().copied());
    let density = |blocks: &_| share(content.sum(blocks), length.sum(blocks));

    features.add_neighbours("probability", probabilities, &[0, -1, 1, -2, 2]);
    for reach in [3, 10] {
        features.add("density before", |at| density(&(at.saturating_sub(reach)..at)));
        features.add("density after", |at| density(&(at + 1..count.min(at + 1 + reach))));
    }
    features.add("page's content", |_| content.all());
    let certainty: f32 = izip!(probabilities, &amounts).map(|(p, amount)| p * amount).sum();
    features.add("page's certainty", |_| share(certainty, content.all()));
    features.add("share of content before", |at| share(content.sum(&(0..at)), content.all()));
    features
        .add("share of content after", |at| share(content.sum(&(at + 1..count)), content.all()));

    let paths = outline.paths();
    let sections = section_headings(page).into_iter().map(|heading| heading as u64).collect_vec();
    for keys in [paths, sections] {
        let alike_content = sums_by(&keys, amounts.iter().copied());
        let alike_length = sums_by(&keys, lengths.iter().copied());
        features.add("alike density", |at| share(alike_content[at], alike_length[at]));
        features.add("alike share of content", |at| share(alike_content[at], content.all()));
    }

    // The center is now the container that would give the best F1 if it were kept whole.
    let center = greatest(outline.containers.iter().map(|container| {
        share(content.sum(&container.blocks), length.sum(&container.blocks) + content.all())
    }));
    let central = &outline.containers[center].blocks;
    features.add("blocks past the best container", |at| distance(at, central));
    features.add("best container's density", |_| density(central));
    features.add("best container's share", |_| share(content.sum(central), content.all()));

    let groups = outline.groups();
    let doubled = outline.doubled(&groups);
    let quadrupled = outline.doubled(&doubled);
    for places in [groups, doubled, quadrupled, outline.branches(center)] {
        let blocks = |at: usize| &outline.containers[places[at]].blocks;
        features.add("container's density", |at| density(blocks(at)));
        features.add("container's share", |at| share(content.sum(blocks(at)), content.all()));
    }
}
