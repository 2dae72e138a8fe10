//! Chooses, from the documents that were encoded, those that each split gets.

use itertools::Itertools;

use crate::operations::pack::encode::{EncodedDocument, Form};
use crate::operations::pack::sources::Plan;
use crate::pack::blend::{Candidate, Ranks, Selection, SourceStats, WHOLE};
use crate::pack::{Checksum, Piece, Split};

/// Holds documents with their numbers of copies. One that `fim` has split is here as its examples.
pub type Copies = Vec<(Piece, u32)>;

/// Goes through the partitions in turn.
pub struct Chooser<'a> {
    /// Without one, every document is taken once.
    plan: Option<&'a Plan>,
    ranks: Vec<Ranks>,
    row_length: u32,
    /// Holds each source's selection for each split.
    selections: Vec<[Selection; 2]>,
    /// Counts the pieces of each source's candidates for the train split.
    candidate_pieces: Vec<u64>,
    has_copies: bool,
    taken: [Copies; 2],
    /// Counts the copies of the examples after each document's first.
    pub extra_examples: u64,
    /// Each covers every copy of one split.
    pub checksums: [Checksum; 2],
    pub sources: Vec<SourceStats>,
    /// Counts the documents that were too long for `fim`.
    pub too_long: u64,
}

impl<'a> Chooser<'a> {
    /// `sources` has each one's name, and the ranks of its documents.
    pub fn new(sources: &[(String, Ranks)], plan: Option<&'a Plan>, row_length: u32) -> Self {
        let stats =
            |(name, _): &(String, _)| SourceStats { name: name.clone(), ..Default::default() };
        let draws = plan.iter().flat_map(|plan| &plan.draws);
        Self {
            plan,
            ranks: sources.iter().map(|(_, ranks)| *ranks).collect(),
            row_length,
            selections: draws.map(|draws| draws.map(Selection::new)).collect(),
            candidate_pieces: vec![0; sources.len()],
            has_copies: false,
            taken: Default::default(),
            extra_examples: 0,
            checksums: Default::default(),
            sources: sources.iter().map(stats).collect(),
            too_long: 0,
        }
    }

    /// Returns the rank of each copy of the document that a blend may draw.
    fn drawn_ranks(&self, document: &EncodedDocument) -> impl Iterator<Item = u64> + use<> {
        let EncodedDocument { source, split, position, copies, .. } = *document;
        let ranks = self.ranks[source as usize];
        let end = self.selections[source as usize][split as usize].draw.end;
        (0..copies).map(move |copy| ranks.of(position, copy)).filter(move |rank| *rank < end)
    }

    /// A blend must count all of its documents before it draws any.
    pub fn count(&mut self, document: &EncodedDocument) {
        let EncodedDocument { source, split, length, .. } = *document;
        let mut copies = 0;
        for rank in self.drawn_ranks(document) {
            self.selections[source as usize][split as usize].count(rank, length);
            copies += 1;
        }
        if split == Split::Train {
            let pieces = copies * u64::from(length.div_ceil(self.row_length));
            self.candidate_pieces[source as usize] += pieces;
            self.has_copies |= copies > 1;
        }
    }

    /// Estimates the pieces of the train split, if it has any document more than once.
    pub fn repeated_pieces(&self) -> Option<u64> {
        let epochs = self.selections.iter().map(|[train, _]| train.epochs()).collect_vec();
        let pieces =
            epochs.iter().zip(&self.candidate_pieces).map(|(epochs, n)| epochs * *n as f64);
        let repeats = self.has_copies || epochs.iter().any(|epochs| *epochs > 1.0);
        repeats.then(|| pieces.sum::<f64>() as u64)
    }

    pub fn take(&mut self, document: &EncodedDocument, copies: u32) {
        let EncodedDocument { mut start, length, source, split, checksum, ref form, .. } =
            *document;
        let examples = if let Form::Examples(lengths) = form { lengths } else { &[length][..] };
        for &length in examples {
            self.taken[split as usize].push((Piece { start, length, source }, copies));
            start += u64::from(length);
        }
        (0..copies).for_each(|_| self.checksums[split as usize] += checksum);

        let copies = u64::from(copies);
        self.extra_examples += copies * (examples.len() as u64 - 1);
        let stats = &mut self.sources[source as usize];
        if split == Split::Validation {
            stats.validation.documents += 1;
            stats.validation.tokens += u64::from(length);
            return;
        }
        stats.documents += copies;
        stats.distinct_documents += 1;
        stats.tokens += copies * u64::from(length);
        stats.longest_document = stats.longest_document.max(length.into());
        if matches!(form, Form::Examples(_)) {
            stats.fim_documents += copies;
            stats.fim_tokens += copies * u64::from(length);
        }
        self.too_long += u64::from(matches!(form, Form::TooLong));
    }

    /// Takes a partition's part of what the plan asks of each source.
    pub fn draw(&mut self, documents: &[EncodedDocument]) {
        let mut pools = vec![[Vec::new(), Vec::new()]; self.selections.len()];
        for (document, index) in documents.iter().zip(0..) {
            let candidate = |rank| Candidate { rank, document: index, length: document.length };
            let pool = &mut pools[document.source as usize][document.split as usize];
            pool.extend(self.drawn_ranks(document).map(candidate));
        }
        let mut copies = vec![0u32; documents.len()];
        for (mut pools, [train, validation]) in pools.into_iter().zip(&mut self.selections) {
            for pool in &mut pools {
                pool.sort_unstable_by_key(|one| (one.rank, one.document));
            }
            for candidate in train.for_train(&pools[0]).chain(validation.for_validation(&pools[1]))
            {
                copies[candidate.document as usize] += 1;
            }
        }
        let taken = documents.iter().zip(copies).filter(|(_, copies)| *copies > 0);
        taken.for_each(|(document, copies)| self.take(document, copies));
    }

    /// Gives up what each split has taken, in the order in which it was encoded.
    pub fn take_chosen(&mut self) -> [Copies; 2] {
        let mut taken = std::mem::take(&mut self.taken);
        taken.iter_mut().for_each(|copies| copies.sort_unstable_by_key(|(piece, _)| piece.start));
        taken
    }

    /// Fills in the figures that compare the sources. Without a plan, each gave all that it has.
    pub fn finish_sources(&mut self) {
        let plan = self.plan;
        let all: u64 = self.sources.iter().map(|source| source.tokens).sum();
        for (index, source) in self.sources.iter_mut().enumerate() {
            source.share = source.tokens as f64 / all.max(1) as f64;
            source.weight = plan.map_or(source.share, |plan| plan.weights[index]);
            source.epoch_tokens = plan.map_or(source.tokens, |plan| plan.epoch_tokens[index]);
            source.epochs = source.tokens as f64 / source.epoch_tokens.max(1) as f64;
            source.is_estimated = plan.is_some_and(|plan| plan.draws[index][0].end < WHOLE);
        }
    }
}
