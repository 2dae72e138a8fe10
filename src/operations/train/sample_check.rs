//! Tells the user when a sample to train on is not what was asked for.

use super::count::Counted;
use crate::error::{Code, Result};
use crate::operations::shared::WeightedCorpus;
use crate::tokenizer::MAX_PRE_TOKEN_BYTES;

/// Refuses a sample of at most `size` bytes that has no text, or else returns warnings about it.
pub fn check_sample(
    counted: &Counted,
    sources: &[WeightedCorpus],
    size: Option<u64>,
) -> Result<Vec<String>> {
    if counted.total_bytes() == 0 {
        let cause = match size {
            _ if sources.iter().all(|source| source.text_bytes() == 0) => {
                "Every document is empty.".into()
            }
            Some(size) => format!(
                "The first document outside the holdout does not fit in {size} bytes. Ask for \
                 more, or upload shorter documents."
            ),
            None => "All of it fell in the holdout: lower `holdout`.".into(),
        };
        return Err(Code::NoDocuments.error(format!("There is no text to train on. {cause}")));
    }
    let mut warnings = Vec::new();
    for (source, &bytes) in sources.iter().zip(&counted.bytes) {
        let budget = size.map_or(0, |size| source.budget(size));
        let is_used_up = budget > source.text_bytes();
        // For one corpus, the size is only a limit.
        if (is_used_up && sources.len() > 1) || (!is_used_up && bytes < budget - budget / 20) {
            warnings.push(format!(
                "`{}` gave {bytes} of the {budget} bytes that were asked of it. Only whole \
                 documents outside the holdout are taken, and none twice.",
                source.name
            ));
        }
    }
    if counted.cut_pre_tokens > 0 {
        let cut = counted.cut_pre_tokens;
        warnings.push(format!(
            "{cut} pre-tokens were over {MAX_PRE_TOKEN_BYTES} bytes long, and were cut for \
             training."
        ));
    }
    Ok(warnings)
}
