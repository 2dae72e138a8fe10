//! The numbers that describe each block: its text, its markup, and what lies around it.

use hashbrown::{HashMap, HashSet};
use itertools::{Itertools, izip};
use xxhash_rust::xxh3::xxh3_64;

use super::Page;
use super::outline::{LANDMARKS, Totals};
use super::text::{Characters, opening_words};
use super::vocabulary::{Vocabulary, markup_words, text_scale};
use crate::html::layout::Kind;

/// A table with a column for each feature, and a row for each block.
#[derive(Clone)]
pub struct Features {
    pub names: Vec<&'static str>,
    blocks: usize,
    values: Vec<f32>,
}

/// Divides `part` by `whole`, and gives zero if both are zero.
pub fn share(part: f32, whole: f32) -> f32 {
    part / whole.max(1e-3)
}

/// Returns the index of the greatest value. The last one wins a tie.
pub fn greatest(values: impl IntoIterator<Item = f32>) -> usize {
    values.into_iter().position_max_by(f32::total_cmp).unwrap_or(0)
}

/// Returns, for each block, the sum of `values` over the blocks that have its key.
pub fn sums_by(keys: &[u64], values: impl IntoIterator<Item = f32>) -> Vec<f32> {
    let mut sums = HashMap::<u64, f32>::with_capacity(keys.len());
    izip!(keys, values).for_each(|(key, value)| *sums.entry(*key).or_default() += value);
    keys.iter().map(|key| sums[key]).collect()
}

/// Returns, for each block, the index of the heading at or before it.
pub fn section_headings(page: &Page) -> Vec<usize> {
    let mut heading = 0;
    let latest = |(index, block): (usize, &crate::html::layout::Block)| {
        if matches!(block.kind, Kind::Heading(_)) {
            heading = index;
        }
        heading
    };
    page.layout.blocks.iter().enumerate().map(latest).collect()
}

/// The amounts that are summed over containers.
struct Amounts {
    length: Totals,
    linked: Totals,
    /// The unlinked text of blocks, beyond the length that a label might have.
    prose: Totals,
    images: Totals,
    controls: Totals,
    wording: Totals,
}

impl Features {
    pub fn blocks(&self) -> usize {
        self.blocks
    }

    pub fn column(&self, feature: usize) -> &[f32] {
        &self.values[feature * self.blocks..][..self.blocks]
    }

    pub fn add(&mut self, name: &'static str, value: impl FnMut(usize) -> f32) {
        self.names.push(name);
        self.values.extend((0..self.blocks).map(value));
    }

    /// Adds the value of the block at each of the `offsets`, or -1 beyond the page.
    pub fn add_neighbours(&mut self, name: &'static str, values: &[f32], offsets: &[isize]) {
        for offset in offsets {
            self.add(name, |at| *values.get(at.wrapping_add_signed(*offset)).unwrap_or(&-1.0));
        }
    }

    pub fn of(page: &Page, markup: &Vocabulary, text: &Vocabulary) -> Self {
        let blocks = &page.layout.blocks;
        let values = Vec::with_capacity(160 * blocks.len());
        let mut features = Self { names: Vec::new(), blocks: blocks.len(), values };
        let link_shares = blocks
            .iter()
            .map(|block| block.counts.link_bytes as f32 / page.layout.text(block).len() as f32)
            .collect_vec();
        let prose = izip!(&page.lengths, &link_shares)
            .map(|(length, linked)| (length * (1.0 - linked) - 40.0).clamp(0.0, 600.0))
            .collect_vec();
        features.add_text(page, &link_shares);
        let (wording, title) = features.add_words(page, text);
        let markup = features.add_markup(page, markup);
        let amounts = Amounts {
            length: Totals::of(page.lengths.iter().copied()),
            linked: Totals::of(izip!(&page.lengths, &link_shares).map(|(all, share)| all * share)),
            prose: Totals::of(prose.iter().copied()),
            images: Totals::of(blocks.iter().map(|block| block.counts.images as f32)),
            controls: Totals::of(blocks.iter().map(|block| block.counts.controls as f32)),
            wording: Totals::of(wording.iter().copied()),
        };
        features.add_position(page, &amounts, title);
        features.add_alike(page, &link_shares, &prose);
        features.add_containers(page, &amounts, &prose, &markup, title);
        features
    }

