//! Finds out what a PyTorch function takes, by making its example and each of its choices.

use super::example::Example;
use super::{FunctionOperator, Made, Run};
use crate::diagnostic::{Error, did_you_mean};
use crate::formula::Limits;
use crate::operator::signature::Symbol;
use crate::operator::signature::UPSTREAM;
use crate::operator::{Attribute, Call, Case, Domain, EXAMPLE, Input, Integers, Rejection};

impl FunctionOperator<'_> {
    pub(super) fn read_signature(&mut self, seed: u64) -> Result<(), Rejection> {
        if self.description.is_example {
            let made = self.subject.make(&[], &[], seed, u64::MAX)?;
            let mut example = Example::new(made);
            // The sizes that the trials ask for would hide a mistake in the reference, so the example comes first.
            match self.try_made(&example.made, &Case::default()) {
                Ok((call, _)) => example.learn_uses(&self.subject.integer_uses(&call).map_err(Rejection::Fatal)?),
                Err(rejection) if rejection.is_past_limit() => {}
                Err(rejection) => return Err(rejection),
            }
            example.link_axes(&|made| self.try_made(made, &Case::default()).map(drop))?;
            (self.description.sizes, self.example) = (example.named_sizes(), Some(example));
        }
        let (sizes, choices) = (self.description.sizes.clone(), self.description.choices.clone());
        let symbol = |(name, _): &(String, u64)| {
            let (name, listed) = (name.clone(), Vec::new());
            Symbol { name, range: 1..=1 << 40, listed, is_computed: false, is_constrained: false }
        };
        self.signature.symbols = sizes.iter().map(symbol).collect();
        self.signature.stated_sizes.clone_from(&self.description.stated_sizes);
        let is_varied = |name: &String| {
            self.example.as_ref().and_then(|own| own.domain(name)).is_some_and(|own| own.integers == Integers::Data)
        };
        self.signature.constants = self.description.constants.iter().filter(|name| !is_varied(name)).cloned().collect();
        self.signature.example = Some(sizes.iter().map(|&(_, size)| size).collect());
        let mut example = Case { name: EXAMPLE.to_owned(), seed, sizes, ..Case::default() };
        for (name, listed) in choices {
            let attribute = Attribute {
                name,
                default: listed[0].clone(),
                is_required: false,
                is_list: false,
                choices: listed.clone(),
                listed,
                is_computed: false,
                axis_of: Vec::new(),
                near: Vec::new(),
            };
            example.set(&attribute, attribute.default.clone());
            self.signature.attributes.push(attribute);
        }
        let (example, mut others) = (self.learn_from_example(example)?, Vec::new());
        for attribute in &self.signature.attributes {
            for value in &attribute.listed[1..] {
                others.push(example.clone());
                others.last_mut().into_iter().for_each(|other| other.set(attribute, value.clone()));
            }
        }
        for other in others {
            if let Err(fatal @ Rejection::Fatal(_)) = self.learn_from(&other) {
                return Err(fatal);
            }
        }
        self.mark_writable().map_err(Rejection::Fatal)
    }

    /// Gives the example, with its largest sizes halved if the reference needs that.
    fn learn_from_example(&mut self, mut case: Case) -> Result<Case, Rejection> {
        let Err(first) = self.learn_from(&case) else { return Ok(case) };
        let mut stuck = Vec::new();
        while let Some(at) = (0..case.sizes.len())
            .filter(|at| first.is_past_limit() && case.sizes[*at].1 > 1 && !stuck.contains(at))
            .max_by_key(|&at| case.sizes[at].1)
        {
            let mut smaller = case.clone();
            smaller.sizes[at].1 = case.sizes[at].1.next_power_of_two() / 2;
            match self.learn_from(&smaller) {
                Ok(()) => return Ok(smaller),
                Err(rejection) if rejection.is_past_limit() => case = smaller,
                Err(Rejection::Fatal(error)) => return Err(Rejection::Fatal(error)),
                Err(_) => stuck.push(at),
            }
        }
        if first.is_past_limit() { self.learn_within(&case, self.limits).and(Ok(case)) } else { Err(first) }
    }

    fn try_made(&self, made: &Made, case: &Case) -> Result<(Call, Run), Rejection> {
        self.try_within(made, case, Limits::USUAL)
    }

    fn try_within(&self, made: &Made, case: &Case, limits: Limits) -> Result<(Call, Run), Rejection> {
        let call = Call::new(&self.description.name, Case { inputs: made.inputs(), ..case.clone() }, made.arguments());
        let call = Call { template: Some(made.template.clone()), ..call };
        let run = self.run(&call, limits)?;
        Ok((call, run))
    }

    /// Whether the tensors keep their shapes when this size is doubled.
    fn is_argument(&self, case: &Case, at: usize) -> bool {
        let mut other = case.clone();
        other.sizes[at].1 *= 2;
        let keeps_shapes = |made: Made| made.tensors.iter().map(|own| &own.tensor.shape).eq(case.shapes());
        self.example.is_none() && self.make(&other, Limits::USUAL).is_ok_and(keeps_shapes)
    }

    fn learn_from(&mut self, case: &Case) -> Result<(), Rejection> {
        self.learn_within(case, Limits::USUAL)
    }

    /// Adds the inputs that only this case has, and its row of dtypes.
    fn learn_within(&mut self, case: &Case, limits: Limits) -> Result<(), Rejection> {
        let made = self.make(case, limits)?;
        let (call, Run { effects, reference, upstream }) = self.try_within(&made, case, limits)?;
        if self.signature.dtypes.is_empty() {
            reference.require_same_again(self.context).map_err(Rejection::Fatal)?;
            self.arguments = (0..case.sizes.len()).filter(|&at| self.is_argument(&call.case, at)).collect();
        }
        let has_integers = made.tensors.iter().any(|own| own.tensor.dtype.is_integer());
        let uses = if has_integers { self.subject.integer_uses(&call).map_err(Rejection::Fatal)? } else { Vec::new() };
        let signature = &mut self.signature;
        for own in made.tensors.iter().filter(|own| signature.input(&own.name).is_none()).collect::<Vec<_>>() {
            let rank = own.tensor.shape.len();
            signature.inputs.push(Input {
                name: own.name.clone(),
                is_optional: false,
                is_list: false,
                ranks: rank..=rank,
                prefix: String::new(),
                axes: Vec::new(),
                integer_use: None,
                domain: self
                    .example
                    .as_ref()
                    .and_then(|all| all.domain(&own.name))
                    .unwrap_or_else(|| Domain::of(&own.tensor)),
                is_written: false,
                may_be_overwritten: false,
            });
            signature.dtypes.iter_mut().for_each(|row| row.push(None));
        }
        for input in &mut signature.inputs {
            input.is_written |= effects.written.contains(&input.name);
            input.domain.integers =
                uses.iter().find(|own| own.0 == input.name).map_or(input.domain.integers, |own| own.1);
        }
        let row = signature.inputs.iter().map(|input| Some(call.case.input(&input.name)?.dtype)).collect();
        signature.dtypes.push(row);
        signature.has_gradients |= !upstream.is_empty();
        Ok(())
    }

    /// A name stands for an argument with all the tensors that are nested in it.
    fn mark_writable(&mut self) -> Result<(), Error> {
        for name in &self.description.may_overwrite {
            if name == UPSTREAM && self.signature.input(name).is_none() {
                self.signature.may_overwrite_upstream = true;
                continue;
            }
            let is_named = |input: &&mut Input| {
                input.name.strip_prefix(name.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            };
            if self.signature.inputs.iter_mut().filter(is_named).map(|input| input.may_be_overwritten = true).count()
                == 0
            {
                let names = self.signature.inputs.iter().map(|input| input.name.as_str());
                let message = format!("`{name}` may be overwritten, but no tensor among the arguments is called that");
                return Err(Error::usage(message).with_fix(did_you_mean(name, names)));
            }
        }
        Ok(())
    }
}
