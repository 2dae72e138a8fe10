//! tiktoken and SentencePiece have no list of merges. They join the two neighbours that make the
//! token of the lowest rank. This finds the list that does the same.

use hashbrown::HashMap;
use serde_json::{Map, Value, json};

use super::builder::{self, added_token};
use super::invalid;
use crate::error::Result;
use crate::tokenizer::MAX_PRE_TOKEN_BYTES;
use crate::tokenizer::alphabet::spell;
use crate::tokenizer::files::byte_level::{byte_level, sequence};

/// Finding a token's merge takes time in the square of its length.
const MAX_TOKEN_BYTES: usize = MAX_PRE_TOKEN_BYTES / 4;

/// Returns where the last merge that makes `token` joins it, or `None` if merging never gets that
/// far. `starts` are the positions of its symbols.
///
/// No merge within a token depends on the text around it, so wherever the token is made, it is made
/// by this one.
pub fn last_merge<R: PartialOrd + Copy>(
    token: &[u8],
    starts: impl Iterator<Item = usize>,
    ranks: &HashMap<&[u8], R>,
) -> Result<Option<usize>> {
    if token.len() > MAX_TOKEN_BYTES {
        return Err(invalid(format!(
            "A token has over {MAX_TOKEN_BYTES} bytes, which is the limit."
        )));
    }
    let mut cuts: Vec<_> = starts.chain([token.len()]).collect();
    let rank_at =
        |cuts: &[usize], at: usize| ranks.get(&token[cuts[at]..*cuts.get(at + 2)?]).copied();
    let mut pairs: Vec<_> = (0..cuts.len() - 1).map(|at| rank_at(&cuts, at)).collect();
    while cuts.len() > 3 {
        let ranked = pairs.iter().enumerate().filter_map(|(at, rank)| Some((at, (*rank)?)));
        let Some((at, _)) =
            ranked.reduce(|best, other| if other.1 < best.1 { other } else { best })
        else {
            return Ok(None);
        };
        cuts.remove(at + 1);
        pairs.remove(at + 1);
        let before = at.saturating_sub(1);
        pairs[before] = rank_at(&cuts, before);
        pairs[at] = rank_at(&cuts, at);
    }
    Ok((cuts.len() == 3).then(|| cuts[1]))
}

/// Returns the byte-level file for `tokens`, whose ids are their ranks. `pattern` must be in
/// Oniguruma's syntax.
pub fn byte_level_file(
    mut tokens: Vec<(Vec<u8>, usize)>,
    specials: &[(String, usize)],
    pattern: &str,
) -> Result<Value> {
    tokens.sort_by_key(|(_, rank)| *rank);
    let ranks: HashMap<_, _> = tokens.iter().map(|(bytes, rank)| (&bytes[..], *rank)).collect();
    if let Some(byte) = (0..=u8::MAX).find(|byte| !ranks.contains_key(&[*byte][..])) {
        return Err(invalid(format!(
            "No token is the byte {byte:#04x}. The file may be cut short."
        )));
    }
    let mut merges = Vec::new();
    for (token, _) in &tokens {
        let cut = last_merge(token, 0..token.len(), &ranks)?;
        merges.extend(cut.map(|at| json!([spell(&token[..at]), spell(&token[at..])])));
    }
    // tiktoken takes a pre-token that is a token as it is, even if no merge makes that token.
    let has_unmade = merges.len() + 256 < tokens.len();
    // The model has the special tokens too, or the library would number them its own way.
    let mut spelled: Vec<_> = tokens.iter().map(|(bytes, id)| (spell(bytes), *id)).collect();
    spelled.extend_from_slice(specials);
    spelled.sort_by_key(|(_, id)| *id);
    let vocab: Map<_, _> = spelled.into_iter().map(|(token, id)| (token, json!(id))).collect();
    if vocab.len() < tokens.len() + specials.len() {
        return Err(invalid("The file lists a token twice."));
    }
    let added = specials.iter().map(|(content, id)| added_token(*id, content, true)).collect();
    let mut file = builder::file(added, builder::bpe(vocab, merges));
    // tiktoken drops the text that its pattern does not match.
    let split = json!({"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Removed",
                       "invert": true});
    file["model"]["ignore_merges"] = json!(has_unmade);
    file["pre_tokenizer"] = sequence("pretokenizers", vec![split, byte_level()]);
    file["decoder"] = byte_level();
    Ok(file)
}
