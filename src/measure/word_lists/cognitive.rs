//! The cognitive score (Uzan et al. 2024) measures whether the strings that take few tokens are
//! also those that people recognize easily.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::Result;
use crate::measure::words::WordEncoder;
use crate::tokenizer::{EncodeOptions, Tokenizer};

/// Holds a string from a lexical decision task, and how people did on it.
pub struct Stimulus {
    pub text: String,
    pub is_word: bool,
    pub reaction_time: f64,
    pub accuracy: f64,
}

/// Correlates chunkability, which is 1 - tokens / characters, with people's reaction time and
/// accuracy in a lexical decision task. Each figure is Pearson's r, and is null if either variable
/// is constant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CognitiveScore {
    /// The mean of the absolute values of the four correlations.
    pub score: Option<f64>,
    pub word_reaction_time: Option<f64>,
    pub word_accuracy: Option<f64>,
    pub non_word_reaction_time: Option<f64>,
    pub non_word_accuracy: Option<f64>,
}

fn pearson(points: &[[f64; 2]]) -> Option<f64> {
    let varies = |side: usize| points.iter().any(|point| point[side] != points[0][side]);
    let means = [0, 1]
        .map(|side| points.iter().map(|point| point[side]).sum::<f64>() / points.len() as f64);
    let moment = |a: usize, b: usize| {
        points.iter().map(|p| (p[a] - means[a]) * (p[b] - means[b])).sum::<f64>()
    };
    (varies(0) && varies(1)).then(|| moment(0, 1) / (moment(0, 0) * moment(1, 1)).sqrt())
}

pub fn cognitive_score(
    tokenizer: &Tokenizer,
    options: EncodeOptions,
    stimuli: &[Stimulus],
) -> Result<CognitiveScore> {
    let mut encoder = WordEncoder::new(tokenizer, options)?;
    let mut points = [const { Vec::new() }; 4];
    for Stimulus { text, is_word, reaction_time, accuracy } in stimuli {
        let chunkability = 1.0 - encoder.tokens(text)?.len() as f64 / text.chars().count() as f64;
        let first = if *is_word { 0 } else { 2 };
        points[first].push([chunkability, *reaction_time]);
        points[first + 1].push([chunkability, *accuracy]);
    }
    let all = points.map(|points| pearson(&points));
    let [word_reaction_time, word_accuracy, non_word_reaction_time, non_word_accuracy] = all;
    let score = all.iter().map(|r| Some(r.as_ref()?.abs() / 4.0)).sum();
    Ok(CognitiveScore {
        score,
        word_reaction_time,
        word_accuracy,
        non_word_reaction_time,
        non_word_accuracy,
    })
}
