//! Shows how far one stage is: as a bar on a terminal, and as an occasional line anywhere else.

use std::io::IsTerminal;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

use super::plural::several;
use crate::pages::parts::{percent, size};

const LINE_INTERVAL: Duration = Duration::from_secs(10);
const TEMPLATE: &str = "  {prefix:26} {wide_bar} {percent:>3}% {msg:32}";

/// The bar is erased when this is dropped.
pub struct Bar {
    bar: ProgressBar,
    activity: &'static str,
    unit: String,
    /// Holds the time of the last line, where lines take the place of a bar.
    last_line: Option<Mutex<Instant>>,
}

impl Bar {
    pub fn new(activity: &'static str, done: u64, total: u64, unit: &str, quiet: bool) -> Self {
        let is_drawn = !quiet && std::io::stderr().is_terminal();
        let bar = if is_drawn { ProgressBar::new(total) } else { ProgressBar::hidden() }
            .with_position(done)
            .with_finish(ProgressFinish::AndClear);
        bar.set_style(ProgressStyle::with_template(TEMPLATE).expect("a test draws the bar"));
        bar.set_length(total);
        bar.set_prefix(activity);
        // What an earlier run did must not count towards the rate.
        bar.reset_eta();
        let last_line = (!quiet && !is_drawn).then(|| Mutex::new(Instant::now()));
        Self { bar, activity, unit: unit.into(), last_line }
    }

    pub fn total(&self) -> u64 {
        self.bar.length().unwrap_or(0)
    }

    pub fn advance(&self, units: u64) {
        self.set(self.bar.position() + units);
    }

    pub fn set(&self, done: u64) {
        self.bar.set_position(done);
        let pace = self.pace();
        if let Some(mut last_line) = self.last_line.as_ref().and_then(|time| time.lock().ok())
            && last_line.elapsed() > LINE_INTERVAL
        {
            *last_line = Instant::now();
            let line = format!("  {}: {} {pace}", self.activity, percent(done, self.total()));
            eprintln!("{}", line.trim_end());
        }
        self.bar.set_message(pace);
    }

    /// Returns the rate and the time left, once they are known.
    fn pace(&self) -> String {
        let per_second = self.bar.per_sec() as u64;
        if per_second == 0 {
            return String::new();
        }
        let left = format!("{:#} left", HumanDuration(self.bar.eta()));
        let amount = match self.unit.as_str() {
            "bytes" => size(per_second),
            "documents" => several(per_second, "document"),
            "tokens" => several(per_second, "token"),
            "sequences" => several(per_second, "sequence"),
            // A rate of tasks or buckets would tell the user nothing.
            _ => return left,
        };
        format!("{amount}/s, {left}")
    }
}
