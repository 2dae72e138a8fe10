//! Joins a job's operations: it tells each what the earlier ones leave, and checks the whole.

use itertools::Itertools;

use super::registry::{JobResult, JobSpec, Operation};
use super::shared::input_corpora;
use super::shared::{Context, Environment, Existing, InputRef, Inputs, Products, Upstream, Volume};
use crate::clean::Redactor;
use crate::error::{Code, Error, Result};
use crate::name::{Kind, Name};
use crate::resource::Pin;
use crate::stages::Coordinator;

/// What a finished operation hands back. What it made is durable, but has no name yet.
pub struct OperationOutput {
    /// Holds the job's result so far, with this operation's member.
    pub result: JobResult,
    pub products: Products,
}

impl JobResult {
    /// Returns the name of the dataset that the job has made.
    pub fn dataset(&self) -> Option<&Name> {
        self.pack.as_ref()?.dataset.as_ref()
    }
}

impl JobSpec {
    /// Returns the input corpus, or an error if the spec names none.
    pub fn corpus(&self) -> Result<&Name> {
        let detail = "The spec lacks the field `corpus`. Name the job's input there.";
        self.corpus.as_ref().ok_or_else(|| Error::invalid("/corpus", detail))
    }

    /// Returns the corpus or the `corpora` that a resolved spec reads.
    pub fn input_corpora(&self) -> Vec<InputRef> {
        input_corpora(self.corpus.as_ref(), self.corpora.as_deref()).unwrap_or_default()
    }

    /// Returns whether `name` is the job's corpus, or one of its `corpora`.
    pub fn reads_corpus(&self, name: &Name) -> bool {
        self.corpus.iter().chain(self.corpora.iter().flatten()).any(|own| own == name)
    }

    /// Returns the name of what job `id` makes.
    pub fn output_name<'a>(&'a self, id: &'a Name) -> &'a Name {
        self.output.as_ref().unwrap_or(id)
    }

    /// Returns the operations that `result` does not hold yet.
    pub fn remaining(&self, result: &JobResult) -> Vec<Operation> {
        let remains =
            |operation: &Operation| operation.spec(self).is_some() && !operation.is_done(result);
        Operation::ALL.into_iter().filter(remains).collect()
    }

    /// Returns the kind of resource that `operation` makes in this job.
    pub fn makes(&self, operation: Operation) -> Option<Kind> {
        operation.makes().filter(|_| operation.spec(self).is_some_and(|spec| !spec.is_dry_run()))
    }

    /// Returns the kinds of resource that the operations in `result` have made.
    pub fn made(&self, result: &JobResult) -> Vec<Kind> {
        let finished = self.operations().into_iter().filter(|it| it.is_done(result));
        finished.filter_map(|operation| self.makes(operation)).collect()
    }

    pub fn operations(&self) -> Vec<Operation> {
        self.remaining(&JobResult::default())
    }

    /// Returns what `operation` finds when its turn comes.
    fn upstream(&self, operation: Operation, id: &Name, result: &JobResult) -> Upstream {
        let mut upstream = Upstream {
            corpora: self.input_corpora(),
            tokenizer: self.tokenizer.as_ref().map(|name| InputRef::tokenizer(name, "/tokenizer")),
            dataset: None,
            training: None,
        };
        let earlier = self.operations().into_iter().filter(|earlier| *earlier < operation);
        for kind in earlier.filter_map(|earlier| self.makes(earlier)) {
            upstream.replace(InputRef::output(kind, self.output_name(id)));
        }
        if operation > Operation::Train {
            upstream.training =
                self.train.as_ref().map(|spec| spec.training(result.train.as_ref()));
        }
        upstream
    }

    /// Returns the same for checks, which depend on neither the job's id nor its result.
    fn upstream_for_checks(&self, operation: Operation) -> Upstream {
        self.upstream(operation, &Name::unique(), &JobResult::default())
    }

    /// Checks all that can be checked without looking at the inputs, and fills in the defaults.
    pub fn resolve(&mut self) -> Result<()> {
        if self.operations().is_empty() {
            let [others @ .., last] = Operation::ALL.map(Operation::as_str);
            let detail = format!(
                "The spec has no operation. Beside `corpus`, add `{}` or `{last}`, as in \
                 `\"clean\": {{}}`.",
                others.join("`, `")
            );
            return Err(Error::invalid("", detail));
        }
        self.labels.check()?;
        self.check_tokenizer()?;
        if self.export.is_some() && self.pack.as_ref().is_some_and(|pack| pack.dry_run) {
            return Err(Error::invalid("/export", "A dry run of `pack` makes nothing to export."));
        }
        self.check_corpora()?;
        self.check_corpus_or_mix()?;
        for operation in self.operations() {
            let upstream = self.upstream_for_checks(operation);
            operation.spec_mut(self).map_or(Ok(()), |spec| spec.resolve(&upstream))?;
        }
        Ok(())
    }

