//! One case of an operator: its goldens, the outputs that its spec demands, and its `case.yaml`.

use std::path::{Path, PathBuf};

use super::CheckOptions;
use super::case_file::{CaseFile, CaseFiles, is_misplaced_case_file};
use super::expected_error::{judge_error, read_error_file, rejected_legal_case};
use crate::cases::claims::NamedClaim;
use crate::commands::job::{FormulaSource, Job, JobSettings, OutputOptions};
use crate::commands::ledger::{Ledger, Results, Waiver, out_of_place};
use crate::commands::owed::{absent_members, absent_outputs};
use crate::commands::pairing::Slot;
use crate::commands::selection::Selection;
use crate::commands::spec_names::SpecNames;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Error, Id, Reason, Result, SettingsPlace, Verdict, Warning, WarningCode};
use crate::discover::{Entry, Listing, UserHint};
use crate::dtype::Dtype;
use crate::formula::Limits;
use crate::judge::{Conclusion, Depth, Outcome, SpecRules, Strictness};
use crate::reference::Reference;
use crate::results::OutputReport;
use crate::spec::{Binding, OutputId, Spec};
use crate::tolerance::TolerancePolicy;
use crate::words::DisplayEscaped;

/// The folders of one case of a repository.
#[derive(Default)]
pub(super) struct CaseFolders {
    pub operator: String,
    pub golden: Option<PathBuf>,
    pub output: Option<PathBuf>,
}

/// A spec, and the tolerances that apply to its outputs in this run.
pub(crate) struct Operator<'a> {
    pub spec: &'a Spec,
    pub policy: TolerancePolicy<'a>,
}

impl Operator<'_> {
    fn names(&self) -> SpecNames<'_> {
        SpecNames { spec: Some(self.spec), policy: &self.policy }
    }
}

/// A case that is ready to judge a kernel's outputs. It was read from a folder, or made in memory.
pub(crate) struct OpenCase<'a> {
    pub operator: &'a Operator<'a>,
    /// What messages call it.
    pub label: PathBuf,
    pub file: CaseFile,
    pub golden: Listing,
    pub reference: Option<Result<Reference>>,
    /// What the outputs must satisfy, beside their tolerance.
    pub claims: Vec<NamedClaim>,
}

pub(super) fn check_case(
    context: &Context,
    case: &CaseFolders,
    operator: Result<&Operator, &Error>,
    options: &CheckOptions,
) -> Results {
    let list = |folder: &Option<PathBuf>| folder.as_deref().map(Listing::of_folder).unwrap_or_default();
    let (golden, actual) = (list(&case.golden), list(&case.output));
    let names = operator.ok().map(Operator::names);
    let (folder, operator) = match (&case.golden, operator) {
        (Some(folder), Ok(operator)) => (folder, operator),
        (Some(_), Err(error)) => return ledger_of(actual, golden, names).reject(error.clone()),
        (None, _) => {
            let folder = case.output.as_deref().unwrap_or(Path::new(""));
            let error = Error::in_file(Reason::NoGolden, folder, "is a case with no golden");
            return ledger_of(actual, golden, names).reject(error.with_fix("add its goldens, or remove it"));
        }
    };
    let file = match load_case_file(operator, folder, &golden, &actual) {
        Ok(file) => file,
        Err(error) => return owing(ledger_of(actual, golden, names), operator).reject(error),
    };
    let open = OpenCase::stored(operator, folder, (file, golden), options.limits);
    match (&open.file.expected_error, &case.output) {
        (None, folder) => match folder.as_deref().and_then(read_error_file) {
            Some(given) => open.conclude_whole(rejected_legal_case(&given)),
            None => open.judge(context, actual, options),
        },
        (Some(expected), Some(folder)) => {
            open.conclude_whole(judge_error(expected, read_error_file(folder).as_deref()))
        }
        (Some(_), None) => open.conclude_whole(Conclusion::Rejected(
            Reason::NoOutput,
            "the case expects an error, and has no folder among the outputs".to_owned(),
        )),
    }
}

/// `outputs` in the file may name any tensor of either side.
pub(crate) fn load_case_file(
    operator: &Operator,
    folder: &Path,
    golden: &Listing,
    actual: &Listing,
) -> Result<CaseFile> {
    let found = golden.entries.iter().chain(&actual.entries).flat_map(Entry::names);
    let names = operator.names().all().into_iter().chain(found.flat_map(|name| [name.as_str(), name.base()]));
    CaseFile::load(folder, &CaseFiles::of(golden), operator.spec, &names.collect())
}

