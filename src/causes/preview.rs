//! Lets the scan of a large failing pair do the work of the diagnosis too, so that the files are read once.
//!
//! A few blocks are read first. If they fail, they are enough to size the survey's samples and to guess the causes that
//! hold for single values. The scan then surveys each block and tries those guesses while the block is in cache. All of
//! this only saves passes: what the preview did not foresee gets a pass of its own.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::columns::{ColumnCounter, ColumnCounts};
use super::confirm::Tallies;
use super::counts::FitCounts;
use super::decoded::{Decoder, Widener};
use super::evidence::Evidence;
use super::guess::{Check, Guess, Specificity, is_plausible};
use super::kinds::PREVIEWED;
use super::survey::{Survey, Surveyor, suits_f32, unit_hash};
use crate::compare::{
    self, Block, Comparison, Criterion, MismatchFlagger, Observer, OperandBlock, Pair, Standard, Test, count_set,
};
use crate::diagnostic::Result;
use crate::dtype::Lane;
use crate::tensor::{BLOCK, Tensor};
use crate::tolerance::AppliedTolerance;

/// From this size on, the first look costs a passing run well under a hundredth of its time.
const MIN_ELEMENTS: u64 = 1 << 24;

/// The blocks that are read to see whether the pair fails, and then those that the guesses are made from.
const FIRST_BLOCKS: u64 = 8;
const PREVIEWED_BLOCKS: u64 = 48;

/// The survey is kept if the preview's estimate of the mismatches was right to within this factor.
const MAX_MISESTIMATE: u64 = 2;

/// What the scan gathered for the diagnosis.
#[derive(Default)]
pub(crate) struct Gathered {
    pub(super) survey: Survey,
    pub(super) tallies: Tallies,
}

/// [`compare::compare`], with what the same pass could gather for a diagnosis.
pub(crate) fn compare_and_gather(
    pair: &Pair,
    (tolerance, standard): (&AppliedTolerance, &dyn Standard),
    top: usize,
) -> Result<(Comparison, Option<Gathered>)> {
    let criterion = standard.criterion();
    // Whatever cannot be read here is left for the scan to report.
    let Some(excerpt) = Excerpt::if_failing(pair, &criterion) else {
        return Ok((compare::compare(pair, standard, top)?, None));
    };
    let scan = if suits_f32(pair, &criterion) { scan_with::<f32> } else { scan_with::<f64> };
    scan(&excerpt, pair, (tolerance, standard), top)
}

/// Blocks from all over a pair, one after the other.
struct Excerpt {
    starts: Vec<u64>,
    sides: [Vec<u8>; 2],
}

impl Excerpt {
    fn if_failing(pair: &Pair, criterion: &Criterion) -> Option<Self> {
        let is_plain = pair.region.is_whole() && pair.third_party.is_none() && pair.allowance.is_none();
        let is_seekable = pair.actual.is_row_major_and_seekable() && pair.golden.is_row_major_and_seekable();
        if pair.actual.len() < MIN_ELEMENTS || !is_plain || !is_seekable || criterion.test == Test::Never {
            return None;
        }
        let fails = |excerpt: &Self| {
            let mut flagger = MismatchFlagger::default();
            let mismatches: u64 = excerpt.blocks(pair).map(|block| count_set(flagger.flag(criterion, &block))).sum();
            mismatches as f64 > 8.0 + 2.0 * criterion.allowed_share * excerpt.len() as f64
        };
        Self::read(pair, FIRST_BLOCKS).filter(fails)?;
        Self::read(pair, PREVIEWED_BLOCKS).filter(fails)
    }

    /// One block from each of `count` equal parts.
    fn read(pair: &Pair, count: u64) -> Option<Self> {
        let part = pair.actual.len() / BLOCK as u64 / count;
        let start = |number: u64| (number * part + (unit_hash(number) * part as f64) as u64) * BLOCK as u64;
        let starts: Vec<u64> = (0..count).map(start).collect();
        let read = |side: &Tensor| {
            let blocks = starts.iter().map(|&start| side.bytes_at(start, BLOCK).ok());
            blocks.collect::<Option<Vec<_>>>().map(|blocks| blocks.concat())
        };
        Some(Self { sides: [read(&pair.actual)?, read(&pair.golden)?], starts })
    }

    fn len(&self) -> u64 {
        (self.starts.len() * BLOCK) as u64
    }

    fn blocks(&self, pair: &Pair) -> impl Iterator<Item = Block<'_>> {
        let dtypes = [pair.actual.dtype, pair.golden.dtype];
        self.starts.iter().enumerate().map(move |(number, &start)| {
            let [actual, golden] = [0, 1].map(|side| {
                let (dtype, length) = (dtypes[side], BLOCK * dtypes[side].width());
                OperandBlock { dtype, bytes: &self.sides[side][number * length..][..length] }
            });
            Block { start, len: BLOCK, actual, golden, third_party: None, allowance: None, active: None }
        })
    }
}

