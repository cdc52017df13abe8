//! Runs a whole rule, and checks that its result is a valid shape, dtype or bound.

use super::arithmetic::integer_fix;
use super::{Interpreter, Value, missing_attribute_fix};
use crate::diagnostic::Span;
use crate::rule::diagnostic::{DiagnosticKind, RuleDiagnostic, RunResult, Stop, fail};
use crate::rule::shape::Dim;
use crate::rule::size::{AtomKind, Size};
use crate::rule::syntax::{Collection, Statement, TensorField};
use crate::tensor::MAX_AXES;

/// What a shape rule assigned.
pub(in crate::rule) enum AssignedShape {
    One(Vec<Dim>),
    /// A shape for each member of a list output.
    Members(Vec<Vec<Dim>>),
}

impl Interpreter<'_> {
    pub(in crate::rule) fn run_for_shape(&mut self, is_list: bool) -> RunResult<AssignedShape> {
        let (value, span) = self.run_for(TensorField::Shape)?;
        self.assigned_shape(&value, span, is_list).map_err(|stop| stop.at(span))
    }

    pub(in crate::rule) fn run_for_dtype(&mut self) -> RunResult<&'static str> {
        let (value, span) = self.run_for(TensorField::Dtype)?;
        self.dtype_named(&value, span)
    }

    pub(in crate::rule) fn run_for_bound(&mut self) -> RunResult<Size> {
        let value = match &self.rule.body[..] {
            [Statement::Evaluate(expr)] => self.eval(expr)?,
            _ => Value::None,
        };
        match value {
            Value::Int(size) | Value::Unset(size) => Ok(size),
            other => fail(format!("a bound must be an integer, not {}", self.describe(&other)), integer_fix(&other)),
        }
    }

    fn run_for(&mut self, field: TensorField) -> RunResult<(Value, Span)> {
        self.spend_steps(self.slots.len())?;
        self.run(&self.rule.body)?;
        let assigned = if field == TensorField::Shape { &self.shape } else { &self.dtype };
        assigned.clone().or_else(|| self.bare.clone()).ok_or_else(|| {
            let target = format!("{}.{}", self.settings.output, field.name());
            let diagnostic =
                RuleDiagnostic::new(DiagnosticKind::UnresolvedSymbol, format!("the rule never assigns `{target}`"));
            diagnostic.with_fix(format!("end it with `{target} = ...`")).into()
        })
    }

    fn assigned_shape(&mut self, value: &Value, span: Span, is_list: bool) -> RunResult<AssignedShape> {
        if let Some(id) = self.indexable(value).filter(|_| is_list) {
            let members = self.items(value)?;
            let is_empty_list = members.is_empty() && self.arena[id].kind == Collection::List;
            if is_empty_list || matches!(members.first(), Some(Value::Sequence(_))) {
                let shapes = members.iter().map(|member| self.result_shape(member, span));
                return shapes.collect::<RunResult<_>>().map(AssignedShape::Members);
            }
        }
        self.result_shape(value, span).map(AssignedShape::One)
    }

    fn result_shape(&mut self, value: &Value, span: Span) -> RunResult<Vec<Dim>> {
        if self.indexable(value).is_none() && !matches!(value, Value::Range(_)) {
            let fix = match value {
                Value::UnsetList(name) => return Err(super::sequence::unset_list(name)),
                Value::Input(..) => "use its `.shape`",
                Value::Sequence(_) => "wrap it in `tuple()`",
                Value::None => missing_attribute_fix(),
                _ => "a shape of one axis is written `(n,)`",
            };
            return fail(format!("a shape must be a tuple or a list, not {}", self.describe(value)), fix);
        }
        let items = self.items(value)?;
        let dims = self.dims(&items)?;
        if items.iter().filter_map(Value::as_fold).nth(1).is_some() {
            let message = format!("the shape {} would hold two runs of folded axes", self.format_items(&items));
            let diagnostic = RuleDiagnostic::new(DiagnosticKind::FoldedDimMisuse, message)
                .with_fix("broadcast the two with `np.broadcast_shapes`, or declare one input without `...`");
            return Err(diagnostic.at(self.second_fold_span.unwrap_or(span)).into());
        }
        for dim in &dims {
            let Dim::Size(size) = dim else { continue };
            let uses = |symbol: &&Size| symbol.leaves().iter().any(|leaf| size.leaves().contains(leaf));
            if let Some(symbol) = self.taken_for_none.iter().find(uses) {
                return Err(self.undecided(&[symbol]));
            }
            // An answer cannot hold the length or the product of a fold, so that fold must be expanded into axes.
            for leaf in size.leaves() {
                if let AtomKind::Rank(fold) | AtomKind::Product(fold) = leaf {
                    return Err(Stop::NeedsRank(fold.clone()));
                }
            }
            if size.range().low < 0 && size.range().high == 0 {
                let diagnostic = RuleDiagnostic::eval(format!("the size `{size}` is negative unless it is 0"));
                self.warn(*diagnostic.with_fix("check its sign").at(span));
            }
        }
        Ok(dims)
    }

    /// Items as the axes of a shape.
    pub(super) fn dims(&mut self, items: &[Value]) -> RunResult<Vec<Dim>> {
        if items.iter().filter(|item| item.as_fold().is_none()).count() > MAX_AXES {
            let message = format!("a shape of {} axes is past the limit of {MAX_AXES}", items.len());
            return fail(message, "list the sizes of the axes, not their elements");
        }
        let dims = items.iter().map(|item| match item {
            Value::Fold(fold) => Ok(Dim::Fold(fold.clone())),
            Value::Int(size) | Value::Unset(size) if size.range().high >= 0 => {
                self.spend_steps(size.complexity()).map(|()| Dim::Size(size.clone()))
            }
            Value::Int(size) | Value::Unset(size) => fail(
                format!("the shape {} has the negative size {size}", self.format_items(items)),
                "check the inputs and attributes; a rule must work out a `-1` itself",
            ),
            _ => fail(format!("a size must be an integer, not {}", self.describe(item)), integer_fix(item)),
        });
        dims.collect()
    }
}
