//! The faults that the suite injects. Each gives `None` for a shape that has no room for it, before any comparison.

use super::normal;
use super::trial::Trial;
use crate::dtype::Dtype::{self, *};
use crate::tensor::{row_major_strides, unravel};
use crate::tolerance::Tolerance;
use crate::words::comma_list;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Truth {
    /// The cause that has the fault's name.
    Named,
    /// No structural cause is right.
    Unstructured,
    /// Several causes fit equally, so none may be named.
    Ambiguous,
}

pub(super) struct Fault {
    pub name: &'static str,
    pub truth: Truth,
    pub dtypes: &'static [Dtype],
    pub inject: fn(&mut Trial) -> Option<()>,
}

const FLOATS: &[Dtype] = &[Float32, Float16, Bfloat16];
const WIDE: &[Dtype] = &[Float32, Float16, Bfloat16, Int32];
const USUAL: &[Dtype] = &[Float32, Float32, Float16, Float16, Bfloat16, Bfloat16, Int32, Int8];
const SIBLINGS: &[Dtype] = &[Float16, Bfloat16, Float16, Bfloat16, Float8E4m3fn, Float8E4m3fnuz, Float8E5m2];

macro_rules! faults {
    ($($truth:ident $inject:ident $dtypes:expr;)*) => {
        &[$(Fault { name: stringify!($inject), truth: Truth::$truth, dtypes: $dtypes, inject: $inject }),*]
    };
}

pub(super) const FAULTS: &[Fault] = faults! {
    Named unwritten USUAL;
    Named tail USUAL;
    Named block USUAL;
    Named periodic USUAL;
    Named transposed USUAL;
    Named fractal_nz USUAL;
    Named shifted USUAL;
    Named byte_order WIDE;
    Named dtype_confusion SIBLINGS;
    Named nibble_swap &[Int4, Float4E2m1];
    Named scale WIDE;
    Named offset WIDE;
    Named row_scale FLOATS;
    Named flush_to_zero FLOATS;
    Named saturation USUAL;
    Named narrow_intermediate &[Float32];
    Named rounding_noise FLOATS;
    Named low_precision FLOATS;
    Named special_values USUAL;
    Named extra_terms FLOATS;
    Unstructured independent USUAL;
    Unstructured outliers USUAL;
    Unstructured single_element USUAL;
    Unstructured replaced_terms USUAL;
    Ambiguous regular_golden WIDE;
};

fn unwritten(trial: &mut Trial) -> Option<()> {
    // A buffer of NaN has two readings, and a test of its own.
    let fill = trial.pick(&[0.0, 0.0, 1.0, -7.0, -1.0]);
    trial.story = format!("all {fill}");
    trial.map(|_| fill);
    Some(())
}

/// Where a loop over whole tiles stops. If they divide the size, it misses the last.
fn tail_start(trial: &mut Trial, size: u64) -> Option<u64> {
    let tile = trial.pick(&[4, 8, 16, 32, 48, 64, 128, 256, 1024]);
    (tile < size).then(|| (size - 1) / tile * tile)
}

fn tail(trial: &mut Trial) -> Option<()> {
    let rank = trial.shape.len();
    match trial.rng.u32(..4) {
        0 => {
            let start = tail_start(trial, trial.len())?;
            trial.story = format!("flat[{start}:]");
            trial.spoil(|at| at >= start);
        }
        1 => {
            let axes = [rank.checked_sub(2)?, rank - 1];
            let [rows, columns] = axes.map(|axis| tail_start(trial, trial.shape[axis]));
            let (rows, columns, [row, column]) = (rows?, columns?, axes.map(|axis| trial.index_on(axis)));
            trial.story = format!("rows {rows}: and columns {columns}:");
            trial.spoil(|at| row(at) >= rows || column(at) >= columns);
        }
        _ => {
            let axis = trial.axis_of_at_least(5)?;
            let (start, index) = (tail_start(trial, trial.shape[axis])?, trial.index_on(axis));
            (trial.story, trial.detail) = (format!("axis {axis} from {start}"), Some(format!("{start}:")));
            trial.spoil(|at| index(at) >= start);
        }
    }
    Some(())
}

/// One of 3 to 16 equal shares, and not the last.
fn share(trial: &mut Trial, size: u64) -> std::ops::Range<u64> {
    let cores = trial.rng.u64(3..=size.min(16));
    let (core, length) = (trial.rng.u64(..cores - 1), size / cores);
    core * length..(core + 1) * length
}

