//! Exports a corpus as Parquet. The corpus is read twice, since the schema must be known before the
//! first row.

use std::io::Write;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Schema};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::fields::metadata;
use super::shape::Shape;
use crate::corpus::{Corpus, Document};
use crate::error::Result;
use crate::store::Store;

/// A row group is held in memory until it is whole.
const ROW_GROUP_BYTES: usize = 32 << 20;
/// The decoder reserves memory for every column of every row.
const BATCH_ROWS: usize = 1024;

/// Estimates the memory of an export: a row group, and a shard on its way to being compressed.
pub fn parquet_export_memory(corpus: &Corpus) -> u64 {
    let row_group = corpus.totals().text_bytes.min(ROW_GROUP_BYTES as u64);
    2 * row_group + 6 * corpus.largest_shard_bytes()
}

pub fn export_parquet(
    store: &Store,
    corpus: &Corpus,
    is_wanted: &dyn Fn(Document) -> bool,
    out: &mut (impl Write + Send),
) -> Result<()> {
    write_parquet(store, corpus, is_wanted, metadata_shape(store, corpus, is_wanted)?, out)
}

pub fn metadata_shape(
    store: &Store,
    corpus: &Corpus,
    is_wanted: &dyn Fn(Document) -> bool,
) -> Result<Shape> {
    let mut shape = Shape::Struct(Default::default());
    corpus.scan(store, |_, documents| {
        documents.iter().filter(|document| is_wanted(*document)).try_for_each(|document| {
            metadata(document).map(|fields| shape.add(&fields.to_json(), 0))
        })
    })?;
    Ok(shape)
}

/// `shape` must hold the metadata of every document that is wanted.
pub fn write_parquet(
    store: &Store,
    corpus: &Corpus,
    is_wanted: &dyn Fn(Document) -> bool,
    mut shape: Shape,
    out: &mut (impl Write + Send),
) -> Result<()> {
    shape.narrow();
    let columns = match (&shape, shape.data_type()) {
        (_, DataType::Struct(fields)) => Schema::new(fields),
        // There are too many fields to give each a column.
        (Shape::Json, json) => Schema::new(vec![Field::new("meta", json, true)]),
        _ => Schema::empty(),
    };
    let own = ["id", "text"].map(|name| Arc::new(Field::new(name, DataType::Utf8, false)));
    let schema = Arc::new(Schema::new([&own[..], columns.fields()].concat()));

    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(Default::default()))
        .set_column_dictionary_enabled("text".into(), false)
        .set_column_statistics_enabled("text".into(), EnabledStatistics::None)
        // Pages are closed between batches, and small pages keep every reader's memory low.
        .set_write_batch_size(16);
    let mut writer = ArrowWriter::try_new(out, schema.clone(), Some(properties.build()))?;
    corpus.scan(store, |_, documents| {
        let wanted: Vec<_> = documents.iter().filter(|document| is_wanted(*document)).collect();
        for documents in wanted.chunks(BATCH_ROWS) {
            let mut arrays: Vec<ArrayRef> = vec![
                Arc::new(StringArray::from_iter_values(
                    documents.iter().map(|document| document.id),
                )),
                Arc::new(StringArray::from_iter_values(
                    documents.iter().map(|document| document.text),
                )),
            ];
            arrays.extend(metadata_columns(documents, &shape, &columns)?);
            writer.write(&RecordBatch::try_new(schema.clone(), arrays)?)?;
            if writer.in_progress_size() >= ROW_GROUP_BYTES {
                writer.flush()?;
            }
        }
        Ok(())
    })?;
    Ok(writer.close().map(drop)?)
}

fn metadata_columns(
    documents: &[Document],
    shape: &Shape,
    columns: &Schema,
) -> Result<Vec<ArrayRef>> {
    if columns.fields().is_empty() {
        return Ok(Vec::new());
    }
    let mut decoder = arrow_json::ReaderBuilder::new(columns.clone().into())
        .with_batch_size(documents.len())
        .build_decoder()?;
    for &document in documents {
        let row = shape.fit(&metadata(document)?.to_json()).into_owned();
        let row = if *shape == Shape::Json { format!("{{\"meta\":{row}}}") } else { row };
        decoder.decode(row.as_bytes())?;
    }
    Ok(decoder.flush()?.map(|batch| batch.columns().to_vec()).unwrap_or_default())
}