    fn check_tokenizer(&self) -> Result<()> {
        let mut specs = Operation::ALL.into_iter().filter_map(|operation| operation.spec(self));
        let detail = if self.tokenizer.is_none() {
            return Ok(());
        } else if self.train.is_some() {
            "A job with `train` uses the tokenizer that it trains. Remove `tokenizer`, or list it \
             in `evaluate.tokenizers` to compare the two."
        } else if specs.any(|spec| spec.uses_tokenizer()) {
            return Ok(());
        } else {
            "Only `evaluate` and `pack` use a tokenizer. Add one of them, or remove `tokenizer`."
        };
        Err(Error::invalid("/tokenizer", detail))
    }

    fn check_corpora(&self) -> Result<()> {
        input_corpora(self.corpus.as_ref(), self.corpora.as_deref())?;
        let for_one = [
            ("import", self.import.is_some()),
            ("corpus_fingerprint", self.corpus_fingerprint.is_some()),
        ];
        match for_one.into_iter().find(|(_, is_given)| *is_given && self.corpora.is_some()) {
            Some((field, _)) => Err(Error::invalid(
                format!("/{field}"),
                format!("`{field}` needs one `corpus`, and this job has `corpora`."),
            )),
            None => Ok(()),
        }
    }

    /// Checks that the job has a corpus if and only if an operation reads it. Only `pack` may read
    /// a mix beside it, so that a job can blend what it has cleaned with other corpora.
    fn check_corpus_or_mix(&self) -> Result<()> {
        let reads_corpus = |operation: &Operation| {
            let upstream = self.upstream_for_checks(*operation);
            operation.spec(self).is_some_and(|spec| spec.reads_corpus(&upstream))
        };
        let (with_corpus, without): (Vec<_>, Vec<_>) =
            self.operations().into_iter().partition(reads_corpus);
        if let Some(name) = with_corpus.first().map(|operation| operation.as_str()) {
            let may_read_others = |operation: &Operation| {
                *operation >= Operation::Pack || *operation == Operation::TrainClassifier
            };
            if without.iter().all(may_read_others) {
                return if self.corpora.is_some() { Ok(()) } else { self.corpus().map(drop) };
            }
            let detail = format!(
                "`{name}` reads one corpus, and a job that trains on a `mix` has none. Give it a \
                 job of its own."
            );
            return Err(Error::invalid(format!("/{name}"), detail));
        }
        if without == [Operation::TrainClassifier] && !self.input_corpora().is_empty() {
            let detail = "`train_classifier` names both of its corpora, so nothing reads the job's \
                          own. Remove that, or remove `negative`.";
            return Err(Error::invalid("/corpus", detail));
        }
        if self.corpora.is_some() {
            return Err(Error::invalid(
                "/corpora",
                "A `mix` names its own corpora. Remove `corpora`.",
            ));
        }
        if self.corpus.is_some() || self.corpus_fingerprint.is_some() {
            let detail = "A `mix` names its own corpora, so nothing reads the job's own. Remove \
                          the job's `corpus` and `corpus_fingerprint`, or leave `corpus` out of \
                          one entry of `pack.mix`.";
            return Err(Error::invalid("/corpus", detail));
        }
        Ok(())
    }

    /// Checks a resolved spec against the server and the inputs that exist. This may be slow.
    pub fn check(&mut self, existing: &Existing) -> Result<()> {
        for operation in self.operations() {
            let upstream = self.upstream_for_checks(operation);
            operation.spec_mut(self).map_or(Ok(()), |spec| spec.check(&upstream, existing))?;
        }
        Ok(())
    }

    /// Checks those of the `inputs` that exist by now, and records the corpus's fingerprint.
    pub fn pin_inputs(&mut self, inputs: &Inputs) -> Result<()> {
        for operation in self.operations() {
            let upstream = self.upstream_for_checks(operation);
            operation.spec(self).map_or(Ok(()), |spec| spec.check_pins(&upstream, inputs))?;
        }
        for InputRef { kind, name, pointer } in self.input_corpora() {
            if let Some(pin) = inputs.get(&(kind, name.clone())) {
                self.pin_corpus(&name, pin, &pointer)?;
            }
        }
        Ok(())
    }

