//! What `run` prints for people: a line for each operator, and then what its failures have in common.

use std::collections::BTreeMap;

use super::page::{BOLD, Columns, DIM, MAX_DIAGNOSTICS, PLAIN, Page, TextStyle, YELLOW};
use crate::cases::{LeftOut, PROBES};
use crate::diagnostic::{Id, Reason, Verdict, WarningCode, by_front_end};
use crate::dtype::Dtype;
use crate::report::{detail, digest};
use crate::results::{
    Coverage, Evidence, HasVerdict, OutputReport, ProbeCoverage, Report, ShrunkCase, Summary, Trigger,
};
use crate::rounding::Figures;
use crate::words::{bracketed, comma_list, counted, percent, with_commas};

const MAX_FAILURES_LISTED: usize = 5;
const MAX_REFUSALS_LISTED: usize = 3;

pub(super) fn text(report: &Report, style: TextStyle) -> String {
    let mut page = Page::new(style);
    let operators: Vec<&[OutputReport]> =
        report.outputs.chunk_by(|left, right| left.operator() == right.operator()).collect();
    let rows: Vec<_> = operators.iter().map(|outputs| operator_row(outputs)).collect();
    let (first, diagnostics): (Vec<_>, Vec<_>) =
        report.diagnostics.iter().cloned().partition(|found| found.rule_id == WarningCode::OnlyExampleShape.id());
    if !first.is_empty() {
        page.diagnostics(&first, report.strict, MAX_DIAGNOSTICS);
        page.gap();
    }
    let columns = Columns::of(rows.iter().map(|(_, row)| row), |_| false);
    for (verdict, row) in rows.iter().filter(|(verdict, _)| !style.quiet || *verdict > Verdict::Pass) {
        page.verdict_row(*verdict, &columns, row);
    }
    if !style.quiet {
        report.coverage.iter().flat_map(coverage_lines).for_each(|line| page.styled(&[(DIM, &line)]));
        operators.iter().flat_map(|outputs| refusals(outputs)).for_each(|line| page.line(&line));
    }
    for outputs in operators {
        let shrunk = report.shrunk.iter().flatten().filter(|case| Some(case.op.as_str()) == outputs[0].operator());
        failures(&mut page, outputs, &shrunk.collect::<Vec<_>>());
        // Most errors have a diagnostic, which is printed below.
        let is_explained =
            |output: &&OutputReport| report.diagnostics.iter().any(|found| found.reason == output.reason);
        for output in outputs.iter().filter(|output| output.verdict == Verdict::Error && !is_explained(output)).take(1)
        {
            page.line(&format!("  {}: {}", output.title(), output.message));
        }
        let mut skipped =
            outputs.iter().filter(|own| own.verdict == Verdict::Skip && own.reason == Some(Reason::Inconclusive));
        if let Some(output) = skipped.next().filter(|_| !style.quiet) {
            let more = Some(skipped.count() as u64).filter(|&more| more > 0);
            let more = more.map_or(String::new(), |more| format!(" and {} more", with_commas(more)));
            page.line(&format!("  skipped {}{more}: {}", output.title(), output.message));
        }
        if !style.quiet || report.strict {
            warnings(&mut page, outputs);
        }
    }
    page.diagnostics(&diagnostics, report.strict, MAX_DIAGNOSTICS);
    // The first line counts cases.
    let has_several = report.outputs.windows(2).any(|pair| pair[0].case == pair[1].case);
    page.conclude(
        report,
        &format!("{}{}", if has_several { "outputs: " } else { "" }, digest::comparison_tally(report)),
    )
}

