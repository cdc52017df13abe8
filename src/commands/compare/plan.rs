//! Turns the files and the options of `compare` into a job for each output, and judges them.

use std::sync::Arc;

use super::CompareOptions;
use crate::diagnostic::{Diagnostic, Error, Flag, Reason, Result, Warning, WarningCode, did_you_mean, nearest};
use crate::discover::{Entry, Listing, Origin, TensorName, TypeHints, UserHint};
use crate::files::FileId;
use crate::judge::{Alignment, Outcomes};
use crate::pairing::{
    Declared, Globs, Job, JobSettings, Ledger, OutputOptions, Slot, SpecNames, Waiver, absent_members, absent_outputs,
    unused_standard,
};

/// Whom a `--dtype` or a `--shape` with no name speaks of.
#[derive(Clone, Copy, PartialEq)]
enum UnnamedHints {
    /// The run's only output, so they outrank what its file says.
    ForThisOutput,
    /// Every output whose file does not say.
    ForUntypedOutputs,
}

/// Two files of one tensor each, whatever their names.
pub(super) fn judge_single_pair(
    actual: &Entry,
    golden: &Entry,
    third_party: Listing,
    settings: JobSettings,
    options: &CompareOptions,
) -> Result<Outcomes> {
    let names = settings.names;
    let declared = identify_pair(actual, golden, names, &options.outputs)?;
    let (known, mut warnings) = (names.all(), Vec::new());
    if let ([name], Some(Ok(reference)), None) =
        (&options.outputs[..], settings.formula.map(|formula| formula.reference), settings.rules)
        && golden.is_computed()
        && reference.id_of(name).is_none()
    {
        return Err(reference.unknown_output(name));
    }
    if declared.is_none() && !known.is_empty() {
        let message = format!("neither file's name says which of the spec's outputs this is ({})", known.join(", "));
        if names.policy.per_output_names().next().is_some() {
            return Err(Error::new(Reason::BadTolerance, message)
                .with_fix(format!("pass {}, since the tolerance turns on it", Flag::OUTPUT.with("NAME"))));
        }
        let message = format!("{message}, so no rule was applied; pass {}", Flag::OUTPUT.with("NAME"));
        warnings.push(Warning::new(WarningCode::OutputUnidentified, message));
    }
    let name = declared.as_ref().map_or_else(|| actual.name.clone(), |declared| TensorName::new(&declared.name));
    let theirs = |is_theirs: &dyn Fn(&TensorName) -> bool| -> Vec<Entry> {
        third_party
            .entries
            .iter()
            .filter(|entry| third_party.single().is_some() || is_theirs(&entry.name))
            .cloned()
            .collect()
    };
    let mut entries = theirs(&|own| *own == name || *own == actual.name);
    if entries.is_empty() {
        entries = theirs(&|own| own.base() == name.base() || own.base() == actual.name.base());
    }
    let slots =
        vec![Slot { name, declared, actual: vec![actual.clone()], golden: vec![golden.clone()], third_party: entries }];
    check_named_hints(&slots, names, options)?;
    let mut ledger = Ledger::of_slots(slots, &[], third_party.errors);
    // A container stands for all of an operator's outputs, even if it holds just one.
    if actual.member().is_some() && golden.member().is_some() && options.outputs.is_empty() && warnings.is_empty() {
        owe_absent(&mut ledger, settings, options);
    }
    Ok(ledger.judge(settings, |slot| {
        let output_options = output_options(&slot, UnnamedHints::ForThisOutput, alignment(options), options);
        Job {
            options: OutputOptions { flags_apply_to_integers: true, is_alone: true, ..output_options },
            slot,
            warnings: warnings.clone(),
        }
    }))
}

/// Which of the spec's outputs a single pair is, from `--output` or else from the files' names.
fn identify_pair(actual: &Entry, golden: &Entry, names: SpecNames, selected: &[String]) -> Result<Option<Declared>> {
    let known = names.all();
    let called = |name: &str| Declared {
        name: name.to_owned(),
        id: names.identify(&TensorName::new(name)).and_then(|found| found.id),
    };
    Ok(match selected {
        [] => {
            let only_output = known.first().filter(|_| names.declares_outputs() && known.len() == 1);
            let [ours, theirs] = [actual, golden].map(|side| side.names().find_map(|name| names.identify(name)));
            if let Some((ours, theirs)) = ours
                .as_ref()
                .zip(theirs.as_ref())
                .filter(|(ours, theirs)| ours.name != theirs.name && (ours.id.is_none() || ours.id != theirs.id))
            {
                return Err(Error::usage(format!(
                    "the output is `{}` by its name, and the golden `{}`",
                    ours.name, theirs.name
                ))
                .with_fix(format!(
                    "give the golden of the same output, or say which this is with {}",
                    Flag::OUTPUT.with("NAME")
                )));
            }
            ours.or(theirs).or(only_output.map(|only| called(only)))
        }
        [name] if names.identify(&TensorName::new(name)).is_some() => Some(called(name)),
        // Without declared outputs any name will do, unless it looks like one in `per_output` mistyped.
        [name] if !names.declares_outputs() && !name.contains(['*', '?']) && nearest(name, &known).is_none() => {
            Some(called(name))
        }
        patterns => {
            let selection = Globs::new(Flag::OUTPUT, patterns);
            let candidates = if known.is_empty() { vec![actual.name.as_str()] } else { known };
            selection.check(candidates.iter().copied())?;
            let mut chosen = candidates.into_iter().filter(|name| selection.includes(name));
            let (first, None) = (chosen.next(), chosen.next()) else {
                return Err(Error::usage(format!("{} names several outputs, and there is one pair", Flag::OUTPUT))
                    .with_fix("name just one"));
            };
            first.map(called)
        }
    })
}

