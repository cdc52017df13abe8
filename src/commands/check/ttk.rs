//! The dump folders of CANN's ops-test-kit: `CASE/golden_INDEX_DTYPE.bin` and `CASE/output[_SEGMENT]_INDEX_DTYPE.bin`.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::run_cases;
use crate::cases::Selection;
use crate::commands::suite::JudgeOptions;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Error, Reason, Result, SettingsPlace, WarningCode};
use crate::discover::{Entry, Listing, TensorName, folders_and_files};
use crate::files;
use crate::formats::looks_like_data;
use crate::judge::{Alignment, Depth, Outcomes};
use crate::pairing::{
    Declared, Job, JobSettings, Ledger, OutputOptions, Slot, SpecNames, absent_outputs, out_of_place,
};
use crate::results::{Report, conclude};
use crate::spec::{OutputId, Spec};
use crate::tolerance::TolerancePolicy;
use crate::words::{DisplayEscaped, natural_order, series};

struct Case {
    folder: PathBuf,
    is_root: bool,
    /// The third party's files that lie beside the folder, by index.
    third_party: Vec<(u64, PathBuf)>,
}

pub(super) fn check_dump(
    context: &Context,
    (root, spec): (&Path, Option<&Spec>),
    selection: &Selection,
    options: &JudgeOptions,
) -> Result<Report> {
    let (folders, files) = folders_and_files(root)?;
    let mut folders: Vec<(String, PathBuf)> = folders.into_iter().map(|folder| (folder.name, folder.path)).collect();
    let root_is_case = files.iter().any(|file| file.name.starts_with("golden_"));
    if root_is_case {
        // The root is itself one case.
        let name = root.canonicalize().ok().and_then(|root| Some(root.file_name()?.display_escaped()));
        folders.push((name.unwrap_or_else(|| ".".to_owned()), root.to_owned()));
    }
    let mut beside: HashMap<String, Vec<(u64, PathBuf)>> = HashMap::new();
    let mut strays = Vec::new();
    for file in files.into_iter().map(|file| file.path) {
        let name = TensorName::new(files::stem(&file));
        if let Some((case, Ok(index))) =
            name.base().rsplit_once("_xpu_golden_").map(|(case, index)| (case, index.parse()))
        {
            beside.entry(case.to_owned()).or_default().push((index, file));
        } else if !root_is_case && !is_input(&name) && Listing::is_result(&file) {
            strays.push(file);
        }
    }
    let cases = folders.into_iter().map(|(name, folder)| {
        let third_party = beside.remove(&name).unwrap_or_default();
        (name, Case { is_root: folder == root, folder, third_party })
    });
    let mut cases: Vec<_> = cases.collect();
    strays.extend(beside.into_values().flatten().map(|(_, file)| file));
    let shard = selection.apply(&mut cases, root, |_| None)?;

    let policy = TolerancePolicy::new(spec, &options.tolerance).with_fallback("cann");
    let names = SpecNames { spec, policy: &policy };
    let settings = JobSettings {
        is_dump: true,
        settings_place: SettingsPlace::Nowhere,
        ..JobSettings::new(context, names, Depth::Full { top: options.top })
    };
    let (outputs, mut diagnostics) = run_cases(context, &cases, |case| run_case(case, settings));
    if shard.is_none() && selection.filters.is_empty() {
        let found: Vec<TensorName> = outputs.iter().map(|output| TensorName::new(&output.name)).collect();
        diagnostics.extend(names.unused_tolerances(found.iter()).into_iter().map(Diagnostic::from));
        diagnostics.extend(policy.unused_flags());
    }
    diagnostics.extend(policy.error().map(Diagnostic::from).into_iter().chain(out_of_place(&strays)));
    diagnostics.extend(options.unused_standard(&outputs, names.all().into_iter(), shard.is_some()));
    Ok(conclude("check", (outputs, diagnostics), shard, options.strict))
}

