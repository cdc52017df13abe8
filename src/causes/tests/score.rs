//! Scores the diagnosis on injected faults. `docs/diagnosis.md` states the method.

use rayon::prelude::*;

use super::faults::{FAULTS, Fault, Truth};
use super::trial::Trial;
use super::{compare, with_offer};
use crate::causes::kinds::definitions;
use crate::diagnostic::Verdict;

/// A named fault that leaves fewer mismatches is not scored.
const FEWEST_MISMATCHES: u64 = 16;

#[derive(Default)]
struct Outcome {
    /// Draws before this one that left too little to diagnose.
    dropped: usize,
    is_right: bool,
    is_wrong: bool,
    /// Whether the message holds the detail that was injected, where there is just one way to put it.
    has_detail: Option<bool>,
    story: String,
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

fn score(fault: &Fault, mut seeds: fastrand::Rng) -> Outcome {
    let mut dropped = 0;
    loop {
        let mut trial = Trial::draw(seeds.u64(..), fault.dtypes);
        let sound = trial.out.clone();
        if (fault.inject)(&mut trial).is_none() {
            continue;
        }
        let [actual, golden] = trial.tensors();
        let report = compare(&actual, &golden, &trial.tolerance);
        // With no test of single elements, count those that the fault changed.
        let mismatches = match trial.standard {
            _ if actual.shape != golden.shape || trial.is_big_endian || trial.written_as != trial.dtype => trial.len(),
            "cosine" => trial.out.iter().zip(&sound).filter(|(out, sound)| out != sound).count() as u64,
            _ => report.mismatches,
        };
        if report.verdict == Verdict::Pass || fault.truth == Truth::Named && mismatches < FEWEST_MISMATCHES {
            dropped += 1;
            continue;
        }
        let (kind, message) = report.causes.first().map_or(("", ""), |cause| (&cause.kind, &cause.message));
        let Trial { dtype, shape, values, standard, story, .. } = &trial;
        let story = format!(
            "{}: {dtype}{shape:?} {values:?} {standard}, {story}; {mismatches} -> {kind}: {message}",
            fault.name
        );
        if let Some(cause) = report.causes.first().filter(|cause| !cause.suggested_params.is_empty()) {
            let offered = with_offer(trial.tolerance.clone(), cause);
            assert_eq!(compare(&actual, &golden, &offered).verdict, Verdict::Pass, "{story}");
        }
        let is_right = match fault.truth {
            Truth::Named => kind == fault.name,
            Truth::Unstructured => matches!(kind, "" | "rounding_noise"),
            Truth::Ambiguous => kind.is_empty(),
        };
        let has_detail = trial.detail.filter(|_| is_right).map(|detail| message.contains(&detail));
        return Outcome { dropped, is_right, is_wrong: !is_right && !kind.is_empty(), has_detail, story };
    }
}

/// Prints a line of the table, and gives the shares that are right and wrong.
fn summarize<'a>(name: &str, outcomes: impl Iterator<Item = &'a Outcome> + Clone) -> (f64, f64) {
    let count = |wanted: fn(&Outcome) -> bool| outcomes.clone().filter(|outcome| wanted(outcome)).count();
    let (all, right, wrong) = (count(|_| true), count(|outcome| outcome.is_right), count(|outcome| outcome.is_wrong));
    let details = (count(|outcome| outcome.has_detail == Some(true)), count(|outcome| outcome.has_detail.is_some()));
    let dropped: usize = outcomes.clone().map(|outcome| outcome.dropped).sum();
    println!(
        "{name:<20}{all:>7}{right:>7}{:>7}{wrong:>7}{dropped:>8}{:>7}/{}",
        all - right - wrong,
        details.0,
        details.1
    );
    (right as f64 / all as f64, wrong as f64 / all as f64)
}

#[test]
fn injected_faults_are_named() {
    let (seed, cases) = (setting("SPECCHK_FAULT_SEED", 1), setting("SPECCHK_FAULT_CASES", 30));
    let mut rng = fastrand::Rng::with_seed(seed);
    let run = |fault| {
        let seeds: Vec<_> = (0..cases).map(|_| rng.fork()).collect();
        (fault, seeds.into_par_iter().map(|seeds| score(fault, seeds)).collect())
    };
    let results: Vec<(&Fault, Vec<Outcome>)> = FAULTS.iter().map(run).collect();
    for outcome in results.iter().flat_map(|(_, outcomes)| outcomes) {
        match outcome {
            Outcome { is_wrong: true, story, .. } => println!("wrong  {story}"),
            Outcome { is_right: false, story, .. } => println!("silent {story}"),
            Outcome { has_detail: Some(false), story, .. } => println!("detail {story}"),
            _ => {}
        }
    }

    println!("seed {seed}\nfault                 cases  right silent  wrong dropped   detail");
    for (fault, outcomes) in &results {
        summarize(fault.name, outcomes.iter());
    }
    let of = |truth| results.iter().filter(move |(fault, _)| fault.truth == truth).flat_map(|(_, outcomes)| outcomes);
    let (right, wrong) = summarize("all named faults", of(Truth::Named));
    let (_, invented) = summarize("all unstructured", of(Truth::Unstructured));
    assert!(right >= 0.95 && wrong <= 0.02, "{right:.4} right and {wrong:.4} wrong");
    assert_eq!(invented, 0.0, "a structural cause was named for unstructured errors");
    assert!(of(Truth::Ambiguous).all(|outcome| outcome.is_right), "a cause was named where several fit");
}

#[test]
fn every_cause_has_a_fault_or_a_test_of_its_own() {
    let tests = [include_str!("mechanisms.rs"), include_str!("misleading.rs")].concat();
    for cause in definitions() {
        let has_fault = FAULTS.iter().any(|fault| fault.truth == Truth::Named && fault.name == cause.kind);
        assert!(has_fault || tests.contains(&format!(".is(\"{}\"", cause.kind)), "{}", cause.kind);
    }
}
