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
    mask_where(
        #[inline(always)]
        |index| test(bytes[index]),
    )
}

#[inline(always)]
fn mask_where(test: impl Fn(usize) -> bool) -> u64 {
    let mut flags = [0u8; 64];
    for (index, flag) in flags.iter_mut().enumerate() {
        *flag = if test(index) { u8::MAX } else { 0 };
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

/// Returns the first position from `start` on at which `test` holds. It is given the eight bytes
/// from there on, with zeros after the end. It must not branch, and must be `#[inline(always)]`.
#[inline(always)]
pub fn find_window(bytes: &[u8], start: usize, test: impl Fn([u8; 8]) -> bool) -> Option<usize> {
    vectorized(
        #[inline(always)]
        || {
            let mut spare = [0; 64 + 8];
            for at in (start..bytes.len()).step_by(64) {
                let block = padded_block(&bytes[at..], &mut spare);
                let mask = mask_where(
                    #[inline(always)]
                    |i| {
                        // Reading each byte by itself lets the compiler read 64 of each at once.
                        let (head, tail) = (&block[i..], &block[i + 4..]);
                        test([
                            head[0], head[1], head[2], head[3], tail[0], tail[1], tail[2], tail[3],
                        ])
                    },
                );
                if mask != 0 {
                    let found = at + mask.trailing_zeros() as usize;
                    return (found < bytes.len()).then_some(found);
                }
            }
            None
        },
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn a_window_is_found_where_a_plain_search_finds_it(
            bytes in prop::collection::vec(0..12u8, 0..300),
            start in 0..100usize,
        ) {
            let at = |index: usize| bytes.get(index).copied().unwrap_or(0);
            let expected = (start..bytes.len()).find(|index| at(*index) + at(index + 7) == 0);
            let found = super::find_window(&bytes, start, |window| window[0] + window[7] == 0);
            prop_assert_eq!(found, expected);
        }
    }
}
