//! Draws the labelled windows that the weights are fitted to.

use fastrand::Rng;

use crate::synthetic::{keyboard_mash, legacy_font, respelled, with_look_alikes};

/// The texts that may be trained on.
#[derive(Default)]
pub struct Sources {
    /// Web pages in the Latin script, and in others.
    pub latin: Vec<String>,
    pub other_scripts: Vec<String>,
    /// Those of the others that have an alphabet or a syllabary, which is what legacy fonts were made for.
    pub alphabetic: Vec<String>,
    /// Source code and documentation.
    pub technical: Vec<String>,
}

/// A stretch of at most `length` characters from one of `texts`.
fn stretch(texts: &[String], length: usize, random: &mut Rng) -> String {
    let text = &texts[random.usize(..texts.len())];
    let start = text.floor_char_boundary(random.usize(..=text.len().saturating_sub(length)));
    text[start..].chars().take(length).collect()
}

impl Sources {
    /// A window, and whether it is gibberish.
    pub fn draw(&self, random: &mut Rng) -> (String, bool) {
        let length =
            if random.u8(..4) == 0 { random.usize(25..150) } else { random.usize(150..350) };
        match random.u8(..100) {
            0..22 => (stretch(&self.latin, length, random), false),
            22..32 => (respelled(&stretch(&self.latin, length, random), random), false),
            32..34 => (stretch(&self.latin, length, random).to_uppercase(), false),
            34..38 => (stretch(&self.other_scripts, length, random), false),
            38..40 => (with_look_alikes(&stretch(&self.alphabetic, length, random), random), false),
            40..66 => (stretch(&self.technical, length, random), false),
            66..70 => (keyboard_mash(length, random), true),
            _ => loop {
                let text = stretch(&self.alphabetic, length, random);
                if text.chars().filter(|c| !c.is_ascii()).count() * 10 > length * 6 {
                    break (legacy_font(&text, random).chars().take(length).collect(), true);
                }
            },
        }
    }
}
