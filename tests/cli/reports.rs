//! The report formats, and the schema of the JSON one.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Archive, Run, SCHEMA, Scratch, announce_skip, npy, slightly_off};

/// A run with one output of each verdict.
fn mixed() -> Scratch {
    let scratch = Scratch::new();
    for name in ["o/a_right", "g/a_right", "g/b_wrong", "g/c_waived", "o/d_stray"] {
        scratch.vector(format!("{name}.npy"), "float32", &[1.0, 2.0]);
    }
    scratch.vector("o/b_wrong.npy", "float32", &[1.0, 3.0]).write("o/c_waived.status", "CST_OFF");
    scratch
}

/// A failing output, whose name would be markup or a command in each format.
fn hostile() -> Scratch {
    let name = "<img src=x onerror=document.title=6*7>]]>&|[l](u)`\n::error::forged,%0A\x1b[2J";
    let scratch = Scratch::new();
    for (file, byte) in [("o.safetensors", 1), ("g.safetensors", 2)] {
        let tensor = |at: usize| json!({"dtype": "I8", "shape": [1], "data_offsets": [at, at + 1]});
        let header = json!({name: tensor(0), "plain": tensor(1)}).to_string();
        scratch.write(file, [&(header.len() as u64).to_le_bytes()[..], header.as_bytes(), &[byte, 5]].concat());
    }
    scratch
}

#[track_caller]
fn check_counts(text: &str, rows: &[(&str, usize)]) {
    for &(words, count) in rows {
        assert_eq!(text.matches(words).count(), count, "`{words}` in {text}");
    }
}

#[test]
fn one_run_writes_every_format() {
    let scratch = mixed();
    let printed = scratch.json("compare o g --report r/r.json --report r/r.xml --report r/r.md --report r/r.html");
    assert_eq!(*scratch.saved("r/r.json"), **printed.expect("pass tolerance_exceeded skip no_golden"));
    check_counts(
        &scratch.read("r/r.xml"),
        &[("<testcase ", 4), ("<failure ", 1), ("<error ", 1), ("<skipped", 1), ("type=\"tolerance_exceeded\"", 1)],
    );
    check_counts(
        &scratch.read("r/r.md"),
        &[
            ("compare: ERROR", 1),
            ("| PASS | a\\_right", 1),
            ("| FAIL | b\\_wrong", 1),
            ("| SKIP |", 1),
            ("| ERROR |", 1),
        ],
    );
    let page = scratch.read("r/r.html");
    let places = ["d_stray", "b_wrong", "a_right"].map(|name| page.rfind(&format!("<span>{name}</span>")).unwrap());
    assert!(places[0].max(places[1]) < places[2], "failures do not come first in {page}");
    check_counts(&page, &[("src=", 0), ("href=", 0), ("url(", 0)]);
}

#[test]
fn github_gets_an_annotation_for_each_failure() {
    let scratch = mixed();
    let text = scratch.run("compare o g --output a* --output b* --format github").exits(1).stdout;
    check_counts(&text, &[("::error ", 1), ("::error file=g/b_wrong.npy,title=b_wrong%3A tolerance_exceeded::", 1)]);
    let text = scratch.write("s.yaml", "a: 1\nb: [}").run("compare o g --tol s.yaml --format github").exits(2).stdout;
    assert!(text.starts_with("::error file=s.yaml,line=2,col="), "{text}");
}

#[test]
fn junit_is_red_whenever_the_run_is() {
    let scratch = mixed();
    check_counts(&scratch.run("compare absent g --format junit").exits(2).stdout, &[("<error ", 1)]);
    scratch.write("t.npy", [npy("float32", &[2], &[1.0, 2.0]), vec![0]].concat());
    for (flags, code) in [("", 0), ("--strict", 1)] {
        let text = scratch.run(&format!("compare t.npy g/a_right.npy --format junit {flags}")).exits(code).stdout;
        check_counts(&text, &[("<failure ", code as usize)]);
    }
}

#[test]
fn junit_gives_each_test_its_own_name_and_counts_skips_only_on_suites() {
    let scratch = Scratch::new();
    scratch.write("specs/op.yaml", "inputs: [{name: x}]\noutputs: [{name: y}]\ntolerance: {float32: {rtol: 0}}");
    for path in ["golden/op/v1.2.3", "golden/op/v1.2_3", "golden/op/v1_2_3"] {
        for folder in [path.to_owned(), path.replace("golden", "out")] {
            scratch.vector(format!("{folder}/y.npy"), "float32", &[1.0, 2.0]);
        }
    }
    let text = scratch.run("check out --format junit").exits(0).stdout;
    check_counts(&text, &[("\"op.v1_2_3\"", 3), ("name=\"y\"", 1), ("name=\"y (2)\"", 1), ("name=\"y (3)\"", 1)]);
    let text = mixed().run("compare o g --format junit").stdout;
    let (root, suites) = text.split_once("<testsuite ").unwrap();
    assert!(!root.contains("skipped") && suites.contains(" skipped=\"1\""), "{text}");
}

#[test]
fn hostile_names_stay_text() {
    let scratch = hostile();
    let print = |format: &str| {
        let text = scratch.run(&format!("compare o.safetensors g.safetensors --format {format}")).exits(1).stdout;
        assert!(text.contains("forged"), "{text}");
        check_counts(&text, &[("\x1b", 0), ("\n::error::", 0)]);
        text
    };
    print("text");
    check_counts(&print("github"), &[("::error ", 1), ("forged,%0A", 0), ("\n", 2)]);
    check_counts(&print("junit"), &[("<img", 0), ("]]>", 0), ("&|", 0), ("<testcase ", 2)]);
    check_counts(&print("html"), &[("<img", 0), ("&|", 0)]);
    let markdown = print("markdown");
    let outside_code: String = markdown.lines().filter(|line| !line.starts_with("    ")).collect();
    check_counts(
        &outside_code,
        &[("[l](u)", 0), ("&|", 0), (")`", 0), ("<img", outside_code.matches("\\<img").count())],
    );
}

