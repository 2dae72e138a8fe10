//! The stage that encodes each slice with each tokenizer, and tallies the ids.

use serde::{Deserialize, Serialize};

use super::spec::EvaluateSpec;
use crate::corpus::Sample;
use crate::error::Result;
use crate::measure::{GroupTallies, Notes, Tallier, digit_consistency, group_documents};
use crate::memory::TextCost;
use crate::name::Name;
use crate::operations::shared::{MixSlice, reserve_by_text};
use crate::stages::{Stage, Task};
use crate::store::{Blob, Store};
use crate::tokenizer::Tokenizer;

#[derive(Serialize, Deserialize)]
pub struct Measure {
    pub slices: Vec<MixSlice>,
    pub sources: Vec<Name>,
    /// Holds each one's name, and the path of its file.
    pub tokenizers: Vec<(Name, String)>,
    pub sample: Sample,
    pub spec: EvaluateSpec,
    pub finds_untrained: bool,
}

impl Stage for Measure {
    const NAME: &'static str = "measure";
    const UNIT: &'static str = "bytes";
    /// Holds the tallies. The first task also writes its notes on each tokenizer.
    type Output = (Blob, Option<Blob>);

    fn sizes(&self) -> Vec<u64> {
        MixSlice::text_bytes(&self.slices)
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        let load = |(_, path): &(Name, String)| Tokenizer::load(store.read(path)?);
        let tokenizers = self.tokenizers.iter().map(load).collect::<Result<Vec<_>>>()?;
        let check = |tokenizer: &Tokenizer| tokenizer.check_options(self.spec.options());
        tokenizers.iter().try_for_each(check).map_err(|error| error.within("/evaluate"))?;
        // All the tokenizers' caches together get the memory that one would get alone.
        let sampled = (self.sizes().iter().sum::<u64>() as f64 * self.sample.fraction()) as u64;
        let expected_bytes = sampled.min(256 << 20) / tokenizers.len() as u64;
        let options = self.spec.options();
        let worst = tokenizers.iter().map(|tokenizer| tokenizer.memory_cost(options));
        let worst = worst.fold(TextCost::default(), TextCost::max);
        Ok(move |task: &mut Task| {
            let part @ MixSlice { source, slice, .. } = &self.slices[task.index];
            let cost_of =
                |text: &str| if self.sample.contains(text) { worst } else { TextCost::new(1, 0) };
            reserve_by_text(task, self.slices.iter().map(|each| &each.slice), worst, cost_of)?;
            // A cache takes up to half of the bytes that it is sized for.
            let affordable_bytes = 2 * task.budget.bytes as u64 / tokenizers.len() as u64;
            let expected_bytes = expected_bytes.min(affordable_bytes);
            let mut talliers = tokenizers
                .iter()
                .map(|tokenizer| Tallier::new(tokenizer, options, expected_bytes))
                .collect::<Result<Vec<_>>>()?;
            let mut groups = GroupTallies::default();
            let field = self.spec.group_by.as_deref();
            slice.scan(store, |_, shard| {
                let documents = shard.iter().filter(|document| {
                    !document.text.is_empty()
                        && self.sample.contains(document.text)
                        && part.has(*document)
                });
                for (group, texts) in
                    group_documents(documents, field, self.sources[*source].as_str())?
                {
                    let tallies = talliers.iter_mut().map(|tallier| tallier.tally(&texts));
                    groups.add(group, &tallies.collect::<Result<Vec<_>>>()?)?;
                }
                task.advance(shard.text_bytes());
                Ok(())
            })?;
            let notes = |(tokenizer, (name, _)): (&Tokenizer, &(Name, String))| {
                Ok(Notes {
                    speed_warning: tokenizer.speed_warning(name, options),
                    loss_causes: tokenizer.loss_causes()?,
                    digit_consistency: digit_consistency(tokenizer, options)?,
                    unreachable: self
                        .finds_untrained
                        .then(|| tokenizer.unreachable_tokens())
                        .transpose()?,
                })
            };
            let mut file = None;
            if task.index == 0 {
                drop(talliers);
                let all = tokenizers.iter().zip(&self.tokenizers).map(notes);
                file = Some(task.write_frame("notes", &all.collect::<Result<Vec<_>>>()?)?);
            }
            Ok((task.write_frame("tallies", &groups)?, file))
        })
    }
}
