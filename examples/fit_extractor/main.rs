//! Fits the weights that the `extract` step ships with. `docs/extraction.md` names the data.
//!
//! The sites are dealt into five folds. Each fold is scored by a model that was fitted on the other
//! four, and the model that never saw the first fold is the one that is written.

mod boosting;
mod excerpts;
mod fit;
mod labels;
mod scores;
mod words;

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use corpusmill::internal::html::dom::Dom;
use corpusmill::internal::html::layout::Layout;
use corpusmill::internal::html::model::Page;
use corpusmill::internal::html::{TextFormat, render};
use itertools::{Itertools, izip};
use serde::Deserialize;

use crate::words::WordTree;

const FOLDS: u64 = 5;

pub fn knob(name: &str, default: f32) -> f32 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[derive(Deserialize)]
struct Record {
    id: String,
    url: Option<String>,
    #[serde(default)]
    kind: String,
    html: String,
    gold: String,
}

impl Record {
    /// Hashes the host, so that no site is both learned from and judged on.
    fn site(&self) -> u64 {
        let host = self.url.as_deref().and_then(|url| url.split('/').nth(2)).unwrap_or(&self.id);
        xxhash_rust::xxh3::xxh3_64(host.trim_start_matches("www.").as_bytes())
    }
}

/// A page to learn from.
pub struct Example<'a> {
    page: Page<'a>,
    site: u64,
    /// Whether the page is treated as if it were in a language that the model does not know.
    is_foreign: bool,
    is_original: bool,
    markup: WordTree,
    text: WordTree,
    /// The share of each block that is content.
    labels: Vec<f32>,
    /// About how much of the page's score each block decides.
    weights: Vec<f32>,
}

impl<'a> Example<'a> {
    fn new(site: u64, dom: &'a Dom, layout: &'a Layout, labels: Vec<f32>, factor: f32) -> Self {
        let page = Page::new(dom, layout);
        let content: f32 = izip!(&labels, &page.lengths).map(|(label, length)| label * length).sum();
        let (extra, cap, floor) = (knob("EXTRA", 15.0), knob("CAP", 0.2), knob("FLOOR", 1000.0));
        let weight = |length: &f32| factor * ((length + extra) / (content + floor)).min(cap);
        Self {
            site,
            is_foreign: false,
            is_original: true,
            markup: WordTree::of_markup(&page),
            text: WordTree::of_text(&texts(layout)),
            weights: page.lengths.iter().map(weight).collect(),
            labels,
            page,
        }
    }
}

fn texts(layout: &Layout) -> Vec<&str> {
    layout.blocks.iter().map(|block| layout.text(block)).collect()
}

fn read(path: &Path) -> Result<Vec<Record>> {
    let file = std::fs::File::open(path).with_context(|| path.display().to_string())?;
    let lines = BufReader::new(file).lines();
    lines.map(|line| Ok(serde_json::from_str(&line?)?)).collect()
}

