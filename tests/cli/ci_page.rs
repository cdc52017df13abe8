//! The scripts in docs/ci.md, run as they are printed.

use std::path::Path;
use std::process::Command;

use crate::support::{BINARY, Run, Scratch, announce_skip};

/// The first code block under a heading.
fn block_under(heading: &str) -> &'static str {
    let (_, section) = include_str!("../../docs/ci.md").split_once(&format!("# {heading}\n")).unwrap();
    section.split("```").nth(1).unwrap().split_once('\n').unwrap().1
}

fn run_script(scratch: &Scratch, heading: &str) -> Run {
    let path = std::env::var_os("PATH").unwrap();
    let folders = Path::new(BINARY).parent().map(Path::to_owned).into_iter().chain(std::env::split_paths(&path));
    let mut command = Command::new("sh");
    command.arg("script.sh").current_dir(scratch.write("script.sh", block_under(heading)).path(""));
    Run::of(command.env("PATH", std::env::join_paths(folders).unwrap()).env("HOME", scratch.path("")))
}

/// It passes, fails and errs as the samples are spoiled, and leaves the report of a plain run.
fn check_script(heading: &str) {
    let scratch = Scratch::with_samples();
    let check = |code: i32| {
        run_script(&scratch, heading).exits(code);
        assert_eq!(scratch.saved("reports/report.json").timeless(), scratch.json("check out").timeless());
        assert_eq!(scratch.read("reports/junit.xml").contains("<failure "), code > 0);
    };
    check(0);
    scratch.copy("tests/samples/faulty", "out");
    check(1);
    scratch.remove("specs/add.yaml");
    check(2);
}

#[test]
fn the_gate_script_gates() {
    check_script("A gate script");
}

#[test]
fn the_gnu_parallel_recipe_gates() {
    match Command::new("parallel").arg("--version").output() {
        Ok(version) if version.stdout.starts_with(b"GNU parallel") => check_script("GNU parallel"),
        _ => announce_skip("GNU parallel is not on PATH"),
    }
}