#[test]
fn a_report_that_cannot_be_written_is_an_error_and_replaces_no_input() {
    let scratch = Scratch::new();
    scratch.write("a.json", "[1]").write("g.npz", Archive::of(&npy("int8", &[1], &[1.0]), false).bytes());
    for (file, rule) in [("a.json/r.xml", "unwritable"), ("r.pdf", "bad_usage"), ("a.json", "bad_usage")] {
        let report = scratch.json(&format!("compare a.json g.npz --report r.json --report {file}"));
        // A mistake in the command stops the run before it starts.
        assert_eq!(report.stopped_by(rule).outcomes(), if rule == "bad_usage" { rule } else { "pass" });
        scratch.saved("r.json").stopped_by(rule);
    }
    assert_eq!(scratch.read("a.json"), "[1]");
}

#[test]
fn the_schema_allows_additions_and_refuses_damage() {
    let report: Value = mixed().json("compare o g").clone();
    for (pointer, value) in [
        ("/schema", json!(2)),
        ("/verdict", json!("skip")),
        ("/summary/fail", json!(-1)),
        ("/outputs/0/verdict", json!("ok")),
        ("/outputs/0/shape", json!(["N"])),
        ("/outputs/1/reason", json!(null)),
        ("/outputs/1/worst/0/actual", json!("NaN")),
        ("/outputs/2", json!({"name": "y"})),
    ] {
        let mut damaged = report.clone();
        *damaged.pointer_mut(pointer).unwrap() = value;
        assert!(!SCHEMA.is_valid(&damaged), "{pointer}");
    }
    let mut extended = report;
    extended["outputs"][0]["novelty"] = json!(1);
    assert!(SCHEMA.is_valid(&extended));
    (extended["command"], extended["outputs"]) = (json!("novelty"), json!([{"other": 1}]));
    assert!(SCHEMA.is_valid(&extended));
}

fn chromium() -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let names = ["chromium", "chromium-browser", "google-chrome"];
    let mut candidates = std::env::split_paths(&path).flat_map(|folder| names.map(|name| folder.join(name)));
    std::env::var_os("CHROMIUM").map(PathBuf::from).or_else(|| candidates.find(|file| file.is_file()))
}

/// What a JavaScript expression gives in the report of this failing run, or `None` where there is no browser.
fn in_browser(scratch: &Scratch, line: &str, expression: &str) -> Option<String> {
    let Some(browser) = chromium() else {
        announce_skip("no chromium on PATH, and CHROMIUM is not set");
        return None;
    };
    let probe = format!("<script>onload = () => document.body.dataset.probe = {expression}</script></body>");
    scratch
        .write("page.html", scratch.run(&format!("{line} --format html")).exits(1).stdout.replace("</body>", &probe));
    let mut command = Command::new(browser);
    command.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    command.args(["--disable-background-networking", "--disable-component-update", "--dump-dom"]);
    #[cfg(unix)]
    command.args(scratch.is_owned_by_root().then_some("--no-sandbox"));
    command.arg(format!("--user-data-dir={}", scratch.path("profile").display())).arg(scratch.path("page.html"));
    let page = Run::of(&mut command).exits(0).stdout;
    let (_, rest) = page.split_once("data-probe=\"").unwrap_or_else(|| panic!("the probe did not run in {page}"));
    Some(rest.split('"').next()?.to_owned())
}

#[test]
fn in_a_browser_the_page_draws_failures_and_filters_rows() {
    let scratch = Scratch::with_samples();
    let expression = "(() => {
        const shown = () => [...document.querySelectorAll('#outputs > .row')].filter((row) => row.offsetHeight > 0);
        const type = (words) => {
            const filter = document.getElementById('filter');
            filter.value = words;
            filter.dispatchEvent(new Event('input'));
            return shown().length;
        };
        const isDrawn = (row) => [...row.querySelectorAll('svg path')].some((path) => path.getBBox().width > 0);
        const first = shown().slice(0, 3).map((row) => row.querySelector('b').textContent + ' ' + isDrawn(row));
        return [...first, type('matmul'), type('MATMUL tail'), type('')].join();
    })()";
    if let Some(found) = in_browser(scratch.copy("tests/samples/faulty", "out"), "check out", expression) {
        let rows = scratch.json("check out").outputs().len();
        assert_eq!(found, format!("FAIL true,FAIL true,PASS false,2,1,{rows}"));
    }
}

#[test]
fn in_a_browser_a_hostile_name_is_text() {
    let expression = "[document.title, document.images.length, document.body.textContent.includes('img src=x')].join()";
    if let Some(found) = in_browser(&hostile(), "compare o.safetensors g.safetensors", expression) {
        assert_eq!(found, "specchk compare: FAIL,0,true");
    }
}

#[test]
fn a_report_never_replaces_an_input() {
    let scratch = slightly_off();
    scratch.write("x.json", "[1]").write("t.json", r#"{"tolerance": {"float32": {"rtol": 1}}}"#);
    scratch.json("compare o g --tol t.json --input x=x.json --report x.json").says("would be overwritten");
    scratch.json("check . --layout ttk --tol t.json --report t.json").says("would be overwritten");
    scratch.write("g/loss.json", "0.25").json("compare o g --report g/loss.json").says("would be overwritten");
    assert_eq!((scratch.read("x.json").as_str(), scratch.read("t.json").contains("rtol")), ("[1]", true));
}
