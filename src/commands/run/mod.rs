//! `run`: calls a kernel on each case, judges what it gives, and shrinks a failure.

mod shrinking;
mod stored;
#[cfg(test)]
mod tests;
mod trial;

use std::path::{Path, PathBuf};

use super::check::{CheckOptions, conclude, unused_standard_in};
use super::generate::{
    CaseOptions, GeneratedCase, Generator, NamedSpec, ReadyCase, Recipe, drop_repeated_faults, plan,
};
use super::kernel::Kernel;
use super::ledger::Results;
use super::workers::{in_turn, unless_fatal};
use crate::cases::Design;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Result};
use crate::files::FileId;
use crate::judge::{Conclusion, Outcome};
use crate::results::{OutputReport, Report, ShardStamp};
use crate::tolerance::TolerancePolicy;
use shrinking::{Tried, shrink_operator};
use trial::try_case;

#[derive(Clone)]
pub(crate) struct RunOptions<'a> {
    pub kernel: &'a dyn Kernel,
    pub cases: CaseOptions<'a>,
    pub check: CheckOptions,
    /// How often each case is launched.
    pub repeat: u64,
    /// How many cases run at once.
    pub parallel: usize,
    pub shrinks: bool,
    /// Where to save the smallest failing cases.
    pub keep: Option<&'a Path>,
    /// The end of the command that runs a kept case: the flags that bear on it, and the program.
    pub repeat_with: Option<String>,
}

/// Where one case comes from.
enum Source {
    Made(Recipe),
    Stored(PathBuf),
}

/// The cases of one run, in the report's order.
struct Suite<'a> {
    generators: &'a [Generator<'a>],
    cases: Vec<(String, &'a Generator<'a>, Source)>,
    shard: Option<ShardStamp>,
    diagnostics: Vec<Diagnostic>,
}

/// Runs the cases that `gen` would write for these specs. `diagnostics` say why other specs could not be used.
pub(crate) fn run_specs(
    context: &Context,
    (specs, mut diagnostics): (Vec<NamedSpec>, Vec<Diagnostic>),
    options: &RunOptions,
) -> Result<Report> {
    let generators: Vec<_> =
        specs.iter().map(|spec| Generator::new(context, spec, options.cases, &options.check)).collect();
    let (planned, shard) = plan(&generators, &options.check, &mut diagnostics)?;
    let cases =
        planned.into_iter().map(|(name, (generator, recipe))| (name, generator, Source::Made(recipe))).collect();
    Suite { generators: &generators, cases, shard, diagnostics }.run(context, options)
}

/// Runs the cases under a golden root.
pub(crate) fn run_stored(context: &Context, root: &Path, specs: &Path, options: &RunOptions) -> Result<Report> {
    // The kept cases are as small as they get, and shrinking would write over them.
    let is_kept = options.keep.is_some_and(|keep| FileId::of(keep) == FileId::of(root));
    let options = &RunOptions { shrinks: options.shrinks && !is_kept, ..options.clone() };
    with_stored_suite(context, (root, specs), (options.cases, &options.check), |suite| suite.run(context, options))
}

/// The cases under a golden root, as `gen --list` shows them.
pub(crate) fn list_stored(
    context: &Context,
    (root, specs): (&Path, &Path),
    (cases, options): (CaseOptions, &CheckOptions),
) -> Result<Report<GeneratedCase>> {
    with_stored_suite(context, (root, specs), (cases, options), |mut suite| {
        let mut entries = Vec::new();
        for (name, generator, source) in &suite.cases {
            let (entry, error) =
                GeneratedCase::of(name, source.open(context, name, generator, options, &mut Vec::new()), None);
            entries.push(entry);
            suite.diagnostics.extend(error);
        }
        Ok(Report::new("gen", options.strict, entries, suite.diagnostics))
    })
}

fn with_stored_suite<T>(
    context: &Context,
    (root, specs): (&Path, &Path),
    (cases, options): (CaseOptions, &CheckOptions),
    work: impl FnOnce(Suite) -> Result<T>,
) -> Result<T> {
    let mut diagnostics = Vec::new();
    let found = stored::find(root, specs, options, &mut diagnostics)?;
    let generators: Vec<_> = found.specs.iter().map(|spec| Generator::new(context, spec, cases, options)).collect();
    let cases = found.cases.into_iter().filter_map(|(name, (operator, folder))| {
        Some((name, generators.iter().find(|generator| generator.name == operator)?, Source::Stored(folder)))
    });
    work(Suite { generators: &generators, cases: cases.collect(), shard: found.shard, diagnostics })
}

impl Source {
    fn open<'a>(
        &self,
        context: &Context,
        name: &str,
        generator: &'a Generator<'a>,
        options: &CheckOptions,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<ReadyCase<'a>> {
        match self {
            Self::Made(recipe) => generator.make(*recipe, diagnostics),
            Self::Stored(folder) => stored::open(context, generator, (name, folder), options),
        }
    }
}

impl Suite<'_> {
    fn run(self, context: &Context, options: &RunOptions) -> Result<Report> {
        let Self { generators, cases, shard, mut diagnostics } = self;
        // A mistake in a tolerance would spoil every case, so it ends the run before the first launch.
        TolerancePolicy::new(None, &options.check.tolerance).error().map_or(Ok(()), Err)?;
        let results: Vec<(Option<Design>, Results)> =
            in_turn(context, &cases, options.parallel, |(name, generator, source)| {
                let mut found = Vec::new();
                let (design, (outputs, errors)) =
                    match unless_fatal(source.open(context, name, generator, &options.check, &mut found))? {
                        Ok(case) => {
                            let results = try_case(context, &case, options)?.results;
                            (Some(case.design), results)
                        }
                        Err(error) => {
                            let (output, error) =
                                Outcome::from(Conclusion::Error(error)).into_report("*", Default::default());
                            (
                                None,
                                (
                                    vec![OutputReport { case: Some(name.clone()), ..output }],
                                    Vec::from_iter(error.map(Diagnostic::from)),
                                ),
                            )
                        }
                    };
                found.extend(errors);
                Ok((design, (outputs, found)))
            })?;

        let mut shrunk = Vec::new();
        let has_stored_values = matches!(cases.first(), Some((.., Source::Stored(_))));
        for generator in generators.iter().filter(|_| options.shrinks) {
            let own = cases.iter().zip(&results).filter(|((_, owner, _), _)| owner.name == generator.name);
            let tried: Vec<Tried> =
                own.filter_map(|(_, (design, (outputs, _)))| Some((design.as_ref()?, &outputs[..]))).collect();
            shrunk.extend(shrink_operator(context, generator, (&tried, has_stored_values), options, &mut diagnostics)?);
        }
        let mut outputs = Vec::with_capacity(results.len());
        for (_, (own, found)) in results {
            outputs.extend(own);
            diagnostics.extend(found);
        }
        let declared = generators.iter().flat_map(|generator| generator.operator.spec.outputs());
        diagnostics.extend(unused_standard_in(&outputs, declared.map(|output| output.name.as_str()), &options.check));
        if shard.is_none() && !outputs.is_empty() {
            let policies = generators.iter().map(|generator| &generator.operator.policy);
            diagnostics.extend(TolerancePolicy::unused_in_all(policies, &options.check.tolerance));
        }
        drop_repeated_faults(&mut diagnostics);
        Ok(Report { shrunk: Some(shrunk), ..conclude("run", (outputs, diagnostics), shard, options.check.strict) })
    }
}
