//! The `np.` functions on shapes and dtypes.

use super::builtins::Arguments;
use super::sequence::require_no_fold;
use super::{Interpreter, Value};
use crate::diagnostic::{Span, did_you_mean};
use crate::dtype::Dtype;
use crate::rule::diagnostic::{DiagnosticKind, RuleDiagnostic, RunResult, Stop, fail};
use crate::rule::dtypes::{all_names, canonical_dtype, promote};
use crate::rule::shape::Dim;
use crate::rule::size::{AtomKind, Size};
use crate::words::excerpt;

/// One axis of a broadcast, and the position of the argument that gave it.
type BroadcastAxis = (Dim, usize);

impl Interpreter<'_> {
    pub(super) fn broadcast_shapes(&mut self, arguments: &Arguments) -> RunResult<Value> {
        // Last axis first, since shapes line up at their ends.
        let mut merged: Vec<BroadcastAxis> = Vec::new();
        for (source, (value, &span)) in arguments.values.iter().zip(&arguments.spans).enumerate() {
            let items = if value.is_number() {
                vec![value.clone()]
            } else {
                self.ordered_items(value).map_err(|stop| stop.at(span))?
            };
            let dims = self.dims(&items).map_err(|stop| stop.at(span))?;
            let rank = dims.len();
            for (axis, dim) in dims.into_iter().rev().enumerate() {
                let are_both_first = axis + 1 == rank && rank == merged.len();
                match merged.get(axis) {
                    Some(known) => {
                        merged[axis] = self.broadcast_axis(known, &(dim, source), are_both_first, arguments)?
                    }
                    None => merged.push((dim, source)),
                }
            }
        }
        self.shape(merged.into_iter().rev().map(|(dim, _)| dim.into()).collect())
    }

    fn broadcast_axis(
        &mut self,
        known: &BroadcastAxis,
        new: &BroadcastAxis,
        are_both_first: bool,
        call: &Arguments,
    ) -> RunResult<BroadcastAxis> {
        let (left, right) = match (&known.0, &new.0) {
            (Dim::Size(left), Dim::Size(right)) => (left, right),
            (Dim::Fold(left), Dim::Fold(right)) if are_both_first || left == right => {
                self.spend_steps(left.prefixes().len() + right.prefixes().len())?;
                return Ok((Dim::Fold(left.broadcast(right)), known.1));
            }
            (Dim::Fold(fold), _) | (_, Dim::Fold(fold)) => return Err(Stop::NeedsRank(fold.clone())),
        };
        let conflict = |this: &Self, message: String| {
            let caption = |source: usize, size: &Size| format!("{size} in {}", this.describe(&call.values[source]));
            RuleDiagnostic::new(DiagnosticKind::IncompatibleDims, message)
                .with_label(call.spans[known.1], caption(known.1, left))
                .with_label(call.spans[new.1], caption(new.1, right))
                .at(call.span)
        };
        self.spend_steps(left.complexity() * right.complexity())?;
        let Some(size) = left.broadcast(right).transpose()? else {
            let diagnostic = conflict(self, format!("sizes {left} and {right} do not broadcast"));
            return Err(diagnostic.with_fix("counting from the last axis, sizes must be equal or 1").into());
        };
        let is_declared = |size: &Size| size.leaves().iter().all(|leaf| matches!(leaf, AtomKind::Symbol { .. }));
        if size != *left && size != *right && is_declared(left) && is_declared(right) {
            let diagnostic =
                conflict(self, format!("`{left}` and `{right}` broadcast only if they are equal or one is 1"));
            self.warn(*diagnostic.with_fix("use one symbol for both if they are always equal"));
        }
        let source = if size == *left { known.1 } else { new.1 };
        Ok((Dim::Size(size), source))
    }

    pub(super) fn reduce_shape(&mut self, arguments: &Arguments) -> RunResult<Value> {
        let items = self.ordered_items(&arguments.values[0])?;
        self.dims(&items)?;
        let keeps_axes = match arguments.keyword("keepdims") {
            None => false,
            Some(Value::Bool(keeps_axes)) => *keeps_axes,
            Some(other) => {
                return fail(format!("`keepdims` must be a bool, not {}", self.describe(other)), "wrap it in `bool()`");
            }
        };
        let last = Value::Int((-1).into());
        let is_reduced = match arguments.keyword("axis").unwrap_or(&last) {
            all if self.take_for_none(all) => {
                if keeps_axes {
                    require_no_fold(&items)?;
                }
                vec![true; items.len()]
            }
            // numpy accepts the axis 0 or -1 for a scalar, although it has no axes.
            Value::Int(axis) if items.is_empty() && matches!(axis.as_constant(), Some(0 | -1)) => Vec::new(),
            axis if axis.is_number() => self.named_axes(&items, std::slice::from_ref(axis))?,
            axes => {
                let axes = self.items_without_folds(axes)?;
                self.named_axes(&items, &axes)?
            }
        };
        let kept = items.into_iter().zip(is_reduced).filter_map(|(item, is_reduced)| match is_reduced {
            true => keeps_axes.then(|| Value::count(1)),
            false => Some(item),
        });
        self.shape(kept.collect())
    }

    /// For each of `items`, whether one of `axes` names it.
    fn named_axes(&mut self, items: &[Value], axes: &[Value]) -> RunResult<Vec<bool>> {
        self.spend_steps(items.len().saturating_mul(axes.len()))?;
        let mut is_named = vec![false; items.len()];
        for axis in axes {
            if matches!(axis, Value::Bool(_)) {
                return fail("an axis must be an integer, not a bool", "use the number of the axis");
            }
            let axis = self.known_integer(axis, "an axis")?;
            if std::mem::replace(&mut is_named[self.position(items, axis)?], true) {
                return fail(
                    format!("axis {axis} of {} is named twice", self.format_items(items)),
                    "name each axis once",
                );
            }
        }
        Ok(is_named)
    }

    pub(super) fn promote_types(&mut self, arguments: &Arguments) -> RunResult<Value> {
        let named = arguments.values.iter().zip(&arguments.spans).map(|(value, &span)| match value {
            Value::Text(code) if let Some(dtype) = Dtype::from_numpy_code(code) => Ok(dtype.name()),
            _ => self.dtype_named(value, span),
        });
        match promote(&named.collect::<RunResult<Vec<_>>>()?) {
            Ok(common) => Ok(Value::Text(common.into())),
            Err(name) => fail(format!("`{name}` has no common type with any other"), "choose the result with `if`"),
        }
    }

    /// The dtype that a string names or that an input has.
    pub(super) fn dtype_named(&mut self, value: &Value, span: Span) -> RunResult<&'static str> {
        let name = match value {
            Value::Text(name) => name,
            _ if let Some(Value::Input(input, member)) = self.as_input(value) => {
                self.dtype_of(input, member).map_err(|stop| stop.at(span))?
            }
            _ => {
                let diagnostic = RuleDiagnostic::eval(format!("{} is not a dtype", self.describe(value)));
                return Err(diagnostic.with_fix("use one such as `x.dtype` or `np.float16`").at(span).into());
            }
        };
        self.spend_steps(name.len())?;
        canonical_dtype(name).ok_or_else(|| {
            let diagnostic = RuleDiagnostic::eval(format!("`{}` is not a dtype", excerpt(name)));
            diagnostic.with_fix(did_you_mean(name, all_names())).at(span).into()
        })
    }
}
