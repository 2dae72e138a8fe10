//! Draws the labelled windows that the weights are fitted to.

use fastrand::Rng;

use crate::synthetic::{keyboard_mash, legacy_font, respelled, with_look_alikes};

/// The texts that may be trained on.
#[derive(Default)]
pub struct TrainingTexts {
    /// Web pages in the Latin script, and in others.
    pub latin: Vec<String>,
    pub other_scripts: Vec<String>,
    /// The pages in other scripts that have an alphabet or a syllabary, which is what legacy fonts
    /// were made for.
    pub alphabetic: Vec<String>,
    /// Source code and documentation.
    pub technical: Vec<String>,
}

/// Returns at most `length` consecutive characters from one of `texts`.
fn excerpt(texts: &[String], length: usize, rng: &mut Rng) -> String {
    let text = &texts[rng.usize(..texts.len())];
    let start = text.floor_char_boundary(rng.usize(..=text.len().saturating_sub(length)));
    text[start..].chars().take(length).collect()
}

impl TrainingTexts {
    /// Returns a window, and whether it is gibberish.
    pub fn draw(&self, rng: &mut Rng) -> (String, bool) {
        let length = if rng.u8(..4) == 0 { rng.usize(25..150) } else { rng.usize(150..350) };
        match rng.u8(..100) {
            0..22 => (excerpt(&self.latin, length, rng), false),
            22..32 => (respelled(&excerpt(&self.latin, length, rng), rng), false),
            32..34 => (excerpt(&self.latin, length, rng).to_uppercase(), false),
            34..38 => (excerpt(&self.other_scripts, length, rng), false),
            38..40 => (with_look_alikes(&excerpt(&self.alphabetic, length, rng), rng), false),
            40..66 => (excerpt(&self.technical, length, rng), false),
            66..70 => (keyboard_mash(length, rng), true),
            _ => loop {
                let text = excerpt(&self.alphabetic, length, rng);
                if text.chars().filter(|c| !c.is_ascii()).count() * 10 > length * 6 {
                    break (legacy_font(&text, rng).chars().take(length).collect(), true);
                }
            },
        }
    }
}
