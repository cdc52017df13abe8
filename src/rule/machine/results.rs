//! Running a whole rule, and holding what it assigned to what a shape, a dtype or a bound must be.

use super::arithmetic::integer_fix;
use super::{GIVE_A_VALUE, Machine, Value};
use crate::diagnostic::Span;
use crate::rule::finding::{Code, Finding, Flow, Stop, fail};
use crate::rule::shape::Dim;
use crate::rule::size::{Form, Size};
use crate::rule::syntax::{Collection, Field, Statement};
use crate::tensor::MOST_AXES;

/// What a shape rule assigned.
pub(in crate::rule) enum Shaped {
    One(Vec<Dim>),
    /// A shape for each member of a list output.
    Members(Vec<Vec<Dim>>),
}

impl Machine<'_> {
    pub(in crate::rule) fn run_for_shape(&mut self, is_list: bool) -> Flow<Shaped> {
        let (value, span) = self.run_for(Field::Shape)?;
        self.shaped(&value, span, is_list).map_err(|stop| stop.at(span))
    }

    pub(in crate::rule) fn run_for_dtype(&mut self) -> Flow<&'static str> {
        let (value, span) = self.run_for(Field::Dtype)?;
        self.dtype_named(&value, span)
    }

    pub(in crate::rule) fn run_for_bound(&mut self) -> Flow<Size> {
        let value = match &self.rule.body[..] {
            [Statement::Evaluate(expr)] => self.eval(expr)?,
            _ => Value::None,
        };
        match value {
            Value::Int(size) | Value::Unset(size) => Ok(size),
            other => fail(format!("a bound must be an integer, not {}", self.describe(&other)), integer_fix(&other)),
        }
    }

    fn run_for(&mut self, field: Field) -> Flow<(Value, Span)> {
        self.spend(self.slots.len())?;
        self.run(&self.rule.body)?;
        let assigned = if field == Field::Shape { &self.shape } else { &self.dtype };
        assigned.clone().or_else(|| self.bare.clone()).ok_or_else(|| {
            let target = format!("{}.{}", self.setting.output, field.name());
            let finding = Finding::new(Code::UnresolvedSymbol, format!("the rule never assigns `{target}`"));
            finding.with_fix(format!("end it with `{target} = ...`")).into()
        })
    }

    fn shaped(&mut self, value: &Value, span: Span, is_list: bool) -> Flow<Shaped> {
        if let Some(id) = self.indexable(value).filter(|_| is_list) {
            let members = self.items(value)?;
            let is_empty_list = members.is_empty() && self.arena[id].kind == Collection::List;
            if is_empty_list || matches!(members.first(), Some(Value::Sequence(_))) {
                let shapes = members.iter().map(|member| self.result_shape(member, span));
                return shapes.collect::<Flow<_>>().map(Shaped::Members);
            }
        }
        self.result_shape(value, span).map(Shaped::One)
    }

    fn result_shape(&mut self, value: &Value, span: Span) -> Flow<Vec<Dim>> {
        if self.indexable(value).is_none() {
            let fix = match value {
                Value::Input(..) => "use its `.shape`",
                Value::Sequence(_) => "wrap it in `tuple()`",
                Value::None => GIVE_A_VALUE,
                _ => "a shape of one axis is written `(n,)`",
            };
            return fail(format!("a shape must be a tuple or a list, not {}", self.describe(value)), fix);
        }
        let items = self.items(value)?;
        let dims = self.dims(&items)?;
        if items.iter().filter_map(Value::as_fold).nth(1).is_some() {
            let message = format!("the shape {} would hold two runs of folded axes", self.show(&items));
            let finding = Finding::new(Code::FoldedDimMisuse, message)
                .with_fix("broadcast the two with `np.broadcast_shapes`, or declare one input without `...`");
            return Err(finding.at(self.folds_met.unwrap_or(span)).into());
        }
        for dim in &dims {
            let Dim::Size(size) = dim else { continue };
            // An answer names axes, never the count or the product of a fold.
            for leaf in size.leaves() {
                if let Form::Rank(fold) | Form::Product(fold) = leaf {
                    return Err(Stop::Rank(fold.clone()));
                }
            }
            if size.range().low < 0 && size.range().high == 0 {
                let finding = Finding::eval(format!("the size `{size}` is negative unless it is 0"));
                self.warn(*finding.with_fix("check its sign").at(span));
            }
        }
        Ok(dims)
    }

    /// Items as the axes of a shape.
    pub(super) fn dims(&mut self, items: &[Value]) -> Flow<Vec<Dim>> {
        if items.iter().filter(|item| item.as_fold().is_none()).count() > MOST_AXES {
            let message = format!("a shape of {} axes is past the limit of {MOST_AXES}", items.len());
            return fail(message, "list the sizes of the axes, not their elements");
        }
        let dims = items.iter().map(|item| match item {
            Value::Fold(fold) => Ok(Dim::Fold(fold.clone())),
            Value::Int(size) | Value::Unset(size) if size.range().high >= 0 => {
                self.spend(size.weight()).map(|()| Dim::Size(size.clone()))
            }
            Value::Int(size) | Value::Unset(size) => fail(
                format!("the shape {} has the negative size {size}", self.show(items)),
                "check the inputs and attributes; a rule must work out a `-1` itself",
            ),
            _ => fail(format!("a size must be an integer, not {}", self.describe(item)), integer_fix(item)),
        });
        dims.collect()
    }
}