fn operator_row(outputs: &[OutputReport]) -> (Verdict, Vec<String>) {
    let cases = outputs.chunk_by(|left, right| left.case == right.case).filter(|case| !is_refused(&case[0]));
    let has_gradients = outputs.iter().any(|output| output.name.ends_with(".grad"));
    let verdicts: Vec<Verdict> = cases.filter_map(|case| case.iter().map(HasVerdict::verdict).max()).collect();
    let (Summary { fail, error, skip, .. }, all) =
        (Summary::of(verdicts.iter().copied()), counted(verdicts.len() as u64, "case"));
    let used = outputs
        .iter()
        .filter_map(|output| output.metric("tolerance_used"))
        .map(|used| used.to_f64())
        .fold(0.0, f64::max);
    let mut standards: Vec<&str> = outputs.iter().filter_map(|output| output.standard.as_deref()).collect();
    standards.sort_unstable();
    standards.dedup();
    let parts = [
        Some(if fail > 0 { format!("{} of {all}", with_commas(fail)) } else { all }),
        (has_gradients && fail == 0).then(|| "forward and backward".to_owned()),
        (error > 0).then(|| format!("{} could not be checked", with_commas(error))),
        (skip > 0).then(|| format!("{} skipped", with_commas(skip))),
        (fail + error == 0 && used > 0.0)
            .then(|| format!("at most {} of the tolerance ({})", percent(used), comma_list(standards))),
    ];
    // A failure is a finding about the kernel, which a case that could not be checked must not hide.
    let verdict = if fail > 0 { Verdict::Fail } else { verdicts.into_iter().max().unwrap_or(Verdict::Skip) };
    let name = outputs[0].operator().unwrap_or_default().to_owned();
    (verdict, vec![verdict.to_string(), name, comma_list(parts.into_iter().flatten())])
}

fn is_refused(output: &OutputReport) -> bool {
    output.reason == Some(Reason::Refused)
}

/// What was tried, and what was left out that could have been.
fn coverage_lines(coverage: &Coverage) -> Vec<String> {
    let probes = || PROBES.iter().filter_map(|probe| Some((probe.name, coverage.get(probe.name)?)));
    let tried = probes()
        .filter(|(_, own)| own.pass + own.fail > 0)
        .map(|(name, own)| format!("{name} {}", own.pass + own.fail));
    let mut left_out: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (name, own) in probes() {
        match &own.skipped {
            Some(why) if name != "gradients" || why.contains("turned off") => {
                left_out.entry(why).or_default().push(name.to_owned())
            }
            Some(_) => {}
            None => own
                .left_out
                .iter()
                .for_each(|(why, count)| left_out.entry(why).or_default().push(format!("{count} of {name}"))),
        }
    }
    left_out.remove(LeftOut::Failures.words());
    let mut all = ProbeCoverage::default();
    probes().for_each(|(_, own)| all.add(own.clone()));
    if !all.constants.is_empty() {
        let names = comma_list(all.constants.iter().map(|name| format!("`{name}`")));
        left_out.insert("to try them, give `inputs` as a function", vec![format!("other values of {names}")]);
    }
    let left_out = left_out.into_iter().map(|(why, names)| format!("{} ({why})", comma_list(names)));
    let sizes = all.sizes.iter().map(|(name, &(least, greatest))| match least == greatest {
        true => format!("{name} only {}", with_commas(least)),
        false => format!("{name} {} to {}", with_commas(least), with_commas(greatest)),
    });
    let tried = [comma_list(tried), comma_list(sizes)].into_iter().filter(|list| !list.is_empty());
    let lines =
        [("tried", tried.collect::<Vec<_>>().join("; ")), ("left out", left_out.collect::<Vec<_>>().join("; "))];
    lines.into_iter().filter(|(_, list)| !list.is_empty()).map(|(label, list)| format!("  {label}: {list}")).collect()
}

/// A line for each of the commonest ways in which the kernel refused.
fn refusals(outputs: &[OutputReport]) -> Vec<String> {
    let mut by_text: BTreeMap<String, Vec<&OutputReport>> = BTreeMap::new();
    for output in outputs.iter().filter(|output| is_refused(output)) {
        by_text.entry(output.message.replace(|letter: char| letter.is_ascii_digit(), "")).or_default().push(output);
    }
    let mut groups: Vec<_> = by_text.into_values().collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    let line = |group: &Vec<&OutputReport>| {
        let first = group.iter().min_by_key(|own| own.case_title.as_ref().map(String::len)).unwrap_or(&group[0]);
        let (count, title) = (counted(group.len() as u64, "call"), first.case_title.as_deref().unwrap_or_default());
        format!("  refused: {count}, such as {title} ({})", first.message)
    };
    let more: usize = groups.iter().skip(MAX_REFUSALS_LISTED).map(Vec::len).sum();
    let more = (more > 0).then(|| format!("  refused: {} in other ways", counted(more as u64, "more call")));
    groups.iter().take(MAX_REFUSALS_LISTED).map(line).chain(more).collect()
}

