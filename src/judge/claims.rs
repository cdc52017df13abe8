//! What a spec says of an output's values, in an invariant or in a case's `machine_check`.

use crate::compare::LinearBound;
use crate::diagnostic::{Reason, Result, did_you_mean};
use crate::dtype::Scalar;
use crate::formula::{Argument, Arguments};
use crate::rule::Literal;
use crate::spec::{Expectation, ExpectationKind, Invariant, InvariantKind, Spec};
use crate::tensor::{element_count, unravel};
use crate::words::{bracketed, exact, short};
use crate::yaml::Field;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Claim {
    /// Both ends are included.
    Within(f64, f64),
    InSet(Vec<f64>),
    /// The reducer, the axis as it is written, and the value.
    Reduces(Reducer, String, f64),
    EqualsInput,
    Empty,
    AllNan,
    SomeNan,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Reducer {
    Sum,
    Mean,
    Max,
    Min,
}

/// An output to check a claim on.
pub(crate) struct Subject<'a> {
    pub values: &'a [Scalar],
    pub shape: &'a [u64],
    /// How far the element at a position may be off.
    pub slack: &'a dyn Fn(usize) -> f64,
    /// How much further a value may be from the one that is claimed. For a sum, that is the sum.
    pub tolerance: LinearBound,
    /// The call's inputs and attributes.
    pub arguments: &'a Arguments<'static>,
}

pub(crate) fn number(field: &Field) -> Option<f64> {
    field.node?.as_f64().or(field.node?.as_bool().map(f64::from))
}

/// The output that an invariant is about: the one that it names, or else the first.
pub(crate) fn output_of(spec: &Spec, invariant: &Invariant) -> Option<usize> {
    let name = ["output", "target", "on"].into_iter().find_map(|key| invariant.field.get(key).written());
    name.map_or(Some(0), |name| Some(spec.output_id(name.trim_start_matches("output."))?.index))
}

impl Claim {
    /// `None` for an invariant that is not about values, or whose value is not a number.
    pub(crate) fn of_invariant(invariant: &Invariant) -> Option<Self> {
        let value = || number(&invariant.field.get("value"));
        Some(match invariant.kind? {
            InvariantKind::ElementwiseGe => Self::Within(value()?, f64::INFINITY),
            InvariantKind::ElementwiseLe => Self::Within(f64::NEG_INFINITY, value()?),
            InvariantKind::ElementwiseEq => Self::Within(value()?, value()?),
            InvariantKind::RangeIn => {
                Self::Within(number(&invariant.range.item(0)?)?, number(&invariant.range.item(1)?)?)
            }
            InvariantKind::ProducesInSet => {
                Self::InSet(invariant.field.get("set").items().map(|item| number(&item)).collect::<Option<_>>()?)
            }
            InvariantKind::ReduceEquals => {
                let reducers =
                    [("sum", Reducer::Sum), ("mean", Reducer::Mean), ("max", Reducer::Max), ("min", Reducer::Min)];
                let (_, reducer) =
                    reducers.into_iter().find(|(name, _)| *name == invariant.field.get("reducer").text())?;
                Self::Reduces(reducer, invariant.axis.written()?.to_owned(), value()?)
            }
            _ => return None,
        })
    }

    /// `None` if the case expects nothing beyond what the formula gives.
    pub(crate) fn of_expectation(spec: &Spec, expectation: &Expectation) -> Option<Self> {
        let equals = |field: &Field| {
            number(field).map(|value| if value.is_nan() { Self::AllNan } else { Self::Within(value, value) })
        };
        match expectation.kind? {
            ExpectationKind::Equals => equals(&expectation.field.get("value")),
            ExpectationKind::EqualsInput => Some(Self::EqualsInput),
            ExpectationKind::ReturnsEmpty => Some(Self::Empty),
            ExpectationKind::ProducesNan
                if matches!(expectation.field.get("scope").text().trim(), "整张量" | "whole_tensor" | "all") =>
            {
                Some(Self::AllNan)
            }
            ExpectationKind::ProducesNan | ExpectationKind::NanPropagates => Some(Self::SomeNan),
            ExpectationKind::MatchesInvariant => {
                let invariant = spec
                    .math_semantics()
                    .invariants()
                    .find(|invariant| invariant.name.text() == expectation.invariant_name.text())?;
                match invariant.kind? {
                    _ if output_of(spec, &invariant) != Some(0) => None,
                    InvariantKind::EqualsWhenInputIsZero => equals(&invariant.field.get("value")),
                    _ => Self::of_invariant(&invariant),
                }
            }
            ExpectationKind::RaisesError
            | ExpectationKind::MatchesOracle
            | ExpectationKind::EqualsTensor
            | ExpectationKind::InfClampsTo => None,
        }
    }

