//! Turns a window into hashed n-grams of its characters, and of their kinds, which carry over to
//! other languages.

use super::logistic::{Features, Logistic};

const BITS: u32 = 16;
pub const FEATURES: usize = 1 << BITS;

/// Draws the score of a short window towards the bias, since it is less sure.
const SMOOTHING_CHARS: f32 = 12.0;

/// Returns a character's symbol and kind. Scripts other than Latin share one symbol: text in them
/// is never taken for gibberish, so one that the weights never saw is safe too.
const fn classify(c: char) -> (u8, u8) {
    match c {
        // These two ranges come first only for speed.
        '\u{370}'..='\u{1dff}' | '\u{2200}'..='\u{fffc}' => (4, 14),
        'a' | 'e' | 'i' | 'o' | 'u' => (c as u8, 1),
        'a'..='z' => (c as u8, 2),
        'A' | 'E' | 'I' | 'O' | 'U' => (c as u8, 3),
        'A'..='Z' => (c as u8, 4),
        '0'..='9' => (b'0', 5),
        ' ' | '\t'..='\r' | '\u{a0}' => (b' ', 0),
        '.' | ',' | ':' | ';' | '!' | '?' => (c as u8, 6),
        '\'' | '"' | '-' | '(' | ')' => (c as u8, 7),
        '!'..='~' => (c as u8, 8),
        '\0'..='\u{9f}' | '\u{fffd}' => (1, 9),
        '\u{a1}'..='\u{bf}' | '×' | '÷' => (c as u8, 10),
        'À'..='Þ' => (c as u8, 11),
        'ß'..='ÿ' => (c as u8, 12),
        '‘' | '’' | 'ʻ' | 'ʼ' => (b'\'', 7),
        '“' | '”' | '„' => (b'"', 7),
        '–' | '—' => (b'-', 7),
        // These are the rest of Windows-1252, on which legacy fonts put glyphs too.
        '€' | '‚' | 'ƒ' | '†' | '‡' | 'ˆ' | '‰' | '‹' | '˜' | '™' | '›' | 'Ÿ' => {
            (2, 10)
        }
        '\u{100}'..='\u{36f}' | '\u{1e00}'..='\u{1eff}' => (3, 13),
        _ => (4, 14),
    }
}

const LATIN_1: [(u8, u8); 256] = {
    let mut table = [(0, 0); 256];
    let mut code = 0;
    while code < 256 {
        table[code] = classify(code as u8 as char);
        code += 1;
    }
    table
};

/// Calls `visit` with the features at each character, and returns what to scale their sum by.
fn scan(window: &str, mut visit: impl FnMut([u32; 4])) -> f32 {
    let slot = |key: u32| key.wrapping_mul(0x9e37_79b1) >> (32 - BITS);
    let mut symbols = u32::from(b' ');
    let mut kinds = 0u32;
    let mut count = 0.0;
    for c in window.chars() {
        let (symbol, kind) = LATIN_1.get(c as usize).copied().unwrap_or_else(|| classify(c));
        // Indentation and rules would otherwise outweigh the text.
        // One comparison covers both, since a branch on spaces would be mispredicted at each word.
        let compared = std::hint::select_unpredictable(symbol == b' ', 0xff, 0xff_ffff);
        let differences = (symbols ^ (u32::from(symbol) * 0x01_0101)) & compared;
        if differences | u32::from(symbol <= 4) == 0 {
            continue;
        }
        symbols = symbols << 8 | u32::from(symbol);
        kinds = kinds << 4 | u32::from(kind);
        count += 1.0;
        visit([
            slot(symbols & 0xffff | 1 << 24),
            slot(symbols & 0xff_ffff | 2 << 24),
            slot(kinds & 0xfff | 3 << 24),
            slot(kinds & 0xf_ffff | 4 << 24),
        ]);
    }
    1.0 / (count + SMOOTHING_CHARS)
}

pub fn features(window: &str) -> Features {
    let mut indices = Vec::new();
    let scale = scan(window, |found| indices.extend(found));
    indices.into_iter().map(|index| (index, scale)).collect()
}

/// Computes the same as `model.logit(&features(window))`, without the list.
pub fn logit(model: &Logistic, window: &str) -> f32 {
    let weights: &[f32; FEATURES] = model.weights[..].try_into().expect("an n-gram model");
    let mut sums = [0.0; 4];
    let scale = scan(window, |found| {
        sums.iter_mut().zip(found).for_each(|(sum, index)| *sum += weights[index as usize])
    });
    model.bias + scale * sums.iter().sum::<f32>()
}
