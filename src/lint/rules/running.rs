//! What running the formula shows about the formula itself and about the shape rules.

use super::formula::FormulaRule;
use super::{Checker, Group, rules};
use crate::cases::Prepared;
use crate::compare::{Pair, compare};
use crate::diagnostic::Diagnostic;
use crate::formula::ErrorKind;
use crate::lint::trials::Trials;
use crate::operator::Rejection;
use crate::spec::{OutputId, Spec};
use crate::tensor::Tensor;
use crate::tolerance::{Reach, Tolerance, TolerancePolicy};
use crate::words::bracketed;
use crate::yaml::quoted;

rules! {
    AgreementRule;
    Error ShapeMismatch("shape_closure.numpy_expr_shape_mismatch")
        "The formula gives an output another shape than its shape rule does, on a trial input or a declared case."
    Warning FormulaFailsOnCase("shape_closure.numpy_expr_formula_eval_error")
        "The formula fails on a case that should succeed."
    Warning BreaksConstraint("shape_closure.case_breaks_constraint")
        "A case that should succeed breaks one of the `global_constraints`."
    Warning InplaceMismatch("shape_closure.inplace_mismatch")
        "An output that is computed in place has another shape or dtype than its input."
}

rules! {
    RunningRule;
    Warning UnusedInput("formula_smoke_eval.unused_input")
        "The formula never reads one of the inputs."
    Warning FailsOnChoice("formula_smoke_eval.formula_fails_on_choice")
        "The formula runs, but never with one of the dtypes, one value of an attribute, or an optional input."
    Error NotApplied("formula_smoke_eval.setting_not_applied")
        "A key, a value or a constraint was meant to choose the test cases or to check them, and cannot be applied. \
         `gen` and `run` refuse such a spec."
    Warning SweepHasGap("formula_smoke_eval.sweep_has_gap")
        "`gen` and `run` would leave something out, such as the other values of an attribute, and so give an error."
    Warning ZerosPass("formula_smoke_eval.tolerance_passes_zeros")
        "On the trial inputs, an output of all zeros would meet the tolerance."
    Info NotRun("formula_smoke_eval.formula_not_run")
        "The formula was not run: it is `textual_only`, uses something that specchk lacks, or no legal input was found. \
         The checks that need it are skipped."
}

pub(in crate::lint) const AGREEMENT: Group = Group { check: check_agreement, rules: &[AgreementRule::ENTRIES] };
pub(in crate::lint) const GROUP: Group = Group { check, rules: &[RunningRule::ENTRIES] };

fn check_agreement(spec: &Spec, checker: &mut Checker<'_>) {
    // The shape rules have been checked, so the stage is not skipped for want of a formula.
    let Ok(trials) = checker.trials() else { return };
    let declared = trials.should_succeed().find_map(|(_, made)| match made {
        Err(Rejection::Disagreement(error)) => Some(error),
        _ => None,
    });
    if let Some(error) = declared.or(trials.disagreement.as_ref()) {
        checker.add_as(AgreementRule::ShapeMismatch, error.diagnostic().clone());
    }
    for (entry, made) in trials.should_succeed().filter(|_| has_run(trials)) {
        let (rule, what, error) = match made {
            Err(Rejection::Formula(ErrorKind::Invalid, error)) => {
                (AgreementRule::FormulaFailsOnCase, "the formula fails on", error)
            }
            Err(Rejection::Illegal(error))
                if error.diagnostic().field_path.as_ref().is_some_and(|path| path.contains("global_constraints")) =>
            {
                (AgreementRule::BreaksConstraint, "no input is legal for", error)
            }
            _ => continue,
        };
        let (title, found) = (&entry.title, error.diagnostic().clone());
        checker.add_with_context(
            rule,
            &format!("{what} the case {}", title.quoted()),
            found.with_label(title.span(), "this case should succeed"),
        );
    }
    for (index, output) in spec.outputs().iter().enumerate() {
        let aliasing = output.declaration.get("aliasing");
        let Some(name) = aliasing.text().strip_prefix("inplace_with(").and_then(|rest| rest.strip_suffix(')')) else {
            continue;
        };
        let difference = |case: &Prepared| {
            let (input, id) =
                (case.call.case.inputs.iter().find(|input| input.name == name)?, OutputId { index, member: None });
            let shape = case.expected.usable_reference()?.output(trials.maker.context, id).ok()?.shape().to_vec();
            let dtype = spec
                .bind(&case.expected.inputs)
                .ok()?
                .allowed_dtypes(id)
                .into_iter()
                .reduce(|_, _| input.dtype)
                .unwrap_or(input.dtype);
            (Some(&shape) != input.shapes.first() || dtype != input.dtype).then(|| {
                format!(
                    "{} is {dtype}{} where {} is {}{}",
                    quoted(&output.name),
                    bracketed(shape),
                    quoted(name),
                    input.dtype,
                    bracketed(input.shapes.concat())
                )
            })
        };
        if let Some(message) = trials.sweep.iter().find_map(difference) {
            checker.report(
                AgreementRule::InplaceMismatch,
                &aliasing,
                message,
                "give it the input's shape and dtype, or write `aliasing: none`",
            );
        }
    }
}

/// Whether the formula gave results for any input at all.
pub(super) fn has_run(trials: &Trials) -> bool {
    !trials.sweep.is_empty()
        || trials.disagreement.is_some()
        || trials.should_succeed().any(|(_, made)| matches!(made, Ok(_) | Err(Rejection::Disagreement(_))))
}

