//! Finds the rows of the input matrix that stand for a text's words, subwords and word n-grams.

use std::ops::Range;

use anyhow::{Result, ensure};
use hashbrown::{HashMap, HashTable};
use itertools::Itertools;

use super::file::{Cursor, Header};

pub const END_OF_LINE: &[u8] = b"</s>";
pub const LABEL_PREFIX: &str = "__label__";
const HASH_START: u32 = 2_166_136_261;
/// The subword cache is emptied once its rows and its words' bytes add up to more than this.
const MAX_CACHED_ROWS: usize = 1 << 21;

/// Returns the words of `text` and then the end of the line. As in fastText, a `</s>` in the text
/// ends it.
pub fn words(text: &str) -> impl Iterator<Item = &[u8]> {
    let words = text.as_bytes().split(|byte| matches!(byte, b' ' | b'\t'..=b'\r' | 0));
    let words = words.filter(|word| !word.is_empty()).take_while(|word| *word != END_OF_LINE);
    words.chain([END_OF_LINE])
}

/// This is FNV-1a, except that fastText takes each byte as signed.
fn extend_hash(hash: u32, bytes: &[u8]) -> u32 {
    bytes.iter().fold(hash, |hash, byte| (hash ^ *byte as i8 as u32).wrapping_mul(16_777_619))
}

pub fn hash(word: &[u8]) -> u32 {
    extend_hash(HASH_START, word)
}

/// Numbers words in the order in which they are added.
#[derive(Default)]
pub struct WordIndex {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// Holds each word's hash and number.
    table: HashTable<(u32, u32)>,
}

/// Spreads a hash over 64 bits, since the hash table reads the top bits too.
fn widen(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32)
}

impl WordIndex {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn word(&self, number: usize) -> &[u8] {
        &self.bytes[number.checked_sub(1).map_or(0, |last| self.ends[last])..self.ends[number]]
    }

    pub fn find(&self, word: &[u8], hash: u32) -> Option<u32> {
        let is_same =
            |(other, number): &(u32, u32)| *other == hash && self.word(*number as usize) == word;
        self.table.find(widen(hash), is_same).map(|(_, number)| *number)
    }

    pub fn add(&mut self, word: &[u8], hash: u32) -> u32 {
        let number = self.len() as u32;
        self.bytes.extend(word);
        self.ends.push(self.bytes.len());
        self.table.insert_unique(widen(hash), (hash, number), |(hash, _)| widen(*hash));
        number
    }
}

/// How runs of words are hashed into buckets.
#[derive(Clone, Copy)]
pub struct WordNgrams {
    pub max_words: usize,
    pub buckets: u32,
}

impl WordNgrams {
    /// Calls `visit` with the bucket of each run of two or more words, given the words' hashes.
    pub fn for_each_bucket(self, hashes: &[u32], mut visit: impl FnMut(u32)) {
        if self.buckets == 0 {
            return;
        }
        let signed = |hash: &u32| *hash as i32 as u64;
        for (start, first) in hashes.iter().enumerate() {
            let mut hash = signed(first);
            for next in hashes[start..].iter().take(self.max_words).skip(1) {
                hash = hash.wrapping_mul(116_049_371).wrapping_add(signed(next));
                visit((hash % u64::from(self.buckets)) as u32);
            }
        }
    }
}

/// Remembers the rows of recent words, since a word has dozens of subwords.
#[derive(Default)]
pub struct SubwordCache {
    words: WordIndex,
    ranges: Vec<Range<usize>>,
    rows: Vec<u32>,
}

pub struct Dictionary {
    /// Holds the words, and after them the labels.
    entries: WordIndex,
    word_count: u32,
    pub labels: Vec<String>,
    pub label_counts: Vec<i64>,
    pub ngrams: WordNgrams,
    min_subword: usize,
    max_subword: usize,
    /// Quantizing may keep only some buckets. This gives each of those its new number.
    kept_buckets: Option<HashMap<u32, u32>>,
}

