//! Rewrites the tensors of a safetensors file that have a row for each token.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Result, bail};
use half::{bf16, f16};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

/// Sums the sizes of all tensors written, which the index of a sharded model records.
#[derive(Default)]
pub struct Sizes {
    pub bytes: usize,
    pub parameters: usize,
}

/// Returns the axis that runs over tokens, if there is one. A tensor whose name puts it within a
/// layer or over positions has that length only by chance.
fn token_axis(name: &str, shape: &[usize], rows: usize) -> Option<usize> {
    let is_other = |part: &str| {
        part.parse::<u32>().is_ok()
            || ["pos", "wpe", "norm", "ln_", "dense", "pooler"]
                .iter()
                .any(|word| part.to_lowercase().contains(word))
    };
    // BART's bias is one row, with a column for each token.
    let axis = usize::from(shape.len() == 2 && shape[0] == 1);
    // A layer that predicts a further token, as DeepSeek-V3 has, holds copies of both tables.
    let is_copy =
        [".embed_tokens.weight", ".shared_head.head.weight"].iter().any(|end| name.ends_with(end));
    (shape.get(axis) == Some(&rows) && (is_copy || !name.split('.').any(is_other))).then_some(axis)
}

/// Returns the names of the tensors that changed. New row `n` is the mean of the old rows
/// `sources[n]`.
pub fn rewrite(
    from: &Path,
    to: &Path,
    old_rows: usize,
    sources: &[Vec<u32>],
    sizes: &mut Sizes,
) -> Result<Vec<String>> {
    // The file is mapped because a shard may be larger than memory.
    // SAFETY: this process only reads the file. As with every reader of safetensors, no other
    // process may change it meanwhile.
    let bytes = unsafe { memmap2::Mmap::map(&File::open(from)?)? };
    let metadata = SafeTensors::read_metadata(&bytes)?.1;
    let mut tensors = SafeTensors::deserialize(&bytes)?.tensors();
    tensors.sort_by(|a, b| a.0.cmp(&b.0));
    let mut changed = Vec::new();
    for (index, (name, tensor)) in tensors.iter().enumerate() {
        let Some(axis) = token_axis(name, tensor.shape(), old_rows) else { continue };
        let data = match tensor.dtype() {
            Dtype::F32 => means(
                tensor.data(),
                old_rows,
                sources,
                |b| f32::from_le_bytes(b).into(),
                |x| (x as f32).to_le_bytes(),
            ),
            Dtype::F16 => means(
                tensor.data(),
                old_rows,
                sources,
                |b| f16::from_le_bytes(b).into(),
                |x| f16::from_f64(x).to_le_bytes(),
            ),
            Dtype::BF16 => means(
                tensor.data(),
                old_rows,
                sources,
                |b| bf16::from_le_bytes(b).into(),
                |x| bf16::from_f64(x).to_le_bytes(),
            ),
            other => bail!(
                "{name} is {other:?}, and only F32, F16 and BF16 can be averaged; transfer before \
                 quantizing"
            ),
        };
        let mut shape = tensor.shape().to_vec();
        shape[axis] = sources.len();
        changed.push((index, shape, data));
    }
    for (index, shape, data) in &changed {
        tensors[*index].1 = TensorView::new(tensors[*index].1.dtype(), shape.clone(), data)?;
    }
    for (_, tensor) in &tensors {
        sizes.bytes += tensor.data().len();
        sizes.parameters += tensor.shape().iter().product::<usize>();
    }
    let names = changed.iter().map(|(index, ..)| tensors[*index].0.clone()).collect();
    if changed.is_empty() {
        fs::copy(from, to)?;
    } else {
        safetensors::serialize_to_file(tensors, metadata.metadata().clone(), to)?;
        fs::set_permissions(to, fs::metadata(from)?.permissions())?;
    }
    Ok(names)
}

/// Returns a row for each of `sources`. A token with no source gets the mean of all rows.
fn means<const N: usize>(
    data: &[u8],
    rows: usize,
    sources: &[Vec<u32>],
    read: fn([u8; N]) -> f64,
    write: fn(f64) -> [u8; N],
) -> Vec<u8> {
    let values = data.as_chunks::<N>().0;
    let all = (0..rows as u32).collect::<Vec<_>>();
    let row = |id: &u32| &values[*id as usize * (values.len() / rows)..][..values.len() / rows];
    let mean = |ids: &[u32]| -> Vec<u8> {
        let mut sums: Vec<f64> = row(&ids[0]).iter().copied().map(read).collect();
        ids[1..].iter().for_each(|id| {
            sums.iter_mut().zip(row(id)).for_each(|(sum, value)| *sum += read(*value))
        });
        sums.into_iter().flat_map(|sum| write(sum / ids.len() as f64)).collect()
    };
    let mean_of_all = std::cell::LazyCell::new(|| mean(&all));
    let new_row = |ids: &Vec<u32>| match &ids[..] {
        [] => mean_of_all.clone(),
        [id] => row(id).as_flattened().to_vec(),
        ids => mean(ids),
    };
    sources.iter().flat_map(new_row).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_tensor_in_a_layer_has_tokens_only_if_it_is_named_for_them() {
        let names = ["embed_tokens", "shared_head.head", "mlp.up_proj"];
        let axis = |name| super::token_axis(&format!("model.layers.61.{name}.weight"), &[9, 4], 9);
        assert_eq!(names.map(axis), [Some(0), Some(0), None]);
    }
}
