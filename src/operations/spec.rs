//! What the caller asks of a job, and what follows from that alone.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::samples::MixPart;
use super::{
    CleanSpec, EvaluateSpec, ExportSpec, ImportSpec, Inputs, JobResult, Operation, PackSpec,
    SweepSpec, TrainSpec,
};
use crate::error::{Code, Error, Result};
use crate::name::{Kind, Name};
use crate::tokenizer::Algorithm;

/// An input and one or more operations. They run in the order of their fields here, and an empty
/// object means the defaults.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"corpus": "web", "output": "run1", "clean": {}, "train": {}, "pack": {}}))]
pub struct JobSpec {
    /// The input. It may be the output of an unfinished job, which is then waited for. A job with a `mix` has none.
    pub corpus: Option<Name>,
    /// If given, the corpus must have this fingerprint, after any `import`.
    pub corpus_fingerprint: Option<String>,
    /// For `evaluate` and `pack` when there is no `train`. It may be waited for likewise.
    pub tokenizer: Option<Name>,
    /// Names the corpus, tokenizer and dataset that are made. By default the job's id.
    pub output: Option<Name>,
    pub import: Option<ImportSpec>,
    pub clean: Option<CleanSpec>,
    pub train: Option<TrainSpec>,
    pub evaluate: Option<EvaluateSpec>,
    pub sweep: Option<SweepSpec>,
    pub pack: Option<PackSpec>,
    pub export: Option<ExportSpec>,
}

/// A resource that a job reads, and where its spec names it.
#[derive(Clone, Debug, PartialEq)]
pub struct InputRef {
    pub kind: Kind,
    pub name: Name,
    pub pointer: String,
}

impl InputRef {
    pub(super) fn corpus(name: &Name, pointer: impl Into<String>) -> Self {
        Self { kind: Kind::Corpus, name: name.clone(), pointer: pointer.into() }
    }

    pub(super) fn tokenizer(name: &Name, pointer: impl Into<String>) -> Self {
        Self { kind: Kind::Tokenizer, ..Self::corpus(name, pointer) }
    }
}

impl JobSpec {
    /// The input, for what cannot do with a mix.
    pub fn corpus(&self) -> Result<&Name> {
        self.corpus.as_ref().ok_or_else(|| {
            Error::invalid(
                "/corpus",
                "The spec lacks the field `corpus`. Name the job's input there.",
            )
        })
    }

    /// The mix that `operation` reads, and its pointer.
    fn mix(&self, operation: Operation) -> Option<(&[MixPart], &'static str)> {
        match operation {
            Operation::Train | Operation::Evaluate => {
                Some((self.train.as_ref()?.mix.as_ref()?, "/train/mix"))
            }
            Operation::Sweep => Some((self.sweep.as_ref()?.mix.as_ref()?, "/sweep/mix")),
            _ => None,
        }
    }

    /// Checks that every operation reads the corpus, or that every one reads a mix.
    fn check_input(&mut self) -> Result<()> {
        if let (Some(train), Some(sweep)) = (&self.train, &mut self.sweep) {
            sweep.mix = sweep.mix.take().or(train.mix.clone());
        }
        let operations = self.remaining(&JobResult::default());
        if operations.iter().all(|operation| self.mix(*operation).is_none()) {
            return self.corpus().map(drop);
        }
        match operations
            .into_iter()
            .find(|operation| self.mix(*operation).is_none())
            .map(Operation::as_str)
        {
            Some(other) => Err(Error::invalid(
                format!("/{other}"),
                format!(
                    "`{other}` reads one corpus, and a job with a `mix` has none. Give it a job of its own."
                ),
            )),
            None if self.corpus.is_some() || self.corpus_fingerprint.is_some() => {
                Err(Error::invalid(
                    "/corpus",
                    "A `mix` names its own corpora. Remove `corpus` and `corpus_fingerprint`.",
                ))
            }
            None => Ok(()),
        }
    }

