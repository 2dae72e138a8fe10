//! Keeps the tokenizers that were used last in memory.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use super::Tokenizer;
use crate::error::Result;
use crate::store::Store;

const MAX_LOADED_TOKENIZERS: usize = 8;

/// Caches tokenizers by the path of their file. A stored file never changes, so an entry cannot go
/// stale.
#[derive(Clone, Default)]
pub struct TokenizerCache(Arc<Mutex<Recent>>);

type Recent = VecDeque<(String, Arc<Tokenizer>)>;

impl TokenizerCache {
    pub fn get(&self, store: &Store, path: &str) -> Result<Arc<Tokenizer>> {
        let recent = || self.0.lock().expect("never held in a panic");
        let known = recent()
            .iter()
            .find(|(known, _)| known == path)
            .map(|(_, tokenizer)| tokenizer.clone());
        let tokenizer = match known {
            Some(tokenizer) => tokenizer,
            None => Arc::new(Tokenizer::load(store.read(path)?)?),
        };
        let mut recent = recent();
        recent.retain(|(known, _)| known != path);
        recent.push_front((path.to_owned(), tokenizer.clone()));
        recent.truncate(MAX_LOADED_TOKENIZERS);
        Ok(tokenizer)
    }
}
