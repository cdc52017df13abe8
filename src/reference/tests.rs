//! Tiles give what the whole call gives, and are used only where they do.

use ndarray::Array3;

use super::*;
use crate::formula::Limits;
use crate::rounding::RoundingModel;
use crate::tensor::Tensor;

fn reference(formula: &str) -> Reference {
    let mut random = fastrand::Rng::with_seed(1);
    let mut input = |name: &str, shape| {
        let values = Array3::from_shape_simple_fn(shape, || random.f32() / 100.0);
        let bytes = Tensor::from_array(name, values.view()).bytes_at(0, values.len()).unwrap();
        let shape = values.shape().iter().map(|&length| length as u64).collect();
        (name.to_owned(), Argument::Tensor(Tensor::from_bytes(name, Dtype::Float32, shape, bytes)))
    };
    let code = Arc::new(PlacedFormula::from_text("formula", formula).unwrap());
    Reference::of_formula(code, vec![input("q", (6, 256, 4)), input("k", (3, 256, 4))], [], Limits::default()).unwrap()
}

#[test]
fn tiles_give_the_values_and_the_verdict_of_the_whole() {
    let (context, id) = (Context::default(), OutputId { index: 0, member: None });
    for order in ["", ".transpose(1, 0, 2)"] {
        let whole = reference(&format!("(np.exp(q @ np.repeat(k, 2, 0).mT) @ q){order}"));
        let tiled = whole.changed(whole.arguments.clone(), None);
        let tiling = Tiling::find(&context, &tiled).unwrap();
        assert_eq!(tiling.count(), 3);
        let evaluation = Arc::new(tiling.evaluate(&context, &tiled).unwrap());
        *tiled.known.exact.lock().unwrap() = Some(Ok(Arc::new(Exact { evaluation, tiling })));
        let truth = whole.output(&context, id).unwrap();
        assert!(truth.iter().eq(tiled.output(&context, id).unwrap().iter()));

        let right = truth.to_tensor_of("y", Dtype::Float32).unwrap();
        let mut wrong = right.floats_at(0, truth.len()).unwrap();
        wrong.iter_mut().for_each(|value| *value *= 1.0 + 1.5e-5);
        let wrong = crate::tensor::Floats::Heap(wrong).into_tensor("y", Dtype::Float64, right.shape.clone());
        for reference in [&whole, &tiled] {
            let passes = |actual: &Tensor| {
                let bound =
                    reference.bound(&context, id, (RoundingModel::for_output(Dtype::Float32), false), actual).unwrap();
                let [actual, golden, allowance] =
                    [actual, &bound.golden, &bound.allowance].map(|own| own.floats_at(0, truth.len()).unwrap());
                let is_within = (0..truth.len()).all(|at| (actual[at] - golden[at]).abs() <= allowance[at]);
                is_within && bound.assessment.violation.is_none()
            };
            assert!(passes(&right) && !passes(&wrong), "{order}");
        }
    }
}

#[test]
fn an_axis_that_the_formula_counts_or_mixes_is_not_split() {
    for formula in [
        "q - q.mean()",
        "q / q.size",
        "np.where(np.arange(q.size).reshape(q.shape) >= 5 * q[0].size + 3, 0, q)",
        "q * np.minimum(1, 100 / np.sqrt((q * q).sum()))",
        "q * 0",
    ] {
        assert!(Tiling::find(&Context::default(), &reference(formula)).is_none(), "{formula}");
    }
}
