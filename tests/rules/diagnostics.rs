//! Each fault has its code, its place in the file and a fix.

use specchk::{Inputs, Spec, Verdict};

use crate::support::{BATCHED, answer, run};

#[test]
fn faults_have_a_code_a_place_and_a_fix() {
    for (rule, code, starts_at, fix) in [
        (" ", "dsl_parse_error", "\" \"", "write a statement"),
        ("y.shape = (1,", "dsl_parse_error", "(1,", "close it"),
        ("y.shape = 1 +", "dsl_parse_error", "+", "finish it"),
        ("t = 1 y.shape = ()", "dsl_parse_error", "y.shape", "line break"),
        ("1 = y", "dsl_parse_error", "1 =", "put a name"),
        ("y.shape = w.shape", "unresolved_symbol", "w.", "`x`"),
        ("y.shape = () if flag else (1,)", "unresolved_symbol", "flag", "`x`"),
        ("y.shape = (M,)", "unresolved_symbol", "M,", "x.shape[-2]"),
        ("out.shape = x.shape", "unresolved_symbol", "out", "rule of `y`"),
        ("rows = x.shape", "unresolved_symbol", "rows", "y.shape = ..."),
        ("y.shape = x.shpae", "dsl_eval_error", "x.", "`shape`"),
        ("y.shape = np.broadcast_shape(x.shape)", "dsl_eval_error", "np.", "`np.broadcast_shapes`"),
        ("y.shape = (ceil(1.5),)", "dsl_eval_error", "ceil", "`math.ceil`"),
        ("y.shape = np.reduce_shape(x.shape, keepdim=True)", "dsl_eval_error", "keepdim", "`keepdims`"),
        ("y.shape = x.shape[-1]", "dsl_eval_error", "x.", "(n,)"),
        ("y.shape = x.shape + 1", "dsl_eval_error", "x.", "(n,)"),
        ("y.shape = (False,)", "dsl_eval_error", "(False", "int()"),
        ("y.shape = (6 / 3,)", "dsl_eval_error", "(6", "//"),
        ("y.shape = (np.ceil(x.shape[-1] / 3),)", "dsl_eval_error", "(np", "int()"),
        ("y.shape = (2, -1)", "dsl_eval_error", "(2", "-1"),
        ("y.shape = (1 + 5 % 0,)", "dsl_eval_error", "5 %", "divisor"),
        ("y.shape = x.shape; y.shape[0] = 1", "dsl_eval_error", "y.shape[0]", "list("),
        ("import sys; y = ()", "dsl_eval_error", "import", "always there"),
        ("for d in x.shape: pass", "dsl_eval_error", "for", "comprehension"),
        ("y = () if 1 else x.__dict__", "dsl_eval_error", "x.__", "`__`"),
        ("y = () if 1 else __import__('sys')", "dsl_eval_error", "__import", "docs/rules.md"),
        ("y = () if 1 else lambda: 0", "dsl_eval_error", "lambda", "in place"),
        ("y = (x.shape[-2:][2],)", "incompatible_dims", "x.", "-2 to 1"),
        ("t = x.shape + x.shape; y = (1,) + t", "folded_dim_misuse", "x.shape +", "broadcast"),
    ] {
        let shapes = run(BATCHED, rule, &Inputs::default());
        assert_eq!(answer(&shapes), format!("null, error {code}"), "{rule}");
        let finding = &shapes.diagnostics[0];
        let line = format!("outputs: [{{name: y, shape_rule: \"{rule}\"}}]");
        assert!(line[finding.column.unwrap() - 1..].starts_with(starts_at), "{rule}: {finding}");
        assert!(finding.suggested_fix.as_ref().unwrap().contains(fix), "{rule}: {finding}");
        assert_eq!(finding.field_path.as_deref(), Some("outputs[0].shape_rule"));
    }
}

#[test]
fn the_place_is_exact_in_every_scalar_style_and_encoding() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("spec.yaml");
    for (rule, line, column) in [
        ("|\n      # 卷积\n      n = '通道'; y = kernal.shape\n", 7, 21),
        (">-\n      n = '通道';\n      y = kernal.shape\n", 7, 11),
        ("n = '通道'; y = kernal.shape\n", 5, 31),
        ("n = '通道';\n      y = kernal.shape\n", 6, 11),
        ("'n = ''通道''; y = kernal.shape'\n", 5, 34),
        ("\"n = \\\"\\u901a道\\\"\\ny = kernal.shape\"\n", 5, 39),
    ] {
        let text =
            format!("# 算子\ninputs: [{{name: kernel, shape: [C]}}]\noutputs:\n  - name: y\n    shape_rule: {rule}");
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.into_bytes(), windows.into_bytes(), utf16] {
            std::fs::write(&path, bytes).unwrap();
            let shapes = Spec::load(&path).unwrap().shapes(&Inputs::default()).unwrap();
            let finding = &shapes.diagnostics[0];
            assert_eq!((finding.line, finding.column), (Some(line), Some(column)), "{rule}");
            assert_eq!(finding.suggested_fix.as_deref(), Some("did you mean `kernel`?"));
        }
    }
}

#[test]
fn one_run_reports_every_faulty_rule() {
    let text = "
outputs:
  - {name: a, shape_rule: a = (}
  - {name: b, shape_rule: b = ()}
  - {name: c, shape_rule: c = b.shape}
  - {name: d}
  - {name: e, shape_rule_kind: numpy}
  - {name: f, shape_rule: [1]}
  - {name: g, shape_rule_kind: textual_only}";
    let shapes = Spec::parse("spec.yaml", text).unwrap().shapes(&Inputs::default()).unwrap();
    let lines: Vec<_> = shapes.diagnostics.iter().filter_map(|finding| finding.line).collect();
    assert_eq!(lines, [3, 5, 6, 7, 8]);
    let verdicts = [0, 1, 6].map(|output| shapes.outputs[output].verdict);
    assert_eq!(verdicts, [Verdict::Fail, Verdict::Pass, Verdict::Skip]);
}
