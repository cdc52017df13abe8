//! The reference, drawn from the registries, so that `explain` and `docs/reference.md` cannot drift from the code.

use serde::Serialize;

use crate::causes;
use crate::compare::standards::{self, Param, Settings};
use crate::diagnostic::{Error, Id, InfoCode, Reason, Result, RuleId, Verdict, WarningCode, nearest};
use crate::dtype::Dtype;
use crate::lint::all_rules;
use crate::results::HasVerdict;
use crate::tolerance::{METRICS, PRESETS, Preset};
use crate::words::{comma_list, series};

#[derive(Clone, Serialize)]
pub(crate) struct Topic {
    pub name: String,
    /// The heading that it stands under, such as `Standards`.
    pub section: &'static str,
    pub aliases: Vec<&'static str>,
    /// The prose and the table as Markdown.
    pub text: String,
    /// Markdown that reads well as plain text too.
    #[serde(skip)]
    pub prose: String,
    #[serde(skip)]
    pub table: Option<DtypeTable>,
}

/// A text for each group of output dtypes.
#[derive(Clone)]
pub(crate) struct DtypeTable {
    pub header: &'static str,
    pub rows: Vec<(String, String)>,
}

impl HasVerdict for Topic {
    fn verdict(&self) -> Verdict {
        Verdict::Pass
    }
}

impl Topic {
    fn new(section: &'static str, name: &str, text: impl Into<String>) -> Self {
        let prose = text.into();
        Self { name: name.to_owned(), section, aliases: Vec::new(), text: prose.clone(), prose, table: None }
    }

    fn with_table(self, table: DtypeTable) -> Self {
        let rows: String = table.rows.iter().map(|(dtypes, text)| format!("\n| {dtypes} | {text} |")).collect();
        let text = format!("{}\n\n| Output dtype | {} |\n|---|---|{rows}", self.prose, table.header);
        Self { text, table: Some(table), ..self }
    }

    /// The first sentence.
    pub(crate) fn summary(&self) -> &str {
        let paragraph = self.text.lines().next().unwrap_or_default();
        paragraph.find(". ").map_or(paragraph, |end| &paragraph[..=end])
    }

    /// A rule id may also be called by its last part.
    fn is_called(&self, name: &str) -> bool {
        let names =
            [self.name.as_str()].into_iter().chain(self.name.rsplit('.').next()).chain(self.aliases.iter().copied());
        names.into_iter().any(|own| own.eq_ignore_ascii_case(name))
    }
}

pub(crate) fn topics() -> Vec<Topic> {
    let mut topics: Vec<Topic> = standards::REGISTRY.iter().map(|standard| standard_topic(standard)).collect();
    topics.extend(PRESETS.iter().map(preset_topic));
    let dtypes = comma_list(Dtype::all().map(|dtype| format!("`{dtype}`")));
    topics.push(Topic::new(
        "Names",
        "dtypes",
        format!("The types that a tensor's elements may have. They are {dtypes}."),
    ));
    topics.push(formula_topic());
    topics.extend(causes::kinds::definitions().map(|cause| Topic::new("Causes", cause.kind, cause.manual)));
    topics.extend(causes::proofs::MANUAL.iter().map(|(kind, manual)| Topic::new("Causes", kind, *manual)));
    topics.extend(WarningCode::ALL.iter().map(|code| Topic::new("Warnings", code.id(), code.meaning())));
    topics.extend(Reason::ALL.iter().map(|reason| {
        let exit = if reason.verdict() == Verdict::Fail { 1 } else { 2 };
        Topic::new("Reasons", reason.id(), format!("{} Exit {exit}.", reason.meaning()))
    }));
    topics.extend(InfoCode::ALL.iter().map(|code| Topic::new("Infos", code.id(), code.meaning())));
    topics.extend(all_rules().map(|(stage, rule)| {
        Topic::new("Rules", rule.id, format!("{} Stage {stage}, {}.", rule.meaning, rule.severity))
    }));
    topics.extend(RuleId::ABOUT_ONE_CALL.map(|(id, severity, meaning)| {
        Topic::new("Rules", id.id(), format!("{meaning} About one call, so not from `lint`; {severity}."))
    }));
    topics
}

/// Every entry of this name.
pub(crate) fn look_up(name: &str) -> Result<Vec<Topic>> {
    let (found, others): (Vec<_>, Vec<_>) = topics().into_iter().partition(|topic| topic.is_called(name));
    if !found.is_empty() {
        return Ok(found);
    }
    let names = others.iter().flat_map(|topic| [topic.name.as_str()].into_iter().chain(topic.name.rsplit('.').next()));
    let standards_with_it = standards::REGISTRY.iter().filter(|standard| standard.parameter(name).is_some());
    let standards_with_it = series(standards_with_it.map(|standard| format!("`{}`", standard.name)), "and");
    let fix = match (METRICS.iter().find(|(metric, _)| *metric == name), nearest(name, names)) {
        (Some((_, standard)), _) => format!("it is a metric, which selects `{standard}`"),
        _ if !standards_with_it.is_empty() => format!("it is a parameter of {standards_with_it}"),
        _ if Dtype::from_name(name).is_some() => {
            "it is a dtype; `specchk explain default` gives its tolerance".to_owned()
        }
        (_, Some(near)) => format!("did you mean `{near}`?"),
        _ => "`specchk explain` lists every name".to_owned(),
    };
    Err(Error::usage(format!("there is no entry for `{name}`")).with_fix(fix))
}

