//! What rules give for inputs whose shapes are not known.

use specchk::Inputs;

use crate::support::{BATCHED, check, check_symbolic, declare, run};

#[test]
fn a_fold_stays_folded_while_places_count_from_the_ends() {
    check_symbolic(
        BATCHED,
        &[
            ("x.shape", "[...b, M, K]"),
            ("y = tuple(x.shape)", "[...b, M, K]"),
            ("x.shape[:-2]", "[...b]"),
            ("x.shape[-2:]", "[M, K]"),
            ("(x.shape[-1],)", "[K]"),
            ("()", "[]"),
            ("x.shape[:-1] + [6]", "[...b, M, 6]"),
            ("(*x.shape, 3)", "[...b, M, K, 3]"),
            ("(5,) + x.shape", "[5, ...b, M, K]"),
            ("*rest, m, k = x.shape; y.shape = (*rest, k, m)", "[...b, K, M]"),
            ("y.shape = list(x.shape); y.shape[-2] = 1; y.shape.insert(0, y.shape.pop())", "[K, ...b, 1]"),
            ("assert x.ndim >= 2; y = x.shape", "[...b, M, K]"),
            ("(x.shape[-1:] + x.shape[:-1])", "[K, ...b, M], warning folded_dim_misuse"),
            ("x.shape + x.shape", "null, error folded_dim_misuse"),
            ("x.shape[:-2] * 2", "null, error folded_dim_misuse"),
            ("(x.shape + x.shape)[-1:]", "[K]"),
        ],
    );
}

#[test]
fn an_answer_that_turns_on_rank_is_given_for_each() {
    check_symbolic(
        BATCHED,
        &[
            ("(len(x.shape), x.shape[0])", "2: [2, M] | 3: [3, b[0]] | 4: [4, b[0]]"),
            ("x.shape[1:]", "2: [K] | 3: [M, K] | 4: [b[1], M, K]"),
            ("x.shape[::-1]", "2: [K, M] | 3: [K, M, b[0]] | 4: [K, M, b[1], b[0]]"),
            ("(x.size // x.shape[-1],)", "2: [M] | 3: [b[0] * M] | 4: [b[0] * b[1] * M]"),
            ("(x.shape[2],)", "2: null | 3: [K] | 4: [M], warning rank_unhandled"),
            ("assert x.ndim == 2; y = x.shape", "2: [M, K] | 3: null | 4: null, warning rank_unhandled"),
            ("(x.shape[4],)", "null, error incompatible_dims"),
            ("assert x.ndim == 2; y = (0.5,)", "null, error dsl_eval_error"),
        ],
    );
}

#[test]
fn one_answer_for_all_ranks_is_a_plain_shape() {
    check_symbolic(
        BATCHED,
        &[
            ("(x.shape[x.ndim - 1],)", "[K]"),
            ("[d for d in x.shape]", "[...b, M, K]"),
            ("[1 if i == x.ndim - 2 else d for i, d in enumerate(x.shape)]", "[...b, 1, K]"),
        ],
    );
    check_symbolic("inputs: [{name: x, shape: [...b, N], rank_range: [1, 1]}]", &[("x.shape[:1]", "[N]")]);
    check_symbolic(
        &declare("x: ...a; z: ...b"),
        &[("[d for d in np.broadcast_shapes(x.shape, z.shape)]", "[...broadcast(a, b)]")],
    );
}

#[test]
fn only_the_ranks_that_matter_are_listed() {
    let inputs = "inputs: [{name: x, shape: [...a, M], rank_range: [1, 2]}, {name: z, shape: [...b, N]}]";
    check_symbolic(inputs, &[("(x.shape[0], z.shape[z.ndim - 1])", "1: [M, N] | 2: [a[0], N]")]);
    let four = declare("p: ...p; q: ...q; r: ...r; s: ...s");
    check_symbolic(&four, &[("(p.ndim + q.ndim + r.ndim + s.ndim,)", "null, info undecided")]);
    let three = run(&four, "y = (p.ndim, q.ndim, r.ndim)", &Inputs::default());
    assert_eq!(three.outputs[0].by_rank.as_ref().unwrap().len(), 729);
}

