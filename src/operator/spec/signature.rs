//! Reads a spec's inputs, symbols and dtypes into a [`Signature`].

use super::attributes;
use super::constraints::Constraints;
use super::test_values::not_a_size;
use crate::diagnostic::{Reason, Result};
use crate::dtype::Dtype;
use crate::operator::signature::Symbol;
use crate::operator::{Axis, Domain, Input, Signature};
use crate::spec::{Declaration, DeclaredAxis, PlacedFormula, Spec, TensorSide};

pub(super) fn read(spec: &Spec, code: Option<&PlacedFormula>, constraints: &Constraints) -> Result<Signature> {
    let (mut symbols, mut inputs) = (Vec::<Symbol>::new(), Vec::new());
    for input in spec.inputs()? {
        let mut axes = Vec::new();
        for (axis, _) in input.symbolic.iter().flat_map(|symbolic| &symbolic.axes) {
            axes.push(match axis {
                DeclaredAxis::Constant(size) => Axis::Constant(*size as u64),
                DeclaredAxis::Symbol(name, _) if let Some(at) = symbols.iter().position(|own| own.name == *name) => {
                    Axis::Symbol(at)
                }
                DeclaredAxis::Symbol(name, range) => {
                    let field = spec.symbol_test_values(name);
                    let listed = field.items().map(|item| u64::try_from(item.as_int()?).ok());
                    symbols.push(Symbol {
                        name: name.clone(),
                        range: range.low.clamp(0, 1 << 40) as u64..=range.high.clamp(0, 1 << 40) as u64,
                        listed: listed.collect::<Option<_>>().ok_or_else(|| not_a_size(&field))?,
                        is_computed: field.exists() && !field.is_list(),
                        is_constrained: field.exists() || constraints.reads(name),
                    });
                    Axis::Symbol(symbols.len() - 1)
                }
            });
        }
        let (least, greatest) = (*input.ranks.start(), *input.ranks.end());
        let formula = code.map(|code| &code.formula).filter(|formula| formula.reads(&input.name));
        inputs.push(Input {
            name: input.name.clone(),
            is_optional: input.optional,
            is_list: input.is_list,
            // Without a `rank_range`, a folded dimension gets up to three axes.
            ranks: match (input.declaration.get("rank_range").exists(), &input.symbolic) {
                (true, _) => least..=greatest,
                (false, Some(_)) => least.max(greatest.min(1))..=greatest.min(least + 3),
                (false, None) => 1..=3,
            },
            prefix: input.symbolic.as_ref().and_then(|own| own.prefix.as_deref()).unwrap_or_default().to_owned(),
            axes,
            integer_use: formula.map(|formula| formula.integer_use(&input.name)),
            domain: if input.declaration.get("test_values").exists() { Domain::FIXED } else { Domain::default() },
            is_written: false,
            may_be_overwritten: spec.output_id(&input.name).is_some(),
        });
    }
    let declarations: Vec<&Declaration> = spec.inputs()?.iter().map(|input| &input.declaration).collect();
    let may_broadcast = share_unbroadcast_prefixes(spec, &mut inputs, &declarations);
    let attributes =
        spec.attributes()?.iter().map(|attribute| attributes::read(spec, attribute)).collect::<Result<_>>()?;
    let dtypes = combinations(spec, &declarations)?;
    Ok(Signature { inputs, attributes, symbols, dtypes, may_broadcast, ..Signature::default() })
}

/// Where `broadcast` forbids it, operands get one folded dimension, whatever they call it. Returns whether it is allowed.
fn share_unbroadcast_prefixes(spec: &Spec, inputs: &mut [Input], declarations: &[&Declaration]) -> bool {
    let broadcast = spec.root().get("broadcast");
    let is_forbidden_by_rule = broadcast.get("rules").items().any(|rule| {
        rule.get("scope").text() != "trailing" && matches!(rule.get("policy").text(), "no_broadcast" | "must_equal")
    });
    let is_none = broadcast.get("kind").text() == "none";
    // The inputs of other operators, such as a table and its indices, are not operands that meet element by element.
    if is_forbidden_by_rule || is_none && matches!(spec.category(), "" | "Elementwise" | "Broadcast" | "Contraction") {
        for (input, declaration) in inputs.iter_mut().zip(declarations) {
            let is_index = declaration.holds_integers() && input.integer_use.is_some_and(|used| used.is_position);
            if *input.ranks.end() > input.axes.len() && !is_index {
                input.prefix = "operands".to_owned();
            }
        }
    }
    !is_none && !is_forbidden_by_rule
}

/// The rows of `supported_combinations`. Without any, inputs with the same `dtype_set` take the same dtype.
fn combinations(spec: &Spec, inputs: &[&Declaration]) -> Result<Vec<Vec<Option<Dtype>>>> {
    const MAX_COMBINATIONS: usize = 256;
    let own_dtypes = |input: &&Declaration| match input.dtypes() {
        none if none.is_empty() && !input.get("dtype_set").exists() => vec![Dtype::Float32],
        dtypes => dtypes,
    };
    let listed = spec.dtype_policy().combinations().map(|row| {
        let dtype_of = |input: &&Declaration| match row.dtype_of(TensorSide::Input, input.name()) {
            Some(name) => Dtype::from_name(name).map(Some),
            None if input.is_optional() => Some(None),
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
