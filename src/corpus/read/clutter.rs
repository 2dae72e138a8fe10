//! Recognizes the files that tools leave beside the content of a folder or an archive.

/// Returns why the file at `path` is not content, if a tool left it beside the content.
pub fn clutter(path: &str) -> Option<&'static str> {
    path.split(['/', '\\']).find_map(|part| match part {
        ".cache" => Some("it is in a tool's cache"),
        ".git" | ".gitattributes" | ".hg" | ".svn" => Some("it is version control's own file"),
        "__MACOSX" | ".DS_Store" | "Thumbs.db" => Some("it is a file manager's own file"),
        _ => part.starts_with("._").then_some("it is a macOS resource fork"),
    })
}
