//! Two arrays in memory, with no file and no spec.

use ndarray::{ArrayView, Dimension};

use super::options::DEFAULT_TOP;
use crate::context::Context;
use crate::diagnostic::{Error, Reason, Result};
use crate::judge::{Alignment, Depth, Operands, Task, judge};
use crate::results::OutputReport;
use crate::tensor::{Element, Tensor};
use crate::tolerance::{Tolerance, TolerancePolicy};

/// Compares two arrays in memory.
///
/// ```
/// use specchk::ndarray::array;
/// use specchk::{Tolerance, Verdict, compare_arrays};
///
/// let (out, golden) = (array![1.0f32, 2.5], array![1.0f64, 2.0]);
/// let result = compare_arrays(out.view(), golden.view(), &Tolerance::default().param("rtol", 0.1))?;
/// assert_eq!((result.verdict, result.mismatches), (Verdict::Fail, 1));
/// assert_eq!(result.worst[0].index, [1]);
/// assert!(result.to_string().starts_with("FAIL  output  float32[2]  allclose  1 of 2 outside tolerance"));
/// # Ok::<(), specchk::Error>(())
/// ```
pub fn compare_arrays<A: Element, G: Element>(
    output: ArrayView<A, impl Dimension>,
    golden: ArrayView<G, impl Dimension>,
    tolerance: &Tolerance,
) -> Result<OutputReport> {
    compare_tensors(&Tensor::from_array("the output", output), &Tensor::from_array("the golden", golden), tolerance)
}

pub(crate) fn compare_tensors(actual: &Tensor, golden: &Tensor, tolerance: &Tolerance) -> Result<OutputReport> {
    let no_third_party =
        Error::new(Reason::ThirdPartyMissing, "two arrays have no third party").with_fix("use `compare_files`");
    let operands = Operands { third_party: Some(Err(no_third_party)), ..Operands::new(actual.clone(), golden.clone()) };
    let (policy, alignment) = (TolerancePolicy::new(None, tolerance), Alignment::default());
    let task = Task::new("output", &policy, &alignment, Depth::Full { top: DEFAULT_TOP });
    let outcome = judge(&Context::default(), &operands, &task);
    let (report, error) = outcome.into_report();
    error.map_or(Ok(report), Err)
}
