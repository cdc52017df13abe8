//! Binds the arguments of a call to a function's signature, which is written as Python writes one.

use super::Function;
use crate::diagnostic::nearest;
use crate::dtype::Dtype;
use crate::formula::array::{Array, Form};
use crate::formula::env::Env;
use crate::formula::error::{Result, invalid, unsupported};
use crate::formula::value::Value;
use crate::words::counted;

/// The value of each parameter. A `*name` parameter holds a tuple.
pub(in crate::formula) struct Call<'a> {
    pub env: &'a Env<'a>,
    pub name: &'static str,
    values: Vec<(&'static str, Value)>,
}

impl Function {
    /// Each parameter's name, and its default if it has one.
    fn parameters(&self) -> impl Iterator<Item = (&'static str, Option<&'static str>)> + Clone + use<> {
        let parameters = self.signature.split(", ").filter(|parameter| !parameter.is_empty());
        parameters.map(|parameter| {
            parameter.split_once('=').map_or((parameter, None), |(name, default)| (name, Some(default)))
        })
    }

    pub(in crate::formula) fn check_keyword(&self, keyword: &str) -> Result<()> {
        let names = self.parameters().map(|(name, _)| name);
        if names.clone().any(|name| name == keyword) {
            return Ok(());
        }
        let fix = match nearest(keyword, names) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("the form here is `{}({})`", self.name, self.signature),
        };
        Err(unsupported(format!("the keyword `{keyword}` of `{}`", self.name)).with_fix(fix))
    }

    pub(in crate::formula) fn call(
        &self,
        env: &Env,
        arguments: &[Value],
        mut keywords: Vec<(&str, Value)>,
    ) -> Result<Value> {
        let usage = || format!("the form here is `{}({})`", self.name, self.signature);
        let (mut values, mut rest, mut takes_positions) = (Vec::new(), arguments.iter().cloned(), true);
        for (name, default) in self.parameters() {
            if let Some(name) = name.strip_prefix('*') {
                takes_positions = false;
                if !name.is_empty() {
                    values.push((name, Value::tuple(rest.by_ref())?));
                }
                continue;
            }
            let by_name =
                keywords.iter().position(|(keyword, _)| *keyword == name).map(|at| keywords.swap_remove(at).1);
            let value = match (takes_positions.then(|| rest.next()).flatten(), by_name, default) {
                (Some(_), Some(_), _) => return Err(invalid(format!("`{name}` is given twice")).with_fix(usage())),
                (Some(value), ..) | (_, Some(value), _) => value,
                (.., Some(default)) => default_value(env, default)?,
                _ => return Err(invalid(format!("`{}` needs `{name}`", self.name)).with_fix(usage())),
            };
            values.push((name, value));
        }
        if rest.next().is_some() {
            let count = counted(arguments.len() as u64, "positional argument");
            return Err(unsupported(format!("`{}` with {count}", self.name)).with_fix(usage()));
        }
        (self.run)(&Call { env, name: self.name, values })
    }
}

fn default_value(env: &Env, text: &str) -> Result<Value> {
    Ok(match (text, text.parse(), text.parse()) {
        ("None", ..) => Value::None,
        ("True" | "False", ..) => Value::Bool(text == "True"),
        (_, Ok(integer), _) => Value::Int(integer),
        (.., Ok(float)) => Value::float(env, float)?,
        _ => Value::Text(text.trim_matches('\'').into()),
    })
}

impl Call<'_> {
    /// A parameter that the signature lacks is `None`, so functions can share a body.
    pub(super) fn get(&self, name: &str) -> &Value {
        self.values.iter().find(|(own, _)| *own == name).map_or(&Value::None, |(_, value)| value)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Value> {
        self.values.iter().map(|(_, value)| value)
    }

    pub(super) fn given(&self, name: &str) -> Option<&Value> {
        Some(self.get(name)).filter(|value| !value.is_none())
    }

    /// As an operand of a ufunc, where a Python number gives way to the dtype of an array.
    pub(super) fn operand(&self, name: &str) -> Result<Array> {
        self.get(name).to_array(self.env)
    }

    /// As `np.asarray` would take it.
    pub(super) fn array(&self, name: &str) -> Result<Array> {
        self.operand(name).map(as_array)
    }

    pub(super) fn arrays(&self, name: &str) -> Result<Vec<Array>> {
        self.get(name).items(self.env)?.iter().map(|item| item.to_array(self.env).map(as_array)).collect()
    }

    pub(super) fn integer(&self, name: &str) -> Result<i128> {
        self.get(name).integer()
    }

    pub(super) fn number(&self, name: &str) -> Result<f64> {
        self.get(name).number(self.env)
    }

    pub(super) fn flag(&self, name: &str) -> Result<bool> {
        self.get(name).is_true()
    }

    pub(super) fn dtype(&self) -> Result<Option<Dtype>> {
        self.given("dtype").map(Value::dtype).transpose()
    }

    /// The value of a parameter that takes one of these words.
    pub(super) fn word(&self, name: &str, known: &[&'static str]) -> Result<&'static str> {
        let given = self.get(name).text()?;
        known.iter().copied().find(|word| *word == given).ok_or_else(|| {
            unsupported(format!("`{name}={}`", self.get(name).describe()))
                .with_fix(crate::diagnostic::did_you_mean(given, known))
        })
    }

    /// The array with the axis to work along. Without an axis, numpy works on the flat array.
    pub(super) fn along_axis(&self, name: &str) -> Result<(Array, usize)> {
        let array = self.array(name)?;
        match self.given("axis") {
            // These functions take an array with no axes for a vector of one element.
            Some(axis)
                if array.rank() == 0
                    && !matches!(self.name, "np.sort" | "np.partition" | "np.diff")
                    && !self.name.ends_with("along_axis") =>
            {
                let vector = array.flat(self.env)?;
                vector.axis(axis.integer()?).map(|axis| (vector, axis))
            }
            Some(axis) => Ok((array.clone(), array.axis(axis.integer()?)?)),
            None => Ok((array.flat(self.env)?, 0)),
        }
    }

    /// Distinct axes, of an array of this rank. `None` means all.
    pub(super) fn axes(&self, name: &str, rank: usize) -> Result<Vec<usize>> {
        let Some(given) = self.given(name) else { return Ok((0..rank).collect()) };
        distinct_axes(&given.integers(self.env)?, rank)
    }
}

pub(super) fn distinct_axes(given: &[i128], rank: usize) -> Result<Vec<usize>> {
    let mut axes = Vec::new();
    for &axis in given {
        let axis = crate::formula::array::axis_of_rank(axis, rank)?;
        if axes.contains(&axis) {
            return Err(invalid(format!("the axis {axis} is given twice")));
        }
        axes.push(axis);
    }
    Ok(axes)
}

pub(super) fn as_array(operand: Array) -> Array {
    if operand.form == Form::Array { operand } else { operand.view(operand.layout.clone()) }
}
