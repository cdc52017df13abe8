//! The operator that a spec describes.

mod attributes;
mod constraints;
mod declared;
mod semantic;
mod signature;
mod test_values;

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use super::{Call, Case, Expected, GoldenSource, Input, InputTensor, Operator, Outline, Rejection, Signature};
use crate::context::Context;
use crate::diagnostic::{Error, Flag, Reason, Result, by_front_end};
use crate::discover::{Entry, Listing};
use crate::dtype::Scalar;
use crate::formula::{Argument, Arguments, ErrorKind, Limits};
use crate::judge::claims::{self, Claim, NamedClaim};
use crate::pairing::SpecNames;
use crate::reference::{Reference, check_against_rule, output_in};
use crate::rule::Literal;
use crate::spec::{
    Binding, Conformance, DeclaredCase, Expectation, LengthKind, NamedSpec, OutputId, PlacedFormula, Spec,
};
use crate::tolerance::{Tolerance, TolerancePolicy};
use crate::yaml::Field;
use constraints::{Constraints, Needs};
use semantic::SemanticCase;

pub(crate) struct SpecOperator<'a> {
    context: &'a Context,
    name: &'a str,
    path: &'a Path,
    spec: &'a Spec,
    policy: TolerancePolicy<'a>,
    /// With [`GoldenSource::Program`], the formula only helps to find legal cases.
    source: GoldenSource,
    code: Option<Arc<PlacedFormula>>,
    limits: Limits,
    /// It is empty if there is an `obstacle`.
    signature: Signature,
    /// Why no new case can be made.
    obstacle: Option<Error>,
    constraints: Constraints<'a>,
    semantic_cases: Vec<SemanticCase<'a>>,
    /// The names of its own cases, and those cases.
    declared: (Vec<String>, Vec<DeclaredCase<'a>>),
}

/// Fails if a part of the spec was meant to choose the cases or to check their results, and would not.
pub(crate) fn refuse_mistakes(spec: &Spec) -> Result<()> {
    spec.refuse_unread_keys()?;
    Constraints::read(spec).mistake.map_or(Ok(()), Err)?;
    SemanticCase::read_all(spec)?;
    signature::read(spec, None, &Constraints::default())?;
    claims::refuse_unusable(spec)
}

impl<'a> SpecOperator<'a> {
    pub(crate) fn new(
        context: &'a Context,
        named: &'a NamedSpec,
        tolerance: &'a Tolerance,
        source: GoldenSource,
        limits: Limits,
    ) -> Self {
        let NamedSpec { name, path, spec } = named;
        let has_goldens = match (source, spec.formula()) {
            (GoldenSource::Formula, None) => {
                let fix = format!(
                    "add a `formula` in numpy, or pass {} with a {} that computes them",
                    Flag::GOLDEN,
                    by_front_end("program", "function")
                );
                Err(Error::in_file(Reason::NotGenerated, path, "has no formula that can make goldens").with_fix(fix))
            }
            (GoldenSource::Formula, Some(code)) => code.map(drop),
            _ => Ok(()),
        };
        let lenient = Self::lenient(context, spec, tolerance, limits);
        let obstacle = spec.usable_outputs().and_then(|_| refuse_mistakes(spec)).and(has_goldens).err();
        Self { name, path, source, obstacle: obstacle.or(lenient.obstacle.clone()), ..lenient }
    }

    /// It passes over the keys that it cannot read, so that `lint` can find other mistakes too.
    pub(crate) fn lenient(context: &'a Context, spec: &'a Spec, tolerance: &'a Tolerance, limits: Limits) -> Self {
        let (code, constraints) = (spec.formula().and_then(Result::ok), Constraints::read(spec));
        let signature = spec.usable_outputs().and_then(|_| signature::read(spec, code.as_deref(), &constraints));
        Self {
            context,
            name: "",
            path: Path::new(""),
            spec,
            policy: TolerancePolicy::new(Some(spec), tolerance),
            source: GoldenSource::Formula,
            code,
            limits,
            obstacle: signature.as_ref().err().cloned(),
            signature: signature.unwrap_or_default(),
            constraints,
            semantic_cases: SemanticCase::read_all(spec).unwrap_or_default(),
            declared: spec.named_cases().unzip(),
        }
    }

    /// `names` are the inputs that a kernel may write to.
    pub(crate) fn with_writable(mut self, names: &[String]) -> Self {
        self.signature.inputs.iter_mut().for_each(|input| input.may_be_overwritten |= names.contains(&input.name));
        self
    }

