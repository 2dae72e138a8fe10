//! `--device gpu`. With the feature `gpu`, this needs a Vulkan device, such as Mesa's lavapipe.

use crate::support::Server;

#[cfg(not(any(feature = "gpu", feature = "cuda")))]
#[test]
fn a_build_without_the_feature_says_so_at_the_start() {
    assert!(Server::start().refusal(&["--device", "gpu"]).contains("--features gpu"));
}

#[cfg(feature = "gpu")]
#[test]
fn a_gpu_gives_the_same_corpus_and_one_that_has_gone_costs_only_a_warning() {
    use serde_json::json;

    let deduplicate = |server: &Server, output: &str| {
        let steps = json!([
            {"near_dedup": {"verify": false, "threshold": 0.3}},
            {"near_dedup": {"shingle_unit": "character", "shingle_size": 5,
                "bands": 20, "rows": 3, "verify": false}},
        ]);
        let job = server.run(json!({"corpus": "web", "output": output, "clean": {"steps": steps}}));
        let log = json!(server.all(&format!("/v1/jobs/{}/log", job["id"].as_str().unwrap())));
        let removed = server.all(&format!("/v1/corpora/{output}/removed"));
        (
            removed,
            log.to_string().contains("Signatures are computed on"),
            job["warnings"].to_string(),
        )
    };
    let texts = crate::support::text::documents(300_000);
    let plain = Server::start();
    plain.upload("web", &texts);
    let (expected, used_gpu, _) = deduplicate(&plain, "out");
    assert!(!used_gpu && expected.iter().any(|entry| entry["step"] == "near_dedup_2"));

    // Vulkan finds its drivers through this link.
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().join("drivers");
    std::os::unix::fs::symlink("/usr/share/vulkan/icd.d", &link).unwrap();
    let variables = [("VK_DRIVER_FILES", link.to_str().unwrap())];
    let server = Server::with_environment(&["--device", "gpu"], &variables);
    server.upload("web", &texts);
    let (removed, used_gpu, warnings) = deduplicate(&server, "out");
    assert!(removed == expected && used_gpu && !warnings.contains("GPU"), "{warnings}");

    std::fs::remove_file(&link).unwrap();
    let (removed, used_gpu, warnings) = deduplicate(&server, "later");
    assert!(removed == expected && !used_gpu && warnings.contains("GPU failed"), "{warnings}");
    let mut serve = std::process::Command::new(env!("CARGO_BIN_EXE_corpusmill"));
    serve.args(["serve", "--device", "gpu", "--listen", "127.0.0.1:0"]).current_dir(&folder);
    let refused = serve.envs(variables).output().unwrap();
    assert!(String::from_utf8(refused.stderr).unwrap().contains("Vulkan finds no device"));
}
