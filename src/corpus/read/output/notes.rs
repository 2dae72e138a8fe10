//! What there is to tell the caller about a file: the records that gave no document, and warnings.

use std::borrow::Cow;
use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::corpus::read::ReadOptions;
use crate::corpus::read::refusal::refusal;
use crate::error::{Result, excerpt};

const MAX_EXAMPLES: usize = 100;
const MAX_KINDS: usize = 100;
const MAX_KIND_CHARS: usize = 60;
const MAX_WARNINGS: usize = 20;

/// The records of a file, and the members of an archive, that did not become documents.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Skipped {
    pub count: u64,
    /// The first hundred unreadable records, and then the first hundred things that were no records
    /// at all.
    pub examples: Vec<SkippedLine>,
    /// How many of them were of each kind that is no document: a WARC record's type, a status as in
    /// `status_404`, a media type, or with `extract` a reason such as `no_content`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub kinds: BTreeMap<String, u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SkippedLine {
    /// The member's path, if the file is an archive.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
    /// The line's number, counted from 1. In a JSON array, Parquet, Arrow, WARC or WET, it is
    /// the record's number.
    pub line: u64,
    pub reason: String,
}

impl Skipped {
    pub(super) fn push(&mut self, example: SkippedLine) {
        self.append(Skipped { count: 1, examples: vec![example], ..Skipped::default() });
    }

    /// Servers send any text as a media type, so the kinds beyond a limit are counted as `other`.
    pub(super) fn count_kind(&mut self, kind: &str, count: u64) {
        let kind = excerpt(kind, MAX_KIND_CHARS);
        let has_place = self.kinds.len() < MAX_KINDS || self.kinds.contains_key(&kind);
        *self.kinds.entry(if has_place { kind } else { "other".into() }).or_default() += count;
    }

    fn append(&mut self, later: Skipped) {
        self.count += later.count;
        let free = MAX_EXAMPLES.saturating_sub(self.examples.len());
        self.examples.extend(later.examples.into_iter().take(free));
        later.kinds.iter().for_each(|(kind, count)| self.count_kind(kind, *count));
    }

    fn first(&self) -> Option<String> {
        let SkippedLine { member, line, reason } = self.examples.first()?;
        let member = member.as_ref().map_or(String::new(), |member| format!(" of `{member}`"));
        Some(format!("line {line}{member}: {reason}"))
    }
}

/// Something that may be true of many documents, and gets one warning with their number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Remark {
    Repaired,
    LacksNamedId,
    EmptyCell,
    ShortRow,
    LiteralQuotes,
    WrongLength,
    TimeAsNumber,
    /// A member that is named like a data file, but has no text field.
    DataAsText,
    NotHtml,
}

impl Remark {
    fn warning(self, count: u64, documents: u64, options: &ReadOptions) -> String {
        let some = format!("{count} of {documents} documents");
        match self {
            Self::Repaired => format!(
                "In {some}, an invalid character became U+FFFD, or NaN or Infinity became null."
            ),
            Self::LacksNamedId => format!(
                "{some} have no id in `{}`, and got `file:line`.",
                options.id_field.as_deref().unwrap_or_default()
            ),
            Self::EmptyCell => {
                format!("{some} are empty: their rows have other cells, but no text.")
            }
            Self::ShortRow => format!(
                "{some} come from rows with fewer cells than there are columns. A line break in a \
                 cell must be quoted."
            ),
            Self::LiteralQuotes => format!(
                "In {some}, quotation marks do not follow CSV's rules, and were kept as text."
            ),
            Self::WrongLength => format!(
                "{some} do not have their `Content-Length`, and were read up to the next record."
            ),
            Self::TimeAsNumber => format!(
                "In {some}, a date or time lies beyond the calendar. It was kept as the number \
                 that the file has."
            ),
            Self::DataAsText => format!(
                "{some} are from JSON or CSV members that show no text field at their start, and \
                 were kept as plain text. If they hold records, set `text_field` or `format`."
            ),
            Self::NotHtml => {
                format!("{some} are not HTML, so `extract` has stored them as they are.")
            }
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Notes {
    pub unreadable: Skipped,
    /// The things that never were records, such as an archive's images. They do not count towards
    /// refusing the file.
    pub passed_over: Skipped,
    pub remarks: BTreeMap<Remark, u64>,
    /// How many records had their text in each of the usual fields.
    pub text_fields: BTreeMap<Cow<'static, str>, u64>,
    /// How many documents were an archive's plain text members.
    pub text_members: u64,
    pub warnings: Vec<String>,
}

impl Notes {
    /// Adds the notes on the part of the file that follows.
    pub fn append(&mut self, later: Notes) {
        self.unreadable.append(later.unreadable);
        self.passed_over.append(later.passed_over);
        later
            .remarks
            .into_iter()
            .for_each(|(remark, n)| *self.remarks.entry(remark).or_default() += n);
        later
            .text_fields
            .into_iter()
            .for_each(|(field, n)| *self.text_fields.entry(field).or_default() += n);
        self.text_members += later.text_members;
        self.warnings.extend(later.warnings);
        self.warnings.truncate(MAX_WARNINGS);
    }

    /// Refuses the file, or gives what was skipped and the warnings.
    pub fn conclude(
        mut self,
        documents: u64,
        options: &ReadOptions,
    ) -> Result<(Skipped, Vec<String>)> {
        self.check(documents, options)?;
        let warnings = &mut self.warnings;
        if documents == 0 {
            let kinds = self.passed_over.kinds.iter();
            let kinds = kinds.map(|(kind, count)| format!("`{kind}` ({count})")).join(", ");
            let only = if kinds.is_empty() { "" } else { ", only " };
            warnings.push(format!("The file holds no documents{only}{kinds}."));
        }
        if self.text_fields.len() > 1 {
            let fields = self
                .text_fields
                .iter()
                .map(|(field, count)| format!("`{field}` ({count})"))
                .join(", ");
            warnings.push(format!(
                "Records had their text in different fields: {fields}. Set `text_field` to read \
                 only one."
            ));
        }
        if (1..documents).contains(&self.text_members) {
            warnings.push(format!(
                "Beside its records, the archive gave {} documents from plain text members, such \
                 as a README.",
                self.text_members
            ));
        }
        warnings.extend(
            self.remarks.iter().map(|(remark, count)| remark.warning(*count, documents, options)),
        );
        self.unreadable.count += self.passed_over.count;
        self.unreadable.examples.extend(self.passed_over.examples);
        self.unreadable.kinds = self.passed_over.kinds;
        Ok((self.unreadable, self.warnings))
    }

    fn check(&self, documents: u64, options: &ReadOptions) -> Result<()> {
        let count = self.unreadable.count;
        let of_other_kinds: u64 = self.passed_over.kinds.values().sum();
        let cause = match (self.unreadable.first(), self.passed_over.first()) {
            (Some(first), _) if options.strict => {
                format!("`strict` is set, and a record is unreadable, on {first}.")
            }
            (Some(first), _) if count > documents + of_other_kinds => format!(
                "{count} of its {} records are unreadable. The first is on {first}.",
                count + documents + of_other_kinds
            ),
            (_, Some(first)) if documents + of_other_kinds == 0 => {
                format!("Nothing in it is text. The first thing is on {first}.")
            }
            _ if self.remarks.get(&Remark::DataAsText) == Some(&documents)
                && !options.cuts_text() =>
            {
                "None of its JSON or CSV members shows a text field at its start. Name it in \
                 `text_field`, or set `format` to `json`, or to `text` to keep each whole."
                    .into()
            }
            _ => return Ok(()),
        };
        Err(refusal(cause))
    }
}
