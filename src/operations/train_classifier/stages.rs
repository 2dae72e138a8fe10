//! The stages that sample the examples, and learn from them.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{ClassCounts, TrainClassifierSpec};
use crate::corpus::{Corpus, is_held_out};
use crate::error::Result;
use crate::measure::{PrecisionRecall, auc_and_curve};
use crate::models::fasttext::training::Examples;
use crate::operations::shared::{COPYING, TARGET_TASKS, reserve_for_documents, text_bytes};
use crate::shuffle::FrameReader;
use crate::stages::{Stage, Task};
use crate::store::{Blob, Store};

/// Covers the words' numbers, the vocabulary and the model's file.
const BYTES_PER_TEXT_BYTE: u64 = 2;
const TABLE_BYTES: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
struct LabelledSlice {
    slice: Corpus,
    is_positive: bool,
    /// The share of its documents that are taken.
    share: f64,
}

#[derive(Serialize, Deserialize)]
pub struct GatherExamples {
    slices: Vec<LabelledSlice>,
    seed: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Gathered {
    /// Holds this many frames of texts.
    texts: Blob,
    frames: usize,
    is_positive: bool,
}

impl GatherExamples {
    /// `corpora` holds the positive one first.
    pub fn new(spec: &TrainClassifierSpec, corpora: [Corpus; 2]) -> Self {
        let divide = |(corpus, is_positive): (Corpus, bool)| {
            let share = (f64::from(spec.max_documents) / corpus.totals().documents as f64).min(1.0);
            let slices = corpus.divide(TARGET_TASKS).into_iter();
            slices.map(move |slice| LabelledSlice { slice, is_positive, share })
        };
        // Under the holdout's own seed, a small sample would lie wholly in the holdout.
        Self {
            slices: corpora.into_iter().zip([true, false]).flat_map(divide).collect(),
            seed: !spec.seed,
        }
    }
}

impl Stage for GatherExamples {
    const NAME: &'static str = "gather_examples";
    const UNIT: &'static str = "bytes";
    type Output = Gathered;

    fn sizes(&self) -> Vec<u64> {
        text_bytes(self.slices.iter().map(|part| &part.slice))
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Gathered> + Sync> {
        Ok(|task: &mut Task| {
            reserve_for_documents(task, self.slices.iter().map(|part| &part.slice), COPYING)?;
            let LabelledSlice { slice, is_positive, share } = &self.slices[task.index];
            let mut file = task.create_frames::<Vec<String>>("texts")?;
            slice.scan(store, |_, documents| {
                let texts = documents.iter().map(|document| document.text);
                task.advance(documents.text_bytes());
                file.write(
                    &texts.filter(|text| is_held_out(text, *share, self.seed)).map_into().collect(),
                )
            })?;
            Ok(Gathered {
                texts: file.finish()?,
                frames: slice.shards().count(),
                is_positive: *is_positive,
            })
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct LearnClassifier {
    pub spec: TrainClassifierSpec,
    pub examples: Vec<Gathered>,
}

#[derive(Serialize, Deserialize)]
pub struct Learned {
    pub file: Blob,
    pub trained: ClassCounts,
    pub held_out: ClassCounts,
    pub quality: Option<(f64, Vec<PrecisionRecall>)>,
}

impl Stage for LearnClassifier {
    const NAME: &'static str = "learn_classifier";
    const UNIT: &'static str = "epochs";
    type Output = Learned;

    fn sizes(&self) -> Vec<u64> {
        vec![self.spec.epochs.into()]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Learned> + Sync> {
        Ok(|task: &mut Task| {
            let TrainClassifierSpec { word_ngrams, epochs, holdout, seed, .. } = self.spec;
            let bytes: u64 = self.examples.iter().map(|gathered| gathered.texts.bytes).sum();
            task.reserve(TABLE_BYTES + BYTES_PER_TEXT_BYTE * bytes, "Training the classifier")
                .map_err(|error| error.code.error(format!("{error} Or lower `max_documents`.")))?;
            let mut examples = Examples::default();
            let mut held_out_texts = Vec::new();
            let [mut trained, mut held_out] = [ClassCounts::default(); 2];
            for Gathered { texts, frames, is_positive } in &self.examples {
                let mut reader = FrameReader::<Vec<String>>::open(store, texts)?;
                for text in (0..*frames).map(|_| reader.read()).flatten_ok() {
                    let text = text?;
                    let counts = if is_held_out(&text, holdout, seed) {
                        held_out_texts.push((text, *is_positive));
                        &mut held_out
                    } else {
                        examples.add(&text, *is_positive);
                        &mut trained
                    };
                    counts.positive += u64::from(*is_positive);
                    counts.negative += u64::from(!is_positive);
                }
            }
            let model = examples.train(word_ngrams as usize, epochs, seed, || task.advance(1));
            let scored =
                held_out_texts.iter().map(|(text, label)| (model.probability(text), *label));
            let quality = auc_and_curve(scored.collect());
            Ok(Learned {
                file: task.write_bytes("bin", &model.to_bytes())?,
                trained,
                held_out,
                quality,
            })
        })
    }
}