fn main() -> Result<()> {
    let mut records = read(&PathBuf::from("wcxb.jsonl"))?;
    records.extend(read(&PathBuf::from("aeb.jsonl"))?);
    if knob("SPEED", 0.0) > 0.0 {
        for _ in 0..knob("SPEED", 0.0) as usize {
        let t = std::time::Instant::now();
        let doms = records.iter().map(|record| Dom::parse(&record.html).unwrap().node_count()).sum::<usize>();
        let a = t.elapsed();
        let blocks = records.iter().map(|record| Layout::of(&Dom::parse(&record.html).unwrap()).blocks.len()).sum::<usize>();
        let b = t.elapsed();
        records.iter().for_each(|record| _ = corpusmill::internal::html::extract(&record.html, TextFormat::Text));
        println!("{doms} {blocks} {a:?} {:?} {:?}", b - a, t.elapsed() - b);
        }
        return Ok(());
    }
    if let Ok(path) = std::env::var("SHOW") {
        let format = if knob("MD", 0.0) > 0.0 { TextFormat::Markdown } else { TextFormat::Text };
        for path in path.split(' ') {
        let bytes = std::fs::read(path)?;
        let t = std::time::Instant::now();
        let out = corpusmill::internal::html::extract(&corpusmill::internal::html::decode(&bytes, None).0, format);
        match out { Ok(out) => println!("=== {path} {:?} {:?}\n{}", t.elapsed(), out.title, out.text), Err(e) => println!("=== {path} {e:?}") }
        }
        return Ok(());
    }
    records.retain(|record| record.site() % FOLDS != 0);
    let doms = records.iter().map(|record| Dom::parse(&record.html).unwrap()).collect_vec();
    let layouts = doms.iter().map(Layout::of).collect_vec();
    let examples = izip!(&records, &doms, &layouts).map(|(r, d, l)| Example::new(r.site(), d, l, labels::shares_in_gold(&texts(l), &r.gold), if r.kind.is_empty() { knob("AEB", 1.5) } else { 1.0 })).collect_vec();
    let usable = |example: &&Example| !example.is_original || example.labels.iter().any(|label| *label > 0.5);
    let bare = records.iter().map(|record| Dom::parse(&excerpts::without_classes(&record.html)).unwrap()).collect_vec();
    let mut rng = fastrand::Rng::with_seed(0);
    let mut made = Vec::new();
    for (example, bare) in izip!(&examples, &bare).filter(|(e, _)| usable(e)) {
        let bare_layout = Layout::of(bare);
        let same = bare_layout.blocks.len() == example.labels.len();
        for _ in 0..knob("EXCERPTS", 4.0) as usize {
            let dom = if same && rng.bool() { bare } else { example.page.dom };
            let (layout, labels) = excerpts::excerpt(dom, &example.labels, &mut rng);
            if !labels.is_empty() { made.push((example.site, dom, layout, labels, knob("EXW", 0.5), rng.bool())); }
        }
        if rng.f32() < knob("BARE", 0.5) {
            let (dom, layout) = if same && rng.bool() { (bare, bare_layout) } else { (example.page.dom, Layout::of(example.page.dom)) };
            made.push((example.site, dom, layout, example.labels.clone(), 0.5, true));
        }
    }
    let more = made.iter().map(|(site, dom, layout, labels, factor, is_foreign)| Example { is_foreign: *is_foreign, is_original: false, ..Example::new(*site, dom, layout, labels.clone(), *factor) }).collect_vec();
    if knob("WRITE", 0.0) > 0.0 {
        let model = fit::fit(&examples.iter().chain(&more).filter(usable).collect_vec());
        std::fs::write("../i22/src/html/model/weights.json", serde_json::to_string(&model)? + "\n")?;
        return Ok(());
    }
    let mut outputs = examples.iter().map(|e| render::render(e.page.layout, &e.labels.iter().map(|l| *l > 0.45).collect_vec(), TextFormat::Text)).collect_vec();
    let report = |outputs: &[String]| {
        let of = |keep: &dyn Fn(&str) -> bool| izip!(outputs, &records).filter(|(_, r)| keep(&r.kind)).map(|(o, r)| (o.clone(), r.gold.clone())).collect_vec();
        let refs = |v: &'_ [(String, String)]| scores::word_f1(&v.iter().map(|(a, b)| (&**a, &**b)).collect_vec());
        print!("wcxb {:.4} aeb {:.4} ", refs(&of(&|k| !k.is_empty())), scores::shingle_f1(&of(&|k| k.is_empty()).iter().map(|(a, b)| (&**a, &**b)).collect_vec()));
        for kind in records.iter().map(|r| &r.kind).unique().sorted().skip(1) { print!(" {} {:.3}", &kind[..4], refs(&of(&|k| k == kind))); }
        println!();
    };
    let oracle = outputs.clone();
    if knob("ORACLE", 0.0) > 0.0 { report(&outputs); }
    let mut chosen = vec![vec![]; records.len()];
    for fold in 1..FOLDS {
        let model = fit::fit(&examples.iter().chain(&more).filter(usable).filter(|e| e.site % FOLDS != fold).collect_vec());
        for (e, output, chosen) in izip!(&examples, &mut outputs, &mut chosen).filter(|(e, ..)| e.site % FOLDS == fold) {
            *chosen = model.choose(e.page.dom, e.page.layout);
            *output = render::render(e.page.layout, chosen, TextFormat::Text);
        }
    }
    report(&outputs);
    for reach in [1, 2, 4, 10] {
        report(&izip!(&examples, &chosen).map(|(e, chosen)| {
            let mut c = chosen.clone();
            for i in 0..c.len() { if e.page.layout.blocks[i].kind == corpusmill::internal::html::layout::Kind::Heading(1) && chosen[i + 1..].iter().take(reach).any(|c| *c) { c[i] = true } }
            render::render(e.page.layout, &c, TextFormat::Text)
        }).collect_vec());
    }
    let dump = izip!(&records, &examples, &outputs, &oracle, &chosen).map(|(r, e, o, best, chosen)| serde_json::json!({"id": r.id, "kind": r.kind, "url": r.url, "f1": scores::word_f1(&[(o, &r.gold)]), "oracle": scores::word_f1(&[(best, &r.gold)]), "gold": r.gold,
        "blocks": izip!(&e.page.layout.blocks, &e.labels, chosen).map(|(b, l, c)| (e.page.layout.text(b), l, c, format!("{:?}", b.kind))).collect_vec()}).to_string()).join("\n");
    std::fs::write("dump.jsonl", dump)?;
    Ok(())
}
