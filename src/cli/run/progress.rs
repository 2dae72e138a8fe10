//! A bar on a terminal, and plain lines anywhere else.

use std::io::IsTerminal;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

use crate::pages::parts::{count, percent, size};

const LINE_INTERVAL: Duration = Duration::from_secs(10);

/// Of one stage. The bar goes when this is dropped.
pub struct Progress {
    bar: ProgressBar,
    pub name: String,
    unit: String,
    /// When a line was last written, if lines are.
    written: Option<Mutex<Instant>>,
}

impl Progress {
    pub fn begin(name: String, done: u64, total: u64, unit: &str, quiet: bool) -> Self {
        let is_drawn = !quiet && std::io::stderr().is_terminal();
        let bar = if is_drawn { ProgressBar::new(total) } else { ProgressBar::hidden() }
            .with_position(done)
            .with_finish(ProgressFinish::AndClear);
        let style = ProgressStyle::with_template("{prefix:20} {wide_bar} {percent:>3}% {msg:32}")
            .expect("a test shows it");
        bar.set_style(style);
        bar.set_length(total);
        bar.set_prefix(name.clone());
        let progress = Self {
            bar,
            name,
            unit: unit.into(),
            written: (!quiet && !is_drawn).then(|| Instant::now().into()),
        };
        progress.bar.reset_eta();
        if progress.written.is_some() {
            eprintln!("{}: {}", progress.name, progress.amount(total));
        }
        progress
    }

    fn amount(&self, units: u64) -> String {
        if self.unit == "bytes" { size(units) } else { format!("{} {}", count(units), self.unit) }
    }

    pub fn total(&self) -> u64 {
        self.bar.length().unwrap_or(0)
    }

    pub fn advance(&self, units: u64) {
        self.set(self.bar.position() + units);
    }

    pub fn set(&self, done: u64) {
        self.bar.set_position(done);
        let pace = match self.bar.per_sec() as u64 {
            0 => String::new(),
            rate => format!("{}/s, {:#} left", self.amount(rate), HumanDuration(self.bar.eta())),
        };
        if let Some(mut written) = self
            .written
            .as_ref()
            .and_then(|written| written.lock().ok())
            .filter(|written| written.elapsed() > LINE_INTERVAL)
        {
            *written = Instant::now();
            eprintln!("{}: {} {pace}", self.name, percent(done, self.total()));
        }
        self.bar.set_message(pace);
    }

    pub fn warn(&self, warning: impl std::fmt::Display) {
        self.bar.suspend(|| warn(warning));
    }
}

pub fn warn(warning: impl std::fmt::Display) {
    eprintln!("warning: {}", super::settings::in_flags(warning));
}
