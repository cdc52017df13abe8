//! Gives a design's inputs their values: random ones, `test_values`, and a declared case's patterns.

use super::{Design, Maker, PlannedInput, Rejection};
use crate::diagnostic::{Error, Reason};
use crate::dtype::{Dtype, Scalar};
use crate::formula::{Argument, Arguments, Computed, Dialect, ErrorKind, Formula, Limits, Settings};
use crate::rule::Literal;
use crate::spec::{PatternKind, ValuePattern, ValueType};
use crate::tensor::{Tensor, element_count, validate_shape};
use crate::words::{bracketed, byte_size, member_name};
use crate::yaml::Field;

impl Maker<'_> {
    /// The value of a `test_values` expression. `key` sets its random stream.
    pub(super) fn evaluate(&self, field: &Field, scope: &Arguments, key: &[&str]) -> Result<Computed, Rejection> {
        let placed = |error: crate::formula::FormulaError| {
            error.placed(|span, found| span.map_or(field.clone(), |span| field.part(span)).place(found))
        };
        let formula =
            Formula::parse(field.text(), Dialect::TestValues).map_err(|error| Rejection::Fatal(placed(error)))?;
        let settings = Settings { limits: self.limits, seed: Some(self.random(key).u64(..)), ..Settings::default() };
        formula.value(self.context, scope, &settings).map_err(|error| Rejection::Illegal(placed(error)))
    }

    pub(super) fn scope_of(&self, design: &Design) -> Arguments<'static> {
        let value_of =
            |name: &str, default: &Literal| Argument::Literal(design.attribute(name).unwrap_or(default).clone());
        let attributes = self
            .attributes
            .iter()
            .map(|attribute| (attribute.name.to_owned(), value_of(attribute.name, &attribute.default)));
        self.symbols_as_arguments(design).into_iter().chain(attributes).collect()
    }

    /// Gives every attribute a value. One from an expression may depend on the sizes, so it is drawn last.
    pub(super) fn with_drawn_attributes(&self, design: &Design) -> Result<Design, Rejection> {
        let mut complete = Design { attributes: Vec::new(), ..design.clone() };
        for attribute in &self.attributes {
            let field = attribute.declaration.get("test_values");
            let value = match design.attribute(attribute.name) {
                Some(given) => given.clone(),
                None if field.exists() && !field.is_list() => {
                    let known = Design {
                        attributes: [&complete.attributes[..], &design.attributes].concat(),
                        ..design.clone()
                    };
                    let drawn =
                        self.evaluate(&field, &self.scope_of(&known), &[&design.name, "attribute", attribute.name])?;
                    let literal = |value: Scalar| match (value, attribute.value_type) {
                        (_, ValueType::Float) => Literal::Float(value.to_f64()),
                        _ if drawn.dtype == Dtype::Bool => Literal::Bool(value.to_f64() != 0.0),
                        (Scalar::Int(value), _) => Literal::Int(value as i64),
                        _ => Literal::Float(value.to_f64()),
                    };
                    let items: Vec<Literal> = drawn.values().into_iter().map(literal).collect();
                    match &items[..] {
                        [only] if !attribute.is_list => only.clone(),
                        _ if attribute.is_list => Literal::List(items.into()),
                        _ => {
                            return Err(Rejection::Fatal(field.error(
                                Reason::BadSpec,
                                "this must give one value",
                                "leave out `size`",
                            )));
                        }
                    }
                }
                None => attribute.default.clone(),
            };
            complete.attributes.push((attribute.name.to_owned(), value));
        }
        Ok(complete)
    }

    pub(super) fn fill(&self, design: &Design, limits: Limits) -> Result<Arguments<'static>, Rejection> {
        if design.elements().saturating_mul(16) > limits.memory {
            let message = format!("the inputs need {} of memory", byte_size(design.elements().saturating_mul(16)));
            return Err(Rejection::Formula(
                ErrorKind::Limit,
                Error::new(Reason::LimitExceeded, message).with_fix("use smaller sizes, or raise --memory"),
            ));
        }
        let mut arguments = Arguments::new();
        for input in &design.inputs {
            let member = |(number, shape): (usize, &Vec<u64>)| {
                let label = if input.is_list { member_name(&input.name, number) } else { input.name.clone() };
                validate_shape(label.as_ref(), shape).map_err(Rejection::Illegal)?;
                let mut values = self.values(design, input, (&label, shape), &arguments)?;
                for (_, pattern) in design.patterns.iter().filter(|(target, _)| *target == input.name) {
                    overwrite(&mut values, *pattern, input.dtype);
                }
                encode(&label, input.dtype, shape, values)
            };
            let mut members = input.shapes.iter().enumerate().map(member).collect::<Result<Vec<_>, _>>()?;
            let argument = if input.is_list { None } else { members.pop().map(Argument::Tensor) };
            arguments.push((input.name.clone(), argument.unwrap_or(Argument::List(members))));
        }
        Ok(arguments)
    }

    fn values(
        &self,
        design: &Design,
        input: &PlannedInput,
        (label, shape): (&str, &[u64]),
        earlier: &Arguments<'static>,
    ) -> Result<Vec<Scalar>, Rejection> {
        let (count, key) = (element_count(shape) as usize, [design.name.as_str(), "input", label]);
        let mut random = self.random(&key);
        let field = self.spec.declared.inputs.get(&input.name).map(|declaration| declaration.get("test_values"));
        let Some(field) = field.filter(Field::exists) else {
            return self.random_values(design, input, shape, &mut random);
        };
        if field.is_list() {
            let choices: Option<Vec<Scalar>> = field
                .items()
                .map(|item| {
                    item.as_int()
                        .map(Scalar::Int)
                        .or(item.node?.as_f64().map(Scalar::Float))
                        .or(item.node?.as_bool().map(|value| Scalar::Int(value.into())))
                })
                .collect();
            let choices = choices.filter(|choices| !choices.is_empty());
            let choices = choices.ok_or_else(|| {
                Rejection::Fatal(field.error(
                    Reason::BadSpec,
                    "this is not a list of numbers",
                    "write it like [0, 1, -1]",
                ))
            })?;
            return Ok((0..count).map(|_| choices[random.u32(..choices.len() as u32) as usize]).collect());
        }
        let scope =
            [self.scope_of(design), earlier.clone(), vec![("shape".to_owned(), Argument::Shape(shape.to_vec()))]]
                .concat();
        let drawn = self.evaluate(&field, &scope, &key)?;
        if !shape.ends_with(&drawn.shape) {
            let message = format!(
                "`test_values` gives the shape {}, and `{label}` is {}",
                bracketed(&drawn.shape),
                bracketed(shape)
            );
            return Err(Rejection::Illegal(field.error(Reason::NotGenerated, message, "give it `shape` as its size")));
        }
        Ok(drawn.values().into_iter().cycle().take(count).collect())
    }
}