    /// How the subject breaks the claim, if it does. A claim about numbers passes over NaN.
    pub(crate) fn violation(&self, subject: &Subject) -> Option<String> {
        let Subject { values, shape, tolerance, .. } = *subject;
        let slack = |at: usize, claimed: f64| (subject.slack)(at) + tolerance.at(claimed.abs().min(f64::MAX));
        let first_where = |is_wrong: &dyn Fn(usize, f64) -> bool, wanted: &dyn Fn(usize) -> String| {
            let at = (0..values.len()).find(|&at| is_wrong(at, values[at].to_f64()))?;
            Some(format!("{} is {}, not {}", bracketed(unravel(at as u64, shape)), values[at].short(), wanted(at)))
        };
        match self {
            Self::Within(low, high) => first_where(
                &|at, value| value < low - slack(at, *low) || value > high + slack(at, *high),
                &|_| match (*low, *high) {
                    _ if low == high => exact(*low),
                    (f64::NEG_INFINITY, _) => format!("at most {}", exact(*high)),
                    (_, f64::INFINITY) => format!("at least {}", exact(*low)),
                    _ => format!("from {} to {}", exact(*low), exact(*high)),
                },
            ),
            Self::InSet(set) => {
                let is_outside = |at, value: f64| {
                    !value.is_nan()
                        && !set.iter().any(|member| *member == value || (member - value).abs() <= slack(at, *member))
                };
                first_where(&is_outside, &|_| format!("one of {}", bracketed(set.iter().copied().map(exact))))
            }
            Self::Reduces(reducer, axis, wanted) => reduction_violation(subject, *reducer, axis, *wanted),
            Self::EqualsInput => {
                let mut inputs = subject
                    .arguments
                    .iter()
                    .flat_map(|(_, argument)| argument.tensors())
                    .filter(|input| input.len() == values.len() as u64);
                let violation = |input: &crate::tensor::Tensor| {
                    let input = input.values_at(0, values.len()).ok()?;
                    first_where(
                        &|at, value| (value - input[at].to_f64()).abs() > slack(at, input[at].to_f64()),
                        &|at| format!("the input's {}", input[at].short()),
                    )
                };
                let first = inputs.next().map_or(Some("no input has as many elements".to_owned()), violation)?;
                inputs.all(|input| violation(input).is_some()).then_some(first)
            }
            Self::Empty => (!values.is_empty()).then(|| format!("the result has the shape {}", bracketed(shape))),
            Self::AllNan => first_where(&|_, value| !value.is_nan(), &|_| "NaN".to_owned()),
            Self::SomeNan => (!values.is_empty() && !values.iter().any(|value| value.is_nan()))
                .then(|| "no element is NaN".to_owned()),
        }
    }
}

/// The axes that an invariant's `axis` stands for in this call.
fn resolve_axes(text: &str, subject: &Subject) -> Option<Vec<usize>> {
    let attribute = |name: &str| subject.arguments.iter().find(|(own, _)| own == name).map(|(_, argument)| argument);
    let written = match text.strip_prefix("${attr.").and_then(|rest| attribute(rest.strip_suffix('}')?)) {
        Some(Argument::Literal(Literal::List(items))) => items.to_vec(),
        Some(Argument::Literal(value)) => vec![value.clone()],
        _ => vec![Literal::Int(text.trim().parse().ok()?)],
    };
    let rank = subject.shape.len() as i64;
    let axis = |value: Literal| {
        if let Literal::Int(axis) = value {
            (-rank..rank).contains(&axis).then(|| axis.rem_euclid(rank) as usize)
        } else {
            None
        }
    };
    written.into_iter().map(axis).collect()
}

fn reduction_violation(subject: &Subject, reducer: Reducer, axis: &str, wanted: f64) -> Option<String> {
    let axes = resolve_axes(axis, subject).filter(|_| !subject.values.is_empty())?;
    let outer: Vec<u64> =
        (0..subject.shape.len()).map(|axis| if axes.contains(&axis) { 1 } else { subject.shape[axis] }).collect();
    let count = subject.values.len() as f64 / element_count(&outer) as f64;
    let strides: Vec<u64> = crate::tensor::row_major_strides(&outer)
        .into_iter()
        .zip(&outer)
        .map(|(stride, &size)| stride * u64::from(size > 1))
        .collect();
    // The reduced value and its slack, for each lane.
    let mut lanes = vec![None::<(f64, f64)>; element_count(&outer) as usize];
    for (at, value) in subject.values.iter().enumerate() {
        let (value, slack) = (value.to_f64(), (subject.slack)(at));
        let lane = &mut lanes[crate::tensor::offset_of(&unravel(at as u64, subject.shape), &strides) as usize];
        *lane = Some(lane.map_or((value, slack), |(kept, kept_slack)| match reducer {
            Reducer::Sum | Reducer::Mean => (kept + value, kept_slack + slack),
            _ if kept.is_nan() || value.is_nan() => (f64::NAN, 0.0),
            Reducer::Max => (kept.max(value), kept_slack.max(slack)),
            Reducer::Min => (kept.min(value), kept_slack.max(slack)),
        }));
    }
    let divisor = if reducer == Reducer::Mean { count } else { 1.0 };
    let (value, _) = lanes.into_iter().flatten().find(|(value, slack)| {
        (value / divisor - wanted).abs() > slack / divisor + subject.tolerance.at(wanted.abs())
    })?;
    let name = format!("{reducer:?}").to_lowercase();
    let shown = if short(value / divisor) == short(wanted) { exact(value / divisor) } else { short(value / divisor) };
    Some(format!("a {name} along {} is {shown}, not {}", bracketed(axes), exact(wanted)))
}

