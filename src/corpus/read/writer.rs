//! Parses and writes batches on several threads while one thread goes on reading the file.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use crossbeam_channel::{Sender, bounded};

use super::ReadOptions;
use super::batch::{Batch, Notes};
use crate::corpus::{SHARD_BYTES, Shard};
use crate::error::Result;
use crate::store::NewObject;

type Parse<'a> = Box<dyn FnOnce(&mut Batch) + Send + 'a>;

/// Where a format's reader hands in the stretches of its file.
pub struct Sink<'a, 'p> {
    queue: Sender<(usize, Parse<'p>)>,
    submitted: usize,
    stopped: &'a AtomicBool,
}

impl<'p> Sink<'_, 'p> {
    /// How many bytes the next stretch should have. The first are small, so that a small file
    /// still has work for several cores.
    pub fn wanted_bytes(&self) -> usize {
        SHARD_BYTES >> 4usize.saturating_sub(self.submitted)
    }

    /// Queues `parse`, which fills one batch. It waits while every thread is busy.
    pub fn submit(&mut self, parse: impl FnOnce(&mut Batch) + Send + 'p) {
        // Sending fails only if every thread has ended, and then `is_stopped` says so.
        let _ = self.queue.send((self.submitted, Box::new(parse)));
        self.submitted += 1;
    }

    /// Whether the file is already sure to fail, so that reading on is pointless.
    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Relaxed)
    }
}

/// Runs `read`, and writes each batch that it submits to `object` as a shard.
pub fn write_shards<'p>(
    object: &NewObject,
    file: &str,
    options: &ReadOptions,
    threads: usize,
    read: impl FnOnce(&mut Sink<'_, 'p>) -> Result<()>,
) -> Result<(Vec<Shard>, Notes)> {
    let (queue, batches) = bounded::<(usize, Parse)>(1);
    let (stopped, finished) = (AtomicBool::new(false), Mutex::new(Vec::new()));
    thread::scope(|scope| {
        // One stream cannot feed more than a few. The extra one works while another waits for the disk.
        for batches in std::iter::repeat_n(batches, threads.min(6) + 1) {
            let (stopped, finished) = (&stopped, &finished);
            scope.spawn(move || {
                let mut batch =
                    Batch { file, options, shard: Default::default(), notes: Notes::default() };
                for (index, parse) in batches {
                    parse(&mut batch);
                    let (totals, notes) = (batch.shard.totals(), std::mem::take(&mut batch.notes));
                    let write = || {
                        object
                            .write_blob(&format!("{index:06}.shard"), |out| batch.shard.write(out))
                    };
                    let shard = (totals.documents > 0)
                        .then(|| write().map(|blob| Shard { blob, totals }))
                        .transpose();
                    stopped.fetch_or(
                        shard.is_err() || (options.strict && notes.skipped() > 0),
                        Relaxed,
                    );
                    finished.lock().expect("never held in a panic").push((index, shard, notes));
                    batch.shard.clear();
                }
            });
        }
        read(&mut Sink { queue, submitted: 0, stopped: &stopped })
    })?;

    let mut finished = finished.into_inner().expect("never held in a panic");
    finished.sort_by_key(|(index, ..)| *index);
    let (mut shards, mut all_notes) = (Vec::new(), Notes::default());
    for (_, shard, notes) in finished {
        shards.extend(shard?);
        all_notes.append(notes);
    }
    Ok((shards, all_notes))
}
