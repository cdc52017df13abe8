//! What a kernel must give for one call, and the verdict on what it gave. It is the same for new and saved cases.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::call::OutputTensor;
use super::{Conditions, OutputSignature};
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Error, Finding, Id, Reason, Result, SettingsPlace, WarningCode};
use crate::discover::{Entry, Listing, UserHint};
use crate::dtype::Dtype;
use crate::files::FileId;
use crate::formula::Computed;
use crate::judge::claims::{Claim, NamedClaim, Subject};
use crate::judge::{Conclusion, Depth, Outcomes, SpecRules, Strictness};
use crate::pairing::{FormulaSource, Job, JobSettings, Ledger, OutputOptions, Slot, SpecNames, Waiver, hash_of};
use crate::reference::{Leeway, Reference};
use crate::spec::{Binding, Inputs, OutputId, ShapeRuleKind};
use crate::words::{DisplayEscaped, member_name};

/// What became of one call of a kernel.
pub(crate) enum Answer {
    Outputs(Listing),
    /// It refused its arguments, with this error type.
    Rejected(String),
    /// It raised an exception of a kind that refuses a call, with this text.
    Refused(String),
    /// It gave no answer, as after a crash, or it harmed memory.
    Failed(Finding),
}

impl Answer {
    /// It is equal for two answers that have the same outputs, bit for bit. `None` unless those are all in memory.
    pub(crate) fn fingerprint(&self, context: &Context) -> Option<impl PartialEq + use<>> {
        let Self::Outputs(listing) = self else { return None };
        let of = |entry: &Entry| {
            let tensor = entry.tensor_in_memory()?;
            Some((entry.name.as_str().to_owned(), tensor.dtype, tensor.shape.clone(), hash_of(context, tensor).ok()?))
        };
        listing.entries.iter().map(of).collect::<Option<Vec<_>>>()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum GoldenSource {
    Formula,
    /// Another kernel, on a case that specchk designed.
    Program,
    /// Someone wrote the whole case.
    Author,
}

pub(crate) struct Expected<'a> {
    pub names: SpecNames<'a>,
    /// What messages call the case.
    pub label: PathBuf,
    /// What the case is for, or what its inputs are.
    pub title: Option<String>,
    /// The shapes, dtypes and attributes, for the spec's rules.
    pub inputs: Inputs,
    pub outputs: OutputSignature,
    /// The type of error with which the kernel must reject the call. An empty text stands for any.
    pub error: Option<String>,
    pub golden: Listing,
    pub source: GoldenSource,
    pub reference: Option<Result<Reference>>,
    /// What the outputs must satisfy, beside their tolerance.
    pub claims: Vec<NamedClaim>,
    /// What a saved case says of single outputs.
    pub options: HashMap<String, OutputOptions>,
    /// Its masks and lengths, which lie among the goldens and are none.
    pub region_files: HashSet<FileId>,
    /// Why it is known to fail.
    pub xfail: Option<String>,
    /// Nothing promises that a kernel takes this call.
    pub may_refuse: bool,
    pub conditions: Conditions,
}

impl<'a> Expected<'a> {
    pub(crate) fn new(names: SpecNames<'a>, label: PathBuf, golden: Listing, source: GoldenSource) -> Self {
        Self {
            names,
            label,
            title: None,
            inputs: Inputs::default(),
            outputs: OutputSignature::default(),
            error: None,
            golden,
            source,
            reference: None,
            claims: Vec::new(),
            options: HashMap::new(),
            region_files: HashSet::new(),
            xfail: None,
            may_refuse: false,
            conditions: Conditions::default(),
        }
    }

    /// For a case that a probe has made under these conditions.
    pub(crate) fn under(mut self, conditions: &Conditions) -> Self {
        let is_extreme = conditions.is_long || !conditions.values.is_empty();
        if let Some(Ok(reference)) = &mut self.reference {
            reference.leeway = Leeway { is_on: is_extreme || reference.leeway.is_on, is_extreme };
        }
        Self { may_refuse: self.may_refuse || conditions.may_be_refused(), conditions: conditions.clone(), ..self }
    }

    /// `hashes` gives each outcome a hash of its output's bits.
    pub(crate) fn judge(&self, context: &Context, answer: &Answer, depth: Depth, hashes: bool) -> Outcomes {
        let whole = |finding| Outcomes::of_whole(Conclusion::Found(finding));
        let mut outcomes = match (answer, &self.error) {
            (Answer::Failed(finding), _) => whole(finding.clone()),
            (Answer::Rejected(given) | Answer::Refused(given), None) if self.may_refuse => {
                whole(Finding::Refused(given.clone()))
            }
            (Answer::Rejected(given) | Answer::Refused(given), None) if self.outputs.effects.is_some() => {
                whole(Finding::RefusedExample(given.clone()))
            }
            (Answer::Refused(exception), _) => whole(Finding::Raised(exception.clone())),
            (Answer::Outputs(actual), None) if self.outputs.effects.is_some() => {
                self.judge_results(context, actual, depth, hashes)
            }
            (Answer::Rejected(given), Some(expected)) => whole(Finding::of_rejection(expected, given)),
            (Answer::Rejected(given), None) => whole(Finding::RejectedLegalCase { given: given.clone() }),
            (Answer::Outputs(_), Some(expected)) => whole(Finding::AcceptedInvalidCase { expected: expected.clone() }),
            (Answer::Outputs(actual), None) => self.judge_outputs(context, actual.clone(), depth, hashes),
        };
        (outcomes.title, outcomes.xfail) = (self.title.clone(), self.xfail.clone());
        outcomes
    }

