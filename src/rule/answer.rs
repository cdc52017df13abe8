//! Answers from runs: a rule is run again for each rank or dtype that it turns out to need, and for no others.

use std::collections::BTreeSet;

use super::finding::{Code, Finding, Flow, Need, Stop};
use super::machine::{MOST_STEPS, Machine, Setting, Shaped};
use super::refold::simplify;
use super::scope::{Scope, Tensor};
use super::shape::{Dim, Fold, Prefix};
use super::size::Size;
use super::syntax::Rule;
use crate::words::{grouped, series};

const MOST_COMBINATIONS: usize = 1000;

/// The output whose shape is wanted.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Question<'a> {
    pub output: &'a str,
    pub is_list: bool,
    /// For one member of a list output, which goes with the same member of each list input.
    pub member: Option<usize>,
    /// A shape with two folds cannot be shown, but concrete inputs would give it, so a check finds it undecided.
    pub is_check: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Answer {
    Shape(Vec<Dim>),
    /// A shape for each member of a list output.
    Members(Vec<Vec<Dim>>),
    ByRank(RankTable),
    Undecided,
    Failed,
}

/// An answer for each combination of the lengths of some prefixes.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct RankTable {
    pub prefixes: Vec<Prefix>,
    /// The number of axes in each prefix, and the answer then, which is not itself a table.
    pub rows: Vec<(Vec<usize>, Answer)>,
}

#[derive(Debug)]
pub(crate) struct Outcome {
    pub answer: Answer,
    /// Holds an error exactly when the answer is [`Answer::Failed`].
    pub findings: Vec<Finding>,
}

/// What a dtype rule can give.
#[derive(Debug)]
pub(crate) enum Dtypes {
    OneOf(BTreeSet<&'static str>),
    Undecided,
    Failed(Box<Finding>),
}

impl Rule {
    pub(crate) fn shape(&self, scope: &Scope<'_>, question: Question<'_>) -> Outcome {
        let only_choices = scope.inputs.iter().enumerate().filter_map(|(position, input)| match input.dtype_set {
            [only] if input.dtypes.is_empty() => Some((position, only.as_str())),
            _ => None,
        });
        let mut search = Search { rule: self, scope, question, dtypes: only_choices.collect(), steps_left: MOST_STEPS };
        let mut prefixes = Vec::new();
        loop {
            match search.at_all_ranks(&prefixes) {
                Ok(outcome) => return outcome,
                Err(needed) => prefixes.extend_from_slice(needed.prefixes()),
            }
        }
    }

    /// The result for the given dtypes. With `tries_dtype_sets`, an input without one takes each that it may have.
    pub(crate) fn dtypes(&self, scope: &Scope<'_>, question: Question<'_>, tries_dtype_sets: bool) -> Dtypes {
        let (mut results, mut first_fault) = (BTreeSet::new(), None);
        let (mut pending, mut steps_left) = (vec![Vec::new()], MOST_STEPS);
        while let Some(assumed) = pending.pop() {
            let setting = Setting { output: question.output, member: question.member, dtypes: &assumed, ranks: &[] };
            let mut machine = Machine::new(self, scope, setting, steps_left);
            let result = machine.run_for_dtype();
            scope.charge(steps_left - machine.steps_left);
            match result {
                Ok(dtype) => drop(results.insert(dtype)),
                Err(Stop::Fault(_)) if machine.steps_left == 0 && !assumed.is_empty() => return Dtypes::Undecided,
                // Other combinations may be the legal ones.
                Err(Stop::Fault(fault)) => drop(first_fault.get_or_insert(fault)),
                Err(Stop::Undecided(_, Need::Dtype(input))) if tries_dtype_sets => {
                    let choices = scope.inputs[input].dtype_set;
                    if choices.is_empty() || pending.len() + choices.len() > MOST_COMBINATIONS {
                        return Dtypes::Undecided;
                    }
                    pending.extend(choices.iter().map(|dtype| [&assumed[..], &[(input, dtype.as_str())]].concat()));
                }
                Err(_) => return Dtypes::Undecided,
            }
            steps_left = machine.steps_left.saturating_sub(assumed.len() + 32);
        }
        match first_fault {
            Some(fault) if results.is_empty() => Dtypes::Failed(fault),
            _ => Dtypes::OneOf(results),
        }
    }

