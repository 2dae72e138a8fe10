//! Other ways to cut a pre-token with a tokenizer's vocabulary than its own.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::prefixes::Prefixes;
use super::unigram::best_path;
use super::vocabulary::fallback_byte;
use super::{Ids, Token, Tokenizer};
use crate::error::{Code, Error, Result};

/// How a pre-token is cut (Uzan et al. 2024).
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Segmentation {
    /// The tokenizer's own way, which for BPE is by its merges.
    #[default]
    Merges,
    LongestPrefix,
    /// A tie goes to the longest last token.
    FewestTokens,
}

/// The tokens of a model, by the form that pre-tokens have in [`Tokenizer::encode_pre_token`].
pub(super) struct Segmenter {
    first: Prefixes,
    /// Only for WordPiece.
    inner: Option<Prefixes>,
    /// For BPE, each pair's rank and the id that it makes.
    merges: Option<HashMap<(u32, u32), (u32, u32)>>,
}

impl Segmenter {
    pub fn new(tokenizer: &Tokenizer) -> Result<Self> {
        let (file, vocabulary) = (tokenizer.file()?, tokenizer.vocabulary()?);
        if file.model.merges().is_some() && file.model.has_affix() {
            return Err(Code::InvalidTokenizer.error(
                "This BPE marks where words end, so it can only be encoded in its own way.",
            ));
        }
        let prefix = file.model.continuing_subword_prefix.as_deref().unwrap_or_default();
        // The text `<0x41>` is not the byte that is spelled so.
        let is_fallback = |token: &Token| {
            file.model.byte_fallback == Some(true) && fallback_byte(&token.spelling).is_some()
        };
        let index = |is_inner: bool| {
            let tokens = vocabulary.plain().filter(|(_, token)| {
                !token.is_added && !is_fallback(token) && (token.is_inner == Some(true)) == is_inner
            });
            let skipped = if is_inner { prefix.len() } else { 0 };
            Prefixes::new(tokens.map(|(id, token)| {
                (
                    if tokenizer.is_fast() {
                        &token.bytes
                    } else {
                        &token.spelling.as_bytes()[skipped..]
                    },
                    id,
                )
            }))
        };
        let ids: HashMap<_, _> =
            vocabulary.iter().map(|(id, token)| (&*token.spelling, id)).collect();
        let merge = |((left, right), rank)| {
            Some((
                (*ids.get(left)?, *ids.get(right)?),
                (rank, *ids.get(&*format!("{left}{right}"))?),
            ))
        };
        let merges = file
            .model
            .merges()
            .map(|merges| merges.into_iter().zip(0..).filter_map(merge).collect());
        Ok(Self { first: index(false), inner: (!prefix.is_empty()).then(|| index(true)), merges })
    }

    fn tokens(&self, at: usize) -> &Prefixes {
        self.inner.as_ref().filter(|_| at > 0).unwrap_or(&self.first)
    }

    /// Each token's id and length. Dropout passes over each merge that could be next with its probability.
    fn merge(
        &self,
        mut nodes: Vec<(u32, usize)>,
        probability: f64,
        random: &mut fastrand::Rng,
    ) -> Vec<(u32, usize)> {
        let merges = self.merges.as_ref().expect("the options were checked");
        // Each node's neighbours. One that was merged away has no next.
        let mut links: Vec<_> = (0..nodes.len()).map(|at| (at.wrapping_sub(1), at + 1)).collect();
        let candidate = |nodes: &[(u32, usize)], links: &[(usize, usize)], at: usize| {
            let (rank, id) = merges.get(&(nodes.get(at)?.0, nodes.get(links[at].1)?.0))?;
            Some(Reverse((*rank, at, *id)))
        };
        let mut heap: BinaryHeap<_> =
            (0..nodes.len()).filter_map(|at| candidate(&nodes, &links, at)).collect();
        let mut dropped = Vec::new();
        while let Some(best @ Reverse((_, at, id))) = heap.pop() {
            if candidate(&nodes, &links, at) != Some(best) {
                continue;
            } else if random.f64() < probability {
                dropped.push(best);
                continue;
            }
            let gone = links[at].1;
            nodes[at] = (id, nodes[at].1 + std::mem::take(&mut nodes[gone].1));
            links[at].1 = std::mem::replace(&mut links[gone].1, usize::MAX);
            let (before, after) = links[at];
            if let Some(after) = links.get_mut(after) {
                after.0 = at;
            }
            heap.extend(
                dropped
                    .drain(..)
                    .chain([before, at].into_iter().filter_map(|at| candidate(&nodes, &links, at))),
            );
        }
        nodes.retain(|(_, length)| *length > 0);
        nodes
    }
}