fn block(trial: &mut Trial) -> Option<()> {
    match trial.rng.u32(..4) {
        0 => {
            let length = (trial.len() / trial.rng.u64(12..40)).next_power_of_two();
            let mut slots: Vec<u64> = (0..trial.len() / length - 1).collect();
            trial.rng.shuffle(&mut slots);
            slots.truncate(trial.rng.usize(1..=3));
            trial.story = format!("runs {slots:?} of {length}");
            trial.spoil(|at| slots.contains(&(at / length)));
        }
        1 => {
            let axis = trial.axis_of_at_least(3)?;
            let (span, index) = (share(trial, trial.shape[axis]), trial.index_on(axis));
            trial.story = format!("axis {axis} in {span:?}");
            trial.detail =
                (span.end - span.start > 1 && span.start > 0).then(|| format!("{}:{}", span.start, span.end));
            trial.spoil(|at| span.contains(&index(at)));
        }
        _ => {
            let axes = [trial.axis_of_at_least(3)?, trial.axis_of_at_least(3)?];
            (axes[0] != axes[1]).then_some(())?;
            let spans = axes.map(|axis| share(trial, trial.shape[axis]));
            let indices = axes.map(|axis| trial.index_on(axis));
            trial.story = format!("axes {axes:?} in {spans:?}");
            trial.spoil(|at| spans.iter().zip(&indices).all(|(span, index)| span.contains(&index(at))));
        }
    }
    Some(())
}

fn periodic(trial: &mut Trial) -> Option<()> {
    let (period, residues) = if trial.rng.bool() {
        let period = trial.pick(&[2, 3, 4, 8, 16, 32, 64]);
        let first = trial.rng.u64(1..period);
        (period, first..if trial.rng.bool() { first + 1 } else { period })
    } else {
        let (tile, slots) = (trial.pick(&[8, 32, 96, 128, 256, 1024]), trial.pick(&[2, 2, 3, 4]));
        let slot = trial.rng.u64(..slots);
        (tile * slots, slot * tile..(slot + 1) * tile)
    };
    // Four laps or more, since fewer are just as well a tail or a few blocks of an axis.
    let axis = trial.axis_of_at_least(4 * period).filter(|_| trial.rng.bool());
    let mut extents = row_major_strides(&trial.shape).into_iter().rev().chain([trial.len()]);
    let repeats_within = extents.find(|extent| extent % period == 0).unwrap_or(trial.len());
    (axis.is_some() || repeats_within >= 4 * period).then_some(())?;
    let index = axis.map(|axis| trial.index_on(axis));
    trial.story = format!("axis {axis:?} modulo {period} in {residues:?}");
    trial.spoil(|at| residues.contains(&(index.as_ref().map_or(at, |index| index(at)) % period)));
    Some(())
}

fn transposed(trial: &mut Trial) -> Option<()> {
    let mut order: Vec<usize> = (0..trial.shape.len()).collect();
    trial.rng.shuffle(&mut order);
    (!order.iter().filter(|&&axis| trial.shape[axis] > 1).is_sorted()).then_some(())?;
    let strides = row_major_strides(&trial.shape);
    let shape: Vec<u64> = order.iter().map(|&axis| trial.shape[axis]).collect();
    let source = |at| unravel(at, &shape).iter().zip(&order).map(|(index, &axis)| index * strides[axis]).sum::<u64>();
    trial.out = (0..trial.len()).map(|at| trial.out[source(at) as usize]).collect();
    if trial.rng.bool() {
        trial.out_shape = shape;
    }
    trial.story = format!("order {order:?} as {:?}", trial.out_shape);
    trial.detail = (!trial.shape.contains(&1)).then(|| format!("golden.transpose({})", comma_list(&order)));
    Some(())
}

fn fractal_nz(trial: &mut Trial) -> Option<()> {
    let (c0, &[.., rows, columns]) = (trial.pick(&[16, 32]), &trial.shape[..]) else { return None };
    (rows > 1 && columns > c0).then_some(())?;
    let (batch, strips, padded_rows) = (trial.len() / rows / columns, columns.div_ceil(c0), rows.next_multiple_of(16));
    let mut stored = vec![0.0; (batch * strips * padded_rows * c0) as usize];
    for (at, &value) in (0..).zip(&trial.out) {
        let (matrix, row, column) = (at / columns / rows, at / columns % rows, at % columns);
        stored[(((matrix * strips + column / c0) * padded_rows + row) * c0 + column % c0) as usize] = value;
    }
    match trial.rng.u32(..3) {
        0 => trial.out_shape = vec![batch, strips, padded_rows / 16, 16, c0],
        1 => trial.out_shape = vec![stored.len() as u64],
        // The host copied back only as many elements as the matrices have.
        _ => stored.truncate(trial.out.len()),
    }
    (trial.out, trial.detail) = (stored, Some(format!("C0 = {c0}")));
    trial.story = format!("C0 {c0} as {:?}", trial.out_shape);
    Some(())
}

