//! Works out what a rule gives. If a run stops because it needs a rank or a dtype, the rule runs again for each choice.

use std::collections::BTreeSet;

use super::diagnostic::{DiagnosticKind, Missing, RuleDiagnostic, RunResult, Stop};
use super::interpreter::{AssignedShape, Interpreter, MAX_STEPS, RunSettings};
use super::refold::simplify;
use super::scope::{Scope, ScopeInput};
use super::shape::{Dim, Fold, Prefix};
use super::size::Size;
use super::syntax::Rule;
use crate::diagnostic::Flag;
use crate::words::{series, with_commas};

const MAX_COMBINATIONS: usize = 1000;
/// What each given member of a list adds to the limit of steps.
const STEPS_PER_MEMBER: usize = 500;

/// The output whose shape is wanted.
#[derive(Debug, Clone, Copy)]
pub(crate) struct OutputQuery<'a> {
    pub output: &'a str,
    pub is_list: bool,
    /// For one member of a list output, which goes with the same member of each list input.
    pub member: Option<usize>,
    /// Whether the answer is used to check a tensor. A shape with two folds cannot be printed, but concrete inputs
    /// would give a valid shape, so a check treats it as undecided and not as an error.
    pub is_check: bool,
}

/// What a shape rule gives.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum ShapeAnswer {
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
    pub rows: Vec<(Vec<usize>, ShapeAnswer)>,
}

#[derive(Debug)]
pub(crate) struct ShapeOutcome {
    pub answer: ShapeAnswer,
    /// Holds an error exactly when the answer is [`ShapeAnswer::Failed`].
    pub diagnostics: Vec<RuleDiagnostic>,
}

/// What a dtype rule can give.
#[derive(Debug)]
pub(crate) enum DtypeAnswer {
    OneOf(BTreeSet<&'static str>),
    Undecided,
    Failed(Box<RuleDiagnostic>),
}

impl Rule {
    pub(crate) fn shape(&self, scope: &Scope<'_>, query: OutputQuery<'_>) -> ShapeOutcome {
        let fixed_dtypes = scope.inputs.iter().enumerate().filter_map(|(position, input)| match input.dtype_set {
            [only] if input.dtypes.is_empty() => Some((position, only.as_str())),
            _ => None,
        });
        let members: usize = scope.inputs.iter().filter(|input| input.is_list).map(|input| input.shapes.len()).sum();
        let mut search = RankSearch {
            rule: self,
            scope,
            query,
            dtypes: fixed_dtypes.collect(),
            steps_left: MAX_STEPS + members * STEPS_PER_MEMBER,
        };
        let mut prefixes = Vec::new();
        loop {
            match search.at_all_ranks(&prefixes) {
                Ok(outcome) => return outcome,
                Err(needed) => prefixes.extend_from_slice(needed.prefixes()),
            }
        }
    }

    /// The result for the given dtypes. With `try_dtype_sets`, an input without one takes each that it may have.
    pub(crate) fn dtypes(&self, scope: &Scope<'_>, query: OutputQuery<'_>, try_dtype_sets: bool) -> DtypeAnswer {
        let (mut results, mut first_error) = (BTreeSet::new(), None);
        let (mut pending, mut steps_left) = (vec![Vec::new()], MAX_STEPS);
        while let Some(assumed) = pending.pop() {
            let settings = RunSettings { output: query.output, member: query.member, dtypes: &assumed, ranks: &[] };
            let mut interpreter = Interpreter::new(self, scope, settings, steps_left);
            let result = interpreter.run_for_dtype();
            scope.count_steps(steps_left - interpreter.steps_left);
            match result {
                Ok(dtype) => {
                    results.insert(dtype);
                }
                Err(Stop::Error(_)) if interpreter.steps_left == 0 && !assumed.is_empty() => {
                    return DtypeAnswer::Undecided;
                }
                // The rule may reject this combination of dtypes and still accept another.
                Err(Stop::Error(error)) => {
                    first_error.get_or_insert(error);
                }
                Err(Stop::Undecided(_, Missing::Dtype(input))) if try_dtype_sets => {
                    let choices = scope.inputs[input].dtype_set;
                    if choices.is_empty() || pending.len() + choices.len() > MAX_COMBINATIONS {
                        return DtypeAnswer::Undecided;
                    }
                    pending.extend(choices.iter().map(|dtype| [&assumed[..], &[(input, dtype.as_str())]].concat()));
                }
                Err(_) => return DtypeAnswer::Undecided,
            }
            steps_left = interpreter.steps_left.saturating_sub(assumed.len() + 32);
        }
        match first_error {
            Some(error) if results.is_empty() => DtypeAnswer::Failed(error),
            _ => DtypeAnswer::OneOf(results),
        }
    }

