//! Many patterns end a word at a mark, such as a vowel sign of Hindi or Thai. No new token can then
//! hold a whole word of such a script, however much text there is.

use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup};
use serde_json::{Value, json};

use super::Base;
use crate::error::{Code, Result};
use crate::tokenizer::Counts;
use crate::tokenizer::files::byte_level::{isolate, prefix_space, sequence};
use crate::tokenizer::files::schema::steps;
use crate::tokenizer::split::{GPT2, keeping_marks};

/// Returns the steps of `pre_tokenizer` with runs of letters that go on through marks, or `None` if
/// that changes nothing.
fn with_marks_kept(pre_tokenizer: &Value) -> Option<Value> {
    let mut changed = Vec::new();
    let mut is_same = true;
    for mut step in steps(pre_tokenizer).into_iter().cloned() {
        if let Some(pattern) = step["pattern"]["Regex"].as_str().and_then(keeping_marks) {
            step["pattern"]["Regex"] = json!(pattern);
            is_same = false;
        } else if step["type"] == "ByteLevel" && step["use_regex"] != false {
            changed.extend((step["add_prefix_space"] == true).then(prefix_space));
            changed.push(isolate(&keeping_marks(GPT2)?));
            step["add_prefix_space"] = json!(false);
            step["use_regex"] = json!(false);
            is_same = false;
        }
        changed.push(step);
    }
    (!is_same).then(|| sequence("pretokenizers", changed))
}

impl Base {
    /// Returns this base with a pre-tokenizer that keeps marks with their letters.
    pub fn keeping_marks(self) -> Result<Self> {
        let mut file: Value = serde_json::from_slice(self.tokenizer.json())?;
        file["pre_tokenizer"] = with_marks_kept(&file["pre_tokenizer"]).ok_or_else(|| {
            Code::InvalidRequest
                .error("The base has no pattern that cuts words at marks. Leave `keep_marks` out.")
        })?;
        Self::open(serde_json::to_vec(&file)?)
    }

    /// Returns the share of pre-tokens that begin with a mark, if `keeping_marks` would mend that.
    pub fn share_cut_at_marks(&self, counts: &Counts) -> Result<f64> {
        if with_marks_kept(&self.tokenizer.file()?.pre_tokenizer).is_none() {
            return Ok(0.0);
        }
        let categories = CodePointMapData::<GeneralCategory>::new();
        let is_mark = |c: char| GeneralCategoryGroup::Mark.contains(categories.get(c));
        let mut all = 0;
        let mut cut = 0;
        for (pre_token, count) in counts.iter() {
            all += count;
            cut += count
                * u64::from(
                    pre_token
                        .utf8_chunks()
                        .next()
                        .is_some_and(|text| text.valid().starts_with(is_mark)),
                );
        }
        Ok(cut as f64 / all.max(1) as f64)
    }
}
