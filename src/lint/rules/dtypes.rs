//! Stage 4: each dtype rule against each listed combination.

use std::collections::{HashMap, HashSet};

use super::python::Usage;

use super::tables::usual_dtype;
use super::{Field, Findings, Rule, Subject, portability, quoted};
use crate::rule::canonical_dtype;
use crate::spec::{Inputs, Output, Trial};

type Row<'a> = Vec<(&'a str, &'a str)>;

/// The attributes that a rule mentions, each with its values if they are few.
type Switches<'a> = Vec<(&'a str, Option<Vec<String>>)>;

pub(in crate::lint) fn check(spec: &Subject<'_>, found: &mut Findings<'_>) {
    cells(spec, found);
    let mut ruled: Vec<(&Output, Switches<'_>)> = Vec::new();
    for output in spec.probe.spec().outputs() {
        if spec.outputs.get(&output.name).is_some_and(|entry| has_rule(spec, output, entry, found)) {
            ruled.push((output, spec.probe.switches(output, true)));
        }
    }
    let mut works_on_a_row = HashSet::new();
    let mut failures = HashMap::new();
    for row in spec.combinations().filter(|row| row.get("inputs").is_mapping() && row.get("outputs").is_mapping()) {
        let (dtypes, outputs) = (input_dtypes(&row), row.get("outputs"));
        // The schema reports a dtype that does not exist, and no rule could be right about it.
        if dtypes.iter().any(|(_, dtype)| canonical_dtype(dtype).is_none()) {
            continue;
        }
        let Some(trial) = spec.probe.combination(&dtypes, &Inputs::default()) else { break };
        let listed: HashMap<_, _> = outputs.entries().map(|(name, dtype)| (name.word(), dtype)).collect();
        for (output, switches) in &ruled {
            if !agrees(spec, &trial, output, &row, listed.get(output.name.as_str()), switches, found) {
                continue;
            }
            for (name, value) in each_value(switches) {
                let Some(trial) = spec.probe.combination(&dtypes, &Inputs::default().attr(name, value)) else { break };
                let key = (output.name.as_str(), name, value);
                match trial.dtype(output) {
                    Ok(_) => drop(works_on_a_row.insert(key)),
                    Err(fault) => drop(failures.entry(key).or_insert(fault)),
                }
            }
        }
    }
    // A value need only work with some of the combinations.
    let mut failures: Vec<_> = failures.into_iter().filter(|(key, _)| !works_on_a_row.contains(key)).collect();
    failures.sort_by_key(|(key, _)| *key);
    for ((_, name, value), fault) in failures {
        found.adopt_as(
            Rule::DtypeFailsOnAttribute,
            &format!("the rule fails when {} is {}", quoted(name), quoted(value)),
            *fault,
        );
    }
}

pub(super) fn input_dtypes<'a>(row: &Field<'a>) -> Row<'a> {
    row.get("inputs").entries().filter_map(|(name, dtype)| Some((name.text()?, usual_dtype(dtype.text()?)))).collect()
}

fn each_value<'s>(switches: &'s Switches<'_>) -> impl Iterator<Item = (&'s str, &'s str)> {
    switches.iter().flat_map(|(name, values)| values.iter().flatten().map(move |value| (*name, value.as_str())))
}

fn cells(spec: &Subject<'_>, found: &mut Findings<'_>) {
    // Under `support_universe`, stage 2 makes a dtype outside the set an error.
    let checks_sets = !spec.root.get("support_universe").exists();
    for (side, what, declared) in [("inputs", "an input", &spec.inputs), ("outputs", "an output", &spec.outputs)] {
        let set_of = |name| Some((name, declared.get(name)?.get("dtype_set").words().map(usual_dtype).collect()));
        let sets: HashMap<&str, HashSet<&str>> = declared.names().filter_map(set_of).collect();
        let mut strangers = HashSet::new();
        for (name, dtype) in spec.cells(side) {
            match sets.get(name.word()) {
                Some(set)
                    if checks_sets
                        && !set.is_empty()
                        && canonical_dtype(dtype.word()).is_some_and(|dtype| !set.contains(dtype)) =>
                {
                    let message = format!("{} is not in the `dtype_set` of {}", dtype.shown(), name.shown());
                    found.add(Rule::CombinationOutsideSet, &dtype, message, "add it there, or remove the combination");
                }
                None if declared.lacks(name.word()) && strangers.insert(name.word()) => {
                    found.unknown(Rule::CombinationUnknownName, &name, what, declared.names());
                }
                _ => {}
            }
        }
    }
}

