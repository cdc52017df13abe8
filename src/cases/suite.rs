//! The cases of one command, by name. Each is made only when its turn comes, so memory does not grow with their number.

use std::path::{Path, PathBuf};

use super::probes::{PROBES, Probe};
use super::{Maker, Prepared, Selection, saved};
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Error, Flag, Reason, Result};
use crate::formula::Limits;
use crate::operator::Operator;
use crate::results::ShardStamp;

pub(crate) struct Suite<'a> {
    pub context: &'a Context,
    pub operators: Vec<&'a dyn Operator>,
    /// In the order of the report.
    pub cases: Vec<Planned<'a>>,
    pub shard: Option<ShardStamp>,
    /// What planning has found.
    pub diagnostics: Vec<Diagnostic>,
    seed: u64,
    limits: Limits,
}

pub(crate) struct Planned<'a> {
    /// `OP/CASE`.
    pub name: String,
    pub operator: &'a dyn Operator,
    source: Source,
}

enum Source {
    /// The place of a probe in [`PROBES`], and of the case among that probe's.
    Designed(usize, usize),
    Saved(PathBuf),
}

impl<'a> Suite<'a> {
    /// It has no case yet. `diagnostics` say why other operators could not be used.
    pub(crate) fn new(
        context: &'a Context,
        operators: Vec<&'a dyn Operator>,
        (seed, limits): (u64, Limits),
        diagnostics: Vec<Diagnostic>,
    ) -> Self {
        Self { context, operators, cases: Vec::new(), shard: None, diagnostics, seed, limits }
    }

    /// With the cases of every probe that the selection leaves. A probe that can have none gets one error instead.
    pub(crate) fn designed(mut self, count: usize, selection: &Selection) -> Result<Self> {
        let mut cases = Vec::new();
        for &operator in &self.operators {
            let before = cases.len();
            for (place, probe) in PROBES.iter().enumerate() {
                let names = probe.names(operator, count).into_iter().enumerate();
                cases.extend(
                    names.map(|(number, name)| (format!("{}/{name}", operator.name()), (operator, place, number))),
                );
            }
            if cases.len() == before && selection.filters.is_empty() {
                let error =
                    Error::in_file(Reason::NotGenerated, operator.path(), "declares no case, and the sweep is off");
                self.diagnostics.push(
                    error.with_fix(format!("leave out {}, or add `boundary_conditions`", Flag::COUNT.with("0"))).into(),
                );
            }
        }
        if cases.is_empty() && self.diagnostics.iter().any(Diagnostic::is_error) {
            return Ok(self);
        }
        let first = self.operators.first().map_or(Path::new(""), |operator| operator.path());
        self.shard = selection.apply(&mut cases, first, |(operator, ..)| Some(Some(operator.path())))?;
        for family in cases.chunk_by(|(_, left), (_, right)| (left.0.name(), left.1) == (right.0.name(), right.1)) {
            let (operator, place, _) = family[0].1;
            let probe: &dyn Probe = PROBES[place];
            match self.maker(operator).and_then(|maker| probe.survey(&maker, count)) {
                Ok(findings) => self.diagnostics.extend(findings),
                Err(error) => {
                    self.diagnostics.push(error.into());
                    continue;
                }
            }
            let planned = |(name, (.., number)): &(String, (_, _, usize))| Planned {
                name: name.clone(),
                operator,
                source: Source::Designed(place, *number),
            };
            self.cases.extend(family.iter().map(planned));
        }
        Ok(self)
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
        Maker::new(self.context, operator, self.seed, self.limits)
    }

    /// Designs or reads the case, makes its call and runs the reference. `findings` gets what that has shown.
    pub(crate) fn prepare(&self, planned: &Planned<'a>, findings: &mut Vec<Diagnostic>) -> Result<Prepared<'a>> {
        let prepared = match &planned.source {
            &Source::Designed(place, number) => {
                PROBES[place].design(&self.maker(planned.operator)?, number, findings)?
            }
            Source::Saved(folder) => saved::prepare(self.context, planned, folder, (self.seed, self.limits))?,
        };
        prepared.call.check_names(&prepared.expected.outputs).and(Ok(prepared))
    }
}
