//! The start of a `.bin` or `.ftz` file, and the reading of its little-endian values.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};

use super::loss::Loss;

const MAGIC: i32 = 793_712_314;
const VERSION: i32 = 12;
const SUPERVISED: usize = 3;
const SOFTMAX: i32 = 3;
/// No real model comes near these, and the work for each character of a text grows with them.
const MAX_DIMENSIONS: usize = 1 << 14;
const MAX_NGRAM: usize = 64;

pub fn has_magic(head: &[u8]) -> bool {
    head.starts_with(&MAGIC.to_le_bytes())
}

pub struct Cursor<'a> {
    pub file: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(file: &'a [u8]) -> Self {
        Self { file, at: 0 }
    }

    /// Passes over `count` values of `size` bytes, and returns where they lie.
    pub fn skip(&mut self, count: usize, size: usize) -> Result<Range<usize>> {
        let bytes = count.checked_mul(size).filter(|bytes| *bytes <= self.file.len() - self.at);
        let start = self.at;
        self.at += bytes.context("it is cut short")?;
        Ok(start..self.at)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.file[self.skip(1, N)?].try_into()?)
    }

    pub fn flag(&mut self) -> Result<bool> {
        Ok(self.array()? != [0])
    }

    pub fn count32(&mut self) -> Result<usize> {
        usize::try_from(i32::from_le_bytes(self.array()?)).context("it has a negative size")
    }

    pub fn i64(&mut self) -> Result<i64> {
        Ok(i64::from_le_bytes(self.array()?))
    }

    pub fn count64(&mut self) -> Result<usize> {
        usize::try_from(self.i64()?).context("it has a negative size")
    }

    /// Reads up to a NUL byte.
    pub fn word(&mut self) -> Result<&'a [u8]> {
        let length = memchr::memchr(0, &self.file[self.at..]).context("it is cut short")?;
        Ok(&self.file[self.skip(length + 1, 1)?][..length])
    }
}

/// The training settings that prediction needs.
pub struct Header {
    pub dimensions: usize,
    pub word_ngrams: usize,
    pub loss: Loss,
    pub buckets: usize,
    /// The lengths of subwords, in characters. A maximum of zero means none.
    pub min_subword: usize,
    pub max_subword: usize,
}

impl Header {
    pub fn read(cursor: &mut Cursor) -> Result<Self> {
        ensure!(has_magic(&cursor.array::<4>()?), "it is not a fastText model");
        let version = cursor.count32()?;
        ensure!(version <= VERSION as usize, "it has the unknown version {version}");
        let mut values = [0; 12];
        for value in &mut values {
            *value = cursor.count32()?;
        }
        cursor.skip(1, size_of::<f64>())?;
        let [dimensions, _, _, _, _, word_ngrams, loss, kind, buckets, min_subword, max_subword, _] =
            values;
        ensure!(kind == SUPERVISED, "it holds word vectors, and is no classifier");
        ensure!((1..=MAX_DIMENSIONS).contains(&dimensions), "it has {dimensions} dimensions");
        ensure!(word_ngrams.max(max_subword) <= MAX_NGRAM, "its n-grams are over {MAX_NGRAM} long");
        let loss = match loss {
            1 => Loss::Hierarchical,
            2 | 4 => Loss::Binary,
            3 => Loss::Softmax,
            _ => bail!("it has an unknown loss"),
        };
        // Classifiers of version 11 never used the subwords that their settings name.
        let max_subword = if version == 11 || buckets == 0 { 0 } else { max_subword };
        Ok(Self { dimensions, word_ngrams, loss, buckets, min_subword, max_subword })
    }

    /// Writes the header of a softmax classifier without subwords. The settings that prediction
    /// does not read have fastText's defaults.
    pub fn write(out: &mut Vec<u8>, dimensions: i32, word_ngrams: i32, buckets: i32) {
        let window = 5;
        let epochs = 5;
        let min_count = 1;
        let negatives = 5;
        let update_rate = 100;
        let values =
            [MAGIC, VERSION, dimensions, window, epochs, min_count, negatives, word_ngrams];
        let more = [SOFTMAX, SUPERVISED as i32, buckets, 0, 0, update_rate];
        out.extend(values.into_iter().chain(more).flat_map(i32::to_le_bytes));
        out.extend(1e-4_f64.to_le_bytes());
    }
}
