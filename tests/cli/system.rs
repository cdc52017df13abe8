//! What the operating system can do to a run.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::json;

use crate::support::{Archive, BINARY, Run, Scratch, npy, npy_bytes};

fn with_pair() -> Scratch {
    let scratch = Scratch::new();
    scratch.vector("o/y.npy", "float32", &[1.0, 2.0]).vector("g/y.npy", "float32", &[1.0, 2.0]);
    scratch
}

fn full_disk() -> File {
    File::options().write(true).open("/dev/full").unwrap()
}

fn resize(path: &Path, length: u64) {
    File::options().write(true).open(path).unwrap().set_len(length).unwrap();
}

/// Starts to compare two sparse files of 2 GiB, and returns once it is well into their data.
fn start_long_run(scratch: &Scratch, flags: &str) -> Child {
    let header = npy_bytes("<f4", &[1 << 29], &[]);
    for name in ["o/y.npy", "g/y.npy"] {
        resize(&scratch.write(name, &header).path(name), header.len() as u64 + (4 << 29));
    }
    let mut command = scratch.command(&format!("compare o g --jobs 1 {flags}"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let process = Path::new("/proc").join(child.id().to_string());
    let about = |file: &str| fs::read_to_string(process.join(file)).unwrap_or_default();
    let bytes_read = || about("io").split_whitespace().nth(1).and_then(|count| count.parse().ok()).unwrap_or(0u64);
    while !about("maps").contains("o/y.npy") && bytes_read() < 8 << 20 && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(1));
    }
    child
}

#[test]
fn a_killed_run_leaves_no_report_that_reads_as_a_pass() {
    let (scratch, flags) = (with_pair(), "--report r.json --report r.xml --report r.md --report r.html");
    scratch.run(&format!("compare o g {flags}")).exits(0);
    let mut child = start_long_run(&scratch, flags);
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().code(), None);
    scratch.saved("r.json").expect("incomplete");
    for (file, words) in [("r.xml", "<error "), ("r.md", "compare: ERROR"), ("r.html", "compare: ERROR")] {
        assert!(scratch.read(file).contains(words), "{}", scratch.read(file));
    }
}

#[test]
fn a_file_that_shrinks_during_the_run_is_unreadable() {
    for name in ["o/y.npy", "g/y.npy"] {
        let scratch = Scratch::new();
        let child = start_long_run(&scratch, "--format json");
        resize(&scratch.path(name), 4096);
        let run = Run::ended(format!("{name} shrinks"), child.wait_with_output().unwrap());
        run.report().expect("unreadable").says("shrank").says(name);
    }
}