/// Containers and folders, whose tensors pair by name.
pub(super) fn judge_by_name(
    mut listings: [Listing; 3],
    settings: JobSettings,
    options: &CompareOptions,
) -> Result<Outcomes> {
    for listing in &mut listings {
        // A lone file that is compared with a container or a folder is the output that was asked for.
        if let ([name], Some(entry)) = (&options.outputs[..], listing.single())
            && !name.contains(['*', '?', '[', '{'])
        {
            listing.entries = vec![entry.renamed(name)];
        }
    }
    let (names, selection) = (settings.names, Globs::new(Flag::OUTPUT, &options.outputs));
    let mut ledger = Ledger::of_listings(listings, Some(names), &selection);
    owe_absent(&mut ledger, settings, options);
    selection.check(ledger.slots().iter().map(|slot| slot.name.as_str()))?;
    check_named_hints(ledger.slots(), names, options)?;
    if options.outputs.is_empty() {
        let unused = names.unused_tolerances(ledger.slots().iter().map(|slot| &slot.name));
        ledger.report(unused.into_iter().map(Diagnostic::from));
    }
    ledger.waive(Waiver::NotSelected(&selection));
    let region_files =
        options.mask.iter().filter_map(Origin::path).chain(options.lengths_file.as_deref()).filter_map(FileId::of);
    ledger.waive(Waiver::RegionFiles(&region_files.collect()));
    let unnamed = if ledger.slots().len() == 1 { UnnamedHints::ForThisOutput } else { UnnamedHints::ForUntypedOutputs };
    let (alignment, progress) = (alignment(options), &settings.context.items);
    progress.add_total(ledger.slots().len() as u64);
    Ok(ledger.judge(settings, |slot| {
        progress.add_done(1);
        let output_options = output_options(&slot, unnamed, alignment.clone(), options);
        Job::new(slot, output_options)
    }))
}

/// Adds what the spec calls for and neither side has, so that only `--output` can leave it out.
fn owe_absent(ledger: &mut Ledger, settings: JobSettings, options: &CompareOptions) {
    let (Some(spec), slots) = (settings.names.spec, ledger.slots()) else { return };
    // One folder of several runs may keep each output in a subfolder. Beside outputs at the top, that is no stand-in.
    let has_top_level = slots.iter().any(|slot| slot.stands_for().is_some());
    let identify: fn(&Slot) -> _ = if has_top_level { Slot::stands_for } else { |slot| slot.declared.as_ref()?.id };
    let (mut absent, selection) = (absent_outputs(slots, spec, identify), Globs::new(Flag::OUTPUT, &options.outputs));
    let is_selected_list = |slot: &Slot| {
        selection.includes(slot.name.as_str()) && slot.stands_for().is_some_and(|id| spec.outputs()[id.index].is_list)
    };
    match settings
        .rules
        .filter(|_| slots.iter().any(is_selected_list))
        .map(|rules| absent_members(slots, spec, &rules.binding))
    {
        Some(Ok(members)) => absent.extend(members),
        Some(Err(error)) => ledger.report([error.into()]),
        None => {}
    }
    ledger.owe(absent, settings.names);
}

fn alignment(options: &CompareOptions) -> Alignment {
    let CompareOptions { flatten, prefix, padding, .. } = *options;
    Alignment { flatten, prefix, padding, lengths: options.lengths.as_deref().map(Arc::from) }
}

fn output_options(slot: &Slot, unnamed: UnnamedHints, alignment: Alignment, options: &CompareOptions) -> OutputOptions {
    OutputOptions {
        hints: TypeHints {
            dtype: hint_for(slot, &options.dtypes, "--dtype", unnamed),
            golden_dtype: hint_for(slot, &options.golden_dtypes, "--golden-dtype", unnamed),
            shape: hint_for(slot, &options.shapes, "--shape", unnamed),
            may_be_larger: options.prefix,
        },
        alignment,
        mask: options.mask.clone(),
        is_alone: false,
        flags_apply_to_integers: options.outputs.iter().any(|name| name == slot.name.as_str()),
    }
}

/// What was said last of this output by name, or else of all outputs.
fn hint_for<T: Clone>(
    slot: &Slot,
    given: &[(Option<String>, T)],
    source: &'static str,
    unnamed: UnnamedHints,
) -> Option<UserHint<T>> {
    let by_name = given.iter().rfind(|(name, _)| name.as_deref().is_some_and(|name| slot.is_called(name)));
    let (name, value) = by_name.or_else(|| given.iter().rfind(|(name, _)| name.is_none()))?;
    Some(UserHint {
        value: value.clone(),
        source,
        is_specific: unnamed == UnnamedHints::ForThisOutput || name.is_some(),
    })
}

fn check_named_hints(slots: &[Slot], names: SpecNames, options: &CompareOptions) -> Result<()> {
    let in_spec = slots.iter().filter_map(|slot| slot.declared.as_ref()).map(|declared| names.tolerance_name(declared));
    unused_standard(&options.tolerance, slots.iter().map(|slot| slot.name.as_str()).chain(in_spec))
        .map_or(Ok(()), Err)?;
    let dtype_names = options.dtypes.iter().chain(&options.golden_dtypes).map(|(name, _)| name);
    let mut names = dtype_names.chain(options.shapes.iter().map(|(name, _)| name)).flatten();
    let Some(unknown) = names.find(|name| !slots.iter().any(|slot| slot.is_called(name))) else { return Ok(()) };
    Err(Error::usage(format!("a dtype or a shape is given for `{unknown}`, and there is no such output"))
        .with_fix(did_you_mean(unknown, slots.iter().map(|slot| slot.name.as_str()))))
}