/// What a dump's name says: its kind, what stands between that and its index, its index, and what follows.
fn parts(name: &TensorName) -> Option<(&str, String, u64, String)> {
    let words: Vec<&str> = name.base().split('_').collect();
    let (at, index) = words.iter().enumerate().skip(1).rev().find_map(|(at, word)| Some((at, word.parse().ok()?)))?;
    Some((words[0], words[1..at].join("_"), index, words[at + 1..].join("_")))
}

/// The kit dumps what it gave the kernel too, which is no result.
fn is_input(name: &TensorName) -> bool {
    name.as_str().split(['_', '/']).any(|word| matches!(word, "input" | "inputs" | "tiling" | "workspace"))
}

/// A dump numbers its tensors in the spec's order, and each member of a list has a number. So the outputs after a list
/// cannot be told apart.
fn output_at(spec: &Spec, position: u64) -> Option<Declared> {
    let (position, outputs) = (usize::try_from(position).ok()?, spec.outputs());
    let id = match outputs.iter().position(|output| output.is_list).filter(|&list| list <= position) {
        Some(list) if list + 1 == outputs.len() => OutputId { index: list, member: Some(position - list) },
        Some(list) if list < position => return None,
        _ => OutputId { index: position, member: None },
    };
    Some(Declared { name: outputs.get(id.index)?.name.clone(), id: Some(id) })
}

/// Warns of the spec's outputs that no tensor of a case was checked as.
fn unmatched_outputs(spec: &Spec, folder: &Path, slots: &[Slot]) -> Option<Diagnostic> {
    let absent = absent_outputs(slots, spec, |slot| slot.declared.as_ref()?.id);
    let names = series(absent.iter().map(|name| format!("`{name}`")), "and");
    let message = format!("{} has no tensor that could be checked as the spec's {names}", folder.display_escaped());
    let fix = "dump every output; one that follows a list in the spec cannot be told by its number".to_owned();
    (!absent.is_empty() && !slots.is_empty())
        .then(|| Diagnostic::warning(WarningCode::OutputAbsent, message).with_fix(fix))
}

/// Text and `.pb` files are dumps if their own side has no other of that index, and the other side has.
fn admit_partners(listing: &mut Listing) {
    let side_and_index = |entry: &Entry| match parts(&entry.name).filter(|_| !entry.name.is_in_folder())? {
        (kind @ ("golden" | "output"), _, index, _) => Some((kind == "golden", index)),
        _ => None,
    };
    if !listing.optional.is_empty() {
        let held: HashSet<_> = listing.entries.iter().filter_map(side_and_index).collect();
        let markers: HashSet<_> =
            listing.entries.iter().filter(|entry| entry.is_marker()).filter_map(side_and_index).collect();
        listing.admit(|entry| {
            side_and_index(entry).is_some_and(|(side, index)| {
                !held.contains(&(side, index)) && held.contains(&(!side, index)) && !markers.contains(&(!side, index))
            })
        });
    }
}

