//! Files as numpy, ml_dtypes and safetensors write them (see tests/scripts/make_fixtures.py), and `show`.

use serde_json::json;

use crate::support::{Archive, INF, NAN, Scratch, encode, npy, npy_bytes, npy_with_header, two_to};

pub const EXACTLY: &str = "--standard allclose --rtol 0 --atol 0";

pub fn with_fixtures() -> Scratch {
    let scratch = Scratch::new();
    scratch.copy("tests/fixtures", ".");
    scratch
}

#[test]
fn every_narrow_code_has_the_value_that_ml_dtypes_gives_it() {
    let scratch = with_fixtures();
    for (dtypes, extension, count) in [
        ("int2 uint2", "npy", 4),
        ("int2 uint2", "bin", 4),
        ("float8_e3m4 float8_e4m3 float8_e4m3b11fnuz", "npy", 256),
        ("int4 uint4 float4_e2m1", "npy", 16),
        ("int4 uint4 float4_e2m1", "bin", 16),
        ("float6_e2m3 float6_e3m2", "npy", 64),
        ("float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0", "npy", 256),
        ("bfloat16", "npy", 649),
    ] {
        for dtype in dtypes.split(' ') {
            scratch
                .json(&format!("compare codes/{dtype}.{extension} values/{dtype}.npy --dtype {dtype} {EXACTLY}"))
                .expect("pass")
                .has(json!({"dtype": dtype, "compared": count}));
        }
    }
}

fn ieee(code: u32, exponent_bits: u32, fraction_bits: u32) -> f64 {
    let (top, one) = ((1 << exponent_bits) - 1, 1 << fraction_bits);
    let (exponent, fraction) = (code >> fraction_bits & top, code % one);
    let unit = two_to(exponent.max(1) as i32 - (top / 2 + fraction_bits) as i32);
    let size = match (exponent, fraction) {
        (_, 0) if exponent == top => INF,
        _ if exponent == top => NAN,
        (0, _) => f64::from(fraction) * unit,
        _ => f64::from(one + fraction) * unit,
    };
    if code >> (exponent_bits + fraction_bits) == 1 { -size } else { size }
}

/// A prefix gives the exponent's width. The exponent is a sign and a magnitude whose leading 1 is implied.
fn hifloat8(code: u32) -> f64 {
    let (sign, rest) = (if code < 128 { 1.0 } else { -1.0 }, code % 128);
    let (width, fraction_bits) = match rest {
        0 => return if code == 0 { 0.0 } else { NAN },
        0x6f => return sign * INF,
        1..8 => return sign * two_to(rest as i32 - 23),
        8..16 => (0, 3),
        16..32 => (1, 3),
        32..64 => (2, 3),
        64..96 => (3, 2),
        _ => (4, 1),
    };
    let (field, lead) = ((rest >> fraction_bits) % (1 << width), (1 << width) / 2);
    let exponent = if field >= lead { -(field as i32) } else { (lead + field) as i32 };
    sign * two_to(exponent) * (1.0 + f64::from(rest % (1 << fraction_bits)) / f64::from(1 << fraction_bits))
}

#[test]
fn every_other_code_has_the_value_that_its_fields_give_it() {
    type Decoder = fn(u32) -> f64;
    let rows: [(&str, &str, u32, Decoder); 4] = [
        ("float16", "<f2", 65536, |code| ieee(code, 5, 10)),
        ("bfloat16", "<V2", 65536, |code| ieee(code, 8, 7)),
        ("hifloat8", "<V1", 256, hifloat8),
        ("float4_e1m2", "<V1", 16, |code| f64::from(code % 8) * if code < 8 { 0.25 } else { -0.25 }),
    ];
    for (dtype, descr, count, value) in rows {
        let width = if count > 256 { 2 } else { 1 };
        let codes: Vec<u8> = (0..count).flat_map(|code| code.to_le_bytes().into_iter().take(width)).collect();
        let scratch = Scratch::new();
        scratch.write("a.npy", npy_bytes(descr, &[count as usize], &codes));
        scratch.vector("g.npy", "float64", &(0..count).map(value).collect::<Vec<_>>());
        scratch.json(&format!("compare a.npy g.npy --dtype {dtype} {EXACTLY}")).expect("pass");
    }
}