/// What was proved comes first. The failing cases are listed only if nothing was.
fn failures(page: &mut Page, outputs: &[OutputReport], shrunk: &[&ShrunkCase]) {
    let failed: Vec<&OutputReport> = outputs.iter().filter(|output| output.verdict == Verdict::Fail).collect();
    let Some(first) = failed.iter().find(|own| !own.worst.is_empty()).or(failed.first()) else { return };
    for (number, case) in shrunk.iter().enumerate() {
        page.gap();
        if number > 0 {
            page.styled(&[(DIM, "it also fails under other conditions, from this bug or another:")]);
        }
        shrunk_lines(case, outputs).iter().for_each(|(emphasis, line)| page.styled(&[(*emphasis, line)]));
    }
    let is_shown = |output: &&OutputReport| {
        shrunk.iter().any(|case| case.reason.map(Reason::kind) == output.reason.map(Reason::kind))
    };
    let failed: Vec<&OutputReport> = failed.iter().copied().filter(|output| !is_shown(output)).collect();
    if failed.is_empty() {
        return;
    }
    // Each reason gets a line before any gets a second.
    let mut seen = BTreeMap::new();
    let mut listed: Vec<(usize, &OutputReport)> = failed
        .iter()
        .map(|output| (*seen.entry(output.reason).and_modify(|count| *count += 1).or_insert(0), *output))
        .collect();
    listed.sort_by_key(|(turn, _)| *turn);
    let row = |(_, output): &(usize, &OutputReport)| {
        vec![
            output.title().trim_end_matches("/*").to_owned(),
            output.case_title.clone().unwrap_or_default(),
            output.message.clone(),
        ]
    };
    let rows: Vec<Vec<String>> = listed.iter().take(MAX_FAILURES_LISTED).map(row).collect();
    page.gap();
    Columns::lines(&rows, |_| false).iter().for_each(|line| page.line(line));
    if failed.len() > rows.len() {
        let more = with_commas((failed.len() - rows.len()) as u64);
        page.styled(&[(
            DIM,
            &format!(
                "  ... and {more} more; {} shows them all",
                by_front_end("--report FILE.html", "report.save(\"FILE.html\")")
            ),
        )]);
    }
    if shrunk.is_empty() {
        page.gap();
        detail::lines(first).for_each(|(emphasis, line)| page.styled(&[(emphasis, &line)]));
    }
}

