//! Finds the dtype and the shape of files that do not state them. It never guesses.

use crate::diagnostic::{Error, Reason, Result};
use crate::dtype::Dtype;
use crate::tensor::{Entry, NameHints, Stored, Tensor, element_count};
use crate::words::{bracketed, series};

pub(super) const FROM_NAME: &str = "the file's name";

/// Something that the user said about a file.
#[derive(Clone)]
pub(super) struct Told<T> {
    pub value: T,
    /// Such as `--dtype`.
    pub source: &'static str,
    /// It was said of this very output, and not of every output that needs it.
    pub is_specific: bool,
}

#[derive(Clone, Default)]
pub(super) struct Hints {
    pub dtype: Option<Told<Dtype>>,
    pub golden_dtype: Option<Told<Dtype>>,
    pub shape: Option<Told<Vec<u64>>>,
    /// The output may be larger than its golden.
    pub may_be_larger: bool,
}

/// What the spec says of an output. It is asked only when a file needs it.
#[derive(Default)]
pub(super) struct Declared {
    pub dtypes: Vec<Dtype>,
    pub shape: Option<Vec<u64>>,
}

/// An opened file on its way to being a tensor.
pub(super) struct Draft {
    stored: Stored,
    /// With its source, unless the file states it.
    dtype: Option<(Dtype, Option<&'static str>)>,
    shape: Option<(Vec<u64>, &'static str)>,
}

pub(super) struct Typed {
    pub tensor: Tensor<'static>,
    pub dtype_source: Option<&'static str>,
    /// False for a raw file that is flat for want of a shape.
    pub has_stated_shape: bool,
}

impl Draft {
    /// Applies what the user said, and then what the file's name says.
    pub(super) fn new(
        entry: &Entry,
        stored: Stored,
        dtype: Option<&Told<Dtype>>,
        shape: Option<&Told<Vec<u64>>>,
    ) -> Self {
        let is_complete = stored.dtype().is_some() && stored.shape().is_some();
        let file_stem = entry.name_by_file.as_deref().filter(|_| NameHints::of(entry.stem()).dtype.is_none());
        let name = NameHints::of(if is_complete { "" } else { file_stem.unwrap_or(entry.stem()) });
        let own_dtype = stored.dtype().map(|dtype| (dtype, None));
        let own_dtype = own_dtype.or(name.dtype.map(|dtype| (dtype, Some(FROM_NAME))));
        let told_dtype =
            dtype.filter(|told| told.is_specific || own_dtype.is_none() && stored.can_be_read_as(told.value));
        let told_dtype = told_dtype.filter(|told| stored.dtype() != Some(told.value));

        let told_shape = shape.filter(|told| told.is_specific || name.shape.is_none());
        let shape = stored.shape().map(|shape| (shape.to_vec(), "its header"));
        let shape = shape.or(told_shape.map(|told| (told.value.clone(), told.source)));
        Self {
            dtype: told_dtype.map(|told| (told.value, Some(told.source))).or(own_dtype),
            shape: shape.or(name.shape.map(|shape| (shape, FROM_NAME))),
            stored,
        }
    }

    fn count(&self) -> Option<u64> {
        let flat = || self.stored.raw_count(self.dtype?.0);
        self.shape.as_ref().map(|(shape, _)| element_count(shape)).or_else(flat)
    }

    /// Takes the dtype if just one of the candidates can be stored this way.
    fn choose(&mut self, candidates: impl Iterator<Item = Dtype>, count: Option<u64>, source: &'static str) {
        if self.dtype.is_some() {
            return;
        }
        let mut fitting: Vec<Dtype> = candidates.filter(|&dtype| self.stored.could_be(dtype, count)).collect();
        fitting.dedup();
        if let [dtype] = fitting[..] {
            self.dtype = Some((dtype, Some(source)));
        }
    }

    fn choose_by_storage(&mut self) {
        let only_saved_so = [Dtype::Bfloat16, Dtype::Float8E5m2, Dtype::Complex32];
        if self.stored.shape().is_some() {
            self.choose(only_saved_so.into_iter(), None, "how numpy saved it");
        }
    }

    fn follow(&mut self, partner: &Self, count: Option<u64>, source: &'static str) {
        // What JSON numbers imply says nothing of how a kernel stored them.
        let dtype = partner.dtype.filter(|(_, source)| source.is_some() || !partner.stored.is_lists());
        self.choose(dtype.map(|(dtype, _)| dtype).into_iter(), count, source);
    }

    fn stated(mut self) -> (Option<Vec<u64>>, Option<Dtype>) {
        self.choose_by_storage();
        // JSON numbers do not say what type the operator was given them in.
        let dtype = self.dtype.filter(|_| !self.stored.is_lists());
        (self.shape.map(|(shape, _)| shape), dtype.map(|(dtype, _)| dtype))
    }

    /// With no partner and no spec.
    pub(super) fn alone(mut self) -> Result<Typed> {
        self.choose_by_storage();
        self.finish("--dtype")
    }

    fn finish(self, flag: &str) -> Result<Typed> {
        let Some((dtype, dtype_source)) = self.dtype else {
            let fitting = || Dtype::all().filter(|&dtype| self.stored.could_be(dtype, self.count()));
            let is_narrow = self.stored.shape().is_some() && fitting().next().is_some();
            let choices = if is_narrow { format!("; it could be {}", series(fitting(), "or")) } else { String::new() };
            let predicate = format!("holds {}, and nothing settles their dtype{choices}", self.stored.describe());
            return Err(Error::in_file(Reason::AmbiguousDtype, &self.stored.label, predicate)
                .with_fix(format!("pass {flag}, or end the file's name with the dtype, as in `y_float8_e4m3fn`")));
        };
        let has_stated_shape = self.shape.is_some();
        Ok(Typed { tensor: self.stored.into_tensor(dtype, self.shape)?, dtype_source, has_stated_shape })
    }
}

pub(super) fn refuse_another_shape(stored: &Stored, told: Option<&Told<Vec<u64>>>) -> Result<()> {
    let Some((told, own)) = told.zip(stored.shape()).filter(|(told, own)| told.is_specific && told.value != *own)
    else {
        return Ok(());
    };
    let predicate = format!("has the shape {}, but {} says {}", bracketed(own), told.source, bracketed(&told.value));
    Err(Error::in_file(Reason::BadUsage, &stored.label, predicate).with_fix("give a shape only for raw files"))
}

/// Types an output and its golden, each of which may say what the other does not.
pub(super) fn infer_pair(
    (actual_entry, actual): (&Entry, Stored),
    (golden_entry, golden): (&Entry, Stored),
    hints: &Hints,
    declared: impl FnOnce() -> Declared,
) -> Result<(Typed, Typed)> {
    if golden.shape().is_some() {
        refuse_another_shape(&actual, hints.shape.as_ref())?;
    }
    let carried_alike = golden.dtype().is_some_and(Dtype::is_integer) && golden.dtype() == actual.dtype();
    let carried_alike = carried_alike && !actual.is_lists() && !golden.is_lists();
    let inherited = hints.dtype.clone().map(|told| Told { is_specific: told.is_specific && carried_alike, ..told });
    // A golden that is smaller than the output has a shape of its own.
    let golden_shape = hints.shape.as_ref().filter(|_| !hints.may_be_larger || actual.shape().is_some());
    let mut golden = Draft::new(golden_entry, golden, hints.golden_dtype.as_ref().or(inherited.as_ref()), golden_shape);
    let mut actual = Draft::new(actual_entry, actual, hints.dtype.as_ref(), hints.shape.as_ref());

    if [&actual, &golden].iter().any(|draft| draft.dtype.is_none() || draft.shape.is_none()) {
        let declared = declared();
        share_shapes(&mut actual, &mut golden, &declared, hints.may_be_larger);
        let partner_count = |partner: &Draft| partner.count().filter(|_| !hints.may_be_larger);
        let counts = |actual: &Draft, golden: &Draft| {
            (actual.count().or(partner_count(golden)), golden.count().or(partner_count(actual)))
        };
        let (actual_count, golden_count) = counts(&actual, &golden);
        actual.choose(declared.dtypes.iter().copied(), actual_count, "the spec");
        golden.choose(declared.dtypes.iter().copied(), golden_count, "the spec");
        for _ in 0..2 {
            let (actual_count, golden_count) = counts(&actual, &golden);
            actual.follow(&golden, actual_count, "the golden");
            golden.follow(&actual, golden_count, "the output");
            [&mut actual, &mut golden].into_iter().for_each(Draft::choose_by_storage);
        }
    }
    Ok((actual.finish("--dtype")?, golden.finish("--golden-dtype")?))
}

fn share_shapes(actual: &mut Draft, golden: &mut Draft, declared: &Declared, may_be_larger: bool) {
    let from = |partner: &Draft, source| Some((partner.shape.as_ref().filter(|_| !may_be_larger)?.0.clone(), source));
    let from_spec = || declared.shape.clone().map(|shape| (shape, "the spec's rule"));
    let (from_golden, from_actual) = (from(golden, "the golden"), from(actual, "the output"));
    actual.shape = actual.shape.take().or(from_golden).or_else(from_spec);
    golden.shape = golden.shape.take().or(from_actual).or_else(|| from_spec().filter(|_| !may_be_larger));
}

/// A third party's result is laid out as the output is, unless it says otherwise.
pub(super) fn infer_third_party(
    entry: &Entry,
    stored: Stored,
    actual: &Tensor,
    carrier: Option<Dtype>,
) -> Result<Tensor<'static>> {
    let is_specific = stored.dtype().is_some_and(Dtype::is_integer) && stored.dtype() == carrier;
    let dtype = Told { value: actual.dtype, source: "the output", is_specific };
    let shape = Told { value: actual.shape.clone(), source: "the output", is_specific: false };
    Ok(Draft::new(entry, stored, Some(&dtype), Some(&shape)).alone()?.tensor)
}

/// The shape and the dtype that a tensor file's header or name states.
pub(crate) fn header_of(entry: &Entry) -> Result<(Option<Vec<u64>>, Option<Dtype>)> {
    Ok(Draft::new(entry, entry.open()?, None, None).stated())
}
