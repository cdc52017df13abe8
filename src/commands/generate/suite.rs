//! The cases of a set of specs. Each is made only when its turn comes, so that memory does not grow with their number.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::golden_program::goldens_from;
use crate::cases::claims::NamedClaim;
use crate::cases::{Case, DeclaredEntry, Design, Maker, Rejection, Sizes, refuse_mistakes};
use crate::commands::check::{CaseFile, CheckOptions, Generated, OpenCase, Operator, select};
use crate::commands::kernel::{Kernel, KernelCall};
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Error, Reason, Result, Severity, WarningCode};
use crate::discover::{Entry, Listing};
use crate::dtype::{Dtype, Scalar};
use crate::files::plain_name;
use crate::results::ShardStamp;
use crate::spec::{Spec, operator_name, specs_in};
use crate::tolerance::TolerancePolicy;
use crate::words::DisplayEscaped;

/// Which cases to make, and how.
#[derive(Clone, Copy)]
pub(crate) struct CaseOptions<'a> {
    /// How many cases the sweep has.
    pub count: usize,
    pub seed: u64,
    /// It makes the goldens, in place of the formula.
    pub golden_program: Option<&'a dyn Kernel>,
}

pub(crate) struct NamedSpec {
    pub name: String,
    pub path: PathBuf,
    pub spec: Spec,
}

/// The specs in these files and folders, and why others could not be used.
pub(crate) fn load_specs(paths: &[PathBuf]) -> (Vec<NamedSpec>, Vec<Diagnostic>) {
    let (files, mut diagnostics) = specs_in(paths);
    let mut specs: Vec<NamedSpec> = Vec::new();
    for path in files {
        let name = operator_name(&path);
        let loaded = Spec::load(&path).and_then(|spec| match specs.iter().find(|known| known.name == name) {
            Some(twin) => {
                let predicate = format!("and {} are both specs of `{name}`", twin.path.display_escaped());
                Err(Error::in_file(Reason::BadSpec, &path, predicate).with_fix("rename one, or name only one"))
            }
            None => plain_name(&name, &format!("the operator of {}", path.display_escaped())).and(Ok(spec)),
        });
        match loaded {
            Ok(spec) => specs.push(NamedSpec { name, path, spec }),
            Err(error) => diagnostics.push(error.into()),
        }
    }
    (specs, diagnostics)
}

/// Makes the cases of one operator.
pub(crate) struct Generator<'a> {
    pub name: &'a str,
    pub path: &'a Path,
    pub operator: Operator<'a>,
    pub maker: Result<Maker<'a>>,
    options: CaseOptions<'a>,
    declared: Vec<DeclaredEntry<'a>>,
    /// Why the sweep has no legal case at all, once that has been looked into.
    hopeless: OnceLock<Option<Error>>,
}

/// Which of an operator's cases.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Recipe {
    Declared(usize),
    Sweep(usize),
}

/// A case that a kernel can be called with, and judged on.
pub(crate) struct ReadyCase<'a> {
    pub open: OpenCase<'a>,
    pub call: KernelCall,
    pub design: Design,
}

/// Each case's `OP/CASE`, and how to make it.
pub(crate) type Plan<'a> = Vec<(String, (&'a Generator<'a>, Recipe))>;

