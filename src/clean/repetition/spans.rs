//! Cuts a text's windows into spans by their minimizers.
//!
//! A window is any `min_bytes` bytes in a row. Its minimizer is the least hash of any run of half
//! as many bytes in it, so equal windows have equal minimizers wherever they stand. Neighbouring
//! windows mostly share theirs, and a run of them that does is a span.

use std::ops::Range;

const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

/// Calls `visit` with each span's minimizer, and the offsets at which its windows begin. A span has
/// at most `min_bytes` windows, so any two of them overlap.
pub fn for_each_span(text: &[u8], min_bytes: usize, mut visit: impl FnMut(u64, Range<usize>)) {
    if text.len() < min_bytes {
        return;
    }
    let run = min_bytes.div_ceil(2);
    let runs_in_window = min_bytes - run + 1;
    let weight_of_first = MULTIPLIER.wrapping_pow(run as u32);
    let enter = |hash: u64, byte: &u8| hash.wrapping_mul(MULTIPLIER).wrapping_add((*byte).into());
    let mut hash = text[..run].iter().fold(0, enter);
    let first_hash = hash.wrapping_mul(MULTIPLIER);
    let later_hashes = text.iter().zip(&text[run..]).map(|(leaving, entering)| {
        let change =
            u64::from(*entering).wrapping_sub(weight_of_first.wrapping_mul((*leaving).into()));
        hash = hash.wrapping_mul(MULTIPLIER).wrapping_add(change);
        // The last byte must reach the high bits too, since those decide the order.
        hash.wrapping_mul(MULTIPLIER)
    });
    let mut hashes = [first_hash].into_iter().chain(later_hashes);

    // A window is the end of one block of hashes and the start of the next, as in van Herk's
    // method.
    let mut block: Vec<u64> = hashes.by_ref().take(runs_in_window).collect();
    let mut next_block = Vec::with_capacity(runs_in_window);
    let mut minimizer = 0;
    let mut start = 0;
    let mut window = 0;
    while block.len() == runs_in_window {
        let mut least = u64::MAX;
        for hash in block.iter_mut().rev() {
            least = least.min(*hash);
            *hash = least;
        }
        next_block.clear();
        next_block.extend(hashes.by_ref().take(runs_in_window));
        let mut least_of_next = u64::MAX;
        for (index, least_of_rest) in block.iter().take(next_block.len() + 1).enumerate() {
            let least = least_of_next.min(*least_of_rest);
            if least != minimizer || window - start == min_bytes {
                if window > 0 {
                    visit(minimizer, start..window);
                }
                minimizer = least;
                start = window;
            }
            least_of_next = least_of_next.min(next_block.get(index).copied().unwrap_or(u64::MAX));
            window += 1;
        }
        std::mem::swap(&mut block, &mut next_block);
    }
    visit(minimizer, start..window);
}
