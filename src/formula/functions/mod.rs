//! The table of functions, with a file for each family. The reference page is generated from it.

mod attributes;
mod bits;
mod builtins;
mod call;
mod making;
mod moving;
mod products;
mod random;
mod reductions;
mod searching;
mod selecting;
mod shaping;
mod ufuncs;

use std::f64::consts;

use super::Dialect;
use super::error::{FormulaError, Result, unknown_function, unsupported};
use super::syntax::Literal;
use super::value::Value;
use crate::diagnostic::nearest;
use crate::dtype::Dtype;
pub(super) use attributes::{attribute, check_attribute};
use call::Call;
pub(super) use making::CONSTRUCTOR;
pub(super) use products::matmul;
pub(super) use ufuncs::{floor_divide, ufunc};

pub(super) struct Function {
    /// Such as `np.sum` or `len`. A method's name starts with a dot.
    pub name: &'static str,
    signature: &'static str,
    run: fn(&Call) -> Result<Value>,
    /// Arrays have it as a method too, with the same parameters.
    is_method: bool,
}

const fn function(name: &'static str, signature: &'static str, run: fn(&Call) -> Result<Value>) -> Function {
    Function { name, signature, run, is_method: false }
}

const fn method(name: &'static str, signature: &'static str, run: fn(&Call) -> Result<Value>) -> Function {
    Function { is_method: true, ..function(name, signature, run) }
}

/// The title of each family, its functions, and the only dialect that has them, if any.
const FAMILIES: &[(&str, &[Function], Option<Dialect>)] = &[
    ("Builtins and `math`", builtins::FUNCTIONS, None),
    ("Ufuncs", ufuncs::FUNCTIONS, None),
    ("Other elementwise functions", selecting::FUNCTIONS, None),
    ("Bits and exponents", bits::FUNCTIONS, None),
    ("Reductions", reductions::FUNCTIONS, None),
    ("Products", products::FUNCTIONS, None),
    ("Shapes and views", shaping::FUNCTIONS, None),
    ("Moving data", moving::FUNCTIONS, None),
    ("Sorting and searching", searching::FUNCTIONS, None),
    ("Making arrays, and dtypes", making::FUNCTIONS, None),
    ("Only in `global_constraints`", shaping::OF_CONSTRAINTS, Some(Dialect::Constraint)),
    ("Only in `test_values`", random::FUNCTIONS, Some(Dialect::TestValues)),
];

/// numpy's other names for one function.
const ALIASES: &[(&str, &str)] = &[
    ("np.abs", "np.absolute"),
    ("np.acos", "np.arccos"),
    ("np.acosh", "np.arccosh"),
    ("np.amax", "np.max"),
    ("np.amin", "np.min"),
    ("np.around", "np.round"),
    ("np.asin", "np.arcsin"),
    ("np.asinh", "np.arcsinh"),
    ("np.atan", "np.arctan"),
    ("np.atan2", "np.arctan2"),
    ("np.atanh", "np.arctanh"),
    ("np.bitwise_invert", "np.invert"),
    ("np.bitwise_left_shift", "np.left_shift"),
    ("np.bitwise_not", "np.invert"),
    ("np.bitwise_right_shift", "np.right_shift"),
    ("np.concat", "np.concatenate"),
    ("np.conj", "np.conjugate"),
    ("np.mod", "np.remainder"),
    ("np.permute_dims", "np.transpose"),
    ("np.pow", "np.power"),
    ("np.true_divide", "np.divide"),
    (".conj", "np.conjugate"),
    (".conjugate", "np.conjugate"),
];

/// Every public name of numpy 2, of its arrays, of `math` and of Python's builtins.
/// It tells a mistake in a formula from a function that we lack.
const PYTHON_NAMES: &str = include_str!("python_names.txt");

pub(super) fn named(name: &str, dialect: Dialect) -> Result<&'static Function> {
    let name = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, own)| own);
    let families = FAMILIES.iter().filter(|(.., only)| only.is_none_or(|only| only == dialect));
    let mut functions = families.flat_map(|(_, functions, _)| *functions);
    let is_it = |function: &&Function| {
        function.name == name || function.is_method && function.name.strip_prefix("np") == Some(name)
    };
    functions.find(is_it).ok_or_else(|| missing(name))
}

fn missing(name: &str) -> FormulaError {
    let exists = |known: &str| {
        name.strip_prefix(known).is_some_and(|rest| rest.is_empty() || rest.starts_with('.') && known != "np.linalg")
    };
    if name.starts_with("np.random") {
        unsupported("`np.random`")
            .with_fix("make the random values an input, since a kernel need not share numpy's stream")
    } else if PYTHON_NAMES.split_whitespace().any(exists) {
        unsupported(format!("`{name}`"))
    } else {
        let near = nearest(name, PYTHON_NAMES.split_whitespace()).map(|near| format!("did you mean `{near}`?"));
        unknown_function(name, near.unwrap_or_else(|| "`specchk explain formula` lists the functions".to_owned()))
    }
}

/// A member of `np` or `math` that is not called.
pub(super) fn constant(name: &str) -> Result<Literal> {
    let (module, member) = name.split_once('.').unwrap_or_default();
    let dtype = match member {
        "int_" | "intp" | "longlong" => Some(Dtype::Int64),
        "intc" => Some(Dtype::Int32),
        "float" | "boolean" => None,
        // numpy has none of the short spellings, such as `f16`.
        _ => Dtype::from_name(member).filter(|_| {
            member.contains("float")
                || member.contains("int")
                || member.contains("complex")
                || !member.contains(char::is_numeric)
        }),
    };
    Ok(match (module, member, dtype) {
        (_, "pi", _) => Literal::Float(consts::PI),
        (_, "e", _) => Literal::Float(consts::E),
        (_, "inf", _) => Literal::Float(f64::INFINITY),
        (_, "nan", _) => Literal::Float(f64::NAN),
        ("math", "tau", _) => Literal::Float(consts::TAU),
        ("np", "newaxis", _) => Literal::None,
        ("np", _, Some(dtype)) => Literal::Dtype(dtype),
        _ if named(name, Dialect::Formula).is_ok() => return Err(unsupported(format!("`{name}` without a call"))),
        _ => return Err(missing(name)),
    })
}

/// Each family's title, and the signatures of its functions.
pub(crate) fn reference() -> Vec<(&'static str, Vec<String>)> {
    let entry = |function: &Function| {
        let aliases = ALIASES.iter().filter(|(_, own)| *own == function.name).map(|(alias, _)| format!("`{alias}`"));
        let others: Vec<String> =
            function.is_method.then(|| format!("`{}`", &function.name[2..])).into_iter().chain(aliases).collect();
        let others =
            if others.is_empty() { String::new() } else { format!(", also {}", crate::words::series(others, "and")) };
        format!("`{}({})`{others}", function.name, function.signature)
    };
    let families = FAMILIES.iter().map(|(title, functions, _)| (*title, functions.iter().map(entry).collect()));
    families.chain([("Attributes", attributes::NAMES.split(' ').map(|name| format!("`.{name}`")).collect())]).collect()
}
