//! Gathers the signatures that a cleaned corpus is stored with.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::corpus_steps::{Sign, Signing};
use crate::clean::dedup::BandKey;
use crate::clean::{Batch, Step};
use crate::corpus::{SignatureFiles, SignatureWriter, Totals};
use crate::error::Result;
use crate::shuffle::FrameReader;
use crate::stages::Task;
use crate::store::{Blob, Store};

/// Returns the steps whose signatures are kept, with their indexes. One with `when` has not seen
/// every document, and signing the others would cost what `when` was to save.
pub fn signing_steps(steps: &[Step]) -> Vec<(usize, Signing<'_>)> {
    let unconditional = steps.iter().enumerate().filter(|(_, step)| step.options().when.is_none());
    let signing = unconditional.filter_map(|(index, step)| Some((index, Signing::of(step)?)));
    let mut distinct = Vec::<(usize, Signing)>::new();
    for (index, step) in signing.rev() {
        if distinct.iter().all(|(_, later)| later.files() != step.files()) {
            distinct.push((index, step));
        }
    }
    distinct
}

/// Writes one step's keys for the shard that is being written.
pub struct ShardSignatures<'a> {
    pub files: SignatureFiles,
    step: usize,
    sign: Sign<'a>,
    collected: Option<CollectedKeys>,
    /// Holds the path of the file, once the shard has a document.
    open: Option<(String, SignatureWriter)>,
    documents: u64,
}

impl<'a> ShardSignatures<'a> {
    /// `collected` holds the frames of keys that the step's own pass has made for this slice, in
    /// which the first document of the job has the number `first_own`.
    pub fn new(
        store: &Store,
        (step, signing): (usize, Signing<'a>),
        collected: Option<(&Blob, u64)>,
    ) -> Result<Self> {
        let open = |(blob, first_own)| {
            let frames = FrameReader::open(store, blob)?;
            Result::<_>::Ok(CollectedKeys { frames, first_own, ahead: BTreeMap::new() })
        };
        Ok(Self {
            files: signing.files(),
            step,
            sign: signing.signer(),
            collected: collected.map(open).transpose()?,
            open: None,
            documents: 0,
        })
    }

    /// Adds the document at `index`, unless it was removed.
    pub fn push(&mut self, task: &mut Task, batch: &Batch, index: usize) -> Result<()> {
        let Some(page) = batch.page(index) else { return Ok(()) };
        self.documents += 1;
        if !self.files.suits(self.documents) {
            return Ok(());
        }
        let is_unchanged = batch.outcomes[index].changed_by >> self.step == 0;
        let collected = self.collected.as_mut().filter(|_| is_unchanged);
        let keys = collected.map(|keys| keys.take(page.position)).transpose()?.flatten();
        let keys = keys.unwrap_or_else(|| {
            let mut keys = Vec::new();
            (self.sign)(&page, &mut keys);
            keys
        });
        let (_, writer) = match &mut self.open {
            Some(open) => open,
            closed => {
                let (path, file) = task.create_unsynced("signatures")?;
                closed.insert((path, SignatureWriter::new(file)))
            }
        };
        Ok(writer.push(&keys)?)
    }

    /// Returns the path of the file for the shard that has just been closed, if it is to have one.
    pub fn close(&mut self, totals: Totals) -> Result<Option<String>> {
        let is_whole = self.files.suits(std::mem::take(&mut self.documents));
        let Some((path, writer)) = self.open.take().filter(|_| is_whole) else { return Ok(None) };
        writer.finish(&self.files, totals)?;
        Ok(Some(path))
    }

    /// Reads the rest of the collected keys, since their file's checksum is tested at its end.
    pub fn finish(self) -> Result<()> {
        self.collected
            .into_iter()
            .flat_map(|keys| keys.frames)
            .try_for_each(|frame| frame.map(drop))
    }
}

struct CollectedKeys {
    frames: FrameReader<Vec<BandKey>>,
    first_own: u64,
    /// Holds the keys that have been read and not yet asked for. A GPU gives them out of order.
    ahead: BTreeMap<u64, Vec<u64>>,
}

impl CollectedKeys {
    /// Positions must rise from call to call.
    fn take(&mut self, position: u64) -> Result<Option<Vec<u64>>> {
        let number = self.first_own + position;
        loop {
            while let Some(first) = self.ahead.first_entry().filter(|first| *first.key() <= number)
            {
                if let (found, keys) = first.remove_entry()
                    && found == number
                {
                    return Ok(Some(keys));
                }
            }
            let Some(frame) = self.frames.next().transpose()? else { return Ok(None) };
            for keys in frame.chunk_by(|a, b| a.number == b.number) {
                self.ahead.insert(keys[0].number, keys.iter().map(|key| key.key).collect_vec());
            }
        }
    }
}
