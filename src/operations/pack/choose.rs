//! Chooses, from the documents that were encoded, those that each split gets.

use itertools::Itertools;

use super::encode::{EncodedDocument, Form};
use super::sources::Plan;
use crate::error::Result;
use crate::pack::blend::{Candidate, Ranks, SourceStats, WHOLE, select_train, select_validation};
use crate::pack::{Checksum, Piece, Split};

/// Holds an encoded document, and where its ids begin.
pub type Located = (u64, EncodedDocument);

#[derive(Default)]
pub struct Chosen {
    /// Holds each split's documents, in the order in which they were encoded, with their numbers of
    /// copies. One that `fim` has split is here as its examples.
    pub pieces: [Vec<(Piece, u32)>; 2],
    /// Counts the copies of the examples after each document's first.
    pub extra_examples: u64,
    /// Each covers every copy of one split.
    pub checksums: [Checksum; 2],
    pub sources: Vec<SourceStats>,
    /// Counts the documents that were too long for `fim`.
    pub too_long: u64,
}

impl Chosen {
    pub fn new(names: impl Iterator<Item = String>) -> Self {
        let sources =
            names.map(|name| SourceStats { name, ..SourceStats::default() }).collect_vec();
        Self { sources, ..Self::default() }
    }

    pub fn add(&mut self, (start, document): &Located, copies: u32) {
        let EncodedDocument { length, source, split, checksum, ref form, .. } = *document;
        let examples = if let Form::Examples(lengths) = form { lengths } else { &[length][..] };
        let mut start = *start;
        for &length in examples {
            self.pieces[split as usize].push((Piece { start, length, source }, copies));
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

    /// Adds what `plan` asks of each source, whose documents have these `ranks`. `check` is told how
    /// many documents there are to be, before any memory is spent on them.
    pub fn add_blend(
        &mut self,
        documents: &[Located],
        plan: &Plan,
        ranks: &[Ranks],
        check: impl Fn(u64) -> Result<()>,
    ) -> Result<()> {
        check(documents.iter().map(|(_, document)| u64::from(document.copies)).sum())?;
        let mut pools = vec![[Vec::new(), Vec::new()]; plan.draws.len()];
        for (index, (_, document)) in documents.iter().enumerate() {
            let source = document.source as usize;
            let split = document.split as usize;
            let copies = (0..document.copies).map(|copy| ranks[source].of(document.position, copy));
            let drawn = copies.filter(|rank| *rank < plan.draws[source][split].end);
            let candidate =
                |rank| Candidate { rank, document: index as u32, length: document.length };
            pools[source][split].extend(drawn.map(candidate));
        }
        let mut copies = vec![0u32; documents.len()];
        for (mut pools, [train, validation]) in pools.into_iter().zip(&plan.draws) {
            pools
                .iter_mut()
                .for_each(|pool| pool.sort_unstable_by_key(|one| (one.rank, one.document)));
            let for_validation = select_validation(&pools[1], validation.tokens);
            for candidate in select_train(&pools[0], train.tokens).chain(for_validation) {
                copies[candidate.document as usize] += 1;
            }
        }
        let taken = documents.iter().zip(copies).filter(|(_, copies)| *copies > 0);
        taken.for_each(|(document, copies)| self.add(document, copies));
        Ok(())
    }

    /// Fills in the figures that compare the sources. Without a `plan`, each gave all that it has.
    pub fn finish_sources(&mut self, plan: Option<&Plan>) {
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