    /// The value of a rule from [`Rule::parse_bound`], or `None` if it is undecided.
    pub(crate) fn bound(&self, scope: &Scope<'_>) -> Result<Option<Size>, Box<Finding>> {
        let mut machine = Machine::new(self, scope, Setting::default(), MOST_STEPS);
        let result = machine.run_for_bound();
        scope.charge(MOST_STEPS - machine.steps_left);
        match result {
            Ok(size) => Ok(Some(size)),
            Err(Stop::Fault(fault)) => Err(fault),
            Err(Stop::Undecided(..) | Stop::Rank(_)) => Ok(None),
        }
    }
}

struct Search<'a> {
    rule: &'a Rule,
    scope: &'a Scope<'a>,
    question: Question<'a>,
    dtypes: Vec<(usize, &'a str)>,
    steps_left: usize,
}

impl Search<'_> {
    /// Fails with a fold that must be spelled out as well.
    fn at_all_ranks(&mut self, prefixes: &[Prefix]) -> Result<Outcome, Fold> {
        if prefixes.is_empty() {
            return self.at_ranks(&[]);
        }
        let Some(combinations) = combinations(prefixes) else {
            return Ok(self.give_up(prefixes, &format!("over {} combinations", grouped(MOST_COMBINATIONS as u64))));
        };
        let (mut rows, mut findings, mut faults) = (Vec::new(), Vec::<Finding>::new(), Vec::new());
        for lengths in combinations {
            let was_fresh = self.steps_left > MOST_STEPS / 2;
            let ranks: Vec<_> = prefixes.iter().cloned().zip(lengths.iter().copied()).collect();
            let mut outcome = self.at_ranks(&ranks)?;
            if outcome.answer == Answer::Failed {
                if self.steps_left == 0 {
                    return Ok(if was_fresh { outcome } else { self.give_up(prefixes, "too many combinations") });
                }
                faults.extend(outcome.findings.pop().map(|fault| (lengths.clone(), fault)));
            }
            for finding in outcome.findings {
                if !findings.iter().any(|known| (known.code, known.span) == (finding.code, finding.span)) {
                    findings.push(finding);
                }
            }
            rows.push((lengths, outcome.answer));
        }
        if faults.len() == rows.len() {
            // An index or an assertion may merely keep a rank from reaching the real fault, as may a low rank.
            let faults = faults.into_iter().map(|(_, fault)| fault);
            let telling = faults.max_by_key(|fault| fault.code != Code::IncompatibleDims);
            return Ok(Outcome { answer: Answer::Failed, findings: telling.into_iter().collect() });
        }
        let table = RankTable { prefixes: prefixes.to_vec(), rows };
        let answer = simplify(table);
        if let (Some((_, fault)), Answer::ByRank(table)) = (faults.into_iter().next(), &answer) {
            findings.push(self.unhandled(table, fault));
        }
        Ok(Outcome { answer, findings })
    }

    fn at_ranks(&mut self, ranks: &[(Prefix, usize)]) -> Result<Outcome, Fold> {
        let mut findings = Vec::new();
        let mut result = self.run(ranks, self.question.member, &mut findings);
        if let Err(Stop::Undecided(_, Need::Member(input))) = result
            && self.question.is_list
            && self.question.member.is_none()
        {
            result = self.member_by_member(ranks, &self.scope.inputs[input], &mut findings);
        }
        let (answer, last_word) = match result {
            Ok(Shaped::One(shape)) => (Answer::Shape(shape), None),
            Ok(Shaped::Members(shapes)) => (Answer::Members(shapes), None),
            Err(Stop::Fault(fault)) if fault.code == Code::FoldedDimMisuse && self.question.is_check => {
                (Answer::Undecided, None)
            }
            Err(Stop::Fault(fault)) => (Answer::Failed, Some(*fault)),
            Err(Stop::Undecided(reason, _)) => (Answer::Undecided, Some(*reason)),
            Err(Stop::Rank(fold)) => return Err(fold),
        };
        findings.extend(last_word);
        Ok(Outcome { answer, findings })
    }

