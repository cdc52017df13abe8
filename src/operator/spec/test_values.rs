//! The values that a spec's `test_values` give to a symbol, an attribute or an input.

use super::SpecOperator;
use crate::diagnostic::Reason;
use crate::dtype::{Dtype, Scalar};
use crate::formula::{Argument, Arguments, Computed, Dialect, Formula, FormulaError, Settings};
use crate::operator::{Case, InputTensor, Rejection, random_stream};
use crate::rule::Literal;
use crate::spec::ValueType;
use crate::tensor::element_count;
use crate::words::bracketed;
use crate::yaml::Field;

pub(super) fn not_a_size(field: &Field) -> crate::diagnostic::Error {
    field.error(Reason::BadSpec, "this does not give a size", "write it like [64, 128] or `2 * N`")
}

impl SpecOperator<'_> {
    /// The value of an expression. The case and `key` set its random stream.
    fn evaluate(&self, field: &Field, scope: &Arguments, case: &Case, key: &[&str]) -> Result<Computed, Rejection> {
        let placed = |error: FormulaError| {
            error.placed(|span, found| span.map_or(field.clone(), |span| field.part(span)).place(found))
        };
        let formula =
            Formula::parse(field.text(), Dialect::TestValues).map_err(|error| Rejection::Fatal(placed(error)))?;
        let seed = random_stream(case.seed, &[&[case.name.as_str()], key].concat()).u64(..);
        let settings = Settings { limits: self.limits, seed: Some(seed), ..Settings::default() };
        formula.value(self.context, scope, &settings).map_err(|error| Rejection::Illegal(placed(error)))
    }

    pub(super) fn computed_size(
        &self,
        draft: &Case,
        name: &str,
        scope: &Arguments,
        attempt: usize,
    ) -> Result<u64, Rejection> {
        let field = self.spec.symbol_test_values(name);
        let drawn = self.evaluate(&field, scope, draft, &["symbol", name, &attempt.to_string()])?;
        let size = (drawn.len() == 1).then(|| drawn.get(0).to_f64()).filter(|size| *size >= 0.0 && size.fract() == 0.0);
        size.map(|size| size as u64).ok_or_else(|| Rejection::Fatal(not_a_size(&field)))
    }

    /// Gives every attribute a value, in the spec's order. One from an expression may depend on the sizes.
    pub(super) fn with_computed_attributes(&self, mut case: Case) -> Result<Case, Rejection> {
        for (attribute, declaration) in self.signature.attributes.iter().zip(self.spec.declared.attributes.iter()) {
            if case.attribute(&attribute.name).is_some() {
                continue;
            } else if !attribute.is_computed {
                case.set(attribute, attribute.default.clone());
                continue;
            }
            let field = declaration.get("test_values");
            let drawn = self.evaluate(&field, &self.scope_of(&case), &case, &["attribute", &attribute.name])?;
            let is_float = self.spec.attribute(&attribute.name).is_some_and(|own| own.value_type == ValueType::Float);
            let literal = |value: Scalar| match value {
                _ if is_float => Literal::Float(value.to_f64()),
                _ if drawn.dtype == Dtype::Bool => Literal::Bool(value.to_f64() != 0.0),
                Scalar::Int(value) => Literal::Int(value as i64),
                _ => Literal::Float(value.to_f64()),
            };
            let items: Vec<Literal> = drawn.iter().map(literal).collect();
            let value = match &items[..] {
                _ if attribute.is_list => Literal::List(items.into()),
                [only] => only.clone(),
                _ => {
                    return Err(Rejection::Fatal(field.error(
                        Reason::BadSpec,
                        "this must give one value",
                        "leave out `size`",
                    )));
                }
            };
            case.set(attribute, value);
        }
        case.attributes
            .sort_by_key(|own| self.signature.attributes.iter().position(|attribute| attribute.name == own.name));
        Ok(case)
    }

    pub(super) fn computed_values(
        &self,
        field: &Field,
        case: &Case,
        InputTensor { label, shape, .. }: InputTensor,
        earlier: &Arguments<'static>,
    ) -> Result<Vec<Scalar>, Rejection> {
        let count = element_count(shape) as usize;
        if field.is_list() {
            let read = |item: Field| {
                let flag = item.node?.as_bool().map(|value| Scalar::Int(value.into()));
                item.as_int().map(Scalar::Int).or(item.node?.as_f64().map(Scalar::Float)).or(flag)
            };
            let choices = field.items().map(read).collect::<Option<Vec<_>>>().filter(|choices| !choices.is_empty());
            let choices = choices.ok_or_else(|| {
                Rejection::Fatal(field.error(
                    Reason::BadSpec,
                    "this is not a list of numbers",
                    "write it like [0, 1, -1]",
                ))
            })?;
            let mut random = random_stream(case.seed, &[&case.name, "input", label]);
            return Ok((0..count).map(|_| choices[random.u32(..choices.len() as u32) as usize]).collect());
        }
        let scope = [self.scope_of(case), earlier.clone(), vec![("shape".to_owned(), Argument::Shape(shape.to_vec()))]];
        let drawn = self.evaluate(field, &scope.concat(), case, &["input", label])?;
        if !shape.ends_with(drawn.shape()) {
            let message = format!(
                "`test_values` gives the shape {}, and `{label}` is {}",
                bracketed(drawn.shape()),
                bracketed(shape)
            );
            return Err(Rejection::Illegal(field.error(Reason::NotGenerated, message, "give it `shape` as its size")));
        }
        Ok(drawn.iter().collect::<Vec<_>>().into_iter().cycle().take(count).collect())
    }
}