#[test]
fn every_container_holds_every_dtype() {
    let scratch = with_fixtures();
    let values = [0.0, 1.0, 2.0, 3.0, 12.0, 96.0];
    let complex: Vec<f64> = values.iter().flat_map(|&real| [real, -1.0]).collect();
    let common = "bool complex64 float16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64";
    for (files, own) in [
        ("stored.npz deflated.npz big_endian.npz zip64.npz", "complex128"),
        ("all.safetensors", "bfloat16 float8_e4m3fn float8_e5m2"),
    ] {
        for file in files.split(' ') {
            for dtype in common.split(' ').chain(own.split(' ')) {
                let golden = format!("{file}.golden/{dtype}.npy");
                match dtype {
                    "bool" => scratch.tensor(golden, "bool", &[2, 3], &[0.0, 0.0, 1.0, 1.0, 1.0, 1.0]),
                    "complex64" | "complex128" => scratch.tensor(golden, "complex128", &[2, 3], &complex),
                    _ => scratch.tensor(golden, "float64", &[2, 3], &values),
                };
                scratch
                    .json(&format!("compare plain/{file} {file}.golden --output {dtype} {EXACTLY}"))
                    .expect("pass")
                    .has(json!({"dtype": dtype, "compared": 6}));
            }
        }
    }
}

#[test]
fn every_layout_reads_as_the_same_array_on_either_side() {
    let scratch = with_fixtures();
    let mut values: Vec<f64> = (0..24).map(f64::from).collect();
    scratch.tensor("same.npy", "float32", &[2, 3, 4], &values);
    let data = encode("float32", &values).1;
    let python_2 = npy_with_header("{'descr': '<f4', 'fortran_order': False, 'shape': (2L, 3L, 4L), }", &data);
    scratch.write("layouts/python_2.npy", &python_2).write("layouts/magic_wins.bin", &python_2);
    scratch.write("layouts/UPPER.RAW", &data);
    values[6] = -1.0;
    scratch.tensor("other.npy", "float32", &[2, 3, 4], &values);
    let files: Vec<_> =
        std::fs::read_dir(scratch.path("layouts")).unwrap().map(|file| file.unwrap().file_name()).collect();
    assert_eq!(files.len(), 12);
    for file in files.iter().map(|file| format!("layouts/{}", file.display())) {
        scratch.json(&format!("compare {file} same.npy --standard exact")).expect("pass");
        let report = scratch.json(&format!("compare other.npy {file}"));
        report.expect("tolerance_exceeded").has(json!({"mismatches": 1}));
        assert_eq!(report.only()["worst"][0]["index"], json!([0, 1, 2]), "{file}");
    }
}

#[test]
fn a_fortran_matrix_of_whole_squares_is_transposed() {
    let scratch = Scratch::new();
    for (descriptor, dtype) in [("<f2", "float16"), ("<f4", "float32")] {
        let by_columns: Vec<f64> = (0..72 * 24).map(|at| f64::from(at % 72 * 24 + at / 72)).collect();
        let header = format!("{{'descr': '{descriptor}', 'fortran_order': True, 'shape': (72, 1, 24), }}");
        scratch.write("fortran.npy", npy_with_header(&header, &encode(dtype, &by_columns).1));
        scratch.tensor("plain.npy", dtype, &[72, 1, 24], &(0..72 * 24).map(f64::from).collect::<Vec<_>>());
        scratch.json("compare fortran.npy plain.npy --standard exact").expect("pass");
    }
}

#[test]
fn layouts_that_span_many_tiles_keep_every_element_in_its_place() {
    const SHAPE: [usize; 3] = [131, 97, 211];
    let count = SHAPE.iter().product();
    let mut values: Vec<f64> = (0..count).map(|at| at as f64).collect();
    let by_columns = (0..count).map(|at| ((at % 131 * 97 + at / 131 % 97) * 211 + at / (131 * 97)) as f64);
    let header = "{'descr': '<f4', 'fortran_order': True, 'shape': (131, 97, 211), }";
    let fortran = npy_with_header(header, &encode("float32", &by_columns.collect::<Vec<_>>()).1);
    let scratch = Scratch::new();
    scratch.write("deflated.npz", Archive::of(&npy("float32", &SHAPE, &values), true).bytes());
    scratch.write("fortran.npz", Archive::of(&fortran, true).bytes()).write("fortran.npy", fortran);
    values[(120 * 97 + 5) * 211 + 200] = -1.0;
    scratch.tensor("planted.npy", "float32", &SHAPE, &values);
    for file in ["fortran.npy", "deflated.npz", "fortran.npz"] {
        let report = scratch.json(&format!("compare {file} planted.npy --standard exact --jobs 3"));
        report.expect("tolerance_exceeded").has(json!({"mismatches": 1, "compared": count}));
        assert_eq!(report.only()["worst"][0]["index"], json!([120, 5, 200]), "{file}");
    }
    scratch.expect_each(
        "compare --standard exact",
        &[("fortran.npz deflated.npz", "pass"), ("fortran.npy fortran.npz", "pass")],
    );
}

