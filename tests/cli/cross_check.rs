//! The standard that measures a kernel against a third party, on both sides of each of its bounds.

use crate::standards::{NONFINITE, OVER, SIDES};
use crate::support::{INF, NAN, Report, Scratch, led_by, two_to};

#[track_caller]
fn cross_check(flags: &str, dtype: &str, actual: &[f64], theirs: &[f64], golden: &[f64]) -> Report {
    let scratch = Scratch::new();
    scratch.vector("a.npy", dtype, actual).vector("b.npy", dtype, theirs).vector("g.npy", "float64", golden);
    scratch.json(&format!("compare a.npy g.npy --third-party b.npy --standard cross_check {flags}"))
}

#[test]
fn cross_check_limits_each_ratio_by_level() {
    let names = ["mare_ratio", "mere_ratio", "rmse_ratio"];
    for (level, limits) in [
        ("", [5.0, 1.5, 1.5]),
        ("--param level=L0", [10.0, 2.0, 2.0]),
        ("--param level=L1", [5.0, 1.5, 1.5]),
        ("--param level=L2", [2.0, 1.2, 1.2]),
    ] {
        for (name, limit) in names.into_iter().zip(limits) {
            let others = names.iter().filter(|other| **other != name).map(|other| format!(" --param {other}=99"));
            let flags = level.to_owned() + &others.collect::<String>();
            for (side, outcome) in SIDES {
                cross_check(&flags, "float32", &[8.0 + limit * side; 4], &[9.0; 4], &[8.0; 4]).expect(outcome);
            }
        }
    }
}

#[test]
fn cross_check_ratios_are_inclusive_and_each_has_its_own_statistic() {
    let golden = two_to(40);
    let (actual, theirs) = ([golden * 2.0, golden, golden, golden], [golden * 1.125; 4]);
    for (limits, outcome) in [
        ([8.0, 2.0, 4.0], "pass"),
        ([7.99999999, 2.0, 4.0], OVER),
        ([8.0, 1.99999999, 4.0], OVER),
        ([8.0, 2.0, 3.99999999], OVER),
    ] {
        let [mare, mere, rmse] = limits;
        let flags = format!("--param mare_ratio={mare} --param mere_ratio={mere} --param rmse_ratio={rmse}");
        let report = cross_check(&flags, "float32", &actual, &theirs, &[golden; 4]);
        let metrics = &report.expect(outcome).only()["metrics"];
        assert_eq!(
            ["mare_ratio", "mere_ratio", "rmse_ratio"].map(|name| metrics[name].as_f64().unwrap()),
            [8.0, 2.0, 4.0]
        );
    }
}

#[test]
fn cross_check_counts_misses_on_small_goldens() {
    for (dtype, small, atol) in [("float16", -11, -16), ("bfloat16", -8, -16), ("float32", -14, -30)] {
        let (small, atol) = (two_to(small), two_to(atol));
        // One wild value is a breach at the limit, and only a counted miss below it.
        cross_check("", dtype, &[1.0], &[small], &[small]).expect(OVER);
        cross_check("", dtype, &[1.0], &[small], &[small.next_down()]).expect("pass");
        cross_check("", dtype, &[0.0; 3], &[atol; 3], &[atol; 3]).expect("pass");
        cross_check("", dtype, &[0.0; 3], &[atol; 3], &[atol.next_up(); 3]).expect(OVER);
    }
    for (ours, theirs, outcome) in [(2, 0, "pass"), (3, 0, OVER), (3, 1, OVER), (6, 3, "pass"), (7, 3, OVER)] {
        let [ours, theirs] = [ours, theirs].map(|misses| led_by(&vec![1.0; misses], 0.0, 9));
        cross_check("", "float32", &ours, &theirs, &[0.0; 9]).expect(outcome);
    }
    // A perfect third party counts as being off by `small_value`.
    cross_check("", "float32", &[1.0 + two_to(-14) * 1.49], &[1.0], &[1.0]).expect("pass");
    cross_check("", "float32", &[1.0 + two_to(-14) * 1.51], &[1.0], &[1.0]).expect(OVER);
}

#[test]
fn cross_check_lets_either_side_vouch_for_a_nonfinite_value() {
    for (actual, theirs, golden, outcome) in [
        (NAN, NAN, 3.0, "pass"),
        (NAN, 3.0, NAN, "pass"),
        (INF, 3.0, 1e5, "pass"),
        (3.0, INF, 3.0, "pass"),
        (3.0, 3.0, NAN, "pass"),
        (NAN, 3.0, 3.0, NONFINITE),
        (-INF, INF, INF, NONFINITE),
        (4.0, NAN, 3.0, NONFINITE),
    ] {
        cross_check("", "float16", &[actual, 1.0], &[theirs, 1.0], &[golden, 1.0]).expect(outcome);
    }
}