    fn judge_outputs(&self, context: &Context, actual: Listing, depth: Depth, hashes_outputs: bool) -> Outcomes {
        let mut ledger = Ledger::of_case(actual, self.golden.clone(), Some(self.names)).owing(self.names);
        let rules = match self.rules(&mut ledger) {
            Ok(rules) => rules,
            Err(error) => return ledger.reject(error),
        };
        let is_default = self.source == GoldenSource::Formula;
        // The goldens are the formula's, so nothing can say whether they still hold once it cannot be run.
        if let Some(Err(error)) = self.reference.as_ref().filter(|_| is_default) {
            return ledger.reject(error.clone());
        }
        let settings = JobSettings {
            formula: self.reference.as_ref().map(|reference| FormulaSource { reference, is_default }),
            claims: &self.claims,
            rules: rules.as_ref(),
            settings_place: SettingsPlace::CaseFile,
            hashes_outputs,
            ..JobSettings::new(context, self.names, depth)
        };
        let mut outcomes = ledger.judge(settings, |slot| {
            let options = self.options_for(context, &slot, rules.as_ref().map(|rules| &rules.binding));
            Job::new(slot, options)
        });
        for outcome in &mut outcomes.each {
            // A sweep has such cases on purpose. It gets one warning when it is planned, if it has no others.
            outcome
                .details
                .warnings
                .retain(|own| !self.is_generated() || own.code != WarningCode::DegenerateGolden.id());
        }
        outcomes
    }

    fn is_generated(&self) -> bool {
        self.source != GoldenSource::Author
    }

    /// The spec's rules for this call. The ledger gets what the case waives, and what its inputs call for.
    fn rules(&self, ledger: &mut Ledger) -> Result<Option<SpecRules<'_>>> {
        ledger.waive(Waiver::RegionFiles(&self.region_files));
        let Some(binding) = self.bind()? else { return Ok(None) };
        // A generated case gives one symbol two sizes only where the formula and the shape rule accept that.
        let remarks = binding.diagnostics.iter().filter(|_| !self.is_generated());
        ledger.report(remarks.map(|remark| self.in_case(remark.clone())));
        ledger.owe_members(&binding, self.names)?;
        if ledger.slots().is_empty() {
            return Err(Error::in_file(Reason::NoGolden, &self.label, "holds no golden")
                .with_fix("add one, or remove the case"));
        }
        let strictness = if self.is_generated() { Strictness::GeneratedCase } else { Strictness::Case };
        Ok(Some(SpecRules { binding, inputs: &self.inputs, strictness }))
    }