fn ledger_of(actual: Listing, golden: Listing, names: Option<SpecNames>) -> Ledger {
    let third_party = actual.third_party_folder.as_deref().map(Listing::of_folder).unwrap_or_default();
    let is_misplaced = |file: &&PathBuf| golden.case_files.is_empty() && is_misplaced_case_file(file);
    let misplaced = out_of_place(&actual.case_files.iter().filter(is_misplaced).cloned().collect::<Vec<_>>());
    let mut ledger = Ledger::of_listings([actual, golden, third_party], names, &Selection::new("", &[]));
    ledger.report(misplaced);
    ledger
}

fn owing(mut ledger: Ledger, operator: &Operator) -> Ledger {
    ledger.owe(absent_outputs(ledger.slots(), operator.spec, Slot::stands_for), operator.names());
    ledger
}

impl<'a> OpenCase<'a> {
    pub(crate) fn stored(
        operator: &'a Operator<'a>,
        folder: &Path,
        (file, golden): (CaseFile, Listing),
        limits: Limits,
    ) -> Self {
        let spec = operator.spec;
        let has_values = !file.tensors.named.is_empty() || spec.input_names().next().is_none();
        let code = (has_values && file.expected_error.is_none()).then(|| spec.formula()).flatten();
        let reference =
            code.map(|code| file.tensors.reference((spec, &spec.bind(&file.inputs)?), code?, &file.inputs, limits));
        let claims = if file.generated.is_some() { NamedClaim::all(spec, file.claim.as_ref()) } else { Vec::new() };
        Self { operator, label: folder.to_owned(), file, golden, reference, claims }
    }

    pub(crate) fn judge(&self, context: &Context, actual: Listing, options: &CheckOptions) -> Results {
        let names = self.operator.names();
        let mut ledger = owing(ledger_of(actual, self.golden.clone(), Some(names)), self.operator);
        let binding = match self.prepare(&mut ledger) {
            Ok(binding) => binding,
            Err(error) => return ledger.reject(error),
        };
        let strictness = if self.file.generated.is_some() { Strictness::GeneratedCase } else { Strictness::Case };
        let rules = SpecRules { binding, inputs: &self.file.inputs, strictness };
        let is_from_formula = self.file.generated.is_some_and(|generated| generated.has_formula_goldens);
        let formula = self.reference.as_ref().map(|reference| FormulaSource { reference, is_default: is_from_formula });
        // The goldens are the formula's, so nothing can say whether they still hold once it cannot be run.
        if let Some(Err(error)) = self.reference.as_ref().filter(|_| is_from_formula) {
            return ledger.reject(error.clone());
        }
        let settings = JobSettings {
            formula,
            claims: &self.claims,
            rules: Some(&rules),
            settings_place: SettingsPlace::CaseFile,
            hashes_outputs: options.hashes_outputs,
            ..JobSettings::new(context, names, Depth::Full { top: options.top })
        };
        let (mut outputs, diagnostics) = ledger.judge(settings, |slot| {
            let options = self.options_for(context, &slot, &rules.binding);
            Job::new(slot, options)
        });
        if self.file.generated.is_some() {
            // A sweep has such cases on purpose. It gets one warning when it is planned, if it has no others.
            let is_expected = |warning: &mut Warning| warning.code == WarningCode::DegenerateGolden.id();
            outputs.iter_mut().for_each(|output| output.warnings.extract_if(.., is_expected).for_each(drop));
        }
        // Other errors name a file, or are the same in every case and are reported once.
        let name_case =
            |found: Diagnostic| if found.reason == Some(Reason::Unbounded) { self.in_case(found) } else { found };
        (self.finish(outputs), diagnostics.into_iter().map(name_case).collect())
    }

    /// For a case with no tensor to judge. It is one entry, with the name `*`.
    pub(crate) fn conclude_whole(&self, conclusion: Conclusion) -> Results {
        let (output, error) = Outcome::from(conclusion).into_report("*", Default::default());
        (self.finish(vec![output]), error.map(Diagnostic::from).into_iter().collect())
    }

