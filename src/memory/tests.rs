use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use super::{MemoryFlag, MemoryPool};
use crate::error::Code;

const MIB: u64 = 1 << 20;

fn until_waiting(pool: &MemoryPool, consumers: usize) {
    while pool.waiting_consumers() != consumers {
        thread::yield_now();
    }
}

#[test]
fn a_refusal_names_a_setting_that_is_enough() {
    let pool = MemoryPool::for_requests(16 * MIB, Duration::ZERO);
    let error = pool.consumer().reserve(31 * MIB, "The file").err().unwrap();
    assert_eq!(error.code, Code::TooLarge);
    assert!(error.detail.ends_with("`--api-memory 34MiB`."), "{error}");
    let larger = MemoryPool::for_requests(34 * MIB, Duration::ZERO);
    assert!(larger.consumer().reserve(31 * MIB, "The file").is_ok());
}

#[test]
fn a_brief_request_overtakes_a_waiting_one() {
    let pool = MemoryPool::for_requests(160, Duration::from_secs(600));
    let first = pool.consumer().reserve(150, "").unwrap();
    thread::scope(|scope| {
        let second = scope.spawn(|| pool.consumer().reserve(150, "").is_ok());
        until_waiting(&pool, 1);
        assert!(pool.consumer().try_reserve_briefly(10).is_some());
        assert!(pool.consumer().try_reserve_briefly(11).is_none());
        drop(first);
        assert!(second.join().unwrap());
    });
    assert_eq!(pool.reserved_bytes(), 0);
}

#[test]
fn of_two_consumers_that_would_wait_for_each_other_the_later_is_refused() {
    let pool = MemoryPool::for_tasks(100, MemoryFlag::SlurmMemory);
    let [first, second] = [pool.consumer(), pool.consumer()];
    let _held = first.reserve(40, "").unwrap();
    let held_by_second = second.reserve(40, "").unwrap();
    thread::scope(|scope| {
        let growing = scope.spawn(|| first.reserve(40, "").is_ok());
        until_waiting(&pool, 1);
        assert_eq!(second.reserve(40, "").err().unwrap().code, Code::Busy);
        drop(held_by_second);
        assert!(growing.join().unwrap());
    });
}

#[test]
fn consumers_that_grow_at_random_all_end_and_never_pass_the_limit() {
    let pool = MemoryPool::for_tasks(1000, MemoryFlag::SlurmMemory);
    let peak = AtomicU64::new(0);
    let consume = |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..300 {
            let consumer = pool.consumer();
            let steps = (0..3).map_while(|_| consumer.reserve(random.u64(1..330), "").ok());
            let held: Vec<_> = steps.inspect(|_| thread::yield_now()).collect();
            assert!(!held.is_empty(), "a consumer that holds nothing is never refused");
            peak.fetch_max(pool.reserved_bytes(), Relaxed);
        }
    };
    thread::scope(|scope| (0..6).for_each(|seed| _ = scope.spawn(move || consume(seed))));
    assert!((330..=1000).contains(&peak.into_inner()));
    assert_eq!(pool.reserved_bytes(), 0);
}
