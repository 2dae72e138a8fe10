//! Computes fields, and drops others.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::verdict::{grew_too_much, growth_limit};
use crate::clean::{FieldName, Judge, Page, Settings, StepContext, Verdict, page_by_page};
use crate::corpus::Document;
use crate::error::{Error, Result, check_within};
use crate::expression::Expression;

const MAX_FIELDS: usize = 256;
const TEXT: &str = "text";

/// Sets and drops metadata fields. Every expression sees the document as it reached the step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Set {
    /// Each field's name, with dots for a nested one, and its expression. The name `text` sets the
    /// document's text, unless its expression is NULL.
    #[schema(value_type = std::collections::BTreeMap<String, Expression>)]
    pub fields: IndexMap<String, Expression>,
    pub drop: Vec<FieldName>,
}

impl Settings for Set {
    fn check(&self) -> Result<()> {
        if self.fields.is_empty() && self.drop.is_empty() {
            return Err(Error::invalid("", "`set` needs `fields` to set, or fields to `drop`."));
        }
        check_within("fields", self.fields.len(), 0..=MAX_FIELDS)?;
        check_within("drop", self.drop.len(), 0..=MAX_FIELDS)?;
        for name in self.fields.keys().filter(|name| *name != TEXT) {
            let invalid = |why| Error::invalid("/fields", format!("In `fields`, {why}."));
            FieldName::check(name).map_err(invalid)?;
        }
        match self.drop.iter().position(|name| self.fields.contains_key(name.as_str())) {
            Some(index) => Err(Error::invalid(
                format!("/drop/{index}"),
                format!("`{}` is both set and dropped.", self.drop[index].as_str()),
            )),
            None => Ok(()),
        }
    }

    fn can_remove(&self) -> bool {
        self.fields.contains_key(TEXT)
    }

    fn named_fields(&self) -> Vec<&str> {
        let read = self.fields.values().flat_map(Expression::fields);
        read.chain(self.drop.iter().map(FieldName::as_str)).collect()
    }

    fn judge<'a>(&'a self, _: StepContext<'a>) -> Judge<'a> {
        page_by_page(|page| self.apply(page))
    }
}

impl Set {
    fn apply(&self, page: &Page) -> Result<Verdict> {
        let Document { id, text, meta, .. } = page.row.document;
        let mut room = growth_limit(text.len() + meta.len());
        let mut fit = |value: String| {
            room = room.checked_sub(value.len()).ok_or_else(|| grew_too_much("set", id))?;
            Ok::<_, Error>(value)
        };
        let mut values = Vec::new();
        for (name, expression) in self.fields.iter().filter(|(name, _)| *name != TEXT) {
            values.push((name, fit(expression.to_json(&page.row))?));
        }
        let new_text = self.fields.get(TEXT).and_then(|text| text.evaluate(&page.row));
        let new_text = new_text.map(|new| new.into_text()).filter(|new| new != text);
        let meta = page.edited_meta(|fields| {
            self.drop.iter().for_each(|name| fields.remove(name.as_str()));
            values.into_iter().for_each(|(name, json)| fields.set(name, json));
        });
        Ok(Verdict::Edit { text: new_text.map(|new| fit(new.into())).transpose()?, meta })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::clean::tests::{assert_gives, meta_after};

    #[test]
    fn every_expression_sees_the_old_fields_and_a_copy_keeps_its_spelling() {
        let step = json!({
            "fields": {"a": "b", "b": "a", "o.z": "a * 2", "n.k": 1}, "drop": ["o.x", "gone"],
        });
        assert_eq!(
            meta_after(
                json!([{"set": step}]),
                "t",
                r#"{"a":1.50,"b":[1, 2],"o":{"x":0,"y":1},"n":5}"#
            ),
            r#"{"a":[1, 2],"b":1.50,"o":{"y":1,"z":3.0},"source_n":5,"n":{"k":1}}"#
        );
    }

    #[test]
    fn a_name_reaches_a_field_in_any_case_and_the_columns_under_it() {
        let step = json!({"fields": {"URL": "2"}, "drop": ["DATE", "h"]});
        let meta = r#"{"url":1,"date":1,"h.a":1,"hb":1}"#;
        assert_eq!(meta_after(json!([{"set": step}]), "t", meta), r#"{"url":2,"hb":1}"#);
    }

    #[test]
    fn the_text_is_set_unless_its_expression_is_null() {
        assert_gives(json!({"set": {"fields": {"text": "id || ': ' || text"}}}), &[("a", "d: a")]);
        assert_gives(json!({"set": {"fields": {"text": "title || text"}}}), &[("a", "a")]);
    }
}
