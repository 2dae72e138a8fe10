//! Imports point one way.

use std::path::Path;

/// A module may name only those in later rows.
const LAYERS: &[&[&str]] = &[
    &["cli"],
    &["api", "checkpoint"],
    &["catalog"],
    &["jobs", "pages"],
    &["db"],
    &["operations"],
    &["stages", "s3", "resource"],
    &["clean", "inspect", "measure", "pack"],
    &["models", "expression"],
    &["tokenizer", "corpus"],
    &["shuffle", "html"],
    &["store"],
    &["name", "memory", "commit_point", "scale", "simd"],
    &["error"],
    &["testing"],
];
const DOMAIN: [&str; 10] = [
    "clean",
    "inspect",
    "measure",
    "pack",
    "expression",
    "tokenizer",
    "corpus",
    "html",
    "shuffle",
    "store",
];

/// Each file's top module, path and text.
fn sources() -> Vec<(String, String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let paths = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |path: std::path::PathBuf| {
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
        let module = name.split(['/', '.']).next().unwrap().to_owned();
        (module, name, std::fs::read_to_string(&path).unwrap())
    };
    let files = paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs"));
    files.map(read).filter(|(module, ..)| module != "lib" && module != "main").collect()
}

#[test]
fn a_module_names_only_those_below_it() {
    let layer = |module: &str| LAYERS.iter().position(|row| row.contains(&module));
    let named = regex::Regex::new(r"\bcrate::(\w+|\{)").unwrap();
    for (module, path, text) in sources() {
        let own = layer(&module).unwrap_or_else(|| panic!("give `{module}` a layer"));
        for (_, [other]) in named.captures_iter(&text).map(|found| found.extract()) {
            assert_ne!(other, "{", "{path} must import each module on a line of its own");
            assert!(
                other == module || layer(other).is_none_or(|its| its > own),
                "{path} names `{other}`"
            );
        }
    }
}

#[test]
fn the_domain_knows_no_server_and_only_db_knows_sql() {
    for (module, path, text) in sources() {
        let names = |library: &str| text.contains(&format!("{library}::"));
        assert!(
            !DOMAIN.contains(&&*module) || !["axum", "tokio", "tokio_util"].into_iter().any(names),
            "{path}"
        );
        assert!(module == "db" || !names("sqlx"), "{path}");
    }
}

#[test]
fn the_api_opens_no_write_transaction() {
    let opens = regex::Regex::new(r"\.write\(\)|\bDb::write\b|\bTransaction\b").unwrap();
    let writers: Vec<_> = sources().into_iter().filter(|(.., text)| opens.is_match(text)).collect();
    // Without this, renaming `Db::write` would leave the pattern with nothing to find.
    assert!(writers.iter().any(|(module, ..)| module == "catalog"), "the pattern is out of date");
    for (module, path, _) in writers {
        assert_ne!(module, "api", "{path} must leave its transaction to `catalog` or `jobs`");
    }
}
