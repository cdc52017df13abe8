//! Holds the README and the manual to the program and the source tree.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn files_under(folder: &str, extension: &str) -> Vec<PathBuf> {
    let found = walkdir::WalkDir::new(Path::new(ROOT).join(folder)).into_iter().map(|entry| entry.unwrap().into_path());
    found.filter(|path| path.extension().is_some_and(|own| own == extension)).collect()
}

fn pages() -> Vec<(PathBuf, String)> {
    let paths = files_under("docs", "md").into_iter().chain([Path::new(ROOT).join("README.md")]);
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// Drops the time from a run's last line.
fn untimed(text: &str) -> Vec<&str> {
    let has_time = |line: &&str| line.contains(" passed") && line.ends_with('s');
    text.lines()
        .map(|line| Some(line).filter(has_time).and_then(|line| Some(line.rsplit_once(" in ")?.0)).unwrap_or(line))
        .collect()
}

/// What a terminal shows after the `$` lines of a block are typed into it.
#[cfg(unix)]
fn transcript(block: &str, folder: &Path) -> String {
    let program_folder = Path::new(env!("CARGO_BIN_EXE_specchk")).parent().unwrap().display();
    let path = format!("{program_folder}:{}", std::env::var("PATH").unwrap());
    let run = |line: &str| {
        let shell =
            Command::new("sh").args(["-c", &format!("{line} 2>&1")]).env("PATH", &path).current_dir(folder).output();
        format!("$ {line}\n{}", String::from_utf8(shell.unwrap().stdout).unwrap())
    };
    block.lines().filter_map(|line| line.strip_prefix("$ ")).map(run).collect()
}

#[test]
#[cfg(unix)]
fn commands_print_what_the_pages_show() {
    let mut blocks = 0;
    for (page, text) in pages() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["specs", "golden", "tests"] {
            std::os::unix::fs::symlink(Path::new(ROOT).join(name), folder.path().join(name)).unwrap();
        }
        // A YAML block that opens with a file's name is that file.
        for block in text.split("```yaml\n# ").skip(1).map(|rest| rest.split_once("```").unwrap().0) {
            fs::write(folder.path().join(block.lines().next().unwrap()), format!("# {block}")).unwrap();
        }
        let mut updated = text.clone();
        for block in text.split("```console\n").skip(1).map(|rest| rest.split_once("```").unwrap().0) {
            let printed = transcript(block, folder.path());
            if std::env::var_os("UPDATE_DOCS").is_none() {
                assert_eq!(untimed(&printed), untimed(block), "{}: run `UPDATE_DOCS=1 cargo test`", page.display());
            } else if untimed(&printed) != untimed(block) {
                updated = updated.replacen(&format!("{block}```"), &format!("{printed}```"), 1);
                fs::write(&page, &updated).unwrap();
            }
            blocks += 1;
        }
    }
    assert!(blocks >= 5);
}

#[test]
fn links_and_paths_in_the_pages_exist() {
    for (page, text) in pages() {
        let links = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for link in links.filter(|link| !link.contains("://")) {
            assert!(page.with_file_name("").join(link).exists(), "{} links to {link}", page.display());
        }
        let is_path = |word: &&str| {
            ["src/", "tests/", "benches/", "docs/"].iter().any(|top| word.starts_with(top))
                && !word.contains([' ', '*'])
        };
        for path in text.split('`').filter(is_path) {
            assert!(Path::new(ROOT).join(path).exists(), "{} names {path}", page.display());
        }
    }
}

#[test]
fn modules_depend_only_on_those_above_them_in_the_architecture_page() {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let table = page.split("\n## ").find(|section| section.starts_with("Modules")).unwrap();
    let order: Vec<&str> = table.lines().filter_map(|row| row.strip_prefix("| `")?.split('`').next()).collect();
    let mut seen = BTreeSet::new();
    for file in files_under("src", "rs") {
        let top = file.strip_prefix(Path::new(ROOT).join("src")).unwrap().iter().next().unwrap();
        let module = Path::new(top).file_stem().unwrap().to_str().unwrap();
        let Some(level) = order.iter().position(|name| *name == module) else {
            assert!(matches!(module, "lib" | "main"), "the page lacks `{module}`");
            continue;
        };
        seen.insert(level);
        let source = fs::read_to_string(&file).unwrap();
        // Tests may reach anywhere.
        let is_test = file.strip_prefix(ROOT).unwrap().iter().any(|part| part == "tests" || part == "tests.rs");
        let code = if is_test { "" } else { source.split("#[cfg(test)]\nmod tests {").next().unwrap() };
        // A grouped import, or a name from the crate's root, would hide which module it comes from.
        let paths = code
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"))
            .flat_map(|line| line.split("crate::").skip(1));
        for path in paths.filter(|_| level + 1 < order.len()) {
            assert!(path.starts_with(char::is_lowercase), "{} uses `crate::{path}`", file.display());
        }
        for below in &order[level + 1..] {
            let is_used = ["::", ";"].iter().any(|end| code.contains(&format!("crate::{below}{end}")));
            assert!(!is_used, "{} uses `{below}`", file.display());
        }
    }
    assert_eq!(seen.len(), order.len(), "the page names a module that does not exist");
}
