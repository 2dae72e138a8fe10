//! Gives any tokenizer's tokens as the text that they stand for, whichever way its file spells
//! them.

use super::schema::{File, steps};
use crate::error::{Code, Result};
use crate::tokenizer::alphabet::unspell;

/// Caps the tokens in a vocabulary. Tables with an entry for each id rely on it.
pub const MAX_VOCAB_SIZE: usize = 1 << 22;

pub struct Token {
    /// The file spells the token this way.
    pub spelling: String,
    /// Holds the text that the token stands for. A token that begins a word includes its space,
    /// even if the file's spelling leaves that out.
    pub bytes: Vec<u8>,
    pub is_special: bool,
    /// An added token is matched in the text before the model runs.
    pub is_added: bool,
    /// A WordPiece token either begins a pre-token or continues one. Other models' tokens may do
    /// both, and have `None`.
    pub is_inner: Option<bool>,
}

pub struct Vocabulary {
    /// The index is the id. Some files leave gaps.
    tokens: Vec<Option<Token>>,
    pub unknown: Option<u32>,
    pub is_byte_level: bool,
}

impl Vocabulary {
    /// Reads a `tokenizer.json`, which is much quicker than loading it.
    pub fn read(json: &[u8]) -> Result<Self> {
        let file: File = serde_json::from_slice(json)?;
        let unreadable = || Code::InvalidTokenizer.error("The vocabulary cannot be read.");
        let (mut vocab, scores) = file.model.tokens().ok_or_else(unreadable)?;
        file.number_added_tokens(&mut vocab, scores.len());
        Ok(Self::new(&file, vocab.into_iter().map(|(token, id)| (token.into(), id))))
    }

    /// `spellings` are the file's tokens with their ids, the added ones included.
    pub(in crate::tokenizer) fn new(
        file: &File,
        spellings: impl Iterator<Item = (String, u32)>,
    ) -> Self {
        let parts = [steps(&file.pre_tokenizer), steps(&file.decoder)].concat();
        let is_byte_level = parts.iter().any(|step| step["type"] == "ByteLevel");
        let added: hashbrown::HashMap<_, _> =
            file.added_tokens.iter().map(|token| (&*token.content, token.special)).collect();
        let [prefix, suffix] =
            [&file.model.continuing_subword_prefix, &file.model.end_of_word_suffix]
                .map(|affix| affix.as_deref().filter(|affix| !affix.is_empty()));
        let mut vocabulary = Self { tokens: Vec::new(), unknown: file.model.unk_id, is_byte_level };
        for (spelling, id) in spellings {
            let is_added = added.contains_key(&*spelling);
            let inner = prefix.map(|prefix| spelling.strip_prefix(prefix));
            let text = inner.flatten().unwrap_or(&spelling);
            let (text, after) = suffix
                .and_then(|suffix| text.strip_suffix(suffix))
                .map_or((text, ""), |text| (text, " "));
            let mut bytes =
                match fallback_byte(text).filter(|_| file.model.byte_fallback == Some(true)) {
                    _ if is_added => spelling.clone().into_bytes(),
                    Some(byte) => vec![byte],
                    None if is_byte_level => unspell(text).unwrap_or_else(|| text.into()),
                    None if inner == Some(None) => format!(" {text}").into_bytes(),
                    None => text.replace('▁', " ").into_bytes(),
                };
            bytes.extend(after.bytes());
            if file.model.unk_token.as_ref() == Some(&spelling) {
                vocabulary.unknown = Some(id);
            }
            let is_special = added.get(&*spelling) == Some(&true);
            let is_inner = inner.map(|inner| inner.is_some());
            vocabulary.tokens.resize_with(vocabulary.tokens.len().max(id as usize + 1), || None);
            vocabulary.tokens[id as usize] =
                Some(Token { spelling, bytes, is_special, is_added, is_inner });
        }
        vocabulary
    }

    pub fn get(&self, id: u32) -> Option<&Token> {
        self.tokens.get(id as usize)?.as_ref()
    }

    /// Returns each id and its token, in order.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &Token)> {
        (0..).zip(&self.tokens).filter_map(|(id, token)| Some((id, token.as_ref()?)))
    }

    /// Returns the tokens that are not special.
    pub fn plain(&self) -> impl Iterator<Item = (u32, &Token)> {
        self.iter().filter(|(_, token)| !token.is_special)
    }
}

/// Returns the byte that a byte-fallback token such as `<0x0A>` stands for.
pub fn fallback_byte(token: &str) -> Option<u8> {
    let digits = token.strip_prefix("<0x")?.strip_suffix('>').filter(|digits| digits.len() == 2)?;
    u8::from_str_radix(digits, 16).ok()
}