    /// The value of a rule from [`Rule::parse_bound`], or `None` if it is undecided.
    pub(crate) fn bound(&self, scope: &Scope<'_>) -> Result<Option<Size>, Box<RuleDiagnostic>> {
        let mut interpreter = Interpreter::new(self, scope, RunSettings::default(), MAX_STEPS);
        let result = interpreter.run_for_bound();
        scope.count_steps(MAX_STEPS - interpreter.steps_left);
        match result {
            Ok(size) => Ok(Some(size)),
            Err(Stop::Error(error)) => Err(error),
            Err(Stop::Undecided(..) | Stop::NeedsRank(_)) => Ok(None),
        }
    }
}

/// Runs one shape rule at each combination of ranks that it needs, within one budget of steps.
struct RankSearch<'a> {
    rule: &'a Rule,
    scope: &'a Scope<'a>,
    query: OutputQuery<'a>,
    dtypes: Vec<(usize, &'a str)>,
    steps_left: usize,
}

impl RankSearch<'_> {
    /// Runs the rule at each length of `prefixes`. An `Err` names another fold whose length the rule needs.
    fn at_all_ranks(&mut self, prefixes: &[Prefix]) -> Result<ShapeOutcome, Fold> {
        if prefixes.is_empty() {
            return self.at_ranks(&[]);
        }
        let Some(combinations) = combinations(prefixes) else {
            return Ok(
                self.undecided_ranks(prefixes, &format!("over {} combinations", with_commas(MAX_COMBINATIONS as u64)))
            );
        };
        let (mut rows, mut diagnostics, mut errors) = (Vec::new(), Vec::<RuleDiagnostic>::new(), Vec::new());
        for lengths in combinations {
            let had_most_steps = self.steps_left > MAX_STEPS / 2;
            let ranks: Vec<_> = prefixes.iter().cloned().zip(lengths.iter().copied()).collect();
            let mut outcome = self.at_ranks(&ranks)?;
            if outcome.answer == ShapeAnswer::Failed {
                if self.steps_left == 0 {
                    return Ok(if had_most_steps {
                        outcome
                    } else {
                        self.undecided_ranks(prefixes, "too many combinations")
                    });
                }
                if let Some(error) = outcome.diagnostics.pop() {
                    errors.push(error);
                }
            }
            for diagnostic in outcome.diagnostics {
                if !diagnostics.iter().any(|known| (known.kind, known.span) == (diagnostic.kind, diagnostic.span)) {
                    diagnostics.push(diagnostic);
                }
            }
            rows.push((lengths, outcome.answer));
        }
        if errors.len() == rows.len() {
            // A failed index or assertion may only hide the real error, and low ranks often fail in that way. So prefer
            // another kind of error, and the highest rank.

            let most_informative =
                errors.into_iter().max_by_key(|error| error.kind != DiagnosticKind::IncompatibleDims);
            return Ok(ShapeOutcome {
                answer: ShapeAnswer::Failed,
                diagnostics: most_informative.into_iter().collect(),
            });
        }
        let table = RankTable { prefixes: prefixes.to_vec(), rows };
        let answer = simplify(table);
        if let (Some(error), ShapeAnswer::ByRank(table)) = (errors.into_iter().next(), &answer) {
            diagnostics.push(self.unhandled_ranks_warning(table, error));
        }
        Ok(ShapeOutcome { answer, diagnostics })
    }

    fn at_ranks(&mut self, ranks: &[(Prefix, usize)]) -> Result<ShapeOutcome, Fold> {
        let mut diagnostics = Vec::new();
        let mut result = self.run(ranks, self.query.member, &mut diagnostics);
        if let Err(Stop::Undecided(_, Missing::Member(input))) = result
            && self.query.is_list
            && self.query.member.is_none()
        {
            result = self.member_by_member(ranks, &self.scope.inputs[input], &mut diagnostics);
        }
        let (answer, final_diagnostic) = match result {
            Ok(AssignedShape::One(shape)) => (ShapeAnswer::Shape(shape), None),
            Ok(AssignedShape::Members(shapes)) => (ShapeAnswer::Members(shapes), None),
            Err(Stop::Error(error)) if error.kind == DiagnosticKind::FoldedDimMisuse && self.query.is_check => {
                (ShapeAnswer::Undecided, None)
            }
            Err(Stop::Error(error)) => (ShapeAnswer::Failed, Some(*error)),
            Err(Stop::Undecided(reason, _)) => (ShapeAnswer::Undecided, Some(*reason)),
            Err(Stop::NeedsRank(fold)) => return Err(fold),
        };
        if let Some(diagnostic) = final_diagnostic {
            diagnostics.push(diagnostic);
        }
        Ok(ShapeOutcome { answer, diagnostics })
    }

