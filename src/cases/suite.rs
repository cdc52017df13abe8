//! The cases of one command, by name. Each is made only when its turn comes, so memory does not grow with their number.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::probes::{PROBES, Recipe, Scope, plan};
use super::size_rules::Accepts;
use super::{Maker, Prepared, Selection, SizeRules, Sizes, saved};
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Error, Flag, Reason, Result, did_you_mean};
use crate::formula::Limits;
use crate::operator::{EXAMPLE, Operator, Rejection};
use crate::results::ShardStamp;

pub(crate) struct Suite<'a> {
    pub context: &'a Context,
    pub operators: Vec<&'a dyn Operator>,
    /// In the order of the report.
    pub cases: Vec<Planned<'a>>,
    pub shard: Option<ShardStamp>,
    /// What planning has found.
    pub diagnostics: Vec<Diagnostic>,
    /// The probes that some operator has no case of, each with why.
    pub skipped: BTreeMap<&'static str, &'static str>,
    seed: u64,
    limits: Limits,
    /// By the operator's name.
    rules: Mutex<BTreeMap<String, Arc<SizeRules>>>,
}

/// Which cases to design.
#[derive(Default)]
pub(crate) struct Design<'a> {
    /// Without it, each probe gets its usual share.
    pub count: Option<usize>,
    /// The names of the probes to leave out.
    pub skip: &'a [String],
    /// See [`Scope`].
    pub shares_memory: bool,
    pub has_other_goldens: bool,
}

pub(crate) struct Planned<'a> {
    /// `OP/CASE`.
    pub name: String,
    pub operator: &'a dyn Operator,
    source: Source,
}

enum Source {
    /// Its place among the cases that the operator's author asks for.
    Declared(usize),
    /// The place of a probe in [`PROBES`], and of the case among that probe's.
    Probed(usize, usize, Box<Recipe>),
    Saved(PathBuf),
}

/// Why a case of a probe was not tried.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum LeftOut {
    /// The operator has no such call, so nothing is lost.
    Illegal,
    Costly,
    Slow,
    NoRoom,
    Crashes,
    Failures,
}

impl LeftOut {
    pub(crate) fn words(self) -> &'static str {
        match self {
            Self::Illegal => "the operator has no such call",
            Self::Costly => "too large for the reference",
            Self::Slow => "the kernel is too slow",
            Self::NoRoom => "no room in memory",
            Self::Crashes => "after crashes",
            Self::Failures => "after enough failures",
        }
    }
}

impl Planned<'_> {
    pub(crate) fn probe(&self) -> Option<&'static str> {
        if let Source::Probed(place, ..) = self.source { Some(PROBES[place].name) } else { None }
    }

    pub(crate) fn is_example(&self) -> bool {
        matches!(&self.source, Source::Probed(.., recipe) if recipe.sizes == Sizes::Example)
    }

    /// For a case with a long axis: which axis that is, and its size.
    pub(crate) fn long_axis(&self) -> Option<(usize, u64)> {
        let Source::Probed(.., recipe) = &self.source else { return None };
        if let Sizes::Long { turn, size } = recipe.sizes { Some((turn, size)) } else { None }
    }

    pub(crate) fn is_risky(&self) -> bool {
        matches!(&self.source, Source::Probed(.., recipe) if recipe.is_risky())
    }

    /// Cases run in the order of this.
    pub(crate) fn rank(&self) -> impl Ord + use<> {
        match &self.source {
            Source::Probed(place, number, _) => (self.is_risky(), *place, *number),
            Source::Declared(_) | Source::Saved(_) => (false, 0, 0),
        }
    }
}

impl<'a> Suite<'a> {
    /// It has no case yet. `diagnostics` say why other operators could not be used.
    pub(crate) fn new(
        context: &'a Context,
        operators: Vec<&'a dyn Operator>,
        (seed, limits): (u64, Limits),
        diagnostics: Vec<Diagnostic>,
    ) -> Self {
        let (cases, skipped, rules) = Default::default();
        Self { context, operators, cases, shard: None, diagnostics, skipped, seed, limits, rules }
    }

    /// With the declared cases and those of the probes, as far as the selection leaves them.
    pub(crate) fn designed(mut self, design: &Design, selection: &Selection) -> Result<Self> {
        let names = PROBES.map(|probe| probe.name);
        if let Some(name) = design.skip.iter().find(|name| !names.contains(&name.as_str())) {
            return Err(Error::usage(format!("{} names `{name}`, which is no probe", Flag::SKIP))
                .with_fix(did_you_mean(name, names)));
        }
        let mut cases = Vec::new();
        for operator in self.operators.clone() {
            let own = self.sources(operator, design);
            if own.is_empty() && selection.filters.is_empty() {
                let error =
                    Error::in_file(Reason::NotGenerated, operator.path(), "declares no case, and the sweep is off");
                let fix = format!("leave out {}, or add `boundary_conditions`", Flag::COUNT.with("0"));
                self.diagnostics.push(error.with_fix(fix).into());
            }
            cases.extend(
                own.into_iter().map(|(name, source)| (format!("{}/{name}", operator.name()), (operator, source))),
            );
        }
        if cases.is_empty() && self.diagnostics.iter().any(Diagnostic::is_error) {
            return Ok(self);
        }
        let first = self.operators.first().map_or(Path::new(""), |operator| operator.path());
        self.shard = selection.apply(&mut cases, first, |(operator, _)| Some(Some(operator.path())))?;
        self.cases = cases.into_iter().map(|(name, (operator, source))| Planned { name, operator, source }).collect();
        for operator in self.operators.clone() {
            let is_own = |planned: &Planned| planned.operator.name() == operator.name();
            let is_probed = |planned: &Planned| is_own(planned) && planned.probe().is_some();
            let (has_cases, has_probes) = (self.cases.iter().any(is_own), self.cases.iter().any(is_probed));
            let maker = self.maker(operator);
            let is_usable = maker.is_ok();
            let needs_survey = |maker: &Maker| has_probes && maker.signature.example.is_none();
            let count = design.count.unwrap_or(usize::MAX);
            match maker.and_then(|maker| if needs_survey(&maker) { maker.survey(count) } else { Ok(Vec::new()) }) {
                Ok(findings) => self.diagnostics.extend(findings),
                Err(error) => {
                    self.diagnostics.extend(has_cases.then(|| error.into()));
                    self.cases.retain(|planned| if is_usable { !is_probed(planned) } else { !is_own(planned) });
                }
            }
        }
        Ok(self)
    }