/// The limits that a pattern speaks of are those of the input's own dtype.
fn overwrite(values: &mut [Scalar], pattern: ValuePattern, dtype: Dtype) {
    let format = dtype.part().format();
    let limits = dtype.integer_range().map(|(least, greatest)| [greatest, least].map(Scalar::Int));
    let limits =
        limits.unwrap_or([1.0, -1.0].map(|sign| Scalar::Float(sign * format.map_or(32768.0, |format| format.max))));
    let least_normal = format.map_or(1.0, |format| format.min_normal());
    let (count, value) = match pattern.kind {
        PatternKind::InjectNanOneElement => (1, f64::NAN),
        PatternKind::SinglePosInf => (1, f64::INFINITY),
        PatternKind::SingleNegInf => (1, f64::NEG_INFINITY),
        PatternKind::AllPosInf => (usize::MAX, f64::INFINITY),
        PatternKind::AllNegInf => (usize::MAX, f64::NEG_INFINITY),
        PatternKind::AllZero => (usize::MAX, 0.0),
        PatternKind::AllSame => (usize::MAX, pattern.argument.unwrap_or_default()),
        PatternKind::SubnormalOnly => (usize::MAX, least_normal / 2.0),
        PatternKind::DenormalBoundary => (usize::MAX, least_normal),
        PatternKind::MinMaxAlternate => {
            return values.iter_mut().zip(limits.iter().cycle()).for_each(|(slot, limit)| *slot = *limit);
        }
    };
    values.iter_mut().take(count).for_each(|slot| *slot = Scalar::Float(value));
}

fn encode(label: &str, dtype: Dtype, shape: &[u64], values: Vec<Scalar>) -> Result<Tensor<'static>, Rejection> {
    let mut bytes = Vec::with_capacity(values.len() * dtype.width());
    for value in values {
        dtype.encode(value, &mut bytes).ok_or_else(|| {
            let error = Error::new(Reason::NotGenerated, format!("`{label}` is {dtype}, which cannot hold {value}"));
            Rejection::Illegal(error.with_fix("give it another dtype, or other values"))
        })?;
    }
    Ok(Tensor::from_bytes(label, dtype, shape.to_vec(), bytes))
}
