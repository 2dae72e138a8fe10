//! Defines the flags of `run` that become a spec and reading options.

use std::path::Path;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::corpus::read::ReadOptions;
use crate::error::Code;
use crate::pack::{DatasetFormat, DatasetTrainer};

#[derive(clap::Args)]
#[group(id = "settings")]
pub struct Args {
    /// The files' format, such as `jsonl`, `csv` or `text` [default: detected for each file]
    #[arg(long, value_name = "NAME", help_heading = "Reading")]
    input_format: Option<String>,
    /// The field that holds the text [default: `text`, `content` or `contents`]
    #[arg(long, value_name = "FIELD", help_heading = "Reading")]
    text_field: Option<String>,
    /// The field that holds the id [default: `id`]
    #[arg(long, value_name = "FIELD", help_heading = "Reading")]
    id_field: Option<String>,
    /// What a document is in plain text [default: file]
    #[arg(
        long,
        value_name = "UNIT",
        value_parser = ["file", "line", "paragraph"],
        help_heading = "Reading"
    )]
    documents: Option<String>,
    /// The files' encoding, such as `windows-1252` [default: UTF-8]
    #[arg(long, value_name = "LABEL", help_heading = "Reading")]
    encoding: Option<String>,
    /// Fail if any record or file is unreadable.
    #[arg(long, help_heading = "Reading")]
    strict: bool,
    /// Also read the hidden files of a folder or an archive, such as `.env`.
    #[arg(long, help_heading = "Reading")]
    hidden: bool,
    /// Keep each page's main content as it is read, so that its HTML is never stored.
    #[arg(long, help_heading = "Reading")]
    extract: bool,

    /// The cleaning steps [default: default]
    #[arg(
        long,
        value_name = "NAME",
        value_parser = ["default", "ascii_english", "web", "code", "crawl"],
        help_heading = "The job"
    )]
    preset: Option<String>,
    /// Do not clean.
    #[arg(long, conflicts_with = "preset", help_heading = "The job")]
    no_clean: bool,
    /// Use this tokenizer, and train none: a tokenizer's file or folder, a Hub repository, or a
    /// name on `--server`.
    #[arg(
        long,
        value_name = "SOURCE",
        conflicts_with_all = ["algorithm", "vocab_size", "pre_tokenizer"],
        help_heading = "The job"
    )]
    tokenizer: Option<String>,
    /// How the tokenizer is trained [default: bpe]
    #[arg(
        long,
        value_name = "NAME",
        value_parser = ["bpe", "unigram", "wordpiece"],
        help_heading = "The job"
    )]
    algorithm: Option<String>,
    /// The vocabulary's size [default: 32768]
    #[arg(long, value_name = "N", help_heading = "The job")]
    vocab_size: Option<u64>,
    /// How text is split into pre-tokens [default: gpt4]
    #[arg(
        long,
        value_name = "NAME",
        value_parser = ["gpt2", "gpt4", "o200k", "punct", "identity", "bert"],
        help_heading = "The job"
    )]
    pre_tokenizer: Option<String>,
    /// The tokens in a row [default: 2048]
    #[arg(long, value_name = "N", help_heading = "The job")]
    sequence_length: Option<u64>,
    /// The fraction of documents in the validation split [default: 0.1]
    #[arg(long, value_name = "FRACTION", help_heading = "The job")]
    validation_fraction: Option<f64>,
    /// The program that will train on the dataset [default: transformers, unless --format or --spec
    /// says how to lay the rows out]
    #[arg(
        long,
        value_name = "NAME",
        value_parser = DatasetTrainer::NAMES,
        help_heading = "The job"
    )]
    trainer: Option<String>,
    /// The dataset's format [default: arrow, or the trainer's]
    #[arg(
        long,
        value_name = "NAME",
        value_parser = DatasetFormat::NAMES.to_vec(),
        help_heading = "The job"
    )]
    format: Option<String>,
    /// Picks the holdout, the validation split and the order of the rows [default: 0]
    #[arg(long, value_name = "N", help_heading = "The job")]
    seed: Option<u64>,
    /// Any other settings: a job's spec, as JSON or a file. Flags override it, and `"pack": null`
    /// leaves an operation out.
    #[arg(long, value_name = "JSON", help_heading = "The job")]
    spec: Option<String>,
}

impl Args {
    pub fn read_options(&self) -> Result<ReadOptions> {
        let options = ReadOptions {
            format: parse_word("--input-format", self.input_format.as_deref())?,
            text_field: self.text_field.clone(),
            id_field: self.id_field.clone(),
            documents: parse_word("--documents", self.documents.as_deref())?,
            encoding: self.encoding.clone(),
            strict: self.strict,
            hidden: self.hidden,
            extract: self.extract,
            ..ReadOptions::default()
        };
        options.check()?;
        Ok(options)
    }

