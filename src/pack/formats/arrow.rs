//! The folder that `datasets.load_from_disk` opens: Arrow IPC streams, and a little JSON.

use std::fs::File;
use std::ops::Range;

use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use serde_json::json;

use super::columns;
use crate::error::Result;
use crate::pack::format::{Batches, Format, Out, Row, Rows};
use crate::pack::{Manifest, RowShape, Split};
use crate::store::{FileEntry, NewObject};

pub struct Arrow;

impl Format for Arrow {
    fn rows(&self) -> Rows {
        Rows::Packed
    }

    fn has_empty_files(&self) -> bool {
        true
    }

    fn paths(&self, split: Split, index: usize, count: usize) -> Vec<String> {
        vec![format!("{}/data-{index:05}-of-{count:05}.arrow", split.as_str())]
    }

    fn write(&self, shape: RowShape, batches: Batches, files: &mut [Out]) -> Result<()> {
        let mut stream = StreamWriter::try_new(&mut files[0], &*columns::schema(shape)?)?;
        for rows in batches {
            stream.write(&columns::record_batch(rows?, shape)?)?;
        }
        Ok(stream.finish()?)
    }

    fn write_metadata(
        &self,
        object: &mut NewObject,
        folder: &str,
        splits: &[(Split, Vec<FileEntry>)],
    ) -> Result<Vec<FileEntry>> {
        let names: Vec<_> = splits.iter().map(|(split, _)| split).collect();
        let mut written = vec![
            object.write_json(&format!("{folder}dataset_dict.json"), &json!({"splits": names}))?,
        ];
        for (split, files) in splits {
            let file_name = |file: &FileEntry| json!({"filename": file.path.rsplit('/').next()});
            let state = json!({
                "_data_files": files.iter().map(file_name).collect::<Vec<_>>(),
                // `Dataset.map` caches by this, so it must follow the content.
                "_fingerprint": FileEntry::fingerprint(files)[..16],
                "_format_columns": null, "_format_kwargs": {}, "_format_type": null,
                "_output_all_columns": false, "_split": split,
            });
            written.push(object.write_json(
                &format!("{folder}{}/dataset_info.json", split.as_str()),
                &json!({}),
            )?);
            written.push(
                object.write_json(&format!("{folder}{}/state.json", split.as_str()), &state)?,
            );
        }
        Ok(written)
    }

    fn read(&self, _: &Manifest, files: Vec<File>, rows: Range<usize>) -> Result<Vec<Row>> {
        columns::read_rows(StreamReader::try_new_buffered(&files[0], None)?, rows)
    }

    fn loader(&self, _: &Manifest) -> String {
        "import datasets; data = datasets.load_from_disk(\".\")".into()
    }
}
