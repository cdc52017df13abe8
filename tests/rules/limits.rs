//! A rule that is too large, too deep or too slow ends as a finding.

use specchk::{Inputs, Reason};

use crate::support::{BATCHED, answer, check_symbolic, declare, run, spec};

#[test]
fn each_limit_is_named() {
    let doubling = |start: &str, step: &str| format!("{start}\n{}y = ()", format!("{step}\n").repeat(70));
    for (rule, words) in [
        (format!("y = () # {}", "x".repeat(70_000)), "64 KiB"),
        (format!("y = ({}1,)", "1+".repeat(3000)), "4,000 tokens"),
        (format!("y = ({}1,)", "-".repeat(3900)), "100 levels"),
        (format!("y = {}{}", "[".repeat(500), "]".repeat(500)), "100 levels"),
        (format!("y = x{}", ".shape".repeat(1900)), "100 levels"),
        (format!("y = ({}1,)", "1**".repeat(1900)), "100 levels"),
        (format!("y = [1 {}]", "for a in x.shape ".repeat(500)), "100 levels"),
        (format!("if 0: pass\n{}", "elif 0: pass\n".repeat(700)), "100 levels"),
        (format!("y = f'{{{}1}}'", "-".repeat(60_000)), "f-string"),
        (format!("y = ({},)", "7".repeat(50_000)), "64 bits"),
        ("y = (7 ** 7 ** 7,)".to_owned(), "64 bits"),
        ("y = ((-9223372036854775807 - 1) // -1,)".to_owned(), "64 bits"),
        ("y = (int(1e30),)".to_owned(), "64 bits"),
        ("y = [0] * 2 ** 40".to_owned(), "1,000,000 steps"),
        ("y = [d for d in range(2 ** 40) if not d]".to_owned(), "1,000,000 steps"),
        ("r = range(999); y = [0 for a in r for b in r for c in r if x.ndim == 9 + a]".to_owned(), "1,000,000 steps"),
        ("r = range(999); y = [0 for d in x.shape for a in r for b in r if a < 0]".to_owned(), "1,000,000 steps"),
        ("y = sorted(range(9999), reverse=True)".to_owned(), "1,000,000 steps"),
        (doubling("s = 'ab'", "s += s"), "1,000,000 steps"),
        (doubling("s = [1]", "s += s"), "1,000,000 steps"),
        (doubling("s = t = 1", "s = (s, s); t = (t, t); s == t"), "1,000,000 steps"),
        ("s = []; s.append(s); t = []; t.append(t); y = (s == t,)".to_owned(), "100 levels"),
        ("y = (1,) * 65".to_owned(), "limit of 64"),
    ] {
        let shapes = run(BATCHED, &rule, &Inputs::default());
        let start = &rule[..rule.len().min(60)];
        assert_eq!(answer(&shapes), "null, error dsl_eval_error", "{start}");
        assert!(shapes.diagnostics[0].message.contains(words), "{start}: {}", shapes.diagnostics[0]);
    }
}

#[test]
fn a_section_of_too_many_entries_is_refused() {
    let inputs: Vec<String> = (0..=1000).map(|number| format!("x{number}: N")).collect();
    let error = spec(&declare(&inputs.join("; ")), "y = ()").shapes(&Inputs::default()).unwrap_err();
    assert_eq!(error.reason(), Reason::LimitExceeded);
}

#[test]
fn rules_just_within_the_limits_run() {
    check_symbolic(
        BATCHED,
        &[
            (&format!("({}1,)", "1+".repeat(1900)), "[1901]"),
            (&format!("({}1{},)", "abs(".repeat(95), ")".repeat(95)), "[1]"),
            (&format!("[1 {}]", "for a in [1] ".repeat(90)), "[1]"),
            ("s = [[]]; [s.append([s.pop()]) for i in range(40000)]; y = ()", "[]"),
        ],
    );
}

#[test]
fn a_size_that_outgrows_its_form_is_undecided() {
    for step in ["n = n * n + m", "n = n // m + n % m", "n = max(n * m, m - n)"] {
        let rule = format!("m, n = x.shape\n{}y = (n,)", format!("{step}\n").repeat(200));
        check_symbolic(&declare("x: M, N"), &[(&rule, "null, info undecided")]);
    }
}

#[test]
fn work_that_is_too_much_only_across_ranks_is_undecided() {
    let rule = "n = len([0 for i in range(2000)]); y = (p.ndim, q.ndim, r.ndim)";
    check_symbolic(&declare("p: ...p; q: ...q; r: ...r"), &[(rule, "null, info undecided")]);
}

#[test]
fn no_jumble_of_tokens_panics() {
    let operands = "x x.shape x.shape[-1] x.ndim x.dtype y y.shape s k None True 0 -1 2.5 1e308 'é' () [] \
                    9223372036854775807 (-9223372036854775807-1) x.shape[-1]/3 range(3) zip(s)";
    let forms = "@+@ @-@ @*@ @/@ @//@ @%@ @**@ @<@ @==@ (@)in(@) @[@] @[@:@:@] (*@,@) [@,@] min(@,@) sum(@,@) abs(@) \
                 int(@) round(@,@) range(@,@,@) sorted(@) enumerate(@,@) divmod(@,@) np.prod(@) np.ceil(@) \
                 np.broadcast_shapes(@,@) np.reduce_shape(@,axis=@) np.result_type(@,@) s.insert(@,@) s.pop(@) \
                 s.extend(@) @.index(@) @.size";
    let (operands, forms): (Vec<_>, Vec<_>) = (operands.split(' ').collect(), forms.split(' ').collect());
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..4000 {
        let mut rule = ["y = (@,)", "s[@:@] = @; y = s", "s *= @; y = s", "y = @"][rng.usize(..4)].to_owned();
        for _ in 0..rng.usize(1..4) {
            rule = rule.replacen('@', &format!("({})", forms[rng.usize(..forms.len())]), 1);
        }
        while rule.contains('@') {
            rule = rule.replacen('@', &format!("({})", operands[rng.usize(..operands.len())]), 1);
        }
        let sections = format!("{BATCHED}\nattributes: [{{name: k, type: int64}}]");
        answer(&run(&sections, &format!("s = list(x.shape); {rule}"), &Inputs::default()));
    }
}