fn shifted(trial: &mut Trial) -> Option<()> {
    let (row, any, count) = (*trial.shape.last()? as i64, trial.rng.i64(1..3000), trial.len() as i64);
    let shift = trial.pick(&[1, 2, 3, 8, 16, 32, 256, row, any]) * trial.pick(&[-1, 1]);
    (4 * shift.abs() <= count).then_some(())?;
    trial.out.rotate_left(shift.rem_euclid(count) as usize);
    trial.story = format!("by {shift}");
    trial.detail = Some(format!("i {} {}]", if shift < 0 { '-' } else { '+' }, shift.abs()));
    if trial.rng.bool() {
        trial.spoil(|at| !(0..count).contains(&(at as i64 + shift)));
    }
    Some(())
}

fn byte_order(trial: &mut Trial) -> Option<()> {
    trial.is_big_endian = true;
    Some(())
}

fn dtype_confusion(trial: &mut Trial) -> Option<()> {
    trial.written_as = match trial.dtype {
        Float16 => Bfloat16,
        Bfloat16 => Float16,
        Float8E4m3fn => trial.pick(&[Float8E4m3fnuz, Float8E5m2]),
        Float8E5m2 => trial.pick(&[Float8E5m2fnuz, Float8E4m3fn]),
        _ => Float8E4m3fn,
    };
    (trial.story, trial.detail) = (format!("is {}", trial.written_as), Some(format!("read as {},", trial.written_as)));
    Some(())
}

fn nibble_swap(trial: &mut Trial) -> Option<()> {
    trial.out.chunks_exact_mut(2).for_each(<[f64]>::reverse);
    Some(())
}

fn scale(trial: &mut Trial) -> Option<()> {
    let axis = trial.axis_of_at_least(3)?;
    let length = trial.shape[axis].min(1000) as f64;
    let factor = trial.pick(&[-1.0, 2.0, 0.5, 0.125, 16.0, 1.1, 0.97, length, 1.0 / length, length.sqrt().recip()]);
    trial.story = format!("times {factor}");
    trial.detail = ((factor * 1000.0).fract() == 0.0).then(|| format!("golden times {factor}"));
    trial.map(|value| value * factor);
    Some(())
}

fn offset(trial: &mut Trial) -> Option<()> {
    let choices: &[f64] = if trial.dtype.is_integer() { &[1.0, -3.0, 128.0] } else { &[0.01, -0.1, 0.5, -1.0, 3.0] };
    let offset = trial.pick(choices);
    (trial.story, trial.detail) = (format!("plus {offset}"), Some(format!("us {},", offset.abs())));
    trial.map(|value| value + offset);
    Some(())
}

fn row_scale(trial: &mut Trial) -> Option<()> {
    let row = *trial.shape.last().filter(|&&row| row >= 4 && row < trial.len())?;
    let (least, greatest) = trial.pick(&[(0.5, 1.0), (0.85, 0.99), (1.1, 1.9), (0.1, 4.0)]);
    trial.story = format!("rows times {least} to {greatest}");
    for row in trial.out.chunks_mut(row as usize) {
        let factor = least + (greatest - least) * trial.rng.f64();
        row.iter_mut().for_each(|value| *value *= factor);
    }
    Some(())
}

fn flush_to_zero(trial: &mut Trial) -> Option<()> {
    let least_normal = trial.dtype.format()?.min_normal();
    let factor = least_normal * trial.pick(&[1.0, 4.0, 30.0]) / trial.size();
    trial.golden.iter_mut().for_each(|value| *value = Float32.round(*value * factor));
    trial.map(|value| if (value * factor).abs() < least_normal { 0.0 } else { value * factor });
    // Any usual atol forgives all that is subnormal.
    if trial.standard != "cosine" {
        trial.tolerance = trial.tolerance.clone().param("atol", 0);
    }
    Some(())
}

fn saturation(trial: &mut Trial) -> Option<()> {
    let mut sizes: Vec<f64> = trial.golden.iter().map(|value| value.abs()).filter(|&size| size > 0.0).collect();
    sizes.sort_by(f64::total_cmp);
    let limit = trial.dtype.round(*sizes.get(sizes.len() * trial.pick(&[50, 80, 95, 99]) / 100)?);
    let (bottom, top) =
        trial.pick(&[(-limit, limit), (f64::MIN, limit), (-limit, f64::MAX), (0.0, f64::MAX), (0.0, limit)]);
    trial.story = format!("clamped to {bottom:.3e}, {top:.3e}");
    trial.map(|value| value.clamp(bottom, top));
    Some(())
}