/// Whether the output has a rule that parses.
fn has_rule(spec: &Subject<'_>, output: &Output, entry: &Field<'_>, found: &mut Findings<'_>) -> bool {
    let (kind, rule) = (entry.get("dtype_rule_kind"), entry.get("dtype_rule"));
    if kind.exists() && kind.word() != "numpy_expr" {
        found.unknown(Rule::DtypeKindUnknown, &kind, "a kind of dtype rule", ["numpy_expr"]);
    } else if !rule.exists() {
        let fix = format!("add {}", quoted(&format!("dtype_rule: {}.dtype = ...", output.name)));
        found.add(Rule::DtypeParse, &rule, format!("{} has no `dtype_rule`", entry.name()), fix);
    } else if let Some(fault) = output.dtype_rule_fault() {
        found.adopt(fault);
    } else {
        Usage::of(rule.word()).iter().for_each(|usage| portability::check_rule(spec, &rule, usage, "dtype", found));
        return true;
    }
    false
}

/// Whether the rule, under the defaults, gives what the row lists. If not, another attribute value still may.
fn agrees(
    spec: &Subject<'_>,
    trial: &Trial<'_>,
    output: &Output,
    row: &Field<'_>,
    listed: Option<&Field<'_>>,
    switches: &Switches<'_>,
    found: &mut Findings<'_>,
) -> bool {
    let name = quoted(&output.name);
    let Some(listed) = listed else {
        if !found.is_full(Rule::CombinationMissingOutput) {
            found.add(
                Rule::CombinationMissingOutput,
                &row.get("outputs"),
                format!("the combination has no dtype for {name}"),
                format!("add {name}"),
            );
        }
        return false;
    };
    let Some(wanted) = canonical_dtype(listed.word()) else { return false };
    let another_value_may_do = || {
        let dtypes = input_dtypes(row);
        let gives_it = |(name, value)| {
            let trial = spec.probe.combination(&dtypes, &Inputs::default().attr(name, value));
            trial.is_none_or(|trial| trial.dtype(output).is_ok_and(|dtype| dtype.is_none_or(|dtype| dtype == wanted)))
        };
        // Only the values of a single switch are few enough to try them all.
        !switches.is_empty() && (!matches!(switches[..], [(_, Some(_))]) || each_value(switches).any(gives_it))
    };
    match trial.dtype(output) {
        Ok(Some(derived)) if derived == wanted => return true,
        Ok(Some(derived)) if !another_value_may_do() => {
            let message = format!("the combination lists {wanted} for {name}, but its rule gives {derived}");
            found.add(
                Rule::CombinationMismatch,
                listed,
                message,
                format!("write {derived}, or correct the `dtype_rule`"),
            );
        }
        Err(fault)
            if spec.bears_out(&fault) && (fault.rule_id == Rule::DtypeUnresolved.id() || !another_value_may_do()) =>
        {
            found.adopt(*fault)
        }
        Ok(None) => {
            if let Some(input) =
                trial.input_without_dtype(output).filter(|_| !found.is_full(Rule::DtypeUnresolved)).map(quoted)
            {
                let message = format!("the rule of {name} reads {input}, which the combination leaves out");
                found.add(Rule::DtypeUnresolved, &row.get("inputs"), message, format!("add {input}"));
            }
        }
        _ => {}
    }
    false
}
