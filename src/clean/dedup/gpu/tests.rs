//! These need a Vulkan device. Mesa's lavapipe is one that runs on the processor.

use std::sync::Arc;

use itertools::Itertools;
use proptest::prelude::*;

use super::*;
use crate::clean::dedup::{BandKey, Banding, ShingleUnit, Shingler, Signer};
use crate::testing::{seeded, tricky_text};

/// `meanwhile` is called before each batch is sent.
fn assert_same_keys(
    gpu: &Arc<Gpu>,
    texts: &[String],
    (unit, size): (ShingleUnit, usize),
    banding: Banding,
    meanwhile: impl Fn(u64),
) {
    let mut on_gpu =
        GpuSigner::new(Ok(gpu.clone()), Shingler::new(unit, size), Signer::new(banding));
    let mut shingler = Shingler::new(unit, size);
    let mut signer = Signer::new(banding);
    let mut found = Vec::new();
    let mut expected = Vec::new();
    for (text, number) in texts.iter().zip(0..) {
        expected
            .extend(signer.band_keys(shingler.shingles(text)).map(|key| BandKey { key, number }));
        on_gpu.add(number, text, &mut found);
        if number % 3 == 2 {
            meanwhile(number / 3);
            on_gpu.advance(&mut found);
        }
    }
    on_gpu.finish(&mut found);
    assert!(found.into_iter().sorted().eq(expected.into_iter().sorted()));
}

#[test]
fn the_kernel_gives_the_processors_signatures() {
    let gpu = Arc::new(Gpu::open().unwrap());
    proptest!(seeded(40), |(
        texts in prop::collection::vec(prop_oneof![tricky_text(30), tricky_text(2000)], 1..8),
        unit in prop::sample::select(&[ShingleUnit::Word, ShingleUnit::Character]),
        size in prop::sample::select(&[1, 5, 24, 256]),
        (bands, rows) in prop::sample::select(&[(1, 1), (16, 6), (20, 13), (100, 11)]),
    )| {
        assert_same_keys(&gpu, &texts, (unit, size), Banding { bands, rows }, drop);
    });
    assert_eq!(gpu.failure(), None);
}

#[test]
fn the_processor_takes_over_from_a_device_that_is_lost() {
    let texts = include_str!("../../../../LICENSE").split("\n\n").map(String::from).collect_vec();
    for unit in [ShingleUnit::Word, ShingleUnit::Character] {
        let gpu = Arc::new(Gpu::open().unwrap());
        assert_same_keys(&gpu, &texts, (unit, 5), Banding { bands: 16, rows: 6 }, |batch| {
            if batch == 3 {
                gpu.device.destroy();
            }
        });
        assert!(gpu.failure().is_some());
    }
}
