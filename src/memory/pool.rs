//! A number of bytes that consumers reserve before they allocate, and wait for when none are left.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use crate::error::{Code, Error, Result};

/// Each waiting request takes a thread.
const MAX_WAITING_REQUESTS: usize = 64;
/// One part in this many of a server's pool is kept for brief requests.
const HEADROOM_PARTS: u64 = 16;
/// Dropping a reservation of this size or more has the allocator return free pages to the system.
const MIN_TRIMMED_BYTES: u64 = 32 << 20;

/// The flag by which the operator sizes a pool. A refusal says what to set it to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum MemoryFlag {
    ApiMemory,
    /// This many jobs share the limit.
    MemoryLimit(u64),
    SlurmMemory,
}

impl MemoryFlag {
    /// Returns the setting that gives a consumer `bytes`.
    pub fn setting(self, bytes: u64) -> String {
        let mib = bytes.div_ceil(1 << 20);
        match self {
            Self::ApiMemory => {
                format!("--api-memory {}MiB", (mib * HEADROOM_PARTS).div_ceil(HEADROOM_PARTS - 1))
            }
            Self::MemoryLimit(jobs) => format!("--memory-limit {}MiB", mib * jobs),
            Self::SlurmMemory => format!("--slurm-memory {}MiB", (mib * 4).div_ceil(3)),
        }
    }
}

#[derive(Clone)]
pub struct MemoryPool(Arc<Shared>);

struct Shared {
    /// Only [`MemoryConsumer::try_reserve_briefly`] goes past this, into the headroom.
    limit: u64,
    headroom: u64,
    flag: MemoryFlag,
    max_wait: Option<Duration>,
    state: Mutex<State>,
    released: Condvar,
}

#[derive(Default)]
struct State {
    reserved: u64,
    /// Holds the bytes that each waiting consumer has already, in order of arrival.
    waiting: BTreeMap<u64, u64>,
    arrivals: u64,
}

impl MemoryPool {
    /// Makes the pool of a server's requests, each of which waits for at most `max_wait`.
    pub fn for_requests(bytes: u64, max_wait: Duration) -> Self {
        Self::new(bytes, bytes / HEADROOM_PARTS, MemoryFlag::ApiMemory, Some(max_wait))
    }

    /// Makes the pool of a worker's tasks, which wait for as long as it takes.
    pub fn for_tasks(bytes: u64, flag: MemoryFlag) -> Self {
        Self::new(bytes, 0, flag, None)
    }

    fn new(bytes: u64, headroom: u64, flag: MemoryFlag, max_wait: Option<Duration>) -> Self {
        let limit = bytes - headroom;
        let state = Mutex::default();
        Self(Arc::new(Shared { limit, headroom, flag, max_wait, state, released: Condvar::new() }))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().expect("never held in a panic")
    }

    pub fn consumer(&self) -> MemoryConsumer {
        let consumer = Consumer { pool: self.clone(), held: 0.into(), refusal: OnceLock::new() };
        MemoryConsumer(Arc::new(consumer))
    }

    pub fn reserved_bytes(&self) -> u64 {
        self.state().reserved
    }

    pub fn waiting_consumers(&self) -> usize {
        self.state().waiting.len()
    }
}

/// One request or task. The pool knows what each holds, so that no two wait for each other.
#[derive(Clone)]
pub struct MemoryConsumer(Arc<Consumer>);

struct Consumer {
    pool: MemoryPool,
    held: AtomicU64,
    refusal: OnceLock<Error>,
}

impl MemoryConsumer {
    /// Returns the most that this consumer could reserve beside what it holds.
    pub fn max_bytes(&self) -> u64 {
        self.0.pool.0.limit.saturating_sub(self.0.held.load(Relaxed))
    }

    /// Returns whether the pool has nothing left, not even for brief requests.
    pub fn is_exhausted(&self) -> bool {
        let Shared { limit, headroom, .. } = *self.0.pool.0;
        self.0.pool.reserved_bytes() >= limit + headroom
    }

    /// Returns the first error of [`Self::reserve`], which a library in between may have hidden.
    pub fn refusal(&self) -> Option<Error> {
        self.0.refusal.get().cloned()
    }

    /// Blocks until `bytes` are free. `purpose` begins the sentence of a refusal.
    pub fn reserve(&self, bytes: u64, purpose: &str) -> Result<Reservation> {
        let reserved = match bytes > self.max_bytes() {
            true => Err(self.too_large(bytes, purpose)),
            false => self.wait_for(bytes).ok_or_else(Self::busy),
        };
        reserved.inspect_err(|error| _ = self.0.refusal.set(error.clone()))
    }

