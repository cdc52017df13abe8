//! The native half of the Python package. `python/specchk` converts arguments, and these functions call the commands.

mod arguments;
mod array;
mod function;
mod kernel;
mod report;
mod subject;
mod threads;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;

use crate::commands::compare::{CompareOptions, compare as compare_sides};
use crate::commands::eval::{EvalOptions, evaluate as run_formula};
use crate::commands::run::RunRequest;
use crate::commands::suite::{CaseSource, JudgeOptions};
use crate::diagnostic::{Diagnostic, Error, Reason, Verdict};
use crate::discover::read_lengths;
use crate::dtype::Scalar;
use crate::kernel::Kernel;
use crate::results::{OutputReport, Report};
use crate::spec::Spec;
use crate::tensor::Ragged;
use arguments::{CallArguments, CompareArguments, JudgeArguments, Lengths, Side, extract};
use array::OwnedArray;
use function::{NativeLoss, NativeProvenance, Run, TorchFunction};
use kernel::InProcess;
use report::{NativeReport, exception_for, warnings_in};
use subject::TorchSubject;
use threads::{Workload, in_background, on_this_thread};

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        NativeLoss, NativeProvenance, NativeReport, NativeSpec, Run, compare, evaluate, pad, run, run_command, shapes,
    };

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(_module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        crate::diagnostic::speak_python(true);
        Ok(())
    }
}

#[pyclass(name = "Spec", frozen)]
struct NativeSpec(Spec);

#[pymethods]
impl NativeSpec {
    #[new]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        Ok(Self(on_this_thread(py, |_| Spec::load(path))??))
    }

    #[getter]
    fn inputs(&self) -> Vec<&str> {
        self.0.input_names().collect()
    }

    /// Each name, and whether it is a list of tensors.
    #[getter]
    fn outputs(&self) -> Vec<(&str, bool)> {
        self.0.outputs().iter().map(|output| (output.name.as_str(), output.is_list)).collect()
    }

    /// As JSON.
    fn reference_oracle(&self) -> String {
        let oracle = self.0.root().at("math_semantics.reference_oracle");
        oracle.node.map(|node| node.to_json()).unwrap_or_default().to_string()
    }
}

#[pyfunction]
fn compare(
    out: &Bound<PyAny>,
    golden: &Bound<PyAny>,
    spec: Option<&Bound<NativeSpec>>,
    call: &Bound<PyAny>,
    options: &Bound<PyAny>,
) -> PyResult<NativeReport> {
    let (py, spec) = (out.py(), spec.map(|spec| &spec.get().0));
    let (out, golden): (Side, Option<Side>) = (extract(out)?, extract(golden)?);
    let (call, mut given): (CallArguments, CompareArguments) = (extract(call)?, extract(options)?);
    let workload = out.workload() + golden.as_ref().map_or(Workload::NONE, Side::workload);
    let workload = if spec.is_some() || call.formula.is_some() { workload + call.workload() } else { workload };
    let workload = if given.reference.is_some() { Workload::UNKNOWN } else { workload };
    NativeReport::of("compare", given.strict, py, (workload, None), |context, caller| {
        let (inputs, mut formula) = call.read()?;
        let function = |own: Py<PyAny>| TorchFunction::new(move |py| Ok(own.clone_ref(py)), caller);
        formula.function = given.reference.take().map(|own| std::sync::Arc::new(function(own)) as _);
        let (tolerance, baseline) = (given.tolerance.read(), given.baseline.map(|side| side.read("the baseline")));
        let options = CompareOptions {
            tolerance: if baseline.is_some() { tolerance.or_baseline() } else { tolerance },
            inputs,
            formula,
            third_party: baseline.transpose()?,
            mask: given.mask.map(|mask| Side::One(mask).read("the mask")).transpose()?,
            lengths: match given.lengths {
                Some(Lengths::File(path)) => Some(read_lengths(&path)?),
                Some(Lengths::Given(lengths)) => Some(lengths),
                None => None,
            },
            prefix: given.prefix,
            padding: given.padding.as_deref().unwrap_or("ignore").parse()?,
            flatten: given.flatten,
            outputs: given.outputs,
            trace: given.trace,
            strict: given.strict,
            inputs_in_outputs: given.shared_inputs,
            ..CompareOptions::default()
        };
        let golden = golden.map(|side| side.read("the golden")).transpose()?;
        let mut report = compare_sides(context, (out.read("the output")?, golden), spec, &options)?;
        for difference in given.differences {
            report.add_diagnostic(Diagnostic::error(Reason::AttributeMismatch, difference));
        }
        for (name, role) in given.shared {
            // A failure shows that the two differ, so it stands.
            let has_passed =
                |output: &&OutputReport| (name.is_empty() || output.name == name) && output.verdict == Verdict::Pass;
            if let Some(output) = report.outputs.iter().find(has_passed) {
                let error = Error::new(Reason::SameFile, format!("`{}` shares memory with its {role}", output.name));
                report.add_diagnostic(error.with_fix(format!("copy the {role} before the kernel runs")).into());
            }
        }
        Ok(report)
    })
}

