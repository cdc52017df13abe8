//! Designs test cases from a spec, fills them with values, and shrinks one that fails. Nothing here starts a process.

mod attributes;
pub(crate) mod claims;
mod constraints;
mod declared;
mod design;
mod draw;
mod fill;
mod gaps;
mod pattern;
mod random;
mod semantic;
mod shapes;
mod shrink;
mod sweep;

use std::sync::Arc;

use crate::context::Context;
use crate::diagnostic::{Diagnostic, Error, Reason, Result};
use crate::dtype::Dtype;
use crate::formula::{Argument, Arguments, ErrorKind, Limits};
use crate::reference::{Reference, check_against_rule, output_in};
use crate::spec::{
    AttributeDomain, Binding, Conformance, InputDomain, Inputs, OutputId, PlacedFormula, Spec, TensorSide,
};
use constraints::Constraints;
pub(crate) use declared::DeclaredEntry;
pub(crate) use design::{Design, Fill, PlannedInput, Values};
pub(crate) use pattern::{Observation, separating_pattern};
use semantic::SemanticCase;
pub(crate) use shrink::shrink;
pub(crate) use sweep::Sizes;

/// A design with its values.
pub(crate) struct Case {
    pub design: Design,
    /// The shapes, dtypes and attributes.
    pub inputs: Inputs,
    /// The tensors, in the order of the design's inputs.
    pub arguments: Arguments<'static>,
    /// It has run. `None` if there is no formula, or the case expects an error.
    pub reference: Option<Reference>,
}

impl Case {
    /// How the formula's result breaks what the case expects, if it does.
    pub(crate) fn false_expectation(&self, spec: &Spec, context: &Context) -> Option<String> {
        let (claim, reference, binding) =
            (self.design.claim.as_ref()?, self.reference.as_ref()?, spec.bind(&self.inputs).ok()?);
        let violation = |id: OutputId| {
            let computed = reference.output(context, id, None).ok()?;
            // An expectation speaks of the output as the kernel gives it, where a large value is infinite.
            let dtype = binding.allowed_dtypes(id).first().copied().unwrap_or(computed.dtype);
            let values: Vec<_> = computed.values().into_iter().map(|value| dtype.round_scalar(value)).collect();
            let slack =
                |at: usize| 1e-9 + 2.0 * dtype.gap(values[at].to_f64()).filter(|gap| gap.is_finite()).unwrap_or(0.0);
            claim.violation(&claims::Subject {
                values: &values,
                shape: &computed.shape,
                slack: &slack,
                tolerance: Default::default(),
                arguments: &reference.arguments,
            })
        };
        // A case does not say which output it means, so it is enough that one is as expected.
        let violations: Option<Vec<String>> =
            reference.present_outputs(context, Some(spec)).ok()?.into_iter().map(violation).collect();
        violations?.into_iter().next()
    }
}

/// Why a design is no legal case.
#[derive(Clone)]
pub(crate) enum Rejection {
    /// It breaks a declaration, a constraint or a shape rule.
    Illegal(Error),
    /// The formula fails on it.
    Formula(ErrorKind, Error),
    /// The formula and a shape rule give different shapes for it.
    Disagreement(Error),
    /// No design could do better, as when `test_values` cannot be read.
    Fatal(Error),
}

impl Rejection {
    pub(crate) fn error(&self) -> &Error {
        let (Self::Illegal(error) | Self::Formula(_, error) | Self::Disagreement(error) | Self::Fatal(error)) = self;
        error
    }

    pub(crate) fn is_past_limit(&self) -> bool {
        matches!(self, Self::Formula(ErrorKind::Limit, _))
    }

    fn illegal(diagnostic: Diagnostic) -> Self {
        Self::Illegal(Error::caused_by(Reason::NotGenerated, diagnostic))
    }
}

/// Makes the cases of one spec.
pub(crate) struct Maker<'a> {
    pub spec: &'a Spec,
    pub context: &'a Context,
    pub code: Option<Arc<PlacedFormula>>,
    pub seed: u64,
    pub limits: Limits,
    inputs: Vec<InputDomain<'a>>,
    attributes: Vec<AttributeDomain<'a>>,
    /// Each gives every input a dtype, or none if the input is absent under it.
    combinations: Vec<Vec<Option<Dtype>>>,
    constraints: Constraints<'a>,
    semantic_cases: Vec<SemanticCase<'a>>,
    /// Whether the folded dimensions of two inputs may differ by axes of size 1.
    may_broadcast: bool,
}

/// Fails if a part of the spec was meant to choose the cases or to check their results, and would not.
pub(crate) fn refuse_mistakes(spec: &Spec) -> Result<()> {
    spec.refuse_unread_keys()?;
    Constraints::read(spec, &spec.input_domains()?).mistake.map_or(Ok(()), Err)?;
    SemanticCase::read_all(spec)?;
    claims::refuse_unusable(spec)
}

