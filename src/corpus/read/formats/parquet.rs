//! Parquet.

use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, Schema};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};

use crate::corpus::read::input::parquet_pages::ReservingFile;
use crate::corpus::read::input::window::Window;
use crate::corpus::read::output::sink::Sink;
use crate::corpus::read::parse::columns::Columns;
use crate::corpus::read::parse::int96::Int96Units;
use crate::corpus::read::reader::Reader;
use crate::corpus::read::refusal::damaged;
use crate::error::Result;

/// The target size of a batch of average rows. It is small, since the rows of a batch keep their
/// pages in memory, and some rows are a thousand times the average.
const BATCH_BYTES: i128 = 64 << 10;

pub const READER: Reader = Reader {
    extensions: &["parquet"],
    has_magic: Some(|head| matches!(head, [b'P', b'A', b'R', b'1', 0..=0x1f, ..])),
    read,
};

fn read(input: Window, sink: &mut Sink) -> Result<()> {
    // The index is at the end.
    let file = sink.spool(input)?;
    let stored = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new()).map_err(damaged)?;
    let mut columns = Columns::new(stored.schema(), sink)?;

    let mut times = Int96Units::of(&file, stored.metadata()).map_err(damaged)?;
    if times.rounded > 0 {
        sink.warn(format!(
            "{} times were rounded to microseconds, since their column also has years before 1678 \
             or after 2261.",
            times.rounded
        ))?;
    }
    // Views point into the decoded page, where other string types would copy it.
    let as_view = |field: &FieldRef| match field.data_type() {
        DataType::Utf8 | DataType::LargeUtf8 => {
            Arc::new(field.as_ref().clone().with_data_type(DataType::Utf8View))
        }
        DataType::Binary | DataType::LargeBinary => {
            Arc::new(field.as_ref().clone().with_data_type(DataType::BinaryView))
        }
        _ => field.clone(),
    };
    let fields = stored.schema().fields().iter().map(|field| as_view(&times.apply(field)));
    let schema = Schema::new(fields.collect::<Vec<_>>());
    let metadata = ArrowReaderMetadata::try_new(
        stored.metadata().clone(),
        ArrowReaderOptions::new().with_schema(schema.into()),
    )
    .map_err(damaged)?;
    let all = metadata.metadata().row_groups();
    let of_part = sink.part.and_then(|part| part.row_groups.clone());
    let indexes = of_part.map_or(0..all.len(), |(indexes, _)| indexes);
    let groups = all.get(indexes.clone()).ok_or_else(|| damaged("its index has changed"))?.iter();
    let stated: i128 = groups.clone().map(|group| i128::from(group.num_rows())).sum();
    let bytes: i128 = groups.map(|group| i128::from(group.total_byte_size())).sum();
    let batch_rows = (BATCH_BYTES * stated / bytes.max(1)).clamp(4, 256) as usize;
    let file = ReservingFile::new(file, metadata.metadata(), sink.meter.memory.clone());
    for batch in ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata)
        .with_row_groups(indexes.collect())
        .with_batch_size(batch_rows)
        .build()
        .map_err(damaged)?
    {
        columns.submit(&batch.map_err(damaged)?, sink)?;
    }
    if i128::from(columns.rows) != stated {
        return Err(damaged(format!("it has {} rows where its index says {stated}", columns.rows)));
    }
    Ok(())
}
