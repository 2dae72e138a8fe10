//! Shows how several tokenizers split one text.

use axum::extract::State;
use itertools::Itertools;
use maud::{Markup, html};

use super::layout::{FIRST_COMMANDS, PageResult, page};
use crate::api::App;
use crate::api::http::extract::Query;
use crate::db;
use crate::error::Result;
use crate::name::{Kind, Name};
use crate::tokenizer::{EncodeOptions, Tokenizer};

const SAMPLE: &str = "Tokenizers cut the same text in different places.\n\n\
                      def mean(xs):\n    return sum(xs) / 12345\n\n\
                      Привет, мир! 你好，世界。";
/// The text has to fit in a URL.
const MAX_TEXT_CHARS: usize = 4000;
/// The server keeps this many tokenizers loaded.
const MAX_TOKENIZERS: usize = 8;

/// Returns the number of tokens, and the text with a coloured span for each. Tokens that split a
/// character between them get one span, with their number beside it.
fn coloured(tokenizer: &Tokenizer, text: &str) -> Result<(usize, Markup)> {
    let (ids, offsets) = tokenizer.encode_with_offsets(text, EncodeOptions::default())?;
    let spans = ids.iter().zip(offsets).map(|(id, [start, end])| (vec![*id], start, end)).coalesce(
        |last, next| {
            if next.1 < last.2 {
                Ok(([last.0, next.0].concat(), last.1, next.2.max(last.2)))
            } else {
                Err((last, next))
            }
        },
    );
    let mut rest = text.chars();
    let mut shown = 0;
    let mut up_to = |end: usize| -> String {
        let taken = end.saturating_sub(shown);
        shown += taken;
        rest.by_ref().take(taken).collect()
    };
    let markup = html! { pre.pieces dir="auto" {
        "\n"
        @for (ids, start, end) in spans {
            (up_to(start))
            span title=(ids.iter().join(" ")) {
                (up_to(end).replace('\n', "↵\n"))
                @if ids.len() > 1 { sub { (ids.len()) } }
            }
        }
        (up_to(usize::MAX))
    } };
    Ok((ids.len(), markup))
}

pub async fn show(State(app): State<App>, Query(form): Query<Vec<(String, String)>>) -> PageResult {
    let values = |field: &'static str| {
        form.iter().filter(move |(name, _)| name == field).map(|(_, value)| value)
    };
    // A form sends its line ends as CRLF.
    let text: String = values("text")
        .next()
        .map_or(SAMPLE, String::as_str)
        .replace("\r\n", "\n")
        .chars()
        .take(MAX_TEXT_CHARS)
        .collect();
    let known =
        db::resources::list(&mut *app.db.connection().await?, Kind::Tokenizer, "", 200).await?;
    let mut chosen: Vec<Name> = values("tokenizer")
        .take(MAX_TOKENIZERS)
        .map(|name| name.clone().try_into())
        .try_collect()?;
    if form.is_empty() {
        chosen.extend(known.iter().take(4).map(|tokenizer| tokenizer.name.clone()));
    }
    let mut columns = Vec::new();
    for name in &chosen {
        let text = text.clone();
        let outcome =
            app.clone().with_tokenizer(name, move |tokenizer| coloured(tokenizer, &text)).await;
        columns.push((name, outcome));
    }
    let choices = known.iter().map(|tokenizer| &tokenizer.name).chain(&chosen).unique();
    let content = html! {
        h1 { "Playground" }
        @if known.is_empty() {
            p { "There are no tokenizers yet. To begin:" }
            pre { (FIRST_COMMANDS) }
        } @else {
            form {
                textarea name="text" rows="7" maxlength=(MAX_TEXT_CHARS) dir="auto"
                    aria-label="Text" { "\n" (text) }
                fieldset aria-label="Tokenizers" { @for name in choices {
                    label {
                        input type="checkbox" name="tokenizer" value=(name)
                            checked[chosen.contains(name)];
                        " " (name)
                    }
                } }
                button { "Tokenize" }
                span.faint { " Up to " (MAX_TOKENIZERS) " at once. Point at a token for its id." }
            }
        }
        div.plots { @for (name, outcome) in columns { figure { @match outcome {
            Ok((tokens, markup)) => {
                @let bytes_each = text.len() as f64 / tokens.max(1) as f64;
                figcaption {
                    (name)
                    span.faint { (format!(" · {tokens} tokens, {bytes_each:.2} bytes each")) }
                }
                (markup)
            }
            Err(error) => { figcaption { (name) } p.notice.failed { (error.detail) } }
        } } } }
    };
    page("Playground", "Playground", content)
}
