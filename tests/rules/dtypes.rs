//! Dtype rules and promotion.

use specchk::{Dtype, Inputs, Spec};

const SECTIONS: &str = "
inputs:
  - {name: a, dtype_set: [float32, float64]}
  - {name: b, dtype_set: [float16, float32]}
  - {name: packed, dtype_set: [uint1]}
  - {name: free}
attributes: [{name: to, type: string, default: bf16}]
";

/// The dtype, or else the finding, or else `null`.
pub fn dtype(expression: &str, inputs: &Inputs) -> String {
    let text = format!("{SECTIONS}outputs: [{{name: y, shape_rule: y = (), dtype_rule: \"y.dtype = {expression}\"}}]");
    let shapes = Spec::parse("spec.yaml", &text).unwrap().shapes(inputs).unwrap();
    let finding = shapes.diagnostics.first().map(|finding| format!("{} {}", finding.severity, finding.rule_id));
    shapes.outputs[0].dtype.clone().or(finding).unwrap_or("null".to_owned())
}

#[test]
fn a_dtype_is_null_until_something_decides_it() {
    let to_complex = "np.complex64 if a.dtype == np.float32 else np.complex128";
    for (expression, expected) in [
        ("np.bool_", "bool"),
        ("'qint8'", "qint8"),
        ("to", "bfloat16"),
        ("packed", "uint1"),
        ("np.promote_types(b, np.float32)", "float32"),
        ("np.promote_types(a.dtype, b.dtype)", "null"),
        ("free.dtype", "null"),
        (to_complex, "null"),
    ] {
        assert_eq!(dtype(expression, &Inputs::default()), expected, "{expression}");
    }
    assert_eq!(dtype(to_complex, &Inputs::default().dtype("a", Dtype::Float32)), "complex64");
    assert_eq!(dtype(to_complex, &Inputs::default().dtype("a", Dtype::Float64)), "complex128");
}

#[test]
fn a_faulty_rule_is_an_error_only_once_dtypes_are_given() {
    for (expression, code) in [
        ("missing.dtype", "unresolved_symbol"),
        ("np.flaot16", "dsl_eval_error"),
        ("np.promote_types('decimal', np.float32)", "dsl_eval_error"),
        ("np.promote_types(np.qint8, np.float32)", "dsl_eval_error"),
        ("3", "dsl_eval_error"),
        ("(", "dsl_parse_error"),
    ] {
        assert_eq!(dtype(expression, &Inputs::default()), format!("warning dtype_closure.{code}"));
        assert_eq!(
            dtype(expression, &Inputs::default().dtype("a", Dtype::Float32)),
            format!("error dtype_closure.{code}")
        );
    }
}

#[test]
fn types_that_numpy_lacks_promote_by_the_spec_format() {
    let narrow = ["float4_e2m1", "float4_e1m2", "float8_e4m3fn", "float8_e5m2", "float8_e8m0", "hifloat8"];
    let promoted = |names: &[&str]| dtype(&format!("np.result_type(np.{})", names.join(", np.")), &Inputs::default());
    for name in narrow.into_iter().chain(["uint1", "int4", "uint4", "bfloat16", "complex32"]) {
        assert_eq!(promoted(&[name, name]), name);
    }
    for name in narrow {
        for (other, common) in [
            ("int8", "float16"),
            ("int32", "float64"),
            ("float16", "float16"),
            ("bfloat16", "bfloat16"),
            ("float32", "float32"),
            ("float64", "float64"),
            ("complex64", "complex64"),
            (narrow[usize::from(name == narrow[0])], "float16"),
        ] {
            assert_eq!(promoted(&[name, other]), common, "{name} with {other}");
        }
    }
    for row in [
        "uint1 bool uint1",
        "uint1 int4 int4",
        "uint1 uint4 uint4",
        "uint1 int8 int8",
        "uint1 uint8 uint8",
        "uint1 float16 float16",
        "int4 bool int4",
        "int4 uint4 int8",
        "int4 int16 int16",
        "int4 bfloat16 bfloat16",
        "uint4 float16 float16",
        "bfloat16 float16 float32",
        "float16 float32 bfloat16 float32",
        "complex32 float16 complex64",
        "complex32 int32 complex64",
        "complex32 complex128 complex128",
    ] {
        let names: Vec<&str> = row.split(' ').collect();
        let (common, operands) = names.split_last().unwrap();
        assert_eq!(promoted(operands), *common, "{row}");
    }
}