/// Without a `subject`, the options name a spec.
#[pyfunction]
fn run(
    subject: Option<Bound<PyAny>>,
    kernel: Py<PyAny>,
    golden: Option<Py<PyAny>>,
    options: &Bound<PyAny>,
    progress: Option<Py<PyAny>>,
) -> PyResult<NativeReport> {
    let (request, given): (RunRequest, JudgeArguments) = (extract(options)?, extract(options)?);
    let subject =
        subject.map(|own| subject::describe(&own).map(|description| (own.unbind(), description))).transpose()?;
    NativeReport::of("run", given.strict, options.py(), (Workload::UNKNOWN, progress), |context, caller| {
        let kernel = InProcess::new(kernel, caller, request.cases.guards_memory());
        let golden = golden.map(|golden| InProcess::new(golden, caller, false));
        let subject = subject.map(|(own, description)| TorchSubject::new(own, description, caller));
        let source =
            subject.as_ref().map_or(request.source(), |own| CaseSource::Function(own, request.root.as_deref()));
        let settings = JudgeOptions::new(given.tolerance.read(), given.strict);
        request.run(context, (source, &settings), (&kernel, golden.as_ref().map(|golden| golden as &dyn Kernel)), None)
    })
}

/// A `specchk run` whose reference is Python code. `load` makes the subject, or gives a message and a fix.
#[pyfunction]
fn run_command(
    words: Vec<OsString>,
    interpreter: OsString,
    load: &Bound<PyAny>,
    progress: Py<PyAny>,
) -> PyResult<NativeReport> {
    crate::diagnostic::speak_python(false);
    let (args, strict) = crate::cli::parse_run(words).ok_or_else(|| {
        Error::usage("the Python package does not know these flags")
            .with_fix("install the same version of the program and of the package")
    })?;
    let request = &args.request;
    let loaded = load.call1((args.python_reference()?, request.may_overwrite.clone()))?;
    let subject = match loaded.extract::<(String, String)>() {
        Ok((message, fix)) => Err(Error::usage(message).with_fix(fix)),
        Err(_) => Ok((subject::describe(&loaded)?, loaded.unbind())),
    };
    NativeReport::of("run", strict, load.py(), (Workload::UNKNOWN, Some(progress)), |context, caller| {
        let (description, subject) = subject?;
        let subject = TorchSubject::new(subject, description, caller);
        args.run_here(context, CaseSource::Function(&subject, request.root.as_deref()), (strict, Some(interpreter)))
    })
}

/// Results with their names, and warnings.
type Evaluated = (Vec<(String, OwnedArray)>, Vec<String>);

#[pyfunction]
fn evaluate(
    spec: Option<&Bound<NativeSpec>>,
    call: &Bound<PyAny>,
    outputs: Vec<String>,
    rounds: bool,
) -> PyResult<Evaluated> {
    let (py, spec, call): (_, _, CallArguments) = (call.py(), spec.map(|spec| &spec.get().0), extract(call)?);
    Ok(in_background(py, call.workload(), |context, _| {
        let (inputs, formula) = call.read()?;
        let (results, diagnostics) = run_formula(context, spec, &EvalOptions { formula, inputs, outputs, rounds })?;
        let arrays = results.into_iter().map(|(name, tensor)| Ok((name, OwnedArray::of(context, &tensor)?)));
        Ok::<_, Error>((arrays.collect::<Result<_, Error>>()?, warnings_in(&diagnostics).collect()))
    })??)
}

/// The outputs as JSON, and warnings.
#[pyfunction]
fn shapes(spec: &Bound<NativeSpec>, call: &Bound<PyAny>) -> PyResult<(String, Vec<String>)> {
    let (py, spec, call): (_, _, CallArguments) = (call.py(), &spec.get().0, extract(call)?);
    let shapes = in_background(py, Workload::LIGHT, |_, _| {
        let (inputs, formula) = call.read()?;
        spec.shapes(&formula.call(&inputs, Some(spec))?.inputs)
    })??;
    if shapes.diagnostics.iter().any(Diagnostic::is_error) {
        return Err(exception_for(<Report>::new("shape", false, Vec::new(), shapes.diagnostics)));
    }
    Ok((serde_json::json!(shapes.outputs).to_string(), warnings_in(&shapes.diagnostics).collect()))
}

#[pyfunction]
fn pad(py: Python, lists: String, pad_value: String, dtype: Option<String>) -> PyResult<OwnedArray> {
    Ok(on_this_thread(py, |context| {
        let (lists, value): (_, Scalar) =
            (Ragged::from_labelled_json("the argument `lists`", &lists)?, pad_value.parse()?);
        let dtype = dtype.map_or_else(|| Ok(lists.dtype(value)), |name| name.parse())?;
        OwnedArray::of(context, &lists.to_tensor(dtype, value)?)
    })??)
}
