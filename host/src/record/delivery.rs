//! Files that were handed over, in a temporary folder that none of their names can leave.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::text;

/// Of a deeper path, only the innermost folders are kept.
const MOST_FOLDERS: usize = 8;

/// A file under the name that its owner knows it by.
#[derive(Clone, Debug)]
pub struct Delivered {
    pub name: String,
    pub path: PathBuf,
}

/// Gives each name a place of its own. What lay side by side still does, as an `.ld` and its `.ldx` must.
pub fn place(names: impl Iterator<Item = String>, root: &Path) -> Vec<Delivered> {
    let mut namesakes = HashMap::<String, usize>::new();
    let deliver = |name: String| {
        let inner = harmless(&name);
        let count = namesakes.entry(inner.to_string_lossy().to_lowercase()).or_default();
        *count += 1;
        Delivered { path: root.join(count.to_string()).join(inner), name }
    };
    names.map(deliver).collect()
}

fn harmless(name: &str) -> PathBuf {
    let (folders, file) = name.rsplit_once('/').unwrap_or(("", name));
    let folders: Vec<_> = folders.rsplit_terminator('/').take(MOST_FOLDERS).map(text::file_name).collect();
    let file = match file.rsplit_once('.') {
        Some((stem, extension)) => format!("{}.{}", text::file_name(stem), text::file_name(extension)),
        None => text::file_name(file),
    };
    folders.into_iter().rev().chain([file]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_inside_and_apart() {
        let names = ["../../a.ld", "/b/C:\\a.ld", "day/a#.ld", "day/A+.ld", "day/a#.ldx", ".."];
        let placed = place(names.into_iter().map(Into::into), Path::new("root"));
        let paths: Vec<_> = placed.into_iter().map(|file| file.path).collect();
        let wanted = ["1/_/_/a.ld", "1/_/b/C__a.ld", "1/day/a_.ld", "2/day/A_.ld", "1/day/a_.ldx", "1/_._"];
        assert_eq!(paths, wanted.map(|path| Path::new("root").join(path)));
    }
}
