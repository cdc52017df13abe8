//! The attributes of arrays, of dtypes and of `finfo` and `iinfo`.

use super::missing;
use crate::dtype::{Dtype, Kind, Scalar};
use crate::formula::array::{Array, Form, IMAG, REAL};
use crate::formula::complex::part_of;
use crate::formula::env::Env;
use crate::formula::error::{Result, invalid};
use crate::formula::value::Value;

pub(super) const NAMES: &str = "shape ndim size dtype T mT real imag itemsize kind name bits min max eps tiny smallest_normal smallest_subnormal nmant";

pub(in crate::formula) fn check_attribute(name: &str) -> Result<()> {
    if NAMES.split(' ').any(|known| known == name) { Ok(()) } else { Err(missing(&format!(".{name}"))) }
}

pub(in crate::formula) fn attribute(env: &Env, owner: &Value, name: &str) -> Result<Value> {
    let found = match owner {
        Value::Array(array) if array.form != Form::Python || matches!(name, "real" | "imag") => {
            of_array(env, array, name)?
        }
        Value::Dtype(dtype) => of_dtype(*dtype, name),
        Value::Limits(dtype) => of_limits(env, *dtype, name)?,
        _ => None,
    };
    found.ok_or_else(|| invalid(format!("{} has no attribute `{name}`", owner.describe())))
}

fn of_array(env: &Env, array: &Array, name: &str) -> Result<Option<Value>> {
    let rank = array.rank();
    Ok(Some(match name {
        "shape" => Value::tuple(array.shape().iter().copied())?,
        "ndim" => rank.into(),
        "size" => array.size().into(),
        "dtype" => Value::Dtype(array.dtype),
        "T" => array.permuted(&(0..rank).rev().collect::<Vec<_>>()).into(),
        "mT" if rank >= 2 => array.permuted(&(0..rank - 2).chain([rank - 1, rank - 2]).collect::<Vec<_>>()).into(),
        "real" => part_of(env, array, REAL)?.into(),
        "imag" => part_of(env, array, IMAG)?.into(),
        "itemsize" => array.dtype.width().into(),
        _ => return Ok(None),
    }))
}

fn of_dtype(dtype: Dtype, name: &str) -> Option<Value> {
    let kind = match dtype.kind() {
        Kind::Bool => "b",
        Kind::Signed => "i",
        Kind::Unsigned => "u",
        Kind::Float(_) | Kind::Tapered => "f",
        Kind::Complex(_) => "c",
    };
    match name {
        "itemsize" => Some(dtype.width().into()),
        "kind" => Some(Value::Text(kind.into())),
        "name" => Some(Value::Text(dtype.name().into())),
        _ => None,
    }
}

fn of_limits(env: &Env, dtype: Dtype, name: &str) -> Result<Option<Value>> {
    let value = match (name, dtype.integer_range(), dtype.format()) {
        ("bits", ..) => return Ok(Some(Value::Int(dtype.bits().into()))),
        ("dtype", ..) => return Ok(Some(Value::Dtype(dtype))),
        ("min", Some((limit, _)), _) | ("max", Some((_, limit)), _) => return Ok(Some(Value::Int(limit))),
        ("nmant", _, Some(format)) => return Ok(Some(Value::Int(format.fraction_bits.into()))),
        ("min", _, Some(format)) => -format.max,
        ("max", _, Some(format)) => format.max,
        ("eps", _, Some(format)) => format.epsilon(),
        ("tiny" | "smallest_normal", _, Some(format)) => format.min_normal(),
        ("smallest_subnormal", _, Some(format)) => format.ulp(0.0),
        _ => return Ok(None),
    };
    Ok(Some(Array::constant(env, dtype, Scalar::Float(value))?.with_form(Form::Scalar).into()))
}
