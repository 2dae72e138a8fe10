//! Each input format has one file. A new one needs a `mod` line, a line in the `readers!` list, and
//! a variant of [`Format`].

mod arrow;
mod csv;
mod json;
mod jsonl;
mod parquet;
mod tar;
mod text;
mod tsv;
mod warc;
mod wet;
mod zip;

use super::Format;
use super::reader::Reader;

macro_rules! readers {
    ($($module:ident::$format:ident,)*) => {
        impl Format {
            pub(super) const ALL: &[Self] = &[$(Self::$format,)*];

            pub(super) fn reader(self) -> Reader {
                match self { $(Self::$format => $module::READER,)* }
            }
        }
    };
}

readers! {
    jsonl::Jsonl,
    json::Json,
    parquet::Parquet,
    arrow::Arrow,
    csv::Csv,
    tsv::Tsv,
    text::Text,
    zip::Zip,
    tar::Tar,
    warc::Warc,
    wet::Wet,
}