/// A claim, and where the spec makes it.
pub(crate) struct NamedClaim {
    /// Such as "the invariant `sums_to_one`".
    pub source: String,
    /// The place of its output in the spec. `None` is any output for which the formula keeps it.
    pub output: Option<usize>,
    pub claim: Claim,
    pub tolerance: ClaimTolerance,
    /// The case itself expects it.
    pub is_of_case: bool,
}

/// What an invariant allows beyond rounding.
#[derive(Clone, Copy)]
pub(crate) enum ClaimTolerance {
    /// The output's tolerance.
    Inherited,
    Own(LinearBound),
}

impl ClaimTolerance {
    pub(crate) fn of(invariant: &Invariant) -> Self {
        let own = invariant.field.get("tolerance_override");
        let [atol, rtol] = ["atol", "rtol"].map(|key| number(&own.get(key)));
        if atol.or(rtol).is_none() && invariant.tolerance_inherit.is_true() {
            return Self::Inherited;
        }
        let rtol = rtol.filter(|_| own.get("metric").text() != "max_absolute");
        Self::Own(LinearBound { atol: atol.unwrap_or(0.0), rtol: rtol.unwrap_or(0.0) })
    }
}

impl NamedClaim {
    /// The spec's invariants, and what one case expects.
    pub(crate) fn all(spec: &Spec, expected: Option<&Claim>) -> Vec<Self> {
        let invariants = spec.math_semantics().invariants().filter_map(|invariant| {
            let claim = Claim::of_invariant(&invariant)?;
            Some(Self {
                is_of_case: expected == Some(&claim),
                source: format!("the invariant {}", invariant.name.quoted()),
                output: Some(output_of(spec, &invariant)?),
                claim,
                tolerance: ClaimTolerance::of(&invariant),
            })
        });
        let mut claims: Vec<Self> = invariants.collect();
        // A case that names an invariant adds nothing to it, and must not take away its tolerance.
        if let Some(claim) = expected.filter(|_| claims.iter().all(|known| !known.is_of_case)) {
            let (source, tolerance) =
                ("the case's `machine_check`".to_owned(), ClaimTolerance::Own(LinearBound::default()));
            claims.push(Self { source, output: None, claim: claim.clone(), tolerance, is_of_case: true });
        }
        claims
    }
}

/// Fails at an invariant or a `machine_check` that is about values, and is written so that it cannot be checked.
pub(crate) fn refuse_unusable(spec: &Spec) -> Result<()> {
    use InvariantKind::*;
    let refuse = |field: &Field, what: &str, fix: String| {
        Err(field.error(Reason::BadSpec, format!("this {what} cannot be checked as it is written"), fix))
    };
    let is_axis = |text: &str| {
        let attribute = text.strip_prefix("${attr.").and_then(|rest| rest.strip_suffix('}'));
        attribute.map_or(text.trim().parse::<i64>().is_ok(), |name| spec.declared.attributes.has(name))
    };
    for invariant in spec.math_semantics().invariants() {
        let fix = match (invariant.kind, Claim::of_invariant(&invariant)) {
            (None, _) => "give it a `kind`".to_owned(),
            _ if output_of(spec, &invariant).is_none() => "name one of the spec's outputs".to_owned(),
            (_, Some(Claim::Reduces(_, axis, _))) if !is_axis(&axis) => {
                "write its `axis` as an integer, or as `${attr.NAME}`".to_owned()
            }
            (
                Some(kind @ (ElementwiseGe | ElementwiseLe | ElementwiseEq | RangeIn | ProducesInSet | ReduceEquals)),
                None,
            ) => {
                let keys = kind.required_keys().iter().map(|key| format!("`{key}`"));
                format!("give it {}, with plain numbers for values", crate::words::series(keys, "and"))
            }
            _ => continue,
        };
        return refuse(&invariant.name, "invariant", fix);
    }
    let names = || spec.math_semantics().invariants().map(|invariant| invariant.name.text());
    for Expectation { field, kind, invariant_name, .. } in spec.cases().map(|case| case.expectation) {
        let fix = match kind {
            None if field.entries().next().is_some() => "give it a `kind`".to_owned(),
            Some(ExpectationKind::Equals) if number(&field.get("value")).is_none() => {
                "give it a number as its `value`".to_owned()
            }
            Some(ExpectationKind::MatchesInvariant) if names().all(|name| name != invariant_name.text()) => {
                format!("`name` must be an invariant's; {}", did_you_mean(invariant_name.text(), names()))
            }
            _ => continue,
        };
        return refuse(&field, "`machine_check`", fix);
    }
    Ok(())
}
