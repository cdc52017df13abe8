//! Stage 5: whether the declared shapes can meet as `broadcast` says. Symbols are local to an input, so only ranks
//! and constant sizes can rule that out.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use super::portability::PortabilityRule;
use super::{Checker, Group, rules};
use crate::rule::Dim;
use crate::spec::vocabulary::Vocabulary;
use crate::spec::{Declaration, Role, RuleRunner, Spec};
use crate::yaml::Field;

rules! {
    BroadcastRule;
    Error UnknownKind("broadcast_legality.dsl_parse_error")
        "`broadcast.kind` is not `numpy`, `none` or `explicit`."
    Error ShapesDiffer("broadcast_legality.numpy_violation")
        "Operands that may not broadcast can never have the same shape. Under `kind: none` this is asked only of \
         Elementwise operators."
    Error IncompatibleDims("broadcast_legality.incompatible_dims")
        "Two operands have constant sizes on one axis that their broadcast policy does not allow."
    Error ExplicitRulesUncovered("broadcast_legality.explicit_rules_uncovered")
        "Explicit broadcast rules do not cover the operands: they need two, a `leading` rule, and a `trailing` \
         rule whose `count` fits."
}

pub(in crate::lint) const GROUP: Group = Group { check, rules: &[BroadcastRule::ENTRIES] };

/// Integer inputs of these names take no part in broadcasting.
const INDEX_NAMES: [&str; 6] = ["axis", "axes", "dim", "indices", "offsets", "size"];

struct BroadcastInput<'a> {
    name: String,
    shape: Field<'a>,
    /// The explicit axes from the last to the first, with their sizes where those are constant.
    sizes: Vec<Option<u64>>,
    ranks: RangeInclusive<usize>,
}

const EVERY_AXIS: Range<usize> = 0..usize::MAX;

fn check(spec: &Spec, checker: &mut Checker<'_>) {
    let kind = spec.root().at("broadcast.kind");
    if kind.exists() && !Vocabulary::BroadcastKind.has(kind.text()) {
        return checker.report_unknown(
            BroadcastRule::UnknownKind,
            &kind,
            "a kind of broadcast",
            Vocabulary::BroadcastKind.names(),
        );
    }
    let is_index = |input: &Declaration| INDEX_NAMES.contains(&input.name()) && input.holds_integers();
    let inputs = spec
        .declared
        .inputs
        .iter()
        .filter(|input| !is_index(input) && !matches!(input.role(), Some(Role::Scalar | Role::AttributeAlias)));
    let Some(mut operands) =
        inputs.map(|input| BroadcastInput::read(checker.runner, input)).collect::<Option<Vec<_>>>()
    else {
        checker.skip_reason = Some("an input's symbolic shape cannot be read");
        return;
    };
    match kind.text() {
        "numpy" => check_sizes(&operands, EVERY_AXIS, true, BroadcastRule::IncompatibleDims, checker),
        "explicit" => check_explicit_rules(&spec.root().at("broadcast.rules"), &operands, checker),
        _ if spec.category() == "Elementwise" => {
            // A tensor of rank 0 is a parameter of the operation, such as a bound to clamp to.
            operands.retain(|operand| *operand.ranks.end() > 0);
            check_ranks(&operands, BroadcastRule::ShapesDiffer, checker);
            check_sizes(&operands, EVERY_AXIS, false, BroadcastRule::ShapesDiffer, checker);
        }
        _ => {}
    }
}

impl<'a> BroadcastInput<'a> {
    fn read(runner: &RuleRunner<'_>, input: &'a Declaration) -> Option<Self> {
        let (dims, ranks) = runner.declared_shape(input.name.as_deref()?)?;
        let sizes: Vec<_> = dims.iter().rev().filter(|dim| matches!(dim, Dim::Size(_))).map(Dim::as_constant).collect();
        let ranks = if sizes.len() == dims.len() {
            sizes.len()..=sizes.len()
        } else {
            sizes.len().max(*ranks.start())..=sizes.len().max(*ranks.end())
        };
        Some(Self { name: input.quoted_name(), shape: input.at("shape.symbolic"), sizes, ranks })
    }
}

