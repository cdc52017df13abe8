//! Checks the README and the manual against the program and the source tree.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{ROOT, files_under};

fn pages() -> Vec<(PathBuf, String)> {
    let paths = files_under("docs", "md").into_iter().chain([Path::new(ROOT).join("README.md")]);
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// Drops the time from a run's last line.
fn untimed(text: &str) -> Vec<&str> {
    let has_time = |line: &&str| line.starts_with(|first: char| first.is_ascii_digit()) && line.ends_with('s');
    text.lines()
        .map(|line| Some(line).filter(has_time).and_then(|line| Some(line.rsplit_once(" in ")?.0)).unwrap_or(line))
        .collect()
}

#[cfg(unix)]
fn program_folder() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_specchk")).parent().unwrap()
}

/// What a terminal shows after the `$` lines of a block are typed into it.
#[cfg(unix)]
fn transcript(block: &str, folder: &Path) -> String {
    let path = format!("{}:{}", program_folder().display(), std::env::var("PATH").unwrap());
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
        // The pages speak of a release build, and this test has its own.
        fs::create_dir(folder.path().join("target")).unwrap();
        std::os::unix::fs::symlink(program_folder(), folder.path().join("target/release")).unwrap();
        for name in ["specs", "golden", "tests", "examples"] {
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
            ["src/", "tests/", "benches/", "docs/", "examples/"].iter().any(|top| word.starts_with(top))
                && !word.contains([' ', '*'])
        };
        for path in text.split('`').filter(is_path) {
            assert!(Path::new(ROOT).join(path).exists(), "{} names {path}", page.display());
        }
    }
}