fn check(spec: &Spec, checker: &mut Checker<'_>) {
    let text = spec.math_semantics().formula;
    // Earlier stages report many of these mistakes under ids of their own.
    if let Some(error) = crate::operator::refuse_mistakes(spec).err().filter(|_| !checker.spec_has_errors()) {
        checker.add_as(RunningRule::NotApplied, error.into());
    }
    // An error in the text would only be found again.
    let trials = match checker.trials() {
        _ if checker.has_errors() => return,
        Ok(trials) => trials,
        Err(reason) => {
            checker.skip_reason = Some(reason);
            return match spec.formula() {
                Some(Err(error)) => {
                    checker.add_with_context(RunningRule::NotRun, "the formula was not run", error.into())
                }
                _ if text.kind.is_some() => checker.report(
                    RunningRule::NotRun,
                    &text.code,
                    format!("the formula was not run: {reason}"),
                    "write it as numpy code, for inputs of usual dtypes",
                ),
                _ => {}
            };
        }
    };
    for input in spec.declared.inputs.iter().filter(|input| !spec.declared.outputs.has(input.name())) {
        if spec.formula().is_some_and(|code| code.is_ok_and(|code| !code.formula.reads(input.name()))) {
            checker.report(
                RunningRule::UnusedInput,
                &input.get("name"),
                format!("the formula never reads {}", input.quoted_name()),
                "use it in the formula, or remove it",
            );
        }
    }
    if has_run(trials) {
        trials.maker.gaps().into_iter().for_each(|gap| checker.add_as(RunningRule::SweepHasGap, gap.into()));
        for (choice, rejection) in trials.maker.impossible_choices(|why| matches!(why, Rejection::Formula(..))) {
            let context = format!("the formula fails on every input that was tried with {choice}");
            checker.add_with_context(RunningRule::FailsOnChoice, &context, rejection.error().clone().into());
        }
        return check_zeros(spec, trials, checker);
    }
    // An attribute with no value to try makes any formula fail.
    let lacks_value =
        trials.maker.signature.attributes.iter().any(|attribute| attribute.default.is_none() && attribute.is_stuck());
    let fails = |rejection: &&Rejection| matches!(rejection, Rejection::Formula(ErrorKind::Invalid, _)) && !lacks_value;
    match (trials.rejections.iter().find(fails), trials.rejections.first()) {
        (Some(rejection), _) => checker.add_with_context(
            FormulaRule::Fails,
            "the formula fails on every input that was tried",
            rejection.error().clone().into(),
        ),
        (None, first) => {
            checker.skip_reason = Some("the formula could not be run on any trial input");
            // What is wrong with a shape rule has been reported in its own stage.
            let is_new =
                |found: &Diagnostic| found.field_path.as_ref().is_none_or(|path| !path.ends_with("shape_rule"));
            let found = first.map(|rejection| rejection.error().diagnostic().clone()).filter(is_new);
            let placed = found.map(|found| {
                if found.line.is_some() && found.field_path.is_some() { found } else { text.code.place(found) }
            });
            placed
                .into_iter()
                .for_each(|found| checker.add_with_context(RunningRule::NotRun, "the formula was not run", found));
        }
    }
}

fn check_zeros(spec: &Spec, trials: &Trials, checker: &mut Checker<'_>) {
    let (flags, context) = (Tolerance::default(), trials.maker.context);
    let policy = TolerancePolicy::new(Some(spec), &flags);
    let section = Some(spec.root().get("numerical_tolerance"))
        .filter(|section| section.exists())
        .unwrap_or(spec.root().get("tolerance"));
    for (index, output) in spec.outputs().iter().enumerate() {
        // The output's dtype, and whether zeros would pass.
        let try_zeros = |case: &Prepared| {
            let id = OutputId { index, member: None };
            let computed = case
                .expected
                .usable_reference()?
                .output(context, id)
                .ok()
                .filter(|computed| computed.largest_magnitude() > 0.0)?;
            let dtype = *spec.bind(&case.expected.inputs).ok()?.allowed_dtypes(id).first().unwrap_or(&computed.dtype);
            let tolerance = policy
                .resolve([&output.name; 2], dtype, Reach { flags_apply_to_integers: false, derived_is_default: false })
                .ok()?;
            let zeros =
                Tensor::from_bytes("zeros", dtype, computed.shape().to_vec(), vec![0; computed.len() * dtype.width()]);
            let has_limit = tolerance.is_from_spec
                && !tolerance.standard.needs_third_party()
                && tolerance.standard.rounding_model().is_none();
            let comparison = has_limit.then(|| {
                compare(&Pair::new(context, zeros, computed.tensor().clone()), &*tolerance.standard, 0).ok()
            })??;
            Some((dtype, comparison.violation.is_none()))
        };
        let results: Vec<_> = trials.sweep.iter().filter_map(try_zeros).collect();
        for &(dtype, _) in
            results.iter().filter(|(dtype, _)| results.iter().all(|(other, passes)| other != dtype || *passes))
        {
            let entries = [
                section.at("per_output").get(&output.name),
                section.at("per_dtype").get(dtype.name()),
                section.clone(),
            ];
            let message = format!("a {dtype} {} of all zeros would meet this tolerance", quoted(&output.name));
            checker.report(
                RunningRule::ZerosPass,
                entries.iter().find(|entry| entry.exists()).unwrap_or(&section),
                message,
                "tighten it, or use `standard: derived`",
            );
        }
    }
}