fn run_case(case: &Case, settings: JobSettings) -> Outcomes {
    let mut listing = Listing::of_folder(&case.folder);
    admit_partners(&mut listing);
    // The root's own folders are cases of their own.
    let nested: Vec<Entry> = listing.entries.extract_if(.., |entry| entry.name.is_in_folder()).collect();
    listing.errors.extend(nested.iter().find(|entry| !case.is_root && entry.name.stem().starts_with("golden_")).map(
        |entry| {
            Error::in_file(Reason::BadCase, &entry.path, "lies below a case, so it would go unchecked")
                .with_fix("name the folder that holds the cases")
        },
    ));
    let is_stray = |entry: &&Entry| !is_input(&entry.name) && Listing::is_result(&entry.path);
    let mut strays: Vec<PathBuf> =
        nested.iter().filter(|_| !case.is_root).filter(is_stray).map(|entry| entry.path.clone()).collect();
    listing.entries.sort_by(|left, right| natural_order(left.name.as_str(), right.name.as_str()));
    let (mut goldens, mut third_party) = (BTreeMap::<u64, Vec<Entry>>::new(), BTreeMap::<u64, Entry>::new());
    let mut outputs: BTreeMap<(String, u64), Vec<Entry>> = BTreeMap::new();
    for entry in &listing.entries {
        match parts(&entry.name) {
            Some(("golden", _, index, rest)) => {
                let is_suppressed = rest == "none" && entry.path.metadata().is_ok_and(|metadata| metadata.len() == 0);
                let entry = if is_suppressed { entry.clone().into_marker("SUPPRESSED") } else { entry.clone() };
                goldens.entry(index).or_default().push(entry);
            }
            Some(("output", segment, index, _)) => outputs.entry((segment, index)).or_default().push(entry.clone()),
            Some(("xpu", _, index, _)) => {
                // Of several providers, the first by name.
                third_party.entry(index).or_insert_with(|| entry.clone());
            }
            None if entry.name.stem().starts_with("golden") || entry.name.stem().starts_with("output") => {
                listing.errors.push(
                    Error::unreadable(&entry.path, "has no index in its name")
                        .with_fix("name it like golden_0_float16 or output_dyn_0_float16"),
                )
            }
            _ if is_stray(&entry) && !entry.name.as_str().contains("_xpu_golden_") => strays.push(entry.path.clone()),
            _ => {}
        }
    }
    let is_dump = |(name, _): &&(String, PathBuf)| {
        parts(&TensorName::new(files::stem(name.as_ref())))
            .is_some_and(|(kind, ..)| matches!(kind, "golden" | "output"))
    };
    strays.extend(listing.unpaired_extras().filter(|entry| !is_input(&entry.name)).map(Entry::label));
    let entry_names: HashSet<&str> = listing.entries.iter().map(|entry| entry.name.as_str()).collect();
    let is_a_copy = |path: &Path| entry_names.contains(files::stem(path).as_str());
    let foreign = listing.other_files.iter().filter(is_dump);
    let foreign = foreign.filter(|(name, path)| !name.contains('/') && !is_a_copy(path) && looks_like_data(path));
    listing.errors.extend(foreign.map(|(_, path)| {
        Error::unreadable(path, "is named like a dump, and is in no tensor format").with_fix("save it as .bin or .npy")
    }));
    for (index, file) in &case.third_party {
        match Entry::only(file) {
            Ok(entry) if !third_party.contains_key(index) => third_party.extend([(*index, entry)]),
            Ok(_) => {}
            Err(error) => listing.errors.push(error),
        }
    }

    // Each segment that ran owes an output for every golden that is not waived.
    let mut segments: BTreeSet<String> = outputs.keys().map(|(segment, _)| segment.clone()).collect();
    segments.extend(segments.is_empty().then(String::new));
    let written: HashSet<u64> = outputs.keys().map(|(_, index)| *index).collect();
    for (&index, entries) in &goldens {
        if !entries[0].is_marker() {
            for segment in &segments {
                outputs.entry((segment.clone(), index)).or_default();
            }
        } else if !written.contains(&index) {
            outputs.insert((String::new(), index), Vec::new());
        }
    }
    let slots = outputs.into_iter().map(|((segment, index), actual)| {
        let name = if segment.is_empty() { index.to_string() } else { format!("{segment}_{index}") };
        let golden = goldens.get(&index).cloned().unwrap_or_default();
        let declared = settings.names.spec.and_then(|spec| output_at(spec, index));
        let third_party = third_party.get(&index).cloned().into_iter().collect();
        Slot { name: TensorName::new(name), declared, actual, golden, third_party }
    });
    let mut ledger = Ledger::of_slots(slots.collect(), &strays, listing.errors);
    ledger.report(settings.names.spec.and_then(|spec| unmatched_outputs(spec, &case.folder, ledger.slots())));
    if ledger.slots().is_empty() {
        let error = Error::in_file(Reason::NoGolden, &case.folder, "holds no golden and no output");
        return ledger.reject(error.with_fix("dump both, or leave the folder out with --filter"));
    }
    let options =
        OutputOptions { alignment: Alignment { flatten: true, ..Alignment::default() }, ..OutputOptions::default() };
    ledger.judge(settings, |slot| Job::new(slot, options.clone()))
}
