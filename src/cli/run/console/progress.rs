//! Announces each phase of a run on a line of its own, and shows a bar for its current stage.

use super::bar::Bar;
use super::phases;
use super::plural::several;
use crate::db::jobs;
use crate::name::Kind;
use crate::operations::JobResult;
use crate::pages::parts::size;

#[derive(Clone, Copy)]
pub struct Progress {
    pub quiet: bool,
}

impl Progress {
    pub fn reading(self, files: u64, done_bytes: u64, total_bytes: u64) -> Bar {
        self.announce(&format!("Reading {} ({})", several(files, "file"), size(total_bytes)));
        Bar::new("reading", done_bytes, total_bytes, "bytes", self.quiet)
    }

    pub fn saving(self, kind: Kind, total_bytes: u64) -> Bar {
        self.announce(&format!("Saving the {kind} ({})", size(total_bytes)));
        Bar::new("saving", 0, total_bytes, "bytes", self.quiet)
    }

    fn announce(self, phase: &str) {
        if !self.quiet {
            eprintln!("{phase}");
        }
    }
}

/// Follows a job from one poll to the next.
pub struct JobProgress {
    progress: Progress,
    announced: Vec<&'static str>,
    shown: Option<ShownStage>,
}

struct ShownStage {
    stage: String,
    bar: Bar,
}

impl JobProgress {
    /// Begins to follow a job. What an earlier run left in its `result` is not announced again.
    pub fn new(progress: Progress, result: &JobResult) -> Self {
        Self { progress, announced: phases::finished(result), shown: None }
    }

    pub fn update(&mut self, result: &JobResult, running: Option<&jobs::Progress>) {
        // A phase may begin and end between two polls, and still gets its line.
        for phase in phases::finished(result) {
            self.announce_once(phase);
        }
        let Some(now) = running.filter(|now| now.total > 0) else {
            self.shown = None;
            return;
        };
        self.announce_once(phases::of_operation(now.operation));
        self.announce_once(phases::of_stage(now.operation, &now.stage));

        self.shown.take_if(|shown| shown.stage != now.stage || shown.bar.total() != now.total);
        let quiet = self.progress.quiet;
        let shown = self.shown.get_or_insert_with(|| ShownStage {
            stage: now.stage.clone(),
            bar: Bar::new(phases::activity(&now.stage), now.done, now.total, &now.unit, quiet),
        });
        shown.bar.set(now.done);
    }

    fn announce_once(&mut self, phase: &'static str) {
        if !self.announced.contains(&phase) {
            // The bar is erased first, or the line would be printed into it.
            self.shown = None;
            self.announced.push(phase);
            self.progress.announce(phase);
        }
    }
}
