//! The stages that compare documents, between one pass and the next.

mod exact;
mod findings;
mod keys;
mod near;
mod overlap;

use serde::{Deserialize, Serialize};

pub use exact::MatchKeys;
pub use keys::{KeyAgainst, Source};
pub use near::{Bands, Check, Connect, Gather};
pub use overlap::JudgeOverlap;

use self::findings::Findings;
use crate::clean::dedup::{ClusterTally, Clusters};
use crate::clean::{Comparison, DocumentRef, Step};
use crate::corpus::Corpus;
use crate::error::Result;
use crate::name::Name;
use crate::operations::TASKS;
use crate::shuffle::PartitionedFile;
use crate::stages::Coordinator;

/// Keys are dealt into parts of about this many, but no more parts than `MAX_PARTITIONS`.
const KEYS_IN_PART: u64 = 1 << 17;
const MAX_PARTITIONS: u64 = 1024;

/// What every stage of one comparison knows. Documents go by number: first those of `against`, then
/// the corpus's own.
#[derive(Clone, Serialize, Deserialize)]
pub struct Comparing {
    step: Step,
    corpus: Name,
    /// Empty if the step names none.
    against: Corpus,
    first_own: u64,
    /// The position at which each of the corpus's shares ends.
    ends: Vec<u64>,
}

/// What a comparison hands to the next pass.
pub struct Compared {
    /// They have a part for each share.
    pub duplicates: Vec<PartitionedFile>,
    pub clusters: Option<Clusters>,
    pub warnings: Vec<String>,
}

impl Comparing {
    pub fn new(step: Step, corpus: Name, shares: &[Corpus], against: Corpus) -> Self {
        let (first_own, ends) = (against.end(), shares.iter().map(Corpus::end).collect());
        Self { step, corpus, against, first_own, ends }
    }

    fn comparison(&self) -> Comparison<'_> {
        self.step.settings().comparison().expect("only such a step ends a pass")
    }

    fn documents(&self) -> u64 {
        self.first_own + self.ends.last().copied().unwrap_or(0)
    }

    /// How many parts the keys are dealt into.
    fn parts(&self) -> usize {
        let keys = match self.comparison() {
            Comparison::Exact(_) => self.documents(),
            Comparison::Near(step) => self.documents() * step.banding().bands as u64,
            Comparison::Overlap(_) => 1,
        };
        keys.div_ceil(KEYS_IN_PART).clamp(1, MAX_PARTITIONS) as usize
    }

    fn refer(&self, number: u64, id: String) -> DocumentRef {
        match self.comparison().against().filter(|_| number < self.first_own) {
            Some(against) => DocumentRef { corpus: against.clone(), position: number, id },
            None => {
                DocumentRef { corpus: self.corpus.clone(), position: number - self.first_own, id }
            }
        }
    }

    /// `own` are the corpus's shares as the pass left them, and `keys` what it dealt.
    pub fn run(
        &self,
        stages: &mut Coordinator,
        own: Vec<Source>,
        mut keys: Vec<PartitionedFile>,
    ) -> Result<Compared> {
        let (comparing, against) = (self.clone(), self.against.divide(TASKS));
        let against: Vec<_> = against.into_iter().map(Source::against).collect();
        let mut add_keys_of_against = |keys: &mut Vec<PartitionedFile>| {
            let stage = KeyAgainst { comparing: self.clone(), shares: against.clone() };
            stages.run(&stage).map(|dealt| keys.extend(dealt.into_iter().flatten()))
        };
        let found = match self.comparison() {
            Comparison::Overlap(_) => return overlap::run(stages, comparing, keys),
            Comparison::Exact(_) => {
                add_keys_of_against(&mut keys)?;
                stages.run(&MatchKeys { comparing, keys })?
            }
            Comparison::Near(step) => {
                add_keys_of_against(&mut keys)?;
                near::run(stages, self, step, [against, own].concat(), keys)?
            }
        };
        let (mut duplicates, mut clusters) = (Vec::new(), ClusterTally::default());
        for (dealt, tally) in found {
            duplicates.extend(dealt);
            clusters.merge(tally);
        }
        let clusters = Some(clusters.finish(|number, id| self.refer(number, id)));
        Ok(Compared { duplicates, clusters, warnings: Vec::new() })
    }
}