    fn member_by_member(
        &mut self,
        ranks: &[(Prefix, usize)],
        list: &Tensor<'_>,
        warnings: &mut Vec<Finding>,
    ) -> Flow<Shaped> {
        let mut shapes = Vec::new();
        for member in 0..list.shapes.len().max(list.dtypes.len()) {
            match self.run(ranks, Some(member), warnings)? {
                Shaped::One(shape) => shapes.push(shape),
                all @ Shaped::Members(_) => return Ok(all),
            }
        }
        Ok(Shaped::Members(shapes))
    }

    fn run(&mut self, ranks: &[(Prefix, usize)], member: Option<usize>, warnings: &mut Vec<Finding>) -> Flow<Shaped> {
        let setting = Setting { output: self.question.output, ranks, dtypes: &self.dtypes, member };
        let mut machine = Machine::new(self.rule, self.scope, setting, self.steps_left);
        let result = machine.run_for_shape(self.question.is_list);
        self.scope.charge(self.steps_left - machine.steps_left);
        (self.steps_left, *warnings) = (machine.steps_left, machine.warnings);
        result
    }

    fn give_up(&self, prefixes: &[Prefix], how_many: &str) -> Outcome {
        let lengths = vec![0; prefixes.len()];
        let inputs = self.scope.ranks_of_inputs(prefixes, &lengths);
        let flags = series(inputs.iter().map(|(name, _)| format!("`--input {name}=SHAPE`")), "or");
        let finding = Finding::new(Code::Undecided, format!("the shape turns on {how_many} of ranks"));
        Outcome { answer: Answer::Undecided, findings: vec![*finding.with_fix(format!("pass {flags}"))] }
    }

    /// The warning for the rows of `table` that failed, the first of them with `fault`.
    fn unhandled(&self, table: &RankTable, fault: Finding) -> Finding {
        let failed = table.rows.iter().filter(|(_, answer)| *answer == Answer::Failed);
        let cases: Vec<_> = failed.map(|(lengths, _)| self.scope.ranks_of_inputs(&table.prefixes, lengths)).collect();
        let when = match cases.first().map_or(&[][..], Vec::as_slice) {
            [(name, _)] => format!("`{name}` has rank {}", series(cases.iter().map(|case| case[0].1), "or")),
            first => {
                let ranks = series(first.iter().map(|(name, rank)| format!("`{name}` has rank {rank}")), "and");
                if cases.len() > 1 { format!("{ranks}, and in {} more", cases.len() - 1) } else { ranks }
            }
        };
        let finding = Finding::new(Code::RankUnhandled, format!("the rule fails when {when}: {}", fault.message))
            .with_fix("narrow `rank_range`, or handle that rank in the rule");
        Finding { span: fault.span, labels: fault.labels, ..*finding }
    }
}

impl<'a> Scope<'a> {
    /// The rank of each input that has one of `prefixes`, when those have these lengths.
    pub(crate) fn ranks_of_inputs(&self, prefixes: &[Prefix], lengths: &[usize]) -> Vec<(&'a str, usize)> {
        let rank_of = |input: &Tensor<'a>| {
            let Some(Dim::Fold(fold)) = input.declared.first().filter(|_| input.shapes.is_empty()) else { return None };
            let position = prefixes.iter().position(|prefix| fold.prefixes().contains(prefix))?;
            Some((input.name, lengths[position] + input.declared.len() - 1))
        };
        self.inputs.iter().filter_map(rank_of).collect()
    }
}

/// Every choice of lengths, lowest first, or `None` if there are too many.
fn combinations(prefixes: &[Prefix]) -> Option<Vec<Vec<usize>>> {
    prefixes.iter().try_fold(vec![Vec::new()], |heads, prefix| {
        let extended =
            heads.iter().flat_map(|head| (prefix.least..=prefix.most).map(move |last| [head, &[last][..]].concat()));
        Some(extended.collect::<Vec<_>>()).filter(|all| all.len() <= MOST_COMBINATIONS)
    })
}
