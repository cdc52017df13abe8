//! Views: all the inputs in one layout, and then each alone, since a kernel may use one input's strides for another.

use super::{NEEDS_MEMORY, Probe, Recipe, Scope, in_rounds};
use crate::cases::{Change, Sizes};
use crate::operator::{Input, Layout};

pub(super) const PROBE: Probe = Probe { name: "layouts", prefix: "layouts", share: 40, recipes };

/// Each layout, and the least rank for which it differs from the ones before it.
const LAYOUTS: [(Layout, usize); 8] = [
    (Layout::Transposed, 2),
    (Layout::Padded, 2),
    (Layout::Stepped, 1),
    (Layout::Swapped, 3),
    (Layout::Offset, 0),
    (Layout::Expanded, 1),
    (Layout::ChannelsLast, 4),
    (Layout::Shared, 1),
];

fn recipes(scope: &Scope) -> Result<Vec<Recipe>, &'static str> {
    scope.shares_memory.then_some(()).ok_or(NEEDS_MEMORY)?;
    let inputs_for = |(layout, rank): (Layout, usize)| {
        let fits = |input: &&Input| *input.ranks.end() >= rank;
        let typed = scope.signature.typed_inputs().skip(usize::from(layout == Layout::Shared));
        let allowed = typed.filter(|(input, dtypes)| dtypes.iter().any(|&dtype| input.admits(layout, dtype)));
        (layout, allowed.map(|(input, _)| input).filter(fits).collect::<Vec<_>>())
    };
    let layouts = LAYOUTS.map(inputs_for);
    let together = layouts.iter().filter(|(layout, inputs)| inputs.len() > 1 && !layout.overlaps());
    let together =
        together.enumerate().map(|(turn, (layout, inputs))| Recipe::with_layout(turn, inputs.clone(), *layout));
    let alone =
        in_rounds(&layouts, 2).into_iter().map(|(turn, layout, input)| Recipe::with_layout(turn, [input], layout));
    // Two cases for each of the first sizes, since the stride may matter only under some choice.
    let with_unit_axis = (0..2 * scope.signature.symbols.len().min(3)).map(|number| Recipe {
        sizes: Sizes::One { turn: number / 2, change: Change::Least },
        ..Recipe::with_layout(number, &scope.signature.inputs, Layout::UnitStride)
    });
    Ok(together
        .chain(alone.clone().take(LAYOUTS.len()))
        .chain(with_unit_axis)
        .chain(alone.skip(LAYOUTS.len()))
        .collect())
}
