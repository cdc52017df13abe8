//! What `show` prints for people.

use std::collections::HashSet;

use super::terminal::{Columns, DIM, Look, MOST_DIAGNOSTICS, PLAIN, Page};
use crate::dtype::Scalar;
use crate::suite::Report;
use crate::suite::show::Shown;
use crate::words::{bracketed, grouped, joined};

pub(crate) fn text(report: &Report<Shown>, look: Look) -> String {
    let mut page = Page::new(look);
    let names: HashSet<&String> = report.outputs.iter().map(|shown| &shown.name).collect();
    let name_of = |shown: &Shown| match &shown.member {
        _ if names.len() == report.outputs.len() => shown.name.clone(),
        Some(member) => format!("{}[{member}]", shown.file),
        None => shown.file.clone(),
    };
    let row = |shown: &Shown| {
        let (Some(dtype), Some(shape)) = (shown.dtype, &shown.shape) else {
            return vec![
                name_of(shown),
                shown.marker.as_ref().map_or("cannot be read".to_owned(), |word| format!("marker {word}")),
            ];
        };
        let element = |value: Option<_>| value.map_or("-".to_owned(), |value| dtype.display(value));
        let notes = [
            shown.ragged.then(|| "ragged".to_owned()),
            shown.dtype_source.map(|source| format!("dtype from {source}")),
        ];
        vec![
            name_of(shown),
            format!("{dtype}{}", bracketed(shape)),
            element(shown.min),
            element(shown.max),
            shown.mean.map_or("-".to_owned(), Scalar::short),
            grouped(shown.nan),
            grouped(shown.inf),
            joined(notes.into_iter().flatten()),
        ]
    };
    let header = ["name", "tensor", "min", "max", "mean", "nan", "inf", ""].map(str::to_owned).to_vec();
    let rows: Vec<Vec<String>> = [header].into_iter().chain(report.outputs.iter().map(row)).collect();
    let columns = Columns::of(&rows, |column| (2..7).contains(&column));
    for (number, row) in rows.iter().enumerate().filter(|_| !look.quiet && !report.outputs.is_empty()) {
        page.styled(&[(if number == 0 { DIM } else { PLAIN }, &columns.join(row, 0))]);
    }
    page.diagnostics(&report.diagnostics, report.strict, MOST_DIAGNOSTICS);
    page.finish()
}
