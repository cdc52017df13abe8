//! A PyTorch function as a reference. Python runs its steps, and asks these classes what each one loses.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use super::arguments::Leaf;
use super::array::{OwnedArray, change_floats, read_floats};
use super::threads::{Caller, on_this_thread};
use crate::context::Context;
use crate::diagnostic::{Error, Result};
use crate::dtype::Dtype;
use crate::formula::{Arguments, Computed, ErrorKind, Evaluation, FormulaError, Output, Settings, Variant};
use crate::operator::Effects;
use crate::operator::function::Observed;
use crate::reference::Function;
use crate::rounding::{Loss, Provenance, Ranking, Sampler, Step, Values};
use crate::tensor::Tensor;
use crate::words::with_commas;

/// It wraps `Function` in `python/specchk/_torch/function.py`.
pub(super) struct TorchFunction {
    function: Arc<LazyObject>,
    caller: Caller,
    /// The names of its results and its effects, from the first run that has given results.
    first: OnceLock<(Vec<String>, Option<Observation>)>,
}

type LazyObject = dyn Fn(Python) -> PyResult<Py<PyAny>> + Send + Sync;
type Observation = (Effects, Vec<(String, Tensor<'static>)>);

impl TorchFunction {
    /// `make` is called for the first run, in the same request, since each request may have to wait for its thread.
    pub(super) fn new(make: impl Fn(Python) -> PyResult<Py<PyAny>> + Send + Sync + 'static, caller: &Caller) -> Self {
        let made = PyOnceLock::new();
        let function = Arc::new(move |py: Python| Ok(made.get_or_try_init(py, || make(py))?.clone_ref(py)));
        Self { function, caller: caller.clone(), first: OnceLock::new() }
    }
}

impl std::fmt::Debug for TorchFunction {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a PyTorch function")
    }
}

#[derive(FromPyObject)]
enum Evaluated {
    Results {
        results: Vec<TorchResult>,
        operations: u64,
        /// What an observed function has done, and the upstream gradient of each result.
        effects: Option<(Effects, Vec<(String, Leaf)>)>,
    },
    Failure {
        message: String,
        fix: String,
    },
    /// It needs this many bytes, or 0 for too much time.
    TooLarge {
        needed: u64,
    },
}

#[derive(FromPyObject)]
struct TorchResult {
    name: String,
    values: Leaf,
    dtype: String,
    has_pending_cast: bool,
    provenance: NativeProvenance,
    /// The keys, the lanes, and whether equal keys keep their order.
    ranking: Option<(Leaf, Leaf, bool)>,
}

impl TorchResult {
    fn read(self) -> Result<Output> {
        let tensor = |leaf: Leaf| leaf.into_tensor(Computed::LABEL);
        let dtype: Dtype = self.dtype.parse()?;
        let ranking = self.ranking.map(|(keys, lanes, is_stable)| {
            Ok::<_, Error>(Ranking { keys: tensor(keys)?, lanes: tensor(lanes)?, is_stable })
        });
        let values = Values {
            tensor: tensor(self.values)?,
            pending_cast: self.has_pending_cast.then_some(dtype),
            provenance: self.provenance.0,
            ranking: ranking.transpose()?,
        };
        Ok(Output::One(Computed { dtype, values }))
    }
}

impl Function for TorchFunction {
    fn evaluate(
        &self,
        context: &Context,
        arguments: Option<&Arguments<'static>>,
        settings: &Settings,
    ) -> Result<Evaluation, FormulaError> {
        let arrays = |all: &Arguments<'static>| {
            let tensors = all.iter().flat_map(|(_, argument)| argument.tensors());
            tensors.map(|tensor| OwnedArray::of(context, tensor)).collect::<Result<Vec<_>>>()
        };
        let (function, arrays) = (self.function.clone(), arguments.map(arrays).transpose()?);
        let run = Run {
            sampler: settings.sample.map(|own| Mutex::new(Sampler::new(own))),
            memory: settings.limits.memory,
            operations: settings.limits.operations,
            variant: settings.variant.map(|variant| match variant {
                Variant::Leaky => "leaky",
                Variant::Native => "native",
                Variant::Magnitudes => "magnitudes",
                Variant::Nudged { is_up } => {
                    if is_up {
                        "up"
                    } else {
                        "down"
                    }
                }
            }),
        };
        match self.caller.call(move |py| function(py)?.bind(py).call1((run, arrays))?.extract())? {
            Evaluated::Results { results, operations, effects } => {
                let read = |(name, leaf): (String, Leaf)| Ok((name, leaf.into_tensor("an upstream gradient")?));
                let observed =
                    effects.map(|(own, upstream)| Ok((own, upstream.into_iter().map(read).collect::<Result<_>>()?)));
                let observed = observed.map_or(Ok(None), |own: Result<_>| own.map(Some))?;
                self.first.get_or_init(|| (results.iter().map(|result| result.name.clone()).collect(), observed));
                let outputs = results.into_iter().map(TorchResult::read).collect::<Result<_>>()?;
                Ok(Evaluation { outputs, sum_lengths: Vec::new(), operations })
            }
            Evaluated::Failure { message, fix } => Err(FormulaError::new(ErrorKind::Invalid, message, fix)),
            Evaluated::TooLarge { needed: 0 } => {
                let message = format!(
                    "the reference is past the limit of {} operations",
                    with_commas(settings.limits.operations)
                );
                Err(FormulaError::new(ErrorKind::Limit, message, "use smaller inputs"))
            }
            Evaluated::TooLarge { needed } => Err(FormulaError::out_of_memory(Some(needed), settings.limits.memory)),
        }
    }

    fn result_names(&self) -> Vec<String> {
        self.first.get().map_or(Vec::new(), |first| first.0.clone())
    }
}

