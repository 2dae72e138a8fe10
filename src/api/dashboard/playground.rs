//! Shows how several tokenizers split one text.

use axum::body::Body;
use axum::extract::State;
use axum::response::Response;
use itertools::Itertools;
use maud::{Markup, html};

use super::address::Address;
use super::layout::{first_commands, page};
use crate::api::App;
use crate::api::http::extract::{MIB, read_bytes};
use crate::db;
use crate::error::{Code, Result, excerpt};
use crate::name::{Kind, Name};
use crate::pages::parts::{count, message};
use crate::tokenizer::{EncodeOptions, Ids, Tokenizer};

const SAMPLE: &str = "Tokenizers cut the same text in different places.\n\n\
                      def mean(xs):\n    return sum(xs) / 12345\n\n\
                      Привет, мир! 你好，世界。";
/// Each token is an element of the page.
const MAX_TEXT_CHARS: usize = 50_000;
/// The server keeps this many tokenizers loaded.
const MAX_CHOSEN: usize = 8;
const MAX_LISTED: usize = 10_000;

/// Renders the text with a coloured span for each token. Tokens that split a character between them
/// get one span, with their number beside it.
fn coloured(text: &str, ids: &[u32], offsets: Vec<[usize; 2]>, unknown: Option<u32>) -> Markup {
    let spans = ids.iter().zip(offsets).map(|(id, [start, end])| (vec![*id], start, end)).coalesce(
        |mut last, next| {
            if next.1 < last.2 {
                last.0.extend(next.0);
                Ok((last.0, last.1, next.2.max(last.2)))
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
    html! { pre.pieces dir="auto" {
        "\n"
        @for (ids, start, end) in spans {
            @let is_unknown = unknown.is_some_and(|unknown| ids.contains(&unknown));
            (up_to(start))
            span.lost[is_unknown] title={ (ids.iter().join(" ")) @if is_unknown { " (unknown)" } } {
                (up_to(end).replace('\n', "↵\n"))
                @if ids.len() > 1 { sub { (ids.len()) } }
            }
        }
        (up_to(usize::MAX))
    } }
}

fn column(tokenizer: &Tokenizer, text: &str) -> Result<Markup> {
    let options = EncodeOptions::default();
    let (ids, offsets) = tokenizer.encode_with_offsets(text, options)?;
    let unknown = tokenizer.vocabulary()?.unknown;
    let unknowns = ids.iter().filter(|id| Some(**id) == unknown).count();
    let mut encoded = Ids::new(tokenizer.id_type());
    tokenizer.encoder(text.len() as u64)?.encode(text, options, &mut encoded)?;
    let is_lossy = unknowns > 0 || tokenizer.loses(text, &encoded, 0)?;
    let bytes_each = text.len() as f64 / ids.len().max(1) as f64;
    Ok(html! {
        div.faint {
            (count(ids.len() as u64)) " tokens"
            @if unknowns > 0 { ", " b { (count(unknowns as u64)) " unknown" } }
            @if !is_lossy { (format!(", {bytes_each:.2} bytes each")) }
        }
        @if is_lossy {
            p.notice.failed {
                "This tokenizer loses " @if unknowns > 0 { "the text in red" }
                @else { "some of the text" }
                ", so its count cannot be compared with the others."
            }
        }
        (coloured(text, &ids, offsets, unknown))
        @if is_lossy {
            details {
                summary { "What is left after decoding" } pre.text { (tokenizer.decode(&ids)?) }
            }
        }
    })
}

pub async fn show(State(app): State<App>, address: Address) -> Result<Response> {
    let form = address.pairs().map(|(name, value)| (name.into(), value.into())).collect();
    render(app, &address, form).await
}

/// Takes the form as a body, since a long text does not fit in an address.
pub async fn submit(State(app): State<App>, address: Address, body: Body) -> Result<Response> {
    let form = form_urlencoded::parse(&read_bytes(body, 8 * MIB).await?).into_owned().collect();
    render(app, &address, form).await
}

async fn render(app: App, address: &Address, form: Vec<(String, String)>) -> Result<Response> {
    if let Some((name, _)) = form.iter().find(|(name, _)| !matches!(&**name, "text" | "tokenizer"))
    {
        let name = excerpt(name, 100);
        let detail = format!("This page takes `text` and `tokenizer`, but was given `{name}`.");
        return Err(Code::InvalidRequest.error(detail));
    }
    let values = |field: &'static str| {
        form.iter().filter(move |(name, _)| name == field).map(|(_, value)| value)
    };
    // A form sends its line ends as CRLF.
    let whole = values("text").next().map_or(SAMPLE, String::as_str).replace("\r\n", "\n");
    let text: String = whole.chars().take(MAX_TEXT_CHARS).collect();
    let known =
        db::resources::names(&mut *app.db.connection().await?, Kind::Tokenizer, MAX_LISTED).await?;
    let asked_for = values("tokenizer").unique().take(MAX_LISTED);
    let mut chosen: Vec<Name> = asked_for.map(|name| name.clone().try_into()).try_collect()?;
    if form.is_empty() {
        chosen.extend(known.iter().take(4).cloned());
    }
    let mut columns = Vec::new();
    for name in chosen.iter().take(MAX_CHOSEN) {
        let text = text.clone();
        let work = move |tokenizer: &Tokenizer| column(tokenizer, &text);
        columns.push((name, app.clone().with_tokenizer(name, work).await));
    }
    let content = html! {
        h1 { "Playground" }
        @if known.is_empty() {
            (first_commands(address))
        } @else {
            form method="post" action="/ui/playground" {
                textarea name="text" rows="7" dir="auto" aria-label="Text" { "\n" (whole) }
                fieldset aria-label="Tokenizers" {
                    @for (index, name) in chosen.iter().chain(&known).unique().enumerate() {
                        label {
                            input type="checkbox" name="tokenizer" value=(name)
                                checked[index < chosen.len()];
                            " " (name)
                        }
                    }
                }
                button { "Tokenize" }
                p.faint {
                    "Choose up to " (MAX_CHOSEN) ". Point at a token for its id. "
                    "A small number counts the tokens that share the characters before it."
                }
            }
        }
        @if known.len() == MAX_LISTED {
            p.notice {
                "Only the first " (count(MAX_LISTED as u64)) " tokenizers are listed. "
                "For another, add " code { "?tokenizer=NAME" } " to this page's address."
            }
        }
        @if chosen.len() > MAX_CHOSEN {
            p.notice {
                "Only the first " (MAX_CHOSEN) " of the " (chosen.len())
                " chosen tokenizers are shown."
            }
        }
        @if text.len() < whole.len() {
            p.notice {
                "Only the first " (count(MAX_TEXT_CHARS as u64)) " of the text's "
                (count(whole.chars().count() as u64)) " characters are tokenized."
            }
        }
        div.plots { @for (name, outcome) in columns { figure {
            figcaption { (name) }
            @match outcome {
                Ok(markup) => (markup),
                Err(error) => p.notice.failed { (message(&error.detail)) },
            }
        } } }
    };
    page("Playground", "Playground", content)
}