/// Cuts the pre-tokens of one text, in order.
pub(super) struct Cutter<'a> {
    tokenizer: &'a Tokenizer,
    segmenter: &'a Segmenter,
    segmentation: Segmentation,
    dropout: f64,
    random: fastrand::Rng,
}

impl Tokenizer {
    /// Refuses options that this tokenizer cannot follow. The error's pointer names the option.
    pub fn check_options(&self, options: super::EncodeOptions) -> Result<()> {
        options.check()?;
        if options.is_varied() {
            let option = if options.dropout > 0.0 { "/dropout" } else { "/segmentation" };
            let segmenter = self.segmenter().map_err(|error| error.at(option))?;
            if options.dropout > 0.0 && segmenter.merges.is_none() {
                return Err(Error::invalid(
                    option,
                    "`dropout` skips merges, and only a BPE tokenizer has those.",
                ));
            }
        }
        Ok(())
    }

    /// The random numbers depend on the seed and the text alone, so a text's place in a batch does not matter.
    pub(super) fn cutter(&self, text: &str, options: super::EncodeOptions) -> Result<Cutter<'_>> {
        self.check_options(options)?;
        let random = fastrand::Rng::with_seed(xxhash_rust::xxh3::xxh3_64_with_seed(
            text.as_bytes(),
            options.seed,
        ));
        Ok(Cutter {
            tokenizer: self,
            segmenter: self.segmenter()?,
            segmentation: options.segmentation,
            dropout: options.dropout,
            random,
        })
    }
}

impl Cutter<'_> {
    /// Calls `emit` with each token's id and the range of `pre_token` that it stands for.
    pub fn cut(
        &mut self,
        pre_token: &[u8],
        emit: &mut impl FnMut(u32, (usize, usize)),
    ) -> Result<()> {
        let is_fast = self.tokenizer.is_fast();
        let starts = (0..pre_token.len()).filter(|at| is_fast || pre_token[*at] & 0xc0 != 0x80);
        // The bytes or characters since the last one that is no token.
        let (mut units, mut start) = (Vec::new(), 0);
        for (at, end) in itertools::Itertools::tuple_windows(starts.chain([pre_token.len()])) {
            match self
                .segmenter
                .tokens(at)
                .of(&pre_token[at..end])
                .find(|(length, _)| *length == end - at)
            {
                Some((length, id)) => units.push((id, length)),
                // WordPiece makes the whole word unknown.
                None if self.segmenter.inner.is_some() => {
                    return self.cut_as_the_model_does(pre_token, (0, pre_token.len()), emit);
                }
                None => {
                    self.cut_run(&pre_token[start..at], start, std::mem::take(&mut units), emit);
                    self.cut_as_the_model_does(pre_token, (at, end), emit)?;
                    start = end;
                }
            }
        }
        self.cut_run(&pre_token[start..], start, units, emit);
        Ok(())
    }

    fn cut_as_the_model_does(
        &self,
        pre_token: &[u8],
        range: (usize, usize),
        emit: &mut impl FnMut(u32, (usize, usize)),
    ) -> Result<()> {
        let mut ids = Ids::new(self.tokenizer.id_type());
        self.tokenizer.encode_pre_token(&pre_token[range.0..range.1], &mut ids)?;
        ids.width().for_each(ids.as_bytes(), |id| emit(id, range));
        Ok(())
    }

    fn cut_run(
        &mut self,
        run: &[u8],
        mut start: usize,
        units: Vec<(u32, usize)>,
        emit: &mut impl FnMut(u32, (usize, usize)),
    ) {
        let starting = |at: usize| self.segmenter.tokens(at).of(&run[at..]);
        let tokens = match self.segmentation {
            Segmentation::Merges => self.segmenter.merge(units, self.dropout, &mut self.random),
            Segmentation::LongestPrefix => {
                let mut at = 0;
                std::iter::from_fn(|| {
                    starting(at)
                        .next()
                        .map(|(length, id)| (id, length))
                        .inspect(|(_, length)| at += length)
                })
                .collect()
            }
            Segmentation::FewestTokens => best_path(run.len(), |at| {
                starting(at).map(|(length, id)| (length, (id, length), -1.0))
            }),
        };
        for (id, length) in tokens {
            emit(id, (start, start + length));
            start += length;
        }
    }
}