    fn pin_corpus(&mut self, corpus: &Name, pin: &Pin, pointer: &str) -> Result<()> {
        if self.corpus_fingerprint.as_ref().is_some_and(|expected| *expected != pin.fingerprint) {
            let detail = format!(
                "The corpus `{corpus}` has the fingerprint {}. Check its files, or expect that \
                 one.",
                pin.fingerprint
            );
            return Err(Code::FingerprintMismatch.error(detail).at("/corpus_fingerprint"));
        }
        if pin.documents == 0 {
            let detail = format!("The corpus `{corpus}` is empty. Upload a file to it.");
            return Err(Code::NoDocuments.error(detail).at(pointer));
        }
        self.corpus_fingerprint = self.corpus.as_ref().map(|_| pin.fingerprint.clone());
        Ok(())
    }

    /// Returns what `operation` reads: its text first, then its main tokenizer, then the rest.
    fn reads(&self, operation: Operation, upstream: &Upstream) -> Vec<InputRef> {
        let Some(spec) = operation.spec(self) else { return Vec::new() };
        let tokenizer = upstream.tokenizer.clone().filter(|_| spec.uses_tokenizer());
        distinct(spec.main_inputs(upstream).into_iter().chain(tokenizer).chain(spec.named_inputs()))
    }

    /// Returns what the operations after `result` read and do not make themselves.
    pub fn needs(&self, result: &JobResult, id: &Name) -> Vec<InputRef> {
        let mut made = Vec::new();
        let mut needed = Vec::new();
        for operation in self.remaining(result) {
            let reads = self.reads(operation, &self.upstream(operation, id, result)).into_iter();
            needed.extend(reads.filter(|input| !made.contains(&(input.kind, &input.name))));
            made.extend(self.makes(operation).map(|kind| (kind, self.output_name(id))));
            if operation == Operation::Import {
                made.extend(self.corpus.iter().map(|name| (Kind::Corpus, name)));
            }
        }
        distinct(needed)
    }

    pub fn needs_embedding_model(&self, operation: Operation) -> bool {
        operation.spec(self).is_some_and(|spec| spec.needs_embedding_model())
    }

    /// Runs `operation` of job `id`, or resumes it.
    pub fn run(
        &self,
        operation: Operation,
        id: &Name,
        mut result: JobResult,
        inputs: &Inputs,
        stages: Coordinator,
        environment: &Environment,
    ) -> Result<OperationOutput> {
        let upstream = self.upstream(operation, id, &result);
        let reads = self.reads(operation, &upstream).into_iter();
        let main_inputs = operation.spec(self).map(|spec| spec.main_inputs(&upstream));
        let remaining = self.remaining(&result).into_iter().filter_map(|later| later.spec(self));
        let job_tokenizer = self.upstream(Operation::Pack, id, &result).tokenizer;
        let job_tokenizer =
            job_tokenizer.and_then(|it| inputs.get(&(it.kind, it.name))?.objects.first());
        let mut context = Context {
            job_tokenizer,
            job: id,
            job_spec: serde_json::to_value(self)?,
            output_name: self.output_name(id).clone(),
            reads: reads.map(|input| input.pinned(inputs)).try_collect()?,
            upstream,
            remaining: remaining.collect(),
            stages,
            environment,
            redactor: self.redactor(),
            started: std::time::Instant::now(),
            products: Products::default(),
        };
        // An import checks the disk itself, once it has listed its files.
        if operation != Operation::Import {
            let mut volume = Volume::default();
            for input in main_inputs.into_iter().flatten().filter(|it| it.kind == Kind::Corpus) {
                let pin = context.corpus_pin(&input.name);
                volume.text_bytes += pin.text_bytes as f64;
                volume.documents += pin.documents as f64;
            }
            context.check_disk(volume)?;
        }
        let outcome = operation.run(self, &mut context, &mut result);
        // A message about a file may quote it.
        let redact = |text: &str| context.redactor.redact(text).into_owned();
        outcome.map_err(|error| Error { detail: redact(&error.detail), ..error })?;
        context.products.warnings.iter_mut().for_each(|warning| *warning = redact(warning));
        Ok(OperationOutput { result, products: context.products })
    }

    pub fn redactor(&self) -> Redactor {
        Redactor::new(self.clean.as_ref().map_or(&[], |clean| clean.steps()))
    }
}

fn distinct(inputs: impl IntoIterator<Item = InputRef>) -> Vec<InputRef> {
    inputs.into_iter().unique_by(|input| (input.kind.as_str(), input.name.clone())).collect()
}
