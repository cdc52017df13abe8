//! Turns a probe's recipe into a case: it draws the rest, and keeps the conditions that fit.

use super::attempts::ATTEMPTS;
use super::probes::Recipe;
use super::size_rules::EXAMPLE_OPERATIONS;
use super::{Maker, Prepared, Sizes};
use crate::diagnostic::{Error, Reason};
use crate::formula::{Computed, Limits};
use crate::operator::{Case, CaseInput, Conditions, Domain, Earlier, Layout, Outline, Poison, Rejection};
use crate::tensor::{Tensor, row_major_strides};

/// Each attempt calls the user's function for the inputs.
const NAMED_ATTEMPTS: usize = 8;
/// The probes draw their sizes and choices from this many, since a function runs faster on shapes that it has had.
const COMMON_SHAPES: usize = 12;
/// After this many cases of a probe, the next have other common shapes.
const CASES_ON_COMMON_SHAPES: usize = 48;

pub(super) fn unfit(what: &str) -> Rejection {
    Rejection::Illegal(
        Error::new(Reason::NotGenerated, format!("{what} does not fit the case")).with_fix("try another"),
    )
}

/// NaN shows the most, so it gets every other case.
pub(super) fn poisoned(conditions: Conditions, number: usize) -> Conditions {
    let poison = if number.is_multiple_of(2) { Poison::Nan } else { Poison::HARMFUL[1 + number / 2 % 3] };
    Conditions { around: poison, fresh: poison, ..conditions }
}

impl<'a> Maker<'a> {
    /// `number` is the recipe's place among those of its probe.
    pub(super) fn follow(&self, recipe: &Recipe, name: &str, number: usize) -> Result<Prepared<'a>, Rejection> {
        let is_named = self.signature.example.is_some();
        let attempts = if recipe.sizes == Sizes::Example {
            1
        } else if is_named {
            NAMED_ATTEMPTS
        } else {
            ATTEMPTS
        };
        let limits = Limits { operations: self.full_limits.operations.min(EXAMPLE_OPERATIONS), ..self.full_limits };
        let maker = self.within(if recipe.sizes == Sizes::Example { limits } else { self.limits });
        let is_common = is_named && matches!(recipe.sizes, Sizes::Awkward | Sizes::Round) && recipe.settings.is_empty();
        let place = recipe.turn % COMMON_SHAPES + number / CASES_ON_COMMON_SHAPES * COMMON_SHAPES;
        // Cases that differ only in their memory have the same values too, and so need the reference once. Random
        // integers are often lengths or indices, so the other cases draw them anew.
        let has_integers = self.signature.dtypes.iter().flatten().flatten().any(|dtype| dtype.is_integer());
        let is_shared = is_common && (recipe.conditions.values.is_empty() || !has_integers);
        let values_name = if is_shared { format!("common_{place}") } else { name.to_owned() };
        let mut start = Case { name: values_name, attributes: recipe.settings.clone(), ..Case::default() };
        if let Some(Earlier::OtherChoice { attribute, .. }) = &recipe.conditions.earlier {
            let mut changed = self.signature.attributes.iter().filter(|own| own.name == *attribute && !own.is_required);
            changed.next().into_iter().for_each(|own| start.set(own, own.default.clone()));
        }
        let outline = Outline { start, ..Outline::default() };
        // Each probe gets its own rounds of choices.
        let of_probe = name.bytes().take_while(|letter| !letter.is_ascii_digit()).map(usize::from).sum::<usize>() * 60;
        let turn = if is_common { place } else { number + of_probe };
        let found = maker.search((turn, attempts), recipe.sizes, &mut None, |draw| {
            draw.dtype_turn = Some(recipe.turn).filter(|_| recipe.sizes != Sizes::TileEdges);
            let mut case = draw.case(&outline)?;
            if let Sizes::Long { size, .. } = recipe.sizes
                && case.sizes.iter().map(|own| own.1).fold(case.longest_axis(), u64::max) < size
            {
                return Err(unfit("a long axis"));
            }
            if !is_named {
                case = draw.maker.with_telling_values(draw.maker.prepare(case)?).call.case;
            }
            let conditions = self.fitting(&case, &recipe.conditions).ok_or_else(|| unfit("the probe"))?;
            let is_set = recipe.conditions.around != Poison::default();
            Ok(Case { conditions: if is_set { conditions } else { poisoned(conditions, number) }, ..case })
        });
        found.map(|prepared| prepared.renamed(name))
    }

    /// The domain of an input in this case.
    pub(super) fn domain(&self, case: &Case, name: &str) -> Domain {
        let domain = self.signature.input(name).map_or(Domain::FIXED, |input| input.domain);
        if case.values.is_positive { Domain { sign: 1, is_strict: true, ..domain } } else { domain }
    }

    /// Without the conditions that would do nothing to this case, or would make it illegal. `None` if none is left.
    pub(super) fn fitting(&self, case: &Case, asked: &Conditions) -> Option<Conditions> {
        let mut kept = asked.clone();
        kept.values.retain(|name, special| {
            case.input(name).is_some_and(|own| special.fits(own.dtype, &self.domain(case, name)))
        });
        kept.layouts.retain(|name, &mut layout| {
            let Some((input, declared)) = case.input(name).zip(self.signature.input(name)) else { return false };
            let is_free = |twin: &CaseInput| {
                self.signature
                    .input(&twin.name)
                    .is_some_and(|own| own.admits(layout, twin.dtype) && own.domain == declared.domain)
            };
            declared.admits(layout, input.dtype)
                && input.shapes.iter().any(|shape| layout.place(shape).is_some())
                && (layout != Layout::Shared || case.twin_of(input).is_some_and(is_free))
        });
        (kept.count() > 0 || asked.count() == 0 || asked.is_long).then_some(kept)
    }

    /// Fails unless repeating the rows of the inputs just repeats the rows of the results.
    pub(super) fn require_independent_rows(&self, prepared: &Prepared) -> Option<()> {
        let (reference, rows) = (prepared.expected.usable_reference()?, prepared.call.tiled_rows()?);
        let twice = |tensor: &Tensor| {
            let shape = [&[2 * rows], tensor.shape.strip_prefix(&[rows])?].concat();
            tensor.gathered(&shape, &row_major_strides(&tensor.shape), Some(&tensor.shape)).ok()
        };
        let mut arguments = reference.arguments.clone();
        for tensor in arguments.iter_mut().flat_map(|(_, argument)| argument.tensors_mut()) {
            *tensor = twice(tensor).unwrap_or(tensor.clone());
        }
        let [once, doubled] =
            [reference, &reference.changed(arguments, None)].map(|own| own.evaluate(self.context).ok());
        let is_repeated = |(name, (once, doubled)): (&str, (&Computed, &Computed))| {
            let Some(repeated) = twice(once.tensor()) else { return name.ends_with(".grad") };
            let values = |tensor: &Tensor| tensor.floats_at(0, tensor.len() as usize).unwrap_or_default();
            let slack = 1e-9 * once.typical_magnitude();
            repeated.shape == doubled.shape()
                && values(&repeated).into_iter().zip(values(doubled.tensor())).all(|(a, b)| (a - b).abs() <= slack)
        };
        let (once, doubled) = (once?, doubled?);
        reference.output_names().zip(once.results().zip(doubled.results())).all(is_repeated).then_some(())
    }
}
