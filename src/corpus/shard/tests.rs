use itertools::Itertools;
use proptest::prelude::*;

use super::*;
use crate::corpus::{Corpus, Document, DocumentReader};
use crate::error::Code;
use crate::store::BlobWriter;
use crate::testing::seeded;

fn write(store: &Store, name: &str, documents: &[Document]) -> Shard {
    let mut builder = ShardBuilder::default();
    documents.iter().for_each(|document| builder.push(*document));
    builder.close(BlobWriter::create(store, name.into()).unwrap()).unwrap()
}

fn documents(texts: &[(String, bool)]) -> Vec<Document<'_>> {
    texts
        .iter()
        .map(|(text, has_cells)| Document { id: "é", text, meta: "{}", has_cells: *has_cells })
        .collect()
}

fn texts() -> impl Strategy<Value = Vec<(String, bool)>> {
    let text = ("[a-zß語 ]{0,9}", prop_oneof![0..4usize, 0..4000usize]);
    prop::collection::vec((text.prop_map(|(part, times)| part.repeat(times)), any::<bool>()), 1..40)
}

proptest! {
    #![proptest_config(seeded(20))]

    #[test]
    fn documents_come_back_whole_singly_and_from_copied_frames(texts in texts(), copied: u64) {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let documents = documents(&texts);
        let shard = write(&store, "first", &documents);
        let mut buffer = ShardBuffer::default();
        let read = shard.read(&store, &mut buffer).unwrap();
        prop_assert_eq!(&read.iter().collect_vec(), &documents);

        let mut builder = ShardBuilder::default();
        for (number, frame) in read.frames().enumerate() {
            let own = &documents[frame.documents()];
            match copied >> number & 1 {
                0 => own.iter().for_each(|document| builder.push(*document)),
                _ => builder.push_frame(frame, own),
            }
        }
        let copy = builder.close(BlobWriter::create(&store, "copy".into()).unwrap()).unwrap();
        prop_assert_eq!((copy.totals, copy.plain_bytes()), (shard.totals, shard.plain_bytes()));
        let corpus = Corpus::from_iter([shard, copy]);
        let mut reader = DocumentReader::new(&store, &corpus);
        for position in (0..2 * documents.len()).rev() {
            let expected = documents[position % documents.len()];
            prop_assert_eq!(reader.get(position as u64).unwrap(), expected);
        }
    }
}

#[test]
fn a_changed_byte_anywhere_is_noticed_by_whoever_reads_it() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    let texts = ["a", "b", "c"].map(|letter| (letter.repeat(40_000), false));
    let corpus = Corpus::from_iter([write(&store, "shard", &documents(&texts))]);
    let intact = store.read("shard").unwrap();
    for at in 0..intact.len() {
        let mut damaged = intact.clone();
        damaged[at] ^= 1;
        std::fs::write(store.path("shard"), damaged).unwrap();
        assert_eq!(corpus.scan(&store, |_, _| Ok(())).unwrap_err().code, Code::DamagedData);
        let mut reader = DocumentReader::new(&store, &corpus);
        let codes =
            (0..3).filter_map(|position| reader.get(position).err().map(|error| error.code));
        assert_eq!(codes.dedup().collect_vec(), [Code::DamagedData], "byte {at}");
    }
}
