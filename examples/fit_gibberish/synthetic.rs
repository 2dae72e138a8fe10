//! Made-up gibberish, and made-up languages. No real gibberish is trained on.

use std::collections::{BTreeMap, HashMap};

use fastrand::Rng;

const LOWER: &str = "abcdefghijklmnopqrstuvwxyz";
const UPPER: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const MARKS: &str = "!\"#$%&'()*+,-./0123456789:;<=>?@[\\]^_`{|}~";

fn pick(rng: &mut Rng, from: &str) -> char {
    from.chars().nth(rng.usize(..from.chars().count())).expect("within its length")
}

/// Returns `text`, in another script, as if it had been typed in a font that draws that script's
/// glyphs on the keys of Windows-1252, and then shown without the font.
pub fn legacy_font(text: &str, rng: &mut Rng) -> String {
    let high: String = ('\u{a1}'..='ÿ').chain("€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ".chars()).collect();
    let high_letters: String = ('À'..='ÿ').collect();
    // A font keeps to the keyboard, to the upper half, or to both; and typists get the commonest
    // glyphs without shift.
    let layouts: [[f32; 5]; 7] = [
        [6., 2., 2., 0., 0.],
        [4., 3., 3., 0., 0.],
        [4., 5., 1., 0., 0.],
        [1., 6., 2., 0., 0.],
        [4., 2., 2., 2., 0.],
        [0., 0., 0., 1., 0.],
        [0., 0., 0., 0., 1.],
    ];
    let layout = layouts[rng.usize(..layouts.len())];
    let key = |rng: &mut Rng| {
        let mut left = rng.f32() * layout.iter().sum::<f32>();
        let row = layout.iter().position(|weight| (left -= weight, left < 0.0).1).unwrap_or(0);
        pick(rng, [LOWER, UPPER, MARKS, &high, &high_letters][row])
    };
    // Many letters are drawn from a body and a stroke or two, and the strokes are shared.
    let strokes = [key(rng), key(rng), key(rng)];
    let compound = rng.f32() * 0.5;
    let mut glyphs = HashMap::new();
    let mut glyph = |c: char| -> String {
        let new = || {
            let body = key(rng);
            let stroke = (rng.f32() < compound).then(|| strokes[rng.usize(..3)]);
            [body].into_iter().chain(stroke).collect::<String>()
        };
        glyphs.entry(c).or_insert_with(new).clone()
    };
    text.chars()
        .filter(|c| !c.is_ascii_alphabetic())
        .map(|c| if c.is_ascii() || c.is_whitespace() { c.to_string() } else { glyph(c) })
        .collect()
}

/// Imitates fingers wandering over a keyboard.
pub fn keyboard_mash(length: usize, rng: &mut Rng) -> String {
    const ROWS: [&[u8]; 4] = [b"1234567890-", b"qwertyuiop[", b"asdfghjkl;'", b"zxcvbnm,./ "];
    let spaces = rng.f32() * 0.2;
    let jumps = 0.2 + rng.f32() * 0.8;
    let home = rng.f32();
    let shouts = rng.u8(..6) == 0;
    let mut row = 2;
    let mut column = 0usize;
    let key = |_| {
        if rng.f32() < jumps {
            row = if rng.f32() < home { 2 } else { [0, 1, 1, 1, 2, 2, 3, 3][rng.usize(..8)] };
            column = rng.usize(..10);
        }
        column = (column + rng.usize(..3)).saturating_sub(1).min(10);
        let c = if rng.f32() < spaces { ' ' } else { char::from(ROWS[row][column]) };
        if shouts { c.to_ascii_uppercase() } else { c }
    };
    (0..length).map(key).collect()
}

/// Returns Latin `text` in the spelling of a language that does not exist: some vowels trade places
/// or gain accents, and so do some consonants. It stands in for the languages that the weights
/// never see.
pub fn respelled(text: &str, rng: &mut Rng) -> String {
    let mut spelling = BTreeMap::new();
    for (letters, others, changes) in [
        ("aeiou", "aeiouyàáâãäåèéêëìíîïòóôõöøùúûüāēīōūɛɔ", 4),
        ("bcdfghjklmnpqrstvwz", "bcdfghjklmnpqrstvwxyzñçðþšžŋɗ'", 8),
    ] {
        for _ in 0..rng.usize(..=changes) {
            spelling.insert(pick(rng, letters), pick(rng, others));
        }
    }
    text.chars().map(|c| spelling.get(&c).copied().unwrap_or(c)).collect()
}

/// Returns `text`, in another script, with Latin letters for some of its own, as OCR and makeshift
/// keyboards leave it. People can still read that.
pub fn with_look_alikes(text: &str, rng: &mut Rng) -> String {
    let share = rng.f32() * 0.6;
    let mut stand_ins = HashMap::new();
    let mut stand_in = |c: char| {
        *stand_ins
            .entry(c)
            .or_insert_with(|| if rng.f32() < share { pick(rng, "aceopxyrTHMBK") } else { c })
    };
    text.chars().map(|c| if c.is_ascii() { c } else { stand_in(c) }).collect()
}
