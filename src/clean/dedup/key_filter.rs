//! A Bloom filter of keys that are hashes already. A key's bits all lie in one word.

const BITS_PER_KEY: u64 = 32;
/// Caps the filter, since each worker holds a copy. More keys only raise its false-positive rate.
const MAX_WORDS: u64 = 8 << 20;

pub struct KeyFilter(Vec<u64>);

impl KeyFilter {
    pub fn for_keys(count: u64) -> Self {
        Self(vec![0; (count * BITS_PER_KEY / 64).clamp(1, MAX_WORDS) as usize])
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(bytemuck::pod_collect_to_vec(bytes))
    }

    pub fn as_bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }

    /// Returns the word that the key's high bits pick, and the bits that its low ones do.
    fn locate(&self, key: u64) -> (usize, u64) {
        let word = (u128::from(key) * self.0.len() as u128) >> 64;
        (word as usize, (0..5).fold(0, |bits, part| bits | 1 << (key >> (6 * part) & 63)))
    }

    pub fn insert(&mut self, key: u64) {
        let (word, bits) = self.locate(key);
        self.0[word] |= bits;
    }

    pub fn may_hold(&self, key: u64) -> bool {
        let (word, bits) = self.locate(key);
        self.0[word] & bits == bits
    }
}

#[cfg(test)]
mod tests {
    use super::KeyFilter;

    #[test]
    fn it_holds_its_keys_and_few_others() {
        let mut rng = fastrand::Rng::with_seed(0);
        let keys: Vec<_> = (0..40_000).map(|_| rng.u64(..)).collect();
        let (own, others) = keys.split_at(20_000);
        let mut filter = KeyFilter::for_keys(own.len() as u64);
        own.iter().for_each(|key| filter.insert(*key));
        let filter = KeyFilter::from_bytes(filter.as_bytes());
        assert!(own.iter().all(|key| filter.may_hold(*key)));
        assert!(others.iter().filter(|key| filter.may_hold(**key)).count() < 30);
    }
}
