//! Takes one output from its files to its outcome: it loads the operands, and has them judged.

use std::hash::{DefaultHasher, Hasher};

use super::slots::Slot;
use super::spec_names::SpecNames;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Error, Flag, Reason, Result, SettingsPlace, Warning, WarningCode, by_front_end};
use crate::discover::{
    DeclaredType, DtypeSource, Entry, Origin, TypeHints, TypedTensor, doubtful_e4m3_warning, infer_alone, infer_pair,
    infer_third_party, open_without_partner,
};
use crate::dtype::Dtype;
use crate::formats::{StoredTensor, TensorId};
use crate::judge::claims::NamedClaim;
use crate::judge::{self, Alignment, Conclusion, Depth, FormulaTask, Operand, Operands, Outcome, SpecRules, Task};
use crate::reference::Reference;
use crate::spec::OutputId;
use crate::tensor::Tensor;
use crate::words::{DisplayEscaped, excerpt};

/// What all the outputs of one run of an operator share.
#[derive(Clone, Copy)]
pub(crate) struct JobSettings<'a> {
    pub context: &'a Context,
    pub names: SpecNames<'a>,
    pub rules: Option<&'a SpecRules<'a>>,
    pub formula: Option<FormulaSource<'a>>,
    pub claims: &'a [NamedClaim],
    pub depth: Depth,
    /// A third party's results were named, so every output must have one.
    pub requires_third_party: bool,
    pub settings_place: SettingsPlace,
    /// The files are a dump of ops-test-kit. There a name outranks a header for the dtype, and 4-bit values come in pairs.
    pub is_dump: bool,
    /// Gives each outcome a hash of its output's bits.
    pub hashes_outputs: bool,
    /// The formula's inputs that are written numbers, whose dtype nothing states.
    pub untyped_inputs: &'a [String],
}

/// The formula of a call.
#[derive(Clone, Copy)]
pub(crate) struct FormulaSource<'a> {
    pub reference: &'a Result<Reference>,
    /// `derived` applies to an output for which nothing names a tolerance.
    pub is_default: bool,
}

/// What a flag or `case.yaml` says about one output.
#[derive(Clone, Default)]
pub(crate) struct OutputOptions {
    pub hints: TypeHints,
    pub alignment: Alignment,
    pub mask: Option<Origin>,
    pub flags_apply_to_integers: bool,
    /// It is one of a single pair of files, so its name may say nothing.
    pub is_alone: bool,
}

pub(crate) struct Job {
    pub slot: Slot,
    pub options: OutputOptions,
    /// What pairing found, to be shown if the files can be opened.
    pub warnings: Vec<Warning>,
}

/// The result of the first step.
enum Loaded {
    Operands(Box<Operands<'static>>, [Option<DtypeSource>; 2]),
    /// A marker or a missing side has decided the output.
    Decided(Conclusion),
}

impl<'a> JobSettings<'a> {
    pub(crate) fn new(context: &'a Context, names: SpecNames<'a>, depth: Depth) -> Self {
        Self {
            context,
            names,
            rules: None,
            formula: None,
            claims: &[],
            depth,
            requires_third_party: false,
            settings_place: SettingsPlace::Flags,
            is_dump: false,
            hashes_outputs: false,
            untyped_inputs: &[],
        }
    }
}

impl Job {
    pub(crate) fn new(slot: Slot, options: OutputOptions) -> Self {
        Self { slot, options, warnings: Vec::new() }
    }

    /// Warns if the spec does not know this output, unless pairing has said so or the files go by index.
    pub(crate) fn warn_if_unidentified(mut self, settings: JobSettings, suggests: bool) -> Self {
        if self.slot.declared.is_none() && self.warnings.is_empty() && !settings.is_dump {
            self.warnings.extend(settings.names.unidentified_warning(&self.slot.name, suggests));
        }
        self
    }

