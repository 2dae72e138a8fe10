//! The phases of `semantic_dedup`.

mod stages;

use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use self::stages::{Assign, Compare, FitCentroids, Resolve};
use super::duplicates::{Clustering, CollectAgainst, Findings};
use super::{Collect, Collected, CorpusStep, Decided, Decisions, Plan, each_batch};
use crate::clean::semantic::{Centroids, Embedded};
use crate::clean::steps::SemanticDedup;
use crate::clean::{Judge, Verdict};
use crate::error::Result;
use crate::operations::shared::StageRunner;
use crate::stages::Coordinator;
use crate::store::Store;

/// With its visits, an embedding takes as much room as this many of the other steps' records.
const RECORDS_PER_DOCUMENT: u64 = 64;

/// Returns a hash that picks a document's partition, and so puts the partitions in a random order.
fn shuffled(number: u64) -> u64 {
    xxh3_64(&number.to_le_bytes())
}

/// The model reads only a text's start, so that is what counts.
fn begins_in_latin(text: &str) -> bool {
    let letters = text.chars().take(1000).filter(|c| c.is_alphabetic());
    letters.map(|c| if c.is_ascii() { 1 } else { -1 }).sum::<i32>() >= 0
}

impl CorpusStep for SemanticDedup {
    fn stages() -> Vec<StageRunner> {
        vec![
            StageRunner::of::<CollectAgainst>(),
            StageRunner::of::<FitCentroids>(),
            StageRunner::of::<Assign>(),
            StageRunner::of::<Compare>(),
            StageRunner::of::<Resolve>(),
        ]
    }

    fn partitions(&self, plan: &Plan) -> usize {
        plan.partitions_for(RECORDS_PER_DOCUMENT)
    }

    fn collect<'a>(&'a self, plan: &'a Plan, store: &Store) -> Result<Collect<'a>> {
        let model = plan.models.embedding_model(store, plan.index())?;
        let clustering = Clustering::new(plan, &self.keep);
        Ok(each_batch(move |pages, offset, records| {
            let vectors = model.embed(&pages.iter().map(|page| page.text).collect_vec())?;
            pages.iter().zip(vectors).try_for_each(|(page, vector)| {
                let number = offset + page.position;
                let rank = clustering.rank(page, number);
                let weight = clustering.weight(page);
                let document = Embedded { rank, number, weight, id: page.id().into(), vector };
                records.write_by_hash(shuffled(number), &document)
            })
        }))
    }

    fn decide(&self, plan: &Plan, own: Collected, stages: &mut Coordinator) -> Result<Decided> {
        let embedded = CollectAgainst::run(plan, own, stages)?.records;
        if embedded.is_empty() {
            return Ok(Findings::merge(Vec::new(), plan));
        }
        let partitions = plan.partitions();
        let clusters = Centroids::count_for(plan.documents());
        let fit = FitCentroids { embedded, partitions, clusters };
        let centroids = stages.run_one(&fit)?;
        let visits = stages.run(&Assign { embedded: fit.embedded, partitions, centroids })?;
        let visits = visits.into_iter().flatten().collect();
        let threshold = self.threshold.0;
        let compare = Compare { visits, partitions, threshold, first_own: plan.first_own };
        let neighbours = stages.run(&compare)?.into_iter().flatten().collect();
        Ok(Findings::merge(stages.run(&Resolve { plan: plan.clone(), neighbours })?, plan))
    }

    fn apply<'a>(&'a self, plan: &'a Plan, decisions: Decisions<'a>) -> Result<Judge<'a>> {
        let mut judge = Clustering::new(plan, &self.keep).apply("semantic_duplicate", decisions)?;
        Ok(Box::new(move |pages, tally| {
            let verdicts = judge(pages, tally)?;
            for (page, verdict) in pages.iter().zip(&verdicts).filter(|_| self.model.is_none()) {
                let is_removed = matches!(verdict, Verdict::Remove(_));
                tally.not_latin += u64::from(is_removed && !begins_in_latin(page.text));
            }
            Ok(verdicts)
        }))
    }
}