fn narrow_intermediate(trial: &mut Trial) -> Option<()> {
    let step = trial.pick(&["bfloat16", "float16", "TF32"]);
    (trial.story, trial.detail) = (step.to_owned(), Some(format!(" {step}")));
    trial.map(|value| match step {
        "bfloat16" => Bfloat16.round(value),
        "float16" => Float16.round(value),
        _ => f32::from_bits((value as f32).to_bits() & !0x1fff).into(),
    });
    Some(())
}

/// Errors of a long sum do not shrink with its result, and those of a product do.
fn add_noise(trial: &mut Trial, level: f64, is_relative: bool) {
    let (size, mut rng) = (trial.size(), trial.rng.fork());
    trial.story = format!("level {level:e}, relative: {is_relative}");
    trial.map(|value| value + level * normal(&mut rng) * if is_relative { value } else { size });
}

fn rounding_noise(trial: &mut Trial) -> Option<()> {
    let (epsilon, is_relative) = (trial.dtype.format()?.epsilon(), trial.rng.bool());
    let level = if trial.dtype == Float32 { trial.pick(&[3e-6, 1e-5, 3e-5]) } else { epsilon / 16.0 };
    add_noise(trial, level, is_relative);
    // A right 16-bit kernel fails only a tolerance that was meant for float32.
    if trial.dtype != Float32 {
        (trial.standard, trial.tolerance) = ("tight", Tolerance::default().param("rtol", 1e-4).param("atol", 1e-6));
    }
    Some(())
}

fn low_precision(trial: &mut Trial) -> Option<()> {
    let level = match trial.dtype {
        Float32 => trial.pick(&[1e-4, 3e-4]),
        _ => trial.dtype.format()?.epsilon() * trial.pick(&[0.5, 1.0, 2.0]),
    };
    let is_relative = trial.rng.bool();
    add_noise(trial, level, is_relative);
    Some(())
}

/// What an accumulator held before is independent of the golden.
fn extra_terms(trial: &mut Trial) -> Option<()> {
    let level = trial.pick(&[0.3, 1.0]);
    // In a few hundred elements, added terms look just like missing ones.
    (trial.len() >= 1000).then(|| add_noise(trial, level, false))
}

fn independent(trial: &mut Trial) -> Option<()> {
    trial.out = trial.unrelated();
    Some(())
}

fn scatter(trial: &mut Trial, fills: &[&'static str]) -> Option<()> {
    let rate = trial.pick(&[0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 0.6, 0.9]);
    let hits: Vec<bool> = (0..trial.len()).map(|_| trial.rng.f64() < rate).collect();
    trial.story = format!("rate {rate}");
    trial.spoil_with(fills, |at| hits[at as usize]);
    Some(())
}

fn special_values(trial: &mut Trial) -> Option<()> {
    scatter(trial, &["zero", "nan", "sentinel"])
}

fn outliers(trial: &mut Trial) -> Option<()> {
    scatter(trial, &["garbage", "stale"])
}

fn single_element(trial: &mut Trial) -> Option<()> {
    let (any, last) = (trial.rng.u64(..trial.len()), trial.len() - 1);
    let position = trial.pick(&[0, any, any, last]);
    trial.story = format!("at {position}");
    trial.spoil(|at| at == position);
    Some(())
}

/// Large noise that takes the place of a part of the golden, so that nothing is only missing or only extra.
fn replaced_terms(trial: &mut Trial) -> Option<()> {
    let (kept, other) = (trial.pick(&[0.1f64, 0.3, 0.5]), trial.unrelated());
    trial.story = format!("{kept} kept");
    trial.out.iter_mut().zip(other).for_each(|(out, other)| *out = kept * *out + (1.0 - kept * kept).sqrt() * other);
    Some(())
}

fn regular_golden(trial: &mut Trial) -> Option<()> {
    let variant = trial.rng.usize(..3);
    let pair = |at: u64| match variant {
        0 => ((at % 2) as f64 * 2.0 - 1.0, 1.0 - (at % 2) as f64 * 2.0),
        1 => ((at % 4) as f64, ((at + 1) % 4) as f64),
        _ => (at as f64, at as f64 + 1.0),
    };
    // The ramp must be exact in the output's type.
    (variant < 2 || trial.dtype.bits() == 32).then_some(())?;
    (trial.golden, trial.out) = (0..trial.len()).map(pair).unzip();
    trial.story =
        ["signs, flipped or shifted", "a sawtooth, shifted by 1 or 5", "a ramp, shifted or offset"][variant].into();
    Some(())
}