impl<'a> Maker<'a> {
    pub(crate) fn new(
        context: &'a Context,
        spec: &'a Spec,
        code: Option<Arc<PlacedFormula>>,
        seed: u64,
        limits: Limits,
    ) -> Result<Self> {
        spec.usable_outputs()?;
        let (mut inputs, attributes) = (spec.input_domains()?, spec.attribute_domains()?);
        let may_broadcast = share_unbroadcast_prefixes(spec, &mut inputs);
        Ok(Self {
            combinations: combinations(spec, &inputs)?,
            constraints: Constraints::read(spec, &inputs),
            semantic_cases: SemanticCase::read_all(spec)?,
            spec,
            context,
            code,
            seed,
            limits,
            inputs,
            attributes,
            may_broadcast,
        })
    }

    /// A stream that depends on the seed and these words, and on nothing else.
    fn random(&self, words: &[&str]) -> fastrand::Rng {
        let mix = |state: u64, byte: u8| (state ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3).rotate_left(23);
        fastrand::Rng::with_seed(
            words.iter().flat_map(|word| word.bytes().chain([0])).fold(self.seed ^ 0xcbf2_9ce4_8422_2325, mix),
        )
    }

    /// Whether its dtypes are one of the supported combinations.
    pub(crate) fn has_listed_dtypes(&self, design: &Design) -> bool {
        let dtype_of = |name: &str| design.inputs.iter().find(|input| input.name == name).map(|input| input.dtype);
        self.combinations.iter().any(|row| {
            self.inputs.iter().zip(row).all(|(input, own)| dtype_of(input.name).is_none_or(|dtype| Some(dtype) == *own))
        })
    }

    /// Fills a design with values, and checks that it is legal unless it expects an error.
    pub(crate) fn make(&self, design: &Design) -> Result<Case, Rejection> {
        self.make_within(design, self.limits)
    }

    fn make_within(&self, design: &Design, limits: Limits) -> Result<Case, Rejection> {
        let design = self.with_drawn_attributes(design)?;
        let (inputs, is_checked) = (design.to_inputs(), design.expected_error.is_none());
        let binding = is_checked.then(|| self.bind_legal(&design, &inputs)).transpose()?;
        let arguments = self.fill(&design, limits)?;
        let Some(binding) = binding else { return Ok(Case { design, inputs, arguments, reference: None }) };
        let mut scope = arguments.clone();
        scope.extend(binding.attributes().map(|(name, value)| (name.to_owned(), Argument::Literal(value.clone()))));
        self.constraints.check(self.context, &self.constraint_scope(&design, &arguments), true)?;
        let reference =
            self.code.clone().map(|code| self.run_formula((&design, &binding), code, scope, limits)).transpose()?;
        drop(binding);
        Ok(Case { design, inputs, arguments, reference })
    }

    /// The checks that need no values.
    fn bind_legal(&self, design: &Design, inputs: &Inputs) -> Result<Binding<'a>, Rejection> {
        let binding = self.spec.bind(inputs).map_err(Rejection::Illegal)?;
        if let Some(error) = binding.diagnostics.iter().find(|found| found.is_error()) {
            return Err(Rejection::illegal(error.clone()));
        }
        self.constraints.check(self.context, &self.scope_of(design), false)?;
        for case in self.semantic_cases_of(design) {
            let is_wrong =
                |&&(name, is_wanted): &&(&str, bool)| design.inputs.iter().any(|own| own.name == name) != is_wanted;
            case.inputs
                .iter()
                .find(is_wrong)
                .map_or(Ok(()), |&(name, is_wanted)| Err(case.objection(name, is_wanted)))?;
        }
        for index in 0..self.spec.outputs().len() {
            if let Conformance::BadRule(error) = binding.check_element_count(OutputId { index, member: None }, 0) {
                return Err(Rejection::illegal(error));
            }
        }
        Ok(binding)
    }

    fn run_formula(
        &self,
        (design, binding): (&Design, &Binding),
        code: Arc<PlacedFormula>,
        scope: Arguments<'static>,
        limits: Limits,
    ) -> Result<Reference, Rejection> {
        let mut reference = Reference::of_spec(self.spec, code, scope, limits).map_err(Rejection::Illegal)?;
        let evaluation = reference.evaluate_once(self.context).map_err(|error| match error.kind {
            ErrorKind::External => Rejection::Fatal(reference.code.error(error)),
            kind => Rejection::Formula(kind, reference.code.error(error)),
        })?;
        let decided = self.semantic_cases_of(design).into_iter().flat_map(|case| &case.outputs);
        reference.decided =
            decided.filter_map(|&(name, is_there)| Some((self.spec.output_id(name)?.index, is_there))).collect();
        for id in reference.present_outputs(self.context, Some(self.spec)).map_err(Rejection::Fatal)? {
            match output_in(&evaluation, id) {
                Some(computed) => check_against_rule(binding, id, &reference.name_of(id), computed)
                    .map_err(Rejection::Disagreement)?,
                None => drop(
                    reference
                        .output(self.context, id, None)
                        .map_err(|error| Rejection::Formula(ErrorKind::Invalid, error))?,
                ),
            }
        }
        // Estimating errors takes more operations than the search for a small case allows.
        reference.limits = self.limits;
        Ok(reference)
    }

    /// The symbols, the attributes and the inputs. An absent input is `None`.
    fn constraint_scope(&self, design: &Design, arguments: &Arguments<'static>) -> Arguments<'static> {
        let absent = self.inputs.iter().filter(|input| arguments.iter().all(|(name, _)| name != input.name));
        let absent = absent.map(|input| (input.name.to_owned(), Argument::Literal(crate::rule::Literal::None)));
        self.scope_of(design).into_iter().chain(arguments.iter().cloned()).chain(absent).collect()
    }

    fn symbols_as_arguments(&self, design: &Design) -> Arguments<'static> {
        let argument =
            |(name, size): (&str, u64)| (name.to_owned(), Argument::Literal(crate::rule::Literal::Int(size as i64)));
        self.symbols_of(design).into_iter().map(argument).collect()
    }
}

