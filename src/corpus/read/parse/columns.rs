//! Makes documents of Arrow record batches, whichever format they came from.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, StructArray, make_array};
use arrow_buffer::NullBuffer;
use arrow_json::writer::{EncoderOptions, NullableEncoder, make_encoder};
use arrow_schema::{ArrowError, DataType, FieldRef, Schema};
use serde_json::value::RawValue;

use super::json_values::Extras;
use super::record;
use crate::corpus::Fields;
use crate::corpus::read::ReadOptions;
use crate::corpus::read::input::limits::Count;
use crate::corpus::read::output::batch::{Batch, Reason, decode};
use crate::corpus::read::output::notes::Remark;
use crate::corpus::read::output::sink::Sink;
use crate::corpus::read::refusal::{damaged, refusal};
use crate::error::{Result, excerpt};

pub struct Columns {
    /// The text's column, and then its field in each struct on the way down.
    text_path: Vec<usize>,
    /// How many rows have been handed in.
    pub rows: u64,
}

impl Columns {
    pub fn new(schema: &Schema, sink: &Sink) -> Result<Self> {
        let names = schema.fields().iter().map(|field| field.name().as_str());
        let found = find_text(schema.fields(), sink.options);
        let (text_path, field) = found
            .ok_or_else(|| refusal(format!("It {}.", record::no_text(names, sink.options))))?;
        if !holds_bytes(field.data_type()) {
            let name = field.name();
            let kind = excerpt(&field.data_type().to_string(), 80);
            return Err(refusal(format!(
                "Its column `{name}` holds {kind}, not strings. Name a string or binary column in \
                 `text_field`."
            )));
        }
        Ok(Self { text_path, rows: 0 })
    }

    /// Copies the rows out one by one, so that no shard keeps a whole batch or page alive.
    pub fn submit(&mut self, batch: &RecordBatch, sink: &mut Sink) -> Result<()> {
        let (texts, rest) =
            take(&StructArray::from(batch.clone()), &self.text_path).map_err(damaged)?;
        let texts = arrow_cast::cast(&texts, &DataType::BinaryView).map_err(damaged)?;
        let extras = Arc::new(Extras::default());
        let options = EncoderOptions::default()
            .with_explicit_nulls(true)
            .with_encoder_factory(extras.clone());
        let encoders = rest
            .fields()
            .iter()
            .zip(rest.columns())
            .map(|(field, column)| make_encoder(field, column, &options));
        let mut encoders = encoders.collect::<Result<Vec<_>, _>>().map_err(damaged)?;
        // Each document's metadata repeats the columns' names.
        let name_bytes: usize = rest.fields().iter().map(|field| field.name().len()).sum();
        let mut decoded_bytes = 0;
        for (row, text) in texts.as_binary_view().iter().enumerate() {
            let encode = |encoder: &mut NullableEncoder| {
                let mut json = Vec::new();
                if encoder.is_null(row) {
                    json.extend(b"null")
                } else {
                    encoder.encode(row, &mut json)
                }
                json
            };
            self.rows += 1;
            sink.meter.memory.reserve_record(text.map_or(0, <[u8]>::len))?;
            let text = text.map(<[u8]>::to_vec);
            let values = encoders.iter_mut().map(encode).collect::<Vec<_>>();
            let number = sink.first_record() + self.rows - 1;
            let has_odd_time = extras.take_odd_time();
            let fields = rest.fields().clone();
            let bytes: usize = text.iter().chain(&values).map(|value| value.len() + 32).sum();
            decoded_bytes += text.iter().chain(&values).map(Vec::len).sum::<usize>();
            sink.submit(bytes + name_bytes, move |batch| {
                batch.record(number, |batch| {
                    keep(text, &fields, &values, number, batch)?;
                    batch.remark_if(has_odd_time, Remark::TimeAsNumber);
                    Ok(())
                })
            })?;
        }
        sink.meter.add(Count::Decoded, decoded_bytes)
    }
}

fn keep(
    text: Option<Vec<u8>>,
    names: &[FieldRef],
    values: &[Vec<u8>],
    number: u64,
    batch: &mut Batch,
) -> Result<(), Reason> {
    let text = text.ok_or("its text is null, not a string")?;
    let mut fields = Fields::default();
    for (field, value) in names.iter().zip(values) {
        let value: &RawValue = serde_json::from_slice(value)
            .map_err(|_| format!("its `{}` has no form in JSON", field.name()))?;
        fields.0.push((field.name().into(), value.get().into()));
    }
    record::keep(&decode(&text, batch.options)?, fields, number, batch)
}

fn find_text(fields: &[FieldRef], options: &ReadOptions) -> Option<(Vec<usize>, FieldRef)> {
    if let Some((index, _)) =
        record::find_text(fields.iter().map(|field| field.name().as_str()), options)
    {
        return Some((vec![index], fields[index].clone()));
    }
    fields.iter().enumerate().find_map(|(index, field)| {
        let rest = options.text_field.as_ref()?.strip_prefix(field.name())?.strip_prefix('.')?;
        let DataType::Struct(children) = field.data_type() else { return None };
        let (path, text) = find_text(
            children,
            &ReadOptions { text_field: Some(rest.into()), ..Default::default() },
        )?;
        Some(([vec![index], path].concat(), text))
    })
}

fn holds_bytes(kind: &DataType) -> bool {
    use DataType::*;
    match kind {
        Dictionary(_, values) => holds_bytes(values),
        _ => matches!(
            kind,
            Utf8 | LargeUtf8
                | Utf8View
                | Binary
                | LargeBinary
                | BinaryView
                | FixedSizeBinary(_)
                | Null
        ),
    }
}

/// Splits the column at `path` off from the rest of `parent`.
fn take(parent: &StructArray, path: &[usize]) -> Result<(ArrayRef, StructArray), ArrowError> {
    let mut fields = parent.fields().to_vec();
    let mut columns = parent.columns().to_vec();
    let index = path[0];
    let taken = if path.len() == 1 {
        fields.remove(index);
        columns.remove(index)
    } else {
        let (taken, rest) = take(columns[index].as_struct(), &path[1..])?;
        fields[index] =
            Arc::new(fields[index].as_ref().clone().with_data_type(rest.data_type().clone()));
        columns[index] = Arc::new(rest);
        taken
    };
    let taken = match parent.nulls() {
        Some(outer) if *taken.data_type() != DataType::Null => make_array(
            taken
                .to_data()
                .into_builder()
                .nulls(NullBuffer::union(Some(outer), taken.nulls()))
                .build()?,
        ),
        _ => taken,
    };
    Ok((
        taken,
        StructArray::try_new_with_length(
            fields.into(),
            columns,
            parent.nulls().cloned(),
            parent.len(),
        )?,
    ))
}
