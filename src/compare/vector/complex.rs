//! A short cut for complex blocks. It adds up the ordinary elements, and leaves every other to the definition.

use crate::compare::criterion::relative_error;
use crate::compare::exact::{self, Rows};
use crate::compare::record::Errors;
use crate::compare::{Criterion, Distance, Record, Test};
use crate::cpu::Cpu;

/// Both sides must be complex. An element is ordinary if it is finite, moderate, right, and no new largest error.
pub(super) fn add_rows(
    cpu: Cpu,
    record: &mut Record,
    criterion: &Criterion,
    rows: &Rows,
    buffers: &mut [Vec<f64>; 2],
    flags: &mut [bool],
) {
    let test = criterion.test;
    if test == Test::Identical && rows.actual.bytes != rows.golden.bytes {
        return exact::add_rows(record, criterion, rows, flags);
    }
    let [actual, golden] = buffers;
    let actual = rows.actual.dtype.part().widen(cpu, rows.actual.bytes, actual).as_chunks().0;
    let golden = rows.golden.dtype.part().widen(cpu, rows.golden.bytes, golden).as_chunks().0;
    let largest =
        |record: &Record| record.largest.and_then(|miss| miss.distance).map_or(-1.0, |distance| distance.value);
    let squared = |[real, imaginary]: [f64; 2]| {
        let square = real * real + imaginary * imaginary;
        (square, (1e-280..1e280).contains(&square) | ((real == 0.0) & (imaginary == 0.0)))
    };

    let (mut errors, mut best, mut largest_measure) = (Errors::default(), largest(record), 0.0);
    let [mut error_squares, mut actual_squares, mut golden_squares, mut dot_product] = [0.0; 4];
    for at in rows.active_places() {
        let (actual, golden) = (actual[at], golden[at]);
        let squares = [[actual[0] - golden[0], actual[1] - golden[1]], actual, golden].map(squared);
        let (error, size) = (squares[0].0.sqrt(), squares[2].0.sqrt());
        let measure = test.measure(size.into(), size.into(), Distance::between(error.into(), 0.0.into()));
        let may_fail = test.limit().is_some_and(|limit| measure >= limit * (1.0 - super::SLACK));
        if !squares.iter().all(|(_, is_moderate)| *is_moderate) || may_fail || error > best {
            flags[at] = exact::add_element(record, criterion, rows, at);
            best = largest(record);
            continue;
        }
        let relative = relative_error(error, size);
        errors.count += 1;
        errors.sum += error;
        errors.relative_sum += relative;
        errors.relative_max = errors.relative_max.max(relative);
        largest_measure = measure.max(largest_measure);
        error_squares += squares[0].0;
        actual_squares += squares[1].0;
        golden_squares += squares[2].0;
        dot_product += actual[0] * golden[0] + actual[1] * golden[1];
    }
    record.errors.merge(Errors { squares: error_squares.into(), ..errors });
    record.actual.squares += actual_squares.into();
    record.golden.squares += golden_squares.into();
    record.dot_product += dot_product.into();
    record.largest_measure = record.largest_measure.max(largest_measure);
}