    fn add_text(&mut self, page: &Page, link_shares: &[f32]) {
        let Page { layout, lengths, .. } = page;
        let blocks = &layout.blocks;
        let characters =
            blocks.iter().map(|block| Characters::of(layout.text(block))).collect_vec();
        self.add_neighbours("length", lengths, &[0, -1, 1, -2, 2]);
        self.add_neighbours("link share", link_shares, &[0, -1, 1]);
        self.add("links", |at| blocks[at].counts.links as f32);
        self.add("page links", |at| blocks[at].counts.page_links as f32);
        let elements = blocks.iter().map(|block| block.counts.elements as f32).collect_vec();
        self.add_neighbours("elements before", &elements, &[0, 1]);
        let images = blocks.iter().map(|block| block.counts.images as f32).collect_vec();
        self.add_neighbours("images before", &images, &[0, 1]);
        self.add("lines", |at| characters[at].lines);
        self.add("capitals", |at| characters[at].capitals / (characters[at].spaces + 1.0));
        self.add("digits", |at| characters[at].digits / lengths[at]);
        self.add("commas", |at| characters[at].commas);
        self.add("sentences", |at| characters[at].sentences);
        self.add("separators", |at| characters[at].separators / lengths[at]);
        let endings = characters.iter().map(|characters| characters.ending).collect_vec();
        self.add_neighbours("ending", &endings, &[0, -1]);
        self.add("heading", |at| match blocks[at].kind {
            Kind::Heading(level) => 7.0 - f32::from(level),
            _ => 0.0,
        });
        self.add("row or code", |at| match blocks[at].kind {
            Kind::Row { .. } => 1.0,
            _ if layout.is_technical(&blocks[at]) => 2.0,
            _ => 0.0,
        });
        let texts = blocks.iter().map(|block| xxh3_64(layout.text(block).as_bytes())).collect_vec();
        let copies = sums_by(&texts, std::iter::repeat(1.0));
        self.add("copies", |at| copies[at]);
        let mut seen = HashSet::with_capacity(texts.len());
        self.add("is a later copy", |at| f32::from(!seen.insert(texts[at])));
    }

    /// Returns each block's score in the vocabulary, and the block that is most like the title.
    fn add_words(&mut self, page: &Page, vocabulary: &Vocabulary) -> (Vec<f32>, usize) {
        let layout = page.layout;
        let [title, description] = [&layout.head.title, &layout.head.description].map(|text| {
            let mut words = HashSet::new();
            opening_words(text.as_deref().unwrap_or(""), |word| _ = words.insert(word.to_owned()));
            words
        });
        let mut wording = vec![];
        let mut like_title = vec![];
        let mut like_description = vec![];
        let mut all_words = 0;
        let mut known_words = 0;
        for block in &layout.blocks {
            let mut words = 0;
            let mut score = 0.0;
            let mut in_title = 0;
            let mut in_description = 0;
            opening_words(layout.text(block), |word| {
                words += 1;
                if let Some(weight) = vocabulary.0.get(word) {
                    score += weight;
                    known_words += 1;
                }
                in_title += usize::from(title.contains(word));
                in_description += usize::from(description.contains(word));
            });
            all_words += words;
            wording.push(score * text_scale(words));
            like_title.push(share(in_title.min(title.len()) as f32, (words + title.len()) as f32));
            like_description.push(share(in_description as f32, (words + description.len()) as f32));
        }
        self.add_neighbours("wording", &wording, &[0, -1, 1]);
        self.add("known words", |_| share(known_words as f32, all_words as f32));
        self.add("like the title", |at| like_title[at]);
        self.add("like the description", |at| like_description[at]);
        self.add("says it is an article", |_| f32::from(layout.head.is_article));
        let headings = section_headings(page);
        self.add("heading's wording", |at| wording[headings[at]]);
        self.add("blocks since a heading", |at| (at - headings[at]) as f32);
        let title = greatest(izip!(&layout.blocks, &like_title).map(|(block, likeness)| {
            likeness
                + match block.kind {
                    Kind::Heading(1) => 0.3,
                    Kind::Heading(_) => 0.1,
                    _ => 0.0,
                }
        }));
        (wording, title)
    }

    /// Returns each container's score in the vocabulary, summed from the root.
    fn add_markup(&mut self, page: &Page, vocabulary: &Vocabulary) -> Vec<f32> {
        let outline = &page.outline;
        let containers = &outline.containers;
        let owners = &outline.owners;
        let mut own = vec![0.0; containers.len()];
        markup_words(page, |place, word| own[place] += vocabulary.0.get(word).unwrap_or(&0.0));
        let summed = outline.hand_down(0.0, |place, above| above + own[place]);
        let near = outline.hand_down(0.0, |place, above| 0.6 * above + own[place]);
        let worst = outline.hand_down(0.0_f32, |place, above| above.min(own[place]));
        let best = outline.hand_down(0.0_f32, |place, above| above.max(own[place]));
        let of_blocks = owners.iter().map(|owner| summed[*owner]).collect_vec();
        let highest = of_blocks[greatest(of_blocks.iter().copied())];
        self.add_neighbours("markup", &of_blocks, &[0, -1, 1]);
        self.add("markup below the highest", |at| highest - of_blocks[at]);
        self.add("own markup", |at| own[owners[at]]);
        self.add("near markup", |at| near[owners[at]]);
        self.add("worst markup", |at| worst[owners[at]]);
        self.add("best markup", |at| best[owners[at]]);
        let on_page = containers.iter().fold(0, |bits, container| bits | container.landmarks);
        for (bit, name) in LANDMARKS.into_iter().enumerate() {
            // To lie outside `<main>` or `<article>` tells something only where the page has one.
            let outside = if bit < 2 && on_page >> bit & 1 == 1 { -1.0 } else { 0.0 };
            self.add(name, |at| match containers[owners[at]].landmarks >> bit & 1 {
                1 => 1.0,
                _ => outside,
            });
        }
        summed
    }

