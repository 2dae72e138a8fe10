//! Encodes with a SuperBPE model. Its pre-tokens are too long to repeat, so its words are cached.

use super::model::Model;
use super::pre_token_cache::PreTokenCache;
use crate::tokenizer::bpe::{LateMerges, cut_into_words};
use crate::tokenizer::split::Span;
use crate::tokenizer::{IdType, Ids};

pub struct SuperwordModel {
    /// Holds the merges that stay within words.
    pub words: Model,
    pub late_merges: LateMerges,
}

pub struct SuperwordBuffers {
    spans: Vec<Span>,
    ids: Ids,
    wide_ids: Vec<u32>,
}

impl SuperwordBuffers {
    pub fn new(id_type: IdType) -> Self {
        Self { spans: Vec::new(), ids: Ids::new(id_type), wide_ids: Vec::new() }
    }
}

impl SuperwordModel {
    /// `spans` must have no gaps between them, and `cache` must serve no other model.
    pub fn encode(
        &self,
        whole: &Model,
        text: &[u8],
        spans: &[Span],
        (cache, buffers): (&mut PreTokenCache, &mut SuperwordBuffers),
        ids: &mut Ids,
    ) {
        let (Model::Bpe(whole), Model::Bpe(words)) = (whole, &self.words) else {
            unreachable!("only BPE has merges")
        };
        cut_into_words(words, text, spans, &mut buffers.spans);
        buffers.ids.clear();
        cache.encode(&self.words, text, &buffers.spans, &mut buffers.ids);
        buffers.wide_ids.clear();
        buffers.ids.width().for_each(buffers.ids.as_bytes(), |id| buffers.wide_ids.push(id));
        self.late_merges.apply(whole, spans, &buffers.wide_ids, ids);
    }
}
