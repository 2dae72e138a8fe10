//! Writes the parts of an exported corpus, as JSONL or as Parquet.

use std::io::{BufWriter, Write};

use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

use super::spec::{ExportCompression, ExportSpec, ExportedFormat};
use crate::corpus::{
    Corpus, Shape, export_jsonl, jsonl_export_memory, metadata_shape, parquet_export_memory,
    write_parquet,
};
use crate::error::Result;
use crate::stages::{Coordinator, Stage, Task};
use crate::store::Store;

#[derive(Clone, Default, Serialize, Deserialize)]
pub enum Encoding {
    #[default]
    Jsonl,
    Gzip,
    Zstd,
    /// All parts get the same columns, or no reader could take them for one table.
    Parquet(Shape),
}

impl Encoding {
    pub fn of(spec: &ExportSpec, parts: &[Corpus], stages: &mut Coordinator) -> Result<Self> {
        Ok(match (spec.format, spec.compression) {
            (Some(ExportedFormat::Parquet), _) => {
                let shapes = stages.run(&FindColumns { parts: parts.to_vec() })?;
                Self::Parquet(shapes.into_iter().fold(Shape::Null, Shape::merged))
            }
            (_, Some(ExportCompression::Gzip)) => Self::Gzip,
            (_, Some(ExportCompression::Zstd)) => Self::Zstd,
            (_, None) => Self::Jsonl,
        })
    }

    pub fn extension(&self) -> &'static str {
        match self {
            Self::Jsonl => "jsonl",
            Self::Gzip => "jsonl.gz",
            Self::Zstd => "jsonl.zst",
            Self::Parquet(_) => "parquet",
        }
    }

    pub fn memory(&self, part: &Corpus) -> u64 {
        match self {
            Self::Parquet(_) => parquet_export_memory(part),
            _ => jsonl_export_memory(part),
        }
    }

    pub fn write(&self, store: &Store, part: &Corpus, out: &mut (impl Write + Send)) -> Result<()> {
        let lines = |out: &mut dyn Write| {
            let mut out = BufWriter::with_capacity(256 << 10, out);
            export_jsonl(store, part, &|_| true, &mut out)?;
            Result::<()>::Ok(out.flush()?)
        };
        match self {
            Self::Jsonl => lines(out),
            Self::Gzip => {
                let mut out = GzEncoder::new(out, flate2::Compression::default());
                lines(&mut out).and_then(|()| Ok(out.try_finish()?))
            }
            Self::Zstd => {
                let mut out = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                out.include_checksum(true)?;
                lines(&mut out).and_then(|()| Ok(out.do_finish()?))
            }
            Self::Parquet(shape) => write_parquet(store, part, &|_| true, shape.clone(), out),
        }
    }
}

/// Finds the types of each part's fields.
#[derive(Serialize, Deserialize)]
pub struct FindColumns {
    parts: Vec<Corpus>,
}

impl Stage for FindColumns {
    const NAME: &'static str = "find_columns";
    const UNIT: &'static str = "bytes";
    type Output = Shape;

    fn sizes(&self) -> Vec<u64> {
        self.parts.iter().map(|part| part.totals().text_bytes).collect()
    }

    fn memory(&self) -> u64 {
        self.parts.iter().map(jsonl_export_memory).max().unwrap_or(0)
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Shape> + Sync> {
        Ok(|task: &mut Task| metadata_shape(store, &self.parts[task.index], &|_| true))
    }
}
