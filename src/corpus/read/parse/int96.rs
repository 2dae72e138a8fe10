//! Chooses the unit in which to read Parquet's old 96-bit times. They have nanoseconds and reach
//! any year, and Arrow's 64 bits hold only one or the other.

use std::fs::File;
use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, TimeUnit};
use parquet::basic::Type;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::Int96Type;
use parquet::errors::Result;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

const BATCH_ROWS: usize = 4096;

pub struct Int96Units {
    /// Has an entry for each leaf column of the file.
    units: std::vec::IntoIter<Option<TimeUnit>>,
    /// Counts the times whose last three digits are lost.
    pub rounded: u64,
}

impl Int96Units {
    /// Reads the file's 96-bit columns. One gets nanoseconds if all its years fit then.
    pub fn of(file: &File, metadata: &ParquetMetaData) -> Result<Self> {
        let file = Arc::new(file.try_clone()?);
        let mut units = Vec::new();
        let mut rounded = 0;
        for (index, column) in metadata.file_metadata().schema_descr().columns().iter().enumerate()
        {
            if column.physical_type() != Type::INT96 {
                units.push(None);
                continue;
            }
            let mut fits = true;
            let mut with_nanoseconds = 0;
            for group in metadata.row_groups() {
                let rows = group.num_rows() as usize;
                let pages =
                    SerializedPageReader::new(file.clone(), group.column(index), rows, None)?;
                let mut reader =
                    ColumnReaderImpl::<Int96Type>::new(column.clone(), Box::new(pages));
                loop {
                    let [mut defined, mut repeated] = [Vec::new(), Vec::new()];
                    let mut times = Vec::new();
                    let levels = (Some(&mut defined), Some(&mut repeated));
                    if reader.read_records(BATCH_ROWS, levels.0, levels.1, &mut times)?.0 == 0 {
                        break;
                    }
                    for time in times {
                        fits &= time.to_micros().unsigned_abs() < i64::MAX as u64 / 1000;
                        let nanoseconds =
                            time.to_nanos().wrapping_sub(time.to_micros().wrapping_mul(1000));
                        with_nanoseconds += u64::from(nanoseconds != 0);
                    }
                }
            }
            rounded += if fits { 0 } else { with_nanoseconds };
            units.push(Some(if fits { TimeUnit::Nanosecond } else { TimeUnit::Microsecond }));
        }
        Ok(Self { units: units.into_iter(), rounded })
    }

    /// Gives the times within `field` their units. The file's fields must come in order.
    pub fn apply(&mut self, field: &FieldRef) -> FieldRef {
        use DataType::*;
        let kind = match field.data_type() {
            Struct(fields) => Struct(fields.iter().map(|field| self.apply(field)).collect()),
            List(item) => List(self.apply(item)),
            LargeList(item) => LargeList(self.apply(item)),
            ListView(item) => ListView(self.apply(item)),
            LargeListView(item) => LargeListView(self.apply(item)),
            FixedSizeList(item, length) => FixedSizeList(self.apply(item), *length),
            Map(entries, is_sorted) => Map(self.apply(entries), *is_sorted),
            leaf => match (leaf, self.units.next().flatten()) {
                (Timestamp(_, zone), Some(unit)) => Timestamp(unit, zone.clone()),
                _ => leaf.clone(),
            },
        };
        Arc::new(field.as_ref().clone().with_data_type(kind))
    }
}