fn check_ranks(operands: &[BroadcastInput<'_>], rule: BroadcastRule, checker: &mut Checker<'_>) {
    let highest = operands.iter().max_by_key(|operand| operand.ranks.start());
    let lowest = operands.iter().min_by_key(|operand| operand.ranks.end());
    if let Some((high, low)) = highest.zip(lowest).filter(|(high, low)| high.ranks.start() > low.ranks.end()) {
        let message = format!("{} always has fewer axes than {}, and may not broadcast", low.name, high.name);
        checker.report(rule, &low.shape, message, "declare the same axes for both, or let them broadcast");
    }
}

/// Compares constant sizes on the axes that lie `depths` from the end.
fn check_sizes(
    operands: &[BroadcastInput<'_>],
    depths: Range<usize>,
    ones_broadcast: bool,
    rule: BroadcastRule,
    checker: &mut Checker<'_>,
) {
    let mut firsts = BTreeMap::new();
    for operand in operands {
        for (depth, size) in operand.sizes.iter().enumerate().filter(|(depth, _)| depths.contains(depth)) {
            let Some(size) = size.filter(|&size| size != 1 || !ones_broadcast) else { continue };
            let &mut (first, first_size) = firsts.entry(depth).or_insert((&operand.name, size));
            if first_size != size {
                let message = format!("axis -{} is {first_size} in {first}, but {size} in {}", depth + 1, operand.name);
                let fix = if ones_broadcast {
                    "make them equal, or one of them 1"
                } else {
                    "make them equal, or let them broadcast"
                };
                checker.report(rule, &operand.shape, message, fix);
            }
        }
    }
}

fn check_explicit_rules(rules: &Field<'_>, operands: &[BroadcastInput<'_>], checker: &mut Checker<'_>) {
    let scoped = |scope: &str| rules.items().find(|rule| rule.get("scope").text() == scope);
    let (Some(trailing), Some(leading)) = (scoped("trailing"), scoped("leading")) else {
        let message = "explicit broadcasting needs a `trailing` rule and a `leading` one";
        return checker.report(
            BroadcastRule::ExplicitRulesUncovered,
            rules,
            message,
            "add the missing rule, or use `kind: numpy`",
        );
    };
    let [first, second, others @ ..] = operands else {
        return checker.report(
            BroadcastRule::ExplicitRulesUncovered,
            rules,
            "explicit broadcasting needs two operands",
            "use `kind: none`",
        );
    };
    let (count, max) = (trailing.get("count"), first.sizes.len().min(second.sizes.len()));
    let Some(split) =
        count.as_int().and_then(|count| usize::try_from(count).ok()).filter(|count| (1..=max).contains(count))
    else {
        let message = format!(
            "`count` must be at least 1, and at most the {max} axes that {} and {} both spell out",
            first.name, second.name
        );
        return checker.report(
            BroadcastRule::ExplicitRulesUncovered,
            &count,
            message,
            "correct it, or name more axes in `symbolic`",
        );
    };
    if let Some(third) = others.first() {
        let message = "the Python validator allows only two operands under explicit broadcasting";
        checker.report(
            PortabilityRule::NotPortable,
            &third.shape,
            message,
            "use another kind if the spec must pass there too",
        );
    }
    let pair = &operands[..2];
    for (rule, depths) in [(trailing, 0..split), (leading, split..usize::MAX)] {
        let (policy, is_leading) = (rule.get("policy"), depths.start > 0);
        if matches!(policy.text(), "equal_or_one" | "must_equal") {
            let message = format!("the Python validator does not implement {}", policy.quoted());
            checker.report(
                PortabilityRule::NotPortable,
                &policy,
                message,
                "use `numpy` or `no_broadcast` if the spec must pass there too",
            );
        }
        match policy.text() {
            "numpy" | "equal_or_one" => check_sizes(pair, depths, true, BroadcastRule::IncompatibleDims, checker),
            // Trailing axes that do not broadcast need not match, as in a matrix product.
            "no_broadcast" if !is_leading => {}
            "no_broadcast" | "must_equal" => {
                check_ranks(if is_leading { pair } else { &[] }, BroadcastRule::IncompatibleDims, checker);
                check_sizes(pair, depths, false, BroadcastRule::IncompatibleDims, checker);
            }
            _ => {}
        }
    }
}