    /// Checks all that can be checked without looking at the inputs, and fills in the defaults.
    pub fn resolve(&mut self) -> Result<()> {
        if self.remaining(&JobResult::default()).is_empty() {
            return Err(Error::invalid(
                "",
                "The spec has no operation. Beside `corpus`, add `import`, `clean`, `train`, `evaluate`, `sweep`, `pack` or `export`, as in `\"clean\": {}`.",
            ));
        }
        if self.train.is_some() && self.tokenizer.is_some() {
            return Err(Error::invalid(
                "/tokenizer",
                "A job with `train` uses the tokenizer that it trains. Remove `tokenizer`, or list it in \
                 `evaluate.tokenizers` to compare the two.",
            ));
        }
        if self.tokenizer.is_some() && self.evaluate.is_none() && self.pack.is_none() {
            return Err(Error::invalid(
                "/tokenizer",
                "Only `evaluate` and `pack` use a tokenizer. Add one of them, or remove `tokenizer`.",
            ));
        }
        let has_tokenizer = self.train.is_some() || self.tokenizer.is_some();
        let lacking = |operation| {
            Error::invalid(
                "/tokenizer",
                format!(
                    "`{operation}` needs a tokenizer. Name one in `tokenizer`, or add `train`."
                ),
            )
        };
        self.check_input()?;
        self.clean
            .as_mut()
            .zip(self.corpus.as_ref())
            .map_or(Ok(()), |(clean, corpus)| clean.resolve(corpus))?;
        self.train
            .as_mut()
            .map_or(Ok(()), TrainSpec::resolve)
            .map_err(|error| error.within("/train"))?;
        self.sweep
            .as_mut()
            .map_or(Ok(()), SweepSpec::resolve)
            .map_err(|error| error.within("/sweep"))?;
        if let Some(evaluate) = &self.evaluate {
            evaluate.check()?;
            if !has_tokenizer && evaluate.tokenizers.is_empty() {
                return Err(lacking("evaluate"));
            }
        }
        if let Some(pack) = &mut self.pack {
            pack.resolve()?;
            if !has_tokenizer {
                return Err(lacking("pack"));
            }
            if let Some(train) =
                self.train.as_ref().filter(|train| train.base.is_none()).map(TrainSpec::trainer)
            {
                if pack.dropout > 0.0 && train.algorithm != Algorithm::Bpe {
                    return Err(Error::invalid(
                        "/pack/dropout",
                        "`dropout` skips merges, and only a BPE tokenizer has those.",
                    ));
                }
                pack.resolve_tokens(train.roles(), "among `train.special_tokens`", |token| {
                    Ok(train
                        .special_tokens
                        .iter()
                        .position(|special| special == token)
                        .map(|id| id as u32))
                })?;
            }
        }
        Ok(())
    }

    /// Checks those of the `inputs` that exist by now, and records the corpus's fingerprint.
    pub fn pin_inputs(&mut self, inputs: &Inputs) -> Result<()> {
        let pin = |name: &Name| inputs.get(&(Kind::Corpus, name.clone()));
        if let Some(sweep) = self.sweep.as_ref().filter(|_| self.clean.is_none()) {
            let mixed = sweep.mix.iter().flatten().map(|part| &part.corpus);
            let available: Option<u64> =
                mixed.chain(&self.corpus).map(|name| Some(pin(name)?.text_bytes)).sum();
            available.map_or(Ok(()), |available| sweep.check_data(available))?;
        }
        let Some((corpus, pin)) = self.corpus.as_ref().and_then(|name| Some((name, pin(name)?)))
        else {
            return Ok(());
        };
        if self.corpus_fingerprint.as_ref().is_some_and(|expected| *expected != pin.fingerprint) {
            let detail = format!(
                "The corpus `{corpus}` has the fingerprint {}. Check its files, or expect that one.",
                pin.fingerprint
            );
            return Err(Code::FingerprintMismatch.error(detail).at("/corpus_fingerprint"));
        }
        if pin.documents == 0 {
            return Err(Code::NoDocuments
                .error(format!("The corpus `{corpus}` is empty. Upload a file to it."))
                .at("/corpus"));
        }
        self.corpus_fingerprint = Some(pin.fingerprint.clone());
        Ok(())
    }