    /// Returns the error for work that needs `bytes` more, which is over [`Self::max_bytes`].
    fn too_large(&self, bytes: u64, purpose: &str) -> Error {
        let Shared { limit, flag, .. } = *self.0.pool.0;
        let needed = bytes.saturating_add(self.0.held.load(Relaxed));
        Code::TooLarge.error(format!(
            "{purpose} needs about {} of memory, and may have {}. It takes `{}`.",
            ByteSize(needed),
            ByteSize(limit),
            flag.setting(needed)
        ))
    }

    pub fn busy() -> Error {
        Code::Busy.error("Other requests hold the server's `--api-memory`. Try again shortly.")
    }

    fn wait_for(&self, bytes: u64) -> Option<Reservation> {
        let Shared { limit, max_wait, ref released, .. } = *self.0.pool.0;
        let held = self.0.held.load(Relaxed);
        let mut state = self.0.pool.state();
        let arrival = state.arrivals;
        // A consumer that holds memory goes first, since those ahead of it may need that memory.
        let may_take = |state: &State| {
            let is_first = state.waiting.keys().next().is_none_or(|first| *first == arrival);
            (is_first || held > 0) && state.reserved + bytes <= limit
        };
        if may_take(&state) {
            return Some(self.take(&mut state, bytes));
        }
        // The latest to wait must be able to go on once all that are not waiting have finished.
        let would_deadlock = held > 0 && state.waiting.values().sum::<u64>() + held + bytes > limit;
        if would_deadlock || (max_wait.is_some() && state.waiting.len() >= MAX_WAITING_REQUESTS) {
            return None;
        }
        state.arrivals += 1;
        state.waiting.insert(arrival, held);
        let started = Instant::now();
        let time_left = || max_wait.unwrap_or(Duration::MAX).checked_sub(started.elapsed());
        while !may_take(&state)
            && let Some(left) = time_left()
        {
            state = released.wait_timeout(state, left).expect("never held in a panic").0;
        }
        let reservation = may_take(&state).then(|| self.take(&mut state, bytes));
        state.waiting.remove(&arrival);
        released.notify_all();
        reservation
    }

    /// Reserves without waiting, for work that ends soon. A small amount overtakes those who wait.
    pub fn try_reserve_briefly(&self, bytes: u64) -> Option<Reservation> {
        let Shared { limit, headroom, .. } = *self.0.pool.0;
        let mut state = self.0.pool.state();
        let fits = match bytes <= headroom {
            true => state.reserved + bytes <= limit + headroom,
            false => state.waiting.is_empty() && state.reserved + bytes <= limit,
        };
        fits.then(|| self.take(&mut state, bytes))
    }

    /// Blocks only if [`Self::try_reserve_briefly`] gives nothing.
    pub fn reserve_briefly(&self, bytes: u64, purpose: &str) -> Result<Reservation> {
        self.try_reserve_briefly(bytes).map_or_else(|| self.reserve(bytes, purpose), Ok)
    }

    /// Counts memory that is allocated already, so that others wait until it is freed.
    pub fn record(&self, bytes: u64) -> Reservation {
        self.take(&mut self.0.pool.state(), bytes)
    }

    /// Counts `bytes` of another consumer that this one keeps from being freed, so that it never
    /// waits for them.
    pub fn keep_alive(&self, bytes: u64) {
        self.0.held.fetch_add(bytes, Relaxed);
    }

    pub fn held_bytes(&self) -> u64 {
        self.0.held.load(Relaxed)
    }

    fn take(&self, state: &mut State, bytes: u64) -> Reservation {
        state.reserved += bytes;
        self.0.held.fetch_add(bytes, Relaxed);
        Reservation { consumer: self.clone(), bytes, trims: true }
    }
}

/// The bytes go back to the pool when this is dropped.
#[must_use]
pub struct Reservation {
    consumer: MemoryConsumer,
    bytes: u64,
    trims: bool,
}

impl Reservation {
    /// Moves `bytes` of this reservation to one that can be dropped at another time.
    pub fn split_off(&mut self, bytes: u64) -> Self {
        self.bytes -= bytes;
        Self { consumer: self.consumer.clone(), bytes, trims: self.trims }
    }

    /// Leaves freed memory with the allocator, for a thread that will need as much again.
    pub fn recurring(mut self) -> Self {
        self.trims = false;
        self
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if self.trims && self.bytes >= MIN_TRIMMED_BYTES {
            super::allocator::trim();
        }
        let Consumer { pool, held, .. } = &*self.consumer.0;
        let mut state = pool.state();
        state.reserved -= self.bytes;
        held.fetch_sub(self.bytes, Relaxed);
        if !state.waiting.is_empty() {
            pool.0.released.notify_all();
        }
    }
}
