//! What every operation is built from: the trait that it implements, and what it is given.

mod context;
mod disk;
mod environment;
mod inputs;
mod large_documents;
mod mix;
mod operation_spec;
mod samples;
mod slices;
mod stage_runner;
mod upstream;

pub use context::{Context, Products};
pub use disk::{DiskUse, STORED_PER_TEXT_BYTE, Volume};
pub use environment::{Environment, Existing};
pub use inputs::{InputRef, Inputs, NamedModels, input_corpora};
pub use large_documents::{COPYING, READING, reserve_by_text, reserve_for_documents};
pub use mix::{Mix, MixPart, WeightedCorpus, check_mix, check_mix_entries};
pub use operation_spec::OperationSpec;
pub use samples::{Draw, Weigh, draw_samples};
pub use slices::{MixSlice, TARGET_TASKS, into_tasks, text_bytes};
pub use stage_runner::StageRunner;
pub use upstream::{Training, Upstream};
