//! Picks the whole documents that fill a quota.

use itertools::Itertools;

/// Caps each kind of attempt to come nearer to the quota.
const MAX_ATTEMPTS: usize = 8;
/// A shortfall of the quota divided by this is not worth changing the sample for.
const NEGLIGIBLE: u64 = 10_000;
/// A pool's tokens are counted in this many equal ranges of ranks.
const RANK_BUCKETS: usize = 128;

/// One copy of an encoded document.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub rank: u64,
    /// The index of the document, which its copies have in common.
    pub document: u32,
    pub length: u32,
}

/// Says what a pool gives to a split.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub struct Draw {
    pub tokens: u64,
    /// Only copies under this rank are candidates.
    pub end: u64,
}

/// Fills a draw from a pool that comes in parts. Each part gives its share, and makes up for what
/// those before it gave too much or too little. A part's candidates must be in order of rank.
pub struct Selection {
    pub draw: Draw,
    /// Counts the tokens of the candidates of all parts. They must be the whole pool if it is to
    /// repeat.
    pool_tokens: u64,
    tokens_by_bucket: [u64; RANK_BUCKETS],
    passed_tokens: u64,
    given_tokens: u64,
}

fn tokens<'a>(candidates: impl IntoIterator<Item = &'a Candidate>) -> u64 {
    candidates.into_iter().map(|candidate| u64::from(candidate.length)).sum()
}

impl Selection {
    pub fn new(draw: Draw) -> Self {
        Self { draw, pool_tokens: 0, tokens_by_bucket: [0; _], passed_tokens: 0, given_tokens: 0 }
    }

    /// Every candidate must be counted before any is drawn.
    pub fn count(&mut self, rank: u64, length: u32) {
        self.pool_tokens += u64::from(length);
        self.tokens_by_bucket[self.bucket(rank)] += u64::from(length);
    }

    fn bucket(&self, rank: u64) -> usize {
        (rank / self.draw.end.div_ceil(RANK_BUCKETS as u64)) as usize
    }

    pub fn epochs(&self) -> f64 {
        if self.pool_tokens == 0 { 0.0 } else { self.draw.tokens as f64 / self.pool_tokens as f64 }
    }

    /// Returns what the next part owes, if candidates with `all` tokens are to give a sample of
    /// `wanted` tokens.
    fn due(&mut self, part: &[Candidate], wanted: u64, all: u64) -> u64 {
        self.passed_tokens += tokens(part);
        let so_far = u128::from(wanted) * u128::from(self.passed_tokens);
        let so_far = so_far.div_ceil(all.max(1).into()) as u64;
        so_far.saturating_sub(self.given_tokens)
    }

    /// Returns all of `part` for each full epoch, and then a sample that stays within the draw.
    pub fn for_train<'a>(
        &mut self,
        part: &'a [Candidate],
    ) -> impl Iterator<Item = &'a Candidate> + use<'a> {
        let epochs = self.draw.tokens.checked_div(self.pool_tokens).unwrap_or(0);
        let partial_epoch = self.draw.tokens.checked_rem(self.pool_tokens).unwrap_or(0);
        // Long documents seldom fit in one part's share, so filling each share would favour short
        // ones. The lowest ranks of the whole pool are therefore taken whatever their lengths.
        let is_whole_pool = tokens(part) == self.pool_tokens;
        let sums = self.tokens_by_bucket.iter().scan(0, |sum, tokens| {
            *sum += tokens;
            Some(*sum)
        });
        let fitting = sums.take_while(|sum| *sum <= partial_epoch && !is_whole_pool);
        let (buckets, sure_tokens) = (1..).zip(fitting).last().unwrap_or((0, 0));
        let (sure, rest) =
            part.split_at(part.partition_point(|one| self.bucket(one.rank) < buckets));

        let due = self.due(rest, partial_epoch - sure_tokens, self.pool_tokens - sure_tokens);
        let sample = rest.iter().zip(fill(rest, due));
        let sample = sample.filter_map(|(one, is_taken)| is_taken.then_some(one));
        self.given_tokens += tokens(sample.clone());
        (0..epochs).flat_map(move |_| part).chain(sure).chain(sample)
    }

    /// Returns the first candidates that reach the draw, so that even a small one gets a document.
    pub fn for_validation<'a>(&mut self, part: &'a [Candidate]) -> &'a [Candidate] {
        let due = self.due(part, self.draw.tokens, self.pool_tokens);
        let mut filled = 0;
        let is_needed = |candidate: &&Candidate| {
            filled += u64::from(candidate.length);
            filled - u64::from(candidate.length) < due
        };
        let taken = &part[..part.iter().take_while(is_needed).count()];
        self.given_tokens += tokens(taken);
        taken
    }
}

/// Returns which candidates are taken. That is the start of their order, changed at its end so that
/// it comes close to `tokens`.
fn fill(candidates: &[Candidate], tokens: u64) -> Vec<bool> {
    let mut first = Vec::new();
    let mut best = Filling::new(candidates, tokens, &first);
    // A long document that only just misses the end leaves a gap that the rest may not fill.
    while best.left > tokens / NEGLIGIBLE && first.len() < MAX_ATTEMPTS {
        let is_missed = |index: &usize| {
            !best.is_taken[*index]
                && !first.contains(index)
                && u64::from(candidates[*index].length) <= tokens
        };
        let Some(missed) = (0..candidates.len()).find(is_missed) else { break };
        first.push(missed);
        best = std::cmp::min_by_key(best, Filling::new(candidates, tokens, &first), |one| one.left);
    }
    best.is_taken
}

struct Filling {
    is_taken: Vec<bool>,
    left: u64,
}

impl Filling {
    /// Takes each candidate that still fits, beginning with those that are listed `first`.
    fn new(candidates: &[Candidate], tokens: u64, first: &[usize]) -> Self {
        let mut filling = Self { is_taken: vec![false; candidates.len()], left: tokens };
        for index in first.iter().rev().copied().chain(0..candidates.len()) {
            let length = u64::from(candidates[index].length);
            if !filling.is_taken[index] && length <= filling.left {
                filling.is_taken[index] = true;
                filling.left -= length;
            }
        }
        for _ in 0..MAX_ATTEMPTS {
            if filling.left <= tokens / NEGLIGIBLE || !filling.swap(candidates) {
                break;
            }
        }
        filling
    }

    /// Makes the best exchange of a taken candidate for a longer one, if there is any.
    fn swap(&mut self, candidates: &[Candidate]) -> bool {
        let (taken, mut others): (Vec<_>, Vec<_>) = (0..candidates.len())
            .map(|index| (u64::from(candidates[index].length), index))
            .partition(|(_, index)| self.is_taken[*index]);
        others.sort_unstable();
        let exchanges = taken.into_iter().filter_map(|(length, out)| {
            let fitting = others.partition_point(|(other, _)| *other <= length + self.left);
            let (longer, index) = others[fitting.checked_sub(1)?];
            Some((longer.checked_sub(length).filter(|gain| *gain > 0)?, out, index))
        });
        let Some((gain, out, index)) = exchanges.k_largest(1).next() else { return false };
        self.is_taken[out] = false;
        self.is_taken[index] = true;
        self.left -= gain;
        true
    }
}
