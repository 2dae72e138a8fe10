//! Encodes text to ids, decodes ids to text, and heals prompts.

use axum::extract::State;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::loading::TokenizerRequest;
use crate::api::App;
use crate::api::http::extract::{JsonBody, MAX_JSON_BODY_BYTES, MIB, Path};
use crate::api::http::memory::Memory;
use crate::error::{Code, Result};
use crate::memory::TextCost;
use crate::name::Name;
use crate::tokenizer::{EncodeOptions, Healed, Ids, Segmentation, Tokenizer};

const MAX_TEXTS: usize = 100_000;
/// Caps the texts for which `tokens` or `offsets` are given, and any one text that the
/// `tokenizers` crate encodes. Either takes hundreds of times its size in memory.
const MAX_DETAILED_BYTES: usize = 4 * MIB;
const MAX_DECODED_BYTES: usize = 256 * MIB;
/// An answer holds each id as a number and as JSON, and likewise each token and pair of offsets.
const IDS_COST: TextCost = TextCost::new(4, 10);
const DETAILS_COST: TextCost = TextCost::new(8, 64);
/// While it decodes, the library has a string for each token.
const BYTES_PER_DECODED_ID: u64 = 96;
/// Sizes the cache of an encoder that serves many requests.
const EXPECTED_BYTES: u64 = 16 << 20;

/// Texts, and how to encode them.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"texts": ["Hello, world"]}))]
pub struct EncodeRequest {
    texts: Vec<String>,
    /// Read special tokens in the texts as such, rather than as plain text.
    #[serde(default)]
    allow_special: bool,
    /// Add what the tokenizer's post-processor adds, such as `[CLS]` and `[SEP]`.
    #[serde(default)]
    add_special_tokens: bool,
    /// Also give each token as the file spells it.
    #[serde(default)]
    tokens: bool,
    /// Also give each token's start and end in its text, in code points.
    #[serde(default)]
    offsets: bool,
    #[serde(default)]
    segmentation: Segmentation,
    /// The probability with which BPE skips each merge.
    dropout: Option<f64>,
    /// The same seed and text give the same dropout.
    #[serde(default)]
    seed: u64,
}

/// An entry for each text, in order.
#[derive(Serialize, ToSchema)]
pub struct Encoded {
    ids: Vec<Vec<u32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens: Option<Vec<Vec<String>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    offsets: Option<Vec<Vec<[usize; 2]>>>,
}

/// The ids of several texts.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"ids": [[300, 301]]}))]
pub struct TokenIds {
    ids: Vec<Vec<u32>>,
}

#[derive(Serialize, ToSchema)]
pub struct Texts {
    texts: Vec<String>,
}

fn check_limit(amount: usize, limit: usize, what: &str) -> Result<()> {
    if amount <= limit {
        return Ok(());
    }
    Err(Code::TooLarge.error(format!(
        "The request has {amount} {what}, and the limit is {limit}. Send it in parts."
    )))
}

fn check_length(tokenizer: &Tokenizer, options: EncodeOptions, text: &str) -> Result<()> {
    if text.len() <= MAX_DETAILED_BYTES || tokenizer.streams(options) {
        return Ok(());
    }
    check_limit(text.len(), MAX_DETAILED_BYTES, "bytes in one text")
}

/// Encode texts.
#[utoipa::path(
    post,
    path = "/v1/tokenizers/{name}/encode",
    tag = "tokenizers",
    params(("name" = String, Path)),
    request_body = EncodeRequest,
    responses((status = 200, description = "The ids of each text.", body = Encoded))
)]
pub async fn encode(
    State(app): State<App>,
    Path(name): Path<Name>,
    memory: Memory,
    JsonBody(request): JsonBody<EncodeRequest, MAX_JSON_BODY_BYTES>,
) -> Result<Response> {
    check_limit(request.texts.len(), MAX_TEXTS, "texts")?;
    if request.tokens || request.offsets {
        let bytes = request.texts.iter().map(String::len).sum();
        check_limit(bytes, MAX_DETAILED_BYTES, "bytes with `tokens` or `offsets`")?;
    }
    app.answer_request(&name, memory, request).await
}

impl EncodeRequest {
    fn options(&self) -> EncodeOptions {
        let Self { allow_special, add_special_tokens, segmentation, dropout, seed, .. } = *self;
        let dropout = dropout.unwrap_or(0.0);
        EncodeOptions { allow_special, add_special_tokens, segmentation, dropout, seed }
    }
}

impl TokenizerRequest for EncodeRequest {
    type Answer = Encoded;

    fn input_bytes(&self) -> usize {
        self.texts.iter().map(|text| text.len() + 1).sum()
    }

    fn memory(&self, tokenizer: &Tokenizer) -> Result<u64> {
        let options = self.options();
        tokenizer.check_options(options)?;
        let answer_cost = if self.tokens || self.offsets { DETAILS_COST } else { IDS_COST };
        let mut for_answer = 0;
        let mut for_longest = 0;
        for (index, text) in self.texts.iter().enumerate() {
            check_length(tokenizer, options, text)
                .map_err(|error| error.at(format!("/texts/{index}")))?;
            let cost = match self.offsets {
                true => Tokenizer::COST_WITH_OFFSETS,
                false => tokenizer.memory_cost(options),
            };
            for_answer += answer_cost.of(text);
            for_longest = for_longest.max(cost.of(text));
        }
        Ok(for_answer + for_longest)
    }