/// Where `broadcast` forbids it, operands get one folded dimension, whatever they call it. Returns whether it is allowed.
fn share_unbroadcast_prefixes(spec: &Spec, inputs: &mut [InputDomain]) -> bool {
    let broadcast = spec.root().get("broadcast");
    let is_forbidden_by_rule = broadcast.get("rules").items().any(|rule| {
        rule.get("scope").text() != "trailing" && matches!(rule.get("policy").text(), "no_broadcast" | "must_equal")
    });
    let is_none = broadcast.get("kind").text() == "none";
    // The inputs of other operators, such as a table and its indices, are not operands that meet element by element.
    if is_forbidden_by_rule || is_none && matches!(spec.category(), "" | "Elementwise" | "Broadcast" | "Contraction") {
        let formula = spec.formula().and_then(Result::ok);
        let is_operand = |input: &&mut InputDomain| {
            let is_index = |code: &Arc<PlacedFormula>| code.formula.integer_use(input.name).is_position;
            let has_prefix = *input.ranks.end() > input.axes.len();
            has_prefix && !(input.declaration.holds_integers() && formula.as_ref().is_some_and(is_index))
        };
        inputs.iter_mut().filter(is_operand).for_each(|operand| operand.prefix = "operands");
    }
    !is_none && !is_forbidden_by_rule
}

/// The rows of `supported_combinations`. Without any, inputs with the same `dtype_set` take the same dtype.
fn combinations(spec: &Spec, inputs: &[InputDomain]) -> Result<Vec<Vec<Option<Dtype>>>> {
    const MAX_COMBINATIONS: usize = 256;
    let own_dtypes = |input: &InputDomain| match input.declaration.dtypes() {
        none if none.is_empty() && !input.declaration.get("dtype_set").exists() => vec![Dtype::Float32],
        dtypes => dtypes,
    };
    let listed = spec.dtype_policy().combinations().map(|row| {
        let dtype_of = |input: &InputDomain| match row.dtype_of(TensorSide::Input, input.name) {
            Some(name) => Dtype::from_name(name).map(Some),
            None if input.declaration.is_optional() => Some(None),
            None => own_dtypes(input).first().copied().map(Some),
        };
        inputs.iter().map(dtype_of).collect::<Option<Vec<_>>>()
    });
    let mut rows: Vec<Vec<Option<Dtype>>> = listed.flatten().collect();
    if spec.dtype_policy().combinations().next().is_none() {
        let sets: Vec<Vec<Dtype>> = inputs.iter().map(own_dtypes).collect();
        rows.push(Vec::new());
        for (position, set) in sets.iter().enumerate() {
            let twin = sets[..position]
                .iter()
                .position(|other| other.len() == set.len() && other.iter().all(|dtype| set.contains(dtype)));
            let choices =
                |row: &[Option<Dtype>]| twin.map_or(set.iter().copied().map(Some).collect(), |twin| vec![row[twin]]);
            let longer =
                rows.iter().flat_map(|row| choices(row).into_iter().map(move |dtype| [&row[..], &[dtype]].concat()));
            let longer: Vec<_> = longer.collect();
            // Past the limit, each row takes the next dtype, so that every dtype of every input still has its turns.
            let (width, is_full) = (longer.len() / rows.len().max(1), longer.len() > MAX_COMBINATIONS);
            let is_kept = |at: usize| !is_full || at % width == (at / width + at / width / width) % width;
            rows = longer.into_iter().enumerate().filter(|(at, _)| is_kept(*at)).map(|(_, row)| row).collect();
        }
    }
    // An optional input that no row mentions takes the dtype of the first input, if it may.
    for (position, input) in inputs.iter().enumerate() {
        if rows.iter().all(|row| row[position].is_none()) {
            let own = own_dtypes(input);
            rows.iter_mut()
                .for_each(|row| row[position] = row[0].filter(|first| own.contains(first)).or(own.first().copied()));
        }
    }
    if rows.is_empty() {
        let message = "the inputs have no combination of dtypes that a tensor file can hold";
        return Err(spec.root().get("inputs").error(
            Reason::NotGenerated,
            message,
            "list one from `specchk explain dtypes`",
        ));
    }
    Ok(rows)
}
