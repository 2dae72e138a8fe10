//! The settings of `pack`.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::mix::BlendEntry;
use crate::error::{Error, Result, check_fraction, check_within, excerpt};
use crate::expression::{Expression, FieldExpression};
use crate::pack::blend::{Balance, Fim};
use crate::pack::{DatasetFormat, DatasetTrainer, Rows, Strategy};
use crate::tokenizer::{Algorithm, EncodeOptions, Roles, Tokenizer, Trainer};

const MAX_SEQUENCE_LENGTH: u32 = 1 << 22;
const MIN_FILE_BYTES: u64 = 4096;

/// Encodes documents, and packs the tokens into rows. By default it takes every document once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PackSpec {
    /// It picks the `format`, `pad`, `position_ids` and `labels` that it needs, and the `bos_token`
    /// that the tokenizer adds to a text.
    pub trainer: Option<DatasetTrainer>,
    pub sequence_length: u32,
    pub strategy: Strategy,
    /// The share of documents in the `validation` split. With 0 there is no such split.
    pub validation_fraction: f64,
    /// Picks the validation documents, shuffles the rows and seeds the dropout.
    pub seed: u64,
    /// Fill rows up to `sequence_length`. Without a `trainer`, that is the default, and adds an
    /// `attention_mask` column.
    pub pad: Option<bool>,
    /// The token that ends each document. The default is the tokenizer's.
    pub eos_token: Option<String>,
    /// The token that pads rows. The default is the tokenizer's, or else EOS.
    pub pad_token: Option<String>,
    /// The token that begins each document. Without a `trainer`, the default is none.
    pub bos_token: Option<String>,
    /// The probability with which BPE skips each merge, in the `train` split.
    pub dropout: f64,
    /// `megatron` and `bin` hold whole documents, so they set `strategy` to `concatenate`
    /// and `pad` to false. Without a `trainer`, the default is `arrow`.
    pub format: Option<DatasetFormat>,
    /// Add a column of positions, which restart at each piece.
    pub position_ids: Option<bool>,
    /// Add a column of the ids, not shifted, with -100 on padding and at each piece's start.
    pub labels: Option<bool>,
    /// The size limit of a data file, before compression. By default files have at most 512 MiB,
    /// and `megatron` and `bin` have no limit.
    pub max_file_bytes: Option<u64>,
    /// The corpora to blend. The default is the `mix` of `train`, or else the job's corpus.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mix: Option<Vec<BlendEntry>>,
    /// The budget of the `train` split, with EOS and without padding. The default is the largest
    /// that the sources allow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
    /// Sets the weights, in place of the entries' own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub balance: Option<Balance>,
    /// Only the documents for which this is true. Like the next four settings, it is the default of
    /// every entry of `mix`.
    #[serde(rename = "where", skip_serializing_if = "Option::is_none")]
    pub condition: Option<Expression>,
    /// Each value of this field is a source of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<FieldExpression>,
    /// How often a source may be gone through. The default is 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_epochs: Option<f64>,
    /// How many times each document is in one epoch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeat: Option<Expression>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fim: Option<Fim>,
    /// Gives the result, with its `sources`, and makes no dataset.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
}