#[test]
fn packed_values_start_in_the_low_nibble() {
    let scratch = Scratch::new();
    scratch.write("odd.bin", [0xf2, 0x57]).vector("g.npy", "int8", &[2.0, -1.0, 7.0]);
    scratch.json("compare odd.bin g.npy --dtype int4").expect("pass").has(json!({"shape": [3]}));
    let header = br#"{"y":{"dtype":"F4","shape":[2,2],"data_offsets":[0,2]}}"#;
    scratch.write("f4.safetensors", [&(header.len() as u64).to_le_bytes()[..], header, &[0x71, 0x2c]].concat());
    scratch.write("g.json", "[[0.5, 6], [-2, 1]]");
    scratch
        .json(&format!("compare f4.safetensors g.json {EXACTLY}"))
        .expect("pass")
        .has(json!({"dtype": "float4_e2m1"}));
}

#[test]
fn json_is_read_as_python_writes_it() {
    let scratch = with_fixtures();
    scratch
        .vector("a.npy", "float32", &[NAN, INF, -INF, 150.0])
        .write("g.json", "\u{feff}[NaN, Infinity, -Infinity, 1.5e2]");
    scratch.write("number.json", "2.5").write("rows.json", "[[], [], []]");
    scratch.expect_each(
        "compare",
        &[("a.npy g.json", "pass"), ("odd/scalar.npy number.json", "pass"), ("odd/empty.npy rows.json", "pass")],
    );
}

#[test]
fn show_summarises_the_finite_values() {
    let scratch = with_fixtures();
    scratch.tensor("t.npy", "float16", &[2, 3], &[-2.0, NAN, 7.0, INF, -INF, 1.0]).raw("r.bin", "int32", &[4.0, 9.0]);
    scratch.write("m.status", "DYN_OFF");
    for (words, outcome, fields) in [
        (
            "t.npy",
            "pass",
            json!({"dtype": "float16", "shape": [2, 3], "min": -2, "max": 7, "mean": 2, "nan": 1, "inf": 2}),
        ),
        ("odd/scalar.npy", "pass", json!({"shape": [], "mean": 2.5})),
        ("odd/empty.npy", "pass", json!({"shape": [3, 0], "min": null, "mean": null})),
        ("r.bin --dtype int32 --shape 2x1", "pass", json!({"name": "r", "shape": [2, 1], "mean": 6.5})),
        ("r.bin", "ambiguous_dtype", json!({"dtype": null})),
        ("m.status", "skip", json!({"marker": "DYN_OFF"})),
    ] {
        scratch.json(&format!("show {words}")).expect(outcome).has(fields);
    }
    assert!(scratch.run("show t.npy").exits(0).stdout.contains("float16[2, 3]"));
}

#[test]
fn float8_e4m3_by_name_is_doubted_if_it_holds_nan() {
    let scratch = Scratch::new();
    // 0x7e is 448 in float8_e4m3fn.
    for name in ["y_float8_e4m3", "y_fp8_e4m3", "y"] {
        scratch.write(format!("{name}.bin"), [0x38, 0x7e]);
    }
    scratch
        .write("sound_float8_e4m3.bin", [0x38, 0x78])
        .write("nan.json", "[1, NaN]")
        .write("inf.json", "[1, Infinity]");
    scratch.json("compare y_float8_e4m3.bin nan.json").expect("ambiguous_dtype").says("float8_e4m3fn");
    scratch.json("show y_float8_e4m3.bin").warns("dtype_in_name").says("float8_e4m3fn");
    scratch.json("show y_fp8_e4m3.bin --strict").expect("pass").has(json!({"dtype": "float8_e4m3fn", "max": 448}));
    scratch.expect_each(
        "compare --strict",
        &[("y.bin nan.json --dtype float8_e4m3", "pass"), ("sound_float8_e4m3.bin inf.json", "pass")],
    );
}

#[test]
fn longdouble_is_refused_by_name() {
    with_fixtures().json("show parts/longdouble.npy").expect("unreadable").says("numpy's longdouble").says("float64");
}

#[test]
fn arrays_of_other_things_are_refused_by_name() {
    let report = with_fixtures().json("show odd");
    report.expect("unreadable unreadable unreadable pass pass").says("object").says("string").says("structured");
}
