use super::{Check, Definition, Guess, Specificity};
use crate::causes::decoded::DecodedBlock;
use crate::causes::evidence::{Evidence, Run};
use crate::causes::least_squares::dot;

pub(super) const DEFINITION: Definition = Definition {
    kind: "rotation",
    manual: "Pairs of elements in a row are wrong but keep their norm, or else each whole row does. A rotary embedding \
        turns by the wrong angle, from a wrong position, base or sign, or it pairs the wrong elements.",
    guess,
};

/// Fewer kept norms than this could be chance.
const MIN_WITNESSES: usize = 12;

/// The elements of a row that turn together.
#[derive(Clone, Copy)]
enum Grouping {
    /// Element `i` and `i + distance`, in each stretch of twice the distance.
    Pairs(usize),
    Row,
}

/// The squared norms of a group: of its output, its golden and its error.
#[derive(Clone, Copy)]
struct Squares([f64; 3]);

impl Squares {
    #[inline(always)]
    fn of_pair(actual: [f64; 2], golden: [f64; 2]) -> Self {
        let square = |[first, second]: [f64; 2]| first * first + second * second;
        Self([square(actual), square(golden), square([actual[0] - golden[0], actual[1] - golden[1]])])
    }

    fn of_row(actual: &[f64], golden: &[f64]) -> Self {
        let (own, wanted) = (dot(actual, actual), dot(golden, golden));
        Self([own, wanted, own + wanted - 2.0 * dot(actual, golden)])
    }

    /// `slack` is the share of a norm that rounding may change.
    #[inline(always)]
    fn keeps_norm(self, slack: f64) -> bool {
        (self.0[0] - self.0[1]).abs() <= 2.0 * slack * self.0[1]
    }

    /// Whether an error of this size in another direction would have changed the norm. A long group averages it out.
    fn is_witness(self, slack: f64, size: usize) -> bool {
        self.0[2] / size as f64 > (4.0 * slack).powi(2) * self.0[1]
    }
}

fn pairs(length: usize, distance: usize) -> impl Iterator<Item = [usize; 2]> {
    let starts = (0..length / (2 * distance)).map(move |stretch| stretch * 2 * distance);
    starts.flat_map(move |start| (start..start + distance).map(move |first| [first, first + distance]))
}

fn holds(rows: &[Run], grouping: Grouping, slack: f64) -> bool {
    let groups = |row: &Run| match grouping {
        Grouping::Row => vec![(Squares::of_row(&row.actual, &row.golden), row.golden.len())],
        Grouping::Pairs(distance) => pairs(row.golden.len(), distance)
            .take(64)
            .map(|pair| (Squares::of_pair(pair.map(|at| row.actual[at]), pair.map(|at| row.golden[at])), 2))
            .collect(),
    };
    let witnesses: Vec<Squares> = rows
        .iter()
        .flat_map(groups)
        .filter(|(group, size)| group.is_witness(slack, *size))
        .map(|group| group.0)
        .collect();
    let kept = witnesses.iter().filter(|group| group.keeps_norm(slack)).count();
    // An operator that normalises its rows gives them one norm, right or wrong.
    let like_first =
        witnesses.iter().filter(|group| Squares([group.0[1], witnesses[0].0[1], 0.0]).keeps_norm(4.0 * slack));
    kept >= MIN_WITNESSES && kept * 100 >= witnesses.len() * 95 && like_first.count() * 10 < witnesses.len() * 8
}

fn guess<'e>(evidence: &'e Evidence<'e>) -> Vec<Guess<'e>> {
    let (length, tolerance) = (evidence.row_length() as usize, evidence.noisy_fit_tolerance());
    let sample = evidence.some_mismatches(64);
    // A lost sign keeps every norm too.
    let flipped = sample.iter().filter(|point| tolerance.accepts(**point, -point.golden, 1.0)).count();
    if !evidence.dtype().is_real_float() || !evidence.is_beyond_rounding() || 2 * flipped > sample.len() {
        return Vec::new();
    }
    let slack_of = |grouping| tolerance.epsilon * if matches!(grouping, Grouping::Row) { 0.25 } else { 1.0 } + 1e-5;
    let distances =
        [1, length / 2, length / 4, 8, 16, 32, 64].into_iter().filter(|&half| half > 0 && 2 * half <= length);
    let mut groupings = distances.map(Grouping::Pairs).chain([Grouping::Row]);
    let Some(grouping) = groupings.find(|&grouping| holds(evidence.wrong_rows(), grouping, slack_of(grouping))) else {
        return Vec::new();
    };
    let message = match grouping {
        Grouping::Pairs(distance) => format!(
            "each pair of elements i and i + {distance} in a row keeps its norm but is turned, as if a rotary \
             embedding had the wrong position, base or sign"
        ),
        Grouping::Row => "each row keeps its norm but is turned, as if a rotary embedding paired the wrong elements \
            (neighbours against halves)"
            .to_owned(),
    };
    let slack = slack_of(grouping);
    let test = move |decoded: &DecodedBlock, fits: &mut [bool]| {
        fits.iter_mut().zip(decoded.mismatches).for_each(|(fits, mismatches)| *fits = !mismatches);
        for row in decoded.wrong_stretches(length as u64, length as u64) {
            let (actual, golden) = (&decoded.actual[row.clone()], &decoded.golden[row.clone()]);
            let fits = &mut fits[row];
            match grouping {
                // A row that the end of a block has cut cannot speak against the guess.
                _ if actual.len() < length => fits.fill(true),
                Grouping::Row if Squares::of_row(actual, golden).keeps_norm(slack) => fits.fill(true),
                Grouping::Row => {}
                Grouping::Pairs(distance) => pairs(length, distance).for_each(|pair| {
                    let is_kept =
                        Squares::of_pair(pair.map(|at| actual[at]), pair.map(|at| golden[at])).keeps_norm(slack);
                    pair.into_iter().for_each(|at| fits[at] |= is_kept);
                }),
            }
        }
    };
    vec![Guess::new(Specificity::LooseTransform, Check::Values(Box::new(test)), message)]
}