    fn add_position(&mut self, page: &Page, amounts: &Amounts, title: usize) {
        let Amounts { length, linked, prose, .. } = amounts;
        let count = page.lengths.len();
        self.add("page's prose", |_| prose.all());
        self.add("page's link share", |_| share(linked.all(), length.all()));
        self.add("page's blocks", |_| count as f32);
        self.add("share of blocks before", |at| at as f32 / count as f32);
        self.add("share of prose before", |at| share(prose.sum(&(0..at)), prose.all()));
        self.add("blocks after the title", |at| at as f32 - title as f32);
        self.add("prose after the title", |at| prose.sum(&(0..at)) - prose.sum(&(0..title)));
        self.add("links after the title", |at| linked.sum(&(0..at)) - linked.sum(&(0..title)));
        self.add("prose just before", |at| prose.sum(&(at.saturating_sub(5)..at)));
        self.add("prose just after", |at| prose.sum(&(at + 1..count.min(at + 6))));
    }

    /// Describes the blocks that have the same path in the tree, and so the same role.
    fn add_alike(&mut self, page: &Page, link_shares: &[f32], prose: &[f32]) {
        let paths = page.outline.paths();
        let counts = sums_by(&paths, std::iter::repeat(1.0));
        let lengths = sums_by(&paths, page.lengths.iter().copied());
        let linked = sums_by(&paths, link_shares.iter().copied());
        let prose = sums_by(&paths, prose.iter().copied());
        let most = prose[greatest(prose.iter().copied())];
        self.add("alike blocks", |at| counts[at]);
        self.add("alike length", |at| lengths[at] / counts[at]);
        self.add("alike link share", |at| linked[at] / counts[at]);
        self.add("alike prose", |at| share(prose[at], most));
    }

    fn add_containers(
        &mut self,
        page: &Page,
        amounts: &Amounts,
        prose: &[f32],
        markup: &[f32],
        title: usize,
    ) {
        let outline = &page.outline;
        let containers = &outline.containers;
        let groups = outline.groups();
        // The center is the container that most directly holds the most prose.
        let mut credit = vec![0.0; containers.len()];
        for (group, prose) in izip!(&groups, prose) {
            let wider = containers[*group].wider;
            credit[*group] += prose;
            credit[wider] += prose / 2.0;
            credit[containers[wider].wider] += prose / 4.0;
        }
        let center = greatest(
            izip!(credit, markup)
                .map(|(credit, markup)| credit * (0.1 + super::trees::sigmoid(*markup))),
        );
        let central = &containers[center].blocks;
        self.add("blocks past the center", |at| distance(at, central));
        self.add("center's share of prose", |_| {
            share(amounts.prose.sum(central), amounts.prose.all())
        });
        self.add("markup below the center", |at| markup[center] - markup[outline.owners[at]]);

        let sibling_keys =
            containers.iter().map(|each| each.name ^ each.parent as u64).collect_vec();
        let siblings = sums_by(&sibling_keys, std::iter::repeat(1.0));
        let cards = outline.hand_down(0.0, |place, above| {
            let is_card = containers[place].blocks.len() > 1 && siblings[place] > 1.0;
            if is_card { siblings[place] } else { above }
        });
        self.add("cards alike", |at| cards[outline.owners[at]]);

        let doubled = outline.doubled(&groups);
        let quadrupled = outline.doubled(&doubled);
        for places in [groups, doubled, quadrupled, outline.branches(center)] {
            let blocks = |at: usize| &containers[places[at]].blocks;
            let mean =
                |totals: &Totals, at: usize| totals.sum(blocks(at)) / blocks(at).len() as f32;
            let Amounts { length, linked, prose, images, controls, wording } = amounts;
            self.add("container's blocks", |at| blocks(at).len() as f32);
            self.add("container's share of prose", |at| share(prose.sum(blocks(at)), prose.all()));
            self.add("container's link share", |at| share(mean(linked, at), mean(length, at)));
            self.add("container's length", |at| mean(length, at));
            self.add("container's images", |at| mean(images, at));
            self.add("container's controls", |at| mean(controls, at));
            self.add("container's wording", |at| mean(wording, at));
            self.add("container has the title", |at| f32::from(blocks(at).contains(&title)));
            self.add("place in container", |at| {
                (at - blocks(at).start) as f32 / (blocks(at).len() - 1).max(1) as f32
            });
        }
    }
}

/// Returns how many blocks `at` lies after `blocks`, which is negative before them and zero within.
pub fn distance(at: usize, blocks: &std::ops::Range<usize>) -> f32 {
    at as f32 - at.clamp(blocks.start, blocks.end - 1) as f32
}
