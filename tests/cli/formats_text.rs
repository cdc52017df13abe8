//! Rows of numbers, as programs, people and spreadsheets save them.

use serde_json::json;

use crate::formats::{EXACTLY, with_fixtures};
use crate::support::{NAN, Scratch, VALUES, repository};

const TABLE: [f64; 4] = [1.5, 2.0, -3.0, NAN];

#[test]
fn savetxt_is_read_exactly() {
    let scratch = with_fixtures();
    for extension in ["txt", "csv", "tsv"] {
        let report = scratch.json(&format!("compare text/table.{extension} text/table.npy {EXACTLY}"));
        report.expect("pass").has(json!({"dtype": "float64", "shape": [2, 3]}));
    }
}

#[test]
fn every_way_to_write_a_table_gives_its_values() {
    let scratch = Scratch::new();
    scratch.tensor("g.npy", "float32", &[2, 2], &TABLE);
    let utf16: Vec<u8> = "\u{feff}1.5\t2\r\n-3\tnan\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        "\u{feff}1.5,2\r\n\r\n,\r\n-3,NaN",
        "1.5,2\r-3,nan\r",
        "  1.500000 \t +2.000000 \n -3.000000  -nan(ind) \n",
        "1.5\t2\t\n-3\tnan\t\n",
        "1.5, 2, \n-3, nan, \n",
        "1.5,\t2\n-3,\tnan\n",
        ";1.5;2\n;-3;nan\n",
        "\"1.5\",\"2\"\n\"-3\",\"nan\"\n",
        "# a, b; \"c\"\n1.5 2 # one, 2\n  # 7 7\n-3 nan\n",
        "1.5,2 # one, 2\n-3,nan\n",
        "sep=;\nResults of the run\n\nleft;right\n1.5;2\n-3;nan\n",
        "1.5\n2\n-3\nnan\n",
        "1.5 2 -3\nnan\n",
    ];
    for text in texts.map(str::as_bytes).into_iter().chain([&utf16[..]]) {
        scratch.write("y.csv", text);
        scratch.expect_each(&format!("compare {EXACTLY}"), &[("y.csv g.npy", "pass"), ("g.npy y.csv", "pass")]);
    }
}

#[test]
fn what_cannot_be_read_is_named() {
    let scratch = Scratch::new();
    scratch.tensor("o.npy", "float32", &[2, 2], &TABLE);
    for (text, words) in [
        ("1,5;2\n-3;nan\n", "`1,5` on line 1, as with a decimal comma"),
        ("1,5\t2\n-3\tnan\n", "decimal comma"),
        ("1,5 2,0\n", "decimal comma"),
        ("\"1,5\",2\n", "decimal comma"),
        ("1,5\n2,5\n3,5\n4,5\n", "decimal comma"),
        ("1,5\n2\n3,5\n4,5\n", "decimal comma"),
        ("1,024.5\n2,048.5\n", "digit groups"),
        ("0,1\n1.5,2\n-3,nan\n", "header"),
        (",0,1\n0,1.5,2\n1,-3,nan\n", "header"),
        ("shape 2 2\n1.5 2\n-3 nan\n", "header"),
        ("a,b,c\n0,1.5,2\n1,-3,nan\n", "first column"),
        ("1.5,2\r\n\r\n# note\r\n-3,oops\r\n", "`oops` instead of a number on line 4"),
        ("#DIV/0!,1\n1.5,2\n-3,nan\n", "missing value"),
        ("NA,NA\n1.5,2\n-3,nan\n", "missing value"),
        ("1.5\t\t2\n-3\tnan\t\n", "empty cell on line 2"),
        ("1.5 2\n-3\nnan\n", "1 number on line 2"),
        ("1.5 2\n-3 1.#INF\n", "`1.#INF`"),
        ("1.5 2\n-3 nan\n# \"open\n7 7\n", "quote on line 3"),
        ("0x3fc0 0x4000\n", "in decimal"),
        ("1.5 2\n-3", "3 numbers, but [2, 2]"),
        ("# nothing\n", "no numbers"),
    ] {
        scratch.write("g.txt", text).json("compare o.npy g.txt").expect("unreadable").says(words);
    }
}

