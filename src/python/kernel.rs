//! A Python function as a kernel.

use std::sync::Arc;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use super::arguments::listing_of;
use super::array::OwnedArray;
use super::threads::Caller;
use crate::context::Context;
use crate::diagnostic::{Finding, Result};
use crate::formula::Argument;
use crate::kernel::{Kernel, Launch, Session};
use crate::operator::{Answer, Call, OutputSignature};
use crate::rule::Literal;
use crate::tensor::element_count;

/// It wraps what `_launcher` in `python/specchk/_run.py` returns.
pub(super) struct Function<'a> {
    launcher: Arc<Py<PyAny>>,
    caller: &'a Caller,
}

impl<'a> Function<'a> {
    pub(super) fn new(launcher: Py<PyAny>, caller: &'a Caller) -> Self {
        Self { launcher: Arc::new(launcher), caller }
    }
}

impl Kernel for Function<'_> {
    fn start(&self, _: &Context) -> Result<Box<dyn Session + '_>> {
        Ok(Box::new(self))
    }
}

impl Session for &Function<'_> {
    fn call(&mut self, context: &Context, call: &Call, outputs: &OutputSignature) -> Result<Launch> {
        let mut inputs = Vec::new();
        for (name, argument) in &call.inputs {
            let members = argument.tensors().iter().map(|tensor| OwnedArray::of(context, tensor));
            inputs.push((name.clone(), members.collect::<Result<Vec<_>>>()?, matches!(argument, Argument::List(_))));
        }
        let (launcher, attributes) = (self.launcher.clone(), call.case.attributes.clone());
        let sizes = outputs
            .tensors
            .iter()
            .filter_map(|own| Some(element_count(own.shape.as_ref()?) * own.dtype?.width() as u64));
        let output_bytes: Vec<u64> = sizes.collect();
        let (answer, stderr) = self.caller.call(move |py| {
            let (arrays, values) = (PyDict::new(py), PyDict::new(py));
            for (name, mut members, is_list) in inputs {
                if is_list { arrays.set_item(name, members) } else { arrays.set_item(name, members.pop()) }?;
            }
            attributes.iter().try_for_each(|own| values.set_item(&own.name, to_python(py, &own.value)?))?;
            let (kind, result): (String, Bound<PyAny>) =
                launcher.bind(py).call1((arrays, values, output_bytes))?.extract()?;
            Ok(match kind.as_str() {
                "outputs" => match listing_of(result.extract()?, "the output") {
                    Ok(listing) => (Answer::Outputs(listing), None),
                    Err(error) => (Answer::Failed(Finding::Unusable(error)), None),
                },
                "rejected" => (Answer::Rejected(result.extract()?), None),
                _ => {
                    let (summary, traceback): (String, String) = result.extract()?;
                    (Answer::Failed(Finding::Raised(summary)), Some(traceback))
                }
            })
        })?;
        Ok(Launch { answer, stderr, scratch: None })
    }
}

fn to_python<'py>(py: Python<'py>, value: &Literal) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Literal::None | Literal::Unset(_) | Literal::UnsetList(_) => Ok(py.None().into_bound(py)),
        Literal::Bool(value) => value.into_bound_py_any(py),
        Literal::Int(value) => value.into_bound_py_any(py),
        Literal::Float(value) => value.into_bound_py_any(py),
        Literal::Text(text) => (**text).into_bound_py_any(py),
        Literal::List(items) => {
            let items = items.iter().map(|item| to_python(py, item));
            Ok(PyList::new(py, items.collect::<PyResult<Vec<_>>>()?)?.into_any())
        }
    }
}
