//! The first stage of `pack`.

use std::io::Write;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::spec::{PackSpec, RoleIds};
use crate::corpus::{Corpus, is_held_out};
use crate::error::Result;
use crate::name::Name;
use crate::operations::shared::{reserve_by_text, text_bytes};
use crate::pack::{BATCH_BYTES, Checksum, Split};
use crate::stages::{Stage, Task};
use crate::store::{Blob, Store};
use crate::tokenizer::{EncodeOptions, Ids, Roles, Tokenizer};

/// A document's number of tokens, and its split.
pub type Length = (u32, Split);

/// Encodes each slice into a file of bare ids.
#[derive(Serialize, Deserialize)]
pub struct Encode {
    pub spec: PackSpec,
    pub slices: Vec<Corpus>,
    pub tokenizer_name: Name,
    pub tokenizer_path: String,
    pub roles: Roles,
}

#[derive(Serialize, Deserialize)]
pub struct Encoded {
    pub tokens: Blob,
    /// Holds a frame of [`Length`]s for each shard.
    pub lengths: Blob,
    pub checksum: Checksum,
    pub longest_document: u32,
    pub lossy_documents: u64,
    /// It is set if there are such documents.
    pub loss_causes: Option<String>,
    pub id_limit: usize,
    pub role_ids: RoleIds,
    /// These are about the tokenizer, and so are the same in every task.
    pub warnings: Vec<String>,
}

impl Stage for Encode {
    const NAME: &'static str = "encode";
    const UNIT: &'static str = "bytes";
    type Output = Encoded;

    fn sizes(&self) -> Vec<u64> {
        text_bytes(&self.slices)
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Encoded> + Sync> {
        let tokenizer = Tokenizer::load(store.read(&self.tokenizer_path)?)?;
        let mut spec = self.spec.clone();
        let role_ids = spec.resolve_for(&tokenizer, self.roles.clone())?;
        let warnings = self.warnings(&tokenizer, &spec)?;
        let id_type = tokenizer.id_type();
        let expected_bytes: u64 = self.sizes().iter().sum();
        Ok(move |task: &mut Task| {
            let options = self.spec.options();
            let cost = tokenizer.memory_cost(options);
            reserve_by_text(task, self.slices.iter(), cost, |_| cost)?;
            // A cache takes up to half of the bytes that it is sized for.
            let mut encoder =
                tokenizer.encoder(expected_bytes.min(2 * task.budget.bytes as u64))?;
            let mut ids = Ids::new(id_type);
            let mut checksum = Checksum::default();
            let mut written_ids = 0;
            let mut longest_document = 0;
            let mut lossy_documents = 0;
            let mut tokens = task.create("ids")?;
            let mut lengths = task.create_frames::<Vec<Length>>("lengths")?;
            let mut flush = |ids: &mut Ids| {
                checksum += Checksum::of(id_type, ids.as_bytes(), written_ids);
                written_ids += ids.len() as u64;
                tokens.write_all(ids.as_bytes()).map(|()| ids.clear())
            };
            self.slices[task.index].scan(store, |_, shard| {
                let mut frame = Vec::new();
                for document in shard.iter() {
                    let before = ids.len();
                    role_ids.bos.into_iter().for_each(|bos| ids.push(bos));
                    let held_out =
                        is_held_out(document.text, self.spec.validation_fraction, self.spec.seed);
                    let options = if held_out { EncodeOptions::default() } else { options };
                    let start = ids.len();
                    encoder.encode(document.text, options, &mut ids)?;
                    lossy_documents += u64::from(tokenizer.loses(document.text, &ids, start)?);
                    ids.push(role_ids.eos);

                    let length = (ids.len() - before) as u32;
                    longest_document = longest_document.max(length);
                    frame.push((length, if held_out { Split::Validation } else { Split::Train }));
                    if ids.as_bytes().len() >= BATCH_BYTES {
                        flush(&mut ids)?;
                    }
                }
                task.advance(shard.text_bytes());
                lengths.write(&frame)
            })?;
            flush(&mut ids)?;
            Ok(Encoded {
                tokens: tokens.finish()?,
                lengths: lengths.finish()?,
                checksum,
                longest_document,
                lossy_documents,
                loss_causes: (lossy_documents > 0).then(|| tokenizer.loss_causes()).transpose()?,
                id_limit: tokenizer.id_limit(),
                role_ids,
                warnings: warnings.clone(),
            })
        })
    }
}

impl Encode {
    /// `spec` must be resolved for `tokenizer`.
    fn warnings(&self, tokenizer: &Tokenizer, spec: &PackSpec) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        for token in spec.roles().named().map(|(_, token)| token).sorted().dedup() {
            if !tokenizer.is_special(token)? {
                warnings.push(format!(
                    "`{token}` ends, pads or begins documents, but is not a special token. Text \
                     can encode to it, and `AutoTokenizer` will split text at it."
                ));
            }
        }
        if let (None, Some(bos)) = (&spec.bos_token, tokenizer.added_bos()?) {
            warnings.push(format!(
                "The tokenizer puts `{bos}` before every prompt, but these documents lack it. Set \
                 `pack.trainer`, which adds it, or `pack.bos_token`."
            ));
        }
        warnings.extend(tokenizer.speed_warning(&self.tokenizer_name, spec.options()));
        Ok(warnings)
    }
}