#[test]
fn sizes_print_in_a_normal_form() {
    let sections = declare("x: H, N");
    for (size, expected) in [
        ("n + n", "2 * N"),
        ("n * 1 + n // 1 * 0", "N"),
        ("n * 0", "0"),
        ("n // 4", "N // 4"),
        ("n * 3 // 2", "3 * N // 2"),
        ("n // 2 * 3", "3 * (N // 2)"),
        ("n // 2 // 4", "N // 8"),
        ("n // 2 + 1", "N // 2 + 1"),
        ("-(-n // 16)", "(N + 15) // 16"),
        ("(h + 4 - 5) // 1 + 1", "H"),
        ("(h + 2 - 3) // 2 + 1", "(H + 1) // 2"),
        ("(h - 3) // 2 + 1", "(H - 1) // 2"),
        ("h * n // n", "H"),
        ("(h + 1) * n // (h + 1)", "N"),
        ("h // (2 * n)", "H // (2 * N)"),
        ("(4 * n + 6) % 4", "2"),
        ("(n + 1) ** 2 - n * n", "2 * N + 1"),
        ("9 - n", "9 - N"),
        ("max(n, 0) + min(n, n + 1)", "2 * N"),
        ("max(1, n)", "max(N, 1)"),
        ("math.ceil(h / 2)", "(H + 1) // 2"),
        ("int(np.floor((h - 3) / 3 + 1))", "H // 3"),
        ("int(h * 1.5)", "3 * H // 2"),
    ] {
        check_symbolic(&sections, &[(&format!("h, n = x.shape; y = ({size},)"), &format!("[{expected}]"))]);
    }
    check_symbolic(
        &sections,
        &[
            ("(int(x.shape[0] * 0.1),)", "null, info undecided"),
            ("(int(x.shape[0] / 49 * 49),)", "null, info undecided"),
            ("(x.shape[0] // 0,)", "null, error dsl_eval_error"),
            ("(x.shape[0] // 2.0,)", "null, error dsl_eval_error"),
            ("(-1 - x.shape[0],)", "null, error dsl_eval_error"),
            ("(x.shape[0] * -1,)", "[-H], warning dsl_eval_error"),
        ],
    );
}

#[test]
fn a_branch_is_decided_by_a_range_or_not_at_all() {
    let sections = declare("x: M, K") + "\nshape_constraints: {symbols: {M: {kind: dim, range: [2, 64]}}}";
    let on_last = "(4,) if x.shape[-1] == 1 else (8,)";
    check_symbolic(
        &sections,
        &[
            ("(4,) if x.shape[0] > 1 else (8,)", "[4]"),
            ("(4,) if x.shape[0] in (0, 1, 65) else (8,)", "[8]"),
            ("(4,) if x.shape == (1, 1) else (8,)", "[8]"),
            ("(min(x.shape[0], 64), x.shape[0] // 128)", "[M, 0]"),
            ("assert x.shape[1] % 2 == 0; y = x.shape", "[M, K]"),
            ("assert x.shape[0] > 64; y = x.shape", "null, error incompatible_dims"),
            (on_last, "null, info undecided"),
        ],
    );
    check(&sections, &Inputs::default().shape("x", [5, 1]), &[(on_last, "[4]")]);
    let undecided = run(&sections, &format!("y = {on_last}"), &Inputs::default());
    assert_eq!(undecided.diagnostics[0].suggested_fix.as_deref(), Some("pass `--input x=SHAPE`"));
}