    /// The symbols and the attributes, for a constraint or for `test_values`. One that is not set yet has its default.
    fn scope_of(&self, case: &Case) -> Arguments<'static> {
        let sizes = self.signature.named_sizes(case).map(|(name, size)| (name.to_owned(), Literal::Int(size as i64)));
        let attributes = self.signature.attributes.iter();
        let attributes =
            attributes.map(|own| (own.name.clone(), case.attribute(&own.name).unwrap_or(&own.default).clone()));
        sizes.chain(attributes).map(|(name, value)| (name, Argument::Literal(value))).collect()
    }

    /// The same with the inputs. An absent one is `None`.
    fn scope_of_call(&self, call: &Call) -> Arguments<'static> {
        let absent = self.signature.inputs.iter().filter(|input| call.case.input(&input.name).is_none());
        let absent = absent.map(|input| (input.name.clone(), Argument::Literal(Literal::None)));
        self.scope_of(&call.case).into_iter().chain(call.inputs.iter().cloned()).chain(absent).collect()
    }

    fn run_formula(
        &self,
        call: &Call,
        binding: &Binding,
        code: Arc<PlacedFormula>,
        limits: Limits,
    ) -> Result<Reference, Rejection> {
        let attributes = binding.attributes().map(|(name, value)| (name.to_owned(), Argument::Literal(value.clone())));
        let arguments = call.inputs.iter().cloned().chain(attributes).collect();
        let mut reference = Reference::of_spec(self.spec, code, arguments, limits).map_err(Rejection::Illegal)?;
        let evaluation = reference.evaluate_once(self.context).map_err(|error| match error.kind {
            ErrorKind::External => Rejection::Fatal(reference.error(error)),
            kind => Rejection::Formula(kind, reference.error(error)),
        })?;
        let decided = self.semantic_cases_of(&call.case).into_iter().flat_map(|own| &own.outputs);
        reference.decided =
            decided.filter_map(|&(name, is_there)| Some((self.spec.output_id(name)?.index, is_there))).collect();
        for id in reference.present_outputs(self.context, Some(self.spec)).map_err(Rejection::Fatal)? {
            match output_in(&evaluation, id) {
                Some(computed) => check_against_rule(binding, id, &reference.name_of(id), computed)
                    .map_err(Rejection::Disagreement)?,
                None => drop(
                    reference
                        .output(self.context, id)
                        .map_err(|error| Rejection::Formula(ErrorKind::Invalid, error))?,
                ),
            }
        }
        // A sample takes more operations than the search for a small case allows.
        reference.limits = self.limits;
        Ok(reference)
    }

    /// The checks that need no values.
    fn check_legal(&self, case: &Case) -> Result<(), Rejection> {
        let illegal = |found| Err(Rejection::Illegal(Error::caused_by(Reason::NotGenerated, found)));
        let binding = self.spec.bind(&case.to_inputs()).map_err(Rejection::Illegal)?;
        binding.diagnostics.iter().find(|found| found.is_error()).cloned().map_or(Ok(()), illegal)?;
        self.constraints.check(self.context, Needs::Sizes, || self.scope_of(case))?;
        self.semantic_cases_of(case).into_iter().try_for_each(|own| own.check(case))?;
        (0..self.spec.outputs().len()).try_for_each(|index| {
            match binding.check_element_count(OutputId { index, member: None }, 0) {
                Conformance::BadRule(error) => illegal(error),
                _ => Ok(()),
            }
        })
    }
}

