//! Logistic regression, fitted by stochastic gradient descent.

/// A sparse vector: each feature's index and value.
pub type Features = Vec<(u32, f32)>;

/// Numbers the values of a dense vector, such as an embedding.
pub fn dense(values: Vec<f32>) -> Features {
    (0..).zip(values).collect()
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Logistic {
    pub weights: Vec<f32>,
    pub bias: f32,
}

pub struct Example {
    pub features: Features,
    pub is_gibberish: bool,
    pub importance: f32,
}

pub fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

impl Logistic {
    pub fn zeroed(features: usize) -> Self {
        Self { weights: vec![0.0; features], bias: 0.0 }
    }

    pub fn logit(&self, features: &Features) -> f32 {
        self.bias
            + features
                .iter()
                .map(|(index, value)| self.weights[*index as usize] * value)
                .sum::<f32>()
    }

    /// Moves the model towards `examples`, from wherever it is. The same inputs give the same
    /// model.
    pub fn fit(&mut self, examples: &[Example], epochs: usize, rate: f32) {
        let mut order = (0..examples.len()).collect::<Vec<_>>();
        let mut rng = fastrand::Rng::with_seed(0);
        for epoch in 0..epochs {
            rng.shuffle(&mut order);
            for (done, example) in order.iter().map(|index| &examples[*index]).enumerate() {
                let left =
                    1.0 - (epoch * order.len() + done) as f32 / (epochs * order.len()) as f32;
                let step = (f32::from(example.is_gibberish)
                    - sigmoid(self.logit(&example.features)))
                    * example.importance
                    * rate
                    * left;
                example
                    .features
                    .iter()
                    .for_each(|(index, value)| self.weights[*index as usize] += step * value);
                self.bias += step * 0.01;
            }
        }
    }

    /// Encodes the bias and a scale as little-endian floats, and then each weight as a signed byte.
    pub fn to_bytes(&self) -> Vec<u8> {
        // Most weights are near zero, so the bytes are their square roots.
        let scale =
            self.weights.iter().fold(f32::MIN_POSITIVE, |max, weight| max.max(weight.abs()));
        let weights = self.weights.iter().map(|weight| {
            ((weight.abs() / scale).sqrt() * 127.0).round().copysign(*weight) as i8 as u8
        });
        self.bias.to_le_bytes().into_iter().chain(scale.to_le_bytes()).chain(weights).collect()
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let [bias, scale] =
            [0, 4].map(|at| f32::from_le_bytes(bytes[at..at + 4].try_into().expect("four bytes")));
        let roots = bytes[8..].iter().map(|byte| f32::from(*byte as i8) / 127.0);
        Self { weights: roots.map(|root| root * root.abs() * scale).collect(), bias }
    }
}
