//! Checks every vector path that this CPU has against the scalar definition.

use std::io::Write;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::criterion::Bands;
use super::record::Errors;
use super::scan::{Observer, Scan, ScanPath};
use super::*;
use crate::context::Context;
use crate::dtype::{Dtype, Scalar};
use crate::tensor::{BLOCK, LONG_BLOCK, Tensor};

static CONTEXT: std::sync::LazyLock<Context> = std::sync::LazyLock::new(Context::default);

#[derive(Debug, Clone, Copy)]
struct Case {
    seed: u64,
    len: usize,
    actual: Dtype,
    golden: Dtype,
    scale: f64,
    noise: f64,
    /// The share of elements replaced by NaN, infinities, zeros and random bits.
    oddities: f64,
    masked: bool,
}

fn cases() -> impl Strategy<Value = Case> {
    use Dtype::*;

    let actual = prop_oneof![
        prop::sample::select(Dtype::all().collect::<Vec<_>>()),
        prop::sample::select(vec![Float32, Float16, Float64, Complex64])
    ];
    let golden = prop::sample::select(vec![None, None, Some(Float32), Some(Float64), Some(Int64)]);
    let len = prop_oneof![1..40usize, BLOCK - 9..BLOCK + 9, 2 * BLOCK..LONG_BLOCK + BLOCK];
    let scale = prop::sample::select(vec![1.0, 1.0, 1.0, 50.0, 1e5, 1e-5, 1e-20, 1e-42, 1e18, 1e37, 1e-300, 1e300]);
    let noise = prop::sample::select(vec![0.0, 1e-7, 1e-3, 0.1, 10.0]);
    let oddities = prop::sample::select(vec![0.0, 0.0, 0.0005, 0.3]);
    (any::<u64>(), len, actual, golden, scale, noise, oddities, any::<bool>()).prop_map(
        |(seed, len, actual, golden, scale, noise, oddities, masked)| Case {
            seed,
            len,
            actual,
            golden: golden.unwrap_or(actual),
            scale,
            noise,
            oddities,
            masked,
        },
    )
}

fn tensor(dtype: Dtype, values: impl Iterator<Item = f64>) -> Tensor<'static> {
    let mut bytes = Vec::new();
    let mut imaginary = 0.0;
    for value in values {
        let value = if dtype.is_integer() { value.round() } else { value };
        for part in [value].into_iter().chain(dtype.is_complex().then_some(imaginary)) {
            dtype
                .part()
                .encode(part.into(), &mut bytes)
                .or_else(|| dtype.part().encode(1.0.into(), &mut bytes))
                .unwrap();
        }
        imaginary = value;
    }
    Tensor::from_bytes("test", dtype, vec![(bytes.len() / dtype.width()) as u64], bytes)
}

fn pair(case: Case) -> Pair<'static> {
    let mut random = fastrand::Rng::with_seed(case.seed);
    let disturb = |value: f64, noise: f64, random: &mut fastrand::Rng| match random.f64() < case.oddities {
        true => [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0, -0.0, f32::from_bits(random.u32(..)).into()]
            [random.usize(..6)],
        false => value * (1.0 + noise * (random.f64() - 0.5)),
    };
    let goldens: Vec<f64> = (0..case.len).map(|_| disturb(case.scale, 8.0, &mut random)).collect();
    let mut near = |dtype| tensor(dtype, goldens.iter().map(|&golden| disturb(golden, case.noise, &mut random)));
    let mut pair = Pair::new(&CONTEXT, near(case.actual), tensor(case.golden, goldens.iter().copied()));
    pair.third_party = Some(near(case.actual));
    let allowance = |golden: &f64| [0.0, 0.1, 0.4, 1.0][random.usize(..4)] * case.noise * golden.abs().min(f64::MAX);
    pair.allowance = Some(tensor(Dtype::Float64, goldens.iter().map(allowance)));
    if case.masked {
        let mask = tensor(Dtype::Bool, (0..case.len).map(|_| f64::from(random.u8(..4) > 0)));
        pair.region.restrict_to_mask(&CONTEXT, &mask, &mask.shape).unwrap();
    }
    pair
}