impl Observed for TorchFunction {
    fn effects(&self) -> Observation {
        self.first.get().and_then(|first| first.1.clone()).unwrap_or_default()
    }
}

#[pyclass(name = "Provenance", frozen, from_py_object)]
#[derive(Clone)]
pub(super) struct NativeProvenance(Provenance);

#[pymethods]
impl NativeProvenance {
    /// Of an input with this dtype. Without one, of values that are made from nothing.
    #[new]
    fn new(dtype: Option<&str>) -> Self {
        Self(dtype.and_then(Dtype::from_name).map_or(Provenance::EXACT, Provenance::input))
    }

    #[staticmethod]
    fn constant(value: f64) -> Self {
        Self(Provenance::constant(value))
    }

    /// The same once the logarithm of the values has been taken, in a call with a backward pass.
    fn logged(&self) -> Self {
        Self(self.0.logged())
    }
}

/// One run of the function: for the true values, or as a sample.
#[pyclass(frozen)]
pub(super) struct Run {
    /// Autograd may run steps on a thread of its own.
    sampler: Option<Mutex<Sampler>>,
    #[pyo3(get)]
    memory: u64,
    #[pyo3(get)]
    operations: u64,
    #[pyo3(get)]
    variant: Option<&'static str>,
}

impl Run {
    fn with_sampler<T>(&self, work: impl FnOnce(&Sampler) -> T) -> Option<T> {
        self.sampler.as_ref().map(|sampler| work(&sampler.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

#[pymethods]
impl Run {
    #[getter]
    fn is_sample(&self) -> bool {
        self.sampler.is_some()
    }

    #[getter]
    fn takes_other_choice(&self) -> bool {
        self.with_sampler(|sampler| sampler.sample.takes_other_choice()) == Some(true)
    }

    fn constant(&self, value: f64) -> f64 {
        self.with_sampler(|sampler| sampler.constant(value)).unwrap_or(value)
    }

    /// The provenance of the step's result, and what the step loses in this run.
    fn step(
        &self,
        kind: &str,
        terms: usize,
        operands: Vec<NativeProvenance>,
        dtype: &str,
        allows_tf32: bool,
    ) -> PyResult<(NativeProvenance, Option<NativeLoss>)> {
        let step = Step::named(kind, terms).ok_or_else(|| PyValueError::new_err(format!("`{kind}` is no step")))?;
        let (operands, dtype): (Vec<_>, _) = (operands.into_iter().map(|own| own.0).collect(), dtype.parse()?);
        let loss = self.with_sampler(|sampler| sampler.loss(step, &operands, (dtype, true), allows_tf32));
        Ok((NativeProvenance(step.provenance(&operands, dtype)), loss.flatten().map(NativeLoss)))
    }
}

/// Each tensor is contiguous float64, and is changed in place.
#[pyclass(name = "Loss")]
pub(super) struct NativeLoss(Loss);

#[pymethods]
impl NativeLoss {
    fn changes_operand(&self, position: usize) -> bool {
        self.0.changes_operand(position)
    }

    fn change_operand(&mut self, position: usize, tensor: &Bound<PyAny>) -> PyResult<()> {
        change_floats(tensor, |values| on_this_thread(tensor.py(), |_| self.0.change_operand(position, values)))?
    }

    fn change_result(&self, tensor: &Bound<PyAny>) -> PyResult<()> {
        change_floats(tensor, |values| on_this_thread(tensor.py(), |_| self.0.change_result(values)))?
    }

    /// Both have this many rows, and each row is added up alone.
    fn add_up(&self, rows: usize, terms: &Bound<PyAny>, sums: &Bound<PyAny>) -> PyResult<()> {
        let add_up = |terms: &[f64], sums: &mut [f64]| self.0.add_up(rows, terms, sums);
        let py = sums.py();
        read_floats(terms, |terms| change_floats(sums, |sums| on_this_thread(py, |_| add_up(terms, sums))))??
    }
}
