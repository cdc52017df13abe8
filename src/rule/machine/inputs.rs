//! Names, the fields of inputs, and asking for what is not known about them.

use super::{Machine, Value};
use crate::diagnostic::did_you_mean;
use crate::rule::finding::{Code, Finding, Flow, Need, Stop, fail};
use crate::rule::scope::{Literal, Presence, Tensor};
use crate::rule::shape::{Dim, Fold};
use crate::rule::size::{Form, Size};
use crate::rule::syntax::Field;
use crate::words::{excerpt, series};

impl Machine<'_> {
    pub(super) fn variable(&mut self, slot: usize) -> Flow<Value> {
        if let Some(value) = &self.slots[slot] {
            return Ok(value.clone());
        }
        let (name, scope) = (self.rule.names[slot].as_str(), self.scope);
        self.spend((scope.inputs.len() + scope.attributes.len()) / 16)?;
        let value = if name == self.setting.output {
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

    fn unknown_name(&self, name: &str) -> Box<Finding> {
        let inputs = self.scope.inputs.iter().map(|input| input.name);
        let declared = inputs.chain(self.scope.attributes.iter().map(|(name, _)| *name));
        let assigned = self.rule.names.iter().zip(&self.slots).filter(|(_, value)| value.is_some());
        let mut known: Vec<&str> = declared.chain(assigned.map(|(name, _)| name.as_str())).collect();
        known.sort_unstable();
        known.dedup();
        let axis_of = |input: &Tensor| {
            let from_end = input.declared.iter().rev().position(|dim| dim.to_string() == name)?;
            Some(format!("a rule reads that size as `{}.shape[-{}]`", input.name, from_end + 1))
        };
        let fix = match name {
            "true" | "false" | "none" | "null" => "Python writes `True`, `False` and `None`".to_owned(),
            _ if known.is_empty() => "declare it under `inputs` or `attributes`".to_owned(),
            _ => self.scope.inputs.iter().find_map(axis_of).unwrap_or_else(|| did_you_mean(name, known)),
        };
        let message = format!("`{}` is not an input, an attribute or an assigned name", excerpt(name));
        Finding::new(Code::UnresolvedSymbol, message).with_fix(fix)
    }

    pub(super) fn field(&mut self, owner: &Value, field: Field) -> Flow<Value> {
        let shape = match (owner, field) {
            (&Value::Input(input, member), Field::Dtype) => {
                return Ok(Value::Text(self.dtype_of(input, member)?.into()));
            }
            (&Value::Input(input, member), _) => self.shape_of(input, member)?,
            (Value::Output, _) => match if field == Field::Dtype { &self.dtype } else { &self.shape } {
                Some((value, _)) => value.clone(),
                // An output that updates an input in place may share its name.
                None => {
                    let input = self.input_named(self.setting.output).ok_or_else(|| {
                        let message = format!("`{}.{}` is read before it is set", self.setting.output, field.name());
                        Finding::new(Code::UnresolvedSymbol, message).with_fix("work it out from the inputs")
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
            Field::Shape | Field::Dtype => Ok(shape),
            Field::Ndim => self.length(&shape).map(Value::Int),
            Field::Size => self.product(&shape, Value::count(1)),
        }
    }

    fn shape_of(&mut self, input: usize, member: Option<usize>) -> Flow<Value> {
        let tensor = self.present(input)?;
        self.spend(tensor.shapes.len())?;
        if let Some(shape) = self.of_member(&tensor.shapes, input, member)? {
            return self.shape(shape.iter().map(|&size| Value::Int(size.into())).collect());
        }
        let mut items = Vec::new();
        for dim in tensor.declared {
            let expanded = self.setting.ranks.iter().find(|(prefix, _)| match dim {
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

    pub(super) fn is_absent(&self, input: usize) -> Flow<bool> {
        let Tensor { name, presence, .. } = self.scope.inputs[input];
        if presence == Presence::Unknown {
            let fix = format!("pass `--input {name}=SHAPE` or `--input {name}=none`");
            return Err(Stop::undecided(format!("this turns on whether `{name}` is given"), fix, Need::Flag));
        }
        Ok(presence == Presence::Absent)
    }

    /// The number of tensors in a list input.
    pub(super) fn member_count(&self, input: usize) -> Flow<usize> {
        let Tensor { name, shapes, .. } = self.present(input)?;
        if shapes.is_empty() {
            let fix = format!("pass `--input {name}=SHAPE` once for each member");
            return Err(Stop::undecided(format!("this turns on the members of `{name}`"), fix, Need::Flag));
        }
        Ok(shapes.len())
    }

    /// The position of a list input, if that is what `value` is.
    pub(super) fn tensor_list(&self, value: &Value) -> Option<usize> {
        match *value {
            Value::Input(input, None) if self.scope.inputs[input].is_list => Some(input),
            _ => None,
        }
    }

    /// The one of `facts` that describes the member in question, or every member alike. `None` if there are none.
    fn of_member<'f, T: PartialEq>(&self, facts: &'f [T], input: usize, member: Option<usize>) -> Flow<Option<&'f T>> {
        match member.or(self.setting.member).and_then(|member| facts.get(member)) {
            Some(fact) => Ok(Some(fact)),
            None if facts.iter().all(|fact| *fact == facts[0]) => Ok(facts.first()),
            None => {
                let name = self.scope.inputs[input].name;
                let fix = format!("name one member, as in `{name}[0].shape`");
                Err(Stop::undecided(format!("the members of `{name}` differ in this"), fix, Need::Member(input)))
            }
        }
    }

    /// Stops because `sizes` are not known well enough: for a rank if that could help, and else for the user.
    pub(super) fn undecided(&self, sizes: &[&Size]) -> Stop {
        let leaves: Vec<&Form> = sizes.iter().flat_map(|size| size.leaves()).collect();
        if let Some(Form::Rank(fold)) = leaves.iter().find(|leaf| matches!(leaf, Form::Rank(_))) {
            return Stop::Rank(fold.clone());
        }
        let mut names: Vec<String> = leaves.iter().map(|leaf| format!("`{leaf}`")).collect();
        let mut flags: Vec<String> = leaves.iter().flat_map(|leaf| self.flags_for(leaf)).collect();
        for words in [&mut names, &mut flags] {
            words.sort();
            words.dedup();
        }
        let message = format!("this turns on the value of {}", series(names, "and"));
        Stop::undecided(message, format!("pass {}", series(flags, "and")), Need::Flag)
    }

    fn flags_for(&self, leaf: &Form) -> Vec<String> {
        let is_leaf = |size: &Size| size.leaves() == [leaf];
        let shares_prefix = |declared: &Fold| match leaf {
            Form::Axis(prefix, _) => declared.prefixes().contains(prefix),
            Form::Product(fold) => fold.prefixes().iter().any(|prefix| declared.prefixes().contains(prefix)),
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
        let input_flags = inputs.map(|input| format!("`--input {}=SHAPE`", input.name));
        input_flags.chain(attributes.map(|(name, _)| format!("`--attr {name}=VALUE`"))).collect()
    }
}

impl<'a> Machine<'a> {
    fn present(&self, input: usize) -> Flow<&'a Tensor<'a>> {
        let tensor = &self.scope.inputs[input];
        if tensor.presence == Presence::Absent {
            let name = tensor.name;
            return fail(format!("the optional input `{name}` is absent"), format!("test `{name} is None` first"));
        }
        Ok(tensor)
    }

    pub(super) fn dtype_of(&self, input: usize, member: Option<usize>) -> Flow<&'a str> {
        let Tensor { name, dtypes, .. } = self.present(input)?;
        let assumed = || self.setting.dtypes.iter().find(|(known, _)| *known == input).map(|(_, dtype)| *dtype);
        self.of_member(dtypes, input, member)?.copied().or_else(assumed).ok_or_else(|| {
            let fix = format!("pass `--input-dtype {name}=DTYPE`");
            Stop::undecided(format!("this turns on the dtype of `{name}`"), fix, Need::Dtype(input))
        })
    }
}