    /// `None` with no spec. Fails if the inputs break the spec.
    pub(crate) fn bind(&self) -> Result<Option<Binding<'a>>> {
        let bad_case = |found: Diagnostic| Error::caused_by(Reason::BadCase, self.in_case(found));
        let binding = self.names.spec.map(|spec| spec.bind(&self.inputs)).transpose();
        let binding =
            binding.map_err(|error| if error.reason() == Reason::BadUsage { bad_case(error.into()) } else { error })?;
        match binding.iter().flat_map(|binding| &binding.diagnostics).find(|found| found.is_error()) {
            Some(error) => Err(bad_case(error.clone())),
            None => Ok(binding),
        }
    }

    fn in_case(&self, diagnostic: Diagnostic) -> Diagnostic {
        Diagnostic { message: format!("{}: {}", self.label.display_escaped(), diagnostic.message), ..diagnostic }
    }

    fn options_for(&self, context: &Context, slot: &Slot, binding: Option<&Binding>) -> OutputOptions {
        let declared = slot.declared.as_ref().map(|declared| self.names.tolerance_name(declared));
        let mut keys = [slot.name.as_str(), slot.name.base()].into_iter().chain(declared);
        let mut options = keys.find_map(|key| self.options.get(key)).cloned().unwrap_or_default();
        // A golden in float64 says nothing of the dtype of a raw output.
        if let Some((id, binding)) = slot.stands_for().zip(binding)
            && self.is_generated()
            && options.hints.dtype.is_none()
            && binding.allowed_dtypes(id).len() != 1
            && slot.actual.iter().all(|entry| entry.name.dtype.is_none())
        {
            let hint = |value| UserHint { value, source: "the formula", is_specific: false };
            options.hints.dtype = self.output_dtype(context, binding, id).map(hint);
        }
        options
    }

    /// The reference, if there is one and it can run.
    pub(crate) fn usable_reference(&self) -> Option<&Reference> {
        self.reference.as_ref()?.as_ref().ok()
    }

    /// The dtype that a kernel should give an output: that of the spec's rule, or else the formula's.
    fn output_dtype(&self, context: &Context, binding: &Binding, id: OutputId) -> Option<Dtype> {
        match &binding.allowed_dtypes(id)[..] {
            [only] => Some(*only),
            allowed => {
                let dtype = self.usable_reference()?.output(context, id).ok()?.dtype;
                (allowed.is_empty() || allowed.contains(&dtype)).then_some(dtype)
            }
        }
    }

    /// Works out [`Self::outputs`] from the spec and the reference.
    pub(crate) fn with_output_signature(mut self, context: &Context) -> Result<Self> {
        let Some(spec) = self.names.spec else { return Ok(self) };
        // Arguments that must be rejected have no outputs to speak of.
        let binding = if self.error.is_none() { self.bind()? } else { None };
        let (binding, reference, mut outputs) = (binding.as_ref(), self.usable_reference(), OutputSignature::default());
        let present = reference.and_then(|reference| reference.present_outputs(context, Some(spec)).ok());
        for (index, output) in spec.outputs().iter().enumerate() {
            let count = match &present {
                Some(present) => Some(present.iter().filter(|id| id.index == index).count()),
                None if output.is_list => {
                    let counts = binding.and_then(|binding| binding.member_counts(index, |_| 0).ok());
                    counts.filter(|counts| counts.start() == counts.end()).map(|counts| *counts.start() as usize)
                }
                None => Some(1),
            };
            outputs.counts.extend(count.filter(|_| output.is_list).map(|count| (output.name.clone(), count)));
            let is_secret = output.shape_rule_kind == Some(ShapeRuleKind::DataDependent);
            for member in 0..count.unwrap_or(0) {
                let id = OutputId { index, member: output.is_list.then_some(member) };
                let from_formula =
                    || Some(reference.filter(|_| !is_secret)?.output(context, id).ok()?.shape().to_vec());
                outputs.tensors.push(OutputTensor {
                    name: if output.is_list { member_name(&output.name, member) } else { output.name.clone() },
                    shape: binding.and_then(|binding| binding.concrete_shape(id)).or_else(from_formula),
                    dtype: binding.and_then(|binding| self.output_dtype(context, binding, id)),
                });
            }
        }
        let declared = spec.outputs().iter().map(|output| (output.name.clone(), output.is_list));
        outputs.declared = (spec.input_names().map(str::to_owned).collect(), declared.collect());
        self.outputs = outputs;
        Ok(self)
    }

    /// Each tensor that the reference gives, with the dtype that a kernel will round it to.
    pub(crate) fn results(&self, context: &Context) -> Vec<(OutputId, Computed, Dtype)> {
        let Some(reference) = self.usable_reference() else { return Vec::new() };
        let binding = self.bind().ok().flatten();
        let result = |id| {
            let computed = reference.output(context, id).ok()?;
            let dtype = binding.as_ref().and_then(|binding| binding.allowed_dtypes(id).first().copied());
            let dtype = dtype.unwrap_or(computed.dtype);
            Some((id, computed, dtype))
        };
        reference.present_outputs(context, self.names.spec).unwrap_or_default().into_iter().filter_map(result).collect()
    }

    /// What the case's author expects of its values.
    pub(crate) fn own_claim(&self) -> Option<&Claim> {
        self.claims.iter().find(|named| named.is_of_case).map(|named| &named.claim)
    }

    /// How the reference's result breaks that, if it does.
    pub(crate) fn false_expectation(&self, context: &Context) -> Option<String> {
        let (claim, arguments) = (self.own_claim()?, &self.usable_reference()?.arguments);
        let violation = |(_, computed, dtype): (_, Computed, Dtype)| {
            // An expectation speaks of the output as the kernel gives it, where a large value is infinite.
            let values: Vec<_> =
                computed.iter().collect::<Vec<_>>().into_iter().map(|value| dtype.round_scalar(value)).collect();
            let slack =
                |at: usize| 1e-9 + 2.0 * dtype.gap(values[at].to_f64()).filter(|gap| gap.is_finite()).unwrap_or(0.0);
            let (shape, tolerance) = (computed.shape(), Default::default());
            claim.violation(&Subject { values: &values, shape, slack: &slack, tolerance, arguments })
        };
        // A case does not say which output it means, so it is enough that one is as expected.
        self.results(context).into_iter().map(violation).collect::<Option<Vec<_>>>()?.into_iter().next()
    }
}