/// The cases that the filters and the shard leave. An operator that can have none gets one error, in their place.
pub(crate) fn plan<'a>(
    generators: &'a [Generator<'a>],
    options: &CheckOptions,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<(Plan<'a>, Option<ShardStamp>)> {
    let mut cases = Plan::new();
    for generator in generators {
        let declared = (0..generator.declared.len()).map(Recipe::Declared);
        let recipes: Vec<Recipe> = declared.chain((0..generator.options.count).map(Recipe::Sweep)).collect();
        if recipes.is_empty() && options.filters.is_empty() {
            let error = Error::in_file(Reason::NotGenerated, generator.path, "declares no case, and the sweep is off");
            diagnostics.push(error.with_fix("leave out --count 0, or add `boundary_conditions`").into());
        }
        let name = |recipe| format!("{}/{}", generator.name, generator.case_name(recipe));
        cases.extend(recipes.into_iter().map(|recipe| (name(recipe), (generator, recipe))));
    }
    if cases.is_empty() && diagnostics.iter().any(Diagnostic::is_error) {
        return Ok((cases, None));
    }
    let first = generators.first().map_or(Path::new(""), |generator| generator.path);
    let shard = select(&mut cases, first, options, |(generator, _)| Some(Some(generator.path)))?;
    let mut last_reported = None;
    cases.retain(|(_, (generator, recipe))| {
        let Some(error) = generator.obstacle(*recipe) else { return true };
        diagnostics
            .extend((last_reported.replace(generator.name) != Some(generator.name)).then(|| error.clone().into()));
        false
    });
    for generator in generators {
        let is_swept = |(_, (own, recipe)): &(_, (&Generator, Recipe))| {
            own.name == generator.name && matches!(recipe, Recipe::Sweep(_))
        };
        if let (Ok(maker), true) = (&generator.maker, cases.iter().any(is_swept)) {
            diagnostics.extend(maker.impossible_choices(|_| true).iter().map(|(choice, rejection)| {
                let error = not_generated(&format!("no case of `{}` can have {choice}", generator.name), rejection);
                // A constraint that rules a choice out is the spec's own word. A formula that fails on it is not.
                let is_ruled_out = matches!(rejection, Rejection::Illegal(_));
                Diagnostic { severity: if is_ruled_out { Severity::Info } else { Severity::Error }, ..error.into() }
            }));
            diagnostics.extend(maker.gaps().into_iter().map(Diagnostic::from));
            diagnostics.extend(generator.degenerate_goldens(maker));
        }
    }
    Ok((cases, shard))
}

impl<'a> Generator<'a> {
    pub(crate) fn new(
        context: &'a Context,
        named: &'a NamedSpec,
        options: CaseOptions<'a>,
        check: &'a CheckOptions,
    ) -> Self {
        let NamedSpec { name, path, spec } = named;
        let code = match (options.golden_program, spec.formula()) {
            // The formula then only helps to find legal cases.
            (Some(_), code) => Ok(code.and_then(Result::ok)),
            (None, Some(code)) => code.map(Some),
            (None, None) => {
                let fix = "add a `formula` in numpy, or pass --golden-command with a program that computes them";
                Err(Error::in_file(Reason::NotGenerated, path, "has no formula that can make goldens").with_fix(fix))
            }
        };
        let maker = spec
            .usable_outputs()
            .and_then(|_| refuse_mistakes(spec))
            .and(code)
            .and_then(|code| Maker::new(context, spec, code, options.seed, check.limits));
        let operator = Operator { spec, policy: TolerancePolicy::new(Some(spec), &check.tolerance) };
        Self { name, path, operator, maker, options, declared: DeclaredEntry::all(spec), hopeless: OnceLock::new() }
    }

    fn case_name(&self, recipe: Recipe) -> String {
        match recipe {
            Recipe::Declared(number) => self.declared[number].name.clone(),
            Recipe::Sweep(number) => Maker::sweep_name(number),
        }
    }

    /// What keeps every case of this kind from being made.
    fn obstacle(&self, recipe: Recipe) -> Option<&Error> {
        const PROBES: usize = 2;
        let maker = match &self.maker {
            Ok(maker) => maker,
            Err(error) => return Some(error),
        };
        let probe = || {
            let rejections = (0..PROBES).map(|number| maker.sweep_case(number, Sizes::TileEdges, &mut None).err());
            let subject = format!("no legal case was found for `{}`", self.name);
            Some(not_generated(&subject, rejections.collect::<Option<Vec<_>>>()?.first()?))
        };
        matches!(recipe, Recipe::Sweep(_)).then(|| self.hopeless.get_or_init(probe).as_ref())?
    }

    /// A finding for each output whose golden never varies in the sweep.
    fn degenerate_goldens(&self, maker: &Maker) -> Vec<Diagnostic> {
        let has_formula_goldens = self.options.golden_program.is_none();
        let warning = |(output, dtype, value): (&str, Dtype, Scalar)| {
            let (operator, shown) = (self.name, value.short());
            let message =
                format!("`{output}` is {shown} throughout the sweep of `{operator}`, which cannot tell kernels apart");
            // An operator may fill its output with one number. None gives only NaN, or asks a question with one answer.
            let found = match value.is_nan() || dtype == Dtype::Bool {
                true => Diagnostic::from(Error::new(Reason::NothingCompared, message)),
                false => Diagnostic::warning(WarningCode::DegenerateGolden, message),
            };
            let fix = "give the inputs `test_values` for which the result varies".to_owned();
            Diagnostic { file: Some(self.path.display_escaped()), ..found.with_fix(fix) }
        };
        maker
            .constant_outputs(if has_formula_goldens { self.options.count } else { 0 })
            .into_iter()
            .map(warning)
            .collect()
    }