    fn member_by_member(
        &mut self,
        ranks: &[(Prefix, usize)],
        list: &ScopeInput<'_>,
        warnings: &mut Vec<RuleDiagnostic>,
    ) -> RunResult<AssignedShape> {
        let mut shapes = Vec::new();
        for member in 0..list.shapes.len().max(list.dtypes.len()) {
            match self.run(ranks, Some(member), warnings)? {
                AssignedShape::One(shape) => shapes.push(shape),
                all @ AssignedShape::Members(_) => return Ok(all),
            }
        }
        Ok(AssignedShape::Members(shapes))
    }

    fn run(
        &mut self,
        ranks: &[(Prefix, usize)],
        member: Option<usize>,
        warnings: &mut Vec<RuleDiagnostic>,
    ) -> RunResult<AssignedShape> {
        let settings = RunSettings { output: self.query.output, ranks, dtypes: &self.dtypes, member };
        let mut interpreter = Interpreter::new(self.rule, self.scope, settings, self.steps_left);
        let result = interpreter.run_for_shape(self.query.is_list);
        self.scope.count_steps(self.steps_left - interpreter.steps_left);
        (self.steps_left, *warnings) = (interpreter.steps_left, interpreter.warnings);
        result
    }

    fn undecided_ranks(&self, prefixes: &[Prefix], how_many: &str) -> ShapeOutcome {
        let lengths = vec![0; prefixes.len()];
        let inputs = self.scope.ranks_of_inputs(prefixes, &lengths);
        let flags = series(inputs.iter().map(|(name, _)| format!("`{}`", Flag::INPUT.keyed(name, "SHAPE"))), "or");
        let diagnostic =
            RuleDiagnostic::new(DiagnosticKind::Undecided, format!("the shape turns on {how_many} of ranks"));
        ShapeOutcome {
            answer: ShapeAnswer::Undecided,
            diagnostics: vec![*diagnostic.with_fix(format!("pass {flags}"))],
        }
    }

    /// The warning for the rows of `table` that failed, the first of them with `error`.
    fn unhandled_ranks_warning(&self, table: &RankTable, error: RuleDiagnostic) -> RuleDiagnostic {
        let failed = table.rows.iter().filter(|(_, answer)| *answer == ShapeAnswer::Failed);
        let cases: Vec<_> = failed.map(|(lengths, _)| self.scope.ranks_of_inputs(&table.prefixes, lengths)).collect();
        let when = match cases.first().map_or(&[][..], Vec::as_slice) {
            [(name, _)] => format!("`{name}` has rank {}", series(cases.iter().map(|case| case[0].1), "or")),
            first => {
                let ranks = series(first.iter().map(|(name, rank)| format!("`{name}` has rank {rank}")), "and");
                if cases.len() > 1 { format!("{ranks}, and in {} more", cases.len() - 1) } else { ranks }
            }
        };
        let diagnostic = RuleDiagnostic::new(
            DiagnosticKind::RankUnhandled,
            format!("the rule fails when {when}: {}", error.message),
        )
        .with_fix("narrow `rank_range`, or handle that rank in the rule");
        RuleDiagnostic { span: error.span, labels: error.labels, ..*diagnostic }
    }
}

impl<'a> Scope<'a> {
    /// The rank of each input that has one of `prefixes`, when those have these lengths.
    pub(crate) fn ranks_of_inputs(&self, prefixes: &[Prefix], lengths: &[usize]) -> Vec<(&'a str, usize)> {
        let rank_of = |input: &ScopeInput<'a>| {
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
        let extended = heads
            .iter()
            .flat_map(|head| (prefix.min_axes..=prefix.max_axes).map(move |last| [head, &[last][..]].concat()));
        Some(extended.collect::<Vec<_>>()).filter(|all| all.len() <= MAX_COMBINATIONS)
    })
}