impl Dictionary {
    pub fn read(cursor: &mut Cursor, header: &Header) -> Result<Self> {
        let entry_count = cursor.count32()?;
        let word_count = cursor.count32()?;
        let label_count = cursor.count32()?;
        ensure!(label_count > 0 && word_count + label_count == entry_count, "it has no labels");
        cursor.i64()?;
        let kept_count = cursor.i64()?;
        let mut entries = WordIndex::default();
        let mut labels = Vec::new();
        let mut label_counts = Vec::new();
        for number in 0..entry_count {
            let word = cursor.word()?;
            let count = cursor.i64()?;
            ensure!(cursor.flag()? == (number >= word_count), "its labels are out of place");
            let hash = hash(word);
            ensure!(entries.find(word, hash).is_none(), "it has a word twice");
            entries.add(word, hash);
            if number >= word_count {
                let name = word.strip_prefix(LABEL_PREFIX.as_bytes()).unwrap_or(word);
                labels.push(String::from_utf8_lossy(name).into());
                label_counts.push(count);
            }
        }
        let pair = |_| anyhow::Ok((cursor.count32()? as u32, cursor.count32()? as u32));
        Ok(Self {
            kept_buckets: (kept_count >= 0)
                .then(|| (0..kept_count).map(pair).try_collect())
                .transpose()?,
            entries,
            word_count: word_count as u32,
            labels,
            label_counts,
            ngrams: WordNgrams { max_words: header.word_ngrams, buckets: header.buckets as u32 },
            min_subword: header.min_subword,
            max_subword: header.max_subword,
        })
    }

    /// Returns how many rows the input matrix must have.
    pub fn row_count(&self) -> usize {
        let kept = |kept: &HashMap<_, u32>| kept.values().max().map_or(0, |last| last + 1);
        self.word_count as usize
            + self.kept_buckets.as_ref().map_or(self.ngrams.buckets, kept) as usize
    }

    pub fn push_bucket(&self, bucket: u32, rows: &mut Vec<u32>) {
        let number = self.kept_buckets.as_ref().map_or(Some(&bucket), |kept| kept.get(&bucket));
        rows.extend(number.map(|number| self.word_count + number));
    }

    /// Appends the rows of a word and its subwords, and returns its hash. A label has neither.
    pub fn push_word(
        &self,
        word: &[u8],
        cache: &mut SubwordCache,
        rows: &mut Vec<u32>,
    ) -> Option<u32> {
        let hash = hash(word);
        if let Some(cached) = cache.words.find(word, hash) {
            rows.extend(&cache.rows[cache.ranges[cached as usize].clone()]);
            return Some(hash);
        }
        let number = self.entries.find(word, hash);
        let looks_like_label = || word.starts_with(LABEL_PREFIX.as_bytes());
        if number.map_or_else(looks_like_label, |number| number >= self.word_count) {
            return None;
        }
        let start = rows.len();
        rows.extend(number);
        if self.max_subword > 0 && word != END_OF_LINE {
            self.push_subwords(&[b"<", word, b">"].concat(), rows);
            if cache.rows.len() + cache.words.bytes.len() > MAX_CACHED_ROWS {
                *cache = SubwordCache::default();
            }
            cache.words.add(word, hash);
            cache.ranges.push(cache.rows.len()..cache.rows.len() + rows.len() - start);
            cache.rows.extend(&rows[start..]);
        }
        Some(hash)
    }

    fn push_subwords(&self, marked: &[u8], rows: &mut Vec<u32>) {
        let is_continuation = |byte: &u8| byte & 0xc0 == 0x80;
        for start in marked.iter().positions(|byte| !is_continuation(byte)) {
            let mut hash = HASH_START;
            let characters = marked[start..].chunk_by(|_, next| is_continuation(next));
            for (character, length) in characters.zip(1..=self.max_subword) {
                hash = extend_hash(hash, character);
                let is_only_a_mark = length == 1 && (start == 0 || start == marked.len() - 1);
                if length >= self.min_subword && !is_only_a_mark {
                    self.push_bucket(hash % self.ngrams.buckets, rows);
                }
            }
        }
    }
}
