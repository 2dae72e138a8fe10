//! What is recorded about corpora, tokenizers and datasets. Their bulk is in the store.
//!
//! These types are stored as JSON, so a new field needs a default.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::BUILD;
use crate::corpus::Totals;
use crate::corpus::read::FileReport;
use crate::name::{Kind, Name};
use crate::pack::{DatasetFormat, PackStats, Split, StoredType, Strategy};
use crate::store::{FileEntry, ObjectId};
use crate::tokenizer::TokenizerInfo;

/// What made a resource.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Lineage {
    /// Null for what was uploaded or imported.
    pub job: Option<Name>,
    pub inputs: Vec<LineageInput>,
    /// The job's resolved spec.
    #[schema(value_type = Option<Object>)]
    pub spec: Option<serde_json::Value>,
    /// For a tokenizer from the Hub, `repository@revision`.
    pub hub: Option<String>,
    /// For a tokenizer that was kept from the job's sweep, its `point`.
    pub sweep_point: Option<usize>,
    /// The version of corpusmill.
    pub build: String,
}

impl Lineage {
    /// Returns the lineage of something that came from outside.
    pub fn external(hub: Option<String>) -> Self {
        Self {
            job: None,
            inputs: Vec::new(),
            spec: None,
            hub,
            sweep_point: None,
            build: BUILD.into(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LineageInput {
    pub kind: Kind,
    pub name: Name,
    pub fingerprint: String,
}

/// A resource as it was at one moment, which is how a job holds its inputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    pub objects: Vec<ObjectId>,
    pub fingerprint: String,
    /// It is zero for anything but a corpus.
    pub documents: u64,
    /// Tells the queue whether a job is short. For a dataset it is the size of the files.
    pub text_bytes: u64,
    /// For an uploaded corpus, it gives the file name and number of documents of each object.
    pub files: Vec<(String, u64)>,
}

impl Pin {
    pub fn corpus(objects: Vec<ObjectId>, totals: Totals) -> Self {
        let Totals { documents, text_bytes, fingerprint } = totals;
        Self {
            objects,
            fingerprint: fingerprint.to_string(),
            documents,
            text_bytes,
            files: Vec::new(),
        }
    }

    /// Pins a tokenizer or a dataset.
    pub fn object(object: ObjectId, fingerprint: String) -> Self {
        Self { objects: vec![object], fingerprint, documents: 0, text_bytes: 0, files: Vec::new() }
    }
}

/// Describes what is particular to one kind of resource.
pub trait Contents: Serialize + DeserializeOwned + Send + Sync {
    const KIND: Kind;

    fn pin(&self, object: ObjectId) -> Pin;
}

impl Contents for Totals {
    const KIND: Kind = Kind::Corpus;

    fn pin(&self, object: ObjectId) -> Pin {
        Pin::corpus(vec![object], *self)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TokenizerContents {
    pub info: TokenizerInfo,
    pub files: Vec<FileEntry>,
    pub warnings: Vec<String>,
}

impl Contents for TokenizerContents {
    const KIND: Kind = Kind::Tokenizer;

    fn pin(&self, object: ObjectId) -> Pin {
        Pin::object(object, FileEntry::fingerprint(&self.files))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DatasetContents {
    /// It is the SHA-256 of the manifest, which lists that of every data file.
    pub fingerprint: String,
    pub sequence_length: u32,
    pub strategy: Strategy,
    pub format: DatasetFormat,
    pub id_type: StoredType,
    pub splits: BTreeMap<Split, PackStats>,
    pub files: Vec<FileEntry>,
}

impl Contents for DatasetContents {
    const KIND: Kind = Kind::Dataset;

    fn pin(&self, object: ObjectId) -> Pin {
        Pin {
            text_bytes: self.files.iter().map(|file| file.bytes).sum(),
            ..Pin::object(object, self.fingerprint.clone())
        }
    }
}

/// A file of an uploaded corpus.
pub struct CorpusFile {
    pub name: String,
    pub object: ObjectId,
    pub totals: Totals,
    pub report: FileReport,
}

/// A finished object that is about to get its name.
pub struct NewResource {
    pub kind: Kind,
    pub name: Name,
    pub object: ObjectId,
    pub pin: Pin,
    pub lineage: Lineage,
    /// Holds its [`Contents`] as JSON.
    pub contents: String,
}

impl NewResource {
    pub fn new<C: Contents>(name: Name, object: ObjectId, lineage: Lineage, contents: &C) -> Self {
        let pin = contents.pin(object.clone());
        let contents = serde_json::to_string(contents).expect("contents have only string keys");
        Self { kind: C::KIND, name, object, pin, lineage, contents }
    }
}
