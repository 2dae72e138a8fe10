use proptest::prelude::*;

use super::*;
use crate::error::{Code, Result};
use crate::store::{BlobWriter, Store};
use crate::testing::seeded;

const FILE: &str = "partitions";

fn budget(bytes: usize) -> MemoryBudget {
    MemoryBudget { bytes, spill_folder: std::env::temp_dir() }
}

fn write_three_partitions(
    store: &Store,
    records: &[(usize, String)],
    budget: &MemoryBudget,
) -> Vec<PartitionedFile> {
    let mut writer =
        PartitionWriter::new(BlobWriter::create(store, FILE.into()).unwrap(), 3, budget);
    records.iter().for_each(|(partition, text)| writer.write(*partition, text).unwrap());
    writer.finish().unwrap().into_iter().collect()
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn partitions_come_back_sorted_under_any_budget(
        records in prop::collection::vec((0..3usize, ".{0,9}"), 0..200),
        bytes in 0..3000usize,
    ) {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::at(folder.path()).unwrap();
        let files = write_three_partitions(&store, &records, &budget(bytes));
        for partition in 0..3 {
            let own = records.iter().filter(|record| record.0 == partition);
            let mut expected: Vec<_> = own.map(|record| record.1.clone()).collect();
            expected.sort();
            let sorted =
                PartitionedFile::sorted(&store, &files, partition, budget(bytes), String::clone);
            prop_assert_eq!(sorted.unwrap().collect::<Result<Vec<_>>>().unwrap(), expected);
        }
    }

    #[test]
    fn a_spill_array_is_a_vector(
        pushes in prop::collection::vec(prop::collection::vec(any::<u64>(), 0..9), 0..9),
        zeros in 0..20usize,
        bytes in 0..400usize,
    ) {
        let mut array = SpillArray::zeros(zeros as u64, budget(bytes)).unwrap();
        let mut expected = vec![0; zeros];
        for words in pushes {
            prop_assert_eq!(array.push(&words).unwrap(), expected.len() as u64);
            expected.extend(&words);
            let at = (expected.len() - words.len()) / 2;
            array.set(at as u64, &words).unwrap();
            expected[at..at + words.len()].copy_from_slice(&words);
        }
        let mut buffer = Vec::new();
        for at in 0..expected.len() {
            let rest = array.slice(at as u64, expected.len() - at, &mut buffer).unwrap();
            prop_assert_eq!(rest, &expected[at..]);
        }
    }
}

#[test]
fn damage_to_any_byte_is_found() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::at(folder.path()).unwrap();
    let records: Vec<_> = (0..7).map(|n| (n % 2, n.to_string())).collect();
    let files = write_three_partitions(&store, &records, &budget(8));
    let whole = std::fs::read(store.path(FILE)).unwrap();
    for at in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[at] ^= 0x10;
        std::fs::write(store.path(FILE), damaged).unwrap();
        let read =
            |partition| PartitionedFile::read(&store, &files, partition, |_: String, _| Ok(()));
        assert_eq!((0..3).try_for_each(read).unwrap_err().code, Code::DamagedData, "{at}");
    }
}
