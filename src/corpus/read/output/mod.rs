//! Takes what a format's reader finds, and turns it into shards and notes for the caller.

pub mod batch;
mod extraction;
pub mod notes;
pub mod sink;
