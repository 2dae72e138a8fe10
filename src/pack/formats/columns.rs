//! Rows as Arrow's record batches, for the formats that have columns.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, UInt16Type, UInt32Type};
use arrow_array::{
    ArrayRef, BooleanArray, Int32Array, ListArray, RecordBatch, UInt16Array, UInt32Array,
};
use arrow_buffer::{BooleanBufferBuilder, OffsetBuffer};
use arrow_schema::{ArrowError, Field, SchemaRef};

use crate::error::Result;
use crate::pack::{Row, RowBatch, RowShape};
use crate::tokenizer::IdType;

/// The label that PyTorch's cross-entropy ignores.
const IGNORED_LABEL: i32 = -100;

pub fn schema(shape: RowShape) -> Result<SchemaRef> {
    Ok(record_batch(RowBatch::default(), shape)?.schema())
}

pub fn record_batch(rows: RowBatch, shape: RowShape) -> Result<RecordBatch> {
    let offsets = OffsetBuffer::from_lengths(rows.widths.iter().map(|(all, _)| *all));
    let lengths = list(
        OffsetBuffer::from_lengths(rows.seq_lengths.iter().map(Vec::len)),
        Arc::new(Int32Array::from(rows.seq_lengths.concat())),
    );
    let optional = [
        shape.attention_mask.then(|| ("attention_mask", attention_mask(&rows))),
        shape.position_ids.then(|| ("position_ids", position_ids(&rows))),
        shape.labels.then(|| ("labels", labels(&rows, shape.id_type))),
    ];
    let ids: ArrayRef = match shape.id_type {
        IdType::Uint16 => Arc::new(UInt16Array::new(rows.ids.into(), None)),
        IdType::Uint32 => Arc::new(UInt32Array::new(rows.ids.into(), None)),
    };
    let optional =
        optional.into_iter().flatten().map(|(name, items)| (name, list(offsets.clone(), items)));
    let columns = [("input_ids", list(offsets.clone(), ids)), ("seq_lengths", lengths)]
        .into_iter()
        .chain(optional);
    Ok(RecordBatch::try_from_iter_with_nullable(
        columns.map(|(name, column)| (name, column, true)),
    )?)
}

fn attention_mask(rows: &RowBatch) -> ArrayRef {
    let mut mask = BooleanBufferBuilder::new(rows.ids.len());
    for &(all, used) in &rows.widths {
        mask.append_n(used, true);
        mask.append_n(all - used, false);
    }
    Arc::new(BooleanArray::new(mask.finish(), None))
}

/// Returns the length of each piece and of each row's padding, in order, and whether it is padding.
fn segments(rows: &RowBatch) -> impl Iterator<Item = (usize, bool)> {
    let rows = rows.seq_lengths.iter().zip(&rows.widths);
    rows.flat_map(|(pieces, (all, used))| {
        pieces.iter().map(|length| (*length as usize, false)).chain([(all - used, true)])
    })
}

/// Numbers the tokens of each piece from zero. Padding counts as one more piece.
fn position_ids(rows: &RowBatch) -> ArrayRef {
    Arc::new(Int32Array::from_iter_values(segments(rows).flat_map(|(length, _)| 0..length as i32)))
}

fn labels(rows: &RowBatch, id_type: IdType) -> ArrayRef {
    let mut labels = Vec::with_capacity(rows.ids.len() / id_type.bytes());
    let mut start = 0;
    id_type.for_each(&rows.ids, |id| labels.push(id as i32));
    for (length, is_padding) in segments(rows) {
        labels[start..][..if is_padding { length } else { 1 }].fill(IGNORED_LABEL);
        start += length;
    }
    Arc::new(Int32Array::from(labels))
}

fn list(offsets: OffsetBuffer<i32>, items: ArrayRef) -> ArrayRef {
    Arc::new(ListArray::new(
        Arc::new(Field::new_list_field(items.data_type().clone(), true)),
        offsets,
        items,
        None,
    ))
}

/// Reads no further than the end of `wanted`.
pub fn read_rows(
    mut batches: impl Iterator<Item = Result<RecordBatch, ArrowError>>,
    wanted: Range<usize>,
) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    let mut start = 0;
    while start < wanted.end
        && let Some(batch) = batches.next()
    {
        let batch = batch?;
        for row in (0..batch.num_rows()).filter(|row| wanted.contains(&(start + row))) {
            let [ids, lengths] =
                [0, 1].map(|column| batch.column(column).as_list::<i32>().value(row));
            let input_ids = match ids.as_primitive_opt::<UInt16Type>() {
                Some(narrow) => narrow.values().iter().map(|&id| id.into()).collect(),
                None => ids.as_primitive::<UInt32Type>().values().to_vec(),
            };
            let seq_lengths =
                lengths.as_primitive::<Int32Type>().values().iter().map(|&n| n as u32).collect();
            rows.push(Row { input_ids, seq_lengths });
        }
        start += batch.num_rows();
    }
    Ok(rows)
}
