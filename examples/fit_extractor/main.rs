//! Fits the weights that the `extract` step ships with. `docs/extraction.md` names the data.
//!
//! The sites are dealt into five folds. The model that is written never sees the first of them.

mod boosting;
mod example;
mod excerpts;
mod fit;
mod labels;
mod scores;
mod words;

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use clap::Parser;
use corpusmill::internal::html::dom::Dom;
use corpusmill::internal::html::layout::Layout;
use corpusmill::internal::html::{TextFormat, render};
use itertools::{Itertools, izip};
use serde::Deserialize;

use crate::example::{Example, texts};

const FOLDS: u64 = 5;
/// The articles are fewer, and their labels stricter, so each counts this much more.
const ARTICLE_IMPORTANCE: f32 = 1.5;

#[derive(Parser)]
struct Args {
    /// WCXB's pages, as zstd JSONL with `id`, `url`, `html` and `gold`.
    #[arg(long)]
    wcxb: PathBuf,
    /// The pages of the article extraction benchmark, in the same form.
    #[arg(long)]
    articles: PathBuf,
    /// Also fit a model without each of the other folds, and score every page by the model that
    /// never saw it.
    #[arg(long)]
    cross_validate: bool,
    #[arg(long, default_value = "src/html/model/weights.json")]
    out: PathBuf,
}

#[derive(Deserialize)]
struct Record {
    id: String,
    url: Option<String>,
    html: String,
    gold: String,
    #[serde(skip)]
    is_article: bool,
}

impl Record {
    /// Hashes the host, so that no site is both learned from and judged on.
    fn site(&self) -> u64 {
        let host = self.url.as_deref().and_then(|url| url.split('/').nth(2)).unwrap_or(&self.id);
        xxhash_rust::xxh3::xxh3_64(host.strip_prefix("www.").unwrap_or(host).as_bytes())
    }
}

fn read(path: &Path, is_article: bool) -> Result<Vec<Record>> {
    let file = std::fs::File::open(path).with_context(|| path.display().to_string())?;
    let lines = BufReader::new(zstd::Decoder::new(file)?).lines();
    lines.map(|line| Ok(Record { is_article, ..serde_json::from_str(&line?)? })).collect()
}

fn parse(html: &str) -> Result<Dom> {
    Dom::parse(html).map_err(|_| anyhow!("a page has too many elements"))
}

fn print_scores(title: &str, outputs: &[(&Record, String)]) {
    let [wcxb, articles] = [false, true].map(|is_article| {
        let pages = outputs.iter().filter(|(record, _)| record.is_article == is_article);
        pages.map(|(record, text)| (text.as_str(), record.gold.as_str())).collect_vec()
    });
    println!(
        "{title}: {:.3} on {} pages of WCXB, {:.3} on {} articles",
        scores::word_f1(&wcxb),
        wcxb.len(),
        scores::shingle_f1(&articles),
        articles.len()
    );
}

fn main() -> Result<()> {
    let args = Args::parse();
    let mut records = read(&args.wcxb, false)?;
    records.extend(read(&args.articles, true)?);
    let doms: Vec<_> = records.iter().map(|record| parse(&record.html)).try_collect()?;
    let bare = records.iter().map(|record| parse(&excerpts::without_classes(&record.html)));
    let bare_doms: Vec<_> = bare.try_collect()?;
    let layouts = doms.iter().map(Layout::of).collect_vec();

    let mut examples = Vec::new();
    let mut variants = Vec::new();
    for (record, dom, bare_dom, layout) in izip!(&records, &doms, &bare_doms, &layouts) {
        let labels = labels::shares_in_gold(&texts(layout), &record.gold);
        // The content of the other pages was written by a script.
        if labels.iter().any(|label| *label > 0.5) {
            variants.extend(excerpts::variants(record.site(), dom, bare_dom, &labels));
            let importance = if record.is_article { ARTICLE_IMPORTANCE } else { 1.0 };
            examples.push(Example::new(record.site(), dom, layout, labels, importance));
        }
    }
    examples.extend(variants.iter().map(Example::of_variant));

    let mut outputs = Vec::new();
    for fold in 0..if args.cross_validate { FOLDS } else { 1 } {
        let seen = examples.iter().filter(|example| example.site % FOLDS != fold);
        let model = fit::fit(&seen.collect_vec());
        let start = outputs.len();
        for (record, dom, layout) in izip!(&records, &doms, &layouts) {
            if record.site() % FOLDS == fold {
                let text = render::render(layout, &model.choose(dom, layout), TextFormat::Text);
                outputs.push((record, text));
            }
        }
        print_scores(&format!("Fold {}", fold + 1), &outputs[start..]);
        if fold == 0 {
            std::fs::write(&args.out, serde_json::to_string(&model)? + "\n")?;
        }
    }
    if args.cross_validate {
        print_scores("All folds", &outputs);
    }
    Ok(())
}
