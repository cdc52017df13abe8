//! Checks the source against the boundaries that docs/architecture.md states.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use crate::{ROOT, files_under};

/// Each source file's path below `src`, with its code, but no tests or comments.
fn sources() -> Vec<(String, String)> {
    let read = |file: std::path::PathBuf| {
        let name = file.strip_prefix(Path::new(ROOT).join("src")).unwrap().to_str().unwrap().replace('\\', "/");
        let source = fs::read_to_string(&file).unwrap();
        let is_test = name.split('/').any(|part| part == "tests" || part == "tests.rs");
        let code = if is_test { "" } else { source.split("#[cfg(test)]\nmod tests {").next().unwrap() };
        let lines = code.lines().filter(|line| !line.trim_start().starts_with("//"));
        (name, lines.collect::<Vec<_>>().join("\n"))
    };
    files_under("src", "rs").into_iter().map(read).collect()
}

#[test]
fn modules_use_only_those_above_them_in_the_architecture_page() {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let table = page.split("\n## ").find(|section| section.starts_with("Modules")).unwrap();
    let order: Vec<&str> = table.lines().filter_map(|row| row.strip_prefix("| `")?.split('`').next()).collect();
    let mut seen = BTreeSet::new();
    for (file, code) in sources() {
        let module = file.split(['/', '.']).next().unwrap();
        let Some(level) = order.iter().position(|name| *name == module) else {
            assert!(matches!(module, "lib" | "main"), "the page lacks `{module}`");
            continue;
        };
        seen.insert(level);
        // A grouped import, or a name from the crate's root, would hide which module it comes from.
        for path in code.split("crate::").skip(1).filter(|_| level + 1 < order.len()) {
            let used = path.split(|letter: char| !letter.is_ascii_lowercase()).next().unwrap();
            assert!(order[..=level].contains(&used), "{file} uses `crate::{}`", path.lines().next().unwrap());
        }
    }
    assert_eq!(seen.len(), order.len(), "the page names a module that does not exist");
}

#[test]
fn the_judge_opens_no_file() {
    for (file, code) in sources().iter().filter(|(file, _)| file.starts_with("judge/")) {
        for word in ["std::fs", "crate::files", "crate::formats", "crate::discover"] {
            assert!(!code.contains(word), "{file} uses {word}");
        }
    }
}

#[test]
fn only_the_kernel_module_starts_a_process() {
    for (file, code) in sources().iter().filter(|(file, _)| !file.starts_with("kernel/")) {
        assert!(!code.contains("process::Command") && !code.contains("Command::new("), "{file}");
    }
}

#[test]
fn the_parts_of_causes_form_no_cycle() {
    let mut imports: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (file, code) in sources() {
        let Some(path) = file.strip_prefix("causes/").filter(|path| *path != "mod.rs") else { continue };
        let part = path.split(['/', '.']).next().unwrap();
        // Deeper in a folder, `super` is that folder.
        let is_top = [format!("{part}.rs"), format!("{part}/mod.rs")].contains(&path.to_owned());
        let code = if is_top { code.replace("super::", "crate::causes::") } else { code };
        let used = code.split("crate::causes::").skip(1).map(|rest| rest.split([':', ';']).next().unwrap().to_owned());
        imports.entry(part.to_owned()).or_default().extend(used.filter(|used| used != part));
    }
    // A name that is no part comes from `mod.rs`, which imports them all. So the file that uses it stays here too.
    while let Some(leaf) = imports.iter().find(|(_, used)| used.is_empty()).map(|(part, _)| part.clone()) {
        imports.remove(&leaf);
        imports.values_mut().for_each(|used| _ = used.remove(&leaf));
    }
    assert!(imports.is_empty(), "{imports:#?}");
}

#[test]
fn only_two_files_match_on_an_element_test() {
    let is_pattern = |line: &str| {
        let Some((before, after)) = line.split_once("Test::").filter(|(before, _)| !before.ends_with("Lane")) else {
            return false;
        };
        let is_arm = before.trim().trim_start_matches('(').is_empty() && after.contains("=>");
        is_arm || before.contains("matches!") || before.trim_end().ends_with("let")
    };
    let matching: Vec<String> =
        sources().into_iter().filter(|(_, code)| code.lines().any(is_pattern)).map(|(file, _)| file).collect();
    // The definition itself writes `Self::`.
    assert_eq!(matching, ["compare/vector/lane_test.rs"]);
}

#[test]
fn every_fault_to_plant_quotes_the_source_as_it_is() {
    let list = fs::read_to_string(Path::new(ROOT).join("tests/scripts/faults.txt")).unwrap();
    let (mut source, mut stale) = (String::new(), Vec::new());
    for line in list.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match line.trim().split_once(" ==> ") {
            None => source = fs::read_to_string(Path::new(ROOT).join("src").join(line)).unwrap(),
            Some((quoted, _)) if !source.contains(&quoted.replace(['«', '»'], "")) => stale.push(quoted),
            Some(_) => {}
        }
    }
    assert!(stale.is_empty(), "{stale:#?}");
}
