//! TSV, which the reader of CSV takes too.

use super::csv;
use crate::corpus::read::reader::Reader;

pub const READER: Reader = Reader { extensions: &["tsv", "tab"], ..csv::READER };