    pub(crate) fn run(&self, settings: JobSettings) -> Outcome {
        let (name, mut warnings) = (self.slot.name.as_str(), Vec::new());
        let mut outcome = match self.load(settings, &mut warnings) {
            Ok(Loaded::Operands(operands, sources)) => {
                let mut outcome = judge::judge(settings.context, &operands, &self.task(settings));
                for (side, source) in outcome.sides.iter_mut().zip(sources) {
                    let source = source.filter(|&source| !(settings.is_dump && source == DtypeSource::FileName));
                    side.dtype_source = source.map(DtypeSource::describe);
                }
                outcome.hash =
                    settings.hashes_outputs.then(|| hash_of(settings.context, &operands.actual.tensor).ok()).flatten();
                let counts = &outcome.details.statistics.nonfinite_counts;
                let nan = [(&operands.actual.tensor, counts.actual_nan), (&operands.golden.tensor, counts.golden_nan)];
                let doubt = nan.into_iter().zip(sources).find_map(|((tensor, nan), source)| {
                    doubtful_e4m3_warning(tensor.dtype, source, nan, tensor.label())
                });
                match (&outcome.conclusion, doubt) {
                    // Any two of the values that were read as NaN have matched.
                    (Conclusion::Pass(_), Some(doubt)) => {
                        let error = Error::new(Reason::AmbiguousDtype, doubt.message);
                        outcome.conclusion = Conclusion::Error(
                            error.with_fix(by_front_end("rename it, or pass --dtype float8_e4m3", "rename it")),
                        );
                    }
                    (Conclusion::Pass(_), None)
                        if let Some(message) = self.fits_no_output(settings, &operands.actual) =>
                    {
                        outcome.conclusion = Conclusion::NotPassed(Reason::SpecMismatch, message);
                    }
                    (_, doubt) => warnings.extend(doubt),
                }
                outcome
            }
            Ok(Loaded::Decided(conclusion)) => Outcome::new(name, conclusion),
            Err(error) => Outcome::new(name, Conclusion::Error(error)),
        };
        outcome.details.warnings.splice(..0, warnings);
        for (side, entries) in outcome.sides.iter_mut().zip([&self.slot.actual, &self.slot.golden]) {
            side.file = entries.first().and_then(Entry::file).map(|file| file.display_escaped());
            side.member = entries.first().and_then(Entry::member).map(str::to_owned);
        }
        if let Conclusion::Error(error) = &mut outcome.conclusion {
            *error = Error::caused_by(error.reason(), self.diagnostic_for(error.clone()));
        }
        outcome
    }

    /// A single pair that no name identifies is still one of the spec's outputs, so one of them must allow its dtype.
    fn fits_no_output(&self, settings: JobSettings, actual: &Operand) -> Option<String> {
        let is_unknown = self.options.is_alone && self.slot.declared.is_none() && !actual.notation.has_implied_dtype;
        let (rules, count) = (settings.rules.filter(|_| is_unknown)?, settings.names.spec?.outputs().len());
        let dtype = actual.tensor.dtype;
        let mut allowed = (0..count).map(|index| rules.binding.allowed_dtypes(OutputId { index, member: None }));
        (count > 0 && allowed.all(|dtypes| !dtypes.is_empty() && !dtypes.contains(&dtype)))
            .then(|| format!("the output is {dtype}, which the spec allows for none of its outputs"))
    }

    fn diagnostic_for(&self, error: Error) -> Diagnostic {
        let mut diagnostic = error.into();
        for entry in self.slot.actual.iter().chain(&self.slot.golden).chain(&self.slot.third_party) {
            entry.point_at_file(&mut diagnostic);
        }
        diagnostic
    }

    fn rules<'a>(&self, settings: JobSettings<'a>) -> Option<(&'a SpecRules<'a>, OutputId)> {
        settings.rules.zip(self.slot.declared.as_ref()?.id)
    }