    /// Returns the reading options in the form that is hashed into the corpus's name. Their order
    /// and spelling must never change, so an alias such as `txt` stays as it was typed.
    pub fn read_options_to_hash(&self) -> Vec<(&'static str, &str)> {
        let options = [
            ("format", self.input_format.as_deref()),
            ("text_field", self.text_field.as_deref()),
            ("id_field", self.id_field.as_deref()),
            ("documents", self.documents.as_deref()),
            ("encoding", self.encoding.as_deref()),
            ("strict", self.strict.then_some("true")),
            ("hidden", self.hidden.then_some("true")),
            ("extract", self.extract.then_some("true")),
        ];
        options.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    fn given_spec(&self) -> Result<Value> {
        let Some(given) = &self.spec else { return Ok(json!({})) };
        let bytes = match given.trim_start().starts_with('{') {
            true => given.clone().into(),
            false => std::fs::read(Path::new(given)).map_err(|error| {
                Code::InvalidRequest.error(format!("cannot read {given}: {error}"))
            })?,
        };
        let members: serde_json::Map<_, _> =
            serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0)
                .map_err(|error| Code::InvalidRequest.error(error))
                .context("--spec is not a JSON object")?;
        Ok(members.into())
    }

    /// Returns `--spec` with the flags laid over it, still without `corpus` and `output`.
    ///
    /// It stays JSON because the run's key is a hash of exactly these members in this order, and
    /// because a `null`, which leaves an operation out, differs from a missing member.
    pub fn spec(&self) -> Result<Value> {
        let mut spec = self.given_spec()?;
        if let Some(name) = &self.tokenizer {
            if !spec["train"].is_null() {
                Err(Code::InvalidRequest.error(
                    "--tokenizer trains none, but --spec has `train`. To adapt a tokenizer, name \
                     it in `train.base`.",
                ))?;
            }
            spec["tokenizer"] = json!(name);
        }
        for (operation, is_default) in
            [("clean", true), ("train", spec["tokenizer"].is_null()), ("pack", true)]
        {
            if is_default && spec.get(operation).is_none() {
                spec[operation] = json!({});
            }
        }
        if self.no_clean || self.preset.is_some() {
            let given = spec["clean"].take();
            if !given["steps"].is_null() {
                super::console::warn(
                    "The `clean.steps` of --spec are not run: a flag overrides them.",
                );
            }
            spec["clean"] = json!(self.preset.as_ref().map(|preset| json!({"preset": preset})));
            for adjustment in ["without", "with"] {
                if self.preset.is_some() && !given[adjustment].is_null() {
                    spec["clean"][adjustment] = given[adjustment].clone();
                }
            }
        }
        let flags = [
            ("train", "algorithm", json!(self.algorithm)),
            ("train", "vocab_size", json!(self.vocab_size)),
            ("train", "pre_tokenizer", json!(self.pre_tokenizer)),
            ("train", "seed", json!(self.seed)),
            ("pack", "sequence_length", json!(self.sequence_length)),
            ("pack", "validation_fraction", json!(self.validation_fraction)),
            ("pack", "format", json!(self.format)),
            ("pack", "seed", json!(self.seed)),
            ("pack", "trainer", json!(self.trainer)),
        ];
        for (operation, field, value) in flags.into_iter().filter(|(.., value)| !value.is_null()) {
            match spec[operation].as_object_mut() {
                Some(settings) => settings.insert(field.into(), value),
                // `--seed` applies to whichever of the two operations the job has.
                None if field == "seed" => None,
                None => Err(Code::InvalidRequest.error(format!(
                    "--{} is for `{operation}`, which --spec leaves out, by null or by naming a \
                     `tokenizer`",
                    field.replace('_', "-")
                )))?,
            };
        }
        Ok(spec)
    }
}

/// Makes `spec` pack for `transformers`, unless it lays its rows out in its own way.
pub fn add_default_trainer(spec: &mut Value) {
    let Some(pack) = spec["pack"].as_object_mut() else { return };
    let is_own_way =
        ["trainer", "pad", "position_ids", "labels"].iter().any(|name| pack.contains_key(*name));
    if !is_own_way
        && pack.get("format").is_none_or(|format| format == "arrow" || format == "parquet")
    {
        pack.insert("trainer".into(), json!(DatasetTrainer::Transformers));
    }
}

/// Parses a flag's value as the API would parse it in a request.
fn parse_word<T: DeserializeOwned>(flag: &str, word: Option<&str>) -> Result<Option<T>> {
    let Some(word) = word else { return Ok(None) };
    let parsed = serde_json::from_value(Value::from(word))
        .map_err(|error| Code::InvalidRequest.error(format!("{flag} is invalid: {error}")))?;
    Ok(Some(parsed))
}
