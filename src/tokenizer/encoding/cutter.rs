//! Cuts pre-tokens in another way than the model's own: with dropout, by longest prefix, or into
//! the fewest tokens.

use super::segmenter::Segmenter;
use super::{EncodeOptions, Segmentation, Tokenizer};
use crate::error::{Error, Result};
use crate::tokenizer::Ids;
use crate::tokenizer::unigram::best_path;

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
    pub fn check_options(&self, options: EncodeOptions) -> Result<()> {
        options.check()?;
        if options.is_varied() {
            let option = if options.dropout > 0.0 { "/dropout" } else { "/segmentation" };
            let segmenter = self.segmenter().map_err(|error| error.at(option))?;
            if options.dropout > 0.0 && !segmenter.has_merges() {
                return Err(Error::invalid(
                    option,
                    "`dropout` skips merges, and only a BPE tokenizer has those.",
                ));
            }
        }
        Ok(())
    }

    /// Returns a cutter for `text`. Its random numbers depend on the seed and the text alone, so a
    /// text's place in a batch does not matter.
    pub(super) fn cutter(&self, text: &str, options: EncodeOptions) -> Result<Cutter<'_>> {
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
        let takes_bytes = self.tokenizer.takes_bytes();
        let starts = (0..pre_token.len()).filter(|at| takes_bytes || pre_token[*at] & 0xc0 != 0x80);
        // `units` holds the bytes or characters since the last one that is not a token.
        let mut units = Vec::new();
        let mut start = 0;
        for (at, end) in itertools::Itertools::tuple_windows(starts.chain([pre_token.len()])) {
            match self
                .segmenter
                .tokens(at)
                .prefixes_of(&pre_token[at..end])
                .find(|(length, _)| *length == end - at)
            {
                Some((length, id)) => units.push((id, length)),
                // WordPiece makes the whole word unknown.
                None if self.segmenter.is_wordpiece() => {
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
        let starting = |at: usize| self.segmenter.tokens(at).prefixes_of(&run[at..]);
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
