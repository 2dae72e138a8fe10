//! An encoder with a head that classifies a text, or gives it a value.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;

use super::kernels::Kernel;
use super::layers::{Linear, Matrix, values};
use super::{Bert, Config, Pooling, map_weights};
use crate::models::Device;
use crate::models::weights::Weights;

pub struct BertClassifier {
    bert: Bert,
    dense: Linear,
    output: Linear,
    pub labels: Vec<String>,
    pub is_regression: bool,
    is_multi_label: bool,
}

impl BertClassifier {
    pub fn load(folder: &Path, config: &Config, device: Device) -> Result<Self> {
        // `transformers` leaves the labels out of the file if they are its two defaults.
        let labels = match &config.id2label {
            Some(labels) if !labels.is_empty() => labels.values().cloned().collect_vec(),
            _ => vec!["LABEL_0".into(), "LABEL_1".into()],
        };
        let (dense, output) = match &*config.model_type {
            "bert" => ("pooler.dense", "classifier"),
            _ => ("classifier.dense", "classifier.out_proj"),
        };
        let problem = config.problem_type.as_deref();
        let is_multi_label = problem == Some("multi_label_classification");
        let file = map_weights(folder)?;
        let weights = Weights::new(&file)?;
        Ok(Self {
            dense: weights.linear(dense, config.hidden_size, config.hidden_size)?,
            output: weights.linear(output, config.hidden_size, labels.len())?,
            bert: Bert::load(folder, config, config.max_tokens(), device)?,
            is_regression: problem == Some("regression") || (labels.len() == 1 && !is_multi_label),
            is_multi_label,
            labels,
        })
    }

    /// Returns, for each text, each label's probability or a regression's value.
    pub fn scores(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let pooled = self.bert.pooled(texts, Pooling::FirstToken)?;
        let pooled = Matrix::from_shape_vec((texts.len(), self.dense.bias.len()), pooled.concat())?;
        let mut logits = self.output.apply(&self.dense.apply(&pooled).mapv_into(libm::tanhf));
        if self.is_multi_label {
            logits.mapv_inplace(|logit| 1.0 / (1.0 + libm::expf(-logit)));
        } else if !self.is_regression {
            Kernel::Softmax(self.labels.len()).apply(values(&mut logits));
        }
        Ok(values(&mut logits).chunks(self.labels.len()).map(Vec::from).collect())
    }
}