    /// With no spec, an output is the variable of its name, and a lone one is the formula's result.
    fn formula<'a>(&self, settings: JobSettings<'a>) -> Option<FormulaTask<'a>> {
        let FormulaSource { reference, is_default } = settings.formula?;
        let result = OutputId { index: 0, member: None };
        let output = match (reference, settings.rules) {
            (Err(_), _) => result,
            (Ok(_), Some(_)) => self.slot.declared.as_ref()?.id?,
            (Ok(reference), None) => {
                let by_name = self.slot.name.spellings().into_iter().find_map(|name| reference.id_of(name));
                by_name.or(self.options.is_alone.then_some(result))?
            }
        };
        Some(FormulaTask {
            reference,
            output,
            makes_golden: self.slot.golden.iter().any(Entry::is_computed),
            is_default,
            untyped_inputs: settings.untyped_inputs,
        })
    }

    fn task<'a>(&'a self, settings: JobSettings<'a>) -> Task<'a> {
        let name = self.slot.name.as_str();
        Task {
            name,
            tolerance_name: self
                .slot
                .declared
                .as_ref()
                .map_or(name, |declared| settings.names.tolerance_name(declared)),
            policy: settings.names.policy,
            flags_apply_to_integers: self.options.flags_apply_to_integers,
            rules: self.rules(settings),
            formula: self.formula(settings),
            claims: settings.claims,
            alignment: &self.options.alignment,
            requires_third_party: settings.requires_third_party,
            depth: settings.depth,
            settings_place: settings.settings_place,
        }
    }

    fn load(&self, settings: JobSettings, warnings: &mut Vec<Warning>) -> Result<Loaded> {
        let (actual, golden) = (only(&self.slot.actual)?, only(&self.slot.golden)?);
        for (side, entry) in [("output", actual), ("golden", golden)] {
            if let Some(word) = entry.map(Entry::marker).transpose()?.flatten() {
                return Ok(Loaded::Decided(marker_conclusion(side, &word, warnings)));
            }
        }
        let (reason, message) = match (actual, golden) {
            (Some(actual), Some(golden)) => return self.open(settings, [actual, golden], warnings),
            (Some(actual), None) => {
                return Err(Error::in_file(Reason::NoGolden, &actual.label(), "has no golden")
                    .with_fix("add a golden of the same name, or a .status file that says SUPPRESSED"));
            }
            (None, Some(golden)) => {
                let is_named_as_input =
                    |spec: &crate::spec::Spec| spec.input_names().any(|name| name == self.slot.name.as_str());
                let is_input = self.slot.declared.is_none() && settings.names.spec.is_some_and(is_named_as_input);
                let advice = if is_input { "; an input belongs in inputs/" } else { "" };
                (Reason::NoOutput, format!("no output for {}{advice}", golden.label().display_escaped()))
            }
            (None, None) if settings.settings_place == SettingsPlace::Flags => {
                let message = "the spec declares this output, and neither side has it";
                (
                    Reason::NoGolden,
                    format!("{message}; save it on both sides, or select the others with {}", Flag::OUTPUT),
                )
            }
            (None, None) => (Reason::NoGolden, "the spec declares this output, and it has no golden".to_owned()),
        };
        Ok(Loaded::Decided(Conclusion::NotPassed(reason, message)))
    }

    fn open(&self, settings: JobSettings, entries: [&Entry; 2], warnings: &mut Vec<Warning>) -> Result<Loaded> {
        let open = |entry: &Entry| {
            let mut stored = entry.open()?;
            if let Some(named) = entry.name.dtype.filter(|_| settings.is_dump) {
                stored.retype(named);
            }
            Ok::<_, Error>(stored)
        };
        let actual = open(entries[0])?;
        let setting = |key: &str, value: &str| settings.settings_place.value(key, self.slot.name.as_str(), value);
        warnings.extend(self.warnings.iter().cloned());
        let (identity, stored_dtype) = (actual.identity.clone(), actual.dtype());
        let declared = || match self.rules(settings) {
            Some((rules, id)) => {
                DeclaredType { dtypes: rules.binding.allowed_dtypes(id), shape: rules.binding.concrete_shape(id) }
            }
            None => DeclaredType::default(),
        };
        let (mut actual, golden) = if entries[1].is_computed() {
            warnings.extend(actual.trailing_bytes_warning());
            self.with_computed_golden(settings, (entries[0], actual), declared)?
        } else {
            let golden = open(entries[1])?;
            if golden.is_same_as(&identity) {
                let fix = match identity {
                    Some(TensorId::InMemory(..)) => "copy the golden before the kernel runs",
                    _ => "check the two paths; a link to the golden is no output",
                };
                return Err(
                    Error::in_file(Reason::SameFile, &golden.label, "is both the output and its golden").with_fix(fix)
                );
            }
            warnings.extend([&actual, &golden].into_iter().filter_map(StoredTensor::trailing_bytes_warning));
            infer_pair((entries[0], actual), (entries[1], golden), &self.options.hints, declared, |key| {
                setting(key, "DTYPE")
            })?
        };
        let count = golden.tensor.len();
        if settings.is_dump && actual.tensor.dtype.bits() == 4 && count % 2 == 1 && actual.tensor.len() == count + 1 {
            actual.tensor = actual.tensor.flattened(settings.context)?.with_strides(vec![count], vec![1]);
        }
        warnings.extend(
            entries[0]
                .name
                .dtype
                .and_then(|named| dtype_in_name(named, actual.tensor.dtype, setting("dtype", named.name()))),
        );

        let third_party = only(&self.slot.third_party)?.map(|entry| {
            if entry.is_marker() {
                return Err(judge::third_party_missing(self.slot.name.as_str(), settings.settings_place));
            }
            let stored = open(entry)?;
            if stored.is_same_as(&identity) {
                return Err(Error::in_file(Reason::SameFile, &stored.label, "is both the output and its third party")
                    .with_fix("give another implementation's result as the third party"));
            }
            infer_third_party(entry, stored, &actual.tensor, stored_dtype)
        });
        let region_shape = self.options.alignment.region_shape(&actual.tensor, &golden.tensor);
        let mask =
            self.options.mask.clone().map(|mask| open_mask(&mask.only()?, &identity, region_shape)).transpose()?;
        let sources = [actual.dtype_source, golden.dtype_source];
        let operand =
            |TypedTensor { tensor, has_stated_shape, notation, .. }| Operand { tensor, has_stated_shape, notation };
        let operands = Operands { actual: operand(actual), golden: operand(golden), third_party, mask };
        Ok(Loaded::Operands(Box::new(operands), sources))
    }

    /// Types the output, and then has the formula make its golden.
    fn with_computed_golden(
        &self,
        settings: JobSettings,
        (entry, stored): (&Entry, StoredTensor),
        declared: impl FnOnce() -> DeclaredType,
    ) -> Result<(TypedTensor, TypedTensor)> {
        let task = self.task(settings);
        let formula = task.formula.ok_or_else(|| {
            Error::in_file(Reason::NoGolden, &entry.label(), "is none of the formula's outputs by its name")
                .with_fix(format!("pass {}", Flag::OUTPUT.with("NAME")))
        })?;
        let declared = || {
            let mut declared = declared();
            if declared.dtypes.is_empty() || declared.shape.is_none() {
                let computed =
                    formula.reference.as_ref().map_err(Error::clone)?.output(settings.context, formula.output)?;
                declared.dtypes.extend(declared.dtypes.is_empty().then_some(computed.dtype));
                declared.shape.get_or_insert(computed.shape().to_vec());
            }
            Ok(declared)
        };
        let actual = infer_alone(
            entry,
            stored,
            &self.options.hints,
            declared,
            settings.settings_place.value("dtype", task.name, "DTYPE"),
        )?;
        let golden = judge::golden_from_formula(settings.context, formula, &task, actual.tensor.dtype)?;
        Ok((
            actual,
            TypedTensor {
                tensor: golden.tensor,
                dtype_source: None,
                has_stated_shape: true,
                notation: golden.notation,
            },
        ))
    }
}