    /// Adds to `diagnostics` what making the case has shown to be wrong with the spec.
    pub(crate) fn make(&'a self, recipe: Recipe, diagnostics: &mut Vec<Diagnostic>) -> Result<ReadyCase<'a>> {
        let (maker, name) = (self.maker.as_ref().map_err(Error::clone)?, self.case_name(recipe));
        let mut disagreement = None;
        let made = match recipe {
            Recipe::Declared(number) => maker.declared_case(&self.declared[number]),
            Recipe::Sweep(number) => maker.sweep_case(number, Sizes::TileEdges, &mut disagreement),
        };
        // Another design was taken, and the kernel would never meet these inputs.
        diagnostics.extend(disagreement.filter(|_| made.is_ok()).map(Diagnostic::from));
        let case = made.map_err(|rejection| {
            let error = not_generated(&format!("{}/{name} cannot be made", self.name), &rejection);
            match (recipe, error.diagnostic().line) {
                (Recipe::Declared(number), None) => {
                    Error::caused_by(error.reason(), self.declared[number].case.title.place(error.into()))
                }
                _ => error,
            }
        })?;
        if let (Recipe::Declared(number), Some(fact)) = (recipe, case.false_expectation(maker.spec, maker.context)) {
            let message = format!("{}/{name} expects what the formula does not give: {fact}", self.name);
            let fix = "correct the `machine_check` or the formula; the formula's result is the golden".to_owned();
            let warning = Diagnostic::warning(WarningCode::FalseExpectation, message).with_fix(fix);
            diagnostics.push(self.declared[number].case.expectation.field.place(warning));
        }
        self.ready(case, &name)
    }

    /// Gives a case its goldens.
    pub(crate) fn ready(&'a self, case: Case, name: &str) -> Result<ReadyCase<'a>> {
        let Case { design, inputs, arguments, reference } = case;
        let (context, spec) = (self.maker.as_ref().map_err(Error::clone)?.context, self.operator.spec);
        let name = format!("{}/{name}", self.name);
        let mut computed = Vec::new();
        if let Some(reference) = &reference {
            let present = reference.present_outputs(context, Some(spec))?;
            computed.extend(present.into_iter().map(|id| Entry::computed(&reference.name_of(id))));
        }
        let file = CaseFile {
            inputs,
            title: Some(design.title.clone()).filter(|title| !title.is_empty()).or_else(|| Some(design.describe())),
            generated: Some(Generated { has_formula_goldens: self.options.golden_program.is_none() }),
            expected_error: design.expected_error.clone(),
            ..CaseFile::default()
        };
        let mut open = OpenCase {
            operator: &self.operator,
            label: PathBuf::from(&name),
            file,
            golden: Listing::of_entries(computed),
            reference: reference.map(Ok),
            claims: NamedClaim::all(spec, design.claim.as_ref()),
        };
        let call = KernelCall::new(context, &name, &open, (arguments, design.attributes.clone()))?;
        if let Some(program) = self.options.golden_program.filter(|_| design.expected_error.is_none()) {
            open.golden = goldens_from(context, program, &open, &call)?;
        }
        Ok(ReadyCase { open, call, design })
    }
}

fn not_generated(subject: &str, rejection: &Rejection) -> Error {
    let (error, found) = (rejection.error(), rejection.error().diagnostic().clone());
    let fix = match rejection {
        Rejection::Fatal(_) if error.reason() == Reason::Incomplete => return error.clone(),
        Rejection::Formula(..) | Rejection::Illegal(_) if !rejection.is_past_limit() => {
            let advice = "`test_values` on an input, an attribute or a symbol says which values are legal";
            Some(found.suggested_fix.as_ref().map_or(advice.to_owned(), |own| format!("{own}; {advice}")))
        }
        _ => found.suggested_fix.clone(),
    };
    let message = format!("{subject}: {}", found.message);
    Error::caused_by(Reason::NotGenerated, Diagnostic { message, ..found }.with_fix(fix))
}

/// Many cases can show one fault of a spec, each with its own sizes. The first is enough.
pub(crate) fn drop_repeated_faults(diagnostics: &mut Vec<Diagnostic>) {
    let mut seen = std::collections::HashSet::new();
    diagnostics.retain(|found| {
        found.reason != Some(Reason::BadSpec) || found.line.is_none() || seen.insert((found.file.clone(), found.line))
    });
}