    fn answer(self, tokenizer: &Tokenizer) -> Result<Encoded> {
        let options = self.options();
        let mut encoder = tokenizer.encoder(EXPECTED_BYTES)?;
        let mut ids = Ids::new(tokenizer.id_type());
        let mut encode = |text: &str| {
            ids.clear();
            match self.offsets {
                true => tokenizer.encode_with_offsets(text, options),
                false => {
                    encoder.encode(text, options, &mut ids).map(|()| (ids.to_vec(), Vec::new()))
                }
            }
        };
        let encoded =
            self.texts.iter().enumerate().map(|(index, text)| {
                encode(text).map_err(|error| error.at(format!("/texts/{index}")))
            });
        let (ids, offsets): (Vec<Vec<u32>>, _) = encoded.collect::<Result<_>>()?;
        let vocabulary = self.tokens.then(|| tokenizer.vocabulary()).transpose()?;
        let tokens = vocabulary.map(|vocabulary| {
            let spell = |id: &u32| {
                vocabulary.get(*id).map(|token| token.spelling.clone()).unwrap_or_default()
            };
            ids.iter().map(|ids| ids.iter().map(spell).collect()).collect()
        });
        Ok(Encoded { ids, tokens, offsets: self.offsets.then_some(offsets) })
    }
}

/// Decode ids.
///
/// Special tokens are spelled out. Bytes that are not UTF-8, such as half an emoji, become U+FFFD.
#[utoipa::path(
    post,
    path = "/v1/tokenizers/{name}/decode",
    tag = "tokenizers",
    params(("name" = String, Path)),
    request_body = TokenIds,
    responses((status = 200, description = "The text of each list of ids.", body = Texts))
)]
pub async fn decode(
    State(app): State<App>,
    Path(name): Path<Name>,
    memory: Memory,
    JsonBody(request): JsonBody<TokenIds, MAX_JSON_BODY_BYTES>,
) -> Result<Response> {
    app.answer_request(&name, memory, request).await
}

impl TokenizerRequest for TokenIds {
    type Answer = Texts;

    fn input_bytes(&self) -> usize {
        self.ids.iter().map(|ids| size_of_val(&ids[..]) + 1).sum()
    }

    fn memory(&self, tokenizer: &Tokenizer) -> Result<u64> {
        check_limit(self.ids.len(), MAX_TEXTS, "lists of ids")?;
        let vocabulary = tokenizer.vocabulary()?;
        let tokens = self.ids.iter().flatten().filter_map(|id| vocabulary.get(*id));
        let text_bytes = tokens.map(|token| token.bytes.len()).sum();
        check_limit(text_bytes, MAX_DECODED_BYTES, "bytes of text")?;
        let longest = self.ids.iter().map(Vec::len).max().unwrap_or(0) as u64;
        // The text is held as tokens, as bytes, as a string and as JSON.
        Ok(6 * text_bytes as u64 + BYTES_PER_DECODED_ID * longest)
    }

    fn answer(self, tokenizer: &Tokenizer) -> Result<Texts> {
        let decode = |(index, ids): (usize, &Vec<u32>)| {
            tokenizer.decode(ids).map_err(|error| error.within(&format!("/ids/{index}")))
        };
        Ok(Texts { texts: self.ids.iter().enumerate().map(decode).collect::<Result<_>>()? })
    }
}

/// A prompt that may end inside a token.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"prompt": "The link is http:"}))]
pub struct HealRequest {
    prompt: String,
    /// Read special tokens in the prompt as such, rather than as plain text.
    #[serde(default)]
    allow_special: bool,
}

/// Back a prompt up to where a model can choose its last token freely.
#[utoipa::path(
    post,
    path = "/v1/tokenizers/{name}/heal",
    tag = "tokenizers",
    params(("name" = String, Path)),
    request_body = HealRequest,
    responses(
        (
            status = 200,
            description = "The ids to feed, and those that may come next.",
            body = Healed
        )
    )
)]
pub async fn heal(
    State(app): State<App>,
    Path(name): Path<Name>,
    memory: Memory,
    JsonBody(request): JsonBody<HealRequest, MAX_JSON_BODY_BYTES>,
) -> Result<Response> {
    app.answer_request(&name, memory, request).await
}

impl HealRequest {
    fn options(&self) -> EncodeOptions {
        EncodeOptions { allow_special: self.allow_special, ..Default::default() }
    }
}

impl TokenizerRequest for HealRequest {
    type Answer = Healed;

    fn input_bytes(&self) -> usize {
        self.prompt.len()
    }

    fn memory(&self, tokenizer: &Tokenizer) -> Result<u64> {
        check_length(tokenizer, self.options(), &self.prompt)?;
        let cost = tokenizer.memory_cost(self.options());
        Ok(cost.of(&self.prompt) + IDS_COST.of(&self.prompt))
    }

    fn answer(self, tokenizer: &Tokenizer) -> Result<Healed> {
        let mut ids = Ids::new(tokenizer.id_type());
        tokenizer.encoder(EXPECTED_BYTES)?.encode(&self.prompt, self.options(), &mut ids)?;
        tokenizer.heal(&self.prompt, ids.to_vec())
    }
}
