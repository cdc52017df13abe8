//! Takes one output from its files to its verdict.

use super::OutputReport;
use super::align::{Layout, align, align_third_party};
use super::conform::Rules;
use super::infer::{Hints, Typed, infer_pair, infer_third_party};
use super::judge::{describe, judge_pair};
use super::pairing::Slot;
use super::policy::{Policy, Resolved};
use crate::diagnose::{self, Warning};
use crate::diagnostic::{Diagnostic, Error, Reason, Result, Verdict};
use crate::dtype::Dtype;
use crate::tensor::{Entry, NameHints, Stored};
use crate::words::{Spelled, counted, excerpt};

/// What all the outputs of one run of an operator share.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub policy: &'a Policy<'a>,
    pub rules: Option<&'a Rules<'a>>,
    pub top: usize,
    /// A third party's results were named, so every output must have one.
    pub expects_third_party: bool,
}

#[derive(Default)]
pub(super) struct Job {
    pub slot: Slot,
    /// The name under which the spec knows this output.
    pub declared_name: Option<String>,
    pub hints: Hints,
    pub layout: Layout,
    /// Whether tolerance flags apply even if the output is an integer.
    pub flags_reach_integers: bool,
    pub warnings: Vec<Warning>,
}

impl Job {
    /// The diagnostic explains a verdict of error.
    pub(super) fn run(&self, context: Context) -> (OutputReport, Option<Diagnostic>) {
        let mut report = OutputReport::new(&self.slot.name);
        let place = |entries: &[Entry]| {
            (
                entries.first().map(|entry| entry.path.spelled()),
                entries.first().and_then(Entry::member).map(str::to_owned),
            )
        };
        (report.file, report.member) = place(&self.slot.actual);
        (report.golden_file, report.golden_member) = place(&self.slot.golden);
        let error = self.judge(context, &mut report).err();
        if let Some(error) = &error {
            report.reject(error.reason(), &error.diagnostic().message);
        }
        let mut fault = error.map(Diagnostic::from);
        if let Some(fault) = &mut fault {
            self.slot
                .actual
                .iter()
                .chain(&self.slot.golden)
                .chain(&self.slot.third_party)
                .for_each(|entry| entry.locate(fault));
        }
        (report, fault)
    }

    fn judge(&self, context: Context, report: &mut OutputReport) -> Result<()> {
        let (actual, golden) = (only(&self.slot.actual)?, only(&self.slot.golden)?);
        for (side, entry) in [("output", actual), ("golden", golden)] {
            if let Some(word) = entry.map(Entry::marker).transpose()?.flatten() {
                record_marker(report, side, &word);
                return Ok(());
            }
        }
        match (actual, golden) {
            (Some(actual), Some(golden)) => return self.judge_files(context, actual, golden, report),
            (None, Some(golden)) => {
                let is_input =
                    context.policy.spec().is_some_and(|spec| spec.input_names().any(|name| name == self.slot.name));
                let advice =
                    if is_input && self.declared_name.is_none() { "; an input belongs in inputs/" } else { "" };
                report.reject(Reason::NoOutput, format!("no output for {}{advice}", golden.label().spelled()));
            }
            (Some(actual), None) => {
                return Err(Error::in_file(Reason::NoGolden, &actual.label(), "has no golden")
                    .with_fix("add a golden of the same name, or a .status file that says SUPPRESSED"));
            }
            (None, None) => report.reject(Reason::NoGolden, "the spec declares this output, and it has no golden"),
        }
        Ok(())
    }

    fn judge_files(&self, context: Context, actual: &Entry, golden: &Entry, report: &mut OutputReport) -> Result<()> {
        let (actual_stored, golden_stored) = (actual.open()?, golden.open()?);
        report.warnings.clone_from(&self.warnings);
        report.warnings.extend(file_warnings(&actual_stored, &golden_stored));
        let (identity, carrier) = (actual_stored.identity.clone(), actual_stored.dtype());
        let rules = context.rules.zip(self.declared_name.as_deref());
        let declared = || rules.map(|(rules, name)| rules.declared(name)).unwrap_or_default();
        let named_dtype = NameHints::of(actual.stem()).dtype;
        let (actual, golden) = infer_pair((actual, actual_stored), (golden, golden_stored), &self.hints, declared)?;
        describe(report, &actual.tensor, &golden.tensor);
        report.dtype_source = actual.dtype_source.map(str::to_owned);
        report.golden_dtype_source = golden.dtype_source.map(str::to_owned);

        let dtype = actual.tensor.dtype;
        report.warnings.extend(named_dtype.and_then(|named| dtype_in_name(named, dtype)));
        let dtype_breach =
            rules.map_or(Ok(None), |(rules, name)| rules.dtype_breach(name, dtype, &mut report.warnings))?;
        let name = self.declared_name.as_deref().unwrap_or(&self.slot.name);
        let resolved = context.policy.resolve(name, dtype, self.flags_reach_integers).inspect_err(|_| {
            report.warnings.extend(dtype_breach.clone().map(|message| Warning::new("spec_dtype", message)));
        })?;
        resolved.describe(report);

        let third_party = self.third_party(context, &resolved)?.map(|(entry, stored)| {
            if stored.identity == identity {
                return Err(Error::in_file(Reason::SameFile, &stored.label, "is both the output and its third party")
                    .with_fix("give another implementation's result as the third party"));
            }
            infer_third_party(entry, stored, &actual.tensor, carrier)
        });
        let third_party = third_party.transpose()?;

        let leeway =
            (self.layout.flatten, self.layout.prefix || golden.tensor.is_ragged() || actual.tensor.is_ragged());
        let check_shapes =
            |(rules, name): (&Rules, _)| rules.shape_breach(name, [&actual, &golden], leeway, &mut report.warnings);
        let shape_breach = rules.map_or(Ok(None), check_shapes)?;
        match (align(&actual.tensor, &golden.tensor, &self.layout)?, shape_breach) {
            (Err(difference), breach) => {
                report.causes = diagnose::explain_shapes(&actual.tensor, &golden.tensor, &*resolved.standard);
                let advice = difference.advice.filter(|_| report.causes.is_empty());
                match (breach.filter(|_| context.rules.is_some_and(|rules| rules.is_case)), advice) {
                    (Some(breach), _) => report.reject(Reason::SpecMismatch, breach),
                    (None, Some(advice)) => {
                        report.reject(Reason::ShapeMismatch, format!("{}; {advice}", difference.fact))
                    }
                    (None, None) => report.reject(Reason::ShapeMismatch, difference.fact),
                }
            }
            (Ok(mut pair), breach) => match breach.or(dtype_breach) {
                Some(breach) => report.reject(Reason::SpecMismatch, breach),
                None => {
                    let aligned =
                        third_party.map(|theirs| align_third_party(theirs, &pair, &golden.tensor, &self.layout));
                    pair.third_party = aligned.transpose()?;
                    if self.layout.has_idle_padding(&pair) {
                        report.warnings.push(Warning::new(
                            "unused_flag",
                            "the padding was not checked, since nothing marks out a region of a dense output",
                        ));
                    }
                    judge_pair(&pair, &resolved, context.top, report)?;
                    require_something_compared(report, &actual, &golden)?;
                }
            },
        }
        Ok(())
    }

