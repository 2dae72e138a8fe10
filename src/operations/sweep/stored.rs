//! The tokenizers that a sweep keeps with its job, so that a user can name one later.

use super::spec::SweepSpec;
use crate::error::Result;
use crate::measure::sweep::SweepPoint;
use crate::name::Name;
use crate::operations::shared::Context;
use crate::resource::Lineage;
use crate::store::{Blob, NewObject, ObjectId, Store};
use crate::tokenizer::{TokenizerFiles, TokenizerInfo};

const POINTS_FILE: &str = "points.json";

/// Stores each point's `tokenizer.json`, in the order of the points.
pub fn store_points<'a>(
    context: &mut Context,
    files: impl Iterator<Item = &'a Blob>,
) -> Result<()> {
    let id = ObjectId::of_job(context.job.as_str());
    let mut object = NewObject::with_id(context.stages.store, id)?;
    let link = |(point, file)| object.link(&format!("{point:03}.json"), file);
    let files = files.enumerate().map(link).collect::<Result<Vec<_>>>()?;
    object.write_json(POINTS_FILE, &(files, context.lineage()))?;
    context.products.job_object = Some(object.finish()?);
    Ok(())
}

impl SweepSpec {
    /// Returns the tokenizer that this sweep trained at `point` in `job`, and its lineage.
    pub fn stored_tokenizer(
        &self,
        store: &Store,
        job: &Name,
        point: &SweepPoint,
    ) -> Result<(TokenizerFiles, TokenizerInfo, Lineage)> {
        let object = ObjectId::of_job(job.as_str());
        let (mut files, lineage): (Vec<Blob>, _) = store.read_json(&object.path(POINTS_FILE))?;
        let json = files.swap_remove(point.point).within(&object).read(store)?;
        let spec = self.train(point.algorithm, &point.pre_tokenizer, point.vocab_size, None);
        let (files, info) =
            TokenizerFiles::trained(json, &spec.trainer(), point.figures.trained_vocab_size);
        Ok((files, info, lineage))
    }
}
