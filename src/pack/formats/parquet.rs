//! The files that `datasets.load_dataset` opens.

use std::fs::File;
use std::ops::Range;

use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::Compression;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::columns;
use crate::error::Result;
use crate::pack::format::{Batches, Format, Out, Row, Rows};
use crate::pack::{Manifest, RowShape, Split};
use crate::store::FileEntry;

/// Readers hold a row group whole.
const ROW_GROUP_TOKENS: usize = 4 << 20;

pub struct Parquet;

impl Format for Parquet {
    fn rows(&self) -> Rows {
        Rows::Packed
    }

    fn paths(&self, split: Split, index: usize, count: usize) -> Vec<String> {
        vec![format!("{}-{index:05}-of-{count:05}.parquet", split.as_str())]
    }

    fn write(&self, shape: RowShape, batches: Batches, files: &mut [Out]) -> Result<()> {
        let properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(Default::default()))
            .set_statistics_enabled(EnabledStatistics::None);
        let mut writer =
            ArrowWriter::try_new(&mut files[0], columns::schema(shape)?, Some(properties.build()))?;
        for rows in batches {
            writer.write(&columns::record_batch(rows?, shape)?)?;
            if writer.in_progress_rows() * shape.length as usize >= ROW_GROUP_TOKENS {
                writer.flush()?;
            }
        }
        Ok(writer.close().map(drop)?)
    }

    fn read(&self, _: &Manifest, mut files: Vec<File>, rows: Range<usize>) -> Result<Vec<Row>> {
        let reader = ParquetRecordBatchReaderBuilder::try_new(files.remove(0))?
            .with_offset(rows.start)
            .with_limit(rows.len());
        columns::read_rows(reader.build()?, 0..rows.len())
    }

    fn loader(&self, _: &Manifest) -> String {
        "import datasets, os; data = datasets.load_dataset(os.getcwd())".into()
    }

    /// Names the data files, since `load_dataset` would otherwise guess which they are.
    fn card_metadata(&self, manifest: &Manifest) -> String {
        let splits = manifest.splits.iter().filter(|(_, files)| !files.parts.is_empty());
        let files: String = splits
            .map(|(split, _)| format!("  - split: {0}\n    path: {0}-*.parquet\n", split.as_str()))
            .collect();
        // It caches by the folder's name and by this text, so the text must follow the contents.
        let fingerprint = FileEntry::fingerprint(&manifest.files);
        format!(
            "---\nconfigs:\n- config_name: default\n  description: sha256-{fingerprint}\n  \
             data_files:\n{files}---\n\n"
        )
    }
}
