//! The phases of `substring_dedup`.

mod stages;

use self::stages::{GatherSpans, MatchSpans, MatchWindows};
use super::deletions::delete;
use super::duplicates::CollectAgainst;
use super::{Collect, Collected, CorpusStep, Decided, Decisions, Plan, each_batch};
use crate::clean::Judge;
use crate::clean::repetition::passages::{PassageRule, Span, narrow};
use crate::clean::steps::SubstringDedup;
use crate::error::Result;
use crate::operations::shared::StageRunner;
use crate::stages::Coordinator;
use crate::store::Store;

impl CorpusStep for SubstringDedup {
    fn stages() -> Vec<StageRunner> {
        vec![
            StageRunner::of::<CollectAgainst>(),
            StageRunner::of::<MatchSpans>(),
            StageRunner::of::<GatherSpans>(),
            StageRunner::of::<MatchWindows>(),
        ]
    }

    fn partitions(&self, plan: &Plan) -> usize {
        // A minimizer changes about four times in a window's length.
        plan.partitions_by_text(u64::from(self.min_bytes) / 4)
    }

    fn collect<'a>(&'a self, _: &'a Plan, _: &Store) -> Result<Collect<'a>> {
        Ok(each_batch(move |pages, offset, records| {
            let mut written = Ok(());
            for page in pages {
                Span::for_each(
                    page.text,
                    offset + page.position,
                    self.min_bytes as usize,
                    |span| {
                        if written.is_ok() {
                            written = records.write_by_hash(span.minimizer, &span);
                        }
                    },
                );
            }
            written
        }))
    }

    fn decide(&self, plan: &Plan, own: Collected, stages: &mut Coordinator) -> Result<Decided> {
        let Collected { records: spans, slices } = CollectAgainst::run(plan, own, stages)?;
        let rule = PassageRule { min_bytes: self.min_bytes as usize, first_own: plan.first_own };
        let slice_ends = plan.end_numbers(&slices);
        let matched = stages.run(&MatchSpans { plan: plan.clone(), rule, spans, slice_ends })?;
        let (mut cuts, wanted): (Vec<_>, Vec<_>) = matched.into_iter().unzip();
        let wanted: Vec<_> = wanted.into_iter().flatten().collect();
        if !wanted.is_empty() {
            let texts = stages.run(&GatherSpans { plan: plan.clone(), slices, wanted })?;
            let texts = texts.into_iter().flatten().collect();
            cuts.extend(stages.run(&MatchWindows { plan: plan.clone(), rule, texts })?);
        }
        Ok(Decided { decisions: cuts.into_iter().flatten().collect(), ..Decided::default() })
    }

    fn apply<'a>(&'a self, plan: &'a Plan, decisions: Decisions<'a>) -> Result<Judge<'a>> {
        delete(plan, decisions, narrow, true)
    }
}
