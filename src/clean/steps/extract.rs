//! Turns a page's HTML into its main content. `html` has the method.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::{Judge, Page, Rejection, Settings, StepContext, Verdict};
use crate::corpus::quoted;
use crate::html::{self, TextFormat};

/// Replaces a document's HTML with its main content, and sets `title`. A document that is not HTML
/// stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Extract {
    pub format: TextFormat,
}

impl Extract {
    fn apply(&self, page: &Page) -> Verdict {
        match html::extract(page.text, self.format) {
            Ok(extracted) => Verdict::Edit {
                meta: extracted.title.and_then(|title| {
                    page.edited_meta(|fields| fields.set_and_keep_other("title", quoted(&title)))
                }),
                text: (extracted.text != page.text).then_some(extracted.text),
            },
            Err(why) => Verdict::Remove(Rejection::new(why.reason())),
        }
    }
}

impl Settings for Extract {
    fn judge<'a>(&'a self, _: StepContext<'a>) -> Judge<'a> {
        Box::new(|pages, tally| {
            let judge = |page: &Page| {
                // A parser would join the lines of plain text, and drop what follows a `<`.
                if html::is_html(page.text) {
                    return self.apply(page);
                }
                tally.not_html += 1;
                Verdict::Keep
            };
            Ok(pages.iter().map(judge).collect())
        })
    }
}
