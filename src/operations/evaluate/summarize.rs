//! The stage that adds the tallies up, and turns them into rows.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::EvaluateSpec;
use super::measure::Groups;
use crate::corpus::Corpus;
use crate::error::{Error, Result};
use crate::measure::{Figures, GroupMean, Metrics, Tally, alignment, cognitive_score, ratio};
use crate::name::Name;
use crate::shuffle::FrameReader;
use crate::stages::{Stage, Task};
use crate::store::{Blob, Store};
use crate::tokenizer::{Tokenizer, Vocabulary};

#[derive(Serialize, Deserialize)]
pub struct Summarize {
    pub spec: EvaluateSpec,
    pub job: Name,
    /// None for a mix.
    pub corpus: Option<Name>,
    pub holdout: bool,
    /// Each one's name, and the path of its file.
    pub tokenizers: Vec<(Name, String)>,
    pub tallies: Vec<Blob>,
    pub morphology: Option<Corpus>,
    pub cognitive: Option<Corpus>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Summary {
    pub metrics: Vec<Metrics>,
    pub unused: Vec<Unused>,
    pub warnings: Vec<String>,
}

/// The tokens, special ones aside, that the text never needed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Unused {
    pub tokenizer: Name,
    pub count: u64,
    /// The first `list_unused` of them, by id.
    pub tokens: Vec<UnusedToken>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct UnusedToken {
    pub id: u32,
    /// As the file spells it.
    pub token: String,
}

impl Stage for Summarize {
    const NAME: &'static str = "summarize";
    const UNIT: &'static str = "tokenizers";
    type Output = Summary;

    fn sizes(&self) -> Vec<u64> {
        vec![self.tokenizers.len() as u64]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Summary> + Sync> {
        Ok(|task: &mut Task| {
            let load = |(_, file): &(Name, String)| -> Result<Tokenizer> {
                let tokenizer = Tokenizer::load(store.read(file)?)?;
                tokenizer.vocabulary()?;
                Ok(tokenizer)
            };
            // The two take about as long.
            let (groups, first) =
                rayon::join(|| self.sum_tallies(store), || load(&self.tokenizers[0]));
            let loaded = std::iter::once(first).chain(self.tokenizers[1..].iter().map(load));
            let (mut groups, mut pooled) = (groups?, vec![Tally::default(); self.tokenizers.len()]);
            for tallies in groups.0.values() {
                pooled.iter_mut().zip(tallies).for_each(|(sum, tally)| sum.add(tally));
            }
            groups.0.retain(|_, _| self.spec.group_by.is_some() || self.corpus.is_none());

            let mut summary = Summary::default();
            let reference = self.reference(&groups, &mut summary.warnings)?;
            let gold = self.spec.morphology.as_ref().zip(self.morphology.as_ref());
            let gold = gold
                .map(|(spec, corpus)| spec.read(store, corpus, &mut summary.warnings))
                .transpose()?;
            let stimuli = self.spec.cognitive.as_ref().zip(self.cognitive.as_ref());
            let stimuli = stimuli
                .map(|(spec, corpus)| spec.read(store, corpus, &mut summary.warnings))
                .transpose()?;
            for (index, tokenizer) in loaded.enumerate() {
                let (tokenizer, (name, _)) = (tokenizer?, &self.tokenizers[index]);
                let vocabulary = tokenizer.vocabulary()?;
                let of_group = |(group, tallies): (&String, &Vec<Tally>)| Metrics {
                    group_by: self.spec.group_by.clone(),
                    group: Some(group.clone()),
                    token_premium: reference
                        .and_then(|base| ratio(tallies[index].tokens, base[index].tokens)),
                    ..self.row(index, vocabulary, tallies)
                };
                let rows: Vec<_> = groups.0.iter().map(of_group).collect();
                summary.metrics.push(Metrics {
                    group_mean: GroupMean::of(&rows),
                    morphological_alignment: gold
                        .as_ref()
                        .map(|gold| alignment(&tokenizer, self.spec.options(), gold))
                        .transpose()?,
                    cognitive_score: stimuli
                        .as_ref()
                        .map(|stimuli| cognitive_score(&tokenizer, self.spec.options(), stimuli))
                        .transpose()?,
                    ..self.row(index, vocabulary, &pooled)
                });
                summary.metrics.extend(rows);
                let unused = || vocabulary.plain().filter(|(id, _)| pooled[index].count(*id) == 0);
                let listed = unused()
                    .take(self.spec.list_unused)
                    .map(|(id, token)| UnusedToken { id, token: token.spelling.clone() });
                summary.unused.push(Unused {
                    tokenizer: name.clone(),
                    count: unused().count() as u64,
                    tokens: listed.collect(),
                });
                task.advance(1);
            }
            Ok(summary)
        })
    }
}

impl Summarize {
    fn sum_tallies(&self, store: &Store) -> Result<Groups> {
        let mut groups = Groups::default();
        for blob in &self.tallies {
            let part: Groups = FrameReader::open(store, blob)?.read()?;
            part.0.into_iter().try_for_each(|(group, tallies)| groups.add(group, &tallies))?;
        }
        Ok(groups)
    }

    fn row(&self, index: usize, vocabulary: &Vocabulary, tallies: &[Tally]) -> Metrics {
        let baseline =
            self.tokenizers.iter().position(|(name, _)| Some(name) == self.spec.baseline.as_ref());
        let (tokens, base) =
            (tallies[index].tokens, baseline.map(|baseline| tallies[baseline].tokens));
        Metrics {
            tokenizer: self.tokenizers[index].0.clone(),
            corpus: self.corpus.clone(),
            holdout: self.holdout,
            group_by: None,
            group: None,
            segmentation: self.spec.segmentation,
            figures: Figures::new(&tallies[index], vocabulary),
            round_trip: ratio(tallies[index].round_trips, tallies[index].documents),
            baseline: self.spec.baseline.clone(),
            nsl: base.and_then(|base| ratio(tokens, base)),
            context_gain: base.and_then(|base| ratio(base, tokens)),
            token_premium: None,
            group_mean: None,
            morphological_alignment: None,
            cognitive_score: None,
            job: self.job.clone(),
        }
    }

    /// The tallies of the group against which the token premium is reckoned.
    fn reference<'a>(
        &self,
        groups: &'a Groups,
        warnings: &mut Vec<String>,
    ) -> Result<Option<&'a Vec<Tally>>> {
        let Some(name) = &self.spec.reference_group else { return Ok(None) };
        let reference = groups.0.get(name).ok_or_else(|| {
            let known: Vec<_> = groups.0.keys().take(20).map(String::as_str).collect();
            Error::invalid(
                "/evaluate/reference_group",
                format!("There is no group `{name}`. Among the groups are: {}.", known.join(", ")),
            )
        })?;
        let unlike = groups
            .0
            .values()
            .filter(|tallies| tallies[0].documents != reference[0].documents)
            .count();
        if self.holdout {
            warnings.push("A holdout has other documents in each group, and a token premium means something only on parallel text. For that, evaluate in a job of its own.".into());
        } else if unlike > 0 {
            warnings.push(format!("{unlike} groups have more or fewer documents than `{name}`. A token premium means something only on parallel text."));
        }
        Ok(Some(reference))
    }
}