#[test]
fn a_full_disk_is_an_error_in_every_format() {
    let scratch = with_pair();
    for format in ["text", "json", "junit", "github", "markdown", "html"] {
        let run = Run::of(scratch.command(&format!("compare o g --format {format}")).stdout(full_disk())).exits(2);
        assert!(run.stderr.contains("standard output"), "{run:?}");
    }
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_verdict() {
    let scratch = with_pair();
    scratch.vector("other.npy", "float32", &[1.0, 3.0]);
    for (file, code) in [("o/y.npy", 0), ("other.npy", 1)] {
        for format in ["text", "json", "junit", "github", "markdown", "html"] {
            let (_, writer) = std::io::pipe().unwrap();
            let run = Run::of(scratch.command(&format!("compare {file} g/y.npy --format {format}")).stdout(writer));
            assert_eq!(run.exits(code).stderr, "");
        }
    }
}

#[test]
fn links_are_followed_and_broken_ones_reported() {
    let scratch = with_pair();
    symlink("../g/y.npy", scratch.path("g/z.npy")).unwrap();
    symlink("y.npy", scratch.path("o/z.npy")).unwrap();
    scratch.json("compare o g").expect("pass pass");
    scratch.vector("o/w.npy", "float32", &[1.0, 2.0]);
    for (link, target) in [("g/again", "."), ("g/more", "nowhere"), ("g/w.npy", "w.npy"), ("g/w.npy", "nowhere.npy")] {
        symlink(target, scratch.path(link)).unwrap();
        let report = scratch.json("compare o g");
        assert_eq!(report.stopped_by("unreadable").says(link)["summary"]["pass"], 2);
        fs::remove_file(scratch.path(link)).unwrap();
    }
}

#[test]
fn a_broken_link_is_a_fault_unless_it_can_hide_nothing() {
    for (link, line) in [
        ("golden/add/outer_bf16/case.yml", "check out"),
        ("golden/add/outer_bf16/more", "show golden/add"),
        ("specs/more", "lint specs"),
    ] {
        let scratch = Scratch::with_samples();
        for harmless in ["latest.log", ".#lock"] {
            symlink("nowhere", scratch.path(link).with_file_name(harmless)).unwrap();
        }
        let before = scratch.json(line);
        assert!(before.faults("error").iter().all(|&id| id != "unreadable"), "{}", *before);
        symlink("nowhere", scratch.path(link)).unwrap();
        scratch.json(line).stopped_by("unreadable").says(link);
    }
}

#[test]
fn a_report_is_written_through_a_link() {
    let scratch = with_pair();
    symlink("later.json", scratch.path("r.json")).unwrap();
    symlink("loop.json", scratch.path("loop.json")).unwrap();
    scratch.json("compare o g --report r.json --report loop.json").stopped_by("unwritable").says("loop");
    scratch.saved("later.json").stopped_by("unwritable");
    assert!(scratch.path("r.json").is_symlink() && scratch.path("loop.json").is_symlink());
}

#[test]
fn no_report_reads_as_a_pass_when_a_write_fails() {
    let scratch = with_pair();
    Run::of(scratch.command("compare o g --report r.json").stdout(full_disk())).exits(2);
    scratch.saved("r.json").stopped_by("unwritable");

    // With a few outputs, the JSON is far over three blocks and the Markdown far under.
    for name in ["o/a", "g/a", "o/b", "g/b", "o/c", "g/c"] {
        scratch.write(format!("{name}.json"), "[1]");
    }
    for blocks in [0, 3] {
        scratch.run("compare o g --report r.md").exits(0);
        let line = format!("ulimit -f {blocks}; exec \"$0\" compare o g --report r.md --report r.json");
        Run::of(Command::new("sh").args(["-c", &line, BINARY]).current_dir(scratch.path(""))).exits(2);
        let left = scratch.read("r.md");
        assert!(if blocks == 0 { left.is_empty() } else { left.contains("compare: ERROR") }, "{left}");
    }
}

#[test]
fn help_that_cannot_be_written_is_an_error() {
    Run::of(Scratch::new().command("--help").stdout(full_disk())).exits(2);
}

#[test]
fn a_usage_error_quotes_an_argument_harmlessly() {
    let run = Run::of(Scratch::new().command("compare o g").arg("a\n::error::\x1b[2J")).exits(2);
    assert!(run.stderr.contains(r"a\n::error::") && !run.stderr.contains('\x1b'), "{run:?}");
}

#[test]
fn a_failure_that_needs_a_temporary_file_says_when_there_is_none() {
    let (scratch, values) = (Scratch::new(), (0..3_000_000).map(|at: u64| (at * at % 9973) as f64).collect::<Vec<_>>());
    let rotated = [&values[1_234..], &values[..1_234]].concat();
    scratch.vector("y.npy", "int32", &values);
    scratch.write("o.npz", Archive::of(&npy("int32", &[values.len()], &rotated), true).bytes());
    let run = Run::of(scratch.command("compare o.npz y.npy --format json").env("TMPDIR", "nowhere"));
    run.report().expect("tolerance_exceeded").warns("not_diagnosed");
}

#[test]
fn a_named_pipe_is_refused_instead_of_waited_for() {
    let scratch = with_pair();
    Run::of(Command::new("mkfifo").arg(scratch.path("fifo.npy"))).exits(0);
    scratch.json("compare fifo.npy g/y.npy").stopped_by("unreadable").says("pipe");
}

#[test]
fn an_unreadable_folder_is_an_error_that_hides_nothing_else() {
    let scratch = Scratch::with_samples();
    // Root can read anything, so it runs as another user, who needs a copy of the binary within reach.
    Run::of(Command::new("cp").arg(BINARY).arg(scratch.path("specchk"))).exits(0);
    Run::of(Command::new("chmod").args(["-R", "a+rX"]).arg(scratch.path(""))).exits(0);
    for (folder, line) in [
        ("golden/add", "check out"),
        ("golden/add/outer_bf16", "check out"),
        ("out/add/outer_bf16", "check out"),
        ("golden/add/outer_bf16", "compare out/add golden/add"),
    ] {
        let mut command = Command::new(scratch.path("specchk"));
        command.args(line.split(' ')).args(["--format", "json"]).current_dir(scratch.path(""));
        if scratch.is_owned_by_root() {
            command.uid(65534).gid(65534);
        }
        let allow = |mode| fs::set_permissions(scratch.path(folder), Permissions::from_mode(mode)).unwrap();
        allow(0o000);
        let run = Run::of(&mut command);
        allow(0o755);
        assert_ne!(run.report().stopped_by("unreadable").says("permission denied").says(folder)["summary"]["pass"], 0);
    }
}

#[test]
fn names_that_are_not_utf8_stay_apart() {
    let scratch = Scratch::new();
    let [folder, first, second] =
        [&b"o\xff"[..], b"\xfe.npy", b"\xfd.npy"].map(|name| Path::new(OsStr::from_bytes(name)));
    scratch.vector(folder.join(first), "int8", &[1.0]).vector(folder.join(second), "int8", &[2.0]);
    scratch.vector(Path::new("g").join(first), "int8", &[1.0]).vector(Path::new("g").join(second), "int8", &[1.0]);
    let run = Run::of(scratch.command("compare --format json").arg(folder).arg("g"));
    assert_eq!(run.report().expect("tolerance_exceeded pass").column("file"), r"o\xff/\xfd.npy o\xff/\xfe.npy");

    scratch.write("s.yaml", "inputs: [{name: x}]\noutputs: [{name: y, shape_rule: y.shape = x.shape}]");
    scratch.vector("x.npy", "int8", &[1.0]);
    for input in [OsStr::from_bytes(b"x=o\xff/\xfe.npy"), OsStr::new("x = x.npy")] {
        Run::of(scratch.command("shape s.yaml --format json --input").arg(input)).report().has(json!({"shape": [1]}));
    }
}

/// A kernel that copies its input after `body`. There, `$LINGER` is a process that notes its number and then waits.
fn with_lingering_kernel(body: &str) -> Scratch {
    let scratch = Scratch::new();
    let kernel = format!(
        "note=$PWD/$SPECCHK_CASE; LINGER=\"sh linger.sh $note\"\n\
        started() {{ until [ -e $note ]; do sleep 0.01; done; }}\n\
        {body}\ncp $SPECCHK_DIR/inputs/x.bin $SPECCHK_DIR/outputs/y.bin"
    );
    scratch.write("op.yaml", crate::generate::COPY).write("k.sh", kernel);
    scratch.write("linger.sh", "echo $$ > $1.new; mv $1.new $1; exec sleep 60");
    scratch
}

fn is_running(scratch: &Scratch, note: &str) -> bool {
    let state = fs::read_to_string(format!("/proc/{}/stat", scratch.read(note).trim()));
    state.is_ok_and(|state| !state.contains(") Z "))
}

#[test]
fn no_process_escapes_by_leaving_its_group_its_parent_or_its_environment() {
    for (body, flags, outcome) in [
        ("setsid $LINGER & started", "", "pass"),
        ("(env -i setsid timeout 60 $LINGER 2> /dev/null &); started", "", "pass"),
        ("setsid $LINGER & started; kill 0", "", "crashed"),
        ("timeout 60 $LINGER", "--timeout 2", "timed_out"),
    ] {
        let scratch = with_lingering_kernel(body);
        scratch
            .run(&format!("run op.yaml --count 1 --no-shrink {flags} --format json -- sh k.sh"))
            .report()
            .expect(outcome);
        assert!(!is_running(&scratch, "sweep_001"), "{body}");
    }
}

#[test]
fn the_end_of_one_case_spares_other_cases_and_other_children() {
    // The first case outlasts the process that the second leaves behind, and then needs its own.
    let scratch = with_lingering_kernel(
        "(setsid $LINGER &); started\n\
        until [ -e sweep_001 ] && [ -e sweep_002 ]; do sleep 0.01; done\n\
        if [ $SPECCHK_CASE = sweep_001 ]; then\n\
        while kill -0 $(cat sweep_002); do sleep 0.01; done; sleep 0.1; kill -0 $(cat $note) || exit 1\n\
        fi",
    );
    let line = "sh linger.sh bystander > /dev/null 2>&1 & \
        exec \"$0\" run op.yaml --count 2 --parallel 2 --no-shrink --timeout 30 --format json -- sh k.sh";
    Run::of(Command::new("sh").args(["-c", line, BINARY]).current_dir(scratch.path(""))).report().expect("pass pass");
    assert!(is_running(&scratch, "bystander") && !is_running(&scratch, "sweep_001"));
    Run::of(Command::new("sh").args(["-c", "kill $(cat bystander)"]).current_dir(scratch.path(""))).exits(0);
}

#[test]
fn a_kernel_ends_even_if_specchk_is_killed() {
    let scratch = with_lingering_kernel("timeout 60 $LINGER");
    let mut command = scratch.command("run op.yaml --count 1 -- sh k.sh");
    let mut child = command.env("TMPDIR", scratch.path("")).stdout(Stdio::null()).spawn().unwrap();
    let soon = |holds: &dyn Fn() -> bool| {
        (0..3000).any(|_| holds() || (std::thread::sleep(Duration::from_millis(10)), false).1)
    };
    assert!(soon(&|| scratch.path("sweep_001").exists()));
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(soon(&|| !is_running(&scratch, "sweep_001")));
}
