//! What is recorded about corpora, tokenizers, datasets and models. Their bulk is in the store.
//!
//! These types are stored as JSON, so a new field needs a default.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::BUILD;
use crate::corpus::read::FileReport;
use crate::corpus::{Corpus, Totals};
use crate::error::Result;
use crate::models::ModelInfo;
use crate::name::{Kind, Name};
use crate::pack::blend::SourceStats;
use crate::pack::{DatasetFormat, PackStats, Split, StoredType, Strategy};
use crate::store::{FileEntry, ObjectId, Store};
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
    /// For a tokenizer or a model from the Hub, `repository@commit`.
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
    /// A compact pin is stored without this field, so a build that predates snapshots fails to
    /// parse it instead of reading an empty corpus.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub objects: Vec<ObjectId>,
    pub fingerprint: String,
    /// It is zero for anything but a corpus.
    pub documents: u64,
    /// Tells the queue whether a job is short. For a dataset it is the size of the files.
    pub text_bytes: u64,
    /// For an uploaded corpus, it gives the file name and number of documents of each object.
    pub files: Vec<(String, u64)>,
    /// For an uploaded corpus, it stands for `objects` and `files`, which may be very long.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<Snapshot>,
}

/// Refers to the files that an uploaded corpus had at one of its versions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub version: i64,
    pub files: usize,
    /// It covers the files' names and objects, and so shows whether any has been deleted since.
    pub digest: String,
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
            snapshot: None,
        }
    }

    /// Pins anything but a corpus.
    pub fn object(object: ObjectId, fingerprint: String) -> Self {
        Self {
            objects: vec![object],
            fingerprint,
            documents: 0,
            text_bytes: 0,
            files: Vec::new(),
            snapshot: None,
        }
    }

    /// Leaves out the lists that the snapshot stands for. Jobs store their pins in this form.
    pub fn compact(self) -> Self {
        match self.snapshot {
            Some(_) => Self { objects: Vec::new(), files: Vec::new(), ..self },
            None => self,
        }
    }

    /// Opens the corpus of a pin that is not compact.
    pub fn open_corpus(&self, store: &Store) -> Result<Corpus> {
        let files: Vec<_> = self.files.iter().map(|(name, _)| name.as_str()).collect();
        Corpus::open(store, &self.objects, &files)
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
    /// This is the SHA-256 of the manifest, which lists every data file's checksum.
    pub fingerprint: String,
    pub sequence_length: u32,
    pub strategy: Strategy,
    pub format: DatasetFormat,
    pub id_type: StoredType,
    pub splits: BTreeMap<Split, PackStats>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<SourceStats>,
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelContents {
    pub info: ModelInfo,
    pub files: Vec<FileEntry>,
}

impl ModelContents {
    pub fn fingerprint(&self) -> String {
        FileEntry::fingerprint(&self.files)
    }
}

impl Contents for ModelContents {
    const KIND: Kind = Kind::Model;

    fn pin(&self, object: ObjectId) -> Pin {
        Pin::object(object, self.fingerprint())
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
