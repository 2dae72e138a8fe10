//! Lets tests reach, with a small corpus, what only a very large one does.

/// Returns a size from which work is divided further. A debug build divides it by the number in
/// `CORPUSMILL_SCALE_DOWN`.
pub fn scaled(size: u64) -> u64 {
    let divisor = std::env::var("CORPUSMILL_SCALE_DOWN").ok().filter(|_| cfg!(debug_assertions));
    (size / divisor.and_then(|divisor| divisor.parse().ok()).unwrap_or(1)).max(1)
}