impl Default for PackSpec {
    fn default() -> Self {
        Self {
            trainer: None,
            sequence_length: 2048,
            strategy: Strategy::default(),
            validation_fraction: 0.1,
            seed: 0,
            pad: None,
            eos_token: None,
            pad_token: None,
            bos_token: None,
            dropout: 0.0,
            format: None,
            position_ids: None,
            labels: None,
            max_file_bytes: None,
            mix: None,
            tokens: None,
            balance: None,
            condition: None,
            by: None,
            max_epochs: None,
            repeat: None,
            fim: None,
            dry_run: false,
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct RoleIds {
    pub eos: u32,
    pub pad: u32,
    pub bos: Option<u32>,
}

impl PackSpec {
    /// Checks the settings that do not depend on the tokenizer.
    pub(super) fn resolve_settings(&mut self) -> Result<()> {
        self.trainer.map_or(Ok(()), |trainer| self.follow(trainer))?;
        self.format = Some(self.format());
        self.pad = Some(self.pad != Some(false));
        self.position_ids.get_or_insert(false);
        self.labels.get_or_insert(false);
        if self.format().get().rows() != Rows::Packed {
            self.strategy = Strategy::Concatenate;
            self.pad = Some(false);
            if let Some((column, _)) =
                [("position_ids", self.position_ids), ("labels", self.labels)]
                    .into_iter()
                    .find(|(_, is_set)| *is_set == Some(true))
            {
                return Err(Error::invalid(
                    format!("/pack/{column}"),
                    format!(
                        "This `format` holds only ids. For `{column}`, use `arrow` or `parquet`."
                    ),
                ));
            }
        }
        self.max_file_bytes
            .map_or(Ok(()), |bytes| check_within("max_file_bytes", bytes, MIN_FILE_BYTES..))
            .and(check_within("sequence_length", self.sequence_length, 2..=MAX_SEQUENCE_LENGTH))
            .and(self.options().check())
            .and(check_fraction("validation_fraction", self.validation_fraction))
            .map_err(|error| error.within("/pack"))?;
        self.check_blend()
    }

    /// Fills in what `trainer` needs, and refuses a setting that it would train wrongly with.
    fn follow(&mut self, trainer: DatasetTrainer) -> Result<()> {
        let conflict = |setting: &str, needed: &str| {
            let detail = format!(
                "The trainer `{}` needs `{setting}` to be {needed}. Leave it out.",
                trainer.name()
            );
            Err(Error::invalid(format!("/pack/{setting}"), detail))
        };
        if !trainer.formats().contains(self.format.get_or_insert(trainer.formats()[0])) {
            return conflict(
                "format",
                &trainer.formats().iter().map(|format| json!(format)).join(" or "),
            );
        } else if trainer == DatasetTrainer::Nanogpt && self.max_file_bytes.is_some() {
            return conflict("max_file_bytes", "null");
        }
        let needs_all = trainer == DatasetTrainer::Transformers;
        // TRL makes both columns itself, so they do it no harm.
        let is_free = |setting| trainer == DatasetTrainer::Trl && setting != "pad";
        for (setting, value) in [
            ("pad", &mut self.pad),
            ("position_ids", &mut self.position_ids),
            ("labels", &mut self.labels),
        ] {
            if *value.get_or_insert(needs_all) != needs_all && !is_free(setting) {
                return conflict(setting, &needs_all.to_string());
            }
        }
        Ok(())
    }

    pub(super) fn format(&self) -> DatasetFormat {
        self.format.unwrap_or_default()
    }

    pub(super) fn pads(&self) -> bool {
        self.pad == Some(true)
    }

    /// Returns a warning if the usual trainers of these rows would train wrongly on them.
    pub(super) fn training_warning(&self) -> Option<String> {
        let has_columns = self.position_ids == Some(true) || self.labels == Some(true);
        let fault = match (self.pads(), has_columns) {
            _ if self.trainer.is_some() => return None,
            (true, _) => {
                "The `attention_mask` of these rows lets their documents attend to each other in \
                 the `Trainer` of `transformers`, even with `position_ids`, and TRL's `SFTTrainer` \
                 fails or trains on their padding."
            }
            (false, true) => {
                "The `Trainer` of `transformers` fails on these rows, which differ in length."
            }
            (false, false) => return None,
        };
        Some(format!(
            "{fault} Set `pack.trainer` to `transformers` or `trl`, in place of `pad`, \
             `position_ids` and `labels`."
        ))
    }

    /// Returns the options with which the `train` split is encoded.
    pub(super) fn options(&self) -> EncodeOptions {
        EncodeOptions { dropout: self.dropout, seed: self.seed, ..EncodeOptions::default() }
    }

    /// Fills in the EOS and pad tokens from the tokenizer's `roles`, and checks that it has them.
    pub fn resolve_for(&mut self, tokenizer: &Tokenizer, roles: Roles) -> Result<RoleIds> {
        tokenizer.check_options(self.options()).map_err(|error| error.within("/pack"))?;
        if self.trainer.is_some() && self.bos_token.is_none() {
            self.bos_token = tokenizer.added_bos()?.map(String::from);
        }
        let id_of = |token: &str| tokenizer.token_id(token);
        let remedy = "Train one that has it in `train.special_tokens`, or add it with \
                      `add_special_tokens` in `transformers` and import that tokenizer.";
        self.check_sentinels(id_of, remedy)?;
        self.resolve_tokens(roles, "in the tokenizer's vocabulary", id_of)
    }

    /// Does the same for a tokenizer that `trainer` has yet to train.
    pub(super) fn resolve_for_trainer(&mut self, trainer: &Trainer) -> Result<RoleIds> {
        if self.dropout > 0.0 && trainer.algorithm != Algorithm::Bpe {
            let detail = "`dropout` skips merges, and only a BPE tokenizer has those.";
            return Err(Error::invalid("/pack/dropout", detail));
        }
        let id_of = |token: &str| {
            let index = trainer.special_tokens.iter().position(|special| special == token);
            Ok(index.map(|index| index as u32))
        };
        self.check_sentinels(
            id_of,
            "Add it to `train.special_tokens`, after the EOS and pad tokens.",
        )?;
        self.resolve_tokens(trainer.roles(), "among `train.special_tokens`", id_of)
    }

    fn check_sentinels(
        &self,
        id_of: impl Fn(&str) -> Result<Option<u32>>,
        remedy: &str,
    ) -> Result<()> {
        self.fims().try_for_each(|(pointer, fim)| {
            fim.sentinels(&id_of, remedy).map(drop).map_err(|error| error.within(&pointer))
        })
    }

    fn check_sentinels_are_free(&self) -> Result<()> {
        for (pointer, fim) in self.fims() {
            let roles = self.roles();
            let is_sentinel = |token: &str| fim.tokens().iter().any(|sentinel| *sentinel == token);
            if let Some((role, token)) = roles.named().find(|(_, token)| is_sentinel(token)) {
                let detail = format!(
                    "`{}` is both a sentinel of `fim` and the `{role}`. Give each its own token. \
                     In `train.special_tokens`, list the sentinels after the EOS and pad tokens.",
                    excerpt(token, 60)
                );
                return Err(Error::invalid(pointer, detail));
            }
        }
        Ok(())
    }

    /// `id_of` looks a token up, and `place` tells the user where it looked.
    fn resolve_tokens(
        &mut self,
        roles: Roles,
        place: &str,
        id_of: impl Fn(&str) -> Result<Option<u32>>,
    ) -> Result<RoleIds> {
        Roles { eos_token: self.eos_token, pad_token: self.pad_token, bos_token: _ } =
            self.roles().or(roles);
        let id = |role: &str, token: &Option<String>| {
            let Some(token) = token else { return Ok(None) };
            let unknown = || {
                Error::invalid(
                    format!("/pack/{role}"),
                    format!("`{role}` is `{}`, which is not {place}.", excerpt(token, 60)),
                )
            };
            id_of(token)?.ok_or_else(unknown).map(Some)
        };
        let eos = id("eos_token", &self.eos_token)?.ok_or_else(|| {
            let detail = format!(
                "The tokenizer has no EOS token to end documents with. Set `pack.eos_token` to a \
                 token that is {place}."
            );
            Error::invalid("/pack/eos_token", detail)
        })?;
        self.check_sentinels_are_free()?;
        Ok(RoleIds {
            eos,
            pad: id("pad_token", &self.pad_token)?.unwrap_or(eos),
            bos: id("bos_token", &self.bos_token)?,
        })
    }

    pub(super) fn roles(&self) -> Roles {
        Roles {
            eos_token: self.eos_token.clone(),
            pad_token: self.pad_token.clone(),
            bos_token: self.bos_token.clone(),
        }
    }
}
