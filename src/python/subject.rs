//! The user's PyTorch reference and inputs. It wraps `Subject` in `python/specchk/_torch/subject.py`.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyBool;

use super::arguments::Leaf;
use super::function::TorchFunction;
use super::kernel::byte_arrays;
use super::threads::Caller;
use crate::diagnostic::{Error, Reason, Result};
use crate::formula::{Argument, ErrorKind};
use crate::kernel::message;
use crate::operator::function::{Description, Made, MadeTensor, Observed, Subject};
use crate::operator::{Call, Integers, OutputSignature, Rejection, Script};
use crate::rule::Literal;

pub(super) struct TorchSubject<'a> {
    subject: Arc<Py<PyAny>>,
    description: Description,
    caller: &'a Caller,
}

/// The part that is read while this thread has Python.
pub(super) fn describe(subject: &Bound<PyAny>) -> PyResult<Description> {
    #[derive(FromPyObject)]
    struct Fields<'py> {
        name: String,
        path: PathBuf,
        sizes: Vec<(String, u64)>,
        stated_sizes: Vec<u64>,
        constants: Vec<String>,
        labels: Vec<(String, Vec<Bound<'py, PyAny>>)>,
        is_example: bool,
        may_overwrite: Vec<String>,
    }
    let literal = |value: Bound<PyAny>| match value.extract::<i64>() {
        _ if value.is_none() => Ok(Literal::None),
        _ if value.is_instance_of::<PyBool>() => value.extract().map(Literal::Bool),
        Ok(integer) => Ok(Literal::Int(integer)),
        Err(_) => {
            value.extract().map(Literal::Float).or_else(|_: PyErr| Ok(Literal::Text(value.extract::<String>()?.into())))
        }
    };
    let Fields { name, path, sizes, stated_sizes, constants, labels, is_example, may_overwrite } = subject.extract()?;
    let choices =
        labels.into_iter().map(|(name, values)| Ok((name, values.into_iter().map(literal).collect::<PyResult<_>>()?)));
    Ok(Description {
        name,
        path,
        sizes,
        stated_sizes,
        constants,
        choices: choices.collect::<PyResult<_>>()?,
        is_example,
        may_overwrite,
    })
}

#[derive(FromPyObject)]
enum Making {
    Made { template: Vec<u8>, tensors: Vec<(String, Leaf, Option<Vec<u64>>)> },
    Failure { message: String, fix: String },
    TooLarge { needed: u64 },
}

impl<'a> TorchSubject<'a> {
    pub(super) fn new(subject: Py<PyAny>, description: Description, caller: &'a Caller) -> Self {
        Self { subject: Arc::new(subject), description, caller }
    }

    /// Calls a method with the call as a kernel would get it, and with more arguments.
    fn ask<T, More>(&self, method: &'static str, (call, outputs): (&Call, &OutputSignature), more: More) -> Result<T>
    where
        T: for<'py> FromPyObjectOwned<'py> + Send + 'static,
        More: for<'py> IntoPyObject<'py> + Send + 'static,
    {
        let (subject, request) = (self.subject.clone(), message::request(call, outputs, false)?);
        self.caller.call(move |py| {
            subject
                .bind(py)
                .call_method1(method, (&request.header, byte_arrays(py, &request), more))?
                .extract()
                .map_err(Into::into)
        })
    }
}

impl Subject for TorchSubject<'_> {
    fn describe(&self) -> Description {
        self.description.clone()
    }

    fn make(&self, sizes: &[u64], choices: &[usize], seed: u64, max_elements: u64) -> Result<Made, Rejection> {
        let (subject, arguments) = (self.subject.clone(), (sizes.to_vec(), choices.to_vec(), seed, max_elements));
        match self
            .caller
            .call(move |py| subject.bind(py).call_method1("make", arguments)?.extract())
            .map_err(Rejection::Fatal)?
        {
            Making::Made { template, tensors } => {
                let read = |(name, leaf, strides): (String, Leaf, _)| {
                    Ok(MadeTensor { tensor: leaf.into_tensor(&name)?, name, strides })
                };
                Ok(Made {
                    template: template.into(),
                    tensors: tensors.into_iter().map(read).collect::<Result<_>>().map_err(Rejection::Illegal)?,
                })
            }
            Making::Failure { message, fix } => {
                Err(Rejection::Illegal(Error::new(Reason::NotGenerated, message).with_fix(fix)))
            }
            Making::TooLarge { needed } => {
                let error = Error::new(Reason::LimitExceeded, format!("the inputs would have {needed} elements"));
                Err(Rejection::Formula(ErrorKind::Limit, error.with_fix("give smaller sizes")))
            }
        }
    }

    fn reference(&self, call: &Call, seed: u64, is_constant: bool) -> Result<Arc<dyn Observed>> {
        let plain = Call { upstream: Vec::new(), ..call.clone() };
        let (subject, request) = (self.subject.clone(), message::request(&plain, &OutputSignature::default(), false)?);
        let make = move |py: Python| {
            let arguments = (&request.header, byte_arrays(py, &request), (seed, is_constant));
            subject.call_method1(py, "reference", arguments)
        };
        Ok(Arc::new(TorchFunction::new(make, self.caller)))
    }

    fn integer_uses(&self, call: &Call) -> Result<Vec<(String, Integers)>> {
        let uses: Vec<(String, String)> = self.ask("integer_uses", (call, &OutputSignature::default()), ())?;
        let known = [("data", Integers::Data), ("indices", Integers::Indices)];
        let read = |used: &str| known.iter().find(|own| own.0 == used).map_or(Integers::Unknown, |own| own.1);
        Ok(uses.into_iter().map(|(name, used)| (name, read(&used))).collect())
    }

    fn script(&self, call: &Call, outputs: &OutputSignature, failed: &str) -> Option<Script> {
        type Inputs = Vec<(String, Leaf)>;
        let made: Option<(String, String, Inputs)> = self.ask("script", (call, outputs), failed.to_owned()).ok()?;
        let (asserting, printing, tensors) = made?;
        let read = |(name, leaf): (String, Leaf)| Some((name.clone(), Argument::Tensor(leaf.into_tensor(&name).ok()?)));
        Some(Script { asserting, printing, inputs: tensors.into_iter().map(read).collect::<Option<_>>()? })
    }
}