#[test]
fn the_numbers_imply_the_dtype_unless_a_flag_or_the_name_gives_one() {
    let scratch = Scratch::new();
    for (text, name, flags, fields) in [
        ("1 -9007199254740993", "y", "", json!({"dtype": "int64", "shape": [2]})),
        ("18446744073709551615", "y", "", json!({"dtype": "uint64"})),
        ("1 2.0\n3 4", "y", "", json!({"dtype": "float64", "shape": [2, 2]})),
        ("0.1", "y", "--dtype float16", json!({"dtype": "float16", "max": 0.0999755859375})),
        ("1 2 3 4", "y_bfloat16_shape_4x1", "", json!({"dtype": "bfloat16", "shape": [4, 1]})),
    ] {
        scratch.write(format!("{name}.txt"), text).json(&format!("show {name}.txt {flags}")).expect("pass").has(fields);
    }
    scratch.write("a.txt", "9007199254740993").write("b.txt", "9007199254740992");
    scratch.json("compare a.txt b.txt").expect("tolerance_exceeded");
    scratch.vector("floats.npy", "float32", &[1.0, 2.0]).vector("integers.npy", "int8", &[1.0, 2.0]);
    scratch.write("printed.txt", "1 2").write("saved.txt", "1.0e+00 2.0e+00").write("off.txt", "1.0 2.25");
    for pair in ["printed.txt floats.npy", "integers.npy saved.txt", "saved.txt integers.npy", "printed.txt saved.txt"]
    {
        scratch.json(&format!("compare {pair}")).expect("pass");
    }
    scratch.expect_each(
        "compare",
        &[("printed.txt off.txt", "tolerance_exceeded"), ("integers.npy off.txt", "dtype_mismatch")],
    );
    scratch.write("y.txt", "1\n300").json("show y.txt --dtype int8").expect("unreadable").says("300 on line 2");
}

