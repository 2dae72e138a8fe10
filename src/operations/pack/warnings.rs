//! Warns where a blend is not what its settings seem to ask for.

use super::PackSpec;
use crate::pack::blend::{Balance, SourceStats};

/// A share that is further than this from its weight gets a warning.
const SHARE_TOLERANCE: f64 = 0.001;
/// One document may be this much of a sample of its source.
const MAX_DOCUMENT_SHARE: f64 = 0.25;

/// `too_long` counts the documents that `fim` left as they are.
pub fn of_blend(spec: &PackSpec, sources: &[SourceStats], too_long: u64) -> Vec<String> {
    [missed_share(sources), long_document(sources), fim(sources, too_long), balance(spec, sources)]
        .into_iter()
        .flatten()
        .collect()
}

fn missed_share(sources: &[SourceStats]) -> Option<String> {
    let miss = |source: &SourceStats| source.weight - source.share;
    let worst = sources.iter().max_by(|a, b| miss(a).total_cmp(&miss(b)))?;
    sources.iter().any(|source| miss(source).abs() > SHARE_TOLERANCE).then(|| {
        format!(
            "`{}` has {:.2}% of the tokens, for a weight of {:.2}%. Only whole documents are \
             taken, and it has too few that fit in its part of the budget.",
            worst.name,
            100.0 * worst.share,
            100.0 * worst.weight
        )
    })
}

fn long_document(sources: &[SourceStats]) -> Option<String> {
    let share = |source: &SourceStats| source.longest_document as f64 / source.tokens.max(1) as f64;
    // Among a handful of documents, any one is a large part.
    let samples = sources.iter().filter(|source| source.epochs < 1.0 && source.documents >= 10);
    let worst = samples.max_by(|a, b| share(a).total_cmp(&share(b)))?;
    // Most text has more characters than tokens, so this limit leaves the document out.
    let tokens = worst.longest_document;
    (share(worst) > MAX_DOCUMENT_SHARE).then(|| {
        format!(
            "One document, of {tokens} tokens, is {:.0}% of what `{}` gave. To leave such documents out, \
             give the source a `where` such as `length(text) < {tokens}`.",
            100.0 * share(worst),
            worst.name
        )
    })
}

fn fim(sources: &[SourceStats], too_long: u64) -> Option<String> {
    let tokens: u64 = sources.iter().map(|source| source.fim_tokens).sum();
    (too_long > 0).then(|| {
        format!(
            "`fim` left {too_long} documents as they are, since they are longer than a row, and \
             rearranged {tokens} tokens in all. Set `fim.split_long` to make several examples of \
             each."
        )
    })
}

fn balance(spec: &PackSpec, sources: &[SourceStats]) -> Option<String> {
    let warning = match spec.balance? {
        _ if sources.len() == 1 => {
            "`balance` does nothing with one source. Set `by`, or give a `mix`."
        }
        Balance::Unimax if spec.tokens.is_none() => {
            "Without `tokens`, `unimax` takes all that each source has, and so balances nothing."
        }
        Balance::Temperature(..1.0) => {
            "A `temperature` under 1 favours the largest source. For an exponent α such as 0.3, \
             give 1/α."
        }
        _ => return None,
    };
    Some(warning.into())
}
