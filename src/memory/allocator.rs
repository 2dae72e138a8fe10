//! Keeps glibc from holding on to much freed memory. It keeps what a thread has freed for that
//! thread, and the next large request or task runs on another.

/// Caps what each thread keeps. By itself glibc raises that to 64 MiB. A few shards still fit, so
/// the usual work causes no more page faults.
pub fn limit_kept_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: The calls take no pointer, and `main` makes them before it starts any thread.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 12 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 16 << 20);
    }
}

/// Gives the free pages between allocations back to the system.
pub(super) fn trim() {
    #[cfg(target_env = "gnu")]
    // SAFETY: The call takes no pointer, and locks each arena as `free` does.
    unsafe {
        libc::malloc_trim(0);
    }
}
