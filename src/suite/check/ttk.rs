//! The dump folders of CANN's ops-test-kit: `CASE/golden_INDEX_DTYPE.bin` and `CASE/output[_SEGMENT]_INDEX_DTYPE.bin`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::{CaseResults, CheckOptions, children, conclude, reject_all, run_cases, select};
use crate::diagnostic::{Diagnostic, Error, Reason, Result};
use crate::files;
use crate::spec::Spec;
use crate::suite::Report;
use crate::suite::align::Layout;
use crate::suite::infer::FROM_NAME;
use crate::suite::job::{Context, Job};
use crate::suite::pairing::Slot;
use crate::suite::policy::Policy;
use crate::tensor::{Entry, Listing, NameHints, seems_data};
use crate::words::{Spelled, natural_order};

struct Case {
    folder: PathBuf,
    is_root: bool,
    /// The third party's files that lie beside the folder, by index.
    third_party: Vec<(u64, PathBuf)>,
}

pub(crate) fn check_dump(root: &Path, spec: Option<&Spec>, options: &CheckOptions) -> Result<Report> {
    let mut found = children(root)?;
    if found.files.iter().any(|file| files::stem(file).starts_with("golden_")) {
        // The root is itself one case.
        let name = root.canonicalize().ok().and_then(|root| Some(root.file_name()?.spelled()));
        found.folders.push((name.unwrap_or_else(|| ".".to_owned()), root.to_owned()));
    }
    let mut beside: HashMap<String, Vec<(u64, PathBuf)>> = HashMap::new();
    for file in found.files {
        let stem = files::stem(&file);
        if let Some((case, Ok(index))) =
            NameHints::of(&stem).base.rsplit_once("_xpu_golden_").map(|(case, index)| (case, index.parse()))
        {
            beside.entry(case.to_owned()).or_default().push((index, file));
        }
    }
    let cases = found.folders.into_iter().map(|(name, folder)| {
        let third_party = beside.remove(&name).unwrap_or_default();
        (name, Case { is_root: folder == root, folder, third_party })
    });
    let mut cases: Vec<_> = cases.collect();
    let shard = select(&mut cases, root, options, |_| None)?;

    let policy = Policy::new(spec, &options.tolerance).falling_back_on("cann");
    let context = Context { policy: &policy, rules: None, top: options.top, expects_third_party: false };
    let (outputs, mut diagnostics) = run_cases(&cases, |case| run_case(case, context));
    if shard.is_none() && options.filters.is_empty() {
        diagnostics.extend(
            policy.unmatched_names(outputs.iter().map(|output| output.name.as_str())).into_iter().map(Diagnostic::from),
        );
    }
    diagnostics.extend(policy.fault().map(Diagnostic::from));
    Ok(conclude((outputs, diagnostics), shard, options.strict))
}

/// What a dump's name says: its kind, what stands between that and its index, its index, and what follows.
fn parts(stem: &str) -> Option<(&str, String, u64, String)> {
    let words: Vec<&str> = NameHints::of(stem).base.split('_').collect();
    let (at, index) = words.iter().enumerate().skip(1).rev().find_map(|(at, word)| Some((at, word.parse().ok()?)))?;
    Some((words[0], words[1..at].join("_"), index, words[at + 1..].join("_")))
}

fn run_case(case: &Case, context: Context) -> CaseResults {
    let mut listing = Listing::of_folder(&case.folder);
    // The root's own folders are cases of their own.
    let nested: Vec<Entry> = listing.entries.extract_if(.., |entry| entry.name.contains('/')).collect();
    listing.problems.extend(nested.iter().find(|entry| !case.is_root && entry.stem().starts_with("golden_")).map(
        |entry| {
            Error::in_file(Reason::BadCase, &entry.path, "lies below a case, so it would go unchecked")
                .with_fix("name the folder that holds the cases")
        },
    ));
    listing.entries.sort_by(|left, right| natural_order(&left.name, &right.name));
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
            None if entry.name.starts_with("golden") || entry.name.starts_with("output") => listing.problems.push(
                Error::unreadable(&entry.path, "has no index in its name")
                    .with_fix("name it like golden_0_float16 or output_dyn_0_float16"),
            ),
            _ => {}
        }
    }
    let is_dump = |(name, _): &&(String, PathBuf)| {
        parts(&files::stem(name.as_ref())).is_some_and(|(kind, ..)| matches!(kind, "golden" | "output"))
    };
    let is_a_copy = |path: &Path| listing.entries.iter().any(|entry| entry.name == files::stem(path));
    let foreign = listing.others.iter().filter(is_dump);
    let foreign = foreign.filter(|(name, path)| !name.contains('/') && !is_a_copy(path) && seems_data(path));
    listing.problems.extend(foreign.map(|(_, path)| {
        Error::unreadable(path, "is named like a dump, and is in no tensor format").with_fix("save it as .bin or .npy")
    }));
    for (index, file) in &case.third_party {
        match Entry::only(file) {
            Ok(entry) if !third_party.contains_key(index) => third_party.extend([(*index, entry)]),
            Ok(_) => {}
            Err(error) => listing.problems.push(error),
        }
    }

    // Each segment that ran owes an output for every golden that is not waived.
    let mut segments: BTreeSet<String> = outputs.keys().map(|(segment, _)| segment.clone()).collect();
    segments.extend(segments.is_empty().then(String::new));
    for (&index, entries) in &goldens {
        if !entries[0].is_marker() {
            for segment in &segments {
                outputs.entry((segment.clone(), index)).or_default();
            }
        } else if outputs.keys().all(|(_, other)| *other != index) {
            outputs.insert((String::new(), index), Vec::new());
        }
    }
    let mut results: CaseResults = (Vec::new(), listing.problems.into_iter().map(Diagnostic::from).collect());
    if outputs.is_empty() {
        let error = Error::in_file(Reason::NoGolden, &case.folder, "holds no golden and no output");
        let (outputs, faults) = reject_all([], error.with_fix("dump both, or leave the folder out with --filter"));
        return (outputs, [results.1, faults].concat());
    }
    for ((segment, index), actual) in outputs {
        let name = if segment.is_empty() { index.to_string() } else { format!("{segment}_{index}") };
        let golden = goldens.get(&index).cloned().unwrap_or_default();
        let slot = Slot { name, actual, golden, third_party: third_party.get(&index).cloned().into_iter().collect() };
        let declared = context.policy.spec().and_then(|spec| spec.outputs().get(usize::try_from(index).ok()?));
        let layout = Layout { flatten: true, ..Layout::default() };
        let (mut output, fault) =
            Job { slot, declared_name: declared.map(|output| output.name.clone()), layout, ..Job::default() }
                .run(context);
        // In this layout a name is where a dtype is stated.
        for source in [&mut output.dtype_source, &mut output.golden_dtype_source] {
            source.take_if(|source| source == FROM_NAME);
        }
        results.0.push(output);
        results.1.extend(fault);
    }
    results
}
