//! Runs a file's normalizer. It gives the library's text, without the cost of tracking offsets.

mod char_map;
mod charsmap;
mod step;
mod unicode;

pub(super) use char_map::CharMap;
pub(super) use step::{Step, normalize};

#[cfg(test)]
mod tests;
