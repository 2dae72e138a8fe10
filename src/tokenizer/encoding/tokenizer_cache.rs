//! Keeps the tokenizers that were used last in memory.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::Tokenizer;
use crate::error::Result;
use crate::memory::{MemoryPool, Reservation};
use crate::store::Store;

const MAX_LOADED_TOKENIZERS: usize = 8;

/// Caches tokenizers by the path of their file. A stored file never changes, so an entry cannot go
/// stale.
#[derive(Clone)]
pub struct TokenizerCache {
    recent: Arc<Mutex<VecDeque<Entry>>>,
    memory: MemoryPool,
}

struct Entry {
    path: String,
    used_at: Instant,
    tokenizer: Arc<CachedTokenizer>,
}

pub struct CachedTokenizer {
    tokenizer: Tokenizer,
    pub memory_bytes: u64,
    _reservation: Reservation,
}

impl Deref for CachedTokenizer {
    type Target = Tokenizer;

    fn deref(&self) -> &Tokenizer {
        &self.tokenizer
    }
}

impl TokenizerCache {
    pub fn new(memory: MemoryPool) -> Self {
        Self { recent: Arc::default(), memory }
    }

    fn recent(&self) -> MutexGuard<'_, VecDeque<Entry>> {
        self.recent.lock().expect("never held in a panic")
    }

    /// Returns the tokenizer if it is in memory.
    pub fn find(&self, path: &str) -> Option<Arc<CachedTokenizer>> {
        let mut recent = self.recent();
        let index = recent.iter().position(|entry| entry.path == path)?;
        let entry = recent.remove(index)?;
        let tokenizer = entry.tokenizer.clone();
        recent.push_front(Entry { used_at: Instant::now(), ..entry });
        Some(tokenizer)
    }

    /// Returns the tokenizer, after waiting for the memory to load it if need be. The
    /// caller has reserved `held_bytes` already.
    pub fn get(&self, store: &Store, path: &str, held_bytes: u64) -> Result<Arc<CachedTokenizer>> {
        if let Some(tokenizer) = self.find(path) {
            return Ok(tokenizer);
        }
        let json = store.read(path)?;
        let memory_bytes = Tokenizer::memory_when_loaded(&json);
        let consumer = self.memory.consumer();
        consumer.keep_alive(held_bytes);
        let _reservation = consumer.reserve_briefly(memory_bytes, "Loading the tokenizer")?;
        let tokenizer = Tokenizer::load(json)?;
        let loaded = Arc::new(CachedTokenizer { tokenizer, memory_bytes, _reservation });
        let mut recent = self.recent();
        recent.retain(|entry| entry.path != path);
        let tokenizer = loaded.clone();
        recent.push_front(Entry { path: path.into(), used_at: Instant::now(), tokenizer });
        // Freeing a tokenizer takes a while, so it happens after the lock is released.
        let evicted = (recent.len() > MAX_LOADED_TOKENIZERS).then(|| recent.pop_back());
        drop(recent);
        drop(evicted);
        Ok(loaded)
    }

    /// Frees the tokenizers that nothing has asked for during `idle`.
    pub fn evict_idle(&self, idle: Duration) {
        let mut recent = self.recent();
        let in_use = recent.partition_point(|entry| entry.used_at.elapsed() < idle);
        let evicted = recent.split_off(in_use);
        drop(recent);
        drop(evicted);
    }
}