    /// The operations that `result` does not hold yet.
    pub fn remaining(&self, result: &JobResult) -> Vec<Operation> {
        [
            (Operation::Import, self.import.is_some() && result.import.is_none()),
            (Operation::Clean, self.clean.is_some() && result.clean.is_none()),
            (Operation::Train, self.train.is_some() && result.train.is_none()),
            (Operation::Evaluate, self.evaluate.is_some() && result.evaluate.is_none()),
            (Operation::Sweep, self.sweep.is_some() && result.sweep.is_none()),
            (Operation::Pack, self.pack.is_some() && result.pack.is_none()),
            (Operation::Export, self.export.is_some() && result.export.is_none()),
        ]
        .into_iter()
        .filter_map(|(operation, remains)| remains.then_some(operation))
        .collect()
    }

    /// The name of what job `id` makes.
    pub fn output_name<'a>(&'a self, id: &'a Name) -> &'a Name {
        self.output.as_ref().unwrap_or(id)
    }

    /// What `operation` of job `id` reads: its corpus first, and of its tokenizers the main one first.
    pub fn reads(&self, operation: Operation, id: &Name) -> Vec<InputRef> {
        let output = self.output_name(id);
        let mut inputs: Vec<_> = match (operation, self.mix(operation)) {
            (Operation::Import, _) => return Vec::new(),
            (Operation::Export, _) if self.pack.is_some() => {
                vec![InputRef { kind: Kind::Dataset, ..InputRef::corpus(output, "/output") }]
            }
            (_, Some((mix, pointer))) => {
                let parts = mix.iter().enumerate();
                parts
                    .map(|(index, part)| {
                        InputRef::corpus(&part.corpus, format!("{pointer}/{index}/corpus"))
                    })
                    .collect()
            }
            _ if self.clean.is_some() && operation != Operation::Clean => {
                vec![InputRef::corpus(output, "/output")]
            }
            _ => self.corpus.iter().map(|name| InputRef::corpus(name, "/corpus")).collect(),
        };
        if matches!(operation, Operation::Evaluate | Operation::Pack) {
            inputs.extend(self.train.as_ref().map(|_| InputRef::tokenizer(output, "/output")));
            inputs.extend(
                self.tokenizer.as_ref().map(|name| InputRef::tokenizer(name, "/tokenizer")),
            );
        }
        match operation {
            Operation::Clean => inputs.extend(self.clean.iter().flat_map(CleanSpec::reads)),
            Operation::Evaluate => {
                inputs.extend(self.evaluate.iter().flat_map(EvaluateSpec::reads))
            }
            Operation::Train => {
                let named = self.train.iter().flat_map(|train| &train.base);
                inputs.extend(named.map(|name| InputRef::tokenizer(name, "/train/base")));
            }
            Operation::Sweep => {
                let named = self.sweep.iter().flat_map(|sweep| &sweep.eval_corpus);
                inputs.extend(named.map(|name| InputRef::corpus(name, "/sweep/eval_corpus")));
            }
            _ => {}
        }
        distinct(inputs)
    }

    /// What the operations after `result` read and do not make themselves.
    pub fn needs(&self, result: &JobResult, id: &Name) -> Vec<InputRef> {
        let (mut made, mut needed) = (Vec::new(), Vec::new());
        for operation in self.remaining(result) {
            needed.extend(
                self.reads(operation, id)
                    .into_iter()
                    .filter(|input| !made.contains(&(input.kind, &input.name))),
            );
            made.extend(operation.makes().map(|kind| (kind, self.output_name(id))));
            made.extend(
                self.corpus
                    .iter()
                    .filter(|_| operation == Operation::Import)
                    .map(|name| (Kind::Corpus, name)),
            );
        }
        distinct(needed)
    }
}

fn distinct(inputs: Vec<InputRef>) -> Vec<InputRef> {
    itertools::Itertools::unique_by(inputs.into_iter(), |input| {
        (input.kind.as_str(), input.name.clone())
    })
    .collect()
}

/// Checks that a share of the documents leaves some for the other side.
pub(super) fn check_fraction(pointer: &str, fraction: f64) -> Result<()> {
    if (0.0..1.0).contains(&fraction) {
        return Ok(());
    }
    let field = pointer.rsplit('/').next().unwrap_or(pointer);
    Err(Error::invalid(
        pointer,
        format!("`{field}` is {fraction}, but must be at least 0 and under 1. For 10%, write 0.1."),
    ))
}
