//! Leaf pruning (Purason et al. 2025): remove the least used token from which no other is built.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use hashbrown::HashMap;

use super::Base;
use crate::error::Result;
use crate::tokenizer::{Counts, Trained};

impl Base {
    pub(super) fn prune(&self, counts: &Counts, vocab_size: usize) -> Result<Trained> {
        let mut tokens = self.spellings()?;
        let limit = self.tokenizer.id_limit();
        let (mut uses, _) = self.tokenizer.uses(counts.iter())?;
        // Each token has the parts of every merge that makes it, and a count of the reasons to
        // keep it: the merges that use it, and being essential.
        let mut parts = vec![Vec::new(); limit];
        let mut needed = vec![0; limit];
        let id_of: HashMap<String, usize> =
            tokens.iter().map(|(id, token)| (token.clone(), *id as usize)).collect();
        for (left, right) in &self.merges {
            parts[id_of[&format!("{left}{right}")]].extend([id_of[left], id_of[right]]);
        }
        parts.iter().flatten().for_each(|part| needed[*part] += 1);
        for (id, token) in self.tokenizer.vocabulary()?.iter() {
            needed[id as usize] += u32::from(self.is_essential(id, token)?);
        }

        // Of two leaves that are used equally often, the one with the higher id is removed first.
        let leaves = tokens.keys().map(|id| *id as usize).filter(|id| needed[*id] == 0);
        let mut leaves: BTreeSet<_> = leaves.map(|id| (uses[id], Reverse(id))).collect();
        while tokens.len() > vocab_size
            && let Some((count, Reverse(leaf))) = leaves.pop_first()
        {
            tokens.remove(&(leaf as u32));
            parts[leaf].iter().take(2).for_each(|part| uses[*part] += count);
            for &part in &parts[leaf] {
                needed[part] -= 1;
                leaves.extend((needed[part] == 0).then_some((uses[part], Reverse(part))));
            }
        }
        let is_kept = |(left, right): &&(String, String)| {
            tokens.contains_key(&(id_of[&format!("{left}{right}")] as u32))
        };
        let merges: Vec<_> = self.merges.iter().filter(is_kept).cloned().collect();
        self.rewrite(&(0..).zip(tokens.into_values()).collect(), &merges)
    }
}