#[test]
fn a_golden_takes_any_shape_and_an_output_keeps_its_columns() {
    let (scratch, values) = (Scratch::new(), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    scratch.write("t.txt", "1 2 3\n4 5 6").write("flat.txt", "1 2 3 4 5 6").raw("r_int8.bin", "int8", &values);
    scratch.tensor("other.npy", "int8", &[3, 2], &values).tensor("deep.npy", "int8", &[2, 1, 3], &values);
    scratch
        .tensor("wide.npy", "int8", &[2, 4], &[1.0, 2.0, 3.0, 9.0, 4.0, 5.0, 6.0, 9.0])
        .write("lengths.txt", "3\n3\n");
    scratch.write("mask.csv", "1,1,1,0").write("g.txt", "1 2 3 0 4 5 6 0");
    scratch.expect_each(
        "compare",
        &[
            ("other.npy t.txt", "pass"),
            ("t.txt other.npy", "shape_mismatch"),
            ("t.txt deep.npy", "pass"),
            ("flat.txt t.txt", "pass"),
            ("r_int8.bin t.txt", "pass"),
            ("wide.npy t.txt --prefix", "pass"),
            ("wide.npy g.txt", "tolerance_exceeded"),
            ("wide.npy g.txt --lengths lengths.txt", "pass"),
            ("wide.npy g.txt --mask mask.csv", "pass"),
            ("flat.txt --formula x --input x=t.txt", "pass"),
        ],
    );
}

#[test]
fn in_a_folder_text_is_a_tensor_only_as_the_partner_of_a_binary_one() {
    let scratch = repository("{name: y}", &["y"]);
    let expect = |outcomes| {
        scratch
            .expect_each("", &[("check out --strict", outcomes), ("compare out/op/c golden/op/c --strict", outcomes)])
    };
    scratch.write("out/op/c/y.txt", "9 9 9 9").write("out/op/c/timing.csv", "0.25");
    expect("pass");
    scratch.remove("out/op/c/y.npy").json("compare out/op/c golden/op/c").expect("tolerance_exceeded");
    scratch.tensor("out/op/c/y.npy", "float32", &[2, 2], &VALUES).remove("out/op/c/y.txt").remove("golden/op/c/y.npy");
    scratch.write("golden/op/c/y.csv", "1,2\n3,4");
    expect("pass");
    scratch.write("golden/op/c/y.csv", "1,2\n3,5");
    expect("tolerance_exceeded");

    scratch.raw("dump/c/output_0_float32.bin", "float32", &VALUES).write("dump/c/golden_0_float32.txt", "1 2 3 40");
    scratch.json("check dump --layout ttk").expect("tolerance_exceeded");
}

#[test]
fn numbers_on_both_sides_are_compared_whatever_their_extensions() {
    for (ours, theirs) in [("z.txt", "z.csv"), ("z_float32.txt", "z.txt")] {
        let scratch = Scratch::new();
        scratch.vector("o/y.npy", "float32", &[1.0, 2.0]).vector("g/y.npy", "float32", &[1.0, 2.0]);
        scratch.write(format!("o/{ours}"), "1.5\n2\n3\n").write(format!("g/{theirs}"), "1.5\n2\n4\n");
        scratch.json("compare o g").expect("pass tolerance_exceeded");
    }
    let scratch = Scratch::new();
    scratch.write("o/z.txt", "1 3\n").write("g/z.pb", b"\x08\x02\x10\x01\x22\x08\0\0\x80\x3f\0\0\0\x40");
    scratch.expect_each("compare --dtype float32", &[("o g", "tolerance_exceeded")]);
}

#[test]
fn an_empty_cell_of_a_single_column_or_row_is_a_missing_value() {
    let scratch = Scratch::new();
    scratch.vector("o.npy", "float32", &[4.0, 0.25]);
    for (text, line) in [
        ("4\n\"\"\n0.25\n", 2),
        ("\"\"\n4\n0.25\n", 1),
        ("y\n4\n0.25\n\"\"\n", 4),
        ("4\r\n\r\n0.25\r\n", 2),
        ("y\n\n4\n0.25\n", 2),
        (";4\n;\n;0.25\n", 2),
        ("4,,0.25\n", 1),
        ("4 \"\" 0.25\n", 1),
    ] {
        let report = scratch.write("g.csv", text).json("compare o.npy g.csv");
        report.expect("unreadable").says(&format!("empty cell on line {line}"));
    }
    for (name, text) in [
        ("g.csv", "\nTitle\n\"\"\n\ny\n4\n# note\n0.25\n\n\n"),
        ("g.csv", "4\r\r\n0.25\r\r\n"),
        ("g.csv", "4,0.25,\n"),
        ("g.txt", "4\n\n0.25\n"),
    ] {
        scratch.write(name, text).json(&format!("compare o.npy {name} {EXACTLY}")).expect("pass");
    }
}

#[test]
fn a_long_line_keeps_every_value_and_every_check() {
    let (scratch, count) = (Scratch::new(), 70_000);
    let values: Vec<f64> = (0..count).map(|at| f64::from(at) + 0.5).collect();
    let row = |delimiter| values.iter().map(f64::to_string).collect::<Vec<_>>().join(delimiter);
    scratch.tensor("o.npy", "float64", &[2, values.len()], &values.repeat(2));
    for delimiter in [",", "\t ", ";"] {
        scratch.write("g.txt", format!("# {0}\n{1}\n{1}", "long".repeat(5000), row(delimiter)));
        scratch.json(&format!("compare o.npy g.txt {EXACTLY}")).expect("pass");
    }
    scratch.write("g.txt", format!("{}\n{}", row(","), row(",").replace(",69000.5", ",,69000.5")));
    scratch.json("compare o.npy g.txt").expect("unreadable").says("empty cell on line 2");
    scratch.write("g.txt", format!("0.{}1e9999", "0".repeat(5000))).json("show g.txt").expect("unreadable");
}
