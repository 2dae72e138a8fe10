//! Puts a job's operations and stages into the user's words.
//!
//! A phase, such as "Packing", is announced once and spans several stages. An activity, such as
//! "encoding", labels the bar of one stage.

use crate::operations::{JobResult, Operation};

const FINDING_DUPLICATES: &str = "Finding duplicates";

pub fn of_operation(operation: Operation) -> &'static str {
    match operation.as_str() {
        "import" => "Importing files",
        "train_classifier" => "Training the classifier",
        "clean" => "Cleaning",
        "profile" => "Profiling",
        "train" => "Training the tokenizer",
        "evaluate" => "Evaluating",
        "sweep" => "Sweeping over tokenizers",
        "pack" => "Packing",
        "export" => "Exporting",
        // A new operation works with `run` as soon as it is registered.
        name => name,
    }
}

/// Returns the phase that a stage belongs to. For most, and for any that only a later server has,
/// it is that of the operation.
pub fn of_stage(operation: Operation, stage: &str) -> &'static str {
    match stage {
        "key_against" | "match_keys" | "bands" | "components" | "gather" | "check" => {
            FINDING_DUPLICATES
        }
        "filter_keys" | "look_up_keys" => FINDING_DUPLICATES,
        "match_lines" | "match_spans" | "gather_spans" | "match_windows" => FINDING_DUPLICATES,
        "fit_centroids" | "assign_clusters" | "compare_embeddings" | "resolve_neighbours" => {
            FINDING_DUPLICATES
        }
        _ => of_operation(operation),
    }
}

/// Returns the phases of the operations that have finished, in the order in which they ran.
pub fn finished(result: &JobResult) -> Vec<&'static str> {
    let deduplicated = result
        .clean
        .as_ref()
        .is_some_and(|clean| clean.steps.iter().any(|tally| tally.step.ends_with("_dedup")));
    let mut phases = Vec::new();
    for operation in Operation::ALL.into_iter().filter(|operation| operation.is_done(result)) {
        phases.push(of_operation(operation));
        if operation == Operation::Clean && deduplicated {
            phases.push(FINDING_DUPLICATES);
        }
    }
    phases
}

pub fn activity(stage: &str) -> &'static str {
    match stage {
        "find_parts" => "splitting large files",
        "read" | "read_parts" => "reading files",
        "gather_examples" => "sampling examples",
        "fit" | "learn_classifier" => "fitting the classifier",
        "project" => "embedding examples",
        "apply_steps" => "filtering documents",
        "key_against" => "hashing the other corpus",
        "filter_keys" | "look_up_keys" => "looking in the other corpus",
        "match_keys" => "matching exact duplicates",
        "bands" | "match_spans" => "finding candidates",
        "components" | "fit_centroids" | "assign_clusters" => "grouping candidates",
        "gather" | "gather_spans" => "collecting candidates",
        "check" | "match_windows" | "compare_embeddings" => "comparing candidates",
        "resolve_neighbours" => "choosing what stays",
        "match_lines" => "counting lines",
        "judge_overlap" => "finding benchmark overlap",
        "rank" => "ranking documents",
        "count_values" => "counting values",
        "describe_fields" => "describing fields",
        "weigh" | "draw" => "sampling documents",
        "count" => "counting pre-tokens",
        "learn" => "learning the vocabulary",
        "measure" | "summarize" => "measuring",
        "set_aside" | "find_seen" => "choosing held-out text",
        "train_points" => "training tokenizers",
        "compare_points" => "comparing tokenizers",
        "survey" => "estimating tokens",
        "encode" => "encoding",
        "arrange" => "arranging documents",
        "write" => "writing sequences",
        "open_target" | "send" => "sending files",
        // A later server may have stages that this release does not know.
        _ => "working",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_stage_is_shown_as_part_of_its_operation() {
        assert_eq!(of_stage(Operation::Pack, "from_a_later_release"), "Packing");
        assert_eq!(activity("from_a_later_release"), "working");
    }
}