fn criteria(case: Case) -> Vec<Criterion> {
    let within = [(0.0, 0.0), (1e-5, 1.3e-6), (0.0, case.noise / 4.0), (1.0, 0.0), (1e-40, 1e-12), (1e30, 20.0)];
    let mut tests: Vec<Test> = within.into_iter().map(|(atol, rtol)| Test::within(atol, rtol)).collect();
    tests.extend([Test::Never, Test::PerElement(LinearBound::default()), Test::Relative { limit: case.noise / 4.0 }]);
    tests.extend(case.actual.format().into_iter().flat_map(|format| [0.0, 1.0].map(|max| Test::Ulps { max, format })));
    tests.extend(case.actual.is_float8().then_some(Test::Steps(case.actual)));
    tests.extend(
        (case.actual == case.golden || case.actual.is_integer() && case.golden.is_integer()).then_some(Test::Identical),
    );
    // Every standard's own test too, so that a new one is covered as soon as it is registered.
    let fitting = standards::REGISTRY.iter().filter(|standard| standard.fits(case.actual));
    for standard in fitting.map(|standard| (standard.build)(&mut standards::Settings::default(), case.actual)) {
        let test = standard.criterion().test;
        if test != Test::Identical && !tests.contains(&test) {
            tests.push(test);
        }
    }
    let bands = Bands { small_value: case.scale / 2.0, small_value_atol: case.scale * case.noise / 16.0 };
    let cross = Criterion { bands: Some(bands), ..Criterion::new(Test::Never) };
    let two_way = tests.into_iter().map(|test| Criterion {
        equal_nan: !case.seed.is_multiple_of(4),
        counts_differing: !case.actual.is_complex() && test != Test::Identical,
        ..Criterion::new(test)
    });
    two_way.chain(case.actual.is_real_float().then_some(cross)).collect()
}

/// What every path must agree on to the last bit.
fn exact_part(record: &Record) -> String {
    let Record { compared, masked, mismatches, nonfinite_mismatches, actual, golden, largest, cross, .. } = record;
    let counts = [
        compared,
        &record.differing,
        masked,
        mismatches,
        nonfinite_mismatches,
        &actual.nan,
        &actual.infinite,
        &golden.nan,
        &golden.infinite,
    ];
    let cross = [cross.ours, cross.theirs].map(|side| (side.errors.count, side.small_mismatches));
    format!("{counts:?} {cross:?} {largest:?} {:?}", record.worst.sorted())
}

fn sums(record: &Record) -> Vec<f64> {
    let of = |errors: &Errors| [errors.mean(), errors.rmse(), errors.relative_mean(), errors.relative_max];
    let errors = [&record.errors, &record.cross.ours.errors, &record.cross.theirs.errors].into_iter().flat_map(of);
    // No one can use a measure this small, and `f32` lanes let it underflow.
    errors.chain([record.max_scaled_error.max(1e-20), record.cosine().unwrap_or(0.0)]).collect()
}

/// Lists the positions that a scan flags, which is what a diagnosis starts from.
struct FlaggedPositions;

impl Observer for FlaggedPositions {
    type Tile = Vec<u64>;
    type Output = Vec<u64>;

    const TAKES_LONG_BLOCKS: bool = true;

    fn start(&self) -> Vec<u64> {
        Vec::new()
    }

    fn add(&self, tile: &mut Vec<u64>, block: &exact::Block, mismatches: &[bool]) {
        vector::for_each_set(mismatches, |at| tile.push(block.start + at as u64));
    }

    fn finish(&self, tile: Vec<u64>) -> Vec<u64> {
        tile
    }

    fn merge(&self, first: Vec<u64>, second: Vec<u64>) -> Vec<u64> {
        [first, second].concat()
    }
}

