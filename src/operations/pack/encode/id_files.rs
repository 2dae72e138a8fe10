//! Writes the ids that a task has encoded, with a file for each group of partitions.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::File;
use std::io::{BufWriter, Write};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::EncodedDocument;
use crate::error::Result;
use crate::pack::{Checksum, DocumentsFile, DocumentsWriter, Partitions};
use crate::shuffle::{PartitionWriter, PartitionedFile};
use crate::stages::Task;
use crate::tokenizer::Ids;

/// A file of bare ids. It is not synced, since the dataset's own files are, and `pack` can encode
/// again if a crash spoils it.
#[derive(Clone, Serialize, Deserialize)]
pub struct IdFile {
    pub group: usize,
    pub path: String,
    pub ids: u64,
    pub trace: DocumentsFile,
}

struct GroupWriter {
    path: String,
    file: BufWriter<File>,
    ids: u64,
    trace: DocumentsWriter,
}

pub struct IdWriter {
    partitions: Partitions,
    /// A dry run needs only the documents' lengths.
    is_dry_run: bool,
    turn: usize,
    groups: BTreeMap<usize, GroupWriter>,
    documents: PartitionWriter,
}

impl IdWriter {
    pub fn new(task: &mut Task, partitions: Partitions, is_dry_run: bool) -> Result<Self> {
        let documents = task.create_partitioned("documents", partitions.count)?;
        Ok(Self { partitions, is_dry_run, turn: task.index, groups: BTreeMap::new(), documents })
    }

    /// Empties `ids`, and `documents`, which has the document and the id of each run of them.
    pub fn write(
        &mut self,
        task: &mut Task,
        documents: &mut Vec<(EncodedDocument, &str)>,
        ids: &mut Ids,
        pieces_before: u64,
    ) -> Result<()> {
        let lengths = documents.iter().map(|(document, _)| (document.split, document.length));
        let partitions = self.partitions.assign(lengths, pieces_before, &mut self.turn);
        let group_of = |(partition, _): &(usize, _)| self.partitions.group(*partition);
        let id_type = ids.width();
        let mut rest = ids.as_bytes();
        for (group, run) in &partitions.into_iter().zip(documents.drain(..)).chunk_by(group_of) {
            let writer = match self.groups.entry(group) {
                Entry::Occupied(open) => open.into_mut(),
                Entry::Vacant(place) => {
                    let (path, file) = task.create_unsynced("ids")?;
                    let file = BufWriter::with_capacity(1 << 17, file);
                    let trace = DocumentsWriter::new(task.create("trace")?);
                    place.insert(GroupWriter { path, file, ids: 0, trace })
                }
            };
            let mut run_bytes = 0;
            for (partition, (document, id)) in run {
                let EncodedDocument { length, source, position, .. } = document;
                let own = &rest[run_bytes..][..length as usize * id_type.bytes()];
                let checksum = Checksum::of(id_type, own, writer.ids);
                let document = EncodedDocument { start: writer.ids, checksum, ..document };
                self.documents.write(partition, &document)?;
                if !self.is_dry_run {
                    writer.trace.add(length, source, position, id)?;
                }
                writer.ids += u64::from(length);
                run_bytes += own.len();
            }
            if !self.is_dry_run {
                writer.file.write_all(&rest[..run_bytes])?;
            }
            rest = &rest[run_bytes..];
        }
        ids.clear();
        Ok(())
    }

    /// Returns the files in the order of their groups, and the file of their documents.
    pub fn finish(self) -> Result<(Vec<IdFile>, Option<PartitionedFile>)> {
        let finish = |(group, GroupWriter { path, mut file, ids, trace })| {
            file.flush()?;
            Result::<_>::Ok(IdFile { group, path, ids, trace: trace.finish()? })
        };
        Ok((self.groups.into_iter().map(finish).try_collect()?, self.documents.finish()?))
    }
}
