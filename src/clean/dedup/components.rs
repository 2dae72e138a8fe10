//! Connected components, by union-find.

use crate::error::Result;
use crate::shuffle::{MemoryBudget, SpillArray};

/// Holds, for each document, how far before it its parent is. Zero marks a root.
pub struct Components(SpillArray);

impl Components {
    pub fn new(documents: u64, budget: MemoryBudget) -> Result<Self> {
        SpillArray::zeros(documents, budget).map(Self)
    }

    /// Returns the first document of the component.
    pub fn root(&mut self, mut number: u64) -> Result<u64> {
        loop {
            let [to_parent] = self.0.get(number)?;
            let [further] = self.0.get(number - to_parent)?;
            if further == 0 {
                return Ok(number - to_parent);
            }
            self.0.set(number, &[to_parent + further])?;
            number -= to_parent + further;
        }
    }

    pub fn join(&mut self, a: u64, b: u64) -> Result<()> {
        let a = self.root(a)?;
        let b = self.root(b)?;
        if a == b { Ok(()) } else { self.0.set(a.max(b), &[a.abs_diff(b)]) }
    }
}
