//! Rewords a report for the Python function that made it. The engine's messages name flags, and a function has options.

use crate::results::{OutputReport, Report};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Function {
    Compare,
    Run,
    /// `evaluate`, `shapes` and `pad`.
    Other,
}

use Function::{Compare, Other, Run};

/// How an option takes what follows its flag.
#[derive(Clone, Copy, PartialEq)]
enum Value {
    Switch,
    Single,
    /// `KEY=VALUE` becomes a dict.
    Keyed,
}

use Value::{Keyed, Single, Switch};

/// Each flag that a message may name, with its option and the functions that have it.
const OPTIONS: &[(&str, &str, Value, &[Function])] = &[
    ("--atol", "atol", Single, &[Compare, Run]),
    ("--attr", "attrs", Keyed, &[Compare, Other]),
    ("--baseline", "baseline", Single, &[Compare]),
    ("--count", "count", Single, &[Run]),
    ("--dtype", "dtype", Single, &[Other]),
    ("--filter", "filter", Single, &[Run]),
    ("--flatten", "flatten", Switch, &[Compare]),
    ("--formula", "formula", Single, &[Compare, Other]),
    ("--golden-command", "golden", Single, &[Run]),
    ("--input", "inputs", Keyed, &[Compare, Other]),
    ("--output", "outputs", Single, &[Compare, Other]),
    ("--pad-value", "pad_value", Single, &[Other]),
    ("--param", "params", Keyed, &[Compare, Run]),
    ("--prefix", "prefix", Switch, &[Compare]),
    ("--preset", "preset", Single, &[Compare, Run]),
    ("--repeat", "repeat", Single, &[Run]),
    ("--round", "round", Switch, &[Other]),
    ("--rtol", "rtol", Single, &[Compare, Run]),
    ("--seed", "seed", Single, &[Run]),
    ("--standard", "standard", Keyed, &[Compare, Run]),
    ("--tol", "spec", Single, &[Compare, Other]),
];

/// The flags that messages name and that no function has.
const WITHOUT_OPTION: &[&str] =
    &["--golden-dtype", "--input-dtype", "--layout", "--memory", "--shape", "--specs", "--third-party", "--timeout"];

/// The words that follow a flag in a sentence, and so are not its value.
const NO_VALUES: &[&str] = &["and", "can", "failed", "for", "names", "or", "to", "with"];

impl Function {
    pub(super) fn reword(self, mut report: Report) -> Report {
        let shrunk = report.shrunk.iter_mut().flatten().flat_map(|case| &mut case.outputs);
        report.outputs.iter_mut().chain(shrunk).for_each(|output| self.reword_output(output));
        for diagnostic in &mut report.diagnostics {
            diagnostic.message = self.message(&diagnostic.message);
            diagnostic.suggested_fix = diagnostic.suggested_fix.take().and_then(|fix| self.advice(&fix));
        }
        report
    }

    fn reword_output(self, output: &mut OutputReport) {
        let causes = output.causes.iter_mut().map(|cause| &mut cause.message);
        let warnings = output.warnings.iter_mut().map(|warning| &mut warning.message);
        causes.chain(warnings).chain([&mut output.message]).for_each(|message| *message = self.message(message));
    }

    /// A message starts with a fact, which always stays. Any advice follows a semicolon.
    fn message(self, text: &str) -> String {
        match text.split_once("; ").map(|(fact, advice)| (with_options(fact), self.advice(advice))) {
            Some((fact, Some(advice))) => format!("{fact}; {advice}"),
            Some((fact, None)) => fact,
            None => with_options(text),
        }
    }

    /// Leaves out each alternative that needs an option which the function lacks.
    fn advice(self, text: &str) -> Option<String> {
        let lacks = |word: &str| {
            let is_elsewhere = |&(flag, .., functions): &(_, _, _, &[Self])| flag == word && !functions.contains(&self);
            WITHOUT_OPTION.contains(&word) || OPTIONS.iter().any(is_elsewhere)
        };
        let is_possible = |choice: &&str| !choice.split([' ', '`', ',', ')']).any(lacks);
        let clauses = text.split("; ").map(|clause| clause.split(", or ").filter(is_possible).collect::<Vec<_>>());
        let clauses: Vec<_> =
            clauses.filter(|choices| !choices.is_empty()).map(|choices| choices.join(", or ")).collect();
        (!clauses.is_empty()).then(|| with_options(&clauses.join("; ")))
    }
}

/// Turns `--param max_ulp=2` into `params={"max_ulp": 2}`.
fn with_options(text: &str) -> String {
    let word_end = |text: &str| text.find([' ', '`', ',', ';', ')']).unwrap_or(text.len());
    let (mut reworded, mut rest) = (String::new(), text);
    while let Some(start) = rest.find("--") {
        let (flag, after) = rest[start..].split_at(word_end(&rest[start..]));
        reworded += &rest[..start];
        rest = after;
        let is_word = reworded.is_empty() || reworded.ends_with([' ', '`', '(']);
        let Some(&(_, option, kind, _)) = OPTIONS.iter().find(|known| is_word && known.0 == flag) else {
            reworded += flag;
            continue;
        };
        let value = after.strip_prefix(' ').map(|after| &after[..word_end(after)]);
        let value = value.filter(|value| kind != Switch && !value.is_empty() && !NO_VALUES.contains(value));
        rest = &rest[value.map_or(0, |value| value.len() + 1)..];
        reworded += &match value.map(|value| value.trim_matches('\'')) {
            Some(pair) if let (Keyed, Some((key, value))) = (kind, pair.rsplit_once('=')) => {
                format!("{option}={{{key:?}: {}}}", literal(value))
            }
            Some(value) => format!("{option}={}", literal(value)),
            None if kind == Switch => format!("{option}=True"),
            None => format!("{option}="),
        };
        reworded += if rest.starts_with(" --") { "," } else { "" };
    }
    reworded + rest
}

/// A word in capitals stands for a value that the user must fill in.
fn literal(value: &str) -> String {
    match value {
        "true" => "True".to_owned(),
        "false" => "False".to_owned(),
        _ if value.parse::<f64>().is_ok() => value.to_owned(),
        _ if value.chars().all(|letter| letter.is_ascii_uppercase()) => "...".to_owned(),
        _ => format!("{value:?}"),
    }
}

/// The same for the few lines that the text of a report adds.
pub(super) fn reword_page(page: &str) -> String {
    page.replace("--report FILE.html", "report.save(\"FILE.html\")")
        .replace("all in --format json", "all in report.to_dict()")
        .replace("(fatal under --strict)", "(fatal under strict=True)")
}
