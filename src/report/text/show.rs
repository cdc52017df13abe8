//! What `show` prints for people.

use std::collections::HashSet;

use super::page::{Columns, DIM, MAX_DIAGNOSTICS, PLAIN, Page, TextStyle};
use crate::commands::show::ShownTensor;
use crate::dtype::Scalar;
use crate::results::Report;
use crate::words::{bracketed, comma_list, with_commas};

pub(crate) fn text(report: &Report<ShownTensor>, style: TextStyle) -> String {
    let mut page = Page::new(style);
    let names: HashSet<&String> = report.outputs.iter().map(|shown| &shown.name).collect();
    let name_of = |shown: &ShownTensor| match &shown.member {
        _ if names.len() == report.outputs.len() => shown.name.clone(),
        Some(member) => format!("{}[{member}]", shown.file),
        None => shown.file.clone(),
    };
    let row = |shown: &ShownTensor| {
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
            with_commas(shown.nan),
            with_commas(shown.inf),
            comma_list(notes.into_iter().flatten()),
        ]
    };
    let header = ["name", "tensor", "min", "max", "mean", "nan", "inf", ""].map(str::to_owned).to_vec();
    let rows: Vec<Vec<String>> = [header].into_iter().chain(report.outputs.iter().map(row)).collect();
    let columns = Columns::of(&rows, |column| (2..7).contains(&column));
    for (number, row) in rows.iter().enumerate().filter(|_| !style.quiet && !report.outputs.is_empty()) {
        page.styled(&[(if number == 0 { DIM } else { PLAIN }, &columns.join(row, 0))]);
    }
    page.diagnostics(&report.diagnostics, report.strict, MAX_DIAGNOSTICS);
    page.finish()
}
