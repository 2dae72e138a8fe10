//! What the caller asks of a job, and what follows from that alone.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{CleanSpec, EvaluateSpec, ImportSpec, JobResult, Operation, PackSpec, TrainSpec};
use crate::error::{Code, Error, Result};
use crate::name::{Kind, Name};
use crate::resource::Pin;

/// An input and one or more operations. They run in the order of their fields here, and an empty
/// object means the defaults.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"corpus": "web", "output": "run1", "clean": {}, "train": {}, "pack": {}}))]
pub struct JobSpec {
    /// The input. It may be the output of an unfinished job, which is then waited for.
    pub corpus: Name,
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
    pub pack: Option<PackSpec>,
}

/// A resource that a job reads, and where its spec names it.
#[derive(Clone, Debug, PartialEq)]
pub struct InputRef {
    pub kind: Kind,
    pub name: Name,
    pub pointer: String,
}

impl JobSpec {
    /// Checks all that can be checked without looking at the inputs, and fills in the defaults.
    pub fn resolve(&mut self) -> Result<()> {
        if self.remaining(&JobResult::default()).is_empty() {
            return Err(Error::invalid(
                "",
                "The spec has no operation. Add `import`, `clean`, `train`, `evaluate` or `pack`, as in `\"clean\": {}`.",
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
        self.clean.as_mut().map_or(Ok(()), |clean| clean.resolve(&self.corpus))?;
        self.train.as_ref().map_or(Ok(()), TrainSpec::check)?;
        if let Some(evaluate) = &self.evaluate {
            evaluate.check()?;
            if !has_tokenizer && evaluate.tokenizers.is_empty() {
                return Err(lacking("evaluate"));
            }
        }
        if let Some(pack) = &mut self.pack {
            pack.check()?;
            if !has_tokenizer {
                return Err(lacking("pack"));
            }
            if let Some(train) = &self.train {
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

    /// Checks the corpus, once it exists, and records its fingerprint.
    pub fn pin_corpus(&mut self, pin: &Pin) -> Result<()> {
        let corpus = &self.corpus;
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
            (Operation::Pack, self.pack.is_some() && result.pack.is_none()),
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
        let input = |kind, name: &Name, pointer: &str| InputRef {
            kind,
            name: name.clone(),
            pointer: pointer.into(),
        };
        if operation == Operation::Import {
            return Vec::new();
        }
        let own = |kind| input(kind, self.output_name(id), "/output");
        let cleaned = self.clean.is_some() && operation != Operation::Clean;
        let mut inputs = vec![if cleaned {
            own(Kind::Corpus)
        } else {
            input(Kind::Corpus, &self.corpus, "/corpus")
        }];
        inputs.extend(
            self.clean.iter().filter(|_| operation == Operation::Clean).flat_map(CleanSpec::reads),
        );
        if matches!(operation, Operation::Evaluate | Operation::Pack) {
            inputs.extend(self.train.as_ref().map(|_| own(Kind::Tokenizer)));
            inputs.extend(
                self.tokenizer.as_ref().map(|name| input(Kind::Tokenizer, name, "/tokenizer")),
            );
        }
        if let (Operation::Evaluate, Some(evaluate)) = (operation, &self.evaluate) {
            let listed = evaluate.tokenizers.iter().enumerate();
            inputs.extend(listed.map(|(i, name)| {
                input(Kind::Tokenizer, name, &format!("/evaluate/tokenizers/{i}"))
            }));
            inputs.extend(
                evaluate
                    .baseline
                    .as_ref()
                    .map(|name| input(Kind::Tokenizer, name, "/evaluate/baseline")),
            );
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
            made.extend((operation == Operation::Import).then_some((Kind::Corpus, &self.corpus)));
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
