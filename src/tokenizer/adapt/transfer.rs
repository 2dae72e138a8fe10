//! Fast Vocabulary Transfer (Gee et al. 2022) makes each new token's embedding the mean of some old
//! ones. This file chooses which.

use hashbrown::HashMap;

use super::base::SPACE;
use crate::error::Result;
use crate::tokenizer::alphabet::spell;
use crate::tokenizer::files::fallback_byte;
use crate::tokenizer::{Ids, Roles, Token, Tokenizer};

/// Returns the old ids for each new id. A list is empty only for an id without a token, or if `old`
/// can spell no part of the token and has no unknown token.
pub fn transfer_sources(
    (new, new_roles): (&Tokenizer, &Roles),
    (old, old_roles): (&Tokenizer, &Roles),
) -> Result<Vec<Vec<u32>>> {
    let new_vocabulary = new.vocabulary()?;
    let old_vocabulary = old.vocabulary()?;
    let by_spelling: HashMap<_, _> =
        old_vocabulary.iter().map(|(id, token)| (&*token.spelling, id)).collect();
    let mut by_bytes = HashMap::<_, Vec<_>>::new();
    old_vocabulary
        .plain()
        .for_each(|(id, token)| by_bytes.entry(&*token.bytes).or_default().push((id, token)));
    let same = |id: u32, token: &Token| {
        if token.is_special {
            let roles = new_roles.named().filter(|(_, named)| *named == token.spelling);
            let in_role =
                roles.flat_map(|(role, _)| old_roles.named().find(|(other, _)| *other == role));
            let named = [&*token.spelling]
                .into_iter()
                .chain(in_role.map(|(_, named)| named))
                .find_map(|named| by_spelling.get(named));
            return named
                .copied()
                .or(old_vocabulary.unknown.filter(|_| new_vocabulary.unknown == Some(id)));
        }
        // `a` may also be there as `<0x61>`, or as an inner token.
        let differences = |(_, other): &&(u32, &Token)| {
            (
                other.spelling != token.spelling,
                fallback_byte(&other.spelling).is_some(),
                other.is_inner != token.is_inner.or(Some(false)),
            )
        };
        by_bytes.get(&*token.bytes)?.iter().min_by_key(differences).map(|(id, _)| *id)
    };
    let mut sources = vec![Vec::new(); new.id_limit()];
    for (id, token) in new_vocabulary.iter() {
        let mut found =
            same(id, token).map_or_else(|| cut(old, token, &by_spelling), |id| Ok(vec![id]))?;
        found.extend(old_vocabulary.unknown.filter(|_| found.is_empty()));
        sources[id as usize] = found;
    }
    Ok(sources)
}

/// Returns the ids into which the model of `old` cuts `token`, without pre-tokenization.
fn cut(old: &Tokenizer, token: &Token, by_spelling: &HashMap<&str, u32>) -> Result<Vec<u32>> {
    let vocabulary = old.vocabulary()?;
    let mut ids = Ids::new(old.id_type());
    let is_wordpiece = vocabulary.plain().next().is_some_and(|(_, token)| token.is_inner.is_some());
    if is_wordpiece && (!vocabulary.is_byte_level || token.is_inner == Some(true)) {
        // The model itself can only begin a word, and this may be the middle of one.
        let text = if vocabulary.is_byte_level {
            token.bytes.clone()
        } else {
            old.normalize(&String::from_utf8_lossy(&token.bytes))?.into_bytes()
        };
        let index = old.by_bytes()?;
        let mut rest = &text[..];
        let fits = |(_, id): &(usize, u32)| {
            !vocabulary.is_byte_level
                || vocabulary.get(*id).is_some_and(|found| found.is_inner == Some(true))
        };
        while !rest.is_empty() {
            let found = index.prefixes_of(rest).find(fits).inspect(|(_, id)| ids.push(*id));
            rest = &rest[found.map_or(1, |(length, _)| length)..];
        }
    } else if old.takes_bytes() {
        old.encode_pre_token(&token.bytes, &mut ids)?;
    } else if vocabulary.is_byte_level {
        old.encode_pre_token(spell(&token.bytes).as_bytes(), &mut ids)?;
    } else {
        for chunk in token.bytes.utf8_chunks() {
            old.encode_pre_token(
                chunk.valid().replace(' ', &SPACE.to_string()).as_bytes(),
                &mut ids,
            )?;
            let bytes = chunk
                .invalid()
                .iter()
                .filter_map(|byte| by_spelling.get(&*format!("<0x{byte:02X}>")));
            bytes.for_each(|id| ids.push(*id));
        }
    }
    Ok(ids.to_vec())
}
