//! A file that cannot be used is refused with its name, what is wrong and what to do.

use crate::support::{Archive, Scratch, VALUES, in_repository, npy, npy_bytes, npy_with_header, slightly_off, text_of};

fn whole(count: usize) -> Vec<u8> {
    npy("float32", &[count], &(0..count).map(|at| at as f64).collect::<Vec<_>>())
}

/// On either side, against the undamaged `whole(count)`.
#[track_caller]
fn check_refusal(name: &str, content: &[u8], count: usize, words: &[&str]) {
    let scratch = Scratch::new();
    scratch.write(name, content).write("whole.npy", whole(count));
    for pair in [format!("{name} whole.npy"), format!("whole.npy {name}")] {
        let report = scratch.json(&format!("compare {pair}"));
        report.stopped_by("unreadable").says(name);
        for words in words {
            report.says(words);
        }
        assert!(!text_of(&report["diagnostics"][0]["suggested_fix"]).is_empty(), "{}", *report);
    }
}

#[test]
fn a_cut_file_gives_both_sizes() {
    let file = whole(50);
    check_refusal("cut.npy", &file[..file.len() - 3], 50, &["200", "197"]);
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let safetensors = std::fs::read(in_repository("tests/fixtures/layouts/single.safetensors")).unwrap();
    for (name, file) in
        [("cut.npy", whole(24)), ("cut.npz", Archive::of(&whole(24), true).bytes()), ("cut.safetensors", safetensors)]
    {
        for length in (0..file.len()).step_by(13).chain([file.len() - 1]) {
            check_refusal(name, &file[..length], 24, &[]);
        }
    }
}

#[test]
fn a_foreign_file_gets_its_own_advice() {
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 328\n", "5e".repeat(32));
    for name in
        ["y.npy", "y.npz", "y.safetensors", "y.bin", "y.json", "y.pt", "y.pb", "y.txt", "y.safetensors.index.json"]
    {
        check_refusal(name, pointer.as_bytes(), 4, &["git lfs pull"]);
    }
    check_refusal("y.pt", b"PK\x03\x04", 4, &["zip archive"]);
    check_refusal("y.npy", &Archive::of(&whole(4), false).bytes(), 4, &[".npz"]);
    check_refusal("y.npy", b"\x1f\x8b\x08\x00", 4, &["gzip"]);
    check_refusal("y.dat", b"0,1,2,3", 4, &[".bin"]);
    check_refusal("y.json", b"[0, 1, 2,", 4, &[]);
}

#[test]
fn a_pickle_in_a_folder_is_not_overlooked() {
    let scratch = Scratch::new();
    scratch.write("o/y.npy", whole(4)).write("g/y.npy", whole(4)).write("o/z.pt", "PK").write("g/z.pt", "PK");
    scratch.json("compare o g").expect("pass unreadable").says("z.pt");
}

#[test]
fn a_header_that_makes_no_sense_is_refused() {
    for header in [
        "{'descr': '<f4', 'fortran_order': False}",
        "{'descr': '<f4', 'fortran_order': False, 'shape': (-4,)}",
        "{'descr': '<f3', 'fortran_order': False, 'shape': (4,)}",
        "[1, 2",
    ] {
        check_refusal("y.npy", &npy_with_header(header, &[0; 16]), 4, &[]);
    }
    // The product of these is 0 in 64 bits.
    let scratch = Scratch::new();
    scratch.write("y.npy", npy_bytes("<f4", &[1 << 16; 4], &[]));
    assert_eq!(scratch.json("show y.npy")["verdict"], "error");
}

/// Small members are read whole, and large ones in tiles.
fn check_archives(deflated: bool, damage: fn(&mut Archive), words: &[&str]) {
    for count in [6, 1_200_000] {
        let mut archive = Archive::of(&whole(count), deflated);
        let scratch = Scratch::new();
        scratch.write("y.npz", archive.bytes()).write("g.npy", whole(count)).json("compare y.npz g.npy").expect("pass");
        damage(&mut archive);
        check_refusal("y.npz", &archive.bytes(), count, words);
    }
}

#[test]
fn a_member_that_lies_about_its_size_is_refused() {
    for deflated in [false, true] {
        check_archives(deflated, |archive| archive.length -= 4, &[]);
        check_archives(deflated, |archive| archive.length = 2_000_000_000, &[]);
    }
}

#[test]
fn a_deflated_member_with_a_wrong_checksum_is_refused() {
    check_archives(true, |archive| archive.crc32 ^= 1, &["checksum"]);
}

#[test]
fn a_stored_member_with_a_wrong_checksum_is_refused() {
    check_archives(false, |archive| archive.crc32 ^= 1, &["checksum"]);
}

#[test]
fn trailing_bytes_are_a_warning() {
    let scratch = Scratch::new();
    scratch.write("a.npy", [whole(4), vec![7; 5]].concat()).write("g.npy", whole(4));
    scratch.json("compare a.npy g.npy").expect("pass").warns("trailing_bytes");
}

#[test]
fn as_text_a_fault_that_stops_the_run_goes_to_standard_error() {
    let run = Scratch::new().write("golden.npy", whole(4)).run("compare goldn.npy golden.npy").exits(2);
    assert!(run.stdout.is_empty() && run.stderr.contains("did you mean `golden.npy`"), "{run:?}");
}

#[test]
fn a_damaged_golden_does_not_vanish_from_its_folder() {
    let no_members = [b"PK\x05\x06".as_slice(), &[0; 18]].concat();
    let pointer = b"version https://git-lfs.github.com/spec/v1\n".to_vec();
    for (name, content) in [("z.json", Vec::new()), ("z.json", pointer), ("z.npz", no_members)] {
        slightly_off().write(format!("g/{name}"), content).json("compare o g --rtol 0.1").expect("pass no_output");
    }
    slightly_off().write("g/settings.json", "{}").json("compare o g --rtol 0.1").expect("pass");
}

#[test]
fn an_archive_that_counts_too_few_members_is_refused() {
    let mut archive = Archive::of(&npy("float32", &[4], &VALUES), false).bytes();
    let end = archive.split_off(archive.len() - 22);
    let record = archive[archive.len() - 51..].to_vec();
    let mut with_second = [archive, record[..46].to_vec(), b"z.npy".to_vec(), end].concat();
    // The directory's size is right, and only its count is short.
    let size = with_second.len() - 10;
    with_second[size] *= 2;
    slightly_off().write("a.npz", with_second).json("show a.npz").stopped_by("unreadable").says("more members");
}
