//! The cases that a spec lists in `boundary_conditions` and `extreme_inputs`.

use super::claims::Claim;
use super::{Case, Design, Maker, PlannedInput, Rejection, Sizes};
use crate::diagnostic::{Reason, did_you_mean};
use crate::dtype::Dtype;
use crate::spec::{CaseInputs, CaseList, DeclaredCase, InputDomain, Spec, ValuePattern, parse_case_shape};
use crate::yaml::Field;

pub(crate) struct DeclaredEntry<'a> {
    /// Such as `boundary_02`.
    pub name: String,
    pub case: DeclaredCase<'a>,
}

impl<'a> DeclaredEntry<'a> {
    pub(crate) fn all(spec: &'a Spec) -> Vec<Self> {
        let of_list = |(list, word)| {
            spec.cases_in(list).zip(1..).map(move |(case, number)| Self { name: format!("{word}_{number:02}"), case })
        };
        [(CaseList::Boundary, "boundary"), (CaseList::Extreme, "extreme")].into_iter().flat_map(of_list).collect()
    }
}

fn unusable(field: &Field, message: impl Into<String>, fix: impl Into<String>) -> Rejection {
    Rejection::Fatal(field.error(Reason::NotGenerated, message, fix))
}

impl Maker<'_> {
    pub(crate) fn declared_case(&self, entry: &DeclaredEntry) -> Result<Case, Rejection> {
        self.complete(entry, entry.case.expects_error())
    }

    /// A case that expects an error, made as if it did not. So it is rejected if it breaks a stated rule.
    pub(crate) fn declared_case_as_legal(&self, entry: &DeclaredEntry) -> Result<Case, Rejection> {
        self.complete(entry, false)
    }

    fn complete(&self, DeclaredEntry { name, case }: &DeclaredEntry, expects_error: bool) -> Result<Case, Rejection> {
        let given = case.inputs();
        let patterns = self.patterns(&given)?;
        let dtypes = self.declared_dtypes(&given, &patterns)?;
        let mut start = Design {
            name: name.clone(),
            title: case.title.text().to_owned(),
            attributes: Vec::new(),
            patterns,
            expected_error: expects_error.then(|| case.expectation.error_type.text().to_owned()),
            claim: Claim::of_expectation(self.spec, &case.expectation),
            machine_check: case.expectation.field.node.cloned(),
            ..Design::default()
        };
        for value in given.attributes.iter().rev() {
            let attribute = self.attributes.iter().find(|attribute| attribute.name == value.name);
            let attribute = attribute.ok_or_else(|| {
                unusable(
                    &value.key,
                    format!("`{}` is not an attribute", value.name),
                    did_you_mean(value.name, self.spec.declared.attributes.names()),
                )
            })?;
            let read = value.value.node.map_or(Ok(crate::rule::Literal::None), |node| attribute.read(node));
            start.attributes.push((
                value.name.to_owned(),
                read.map_err(|error| unusable(&value.value, &error.diagnostic().message, "give a value of its type"))?,
            ));
        }
        let mut absent = Vec::new();
        for shape in
            given.shapes.iter().rev().filter(|shape| {
                !self.spec.declared.outputs.has(shape.name) || self.spec.declared.inputs.has(shape.name)
            })
        {
            let position = self.input_position(&shape.key, shape.name)?;
            let Some(node) = shape.value.node.filter(|node| !matches!(node.as_str(), Some("none" | "None" | "null")))
            else {
                absent.push(shape.name);
                continue;
            };
            let is_list = self.inputs[position].declaration.is_list();
            let members = || node.items().filter(|_| is_list)?.iter().map(parse_case_shape).collect::<Option<Vec<_>>>();
            let shapes = parse_case_shape(node).map(|shape| vec![shape]).or_else(members);
            let shapes = shapes.ok_or_else(|| {
                unusable(&shape.value, "this is not a shape", "write sizes of 0 or more, like `[2, 3]`")
            })?;
            start.inputs.push(PlannedInput {
                name: shape.name.to_owned(),
                dtype: dtypes[position].unwrap_or(Dtype::Float32),
                shapes,
                is_list,
            });
        }
        let is_present = |input: &InputDomain| {
            let is_named = start.inputs.iter().any(|given| given.name == input.name)
                || start.patterns.iter().any(|(target, _)| target == input.name);
            let is_named = is_named || given.dtypes.iter().any(|dtype| dtype.name == input.name);
            if absent.contains(&input.name) {
                Some(false)
            } else {
                (is_named || !input.declaration.is_optional()).then_some(true)
            }
        };
        let dtypes: Vec<Option<Dtype>> = self
            .inputs
            .iter()
            .zip(dtypes)
            .map(|(input, dtype)| dtype.or(input.declaration.dtypes().first().copied()))
            .collect();
        let is_complete = self
            .inputs
            .iter()
            .all(|input| is_present(input) != Some(true) || start.inputs.iter().any(|given| given.name == input.name));
        let has_indices = dtypes.iter().flatten().any(|dtype| dtype.is_integer());
        let needs_search = !is_complete
            || has_indices
            || !self.semantic_cases.is_empty()
            || self
                .attributes
                .iter()
                .any(|attribute| attribute.is_required() && start.attribute(attribute.name).is_none());
        let attempts = if needs_search { usize::MAX } else { 1 };
        self.search((0, attempts), Sizes::Small, &mut None, |draw| {
            // The case may state sizes, and those must not be cut down.
            draw.max_elements = u64::MAX;
            draw.design(&start, Some(&dtypes), &is_present)
        })
    }

    fn input_position(&self, field: &Field, name: &str) -> Result<usize, Rejection> {
        let position = self.inputs.iter().position(|input| input.name == name);
        position.ok_or_else(|| {
            unusable(field, format!("`{name}` is not an input"), did_you_mean(name, self.spec.input_names()))
        })
    }

    /// The first combination that has the dtypes that a case asks for. If none has, they replace those of the first.
    /// Among equals, one that makes the targets of patterns floats wins, since NaN and most other patterns need that.
    fn declared_dtypes(
        &self,
        CaseInputs { dtype: field, dtypes, .. }: &CaseInputs,
        patterns: &[(String, ValuePattern)],
    ) -> Result<Vec<Option<Dtype>>, Rejection> {
        let read = |field: &Field| {
            Dtype::from_name(field.text()).ok_or_else(|| {
                unusable(
                    field,
                    format!("no tensor file can hold {}", field.quoted()),
                    "use one from `specchk explain dtypes`",
                )
            })
        };
        let mut wanted = vec![None; self.inputs.len()];
        if field.exists() && !field.is_mapping() {
            // One dtype for all is for those that can have it, so that indices stay integers.
            let dtype = read(field)?;
            let takers: Vec<usize> = (0..wanted.len())
                .filter(|&position| self.combinations.iter().any(|row| row[position] == Some(dtype)))
                .collect();
            let first = self.combinations[0].first().copied().flatten();
            let is_taker = |position: usize| {
                if takers.is_empty() { self.combinations[0][position] == first } else { takers.contains(&position) }
            };
            wanted = (0..wanted.len()).map(|position| is_taker(position).then_some(dtype)).collect();
        }
        for own in dtypes {
            wanted[self.input_position(&own.key, own.name)?] = Some(read(&own.value)?);
        }
        let agreeing = |row: &&Vec<Option<Dtype>>| {
            row.iter().zip(&wanted).filter(|(own, wanted)| wanted.is_some() && own == wanted).count()
        };
        let float_targets = |row: &[Option<Dtype>]| {
            let floats =
                self.inputs.iter().zip(row).filter(|(_, dtype)| dtype.is_some_and(|dtype| !dtype.is_integer()));
            floats.filter(|(input, _)| patterns.iter().any(|(target, _)| target == input.name)).count()
        };
        let best = self.combinations.iter().rev().max_by_key(|row| (agreeing(row), float_targets(row)));
        let best = best.unwrap_or(&self.combinations[0]);
        Ok(if field.written().is_some() && dtypes.is_empty() && agreeing(&best) > 0 {
            best.clone()
        } else {
            wanted.iter().zip(best).map(|(wanted, own)| wanted.or(*own)).collect()
        })
    }

    /// A pattern with no target is for the first input.
    fn patterns(&self, given: &CaseInputs) -> Result<Vec<(String, ValuePattern)>, Rejection> {
        let first = self.inputs.first().map_or("", |input| input.name);
        let listed =
            given.patterns.iter().flatten().map(|step| (step.target.written().unwrap_or(first), step.pattern.clone()));
        let flat = given.field.entries().filter_map(|(key, value)| Some((key.text().strip_suffix(".pattern")?, value)));
        let lone = Some((given.field.get("target").written().unwrap_or(first), given.legacy_pattern.clone()))
            .filter(|(_, field)| field.exists());
        let read = |(target, field): (&str, Field)| {
            self.input_position(&field, target)?;
            let fix = || did_you_mean(field.text(), crate::spec::PatternKind::NAMES);
            let pattern = ValuePattern::parse(field.text())
                .map_err(|_| unusable(&field, format!("{} is not a pattern", field.quoted()), fix()))?;
            Ok((target.to_owned(), pattern))
        };
        listed.chain(flat).chain(lone).map(read).collect()
    }
}