    /// Opened only if the standard needs it.
    fn third_party(&self, context: Context, resolved: &Resolved) -> Result<Option<(&Entry, Stored)>> {
        let is_needed = resolved.standard.criterion().bands.is_some();
        match only(&self.slot.third_party)? {
            Some(entry) if is_needed && entry.marker()?.is_none() => Ok(Some((entry, entry.open()?))),
            Some(_) if !is_needed => Ok(None),
            None if !is_needed && !context.expects_third_party => Ok(None),
            _ => {
                Err(Error::new(Reason::ThirdPartyMissing, format!("`{}` has no third party's result", self.slot.name))
                    .with_fix("pass --third-party with a tensor of that name; in a check, put it in third_party/"))
            }
        }
    }
}

fn only(entries: &[Entry]) -> Result<Option<&Entry>> {
    let [first, second, ..] = entries else { return Ok(entries.first()) };
    let [first, second] =
        if first.label() < second.label() { [first, second] } else { [second, first] }.map(Entry::label);
    Err(Error::in_file(Reason::DuplicateTensor, &first, format!("and {} give one name twice", second.spelled()))
        .with_fix("remove the stale one, or give each a folder of its own"))
}

fn record_marker(report: &mut OutputReport, side: &str, word: &str) {
    let is_waived_mode = word.split_once('_').is_some_and(|(mode, state)| {
        matches!(mode, "DYN" | "STC" | "CST" | "BIN") && matches!(state, "OFF" | "UNSUPPORTED" | "OPERATOR_NOT_FOUND")
    });
    let word = excerpt(word);
    report.reject(Reason::Marker, format!("the {side} is the marker `{word}`, which waives nothing (SUPPRESSED does)"));
    if is_waived_mode || matches!(&*word, "SUPPRESSED" | "DYN_INPUT_MISSING") {
        (report.verdict, report.message) = (Verdict::Skip, word.to_string());
    }
    report.marker = Some(word.into_owned());
}

fn file_warnings(actual: &Stored, golden: &Stored) -> impl Iterator<Item = Warning> {
    let same_file = (actual.identity == golden.identity).then(|| {
        Warning::new("same_file", format!("the output and the golden are one file, {}", golden.label.spelled()))
    });
    let trailing = [actual, golden].map(|stored| {
        let extra = Some(stored.trailing_bytes()).filter(|&extra| extra > 0)?;
        let message = format!("{} has {} after its last element", stored.label.spelled(), counted(extra, "byte"));
        Some(Warning::new("trailing_bytes", message))
    });
    trailing.into_iter().chain([same_file]).flatten()
}

/// For a narrow float that was saved as integers of its width, and named after the float.
fn dtype_in_name(named: Dtype, held: Dtype) -> Option<Warning> {
    (held.is_integer() && named.is_real_float() && named.bits() == held.bits() && named.bits() <= 16).then(|| {
        let message = format!(
            "the file's name says {named}, but it was compared as the {held} that it holds; pass --dtype {named}"
        );
        Warning::new("dtype_in_name", message)
    })
}

fn require_something_compared(report: &mut OutputReport, actual: &Typed, golden: &Typed) -> Result<()> {
    if report.verdict != Verdict::Pass || report.compared > 0 {
        return Ok(());
    }
    if [actual, golden].iter().any(|side| side.tensor.len() == 0 && side.has_stated_shape) {
        let masked = (report.masked > 0).then_some("the golden is empty, so the whole output counts as padding");
        report.warnings.extend(masked.map(|message| Warning::new("nothing_compared", message)));
        return Ok(());
    }
    let (predicate, fix) = match report.masked {
        0 => (
            "is empty, and so is its golden",
            "if that is right, give its shape, or end its name with it, as in `y_shape_0x4`",
        ),
        _ => ("has no element in its valid region", "check the golden, the mask and the lengths"),
    };
    Err(Error::in_file(Reason::NothingCompared, actual.tensor.label(), predicate).with_fix(fix))
}
