//! The cases that a spec lists in `boundary_conditions` and `extreme_inputs`.

use super::SpecOperator;
use crate::diagnostic::{Reason, did_you_mean};
use crate::dtype::Dtype;
use crate::operator::{Case, CaseInput, Outline, Rejection};
use crate::spec::{CaseInputs, DeclaredCase, ValuePattern, parse_case_shape};
use crate::yaml::Field;

fn unusable(field: &Field, message: impl Into<String>, fix: impl Into<String>) -> Rejection {
    Rejection::Fatal(field.error(Reason::NotGenerated, message, fix))
}

impl<'a> SpecOperator<'a> {
    pub(super) fn outline(&self, name: &str, case: &DeclaredCase<'a>) -> Result<Outline<'_>, Rejection> {
        let (given, declared, inputs) = (case.inputs(), &self.spec.declared, &self.signature.inputs);
        let patterns = self.patterns(&given)?;
        let dtypes = self.declared_dtypes(&given, &patterns)?;
        let mut start = Case {
            name: name.to_owned(),
            title: Some(case.title.text().to_owned()).filter(|title| !title.is_empty()),
            patterns,
            expected_error: case.expects_error().then(|| case.expectation.error_type.text().to_owned()),
            machine_check: case.expectation.field.node.cloned(),
            ..Case::default()
        };
        for value in &given.attributes {
            let attribute = self
                .signature
                .attributes
                .iter()
                .find(|own| own.name == value.name)
                .zip(self.spec.attribute(value.name));
            let (attribute, typed) = attribute.ok_or_else(|| {
                unusable(
                    &value.key,
                    format!("`{}` is not an attribute", value.name),
                    did_you_mean(value.name, declared.attributes.names()),
                )
            })?;
            let read = typed.value_in(&value.value);
            start.set(
                attribute,
                read.map_err(|error| unusable(&value.value, &error.diagnostic().message, "give a value of its type"))?,
            );
        }
        let mut presence = Vec::new();
        for shape in given
            .shapes
            .iter()
            .rev()
            .filter(|shape| !declared.outputs.has(shape.name) || declared.inputs.has(shape.name))
        {
            let position = self.input_position(&shape.key, shape.name)?;
            let Some(node) = shape.value.node.filter(|node| !matches!(node.as_str(), Some("none" | "None" | "null")))
            else {
                presence.push((shape.name, false));
                continue;
            };
            let is_list = inputs[position].is_list;
            let members = || node.items().filter(|_| is_list)?.iter().map(parse_case_shape).collect::<Option<Vec<_>>>();
            let shapes = parse_case_shape(node).map(|shape| vec![shape]).or_else(members);
            let shapes = shapes.ok_or_else(|| {
                unusable(&shape.value, "this is not a shape", "write sizes of 0 or more, like `[2, 3]`")
            })?;
            let dtype = dtypes[position].unwrap_or(Dtype::Float32);
            start.inputs.push(CaseInput { name: shape.name.to_owned(), dtype, shapes, is_list, strides: None });
        }
        let is_named = |name: &str| {
            start.input(name).is_some()
                || start.patterns.iter().any(|(target, _)| target == name)
                || given.dtypes.iter().any(|dtype| dtype.name == name)
        };
        // The first entry for a name decides, so an input that is said to be absent stays so.
        presence.extend(
            inputs.iter().filter(|own| !own.is_optional || is_named(&own.name)).map(|own| (own.name.as_str(), true)),
        );
        let dtypes = inputs
            .iter()
            .zip(dtypes)
            .map(|(input, dtype)| dtype.or_else(|| declared.inputs.get(&input.name)?.dtypes().first().copied()));
        let places = Some([case.title.clone(), case.expectation.field.clone()]);
        Ok(Outline { start, dtypes: Some(dtypes.collect()), presence, places })
    }

    fn input_position(&self, field: &Field, name: &str) -> Result<usize, Rejection> {
        let position = self.signature.inputs.iter().position(|input| input.name == name);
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
        let mut wanted = vec![None; self.signature.inputs.len()];
        if field.exists() && !field.is_mapping() {
            // One dtype for all is for those that can have it, so that indices stay integers.
            let dtype = read(field)?;
            let takers: Vec<usize> = (0..wanted.len())
                .filter(|&position| self.signature.dtypes.iter().any(|row| row[position] == Some(dtype)))
                .collect();
            let first = self.signature.dtypes[0].first().copied().flatten();
            let is_taker = |position: usize| {
                if takers.is_empty() { self.signature.dtypes[0][position] == first } else { takers.contains(&position) }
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
            let floats = self
                .signature
                .inputs
                .iter()
                .zip(row)
                .filter(|(_, dtype)| dtype.is_some_and(|dtype| !dtype.is_integer()));
            floats.filter(|(input, _)| patterns.iter().any(|(target, _)| *target == input.name)).count()
        };
        let best = self.signature.dtypes.iter().rev().max_by_key(|row| (agreeing(row), float_targets(row)));
        let best = best.unwrap_or(&self.signature.dtypes[0]);
        Ok(if field.written().is_some() && dtypes.is_empty() && agreeing(&best) > 0 {
            best.clone()
        } else {
            wanted.iter().zip(best).map(|(wanted, own)| wanted.or(*own)).collect()
        })
    }

    /// A pattern with no target is for the first input.
    fn patterns(&self, given: &CaseInputs) -> Result<Vec<(String, ValuePattern)>, Rejection> {
        let first = self.signature.inputs.first().map_or("", |input| &input.name);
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