impl Operator for SpecOperator<'_> {
    fn name(&self) -> &str {
        self.name
    }

    fn path(&self) -> &Path {
        self.path
    }

    fn outputs(&self) -> SpecNames<'_> {
        SpecNames { spec: Some(self.spec), policy: &self.policy }
    }

    fn signature(&self) -> Result<&Signature> {
        self.obstacle.clone().map_or(Ok(&self.signature), Err)
    }

    fn expect(&self, call: &mut Call, limits: Limits) -> Result<Expected<'_>, Rejection> {
        let call = &*call;
        let (case, spec) = (&call.case, self.spec);
        let check = case.machine_check.as_ref().map(|node| Field::new(&spec.document().source, node, String::new()));
        let claim = check.and_then(|check| Claim::of_expectation(spec, &Expectation::read(&check)));
        let mut expected = Expected {
            inputs: case.to_inputs(),
            error: case.expected_error.clone(),
            claims: NamedClaim::all(spec, claim.as_ref()),
            ..Expected::new(self.outputs(), call.full_name().into(), Listing::default(), self.source)
        };
        if expected.error.is_none() {
            self.constraints.check(self.context, Needs::Inputs, || self.scope_of_call(call))?;
        }
        if let Some(code) = self.code.clone().filter(|_| expected.error.is_none()) {
            let binding = spec.bind(&expected.inputs).map_err(Rejection::Illegal)?;
            let reference = self.run_formula(call, &binding, code, limits)?;
            let present = reference.present_outputs(self.context, Some(spec)).map_err(Rejection::Fatal)?;
            let output = |&id: &OutputId| {
                let name = reference.name_of(id);
                Some((name.clone(), Argument::Tensor(reference.output(self.context, id).ok()?.tensor().clone())))
            };
            let with_outputs = || present.iter().filter_map(output).chain(self.scope_of_call(call)).collect();
            self.constraints.check(self.context, Needs::Outputs, with_outputs)?;
            expected.golden =
                Listing::of_entries(present.into_iter().map(|id| Entry::computed(&reference.name_of(id))).collect());
            expected.reference = Some(Ok(reference));
        }
        expected.under(&case.conditions).with_output_signature(self.context).map_err(Rejection::Illegal)
    }

    fn declared_names(&self) -> &[String] {
        &self.declared.0
    }

    fn declared(&self, number: usize) -> Result<Outline<'_>, Rejection> {
        self.outline(&self.declared.0[number], &self.declared.1[number])
    }

    fn admits(&self, attribute: &str, value: &Literal) -> bool {
        self.spec.attribute(attribute).is_none_or(|attribute| attribute.admits(value))
    }

    fn decided_inputs(&self, case: &Case) -> Vec<(&str, bool)> {
        self.semantic_cases_of(case).into_iter().flat_map(|own| own.inputs.iter().copied()).collect()
    }

    fn settle_sizes(&self, draft: &Case, sizes: &mut [u64], attempt: usize) -> Result<(), Rejection> {
        let scope = |sizes: &[u64]| {
            let named = self.signature.symbols.iter().zip(sizes);
            let named =
                named.map(|(symbol, &size)| (symbol.name.clone(), Argument::Literal(Literal::Int(size as i64))));
            self.scope_of(draft).into_iter().chain(named).collect::<Arguments>()
        };
        for (at, fixed) in self.signature.sizes(draft).into_iter().enumerate() {
            if self.signature.symbols[at].is_computed && fixed.is_none() {
                sizes[at] = self.computed_size(draft, &self.signature.symbols[at].name, &scope(sizes), attempt)?;
            }
        }
        // Chance would seldom meet an equation.
        for equation in &self.constraints.equations {
            if let Some(at) = self.signature.symbols.iter().position(|symbol| symbol.name == equation.symbol) {
                sizes[at] = equation.solve(self.context, &scope(sizes), sizes[at]);
                let symbol = &self.signature.symbols[at];
                if !symbol.listed.is_empty() && !symbol.listed.contains(&sizes[at]) {
                    let message = format!(
                        "a constraint makes `{}` {}, which is none of its `test_values`",
                        symbol.name, sizes[at]
                    );
                    let fix = "list the values of the symbols that it is worked out from, in place of its own";
                    return Err(Rejection::Illegal(Error::new(Reason::NotGenerated, message).with_fix(fix)));
                }
            }
        }
        Ok(())
    }

    fn list_lengths(&self, input: &Input, draft: &Case) -> Option<RangeInclusive<u64>> {
        let declaration = self.spec.declared.inputs.get(&input.name)?;
        if let Some(LengthKind::SameAs(other)) = declaration.list_length().map(|length| length.kind)
            && let Some(other) = other.text().strip_prefix("input.").and_then(|name| draft.input(name))
        {
            return Some(other.shapes.len() as u64..=other.shapes.len() as u64);
        }
        self.spec.bind(&draft.to_inputs()).ok()?.declared_lengths(declaration, |_| 0).ok()?
    }

    fn complete(&self, case: Case, _: Limits) -> Result<Case, Rejection> {
        let case = self.with_computed_attributes(case)?;
        if case.expected_error.is_none() {
            self.check_legal(&case)?;
        }
        Ok(case)
    }

    fn legal_values(
        &self,
        case: &Case,
        tensor: InputTensor,
        earlier: &Arguments<'static>,
    ) -> Result<Option<Vec<Scalar>>, Rejection> {
        let field = self.spec.declared.inputs.get(tensor.input).map(|declaration| declaration.get("test_values"));
        field.filter(Field::exists).map(|field| self.computed_values(&field, case, tensor, earlier)).transpose()
    }

    fn gaps(&self, samples: &mut dyn Iterator<Item = Call>) -> Vec<Error> {
        let (declared, mut gaps) = (&self.spec.declared, Vec::new());
        // A formula that never reads an attribute shows that its value does not matter.
        let matters = |name: &str| self.code.as_ref().is_none_or(|code| code.formula.reads(name));
        for (attribute, declaration) in self.signature.attributes.iter().zip(declared.attributes.iter()) {
            if attribute.is_stuck() && matters(&attribute.name) {
                let message = format!("no value is known for `{}` but {}", attribute.name, attribute.default.to_text());
                let fix = "list the values to try under `test_values`, even if there is only one";
                gaps.push(declaration.get("name").error(Reason::NotGenerated, message, fix));
            }
        }
        for (position, declaration) in declared.inputs.iter().enumerate().filter(|_| self.code.is_none()) {
            let is_open = self.signature.dtypes.iter().any(|row| {
                row[position].is_some_and(|dtype| dtype.is_integer() && dtype.bits() >= 16)
                    && row.iter().flatten().any(|dtype| !dtype.is_integer())
            });
            if is_open && !declaration.get("test_values").exists() {
                let message =
                    format!("with no formula, nothing says whether `{}` holds indices or data", declaration.name());
                let fix = "give it `test_values`, such as `rng.integers(0, N, shape)`";
                gaps.push(declaration.get("name").error(Reason::NotGenerated, message, fix));
            }
        }
        gaps.extend(self.constraints.unusable(self.context, samples.map(|call| self.scope_of_call(&call))));
        gaps
    }
}