fn open_mask(mask: &Entry, output: &Option<TensorId>, shape: &[u64]) -> Result<Tensor<'static>> {
    if mask.open()?.is_same_as(output) {
        let predicate = "is both the output and its mask, so the kernel would choose what is checked";
        return Err(Error::in_file(Reason::BadUsage, &mask.path, predicate)
            .with_fix("give a mask that comes from the inputs or the golden"));
    }
    open_without_partner(mask, shape)
}

pub(crate) fn hash_of(context: &Context, tensor: &Tensor) -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    tensor.to_seekable(context)?.for_each_piece(|bytes| {
        hasher.write(bytes);
        Ok::<(), Error>(())
    })?;
    Ok(hasher.finish())
}

fn only(entries: &[Entry]) -> Result<Option<&Entry>> {
    let [first, second, ..] = entries else { return Ok(entries.first()) };
    let [first, second] =
        if first.label() < second.label() { [first, second] } else { [second, first] }.map(Entry::label);
    Err(Error::in_file(
        Reason::DuplicateTensor,
        &first,
        format!("and {} give one name twice", second.display_escaped()),
    )
    .with_fix("remove the stale one, or give each a folder of its own"))
}

fn marker_conclusion(side: &str, word: &str, warnings: &mut Vec<Warning>) -> Conclusion {
    let is_waived_mode = word.split_once('_').is_some_and(|(mode, state)| {
        matches!(mode, "DYN" | "STC" | "CST" | "BIN") && matches!(state, "OFF" | "UNSUPPORTED" | "OPERATOR_NOT_FOUND")
    });
    let word = excerpt(word).into_owned();
    if is_waived_mode || matches!(word.as_str(), "SUPPRESSED" | "DYN_INPUT_MISSING") {
        if word.ends_with("NOT_FOUND") || word.ends_with("MISSING") {
            let message =
                format!("`{word}` means that the kernel could not run; write SUPPRESSED if the skip is meant");
            warnings.push(Warning::new(WarningCode::SuspiciousSkip, message));
        }
        return Conclusion::Waived(word);
    }
    let message = format!("the {side} is the marker `{word}`, which waives nothing (SUPPRESSED does)");
    Conclusion::FailedMarker { word, message }
}

/// For a narrow float that was saved as integers of its width, and named after the float.
fn dtype_in_name(named: Dtype, held: Dtype, setting: Option<String>) -> Option<Warning> {
    (held.is_integer() && named.is_real_float() && named.bits() == held.bits() && named.bits() <= 16).then(|| {
        let fix = setting.map(|setting| format!("; give {setting}")).unwrap_or_default();
        let message = format!("the file's name says {named}, but it was compared as the {held} that it holds{fix}");
        Warning::new(WarningCode::DtypeInName, message)
    })
}
