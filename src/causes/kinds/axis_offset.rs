use super::{Check, Definition, Guess, Specificity};
use crate::causes::evidence::Evidence;
use crate::causes::fit::axes::Sharing;
use crate::causes::fit::{Free, crossed};

pub(super) const DEFINITION: Definition = Definition {
    kind: "axis_offset",
    manual: "The error depends only on the indices of some axes, or is the same within each row or tile. A bias is missing, \
        added twice or indexed by the wrong axis, or a value that a whole row shares is wrong.",
    guess,
};

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let Some(sharing) = Sharing::find(evidence, Free::Offset) else {
        return on_the_wrong_axis(evidence).into_iter().collect();
    };
    let meaning = match sharing {
        Sharing::Axes(..) => "a bias were missing, added twice or indexed wrongly",
        Sharing::Rows => "a maximum, sum or mean of the row were wrong, or a bias were indexed by row",
        Sharing::Stretches(_) => "a carry or a zero point for each tile were wrong",
    };
    let examples = super::scale::examples(evidence, |point| point.actual - point.golden);
    let message =
        format!("the output is the golden plus an offset for {}, {examples}, as if {meaning}", sharing.in_words());
    vec![Guess::new(Specificity::Fit, Check::Values(sharing.into_test(evidence, Free::Offset)), message)]
}

fn on_the_wrong_axis<'e>(evidence: &'e Evidence<'e>) -> Option<Guess<'e>> {
    let (axes, test) = crossed::test(evidence, Free::Offset)?;
    let message = format!("the output is the golden plus an offset for {axes}, as if a bias ran along the wrong axis");
    Some(Guess::new(Specificity::Fit, Check::Values(test), message))
}
