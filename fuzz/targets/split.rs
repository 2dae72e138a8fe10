//! Checks each well-known split against its regex in the `tokenizers` crate.
#![no_main]

use std::sync::LazyLock;

use corpusmill::internal::{PreTokenizer, Scratch, Splitter};
use tokenizers::pre_tokenizers::split::{Split, SplitPattern};
use tokenizers::{
    OffsetReferential, OffsetType, PreTokenizedString, PreTokenizer as _, SplitDelimiterBehavior,
};

static SPLITS: LazyLock<[(Splitter, Split); 4]> = LazyLock::new(|| {
    [PreTokenizer::Gpt2, PreTokenizer::Gpt4, PreTokenizer::O200k, PreTokenizer::Punct].map(|kind| {
        let pattern = SplitPattern::Regex(kind.pattern().unwrap().into());
        (
            Splitter::new(&kind).unwrap(),
            Split::new(pattern, SplitDelimiterBehavior::Isolated, false).unwrap(),
        )
    })
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let ((ours, theirs), text) = corpusmill_fuzz::choose(&*SPLITS, data);
    let text = String::from_utf8_lossy(text);
    let mut pieces = Vec::new();
    let split = ours.split(&text, &mut Scratch::default(), &mut |text, spans| {
        pieces.extend(spans.iter().map(|span| text[span.range()].to_owned()));
        Ok(())
    });
    split.unwrap();
    let mut expected = PreTokenizedString::from(&*text);
    theirs.pre_tokenize(&mut expected).unwrap();
    let expected = expected.get_splits(OffsetReferential::Original, OffsetType::Byte);
    assert_eq!(
        pieces,
        expected
            .iter()
            .map(|(piece, ..)| *piece)
            .filter(|piece| !piece.is_empty())
            .collect::<Vec<_>>()
    );
});
