//! Two arrays in memory, with no file and no spec.

use ndarray::{ArrayView, Dimension};

use super::align::{Layout, align};
use super::judge::{describe, judge_pair};
use super::options::DEFAULT_TOP;
use super::policy::Policy;
use super::{OutputReport, Tolerance};
use crate::diagnose::explain_shapes;
use crate::diagnostic::{Error, Reason, Result};
use crate::tensor::{Element, Tensor};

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
    let mut report = OutputReport::new("output");
    describe(&mut report, actual, golden);
    let resolved = Policy::new(None, tolerance).resolve("output", actual.dtype, true)?;
    resolved.describe(&mut report);
    if resolved.standard.criterion().bands.is_some() {
        return Err(
            Error::new(Reason::ThirdPartyMissing, "two arrays have no third party").with_fix("use `compare_files`")
        );
    }
    match align(actual, golden, &Layout::default())? {
        Ok(pair) => judge_pair(&pair, &resolved, DEFAULT_TOP, &mut report)?,
        Err(difference) => {
            report.reject(Reason::ShapeMismatch, difference.fact);
            report.causes = explain_shapes(actual, golden, &*resolved.standard);
        }
    }
    Ok(report)
}
