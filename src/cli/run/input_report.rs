//! Says what became of each input file. `inputs.json` is a list of these reports.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::clean::Redactor;
use crate::corpus::read::Skipped;
use crate::error::{Code, Result};

#[derive(Serialize)]
#[serde(untagged)]
pub enum InputReport {
    Read(Box<ReadFile>),
    Refused(RefusedFile),
    PassedOver(PassedOverFile),
}

/// Holds the server's answer to an upload, with its fields in the same order. What `run` only
/// passes on is typed loosely, because a later server may know more formats and options.
#[derive(Clone, Serialize, Deserialize)]
pub struct ReadFile {
    pub name: String,
    sha256: String,
    bytes: u64,
    format: String,
    documents: u64,
    text_bytes: u64,
    skipped: Skipped,
    warnings: Vec<String>,
    options: Map<String, Value>,
    created_at: String,
    #[serde(flatten)]
    later_fields: Map<String, Value>,
}

/// Describes a file that may hold documents, but that could not be opened or read.
#[derive(Clone, Serialize)]
pub struct RefusedFile {
    pub name: String,
    pub bytes: u64,
    /// This message begins with the file's name.
    #[serde(rename = "refused")]
    pub reason: String,
}

/// Describes a file or folder that is not content, such as `.git`.
#[derive(Clone, Serialize)]
pub struct PassedOverFile {
    pub name: String,
    #[serde(rename = "passed_over")]
    pub reason: String,
}

impl InputReport {
    pub fn redact(&mut self, redactor: &Redactor) {
        match self {
            Self::Read(file) => redactor.redact_messages(&mut file.skipped, &mut file.warnings),
            Self::Refused(file) => file.reason = redactor.redact(&file.reason).into(),
            Self::PassedOver(_) => {}
        }
    }

    pub fn has_raw_pages(&self) -> bool {
        let is_extracted = |file: &ReadFile| file.options.get("extract") == Some(&true.into());
        matches!(self, Self::Read(file) if file.format == "warc" && !is_extracted(file))
    }

    /// Returns what the user should be warned of. Each warning names the file.
    pub fn warnings(&self) -> Vec<String> {
        match self {
            Self::Read(file) => {
                file.warnings.iter().map(|warning| format!("`{}`: {warning}", file.name)).collect()
            }
            Self::Refused(file) => vec![file.reason.clone()],
            Self::PassedOver(_) => Vec::new(),
        }
    }
}

#[derive(Default)]
pub struct InputTotals {
    pub read_files: u64,
    pub refused_files: u64,
    pub documents: u64,
    pub text_bytes: u64,
    pub skipped_records: u64,
}

impl InputTotals {
    /// Adds up the reports. Fails if the refused files hold more than half of the bytes.
    pub fn of(reports: &[InputReport]) -> Result<Self> {
        let mut totals = Self::default();
        let mut read_bytes = 0;
        let mut refused = Vec::new();
        for report in reports {
            match report {
                InputReport::Read(file) => {
                    totals.read_files += 1;
                    totals.documents += file.documents;
                    totals.text_bytes += file.text_bytes;
                    totals.skipped_records += file.skipped.count;
                    read_bytes += file.bytes;
                }
                InputReport::Refused(file) => refused.push(file),
                InputReport::PassedOver(_) => {}
            }
        }
        totals.refused_files = refused.len() as u64;

        let refused_bytes: u64 = refused.iter().map(|file| file.bytes).sum();
        if refused_bytes > read_bytes
            && let Some(largest) = refused.iter().max_by_key(|file| file.bytes)
        {
            let preface = if totals.read_files + totals.refused_files == 1 {
                ""
            } else {
                "most of the input is unreadable; a glob can leave files out. "
            };
            return Err(Code::UnreadableFile.error(format!("{preface}{}", largest.reason)));
        }
        Ok(totals)
    }
}