fn scan_with<L: Lane>(
    excerpt: &Excerpt,
    pair: &Pair,
    (tolerance, standard): (&AppliedTolerance, &dyn Standard),
    top: usize,
) -> Result<(Comparison, Option<Gathered>)> {
    let criterion = Criterion { bands: None, ..standard.criterion() };
    let side = |side: usize, like: &Tensor| {
        Tensor::from_bytes("a preview", like.dtype, vec![excerpt.len()], excerpt.sides[side].clone())
    };
    let record = compare::scan(&Pair::new(pair.context, side(0, &pair.actual), side(1, &pair.golden)), criterion)?;
    let mut surveyor = Surveyor::<L>::new(&pair.actual.shape, criterion.test, [record.compared, record.mismatches]);
    let mut decoder = Decoder::default();
    excerpt.blocks(pair).for_each(|block| surveyor.add(&decoder.decode(&criterion, block)));
    let evidence = Evidence::new(pair.clone(), &record, tolerance, (criterion, record.mismatches), surveyor.finish());

    let guesses =
        PREVIEWED.iter().flat_map(|cause| (cause.guess)(&evidence).into_iter().map(|guess| (cause.kind, guess)));
    let is_due = |guess: &Guess| guess.specificity <= Specificity::Transform && is_plausible(&evidence, guess);
    let guesses: Vec<_> = guesses.filter(|(_, guess)| is_due(guess)).collect();
    let columns = ColumnCounts::empty(&evidence).filter(|_| guesses.is_empty());
    let gatherer = Gatherer::<L> {
        pair,
        test: criterion.test,
        estimate: (record.mismatch_share() * pair.actual.len() as f64) as u64,
        seen: AtomicU64::new(0),
        columns: columns.as_ref(),
        guesses,
        lanes: std::marker::PhantomData,
    };
    let (comparison, gathered) = compare::compare_observed(pair, standard, top, &gatherer)?;
    let (found, estimate) = (comparison.record.mismatches, gatherer.estimate);
    let was_sized_well = found <= MAX_MISESTIMATE * estimate && estimate <= MAX_MISESTIMATE * found;
    Ok((comparison, was_sized_well.then_some(gathered)))
}

struct Gatherer<'a, L> {
    pair: &'a Pair<'a>,
    test: Test,
    /// Of the mismatches in the whole pair, and how many the scan has met so far.
    estimate: u64,
    seen: AtomicU64,
    guesses: Vec<(&'static str, Guess<'a>)>,
    columns: Option<&'a ColumnCounts>,
    lanes: std::marker::PhantomData<fn() -> L>,
}

/// The work on one tile.
struct Gathering<'a, L> {
    surveyor: Surveyor<'a, L>,
    guesses: Vec<((&'static str, String), FitCounts)>,
    columns: Option<ColumnCounter<'a>>,
    wideners: (Widener<L>, Widener<f64>),
    flags: Vec<bool>,
    /// Mismatches that [`Gatherer::seen`] does not hold yet.
    unreported: u64,
}

impl<'a, L: Lane> Observer for Gatherer<'a, L> {
    type Tile = Gathering<'a, L>;
    type Output = Gathered;

    fn start(&self) -> Self::Tile {
        let key = |(kind, guess): &(&'static str, Guess)| ((*kind, (guess.describe)(None)), FitCounts::default());
        Gathering {
            surveyor: Surveyor::new(&self.pair.actual.shape, self.test, [self.pair.actual.len(), self.estimate]),
            guesses: self.guesses.iter().map(key).collect(),
            columns: self.columns.map(ColumnCounter::new),
            wideners: Default::default(),
            flags: Vec::new(),
            unreported: 0,
        }
    }

    fn add(&self, tile: &mut Self::Tile, block: &Block, mismatches: &[bool]) {
        // The survey will be dropped, and its samples must not grow without a limit.
        if self.seen.load(Relaxed) + tile.unreported > MAX_MISESTIMATE * self.estimate {
            return;
        }
        let decoded = tile.wideners.0.decode(*block, mismatches);
        tile.unreported += decoded.mismatch_count;
        tile.surveyor.add(&decoded);
        if let Some(columns) = &mut tile.columns {
            columns.add(block, [mismatches, tile.surveyor.right_elements()]);
        }
        for ((_, guess), (_, tally)) in self.guesses.iter().zip(&mut tile.guesses) {
            if guess.sure_band.is_some_and(|band| band.holds_all(decoded.actual, decoded.golden)) {
                tally.explained += decoded.mismatch_count;
            } else if let Check::Values(test) | Check::Everywhere(test) = &guess.check {
                let decoded = tile.wideners.1.decode(*block, mismatches);
                tile.flags.resize(block.len, false);
                test(&decoded, &mut tile.flags);
                *tally = tally.plus(FitCounts::of_fits(&decoded, &tile.flags));
            }
        }
    }

    fn finish(&self, tile: Self::Tile) -> Gathered {
        let tallies = Tallies { guesses: tile.guesses, columns: tile.columns.map(ColumnCounter::finish) };
        self.seen.fetch_add(tile.unreported, Relaxed);
        Gathered { survey: tile.surveyor.finish(), tallies }
    }

    fn merge(&self, Gathered { survey, mut tallies }: Gathered, next: Gathered) -> Gathered {
        for ((_, own), (_, other)) in tallies.guesses.iter_mut().zip(next.tallies.guesses) {
            *own = own.plus(other);
        }
        tallies.columns = tallies.columns.zip(next.tallies.columns).map(|(own, other)| own.merge(&other));
        Gathered { survey: survey.merge(next.survey), tallies }
    }
}
