//! Holds all that `run` tells the user: progress, warnings, errors and the summary.

mod bar;
mod messages;
mod phases;
mod plural;
mod progress;
mod summary;

pub use bar::Bar;
pub use messages::{READ_OPTIONS_HINT, hint, print_error, warn};
pub use plural::several;
pub use progress::{JobProgress, Progress};
pub use summary::summary;