/// What a failure needs, its smallest case, and how to run that again.
pub(in crate::report) fn shrunk_lines(shrunk: &ShrunkCase, all: &[OutputReport]) -> Vec<(anstyle::Style, String)> {
    let sentence = |(number, own): (usize, &Evidence)| {
        (if number == 0 { BOLD } else { PLAIN }, format!("the kernel {}", own.message))
    };
    let mut lines: Vec<_> = shrunk.evidence.iter().enumerate().map(sentence).collect();
    if shrunk.triggers == [Trigger::Any] && shrunk.evidence.is_empty() {
        lines.push((BOLD, "the kernel fails on ordinary contiguous inputs, at round sizes too".to_owned()));
    }
    lines.extend(
        shrunk
            .pattern
            .as_ref()
            .map(|pattern| (PLAIN, format!("among ordinary inputs, every failing case has {pattern}"))),
    );
    let is_said = shrunk.triggers.contains(&Trigger::Precision) || !shrunk.case.ends_with("/shrunk");
    let small = largest_small_error(shrunk, all).filter(|_| !is_said).map(percent);
    lines.extend(
        small.map(|share| (PLAIN, format!("every error of the run is small: at most {share} of a typical value"))),
    );
    lines.push((BOLD, format!("smallest failing case: {}", shrunk.title)));
    let passes = shrunk.evidence.iter().find_map(|own| own.passes.as_ref()).or(shrunk.passing_neighbour.as_ref());
    lines.extend(passes.map(|title| (PLAIN, format!("      this one passes: {title}"))));
    lines.extend(shrunk.proof.iter().chain(&shrunk.dependence).map(|found| (BOLD, format!("  {found}"))));
    let is_new = |cause: &String| !shrunk.triggers.contains(&Trigger::Precision) || !cause.contains("as accurate as");
    for output in shrunk.outputs.iter().filter(|output| output.verdict == Verdict::Fail) {
        let name = if output.name == "*" { String::new() } else { format!("{}: ", output.name) };
        lines.push((PLAIN, format!("  {name}{}", output.message)));
        if let (Some(worst), Some(dtype)) = (output.worst.first(), output.dtype) {
            let golden = if dtype.is_integer() { worst.golden } else { dtype.round_scalar(worst.golden) };
            let (actual, golden) = (dtype.display(worst.actual), dtype.display(golden));
            // A test of the whole output can fail although each element is the true value, rounded.
            let golden = if golden == actual { Dtype::Float64.display(worst.golden) } else { golden };
            let place = if worst.index.is_empty() { String::new() } else { bracketed(&worst.index) };
            // Zeros and integers are often equal by chance.
            let is_telling = !dtype.is_integer() && worst.golden.to_f64().is_normal();
            let moved = output.worst[1..].iter().find(|other| is_telling && dtype.display(other.actual) == golden);
            let moved = moved.map_or(String::new(), |other| format!(", which is at {}", bracketed(&other.index)));
            lines.push((PLAIN, format!("  {}{place} is {actual}, and should be {golden}{moved}", output.name)));
        }
        lines.extend(detail::causes(output).filter(is_new).map(|cause| (BOLD, format!("  cause: {cause}"))));
        lines.extend(detail::stderr_lines(output).into_iter().map(|line| (PLAIN, line)));
    }
    // A few elements often show no pattern, where a larger case does.
    if shrunk.outputs.iter().all(|output| output.causes.is_empty())
        && shrunk.case.ends_with("/shrunk")
        && !shrunk.triggers.contains(&Trigger::Precision)
        && let Some(output) = with_commonest_cause(shrunk, all)
    {
        let place = output.case_title.as_deref().unwrap_or_default();
        let name = if shrunk.outputs.len() > 1 { format!("in {} ", output.name) } else { String::new() };
        lines.extend(detail::causes(output).take(1).map(|cause| (BOLD, format!("  cause, {name}at {place}: {cause}"))));
    }
    lines.extend(shrunk.repeat_command.as_ref().map(|command| (PLAIN, format!("  repeat it: {command}"))));
    if let Some(script) = &shrunk.script {
        lines.push((PLAIN, "  repeat it with torch alone:".to_owned()));
        lines.extend(script.lines().map(|line| (PLAIN, format!("    {line}"))));
    }
    lines
}

/// `None` unless the operator's failures are all of small errors, and some have many elements.
fn largest_small_error(shrunk: &ShrunkCase, all: &[OutputReport]) -> Option<f64> {
    let failed = all.iter().filter(|own| own.operator() == Some(&shrunk.op) && own.verdict == Verdict::Fail);
    failed.clone().any(|own| own.compared >= Figures::MIN_TELLING as u64).then_some(())?;
    failed.map(OutputReport::small_error_share).try_fold(0.0, |largest, share| Some(share?.max(largest)))
}

/// The smallest of the operator's outputs that have its most frequent cause.
fn with_commonest_cause<'a>(shrunk: &ShrunkCase, all: &'a [OutputReport]) -> Option<&'a OutputReport> {
    let mut by_kind: BTreeMap<&str, Vec<&OutputReport>> = BTreeMap::new();
    let fails_alike = |output: &OutputReport| {
        shrunk.outputs.iter().any(|own| (&own.name, own.reason) == (&output.name, output.reason))
    };
    for output in all
        .iter()
        .filter(|output| output.operator() == Some(&shrunk.op) && output.reason == shrunk.reason && fails_alike(output))
    {
        output.causes.iter().take(1).for_each(|cause| by_kind.entry(&cause.kind).or_default().push(output));
    }
    by_kind.into_values().max_by_key(Vec::len)?.into_iter().min_by_key(|output| output.compared)
}

/// The first warning of each kind, and how many more there are.
fn warnings(page: &mut Page, outputs: &[OutputReport]) {
    let mut by_code = BTreeMap::new();
    for output in outputs {
        for warning in &output.warnings {
            by_code.entry(&warning.code).or_insert((output, warning, 0)).2 += 1;
        }
    }
    if !by_code.is_empty() {
        page.gap();
    }
    for (code, (output, warning, count)) in by_code {
        let more = if count > 1 { format!(" and {} more", with_commas(count - 1)) } else { String::new() };
        page.styled(&[
            (YELLOW, &format!("warning[{code}] ")),
            (PLAIN, &format!("{}{more}: {}", output.title(), warning.message)),
        ]);
    }
}
