//! Splits text into words as the published filters do. They use spaCy, for which punctuation marks
//! are words too.

use xxhash_rust::xxh3::xxh3_64;

use super::script::is_symbol;

/// What the filters need of a document's words, gathered in one scan.
#[derive(Default)]
pub struct Words {
    /// Each word's hash, and the length of all words up to its end.
    pub hashes: Vec<u64>,
    pub ends: Vec<u32>,
    /// The number and total length of the words that are not just punctuation.
    pub proper: usize,
    pub proper_chars: usize,
    pub with_letter: usize,
    /// A bit for each of [`STOP_WORDS`] that occurs.
    pub stop_words: u8,
}

const STOP_WORDS: [&str; 8] = ["the", "be", "to", "of", "and", "that", "have", "with"];

impl Words {
    pub fn new(text: &str) -> Self {
        let mut words = Self::default();
        let mut chars = 0;
        split(text, |word| {
            let length = if word.is_ascii() { word.len() } else { word.chars().count() };
            chars += length as u32;
            words.hashes.push(xxh3_64(word.as_bytes()));
            words.ends.push(chars);
            if !word.chars().all(is_symbol) {
                words.proper += 1;
                words.proper_chars += length;
                words.with_letter += usize::from(word.chars().any(char::is_alphabetic));
                if length <= 4
                    && let Some(index) = STOP_WORDS.iter().position(|stop| *stop == word)
                {
                    words.stop_words |= 1 << index;
                }
            }
        });
        words
    }

    pub fn count(&self) -> usize {
        self.hashes.len()
    }

    /// Returns the length of the `n` words from `start` on, without what lies between them.
    pub fn chars(&self, start: usize, n: usize) -> usize {
        (self.ends[start + n - 1] - start.checked_sub(1).map_or(0, |before| self.ends[before]))
            as usize
    }
}

/// Calls `emit` with each word of `text`.
pub fn split<'a>(text: &'a str, mut emit: impl FnMut(&'a str)) {
    for chunk in text.split_whitespace() {
        if chunk.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            emit(chunk);
            continue;
        }
        let core = chunk.trim_start_matches(is_symbol);
        let before = &chunk[..chunk.len() - core.len()];
        let mut after = &core[core.trim_end_matches(is_symbol).len()..];
        if after.starts_with('.')
            && !after.starts_with("..")
            && is_abbreviation(&core[..core.len() - after.len()])
        {
            after = &after[1..];
        }
        split_marks(before, &mut emit);
        split_core(&core[..core.len() - after.len()], &mut emit);
        split_marks(after, &mut emit);
    }
}

/// Returns whether a full stop after `word` belongs to it.
fn is_abbreviation(word: &str) -> bool {
    const COMMON: [&str; 24] = [
        "Mr", "Mrs", "Ms", "Dr", "Prof", "St", "Jr", "Inc", "Ltd", "Co", "Corp", "vs", "Mt", "Gov",
        "Sen", "Rep", "Jan", "Feb", "Aug", "Sep", "Sept", "Oct", "Nov", "Dec",
    ];
    let is_initials =
        word.split('.').all(|part| part.len() == 1 && part.as_bytes()[0].is_ascii_alphabetic());
    is_initials || COMMON.contains(&word)
}

/// Emits each mark as a word, except that an ellipsis or a row of dashes is a single word.
fn split_marks<'a>(mut marks: &'a str, emit: &mut impl FnMut(&'a str)) {
    while let Some(first) = marks.chars().next() {
        let rest = if matches!(first, '.' | '-' | '=') {
            marks.trim_start_matches(first)
        } else {
            &marks[first.len_utf8()..]
        };
        emit(&marks[..marks.len() - rest.len()]);
        marks = rest;
    }
}

/// Cuts at the marks within a word, except those of addresses and numbers.
fn split_core<'a>(core: &'a str, emit: &mut impl FnMut(&'a str)) {
    let mut start = 0;
    let is_address = core.contains("://") || core.contains('@') || core.starts_with("www.");
    for (at, mark) in core.match_indices(is_symbol).filter(|_| !is_address) {
        let Some(before) = core[start.min(at)..at].chars().next_back() else { continue };
        let Some(after) = core[at + mark.len()..].chars().next() else { continue };
        let (end, is_a_word) = match mark {
            // The contraction is a word, with its apostrophe: `do` `n't`.
            "'" | "’"
                if matches!(
                    &core[at + mark.len()..],
                    "s" | "t" | "re" | "ve" | "ll" | "m" | "d"
                ) =>
            {
                (at - usize::from(before == 'n' && after == 't'), false)
            }
            "." if after == '.' || (before.is_lowercase() && after.is_uppercase()) => (at, true),
            "," | "/" | ":" | "=" if after.is_alphabetic() => (at, true),
            "-" | "–" | "—"
                if after.is_alphabetic()
                    || after == '-'
                    || (before.is_numeric() && after.is_numeric()) =>
            {
                (at, true)
            }
            // Tibetan's mark between syllables and Ethiopic's between words are not punctuation.
            "་" => continue,
            "፡" => (at, false),
            _ if !mark.is_ascii() && !matches!(mark, "’" | "–" | "—") => (at, true),
            _ => continue,
        };
        if end > start {
            emit(&core[start..end]);
        }
        start = end;
        if is_a_word {
            start = core.len() - core[at..].trim_start_matches(mark).len();
            emit(&core[at..start]);
        }
    }
    if start < core.len() {
        emit(&core[start..]);
    }
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn words_are_cut_much_as_spacy_cuts_them() {
        let mut found = Vec::new();
        split(
            "“Don't,” said Dr. Lee's well-read U.S. aide... ($3.50, 1,000 and/or \
             https://a.example/b-c)",
            |word| found.push(word),
        );
        assert_eq!(
            found.join(" "),
            "“ Do n't , ” said Dr. Lee 's well - read U.S. aide ... ( $ 3.50 , 1,000 and / or \
             https://a.example/b-c )"
        );
    }
}