#[test]
fn broadcasting() {
    for (inputs, expected) in [
        ("x: ...d; z: ...d", "[...d]"),
        ("x: ...p, N; z: ...q, N", "[...broadcast(p, q), N]"),
        ("x: ...real; z: ...imag", "[...broadcast(real, imag)]"),
        ("x: ...p, M, K; z: K", "[...p, M, K]"),
        ("x: M, K; z: M, K", "[M, K]"),
        ("x: M, 1; z: 1, K", "[M, K]"),
        ("x: K; z: 6", "[6]"),
        ("x: P; z: Q", "[broadcast(P, Q)], warning incompatible_dims"),
        ("x: 2; z: 5", "null, error incompatible_dims"),
    ] {
        check_symbolic(&declare(inputs), &[("np.broadcast_shapes(x.shape, z.shape)", expected)]);
    }
    check_symbolic(
        "inputs: [{name: x, shape: [...a], rank_range: [0, 2]}, {name: z, shape: [N]}]",
        &[
            (
                "np.broadcast_shapes(x.shape, z.shape)",
                "0: [N] | 1: [broadcast(a[0], N)] | 2: [a[0], broadcast(a[1], N)]",
            ),
            ("np.broadcast_shapes(z.shape, (1,), z.shape)", "[N]"),
            ("h = (z.shape[0] // 2,); y = np.broadcast_shapes(h, h)", "[N // 2]"),
            ("np.broadcast_shapes()", "null, error dsl_eval_error"),
        ],
    );
    for order in ["p, q, r", "p, r, q", "q, p, r", "q, r, p", "r, p, q", "r, q, p"] {
        let rule = format!("p, q, r = (2, 6), x.shape, (2, 7); y = np.broadcast_shapes({order})");
        check_symbolic(&declare("x: 2, N"), &[(&rule, "null, error incompatible_dims")]);
    }
}

#[test]
fn reducing() {
    check_symbolic(
        BATCHED,
        &[
            ("np.reduce_shape(x.shape)", "[...b, M]"),
            ("np.reduce_shape(x.shape, axis=-2, keepdims=True)", "[...b, 1, K]"),
            ("np.reduce_shape(x.shape, axis=None)", "[]"),
            ("np.reduce_shape(x.shape, axis=[])", "[...b, M, K]"),
            ("np.reduce_shape(x.shape, axis=0)", "2: [K] | 3: [M, K] | 4: [b[1], M, K]"),
            ("np.reduce_shape(x.shape, axis=(-1, -1))", "null, error dsl_eval_error"),
            ("np.reduce_shape(x.shape, axis=True)", "null, error dsl_eval_error"),
            ("np.reduce_shape(x.shape, keepdims=1)", "null, error dsl_eval_error"),
            ("np.reduce_shape(x.shape, -1)", "null, error dsl_eval_error"),
        ],
    );
    check_symbolic(&declare("x: A, B, C"), &[("np.reduce_shape(x.shape, axis=1)", "[A, C]")]);
}

#[test]
fn an_attribute_without_a_value_is_none_or_a_symbol_and_never_both() {
    check_symbolic(
        &format!("{BATCHED}\nattributes: [{{name: k, type: int64}}, {{name: reps, type: 'list[int64]'}}]"),
        &[
            ("(k + 1,)", "[k + 1]"),
            ("(1 if k is None else k,)", "[1]"),
            ("(x.shape[-1] if k == -1 else k,)", "null, info undecided"),
            ("(k, 2 if k else 9)", "null, info undecided"),
            ("reps or (3,)", "[3]"),
            ("[2 * n for n in reps]", "null, info undecided"),
            ("[1] + reps", "null, info undecided"),
        ],
    );
}

#[test]
fn rules_have_what_onnx_operators_need() {
    check_symbolic(
        &declare("x: N, 4"),
        &[
            ("(len(x), x.shape[1:].count(4))", "[N, 1]"),
            ("[len(part) for part in 'ij,jkl->l'.split('->')[0].split(',')] + ['aba'.count('a')]", "[2, 3, 2]"),
            (
                "(len(range(10**12)[1::3]), range(5, 10**12, 2)[-1], int(10**11 in range(0, 10**12, 5)))",
                "[333333333333, 999999999999, 1]",
            ),
            ("range(9, 0, -2)[::-1][1:3]", "[3, 5]"),
            ("(int(706 * (224 / 706)), int(706 * float(np.float32(224 / 706))))", "[224, 223]"),
            ("(int(np.float32(2**24) + 1) - 2**24,)", "[0]"),
            (
                "(int(np.promote_types('i8', 'u1') == np.int64), int(np.result_type('f4', 'f2') == np.float32))",
                "[1, 1]",
            ),
        ],
    );
}
