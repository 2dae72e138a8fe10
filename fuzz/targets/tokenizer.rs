//! Checks our reading of a `tokenizer.json` against the `tokenizers` crate's. A NUL separates the
//! file from a text to encode.
#![no_main]

use corpusmill::internal::{EXPORTS, EncodeOptions, Ids, Roles, Tokenizer, TokenizerFolder};

libfuzzer_sys::fuzz_target!(
    // The crate reports some bad files by panics, which the product catches. Any other still ends
    // the run.
    init: drop(std::panic::take_hook()),
    |data: &[u8]| {
        let data = String::from_utf8_lossy(data);
        let (json, text) = data.split_once('\0').unwrap_or((&data, "ab abc, é 12"));
        let imported = TokenizerFolder::of_upload(json.into(), 1 << 20)
            .and_then(|folder| folder.import(Roles::default(), &mut Vec::new()));
        let Ok((files, _)) = imported else { return };
        let theirs = tokenizers::Tokenizer::from_bytes(&files.json).unwrap();
        let ours = Tokenizer::load(files.json).unwrap();
        let options = EncodeOptions { allow_special: true, ..EncodeOptions::default() };
        let mut ids = Ids::new(ours.id_type());
        if ours.encoder(0).unwrap().encode(text, options, &mut ids).is_ok() {
            assert_eq!(ids.to_vec(), theirs.encode(text, false).unwrap().get_ids());
            let _ = ours.decode(&ids.to_vec());
            let _ = ours.heal(text, ids.to_vec());
            let _ = EXPORTS.map(|name| ours.export(name, true));
        }
    }
);