    /// The name and the source of each case of one operator.
    fn sources(&mut self, operator: &dyn Operator, design: &Design) -> Vec<(String, Source)> {
        let declared = operator.declared_names().iter().enumerate();
        let mut sources: Vec<_> = declared.map(|(at, name)| (name.clone(), Source::Declared(at))).collect();
        // An operator that can have no case is planned all the same, so that a filter finds it and its error is shown.
        let empty = Default::default();
        let signature = operator.signature().unwrap_or(&empty);
        let scope = Scope { signature, shares_memory: design.shares_memory, has_reference: !design.has_other_goldens };
        for (place, recipes) in plan(&scope, design.count, design.skip).into_iter().enumerate() {
            let recipes = recipes.map_err(|why| self.skipped.insert(PROBES[place].name, why)).unwrap_or_default();
            sources.extend(recipes.into_iter().enumerate().map(|(number, recipe)| {
                let name = format!("{}_{:03}", PROBES[place].prefix, number + 1);
                let name = if recipe.sizes == Sizes::Example { EXAMPLE.to_owned() } else { name };
                (name, Source::Probed(place, number, Box::new(recipe)))
            }));
        }
        if signature.example.is_some() && sources.iter().all(|(name, _)| name != EXAMPLE) {
            let only = plan(&scope, Some(1), &[]).swap_remove(0).unwrap_or_default();
            sources.extend(only.into_iter().map(|own| (EXAMPLE.to_owned(), Source::Probed(0, 0, Box::new(own)))));
        }
        sources
    }

    /// Finds the sizes to spend the calls on, for an operator that has an example. It comes before its other cases.
    pub(crate) fn learn_sizes(&self, operator: &'a dyn Operator, accepts: Accepts) -> Result<()> {
        let Ok(maker) = self.maker(operator) else { return Ok(()) };
        let Some(example) = maker.signature.example.as_ref().filter(|_| !self.is_saved()) else { return Ok(()) };
        let rules = Arc::new(SizeRules::learn(&maker.unhurried(), example, accepts)?);
        self.rules.lock().unwrap_or_else(PoisonError::into_inner).insert(operator.name().to_owned(), rules);
        Ok(())
    }

    /// With the cases in these folders, apart from those whose operator is not here.
    pub(crate) fn saved(self, found: saved::SavedCases) -> Self {
        let planned = found.folders.into_iter().filter_map(|(name, (operator, folder))| {
            Some(Planned {
                name,
                operator: *self.operators.iter().find(|own| own.name() == operator)?,
                source: Source::Saved(folder),
            })
        });
        Self { cases: planned.collect(), shard: found.shard, ..self }
    }

    pub(crate) fn is_saved(&self) -> bool {
        matches!(self.cases.first(), Some(Planned { source: Source::Saved(_), .. }))
    }

    pub(crate) fn maker(&self, operator: &'a dyn Operator) -> Result<Maker<'a>> {
        let maker = Maker::new(self.context, operator, self.seed, self.limits)?;
        let learned = self.rules.lock().unwrap_or_else(PoisonError::into_inner).get(operator.name()).cloned();
        let rules = learned.or_else(|| Some(Arc::new(SizeRules::any(maker.signature.example.as_ref()?, self.limits))));
        Ok(Maker { limits: rules.as_ref().map_or(maker.limits, |rules| rules.limits), rules, ..maker })
    }

    /// Designs or reads the case, makes its call and runs the reference. `findings` gets what that has shown.
    pub(crate) fn prepare(
        &self,
        planned: &Planned<'a>,
        findings: &mut Vec<Diagnostic>,
    ) -> Result<Result<Prepared<'a>, LeftOut>> {
        let prepared = match &planned.source {
            Source::Saved(folder) => saved::prepare(self, planned, folder, (self.seed, self.limits))?,
            &Source::Declared(number) => self.maker(planned.operator)?.declared(number, findings)?,
            &Source::Probed(place, number, ref recipe) => {
                let (maker, name) =
                    (self.maker(planned.operator)?, planned.name.rsplit('/').next().unwrap_or_default());
                match &maker.rules {
                    None if place == 0 => maker.swept(number, findings)?,
                    Some(rules) if number > 1 && !number.is_multiple_of(rules.thinning) => {
                        return Ok(Err(LeftOut::Costly));
                    }
                    _ => match maker.follow(recipe, name, number) {
                        Ok(prepared) => prepared,
                        Err(Rejection::Fatal(error)) => return Err(error),
                        Err(rejection) if rejection.is_past_limit() => return Ok(Err(LeftOut::Costly)),
                        Err(rejection) if name == EXAMPLE => return Err(rejection.error().clone()),
                        Err(_) => return Ok(Err(LeftOut::Illegal)),
                    },
                }
            }
        };
        prepared.call.check_names(&prepared.expected.outputs).and(Ok(Ok(prepared)))
    }
}
