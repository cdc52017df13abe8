//! Stage 5: whether the declared shapes can meet as `broadcast` says. Symbols are local to an input, so only ranks
//! and constant sizes can rule that out.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use super::{Field, Findings, Rule, Subject, Vocabulary, holds_integers, role, tables};
use crate::rule::Dim;

struct Operand<'a> {
    name: String,
    shape: Field<'a>,
    /// The explicit axes from the last to the first, with their sizes where those are constant.
    sizes: Vec<Option<u64>>,
    ranks: RangeInclusive<usize>,
}

const EVERY_AXIS: Range<usize> = 0..usize::MAX;

pub(in crate::lint) fn check(spec: &Subject<'_>, found: &mut Findings<'_>) {
    let kind = spec.root.at("broadcast.kind");
    if kind.exists() && !Vocabulary::BroadcastKind.has(kind.word()) {
        return found.unknown(Rule::BroadcastKind, &kind, "a kind of broadcast", Vocabulary::BroadcastKind.words());
    }
    let is_index = |input: &Field<'_>| tables::INDEX_NAMES.contains(&input.get("name").word()) && holds_integers(input);
    let inputs = spec
        .inputs
        .entries
        .iter()
        .filter(|input| !is_index(input) && !matches!(role(input), "scalar" | "attribute_alias"));
    let Some(mut operands) = inputs.map(|input| Operand::read(spec, input)).collect::<Option<Vec<_>>>() else {
        found.skip_reason = Some("an input's symbolic shape cannot be read");
        return;
    };
    match kind.word() {
        "numpy" => sizes(&operands, EVERY_AXIS, true, Rule::BroadcastIncompatible, found),
        "explicit" => explicit(&spec.root.at("broadcast.rules"), &operands, found),
        _ if spec.category == "Elementwise" => {
            // A tensor of rank 0 is a parameter of the operation, such as a bound to clamp to.
            operands.retain(|operand| *operand.ranks.end() > 0);
            ranks(&operands, Rule::ShapesDiffer, found);
            sizes(&operands, EVERY_AXIS, false, Rule::ShapesDiffer, found);
        }
        _ => {}
    }
}

impl<'a> Operand<'a> {
    fn read(spec: &Subject<'_>, input: &Field<'a>) -> Option<Self> {
        let (dims, ranks) = spec.probe.declared_shape(input.get("name").text()?)?;
        let sizes: Vec<_> = dims.iter().rev().filter(|dim| matches!(dim, Dim::Size(_))).map(Dim::as_constant).collect();
        let ranks = if sizes.len() == dims.len() {
            sizes.len()..=sizes.len()
        } else {
            sizes.len().max(*ranks.start())..=sizes.len().max(*ranks.end())
        };
        Some(Self { name: input.name(), shape: input.at("shape.symbolic"), sizes, ranks })
    }
}

fn ranks(operands: &[Operand<'_>], rule: Rule, found: &mut Findings<'_>) {
    let highest = operands.iter().max_by_key(|operand| operand.ranks.start());
    let lowest = operands.iter().min_by_key(|operand| operand.ranks.end());
    if let Some((high, low)) = highest.zip(lowest).filter(|(high, low)| high.ranks.start() > low.ranks.end()) {
        let message = format!("{} always has fewer axes than {}, and may not broadcast", low.name, high.name);
        found.add(rule, &low.shape, message, "declare the same axes for both, or let them broadcast");
    }
}

/// Compares constant sizes on the axes that lie `depths` from the end.
fn sizes(operands: &[Operand<'_>], depths: Range<usize>, ones_stretch: bool, rule: Rule, found: &mut Findings<'_>) {
    let mut firsts = BTreeMap::new();
    for operand in operands {
        for (depth, size) in operand.sizes.iter().enumerate().filter(|(depth, _)| depths.contains(depth)) {
            let Some(size) = size.filter(|&size| size != 1 || !ones_stretch) else { continue };
            let &mut (first, its_size) = firsts.entry(depth).or_insert((&operand.name, size));
            if its_size != size {
                let message = format!("axis -{} is {its_size} in {first}, but {size} in {}", depth + 1, operand.name);
                let fix = if ones_stretch {
                    "make them equal, or one of them 1"
                } else {
                    "make them equal, or let them broadcast"
                };
                found.add(rule, &operand.shape, message, fix);
            }
        }
    }
}

fn explicit(rules: &Field<'_>, operands: &[Operand<'_>], found: &mut Findings<'_>) {
    let scoped = |scope: &str| rules.items().find(|rule| rule.get("scope").word() == scope);
    let (Some(trailing), Some(leading)) = (scoped("trailing"), scoped("leading")) else {
        let message = "explicit broadcasting needs a `trailing` rule and a `leading` one";
        return found.add(Rule::BroadcastUncovered, rules, message, "add the missing rule, or use `kind: numpy`");
    };
    let [first, second, others @ ..] = operands else {
        return found.add(
            Rule::BroadcastUncovered,
            rules,
            "explicit broadcasting needs two operands",
            "use `kind: none`",
        );
    };
    let (count, most) = (trailing.get("count"), first.sizes.len().min(second.sizes.len()));
    let Some(split) =
        count.int().and_then(|count| usize::try_from(count).ok()).filter(|count| (1..=most).contains(count))
    else {
        let message = format!(
            "`count` must be at least 1, and at most the {most} axes that {} and {} both spell out",
            first.name, second.name
        );
        return found.add(Rule::BroadcastUncovered, &count, message, "correct it, or name more axes in `symbolic`");
    };
    if let Some(third) = others.first() {
        let message = "the Python validator allows only two operands under explicit broadcasting";
        found.add(Rule::NotPortable, &third.shape, message, "use another kind if the spec must pass there too");
    }
    let pair = &operands[..2];
    for (rule, depths) in [(trailing, 0..split), (leading, split..usize::MAX)] {
        let (policy, is_leading) = (rule.get("policy"), depths.start > 0);
        if matches!(policy.word(), "equal_or_one" | "must_equal") {
            let message = format!("the Python validator does not implement {}", policy.shown());
            found.add(
                Rule::NotPortable,
                &policy,
                message,
                "use `numpy` or `no_broadcast` if the spec must pass there too",
            );
        }
        match policy.word() {
            "numpy" | "equal_or_one" => sizes(pair, depths, true, Rule::BroadcastIncompatible, found),
            // Trailing axes that do not broadcast need not match, as in a matrix product.
            "no_broadcast" if !is_leading => {}
            "no_broadcast" | "must_equal" => {
                ranks(if is_leading { pair } else { &[] }, Rule::BroadcastIncompatible, found);
                sizes(pair, depths, false, Rule::BroadcastIncompatible, found);
            }
            _ => {}
        }
    }
}
