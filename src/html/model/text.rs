//! What a block's text shows, in any language.

/// A block is judged by its opening words, which is where a notice or a byline gives itself away.
const MAX_WORDS: usize = 20;
const MAX_WORD_BYTES: usize = 24;

/// Counts characters. Those from U+3000 on, which are mostly Chinese, Japanese and Korean, count
/// three times, so that a length says about as much in one language as in another.
pub fn length(text: &str) -> f32 {
    let weight = |byte: u8| u32::from(byte & 0xc0 != 0x80) + 2 * u32::from(byte >= 0xe3);
    text.bytes().map(weight).sum::<u32>() as f32
}

/// Calls `visit` on the text's first words, in lower case. Each number is `0`.
pub fn opening_words(text: &str, mut visit: impl FnMut(&str)) {
    let mut lower = String::new();
    let words = text.split(|character: char| !character.is_alphanumeric() && character != '©');
    for word in words.filter(|word| !word.is_empty()).take(MAX_WORDS) {
        if word.as_bytes()[0].is_ascii_digit() {
            visit("0");
        } else {
            lower.clear();
            lower.push_str(&word[..word.floor_char_boundary(MAX_WORD_BYTES)]);
            lower.make_ascii_lowercase();
            visit(&lower);
        }
    }
}

#[derive(Default)]
pub struct Characters {
    pub spaces: f32,
    pub lines: f32,
    pub capitals: f32,
    pub digits: f32,
    pub commas: f32,
    pub sentences: f32,
    /// Signs that part the items of a menu or a byline.
    pub separators: f32,
    /// Classifies the last character: a full stop, another end of a sentence, a colon, an
    /// ellipsis, or anything else.
    pub ending: f32,
}

impl Characters {
    pub fn of(text: &str) -> Self {
        let mut counts = [0_u32; 7];
        for character in text.chars() {
            let class = match character {
                'a'..='z' => continue,
                ' ' => 0,
                '\n' => 1,
                'A'..='Z' | 'А'..='Я' | 'Α'..='Ω' => 2,
                '0'..='9' => 3,
                ',' | ';' | '，' | '、' | '،' => 4,
                '.' | '?' | '!' | '。' | '？' | '！' | '।' | '۔' | '؟' => 5,
                '|' | '/' | '>' | '»' | '›' | '·' | '•' | '©' | '@' | ':' => 6,
                _ => continue,
            };
            counts[class] += 1;
        }
        let [spaces, lines, capitals, digits, commas, sentences, separators] =
            counts.map(|count| count as f32);
        let unquoted = text.trim_end_matches(['"', '\'', '”', '’', ')', ']', '」']);
        let ending = match unquoted.chars().next_back() {
            _ if unquoted.ends_with("...") || unquoted.ends_with('…') => 0.0,
            Some('.' | '。' | '।' | '۔') => 4.0,
            Some(':' | '：') => 3.0,
            Some('?' | '!' | '？' | '！' | '؟') => 2.0,
            _ => 1.0,
        };
        Self { spaces, lines, capitals, digits, commas, sentences, separators, ending }
    }
}
