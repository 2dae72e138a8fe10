//! Carries out the option `extract`, which stores a page's main content in place of its HTML.

use super::batch::{Batch, Reason};
use super::notes::Remark;
use crate::corpus::{Fields, quoted};
use crate::error::excerpt;
use crate::html::{self, TextFormat};

impl Batch<'_> {
    pub(super) fn keep_extracted(
        &mut self,
        line: u64,
        id: &str,
        page: &str,
        meta: &str,
    ) -> Result<(), Reason> {
        if !html::is_html(page) {
            self.remark_if(true, Remark::NotHtml);
            self.push(id, page, meta);
            return Ok(());
        }
        let reservation =
            self.memory.reserve_buffer(html::MEMORY_COST.of(page), "Its largest page");
        let _reservation = reservation.map_err(|error| error.detail)?;
        let mut fields = Fields::parse(meta).map_err(|error| error.to_string())?;
        let extracted = html::extract(page, TextFormat::Text);
        let extracted = match extracted {
            Ok(extracted) => extracted,
            Err(why) => {
                let name = fields.get("url").and_then(|url| Fields::label(&url));
                let name = excerpt(name.as_deref().unwrap_or(id), 200);
                let example = format!("`{name}` gave no text: {}", why.reason());
                self.pass_over_kind(line, why.reason(), Some(example));
                return Ok(());
            }
        };
        if let Some(title) = &extracted.title {
            fields.set_and_keep_other("title", quoted(title));
        }
        self.push(id, &extracted.text, &fields.to_json());
        Ok(())
    }
}
