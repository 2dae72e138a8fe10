//! What the targets share.

use corpusmill::internal::Code;
use corpusmill::internal::{Destination, FileLimits, MemoryFlag, MemoryPool, ingest};
use serde_json::{Value, json};

/// Picks one of `choices` by the first byte of `data`, and returns it with the rest.
pub fn choose<'a, T>(choices: &'a [T], data: &'a [u8]) -> (&'a T, &'a [u8]) {
    let (first, rest) = data.split_first().unwrap_or((&0, &[]));
    (&choices[usize::from(*first) % choices.len()], rest)
}

/// Checks that a file is either read or refused.
pub fn read(choices: &[(&str, Value)], data: &[u8]) {
    let ((name, options), file) = choose(choices, data);
    let write =
        |_, _: [&[u8]; 2]| Ok(serde_json::from_value(json!({"path": "", "bytes": 0, "xxh3": 0}))?);
    let limits = FileLimits { bytes: 1 << 22, ..FileLimits::default() };
    let memory = &MemoryPool::for_tasks(1 << 30, MemoryFlag::ApiMemory).consumer();
    let destination =
        Destination { write: &write, scratch: &std::env::temp_dir(), threads: 0, limits, memory };
    match ingest(name, file, &serde_json::from_value(options.clone()).unwrap(), &destination) {
        Ok((_, report)) => assert_eq!(report.bytes, file.len() as u64),
        Err(error) => {
            assert!(matches!(error.code, Code::UnreadableFile | Code::TooLarge), "{error}")
        }
    }
}
