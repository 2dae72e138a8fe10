//! A blob of records in numbered parts. Many tasks each deal one, and a task of the next stage reads
//! its part of them all.
//!
//! A part is a chain of sections, each of which ends with the place of the one before. The file ends
//! with the place of each part's last section.

use std::io::Write;
use std::os::unix::fs::FileExt;

use bytemuck::{Pod, Zeroable};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::spill::{decode, encode};
use super::{Blob, BlobWriter, Room, Sorter, Store};
use crate::error::Result;

/// More would not make sections much cheaper to read.
const MOST_BUFFERED: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Place {
    offset: u64,
    bytes: u64,
    xxh3: u64,
}

/// Ends a chain. It is not zeros, which a damaged file may have.
const NOWHERE: Place = Place { offset: u64::MAX, bytes: u64::MAX, xxh3: u64::MAX };

pub struct Dealer {
    file: BlobWriter,
    written: u64,
    buffers: Vec<Vec<u8>>,
    last: Vec<Place>,
    buffered: usize,
    most_buffered: usize,
}

impl Dealer {
    pub fn new(file: BlobWriter, parts: usize, room: &Room) -> Self {
        let (buffers, last) = (vec![Vec::new(); parts], vec![NOWHERE; parts]);
        // A growing buffer may be half empty.
        let most_buffered = MOST_BUFFERED.min(room.bytes / 2);
        Self { file, written: 0, buffers, last, buffered: 0, most_buffered }
    }

    pub fn deal(&mut self, part: usize, record: &impl Serialize) -> Result<()> {
        let before = self.buffers[part].len();
        encode(record, &mut self.buffers[part])?;
        self.buffered += self.buffers[part].len() - before;
        if self.buffered > self.most_buffered { self.flush() } else { Ok(()) }
    }

    /// Deals `record` to the part that `hash` picks.
    pub fn scatter(&mut self, hash: u64, record: &impl Serialize) -> Result<()> {
        self.deal(((u128::from(hash) * self.buffers.len() as u128) >> 64) as usize, record)
    }

    fn flush(&mut self) -> Result<()> {
        for (buffer, last) in self.buffers.iter_mut().zip(&mut self.last) {
            let mut section = std::mem::take(buffer);
            if !section.is_empty() {
                section.extend(bytemuck::bytes_of(last));
                self.file.write_all(&section)?;
                let bytes = section.len() as u64;
                *last = Place { offset: self.written, bytes, xxh3: xxh3_64(&section) };
                self.written += bytes;
            }
        }
        self.buffered = 0;
        Ok(())
    }

    /// `None` if nothing was dealt.
    pub fn finish(mut self) -> Result<Option<Dealt>> {
        self.flush()?;
        if self.written == 0 {
            return Ok(None);
        }
        self.file.write_all(bytemuck::cast_slice(&self.last))?;
        Ok(Some(Dealt { blob: self.file.finish()?, table: self.written }))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Dealt {
    blob: Blob,
    /// Where the places of the parts begin.
    table: u64,
}

impl Dealt {
    /// Calls `visit` with each record of `part` and its size, in an order that must not matter.
    pub fn read<T: DeserializeOwned>(
        store: &Store,
        files: &[Self],
        part: usize,
        mut visit: impl FnMut(T, usize) -> Result<()>,
    ) -> Result<()> {
        let mut section = Vec::new();
        for Self { blob, table } in files {
            let (file, mut place) = (store.open_sized(&blob.path, blob.bytes)?, NOWHERE);
            let entry = table + (part * size_of::<Place>()) as u64;
            file.read_exact_at(bytemuck::bytes_of_mut(&mut place), entry)?;
            while place != NOWHERE {
                if place.offset.saturating_add(place.bytes) > *table {
                    return Err(blob.mismatch());
                }
                section.resize(place.bytes as usize, 0);
                file.read_exact_at(&mut section, place.offset)?;
                if xxh3_64(&section) != place.xxh3 {
                    return Err(blob.mismatch());
                }
                let (records, before) = section.split_at(section.len() - size_of::<Place>());
                decode(records, &mut visit)?;
                place = bytemuck::pod_read_unaligned(before);
            }
        }
        Ok(())
    }

    /// The records of `part`, in the order of a key that only equal records share.
    pub fn sorted<T: Serialize + DeserializeOwned, K: Ord, F: Fn(&T) -> K>(
        store: &Store,
        files: &[Self],
        part: usize,
        room: Room,
        key: F,
    ) -> Result<impl Iterator<Item = Result<T>> + use<T, K, F>> {
        let mut sorter = Sorter::new(room, key);
        Self::read(store, files, part, |record, bytes| sorter.push(record, bytes))?;
        sorter.finish()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::error::Code;
    use crate::store::SpillArray;
    use crate::testing::seeded;

    fn deal(store: &Store, records: &[(usize, String)], room: &Room) -> Vec<Dealt> {
        let mut dealer = Dealer::new(BlobWriter::create(store, "d".into()).unwrap(), 3, room);
        records.iter().for_each(|(part, text)| dealer.deal(*part, text).unwrap());
        dealer.finish().unwrap().into_iter().collect()
    }

    proptest! {
        #![proptest_config(seeded(100))]

        #[test]
        fn parts_come_back_sorted_in_any_room(records in prop::collection::vec((0..3usize, ".{0,9}"), 0..200), bytes in 0..3000usize) {
            let folder = tempfile::tempdir().unwrap();
            let (store, room) = (Store::at(folder.path()).unwrap(), Room { bytes, folder: folder.path().into() });
            let files = deal(&store, &records, &room);
            for part in 0..3 {
                let mut expected: Vec<_> = records.iter().filter(|record| record.0 == part).map(|record| record.1.clone()).collect();
                expected.sort();
                let sorted = Dealt::sorted(&store, &files, part, room.clone(), String::clone).unwrap();
                prop_assert_eq!(sorted.collect::<Result<Vec<_>>>().unwrap(), expected);
            }
        }

        #[test]
        fn a_spill_array_is_a_vector(pushes in prop::collection::vec(prop::collection::vec(any::<u64>(), 0..9), 0..9), zeros in 0..20usize, bytes in 0..400usize) {
            let mut array = SpillArray::zeros(zeros as u64, Room { bytes, folder: std::env::temp_dir() }).unwrap();
            let mut expected = vec![0; zeros];
            for words in pushes {
                prop_assert_eq!(array.push(&words).unwrap(), expected.len() as u64);
                expected.extend(&words);
                let at = (expected.len() - words.len()) / 2;
                array.set(at as u64, &words).unwrap();
                expected[at..at + words.len()].copy_from_slice(&words);
            }
            for at in 0..expected.len() {
                prop_assert_eq!(array.slice(at as u64, expected.len() - at, &mut Vec::new()).unwrap().to_vec(), &expected[at..]);
            }
        }
    }

    #[test]
    fn damage_to_any_byte_is_found() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::at(folder.path()).unwrap();
        let records: Vec<_> = (0..7).map(|n| (n % 2, n.to_string())).collect();
        let files = deal(&store, &records, &Room { bytes: 8, folder: folder.path().into() });
        let whole = std::fs::read(store.path("d")).unwrap();
        for at in 0..whole.len() {
            let mut damaged = whole.clone();
            damaged[at] ^= 0x10;
            std::fs::write(store.path("d"), damaged).unwrap();
            let read = |part| Dealt::read(&store, &files, part, |_: String, _| Ok(()));
            assert_eq!((0..3).try_for_each(read).unwrap_err().code, Code::DamagedData, "{at}");
        }
    }
}