    /// The dtype that a kernel should give an output: that of the spec's rule, or else the formula's.
    pub(crate) fn output_dtype(&self, context: &Context, binding: &Binding, id: OutputId) -> Option<Dtype> {
        match &binding.allowed_dtypes(id)[..] {
            [only] => Some(*only),
            allowed => {
                let dtype = self.reference.as_ref()?.as_ref().ok()?.output(context, id, None).ok()?.dtype;
                (allowed.is_empty() || allowed.contains(&dtype)).then_some(dtype)
            }
        }
    }

    fn options_for(&self, context: &Context, slot: &Slot, binding: &Binding) -> OutputOptions {
        let declared = slot.declared.as_ref().map(|declared| self.operator.names().tolerance_name(declared));
        let mut keys = [slot.name.as_str(), slot.name.base()].into_iter().chain(declared);
        let mut options = keys.find_map(|key| self.file.outputs.get(key)).cloned().unwrap_or_default();
        // A golden in float64 says nothing of the dtype of a raw output.
        if let Some(id) = slot.stands_for().filter(|_| self.file.generated.is_some() && options.hints.dtype.is_none())
            && binding.allowed_dtypes(id).len() != 1
            && slot.actual.iter().all(|entry| entry.name.dtype.is_none())
        {
            let hint = |value| UserHint { value, source: "the formula", is_specific: false };
            options.hints.dtype = self.output_dtype(context, binding, id).map(hint);
        }
        options
    }

    /// Enters in the ledger what the case waives, and what its inputs call for.
    fn prepare(&self, ledger: &mut Ledger) -> Result<Binding<'a>> {
        let spec = self.operator.spec;
        ledger.waive(Waiver::RegionFiles(&self.file.region_files));
        let binding = self.bind()?;
        // A generated case gives one symbol two sizes only where the formula and the shape rule accept that.
        let remarks = binding.diagnostics.iter().filter(|_| self.file.generated.is_none());
        ledger.report(remarks.map(|remark| self.in_case(remark.clone())));
        for (index, list) in spec.outputs().iter().enumerate().filter(|(_, output)| output.is_list) {
            ledger.spread_markers(&list.name, index);
        }
        ledger.owe(absent_members(ledger.slots(), spec, &binding)?, self.operator.names());
        if ledger.slots().is_empty() {
            let error = Error::in_file(Reason::NoGolden, &self.label, "holds no golden");
            return Err(error.with_fix("add one, or remove the case"));
        }
        Ok(binding)
    }

    /// Fails if the inputs break the spec.
    pub(crate) fn bind(&self) -> Result<Binding<'a>> {
        let binding = self.operator.spec.bind(&self.file.inputs).map_err(|error| match error.reason() {
            Reason::BadUsage => Error::caused_by(Reason::BadCase, self.in_case(error.into())),
            _ => error,
        })?;
        match binding.diagnostics.iter().find(|found| found.is_error()) {
            Some(error) => Err(Error::caused_by(Reason::BadCase, self.in_case(error.clone()))),
            None => Ok(binding),
        }
    }

    fn in_case(&self, diagnostic: Diagnostic) -> Diagnostic {
        Diagnostic { message: format!("{}: {}", self.label.display_escaped(), diagnostic.message), ..diagnostic }
    }

    fn finish(&self, mut outputs: Vec<OutputReport>) -> Vec<OutputReport> {
        outputs.iter_mut().for_each(|output| output.case_title.clone_from(&self.file.title));
        if let Some(reason) = &self.file.xfail {
            expect_failure(&mut outputs, reason);
        }
        outputs
    }
}

fn expect_failure(outputs: &mut [OutputReport], reason: &str) {
    let has_passed = outputs.iter().all(|output| output.verdict <= Verdict::Pass);
    if let Some(first) = outputs.iter_mut().find(|output| has_passed && output.verdict == Verdict::Pass) {
        first.warnings.push(Warning::new(
            WarningCode::UnexpectedPass,
            format!("the case is marked xfail ({reason}), and it passed"),
        ));
    }
    for output in outputs.iter_mut().filter(|output| output.verdict == Verdict::Fail) {
        output.message = format!("XFAIL ({reason}): {}", output.message);
        (output.verdict, output.reason, output.marker) =
            (Verdict::Skip, Some(Reason::Marker), Some("XFAIL".to_owned()));
        output.warnings.clear();
    }
}
