//! Lists the tokens that a model would see too seldom to learn (Land and Bartolo 2024).

use std::cmp::Reverse;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Tally;
use crate::error::{Error, Result};
use crate::name::Name;
use crate::tokenizer::Vocabulary;

/// A token is intermediate if it was emitted fewer times than this, and yet its text occurs within
/// tokens at least `MIN_OCCURRENCES_PER_EMISSION` × (emissions + 1) times.
const MAX_EMISSIONS: u64 = 10;
const MIN_OCCURRENCES_PER_EMISSION: u64 = 50;

/// The tokens that are likely to stay untrained. No token is in two of the lists.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Untrained {
    pub tokenizer: Name,
    /// No text encodes to these.
    pub unreachable: TokenList,
    /// These occur often, but nearly always within a longer token. The commonest come first.
    pub intermediate: TokenList,
    /// Only one document has these. Those that it has most often come first.
    pub single_document: TokenList,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TokenList {
    pub count: u64,
    /// The first `list_unused` of them.
    pub tokens: Vec<ListedToken>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ListedToken {
    pub id: u32,
    /// The token as the tokenizer's file spells it.
    pub token: String,
    /// The text that it stands for. A part of a character is U+FFFD.
    pub text: String,
    /// How often the text that was read gave it.
    pub emitted: u64,
}

impl Untrained {
    /// `unreachable` is in the order of the ids.
    pub fn new(
        tokenizer: Name,
        vocabulary: &Vocabulary,
        unreachable: &[u32],
        tally: &Tally,
        max_listed: usize,
    ) -> Result<Self> {
        // A token that the corpus gave is reachable, even if no probe found it.
        let unreachable =
            unreachable.iter().copied().filter(|id| tally.count(*id) == 0).collect_vec();
        let intermediate = intermediate(vocabulary, &unreachable, tally)?;
        let listed: hashbrown::HashSet<_> = intermediate.iter().collect();
        let is_plain = |id: &u32| vocabulary.get(*id).is_some_and(|token| !token.is_special);
        let single =
            tally.in_one_document.iter().copied().filter(|id| is_plain(id) && !listed.contains(id));
        let single = single.sorted_by_key(|id| Reverse(tally.count(*id))).collect_vec();
        let describe = |id: &u32| {
            let token = vocabulary.get(*id)?;
            let text = String::from_utf8_lossy(&token.bytes).into();
            Some(ListedToken {
                id: *id,
                token: token.spelling.clone(),
                text,
                emitted: tally.count(*id),
            })
        };
        let [unreachable, intermediate, single_document] = [&unreachable, &intermediate, &single]
            .map(|ids| TokenList {
                count: ids.len() as u64,
                tokens: ids.iter().take(max_listed).filter_map(describe).collect(),
            });
        Ok(Self { tokenizer, unreachable, intermediate, single_document })
    }
}

fn intermediate(vocabulary: &Vocabulary, unreachable: &[u32], tally: &Tally) -> Result<Vec<u32>> {
    // A single byte is in the vocabulary so that any text can be encoded, and not by choice.
    let rare = vocabulary.plain().filter(|(id, token)| {
        token.bytes.len() > 1
            && tally.count(*id) < MAX_EMISSIONS
            && unreachable.binary_search(id).is_err()
    });
    let (ids, texts): (Vec<_>, Vec<_>) = rare.map(|(id, token)| (id, &token.bytes)).unzip();
    let mut builder = AhoCorasick::builder();
    let finder = builder.kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(texts);
    let finder = finder.map_err(Error::internal)?;
    let mut occurrences = vec![0; ids.len()];
    for (id, count) in &tally.histogram {
        let text = vocabulary.get(*id).map_or(&[][..], |token| &token.bytes);
        finder.find_overlapping_iter(text).for_each(|found| occurrences[found.pattern()] += count);
    }
    let found = ids.into_iter().zip(occurrences).filter(|(id, occurrences)| {
        *occurrences >= MIN_OCCURRENCES_PER_EMISSION * (tally.count(*id) + 1)
    });
    Ok(found.sorted_by_key(|(_, occurrences)| Reverse(*occurrences)).map(|(id, _)| id).collect())
}
