//! Counts what each probe tried, and doubts a pass that rests on too little.

use super::Tried;
use crate::cases::{LeftOut, Maker, PROBES, SWEEP, Suite};
use crate::diagnostic::{Diagnostic, Reason, Verdict, WarningCode};
use crate::operator::EXAMPLE;
use crate::results::{Coverage, ProbeCoverage};

impl Tried {
    pub(super) fn verdict(&self) -> Option<Verdict> {
        let verdicts = self.outputs.iter().map(|output| output.verdict);
        // A failure is a finding about the kernel, which an output that could not be checked must not hide.
        verdicts.clone().find(|&verdict| verdict == Verdict::Fail).or(verdicts.max())
    }
}

/// It is empty for saved cases, which no probe chose.
pub(super) fn of(suite: &Suite, tried: &[Tried]) -> Coverage {
    let count = |name: &'static str| {
        let mut counts = ProbeCoverage::default();
        for own in tried.iter().filter(|own| own.probe == Some(name)) {
            let judged = own.case.iter().filter(|_| matches!(own.verdict(), Some(Verdict::Pass | Verdict::Fail)));
            judged.flat_map(|case| &case.sizes).for_each(|(name, size)| counts.add_size(name, (*size, *size)));
            match (own.left_out, own.verdict()) {
                (Some(LeftOut::Illegal), _) => {}
                (Some(why), _) => *counts.left_out.entry(why.words().to_owned()).or_default() += 1,
                (_, Some(Verdict::Pass)) => counts.pass += 1,
                (_, Some(Verdict::Fail)) => counts.fail += 1,
                _ => {
                    counts.refused += u64::from(own.outputs.iter().any(|output| output.reason == Some(Reason::Refused)))
                }
            }
        }
        let signatures = suite.operators.iter().filter(|_| name == SWEEP).filter_map(|own| own.signature().ok());
        counts.constants.extend(signatures.flat_map(|own| own.constants.clone()));
        let is_planned = tried.iter().any(|own| own.probe == Some(name));
        let otherwise = if is_planned { LeftOut::Illegal.words() } else { "none of its cases was selected" };
        let why = counts.left_out.keys().next().map_or(*suite.skipped.get(name).unwrap_or(&otherwise), String::as_str);
        (name.to_owned(), ProbeCoverage { skipped: (counts.calls() == 0).then(|| why.to_owned()), ..counts.clone() })
    };
    PROBES.iter().filter(|_| !suite.is_saved()).map(|probe| count(probe.name)).collect()
}

/// For an operator that has an example.
pub(super) fn doubts(maker: &Maker, tried: &[&mut Tried]) -> Option<Diagnostic> {
    let (example, name) = (maker.signature.example.as_ref()?, maker.operator.name());
    let sweep = || tried.iter().filter(|own| own.probe == Some(SWEEP));
    if tried.iter().any(|own| own.verdict() > Some(Verdict::Pass)) || sweep().count() < 2 {
        return None;
    }
    let passed = || tried.iter().filter(|own| own.verdict() == Some(Verdict::Pass)).filter_map(|own| own.case.as_ref());
    passed().next()?;
    let (code, message, fix) = if passed().all(|case| case.sizes.iter().map(|own| &own.1).eq(example)) {
        let fix = "if other shapes are legal, let the kernel take them, or give `inputs` as a function of the sizes";
        (WarningCode::OnlyExampleShape, format!("`{name}` was tested at the example's shapes only"), fix)
    } else if sweep().any(|own| own.left_out == Some(LeftOut::Costly)) && passed().all(|case| case.name != EXAMPLE) {
        let message =
            format!("the example is too large for the reference, so `{name}` was tested at smaller sizes only");
        (WarningCode::ExampleLeftOut, message, "give a smaller example")
    } else {
        return None;
    };
    Some(Diagnostic::warning(code, message).with_fix(fix.to_owned()))
}
