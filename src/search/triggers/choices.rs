//! Whether a failure needs a certain attribute or dtype.

use super::Experiments;
use crate::diagnostic::Result;
use crate::operator::{Attribute, Case, CaseInput};
use crate::results::Trigger;
use crate::rule::Literal;
use crate::words::{series, with_commas};

const MAX_OTHER_CHOICES: usize = 8;

/// A choice that the failure needs, and another that ends it.
struct Needed<'s> {
    attribute: &'s Attribute,
    failing: String,
    passing: String,
    /// How often each failed in the run, in words.
    counts: String,
    passes: Case,
}

impl Experiments<'_, '_, '_, '_> {
    /// A small case may pass under another choice by chance, so no such case of the run may have failed.
    pub(super) fn choices(&mut self, case: &Case) -> Result<()> {
        let (maker, mut others) = (self.lab.maker, Vec::new());
        for attribute in maker.signature.attributes.iter().filter(|own| !own.is_computed) {
            let Some(own) = case.attribute(&attribute.name) else { continue };
            let usual = Some(&attribute.default).filter(|_| !attribute.is_required);
            for value in usual.into_iter().chain(attribute.alternatives().iter().take(2)).filter(|&value| value != own)
            {
                let mut other = case.clone();
                other.set(attribute, value.clone());
                others.push((other, Some(attribute).filter(|own| !own.is_dtype())));
            }
        }
        others
            .sort_by_key(|(_, attribute)| attribute.is_none_or(|own| case.attribute(&own.name) == Some(&own.default)));
        others.truncate(MAX_OTHER_CHOICES);
        others.extend(maker.other_dtypes(case).into_iter().take(3).map(|other| (other, None)));
        let mut needed: Vec<Needed> = Vec::new();
        for (other, attribute) in others {
            let is_known = match attribute {
                Some(attribute) => needed.iter().any(|own| own.attribute.name == attribute.name),
                None => self.has(Trigger::Dtype),
            };
            let Some(passes) = (if is_known { None } else { self.lab.passes(other, case)? }) else { continue };
            let changed =
                case.inputs.iter().find(|own| passes.input(&own.name).is_some_and(|new| new.dtype != own.dtype));
            let choice = |of: &Case| match attribute {
                Some(attribute) => setting(of, attribute),
                None => Some(of.input(&changed?.name)?.dtype.to_string()),
            };
            let Some((failing, passing)) = choice(case).zip(choice(&passes)) else { continue };
            let [ours, theirs] =
                [&failing, &passing].map(|words| self.tally(case, |own| choice(own).as_ref() == Some(words)));
            let may_be_axis = |own: &Attribute| matches!(case.attribute(&own.name), Some(Literal::Int(-4..=4)));
            let may_be_chance =
                self.lucky.is_some() || attribute.is_some_and(may_be_axis) && self.needs_special_values();
            // A failure beside a NaN is most often another bug.
            let is_alike = |own: &Case| own.conditions.has_non_finite() == case.conditions.has_non_finite();
            let fails_elsewhere =
                self.run.iter().any(|&(own, fails)| fails && is_alike(own) && choice(own).as_ref() == Some(&passing));
            let counts = |word: &str| match fails_elsewhere {
                true => format!(" in the case below; other cases fail {word} {passing} too"),
                false => counts((ours, &format!("{word} {failing}")), (theirs, &format!("{word} {passing}"))),
            };
            // The tolerance of a narrower type hides a small error, whatever its cause.
            let is_narrower =
                |own: &CaseInput| passes.input(&own.name).is_some_and(|new| new.dtype.gap(1.0) > own.dtype.gap(1.0));
            match attribute {
                None if changed.is_some_and(is_narrower) && self.failure.has_small_errors() => {}
                _ if theirs.0 > 0 || ours.0 <= 2 && may_be_chance => {}
                Some(attribute) => needed.push(Needed { attribute, counts: counts("with"), failing, passing, passes }),
                None => self.add(
                    Trigger::Dtype,
                    format!("fails in {failing}, and passes in {passing}{}", counts("in")),
                    Some(passes),
                ),
            }
        }
        let message = match &needed[..] {
            [] => return Ok(()),
            [Needed { failing, passing, counts, .. }] => {
                format!("fails with {failing}, and passes with {passing}{counts}")
            }
            _ => format!(
                "fails with {} together, and passes with any one of {}",
                series(needed.iter().map(|own| &own.failing), "and"),
                series(needed.iter().map(|own| &own.passing), "or")
            ),
        };
        self.add(Trigger::Attribute, message, Some(needed.swap_remove(0).passes));
        Ok(())
    }

    /// Among the cases of the run that are no more special than this one: how many fail, and how many there are.
    pub(super) fn tally(&self, case: &Case, is_counted: impl Fn(&Case) -> bool) -> Tally {
        let alike =
            self.run.iter().filter(|(own, _)| own.conditions.count() <= case.conditions.count() && is_counted(own));
        alike.fold((0, 0), |(failed, all), own| (failed + u64::from(own.1), all + 1))
    }
}

type Tally = (u64, u64);

fn setting(case: &Case, attribute: &Attribute) -> Option<String> {
    Some(format!("{}={}", attribute.name, case.attribute(&attribute.name)?.to_text()))
}

/// Nothing, unless there were enough calls on both sides for the counts to say something.
fn counts(((failed, all), failing): (Tally, &str), ((_, others), passing): (Tally, &str)) -> String {
    let [some, all, none] = [failed, all, others].map(with_commas);
    if failed > 2 && others > 2 {
        format!(" ({some} of {all} calls fail {failing}, and none of {none} {passing})")
    } else {
        String::new()
    }
}
