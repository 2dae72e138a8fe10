//! TSV, which the reader of CSV takes too.

use super::{Reader, csv};

pub const READER: Reader = Reader { extensions: &["tsv", "tab"], ..csv::READER };
