//! A Python function as a kernel.

use std::sync::Arc;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use super::arguments::listing_of;
use super::array::OwnedArray;
use super::threads::Caller;
use crate::commands::kernel::{Ending, ExpectedOutput, Kernel, KernelCall, Launch};
use crate::context::Context;
use crate::diagnostic::{Reason, Result};
use crate::formula::Argument;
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
    fn launch(&self, context: &Context, call: &KernelCall) -> Result<Launch> {
        let mut inputs = Vec::new();
        for (name, argument) in &call.inputs {
            let members = argument.tensors().iter().map(|tensor| OwnedArray::of(context, tensor));
            inputs.push((name.clone(), members.collect::<Result<Vec<_>>>()?, matches!(argument, Argument::List(_))));
        }
        let (launcher, attributes) = (self.launcher.clone(), call.attributes.clone());
        let size = |output: &ExpectedOutput| Some(element_count(output.shape.as_ref()?) * output.dtype?.width() as u64);
        let output_bytes: Vec<u64> = call.outputs.iter().filter_map(size).collect();
        let (ending, stderr) = self.caller.call(move |py| {
            let (arrays, values) = (PyDict::new(py), PyDict::new(py));
            for (name, mut members, is_list) in inputs {
                if is_list { arrays.set_item(name, members) } else { arrays.set_item(name, members.pop()) }?;
            }
            attributes.iter().try_for_each(|(name, value)| values.set_item(name, to_python(py, value)?))?;
            let (kind, result): (String, Bound<PyAny>) =
                launcher.bind(py).call1((arrays, values, output_bytes))?.extract()?;
            Ok(match kind.as_str() {
                "outputs" => match listing_of(result.extract()?, "the output") {
                    Ok(listing) => (Ending::Outputs(listing), None),
                    Err(error) => (Ending::Failed(Reason::Crashed, error.to_string()), None),
                },
                "rejected" => (Ending::Rejected(result.extract()?), None),
                _ => {
                    let (summary, traceback): (String, String) = result.extract()?;
                    (Ending::Failed(Reason::Crashed, format!("the kernel raised {summary}")), Some(traceback))
                }
            })
        })?;
        Ok(Launch { ending, stderr, scratch: None })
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
