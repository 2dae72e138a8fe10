//! Fits the weights that the `gibberish` step ships with. `docs/gibberish.md` names the data.

mod synthetic;
mod windows;

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Parser;
use corpusmill::internal::logistic::{Example, Logistic};
use corpusmill::internal::{Embedder, ngram};
use serde::Deserialize;

use crate::windows::TrainingTexts;

#[derive(Parser)]
struct Args {
    /// Web text, as JSONL with `lang` codes such as `hin_Deva`. It may be zstd.
    #[arg(long)]
    web: PathBuf,
    /// Source code and documentation, as JSONL.
    #[arg(long, num_args = 1.., required = true)]
    technical: Vec<PathBuf>,
    /// A folder with all-MiniLM-L6-v2. Without it only the n-gram weights are fitted.
    #[arg(long)]
    model: Option<PathBuf>,
    #[arg(long, default_value = "src/clean/gibberish")]
    out: PathBuf,
}

#[derive(Deserialize)]
struct Record {
    text: String,
    #[serde(default)]
    lang: String,
}

/// Returns every second record, from the first. The others are left to measure on.
fn training_half(path: &Path) -> Result<Vec<Record>> {
    let file = std::fs::File::open(path)?;
    let input: Box<dyn Read> = if path.extension().is_some_and(|end| end == "zst") {
        Box::new(zstd::Decoder::new(file)?)
    } else {
        Box::new(file)
    };
    BufReader::new(input).lines().step_by(2).map(|line| Ok(serde_json::from_str(&line?)?)).collect()
}

fn training_texts(args: &Args) -> Result<TrainingTexts> {
    let web = training_half(&args.web)?;
    let mut texts = TrainingTexts::default();
    // Every third language, in order of code, is held out whole.
    let languages: BTreeSet<_> = web.iter().map(|record| record.lang.clone()).collect();
    let held_out: BTreeSet<_> = languages.iter().step_by(3).collect();
    for Record { text, lang } in web.into_iter().filter(|record| !held_out.contains(&record.lang)) {
        // The sample joins two excerpts of each page with a line of dots.
        let text = text.replace("\n..........\n", "\n");
        if !["Latn", "Hans", "Hant", "Jpan", "Hang"].iter().any(|script| lang.ends_with(script)) {
            texts.alphabetic.push(text.clone());
        }
        if lang.ends_with("Latn") { &mut texts.latin } else { &mut texts.other_scripts }.push(text);
    }
    for path in &args.technical {
        texts.technical.extend(training_half(path)?.into_iter().map(|record| record.text));
    }
    Ok(texts)
}

/// A false alarm loses a good document, and costs more than a miss.
fn importance(is_gibberish: bool) -> f32 {
    if is_gibberish { 0.7 } else { 1.0 }
}

fn main() -> Result<()> {
    let args = Args::parse();
    let texts = training_texts(&args)?;
    let mut rng = fastrand::Rng::with_seed(0);
    let mut windows = std::iter::repeat_with(|| texts.draw(&mut rng));

    let example = |(window, is_gibberish): (String, bool)| Example {
        features: ngram::features(&window),
        is_gibberish,
        importance: importance(is_gibberish),
    };
    let mut by_ngrams = Logistic::zeroed(ngram::FEATURES);
    by_ngrams.fit(&windows.by_ref().take(300_000).map(example).collect::<Vec<_>>(), 4, 8.0);
    std::fs::write(args.out.join("ngram.weights"), by_ngrams.to_bytes())?;

    let Some(folder) = &args.model else { return Ok(()) };
    let embedder = Embedder::load(folder, corpusmill::internal::Device::Cpu)?;
    let example = |(window, is_gibberish): (String, bool)| {
        Ok(Example {
            features: corpusmill::internal::logistic::dense(embedder.embed(&window)?),
            is_gibberish,
            importance: importance(is_gibberish),
        })
    };
    let examples = windows.take(4000).map(example).collect::<Result<Vec<_>>>()?;
    let mut by_embedding = Logistic::zeroed(examples[0].features.len());
    by_embedding.fit(&examples, 100, 1.0);
    Ok(std::fs::write(args.out.join("embedding.weights"), by_embedding.to_bytes())?)
}
