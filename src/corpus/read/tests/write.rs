//! Writes each format, with other code than reads it wherever there is any.

use std::io::{Cursor, Write};
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use arrow_ipc::CompressionType;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use parquet::basic::Compression;
use serde_json::{Value, json};

pub const FORMATS: [&str; 12] = [
    "a.jsonl",
    "a.json",
    "pretty.json",
    "a.csv",
    "semicolons.csv",
    "a.tsv",
    "a.parquet",
    "a.feather",
    "a.arrow",
    "a.wet",
    "a.tar",
    "a.zip",
];
pub const COMPRESSIONS: [&str; 5] = ["", "gz", "zst", "bz2", "xz"];

/// Writes a file of `texts` in which document `n` has the id `dn`. `variant` picks among the
/// format's codecs.
pub fn file(name: &str, texts: &[String], variant: usize) -> Vec<u8> {
    let ids = (0..texts.len()).map(|n| format!("d{n}"));
    let records: Vec<Value> = ids
        .clone()
        .zip(texts)
        .map(|(id, text)| json!({"id": id, "text": text, "n": text.len()}))
        .collect();
    let batch = || {
        let lengths = Int64Array::from_iter_values(texts.iter().map(|text| text.len() as i64));
        let columns: [ArrayRef; 3] = [
            Arc::new(StringArray::from_iter_values(ids.clone())),
            Arc::new(StringArray::from(texts.to_vec())),
            Arc::new(lengths),
        ];
        RecordBatch::try_from_iter(["id", "text", "n"].into_iter().zip(columns)).unwrap()
    };
    let table = |delimiter: u8| {
        let terminator = [csv::Terminator::CRLF, csv::Terminator::Any(b'\n')][variant % 2];
        let style = [csv::QuoteStyle::Necessary, csv::QuoteStyle::Always][variant / 2 % 2];
        let mut writer = csv::WriterBuilder::new()
            .delimiter(delimiter)
            .terminator(terminator)
            .quote_style(style)
            .from_writer(Vec::new());
        writer.write_record(["id", "text", "n"]).unwrap();
        ids.clone()
            .zip(texts)
            .for_each(|(id, text)| writer.write_record([&id, text, "1"]).unwrap());
        writer.into_inner().unwrap()
    };
    let member = || {
        let inner = FORMATS[variant % 10];
        let compression = COMPRESSIONS[variant % 3];
        [(
            format!("data/{inner}.{compression}").trim_end_matches('.').to_owned(),
            compress(compression, &file(inner, texts, variant)),
        )]
    };
    match name {
        "a.jsonl" => records.iter().map(|record| format!("{record}\n")).collect::<String>().into(),
        "a.json" => json!(records).to_string().into(),
        "pretty.json" => format!("{:#}", json!(records)).into(),
        "a.csv" => table(b','),
        "semicolons.csv" => table(b';'),
        "a.tsv" => table(b'\t'),
        "a.parquet" => parquet(&batch(), variant),
        "a.feather" | "a.arrow" => arrow(&batch(), name == "a.feather", variant),
        "a.wet" => ids
            .zip(texts)
            .flat_map(|(id, text)| warc("conversion", &format!("WARC-Record-ID: {id}\r\n"), text))
            .collect(),
        "a.tar" => tar(&member()),
        _ => zip(&member()),
    }
}

pub fn parquet(batch: &RecordBatch, variant: usize) -> Vec<u8> {
    use Compression::*;
    let codecs = [
        UNCOMPRESSED,
        SNAPPY,
        GZIP(Default::default()),
        ZSTD(Default::default()),
        LZ4_RAW,
        LZ4,
        BROTLI(Default::default()),
    ];
    let properties = parquet::file::properties::WriterProperties::builder()
        .set_compression(codecs[variant % 7])
        .set_dictionary_enabled(variant.is_multiple_of(2));
    let mut writer =
        parquet::arrow::ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build()))
            .unwrap();
    for half in halves(batch) {
        writer.write(&half).and_then(|()| writer.flush()).unwrap();
    }
    writer.into_inner().unwrap()
}

pub fn arrow(batch: &RecordBatch, as_file: bool, variant: usize) -> Vec<u8> {
    let codec = [None, Some(CompressionType::LZ4_FRAME), Some(CompressionType::ZSTD)][variant % 3];
    let options = IpcWriteOptions::default().try_with_compression(codec).unwrap();
    if as_file {
        let mut writer =
            FileWriter::try_new_with_options(Vec::new(), &batch.schema(), options).unwrap();
        halves(batch).iter().for_each(|half| writer.write(half).unwrap());
        return writer.into_inner().unwrap();
    }
    let mut writer =
        StreamWriter::try_new_with_options(Vec::new(), &batch.schema(), options).unwrap();
    halves(batch).iter().for_each(|half| writer.write(half).unwrap());
    writer.into_inner().unwrap()
}

fn halves(batch: &RecordBatch) -> [RecordBatch; 2] {
    let middle = batch.num_rows() / 2;
    [batch.slice(0, middle), batch.slice(middle, batch.num_rows() - middle)]
}

pub fn warc(kind: &str, headers: &str, block: impl AsRef<[u8]>) -> Vec<u8> {
    let length = block.as_ref().len();
    let header =
        format!("WARC/1.0\r\nWARC-Type: {kind}\r\n{headers}Content-Length: {length}\r\n\r\n");
    [header.as_bytes(), block.as_ref(), b"\r\n\r\n"].concat()
}

/// A member whose name ends in `@` is a symbolic link.
pub fn tar(members: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, bytes) in members {
        let name = name.as_ref();
        let bytes = bytes.as_ref();
        let mut header = tar::Header::new_gnu();
        // `set_path` would refuse `..`.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(if name.ends_with('@') {
            tar::EntryType::Symlink
        } else {
            tar::EntryType::Regular
        });
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        builder.append(&header, bytes).unwrap();
    }
    builder.into_inner().unwrap()
}

pub fn zip(members: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default();
    for (name, bytes) in members {
        if name.as_ref().ends_with('@') {
            writer.add_symlink(name.as_ref(), "/etc/hostname", options).unwrap();
        } else {
            writer.start_file(name.as_ref(), options).unwrap();
            writer.write_all(bytes.as_ref()).unwrap();
        }
    }
    writer.finish().unwrap().into_inner()
}

pub fn compress(extension: &str, bytes: &[u8]) -> Vec<u8> {
    let mut encoder: Box<dyn std::io::Read> = match extension {
        "gz" => Box::new(flate2::read::GzEncoder::new(bytes, flate2::Compression::fast())),
        "zst" => {
            let mut encoder = zstd::stream::read::Encoder::new(bytes, 1).unwrap();
            encoder.include_checksum(true).unwrap();
            Box::new(encoder)
        }
        "bz2" => Box::new(bzip2::read::BzEncoder::new(bytes, bzip2::Compression::fast())),
        "xz" => Box::new(liblzma::read::XzEncoder::new(bytes, 0)),
        _ => Box::new(bytes),
    };
    let mut compressed = Vec::new();
    encoder.read_to_end(&mut compressed).unwrap();
    compressed
}
