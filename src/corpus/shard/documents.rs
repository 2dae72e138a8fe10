//! The documents of a shard that has been read.

use super::frames::{CompressedFrame, Frame, HAS_CELLS};
use crate::corpus::Document;

#[derive(Clone, Copy)]
pub struct Documents<'a> {
    pub(super) ends: &'a [u32],
    pub(super) body: &'a str,
    /// It is empty unless the documents are just what these frames of `file` hold.
    pub(super) frames: &'a [Frame],
    pub(super) file: &'a [u8],
}

/// Returns where the id of the document at `index` begins, and where its id, text and metadata end.
pub fn bounds(ends: &[u32], index: usize) -> [usize; 4] {
    let end = |field: usize| (ends[field] & !HAS_CELLS) as usize;
    let first = 3 * index;
    [first.checked_sub(1).map_or(0, end), end(first), end(first + 1), end(first + 2)]
}

pub fn has_cells(ends: &[u32], index: usize) -> bool {
    ends[3 * index + 2] & HAS_CELLS != 0
}

impl<'a> Documents<'a> {
    pub fn get(&self, index: usize) -> Document<'a> {
        let [start, id_end, text_end, end] = bounds(self.ends, index);
        Document {
            id: &self.body[start..id_end],
            text: &self.body[id_end..text_end],
            meta: &self.body[text_end..end],
            has_cells: has_cells(self.ends, index),
        }
    }

    pub fn text_bytes(self) -> u64 {
        self.iter().map(|document| document.text.len() as u64).sum()
    }

    pub fn iter(self) -> impl ExactSizeIterator<Item = Document<'a>> {
        (0..self.ends.len() / 3).map(move |index| self.get(index))
    }

    pub fn frames(self) -> impl Iterator<Item = CompressedFrame<'a>> {
        let stored = move |frame: &'a Frame| CompressedFrame {
            frame,
            bytes: &self.file[frame.in_file.clone()],
        };
        self.frames.iter().map(stored)
    }
}