/// Dtypes that share a text stand in one row.
fn by_dtype(header: &'static str, text_of: impl Fn(Dtype) -> Option<String>) -> DtypeTable {
    let mut rows: Vec<(Vec<Dtype>, String)> = Vec::new();
    for (dtype, text) in Dtype::all().filter_map(|dtype| Some((dtype, text_of(dtype)?))) {
        match rows.iter_mut().find(|(_, known)| *known == text) {
            Some((dtypes, _)) => dtypes.push(dtype),
            None => rows.push((vec![dtype], text)),
        }
    }
    rows.sort_by_key(|(dtypes, _)| dtypes.len() > 12);
    let named = |dtypes: &[Dtype]| {
        if dtypes.len() > 12 { if rows.len() > 1 { "any other" } else { "any" }.to_owned() } else { comma_list(dtypes) }
    };
    DtypeTable { header, rows: rows.iter().map(|(dtypes, text)| (named(dtypes), text.clone())).collect() }
}

fn standard_topic(standard: &standards::Definition) -> Topic {
    let mut text = format!("{} It is for {}.", standard.manual, standard.dtypes.in_words);
    if !standard.aliases.is_empty() {
        text += &format!(" Other names: {}.", comma_list(standard.aliases.iter().map(|alias| format!("`{alias}`"))));
    }
    let topic = |text| Topic { aliases: standard.aliases.to_vec(), ..Topic::new("Standards", standard.name, text) };
    if standard.parameters.is_empty() {
        return topic(text);
    }
    text.push('\n');
    text.extend(standard.parameters.iter().map(|parameter| format!("\n- `{}`: {}", parameter.name, parameter.meaning)));
    let defaults = |dtype| standard.fits(dtype).then(|| comma_list(parameter_values(standard, &[], dtype)));
    topic(text).with_table(by_dtype("Defaults", defaults))
}

/// Each parameter with its value, given or default.
fn parameter_values(standard: &standards::Definition, given: &[(&'static str, Param)], dtype: Dtype) -> Vec<String> {
    let mut settings = Settings::default();
    given.iter().for_each(|(name, value)| settings.set(name, value.clone()));
    (standard.build)(&mut settings, dtype);
    settings.into_used().iter().map(|(name, value)| format!("{name} {value}")).collect()
}

fn formula_topic() -> Topic {
    let mut text =
        "The functions and attributes that a formula may use. A parameter that is not listed is refused.".to_owned();
    for (family, functions) in crate::formula::reference() {
        text += &format!("\n\n{family}:\n");
        text.extend(functions.iter().map(|function| format!("\n- {function}")));
    }
    Topic::new("Names", "formula", text)
}

fn preset_topic(preset: &Preset) -> Topic {
    let rule = |dtype| {
        let listed = preset.table().per_dtype.iter().find(|(known, _)| *known == dtype);
        let Some((_, Ok(entry))) = listed else { return Some("`binary_equal`".to_owned()) };
        let name = format!("`{}`", entry.standard.name);
        Some(comma_list([name].into_iter().chain(parameter_values(entry.standard, &entry.params, dtype))))
    };
    let description = preset.text.lines().next().unwrap_or_default().trim_start_matches("# ");
    Topic::new("Presets", preset.name, description).with_table(by_dtype("Standard", rule))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reference_page() -> String {
        let mut page = "# Reference\n\n`specchk explain NAME` prints any entry of this page. Both come from the registries in the source, \
            and `UPDATE_DOCS=1 cargo test` writes the page again.\n"
            .to_owned();
        for section in topics().chunk_by(|left, right| left.section == right.section) {
            page += &format!("\n## {}\n", section[0].section);
            if section.iter().any(|topic| topic.text.contains('\n')) {
                page.extend(section.iter().map(|topic| format!("\n### {}\n\n{}\n", topic.name, topic.text)));
            } else {
                page += "\n| Name | Meaning |\n|---|---|\n";
                page.extend(
                    section.iter().map(|topic| format!("| `{}` | {} |\n", topic.name, topic.text.replace('|', "\\|"))),
                );
            }
        }
        page
    }

    #[test]
    fn the_reference_page_is_what_the_registries_say() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference.md");
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(path, reference_page()).unwrap();
        }
        assert!(std::fs::read_to_string(path).unwrap() == reference_page(), "run `UPDATE_DOCS=1 cargo test`");
    }

    #[test]
    fn every_entry_of_every_preset_is_valid() {
        for preset in &PRESETS {
            assert!(!preset.table().per_dtype.is_empty());
            for (dtype, entry) in &preset.table().per_dtype {
                assert!(entry.as_ref().unwrap().standard.fits(*dtype), "{} for {dtype}", preset.name);
            }
        }
    }
}
