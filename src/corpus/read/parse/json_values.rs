//! Writes Arrow's values as JSON, where the library's own way fails or loses them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, Int64Array};
use arrow_cast::display::ArrayFormatter;
use arrow_json::writer::{Encoder, EncoderFactory, EncoderOptions, NullableEncoder};
use arrow_schema::{ArrowError, DataType, FieldRef};

use crate::corpus::meta::quoted;

/// Encodes as JSON the types that the library cannot encode, or encodes only as hex digits.
#[derive(Debug, Default)]
pub struct Extras {
    has_odd_time: Arc<AtomicBool>,
}

impl Extras {
    /// Returns whether a time beyond the calendar has been written since the last call.
    pub fn take_odd_time(&self) -> bool {
        self.has_odd_time.swap(false, Relaxed)
    }
}

/// Writes a time beyond the calendar as the number that the file has. The library would write its
/// own error message in the value's place.
struct Times<'a> {
    formatter: ArrayFormatter<'a>,
    numbers: Int64Array,
    has_odd_time: Arc<AtomicBool>,
}

impl Encoder for Times<'_> {
    fn encode(&mut self, row: usize, out: &mut Vec<u8>) {
        match self.formatter.value(row).try_to_string() {
            Ok(time) if time != "<invalid>" => out.extend(quoted(&time).as_bytes()),
            _ => {
                self.has_odd_time.store(true, Relaxed);
                out.extend(self.numbers.value(row).to_string().as_bytes());
            }
        }
    }
}

struct AsString<F>(F);

impl<F: FnMut(usize) -> String> Encoder for AsString<F> {
    fn encode(&mut self, row: usize, out: &mut Vec<u8>) {
        out.extend(quoted(&self.0(row)).as_bytes());
    }
}

impl EncoderFactory for Extras {
    fn make_default_encoder<'a>(
        &self,
        _: &'a FieldRef,
        array: &'a dyn Array,
        _: &'a EncoderOptions,
    ) -> Result<Option<NullableEncoder<'a>>, ArrowError> {
        use DataType::*;
        let has_string_keys = |entries: &FieldRef| match entries.data_type() {
            Struct(pair) => matches!(pair[0].data_type(), Utf8 | LargeUtf8 | Utf8View),
            _ => false,
        };
        let encoder: Box<dyn Encoder> = match array.data_type() {
            // Older writers do not mark their strings as such.
            Binary | LargeBinary | BinaryView => {
                let values = arrow_cast::cast(array, &BinaryView)?;
                Box::new(AsString(move |row| {
                    let bytes = values.as_binary_view().value(row);
                    str::from_utf8(bytes).map_or_else(|_| hex::encode(bytes), str::to_owned)
                }))
            }
            Timestamp(..) | Date32 | Date64 | Time32(_) | Time64(_) | Duration(_) => {
                Box::new(Times {
                    formatter: ArrayFormatter::try_new(array, &Default::default())?,
                    numbers: arrow_cast::cast(array, &Int64)?.as_primitive::<Int64Type>().clone(),
                    has_odd_time: self.has_odd_time.clone(),
                })
            }
            Map(entries, _) if has_string_keys(entries) => return Ok(None),
            Map(..) | Union(..) => {
                let formatter = ArrayFormatter::try_new(array, &Default::default())?;
                Box::new(AsString(move |row| formatter.value(row).to_string()))
            }
            _ => return Ok(None),
        };
        Ok(Some(NullableEncoder::new(encoder, array.logical_nulls())))
    }
}
