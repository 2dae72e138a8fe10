//! Reads a model's tensors by the names that `transformers` gives them, and checks their shapes.

use anyhow::{Context, Result, bail, ensure};
use half::{bf16, f16};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use super::bert::layers::{LayerNorm, Linear, Matrix};

pub struct Weights<'a>(SafeTensors<'a>);

impl<'a> Weights<'a> {
    pub fn new(safetensors: &'a [u8]) -> Result<Self> {
        Ok(Self(SafeTensors::deserialize(safetensors).context("its weights are damaged")?))
    }

    /// A model with a head keeps its encoder under a prefix, and old ones have TensorFlow's names.
    fn tensor(&self, name: &str) -> Result<TensorView<'a>> {
        let old = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta");
        let names = ["", "bert.", "roberta."]
            .map(|prefix| [name, &old].map(|name| format!("{prefix}{name}")));
        let found = names.as_flattened().iter().find_map(|name| self.0.tensor(name).ok());
        found.with_context(|| format!("it has no `{name}`"))
    }

    pub fn linear(&self, name: &str, inputs: usize, outputs: usize) -> Result<Linear> {
        Ok(Linear {
            weight: self.matrix(&format!("{name}.weight"), outputs, inputs)?,
            bias: self.values(&format!("{name}.bias"), &[outputs])?,
        })
    }

    pub fn layer_norm(&self, name: &str, width: usize, epsilon: f32) -> Result<LayerNorm> {
        Ok(LayerNorm {
            weight: self.values(&format!("{name}.weight"), &[width])?,
            bias: self.values(&format!("{name}.bias"), &[width])?,
            epsilon,
        })
    }

    pub fn matrix(&self, name: &str, rows: usize, columns: usize) -> Result<Matrix> {
        Ok(Matrix::from_shape_vec((rows, columns), self.values(name, &[rows, columns])?)?)
    }

    pub fn shape(&self, name: &str) -> Option<Vec<usize>> {
        Some(self.0.tensor(name).ok()?.shape().into())
    }

    pub fn values(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let tensor = self.tensor(name)?;
        ensure!(tensor.shape() == shape, "`{name}` does not have the shape {shape:?}");
        let data = tensor.data();
        Ok(match tensor.dtype() {
            Dtype::F32 => bytemuck::pod_collect_to_vec(data),
            Dtype::F16 => convert(data, |bytes| f16::from_le_bytes(bytes).to_f32()),
            Dtype::BF16 => convert(data, |bytes| bf16::from_le_bytes(bytes).to_f32()),
            Dtype::F64 => convert(data, |bytes| f64::from_le_bytes(bytes) as f32),
            // A static model may be quantized to bytes, and may map its tokens to rows.
            Dtype::I8 if name == "embeddings" => {
                convert(data, |bytes| i8::from_le_bytes(bytes).into())
            }
            Dtype::I32 => convert(data, |bytes| i32::from_le_bytes(bytes) as f32),
            Dtype::I64 => convert(data, |bytes| i64::from_le_bytes(bytes) as f32),
            other => bail!("`{name}` has the type {other}"),
        })
    }
}

fn convert<const N: usize>(data: &[u8], value: impl Fn([u8; N]) -> f32) -> Vec<f32> {
    data.as_chunks().0.iter().copied().map(value).collect()
}
