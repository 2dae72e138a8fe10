//! Lets a portable binary use the widest vector instructions that the processor has.

use std::sync::LazyLock;

use pulp::{Arch, Simd, WithSimd};
use wide::u8x16;

/// Returns the instructions to use. `CORPUSMILL_PORTABLE` in the environment rules out all but
/// those of the oldest processors, and changes no result.
pub fn arch() -> Arch {
    static ARCH: LazyLock<Arch> = LazyLock::new(|| match std::env::var_os("CORPUSMILL_PORTABLE") {
        Some(_) => Arch::Scalar,
        None => Arch::new(),
    });
    *ARCH
}

/// Runs a copy of `work` that was compiled for [`arch`]. That covers only the code that is inlined,
/// so the closure and what it calls must be `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    struct Work<F>(F);

    impl<T, F: FnOnce() -> T> WithSimd for Work<F> {
        type Output = T;

        #[inline(always)]
        fn with_simd<S: Simd>(self, _: S) -> T {
            self.0()
        }
    }

    arch().dispatch(Work(work))
}

/// Returns a bit for each of the 64 bytes that passes `test`, which must not branch.
#[inline(always)]
pub fn mask_of(bytes: &[u8; 64], test: impl Fn(u8) -> bool) -> u64 {
    let mut flags = [0u8; 64];
    for (flag, byte) in flags.iter_mut().zip(bytes) {
        *flag = if test(*byte) { u8::MAX } else { 0 };
    }
    let mut mask = 0;
    for (index, part) in flags.as_chunks().0.iter().enumerate() {
        mask |= u64::from(u8x16::from(*part).to_bitmask()) << (16 * index);
    }
    mask
}

/// Returns the first `N` bytes. If there are fewer, they are copied to `spare`, and zeros follow.
#[inline(always)]
pub fn padded_block<'a, const N: usize>(bytes: &'a [u8], spare: &'a mut [u8; N]) -> &'a [u8; N] {
    if let Some(block) = bytes.first_chunk() {
        return block;
    }
    *spare = [0; N];
    spare[..bytes.len()].copy_from_slice(bytes);
    spare
}
