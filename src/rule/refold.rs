//! Simplifies a table of answers by rank. If one shape with a fold describes every row, the table becomes that shape.

use std::collections::BTreeMap;

use super::answer::{RankTable, ShapeAnswer};
use super::shape::{Dim, Fold, Prefix};
use super::size::Size;

pub(super) fn simplify(mut table: RankTable) -> ShapeAnswer {
    let all_alike = table.rows.windows(2).all(|pair| pair[0].1 == pair[1].1);
    if all_alike {
        return table.rows.pop().map_or(ShapeAnswer::Undecided, |(_, answer)| answer);
    }
    for column in (0..table.prefixes.len()).rev() {
        // A prefix of one length stays, since the rows may name its axes.
        let Prefix { min_axes, max_axes, .. } = table.prefixes[column];
        if min_axes < max_axes
            && let Some(smaller) = table.without(column)
        {
            table = smaller;
        }
    }
    let singles = table.prefixes.iter().map(|prefix| Fold::new([prefix.clone()]));
    let mut folds = singles.chain([Fold::new(table.prefixes.iter().cloned())]);
    folds.find_map(|fold| table.refolded(&fold)).map_or(ShapeAnswer::ByRank(table), ShapeAnswer::Shape)
}

impl RankTable {
    /// The table without one prefix, if no answer depends on its length.
    fn without(&self, column: usize) -> Option<Self> {
        let mut rows = BTreeMap::new();
        for (lengths, answer) in &self.rows {
            let mut others = lengths.clone();
            others.remove(column);
            if *rows.entry(others).or_insert(answer) != answer {
                return None;
            }
        }
        let mut prefixes = self.prefixes.clone();
        prefixes.remove(column);
        Some(Self { prefixes, rows: rows.into_iter().map(|(lengths, answer)| (lengths, answer.clone())).collect() })
    }

    /// The shape with `fold` in it that expands to the answer of every row, if there is one.
    fn refolded(&self, fold: &Fold) -> Option<Vec<Dim>> {
        let (lengths, ShapeAnswer::Shape(longest)) = self.rows.last()? else { return None };
        let axes = self.axes_of(fold, lengths).filter(|axes| !axes.is_empty())?;
        if longest.iter().any(|dim| matches!(dim, Dim::Fold(_))) {
            return None;
        }
        let start = longest.windows(axes.len()).position(|run| run == axes)?;
        let (before, after) = (&longest[..start], &longest[start + axes.len()..]);
        let fits = |(lengths, answer): &(Vec<usize>, ShapeAnswer)| {
            self.axes_of(fold, lengths)
                .is_some_and(|axes| *answer == ShapeAnswer::Shape([before, &axes, after].concat()))
        };
        self.rows.iter().all(fits).then(|| [before, &[Dim::Fold(fold.clone())], after].concat())
    }

    /// What `fold` stands for in the row with these lengths.
    fn axes_of(&self, fold: &Fold, lengths: &[usize]) -> Option<Vec<Dim>> {
        let mut last_first: Vec<Size> = Vec::new();
        for (prefix, &length) in
            self.prefixes.iter().zip(lengths).filter(|(prefix, _)| fold.prefixes().contains(prefix))
        {
            for (from_end, axis) in (0..length).rev().map(|axis| Size::axis(prefix, axis)).enumerate() {
                match last_first.get_mut(from_end) {
                    Some(known) => *known = known.broadcast(&axis)?.ok()?,
                    None => last_first.push(axis),
                }
            }
        }
        Some(last_first.into_iter().rev().map(Dim::Size).collect())
    }
}
