//! Tells a generated string from a name that someone chose.

const MIN_RANDOM_CHARS: usize = 8;

/// Returns whether enough of `value` is neither words nor numbers.
pub fn is_random(value: &str) -> bool {
    let random: usize = random_parts(value).map(str::len).sum();
    random >= MIN_RANDOM_CHARS && random * 3 >= value.len()
}

/// Returns the runs of letters and digits in `value` that look generated.
pub fn random_parts(value: &str) -> impl Iterator<Item = &str> {
    value.split(|c: char| !c.is_ascii_alphanumeric()).filter(|part| !is_readable(part.as_bytes()))
}

/// Returns whether `part` is a number, or words as in `base64EncodedKey`.
fn is_readable(part: &[u8]) -> bool {
    let count = |is_kind: fn(&u8) -> bool| part.iter().filter(|byte| is_kind(byte)).count();
    let letters = count(u8::is_ascii_alphabetic);
    let is_vowel = |byte: &u8| b"aeiouy".contains(&byte.to_ascii_lowercase());
    if letters == 0 || part.len() < 4 {
        return true;
    }
    if letters < part.len() && count(u8::is_ascii_hexdigit) == part.len() {
        return false;
    }
    let same_word = |a: &u8, b: &u8| {
        a.is_ascii_digit() == b.is_ascii_digit()
            && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
    };
    let is_pronounceable = |word: &[u8]| {
        let mut consonants = word.split(|byte| is_vowel(byte) || byte.is_ascii_digit());
        consonants.all(|run| run.len() < 5)
    };
    part.chunk_by(same_word).count() * 3 <= part.len()
        && part.chunk_by(same_word).all(is_pronounceable)
        && count(is_vowel) * 4 >= letters
}
