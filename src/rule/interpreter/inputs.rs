//! Names, the fields of inputs, and asking for what is not known about them.

use super::{Interpreter, Value};
use crate::diagnostic::{Flag, by_front_end, did_you_mean};
use crate::rule::diagnostic::{DiagnosticKind, Missing, RuleDiagnostic, RunResult, Stop, fail};
use crate::rule::scope::{Literal, Presence, ScopeInput};
use crate::rule::shape::{Dim, Fold};
use crate::rule::size::{AtomKind, Size};
use crate::rule::syntax::TensorField;
use crate::words::{excerpt, series};

impl Interpreter<'_> {
    pub(super) fn variable(&mut self, slot: usize) -> RunResult<Value> {
        if let Some(value) = &self.slots[slot] {
            return Ok(value.clone());
        }
        let (name, scope) = (self.rule.names[slot].as_str(), self.scope);
        self.spend_steps((scope.inputs.len() + scope.attributes.len()) / 16)?;
        let value = if name == self.settings.output {
            Value::Output
        } else if let Some((_, literal)) = scope.attributes.iter().find(|(known, _)| *known == name) {
            self.literal(literal)?
        } else {
            self.input_named(name).ok_or_else(|| self.unknown_name(name))?
        };
        self.slots[slot] = Some(value.clone());
        Ok(value)
    }

    fn input_named(&self, name: &str) -> Option<Value> {
        self.scope.inputs.iter().position(|input| input.name == name).map(|input| Value::Input(input, None))
    }

    /// An output that updates an input in place may share its name, and then stands for that input too.
    pub(super) fn as_input(&self, value: &Value) -> Option<Value> {
        match value {
            Value::Input(..) => Some(value.clone()),
            Value::Output => self.input_named(self.settings.output),
            _ => None,
        }
    }

    fn unknown_name(&self, name: &str) -> Box<RuleDiagnostic> {
        let inputs = self.scope.inputs.iter().map(|input| input.name);
        let declared = inputs.chain(self.scope.attributes.iter().map(|(name, _)| *name));
        let assigned = self.rule.names.iter().zip(&self.slots).filter(|(_, value)| value.is_some());
        let mut known: Vec<&str> = declared.chain(assigned.map(|(name, _)| name.as_str())).collect();
        known.sort_unstable();
        known.dedup();
        let axis_of = |input: &ScopeInput| {
            let from_end = input.declared.iter().rev().position(|dim| dim.to_string() == name)?;
            Some(format!("a rule reads that size as `{}.shape[-{}]`", input.name, from_end + 1))
        };
        let fix = match name {
            "true" | "false" | "none" | "null" => "Python writes `True`, `False` and `None`".to_owned(),
            _ if known.is_empty() => "declare it under `inputs` or `attributes`".to_owned(),
            _ => self.scope.inputs.iter().find_map(axis_of).unwrap_or_else(|| did_you_mean(name, known)),
        };
        let message = format!("`{}` is not an input, an attribute or an assigned name", excerpt(name));
        RuleDiagnostic::new(DiagnosticKind::UnresolvedSymbol, message).with_fix(fix)
    }

    pub(super) fn field(&mut self, owner: &Value, field: TensorField) -> RunResult<Value> {
        let shape = match (owner, field) {
            (&Value::Input(input, member), TensorField::Dtype) => {
                return Ok(Value::Text(self.dtype_of(input, member)?.into()));
            }
            (&Value::Input(input, member), _) => self.shape_of(input, member)?,
            (Value::Output, _) => match if field == TensorField::Dtype { &self.dtype } else { &self.shape } {
                Some((value, _)) => value.clone(),
                None => {
                    let input = self.as_input(owner).ok_or_else(|| {
                        let message = format!("`{}.{}` is read before it is set", self.settings.output, field.name());
                        RuleDiagnostic::new(DiagnosticKind::UnresolvedSymbol, message)
                            .with_fix("work it out from the inputs")
                    })?;
                    return self.field(&input, field);
                }
            },
            _ => {
                let message = format!("{} has no `.{}`", self.describe(owner), field.name());
                return fail(message, "only inputs have it; for a shape, use `len(s)` or `math.prod(s)`");
            }
        };
        match field {
            TensorField::Shape | TensorField::Dtype => Ok(shape),
            TensorField::Ndim => self.length(&shape).map(Value::Int),
            TensorField::Size => self.product(&shape, Value::count(1)),
        }
    }

    fn shape_of(&mut self, input: usize, member: Option<usize>) -> RunResult<Value> {
        let tensor = self.present(input)?;
        self.spend_steps(if member.or(self.settings.member).is_some() { 1 } else { tensor.shapes.len() })?;
        if let Some(shape) = self.select_member(&tensor.shapes, input, member)? {
            return self.shape(shape.iter().map(|&size| Value::Int(size.into())).collect());
        }
        let mut items = Vec::new();
        for dim in tensor.declared {
            let expanded = self.settings.ranks.iter().find(|(prefix, _)| match dim {
                Dim::Fold(fold) => fold.prefixes().contains(prefix),
                Dim::Size(_) => false,
            });
            match expanded {
                Some((prefix, rank)) => items.extend((0..*rank).map(|axis| Value::Int(Size::axis(prefix, axis)))),
                None => items.push(dim.clone().into()),
            }
        }
        self.shape(items)
    }

    pub(super) fn is_absent(&self, input: usize) -> RunResult<bool> {
        let ScopeInput { name, presence, .. } = self.scope.inputs[input];
        if presence == Presence::Unknown {
            let fix = format!("pass `{}` or `{}`", Flag::INPUT.keyed(name, "SHAPE"), Flag::INPUT.keyed(name, "none"));
            return Err(Stop::undecided(format!("this turns on whether `{name}` is given"), fix, Missing::UserInput));
        }
        Ok(presence == Presence::Absent)
    }

    /// The number of tensors in a list input.
    pub(super) fn member_count(&self, input: usize) -> RunResult<usize> {
        let ScopeInput { name, shapes, .. } = self.present(input)?;
        if shapes.is_empty() {
            let fix = format!("pass `{}` once for each member", Flag::INPUT.keyed(name, "SHAPE"));
            return Err(Stop::undecided(format!("this turns on the members of `{name}`"), fix, Missing::UserInput));
        }
        Ok(shapes.len())
    }

    /// The position of a list input, if that is what `value` is.
    pub(super) fn tensor_list(&self, value: &Value) -> Option<usize> {
        match self.as_input(value)? {
            Value::Input(input, None) if self.scope.inputs[input].is_list => Some(input),
            _ => None,
        }
    }

    /// The value for the chosen member, or the value that all members share. `None` if `values` is empty.
    fn select_member<'f, T: PartialEq>(
        &self,
        values: &'f [T],
        input: usize,
        member: Option<usize>,
    ) -> RunResult<Option<&'f T>> {
        match member.or(self.settings.member).and_then(|member| values.get(member)) {
            Some(value) => Ok(Some(value)),
            None if values.iter().all(|value| *value == values[0]) => Ok(values.first()),
            None => {
                let name = self.scope.inputs[input].name;
                let fix = format!("name one member, as in `{name}[0].shape`");
                Err(Stop::undecided(format!("the members of `{name}` differ in this"), fix, Missing::Member(input)))
            }
        }
    }

    /// Stops because `sizes` are not known. It asks for a rank if that could help, and otherwise for user input.
    pub(super) fn undecided(&self, sizes: &[&Size]) -> Stop {
        let leaves: Vec<&AtomKind> = sizes.iter().flat_map(|size| size.leaves()).collect();
        if let Some(AtomKind::Rank(fold)) = leaves.iter().find(|leaf| matches!(leaf, AtomKind::Rank(_))) {
            return Stop::NeedsRank(fold.clone());
        }
        let mut names: Vec<String> = leaves.iter().map(|leaf| format!("`{leaf}`")).collect();
        let mut flags: Vec<String> = leaves.iter().flat_map(|leaf| self.flags_for(leaf)).collect();
        for words in [&mut names, &mut flags] {
            words.sort();
            words.dedup();
        }
        let message = format!("this turns on the value of {}", series(names, "and"));
        Stop::undecided(message, format!("pass {}", series(flags, "and")), Missing::UserInput)
    }

    fn flags_for(&self, leaf: &AtomKind) -> Vec<String> {
        let is_leaf = |size: &Size| size.leaves() == [leaf];
        let shares_prefix = |declared: &Fold| match leaf {
            AtomKind::Axis(prefix, _) => declared.prefixes().contains(prefix),
            AtomKind::Product(fold) => fold.prefixes().iter().any(|prefix| declared.prefixes().contains(prefix)),
            _ => false,
        };
        let declares_leaf = |dim: &Dim| match dim {
            Dim::Size(size) => is_leaf(size),
            Dim::Fold(fold) => shares_prefix(fold),
        };
        let inputs = self.scope.inputs.iter();
        let inputs = inputs.filter(|input| input.shapes.is_empty() && input.declared.iter().any(declares_leaf));
        let attributes = self.scope.attributes.iter();
        let attributes = attributes.filter(|(_, value)| matches!(value, Literal::Unset(symbol) if is_leaf(symbol)));
        let input_flags = inputs.map(|input| format!("`{}`", Flag::INPUT.keyed(input.name, "SHAPE")));
        input_flags.chain(attributes.map(|(name, _)| format!("`{}`", Flag::ATTR.keyed(name, "VALUE")))).collect()
    }
}

impl<'a> Interpreter<'a> {
    fn present(&self, input: usize) -> RunResult<&'a ScopeInput<'a>> {
        let tensor = &self.scope.inputs[input];
        if tensor.presence == Presence::Absent {
            let name = tensor.name;
            return fail(format!("the optional input `{name}` is absent"), format!("test `{name} is None` first"));
        }
        Ok(tensor)
    }

    pub(super) fn dtype_of(&self, input: usize, member: Option<usize>) -> RunResult<&'a str> {
        let ScopeInput { name, dtypes, .. } = self.present(input)?;
        let assumed = || self.settings.dtypes.iter().find(|(known, _)| *known == input).map(|(_, dtype)| *dtype);
        self.select_member(dtypes, input, member)?.copied().or_else(assumed).ok_or_else(|| {
            let fix = by_front_end(format!("pass `--input-dtype {name}=DTYPE`"), format!("give an array for `{name}`"));
            Stop::undecided(format!("this turns on the dtype of `{name}`"), fix, Missing::Dtype(input))
        })
    }
}
