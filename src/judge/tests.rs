use ndarray::Array1;

use super::*;
use crate::diagnostic::Reason;
use crate::diagnostic::Verdict;
use crate::results::OutputReport;
use crate::tolerance::Tolerance;

fn judged(context: &Context, [actual, golden]: [&Array1<f32>; 2], depth: Depth) -> OutputReport {
    let operands = Operands::new(Tensor::from_array("out", actual.view()), Tensor::from_array("golden", golden.view()));
    let (flags, alignment) = (Tolerance::default(), Alignment::default());
    let policy = TolerancePolicy::new(None, &flags);
    judge(context, &operands, &Task::new("y", &policy, &alignment, depth)).into_report().0
}

fn ramp() -> Array1<f32> {
    (1..=1000).map(|at| at as f32).collect()
}

#[test]
fn the_verdict_alone_is_the_same_and_takes_one_pass() {
    let (doubled, context) = (ramp() * 2.0, Context::default());
    let brief = judged(&context, [&doubled, &ramp()], Depth::VerdictOnly);
    assert_eq!(context.bytes.done_and_total(), (8000, 8000));
    let full = judged(&context, [&doubled, &ramp()], Depth::Full { top: 3 });
    assert_eq!((brief.verdict, &brief.message), (Verdict::Fail, &full.message));
    assert_eq!((brief.causes.len(), brief.worst.len()), (0, 0));
    assert_eq!((full.causes[0].kind.as_str(), full.worst.len()), ("scale", 3));
}

#[test]
fn a_cancelled_comparison_is_an_error_and_leaves_other_contexts_alone() {
    let cancelled = Context::default();
    cancelled.cancel();
    assert_eq!(judged(&cancelled, [&ramp(), &ramp()], Depth::VerdictOnly).reason, Some(Reason::Incomplete));
    assert_eq!(judged(&Context::default(), [&ramp(), &ramp()], Depth::VerdictOnly).verdict, Verdict::Pass);
}
