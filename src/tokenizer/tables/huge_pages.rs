//! Memory for tables that are too large for the processor's cache and are read at random.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;
use rayon::prelude::*;

use crate::error::Result;

pub const HUGE_PAGE_BYTES: usize = 2 << 20;

/// The array is on huge pages where the system has them, which saves a TLB miss on each probe.
pub struct HugePageArray<T> {
    memory: MmapMut,
    entries: PhantomData<T>,
}

impl<T: Pod> HugePageArray<T> {
    pub fn zeroed(length: usize) -> Result<Self> {
        let memory = MmapMut::map_anon(length * size_of::<T>())?;
        // A failure is ignored, because without huge pages the table is only slower.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        Ok(Self { memory, entries: PhantomData })
    }

    /// Has the system provide all pages now, on every thread. The array must still be all zeros.
    pub fn populate(&mut self) {
        self.memory.par_chunks_mut(HUGE_PAGE_BYTES).for_each(|page| page[0] = 0);
    }
}

impl<T: Pod> Deref for HugePageArray<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.memory)
    }
}

impl<T: Pod> DerefMut for HugePageArray<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.memory)
    }
}
