//! Carries out the cuts of `line_dedup` and `substring_dedup`, and accounts for them.

use itertools::Itertools;

use super::{Decisions, Plan};
use crate::clean::repetition::{Cut, RepeatedText, keep_most_repeated, without};
use crate::clean::{Judge, Verdict};
use crate::error::Result;

/// `fit` merges a document's cuts, and moves their edges to where its text may be cut. If
/// `quotes_fitted`, examples are taken from the cuts as it leaves them.
pub fn delete<'a>(
    plan: &'a Plan,
    decisions: Decisions<'a>,
    fit: fn(&str, &mut Vec<Cut>),
    quotes_fitted: bool,
) -> Result<Judge<'a>> {
    let redactor = decisions.redactor.clone();
    let keeps_blank = plan.step().options().flag.is_some();
    decisions.judge_and_count(move |page, cuts, tally| {
        let mut cuts: Vec<Cut> = cuts.collect();
        if quotes_fitted {
            fit(page.text, &mut cuts);
        }
        let listed = &mut tally.most_repeated;
        let counted = cuts.iter().filter(|cut| RepeatedText::may_be_listed(listed, cut.count));
        let quote = redactor.quoter(page.text);
        let example = |cut: &Cut| RepeatedText {
            text: quote(page.text[cut.range()].trim()),
            count: cut.count,
        };
        let examples = counted.map(example).collect_vec();
        if !examples.is_empty() {
            keep_most_repeated(listed, &examples);
        }
        if !quotes_fitted {
            fit(page.text, &mut cuts);
        }
        if cuts.is_empty() {
            return Verdict::Keep;
        }
        let text = without(page.text, &cuts);
        tally.bytes_deleted += match text.trim().is_empty() {
            true if keeps_blank => 0,
            true => page.text.len(),
            false => page.text.len() - text.len(),
        } as u64;
        Verdict::change(text)
    })
}
