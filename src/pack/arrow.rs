//! The folder that `datasets.load_from_disk` opens: Arrow IPC streams, and a little JSON.

use std::io::{BufReader, Write};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, UInt16Type, UInt32Type};
use arrow_array::{
    ArrayRef, BooleanArray, Int32Array, ListArray, RecordBatch, UInt16Array, UInt32Array,
};
use arrow_buffer::{BooleanBufferBuilder, OffsetBuffer};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef};
use serde_json::json;

use super::{RowBatch, RowShape, Split};
use crate::error::{Code, Error, Result};
use crate::store::{FileEntry, NewObject, Store};
use crate::tokenizer::IdType;

pub fn data_file_path(split: Split, index: usize, count: usize) -> String {
    format!("{}/data-{index:05}-of-{count:05}.arrow", split.as_str())
}

/// Writes one data file.
pub struct Writer<W: Write> {
    stream: StreamWriter<W>,
    schema: SchemaRef,
    shape: RowShape,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W, shape: RowShape) -> Result<Self> {
        let id_type = match shape.id_type {
            IdType::Uint16 => DataType::UInt16,
            IdType::Uint32 => DataType::UInt32,
        };
        let mut columns = vec![("input_ids", id_type), ("seq_lengths", DataType::Int32)];
        columns.extend(shape.pad_id.map(|_| ("attention_mask", DataType::Boolean)));
        let fields = columns
            .into_iter()
            .map(|(name, item)| Field::new(name, DataType::new_list(item, true), true));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        Ok(Self { stream: StreamWriter::try_new(out, &schema)?, schema, shape })
    }

    pub fn write(&mut self, rows: RowBatch) -> Result<()> {
        let offsets = OffsetBuffer::from_lengths(rows.widths.iter().map(|(all, _)| *all));
        let ids: ArrayRef = match self.shape.id_type {
            IdType::Uint16 => Arc::new(UInt16Array::new(rows.ids.into(), None)),
            IdType::Uint32 => Arc::new(UInt32Array::new(rows.ids.into(), None)),
        };
        let mut mask = BooleanBufferBuilder::new(ids.len());
        let lengths = Arc::new(Int32Array::from(rows.seq_lengths.concat()));
        let mut columns = vec![
            list(offsets.clone(), ids),
            list(OffsetBuffer::from_lengths(rows.seq_lengths.iter().map(Vec::len)), lengths),
        ];
        if self.shape.pad_id.is_some() {
            for (all, used) in rows.widths {
                mask.append_n(used, true);
                mask.append_n(all - used, false);
            }
            columns.push(list(offsets, Arc::new(BooleanArray::new(mask.finish(), None))));
        }
        Ok(self.stream.write(&RecordBatch::try_new(self.schema.clone(), columns)?)?)
    }

    pub fn finish(self) -> Result<W> {
        Ok(self.stream.into_inner()?)
    }
}

fn list(offsets: OffsetBuffer<i32>, items: ArrayRef) -> ArrayRef {
    Arc::new(ListArray::new(
        Arc::new(Field::new_list_field(items.data_type().clone(), true)),
        offsets,
        items,
        None,
    ))
}

/// Writes the JSON that makes a `DatasetDict` of each split's data files.
pub fn write_metadata(
    object: &mut NewObject,
    splits: &[(Split, Vec<FileEntry>)],
) -> Result<Vec<FileEntry>> {
    let names: Vec<_> = splits.iter().map(|(split, _)| split).collect();
    let mut written = vec![object.write_json("dataset_dict.json", &json!({"splits": names}))?];
    for (split, files) in splits {
        let file_name = |file: &FileEntry| json!({"filename": file.path.rsplit('/').next()});
        let state = json!({
            "_data_files": files.iter().map(file_name).collect::<Vec<_>>(),
            // `Dataset.map` caches by this, so it must follow the content.
            "_fingerprint": FileEntry::fingerprint(files)[..16],
            "_format_columns": null, "_format_kwargs": {}, "_format_type": null,
            "_output_all_columns": false, "_split": split,
        });
        written
            .push(object.write_json(&format!("{}/dataset_info.json", split.as_str()), &json!({}))?);
        written.push(object.write_json(&format!("{}/state.json", split.as_str()), &state)?);
    }
    Ok(written)
}

/// A row that was read back.
pub struct Row {
    pub input_ids: Vec<u32>,
    pub seq_lengths: Vec<u32>,
}

/// Up to `limit` rows of the data file at `path`, after its first `skip`.
pub fn read_rows(store: &Store, path: &str, mut skip: usize, limit: usize) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for batch in StreamReader::try_new(BufReader::new(store.open_file(path)?), None)? {
        let batch = batch?;
        let cell = |column: usize, row: usize| batch.column(column).as_list::<i32>().value(row);
        for row in (skip..batch.num_rows()).take(limit - rows.len()) {
            let (ids, lengths) = (cell(0, row), cell(1, row));
            let input_ids = match ids.as_primitive_opt::<UInt16Type>() {
                Some(narrow) => narrow.values().iter().map(|&id| id.into()).collect(),
                None => ids.as_primitive::<UInt32Type>().values().to_vec(),
            };
            let seq_lengths =
                lengths.as_primitive::<Int32Type>().values().iter().map(|&n| n as u32).collect();
            rows.push(Row { input_ids, seq_lengths });
        }
        if rows.len() == limit {
            break;
        }
        skip = skip.saturating_sub(batch.num_rows());
    }
    Ok(rows)
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        match error {
            ArrowError::IoError(_, error) => error.into(),
            error => Code::DamagedData.error(format!("An Arrow file is damaged: {error}")),
        }
    }
}
