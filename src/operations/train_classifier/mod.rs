//! `train_classifier` makes a fastText model that tells one corpus's documents from another's.

mod stages;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::stages::{GatherExamples, LearnClassifier, Learned};
use super::shared::{Context, InputRef, OperationSpec, StageRunner, Upstream};
use crate::error::{Code, Error, Result, check_fraction, check_within};
use crate::measure::PrecisionRecall;
use crate::models::fasttext::training::LABELS;
use crate::models::{FASTTEXT_FILE, INFO_FILE, ModelInfo};
use crate::name::{Kind, Name};
use crate::resource::ModelContents;
use crate::store::NewObject;

/// Under this area, the two corpora are hardly told apart.
const LOW_AUC: f64 = 0.6;

/// Trains a classifier on words and their n-grams, with the labels `positive` and `negative`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TrainClassifierSpec {
    /// A corpus of the kind of text that is wanted.
    pub positive: Name,
    /// A corpus of the text that it is to be told from. By default, the job's corpus.
    #[serde(default)]
    pub negative: Option<Name>,
    /// Of a larger corpus, a sample of about this many documents is taken.
    #[serde(default = "number::<200_000>")]
    pub max_documents: u32,
    /// The longest run of words that counts.
    #[serde(default = "number::<2>")]
    pub word_ngrams: u32,
    #[serde(default = "number::<5>")]
    pub epochs: u32,
    /// The share of the documents that are measured on, and not trained on.
    #[serde(default = "tenth")]
    pub holdout: f64,
    #[serde(default)]
    pub seed: u64,
}

fn number<const N: u32>() -> u32 {
    N
}

fn tenth() -> f64 {
    0.1
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ClassCounts {
    pub positive: u64,
    pub negative: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TrainClassifierResult {
    pub model: Name,
    /// How many documents it was trained on.
    pub trained: ClassCounts,
    pub held_out: ClassCounts,
    /// The area under the ROC curve, on the holdout. Null unless that has both labels.
    pub auc: Option<f64>,
    /// A point for each percent of recall, on the holdout.
    pub precision_recall: Vec<PrecisionRecall>,
    pub seconds: f64,
}

impl OperationSpec for TrainClassifierSpec {
    type Result = TrainClassifierResult;

    fn stages() -> Vec<StageRunner> {
        vec![StageRunner::of::<GatherExamples>(), StageRunner::of::<LearnClassifier>()]
    }

    fn makes() -> Option<Kind> {
        Some(Kind::Model)
    }

    fn reads_corpus(&self, _: &Upstream) -> bool {
        self.negative.is_none()
    }

    fn main_inputs(&self, upstream: &Upstream) -> Vec<InputRef> {
        let named = |name| vec![InputRef::corpus(name, "/train_classifier/negative")];
        let mut inputs = vec![InputRef::corpus(&self.positive, "/train_classifier/positive")];
        inputs.extend(self.negative.as_ref().map_or_else(|| upstream.corpora.clone(), named));
        inputs
    }

    fn resolve(&mut self, upstream: &Upstream) -> Result<()> {
        if self.main_inputs(upstream)[1..].iter().any(|input| input.name == self.positive) {
            let detail = "The positive and the negative examples must be two corpora.";
            return Err(Error::invalid("/train_classifier/positive", detail));
        }
        check_within("max_documents", self.max_documents, 1..)
            .and(check_within("word_ngrams", self.word_ngrams, 1..=5))
            .and(check_within("epochs", self.epochs, 1..=100))
            .and(check_fraction("holdout", self.holdout))
            .map_err(|error| error.within("/train_classifier"))
    }

    fn run(&self, context: &mut Context) -> Result<TrainClassifierResult> {
        let negative = self.negative.as_ref();
        let negative =
            negative.map_or_else(|| context.corpus(), |name| context.corpus_named(name))?;
        let gather = GatherExamples::new(self, [context.corpus_named(&self.positive)?, negative]);
        let examples = context.stages.run(&gather)?;
        let Learned { file, trained, held_out, quality } =
            context.stages.run_one(&LearnClassifier { spec: self.clone(), examples })?;
        if trained.positive.min(trained.negative) == 0 {
            let detail = "One label has no document to train on. Add some, or lower `holdout`.";
            return Err(Code::NoDocuments.error(detail).at("/train_classifier"));
        }
        let (auc, precision_recall) = quality.unzip();
        match auc {
            None if self.holdout > 0.0 => {
                context.warn("The holdout lacks one of the labels, so nothing was measured.");
            }
            Some(..LOW_AUC) => context.warn("The classifier hardly tells the two corpora apart."),
            _ => {}
        }

        let store = context.stages.store;
        let mut object = NewObject::create(store)?;
        let info = ModelInfo::of_fasttext(LABELS.map(String::from).into());
        let files = vec![object.write(FASTTEXT_FILE, &file.read(store)?)?];
        object.write_json(INFO_FILE, &info)?;
        context.make(object, &ModelContents { info, files })?;
        Ok(TrainClassifierResult {
            model: context.output_name.clone(),
            trained,
            held_out,
            auc,
            precision_recall: precision_recall.unwrap_or_default(),
            seconds: context.seconds(),
        })
    }
}