fn assert_paths_agree(pair: &Pair, criterion: Criterion) {
    let run = |path| Scan { pair, criterion, top: 5, path }.run_observed(&FlaggedPositions).unwrap();
    let (exact, _, flagged_exactly) = run(ScanPath::Exact);
    assert_eq!(flagged_exactly.len() as u64, exact.mismatches, "{criterion:?}");
    for cpu in Cpu::available() {
        let (fast, _, flagged) = run(ScanPath::Vector(cpu));
        assert_eq!(flagged, flagged_exactly, "{cpu:?} under {criterion:?}");
        assert_eq!(exact_part(&fast), exact_part(&exact), "{cpu:?} under {criterion:?}");
        for (which, (fast, exact)) in sums(&fast).into_iter().zip(sums(&exact)).enumerate() {
            let is_close =
                Scalar::Float(fast).same_value(exact.into()) || (fast - exact).abs() <= 1e-6 * exact.abs() + 1e-320;
            assert!(
                is_close || criterion.test == Test::Identical,
                "sum {which}: {fast} for {exact}, {cpu:?}, {criterion:?}"
            );
        }
    }
    if criterion.bands.is_none() {
        let flag_tile = |blocks: &crate::tensor::Blocks| {
            let (mut flagger, mut count) = (MismatchFlagger::default(), 0);
            blocks.for_each(|block| count += vector::count_set(flagger.flag(&criterion, &pair.block(&block))));
            count
        };
        assert_eq!(pair.sweep(&[], flag_tile, |a, b| a + b).unwrap(), exact.mismatches, "{criterion:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn vector_paths_equal_the_definition(case in cases()) {
        let pair = pair(case);
        criteria(case).into_iter().for_each(|criterion| assert_paths_agree(&pair, criterion));
    }
}

#[test]
fn one_bad_element_is_found_in_every_lane_and_at_every_edge() {
    // Past the test harness's capture, so that a green run says what it covered.
    for (name, cpu) in Cpu::candidates() {
        let outcome = if cpu.is_some() { "tested" } else { "SKIPPED, since this CPU lacks it" };
        writeln!(std::io::stderr(), "the {name} vector path: {outcome}").unwrap();
    }

    let len = LONG_BLOCK + 11;
    let criterion = Criterion::new(Test::within(0.25, 0.25));
    for position in (0..17).chain(127..130).chain(BLOCK - 2..BLOCK + 2).chain(len - 13..len) {
        for (bad, mismatches) in [(1.5, 0), (1.5f32.next_up().into(), 1), (f64::NAN, 1), (f64::INFINITY, 1), (3e38, 1)]
        {
            let actual = tensor(Dtype::Float32, (0..len).map(|at| if at == position { bad } else { 1.0 }));
            let pair = Pair::new(&CONTEXT, actual, tensor(Dtype::Float32, (0..len).map(|_| 1.0)));
            for path in Cpu::available().map(ScanPath::Vector).chain([ScanPath::Exact]) {
                let record = Scan { pair: &pair, criterion, top: 1, path }.run().unwrap().0;
                let found: Vec<u64> = record.worst.sorted().iter().map(|element| element.position).collect();
                assert_eq!(found, vec![position as u64; mismatches], "{bad} on {path:?}");
            }
        }
    }
}

#[test]
fn a_narrow_block_that_is_nearly_equal_gives_the_definitions_record() {
    let len = LONG_BLOCK + BLOCK + 11;
    let value = |at: usize| (at % 7) as f64 - 2.0;
    for dtype in [Dtype::Float16, Dtype::Bfloat16, Dtype::Float8E5m2, Dtype::Float8E4m3fn, Dtype::Int8, Dtype::Int16] {
        for changed in
            [&[0][..], &[127], &[128, 1900], &[319, 320], &[BLOCK - 1, BLOCK], &[LONG_BLOCK - 1], &[len - 1], &[]]
        {
            for shared in [1.0, f64::NAN, 1e-30, 1e30] {
                let golden = |at| if at == 700 { shared } else { value(at) };
                let actual = (0..len).map(|at| if changed.contains(&at) { 8.0 } else { golden(at) });
                let pair = Pair::new(&CONTEXT, tensor(dtype, actual), tensor(dtype, (0..len).map(golden)));
                for test in [Test::within(0.5, 0.0), Test::Relative { limit: 0.0 }, Test::Never] {
                    assert_paths_agree(&pair, Criterion { equal_nan: false, ..Criterion::new(test) });
                }
            }
        }
    }
}

#[test]
fn an_error_is_judged_exactly_whatever_came_before_it() {
    let len = LONG_BLOCK + 40;
    let ulps = |max| Test::Ulps { max, format: Dtype::Float32.format().unwrap() };
    let tests = [Test::within(0.0, 0.1), Test::within(0.1, 0.3), Test::Relative { limit: 0.1 }, ulps(3.0), ulps(1e17)];
    for (test, dtype) in tests.into_iter().flat_map(|test| [(test, Dtype::Float32), (test, Dtype::Float64)]) {
        for golden in [0.7f32, -3.0, 1e-12, 1e-44, 0.0].map(f64::from) {
            let allowed = test.allowance(golden.into()).unwrap();
            let at_limit = (golden + allowed) as f32;
            // The earlier error sets the level that the last block is watched at.
            for earlier in [0.0, 0.5, 0.999_99, 50.0].map(|share| golden + share * allowed) {
                for last in [at_limit.next_down(), at_limit, at_limit.next_up(), (golden + 0.6 * allowed) as f32] {
                    let side = |first: f64, last: f64| {
                        tensor(dtype, [first].into_iter().chain(std::iter::repeat_n(1.0, len - 2)).chain([last]))
                    };
                    let pair = Pair::new(&CONTEXT, side(earlier, last.into()), side(golden, golden));
                    assert_paths_agree(&pair, Criterion::new(test));
                }
            }
        }
    }
}

#[test]
fn an_earlier_tile_still_offers_an_error_that_ties_with_the_worst() {
    let element = |position, distance: f64| {
        let (actual, golden) = (distance.into(), 0.0.into());
        worst::ComparedElement { position, actual, golden, distance: Some(Distance::between(actual, golden)) }
    };
    let mut later_tile = worst::WorstElements::new(2);
    [element(100, 3.0), element(101, 2.0)].into_iter().for_each(|element| later_tile.offer(element));
    assert!((1.999..2.0).contains(&later_tile.for_another_part().distance_to_beat()));
}

#[test]
fn products_may_overflow_a_lane_where_squares_do_not() {
    for step in [1, 16, 32, 64, 128, 256] {
        let side = |values: [f64; 2]| {
            let value = |at: usize| values.get(at % (2 * step)).filter(|_| at < 16 * step).copied().unwrap_or(0.0);
            tensor(Dtype::Float32, (0..BLOCK).map(value))
        };
        assert_paths_agree(
            &Pair::new(&CONTEXT, side([1e19, 1.5e19]), side([1.8e19, 0.0])),
            Criterion::new(Test::Never),
        );
    }
}

#[test]
fn a_complex_error_whose_square_underflows_still_fails() {
    // The first error is the largest, so that the later ones are no news.
    let side =
        |first: f64, tiny: f64| tensor(Dtype::Complex128, (0..BLOCK).map(|at| if at == 0 { first } else { tiny }));
    let pair = Pair::new(&CONTEXT, side(1.01, 3e-200), side(1.0, 1e-200));
    assert_eq!(count_mismatches(&pair, Criterion::new(Test::within(0.0, 0.1))).unwrap(), BLOCK as u64 - 2);
}

#[test]
fn an_allowance_of_nan_allows_nothing() {
    let ones = || tensor(Dtype::Float32, (0..40).map(|_| 1.0));
    let criterion = Criterion::new(Test::within(f64::NAN, 0.0));
    assert_eq!(count_mismatches(&Pair::new(&CONTEXT, ones(), ones()), criterion).unwrap(), 40);
}

#[test]
fn sums_of_equal_terms_do_not_drift() {
    for value in [0.1, 1.0 / 3.0, 0.7, 1e-3] {
        let constant = |value: f64| tensor(Dtype::Float32, (0..8 * BLOCK).map(move |_| value));
        assert_paths_agree(&Pair::new(&CONTEXT, constant(value * 1.01), constant(value)), Criterion::new(Test::Never));
    }
}

#[test]
fn what_any_tile_finds_reaches_the_whole() {
    let len = (3 << 20) + 5;
    let ones = vec![1.0f32; len];
    let with = |position: usize, value: f32| {
        let mut values = ones.clone();
        values[position] = value;
        Tensor::from_bytes("test", Dtype::Float32, vec![len as u64], bytemuck::cast_slice(&values).to_vec())
    };
    let criterion = Criterion::new(Test::within(0.5, 0.0));
    for (position, bad) in
        [0, 1 << 20, len - 1].into_iter().flat_map(|position| [(position, 3.0), (position, f32::NAN)])
    {
        let pair = Pair::new(&CONTEXT, with(position, bad), with(position, 1.0));
        let record = Scan { pair: &pair, criterion, top: 1, path: ScanPath::Vector(Cpu::best()) }.run().unwrap().0;
        let counts = (record.compared, record.mismatches, record.nonfinite_mismatches);
        assert_eq!(counts, (len as u64, 1, u64::from(bad.is_nan())), "{bad} at {position}");
        assert_eq!(record.worst.sorted()[0].position, position as u64);
        assert_eq!(record.max_abs_error().to_f64(), if bad.is_nan() { 0.0 } else { 2.0 });
    }

    let scan =
        |pair: &Pair, criterion| Scan { pair, criterion, top: 1, path: ScanPath::Vector(Cpu::best()) }.run().unwrap().0;
    let mut pair = Pair::new(&CONTEXT, with(len - 1, -3.0), with(0, 1.0));
    let (record, count) = (scan(&pair, criterion), len as f64);
    assert_eq!((record.errors.count, record.errors.sum), (len as u64, 4.0));
    assert!((record.cosine().unwrap() - (count - 4.0) / (count * (count + 8.0)).sqrt()).abs() < 1e-9);

    pair.third_party = Some(with(len - 1, 2.0));
    let bands = Some(Bands { small_value: 0.5, small_value_atol: 0.5 });
    let cross = scan(&pair, Criterion { bands, ..Criterion::new(Test::Never) }).cross;
    assert_eq!((cross.ours.errors.sum, cross.theirs.errors.sum), (4.0, 1.0));

    pair.region.restrict_to_mask(&CONTEXT, &with(len - 1, 0.0), &[len as u64]).unwrap();
    pair.padding = Padding::Exactly(0.0.into());
    assert_eq!(scan(&pair, criterion).padding.first.map(|(position, _)| position), Some(len as u64 - 1));
}

#[test]
fn a_sum_that_lanes_round_under_its_limit_still_fails() {
    type Statistic = fn(&Record) -> f64;
    let rows: [(&str, &str, Statistic); 3] = [
        ("stat_rel_err", "threshold", |record| record.errors.relative_mean()),
        ("cosine", "rtol", |record| 1.0 - record.cosine().unwrap()),
        ("cross_check", "rmse_ratio", |record| record.cross.ours.errors.rmse() / record.cross.theirs.errors.rmse()),
    ];
    for (name, parameter, statistic) in rows {
        let standard = |limit: f64| {
            let mut settings = standards::Settings::default();
            settings.set(parameter, standards::Param::Number(limit));
            (standards::Definition::named(name).unwrap().build)(&mut settings, Dtype::Float32)
        };
        let mut rounded_down = 0;
        for golden in (1..40).map(|step| f64::from(step) / 7.0) {
            let off_by =
                |error: f64| tensor(Dtype::Float32, (0..BLOCK).map(|at| golden * (1.0 + error * (at % 2) as f64)));
            let third_party = (name == "cross_check").then(|| off_by(0.11));
            let pair = Pair { third_party, ..Pair::new(&CONTEXT, off_by(0.1), off_by(0.0)) };
            let criterion = standard(0.1).criterion();
            let measured = |path| statistic(&Scan { pair: &pair, criterion, top: 0, path }.run().unwrap().0);
            // The greatest limit that is violated: only that of `stat_rel_err` is exclusive.
            let exact = measured(ScanPath::Exact);
            let limit = if name == "stat_rel_err" { exact } else { exact.next_down() };
            rounded_down += usize::from(measured(ScanPath::Vector(Cpu::best())) < limit);
            assert!(compare(&pair, &*standard(limit), 0).unwrap().violation.is_some(), "{name} at {golden}");
        }
        assert!(rounded_down > 0, "{name}");
    }
}
